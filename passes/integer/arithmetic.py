"""Lowerings of elementwise arithmetic and sums."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.analysis.unary import keeps_shape
from tosa_py.forms.masks import DEEPEST_KEEPING, ERASING, MASK_DEPTH
from tosa_py.forms.precision import SUM_FACTOR, WHOLE_FACTOR
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result, is_whole
from tosa_py.passes.integer.info import UNDERFLOW, Rounding, ValueInfo
from tosa_py.passes.integer.plan import elementwise
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, ranked
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.rewrite.site import Decline


def binary(planner: Planner, op: Op) -> Lowering:
    """add, sub, mul, maximum and minimum."""
    one, other = operands(op)[:2]
    in_general = Product if op.name == "tosa.mul" else Aligned
    # Of two constants, the one with a lowering is a weight.
    if one in planner.constants and (other not in planner.constants or other in planner.lowerings):
        variable, fixed = other, one
    elif other in planner.constants:
        variable, fixed = one, other
    else:
        return in_general(planner, op)
    is_masked = planner.info(variable, op).gap is not None
    if not keeps_shape(op, variable):
        return in_general(planner, op)
    if op.name in ("tosa.maximum", "tosa.minimum"):
        bound = planner.constants.numbers(fixed)
        if bound is None or (bound := compact(bound)).ndim:
            return in_general(planner, op)
        bounds = (
            (float(bound), math.inf) if op.name == "tosa.maximum" else (-math.inf, float(bound))
        )
        return Clamp(planner, op, variable, *bounds)
    numbers = compact(planner.numbers(fixed, op))
    if not np.isfinite(numbers).all() or (op.name == "tosa.add" and numbers.min() <= ERASING):
        return in_general(planner, op)
    if is_masked and numbers.ndim and op.name == "tosa.add":
        return in_general(planner, op)  # an encoding for each element would span the mask's depth
    if op.name == "tosa.mul":
        parts = [planner.info(each, op) for each in (variable, fixed)]
        is_narrow = numbers.ndim and all(
            each.is_narrow and each.narrow().zero_point is not None for each in parts
        )
        return (NarrowScaling if is_narrow else AffineLowering)(planner, op, variable, numbers, 0)
    if op.name == "tosa.add":
        return AffineLowering(planner, op, variable, 1, numbers)
    return AffineLowering(
        planner, op, variable, *((1, -numbers) if variable == one else (-1, numbers))
    )


def clamp(planner: Planner, op: Op) -> Lowering:
    return Clamp(
        planner, op, op.operands[0], scalar_attr(op, "min_val"), scalar_attr(op, "max_val")
    )


class AffineLowering(Lowering):
    """x * factor + addend, for constants. It takes no op: it changes what x is asked for."""

    def __init__(self, planner: Planner, op: Op, input_: Value, factor: Any, addend: Any) -> None:
        super().__init__(planner, op)
        self.input, self.factor, self.addend = input_, factor, addend
        source = planner.info(input_, op)
        ends = source.low * factor + addend, source.high * factor + addend
        exact = None
        if source.exact is not None and np.all(factor):
            exact = source.exact.before(1 / factor, -addend / factor)
        low, high = float(np.minimum(*ends).min()), float(np.maximum(*ends).max())
        relative, absolute = source.rounding
        absolute = absolute * largest(factor) + relative * largest(addend) + UNDERFLOW
        is_plain = not (np.ndim(factor) or np.ndim(addend)) and 0 < len(source.origin) < 32
        origin = (*source.origin, op) if is_plain else ()
        rounding = Rounding(relative, absolute).after(op)
        gap = None
        if source.gap and np.all(factor > 0):
            below, above = (end * factor + addend for end in source.gap)
            gap = float(np.max(below)), float(np.min(above))
        self.info = ValueInfo(low, high, source.bits, exact, rounding, origin, gap)

    def lower(self, target: Encoding) -> Steps:
        source = yield self.input, target.before(self.factor, self.addend)
        return Result(source.node, source.error)


class NarrowScaling(AffineLowering):
    """A DQ times a quantized constant: a product of narrow integers, and one rescale."""

    def lower(self, target: Encoding) -> Steps:
        if self.input in self.planner.constants or not target.is_uniform:
            return (yield from super().lower(target))
        node, error = yield from Product(self.planner, self.op).lower(target)
        # This lowering stands for the constant's floats, and the product for its exact values.
        inexact = self.info._replace(rounding=Rounding(2.0**-22))
        return Result(node, error + inexact.rounding_in_steps(target))


class Clamp(Lowering):
    """It narrows the range that its input is asked for."""

    def __init__(self, planner: Planner, op: Op, input_: Value, low: float, high: float) -> None:
        super().__init__(planner, op)
        if not low <= high:
            raise Decline("its bounds are not in order", op=op)
        source = planner.info(input_, op)
        least, greatest = (min(max(each, low), high) for each in (source.low, source.high))
        self.input = input_
        # Bounds that the input cannot pass are left out: they may be off the grid, or 3e38.
        self.bounds = (
            low if low > source.low else -math.inf,
            high if high < source.high else math.inf,
        )
        exact, error = (source.exact and self._narrowed(source.exact)) or (None, 0.0)
        if exact is not None and (
            error > 1e-7 or not source.low <= least <= greatest <= source.high
        ):
            exact = None
        # A bound that is a little off the grid differs from the integer that stands for it.
        slip = largest(error / exact.inverse_scale) if exact else 0.0
        gap = source.gap and (max(source.gap[0], low), source.gap[1])
        gap = gap if gap and gap[0] < gap[1] <= high else None
        rounding = source.rounding.plus(slip)
        self.info = ValueInfo(least, greatest, source.bits, exact, rounding, gap=gap)

    def _narrowed(self, target: Encoding) -> tuple[Encoding, float] | None:
        """The target with the bounds in its range, and how far rounding moves them."""
        if not target.inverse_scale.all():
            return None
        ends = [target.ideal(each) for each in self.bounds]
        low, high = compact(np.minimum(*ends)), compact(np.maximum(*ends))
        if np.ptp(np.rint(low)) or np.ptp(np.rint(high)):
            return None
        least, greatest = int(np.rint(low).min()), int(np.rint(high).min())
        error = max(largest(low - least), largest(high - greatest))
        return replace(target, low=least, high=greatest), error

    def lower(self, target: Encoding) -> Steps:
        exact = self.info.exact
        if exact is not None and exact.is_uniform and exact.bits < target.bits:
            return (yield from self.by_way_of(exact, target))
        narrowed = self._narrowed(target)
        if narrowed is None:
            return (yield from self.by_way_of(self.info.fine(), target))
        wanted, error = narrowed
        if wanted.element == "i32":
            wanted = wanted.only(self.info.low, self.info.high)
        source = yield self.input, wanted
        return Result(source.node, max(source.error, error))


class _OfTwo(Lowering):
    def __init__(
        self,
        planner: Planner,
        op: Op,
        name: str = "",
        values: Sequence[Value] = (),
        parts: Sequence[ValueInfo] = (),
    ) -> None:
        """`name` and `values` are the op's own, unless it only amounts to such an op.

        With `parts`, the values are first clipped to the ranges of those.
        """
        super().__init__(planner, op)
        self.name, self.values = name or op.name, values or operands(op)[:2]
        self.parts = one, other = parts or [planner.info(each, op) for each in self.values]
        self.clips = bool(parts)
        low, high = _range_of(self.name, one, other)
        rounding, gap = self._rounding(one, other), None
        if self.name == "tosa.add" and (one.gap or other.gap):
            (a, b), (c, d) = (each.gap or (-math.inf, each.low) for each in self.parts)
            gap = (max(a + other.high, c + one.high), b + d) if max(a, c) <= ERASING else None
        self.info = ValueInfo(low, high, max(one.bits, other.bits), None, rounding, gap=gap)

    def _rounding(self, one: ValueInfo, other: ValueInfo) -> Rounding:
        (r, a), (s, b) = one.rounding, other.rounding
        if self.name == "tosa.mul":
            absolute = a * (other.max_abs * (1 + s) + b) + b * one.max_abs * (1 + r)
            return Rounding(r + s + r * s, absolute + UNDERFLOW).after(self.op)
        if self.name in ("tosa.maximum", "tosa.minimum"):
            return Rounding.worst(one.rounding, other.rounding)
        # The operands can cancel up to the greater of what they have of opposite signs.
        if self.name == "tosa.sub":
            other = other._replace(low=-other.high, high=-other.low)
        cancelled = max(min(one.high, -other.low), min(-one.low, other.high), 0)
        return Rounding(max(r, s), a + b + (r + s) * cancelled).after(self.op)


class Aligned(_OfTwo):
    """add, sub, maximum or minimum, with both operands in i32 at one fine scale."""

    def lower(self, target: Encoding) -> Steps:
        is_linear, parts = self.name in ("tosa.add", "tosa.sub"), self.parts
        if self.info.gap and target.inverse_scale.all():
            # A masked operand need only be low enough for the sum to saturate.
            floor = min(float(target.real(end).min()) for end in (target.low - 1, target.high + 1))
            parts = [
                each._replace(low=min(max(each.low, floor - other.high), each.high))
                for each, other in (parts, parts[::-1])
            ]
        # A 16-bit zero point stays in its operand, and one add removes both from the sum.
        origins = [_wide_origin(each) if is_linear else 0.0 for each in parts]
        max_abs = sum(each.max_abs for each in parts) + sum(map(abs, origins))
        inverse_scale = (is_linear and _scale_of_narrow_sum(parts, target)) or FINE / 2 / max_abs
        terms, inherited = [], 0.0
        can_round_first = target.bits == 8 and target.is_uniform and target.inverse_scale > 0
        if can_round_first and not is_linear:
            max_abs = max(
                max_abs, *(largest(target.real(end)) for end in (target.low, target.high))
            )
            inverse_scale = FINE / 2 / max_abs
        for value, origin, part in zip(self.values, origins, parts, strict=True):
            wanted = Encoding.of(inverse_scale, -origin * inverse_scale, "i32")
            wanted = wanted.only(part.low, part.high) if self.info.gap or self.clips else wanted
            if is_linear or part.is_narrow or not can_round_first:
                terms.append((yield value, wanted))
                continue
            # Rounding keeps the order. So this operand can be narrow too.
            rounded = yield value, target
            node, error = requantize(self.op, rounded._replace(error=0.0), wanted)
            terms.append(
                QuantizedValue(node, wanted.inverse_scale, wanted.offset, -FINE, FINE, error)
            )
            inherited = max(inherited, rounded.error)
        total = combined(self.op, self.name, *terms)
        result = requantize(self.op, total._replace(node=self.declared(total.node)), target)
        # An operand that was rounded first passes the last rounding unchanged, or is outdone there.
        add = max if result.error < 0.99 else operator.add
        return Result(result.node, add(result.error, inherited))


def with_raised_mask(planner: Planner, value: Value, at: Op) -> Aligned | None:
    """For `value` = logits + mask, a sum with the same softmax whose mask is less deep.

    The masked logits keep their distances, which decide a row that is masked throughout.
    """
    op = producer(value)
    if op is None or op.name != "tosa.add" or value not in planner.lowerings:
        return None
    parts = [planner.info(each, op) for each in operands(op)]
    for index, (mask, other) in enumerate((parts, parts[::-1])):
        if mask.gap and mask.has_one_masked_value and not other.gap and other.is_finite:
            floor = mask.gap[1] - (other.high - other.low) - MASK_DEPTH
            if DEEPEST_KEEPING < mask.low < floor < math.inf:
                parts[index] = mask._replace(low=floor, exact=None, gap=None)
                raised = Aligned(planner, op, parts=parts)
                raised.op = at  # its ops go before the softmax, which asks for the operands
                return raised
    return None


def _scale_of_narrow_sum(parts: Sequence[ValueInfo], target: Encoding) -> float | None:
    """For two 8-bit terms, an inverse scale that needs no more bits than the result does."""
    grids = [each.exact for each in parts if each.exact and each.exact.is_uniform]
    if [each.bits for each in grids] != [8, 8] or target.bits > 16:
        return None
    coarse, fine = sorted(largest(each.inverse_scale) for each in grids)
    inverse_scale = coarse * (WHOLE_FACTOR if coarse == fine else SUM_FACTOR)
    fits = inverse_scale * sum(each.max_abs for each in parts) <= FINE
    return (
        inverse_scale if fits and inverse_scale >= 2**10 * largest(target.inverse_scale) else None
    )


def _wide_origin(info: ValueInfo) -> float:
    """The real number that a 16-bit value stores as 0."""
    exact = info.exact
    if exact is None or not exact.is_uniform or exact.bits != 16:
        return 0.0
    return float(exact.real(0))


def _range_of(
    name: str, one: ValueInfo | QuantizedValue, other: ValueInfo | QuantizedValue
) -> Sequence[Any]:
    if name == "tosa.add":
        return one.low + other.low, one.high + other.high
    if name == "tosa.sub":
        return one.low - other.high, one.high - other.low
    if name == "tosa.mul":
        corners = [x * y for x in (one.low, one.high) for y in (other.low, other.high)]
        return min(corners), max(corners)
    pick = max if name == "tosa.maximum" else min
    return pick(one.low, other.low), pick(one.high, other.high)


def combined(at: Op, name: str, one: QuantizedValue, other: QuantizedValue) -> QuantizedValue:
    """An op of `Aligned` on two i32 tensors that have the same inverse_scale."""
    node = elementwise(at, name, one.node, other.node)
    offset: Array = one.offset + {"tosa.add": 1, "tosa.sub": -1}.get(name, 0) * other.offset
    low, high = _range_of(name, one, other)
    return QuantizedValue(node, one.inverse_scale, offset, low, high, one.error + other.error)


class Product(_OfTwo):
    """mul, with both operands in i32 and without their zero points."""

    def lower(self, target: Encoding) -> Steps:
        one = yield self.op.operands[0], self.parts[0].centered()
        other = yield self.op.operands[1], self.parts[1].centered()
        shift = max(0, math.frexp(one.max_abs * other.max_abs)[1] - 30)
        node = self.declared(elementwise(self.op, "tosa.mul", one.node, other.node, shift))
        error = one.error * (other.max_abs + other.error) + other.error * one.max_abs
        low, high = (each / 2**shift for each in _range_of(self.op.name, one, other))
        rounding = 0.5 if shift else 0.0
        inverse_scale, error = (
            one.inverse_scale * other.inverse_scale / 2**shift,
            error / 2**shift + rounding,
        )
        product = QuantizedValue(
            node, inverse_scale, compact(0), low - rounding, high + rounding, float(error)
        )
        return requantize(self.op, product, target)


class ReduceSum(Lowering):
    """With the `mul` that follows it, a mean."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        source = planner.info(op.operands[0], op)
        self.count = count = ranked(op.operands[0], op)[scalar_attr(op, "axis")]
        if count == DYNAMIC:
            raise Decline("the number of terms is dynamic, so the sum could overflow", op=op)
        low, high = source.low * count, source.high * count
        self.terms, exact = Encoding.of(FINE / count / source.max_abs, 0, "i32"), None
        if source.exact is not None and source.exact.is_uniform:
            # A rescale subtracts an 8-bit zero point for free; any other goes from the sum.
            own = source.centered() if source.exact.bits == 8 else source.fine()
            ends = own.span(source.low, source.high)
            keeps_steps = own.inverse_scale == source.exact.inverse_scale
            if keeps_steps and largest(ends) * count <= FINE and is_whole(ends):
                self.terms = own
                exact = Encoding.of(own.inverse_scale, own.offset * count, "i32")
                exact = replace(exact, low=round(ends[0]) * count, high=round(ends[1]) * count)
        self.info = ValueInfo(low, high, source.bits, exact, source.rounding.summed(op, count))

    def lower(self, target: Encoding) -> Steps:
        terms = yield self.op.operands[0], self.terms
        node = self.like([terms.node], "i32")
        total = QuantizedValue(
            node, terms.inverse_scale, *(each * self.count for each in terms[2:])
        )
        return requantize(self.op, total, target)
