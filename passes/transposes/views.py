"""The algebra of transposes and reshapes.

A *view* gives each axis of a tensor as runs of (size, stride) over the row-major index of the value
that it starts from; a unit axis has none. A transpose reorders the axes and a reshape regroups the
runs. A view's *memory order* is its runs in sequence with contiguous neighbours merged: two views
with the same memory order differ by a reshape, which is free.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache

from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.transposes.permutations import Order, inverse, permute

Run = tuple[int, int]
Runs = tuple[Run, ...]
View = tuple[Runs, ...]

#: TOSA's highest rank at level 8K.
MAX_RANK = 6
#: Stands for a tensor's one dynamic dim. No static size shares a factor with this prime, so
#: whatever divides here divides for every real size.
_UNKNOWN_SIZE = 2**61 - 1

_cached = lru_cache(maxsize=1 << 14)


@_cached
def whole(shape: Shape) -> View:
    """A value as a view of itself. At most one dim may be dynamic."""
    axes: list[Runs] = []
    stride = 1
    for size in reversed(_sizes(shape)):
        axes.append(((size, stride),) if size > 1 else ())
        stride *= size
    return tuple(reversed(axes))


def rigid(rank: int) -> View:
    """The view of a value that cannot be reshaped: each axis counts, whatever its size."""
    return whole((2,) * rank)


@_cached
def shape_of(view: View) -> Shape:
    return tuple(_dim(math.prod(size for size, _ in axis)) for axis in view)


@_cached
def memory_order(view: View) -> Runs:
    return _merged(itertools.chain.from_iterable(view))


@_cached
def regroup(view: View, shape: Shape) -> View | None:
    """The view after a reshape, or None where the sizes do not divide."""
    runs = list(reversed(memory_order(view)))
    sizes = _sizes(shape)
    total, wanted = math.prod(size for size, _ in runs), math.prod(sizes)
    if DYNAMIC in shape and not total % wanted:
        sizes = tuple(n * (total // wanted) if n == _UNKNOWN_SIZE else n for n in sizes)
    if total != math.prod(sizes):
        return None
    axes = []
    for remaining in sizes:
        axis = []
        while remaining > 1:
            size, stride = runs.pop()
            if size > remaining and not size % remaining:
                runs.append((size // remaining, stride))
                size, stride = remaining, stride * (size // remaining)
            if remaining % size:
                return None
            axis.append((size, stride))
            remaining //= size
        axes.append(tuple(axis))
    return tuple(axes)


def common_cuts(runs: Iterable[Run]) -> list[int] | None:
    """The strides at which these runs begin or end, if each divides the next."""
    cuts = sorted({cut for size, stride in runs for cut in (stride, stride * size)})
    return None if any(high % low for low, high in itertools.pairwise(cuts)) else cuts


def can_route(source: Runs, target: Runs) -> bool:
    """Whether there is a route. The 720 orders of six axes have few sets of cuts between them."""
    return _have_few_pieces(_cuts(source), _cuts(target)) or route(source, target) is not None


@_cached
def _cuts(runs: Runs) -> frozenset[int]:
    return frozenset(common_cuts(runs) or ())


@_cached
def _have_few_pieces(one: frozenset[int], other: frozenset[int]) -> bool:
    cuts = common_cuts((1, cut) for cut in one | other)
    return cuts is not None and len(cuts) - 1 <= MAX_RANK


@_cached
def route(source: Runs, target: Runs) -> tuple[Shape, Order] | None:
    """Dims and perms such that reshape(dims), transpose(perms) turns one order into the other.

    None if the two have no common refinement within MAX_RANK.
    """
    cuts = common_cuts(source + target)
    if cuts is None:
        return None
    pieces = [(high // low, low) for low, high in itertools.pairwise(cuts)][::-1]
    before, after = (
        [piece for size, stride in runs for piece in pieces if stride <= piece[1] < stride * size]
        for runs in (source, target)
    )
    # Pieces that are neighbours in both orders move as one axis.
    starts = [
        i for i, p in enumerate(before) if not i or after.index(p) != after.index(before[i - 1]) + 1
    ]
    if len(starts) > MAX_RANK:
        return None
    spans = itertools.pairwise([*starts, len(before)])
    dims = tuple(_dim(math.prod(size for size, _ in before[i:j])) for i, j in spans)
    return dims, tuple(sorted(range(len(starts)), key=lambda i: after.index(before[starts[i]])))


@_cached
def order_for(view: View, wanted: View) -> Order | None:
    """A permutation of whole axes that gives `view` the memory order of `wanted`, if one does.

    It gives `wanted` itself where it can; otherwise unit axes keep their places.
    """
    units = [index for index, axis in enumerate(view) if not axis]
    if sorted(view) == sorted(wanted):
        unused = iter(units)
        return tuple(view.index(axis) if axis else next(unused) for axis in wanted)
    runs = memory_order(wanted)

    def place(index: int) -> tuple[int, int]:
        first = view[index][0][1]
        return next(i for i, (size, low) in enumerate(runs) if low <= first < low * size), -first

    moved = iter(sorted((index for index, axis in enumerate(view) if axis), key=place))
    order = tuple(next(moved) if axis else index for index, axis in enumerate(view))
    return order if memory_order(permute(view, order)) == runs else None


@_cached
def detour(source: Runs, wanted: View) -> tuple[View, Order]:
    """A reshape of `source`, and a transpose of that which has the memory order of `wanted`."""
    given = (source,)
    order = order_for(wanted, given)
    if order is not None:
        return permute(wanted, order), inverse(order)
    found = route(source, memory_order(wanted))
    assert found is not None
    start = regroup(given, found[0])
    assert start is not None
    return start, found[1]


@_cached
def gather(view: View) -> tuple[Shape, Order]:
    """Dims and perms that take a static value's data to this view's memory order, at any rank."""
    runs = memory_order(view)
    stored = sorted(runs, key=lambda run: -run[1])
    return tuple(size for size, _ in stored), tuple(map(stored.index, runs))


def _sizes(shape: Shape) -> tuple[int, ...]:
    return tuple(_UNKNOWN_SIZE if dim == DYNAMIC else dim for dim in shape)


def _dim(size: int) -> int:
    return size if size % _UNKNOWN_SIZE else DYNAMIC


def _merged(runs: Iterable[Run]) -> Runs:
    merged: list[Run] = []
    for size, stride in runs:
        if merged and merged[-1][1] == size * stride:
            size *= merged.pop()[0]
        merged.append((size, stride))
    return tuple(merged)
