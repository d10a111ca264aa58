"""`--tosa-quantize`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.evaluate import Interpreter
from tosa_py.forms.masks import MASKED
from tosa_py.forms.table import CONTRACTIONS
from tosa_py.ir import signature
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at, positions_of
from tosa_py.ir.graph import erase_dead, functions, operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.quantize.accuracy import Loss, report_accuracy
from tosa_py.passes.quantize.narrowing import NarrowingCheck
from tosa_py.passes.quantize.pairs import find_weights, insert_pair, quantize_weight
from tosa_py.passes.quantize.placement import Placement, Point, is_narrow_conversion
from tosa_py.passes.quantize.ranges import Histogram
from tosa_py.passes.quantize.samples import read_samples
from tosa_py.passes.quantize.scales import Grid, choose_grids, crushed_before_norms
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import load_target
from tosa_py.targets.catalog import GENERIC
from tosa_py.targets.costs import Costs

RangeMethod = Literal["least-error", "min-max"]
CALIBRATION_HELP = "An .npz of samples: input0, input1, ... From Python, also any iterable of them."
BITS_HELP = "The bits of activations: 8 or 16."
WIDE_HELP = "Ops whose inputs and result get 16 bits: `tosa.add`, `softmax`, `norm`, `net.py:40`."
RANGES_HELP = "How an activation's range is chosen from the samples."
# The signal-to-noise ratio is measured on this many samples, which stay in memory.
_KEPT_SAMPLES = 4


@dataclass(frozen=True)
class Quantize(Pass):
    """Run a float network on calibration samples, and insert quantizes (Q) and dequantizes (DQ).

    The Qs go where integer ops need them, so that `--tosa-qdq-to-integer` can convert all of the
    network. Run `--tosa-simplify=fast-math` first, or use `--tosa-prepare`, which runs all three.
    Qs that the module has already are kept, and the gaps between them are filled.

    Weights get 8 bits and a scale for each output channel. Activations get 8 bits with a zero
    point, or 16 bits without. Values that meet in a concat, or that only move, share a scale.

    The input of a norm gets 16 bits by itself if the samples show outliers there, as they do in
    trained transformers. So do the terms that add up to it.

    With `ranges=min-max`, an activation's range is all that the samples showed. `least-error` takes
    the range with the least squared error: it clips rare outliers, and it leaves room above the
    samples where they are few.

    If the target narrows i64 or f64, a value that overflows on a sample is an error.

    This changes results. The pass reports their signal-to-noise ratio, and the layers that lose
    most by rounding. `--remarks-filter=quantize` lists every layer.
    """

    name = "tosa-quantize"
    needs_module = True
    statistics: ClassVar[dict[str, str]] = {
        "samples": "Calibration samples that were run",
        "activations-quantized": "Q and DQ pairs that were inserted",
        "weights-quantized": "Constants that became integers with a DQ",
    }

    calibration: str | Iterable[Any] | None = option(None, CALIBRATION_HELP)
    activation_bits: int = option(8, BITS_HELP)
    wide_ops: tuple[str, ...] = option((), WIDE_HELP)
    ranges: RangeMethod = option("least-error", RANGES_HELP)
    target: str = option("", "The name of a target, or the path of a target file.")
    function: str = option("", "The function to quantize, if the module has several public ones.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation_bits not in (8, 16):
            raise TosaPyError(f"option 'activation-bits' takes 8 or 16, not {self.activation_bits}")

    def apply(self, root: Op, report: Report) -> None:
        if self.calibration is None:
            raise TosaPyError(f'{self.name} needs samples, such as "calibration=samples.npz"')
        function = self._entry(root)
        target = load_target(self.target or GENERIC)
        placement = Placement(function, partial(self._has_wide_table, Costs.of(target)))
        narrowing = NarrowingCheck(function, target)
        weights, wide = find_weights(placement), self._wide_points(placement)
        if not (weights or placement.points):
            _refuse_half_precision(placement)
            if narrowing.values:
                self._calibrate(function, placement, narrowing, report)
            problem = "is already quantized, or computes nothing in f32 or f64"
            report.warning(function, f"this function {problem}, so the samples change nothing")
            return
        with np.errstate(all="ignore"):
            histograms, runs = self._calibrate(function, placement, narrowing, report)
            wide |= crushed_before_norms(placement, histograms)
            grids = choose_grids(placement, histograms, wide, self.ranges == "least-error")
            _insert_pairs(placement, grids)
            losses, old = [], []
            made: dict[tuple[Value, int | None], Value] = {}
            for weight in weights:
                op, value = weight.op, weight.op.operands[weight.operand]
                if (value, weight.axis) not in made:
                    is_wide = weight.axis is None and (
                        self.activation_bits == 16 or self._is_chosen(op, op.name)
                    )
                    made[value, weight.axis], ratio = quantize_weight(weight, 16 if is_wide else 8)
                    losses.append(Loss(ratio, f"the weights of {op.name}", op))
                    old.append(producer(value))
                op.operands[weight.operand] = made[value, weight.axis]
            report.count("activations-quantized", len(grids))
            report.count("weights-quantized", len(made))
            erase_dead(filter(None, old))
            grids = {p: grid for p, grid in grids.items() if not is_narrow_conversion(p.value)}
            report_accuracy(function, runs, grids, losses, report)

    def _entry(self, root: Op) -> Op:
        named = {signature.symbol_name(each): each for each in functions(root)}
        public = [
            name for name, op in named.items() if scalar_attr(op, "sym_visibility") != "private"
        ]
        name = self.function or (public[0] if len(public) == 1 else "main")
        if name not in named:
            choices = ", ".join(named) or "none"
            advice = f"choose the function to quantize with function= of --{self.name}"
            raise error_at(root, f"{advice}; it has {choices}")
        attributes = signature.signature_attributes(named[name], "arg_attrs")
        if any(signature.WEIGHT in each for each in attributes):
            raise error_at(
                named[name], "its weights are arguments; run --tosa-inline-weights first"
            )
        return named[name]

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

    def _has_wide_table(self, costs: Costs, op: Op) -> bool:
        """Whether the target reads the op's result through a 16-bit table at next to no cost."""
        if self.activation_bits == 16 or self._is_chosen(op, op.name):
            return False
        elements = math.prod(map(abs, shape_of(op.results[0]) or ()))
        return costs.wide_table * elements <= costs.launch

    def _is_chosen(self, op: Op, name: str) -> bool:
        return any(_matches(pattern, op, name) for pattern in self.wide_ops)

    def _calibrate(
        self, function: Op, placement: Placement, narrowing: NarrowingCheck, report: Report
    ) -> tuple[dict[Point, Histogram], list[tuple[list[Array], list[Array]]]]:
        assert self.calibration is not None
        histograms = {
            value: Histogram(MASKED if value in placement.masks else -np.inf)
            for value in placement.points
        }

        def observe(value: Value, array: Array) -> None:
            if value in histograms:
                histograms[value].add(array)
            narrowing.observe(value, array)

        interpreter, runs = Interpreter(function), []
        samples = read_samples(self.calibration, function, placement.masks)
        for index, inputs in enumerate(samples):
            report.progress(f"sample {index + 1}")
            outputs = interpreter.run(inputs, observe)
            if any(each.dtype.kind == "f" and np.isnan(each).any() for each in outputs):
                culprit = _source_of_nan(interpreter, inputs) or function
                raise error_at(culprit, f"cannot calibrate: sample {index} gives NaN")
            if any(each.dtype.kind == "f" and np.isposinf(each).any() for each in outputs):
                raise error_at(function, f"cannot calibrate: a result overflows on sample {index}")
            if index < _KEPT_SAMPLES:
                runs.append(([each.copy() for each in inputs], [each.copy() for each in outputs]))
            report.count("samples")
        return {placement.points[value]: each for value, each in histograms.items()}, runs


def _refuse_half_precision(placement: Placement) -> None:
    for op in placement.ops:
        if op.name in CONTRACTIONS and (element := element_of(op.operands[0])) in ("f16", "bf16"):
            raise error_at(op, f"cannot quantize {op.name} of {element}; export the model in f32")


def _source_of_nan(interpreter: Interpreter, inputs: list[Array]) -> Op | None:
    """The op that made a NaN which reaches a result. A guarded softmax makes some that do not."""
    spoiled: dict[Value, Op | None] = {}

    def observe(value: Value, array: Array) -> None:
        if (op := producer(value)) and array.dtype.kind == "f" and np.isnan(array).any():
            spoiled[value] = next((spoiled[v] for v in operands(op) if v in spoiled), op)

    interpreter.run(inputs, observe)
    return next(reversed(spoiled.values()), None)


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


def _insert_pairs(placement: Placement, grids: dict[Point, Grid]) -> None:
    following = dict(pairwise(placement.ops))
    pairs = [
        (point, placement.float_uses(point.value), following.get(point.ops[-1], placement.ops[0]))
        for point in grids
    ]
    for point, readers, before in pairs:
        if readers:
            insert_pair(point.value, grids[point], readers, before, point.ops[-1].location)
