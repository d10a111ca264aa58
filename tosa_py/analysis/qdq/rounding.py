"""TOSA has no `round`. These are the expressions that exporters write in its place."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.analysis.qdq.parameters import Parameters
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import static_shape_of

# A pattern is _X for the value that is rounded, a number, or an op's name and its operands.
_X = "x"
_FLOOR = ("floor", _X)
_FRACTION = ("sub", _X, _FLOOR)
_FLOOR_IS_EVEN = ("equal", _FLOOR, ("mul", ("floor", ("mul", _FLOOR, 0.5)), 2.0))
_ROUNDS_DOWN = (
    "logical_or",
    ("greater", 0.5, _FRACTION),
    ("logical_and", ("equal", _FRACTION, 0.5), _FLOOR_IS_EVEN),
)
_HALF_TO_EVEN = ("select", _ROUNDS_DOWN, _FLOOR, ("ceil", _X))
_HALF_AWAY_FROM_ZERO = [
    ("select", (comparison, _X, 0.0), ("floor", ("add", _X, 0.5)), ("ceil", lowered))
    for comparison in ("greater_equal", "greater")
    for lowered in (("sub", _X, 0.5), ("add", _X, -0.5))
]
_COMMUTATIVE = frozenset({"add", "mul", "equal", "logical_and", "logical_or"})


class Rounding(NamedTuple):
    input: Value
    #: The `select` is last.
    ops: tuple[Op, ...]
    moves: tuple[Op, ...]
    constants: tuple[Op, ...]


class _Match(NamedTuple):
    """What a pattern covers: its ops, its constants, and each way to _X with the moves on it."""

    ops: tuple[Op, ...] = ()
    constants: tuple[Op, ...] = ()
    ways: tuple[tuple[Value, tuple[Op, ...]], ...] = ()


def match_rounding(select: Op, parameters: Parameters) -> Rounding | None:
    """The rounding to the nearest integer that ends in this `tosa.select`."""
    for pattern in (_HALF_TO_EVEN, *_HALF_AWAY_FROM_ZERO):
        match = _match(pattern, select.result, (), parameters)
        if match is None:
            continue
        (value, moves), *others = match.ways
        if all(other == value and _move_alike(moves, way) for other, way in others) and (
            all(way == moves for _, way in others) or _keep_size(match.ops, value)
        ):
            ops, constants = dict.fromkeys(match.ops), dict.fromkeys(match.constants)
            return Rounding(value, tuple(ops), moves, tuple(constants))
    return None


def _match(pattern: Any, value: Value, later: tuple[Op, ...], known: Parameters) -> _Match | None:
    value, op, passed = behind_rearrangements(value)
    moves = passed + later
    if pattern is _X:
        return _Match(passed, (), ((value, moves),))
    if op is None or op.name != f"tosa.{pattern[0]}":
        return None
    for inputs in _operand_orders(op, pattern):
        found = _Match()
        for part, operand in zip(pattern[1:], inputs, strict=True):
            if isinstance(part, float):
                inner = _match_number(part, operand, inputs, known)
            else:
                inner = _match(part, operand, moves, known)
            if inner is None:
                break
            found = _Match(
                found.ops + inner.ops, found.constants + inner.constants, found.ways + inner.ways
            )
        else:
            return found._replace(ops=(*found.ops, op, *passed))
    return None


def _operand_orders(op: Op, pattern: Any) -> Iterator[list[Value]]:
    operands = op.operands
    inputs = [operands[index] for index in range(len(pattern) - 1)]
    yield inputs
    if pattern[0] in _COMMUTATIVE:
        yield inputs[::-1]


def _match_number(
    number: float, value: Value, siblings: list[Value], known: Parameters
) -> _Match | None:
    parameter = known.of(value)
    if parameter is None or parameter.axis is not None or parameter.numbers != number:
        return None
    if not all(parameter.broadcasts_to(each) for each in siblings):
        return None
    return _Match(constants=(parameter.source,))


def _keep_size(ops: tuple[Op, ...], value: Value) -> bool:
    """A column and a row of the same elements are in the same order, but broadcast to a square."""
    shapes = [static_shape_of(each) for each in (value, *(op.result for op in ops))]
    return len({None if shape is None else math.prod(shape) for shape in shapes}) == 1


def _move_alike(one: tuple[Op, ...], other: tuple[Op, ...]) -> bool:
    if one == other:
        return True
    reordering = _reordering(one)
    return reordering is not None and reordering == _reordering(other)


def _reordering(moves: tuple[Op, ...]) -> list[Any] | None:
    """What the moves do to the row-major order of the elements."""
    steps: list[Any] = []
    for move in moves:
        shape = static_shape_of(move.operands[0])
        if shape is None or static_shape_of(move.result) is None:
            return None
        if move.name == "tosa.transpose":
            order = [axis for axis in ints_attr(move, "perms") if shape[axis] != 1]
            if order != sorted(order):
                steps.append([(sorted(order).index(axis), shape[axis]) for axis in order])
    return steps
