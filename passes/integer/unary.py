"""Pointwise ops that together are a function of one tensor, and bounds on that function."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.evaluate import is_pointwise
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, integer_range, shape_of
from tosa_py.passes.integer.enclosure import Intervals, enclose
from tosa_py.passes.integer.encoding import limits
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.planner import Planner, keeps_shape

#: GELU takes up to 14 ops. The limit keeps the work linear on a long run of pointwise ops.
MOST_OPS = 32
# A range is cut into cells whose width is this part of their distance from 0, down to this size.
_CELL_WIDTH = 2.0**-6
_SMALLEST_CELL = 2.0**-20


class UnaryFunction(NamedTuple):
    """The last op's result as a function of `root`."""

    root: Value
    ops: tuple[Op, ...]
    #: False while the ops only scale, shift and clamp, which takes no table.
    is_nonlinear: bool

    def over(
        self, planner: Planner, inputs: Intervals, known: dict[Value, Intervals] | None = None
    ) -> Intervals:
        """What the float ops can give. `known` holds what an earlier call found for `inputs`."""
        known = {} if known is None else known
        known[self.root] = inputs
        for op in self.ops:
            if op.result not in known:
                known[op.result] = enclose(
                    op, [known[v] if v in known else _scalar(planner, v) for v in operands(op)]
                )
        low, high, may_be_nan = known[self.ops[-1].result]
        return Intervals(low.astype(np.float64), high.astype(np.float64), may_be_nan)


def _scalar(planner: Planner, value: Value) -> Intervals:
    numbers = planner.constants.numbers(value)
    assert numbers is not None
    return Intervals.points(numbers.ravel()[:1])


def unary_function(
    planner: Planner, op: Op, functions: dict[Value, UnaryFunction], is_nonlinear: bool
) -> UnaryFunction | None:
    """The longest function that ends in `op`. `functions` has those of the ops before it."""
    if not is_pointwise(op) or integer_range(element_of(op.result)):
        return None
    parts = {}
    for value in operands(op):
        if value in planner.constants:
            if value in planner.lowerings and math.prod(shape_of(value) or ()) > 1:
                return None
            numbers = planner.constants.numbers(value)
            if numbers is None or compact(numbers).ndim:
                return None
        elif not keeps_shape(op, value) or integer_range(element_of(value)):
            return None
        else:
            parts[value] = functions.get(value) or UnaryFunction(value, (), False)
    ops = tuple(dict.fromkeys([*(each for part in parts.values() for each in part.ops), op]))
    roots = {part.root for part in parts.values()}
    if len(roots) == 1 and len(ops) <= MOST_OPS:
        is_nonlinear = is_nonlinear or any(part.is_nonlinear for part in parts.values())
        return UnaryFunction(roots.pop(), ops, is_nonlinear)
    return UnaryFunction(next(iter(parts)), (op,), is_nonlinear) if len(parts) == 1 else None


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
