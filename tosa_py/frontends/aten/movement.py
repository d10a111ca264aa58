"""Ops that make or move elements. torch-mlir gets them wrong only where they convert a number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tosa_py.frontends.aten.dtypes import BOOL, I32
from tosa_py.frontends.aten.sites import Rule, Site
from tosa_py.frontends.aten.tensors import Operand, Tensor, concatenate, gathered

#: These copy bits, so torch-mlir converts them for any type.
MOVES = {
    *("view", "reshape", "_unsafe_view", "flatten", "unflatten", "squeeze", "unsqueeze", "clone"),
    *("contiguous", "permute", "transpose", "slice", "broadcast_to", "flip", "unfold", "gather"),
    *("index", "index_select", "embedding", "as_strided", "collapse", "split_dim"),
    *(f"{mode}_pad{rank}d" for mode in ("reflection", "replication") for rank in (1, 2, 3)),
}


def _concatenate(site: Site, parts: list[Tensor | None], axis: int) -> Tensor:
    return concatenate([site.tensor(each) for each in parts if each is not None], axis)


def _pad(site: Site, x: Tensor | None, amounts: list[int], fill: Operand) -> Tensor | None:
    if x is None:
        return site.tensor(fill)
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    if not isinstance(fill, Tensor):
        # torch-mlir pads a MaxPool of any integers with the lowest i64, which would wrap to 0.
        is_signed = x.dtype.kind == "i"
        return x.pad(pairs, np.maximum(fill, np.iinfo(x.dtype.name).min) if is_signed else fill)
    is_inside = site.tensor(True, BOOL).broadcast_to(x.shape).pad(pairs)
    return is_inside.where(x.pad(pairs), fill)


def _range(site: Site, start: float, end: float, step: float, *_: Any) -> Tensor:
    return site.tensor(start + step * np.arange(math.prod(site.shape)))


def _diagonal(site: Site, x: Tensor, offset: int, first: int, second: int) -> Tensor:
    """torch-mlir multiplies by a mask, which makes NaN of an infinity off the diagonal."""
    axes = [first % x.ndim, second % x.ndim]
    x = x.transpose([*(axis for axis in range(x.ndim) if axis not in axes), *axes])
    (*batch, rows, columns), count = x.shape, site.shape[-1]
    start = offset if offset >= 0 else -offset * columns
    rest = start + count * (columns + 1) - rows * columns
    flat = x.reshape([*batch, rows * columns]).pad_axis(-1, -start, rest)
    return flat.reshape([*batch, count, columns + 1]).narrow(-1, 0, 1)


def _gather(site: Site, x: Tensor, axis: int, index: Tensor, *_: Any) -> Tensor | None:
    """torch-mlir fails if either has no axes."""
    if (x.ndim and index.ndim) or x.ndim > 1:
        return None
    return gathered(x.reshape([1, x.size, 1]), index.to(I32).reshape([1, index.size]))


OFF_F32: dict[str, Rule] = {
    **dict.fromkeys(("zeros", "empty"), lambda site, *_: site.tensor(0)),
    "ones": lambda site, *_: site.tensor(1),
    **dict.fromkeys(("full", "fill", "copy"), lambda site, shape, fill, *_: site.tensor(fill)),
    **dict.fromkeys(("NumToTensor", "scalar_tensor"), lambda site, fill, *_: site.tensor(fill)),
}
ALWAYS: dict[str, Rule] = {
    **dict.fromkeys(("aten.gather", "aten.index_select"), _gather),
    "aten.cat": _concatenate,
    "aten.constant_pad_nd": _pad,
    "aten.arange.start_step": _range,
    "aten.diagonal": _diagonal,
}
