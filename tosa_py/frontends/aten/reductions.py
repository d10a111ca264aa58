"""Ops that combine the elements along an axis: reductions, scans, sorts and matrix products."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tosa_py.frontends.aten.dtypes import BOOL, I8, I32, is_float
from tosa_py.frontends.aten.functions import log_add_exp
from tosa_py.frontends.aten.sites import Rule, Site, limit_pairs
from tosa_py.frontends.aten.tensors import Tensor, scattered

_Axes = int | list[int] | None


def _axes(x: Tensor, axes: _Axes) -> list[int]:
    """No axes mean all."""
    listed = [axes] if isinstance(axes, int) else axes or range(x.ndim)
    return [axis % x.ndim for axis in listed] if x.ndim else []


def _total(name: str, site: Site, x: Tensor, *options: Any) -> Tensor:
    """The last option is the result's type."""
    return site.tensor(x).widened().reduce(name, _axes(x, options[0] if options[1:] else None))


def _truth(name: str, site: Site, x: Tensor, axes: _Axes = None, *_: Any) -> Tensor:
    return x.to(BOOL).reduce(name, [] if axes == [] else _axes(x, axes))


def _extreme(name: str, site: Site, x: Tensor, axes: _Axes = None, *_: Any) -> Tensor:
    return x.ordered().reduce(name, _axes(x, axes)).unordered(x.dtype)


def _extreme_with_index(name: str, site: Site, x: Tensor, axis: int, *_: Any) -> list[Tensor]:
    keys = x.ordered().with_rank(max(x.ndim, 1))
    if name == "min":
        keys = -keys if is_float(keys.dtype) else ~keys  # -(-128) is no int8
    axis %= keys.ndim
    type_ = site.build.tensor(keys.shape[:axis] + keys.shape[axis + 1 :], "i32")
    index = site.build.op("tosa.argmax", [keys.value], type_, axis=axis)
    return [_extreme(name, site, x, axis), Tensor(site.build, index, I32)]


def _index(name: str, site: Site, x: Tensor, axis: int | None, *_: Any) -> Tensor:
    return _extreme_with_index(name, site, x.reshape([x.size]) if axis is None else x, axis or 0)[1]


def _variance(site: Site, x: Tensor, axes: _Axes, correction: float | None, *_: Any) -> Tensor:
    """In the input's own type. torch-mlir computes it in f64, which no device has."""
    x, axes = site.tensor(x), _axes(x, axes)
    count = math.prod(x.shape[axis] for axis in axes)
    deviation = x - x.reduce("sum", axes) / count
    freedom = max(count - (1 if correction is None else correction), 0)
    return (deviation * deviation).reduce("sum", axes) / freedom


def _norm(site: Site, x: Tensor, order: float, axes: _Axes, *_: Any) -> Tensor:
    x, axes = site.tensor(x), _axes(x, axes)
    if order == 0:
        return x.like(x.to(BOOL)).reduce("sum", axes)
    if math.isinf(order):
        return abs(x).reduce("max" if order > 0 else "min", axes)
    return abs(x).apply("pow", order).reduce("sum", axes).apply("pow", 1 / order)


def _scan(
    combine: Callable[[Tensor, Tensor], Tensor],
    unit: float,
    site: Site,
    x: Tensor,
    axis: int,
    *_: Any,
) -> Tensor:
    return site.tensor(x).widened().with_rank(max(x.ndim, 1)).scan(axis, combine, unit)


def _sort(site: Site, x: Tensor, axis: int, is_descending: bool) -> list[Tensor]:
    """An element's place is the number of those that come before it."""
    x = x.with_rank(max(x.ndim, 1))
    axis %= x.ndim
    order = [*range(axis), *range(axis + 1, x.ndim), axis]
    x, count = x.transpose(order), x.shape[axis]
    limit_pairs(x.size, count)
    rows = x.reshape([x.size // count, count, 1])
    own = rows.widened()
    other, places = own.reshape([x.size // count, 1, count]), site.tensor(np.arange(count), I32)
    low, high = (own, other) if is_descending else (other, own)
    is_less, is_tie = low < high, low.equals(high)
    if is_float(x.dtype):  # NaN is the greatest
        is_less = is_less | (low.equals(low) & ~high.equals(high))
        is_tie = is_tie | ~(low.equals(low) | high.equals(high))
    is_before = is_less | (is_tie & (places < places.reshape([count, 1])))
    ranks = is_before.to(I32).reduce("sum", [2]).reshape(rows.shape[:2])
    sources = rows, places.reshape([count, 1]).broadcast_to(rows.shape)
    back = np.argsort(order).tolist()
    return [scattered(each, ranks, each).reshape(x.shape).transpose(back) for each in sources]


def _matrix_product(site: Site, x: Tensor, y: Tensor) -> Tensor | None:
    """Of integers. TOSA multiplies only matrices of bytes."""
    if is_float(site.dtype):
        return None
    x, y = x.with_rank(max(x.ndim, 2)), y.reshape([*y.shape, 1]) if y.ndim == 1 else y
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    count, (rows, depth), columns = math.prod(batch), x.shape[-2:], y.shape[-1]
    x, y = (
        each.broadcast_to([*batch, *each.shape[-2:]]).reshape([count, *each.shape[-2:]])
        for each in (x, y)
    )
    if x.dtype == y.dtype == I8 or site.dtype.itemsize == 1:
        zero = site.build.constant([0], "i8")
        type_ = site.build.tensor([count, rows, columns], "i32")
        product = site.build.op("tosa.matmul", [x.value, y.value, zero, zero], type_)
        return Tensor(site.build, product, I32)
    limit_pairs(x.size, columns)
    x, y = site.tensor(x).widened(), site.tensor(y).widened()
    terms = x.reshape([count, rows, depth, 1]) * y.reshape([count, 1, depth, columns])
    return terms.reduce("sum", [2])


OFF_F32: dict[str, Rule] = {
    "sum": partial(_total, "sum"),
    "prod": partial(_total, "product"),
    **{
        f"aten.{prefix}{name}": partial(_extreme, name)
        for name in ("max", "min")
        for prefix in ("", "a")
    },
    **{f"aten.{name}.dim": partial(_extreme_with_index, name) for name in ("max", "min")},
    **{f"arg{name}": partial(_index, name) for name in ("max", "min")},
    "linalg_vector_norm": _norm,
    "aten.sort": _sort,
    **dict.fromkeys(("mm", "bmm", "matmul", "_int_mm"), _matrix_product),
}
ALWAYS: dict[str, Rule] = {
    **{
        f"aten.{name}{overload}": partial(_truth, name)
        for name in ("any", "all")
        for overload in ("", ".dim", ".dims")
    },
    "aten.var.correction": _variance,
    "aten.var.dim": _variance,
    "aten.cumsum": partial(_scan, operator.add, 0),
    "aten.cumprod": partial(_scan, operator.mul, 1),
    "aten.logcumsumexp": partial(_scan, log_add_exp, -math.inf),
}
