"""Ops of tosa-py's own for resizing. torch-mlir would store an index for each element."""

from __future__ import annotations

import math

import numpy as np

from tosa_py.frontends.aten.dtypes import F32, I32
from tosa_py.frontends.aten.sites import Site
from tosa_py.frontends.aten.tensors import Tensor, gathered


def resize(site: Site, x: Tensor, numbers: Tensor | list[int], *_: object) -> Tensor:
    """One `tosa.resize`, with the numbers that `frontends.resizing.resizes` gives."""
    listed = np.asarray(numbers.known).tolist() if isinstance(numbers, Tensor) else numbers
    is_linear, first, *axes = listed
    end = first + len(axes) // 4
    up, down, offsets, borders = np.reshape([*axes, 1, 1, 0, 0][:8], (2, 4)).T.tolist()
    before, after = ((*shape[first:end], 1)[:2] for shape in (x.shape, site.shape))
    outer, inner = math.prod(x.shape[:first]), math.prod(x.shape[end:])
    x = x.to(F32) if is_linear else x
    # The channels of NCHW go last, as for a convolution.
    channels = x.shape[first - 1] if first > 1 and inner == 1 else 1
    if channels > 1:
        x = x.reshape([outer // channels, channels, *before]).transpose([0, 2, 3, 1])
    else:
        x = x.reshape([outer, *before, inner])
    scale = [up[0], down[0], up[1], down[1]]
    inputs = [x.value, *map(site.build.shape, (scale, offsets, borders))]
    mode = "BILINEAR" if is_linear else "NEAREST_NEIGHBOR"
    x = x.op("resize", inputs, [x.shape[0], *after, x.shape[3]], mode=mode)
    return x.transpose([0, 3, 1, 2]) if channels > 1 else x


def take_rows(site: Site, x: Tensor, indices: Tensor) -> Tensor:
    """`x[indices]`, for a vector of indices that are in range."""
    rows = x.reshape([1, x.shape[0], x.size // x.shape[0]])
    return gathered(rows, indices.to(I32).reshape([1, indices.size]))
