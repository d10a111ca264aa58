"""Sums over windows: those of an average pool, and those over a whole image."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import producer, users
from tosa_py.ir.handles import Op
from tosa_py.ir.types import shape_of


def window_counts(pool: Op) -> Array:
    """[1, height, width, 1]: the elements in each window that are no padding. Sizes are static."""
    kernel, stride, pad = (ints_attr(pool, name) for name in ("kernel", "stride", "pad"))
    before, after = (shape_of(each) or () for each in (pool.operands[0], pool.result))
    lengths = []
    for axis in (0, 1):
        starts = np.arange(after[1 + axis]) * stride[axis] - pad[2 * axis]
        lengths.append(np.minimum(starts + kernel[axis], before[1 + axis]) - np.maximum(starts, 0))
    return np.outer(*lengths)[None, :, :, None]


def image_sum_axes(op: Op) -> tuple[int, int] | None:
    """The axes, if `op` is the second of two `reduce_sum`s that add up each channel of an image."""
    inner = producer(op.operands[0]) if op.name == "tosa.reduce_sum" else None
    if inner is None or inner.name != op.name or len(users(inner.result)) > 1:
        return None
    low, high = sorted(scalar_attr(each, "axis") for each in (inner, op))
    return (low, high) if 0 < low < high and len(shape_of(op.result) or ()) == 4 else None
