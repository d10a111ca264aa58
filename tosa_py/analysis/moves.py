"""Ops that only move elements: look through them, follow an axis, repeat them on another value."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tosa_py.ir.attributes import attributes_of, ints_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_shape
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import DYNAMIC, Shape, element_type_of, shape_of

#: These keep every element, so they may stand inside a chain.
REARRANGEMENTS = frozenset({"tosa.transpose", "tosa.reshape", "tosa.identity"})
#: These may stand between a chain and its neighbours.
MOVES = REARRANGEMENTS | {"tosa.slice", "quant.scast"}

# Between two steps of a chain. The transpose passes leave at most three; a limit keeps the work
# linear when many chains start from one long run of them.
_MOST_IN_A_ROW = 8


def behind_rearrangements(value: Value) -> tuple[Value, Op | None, tuple[Op, ...]]:
    """The value that `value` is a rearrangement of, its producer, and the ops in between."""
    passed: tuple[Op, ...] = ()
    op = producer(value)
    while op is not None and op.name in REARRANGEMENTS and len(passed) < _MOST_IN_A_ROW:
        passed = (op, *passed)
        value = op.operands[0]
        op = producer(value)
    return value, op, passed


def axis_after(move: Op, axis: int) -> int | None:
    """Where an axis of the move's input is in its result; None if it is split or merged."""
    if move.name == "tosa.transpose":
        return ints_attr(move, "perms").index(axis)
    if move.name != "tosa.reshape":
        return axis
    before, after = shape_of(move.operands[0]), shape_of(move.result)
    if before is None or after is None or before[axis] == DYNAMIC:
        return None
    for candidate, dim in enumerate(after):
        if dim == before[axis] and (
            _same_size(before[:axis], after[:candidate])
            or _same_size(before[axis + 1 :], after[candidate + 1 :])
        ):
            return candidate
    return None


def _same_size(one: Shape, other: Shape) -> bool:
    return DYNAMIC not in one + other and math.prod(one) == math.prod(other)


def kept_by(move: Op, axis: int) -> slice | None:
    """The part of an axis that the move keeps; None if that is not known."""
    if move.name != "tosa.slice":
        return slice(None)
    start, size = constant_shape(move.operands[1]), constant_shape(move.operands[2])
    if start is None or size is None or start[axis] < 0:
        return None
    return slice(start[axis], None if size[axis] < 0 else start[axis] + size[axis])


def replay(builder: Builder, value: Value, moves: Iterable[Op]) -> Value:
    """`value` after copies of `moves`. It may have another element type than they had."""
    for move in moves:
        if move.name == "quant.scast":
            continue
        type_ = with_element(builder, move.result, element_type_of(value))
        inputs = [value, *operands(move)[1:]]
        value = builder.create(move.name, inputs, [type_], attributes_of(move)).result
    return value


def with_element(builder: Builder, value: Value, element: Type) -> Type:
    """A tensor type with the shape of `value`, which may be unranked."""
    shape = shape_of(value)
    if shape is None:
        return builder.ir.UnrankedTensorType.get(element, loc=builder.location)
    return builder.tensor(shape, element)
