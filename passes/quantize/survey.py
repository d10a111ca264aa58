"""All that is learnt from the samples before any choice of bits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from tosa_py.evaluate import Observer
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import arguments, returned
from tosa_py.ir.undoing import undone_on_failure
from tosa_py.passes.quantize import state as states
from tosa_py.passes.quantize.accuracy import Judge, Measure
from tosa_py.passes.quantize.calibration import Calibration
from tosa_py.passes.quantize.equalizing import Equalizer
from tosa_py.passes.quantize.fitting import nearest_fit
from tosa_py.passes.quantize.mask_paths import Paths
from tosa_py.passes.quantize.masks import Masks, normalize_masks
from tosa_py.passes.quantize.placement import Placement, Point
from tosa_py.passes.quantize.ranges import CAUTIONS
from tosa_py.passes.quantize.samples import Samples, Spool
from tosa_py.passes.quantize.scales import Scales
from tosa_py.passes.quantize.search import simulated
from tosa_py.passes.quantize.simulation import Changes, Simulation
from tosa_py.passes.quantize.splitting import Split
from tosa_py.passes.quantize.weights import Weight
from tosa_py.passes.quantize.widening import unasked

# Several ways to choose ranges are tried if enough samples can judge them, and each is quick.
_FEWEST_HELD, _MOST_WORK = 6, 4e7
# The dB at which a rewrite counts as exact.
_SAME = 50


class _NoMaskError(Exception):
    """What looked like a mask is data, since a change of its depth shows in the results."""


class Survey:
    """It brings the function's masks to their one form."""

    def __init__(
        self,
        function: Op,
        samples: Samples,
        state: Sequence[str],
        measure: Measure | None,
        progress: Callable[[str], None],
    ) -> None:
        self._function, self._progress, paths = function, progress, Paths(function)
        masks = {index for index, x in enumerate(arguments(function)) if x in paths.suspects}
        self._read: Callable[[], Iterator[list[Array]]] = partial(samples.read, function, masks)
        self.count = sum(1 for _ in self._read())
        self._simulation = Simulation(function, next(self._read()))
        run = partial(self._simulation.with_logits, changes=Changes())
        self._state = states.stated(function, state) or states.detected(function, run, self._read())
        if state:
            self._read = Spool(states.fed_back(run, self._read(), self._state)).__iter__
        split = self.split = Split.of(self.count, self._simulation.work, bool(self._state))
        self.chosen = [inputs for _, inputs in self._each(split.chosen)]
        self._simulation.interpreter.reset()
        judged = ((x, at in split.held or not split.held) for at, x in self._each(split.judged))
        # It judges by the function as the user wrote it.
        self.judge = Judge(function, run, judged, self._state, measure)
        self._masks = Masks()
        if paths.suspects:
            try:
                with undone_on_failure(function):
                    self._use(normalize_masks(paths, (x for _, x in self._each(range(self.count)))))
                    if self._masks.unrounded | self._masks.forced and not self._is_unchanged(
                        Changes()
                    ):
                        raise _NoMaskError
            except _NoMaskError:
                self._use(Masks())

    def _use(self, masks: Masks) -> None:
        self._masks, self._simulation = masks, Simulation(self._function, self.chosen[0])
        judged = *returned(self._function), *self._simulation.logits
        self.judge.floors = [masks.floor_of(each) for each in judged]

    def _is_unchanged(self, changes: Changes) -> bool:
        """Whether the float function still gives the user's results."""
        accuracy = simulated(self._simulation, self.judge, changes, ())
        return min(accuracy.ratios(), default=_SAME) >= _SAME

    def place(self, has_wide_table: Callable[[Op], bool]) -> Placement:
        masks, results = self._masks, returned(self._function)
        forced = [*masks.forced, *(results[each] for each in self._state.values())]
        return Placement(self._function, has_wide_table, masks.unrounded, forced)

    def observe(self, observer: Observer) -> None:
        for _, inputs in self._each(range(self.count)):
            self._simulation.run(inputs, Changes(), observer)

    def calibrate(
        self,
        placement: Placement,
        weights: Sequence[Weight],
        wide: Collection[Point],
        by_error: bool,
        observer: Observer,
    ) -> tuple[Calibration, list[Scales]]:
        """With equalized channels if that gains; and the scales to choose from."""
        ties, equalizer = (
            self._ties(placement),
            Equalizer(placement, weights, self._simulation.logits),
        )
        plain = Calibration(self._simulation, placement, self._masks, {})
        self._add(plain, self.split.chosen, observer, equalizer.observe)
        can_compare = len(self.split.held) >= _FEWEST_HELD and self._simulation.work <= _MOST_WORK
        cautions = CAUTIONS[: None if can_compare else 1] if by_error else [None]

        def loss(calibration: Calibration) -> float:
            scales = calibration.scales(ties, cautions[0])
            grids = scales.grids({*wide, *unasked(calibration, scales)})
            changes = calibration.changes._replace(grids=grids)
            fits = [(each, nearest_fit(each, changes)) for each in weights]
            return simulated(self._simulation, self.judge, changes, fits).loss

        best = plain
        if (constants := equalizer.constants()) and self._is_unchanged(Changes({}, constants)):
            equalized = Calibration(self._simulation, placement, self._masks, constants)
            self._add(equalized, self.split.chosen)
            best = min(plain, equalized, key=loss)
        self._add(best, set(range(self.count)) - self.split.chosen, observer)
        return best, [best.scales(ties, each) for each in cautions]

    def _ties(self, placement: Placement) -> list[tuple[Point, Point]]:
        """The application hands a state back as it is, so both ends need one scale."""
        inputs, outputs = arguments(self._function), returned(self._function)
        ends = (
            (placement.point_of(inputs[argument]), placement.point_of(outputs[result]))
            for argument, result in self._state.items()
        )
        return [(one, other) for one, other in ends if one and other]

    def _add(self, calibration: Calibration, indices: Collection[int], *others: Observer) -> None:
        self._simulation.interpreter.reset()
        for index, inputs in self._each(indices):
            calibration.add(index, inputs, others)

    def _each(self, indices: Collection[int]) -> Iterable[tuple[int, list[Array]]]:
        for index, inputs in enumerate(self._read() if indices else ()):
            if index in indices:
                self._progress(f"sample {index + 1} of {self.count}")
                yield index, inputs
