"""How far two results are apart."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array

#: For float results, as a fraction of the largest value. Integer results must be equal.
DEFAULT_TOLERANCE = 1e-5


class Difference(NamedTuple):
    largest: float
    #: The largest finite magnitude in the expected result.
    magnitude: float
    is_integer: bool
    all_nan: bool = False

    def within(self, tolerance: float | None, absolute: float) -> bool:
        if tolerance is None:
            tolerance = 0 if self.is_integer else DEFAULT_TOLERANCE
        return self.largest <= absolute + tolerance * self.magnitude


def difference(expected: Array, actual: Array) -> Difference:
    """NaN equals NaN. A NaN or an infinity on one side alone is infinitely far."""
    is_integer = expected.dtype.kind in "iub"
    if expected.shape != actual.shape:
        return Difference(math.inf, 0, is_integer)
    one, other = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
    differs = (one != other) & ~(np.isnan(one) & np.isnan(other))
    distances = np.abs(one[differs] - other[differs])
    largest = np.where(np.isnan(distances), np.inf, distances).max(initial=0)
    magnitude = np.abs(one[np.isfinite(one)]).max(initial=0)
    return Difference(float(largest), float(magnitude), is_integer, bool(np.isnan(one).all()))
