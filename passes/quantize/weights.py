"""The float constants that ops need as integers, and their nearest integers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import unbroadcast
from tosa_py.forms.table import CONTRACTIONS, REALS
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.quantize.placement import Placement
from tosa_py.passes.quantize.simulation import Slot

# A channel of next to nothing gets a scale at which its bias still fits an accumulator.
_SMALLEST_SCALE = 2.0**-12
# With few bits it pays to clip a channel's greatest weights. These shares of them are tried.
_CLIPS = (1, 0.9, 0.8, 0.7, 0.6, 0.5)
_OPERANDS = {"tosa.matmul": (0, 1), "tosa.mul": (0, 1), "tosa.gather": (0,)}


class Weight(NamedTuple):
    #: The first op that reads it.
    op: Op
    #: Where it is read. An unrolled recurrence has many.
    slots: list[Slot]
    numbers: Array
    #: That of the result's channels; None for an embedding or a factor, which have one scale.
    axis: int | None
    bits: int = 8

    @property
    def is_own_kernel(self) -> bool:
        """Whether it is what one layer alone multiplies the last axis of its input with."""
        if self.axis is None or len(self.slots) > 1 or self.slots[0][1] != 1:
            return False
        if unbroadcast(self.numbers).size < self.numbers.size:
            return False
        if self.op.name == "tosa.depthwise_conv2d":
            return self.axis == 2 and self.numbers.shape[3] == 1
        return self.op.name != "tosa.matmul" or len(self.numbers) == 1


class Rounded(NamedTuple):
    """Both broadcast to the weight's shape."""

    integers: Array
    scales: Array

    def real(self, like: Array) -> Array:
        return np.broadcast_to(
            np.multiply(self.integers, self.scales, dtype=like.dtype), like.shape
        )


def find_weights(placement: Placement) -> list[Weight]:
    found: dict[tuple[Value, int | None], Weight] = {}
    quantized = set(placement.qdq.dequantizes)
    for op in placement.ops:
        if len(op.results) and op.results[0] in placement.constants:
            if not quantized.isdisjoint(operands(op)):
                quantized.update(results(op))
        elif op.name in CONTRACTIONS or op.name == "tosa.gather" or op in placement.scalings:
            for index in _OPERANDS.get(op.name, (1,)):
                value = op.operands[index]
                if value not in quantized and element_of(value) in REALS:
                    numbers = placement.constants.array(value)
                    if numbers is not None and np.isfinite(unbroadcast(numbers)).all():
                        axis = _channel_axis(op, index, numbers)
                        weight = found.setdefault((value, axis), Weight(op, [], numbers, axis))
                        weight.slots.append((op.result, index))
    return list(found.values())


def _channel_axis(op: Op, index: int, numbers: Array) -> int | None:
    if op.name == "tosa.depthwise_conv2d":
        return 2 if numbers.shape[2] > 1 else 3
    return {"tosa.matmul": index + 1, "tosa.gather": None, "tosa.mul": None}.get(op.name, 0)


def bias_of(op: Op, placement: Placement) -> tuple[Slot, Array] | None:
    """The constant that is added to each channel of a contraction, in the shape that it needs."""
    if op.name == "tosa.matmul":
        return placement.addend_after(op.result)
    numbers, channels = placement.constants.array(op.operands[2]), (shape_of(op.result) or (0,))[-1]
    if numbers is None or channels < 1 or op.operands[2] in placement.qdq.dequantizes:
        return None
    return (op.result, 2), np.broadcast_to(numbers, channels)


def nearest(weight: Weight, constants: Mapping[Slot, Array]) -> Rounded:
    """`constants` may have other numbers for the weight."""
    rank, top = weight.numbers.ndim, 2 ** (weight.bits - 1) - 1
    numbers = unbroadcast(constants.get(weight.slots[0], weight.numbers))
    numbers = numbers.reshape(numbers.shape or (1,) * rank)
    others = tuple(axis for axis in range(rank) if axis != weight.axis)
    greatest = np.abs(numbers).max(others, keepdims=True)
    scales = np.maximum(greatest, max(greatest.max(), 1e-20) * _SMALLEST_SCALE) / top

    def steps(scales: Array) -> Array:
        return np.asarray(np.clip(np.rint(numbers / scales), -top, top))

    if weight.bits < 8:
        errors = [
            np.square(steps(scales * clip) * scales * clip - numbers).sum(others, keepdims=True)
            for clip in _CLIPS
        ]
        scales = scales * np.take(_CLIPS, np.argmin(errors, 0))
    scales = scales.astype(np.float32)
    return Rounded(steps(scales).astype(np.int16 if weight.bits > 8 else np.int8), scales)
