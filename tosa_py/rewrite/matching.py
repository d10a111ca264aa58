"""What the built-in patterns share. A mismatch here declines without a remark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tosa_py.analysis.constants import is_compact, stored_constant
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_shape
from tosa_py.ir.graph import first_uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, element_of, element_type_of, shape_of
from tosa_py.rewrite.site import FROZEN, Decline, Site

T = TypeVar("T")

# Looking at no more readers than this keeps each match's time constant.
_MOST_READERS = 16


def need(condition: object) -> None:
    if not condition:
        raise Decline


def given(found: T | None) -> T:
    if found is None:
        raise Decline
    return found


def source(site: Site, value: Value, *names: str, one_use: bool = False) -> Site:
    found = given(site.producer(value, *names))
    need(not one_use or site.has_one_use(value))
    return found


def readers(site: Site, value: Value) -> list[tuple[Site, int]]:
    """Each op that reads `value`, with the operand's index."""
    uses = [(site.at(op), index) for op, index in first_uses(value, _MOST_READERS + 1)]
    need(len(uses) <= _MOST_READERS)
    return uses


def is_frozen(site: Site) -> bool:
    return len(site.op.results) == 1 and site.is_marked(site.result, FROZEN)


def dims(value: Value) -> Shape:
    """The shape of a tensor that is static, not empty and not of a quantized type."""
    shape = given(shape_of(value))
    need(min(shape, default=1) > 0 and not element_of(value).startswith("!"))
    return shape


def window(site: Site) -> tuple[Shape, Shape]:
    """The start and the size of a slice."""
    before, size = dims(site.operands[0]), dims(site.result)
    start = given(constant_shape(site.operands[1]))
    need(all(0 <= at <= dim - n for at, n, dim in zip(start, size, before, strict=True)))
    return start, size


def as_result(site: Site, value: Value) -> Value:
    """`value`, if it can stand for the site's result."""
    need(value.type == site.result.type)
    return value


def covers(value: Value, other: Value) -> bool:
    """Whether broadcasting the two is sure to give the shape of `value`."""
    shape, small = shape_of(value), shape_of(other)
    if shape is None or small is None or len(shape) != len(small):
        return False
    return all(dim == 1 or dim == size > 0 for dim, size in zip(small, shape, strict=True))


def ranked_shape(value: Value) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Decline(f"{value.type} is unranked")
    return shape


def feeds_only_a_rescale(op: Op) -> bool:
    return [(reader.name, index) for reader, index in first_uses(op.result)] == [
        ("tosa.rescale", 0)
    ]


def zero_points(site: Site) -> tuple[int, int]:
    """Those of the data and the weights, which are the last two operands."""
    data, weights = map(stored_constant, site.operands[-2:])
    if data is None or weights is None or data.size != 1 or weights.size != 1:
        raise Decline("its zero points are not constants")
    return int(data.item()), int(weights.item())


def padded(builder: Builder, value: Value, padding: Sequence[tuple[int, int]], fill: int) -> Value:
    """`value` with `fill` around it: a new constant if it is one, a `tosa.pad` if not."""
    if not any(map(any, padding)):
        return value
    array = stored_constant(value)
    if array is None or not is_compact(array):
        return builder.pad(value, padding, fill)
    wider = np.pad(array, padding, constant_values=np.array(fill).astype(array.dtype))
    return builder.constant(wider, element_type_of(value))
