"""Find the cheapest network that meets the goal.

Each activation is ranked by the noise that it adds, over the work that 16 bits would add. The
search looks for the shortest start of that list which is enough, and fits the weights anew for each
that it tries. If all of them are too few, it may rank what to leave in float in the same way.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Value
from tosa_py.passes.quantize import blame
from tosa_py.passes.quantize.accuracy import Accuracy, Goal, Judge
from tosa_py.passes.quantize.blame import Rounding
from tosa_py.passes.quantize.calibration import Calibration
from tosa_py.passes.quantize.fitting import Fit, constants_of, fit_weights, nearest_fit
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.pairs import Plan
from tosa_py.passes.quantize.placement import Point, is_narrow_conversion
from tosa_py.passes.quantize.scales import Scales
from tosa_py.passes.quantize.simulation import Changes, Simulation, Slot
from tosa_py.passes.quantize.weights import Weight

# The work that goes into ranking, and into naming the layers that cost most.
_RANKING_WORK, _NAMING_WORK = 2e10, 5e8
# An op costs a device about this much work, however small it is.
_LAUNCH = 2000
_MOST_LENGTHS = 64


class Choice(NamedTuple):
    wide: frozenset[Point]
    #: The points that get no Q, and the weights that stay floats.
    floats: frozenset[Point | Slot] = frozenset()

    def widened(self, roundings: Sequence[Rounding]) -> Choice:
        return self._replace(wide=self.wide.union(*(each.points for each in roundings)))

    def unrounded(self, roundings: Sequence[Rounding]) -> Choice:
        parts = (each.weight.slots if each.weight else each.points for each in roundings)
        return self._replace(floats=self.floats.union(*parts))


class Attempt(NamedTuple):
    choice: Choice
    fits: list[tuple[Weight, Fit]]
    is_fitted: bool
    #: Simulated at first, and that of the finished module once it has been tried.
    accuracy: Accuracy
    #: Why the later passes failed on it.
    refusal: TosaPyError | None = None


@dataclass
class Search:
    calibration: Calibration
    candidates: Sequence[Scales]
    weights: Sequence[Weight]
    samples: Sequence[Sequence[Array]]
    judge: Judge
    goal: Goal
    #: Writes a plan into a copy of the module, finishes that, and judges it; or says why it cannot.
    try_out: Callable[[Plan], Accuracy | TosaPyError | None]
    progress: Callable[[str], None]
    #: The points that the user wants wide, and those that should be.
    asked: Collection[Point]
    unasked: Collection[Point]
    #: Why the later passes failed on a network with more bits, if they did.
    hindrance: TosaPyError | None = field(default=None, init=False)
    scales: Scales = field(init=False)
    _attempts: int = field(default=0, init=False)
    _last: Attempt | None = field(default=None, init=False)
    #: Points for whose ops the target has no form of 16 bits.
    _narrow: set[Point] = field(default_factory=set, init=False)

    def run(self, may_float: bool) -> Attempt:
        """It misses the goal only if that is out of reach."""
        first = self._first(Choice(frozenset([*self.asked, *self.unasked])))
        if self.goal.is_met(first.accuracy):
            first = self._finished(first)
            if self.goal.is_met(first.accuracy):
                return first
        widest = Choice(frozenset(self.scales.groups))
        best = self._attempt(widest)
        if may_float and not self._is_good(self._finished(best)):
            ranked = self._ranked(self.roundings(best))
            best = self._least(widest.unrounded, ranked, 1)
        if not self.goal.is_met(best.accuracy):
            return best
        start = first.choice._replace(floats=best.choice.floats)
        narrow = {v: x for v, x in self._grids(start).items() if x.bits == 8}
        ranked = self._ranked(blame.of_activations(self.calibration, self.scales, narrow))
        found = self._least(start.widened, ranked, int(start == first.choice))
        self.hindrance = found.refusal or self.hindrance
        return first if found.refusal else found

    def plan(self, attempt: Attempt) -> Plan:
        floats = dict(self.calibration.changes.constants)
        for weight, fit in attempt.fits:
            floats.update(fit.bias)
            floats.pop(weight.slots[0], None)
        weights = [(weight, fit.rounded) for weight, fit in attempt.fits]
        grids = self.scales.grids(attempt.choice.wide)
        points, dropped = self.calibration.placement.points, attempt.choice.floats
        return Plan({v: x for v, x in grids.items() if points[v] not in dropped}, weights, floats)

    def roundings(self, attempt: Attempt) -> list[Rounding]:
        grids = self._grids(attempt.choice)
        activations = blame.of_activations(self.calibration, self.scales, grids)
        return activations + blame.of_weights(self.calibration, attempt.fits)

    def culprits(self, attempt: Attempt) -> list[tuple[Rounding, float]]:
        """Those that were measured alone, with their noise."""
        roundings = self.roundings(attempt)
        found = blame.noises(self.calibration, self.samples, roundings, _NAMING_WORK, self.progress)
        return [(rounding, noise) for rounding, noise, is_own in found if is_own]

    def _first(self, choice: Choice) -> Attempt:
        """It settles the scales."""

        def attempt(scales: Scales) -> tuple[Scales, Attempt]:
            self.scales, self._last = scales, None
            return scales, self._attempt(choice)

        tried = map(attempt, self.candidates)
        self.scales, self._last = min(tried, key=lambda each: self.goal.shortfall(each[1].accuracy))
        return self._last

    def _ranked(self, roundings: Sequence[Rounding]) -> list[Rounding]:
        found = blame.noises(
            self.calibration, self.samples, roundings, _RANKING_WORK, self.progress
        )
        return [each[0] for each in sorted(found, key=lambda x: -x[1] / (x[0].work + _LAUNCH))]

    def _least(
        self, choose: Callable[[Sequence[Rounding]], Choice], ranked: list[Rounding], fewest: int
    ) -> Attempt:
        """The shortest start of `ranked` that is enough; or all of it."""

        def is_enough(count: int) -> bool:
            return self.goal.is_met(self._attempt(choose(ranked[:count])).accuracy)

        # A long list is tried at fewer lengths, which lie closest at its start.
        shares = np.linspace(0, 1, _MOST_LENGTHS) ** 2
        counts = np.unique(np.ceil(shares * len(ranked)).clip(min(fewest, len(ranked)))).astype(int)
        at, step = bisect.bisect(counts[:-1].tolist(), False, key=is_enough), 1
        # The finished module rounds a little differently from the simulation.
        while True:
            attempt = self._finished(self._attempt(choose(ranked[: counts[at]])))
            if self._is_good(attempt) or at == len(counts) - 1:
                return attempt
            at, step = min(at + step, len(counts) - 1), step + 1

    def _is_good(self, attempt: Attempt) -> bool:
        return attempt.refusal is None and self.goal.is_met(attempt.accuracy)

    def _grids(self, choice: Choice) -> dict[Value, Grid]:
        points = self.calibration.placement.points
        return {
            value: grid
            for value, grid in self.scales.grids(choice.wide).items()
            if points[value] not in choice.floats and not is_narrow_conversion(value)
        }

    def _attempt(self, choice: Choice) -> Attempt:
        """With fitted weights, if the held-back samples gain from them."""
        choice = choice._replace(wide=choice.wide - self._narrow)
        if self._last is not None and self._last.choice == choice:
            return self._last
        self._attempts += 1
        calibration, prefix = self.calibration, f"attempt {self._attempts}, " * (self._attempts > 1)
        changes = calibration.changes._replace(grids=self._grids(choice))
        weights = [each for each in self.weights if each.slots[0] not in choice.floats]
        fits = [(each, nearest_fit(each, changes)) for each in weights]
        best = Attempt(
            choice, fits, False, simulated(calibration.simulation, self.judge, changes, fits)
        )
        if any(each.is_own_kernel for each in weights):
            fits = fit_weights(
                calibration, self.samples, changes, weights, lambda x: self.progress(prefix + x)
            )
            fitted = Attempt(
                choice, fits, True, simulated(calibration.simulation, self.judge, changes, fits)
            )
            best = min(best, fitted, key=lambda each: self.goal.shortfall(each.accuracy))
        if self._last is None or self.goal.is_met(best.accuracy):
            self._last = best
        return best

    def _finished(self, attempt: Attempt) -> Attempt:
        self.progress("trying the finished module")
        outcome = self.try_out(self.plan(attempt))
        if not isinstance(outcome, TosaPyError):
            return attempt._replace(accuracy=outcome or attempt.accuracy)
        groups = (self.scales.groups[point] for point in attempt.choice.wide)
        free = [group for group in groups if not any(each in self.asked for each in group)]
        blamed = [group for group in free if any(_is_named(each, outcome) for each in group)]
        blamed = blamed or [group for group in free if any(x in self.unasked for x in group)]
        if not blamed:
            return attempt._replace(refusal=outcome)
        self._narrow.update(*blamed)
        self.hindrance = outcome
        return self._finished(self._attempt(attempt.choice))


def _is_named(point: Point, error: TosaPyError) -> bool:
    """Whether the error is at an op that writes or reads the point. Ops may share a line."""
    return any(
        each.position == position_of(op.location) and op.name in each.message
        for each in error.diagnostics
        for op in (*point.ops, *point.readers)
    )


def simulated(
    simulation: Simulation, judge: Judge, changes: Changes, fits: Sequence[tuple[Weight, Fit]]
) -> Accuracy:
    constants = dict(changes.constants)
    for weight, fit in fits:
        constants.update(constants_of(weight, fit))
    simulation.interpreter.reset()
    return judge.accuracy(
        partial(simulation.with_logits, changes=Changes(changes.grids, constants))
    )
