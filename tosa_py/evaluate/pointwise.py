"""Ops that compute each element from the elements at the same index."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tosa_py.evaluate.numbers import (
    Kernel,
    apply_scale,
    is_integral,
    maximum_for,
    minimum_for,
    saturated,
    unsigned,
)
from tosa_py.ir.attributes import enum_attr, scalar_attr
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.quantized import uniform_parameters
from tosa_py.ir.types import bit_width, element_of, integer_range

# From 4 on, erf is 1 in f32.
_ERF_END, _ERF_STEPS = 4, 8192
_CACHED_ELEMENTS = 8192


def _plain(function: Callable[..., Any]) -> Kernel:
    return lambda op, *inputs: function(*inputs)


def _erf(x: Array) -> Any:
    """numpy has none, and `math.erf` alone would double the time to run a transformer."""
    if x.dtype != np.float32:
        return np.vectorize(math.erf, [np.float64])(x)
    parts = np.array_split(x.ravel(), x.size // _CACHED_ELEMENTS + 1)
    return np.concatenate([_erf_of_f32(each) for each in parts]).reshape(x.shape)


def _erf_of_f32(x: Array) -> Array:
    """Two terms of Taylor's series from the nearest point of a grid. They err by 1e-13."""
    size = np.minimum(np.abs(x), _ERF_END)
    steps = np.rint(size * _ERF_STEPS)
    point = steps / _ERF_STEPS
    values, slopes = (each.take(steps.astype(np.intp), mode="clip") for each in _erf_grid())
    gap = (size - point).astype(np.float64)
    return np.copysign(values + slopes * gap * (1 - point * gap), x).astype(np.float32)


@cache
def _erf_grid() -> tuple[Array, Array]:
    points = np.arange(_ERF_END * _ERF_STEPS + 1) / _ERF_STEPS
    return _erf(points), np.exp(-points * points) * (2 / math.sqrt(math.pi))


def _intdiv(op: Op, one: Array, other: Array) -> Any:
    if not other.all():
        raise ZeroDivisionError("it divides by 0")
    return (one - np.fmod(one, other)) // other


def _mul(op: Op, one: Array, other: Array, shift: Array) -> Any:
    if not is_integral(one):
        return one * other
    return apply_scale(one, other, shift.item())


def _negate(op: Op, x: Array, before: Array, after: Array) -> Any:
    if not is_integral(x):
        return -x
    return saturated(op, before.item() - x.astype(np.int64) + after.item())


def _clamp(op: Op, x: Array) -> Any:
    low, high = scalar_attr(op, "min_val"), scalar_attr(op, "max_val")
    if maximum_for(op) is np.fmax:
        return np.fmin(np.fmax(x, low), high)
    return np.clip(x, low, high)


def _shift_right(op: Op, x: Array, amount: Array) -> Any:
    if not scalar_attr(op, "round"):
        return x >> amount
    return (x >> amount) + ((x >> np.maximum(amount - 1, 0)) & (amount > 0))


def _count_leading_zeros(op: Op, x: Array) -> Any:
    bits = unsigned(x).astype(np.uint64)
    high = bits >> np.uint64(32)
    # In halves, since an f64 does not hold 64 bits.
    length = np.where(high, np.frexp(high)[1] + 32, np.frexp(bits)[1])
    return (bit_width(element_of(op.result)) or 0) - length


def _rounded(x: Array, low: int, high: int) -> Any:
    """To the nearest integer in the range, ties to even. TOSA leaves NaN open; here it is 0."""
    whole = np.rint(x if high < 2**24 else x.astype(np.float64))
    whole = np.clip(np.where(np.isnan(whole), 0, whole), low, high)
    if high < 2**53:
        return whole
    dtype = np.dtype(np.int64 if low else np.uint64)
    return np.where(whole >= high, dtype.type(high), whole.astype(dtype))


def _cast(op: Op, x: Array) -> Any:
    limits = integer_range(element_of(op.result))
    return _rounded(x, *limits) if limits and not is_integral(x) else x


def _table(op: Op, x: Array, table: Array) -> Any:
    if bit_width(element_of(op.operands[0])) == 8:
        return table[x.astype(np.int32) + 128]
    index, fraction = np.divmod(x.astype(np.int32) + 32768, 128)
    entries = table.astype(np.int32)
    return (entries[index] << 7) + (entries[index + 1] - entries[index]) * fraction


def _rescale(op: Op, x: Array, multiplier: Array, shift: Array, before: Array, after: Array) -> Any:
    if scalar_attr(op, "input_unsigned"):
        x, before = unsigned(x), unsigned(before)
    if multiplier.size == 1:
        multiplier, shift = multiplier.reshape(()), shift.reshape(())
    twice = enum_attr(op, "rounding_mode") == "DOUBLE_ROUND"
    scaled = apply_scale(x.astype(np.int64) - before.item(), multiplier, shift, twice)
    if scalar_attr(op, "output_unsigned"):
        return np.clip(scaled + unsigned(after).item(), 0, 256**after.itemsize - 1)
    return saturated(op, scaled + after.item())


def _apply_scale(op: Op, x: Array, multiplier: Array, shift: Array) -> Any:
    return apply_scale(x, multiplier, shift, enum_attr(op, "rounding_mode") == "DOUBLE_ROUND")


def quantization_of(op: Op) -> dict[str, Any] | None:
    """The parameters of a `quant.qcast` or `quant.dcast`."""
    quantized: Value = op.result if op.name == "quant.qcast" else op.operands[0]
    return uniform_parameters(element_of(quantized))


def _quant_cast(op: Op, x: Array) -> Any:
    fields = quantization_of(op)
    assert fields is not None
    axis, scale, zero_point = fields["axis"], fields["scale"], fields["zero_point"]
    if axis is not None:
        dims = [-1 if each == axis else 1 for each in range(x.ndim)]
        scale, zero_point = scale.reshape(dims), zero_point.reshape(dims)
    if op.name == "quant.dcast":
        stored = x.astype(numpy_dtype(fields["storage"]), copy=False)
        return (stored.astype(np.int64) - zero_point) * scale
    steps = np.rint(x * (1 / scale).astype(x.dtype)) + zero_point
    return _rounded(steps, fields["low"], fields["high"])


KERNELS: dict[str, Kernel] = {
    **{
        f"tosa.{name}": _plain(getattr(np, name))
        for name in (
            *("abs", "add", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "ceil"),
            *("cos", "equal", "exp", "floor", "greater", "greater_equal", "log", "logical_and"),
            *("logical_not", "logical_or", "logical_xor", "reciprocal", "sin", "tanh"),
        )
    },
    "tosa.sub": _plain(np.subtract),
    "tosa.pow": _plain(np.power),
    "tosa.select": _plain(np.where),
    "tosa.erf": _plain(_erf),
    "tosa.rsqrt": lambda op, x: 1 / np.sqrt(x),
    "tosa.sigmoid": lambda op, x: 1 / (1 + np.exp(-x)),
    "tosa.maximum": lambda op, one, other: maximum_for(op)(one, other),
    "tosa.minimum": lambda op, one, other: minimum_for(op)(one, other),
    "tosa.intdiv": _intdiv,
    "tosa.logical_left_shift": lambda op, x, amount: unsigned(x) << unsigned(amount),
    "tosa.logical_right_shift": lambda op, x, amount: unsigned(x) >> unsigned(amount),
    "tosa.arithmetic_right_shift": _shift_right,
    "tosa.mul": _mul,
    "tosa.negate": _negate,
    "tosa.clamp": _clamp,
    "tosa.clz": _count_leading_zeros,
    "tosa.cast": _cast,
    "tosa.table": _table,
    "tosa.rescale": _rescale,
    "tosa.apply_scale": _apply_scale,
    "quant.qcast": _quant_cast,
    "quant.dcast": _quant_cast,
    "quant.scast": lambda op, x: x,
}
