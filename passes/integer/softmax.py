"""Softmax and log-softmax.

The row's maximum is subtracted, a 16-bit table gives the exponentials, and their sum is inverted.
A table is too coarse for the many small terms of a long row. So it may hold a square or fourth
root of each term, which is then squared. The cheapest form that meets the aim is taken.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis import softmax
from tosa_py.analysis.axes import compact
from tosa_py.forms.masks import ERASING, MASK_DEPTH
from tosa_py.forms.precision import WHOLE_FACTOR
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.integer.arithmetic import combined, with_raised_mask
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result
from tosa_py.passes.integer.info import Rounding, ValueInfo
from tosa_py.passes.integer.interpolation import interpolated
from tosa_py.passes.integer.inverse import LIMIT, inverse, logarithm
from tosa_py.passes.integer.plan import PlannedValue, elementwise, lookup, with_number
from tosa_py.passes.integer.planner import Asking, Planner, Steps, ranked
from tosa_py.passes.integer.rescaling import requantize, rescale
from tosa_py.passes.integer.rows import RowLowering, aim, in_i32, layer_tolerance
from tosa_py.rewrite.site import Decline

#: For probabilities that a matmul reads with no Q between.
PROBABILITIES = Encoding(compact(2**15 - 1), compact(0), "i16", 0, 2**15 - 1)
# The squarings, and the offsets that put all 16 bits to use: of the inputs, then of the entries.
_FORMS = ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2))


class _Logits(NamedTuple):
    """x - max(x) in i32. The maximum is off by up to `slack`, which softmax does not notice."""

    values: PlannedValue
    maxima: PlannedValue
    inverse_scale: float
    span: float
    slack: float
    #: Of each logit, as a real number.
    error: float
    #: The distance between logits that can occur, in steps; 0 if any can.
    grid: int


class _Powers(NamedTuple):
    """Integers that are `one * exp(d)`, off by `relative` of that plus `absolute * one`."""

    node: PlannedValue
    one: float
    high: int
    relative: Array
    absolute: Array


class Softmax(RowLowering):
    def __init__(self, planner: Planner, op: Op, layer: softmax.Softmax, is_rounded: bool) -> None:
        super().__init__(planner, op, layer.moves, ranked(op.result, op), layer.axes)
        self.layer, source = layer, planner.info(layer.input, op)
        can_raise = source.gap is None and layer.subtracts_max and not layer.is_log
        self.raised = with_raised_mask(planner, layer.input, op) if can_raise else None
        self.source = self.raised.info if self.raised else _with_usable_gap(source)
        self.masked_high, self.low = self.source.gap or (-math.inf, self.source.low)
        self.low = min(self.low, self.source.high)
        if not (math.isfinite(self.low) and math.isfinite(self.source.high)):
            raise Decline("its input may be infinite", op=op)
        if not layer.subtracts_max and not -80 < self.low <= self.source.high < 70:
            raise Decline("it subtracts no maximum, and its exponentials could overflow", op=op)
        if self.source.gap is not None:  # a row may be masked throughout
            is_unguarded = self.source.low == -math.inf and not layer.zeroes_masked_rows
            self.may_be_nan = is_unguarded or not layer.subtracts_max
        self.info = ValueInfo(0.0, 1.0, self.source.bits)
        if layer.is_log:
            least = self.source.low - self.source.high - math.log(self.length)
            self.info = ValueInfo(least, 0.0, self.source.bits)
        elif is_rounded:
            self.info = ValueInfo(0.0, 1.0, self.source.bits, PROBABILITIES)

    def lower(self, target: Encoding) -> Steps:
        if self.layer.is_log:
            return (yield from self._logarithms(target))
        if self.info.exact is None:
            return (yield from self._probabilities(target))
        if target.key != PROBABILITIES.key:
            return (yield from self.by_way_of(PROBABILITIES, target))
        node, error = yield from self._probabilities(target)
        if not error < layer_tolerance(self.info, target):
            raise Decline(f"integer ops could be off by {error:.3g} of 32,767 steps", op=self.op)
        return Result(node, 0.0)

    def _probabilities(self, target: Encoding) -> Steps:
        op, n = self.op, self.length
        logits = yield from self._logits(MASK_DEPTH)
        # Probabilities above `ceiling` are clipped, so errors need to be small only up to there.
        steps = max(largest(target.inverse_scale), 1.0)
        ceiling = min(
            self.info._replace(rounding=Rounding(1.0)).rounding_in_steps(target) / steps, 1
        )
        ceiling, allowed = max(ceiling, 1 / steps), aim(self.info, target) / steps
        found = []
        for form in _FORMS:
            powers = self._powers(logits, *form, math.log(8 * (n * ceiling + 1) / allowed))
            r, a = powers.relative, powers.absolute * math.exp(logits.slack)
            # Errors that a term shares with the sum cancel: p(1 - p) is at most 1/4.
            bounds = 2 * r * min(ceiling, 0.25) + a * (1 + ceiling * n)
            bounds = np.where(r + n * a < 0.5, bounds / (1 - r - n * a), np.inf)
            found.append((float(bounds.min()), powers))
            if found[-1][0] <= 0.7 * allowed:
                break
        error, powers = min(found, key=lambda each: each[0])
        total, low, high, drop, slip = self._total(logits, powers)
        factor = inverse(
            op, total, low, high, 1, max(allowed - error, allowed / 4) / ceiling - slip
        )
        shift = max(0, math.ceil(math.log2(factor.numerator * drop / FINE)))
        product = self.as_result(elementwise(op, "tosa.mul", powers.node, factor.node, shift))
        one, relative = factor.numerator * drop / 2**shift, (1 + factor.error) * (1 + slip) - 1
        scaled = QuantizedValue(product, compact(one), compact(0), 0, one * (1 + relative) + 1, 0.5)
        result = requantize(op, scaled, target)
        return Result(result.node, result.error + (error + (ceiling + error) * relative) * steps)

    def _logarithms(self, target: Encoding) -> Steps:
        op, n = self.op, self.length
        if not target.inverse_scale.all():  # such as under one-hot labels
            return (yield from self.by_way_of(self.info.fine(), target))
        if target.element == "i32":
            target = target.only(self.info.low, self.info.high)
        steps = max(largest(target.inverse_scale), 1e-3)
        deepest = max(largest(target.real(end)) for end in (target.low, target.high))
        logits = yield from self._logits(MASK_DEPTH + deepest)
        allowed, found = aim(self.info, target) / steps, []
        for form in _FORMS:
            powers = self._powers(logits, *form, math.log(8 * n / min(allowed, 0.1)))
            bounds = powers.relative + n * powers.absolute * math.exp(logits.slack)
            found.append((float(bounds.min()), powers))
            if found[-1][0] <= 0.7 * allowed:
                break
        error, powers = min(found, key=lambda each: each[0])
        total, _, _, drop, slip = self._total(logits, powers)
        log = logarithm(op, total)
        log = log._replace(offset=log.offset + math.log(powers.one / drop) * log.inverse_scale)
        span = logits.span * logits.inverse_scale
        shifted = elementwise(op, "tosa.sub", logits.values, logits.maxima)
        distance = QuantizedValue(
            shifted, compact(logits.inverse_scale), compact(0), -span, span, 0
        )
        common = Encoding.of(min(logits.inverse_scale, FINE / 64), 0, "i32")
        terms = []
        for term, high in ((distance, span), (log, FINE)):
            node, slack = requantize(op, term, common)
            terms.append(QuantizedValue(node, common.inverse_scale, compact(0), -high, high, slack))
        difference = combined(op, "tosa.sub", *terms)
        result = requantize(op, difference._replace(node=self.as_result(difference.node)), target)
        error = -math.log(max(1 - error - slip, 1e-9)) + logits.error
        return Result(result.node, result.error + error * steps)

    def _logits(self, depth: float) -> Asking[_Logits]:
        op, source, is_masked = self.op, self.source, self.source.gap is not None
        floor = self.low - depth * is_masked
        span, noise = source.high - floor, source.rounding.at(max(-self.low, source.high))
        if source.is_narrow and not is_masked:
            own = source.narrow()
            narrow = self.as_rows((yield from self.exactly(self.layer.input, own)).node)
            grid = min(2 ** (24 - own.bits), WHOLE_FACTOR)
            values, maxima = (
                rescale(op, each, grid, "i32")
                for each in (narrow, self.reduced("tosa.reduce_max", narrow))
            )
            return _Logits(values, maxima, float(own.inverse_scale) * grid, span, 0, noise, grid)
        max_abs = max(-floor, source.high, 1e-30)
        fine = in_i32(source, max_abs, FINE / 2).only(floor, source.high)
        found = (
            (yield from self.raised.lower(fine)) if self.raised else (yield self.layer.input, fine)
        )
        values, inverse_scale = self.as_rows(found.node), float(fine.inverse_scale)
        # A rough maximum does as well, and every device has one of i16.
        coarse = 2.0 ** math.ceil(math.log2((max_abs * inverse_scale + 2) / 32000))
        maxima = self.reduced("tosa.reduce_max", rescale(op, values, 1 / coarse, "i16"))
        maxima = rescale(op, maxima, coarse, "i32")
        if is_masked and self.masked_high == -math.inf:
            maxima = with_number(op, "tosa.maximum", maxima, math.floor(self.low * inverse_scale))
        error = found.error / inverse_scale + noise
        slack = coarse / 2 / inverse_scale + error
        if not slack < 2:
            raise Decline("its inputs could lie too far apart for 16 bits", op=op)
        return _Logits(values, maxima, inverse_scale, span + 2 * slack, slack, error, 0)

    def _powers(self, logits: _Logits, squarings: int, offsets: int, depth: float) -> _Powers:
        """Exponentials down to `exp(-depth)`. Those below are 0."""
        op, root, slack = self.op, 2**squarings, logits.slack
        depth = min(max(depth, 1), MASK_DEPTH - 8, logits.span + 1e-3) + 2 * slack
        ratio = (2**16 if offsets else 2**15) * 0.98 / (depth + slack) / logits.inverse_scale
        is_exact = ratio * logits.grid >= 1
        ratio = math.floor(ratio * logits.grid) / logits.grid if is_exact else ratio
        if logits.span * logits.inverse_scale * ratio >= FINE:
            raise Decline("its inputs could lie too far apart for i32", op=op)
        per_unit, maxima = logits.inverse_scale * ratio, logits.maxima
        lift = math.floor((32700 - slack * per_unit) / ratio) if offsets else 0
        # Logits for which that could overflow lie so close together that they need no lift.
        lift *= lift < FINE
        maxima = with_number(op, "tosa.sub", maxima, lift) if lift else maxima
        inputs = rescale(op, elementwise(op, "tosa.sub", logits.values, maxima), ratio, "i16")
        rounding = 1e-3 + (abs(lift * ratio - round(lift * ratio)) if is_exact else 0.5)

        def real(steps: Array) -> Array:
            return np.asarray((steps - lift * ratio) / per_unit)

        spacing = 128 / per_unit / root
        middle = 32767 * (offsets > 1)
        top = (32700 + middle) / math.exp(slack / root + spacing)
        exponents = np.minimum(real(np.arange(-(2**15), 2**15 + 1, 128)) / root, 12)
        # Chords lie above the curve, by a factor that this halves.
        entries = np.rint(top * np.exp(exponents) * (1 - spacing**2 / 16))
        entries = np.minimum(entries, 32767 + middle)
        entries[0] = 0
        steps = np.arange(-(2**15), min(math.ceil(lift * ratio + slack * per_unit) + 2, 2**15))
        steps = steps[(real(steps + 1) >= -logits.span) | (steps == -(2**15))]
        node, found = lookup(op, inputs, entries - middle), interpolated(entries, steps)
        node, one = with_number(op, "tosa.add", node, middle * 128) if middle else node, top * 128
        for _ in range(squarings):
            shift = math.ceil(math.log2(found.max() ** 2 / (LIMIT - 1)))
            node = elementwise(op, "tosa.mul", node, node, shift)
            found, one = np.floor(found**2 / 2**shift + 0.5), one**2 / 2**shift
        least = np.exp(real(steps - rounding) - logits.error)
        greatest = np.exp(real(steps + rounding) + logits.error)
        least[0] = 0  # all that saturates
        if real(steps[0] + 1) < -logits.span:
            found, least, greatest = found[1:], least[1:], greatest[1:]
        relative = np.geomspace(1e-5, 0.1, 21)
        over, under = found / one - least, greatest - found / one
        absolute = [
            max(0, (over - r * least).max(), (under - r * greatest).max()) for r in relative
        ]
        return _Powers(node, one, int(found.max()), relative, np.array(absolute))

    def _total(self, logits: _Logits, powers: _Powers) -> tuple[PlannedValue, int, int, int, float]:
        """The sum of each row over `drop`: the node, its range, `drop` and its relative error."""
        bits = max(0, (powers.high * self.length).bit_length() - 30)
        if bits:
            total, error = self.wide_sum(powers.node, bits)
        else:
            total, error = self.reduced("tosa.reduce_sum", powers.node), 0.0
        # The greatest term is at least this.
        least = math.exp(-logits.slack) * (1 - powers.relative) - powers.absolute
        low = max(math.floor(least.max() * powers.one / 2**bits - error), 1)
        if self.source.gap is not None or low == 1:
            total = with_number(self.op, "tosa.maximum", total, low)
        high = min((powers.high * self.length >> bits) + math.ceil(error) + 1, LIMIT - 1)
        return total, low, max(high, low), 2**bits, error / low


def _with_usable_gap(logits: ValueInfo) -> ValueInfo:
    """Masked logits all get one value. Where that would change a row, they count as any others."""
    if logits.gap is None:
        return logits
    masked, least = logits.gap
    is_flat = masked <= ERASING or logits.has_one_masked_value
    is_deep = masked <= min(least, logits.high) - MASK_DEPTH
    return logits if is_flat and is_deep else logits._replace(gap=None)
