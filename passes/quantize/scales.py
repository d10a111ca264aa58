"""Give each point a scale and a zero point. Points that share elements share them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.norms import Norm
from tosa_py.analysis.qdq.chains import Chain
from tosa_py.analysis.ranges import Ranges
from tosa_py.analysis.unary import UnaryFunction
from tosa_py.evaluate import evaluate_op
from tosa_py.forms.masks import ROUNDED_MASK_DEPTH
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op
from tosa_py.ir.types import bit_width, element_of
from tosa_py.passes.quantize.placement import Placement, Point, is_conversion
from tosa_py.passes.quantize.ranges import Histogram

# A value that others read too joins a concat's scale only if that costs it no more than two bits.
_MOST_WIDENING = 4


class Grid(NamedTuple):
    """real = (q - zero_point) * scale, for integers q of this many bits."""

    scale: float
    zero_point: int
    bits: int
    #: Set if the integers take only part of their type.
    clip: tuple[int, int] | None = None

    @staticmethod
    def covering(low: float, high: float, bits: int) -> Grid:
        """TOSA has zero points for 8 bits only."""
        if not high - low > 1e-30:
            low, high = -1.0, 1.0
        if bits == 16:
            return Grid(float(np.float32(max(-low, high) / 32767)), 0, bits)
        scale = float(np.float32((high - low) / 255))
        return Grid(scale, round(-low / scale) - 128, bits)

    def rounded(self, real: Array) -> Array:
        low, high = self.clip or (-(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1)
        steps = np.clip(np.rint(real / self.scale), low - self.zero_point, high - self.zero_point)
        return np.asarray(steps * self.scale)


def crushed_before_norms(placement: Placement, histograms: Mapping[Point, Histogram]) -> set[Point]:
    """The inputs of norms, and the terms that add up to them, for which 8 bits are too few.

    Trained transformers have a few numbers there that are a hundred times the others. The norm
    then magnifies what rounding has left of the rest. No matmul reads these, so 16 bits are cheap.
    """
    found: set[Point] = set()
    sums: set[Op] = set()
    for point, histogram in reversed(list(histograms.items())):
        results = [op.result if len(op.results) == 1 else None for op in point.readers]
        is_norm = [
            each is not None and isinstance(placement.layers.get(each), Norm) for each in results
        ]
        is_added = all(
            norm or op.name == "tosa.add" for op, norm in zip(point.readers, is_norm, strict=True)
        )
        reaches_norm = any(is_norm) or not sums.isdisjoint(point.readers)
        if is_added and reaches_norm and producer(point.value) and histogram.has_outliers:
            found.add(point)
            sums.update(point.ops)
    return found


def choose_grids(
    placement: Placement,
    histograms: Mapping[Point, Histogram],
    wide: Collection[Point],
    by_error: bool,
) -> dict[Point, Grid]:
    """`wide` are the points of 16 bits. Without `by_error`, a range is all that was seen."""
    ranges, groups = {}, {point: [point] for point in histograms}
    proofs = Ranges()
    for point, histogram in histograms.items():
        low, high = histogram.low, histogram.high
        if by_error:
            function = placement.function_of(point.value)
            after = None if function is None else _evaluator(placement, function)
            low, high = histogram.least_error_range(65535 if point in wide else 255, after)
            proved = proofs.of(point.value)
            low, high = max(low, min(proved.low, 0)), min(high, max(proved.high, 0))
        ranges[point] = (low - ROUNDED_MASK_DEPTH * (point.value in placement.masks), high)
        for source in point.sources:
            if isinstance(source, Point) and groups[source] is not groups[point]:
                widths = [np.ptp(ranges[each]) for each in (source, point)]
                if len(source.readers) == 1 or widths[1] <= _MOST_WIDENING * widths[0]:
                    groups[source] += groups[point]
                    groups.update(dict.fromkeys(groups[point], groups[source]))
    grids: dict[Point, Grid] = {}
    for point, group in groups.items():
        if point not in grids:
            lows, highs = zip(*map(ranges.__getitem__, group), strict=True)
            bits = 16 if any(each in wide for each in group) else 8
            given = (_given(each, histograms[each]) for each in group if len(group) == 1)
            grid = next(filter(None, given), None) or Grid.covering(min(lows), max(highs), bits)
            grids.update(dict.fromkeys(group, grid))
    return grids


def _given(point: Point, histogram: Histogram) -> Grid | None:
    """The grid that the numbers are on already: that of the export's Q, or whole numbers."""
    for chain in point.sources:
        bits = bit_width(chain.storage) if isinstance(chain, Chain) else None
        if isinstance(chain, Chain) and chain.axis is None and bits in (8, 16):
            lift = 2 ** (bits - 1) * chain.storage.startswith("u")
            return Grid(float(chain.scale), int(chain.zero_point) - lift, bits)
    if is_conversion(point.value):
        if histogram.low == 0 and histogram.high <= 1:
            return Grid(1.0, 0, 8, (0, 1))
        if histogram.low == 0 and histogram.high <= 255:
            return Grid(1.0, -128, 8)
    return None


def _evaluator(placement: Placement, function: UnaryFunction) -> Callable[[Array], Array]:
    def evaluate(inputs: Array) -> Array:
        known = {function.root: inputs.astype(numpy_dtype(element_of(function.root)))}
        for op in function.ops:
            for value in set(operands(op)) - known.keys():
                known[value] = np.ravel(placement.constants.numbers(value))[:1]  # type: ignore[arg-type]
            known[op.result] = evaluate_op(op, [known[each] for each in operands(op)])[0]
        return known[function.ops[-1].result].astype(np.float64)

    return evaluate
