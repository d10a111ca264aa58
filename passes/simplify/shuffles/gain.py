"""Whether a plan's slices and concats cost less than the moves that they replace."""

from __future__ import annotations

import math

from tosa_py.analysis.axes import moved_together
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, byte_size, element_bytes, element_of, quantized_axis
from tosa_py.passes.simplify.shuffles.channels import plain_shape
from tosa_py.passes.simplify.shuffles.planning import Piece, Plan
from tosa_py.passes.simplify.shuffles.region import Region, is_shuffle
from tosa_py.rewrite.site import Decline
from tosa_py.targets.costs import Costs, cheapest_transpose


def check_gain(region: Region, plan: Plan, costs: Costs) -> None:
    """Decline unless fewer bytes are written, and in no more cycles if the target states those."""

    def is_slice(piece: Piece) -> bool:
        return piece.length < region.channels[piece.tensor].count_in(piece.tensor)

    def size(piece: Piece) -> int:
        item = element_bytes(element_of(piece.tensor))
        return math.prod(region.channels[piece.tensor]) * piece.length * item

    def copy_cycles(value: Value, count: int) -> float:
        outer, inner = region.channels[value]
        return costs.copy_of_rows(outer, count * inner)

    reads = {read.pieces for read in plan.reads}
    joined = [piece for pieces in reads if len(pieces) > 1 for piece in pieces]
    copied = [*filter(is_slice, {piece for pieces in reads for piece in pieces}), *joined]
    for element in sorted({element_of(piece.tensor) for piece in copied}):
        if bit_width(element) in (4, 6, 48) or quantized_axis(element) is not None:
            raise Decline(f"TOSA cannot slice or join {element}")
    moves = [op for op in map(producer, region.moves) if op and op.name != "tosa.reshape"]
    before, after = sum(byte_size(op.result) for op in moves), sum(map(size, copied))
    if after >= before:
        raise Decline(f"slices and concats would write {after:,} bytes in place of {before:,}")
    if math.isnan(costs.copy):
        return
    # Such a device reads a slice in place, and has an op write into a concat. So it copies only
    # where one move feeds the other.
    parts = [
        x for op in moves if op.name == "tosa.concat" for x in operands(op) if x in region.moves
    ]
    old = sum(copy_cycles(x, region.channels[x].count_in(x)) for x in parts)
    old += sum(_transpose_cycles(op, costs) for op in moves if is_shuffle(op))
    new = sum(copy_cycles(piece.tensor, piece.length) for piece in joined if is_slice(piece))
    if new > old:
        raise Decline(f"slices and concats would take {new:,.0f} cycles in place of {old:,.0f}")


def _transpose_cycles(op: Op, costs: Costs) -> float:
    x = op.operands[0]
    shape = plain_shape(x)
    runs = moved_together(shape, ints_attr(op, "perms"))
    dims = tuple(math.prod(shape[axis] for axis in run) for run in sorted(runs))
    order = tuple(map(sorted(runs).index, runs))
    return cheapest_transpose(costs, dims, order, element_bytes(element_of(x)))[0]
