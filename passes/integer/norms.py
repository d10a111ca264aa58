"""Layer, RMS, group, instance and L2 norms.

Each is d / sqrt(sum(d * d) + e), times a constant. With d = n * x - sum(x), the mean is subtracted
exactly, so a constant row gives 0 however small e is.

The sum of squares of 8-bit integers fits i32. Any other row is first shifted left until its
greatest element has 30 bits, so that rows of tiny and of huge spread are equally precise.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tosa_py.analysis import norms
from tosa_py.analysis.axes import compact
from tosa_py.ir.handles import Op
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result, is_whole
from tosa_py.passes.integer.info import Rounding, ValueInfo
from tosa_py.passes.integer.inverse import LIMIT, inverse
from tosa_py.passes.integer.plan import PlannedValue, elementwise, unary, with_number
from tosa_py.passes.integer.planner import Asking, Planner, Steps
from tosa_py.passes.integer.rescaling import requantize, rescale
from tosa_py.passes.integer.rows import RowLowering, aim, in_i32
from tosa_py.rewrite.site import Decline


class _Fraction(NamedTuple):
    """The norm, scaled to at most 1, is `numerators / sqrt(squares * unit)`."""

    numerators: PlannedValue
    squares: PlannedValue
    unit: float
    low: int
    high: int
    #: The relative error of `squares`, in rows whose numerators are not all 0.
    error: float
    #: That of the input, as a real number.
    input_error: float = 0.0


class Norm(RowLowering):
    def __init__(self, planner: Planner, op: Op, layer: norms.Norm) -> None:
        super().__init__(planner, op, layer.moves, layer.shape, layer.axes)
        self.layer, self.source = layer, planner.info(layer.input, op)
        if self.source.max_abs**2 * self.length > 1e37:
            raise Decline("its sum of squares could overflow", op=op)
        self.may_be_nan = not (layer.epsilon or layer.least_divisor)
        self.scale = 1.0 if layer.scale is None else layer.scale
        self.shift = 0.0 if layer.shift is None else layer.shift
        #: No element of the bare norm is larger.
        self.max_abs = layer.factor**-0.5
        extent = self.max_abs * np.abs(self.scale)
        low, high = float(np.min(self.shift - extent)), float(np.max(self.shift + extent))
        self.info = ValueInfo(low, high, min(self.source.bits + 8, 24))

    def lower(self, target: Encoding) -> Steps:
        op, wanted = self.op, target.before(self.scale, self.shift)

        def in_steps(relative: float, absolute: float = 0.0) -> float:
            bare = ValueInfo(-self.max_abs, self.max_abs, 0, None, Rounding(relative, absolute))
            return bare.rounding_in_steps(wanted)

        allowed = aim(self.info, target) / max(in_steps(1), 1)
        found = yield from self._by_moments()
        if found is None or found.error > allowed:
            found = yield from self._by_shifting()
        if not found.error < 0.1:
            raise Decline("its sum of squares would not be precise enough in i32", op=op)
        inexact = (1 - found.error) ** -0.5 - 1
        factor = inverse(op, found.squares, found.low, found.high, 2, min(allowed / 3, 1e-3))
        one = factor.numerator * math.sqrt(found.unit)
        shift = max(0, math.ceil(math.log2(one / FINE)))
        node = self.as_result(elementwise(op, "tosa.mul", found.numerators, factor.node, shift))
        one, relative = one / 2**shift, (1 + factor.error) * (1 + inexact) - 1
        high = one * (1 + relative) + 1
        bare = QuantizedValue(node, compact(one / self.max_abs), compact(0), -high, high, 0.5)
        result = requantize(op, bare, wanted)
        return Result(
            result.node, result.error + in_steps(relative, 0) + self._inherited(found, in_steps)
        )

    def _inherited(self, found: _Fraction, in_steps: Callable[[float, float], float]) -> float:
        """What an error in the input does. It matters most where the divisor is least."""
        layer, source = self.layer, self.source
        # Relative rounding is no more than the float sums have of their own.
        error = found.input_error + source.rounding.absolute
        if error < 1e-30:
            return 0.0
        least = max(math.sqrt(layer.epsilon), layer.least_divisor, 1e-30)
        in_divisor = error * math.sqrt(layer.factor * self.length) / least
        if not in_divisor < 0.5:
            return math.inf
        relative = in_divisor / (1 - in_divisor)
        return in_steps(relative, error * (1 + layer.subtracts_mean) / least * (1 + relative))

    def _constants(self, inverse_scale: float) -> tuple[float, float]:
        """What is added to the sum of squares, and its floor, for d in these steps."""
        layer = self.layer
        unit = inverse_scale**2 / layer.factor
        return layer.epsilon * unit, layer.least_divisor**2 * unit

    def _by_moments(self) -> Asking[_Fraction | None]:
        """sum(d * d) = n * (n * sum(x * x) - sum(x)**2), for 8 bits."""
        op, n, centers = self.op, self.length, self.layer.subtracts_mean
        own = self.source.narrow()
        zero_point = 0 if centers else own.zero_point
        if not self.source.is_narrow or own.bits > 8 or zero_point is None:
            return None
        greatest = n * (128 + abs(zero_point)) ** 2
        if greatest >= LIMIT:
            return None
        count = n if centers else 1
        added, floor = (each / count for each in self._constants(float(own.inverse_scale) * count))
        # The sums are scaled by `boost` squared, to 29 bits.
        boost = 2.0 ** math.floor(math.log2(FINE * 1.99 / (greatest * count + added + floor)) / 2)
        if boost < 2**-30:  # epsilon dwarfs the row, and `mul` cannot shift so far
            return None
        narrow = self.as_rows((yield from self.exactly(self.layer.input, own)).node)

        def widened(factor: float = 1.0) -> PlannedValue:
            return rescale(op, narrow, factor, "i32", (zero_point, 0))

        squares = self.reduced("tosa.reduce_sum", elementwise(op, "tosa.mul", widened(), widened()))
        squares, up = rescale(op, squares, count * boost**2, "i32"), max(boost, 1)
        error = 0.5 * (boost < 1) + 2**-31 * FINE * 2 * (count * boost**2 % 1 > 0)
        numerators, unit = widened(), boost**-2
        if centers:
            total = self.reduced("tosa.reduce_sum", widened())
            total = rescale(op, total, up, "i32") if up > 1 else total
            shift = round(2 * math.log2(up / boost))
            squares = elementwise(
                op, "tosa.sub", squares, elementwise(op, "tosa.mul", total, total, shift)
            )
            numerators = elementwise(op, "tosa.sub", widened(n * up), total)
            error, unit = error + 0.5 * (boost < 1), n * unit * up**2
        addend = max(round(added * boost**2), math.ceil(error) + 1)
        squares = with_number(op, "tosa.add", squares, addend)
        low, error = addend - math.ceil(error), error + abs(addend - added * boost**2)
        if floor * boost**2 > low:
            low, error = round(floor * boost**2), max(error, 0.5)
            squares = with_number(op, "tosa.maximum", squares, low)
        least = max(max(n - 1, 1) * centers + (not centers) + added, floor) * boost**2
        high = math.ceil(greatest * count * boost**2) + addend + low
        return _Fraction(numerators, squares, unit, low, high, error / least)

    def _by_shifting(self) -> Asking[_Fraction]:
        op, n, centers, source = self.op, self.length, self.layer.subtracts_mean, self.source
        count = n if centers else 1
        least_divisor = math.sqrt(max(self._constants(1)))
        # The mean takes any offset with it.
        origin = float(source.narrow().real(0)) if centers and source.is_narrow else 0.0
        max_abs = max(abs(source.low - origin), abs(source.high - origin), least_divisor, 1e-30)
        fine = in_i32(source, max_abs, FINE * 1.99 / count).before(1, -origin)
        found = yield self.layer.input, fine
        steps = float(fine.inverse_scale / source.narrow().inverse_scale)
        is_exact = (
            source.is_narrow
            and steps >= 1
            and is_whole(fine.ideal(source.low))
            and found.error < 0.99
        )
        d = self.as_rows(found.node)
        if centers:
            d = elementwise(
                op,
                "tosa.sub",
                with_number(op, "tosa.mul", d, n),
                self.reduced("tosa.reduce_sum", d),
            )
        added, floor = self._constants(float(fine.inverse_scale) * count)
        roots = max(round(math.sqrt(added)), 1), round(math.sqrt(floor))
        zeros = rescale(op, unary(op, "tosa.clz", unary(op, "tosa.abs", d)), 1, "i8")
        zeros = rescale(op, self.reduced("tosa.reduce_min", zeros), 1, "i32")
        zeros = with_number(op, "tosa.minimum", zeros, 32 - max(roots).bit_length())
        shift = with_number(op, "tosa.sub", zeros, 2)
        d, bits = elementwise(op, "tosa.logical_left_shift", d, shift), (n + 1).bit_length()

        def square(x: PlannedValue) -> PlannedValue:
            """Over 2**(30 + bits), within 0.5 + 2**-(bits + 1)."""
            product = elementwise(op, "tosa.mul", x, x, 30)
            return with_number(op, "tosa.arithmetic_right_shift", product, bits)

        # Rounding each square costs little in a short row.
        if n <= 128:
            squares, rounding = self.reduced("tosa.reduce_sum", square(d)), (n + 2) / 2
        else:
            squares, rounding = self.wide_sum(elementwise(op, "tosa.mul", d, d, 30), bits)
            rounding += 1.1  # of all the squares, and of epsilon's
        for name, root in zip(("tosa.add", "tosa.maximum"), roots, strict=True):
            if root:
                term = with_number(op, "tosa.logical_left_shift", shift, root, first=True)
                squares = elementwise(op, name, squares, square(term))
        low = 2 ** (28 - bits)
        least = steps**2 * (n * (n - 1) if centers else 1) if is_exact else 0
        slip = max(abs(roots[0] ** 2 - added), abs(roots[1] ** 2 - floor))
        error = slip / max(least + added, floor, 1e-30) + rounding / low
        input_error = 0.0 if is_exact else found.error / float(fine.inverse_scale)
        low -= math.floor(rounding) if n > 128 else 1
        return _Fraction(d, squares, 2.0 ** (30 + bits), low, LIMIT - 1, error, input_error)
