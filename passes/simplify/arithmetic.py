"""Arithmetic that does nothing, or that fewer ops do as well."""

from __future__ import annotations

import math
from itertools import accumulate

import numpy as np

from tosa_py.ir.constants import distinct
from tosa_py.ir.handles import Value
from tosa_py.ir.types import integer_range, is_float, with_dim
from tosa_py.passes.simplify.storage import SMALL_GROWTH, replacement
from tosa_py.passes.simplify.survey import SIGNLESS_ZERO
from tosa_py.rewrite.matching import as_result, covers, dims, given, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

ARITHMETIC = PatternSet()

# Op -> the second operand that leaves the first as it is.
_NEUTRAL = {
    **dict.fromkeys(("add", "sub", "bitwise_or", "bitwise_xor", "logical_or", "logical_xor"), 0),
    **dict.fromkeys(("logical_left_shift", "logical_right_shift", "arithmetic_right_shift"), 0),
    **dict.fromkeys(("mul", "intdiv", "logical_and"), 1),
    "bitwise_and": -1,
    "maximum": -math.inf,
    "minimum": math.inf,
}
_ORDERED = ("sub", "intdiv", "shift")
_CLAMPED_TYPES = ("i8", "i16", "f16", "bf16", "f32")
# Each product rounds once.
_LARGEST_EXPONENT = 8


def unchanged_operand(site: Site) -> Value | None:
    """The operand whose elements the op gives back, though it may broadcast them."""
    name, inputs = site.name.removeprefix("tosa."), site.operands
    for index in (1,) if name.endswith(_ORDERED) else (1, 0):
        x, other = inputs[1 - index], inputs[index]
        if (number := site.splat(other)) is None:
            continue
        element, neutral = site.element(x), _NEUTRAL[name]
        if math.isinf(neutral) and (limits := integer_range(element)):
            neutral = limits[neutral > 0]
        if number != neutral or element != site.element(site.result) or element.startswith("!"):
            continue
        if (name == "mul" and site.splat(inputs[2]) != 0) or _ignores_nan(site):
            return None
        if neutral == 0 and is_float(element) and not site.is_marked(site.result, SIGNLESS_ZERO):
            # -0 + 0 is 0, and so is -0 - -0.
            signs = np.signbit(distinct(given(site.constant(other))).astype(np.float32))
            if (signs != (name == "add")).any():
                return None
        return x
    return None


def _ignores_nan(site: Site) -> bool:
    return is_float(site.element(site.result)) and site.attribute("nan_mode") == "IGNORE"


@ARITHMETIC.pattern(*(f"tosa.{name}" for name in _NEUTRAL))
def neutral_operand(site: Site) -> Value | None:
    """x + 0 == x - 0 == x * 1 == x, and so on for each op that has a neutral element"""
    x = unchanged_operand(site)
    if x is None or not all(each == x or covers(x, each) for each in site.operands[:2]):
        return None
    return as_result(site, x)


@ARITHMETIC.pattern("tosa.mul")
def integer_times_zero(site: Site) -> Value:
    """x * 0 == 0, for integers"""
    need(not is_float(site.element(site.result)) and 0 in map(site.splat, site.operands[:2]))
    return site.builder.constant(np.broadcast_to(0, dims(site.result)), site.element(site.result))


@ARITHMETIC.pattern(
    *("tosa.negate", "tosa.logical_not", "tosa.bitwise_not", "tosa.abs", "tosa.floor", "tosa.ceil")
)
def applied_twice(site: Site) -> Value:
    """-(-x) == x, not(not(x)) == x, and abs, floor and ceil need be applied only once"""
    inner = source(site, site.operands[0], site.name)
    if site.name in ("tosa.abs", "tosa.floor", "tosa.ceil"):
        return as_result(site, inner.result)
    # An integer negate saturates.
    need(site.name != "tosa.negate" or is_float(site.element(site.result)))
    return as_result(site, inner.operands[0])


@ARITHMETIC.pattern("tosa.pow")
def whole_power(site: Site) -> Value:
    """pow(x, 3) == x * x * x, and pow(x, -2) == (1 / x) * (1 / x)"""
    x, exponent = as_result(site, site.operands[0]), given(site.splat(site.operands[1]))
    need(covers(x, site.operands[1]) and abs(exponent) <= _LARGEST_EXPONENT and exponent % 1 == 0)
    if exponent == 0:
        return site.builder.constant(np.broadcast_to(1, dims(x)), site.element(x))
    base = site.builder.op("tosa.reciprocal", [x], x.type) if exponent < 0 else x
    power = base
    for bit in f"{abs(int(exponent)):b}"[1:]:
        power = site.builder.elementwise("tosa.mul", power, power)
        if bit == "1":
            power = site.builder.elementwise("tosa.mul", power, base)
    return power


@ARITHMETIC.pattern("tosa.select")
def decided_select(site: Site) -> Value:
    """select(true, a, b) == a, select(false, a, b) == b, and select(c, a, a) == a"""
    condition, one, other = site.operands
    chosen = one if one == other or given(site.splat(condition)) else other
    need(all(each == chosen or covers(chosen, each) for each in site.operands))
    return as_result(site, chosen)


def _bounds(site: Site) -> tuple[Value, float, float]:
    """The input and the bounds of a clamp, or of a maximum or minimum with one number."""
    need(site.element(site.result) in _CLAMPED_TYPES)
    if site.name == "tosa.clamp":
        x, low, high = site.operands[0], site.attribute("min_val"), site.attribute("max_val")
    else:
        x, other = (
            site.operands if site.splat(site.operands[1]) is not None else site.operands[::-1]
        )
        number = given(site.splat(other))
        need(covers(x, other))
        low, high = integer_range(site.element(x)) or (-math.inf, math.inf)
        low, high = (number, high) if site.name == "tosa.maximum" else (low, number)
    need(low <= high)
    return as_result(site, x), low, high


@ARITHMETIC.pattern("tosa.clamp", "tosa.maximum", "tosa.minimum")
def merge_clamps(site: Site) -> Value:
    """clamp(clamp(x)) == clamp(x), and minimum(maximum(x, low), high) == clamp(x, low, high)"""
    value, low, high = _bounds(site)
    inner = source(site, value, "tosa.clamp", "tosa.maximum", "tosa.minimum")
    x, *first = _bounds(inner)
    need(_ignores_nan(site) == _ignores_nan(inner))
    # A minimum that ignores NaN turns it into the upper bound, and a clamp into the lower.
    need(not _ignores_nan(site) or inner.name != "tosa.minimum")
    least, most = (
        site.builder.number(min(max(each, low), high), site.element(x)) for each in first
    )
    mode = {key: each for key, each in site.attributes.items() if key == "nan_mode"}
    return site.builder.op("tosa.clamp", [x], x.type, min_val=least, max_val=most, **mode)


@ARITHMETIC.pattern("tosa.clamp")
def idle_clamp(site: Site) -> Value:
    """clamp(x, low, high) == x, where the bounds are those of the type"""
    x, low, high = _bounds(site)
    least, greatest = integer_range(site.element(x)) or (-math.inf, math.inf)
    need(low <= least and greatest <= high and not _ignores_nan(site))
    return x


@ARITHMETIC.pattern("tosa.select")
def leaky_relu(site: Site) -> Value:
    """select(x > 0, x, x * slope) == maximum(x, x * slope), for one slope in (0, 1]"""
    condition, x, scaled = site.operands
    test = source(site, condition, "tosa.greater", "tosa.greater_equal", one_use=True)
    factors = source(site, scaled, "tosa.mul").operands[:2]
    need(is_float(site.element(x)) and x in factors and test.operands[0] == x)
    slope = given(site.splat(factors[factors[0] == x]))
    need(site.splat(test.operands[1]) == 0 and covers(x, test.operands[1]) and 0 < slope <= 1)
    return site.builder.op("tosa.maximum", [x, scaled], site.result.type)


@ARITHMETIC.pattern("tosa.mul")
def negate_into_factor(site: Site) -> Value:
    """concat(-a, b) * concat(c, d) == concat(a, b) * concat(-c, d), as in a rotary embedding"""
    index = 0 if site.producer(site.operands[0], "tosa.concat") else 1
    concat = source(site, site.operands[index], "tosa.concat", one_use=True)
    negations = [site.producer(part, "tosa.negate") for part in concat.operands]
    need(any(negations) and is_float(site.element(site.result)))
    factor, axis = site.operands[1 - index], concat.attribute("axis")
    numbers, lengths = given(site.constant(factor)), [dims(part)[axis] for part in concat.operands]
    shape = with_dim(numbers.shape, axis, sum(lengths))
    need(dims(concat.result)[axis] == sum(lengths))
    need(math.prod(shape) <= max(distinct(numbers).size, SMALL_GROWTH // 8))
    numbers, parts = np.broadcast_to(numbers, shape).copy(), []
    for part, negation, length, end in zip(
        concat.operands, negations, lengths, accumulate(lengths), strict=True
    ):
        parts.append(negation.operands[0] if negation else part)
        if negation:
            piece = np.moveaxis(numbers, axis, 0)[end - length : end]
            np.negative(piece, out=piece)
    return site.clone([concat.clone(parts), replacement(site, numbers, factor), site.operands[2]])
