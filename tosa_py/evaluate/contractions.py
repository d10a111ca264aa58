"""Convolutions and `matmul`, as matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tosa_py.evaluate.numbers import Kernel, is_integral
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op


def padded(x: Array, pad: Sequence[int], fill: Any = 0) -> Array:
    """`pad` has two amounts for each axis between the batch and the channels."""
    if not any(pad):
        return np.ascontiguousarray(x)
    amounts = [(0, 0), *zip(pad[::2], pad[1::2], strict=True), (0, 0)]
    shape = [dim + sum(extra) for dim, extra in zip(x.shape, amounts, strict=True)]
    result = np.full(shape, fill, x.dtype)  # np.pad would keep the strides of a transposed input
    result[tuple(slice(at, at + dim) for dim, (at, _) in zip(x.shape, amounts, strict=True))] = x
    return result


def windows(
    x: Array, kernel: Sequence[int], stride: Sequence[int], dilation: Sequence[int]
) -> Array:
    """A view with the axes: batch, result position..., kernel position..., channel."""
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]
    view = sliding_window_view(x, spans, tuple(range(1, x.ndim - 1)))  # type: ignore[call-overload]
    steps = (1, *stride, *dilation, 1)
    return np.moveaxis(view, x.ndim - 1, -1)[tuple(slice(None, None, step) for step in steps)]


def _centered(x: Array, zero_point: Array) -> Array:
    """Narrow integers become f64: BLAS is fast, and exact for 2**21 products of 16 bits each."""
    if not is_integral(x):
        return x
    return np.subtract(x, zero_point.item(), dtype=np.float64 if x.itemsize <= 2 else np.int64)


def _sums(total: Array, like: Array) -> Array:
    return total.astype(np.int64) if is_integral(like) else total


def _input_windows(op: Op, x: Array, zero_point: Array, kernel: Sequence[int]) -> Array:
    x = padded(_centered(x, zero_point), ints_attr(op, "pad"))
    return windows(x, kernel, ints_attr(op, "stride"), ints_attr(op, "dilation"))


def _conv(op: Op, x: Array, weight: Array, bias: Array, x_zero: Array, weight_zero: Array) -> Any:
    patches = _input_windows(op, x, x_zero, weight.shape[1:-1])
    filters = _centered(weight, weight_zero).reshape(len(weight), -1)
    # Along one axis the windows are rows that overlap, which BLAS does not take.
    total = np.ascontiguousarray(patches.reshape(-1, filters.shape[1])) @ filters.T
    return _sums(total, x).reshape(*patches.shape[: x.ndim - 1], -1) + bias


def _depthwise(
    op: Op, x: Array, weight: Array, bias: Array, x_zero: Array, weight_zero: Array
) -> Any:
    if weight.shape[3] > 1:
        x = np.repeat(x, weight.shape[3], axis=3)
    patches = _input_windows(op, x, x_zero, weight.shape[:2])
    filters = np.ascontiguousarray(_centered(weight, weight_zero)).reshape(*weight.shape[:2], -1)
    return _sums(np.einsum("nhwijc,ijc->nhwc", patches, filters), x) + bias


def _transpose_conv(
    op: Op, x: Array, weight: Array, bias: Array, x_zero: Array, weight_zero: Array
) -> Any:
    (batch, height, width, channels), (outputs, rows, columns, _) = x.shape, weight.shape
    (down, across), pad = ints_attr(op, "stride"), ints_attr(op, "out_pad")
    pixels, filters = _centered(x, x_zero).reshape(-1, channels), _centered(weight, weight_zero)
    shape = (batch, (height - 1) * down + rows, (width - 1) * across + columns, outputs)
    total = np.zeros(shape, np.result_type(pixels, filters))
    for row, column in np.ndindex(rows, columns):
        reached = total[:, row::down, column::across][:, :height, :width]
        reached += (pixels @ filters[:, row, column].T).reshape(reached.shape)
    total = padded(total, [max(amount, 0) for amount in pad])
    top, bottom, left, right = (min(amount, 0) for amount in pad)
    return _sums(total[:, -top : bottom or None, -left : right or None], x) + bias


def _matmul(op: Op, one: Array, other: Array, one_zero: Array, other_zero: Array) -> Any:
    return _sums(_for_blas(_centered(one, one_zero)) @ _for_blas(_centered(other, other_zero)), one)


def _for_blas(x: Array) -> Array:
    """numpy falls back to plain loops for matrices that are contiguous along neither axis."""
    fits = x.itemsize in x.strides[1:] and min(x.strides[1:]) > 0
    return x if fits else np.ascontiguousarray(x)


KERNELS: dict[str, Kernel] = {
    "tosa.conv2d": _conv,
    "tosa.conv3d": _conv,
    "tosa.depthwise_conv2d": _depthwise,
    "tosa.transpose_conv2d": _transpose_conv,
    "tosa.matmul": _matmul,
}
