"""The reciprocal, inverse root and logarithm of positive i32, with a small relative error.

One table covers a range of a few octaves. A wider range is first shifted left to a mantissa, and
the table's result is shifted back. Each table's error is found by trying every input.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue
from tosa_py.passes.integer.interpolation import interpolated
from tosa_py.passes.integer.plan import PlannedValue, elementwise, lookup, unary, with_number
from tosa_py.passes.integer.rescaling import requantize, rescale

#: Inputs, and the mantissas made of them, are below this.
LIMIT = 2**30
# A table's result is shifted left by this much before it is shifted back.
_SPARE_BITS = 5


class Inverse(NamedTuple):
    """Integers up to `high`, within a factor of `1 ± error` of `numerator / x**(1 / degree)`."""

    node: PlannedValue
    numerator: float
    high: float
    error: float
    #: The part of that error which does not come from rounding the integers themselves.
    mantissa_error: float


def inverse(at: Op, x: PlannedValue, low: int, high: int, degree: int, allowed: float) -> Inverse:
    """For x in [low, high]. It takes the fewest ops that keep to the `allowed` relative error."""
    direct = _inverse_table(at, x, low, high, degree, allowed)
    if direct.error <= allowed or high <= low * 2**degree:
        return direct
    shift, most = normalizing_shift(at, x, degree), (30 - low.bit_length()) // degree
    mantissa = x
    for _ in range(degree):
        mantissa = elementwise(at, "tosa.logical_left_shift", mantissa, shift)
    found = _inverse_table(at, mantissa, LIMIT >> degree, LIMIT, degree, allowed / 2, True)
    back = with_number(at, "tosa.sub", shift, most, first=True)
    lost = 128 if found.node.element == "i16" else 1
    wide = rescale(at, found.node, lost * 2**_SPARE_BITS, "i32")
    node = elementwise(at, "tosa.arithmetic_right_shift", wide, back)
    numerator = found.numerator * 2.0 ** (_SPARE_BITS - most)
    error = found.error + 0.5 * high ** (1 / degree) / numerator
    return Inverse(node, numerator, found.high * 2**_SPARE_BITS, error, found.error)


def normalizing_shift(at: Op, x: PlannedValue, degree: int = 1) -> PlannedValue:
    """Shifting x left by this, `degree` times, puts it in [LIMIT >> degree, LIMIT)."""
    zeros = unary(at, "tosa.clz", x)
    if degree == 1:
        return with_number(at, "tosa.sub", zeros, 2)
    return rescale(at, with_number(at, "tosa.sub", zeros, 3), 0.5, "i32")  # halves round up


def logarithm(at: Op, x: PlannedValue) -> QuantizedValue:
    """The natural logarithm of x in [1, LIMIT)."""
    shift = normalizing_shift(at, x)
    mantissa = elementwise(at, "tosa.logical_left_shift", x, shift)
    steps = 32000 / math.log(2)
    table = _Table(at, mantissa, LIMIT // 2, LIMIT, is_centered=True)
    node, found, ideal = table.of(lambda each: np.log(each / LIMIT) * steps, 0)
    octave = round(math.log(2) * steps * 128)
    node = elementwise(at, "tosa.sub", node, with_number(at, "tosa.mul", shift, octave))
    error = max(largest(found - each) for each in ideal) + 30 * 0.5
    offset = -math.log(LIMIT) * steps * 128
    return QuantizedValue(node, compact(steps * 128), compact(offset), -32 * octave, 2**16, error)


def _inverse_table(
    at: Op,
    x: PlannedValue,
    low: int,
    high: int,
    degree: int,
    allowed: float,
    may_round: bool = False,
) -> Inverse:
    """Offsets before and after the table put all of its 16 bits to use, at an op each.

    With `may_round`, the node may be an i16 that lacks the result's low 7 bits. That is TOSA's
    usual form of a 16-bit table, which a device does in one op.
    """
    for offsets in range(3):
        table = _Table(at, x, low, high, is_centered=offsets > 0)
        least = (low / high) ** (1 / degree)
        top = 32000 if offsets < 2 else 64000 / max(1 - least, 0.25)
        middle = 0 if offsets < 2 else round(top * (1 + least) / 2)
        numerator = top * low ** (1 / degree)
        node, found, ideal = table.of(partial(_inverse_root, numerator, degree), middle)
        error = max(largest(found / each - 1) for each in ideal)
        if may_round and not middle:
            coarse = np.floor(found / 128 + 0.5) * 128
            if (slip := max(largest(coarse / each - 1) for each in ideal)) <= allowed:
                node, found, error = rescale(at, node, 1 / 128, "i16"), coarse, slip
        if error <= allowed:
            break
    return Inverse(node, numerator * 128, float(found.max()), error, error)


def _inverse_root(numerator: float, degree: int, x: Array) -> Array:
    return np.asarray(numerator / x ** (1 / degree))


class _Table:
    """x in [low, high], rounded to the inputs of a 16-bit table."""

    def __init__(self, at: Op, x: PlannedValue, low: int, high: int, is_centered: bool) -> None:
        self.at, self.low, self.high = at, low, high
        inverse_scale = 65000 / max(high - low, high / 8) if is_centered else 32500 / high
        offset = round(-inverse_scale * (low + high) / 2) if is_centered else 0
        self.encoding = Encoding.of(inverse_scale, offset, "i16")
        self.input = requantize(at, QuantizedValue.whole(x, low, high), self.encoding)

    def of(
        self, function: Callable[[Array], Array], middle: int
    ) -> tuple[PlannedValue, Array, list[Array]]:
        """128 times a monotone function: the node, its results, and the ends of their ideals."""
        encoding, error = self.encoding, self.input.error
        knots = np.maximum(encoding.real(np.arange(-(2**15), 2**15 + 1, 128)), self.low / 2)
        entries = np.clip(np.rint(function(knots)) - middle, -32767, 32767)
        first, last = encoding.span(self.low, self.high)
        inputs = np.arange(math.ceil(first - error), math.floor(last + error) + 1)
        ends = [np.clip(encoding.real(inputs + e), self.low, self.high) for e in (-error, error)]
        node = lookup(self.at, self.input.node, entries)
        node = with_number(self.at, "tosa.add", node, middle * 128) if middle else node
        found = interpolated(entries, inputs) + middle * 128
        return node, found, [function(each) * 128 for each in ends]
