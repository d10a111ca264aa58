"""The rule for sums on a device that sums along the last axis, and transposes for any other.

A sum along another axis keeps its order, and tuning transposes for it. Planning that transpose too
makes a 16-bit DeiT 3% slower.
"""

from __future__ import annotations

from tosa_py.analysis.windows import image_sum_axes
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import users
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.transposes.permutations import Order, is_identity
from tosa_py.passes.transposes.rules import LayoutChanges, LayoutRule, along_axis

SUM = "tosa.reduce_sum"


def _keeping_axis_last(op: Op, order: Order) -> LayoutChanges | None:
    shape, axis = shape_of(op.operands[0]) or (), scalar_attr(op, "axis")
    # A sum over an image has a form for each order, which tuning picks.
    is_free = is_identity(order) or any(map(image_sum_axes, (op, *users(op.result))))
    if element_of(op.result) == "i32" and axis in order and not is_free:
        after = order[order.index(axis) + 1 :]
        if shape[axis] != 1 and any(shape[each] != 1 for each in after):
            return None
    return along_axis(op, order)


LAST_AXIS_SUM = LayoutRule(None, _keeping_axis_last, any_order=False)
