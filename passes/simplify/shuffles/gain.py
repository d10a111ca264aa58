"""Whether a plan's slices and concats cost less than the moves that they replace."""

from __future__ import annotations

import math
from typing import NamedTuple

from tosa_py.analysis.axes import moved_together
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_bytes, element_of, quantized_axis
from tosa_py.passes.simplify.shuffles.channels import plain_shape
from tosa_py.passes.simplify.shuffles.planning import Piece, Plan
from tosa_py.passes.simplify.shuffles.region import Region, is_shuffle
from tosa_py.rewrite.site import Decline
from tosa_py.targets.costs import Costs, cheapest_transpose

# Copying a shorter row takes no less time. Without this, slices of one channel each replace the
# shuffles of a ShuffleNet, which writes fewer bytes and takes a CPU up to 30% longer.
_SHORTEST_ROW = 4


class _Copy(NamedTuple):
    """Of some channels of a tensor, by a slice or as one part of a concat."""

    rows: int
    length: int
    element: str

    def size(self, shortest: int = 1) -> int:
        return self.rows * max(self.length, shortest) * element_bytes(self.element)


def check_gain(region: Region, plan: Plan, costs: Costs) -> None:
    """Decline unless fewer bytes are written, and that is also likely to take less time."""

    def copy(value: Value, count: int | None = None) -> _Copy:
        outer, own, inner = region.channels[value].shape_in(value)
        return _Copy(outer, (count or own) * inner, element_of(value))

    def is_slice(piece: Piece) -> bool:
        return piece.length < region.channels[piece.tensor].count_in(piece.tensor)

    reads = {read.pieces for read in plan.reads}
    joined = [piece for pieces in reads if len(pieces) > 1 for piece in pieces]
    sliced = filter(is_slice, {piece for pieces in reads for piece in pieces})
    new = [copy(piece.tensor, piece.length) for piece in (*sliced, *joined)]
    for element in sorted({each.element for each in new}):
        if bit_width(element) in (4, 6, 48) or quantized_axis(element) is not None:
            raise Decline(f"TOSA cannot slice or join {element}")
    moves = [op for op in map(producer, region.moves) if op and op.name != "tosa.reshape"]
    parts = [value for op in moves if op.name == "tosa.concat" for value in operands(op)]
    old = [*map(copy, parts), *(copy(op.result) for op in moves if op.name != "tosa.concat")]
    before, after = (sum(each.size() for each in copies) for copies in (old, new))
    if after >= before:
        raise Decline(f"slices and concats would write {after:,} bytes in place of {before:,}")
    if math.isnan(costs.copy):
        before, after = (sum(each.size(_SHORTEST_ROW) for each in copies) for copies in (old, new))
        if after >= before:
            raise Decline("its channels would be copied in slices too thin to save time")
        return
    # A device with costs reads a slice in place, and has an op write into a concat. So it copies
    # only where one move feeds the other.
    old = [copy(value) for value in parts if value in region.moves]
    new = [copy(piece.tensor, piece.length) for piece in joined if is_slice(piece)]
    now, then = (sum(costs.copy_of_rows(x.rows, x.length) for x in each) for each in (old, new))
    now += sum(_transpose_cycles(op, costs) for op in moves if is_shuffle(op))
    if then > now:
        raise Decline(f"slices and concats would take {then:,.0f} cycles in place of {now:,.0f}")


def _transpose_cycles(op: Op, costs: Costs) -> float:
    x = op.operands[0]
    shape = plain_shape(x)
    runs = moved_together(shape, ints_attr(op, "perms"))
    dims = tuple(math.prod(shape[axis] for axis in run) for run in sorted(runs))
    order = tuple(map(sorted(runs).index, runs))
    return cheapest_transpose(costs, dims, order, element_bytes(element_of(x)))[0]
