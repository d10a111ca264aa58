"""How far two results are apart, and whether that is allowed."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array

#: For float results, as a fraction of a magnitude. Integer results must be equal.
DEFAULT_TOLERANCE = 1e-5
# Rounding errors scale with the terms of a sum, which may be this much larger than the sum.
_CANCELLATION = 16
# Values this many times above both 1 and all smaller ones are a mask, however many they are.
_MASK_GAP = 256
# Dequantizing a 16-bit code in f32 is off by up to 0.004 steps on each side.
_STEP_ROUNDING = 0.01


class Difference(NamedTuple):
    largest: float
    #: The largest finite magnitude in the expected result.
    magnitude: float
    is_integer: bool
    #: The largest ratio of an element's difference to the magnitude that it is judged by.
    relative: float = math.inf
    #: The signal-to-noise ratio in dB.
    snr: float = -math.inf
    #: The largest difference in quantization steps, if the result is quantized.
    steps: float | None = None

    def within(self, tolerance: float | None, absolute: float) -> bool:
        """`tolerance` is a fraction of the largest value."""
        if tolerance is None:
            tolerance = 0 if self.is_integer else DEFAULT_TOLERANCE
        return self.largest <= absolute + tolerance * self.magnitude


class Tolerances(NamedTuple):
    """What the user allows. Each one that is given must hold; `fraction` and `absolute` add up."""

    fraction: float | None = None
    absolute: float | None = None
    steps: float | None = None
    snr: float | None = None

    def allow(self, apart: Difference) -> bool:
        tests = []
        if self.fraction is not None or self.absolute is not None:
            tests.append(apart.within(self.fraction, self.absolute or 0))
        if self.steps is not None and apart.steps is not None:
            tests.append(apart.steps <= self.steps + _STEP_ROUNDING)
        if self.snr is not None:
            tests.append(apart.snr >= self.snr)
        if tests:
            return all(tests)
        return apart.relative <= (0 if apart.is_integer else DEFAULT_TOLERANCE)


def difference(expected: Array, actual: Array, step: Array | None = None) -> Difference:
    """NaN equals NaN. A NaN or an infinity on one side alone is infinitely far."""
    is_integer = expected.dtype.kind in "iub"
    if expected.shape != actual.shape:
        return Difference(math.inf, 0, is_integer)
    one, other = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
    differs = (one != other) & ~(np.isnan(one) & np.isnan(other))
    distances = np.abs(one[differs] - other[differs])
    distances[np.isnan(distances)] = np.inf
    sizes = np.where(np.isfinite(one), np.abs(one), 0)
    magnitude = float(sizes.max(initial=0))
    if not distances.size:
        return Difference(0, magnitude, is_integer, 0, math.inf, None if step is None else 0)
    ordinary = _without_mask(np.sort(sizes[sizes > 0]))
    typical = ordinary[(ordinary.size - 1) * 3 // 4] if ordinary.size else 0
    scales = np.minimum(_CANCELLATION * np.maximum(sizes[differs], typical), magnitude)
    with np.errstate(divide="ignore"):
        relative = float((distances / scales).max())
        snr = float(10 * np.log10(np.square(ordinary).sum() / np.square(distances).sum()))
    steps = None
    if step is not None:
        steps = float((distances / np.broadcast_to(step, expected.shape).ravel()[differs]).max())
    return Difference(float(distances.max()), magnitude, is_integer, relative, snr, steps)


def _without_mask(ascending: Array) -> Array:
    (gaps,) = np.nonzero(ascending[1:] > _MASK_GAP * np.maximum(ascending[:-1], 1))
    return ascending[: gaps[0] + 1] if gaps.size else ascending


def why_uninformative(samples: list[Array], *, must_vary: bool) -> str | None:
    """Why it means nothing that another module gives these values of a result too."""
    values = np.stack([each.astype(np.float64).ravel() for each in samples])
    finite = np.isfinite(values)
    if values.size and not finite.any():
        return "every value is NaN or infinite"
    if not (must_vary and values.size):
        return None
    numbers = values[finite]
    is_lone = values.size == 1 and (numbers[0] != 0 or samples[0].dtype.kind in "iub")
    if numbers.min() == numbers.max() and not is_lone:
        return f"every {'' if finite.all() else 'finite '}value is {numbers[0]:.6g}"
    lows, highs = np.where(finite, values, np.inf).min(0), np.where(finite, values, -np.inf).max(0)
    if len(samples) > 1 and not (lows < highs).any():
        return "the result is the same for every input"
    return None
