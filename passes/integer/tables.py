"""Any pointwise function of one tensor as a `table`, however many ops spell it.

The error is proved, not sampled. Each integer that the table can read stands for an interval of
floats, and the table's result is compared with all that the float ops can give on that interval.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.analysis.unary import MOST_OPS, UnaryFunction
from tosa_py.forms.masks import mask_gap
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.integer.enclosure import Intervals
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, Result
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.interpolation import Fit, best_fit
from tosa_py.passes.integer.plan import lookup
from tosa_py.passes.integer.planner import Asking, Lowering, Planner, Steps
from tosa_py.passes.integer.rescaling import requantize, rescale
from tosa_py.passes.integer.unary import (
    cell_edges,
    floats_between,
    function_over,
    levels,
)
from tosa_py.rewrite.site import Decline

# Past the table's inputs, the function changes by no more than this many steps of the result.
_FLAT = 0.04
# An input that no Q has rounded is shared among this many tables, if one has too few inputs.
_ZOOMS = (2, 4, 8)


class _Domain(NamedTuple):
    """The inputs for which the result changes, and its bounds in steps below and above them."""

    low: float
    high: float
    below: Intervals
    above: Intervals


class Table(Lowering):
    def __init__(
        self, planner: Planner, op: Op, function: UnaryFunction, otherwise: Lowering | None
    ) -> None:
        """`otherwise` is the op's own lowering, for a function that no table follows closely."""
        super().__init__(planner, op)
        self.function, self.otherwise = function, otherwise
        self.root = planner.info(function.root, op)
        planner.require_no_nan(function.root, function.ops)
        bounds = self._everywhere()
        if np.isnan(bounds.low).all():
            raise Decline("it is NaN for all of its inputs", op=op)
        if np.any(bounds.may_be_nan):
            planner.saturated.add(op.result)
        low, high = float(np.nanmin(bounds.low)), float(np.nanmax(bounds.high))
        gap = mask_gap(bounds.low, bounds.high) if self.root.is_narrow else None
        self.info = ValueInfo(low, high, self.root.bits, gap=gap)

    def _everywhere(self) -> Intervals:
        """The function at each level of a narrow input, or else on cells that cover its range."""
        root, recent = self.function.root, self.planner.enclosures
        if root not in recent or len(recent[root]) > 2 * MOST_OPS:
            if self.root.is_narrow:
                inputs = levels(self.planner, root, self.root)
            else:
                edges = cell_edges(self.root.low, self.root.high)
                inputs = floats_between(root, self.root, edges[:-1], edges[1:])
            recent.clear()
            recent[root] = {root: inputs}
        return function_over(self.planner, self.function, recent[root])

    def _between(self, low: Array, high: Array) -> Intervals:
        inputs = floats_between(self.function.root, self.root, low, high)
        return function_over(self.planner, self.function, {self.function.root: inputs})

    def lower(self, target: Encoding) -> Steps:
        if not target.is_uniform or not target.inverse_scale:
            return (yield from self.by_way_of(self.info.fine(), target))
        if self.root.is_narrow:
            return (yield from self._of_levels(target))
        return (yield from self._of_cells(target))

    def _of_levels(self, target: Encoding) -> Steps:
        own, bounds = self.root.narrow(), _in_steps(self._everywhere(), target)
        samples = _middles(bounds, target)
        if own.bits == target.bits == 8:
            entries = np.rint(np.clip(samples, target.low, target.high))
            source = yield from self.exactly(self.function.root, own)
            return Result(lookup(self.op, source.node, entries), _distance(entries, bounds, target))
        spread = _distance(samples, bounds, target)
        on_entries = own.bits == 8
        if on_entries:
            nearest = np.rint(own.ideal(own.widened().real(np.arange(-(2**15), 2**15))))
            own, samples = own.widened(), samples[nearest.astype(int) + 128]
        fit = best_fit(samples, own, target, on_entries)
        other = (yield from self._by_arithmetic(target)) if fit.error > fit.allowed else None
        if other is not None and other.error < max(fit.error + spread + 0.5, target.tolerance):
            return other
        source = yield from self.exactly(self.function.root, own)
        return self._looked_up(fit, source, spread, target)

    def _of_cells(self, target: Encoding) -> Steps:
        domain = self._domain(target)
        own = ValueInfo(domain.low, domain.high, 16).spread("i16")
        if target.bits == 8:
            # Its steps are so much finer that a convolution's bias is near enough to the offset.
            own = replace(own, slack=8.0)
        source = yield self.function.root, own
        fit, spread = self._fit_cells(own, source.error, domain, target)
        found = [self._looked_up(fit, source, spread, target)]
        if found[0].error > target.tolerance:
            found += filter(None, [(yield from self._by_arithmetic(target))])
        # Finer inputs cannot help with a jump, or with a target that has more than 16 bits.
        is_hopeless = found[0].error > target.tolerance * _ZOOMS[-1]
        for zoom in () if is_hopeless or found[-1].error <= target.tolerance else _ZOOMS:
            ends = -zoom * 2**15, zoom * 2**15 - 1
            finer = Encoding(own.inverse_scale * zoom, own.offset * zoom, "i32", *ends)
            fit, spread = self._fit_cells(finer, 1.0, domain, target)
            if fit.error + spread + 0.51 <= target.tolerance:
                source = yield self.function.root, finer
                if source.error > 1:
                    fit, spread = self._fit_cells(finer, source.error, domain, target)
                found.append(self._looked_up(fit, source, spread, target))
                break
        return min(found, key=lambda each: each.error)

    def _fit_cells(
        self, own: Encoding, input_error: float, domain: _Domain, target: Encoding
    ) -> tuple[Fit, float]:
        """The tables, and how far the function can be from the samples that they follow."""
        integers = np.arange(own.low, own.high + 1)
        cells = self._between(own.real(integers - input_error), own.real(integers + input_error))
        bounds = _in_steps(cells, target)
        samples = _middles(bounds, target)
        # The first and last integers also stand for every input that was clipped to them.
        outer = math.ceil(min(input_error, len(integers))) + 1
        spread = max(
            _distance(samples, bounds, target),
            _distance(samples[:outer], domain.below, target),
            _distance(samples[-outer:], domain.above, target),
        )
        return best_fit(samples, own, target, False), spread

    def _domain(self, target: Encoding) -> _Domain:
        """The proved range of a sum is wide. Spend the inputs where the result still changes."""
        edges = cell_edges(self.root.low, self.root.high)
        for _ in range(2):
            bounds = _in_steps(self._between(edges[:-1], edges[1:]), target)
            low, high = (np.clip(each, target.low, target.high) for each in bounds[:2])
            first, below = _flat_start(low, high)
            last, above = _flat_start(low[::-1], high[::-1])
            ends = sorted(np.nan_to_num([edges[first], edges[-1 - last]]).tolist())
            if first == len(low):
                return _Domain(-1.0, 1.0, below, below)
            edges = np.union1d(edges, np.linspace(ends[0], ends[1], 2**11))
        return _Domain(ends[0], ends[1], below, above)

    def _by_arithmetic(self, target: Encoding) -> Asking[Result | None]:
        with suppress(Decline):
            if self.otherwise is not None:
                node, error = yield from self.otherwise.lower(target)
                return Result(node, error + self.otherwise.info.rounding_in_steps(target))
        return None

    def _looked_up(
        self, fit: Fit, source: QuantizedValue, spread: float, target: Encoding
    ) -> Result:
        steps = replace(target, inverse_scale=compact(1), offset=compact(0))
        if target.bits == 8:  # so that the rescale adds the zero point
            steps = replace(steps, offset=compact(target.zero_point or 0))
        found = fit.plan(self.op, source.node)
        found = found._replace(offset=found.offset + steps.offset * found.inverse_scale)
        if target.bits == 8 and len(fit.pieces) == 1:
            # The usual form of a 16-bit table drops its seven fraction bits, and is one op.
            node = rescale(self.op, found.node, 2.0**-7, "i16")
            inverse_scale, offset = found.inverse_scale / 128, found.offset / 128
            found = QuantizedValue(node, inverse_scale, offset, -32768, 32767, 0.5)
        result = requantize(self.op, found, steps)
        return Result(result.node, result.error + fit.error + spread)


def _in_steps(bounds: Intervals, target: Encoding) -> Intervals:
    ends = [each * target.inverse_scale + target.offset for each in bounds[:2]]
    return Intervals(np.minimum(*ends), np.maximum(*ends))


def _middles(bounds: Intervals, target: Encoding) -> Array:
    """What to aim for. Where the function is NaN, that is its value at the nearest other input."""
    width = target.high - target.low
    low, high = (np.clip(each, target.low - width, target.high + width) for each in bounds[:2])
    clipped = np.clip(low, target.low, target.high) + np.clip(high, target.low, target.high)
    is_beyond = (high < target.low) | (low > target.high)
    middles = np.where(is_beyond, low + high, clipped) / 2
    defined = np.flatnonzero(~np.isnan(middles))
    if not defined.size:
        return np.full(middles.shape, float(target.low))
    nearest = np.rint(np.interp(np.arange(middles.size), defined, np.arange(defined.size)))
    return np.asarray(middles[defined[nearest.astype(int)]])


def _distance(samples: Array, bounds: Intervals, target: Encoding) -> float:
    """How far the bounds reach from the samples, in steps."""
    samples, low, high = (np.clip(each, target.low, target.high) for each in (samples, *bounds[:2]))
    return float(np.fmax.reduce(np.fmax(samples - low, high - samples), initial=0))


def _flat_start(low: Array, high: Array) -> tuple[int, Intervals]:
    """How many of the first cells hold nearly one value, and their hull."""
    least, greatest = np.fmin.accumulate(low), np.fmax.accumulate(high)
    count = int(np.count_nonzero(~(greatest - least > _FLAT)))
    hull = (each[count - 1] if count else np.nan for each in (least, greatest))
    return count, Intervals(*map(np.asarray, hull))
