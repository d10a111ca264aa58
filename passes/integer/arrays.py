"""Small helpers for numbers that broadcast against a tensor, such as its scales."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_py.ir.constants import Array


def largest(numbers: Any) -> float:
    return float(np.abs(numbers).max())


def permuted(numbers: Array, perms: Sequence[int]) -> Array:
    return numbers.transpose(perms) if numbers.ndim else numbers


def varies_only_along(numbers: Array, *axes: int) -> bool:
    return not numbers.ndim or numbers.size == math.prod(numbers.shape[axis] for axis in axes)
