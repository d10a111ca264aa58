"""Ops that combine the elements along an axis or in a window: reductions, pools, resize, FFTs."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from tosa_py.evaluate.contractions import padded, windows
from tosa_py.evaluate.numbers import (
    Kernel,
    apply_scale,
    ignores_nan,
    is_integral,
    maximum_for,
    minimum_for,
    saturated,
)
from tosa_py.ir.attributes import enum_attr, ints_attr, scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op


def _reduce(op: Op, x: Array, combine: np.ufunc) -> Any:
    return combine.reduce(x, scalar_attr(op, "axis"), keepdims=True)


def _argmax(op: Op, x: Array) -> Any:
    return np.argmax(
        x == _reduce(op, x, np.fmax) if ignores_nan(op) else x, scalar_attr(op, "axis")
    )


def _pool(op: Op, x: Array, combine: np.ufunc, fill: Any) -> Any:
    """Down the rows and then across the columns, which takes h + w steps and not h * w."""
    (rows, columns), (down, across) = ints_attr(op, "kernel"), ints_attr(op, "stride")
    x = padded(x, ints_attr(op, "pad"), fill)
    for kernel, stride in (((rows, 1), (down, 1)), ((1, columns), (1, across))):
        view = windows(x, kernel, stride, (1, 1))
        x = reduce(combine, (view[:, :, :, row, column] for row, column in np.ndindex(kernel)))
    return x


def _max_pool(op: Op, x: Array) -> Any:
    if is_integral(x):
        return _pool(op, x, np.maximum, x.dtype != bool and np.iinfo(x.dtype).min)
    return _pool(op, x, maximum_for(op), np.nan if ignores_nan(op) else -np.inf)


def _avg_pool(op: Op, x: Array, before: Array, after: Array) -> Any:
    counts = _pool(op, np.ones((1, *x.shape[1:3], 1), np.int64), np.add, 0)
    if not is_integral(x):
        return _pool(op, x, np.add, 0) / counts.astype(x.dtype)
    total = _pool(op, x.astype(np.int64) - before.item(), np.add, 0)
    bits = np.frexp(counts - 1)[1].astype(np.int64)
    mean = apply_scale(total, ((2**30 + 1) << bits) // counts, 30 + bits)
    return saturated(op, mean + after.item())


def _resize(op: Op, x: Array, scale: Array, offset: Array, border: Array) -> Any:
    for index, axis in enumerate((1, 2)):
        up, down = scale[2 * index : 2 * index + 2].tolist()
        size = ((x.shape[axis] - 1) * up - offset[index] + border[index]) // down + 1
        first, part = np.divmod(np.arange(size) * down + offset[index], up)
        if enum_attr(op, "mode") == "NEAREST_NEIGHBOR":
            x = x.take(first + (2 * part >= up), axis, mode="clip")
            continue
        near, far = (x.take(first + step, axis, mode="clip") for step in (0, 1))
        part = part.reshape(-1, *[1] * (3 - axis))
        # An integer result stays multiplied by the scale's numerators.
        whole, weight = (up, part) if is_integral(x) else (1, (part / up).astype(x.dtype))
        x = near * (whole - weight) + far * weight
    return x


def _with_headroom(x: Array) -> Array:
    """An FFT's partial sums can be larger than any of its results."""
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


def _fft(op: Op, real: Array, imaginary: Array) -> Any:
    x = real + 1j * _with_headroom(imaginary)
    result = np.fft.ifft2(x, norm="forward") if scalar_attr(op, "inverse") else np.fft.fft2(x)
    return result.real, result.imag


def _real_fft(op: Op, x: Array) -> Any:
    result = np.fft.rfft2(_with_headroom(x))
    return result.real, result.imag


KERNELS: dict[str, Kernel] = {
    "tosa.reduce_all": lambda op, x: _reduce(op, x, np.logical_and),
    "tosa.reduce_any": lambda op, x: _reduce(op, x, np.logical_or),
    "tosa.reduce_max": lambda op, x: _reduce(op, x, maximum_for(op)),
    "tosa.reduce_min": lambda op, x: _reduce(op, x, minimum_for(op)),
    "tosa.reduce_product": lambda op, x: _reduce(op, x, np.multiply),
    "tosa.reduce_sum": lambda op, x: _reduce(op, x, np.add),
    "tosa.argmax": _argmax,
    "tosa.max_pool2d": _max_pool,
    "tosa.avg_pool2d": _avg_pool,
    "tosa.resize": _resize,
    "tosa.fft2d": _fft,
    "tosa.rfft2d": _real_fft,
}
