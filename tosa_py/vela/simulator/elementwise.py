"""Elementwise operations. The two instruction sets number them alike, but differ in scaling."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import StreamFault, unknown
from tosa_py.vela.simulator.output import store
from tosa_py.vela.simulator.scaling import Scale, output_scale, rounding_of, scale_in
from tosa_py.vela.simulator.state import State
from tosa_py.vela.simulator.stream import signed

_U55 = dict(enumerate(("mul", "add", "sub", "min", "max", "lrelu", "abs", "clz", "shr", "shl")))
_U85 = {
    **_U55,
    10: "lsr",
    11: "div",
    16: "eq",
    17: "ne",
    18: "ge",
    19: "gt",
    33: "and",
    34: "or",
    35: "xor",
    36: "not",
    42: "and_not",
}
_UNARY = ("lrelu", "abs", "clz", "not")
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "mul": np.multiply,
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "clz": lambda x: 32 - np.frexp(x % 2**32)[1].astype(np.int64),
    "div": lambda a, b: np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b)),
    # True is all ones.
    "eq": lambda a, b: -1 * (a == b),
    "ne": lambda a, b: -1 * (a != b),
    "ge": lambda a, b: -1 * (a >= b),
    "gt": lambda a, b: -1 * (a > b),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "and_not": lambda a, b: a & ~b,
}
_U85_SCALAR = 8


def elementwise(state: State, mode: int) -> None:
    names, compute = (_U85, _on_u85) if state.chip.is_u85 else (_U55, _on_u55)
    if mode not in names:
        raise unknown(f"the elementwise operation {mode}")
    store(state, np.broadcast_to(compute(state, names[mode]), state.output_size))


def _broadcast(state: State, name: str, axes: int) -> Array:
    """`axes` has a bit each for height, width and channels."""
    height, width, depth = (1 if axes >> i & 1 else n for i, n in enumerate(state.output_size))
    return state.read(name, (height, width, depth))


def _plain(state: State, name: str, inputs: list[Array]) -> Array:
    """Without any scale."""
    if name == "div" and not inputs[1].all():
        raise StreamFault("it divides by 0")
    if name in _FUNCTIONS:
        return _FUNCTIONS[name](*inputs)
    x, amounts = np.broadcast_arrays(*inputs)
    if amounts.min() < 0 or amounts.max() > 31:
        state.doubts.add("a shift goes by the low 6 bits of its amount")
        amounts = amounts % 64
    if name == "shr":
        return Scale(1, amounts, rounding_of(state, "ofm")).of(x)
    if name == "lsr":
        dtype = state.dtype("ifm")
        return (x % (1 << 8 * dtype.itemsize) >> amounts).astype(dtype).astype(np.int64)
    return x << np.minimum(amounts, 31)


def _without_multiplier(state: State, scale: Scale) -> Scale:
    """Operands of 32 bits get only the shift."""
    return scale._replace(multiplier=1) if state.dtype("ifm").itemsize == 4 else scale


def _on_u55(state: State, name: str) -> Array:
    inputs, field = [state.read("ifm", state.output_size)], state.registers.field
    if name not in _UNARY:
        if field("ifm2_broadcast", 7, 1):
            other = np.full((1, 1, 1), state.number("scalar", "ifm2") - state.zero_point("ifm2"))
        else:
            other = _broadcast(state, "ifm2", field("ifm2_broadcast", 0, 3))
        inputs.insert(1 - field("ifm2_broadcast", 6, 1), other)
    if name in ("add", "sub") and state.dtype("ifm").itemsize < 4:
        inputs = _u55_addends(state, inputs)
    if name not in ("mul", "add", "sub", "abs", "lrelu"):
        return _plain(state, name, inputs)
    scale = _without_multiplier(state, output_scale(state))
    if name == "lrelu":
        return np.where(inputs[0] < 0, scale.of(inputs[0]), inputs[0])
    return scale.of(_plain(state, name, inputs))


def _u55_addends(state: State, inputs: list[Array]) -> list[Array]:
    """Each has a factor of 16 bits; or one has a full scale, and the other a fixed shift."""
    mode, payload = state.registers.field("ifm_precision", 8, 2), state.registers.payload
    if not mode:
        return [
            x * (payload(f"op{each}_scale") % 2**16) for x, each in zip(inputs, "ab", strict=True)
        ]
    if mode > 2:
        raise unknown(f"the scale mode {mode}")
    lift = 20 if state.dtype("ifm").itemsize == 1 else 15
    scale = scale_in(state, "opa_scale", rounding_of(state, "ifm"))._replace(lift=lift)
    return [scale.of(x) if at == mode else x << lift - 1 for at, x in enumerate(inputs, 1)]


def _on_u85(state: State, name: str) -> Array:
    def scaled(x: Array, by: str) -> Array:
        return scale_in(state, f"{by}_scale", rounding_of(state, by)).of(x)

    operands = ("ifm",) if name in _UNARY else ("ifm", "ifm2")
    inputs = [_u85_operand(state, each) for each in operands]
    if name == "lrelu":
        numbers = np.where(inputs[0] < 0, scaled(inputs[0], "ifm2"), scaled(inputs[0], "ifm"))
    else:
        numbers = _plain(
            state, name, inputs if name == "mul" else list(map(scaled, inputs, operands))
        )
    scale = output_scale(state)
    return (_without_multiplier(state, scale) if name == "mul" else scale).of(numbers)


def _u85_operand(state: State, name: str) -> Array:
    mode = state.registers.field(f"{name}_broadcast", 0, 4)
    if mode != _U85_SCALAR:
        return _broadcast(state, name, mode)
    number = np.full((1, 1, 1), signed(state.registers.payload("scalar"), 32))
    return number.astype(state.dtype(name)).astype(np.int64) - state.zero_point(name)
