"""Find the values whose order of channels is tied to that of a shuffle."""

from __future__ import annotations

from collections.abc import Container
from functools import cmp_to_key
from typing import NamedTuple

from tosa_py.ir.graph import producer, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.simplify.shuffles.channels import (
    RESULT,
    Channels,
    Index,
    Move,
    as_move,
    index_over,
    reorders_floats,
    shuffled_by,
)
from tosa_py.passes.simplify.shuffles.weights import Weights

# A stage of a quantized ShuffleNet has some 700.
_MOST_VALUES = 4096


class Step(NamedTuple):
    """An op that can run over the channels in any order."""

    op: Op
    #: The operands that must come in that order, and those that can be stored in it.
    inputs: list[int]
    weights: dict[int, Channels]
    has_result: bool

    @property
    def is_end(self) -> bool:
        """Whether an order starts or ends here, in place of passing through."""
        return not (self.inputs and self.has_result)


class Region:
    """It grows through moves and steps. Any other op makes or reads its channels in their order."""

    def __init__(
        self,
        shuffle: Op,
        channels: Channels,
        constants: Container[Value],
        *,
        fast_math: bool,
        is_alone: bool,
    ) -> None:
        """With `is_alone`, other shuffles stay."""
        self.channels: dict[Value, Channels] = {}
        #: By their results.
        self.moves: dict[Value, Move] = {}
        #: The values that come in their own order, and the operands that must.
        self.given: list[Value] = []
        self.fixed: list[tuple[Op, int]] = []
        #: Whether a float sum is among those, and whether the region can be planned at all.
        self.wants_fast_math, self.is_regular = False, True
        self._steps: dict[tuple[Op, int], Step] = {}
        self._shuffle, self._constants = shuffle, constants
        self._fast_math, self._is_alone = fast_math, is_alone
        self._pending: list[Value] = []
        self._reach(shuffle.result, channels)
        while self._pending and self.is_regular:
            self._visit(self._pending.pop())
        # An op must look the same from all its ports, as a rescale does not from its multiplier.
        given, fixed = set(self.given), set(self.fixed)
        for op, inputs, _, has_result in self._steps.values():
            self.is_regular &= fixed.isdisjoint((op, port) for port in inputs)
            self.is_regular &= not (has_result and op.result in given)

    def shuffles(self) -> list[Value]:
        return [value for value in self.moves if is_shuffle(producer(value))]

    def has_end(self) -> bool:
        return any(step.is_end for step in self._steps.values())

    def in_order(self) -> list[tuple[Op, Move | Step | int]]:
        """The moves, the steps and the fixed operands, as their ops stand in the block."""
        found: list[tuple[Op, Move | Step | int]] = [
            *((value.owner.operation, move) for value, move in self.moves.items()),
            *((step.op, step) for step in self._steps.values()),
            *self.fixed,
        ]
        return sorted(found, key=lambda each: _by_place(each[0]))

    def _reach(self, value: Value, channels: Channels) -> None:
        if value not in self.channels:
            self.channels[value] = channels
            self._pending.append(value)
        if self.channels[value] != channels or len(self.channels) > _MOST_VALUES:
            self.is_regular = False

    def _visit(self, value: Value) -> None:
        op, channels = producer(value), self.channels[value]
        # A constant may also be part of some weights, so it must keep its order.
        is_outside = op is None or op.block != self._shuffle.block or value in self._constants
        if op is None or is_outside or not self._enter(op, RESULT, channels):
            self.given.append(value)
            return
        for reader, port in uses(value):
            if reader.block != self._shuffle.block or not op.is_before_in_block(reader):
                self.is_regular = False
            elif not self._enter(reader, port, channels):
                self.fixed.append((reader, port))

    def _enter(self, op: Op, port: int, channels: Channels) -> bool:
        if len(op.results) == 1 and op.result in self.moves:
            self.is_regular &= self.channels[op.result] == channels
            return True
        if move := as_move(op, channels):
            if self._is_alone and op != self._shuffle and is_shuffle(op):
                return False
            self.moves[op.result] = move
            for value in (*move.inputs, op.result):
                self._reach(value, channels)
            return True
        index = index_over(op, port, channels)
        if index is None:
            return False
        if reorders_floats(op, index) and not self._fast_math:
            self.wants_fast_math = True
            return False
        # An op may have two indices in the region, but no two of them share all their ports.
        key = op, sum(2 ** (each + 1) for each in index)
        if key not in self._steps:
            self._steps[key] = self._step(op, index)
        return True

    def _step(self, op: Op, index: Index) -> Step:
        step = Step(op, [], {}, RESULT in index)
        for port, channels in index.items():
            value = op.result if port == RESULT else op.operands[port]
            if value in self._constants and Weights.of(value, channels):
                step.weights[port] = channels
                continue
            self._reach(value, channels)
            if port != RESULT:
                step.inputs.append(port)
        return step


def is_shuffle(op: Op | None) -> bool:
    return op is not None and op.name == "tosa.transpose" and shuffled_by(op) is not None


@cmp_to_key
def _by_place(one: Op, other: Op) -> int:
    return 0 if one == other else -1 if one.is_before_in_block(other) else 1
