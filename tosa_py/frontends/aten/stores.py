"""Stores through indices and masks.

Each is brought to TOSA's form: batches of rows, and for each batch the rows that it replaces.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from tosa_py.frontends.aten.division import rounded_division
from tosa_py.frontends.aten.dtypes import BOOL, I32, is_float, limits
from tosa_py.frontends.aten.pointwise import extreme
from tosa_py.frontends.aten.sites import Rule, Site, Unsupported, limit_pairs
from tosa_py.frontends.aten.tensors import Operand, Tensor, concatenate, gathered, scattered
from tosa_py.ir.constants import Array

_REDUCTIONS = {
    **dict.fromkeys(("sum", "add", "mean"), "sum"),
    **dict.fromkeys(("prod", "multiply"), "product"),
    "amax": "max",
    "amin": "min",
}


def _places(index: Tensor, size: int) -> Tensor | Array:
    """Counted from the front. An array if they are constant."""
    if index.known is None:
        index = index.to(I32)
        return index.replaced(index < 0, index + size)
    if not ((index.known >= -size) & (index.known < size)).all():
        raise Unsupported("with an index out of range")
    return index.known.astype(np.int64) % size


def _stored(site: Site, rows: Tensor, places: Tensor | Array, values: Tensor) -> Tensor:
    """With constant places it is a gather, which quantizes and often simplifies to slices."""
    (batches, size, _), count = rows.shape, values.shape[1]
    if not isinstance(places, Tensor):
        sources = np.tile(np.arange(size), (batches, 1))
        np.put_along_axis(sources, places, size + np.arange(count), 1)
        return gathered(concatenate([rows, values], 1), site.tensor(sources, I32))
    if count <= size:
        return scattered(rows, places.broadcast_to([batches, count]), values)
    # A scatter takes at most as many rows as there are.
    for start in range(0, count, size):
        part = (each.narrow(1, start, min(size, count - start)) for each in (places, values))
        rows = _stored(site, rows, *part)
    return rows


def _combined(
    site: Site,
    rows: Tensor,
    places: Tensor | Array,
    values: Tensor,
    kind: str,
    has_own: bool = True,
) -> Tensor:
    """A place may repeat, so each row reduces all values, and masks those for other rows."""
    (batches, size, width), count, name = rows.shape, values.shape[1], _REDUCTIONS[kind]
    limit_pairs(rows.size, count)
    if isinstance(places, Tensor):
        # A place out of range would hit no row, in silence. A gather raises for it.
        places = gathered(
            places.like(np.arange(size).reshape(1, size, 1)), places.reshape([1, places.size])
        ).reshape(places.shape)
    targets = site.tensor(places, I32).reshape([places.shape[0], 1, count, 1])
    is_hit = targets.equals(np.arange(size).reshape(size, 1, 1))
    rows, values = rows.widened(), values.widened().reshape([batches, 1, count, width])
    if name in ("max", "min"):
        keys = values.ordered()
        neutral = limits(keys.dtype)[name == "min"]
        new = is_hit.where(keys, neutral).reduce(name, [2]).unordered(rows.dtype)
        both = partial(extreme, f"{name}imum")
    else:
        new = is_hit.where(values, name == "product").reduce(name, [2])
        both = partial(Tensor.__mul__ if name == "product" else Tensor.__add__)
    new, hits = new.reshape(rows.shape), is_hit.to(I32).reduce("sum", [2])
    hits = hits.reshape([hits.shape[0], size, 1])
    result = both(rows, new) if has_own else (hits > 0).where(new, rows)
    if kind != "mean":
        return result
    terms = result.like(hits + 1 if has_own else hits.apply("maximum", 1))
    return (
        result / terms
        if is_float(result.dtype)
        else rounded_division(site.tensor(result).widened(), terms, "floor")
    )


def _scatter(
    site: Site,
    x: Tensor,
    axis: int,
    index: Tensor,
    values: Operand,
    kind: str | None = None,
    has_own: bool = True,
) -> Tensor:
    """`index` may be smaller than `x` and `values`. Then only their corners take part."""
    rank = max(x.ndim, 1)
    x, index, values, axis = (
        x.with_rank(rank),
        index.with_rank(rank),
        site.tensor(values),
        axis % rank,
    )
    for other, size in enumerate(index.shape):
        if other != axis and size < x.shape[other]:
            corner = _scatter(site, x.narrow(other, 0, size), axis, index, values, kind, has_own)
            return concatenate([corner, x.narrow(other, size, x.shape[other] - size)], other)
    if values.ndim:
        values = values.pad([(0, n - m) for n, m in zip(index.shape, values.shape, strict=True)])
    order = [*range(axis), *range(axis + 1, rank), axis]
    size, count, batches = x.shape[axis], index.shape[axis], x.size // x.shape[axis]
    moved = x.transpose(order)
    rows = moved.reshape([batches, size, 1])
    places = _places(index, size).transpose(order).reshape([batches, count])
    values = values.broadcast_to(index.shape).transpose(order).reshape([batches, count, 1])
    if kind is None:
        rows = _stored(site, rows, places, values)
    else:
        rows = site.tensor(_combined(site, rows, places, values, kind, has_own))
    return rows.reshape(moved.shape).transpose(np.argsort(order).tolist())


def _put_through_mask(site: Site, x: Tensor, axis: int, mask: Tensor, values: Tensor) -> Tensor:
    """`x` where the mask is false. Elsewhere the next of the values."""
    before, after = x.shape[:axis], x.shape[axis + mask.ndim :]
    values = values.with_rank(len(before) + 1 + len(after))
    count, batches, width = values.shape[axis], math.prod(before), math.prod(after)
    mask, x = mask.reshape([mask.size, *[1] * len(after)]), x.reshape([*before, mask.size, *after])
    if count > 1:
        taken = mask.to(I32).reshape([1, mask.size]).scan(1, Tensor.__add__, 0)
        places = (taken - 1).apply("maximum", 0).broadcast_to([batches, mask.size])
        rows = values.broadcast_to([*before, count, *after]).reshape([batches, count, width])
        values = gathered(rows, places).reshape(x.shape)
    return mask.where(values, x)


def _put(site: Site, x: Tensor, indices: list[Tensor | None], values: Tensor, adds: bool) -> Tensor:
    values = site.tensor(values)
    if values.ndim > 1 and values.shape[0] == 1:
        return _put(site, x, indices, values.reshape(values.shape[1:]), adds)
    given: dict[int, Tensor] = {}
    axis = 0
    for index in indices:
        if index is None:
            axis += 1
        elif index.dtype.kind == "i":
            given[axis], axis = index, axis + 1
        elif sum(each is not None for each in indices) == 1:
            base = site.tensor(0).broadcast_to(x.shape) if adds else x
            put = _put_through_mask(site, base, axis, index.to(BOOL), values).reshape(x.shape)
            return x.widened() + put.widened() if adds else put
        elif index.known is not None:
            for places in index.known.nonzero():
                given[axis], axis = site.tensor(places, I32), axis + 1
        else:
            raise Unsupported("with a mask beside other indices")
    return _put_through_indices(site, x, given, values, adds)


def _put_through_indices(
    site: Site, x: Tensor, indices: dict[int, Tensor], values: Tensor, adds: bool
) -> Tensor:
    axes = list(indices)
    # As in numpy, indexed axes that are not neighbours go to the front.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    order = [*range(first), *axes, *(each for each in range(first, x.ndim) if each not in axes)]
    moved = x.transpose(order)
    flat: Any = np.zeros((), np.int64)
    for axis, index in indices.items():
        flat = flat * x.shape[axis] + _places(index, x.shape[axis])
    before, after = moved.shape[:first], moved.shape[first + len(axes) :]
    batches, width = math.prod(before), math.prod(after)
    rows = moved.reshape([batches, x.size // batches // width, width])
    values = values.broadcast_to([*before, *flat.shape, *after]).reshape(
        [batches, flat.size, width]
    )
    store = partial(_combined, kind="sum") if adds else _stored
    rows = store(site, rows, flat.reshape([1, flat.size]), values)
    return rows.reshape(moved.shape).transpose(np.argsort(order).tolist())


ALWAYS: dict[str, Rule] = {
    **dict.fromkeys(("aten.index_put", "aten.index_put.hacked_twin"), _put),
    **{f"aten.scatter.{each}": _scatter for each in ("src", "value", "reduce", "value_reduce")},
    "aten.scatter_reduce.two": _scatter,
    "aten.masked_scatter": lambda site, x, mask, values: _put_through_mask(
        site,
        x.broadcast_to(site.shape),
        0,
        mask.broadcast_to(site.shape),
        values.reshape([values.size]),
    ),
    "aten.scatter_add": partial(_scatter, kind="sum"),
}
