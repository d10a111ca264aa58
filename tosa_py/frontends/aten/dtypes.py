"""Element types as numpy's, which have the sign that TOSA's lack."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL, I8, I16, I32, I64, U64, F32, F64 = map(
    np.dtype, ("bool", "int8", "int16", "int32", "int64", "uint64", "float32", "float64")
)


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def is_half(dtype: DType) -> bool:
    return is_float(dtype) and dtype.itemsize == 2


def element(dtype: DType) -> str:
    """The name of the signless type with the same bits."""
    if dtype == BOOL:
        return "i1"
    prefix = "i" if not is_float(dtype) else "f" if dtype.kind == "f" else "bf"
    return f"{prefix}{8 * dtype.itemsize}"


def limits(dtype: DType) -> tuple[float, float]:
    if is_float(dtype):
        return -math.inf, math.inf
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def working(dtype: DType) -> DType:
    """The type to compute in. TOSA has no arithmetic on integers that are narrow or unsigned."""
    if is_float(dtype) or dtype == U64:
        return dtype
    return I32 if np.can_cast(dtype, I32) else I64


def promoted(groups: list[list[DType]]) -> DType:
    """As PyTorch promotes: a later group counts only if it is of a higher category."""

    def category(dtype: DType) -> int:
        return (dtype != BOOL) + is_float(dtype)

    def both(one: DType, other: DType) -> DType:
        if category(one) != category(other):
            return max(one, other, key=category)
        return (
            F32 if one != other and is_half(one) and is_half(other) else np.result_type(one, other)
        )

    return max((reduce(both, group) for group in groups if group), key=category)
