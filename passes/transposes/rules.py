"""The rule table: which ops can run in another axis order, and what else changes when they do.

A rule states `op(x, ...).T(order) == op(x.T(order), ...)` for its layout operands, given the
changes that it returns. An op without a rule has a fixed layout, so an unknown op is always safe.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import constant_shape
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import ELEMENTWISE_OPS, REDUCTION_OPS
from tosa_py.passes.transposes.permutations import Order, is_identity, permute


class LayoutChanges(NamedTuple):
    """What follows a permutation, besides the layout operands and the result."""

    #: New values of attributes; an int becomes an i32.
    attributes: Mapping[str, Any] = MappingProxyType({})
    #: New numbers for `!tosa.shape` operands, by operand index.
    shapes: Mapping[int, Sequence[int]] = MappingProxyType({})
    #: New operand i is old operand `operand_order[i]`.
    operand_order: Order | None = None


Follow = Callable[[Op, Order], LayoutChanges | None]
F = TypeVar("F", bound=Follow)
NO_CHANGES = LayoutChanges()


class LayoutRule(NamedTuple):
    #: The layout operands; None for all.
    operands: tuple[int, ...] | None = None
    #: None if nothing else changes.
    follow: Follow | None = None
    #: False if `follow` may refuse one order and accept another.
    any_order: bool = True


RULES: dict[str, LayoutRule] = {
    **dict.fromkeys((*sorted(ELEMENTWISE_OPS), "tosa.identity"), LayoutRule()),
    # Their other operands are zero points, a shift and a table.
    **dict.fromkeys(("tosa.negate", "tosa.cast", "tosa.table"), LayoutRule((0,))),
    "tosa.mul": LayoutRule((0, 1)),
    # The editor moves the dimension of a per-axis quantized type, on any op.
    **dict.fromkeys(("quant.qcast", "quant.dcast", "quant.scast"), LayoutRule()),
}

#: Ops that only the global planner goes through.
ARGMAX, MATMUL = "tosa.argmax", "tosa.matmul"


def layout_rule(
    *op_names: str, operands: Sequence[int] | None = None, any_order: bool = False
) -> Callable[[F], F]:
    """Decorator: let the transpose passes go through these ops, which have one result.

    The function gets an op and an axis order, and returns LayoutChanges, or None if the op cannot
    run in that order. It must not change the op. `operands` are the indices of those that are
    permuted along with the result (default: all). `any_order` promises that an op which accepts
    the identity accepts every order, which saves asking.
    """

    def register(follow: F) -> F:
        for name in op_names:
            if name in RULES:
                raise TosaPyError(f"'{name}' has a layout rule already")
            RULES[name] = LayoutRule(
                None if operands is None else tuple(operands), follow, any_order
            )
        return follow

    return register


@layout_rule("tosa.reverse", "tosa.concat", ARGMAX, *sorted(REDUCTION_OPS), any_order=True)
def along_axis(op: Op, order: Order) -> LayoutChanges | None:
    """op(x, axis).T(order) == op(x.T(order), order.index(axis))"""
    axis = scalar_attr(op, "axis")
    return LayoutChanges({"axis": order.index(axis)}) if axis in order else None


@layout_rule("tosa.slice", "tosa.tile", "tosa.pad", operands=[0], any_order=True)
def with_shape_operands(op: Op, order: Order) -> LayoutChanges | None:
    """Starts, sizes and multiples have one number an axis; padding has two."""
    per_axis = 2 if op.name == "tosa.pad" else 1
    positions = tuple(per_axis * axis + side for axis in order for side in range(per_axis))
    shapes = {}
    for index in (1, 2) if op.name == "tosa.slice" else (1,):
        numbers = constant_shape(op.operands[index])
        if numbers is None or len(numbers) != len(positions):
            return None
        shapes[index] = permute(numbers, positions)
    return LayoutChanges(shapes=shapes)


@layout_rule("tosa.rescale", operands=[0])
def rescale(op: Op, order: Order) -> LayoutChanges | None:
    """Per-channel multipliers belong to whichever axis is last."""
    moves_channels = bool(order) and order[-1] != len(order) - 1
    return None if moves_channels and scalar_attr(op, "per_channel") else NO_CHANGES


@layout_rule(MATMUL, operands=[0, 1])
def swapped_matmul(op: Op, order: Order) -> LayoutChanges | None:
    """(AB)ᵀ == BᵀAᵀ, and each zero point goes with its operand."""
    if is_identity(order):
        return NO_CHANGES
    return LayoutChanges(operand_order=(1, 0, 3, 2)) if order == (0, 2, 1) else None
