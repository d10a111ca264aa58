"""Choose an order for each step of a region, and find the pieces that each reader then needs.

No move runs as it is written. Each channel of a value is just a place in a tensor that is held:
one that is given, or a step's result. A reader gets slices of those, joined by one concat.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.simplify.shuffles.channels import Move
from tosa_py.passes.simplify.shuffles.region import Region, Step
from tosa_py.rewrite.site import Decline

# The longest list of TOSA's level 8K.
_MOST_PIECES = 64
# A place is the number of its tensor times this, plus its position there.
_TENSOR = 1 << 32


class Piece(NamedTuple):
    tensor: Value
    start: int
    length: int


class Read(NamedTuple):
    op: Op
    port: int
    pieces: tuple[Piece, ...]


class Plan:
    def __init__(self, region: Region) -> None:
        self.reads: list[Read] = []
        #: The steps that change. Position i then has the channel that was at `order[i]`.
        self.orders: list[tuple[Step, Array]] = []
        self._region, self._held = region, list[Value]()
        self._places: dict[Value, Array] = {}
        parts = region.in_order()
        wishes = _wished_orders(region, parts)
        for value in region.given:
            self._hold(value, _unchanged(region, value))
        for op, part in parts:
            if isinstance(part, Move):
                self._places[op.result] = _moved(part, self._places)
            elif isinstance(part, Step):
                self._run(part, wishes)
            else:
                self._read(op, part, self._places[op.operands[part]])

    def _hold(self, value: Value, order: Array) -> None:
        self._places[value] = len(self._held) * _TENSOR + np.argsort(order)
        self._held.append(value)

    def _run(self, step: Step, wishes: dict[Value, Array]) -> None:
        inputs = [self._places[step.op.operands[port]] for port in step.inputs]
        if not inputs:
            order = wishes[step.op.result]
        else:
            orders = [np.arange(len(inputs[0]))]
            orders += [np.lexsort((each, _first_of_kind(each // _TENSOR))) for each in inputs]
            order = min(orders, key=lambda order: sum(len(_starts(x[order])) for x in inputs))
        for port, places in zip(step.inputs, inputs, strict=True):
            self._read(step.op, port, places[order])
        if (np.diff(order) != 1).any():
            self.orders.append((step, order))
        if step.has_result:
            self._hold(step.op.result, order)

    def _read(self, op: Op, port: int, places: Array) -> None:
        starts = _starts(places)
        if len(starts) > _MOST_PIECES:
            raise Decline(f"{op.name} would need its channels from {len(starts):,} slices")
        lengths = np.diff(starts, append=len(places)).tolist()
        pieces = tuple(
            Piece(self._held[place // _TENSOR], place % _TENSOR, length)
            for place, length in zip(places[starts].tolist(), lengths, strict=True)
        )
        self.reads.append(Read(op, port, pieces))


def _wished_orders(region: Region, parts: list[tuple[Op, Move | Step | int]]) -> dict[Value, Array]:
    """For each step that can make its channels in any order, the one that suits its readers.

    A *lane* is the way of one channel through the region. Lanes that meet in an op become one.
    """
    steps = [part for _, part in parts if isinstance(part, Step)]
    free = [step.op.result for step in steps if not step.inputs]
    lanes, count = dict[Value, Array](), 0
    for value in (*region.given, *free):
        lanes[value] = count + _unchanged(region, value)
        count += len(lanes[value])
    merged = np.arange(count)
    for op, part in parts:
        if isinstance(part, Move):
            lanes[op.result] = _moved(part, lanes)
        elif isinstance(part, Step) and part.inputs:
            first, *others = (lanes[op.operands[port]] for port in part.inputs)
            for other in others:
                renamed = np.arange(count)
                renamed[merged[other]] = merged[first]
                merged = renamed[merged]
            if part.has_result:
                lanes[op.result] = first

    def lanes_of(values: Iterable[Value]) -> list[Array]:
        return [merged[lanes[value]] for value in values]

    # A lane with a fixed position keeps it. The others stand with those that have the same readers.
    positions, readers = np.full(count, _TENSOR), np.zeros(count, np.int64)
    fixed = [op.operands[part] for op, part in parts if isinstance(part, int)]
    for each in reversed(lanes_of([*region.given, *fixed])):
        positions[each] = np.arange(len(each))
    for each in lanes_of(step.op.operands[port] for step in steps for port in step.inputs):
        readers *= 2
        readers[each] += 1
        readers = _first_of_kind(readers)
    readers[positions < _TENSOR] = -1
    return {
        value: np.lexsort((each, positions[each], _first_of_kind(readers[each])))
        for value, each in zip(free, lanes_of(free), strict=True)
    }


def _unchanged(region: Region, value: Value) -> Array:
    return np.arange(region.channels[value].count_in(value))


def _moved(move: Move, numbers: dict[Value, Array]) -> Array:
    return np.concatenate([numbers[each] for each in move.inputs])[move.picks]


def _starts(places: Array) -> Array:
    """Of the runs of neighbouring places."""
    return np.flatnonzero(np.diff(places, prepend=-2) != 1)


def _first_of_kind(numbers: Array) -> Array:
    """For each number, where it first occurs. Sorting by that puts equal numbers together."""
    _, firsts, kinds = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts[kinds]
