"""`--tosa-fold-batch-norm`: fold per-channel arithmetic into the convolution before it.

    conv(x, w, bias) * scale + shift  =  conv(x, w * scale, bias * scale + shift)

From each convolution, follow the only reader of each value while the channel axis can be tracked,
and gather each `add`, `sub` and `mul` with a constant into one scale and one shift. A grouped
convolution is a concat of several, and each takes its own part of the two.

This file only chooses the ops. `affine` and `weights` do the folding, as they do for `fast-math`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tosa_py.analysis.axes import axis_after, kept_by
from tosa_py.analysis.constants import Constants
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import (
    erase_dead,
    first_uses,
    functions,
    has_one_use,
    operands,
    producer,
    uses,
    walk,
)
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of, shape_of, static_shape_of
from tosa_py.passes.simplify.affine import STEP_OPS, Affine
from tosa_py.passes.simplify.storage import Store
from tosa_py.passes.simplify.weights import FLOATS, LARGEST_PARAMETER, SWALLOWED, scaled_output
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.site import Decline

# A cast is one if it keeps the element type.
_COPIES = ("tosa.identity", "tosa.cast")


@dataclass(frozen=True)
class FoldBatchNorm(JointPass):
    """Fold the per-channel arithmetic after a float convolution into its weights and bias.

    An inference batch norm is a `sub`, `mul` and `add` with one constant for each channel. These
    fold into any of TOSA's four convolutions, also across transposes, slices and reshapes that keep
    the channel axis whole, and into the parts of a grouped convolution that a `concat` joins. The
    constants may be computed, as in `rsqrt(add(variance, epsilon))`.

    This changes float rounding, so no target does it by itself. A convolution stays as it is in
    these cases:

    - Its weights or its bias are not float constants.
    - Another op reads a value between it and the end of the batch norm.
    - The folded numbers do not fit their type, or a large one would round the others away.
    - A factor above 1 could make an f16 sum overflow. That sum is the accumulator, or the result
      before a bias above 512 is added. The check assumes that an f16 input can be any f16, and that
      a wider input stays below 2^64 in magnitude.

    The ops of a quantize stay. So does a last op with one number for all channels, since it may be
    the start of a quantize. `--tosa-simplify=fast-math` does all this and more.
    """

    name = "tosa-fold-batch-norm"
    statistics: ClassVar[dict[str, str]] = {
        "convolutions": "Convolutions that took in arithmetic",
        "folded-ops": "Per-channel add, sub and mul ops that were removed",
    }

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        # Nothing is erased before the end, so what is known of constants stays valid.
        leftovers: list[Op] = []
        constants, store = Constants(LARGEST_PARAMETER), Store()
        ops = [op for root in roots for op in walk(root)]
        bodies = functions(*roots) if any(op.name in CONVOLUTION_OPS for op in ops) else []
        chains = [chain for each in bodies for chain in recognize(each).quantizes.values()]
        quantizing = {op.result for chain in chains for op in chain.ops}
        for op in ops:
            if not (group := _convolutions_in(op)):
                continue
            try:
                with np.errstate(all="ignore"):
                    if not (steps := _steps_after(op, constants, quantizing)):
                        continue
                    plans = _planned(group, steps)
            except Decline as reason:
                report.remark(op, f"batch norm stays after {op.name}: {reason}")
                continue
            for convolution, index, numbers in plans:
                old = convolution.operands[index]
                convolution.operands[index] = store.constant(Builder(convolution), numbers, old)
                leftovers += filter(None, [producer(old)])
            for step in steps:
                step.bypass()
                leftovers.append(step.op)
            report.count("convolutions", len(group))
            report.count("folded-ops", len(steps))
        erase_dead(leftovers)


def _convolutions_in(op: Op) -> list[Op]:
    """The float convolutions whose channels, one after the other, are just the op's result."""
    if op.name in CONVOLUTION_OPS:
        return [op] if element_of(op.result) in FLOATS else []
    if op.name != "tosa.concat" or element_of(op.result) not in FLOATS:
        return []
    if scalar_attr(op, "axis") != len(shape_of(op.result) or ()) - 1:
        return []
    group = []
    for value in operands(op):
        part = producer(value)
        if part is None or part.name not in CONVOLUTION_OPS or not has_one_use(value):
            return []
        group.append(part)
    return group


class _ChannelArithmetic(NamedTuple):
    """One op as x * scale + shift, on some of the convolution's channels."""

    op: Op
    data_index: int
    channels: slice
    affine: Affine
    is_per_channel: bool

    def bypass(self) -> None:
        inputs = self.op.operands
        self.op.result.replace_all_uses_with(inputs[self.data_index])
        # Until it is erased, the dead op must not count as a reader of the data.
        inputs[self.data_index] = inputs[1 - self.data_index]


def _steps_after(
    source: Op, constants: Constants, quantizing: set[Value]
) -> list[_ChannelArithmetic]:
    value, shape = source.result, shape_of(source.result)
    if shape is None or shape[-1] == DYNAMIC:
        return []
    steps: list[_ChannelArithmetic] = []
    axis, channels = len(shape) - 1, slice(0, shape[-1])
    while len(readers := first_uses(value)) == 1:
        ((reader, index),) = readers
        if reader.name in STEP_OPS and reader.result in quantizing:
            break
        if step := _as_step(reader, index, axis, channels, constants):
            steps.append(step)
        elif index == 0 and (place := _channels_after(reader, axis, channels)):
            axis, channels = place
        else:
            break
        value = reader.result
    while steps and not steps[-1].is_per_channel:
        steps.pop()
    if not steps and len(readers) > 1:
        for reader, index in uses(value):
            step = _as_step(reader, index, axis, channels, constants)
            if step and step.is_per_channel and reader.result not in quantizing:
                raise Decline("other ops read the result from before it")
    return steps


def _as_step(
    op: Op, index: int, axis: int, channels: slice, constants: Constants
) -> _ChannelArithmetic | None:
    if op.name not in STEP_OPS or index > 1 or op.operands[index].type != op.result.type:
        return None
    other = op.operands[1 - index]
    shape, count = static_shape_of(other), channels.stop - channels.start
    if shape is None or len(shape) != len(shape_of(op.result) or ()):
        return None
    if math.prod(shape) != shape[axis] or shape[axis] not in (1, count):
        return None
    numbers = constants.array(other) if element_of(other) in FLOATS else None
    if numbers is None or numbers.size > LARGEST_PARAMETER:
        return None
    affine = Affine.of(op.name, 1 - index, numbers.astype(np.float64).reshape(-1))
    return _ChannelArithmetic(op, index, channels, affine, is_per_channel=shape[axis] == count)


def _channels_after(op: Op, axis: int, channels: slice) -> tuple[int, slice] | None:
    """The axis of the channels, and which of them are left, after an op that moves elements."""
    if op.name not in ("tosa.transpose", "tosa.reshape", "tosa.slice", *_COPIES):
        return None
    before, after = shape_of(op.operands[0]), shape_of(op.result)
    if before is None or after is None or element_of(op.operands[0]) != element_of(op.result):
        return None
    moved, kept = axis_after(op, axis), kept_by(op, axis)
    if moved is None or kept is None or after[moved] == DYNAMIC:
        return None
    first = channels.start + (kept.start or 0)
    last = first + after[moved]
    return (moved, slice(first, last)) if last <= channels.stop else None


def _planned(group: list[Op], steps: list[_ChannelArithmetic]) -> list[tuple[Op, int, Array]]:
    """Each convolution's new operands, with their indices."""
    counts = [(shape_of(each.result) or [DYNAMIC])[-1] for each in group]
    if DYNAMIC in counts:
        raise Decline("the number of channels is dynamic")
    total, width = Affine(), sum(counts)
    for op, _, channels, affine, _ in steps:
        spread = affine.within((width,), 0, channels.start, channels.stop - channels.start)
        if (both := total.then(spread, op.result)) is None:
            raise Decline(SWALLOWED)
        total = both
    scales, shifts = (np.split(each, np.cumsum(counts)[:-1]) for each in total.along(0, width))
    parts = zip(group, scales, shifts, strict=True)
    return [(part[0], *new) for part in parts for new in sorted(scaled_output(*part).items())]
