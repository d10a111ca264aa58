"""Sums for a device that sums only along the last axis, and transposes for any other."""

from __future__ import annotations

import math

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.transposes.permutations import Order, is_identity
from tosa_py.passes.transposes.rules import LayoutChanges, LayoutRule, along_axis
from tosa_py.rewrite.matching import dims, need
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

SUM = "tosa.reduce_sum"
SUMS = PatternSet()


@SUMS.pattern(SUM)
def expose_sum_transpose(site: Site) -> Value:
    """reduce_sum(x, axis) == reshape(reduce_sum(transpose(x), last axis))

    The planner then sees the device's transpose, and can cancel it or move it to fewer bytes.
    """
    x, axis = site.operands[0], site.attribute("axis")
    shape, builder = dims(x), site.builder
    need(element_of(x) == "i32" and shape[axis] > 1 and math.prod(shape[axis + 1 :]) > 1)
    x = builder.transpose(x, (*range(axis), *range(axis + 1, len(shape)), axis))
    total = site.clone([x], builder.tensor((*dims(x)[:-1], 1), "i32"), axis=len(shape) - 1)
    return builder.reshape(total, dims(site.result))


def _keeping_axis_last(op: Op, order: Order) -> LayoutChanges | None:
    shape, axis = shape_of(op.operands[0]) or (), scalar_attr(op, "axis")
    if element_of(op.result) == "i32" and axis in order and not is_identity(order):
        after = order[order.index(axis) + 1 :]
        if shape[axis] != 1 and any(shape[each] != 1 for each in after):
            return None
    return along_axis(op, order)


LAST_AXIS_SUM = LayoutRule(None, _keeping_axis_last, any_order=False)
