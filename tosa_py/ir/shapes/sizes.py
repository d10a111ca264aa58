"""Sizes that may be unknown.

An unknown size is a NaN. Arithmetic on it stays unknown and every comparison with it is false, so
one formula serves fixed and open shapes, and a test for a misfit fires only on what is certain.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from tosa_py.ir.handles import Value
from tosa_py.ir.types import DYNAMIC, Shape, shape_of

OPEN: Any = math.nan
#: The dims of a tensor, or the numbers in a shape or an index. Any of them may be OPEN.
Sizes = tuple[int, ...]


class MisfitError(Exception):
    """Its message says what is wrong."""


def refuse(is_wrong: object, reason: str) -> None:
    if is_wrong:
        raise MisfitError(reason)


def is_open(size: float) -> bool:
    return size != size


def are_known(sizes: Iterable[int] | None) -> bool:
    return sizes is not None and not any(map(is_open, sizes))


def as_sizes(shape: Iterable[int]) -> Sizes:
    return tuple(OPEN if dim == DYNAMIC else dim for dim in shape)


def as_shape(sizes: Iterable[int]) -> Shape:
    return tuple(DYNAMIC if is_open(size) else size for size in sizes)


def declared_sizes(value: Value) -> Sizes | None:
    shape = shape_of(value)
    return None if shape is None else as_sizes(shape)


def spelled(sizes: Iterable[int]) -> str:
    """As `(2, ?, 8)`."""
    return str(tuple("?" if is_open(size) else size for size in sizes)).replace("'", "")


def common_size(reason: str, *sizes: int) -> int:
    """The one size that all of these are."""
    known = {size for size in sizes if not is_open(size)}
    refuse(len(known) > 1, reason)
    return known.pop() if known else OPEN


def common_sizes(reason: str, *shapes: Sizes) -> Sizes:
    refuse(len(set(map(len, shapes))) > 1, reason)
    return tuple(common_size(reason, *each) for each in zip(*shapes, strict=True))


def either(one: Sizes | None, other: Sizes | None) -> Sizes | None:
    """What is known of a tensor that has one shape or the other."""
    if one is None or other is None or len(one) != len(other):
        return None
    return tuple(a if a == b else OPEN for a, b in zip(one, other, strict=True))


def key_of(shapes: Iterable[Sizes | None]) -> tuple[Shape | None, ...]:
    """The shapes in a form that can be compared."""
    return tuple(None if each is None else as_shape(each) for each in shapes)
