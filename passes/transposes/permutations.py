"""Axis orders, in the convention of `tosa.transpose` and numpy: new axis i is old axis order[i]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")
Order = tuple[int, ...]


def permute(items: Sequence[T], order: Order) -> tuple[T, ...]:
    """Also composes: `permute(first, second)` is one order that does both."""
    return tuple([items[axis] for axis in order])


def inverse(order: Order) -> Order:
    return tuple(map(order.index, range(len(order))))


def identity(rank: int) -> Order:
    return tuple(range(rank))


def is_identity(order: Order) -> bool:
    return order == tuple(range(len(order)))
