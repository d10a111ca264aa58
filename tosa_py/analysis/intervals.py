"""Interval arithmetic: the range of an op's result, from the ranges of its operands."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import numpy_dtype
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of, integer_range, is_float, shape_of

# A dynamic dim is no longer than this.
_LONGEST_AXIS = 2**31


class Range(NamedTuple):
    """Each element lies in [low, high], or is NaN. The bounds of integers are ints."""

    low: Any
    high: Any
    may_be_nan: bool = False

    @property
    def max_abs(self) -> Any:
        return max(-self.low, self.high)

    @property
    def may_be_infinite(self) -> bool:
        return math.isinf(self.max_abs)

    @property
    def is_finite(self) -> bool:
        return not (self.may_be_nan or self.may_be_infinite)

    @property
    def may_be_zero(self) -> bool:
        return bool(self.low <= 0 <= self.high)

    def clipped(self, low: Any, high: Any) -> Range:
        return self._replace(low=min(max(self.low, low), high), high=min(max(self.high, low), high))

    def rounded(self, element: str) -> Range:
        """Rounding keeps the order of numbers, so the rounded bounds bound the rounded elements."""
        low, high = np.array(self[:2], np.float64).astype(numpy_dtype(element)).astype(np.float64)
        return (
            _ANY_FLOAT if np.isnan([low, high]).any() else Range(float(low), float(high), self[2])
        )


_ANY_FLOAT = Range(-math.inf, math.inf, True)


def type_range(element: str) -> Range:
    if is_float(element):
        return _ANY_FLOAT
    return Range(
        *(integer_range(element) or ((0, 1) if element == "i1" else (-(2**63), 2**63 - 1)))
    )


def hull(*ranges: Range) -> Range:
    lows, highs, nans = zip(*ranges, strict=True)
    return Range(min(lows), max(highs), any(nans))


def _corners(function: Callable[[Any, Any], Any], one: Range, other: Range) -> Range:
    """For a function that takes its extremes where its operands do."""
    corners = [function(a, b) for a in one[:2] for b in other[:2]]
    numbers = [each for each in corners if not math.isnan(each)]
    if not numbers:
        return _ANY_FLOAT
    return Range(min(numbers), max(numbers), one[2] or other[2] or len(numbers) < len(corners))


def _binary(function: Callable[[Any, Any], Any]) -> Callable[..., Range]:
    return lambda op, one, other: _corners(function, one, other)


def _abs(op: Op, x: Range) -> Range:
    return Range(max(x.low, -x.high, 0), x.max_abs, x.may_be_nan)


def _product(one: Range, other: Range) -> Range:
    found = _corners(operator.mul, one, other)
    if any(a.may_be_zero and b.may_be_infinite for a, b in ((one, other), (other, one))):
        return hull(found, Range(0.0, 0.0, True))
    return found


def _mul(op: Op, one: Range, other: Range, shift: Range) -> Range:
    if op.operands[0] == op.operands[1]:
        x = _abs(op, one)
        return Range(x.low * x.low, x.high * x.high, x.may_be_nan)
    return _product(one, other)


def _extreme(op: Op, one: Range, other: Range) -> Range:
    found = _corners(max if op.name == "tosa.maximum" else min, one, other)
    if not ignores_nan(op):
        return found
    unopposed = [a for a, b in ((one, other), (other, one)) if b.may_be_nan]
    return hull(found, *unopposed)._replace(may_be_nan=len(unopposed) == 2)


def _clamp(op: Op, x: Range) -> Range:
    low, high = scalar_attr(op, "min_val"), scalar_attr(op, "max_val")
    found = x.clipped(low, high)
    return Range(low, found.high) if x.may_be_nan and ignores_nan(op) else found


def _approximate(op: Op, *ends: Any, may_be_nan: bool) -> Range:
    """TOSA lets a function be some ulps off, so the bounds move apart, but keep their signs."""
    slack = 1 + (2**-10 if element_of(op.result) in ("f32", "f64") else 2**-4)
    bounds = [float(end) * factor for end in ends for factor in (slack, 1 / slack)]
    return Range(min(bounds), max(bounds), may_be_nan)


def _exp(op: Op, x: Range) -> Range:
    return _approximate(op, *np.exp(x[:2]), may_be_nan=x.may_be_nan)


def _log(op: Op, x: Range) -> Range:
    found = _approximate(op, *np.log(np.maximum(x[:2], 0)), may_be_nan=x.may_be_nan or x.low < 0)
    return found._replace(low=found.low - 2**-10, high=found.high + 2**-10)


def _power(op: Op, x: Range, exponent: Range) -> Range:
    """A base of 0 may be -0, whose odd negative powers are -inf."""
    whole = exponent.low == exponent.high and float(exponent.low).is_integer()
    base = _abs(op, x)
    found = _corners(lambda a, b: np.power(float(a), float(b)), base, exponent)
    found = _approximate(op, *found[:2], may_be_nan=found[2] or (x.low < 0 and not whole))
    is_even = whole and exponent.low % 2 == 0
    keeps_sign = x.low > 0 or is_even or (x.low == 0 and exponent.low >= 0)
    return found if keeps_sign else found._replace(low=-found.high)


def _sum(op: Op, term: Range, count: int) -> Range:
    """Of up to `count` terms in any order. Each addition errs by no more than its smaller term."""
    element = str(scalar_attr(op, "acc_type", element_of(op.result)))
    total = Range(min(term.low, 0) * 2.0 * count, max(term.high, 0) * 2.0 * count)
    total = total.rounded(element) if is_float(element) else total
    cancels = total.low == -math.inf and total.high == math.inf
    return total._replace(may_be_nan=term.may_be_nan or total.may_be_nan or cancels)


def _count(op: Op, operand: int, axes: slice) -> int:
    dims = (shape_of(op.operands[operand]) or (DYNAMIC,) * 6)[axes]
    return math.prod(_LONGEST_AXIS if dim == DYNAMIC else dim for dim in dims)


def _reduce_sum(op: Op, x: Range) -> Range:
    axis = scalar_attr(op, "axis")
    total = _sum(op, x, _count(op, 0, slice(axis, axis + 1)))
    # Terms of one sign add up to no less than one of them.
    return total.clipped(x.low if x.low > 0 else -math.inf, x.high if x.high < 0 else math.inf)


def _contraction(op: Op, x: Range, weight: Range, *others: Range) -> Range:
    if op.name == "tosa.matmul":
        return _sum(op, _product(x, weight), _count(op, 1, slice(1, 2)))
    taps = slice(2) if op.name == "tosa.depthwise_conv2d" else slice(1, None)
    total = _sum(op, _product(hull(x, Range(0.0, 0.0)), weight), _count(op, 1, taps))
    return _corners(operator.add, total, others[0])


def _bounded(low: float, periodic: bool = False) -> Callable[..., Range]:
    return lambda op, x: Range(low, 1.0, not x.is_finite if periodic else x.may_be_nan)


def _shifted(op: Op, x: Range, amount: Range) -> Range | None:
    if amount.low < 0 or amount.high > 63:
        return None
    found = _corners(operator.rshift, x, amount)
    return found._replace(high=found.high + bool(scalar_attr(op, "round")))


def _shifted_left(op: Op, x: Range, amount: Range) -> Range | None:
    return _corners(operator.lshift, x, amount) if 0 <= amount.low <= amount.high < 64 else None


def _quotient(op: Op, x: Range, divisor: Range) -> Range:
    largest = x.max_abs // max(_abs(op, divisor).low, 1)
    return Range(0 if min(x.low, divisor.low) >= 0 else -largest, largest)


def _masked(op: Op, *both: Range) -> Range | None:
    masks = [each.high for each in both if each.low >= 0]
    return Range(0, min(masks)) if masks else None


def _integer_sum(op: Op, x: Range) -> Range:
    axis = scalar_attr(op, "axis")
    count = _count(op, 0, slice(axis, axis + 1))
    return Range(min(x.low, 0) * count, max(x.high, 0) * count)


def _rescaled(
    op: Op, x: Range, multiplier: Range, shift: Range, before: Range, after: Range
) -> Range | None:
    by_type = any(element_of(value).startswith("u") for value in (op.operands[0], op.result))
    if by_type or scalar_attr(op, "input_unsigned") or scalar_attr(op, "output_unsigned"):
        return None
    if shift.low < 0 or shift.high > 63:
        return None
    scaled = _product(_corners(operator.sub, x, before), multiplier)
    # Every rounding mode gives the floor or the ceiling.
    low = _corners(operator.rshift, scaled, shift).low
    high = _corners(lambda a, b: -(-a >> b), scaled, shift).high
    return Range(low + after.low, high + after.high)


_COMMON_RULES: dict[str, Callable[..., Range]] = {
    "tosa.add": _binary(operator.add),
    "tosa.sub": _binary(operator.sub),
    "tosa.maximum": _extreme,
    "tosa.minimum": _extreme,
    "tosa.abs": _abs,
}

#: The caller rounds the bounds to the result's type.
FLOAT_RULES: dict[str, Callable[..., Range]] = {
    **_COMMON_RULES,
    **dict.fromkeys((*CONVOLUTION_OPS, "tosa.matmul"), _contraction),
    **dict.fromkeys(("tosa.tanh", "tosa.erf"), _bounded(-1.0)),
    **dict.fromkeys(("tosa.sin", "tosa.cos"), _bounded(-1.0, periodic=True)),
    "tosa.sigmoid": _bounded(0.0),
    "tosa.mul": _mul,
    "tosa.clamp": _clamp,
    "tosa.cast": lambda op, x: x,
    "tosa.negate": lambda op, x, *zero_points: Range(-x.high, -x.low, x.may_be_nan),
    "tosa.floor": lambda op, x: Range(np.floor(x.low), np.floor(x.high), x.may_be_nan),
    "tosa.ceil": lambda op, x: Range(np.ceil(x.low), np.ceil(x.high), x.may_be_nan),
    "tosa.exp": _exp,
    "tosa.log": _log,
    "tosa.pow": _power,
    "tosa.reciprocal": lambda op, x: _power(op, x, Range(-1.0, -1.0)),
    "tosa.rsqrt": lambda op, x: _power(op, x, Range(-0.5, -0.5)),
    "tosa.reduce_sum": _reduce_sum,
    "tosa.avg_pool2d": lambda op, x, *_: _sum(op, x, math.prod(ints_attr(op, "kernel"))),
    "tosa.resize": lambda op, x, *_: _sum(op, _product(x, Range(0.0, 1.0)), 4),
}

#: None where nothing is known. The caller allows for wrapping.
INTEGER_RULES: dict[str, Callable[..., Range | None]] = {
    **_COMMON_RULES,
    "tosa.mul": lambda op, one, other, shift: None if any(shift) else _product(one, other),
    "tosa.clamp": lambda op, x: None if element_of(op.result).startswith("u") else _clamp(op, x),
    "tosa.cast": lambda op, x: None if element_of(op.result) == "i1" else x,
    "tosa.arithmetic_right_shift": _shifted,
    "tosa.logical_left_shift": _shifted_left,
    "tosa.intdiv": _quotient,
    "tosa.bitwise_and": _masked,
    "tosa.reduce_sum": _integer_sum,
    "tosa.rescale": _rescaled,
}
