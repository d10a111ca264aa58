"""`--tosa-quantize`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.forms.table import CONTRACTIONS
from tosa_py.ir import signature
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.diagnostics import error_at, positions_of
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.quantize.accuracy import Goal, Measure
from tosa_py.passes.quantize.narrowing import NarrowingCheck
from tosa_py.passes.quantize.pairs import Plan, write
from tosa_py.passes.quantize.placement import Placement, Point
from tosa_py.passes.quantize.reporting import out_of_reach, report_accuracy
from tosa_py.passes.quantize.samples import Samples
from tosa_py.passes.quantize.search import Attempt, Search
from tosa_py.passes.quantize.survey import Survey
from tosa_py.passes.quantize.trial import try_out
from tosa_py.passes.quantize.weights import Weight, find_weights
from tosa_py.passes.quantize.widening import unasked
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import load_target
from tosa_py.targets.catalog import GENERIC
from tosa_py.targets.costs import Costs

RangeMethod = Literal["least-error", "min-max"]
MIN_SNR = 10.0
HELP = {
    "calibration": "An .npz of samples: input0, input1, ... From Python, also an iterable.",
    "activation_bits": "The least bits of activations: 8 or 16.",
    "wide_ops": "Ops that read and write 16 bits: `tosa.add`, `softmax`, `norm`, `net.py:40`.",
    "ranges": "How an activation's range is chosen from the samples.",
    "min_snr": "The signal-to-noise ratio in dB that each result must reach. 0 takes any.",
    "weight_bits": "The bits of weights, from 4 to 8.",
    "state": "Arguments that take a result of the call before, as ARGUMENT:RESULT.",
    "measure": "From Python, a function that scores a sample's float and quantized results.",
    "min_measure": "What the mean of `measure` must reach.",
}


@dataclass(frozen=True)
class Quantize(Pass):
    """Run a float network on calibration samples, and insert quantizes (Q) and dequantizes (DQ).

    The Qs go where integer ops need them, so that `--tosa-qdq-to-integer` can convert all of the
    network. Run `--tosa-simplify=fast-math` first, or use `--tosa-prepare`, which runs all three.
    Qs that the module has already are kept, and the gaps between them are filled.

    Weights get 8 bits and a scale for each output channel. Activations get 8 bits with a zero
    point, or 16 bits without. The pass equalizes channels and fits the weights to the samples,
    if samples that it holds back gain from that. It then gives 16 bits to the activations that buy
    the most accuracy for their work, until each result reaches `min-snr`. If that is out of reach,
    it fails. It also fails if the target narrows i64 or f64, and a value overflows on a sample.

    This changes results. The pass reports their signal-to-noise ratio, and the layers that cost
    them most. `--remarks-filter=quantize` lists more layers, and says why each has 16 bits.
    """

    name = "tosa-quantize"
    needs_module = True
    statistics: ClassVar[dict[str, str]] = {
        "samples": "Calibration samples that were run",
        "activations-quantized": "Q and DQ pairs that were inserted",
        "activations-widened": "Those among them that have 16 bits",
        "weights-quantized": "Constants that became integers with a DQ",
        "weights-fitted": "Those among them that were fitted to the samples",
        "constants-equalized": "Constants that were scaled to equalize channels",
        "left-in-float": "Activations and weights that `min-snr` needs as floats",
    }
    _later: ClassVar[Sequence[Pass | str]] = ()
    _may_leave_floats: ClassVar[bool] = False

    calibration: str | Iterable[Any] | None = option(None, HELP["calibration"])
    activation_bits: int = option(8, HELP["activation_bits"])
    wide_ops: tuple[str, ...] = option((), HELP["wide_ops"])
    ranges: RangeMethod = option("least-error", HELP["ranges"])
    target: str = option("", "The name of a target, or the path of a target file.")
    function: str = option("", "The function to quantize, if the module has several public ones.")
    min_snr: float = option(MIN_SNR, HELP["min_snr"])
    weight_bits: int = option(8, HELP["weight_bits"])
    state: tuple[str, ...] = option((), HELP["state"])
    measure: Measure | None = option(None, HELP["measure"])
    min_measure: float | None = option(None, HELP["min_measure"])

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation_bits not in (8, 16):
            raise TosaPyError(f"option 'activation-bits' takes 8 or 16, not {self.activation_bits}")
        if not 4 <= self.weight_bits <= 8:
            raise TosaPyError(f"option 'weight-bits' takes 4 to 8, not {self.weight_bits}")
        if self.min_measure is not None and self.measure is None:
            raise TosaPyError("option 'min-measure' needs a measure, which only Python can give")

    def before(self, later: Sequence[Pass | str], may_leave_floats: bool) -> Quantize:
        """This pass as a step of a pipeline. Accuracy is then judged after the `later` steps."""
        step = _Step(**{each.name: getattr(self, each.name) for each in fields(self)})
        vars(step).update(_later=later, _may_leave_floats=may_leave_floats)
        return step

    def apply(self, root: Op, report: Report) -> None:
        if self.calibration is None:
            raise TosaPyError(f'{self.name} needs samples, such as "calibration=samples.npz"')
        with np.errstate(all="ignore"):
            self._quantize(root, Samples.of(self.calibration), report)

    def _quantize(self, root: Op, samples: Samples, report: Report) -> None:
        function, target = entry_function(root, self.function), load_target(self.target or GENERIC)
        survey = Survey(function, samples, self.state, self.measure, report.progress)
        report.count("samples", survey.count)
        placement = survey.place(partial(self._has_wide_table, Costs.of(target)))
        weights, asked = self._weights(placement), self._wide_points(placement)
        narrowing = NarrowingCheck(function, target)
        if not (weights or placement.points):
            _refuse_half_precision(placement)
            if narrowing.values:
                survey.observe(narrowing.observe)
            problem = "is already quantized, or computes nothing in f32 or f64"
            report.warning(function, f"this function {problem}, so the samples change nothing")
            return
        by_error, goal = self.ranges == "least-error", Goal(self.min_snr, self.min_measure)
        calibration, scales = survey.calibrate(
            placement, weights, asked, by_error, narrowing.observe
        )
        reasons = unasked(calibration, scales[0])
        search = Search(
            calibration=calibration,
            candidates=scales,
            weights=weights,
            samples=survey.chosen,
            judge=survey.judge,
            goal=goal,
            try_out=partial(try_out, root, placement, self._later, survey.judge),
            progress=report.progress,
            asked=asked,
            unasked=reasons,
        )
        found = search.run(self._may_leave_floats)
        culprits = search.culprits(found)
        if not goal.is_met(found.accuracy):
            way = "ask for less"
            if self._later and not self._may_leave_floats:
                way += ", or leave ops in float with partition=true"
            raise out_of_reach(function, found.accuracy, search, survey.split, culprits, way)
        report_accuracy(found.accuracy, survey.split, culprits, report)
        plan = search.plan(found)
        _explain(placement, found, plan, dict.fromkeys(asked, "") | reasons, report)
        report.count("constants-equalized", len(calibration.changes.constants))
        write(plan, placement, function)

    def _wide_points(self, placement: Placement) -> set[Point]:
        named = [(op, placement.name_of(op)) for op in placement.ops] if self.wide_ops else []
        for pattern in self.wide_ops:
            if not any(_matches(pattern, *each) for each in named):
                raise TosaPyError(f"no op, layer or source line matches '{pattern}' of wide-ops")
        chosen = {op for op, name in named if self._is_chosen(op, name)}
        return {
            point
            for point in placement.points.values()
            if self.activation_bits == 16 or not chosen.isdisjoint([*point.ops, *point.readers])
        }

    def _weights(self, placement: Placement) -> list[Weight]:
        """An embedding or a factor is as wide as the activation that it becomes."""
        return [
            each._replace(bits=self.weight_bits)
            if each.axis is not None
            else each._replace(bits=16 if self._is_wide(each.op) else 8)
            for each in find_weights(placement)
        ]

    def _is_wide(self, op: Op) -> bool:
        return self.activation_bits == 16 or self._is_chosen(op, op.name)

    def _has_wide_table(self, costs: Costs, op: Op) -> bool:
        """Whether the target reads the op's result through a 16-bit table at next to no cost."""
        if self._is_wide(op):
            return False
        elements = math.prod(map(abs, shape_of(op.results[0]) or ()))
        return costs.wide_table * elements <= costs.launch

    def _is_chosen(self, op: Op, name: str) -> bool:
        return any(_matches(pattern, op, name) for pattern in self.wide_ops)


class _Step(Quantize):
    """Its options alone would not run the same again, so it is not equal to the plain pass."""


def entry_function(root: Op, chosen: str) -> Op:
    named = {signature.symbol_name(each): each for each in functions(root)}
    public = [name for name, op in named.items() if scalar_attr(op, "sym_visibility") != "private"]
    name = chosen or (public[0] if len(public) == 1 else "main")
    if name not in named:
        choices = ", ".join(named) or "none"
        advice = f"choose the function to quantize with function= of --{Quantize.name}"
        raise error_at(root, f"{advice}; it has {choices}")
    attributes = signature.signature_attributes(named[name], "arg_attrs")
    if any(signature.WEIGHT in each for each in attributes):
        raise error_at(named[name], "its weights are arguments; run --tosa-inline-weights first")
    return named[name]


def _explain(
    placement: Placement, found: Attempt, plan: Plan, reasons: dict[Point, str], report: Report
) -> None:
    for point in placement.points.values():
        reason = reasons.get(point, "the goal needs them")
        if point in found.choice.floats:
            report.remark(point.ops[0], f"{point.what} stays in float: the goal needs it")
        elif reason and point in found.choice.wide and plan.grids[point.value].bits == 16:
            report.remark(point.ops[0], f"{point.what} gets 16 bits: {reason}")
    report.count("activations-quantized", len(plan.grids))
    report.count("activations-widened", sum(grid.bits == 16 for grid in plan.grids.values()))
    report.count("weights-quantized", len(plan.weights))
    report.count("weights-fitted", sum(x.is_own_kernel for x, _ in found.fits) * found.is_fitted)
    report.count("left-in-float", len(found.choice.floats))


def _refuse_half_precision(placement: Placement) -> None:
    for op in placement.ops:
        if op.name in CONTRACTIONS and (element := element_of(op.operands[0])) in ("f16", "bf16"):
            raise error_at(op, f"cannot quantize {op.name} of {element}; export the model in f32")


def _matches(pattern: str, op: Op, name: str) -> bool:
    """An op's name, the end of a layer's, or a source file and line."""
    if (
        name == f"tosa.{pattern}"
        or name == pattern
        or name.endswith((f" {pattern}", f"-{pattern}"))
    ):
        return True
    place = re.fullmatch(r"(.+?):(\d+)(:\d+)?", pattern)
    return place is not None and any(
        each.file.endswith(place[1]) and each.line == int(place[2])
        for each in positions_of(op.location)
    )
