"""Whether two arrays agree, as closely as their type allows."""

from __future__ import annotations

from typing import Any

import numpy as np

from tosa_py.evaluate.numbers import is_integral
from tosa_py.ir.constants import Array, float_info

#: By the bits of the mantissa. Each leaves room for a long sum in another order.
_TOLERANCES = {52: 1e-10, 23: 1e-4, 10: 1e-2}
_COARSEST = 6e-2
_SAMPLE, _RESIDUE = 4096, 1e-5


def same_bits(array: Array, like: Array) -> Array:
    """`array` with the sign that `like` has, if they are integers of one width."""
    are_integers = array.dtype.kind in "iu" and like.dtype.kind in "iu"
    return array.view(like.dtype) if are_integers and array.itemsize == like.itemsize else array


def differing(expected: Array, found: Array, slack: Any = 0) -> Array:
    """Where `found` is wrong. `slack` widens the tolerance, which is 0 for integers."""
    unequal: Array = np.asarray(expected != found)
    if not unequal.any() or (is_integral(expected) and not np.any(slack)):
        return unequal
    wide: Any = np.float32 if expected.dtype == np.float32 else np.float64
    one, other = expected.astype(wide), found.astype(wide)
    if not is_integral(expected):
        info = float_info(expected.dtype)
        # The greatest number and infinity are one rounding apart.
        one, other = (np.clip(each, float(info.min), float(info.max)) for each in (one, other))
        tolerance = _TOLERANCES.get(info.nmant, _COARSEST)
        slack = slack + tolerance * np.abs(one) + (tolerance * _typical(one) + float(info.tiny))
    is_close = (np.abs(one - other) <= slack) | (np.isnan(one) & np.isnan(other))
    return np.asarray(unequal & ~is_close)


def _typical(numbers: Array) -> float:
    """A size that is small among those of the numbers, so that a mask of -1e9 does not set it."""
    sizes = np.abs(numbers.ravel()[:: numbers.size // _SAMPLE | 1])
    sizes = sizes[sizes > 0]
    if not sizes.size:
        return 0.0
    # What is left of a sum that should be 0 says nothing about sizes.
    sizes = sizes[sizes >= _RESIDUE * min(np.quantile(sizes, 0.5, method="higher"), 1)]
    return float(np.quantile(sizes, 0.1, method="lower"))


def difference(expected: Array, found: Array, framework: str) -> str | None:
    """How `found` is wrong, as in "gives 8 where PyTorch gives 1, at [0, 2] (...)"."""
    found = same_bits(found, expected)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        ours, theirs = (f"{each.dtype}{list(each.shape)}" for each in (found, expected))
        return f"gives {ours} where {framework} gives {theirs}"
    wrong = differing(expected, found)
    if not wrong.any():
        return None
    at = np.unravel_index(wrong.argmax(), wrong.shape)
    return (
        f"gives {found[at]!s} where {framework} gives {expected[at]!s}, at {list(map(int, at))} "
        f"({wrong.sum():,} of {wrong.size:,} elements differ)"
    )
