"""Tell the user how much quantizing has cost, and where."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Op
from tosa_py.passes.quantize.accuracy import Accuracy, decibels
from tosa_py.passes.quantize.blame import Rounding
from tosa_py.passes.quantize.search import Search
from tosa_py.passes.quantize.splitting import Split
from tosa_py.pipeline.report import Report

_MOST_NAMED = 3
Culprits = Sequence[tuple[Rounding, float]]


def report_accuracy(accuracy: Accuracy, split: Split, culprits: Culprits, report: Report) -> None:
    samples = _samples(split)
    for index, ratios in enumerate(zip(accuracy.ratios(), accuracy.ratios(np.max), strict=True)):
        median, worst = (f"{each:.1f} dB" for each in ratios)
        ratio = f"a signal-to-noise ratio of {median} on {samples}"
        report.note(f"result {index} has {ratio}, and {worst} at worst")
    if accuracy.score is not None:
        report.note(f"the measure is {accuracy.score:.4g} on {samples}")
    for rank, (rounding, noise) in enumerate(culprits):
        if rank < _MOST_NAMED and decibels(noise) < np.inf:
            note = f"{report.name}: {_cost(rounding, noise)}, one of the lowest"
            report.messages.append(Diagnostic("note", note, position_of(rounding.op.location)))
        else:
            report.remark(rounding.op, _cost(rounding, noise))


def out_of_reach(
    function: Op, accuracy: Accuracy, search: Search, split: Split, culprits: Culprits, way: str
) -> TosaPyError:
    goal, ratios = search.goal, accuracy.ratios()
    if goal.min_snr and min(ratios, default=np.inf) < goal.min_snr:
        reached = f"result {np.argmin(ratios)} reaches {min(ratios):.1f} dB"
        problem = f"min-snr={goal.min_snr:g} is out of reach: {reached}"
    else:
        problem = f"min-measure={goal.min_measure:g} is out of reach: it gets {accuracy.score:.4g}"
    notes = [
        Diagnostic("note", _cost(rounding, noise), position_of(rounding.op.location))
        for rounding, noise in culprits[:_MOST_NAMED]
        if decibels(noise) < np.inf
    ]
    if search.hindrance is not None:
        why = search.hindrance.diagnostics[0]
        notes.append(Diagnostic("note", f"with more bits, {why.message}", why.position))
    message = f"{problem} on {_samples(split)}; {way}"
    return TosaPyError([Diagnostic("error", message, position_of(function.location), tuple(notes))])


def _cost(rounding: Rounding, noise: float) -> str:
    return f"rounding {rounding.what} alone leaves the results {decibels(noise):.1f} dB"


def _samples(split: Split) -> str:
    if split.held:
        return f"{len(split.held)} held-back samples"
    return "the sample" if len(split.chosen) == 1 else f"the {len(split.chosen)} samples"
