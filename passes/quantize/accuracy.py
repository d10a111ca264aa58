"""Compare a quantized function with its float self, sample by sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.forms.masks import MASKED
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.quantize.labels import is_label
from tosa_py.passes.quantize.samples import Spool
from tosa_py.passes.quantize.state import Function, State, follows, with_state

#: Scores one sample, from the float results and the quantized ones.
Measure = Callable[[list[Array], list[Array]], float]

# Noise over signal, for results that are equal and for those that are NaN.
_LEAST_NOISE, _MOST_NOISE = 1e-30, 1e30


def decibels(noise: float) -> float:
    """`noise` is a share of the signal's power."""
    return -10 * float(np.log10(noise)) + 0.0 if noise > 2 * _LEAST_NOISE else np.inf


class Accuracy(NamedTuple):
    #: For each sample and result, the error's power over the result's; NaN if both are 0.
    noise: Array
    #: The mean of the user's measure.
    score: float | None = None
    #: One number for all results, from their logits. It varies little, so it tells small gains.
    loss: float = np.nan

    def ratios(self, pick: Callable[[Array], float] = np.median) -> list[float]:
        """For each result, in dB."""
        columns = (each[~np.isnan(each)] for each in self.noise.T)
        return [decibels(np.exp(pick(np.log(x)))) if x.size else np.inf for x in columns]


class Goal(NamedTuple):
    min_snr: float
    min_measure: float | None

    def is_met(self, accuracy: Accuracy) -> bool:
        if self.min_measure is not None and not (accuracy.score or 0) >= self.min_measure:
            return False
        return not self.min_snr or all(each >= self.min_snr for each in accuracy.ratios())

    def shortfall(self, accuracy: Accuracy) -> tuple[bool, float]:
        """Less is better."""
        return not self.is_met(accuracy), accuracy.loss


class Case(NamedTuple):
    inputs: list[Array]
    expected: list[Array]
    #: Whether its state is what the case before it leaves.
    follows: bool
    #: False for one that only carries the state on.
    counts: bool


class Judge:
    """Samples, with what the float function gives for them: its results, then their logits."""

    def __init__(
        self,
        function: Op,
        run: Function,
        samples: Iterable[tuple[list[Array], bool]],
        state: State,
        measure: Measure | None = None,
    ) -> None:
        self._state, self._measure = state, measure
        self._labels = [is_label(each) for each in signature.returned(function)]
        #: For each of those, the number from which on down its elements are masked.
        self.floors = [-np.inf] * 2 * len(self._labels)
        self.cases, last = Spool[Case](), None
        #: The mean power of each result and its logits. It stands in where a sample has none.
        self._powers = np.zeros(len(self.floors))
        for inputs, counts in samples:
            goes_on, last = last is not None and follows(inputs, last, state), run(inputs)
            self.cases.append(Case(inputs, last, goes_on, counts))
            self._powers += [_power(each, MASKED) for each in last]
        self._powers /= len(self.cases)

    def accuracy(self, run: Function) -> Accuracy:
        """`run` gets its own state back, so that its errors build up as they will in use.

        It may leave out the logits.
        """
        count, noise, scores, actual = len(self._labels), [], [], list[Array]()
        measures: list[Callable[..., float]] = [_flipped if x else noise_of for x in self._labels]
        measures += [noise_of] * count
        for case in self.cases:
            actual = run(with_state(case.inputs, actual, self._state if case.follows else {}))
            if not case.counts:
                continue
            results = zip(measures, case.expected, actual, self.floors, self._powers, strict=False)
            noise.append([measure(x, y, floor, power) for measure, x, y, floor, power in results])
            if self._measure is not None:
                scores.append(_score(self._measure, case.expected[:count], actual[:count]))
        table, logits = np.split(np.array(noise, float), [count], 1)
        # A sample may have just one label, so labels are counted over all samples. The share that
        # flips grows with the amplitude of the noise, so its square stands for power.
        table[:, self._labels] = np.maximum(table[:, self._labels].mean(0) ** 2, _LEAST_NOISE)
        loss = np.log(np.maximum(np.nansum(logits, 1), _LEAST_NOISE)).mean()
        return Accuracy(table, float(np.mean(scores)) if scores else None, float(loss))


def noise_of(expected: Array, actual: Array, floor: float, usual_power: float = 0) -> float:
    """The power of the error over that of the elements above `floor`; NaN if both are 0."""
    counts = np.isfinite(expected) & (expected > floor)
    error = actual[counts] - expected[counts].astype(np.float64)
    signal, noise = _power(expected, floor), error @ error
    if not (signal or noise):
        return np.nan
    share = np.nan_to_num(noise / (signal or usual_power or noise), nan=_MOST_NOISE)
    return float(np.clip(share, _LEAST_NOISE, _MOST_NOISE))


def _power(array: Array, floor: float) -> float:
    numbers = array[np.isfinite(array) & (array > floor)].astype(np.float64)
    return float(numbers @ numbers)


def _flipped(expected: Array, actual: Array, *_: float) -> float:
    return float(np.mean(~(np.abs(actual.astype(float) - expected) < 0.5))) if actual.size else 0.0


def _score(measure: Measure, expected: list[Array], actual: list[Array]) -> float:
    score = measure(expected, [np.array(each) for each in actual])
    try:
        return float(score)
    except (TypeError, ValueError):
        kind = type(score).__name__
        raise TosaPyError(f"measure must return one number for a sample, not this {kind}") from None
