"""No rewrite may turn ops that the target runs into one that it does not."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import operands, producer, results, users, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import is_pure
from tosa_py.legality import obstacles
from tosa_py.targets import Target


def harm(
    replacements: Sequence[tuple[Op, Sequence[Value]]], made: Sequence[Op], target: Target
) -> str | None:
    """The op that the target could not run if each op gave way to its values, with the reason.

    None also if the target cannot run a replaced op, or one that would die with it.
    """
    replaced = [op for op, _ in replacements]
    if not target.runs.is_restricted or _first_fault(replaced, target):
        return None
    pairs = [pair for op, values in replacements for pair in zip(results(op), values, strict=True)]
    moved = [(*use, old, new) for old, new in pairs for use in uses(old)]
    # A limit can be about an op's neighbours, so each op is judged in its place.
    readers = [op for op, *_ in moved if target.runs.limits and not _first_fault([op], target)]
    try:
        for reader, index, _, new in moved:
            reader.operands[index] = new
        fault = _first_fault([*needed_for((new for _, new in pairs), made), *readers], target)
    finally:
        for reader, index, old, _ in moved:
            reader.operands[index] = old
    return None if fault is None or _first_fault(_dying_with(replaced), target) else fault


def needed_for(values: Iterable[Value], made: Sequence[Op]) -> list[Op]:
    """Those of the new ops that the values depend on."""
    wanted, needed = set(values), []
    for op in reversed(made):
        if not is_pure(op) or not wanted.isdisjoint(results(op)):
            needed.append(op)
            wanted.update(operands(op))
    return needed[::-1]


def _first_fault(ops: Iterable[Op], target: Target) -> str | None:
    return next((each.describe(op.name) for op in ops for each in obstacles(op, target)), None)


def _dying_with(roots: list[Op]) -> list[Op]:
    """The ops that only `roots` need, and that no new op reads."""
    dying = [*roots]
    for op in dying:
        for source in filter(None, map(producer, operands(op))):
            if source in dying or source.name in CONSTANT_OPS or not is_pure(source):
                continue
            if all(user in dying for value in results(source) for user in users(value)):
                dying.append(source)
    return dying
