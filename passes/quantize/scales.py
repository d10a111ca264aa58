"""Give each point a scale and a zero point. Points that share elements share them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from tosa_py.analysis.qdq.chains import Chain
from tosa_py.analysis.ranges import Ranges
from tosa_py.evaluate import evaluate_op
from tosa_py.forms.table import POLES
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Value
from tosa_py.ir.signature import returned
from tosa_py.ir.types import bit_width, element_of
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.labels import greatest_index
from tosa_py.passes.quantize.masks import Masks
from tosa_py.passes.quantize.placement import Placement, Point, is_conversion, is_narrow_conversion
from tosa_py.passes.quantize.ranges import Histogram

# A value that others read too joins a concat's scale only if that costs it no more than two bits.
_MOST_WIDENING = 4
# A range may shrink by this factor to fall in step with another.
_MOST_SHRINKING = 1.1
_Span = tuple[float, float]


class Scales:
    def __init__(
        self,
        placement: Placement,
        histograms: Mapping[Point, Histogram],
        masks: Masks,
        ties: Iterable[tuple[Point, Point]],
        caution: float | None,
    ) -> None:
        """`ties` must share a grid. Without a `caution`, a range is all that was seen."""
        self._placement, self.histograms, self._masks = placement, histograms, masks
        self._caution, self._proofs = caution, Ranges()
        self._results = set(map(placement.point_of, returned(placement.function)))
        self._ranges: dict[tuple[Point, int], _Span] = {}
        #: What a point's range must include, whatever its error.
        self.covered: dict[Point, _Span] = {}
        self.groups = {point: [point] for point in histograms}
        for point in histograms:
            for source in point.sources:
                if isinstance(source, Point):
                    widths = [np.ptp(self._range(each, 8)) for each in (source, point)]
                    if len(source.readers) == 1 or widths[1] <= _MOST_WIDENING * widths[0]:
                        self._join(source, point)
        for pair in ties:
            self._join(*pair)

    def grids(self, wide: Collection[Point]) -> dict[Value, Grid]:
        """`wide` are the points of 16 bits."""
        grids: dict[Value, Grid] = {}
        for point, group in self.groups.items():
            if point.value not in grids:
                is_wide = any(x in wide and x.value not in self._masks.narrow for x in group)
                grid = self.grid(point, 16 if is_wide else 8)
                source = self._placement.leaky_input(point) if len(group) == 1 else None
                if source is not None and source.value in grids:
                    grid = _in_step_with(grid, grids[source.value])
                grids.update({each.value: self._clear_of_zero(each, grid) for each in group})
        return grids

    def grid(self, point: Point, bits: int) -> Grid:
        group = self.groups[point]
        is_switch = len(group) == 1 and point.value in self._masks.switches
        if len(group) == 1 and (given := _given(point, self.histograms[point])):
            is_as_stored = is_narrow_conversion(point.value) and not is_switch
            return given._replace(clip=None) if is_as_stored else given
        spans = [self._range(each, bits) for each in group]
        spans += [self.covered[each] for each in group if each in self.covered]
        low, high = min(each[0] for each in spans), max(each[1] for each in spans)
        if is_switch:
            high = max(high, 1)
            return Grid.binary(low, high, bits).within(low, high)
        whole = [x for x in map(self.histograms.get, group) if x and x.is_whole and x.high > x.low]
        if whole and (exact := Grid.binary(low, high, bits)).scale <= 1:
            return exact
        return Grid.covering(low, high, bits)

    def whole_range(self, point: Point) -> _Span:
        """All that was seen, and every label that can occur."""
        histogram = self.histograms[point]
        return histogram.low, max(histogram.high, greatest_index(point.value))

    def _join(self, one: Point, other: Point) -> None:
        if self.groups[one] is not self.groups[other]:
            self.groups[one] += self.groups[other]
            self.groups.update(dict.fromkeys(self.groups[other], self.groups[one]))

    def _range(self, point: Point, bits: int) -> _Span:
        if (point, bits) not in self._ranges:
            histogram, (low, high) = self.histograms[point], self.whole_range(point)
            is_exact = point.value in self._masks.switches or histogram.is_whole
            if self._caution and not is_exact:
                function = function_after(self._placement, point)
                least, most = histogram.least_error_range(2**bits - 1, self._caution, function)
                proved = self._proofs.of(point.value)
                least, most = max(least, min(proved.low, 0)), min(most, max(proved.high, 0))
                if point in self._results:
                    least, most = min(least, low), max(most, high)
                low, high = least, most
            reach = self._masks.reaches.get(point.value, (low, high))
            self._ranges[point, bits] = min(low, reach[0]), max(high, reach[1])
        return self._ranges[point, bits]

    def _clear_of_zero(self, point: Point, grid: Grid) -> Grid:
        """A positive number must not be rounded to 0 on its way into a pole."""
        has_pole = any(op.name in POLES and op.name != "tosa.pow" for op in point.readers)
        if has_pole and self.histograms[point].is_positive and grid.clip is None:
            return grid.within(grid.scale, np.inf)
        return grid


def _in_step_with(grid: Grid, source: Grid) -> Grid:
    """With a whole number of steps to each of the source's, what passes is not rounded again."""
    steps = math.floor(source.scale / grid.scale * _MOST_SHRINKING)
    if not steps or grid.bits != source.bits or grid.clip:
        return grid
    scale, (low, high) = source.scale / steps, grid.ends
    middle = ((low + high) / 2 - grid.zero_point) * grid.scale
    zero_point = np.clip(round((low + high) / 2 - middle / scale), low, high) * (grid.bits == 8)
    return Grid(float(np.float32(scale)), int(zero_point), grid.bits)


def _given(point: Point, histogram: Histogram) -> Grid | None:
    """The grid that the numbers are on already: that of the export's Q, or of integers."""
    for chain in point.sources:
        bits = bit_width(chain.storage) if isinstance(chain, Chain) else None
        if isinstance(chain, Chain) and chain.axis is None and bits in (8, 16):
            lift = 2 ** (bits - 1) * chain.storage.startswith("u")
            return Grid(float(chain.scale), int(chain.zero_point) - lift, bits)
    if is_conversion(point.value) and histogram.low == 0:
        high = max(histogram.high, greatest_index(point.value))
        if high <= 255:
            return Grid(1.0, 0, 8, (0, 1)) if high <= 1 else Grid(1.0, -128, 8)
    return None


def function_after(placement: Placement, point: Point) -> Callable[[Array], Array] | None:
    """The pointwise function that is all that reads a point, if there is one."""
    function = placement.function_of(point.value)
    if function is None:
        return None

    def evaluate(inputs: Array) -> Array:
        known = {function.root: inputs.astype(numpy_dtype(element_of(function.root)))}
        for op in function.ops:
            for value in set(operands(op)) - known.keys():
                known[value] = np.ravel(placement.constants.numbers(value))[:1]  # type: ignore[arg-type]
            known[op.result] = evaluate_op(op, [known[each] for each in operands(op)])[0]
        return known[function.ops[-1].result].astype(np.float64)

    return evaluate
