"""The floats that a value can hold, and bounds on a function of them."""

from __future__ import annotations

import math

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.analysis.unary import UnaryFunction
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.passes.integer.enclosure import Intervals, enclose
from tosa_py.passes.integer.encoding import limits
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.planner import Planner

# A range is cut into cells whose width is this part of their distance from 0, down to this size.
_CELL_WIDTH = 2.0**-6
_SMALLEST_CELL = 2.0**-20


def function_over(
    planner: Planner, function: UnaryFunction, known: dict[Value, Intervals]
) -> Intervals:
    """What the float ops can give. `known` has the root's intervals, and gains those of each op."""
    for op in function.ops:
        if op.result not in known:
            inputs = [known[v] if v in known else _scalar(planner, v) for v in operands(op)]
            known[op.result] = enclose(op, inputs)
    low, high, may_be_nan = known[function.ops[-1].result]
    return Intervals(low.astype(np.float64), high.astype(np.float64), may_be_nan)


def _scalar(planner: Planner, value: Value) -> Intervals:
    numbers = planner.constants.numbers(value)
    assert numbers is not None
    return Intervals.points(numbers.ravel()[:1])


def floats_between(value: Value, info: ValueInfo, low: Array, high: Array) -> Intervals:
    """The floats that `value` can hold where exact arithmetic gives it a number in these ranges."""
    low, high = np.clip(low, info.low, info.high), np.clip(high, info.low, info.high)
    low = np.where(np.isinf(low), low, low - info.rounding.at(low))
    high = np.where(np.isinf(high), high, high + info.rounding.at(high))
    dtype = numpy_dtype(element_of(value))
    return Intervals(low.astype(dtype), high.astype(dtype))


def levels(planner: Planner, value: Value, info: ValueInfo) -> Intervals:
    """The floats that a narrow value can hold, for each integer of `info.narrow()`."""
    own = info.narrow()
    least, greatest = limits(own.element)
    integers = np.arange(least, greatest + 1)
    if not info.origin:
        return floats_between(value, info, own.real(integers), own.real(integers))
    first, *scalings = info.origin
    stored, chain = (
        planner.info(first.result, first).exact,
        planner.qdq.dequantizes.get(first.result),
    )
    assert stored is not None
    dtype, scale = numpy_dtype(element_of(first.result)), compact(chain.scale if chain else 1)
    steps = np.clip(integers, stored.low, stored.high) - stored.offset
    # MLIR rounds the scale of a quantized type to the float type. An op has its own constant.
    scale = scale.astype(dtype) if first.name == "quant.dcast" else scale
    found = Intervals.points((steps * scale).astype(dtype))
    for op in scalings:
        is_fixed = [each in planner.constants for each in operands(op)]
        inputs = zip(operands(op), is_fixed, strict=True)
        found = enclose(op, [_scalar(planner, v) if fixed else found for v, fixed in inputs])
    assert info.exact is not None
    return found if info.exact.inverse_scale > 0 else Intervals.points(found.low[::-1])


def cell_edges(low: float, high: float) -> Array:
    """Cut a range into cells that are narrow near 0, where activation functions bend."""
    farthest = min(max(-low, high, 1e-30), float(np.finfo(np.float32).max))
    nearest = min(farthest, 1) * _SMALLEST_CELL
    count = math.ceil(math.log(farthest / nearest) / _CELL_WIDTH)
    sizes = np.geomspace(nearest, farthest, count)
    edges = np.unique(np.clip(np.concatenate([[low, 0, high], -sizes, sizes]), low, high))
    return edges if edges.size > 1 else np.repeat(edges, 2)
