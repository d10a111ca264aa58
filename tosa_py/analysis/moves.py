"""Ops that only move elements: list them, look through them, repeat them on another value."""

from __future__ import annotations

from collections.abc import Iterable

from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import element_type_of, shape_of

#: These keep every element, so they may stand inside a chain.
REARRANGEMENTS = frozenset({"tosa.transpose", "tosa.reshape", "tosa.identity"})
#: These may stand between a chain and its neighbours.
MOVES = REARRANGEMENTS | {"tosa.slice", "quant.scast"}
#: Each element of the result is an element of the first operand, from a place that no data decides.
DATA_MOVEMENT = MOVES | {"tosa.reverse", "tosa.tile"}

_SOURCES = {
    **dict.fromkeys(DATA_MOVEMENT, slice(1)),
    **dict.fromkeys(("tosa.gather", "tosa.max_pool2d"), slice(1)),
    **dict.fromkeys(("tosa.reduce_max", "tosa.reduce_min"), slice(1)),
    **dict.fromkeys(("tosa.pad", "tosa.scatter"), slice(0, 3, 2)),
    "tosa.concat": slice(None),
    "tosa.select": slice(1, 3),
}

# Between two steps of a chain. The transpose passes leave at most three; a limit keeps the work
# linear when many chains start from one long run of them.
_MOST_IN_A_ROW = 8


def element_sources(op: Op) -> list[Value]:
    """The operands among whose elements the op chooses; empty if it computes new ones."""
    return operands(op)[_SOURCES.get(op.name, slice(0))]


def behind_rearrangements(
    value: Value, names: frozenset[str] = REARRANGEMENTS
) -> tuple[Value, Op | None, tuple[Op, ...]]:
    """The value that `value` is a rearrangement of, its producer, and the ops in between."""
    passed: tuple[Op, ...] = ()
    op = producer(value)
    while op is not None and op.name in names and len(passed) < _MOST_IN_A_ROW:
        passed = (op, *passed)
        value = op.operands[0]
        op = producer(value)
    return value, op, passed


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
