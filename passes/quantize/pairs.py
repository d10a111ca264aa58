"""Write Qs and DQs in plain TOSA, which any runner takes and no folder deletes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.axes import unbroadcast
from tosa_py.forms.table import CONTRACTIONS, REALS
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Location, Op, Type, Value
from tosa_py.ir.types import element_of, element_type_of, shape_of
from tosa_py.passes.quantize.placement import Placement, is_narrow_conversion
from tosa_py.passes.quantize.scales import Grid

# A channel of next to nothing gets a scale at which its bias still fits an accumulator.
_SMALLEST_SCALE = 2.0**-12


class Weight(NamedTuple):
    """A float constant that an op needs as integers."""

    op: Op
    operand: int
    numbers: Array
    #: That of the result's channels; None for an embedding or a factor, which have one scale.
    axis: int | None


def find_weights(placement: Placement) -> list[Weight]:
    found, quantized = [], set(placement.qdq.dequantizes)
    for op in placement.ops:
        if len(op.results) and op.results[0] in placement.constants:
            if not quantized.isdisjoint(operands(op)):
                quantized.update(results(op))
        elif op.name in CONTRACTIONS or op.name == "tosa.gather" or op in placement.scalings:
            for index in {"tosa.matmul": (0, 1), "tosa.mul": (0, 1), "tosa.gather": (0,)}.get(
                op.name, (1,)
            ):
                value = op.operands[index]
                if value not in quantized and element_of(value) in REALS:
                    numbers = placement.constants.array(value)
                    if numbers is not None and np.isfinite(unbroadcast(numbers)).all():
                        found.append(Weight(op, index, numbers, _channel_axis(op, index, numbers)))
    return found


def _channel_axis(op: Op, index: int, numbers: Array) -> int | None:
    if op.name == "tosa.depthwise_conv2d":
        return 2 if numbers.shape[2] > 1 else 3
    return {"tosa.matmul": index + 1, "tosa.gather": None, "tosa.mul": None}.get(op.name, 0)


def quantize_weight(weight: Weight, bits: int) -> tuple[Value, float]:
    """A DQ of integers that take the weight's place, and their signal-to-noise ratio."""
    shape, top = weight.numbers.shape, 2 ** (bits - 1) - 1
    numbers = unbroadcast(weight.numbers)
    numbers = numbers.reshape(numbers.shape or (1,) * len(shape))
    others = tuple(axis for axis in range(len(shape)) if axis != weight.axis)
    greatest = np.abs(numbers).max(others, keepdims=True)
    scales = (np.maximum(greatest, max(greatest.max(), 1e-20) * _SMALLEST_SCALE) / top).astype("f4")
    integers = np.rint(numbers / scales)
    builder = Builder(weight.op)
    stored = builder.constant(np.broadcast_to(integers.astype(f"i{bits // 8}"), shape), f"i{bits}")
    real = _dequantize(builder, stored, scales, 0, element_type_of(weight.op.result))
    noise = np.square(integers * scales - numbers, dtype=np.float64).sum()
    return real, decibels(np.square(numbers, dtype=np.float64).sum(), noise)


def decibels(signal: float, noise: float) -> float:
    return float(10 * np.log10(max(signal, 1e-300) / noise)) if noise else np.inf


def insert_pair(value: Value, grid: Grid, readers: Sequence[Op], before: Op, at: Location) -> None:
    builder = Builder(before, at)
    if is_narrow_conversion(value):
        # These are integers already. A scale of 1 makes their cast a DQ.
        _redirect(readers, value, _with_numbers(builder, "tosa.mul", value, 1))
        return
    # The inverse as an f32 would make the Q's scale differ from the DQ's in its last bit.
    scale = _constant_beside(builder, value, grid.scale)
    steps = builder.elementwise("tosa.mul", value, builder.elementwise("tosa.reciprocal", scale))
    if grid.zero_point:
        steps = _with_numbers(builder, "tosa.add", steps, grid.zero_point)
    if grid.clip:
        steps = builder.clamp(steps, *grid.clip)
    integers = builder.cast(steps, f"i{grid.bits}")
    real = _dequantize(builder, integers, grid.scale, grid.zero_point, element_type_of(value))
    _redirect(readers, value, real)


def _redirect(readers: Sequence[Op], old: Value, new: Value) -> None:
    for op in readers:
        for index, operand in enumerate(operands(op)):
            if operand == old:
                op.operands[index] = new


def _dequantize(
    builder: Builder, integers: Value, scale: Any, zero_point: int, real: Type
) -> Value:
    steps = builder.cast(integers, real)
    if zero_point:
        steps = _with_numbers(builder, "tosa.sub", steps, zero_point)
    return _with_numbers(builder, "tosa.mul", steps, scale)


def _with_numbers(builder: Builder, name: str, value: Value, numbers: Any) -> Value:
    return builder.elementwise(name, value, _constant_beside(builder, value, numbers))


def _constant_beside(builder: Builder, value: Value, numbers: Any) -> Value:
    array = np.reshape(numbers, np.shape(numbers) or (1,) * len(shape_of(value) or ()))
    return builder.constant(array, element_type_of(value))
