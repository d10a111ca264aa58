"""What is known about a float value: its range, its exact encoding, and its rounding error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import FINE, Encoding, is_whole
from tosa_py.rewrite.site import Decline

#: A product that is smaller than this may be flushed to 0.
UNDERFLOW = 2.0**-126


class Rounding(NamedTuple):
    """The float ops give x within `relative * |x| + absolute`, where exact arithmetic gives x.

    Integer ops follow the exact arithmetic, so this adds to their own error. It shows where a later
    op cancels most of a value: in f32, (x + 1.5 * 2**23) - 1.5 * 2**23 is round(x).
    """

    relative: float = 0.0
    absolute: float = 0.0

    @staticmethod
    def worst(*each: Rounding) -> Rounding:
        return Rounding(*map(max, zip(*each, strict=True)))

    def after(self, op: Op) -> Rounding:
        """With that of the op's result."""
        unit = 2.0**-53 if element_of(op.result) == "f64" else 2.0**-24
        return Rounding(self.relative + unit * (1 + self.relative), self.absolute * (1 + unit))

    def plus(self, absolute: float) -> Rounding:
        return Rounding(self.relative, self.absolute + absolute)

    def summed(self, op: Op, weight: float) -> Rounding:
        """That of a sum of such terms, whose weights add up to at most `weight` in magnitude.

        TOSA leaves the order of a float sum open, so runners differ by the last bits of its terms.
        The bound is therefore against the exact sum, rounded once.
        """
        return Rounding(0.0, self.absolute * weight).after(op)

    def at(self, magnitude: Any) -> Any:
        return self.absolute + (self.relative * np.abs(magnitude) if self.relative else 0.0)


class ValueInfo(NamedTuple):
    #: The range under exact arithmetic. A mask or a pole makes it infinite.
    low: float
    high: float
    #: The bits that would keep its precision over that range.
    bits: int
    #: An encoding that loses nothing.
    exact: Encoding | None = None
    rounding: Rounding = Rounding()
    #: A DQ and the scalings that lead from it to each element, which tell its float bit for bit.
    origin: tuple[Op, ...] = ()
    #: No element lies between these. Those below are masked out, as before a softmax.
    gap: tuple[float, float] | None = None

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def has_one_masked_value(self) -> bool:
        return self.gap is not None and self.low == self.gap[0]

    @property
    def max_abs(self) -> float:
        if not self.is_finite:
            raise Decline("its input may be infinite")
        return max(abs(self.low), abs(self.high), 1e-30)

    @property
    def is_narrow(self) -> bool:
        """Whether `narrow` loses nothing."""
        return self.exact is not None and self.exact.is_uniform and self.exact.bits <= 16

    def rounding_in_steps(self, target: Encoding) -> float:
        """Elements that the target clips anyway do not count."""
        unclipped = np.maximum(*(np.abs(end - target.offset) for end in (target.low, target.high)))
        steps = np.abs(target.inverse_scale)
        magnitude = np.fmin(max(-self.low, self.high) * steps, unclipped * 1.01 + 4)
        return largest(self.rounding.relative * magnitude + self.rounding.absolute * steps)

    def fine(self) -> Encoding:
        """i32 for the whole range."""
        exact = self.exact
        if exact and exact.is_uniform and max(-exact.low, exact.high) <= FINE:
            return Encoding.of(exact.inverse_scale, exact.offset, "i32")
        return Encoding.of(FINE / self.max_abs, 0, "i32")

    def centered(self) -> Encoding:
        """i32 for the whole range, with 0 for 0."""
        fine = self.fine()
        keeps_steps = is_whole(fine.offset) and abs(fine.inverse_scale) * self.max_abs <= FINE
        return Encoding.of(fine.inverse_scale if keeps_steps else FINE / self.max_abs, 0, "i32")

    def narrow(self) -> Encoding:
        """i8 or i16 for the whole range, with one positive scale."""
        exact = self.exact
        if exact is None or not self.is_narrow:
            return self.spread("i16")
        return Encoding.of(exact.inverse_scale, exact.offset, exact.element).rising()

    def with_zero_point(self) -> Encoding:
        """As `narrow`, and an integer stands for 0."""
        narrow = self.narrow()
        return self.spread("i16") if narrow.zero_point is None else narrow

    def spread(self, element: str) -> Encoding:
        """The range and 0 over all of i8 or i16."""
        low, high = min(self.low, 0), max(self.high, 0)
        count = 2 ** int(element[1:])
        # One step is spare, for the rounding of the zero point.
        inverse_scale = (count - 2) / max(high - low, self.max_abs)
        return Encoding.of(inverse_scale, math.ceil(-low * inverse_scale) - count // 2, element)


def joined_gap(parts: Sequence[ValueInfo]) -> tuple[float, float] | None:
    """The `gap` of a value whose elements come from these."""
    if not any(each.gap for each in parts):
        return None
    below, above = zip(*(each.gap or (-math.inf, each.low) for each in parts), strict=True)
    return max(below), min(above)
