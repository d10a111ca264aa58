"""Choose the range of a Q from the numbers that calibration saw."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_py.ir.constants import Array, distinct

# A number's bin is the sign, the exponent and the first five bits of its f32. So bins are 3% wide
# at any magnitude, and none has to move when a later sample is larger.
_DROPPED_BITS = 18
_BINS = 2 ** (32 - _DROPPED_BITS)
# This gave the best mean ratio, in dB, on fresh samples for ten small networks. A rare clipped
# sample costs less there than in the squared error.
_TAIL_TRUST = 0.55
#: How much more an error from clipping counts than one from rounding. The first is best on
#: average, since such errors do not average out. Trained networks differ by several dB.
CAUTIONS = (2, 0.3, 12)
_TAIL_STEPS = np.arange(0.25, 8, 0.5)
_CANDIDATES = np.geomspace(1 / 16, 2, 61)


class Histogram:
    """The numbers of a value that lie between the `limits`. The others are a mask's."""

    def __init__(self, limits: tuple[float, float] = (-np.inf, np.inf)) -> None:
        self._counts, self._limits = np.zeros(_BINS, np.int64), limits
        #: These include 0.
        self.low, self.high = 0.0, 0.0
        self.is_whole = self.is_positive = True
        #: The count, sum and sum of squares of each sample's least and greatest number.
        self._extremes = np.zeros((3, 2))

    def add(self, array: Array) -> None:
        numbers = distinct(array).astype(np.float32, copy=False).ravel("K")
        floor, ceiling = self._limits
        if numbers.size and not floor < numbers.min() <= numbers.max() < ceiling:
            numbers = numbers[(numbers > floor) & (numbers < ceiling)]
        if numbers.size:
            least, high = float(numbers.min()), max(float(numbers.max()), 0)
            self.low, self.high = min(self.low, least), max(self.high, high)
            self.is_positive &= least > 0
            self.is_whole = self.is_whole and np.array_equal(numbers, np.rint(numbers))
            self._extremes += np.power([min(least, 0), high], np.arange(3)[:, None])
            self._counts += np.bincount(numbers.view(np.uint32) >> _DROPPED_BITS, minlength=_BINS)

    @property
    def has_outliers(self) -> bool:
        """Whether 8 bits for the whole range leave most numbers with no more than a few steps."""
        numbers, weights = self._with_tails()
        order = np.argsort(np.abs(numbers))
        middle = np.searchsorted(weights[order].cumsum(), weights.sum() / 2)
        return bool(numbers.size) and abs(numbers[order][middle]) < 8 * (self.high - self.low) / 255

    def bins(self) -> tuple[Array, Array]:
        """The middles and counts of those that are not empty. 0 is on every grid, and left out."""
        bins = np.flatnonzero(self._counts)
        bins = bins[bins % (_BINS // 2) > 0]
        bits = (bins.astype(np.uint32) << _DROPPED_BITS) + (1 << _DROPPED_BITS - 1)
        numbers = np.clip(bits.view(np.float32).astype(np.float64), self.low, self.high)
        return numbers, self._counts[bins].astype(np.float64)

    def least_error_range(
        self, levels: int, caution: float, function: Callable[[Array], Array] | None = None
    ) -> tuple[float, float]:
        """The range with the least squared error from rounding and clipping, after `function`.

        It clips a few outliers where there are many numbers. Where there are few, it reaches past
        them, since the next sample is likely to.
        """
        numbers, weights = self._with_tails()
        if not self.high > self.low:
            return self.low, self.high
        function = function or (lambda x: x)
        results, nudge = function(numbers), (self.high - self.low) / levels / 2
        slopes = (function(numbers + nudge) - function(numbers - nudge)) / (2 * nudge)
        weights = np.where(np.isfinite(results + slopes), weights, 0)
        results, rounding = np.nan_to_num(results), weights * np.nan_to_num(slopes) ** 2 / 12
        lows, highs = self.low * _CANDIDATES, self.high * _CANDIDATES
        clipped, spared = [], []
        for ends, is_beyond in ((lows, np.less), (highs, np.greater)):
            beyond = is_beyond(numbers, ends[:, None])
            clipped.append((beyond * (results - function(ends)[:, None]) ** 2) @ weights * caution)
            spared.append(beyond @ rounding)
        steps = (highs - lows[:, None]) / levels
        rounded = np.maximum(rounding.sum() - spared[0][:, None] - spared[1], 0)
        errors = rounded * steps**2 + clipped[0][:, None] + clipped[1]
        if not (np.isfinite(errors).all() and np.ptp(errors)):
            return self.low, self.high
        low, high = np.unravel_index(errors.argmin(), errors.shape)
        return float(lows[low]), float(highs[high])

    def _with_tails(self) -> tuple[Array, Array]:
        """The bins, and one more number's worth beyond each end."""
        found = [self.bins()]
        for side, end in enumerate((self.low, self.high)):
            if end:
                found.append(
                    (end + np.sign(end) * self._tail(side) * _TAIL_STEPS, np.exp(-_TAIL_STEPS) / 2)
                )
        return np.concatenate([each[0] for each in found]), np.concatenate(
            [each[1] for each in found]
        )

    def _tail(self, side: int) -> float:
        """The mean excess of a later sample's extreme. It follows from how the extremes vary."""
        count, total, squares = self._extremes[:, side]
        if count < 2:
            return abs(total) / 8
        variance = max(squares - total**2 / count, 0) / (count - 1)
        return float(np.sqrt(6 * variance) / np.pi) * _TAIL_TRUST  # of a Gumbel distribution
