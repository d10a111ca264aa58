"""Decide which ops go to the device, and in which piece.

The host and the device take turns. Each op runs in the earliest turn of its side in which its
operands are ready, and a piece is all that the device does in one turn. So no piece waits for
itself, and their number is that of the longest path that keeps changing sides: none fewer can do.
"""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.ir.graph import block_ops, operands, read_by, results, walk
from tosa_py.ir.handles import Block, Op
from tosa_py.ir.traits import is_pure
from tosa_py.ir.types import is_tensor
from tosa_py.legality import final_obstacles
from tosa_py.legality.obstacles import neighbour_facts
from tosa_py.targets import Target

# No reason to call the device, but no reason to leave it either.
_FREE = ("tosa.reshape", "tosa.identity")


class Plan(NamedTuple):
    """Ops go by their index in `ops`, since an op's hash changes with its operands."""

    ops: list[Op]
    #: The ops whose results each op reads.
    sources: list[list[int]]
    #: Even for the host, odd for the device; None for a constant, which each reader gets.
    turns: list[int | None]


def plan_block(block: Block, target: Target) -> Plan:
    ops = block_ops(block)[:-1]
    places = {value: index for index, op in enumerate(ops) for value in results(op)}
    reads = [read_by(op) for op in ops]
    sources = [[places[value] for value in each if value in places] for each in reads]
    readers: list[list[int]] = [[] for _ in ops]
    for index, each in enumerate(sources):
        for source in each:
            readers[source].append(index)
    on_device = [_can_run(op, target) for op in ops]
    _keep_together(ops, sources, readers, on_device, target)

    turns: list[int | None] = []
    last_effect = 0
    for index, op in enumerate(ops):
        ready = [turn for source in sources[index] if (turn := turns[source]) is not None]
        if (
            on_device[index]
            and is_pure(op)
            and not ready
            and len(sources[index]) == len(reads[index])
        ):
            turns.append(None)
            continue
        turn = max(ready, default=0)
        if not is_pure(op) and not on_device[index]:
            turn = max(turn, last_effect)
        if not (on_device[index] and op.name in _FREE):
            turn += turn % 2 != on_device[index]
        if not is_pure(op) and not on_device[index]:
            last_effect = turn
        turns.append(turn)

    returned = {places.get(value) for value in operands(block_ops(block)[-1])}
    for index in reversed(range(len(ops))):
        later = {turns[reader] or 0 for reader in readers[index]}
        is_free = on_device[index] and ops[index].name in _FREE and turns[index] is not None
        if is_free and index not in returned and len(later) == 1 and min(later) % 2:
            turns[index] = later.pop()
    return Plan(ops, sources, turns)


def _can_run(op: Op, target: Target) -> bool:
    """State and calls stay with the host, and so does what no tensor can carry to the device."""
    for each in walk(op):
        if not (is_pure(each) or each.name in ("tosa.cond_if", "tosa.while_loop", "tosa.yield")):
            return False
        if any(final_obstacles(each, target)):
            return False
    return op.name == "tosa.const_shape" or all(map(is_tensor, results(op)))


def _keep_together(
    ops: list[Op],
    sources: list[list[int]],
    readers: list[list[int]],
    on_device: list[bool],
    target: Target,
) -> None:
    """An op that runs only with its neighbour, as i48 may need, follows it to the host."""
    followers: dict[int, list[int]] = {}
    for index, op in enumerate(ops):
        above, below = neighbour_facts(op, target) if on_device[index] else (False, False)
        for other in (*sources[index][:1] * above, *readers[index] * below):
            followers.setdefault(other, []).append(index)
    leaving = [index for index in followers if not on_device[index]]
    for index in leaving:
        for follower in followers.get(index, ()):
            if on_device[follower]:
                on_device[follower] = False
                leaving.append(follower)
