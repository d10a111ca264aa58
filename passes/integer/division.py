"""Division, reciprocal and rsqrt, for divisors that span more than a table can follow."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.integer.arithmetic import Product
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result, is_whole
from tosa_py.passes.integer.info import Rounding, ValueInfo
from tosa_py.passes.integer.inverse import LIMIT, inverse, normalizing_shift
from tosa_py.passes.integer.plan import PlannedValue, elementwise, unary, with_number
from tosa_py.passes.integer.planner import Asking, Lowering, Planner, Steps
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.passes.integer.rows import in_i32
from tosa_py.passes.integer.unary import levels
from tosa_py.rewrite.site import Decline

# The float ops' own: a reciprocal may be some ulps off.
_FLOAT_ERROR = 2.0**-20


def _is_on_grid(info: ValueInfo) -> bool:
    """Whether the value is always a whole number of steps."""
    return info.is_narrow and is_whole(info.narrow().offset)


class _Dividing(Lowering):
    """What the lowerings below share."""

    def clipping_magnitude(self, target: Encoding) -> float:
        """The magnitude beyond which the target clips every result."""
        if not target.inverse_scale.all():
            raise Decline("its result is multiplied by 0", op=self.op)
        unclipped = max(largest(target.real(end)) for end in (target.low - 1, target.high + 1))
        return max(min(unclipped, max(-self.info.low, self.info.high)), 1e-30)

    def divisor(self, value: Value) -> Asking[tuple[QuantizedValue, float]]:
        """The divisor in i32, and its least magnitude other than 0 in those steps."""
        info = self.planner.info(value, self.op)
        fine = in_i32(info, info.max_abs, FINE)
        found = yield value, fine
        steps, least = float(fine.inverse_scale), max(info.low, -info.high, 0)
        error = found.error + info.rounding.absolute * steps
        if _is_on_grid(info) and error < 0.99:
            if not least and self._has_negative_zero(value, info):
                raise Decline("its divisor may be -0, which no integer stands for", op=self.op)
            error = info.rounding.absolute * steps
            least = max(least, 1 / float(info.narrow().inverse_scale))
        return found._replace(error=error), float(least * steps)

    def _has_negative_zero(self, value: Value, info: ValueInfo) -> bool:
        if not info.origin:
            return info.exact is not None and bool(info.exact.inverse_scale < 0)
        floats = levels(self.planner, value, info).low
        return bool(np.signbit(floats[floats == 0]).any())

    def signs(self, divisor: QuantizedValue) -> PlannedValue:
        """1 or -1, and 1 for 0."""
        odd = with_number(self.op, "tosa.add", with_number(self.op, "tosa.mul", divisor.node, 2), 1)
        return with_number(
            self.op, "tosa.minimum", with_number(self.op, "tosa.maximum", odd, -1), 1
        )

    def finished(self, found: QuantizedValue, error: Rounding, target: Encoding) -> Result:
        result = requantize(self.op, found._replace(node=self.declared(found.node)), target)
        inexact = self.info._replace(rounding=error).rounding_in_steps(target)
        return Result(result.node, result.error + inexact)


class Reciprocal(_Dividing):
    """reciprocal and rsqrt. It only stands in for a table, which knows the range."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.degree, self.source = 1 + (op.name == "tosa.rsqrt"), planner.info(op.operands[0], op)
        nearest = max(self.source.low, -self.source.high, 0)
        greatest = nearest ** (-1 / self.degree) if nearest > 1e-30 else math.inf
        self.info = ValueInfo(-greatest, greatest, self.source.bits)

    def lower(self, target: Encoding) -> Steps:
        op, degree = self.op, self.degree
        x, least = yield from self.divisor(op.operands[0])
        steps, is_signed = float(x.inverse_scale), degree == 1 and self.source.low < 0
        if is_signed and not least > x.error:
            raise Decline("its divisor may lie on either side of 0", op=op)
        # Every smaller input saturates too.
        low = math.floor(min(steps / self.clipping_magnitude(target) ** degree, FINE) * 0.99)
        if low < 1:
            raise Decline("its divisor may be too close to 0 for i32", op=op)
        node = with_number(
            op, "tosa.maximum", unary(op, "tosa.abs", x.node) if is_signed else x.node, low
        )
        allowed = 0.5 / (target.high - target.low + 1)
        found = inverse(op, node, low, max(math.ceil(x.max_abs), low), degree, allowed)
        node = elementwise(op, "tosa.mul", found.node, self.signs(x)) if is_signed else found.node
        one = compact(found.numerator / steps ** (1 / degree))
        inherited = x.error / max(least - x.error, low) + self.source.rounding.relative
        error = Rounding(found.mantissa_error + inherited * 1.01 + _FLOAT_ERROR)
        scaled = QuantizedValue(node, one, compact(0), -found.high, found.high, 0.5)
        return self.finished(scaled, error, target)


class Quotient(_Dividing):
    """a * reciprocal(b). The dividend is clipped to where the result saturates, and then both are
    shifted left until the divisor has 30 bits."""

    def __init__(self, planner: Planner, op: Op, dividend: Value, divisor: Value) -> None:
        super().__init__(planner, op)
        self.operands, self.product = (dividend, divisor), None
        self.parts = [planner.info(each, op) for each in self.operands]
        self.info = ValueInfo(-math.inf, math.inf, max(each.bits for each in self.parts))
        if all(planner.info(each, op).is_finite for each in (op.operands[0], op.operands[1])):
            self.product = Product(planner, op)
            margin = self.product.info.rounding.at(self.product.info.max_abs)
            low, high = self.product.info.low - margin, self.product.info.high + margin
            self.info = self.info._replace(low=low, high=high)
        else:
            planner.saturated.add(op.result)  # 0 / 0

    def lower(self, target: Encoding) -> Steps:
        with suppress(Decline):
            if self.product is not None:
                node, error = yield from self.product.lower(target)
                error += self.product.info.rounding_in_steps(target)
                if error <= target.tolerance:
                    return Result(node, error)
        op, (dividend, _) = self.op, self.parts
        b, least = yield from self.divisor(self.operands[1])
        if not least > 2 * b.error:
            raise Decline("its divisor may be close to 0, and no Q has rounded it", op=op)
        fine = in_i32(dividend, self.clipping_magnitude(target) * 1.01, float(b.inverse_scale))
        a = yield self.operands[0], replace(fine, low=-FINE, high=FINE)
        is_exact = (
            _is_on_grid(dividend)
            and a.error < 0.99
            and is_whole(fine.inverse_scale / dividend.narrow().inverse_scale)
            and fine.inverse_scale >= dividend.narrow().inverse_scale
        )
        step = 1 / dividend.narrow().inverse_scale if _is_on_grid(dividend) else 0
        nearest = max(dividend.low, -dividend.high, step) - dividend.rounding.absolute
        if b.low <= 0 <= b.high and not nearest * fine.inverse_scale > a.error:
            raise Decline("its divisor may be 0, and its dividend too small to show a sign", op=op)
        size, node = with_number(op, "tosa.maximum", unary(op, "tosa.abs", b.node), 1), a.node
        if b.low < 0:
            node = elementwise(op, "tosa.mul", node, self.signs(b))
        node = elementwise(op, "tosa.minimum", node, size)
        node = elementwise(op, "tosa.maximum", node, with_number(op, "tosa.mul", size, -1))
        shift = normalizing_shift(op, size)
        node, size = (elementwise(op, "tosa.logical_left_shift", x, shift) for x in (node, size))
        found = inverse(op, size, LIMIT // 2, LIMIT, 1, 0.5 / (target.high - target.low + 1))
        drop = math.ceil(math.log2(found.numerator / FINE))
        node, one = elementwise(op, "tosa.mul", node, found.node, drop), found.numerator / 2**drop
        unit = float(b.inverse_scale / fine.inverse_scale)
        slip = (0 if is_exact else a.error) + dividend.rounding.absolute * float(fine.inverse_scale)
        relative = found.error + b.error / (least - b.error) + _FLOAT_ERROR
        relative += sum(each.rounding.relative for each in self.parts)
        scaled = QuantizedValue(node, compact(one / unit), compact(0), -one * 1.1, one * 1.1, 0.5)
        return self.finished(
            scaled, Rounding(relative * 1.01, slip / (least - b.error) * unit), target
        )
