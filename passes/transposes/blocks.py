"""The blocks that the planners work on, and the transposes in them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tosa_py.ir.graph import blocks, walk
from tosa_py.ir.handles import Block, Op
from tosa_py.ir.types import byte_size
from tosa_py.passes.transposes.block_graph import TRANSPOSE
from tosa_py.pipeline.report import Report

TOTALS = {
    "transposes-before": "transposes in the input",
    "transposes-after": "transposes in the output",
    "bytes-before": "bytes that they write in the input",
    "bytes-after": "bytes that they write in the output",
}


class Traffic(NamedTuple):
    """What transposes cost. Tuples compare as the planner does: bytes first."""

    bytes: int = 0
    transposes: int = 0


def traffic(root: Op) -> Traffic:
    sizes = [byte_size(op.result) for op in walk(root) if op.name == TRANSPOSE]
    return Traffic(sum(sizes), len(sizes))


def count_traffic(roots: Sequence[Op], report: Report, when: str) -> None:
    for total in map(traffic, roots) if report.wants_statistics else ():
        report.count(f"transposes-{when}", total.transposes)
        report.count(f"bytes-{when}", total.bytes)


def improve_blocks(function: Op, improve: Callable[[Block, bool], object]) -> None:
    """Call `improve(block, is_only_block)` on each block, until that changes nothing more."""
    found = blocks_inside_out(function)
    if len(found) == 1:
        improve(found[0], True)
        return
    # A use that one block drops may be what held another block's layout in place.
    before, now = None, (traffic(function), len(walk(function)))
    while now != before:
        for block in found:
            improve(block, False)
        before, now = now, (traffic(function), len(walk(function)))


def blocks_inside_out(function: Op) -> list[Block]:
    """Bodies come before the block around them, which then sees the uses that they dropped."""
    return [block for op in reversed(walk(function)) if len(op.regions) for block in blocks(op)]
