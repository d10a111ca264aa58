"""What the built-in patterns share. A mismatch here declines without a remark."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TypeVar

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_shape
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
    first = islice(value.uses, _MOST_READERS + 1)
    uses = [(site.at(use.owner.operation), use.operand_number) for use in first]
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


def changed(numbers: Sequence[int], axis: int, number: int) -> Shape:
    return (*numbers[:axis], number, *numbers[axis + 1 :])


def reshaped(site: Site, value: Value, shape: Sequence[int]) -> Value:
    return value if shape_of(value) == tuple(shape) else site.builder.reshape(value, shape)


def sliced(site: Site, value: Value, start: Sequence[int], size: Sequence[int]) -> Value:
    return value if shape_of(value) == tuple(size) else site.builder.slice(value, start, size)


def tiled(site: Site, value: Value, shape: Sequence[int]) -> Value:
    multiples = [new // old for new, old in zip(shape, dims(value), strict=True)]
    if max(multiples, default=1) == 1:
        return value
    type_ = site.builder.tensor(shape, element_type_of(value))
    return site.builder.op("tosa.tile", [value, site.builder.shape(multiples)], type_)


def joined(site: Site, parts: Sequence[Value], axis: int) -> Value:
    if len(parts) == 1:
        return parts[0]
    shape = changed(dims(parts[0]), axis, sum(dims(part)[axis] for part in parts))
    type_ = site.builder.tensor(shape, element_type_of(parts[0]))
    return site.builder.op("tosa.concat", parts, type_, axis=axis)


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


def converted(
    builder: Builder,
    value: Value,
    element: str,
    zero_points: tuple[Value | None, Value | None] = (None, None),
    unsigned: tuple[bool, bool] = (False, False),
) -> Value:
    """A rescale by 1, which saturates."""
    source = element_of(value).removeprefix("u")
    bits = 16 if source == "i48" else 32
    before, after = zero_points
    inputs = [
        value,
        builder.constant([1 << (bits - 2)], f"i{bits}"),
        builder.constant([bits - 2], "i8"),
        builder.constant([0], source) if before is None else before,
        builder.constant([0], element.removeprefix("u")) if after is None else after,
    ]
    return builder.op(
        "tosa.rescale",
        inputs,
        builder.tensor(dims(value), element),
        scale32=bits == 32,
        rounding_mode=builder.attribute("#tosa.rounding_mode<SINGLE_ROUND>"),
        per_channel=False,
        input_unsigned=unsigned[0],
        output_unsigned=unsigned[1],
    )


def ranked_shape(value: Value) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Decline(f"{value.type} is unranked")
    return shape


def feeds_only_a_rescale(op: Op) -> bool:
    readers = [(use.owner.operation.name, use.operand_number) for use in islice(op.result.uses, 2)]
    return readers == [("tosa.rescale", 0)]
