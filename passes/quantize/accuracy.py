"""Tell the user how much quantizing has cost, and where."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.errors import Diagnostic
from tosa_py.evaluate import Interpreter
from tosa_py.forms.masks import MASKED
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.quantize.pairs import decibels
from tosa_py.passes.quantize.placement import Point
from tosa_py.passes.quantize.scales import Grid
from tosa_py.pipeline.report import Report

_MOST_NAMED = 3


class Loss(NamedTuple):
    ratio: float
    what: str
    op: Op


def report_accuracy(
    function: Op,
    runs: Sequence[tuple[list[Array], list[Array]]],
    grids: Mapping[Point, Grid],
    losses: list[Loss],
    report: Report,
) -> None:
    """`runs` are inputs, each with what the function gave before it was quantized."""
    points = {point.value: point for point in grids}
    sums: dict[Point | int, Array] = {}

    def add(key: Point | int, expected: Array, actual: Array) -> None:
        counts = np.isfinite(expected) & ((expected > MASKED) | isinstance(key, int))
        pair = (np.square(x[counts], dtype=np.float64).sum() for x in (expected, expected - actual))
        sums[key] = sums.get(key, 0) + np.array(list(pair))

    def observe(value: Value, array: Array) -> None:
        if value in points:
            add(points[value], array, grids[points[value]].rounded(array))

    interpreter = Interpreter(function)
    for inputs, expected in runs:
        actual = interpreter.run(inputs, observe)
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            if pair[0].dtype.kind == "f":
                add(index, *pair)
    samples = "the first sample" if len(runs) == 1 else f"the first {len(runs)} samples"
    for key, (signal, noise) in sums.items():
        ratio = decibels(signal, noise)
        if isinstance(key, int):
            report.note(f"result {key} has a signal-to-noise ratio of {ratio:.1f} dB on {samples}")
        else:
            what = key.name if key.ops[0] == function else f"the result of {key.name}"
            losses.append(Loss(ratio, f"{what} to {grids[key].bits} bits", key.ops[0]))
    for rank, (ratio, what, op) in enumerate(sorted(losses, key=lambda each: each.ratio)):
        message = f"rounding {what} leaves a signal-to-noise ratio of {ratio:.1f} dB"
        if rank < _MOST_NAMED and ratio < np.inf:
            note = f"{report.name}: {message}, one of the lowest"
            report.messages.append(Diagnostic("note", note, position_of(op.location)))
        else:
            report.remark(op, message)
