"""The activations that get 16 bits unasked, since 8 would lose what a ratio of powers hides."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from tosa_py.analysis.norms import Norm
from tosa_py.analysis.softmax import Softmax
from tosa_py.forms.table import POLES, Form, form_of
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import returned
from tosa_py.ir.types import element_of, is_float
from tosa_py.passes.quantize.calibration import Calibration
from tosa_py.passes.quantize.labels import is_label
from tosa_py.passes.quantize.placement import Placement, Point
from tosa_py.passes.quantize.scales import Scales, function_after

# A softmax may lose this share of its probability by rounding it to 0.
_MOST_LOST = 0.05
# The smallest part of a concat keeps this many of the 255 steps.
_LEAST_STEPS = 16
# Noise over signal that rounding the input of a logarithm or a root may leave: 30 dB.
_MOST_NOISE = 1e-3
_POWER_STEPS = frozenset(
    {Form.CONTRACTION, Form.PRODUCT, Form.SUM, Form.AVERAGE, Form.MOVEMENT, Form.CONCAT, Form.PAD}
)


def unasked(calibration: Calibration, scales: Scales) -> dict[Point, str]:
    """Each with its reason."""
    placement, sizes, found = calibration.placement, calibration.sizes, {}
    for reason, points in {
        "it has outliers, and a norm reads it": _before_norms(placement, scales),
        "a logarithm, root or reciprocal needs its small numbers": _powers(placement, scales),
        "8 bits would round many probabilities to 0": _long_softmaxes(placement, scales),
        "it joins parts of very different sizes": _uneven_concats(placement, sizes),
        "it holds indices or labels past 255": _indices(placement, scales),
        "it holds both a bias and a mask": filter(
            None, map(placement.points.get, calibration.masks.wide)
        ),
    }.items():
        found.update(dict.fromkeys(points, reason))
    return found


def _before_norms(placement: Placement, scales: Scales) -> Iterator[Point]:
    """The inputs of norms, and the terms that add up to them.

    Trained transformers have a few numbers there that are a hundred times the others. The norm
    then magnifies what rounding has left of the rest. No matmul reads these, so 16 bits are cheap.
    """
    sums: set[Op] = set()
    for point, histogram in reversed(list(scales.histograms.items())):
        results = [op.result if len(op.results) == 1 else None for op in point.readers]
        is_norm = [
            each is not None and isinstance(placement.layers.get(each), Norm) for each in results
        ]
        is_added = all(
            norm or op.name == "tosa.add" for op, norm in zip(point.readers, is_norm, strict=True)
        )
        reaches_norm = any(is_norm) or not sums.isdisjoint(point.readers)
        if is_added and reaches_norm and producer(point.value) and histogram.has_outliers:
            yield point
            sums.update(point.ops)


def _powers(placement: Placement, scales: Scales) -> Iterator[Point]:
    """The inputs of poles, and what those are sums and products of."""
    steps: set[Op] = set()
    for point, histogram in reversed(list(scales.histograms.items())):
        if _is_crushed_before_pole(placement, scales, point) or (
            not steps.isdisjoint(point.readers) and histogram.has_outliers
        ):
            yield point
            if all(_is_power_step(op) for op in point.ops):
                steps.update(point.ops)


def _is_power_step(op: Op) -> bool:
    return form_of(op) in _POWER_STEPS or op.name in ("tosa.add", "tosa.abs", "tosa.pow")


def _is_crushed_before_pole(placement: Placement, scales: Scales, point: Point) -> bool:
    ops = getattr(placement.function_of(point.value), "ops", ())
    function = function_after(placement, point)
    if function is None or not any(op.name in POLES for op in ops):
        return False
    numbers, counts = scales.histograms[point].bins()
    exact = function(numbers)
    counts = counts * np.isfinite(exact)
    exact = np.where(counts, exact, 0)
    actual = function(scales.grid(point, 8).rounded(numbers))
    actual = np.clip(np.nan_to_num(actual), exact.min(initial=0), exact.max(initial=0))
    # The few large results of a root outweigh the rest, so each number's own error counts too.
    errors = np.square(actual - exact)
    lost = counts @ (errors > np.square(exact) / 4) > counts.sum() / 4
    return bool(lost or counts @ errors > _MOST_NOISE * (counts @ np.square(exact)))


def _long_softmaxes(placement: Placement, scales: Scales) -> Iterator[Point]:
    for point, histogram in scales.histograms.items():
        layer = placement.layers.get(point.ops[0].results[0]) if producer(point.value) else None
        if isinstance(layer, Softmax) and not layer.is_log:
            numbers, counts = histogram.bins()
            mass = numbers * counts
            if mass @ (scales.grid(point, 8).rounded(numbers) == 0) > _MOST_LOST * mass.sum():
                yield point


def _uneven_concats(placement: Placement, sizes: Mapping[Value, float]) -> Iterator[Point]:
    for point in placement.points.values():
        parts = [v for op in point.ops if op.name == "tosa.concat" for v in placement.inputs(op)]
        found = [size for each in parts if 0 < (size := sizes[each]) < np.inf]
        if found and min(found) * 255 < max(found) * _LEAST_STEPS:
            yield point


def _indices(placement: Placement, scales: Scales) -> Iterator[Point]:
    """Whole numbers that may be mere measurements, such as pixels, are left alone."""
    results = set(map(placement.point_of, returned(placement.function)))
    for point, histogram in scales.histograms.items():
        is_counted = any(
            op.name == "tosa.equal"
            or (op.name == "tosa.cast" and not is_float(element_of(op.result)))
            for op in point.readers
        )
        if histogram.is_whole and (is_counted or is_label(point.value) or point in results):
            low, high = scales.whole_range(point)
            if high - low > 255:
                yield point
