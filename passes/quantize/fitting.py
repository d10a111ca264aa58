"""Choose each layer's integers and bias so that it gives, on the samples, what it gave in float.

The layers take turns. Each sees the inputs that the rounded layers before it give, so it also makes
up for their errors. Its weights are first moved by least squares. They are then rounded one input
at a time, and those not yet rounded absorb the error, as in GPTQ. The bias takes the mean error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.evaluate.contractions import padded, windows
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.quantize.calibration import Calibration
from tosa_py.passes.quantize.simulation import Changes, Slot
from tosa_py.passes.quantize.weights import Rounded, Weight, bias_of, nearest

# A layer is fitted at this many of its positions, or fewer if they would take more elements.
_MOST_ROWS, _MOST_ELEMENTS = 8192, 2**23
# Inputs whose weights are chosen together. The time grows with the cube of this.
_BLOCK = 1152
# Both add to the inputs' variances: a share of their mean, and a share of each that grows as the
# positions get few. That keeps the fit from trusting what only these samples have in common.
_DAMPING, _DOUBT = 0.01, 1


class Fit(NamedTuple):
    rounded: Rounded
    #: The new bias, if the layer has one.
    bias: dict[Slot, Array]
    #: Constants that have this rounding's error, and make up for no other.
    alone: Callable[[], dict[Slot, Array]]


def nearest_fit(weight: Weight, changes: Changes) -> Fit:
    rounded = nearest(weight, changes.constants)
    return Fit(rounded, {}, lambda: dict.fromkeys(weight.slots, rounded.real(weight.numbers)))


def constants_of(weight: Weight, fit: Fit) -> dict[Slot, Array]:
    return dict.fromkeys(weight.slots, fit.rounded.real(weight.numbers)) | fit.bias


def fit_weights(
    calibration: Calibration,
    samples: Sequence[Sequence[Array]],
    changes: Changes,
    weights: Sequence[Weight],
    progress: Callable[[str], None],
) -> list[tuple[Weight, Fit]]:
    """`changes` has the grids, and the float constants to start from."""
    simulation, placement = calibration.simulation, calibration.placement
    exact, constants = Changes({}, changes.constants), dict(changes.constants)
    rounded = Changes(changes.grids, constants)
    runs = [(simulation.start(x, exact), simulation.start(x, rounded)) for x in samples]
    fits = []
    for number, weight in enumerate(weights, 1):
        progress(f"fitting weight {number} of {len(weights)}")
        op, fit = weight.op, nearest_fit(weight, changes)
        if weight.is_own_kernel and op.name != "tosa.transpose_conv2d":
            for one, other in runs:
                one.advance(simulation.positions[op.result], exact)
                other.advance(simulation.positions[op.result], rounded)
            inputs = [[run.values[op.operands[0]] for run in pair] for pair in runs]
            bias = bias_of(op, placement)
            bias = bias and (bias[0], constants.get(*bias))
            numbers = constants.get(weight.slots[0], weight.numbers)
            fit = _fitted(weight, numbers, fit.rounded, bias, inputs) or fit
        fits.append((weight, fit))
        constants.update(constants_of(weight, fit))
    return fits


def _fitted(
    weight: Weight,
    numbers: Array,
    plain: Rounded,
    bias: tuple[Slot, Array] | None,
    inputs: list[list[Array]],
) -> Fit | None:
    """`inputs` has the float and the rounded input for each sample."""
    op = weight.op
    matrix = _as_matrix(op, numbers).astype(np.float32)
    scales = plain.scales.reshape(len(matrix), 1, -1)
    exact, data, counts = _rows(op, numbers.shape, inputs, matrix.shape[0] * matrix.shape[1])
    errors = (exact - data) @ matrix
    if not (errors.size and np.isfinite(errors).all() and np.isfinite(np.square(data).sum())):
        return None
    mean, drift = data.mean(1, keepdims=True), errors.copy()
    if bias is not None:
        data -= mean
        errors -= errors.mean(1, keepdims=True)
    integers, noise = np.empty(matrix.shape, np.int8), np.empty_like(matrix)
    blocks = math.ceil(matrix.shape[1] / _BLOCK)
    # The strongest inputs go first, while most weights are left to absorb their errors.
    order = np.argsort(-np.einsum("gnk,gnk->k", data, data), kind="stable")
    for block in (order[first::blocks] for first in range(blocks)):
        x = data[:, :, block]
        moments = _damped((x.transpose(0, 2, 1) @ x).astype(np.float64), x.shape[1] / blocks)
        wanted = matrix[:, block] + np.linalg.solve(moments, x.transpose(0, 2, 1) @ errors)
        steps = _round_in_turn(wanted / scales, moments, 2 ** (weight.bits - 1) - 1)
        integers[:, block], noise[:, block] = steps, steps * scales - wanted
        errors -= x @ (steps * scales - matrix[:, block])
    rounded = Rounded(_as_kernel(op, integers, numbers.shape), plain.scales)

    def biased(shift: Array) -> dict[Slot, Array]:
        if bias is None:
            return {}
        return {bias[0]: bias[1] + shift.reshape(bias[1].shape).astype(bias[1].dtype)}

    change = integers * scales - matrix
    shift = _sure_mean(drift - (data + mean) @ change, counts) if bias else mean
    lone_shift, small = -mean @ noise, (noise / scales).astype(np.float16)

    def alone() -> dict[Slot, Array]:
        kernel = numbers + _as_kernel(op, small * scales, numbers.shape)
        return {weight.slots[0]: kernel, **biased(lone_shift)}

    return Fit(rounded, biased(shift), alone)


def _as_matrix(op: Op, kernel: Array) -> Array:
    """By group, input and output. A depthwise convolution has a group for each channel."""
    if op.name == "tosa.matmul":
        return kernel
    if op.name == "tosa.depthwise_conv2d":
        return kernel.reshape(-1, kernel.shape[2]).T[..., None]
    return kernel.reshape(len(kernel), -1).T[None]


def _as_kernel(op: Op, matrix: Array, shape: tuple[int, ...]) -> Array:
    return (matrix if op.name == "tosa.matmul" else matrix.T).reshape(shape)


def _rows(
    op: Op, shape: tuple[int, ...], inputs: list[list[Array]], width: int
) -> tuple[Array, Array, list[int]]:
    """What the layer reads at some positions, by group: in float, rounded, and how many for each
    sample."""
    most = max(min(_MOST_ROWS, _MOST_ELEMENTS // width) // len(inputs), 1)
    draw, is_depthwise = np.random.default_rng(0), op.name == "tosa.depthwise_conv2d"
    found: list[list[Array]] = []
    for pair in inputs:
        views, kept = pair, 1
        if op.name != "tosa.matmul":
            kernel = shape[:2] if is_depthwise else shape[1:-1]
            spacing = ints_attr(op, "stride"), ints_attr(op, "dilation")
            views = [windows(padded(x, ints_attr(op, "pad")), kernel, *spacing) for x in pair]
            kept += len(kernel)
        positions = views[0].shape[:-kept]
        chosen = np.sort(draw.permutation(math.prod(positions))[:most])
        found.append([x[np.unravel_index(chosen, positions)].reshape(-1, width) for x in views])
    exact, rounded = (np.concatenate(each, dtype=np.float32) for each in zip(*found, strict=True))
    groups = shape[2] if is_depthwise else 1
    exact, rounded = (
        np.ascontiguousarray(x.reshape(len(x), width // groups, groups).transpose(2, 0, 1))
        for x in (exact, rounded)
    )
    return exact, rounded, [len(each[0]) for each in found]


def _damped(moments: Array, rows: float) -> Array:
    variances = np.einsum("gii->gi", moments)
    mean = variances.mean(1, keepdims=True)
    variances += _DOUBT * moments.shape[1] / rows * (variances + mean) / 2
    variances += np.where(mean > 0, _DAMPING * mean, 1)
    return moments


def _round_in_turn(wanted: Array, moments: Array, top: int) -> Array:
    """Integers near `wanted`, in the distance that the inputs' second moments give."""
    factor = np.linalg.cholesky(moments[:, ::-1, ::-1])[:, ::-1, ::-1]
    shares = (factor / np.einsum("gii->gi", factor)[:, None]).transpose(0, 2, 1).astype("f4", "C")
    steps = wanted.astype(np.float32, order="C")
    errors = np.zeros_like(steps)
    for index in range(steps.shape[1]):
        inherited = (shares[:, index : index + 1, :index] @ errors[:, :index])[:, 0]
        chosen = np.rint(steps[:, index] + inherited).clip(-top, top)
        errors[:, index], steps[:, index] = steps[:, index] - chosen, chosen
    return steps


def _sure_mean(errors: Array, counts: list[int]) -> Array:
    """The mean error of each channel, less what chance explains among so few samples."""
    means = np.array([each.mean(1) for each in np.split(errors, np.cumsum(counts)[:-1], 1)])
    mean = means.mean(0)
    chance = means.var(0) / (len(means) - 1) if len(means) > 1 else errors.var(1) / counts[0]
    return np.asarray(mean * np.clip(1 - chance.mean() / max(np.square(mean).mean(), 1e-30), 0, 1))
