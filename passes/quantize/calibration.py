"""Run the samples through the float function, and gather what the Qs are chosen from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tosa_py.evaluate import Observer
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.masks import Masks
from tosa_py.passes.quantize.placement import Placement, Point
from tosa_py.passes.quantize.ranges import Histogram
from tosa_py.passes.quantize.scales import Scales
from tosa_py.passes.quantize.simulation import Changes, Simulation, Slot

# A result's peak may fall short by this share of its range before clipping is blamed.
_MOST_SHORTFALL = 0.1


class Calibration:
    """The numbers that the function computes with these constants in place of its own."""

    def __init__(
        self,
        simulation: Simulation,
        placement: Placement,
        masks: Masks,
        constants: Mapping[Slot, Array],
    ) -> None:
        self.simulation, self.placement, self.masks = simulation, placement, masks
        self.changes = Changes({}, constants)
        self._histograms = {
            value: Histogram(masks.limits.get(value, (-np.inf, np.inf)))
            for value in placement.points
        }
        concats = (op for op in placement.ops if op.name == "tosa.concat")
        #: The greatest magnitude of each part of a concat.
        self.sizes = {value: 0.0 for op in concats for value in placement.inputs(op)}
        #: For each result and sign, its greatest element, and the sample that gave it.
        self._peaks: dict[tuple[int, int], tuple[float, Sequence[Array]]] = {}

    def add(self, number: int, inputs: Sequence[Array], others: Iterable[Observer] = ()) -> None:
        def observe(value: Value, array: Array) -> None:
            if value in self._histograms:
                self._histograms[value].add(array)
            if value in self.sizes:
                self.sizes[value] = max(self.sizes[value], float(np.abs(array).max(initial=0)))
            for other in others:
                other(value, array)

        outputs = self.simulation.run(inputs, self.changes, observe)
        _check_results(self.simulation, self.placement.function, number, inputs, outputs)
        for key, peak in _peaks(outputs).items():
            if key not in self._peaks or peak > self._peaks[key][0]:
                self._peaks[key] = peak, inputs

    def scales(self, ties: Iterable[tuple[Point, Point]], caution: float | None) -> Scales:
        """They are valid until the next sample is added."""
        points = self.placement.points
        histograms = {points[value]: x for value, x in self._histograms.items()}
        scales = Scales(self.placement, histograms, self.masks, ties, caution)
        if caution:
            self._keep_peaks(scales)
        return scales

    def _keep_peaks(self, scales: Scales) -> None:
        """Clipping an outlier inside the network must not cut a peak off a result."""
        grids = {value: _only_clipping(grid) for value, grid in scales.grids(()).items()}
        clipping = self.changes._replace(grids=grids)
        for (index, sign), (peak, inputs) in self._peaks.items():
            span = peak + self._peaks[index, -sign][0]
            reached = _peaks(self.simulation.run(inputs, clipping)).get((index, sign), peak)
            if reached < peak - _MOST_SHORTFALL * span:
                self.simulation.run(inputs, self.changes, self._covering(scales))

    def _covering(self, scales: Scales) -> Observer:
        def observe(value: Value, array: Array) -> None:
            if point := self.placement.points.get(value):
                seen, (low, high) = scales.histograms[point], scales.covered.get(point, (0, 0))
                least, most = array.min(initial=low), array.max(initial=high)
                scales.covered[point] = float(max(seen.low, least)), float(min(seen.high, most))

        return observe


def _only_clipping(grid: Grid) -> Grid:
    """The same range, in steps so fine that rounding does not matter."""
    low, high = grid.ends
    return Grid(grid.scale / 256, grid.zero_point * 256, grid.bits + 8, (low * 256, high * 256))


def _peaks(outputs: Sequence[Array]) -> dict[tuple[int, int], float]:
    found = {}
    for index, array in enumerate(outputs):
        if array.dtype.kind == "f" and (numbers := array[np.isfinite(array)]).size:
            found[index, 1], found[index, -1] = float(numbers.max()), -float(numbers.min())
    return found


def _check_results(
    simulation: Simulation, function: Op, number: int, inputs: Sequence[Array], outputs: list[Array]
) -> None:
    if any(each.dtype.kind == "f" and np.isnan(each).any() for each in outputs):
        culprit = _source_of_nan(simulation, inputs) or function
        raise error_at(culprit, f"cannot calibrate: sample {number} gives NaN")
    if any(each.dtype.kind == "f" and np.isposinf(each).any() for each in outputs):
        raise error_at(function, f"cannot calibrate: a result overflows on sample {number}")


def _source_of_nan(simulation: Simulation, inputs: Sequence[Array]) -> Op | None:
    """The op that made a NaN which reaches a result. A guarded softmax makes some that do not."""
    spoiled: dict[Value, Op | None] = {}

    def observe(value: Value, array: Array) -> None:
        if (op := producer(value)) and array.dtype.kind == "f" and np.isnan(array).any():
            spoiled[value] = next((spoiled[v] for v in operands(op) if v in spoiled), op)

    simulation.run(inputs, Changes(), observe)
    return next(reversed(spoiled.values()), None)
