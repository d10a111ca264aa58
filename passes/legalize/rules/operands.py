"""What the built-in rules ask about an op's operands and readers."""

from __future__ import annotations

from itertools import islice

from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, shape_of
from tosa_py.passes.legalize.folding import folded_constant
from tosa_py.rewrite.site import Decline, Site


def ranked_shape(value: Value) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Decline(f"{value.type} is unranked")
    return shape


def zero_points(site: Site) -> tuple[int, int]:
    """Those of the data and the weights, which are the last two operands."""
    data, weights = map(folded_constant, site.operands[-2:])
    if data is None or weights is None or data.size != 1 or weights.size != 1:
        raise Decline("its zero points are not constants")
    return int(data.item()), int(weights.item())


def feeds_only_a_rescale(op: Op) -> bool:
    readers = [(use.owner.operation.name, use.operand_number) for use in islice(op.result.uses, 2)]
    return readers == [("tosa.rescale", 0)]
