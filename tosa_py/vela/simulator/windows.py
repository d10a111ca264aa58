"""Convolutions, pools and the U85's resize."""

from __future__ import annotations

import functools

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import StreamFault, unknown
from tosa_py.vela.simulator.kernel import kernel_of, padded_input, padding_of, under_taps
from tosa_py.vela.simulator.output import store
from tosa_py.vela.simulator.scaling import output_scale, rescaled
from tosa_py.vela.simulator.state import State
from tosa_py.vela.simulator.stream import signed
from tosa_py.vela.simulator.weights import read_weights

_POOLS = ("max", "average", "reduce_sum", "sum", "none", "min", "argmax_x", "argmax_y")
_KEEP, _FROM_IFM2 = 1, 2
_BILINEAR, _REPLICATE, _NEAREST = range(3)
# Beyond any element, as the padding of a maximum or a minimum.
_FAR = 2**31 - 1


def convolution(state: State, has_weights_in_ifm2: int) -> None:
    """Sums of products stay below 2⁵³, so f64 holds them exactly."""
    kernel, depth = kernel_of(state), state.registers.count("ifm_depth")
    if not has_weights_in_ifm2:
        weights = read_weights(state, kernel, depth)
    elif state.chip.is_u85 and kernel.taps == (1, 1):
        weights = (
            state.read("ifm2", (1, state.output_size[2], depth))[0].T[None, None].astype(float)
        )
    else:
        raise unknown("this convolution with weights from a feature map")
    padded = padded_input(state, kernel, depth).astype(np.float64)
    sums = sum(x.reshape(-1, depth) @ weights[tap] for tap, x in under_taps(state, kernel, padded))
    _finish(state, np.reshape(sums, state.output_size).astype(np.int64))


def depthwise(state: State, _: int) -> None:
    kernel = kernel_of(state)
    weights = read_weights(state, kernel, 0).astype(np.int64)
    padded = padded_input(state, kernel, state.output_size[2])
    sums = np.zeros(state.output_size, np.int64)
    for tap, x in under_taps(state, kernel, padded):
        sums += x * weights[tap]
    _finish(state, sums)


def pool(state: State, mode: int) -> None:
    is_u85 = state.chip.is_u85
    if mode >= (len(_POOLS) if is_u85 else 3):
        raise unknown(f"the pool {mode}")
    name, kernel = _POOLS[mode], kernel_of(state)
    if name == "none":
        _finish(state, np.zeros(state.output_size, np.int64))
        return
    depth = state.registers.count("ifm_depth" if name == "reduce_sum" else "ofm_depth")
    fill = _FAR if name == "min" else -_FAR if "max" in name else 0
    padded = padded_input(state, kernel, depth, fill)
    taps = [x for _, x in under_taps(state, kernel, padded)]
    if name.startswith("argmax"):
        place = np.divmod(np.argmax(taps, 0), kernel.taps[1])[name == "argmax_x"]
        _finish(state, place << 16)
        return
    combine = {"max": np.maximum, "min": np.minimum}.get(name, np.add)
    numbers = functools.reduce(combine, taps)
    if name == "reduce_sum":
        numbers = numbers.sum(2, keepdims=True)
    # Without padding, a U55 leaves the division to its scale.
    if name == "average" and (is_u85 or np.any(padding_of(state))):
        inside = np.zeros((*padded.shape[:2], 1), np.int64)
        (top, bottom), (left, right) = padding_of(state)
        inside[top : len(inside) - bottom, left : inside.shape[1] - right] = 1
        counts = np.maximum(sum(x for _, x in under_taps(state, kernel, inside)), 1)
        numbers = np.sign(numbers) * ((2 * np.abs(numbers) + counts) // (2 * counts))
    if name == "max" and not is_u85:
        store(state, numbers)
    else:
        _finish(state, numbers, combine)


def _finish(state: State, sums: Array, combine: np.ufunc = np.add) -> None:
    """A U85 can start from earlier sums, and keep its own for the next operation."""
    field, is_u85 = state.registers.field, state.chip.is_u85
    start, width = field("acc_format", 4, 2) * is_u85, field("acc_format", 0, 2)
    if width > 1 or start > _FROM_IFM2:
        raise unknown(f"the accumulator format {field('acc_format'):#x}")
    if start == _FROM_IFM2:
        sums = combine(sums, state.read("ifm2", state.output_size))
    elif start == _KEEP:
        if state.accumulators is None or state.accumulators.shape != sums.shape:
            raise StreamFault("it adds to accumulators that hold something else")
        sums = combine(sums, state.accumulators)
    bits = 32 if not width else 48 if is_u85 else 40
    if max(int(sums.max()), ~int(sums.min())) >> bits - 1:
        raise StreamFault(f"a sum overflows its accumulator of {bits} bits")
    state.accumulators = sums
    if not (is_u85 and field("acc_format", 6, 1)):
        store(state, rescaled(state, sums))


def resize(state: State, mode: int) -> None:
    """The kernel's registers hold the size of the input, and the result has 16 more bits."""
    registers = state.registers
    if not state.chip.is_u85 or mode > _NEAREST:
        raise unknown(f"the resize {mode}")
    sizes = registers.count("kernel_height"), registers.count("kernel_width")
    numbers = state.read("ifm", (*sizes, state.output_size[2]))
    for axis, name in enumerate(("resize_y", "resize_x")):
        whole = registers.field(f"{name}_scale", 0, 11) + 1
        step = (
            registers.field(f"{name}_step", 0, 4) * whole + registers.payload(f"{name}_step") % 2048
        )
        offset = signed(registers.field(f"{name}_offset"), 12)
        first, past = np.divmod(np.arange(state.output_size[axis]) * step + offset, whole)
        near, far = (numbers.take(first + each, axis, mode="clip") for each in (0, 1))
        past = past.reshape(-1, *[1] * (2 - axis))
        if mode == _BILINEAR:
            numbers = near * (whole - past) + far * past
        else:
            numbers = np.where((2 * past >= whole) & (mode == _NEAREST), far, near)
    store(state, output_scale(state).of(numbers << 16))
