"""What each rounding costs the results: run the float function with that one alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.quantize.accuracy import Accuracy, noise_of
from tosa_py.passes.quantize.calibration import Calibration
from tosa_py.passes.quantize.fitting import Fit
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.placement import Point
from tosa_py.passes.quantize.scales import Scales
from tosa_py.passes.quantize.simulation import Changes
from tosa_py.passes.quantize.weights import Weight

_MOST_SAMPLES, _LEAST_RUNS = 32, 12


class Rounding(NamedTuple):
    """A layer's weights, or activations that share a scale."""

    what: str
    op: Op
    #: The first value that it changes.
    first: Value
    changes: Callable[[], Changes]
    #: The work of the ops that more bits here would slow down.
    work: int
    points: Sequence[Point] = ()
    weight: Weight | None = None


def of_activations(
    calibration: Calibration, scales: Scales, grids: Mapping[Value, Grid]
) -> list[Rounding]:
    simulation, found = calibration.simulation, []
    for group in {id(each): each for each in scales.groups.values()}.values():
        own = {each.value: grids[each.value] for each in group if each.value in grids}
        if own:
            point = min(group, key=lambda each: simulation.positions.get(each.value, -1))
            readers = {v for each in group for op in each.readers for v in op.results}
            work = sum(simulation.sizes[each] for each in own)
            work += sum(simulation.sizes[each.value] * len(each.readers) for each in group)
            work += sum(simulation.work_of(v) - simulation.sizes[v] for v in readers)
            what = f"{point.what} to {next(iter(own.values())).bits} bits"
            found.append(
                Rounding(what, point.ops[0], point.value, partial(Changes, own), work, group)
            )
    return found


def of_weights(calibration: Calibration, fits: Sequence[tuple[Weight, Fit]]) -> list[Rounding]:
    return [
        Rounding(
            f"the weights of {weight.op.name}",
            weight.op,
            weight.op.result,
            partial(lambda fit: Changes({}, fit.alone()), fit),
            sum(calibration.simulation.work_of(result) for result, _ in weight.slots),
            weight=weight,
        )
        for weight, fit in fits
    ]


def noises(
    calibration: Calibration,
    samples: Sequence[Sequence[Array]],
    roundings: Sequence[Rounding],
    most_work: float,
    progress: Callable[[str], None],
) -> list[tuple[Rounding, float, bool]]:
    """Each with the noise that it adds to the results, the greatest first, and whether that is its
    own. If there are too many for `most_work`, neighbours are run together, and only the noisiest
    of those runs are taken apart. The others share their noise."""
    simulation = calibration.simulation
    ordered = sorted(roundings, key=lambda each: simulation.positions.get(each.first, -1))
    # On average a run starts halfway through.
    runs = max(int(2 * most_work / simulation.work), _LEAST_RUNS)
    count = min(max(runs // max(len(ordered), 1), 1), _MOST_SAMPLES, len(samples))
    chosen = [samples[index * len(samples) // count] for index in range(count)]
    measure = partial(_measured, calibration, chosen, progress)
    size = 1 if len(ordered) <= runs else math.ceil(2 * len(ordered) / runs)
    parts = [ordered[at : at + size] for at in range(0, len(ordered), size)]
    found = sorted(zip(parts, measure(parts), strict=True), key=lambda each: -each[1])
    apart = max(runs // 2 // size, 1) if size > 1 else 0
    singles = [[each] for part, _ in found[:apart] for each in part]
    found[:apart] = zip(singles, measure(singles), strict=True)
    shares = [(each, noise / len(part), len(part) == 1) for part, noise in found for each in part]
    return sorted(shares, key=lambda each: -each[1])


def _measured(
    calibration: Calibration,
    samples: Sequence[Sequence[Array]],
    progress: Callable[[str], None],
    parts: Sequence[Sequence[Rounding]],
) -> list[float]:
    simulation = calibration.simulation
    floors = list(map(calibration.masks.floor_of, simulation.smooth))
    changes = [(part[0].first, partial(_together, part)) for part in parts]
    table = np.empty((len(parts), len(samples), len(floors)))
    for number, inputs in enumerate(samples if parts else ()):
        run = simulation.start(inputs, calibration.changes)
        run.finish(calibration.changes)
        expected = [run.values[each] for each in simulation.smooth]
        outcomes = simulation.run_each(inputs, calibration.changes, changes)
        for done, (index, actual) in enumerate(outcomes, number * len(parts) + 1):
            progress(f"weighing layers, run {done} of {table[..., 0].size}")
            table[index, number] = list(map(noise_of, expected, actual, floors))
    return [sum(10 ** (-ratio / 10) for ratio in Accuracy(each).ratios()) for each in table]


def _together(roundings: Sequence[Rounding]) -> Changes:
    return reduce(Changes.plus, (each.changes() for each in roundings))
