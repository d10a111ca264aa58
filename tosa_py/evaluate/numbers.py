"""Arithmetic that several kernels share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tosa_py.ir.attributes import enum_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, integer_range

#: Takes the op and its operands. The caller rounds or wraps what it returns to the result's type.
Kernel = Callable[..., Any]


def is_integral(array: Array) -> bool:
    return array.dtype.kind in "iub"


def widened(array: Array) -> Array:
    """Floats narrower than f32 are computed in f32, and rounded once."""
    return array if is_integral(array) or array.itemsize >= 4 else array.astype(np.float32)


def unsigned(array: Array) -> Array:
    """The same bits, read as an unsigned integer."""
    return array.astype(f"u{array.itemsize}", copy=False)


def saturated(op: Op, numbers: Array) -> Any:
    """Integers, clipped to the range of the op's result."""
    low, high = integer_range(element_of(op.result)) or (0, 1)
    return np.clip(numbers, low, high)


def apply_scale(value: Array, multiplier: Any, shift: Any, double_round: bool = False) -> Any:
    """`value * multiplier / 2**shift`, with halves rounded up."""
    value, shift = value.astype(np.int64, copy=False), np.asarray(shift, np.int64)
    half = (1 << shift) >> 1
    if double_round:
        half = half + np.where(value >= 0, 1 << 30, -(1 << 30)) * (shift > 31)
    return (value * np.asarray(multiplier, np.int64) + half) >> shift


def ignores_nan(op: Op) -> bool:
    return enum_attr(op, "nan_mode") == "IGNORE"


def maximum_for(op: Op) -> np.ufunc:
    return np.fmax if ignores_nan(op) else np.maximum


def minimum_for(op: Op) -> np.ufunc:
    return np.fmin if ignores_nan(op) else np.minimum
