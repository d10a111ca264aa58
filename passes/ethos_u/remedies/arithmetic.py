"""Remedies for elementwise ops, in i32 arithmetic that cannot overflow. All are exact.

select(c, a, b)      = m * a + (1 - m) * b, where m is c as 0 or 1
greater(a, b)        = min(max(a - b, 0), 1)
x >> s               = round_shift(x - 2**(s - 1), s)
cast(x, i8)          = x - 256 * round(x / 256)
x << s               = (x - 2**(32 - s) * round(x / 2**(32 - s))) * 2**s
mul(a, b, shift)     = the four products of their halves, added from the lowest up
bitwise_not(x)       = -1 - x
"""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.constants import is_compact
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.ranges import integer_bounds
from tosa_py.ir.constants import distinct
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import bit_width, element_of
from tosa_py.legality import MISSING_OP, SPECIFICATION, Subject
from tosa_py.legality.facts import PARAMETERS
from tosa_py.passes.ethos_u.remedies.integers import Operand, Wide
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy
from tosa_py.rewrite.site import Decline, Site

_INTEGERS = ("i8", "i16", "i32")
_LEAST, _GREATEST = -(2**31), 2**31 - 1
_MOST_CONDITION_OPS = 64
_MASK_MOVES = frozenset({*DATA_MOVEMENT, "tosa.concat"})


@remedy(*sorted(PARAMETERS), around=("constant-parameters", "constant-weights"), priority=2)
def fold_operands(site: Site, _: Stuck) -> Value | None:
    """Weights and parameters that are computed from constants become constants."""
    subject, inputs = Subject(site.op), site.operands
    for index in (*PARAMETERS[site.name], *(1, 2) * (site.name in CONVOLUTION_OPS)):
        numbers = None if subject.is_constant(index) else site.evaluate(inputs[index])
        if numbers is not None and is_compact(numbers):
            inputs[index] = site.builder.constant(numbers, site.element(inputs[index]))
    return None if inputs == site.operands else site.clone(inputs)


@remedy("tosa.select", "tosa.cast", around=("i1", MISSING_OP))
def condition_to_arithmetic(site: Site, _: Stuck) -> Value | None:
    """A select, or a cast from i1, computes its condition as an integer that is 0 or 1."""
    condition, *choices = site.operands
    element = element_of(site.result)
    if element not in _INTEGERS or element_of(condition) != "i1":
        return None
    mask = _Masks(site).of(condition)
    if choices:
        one, other = (Wide.of(site.builder, each) for each in choices)
        mask = mask * one + (1 - mask) * other
    return mask.narrowed(element)


class _Masks:
    def __init__(self, site: Site) -> None:
        self._site, self._builder = site, site.builder
        self._known: dict[Value, Wide] = {}
        self._visited = 0

    def of(self, condition: Value) -> Wide:
        if condition not in self._known:
            self._visited += 1
            self._site.require(self._visited <= _MOST_CONDITION_OPS, "its condition is too long")
            self._known[condition] = self._build(condition)
        return self._known[condition]

    def _build(self, condition: Value) -> Wide:
        builder, numbers = self._builder, self._site.evaluate(condition)
        if numbers is not None:
            whole = np.broadcast_to(distinct(numbers).astype(np.int32), numbers.shape)
            return Wide(builder, builder.constant(whole, "i32"))
        source = self._site.producer(condition)
        if source is None:
            raise Decline("its condition is an argument")
        name, inputs = source.name.removeprefix("tosa."), source.operands
        type_ = builder.tensor(source.require_static_shape(condition), "i32")
        if source.name in _MASK_MOVES:
            moved = [self.of(each).value if element_of(each) == "i1" else each for each in inputs]
            return Wide(builder, source.clone(moved, type_))
        if name in ("reduce_any", "reduce_all"):
            extreme = "tosa.reduce_max" if name == "reduce_any" else "tosa.reduce_min"
            axis = source.attribute("axis")
            return Wide(builder, builder.op(extreme, [self.of(inputs[0]).value], type_, axis=axis))
        if name.startswith("logical_") or name == "select":
            return _logic(name, *map(self.of, inputs))
        if name not in ("equal", "greater", "greater_equal", "cast"):
            raise Decline(f"its condition comes from {source.name}")
        source.require(element_of(inputs[0]) in _INTEGERS, "it compares floats")
        sides = [Wide.of(builder, each) for each in inputs]
        lead = sides[0] if name == "cast" else _difference(*sides)
        if name == "greater":
            return lead.at_least(0).at_most(1)
        if name == "greater_equal":
            return lead.at_least(-1).at_most(0) + 1
        sign = lead.at_least(-1).at_most(1)
        return sign * sign if name == "cast" else 1 - sign * sign


def _logic(name: str, a: Wide, *others: Wide) -> Wide:
    if not others:
        return 1 - a
    b = others[0]
    if name == "select":
        return a * b + (1 - a) * others[1]
    if name == "logical_xor":
        return a.at_least(b) - a.at_most(b)
    return a.at_most(b) if name == "logical_and" else a.at_least(b)


def _difference(a: Wide, b: Wide) -> Wide:
    """A number with the sign of a - b."""
    (a_low, a_high), (b_low, b_high) = integer_bounds(a.value), integer_bounds(b.value)
    if a_low - b_high >= _LEAST and a_high - b_low <= _GREATEST:
        return a - b
    # The parts above 0 and those below never differ in opposite directions.
    above, below = a.at_least(0) - b.at_least(0), a.at_most(-1) - b.at_most(-1)
    # Those two miss only the step from -1 to 0.
    sides = a.at_least(-1).at_most(0) - b.at_least(-1).at_most(0)
    return above.at_least(-1).at_most(1) + below.at_least(-1).at_most(1) + sides


@remedy("tosa.arithmetic_right_shift", around=("attribute.round",))
def shift_by_rounding(site: Site, _: Stuck) -> Value | None:
    """A right shift that rounds down subtracts a half, and rounds to nearest."""
    if site.attribute("round") or element_of(site.result) != "i32":
        return None
    x, amount = (Wide(site.builder, each) for each in site.operands)
    shifts: Operand
    if (known := site.constant(amount.value)) is not None:
        known = distinct(known).astype(np.int64)
        half, shifts, largest = x.like((1 << known) >> 1), np.minimum(known, 1), int(known.max())
    else:
        shifts = amount.at_most(1)
        half, largest = shifts << (amount - shifts).at_most(30), integer_bounds(amount.value)[1]
    if integer_bounds(x.value)[0] - (1 << min(max(largest, 0), 31) >> 1) >= _LEAST:
        return (x - half).shifted(amount, rounds=True).value
    # Below 0 the half is added instead, which gives 1 too much.
    above = (x.at_least(0) - half).shifted(amount, rounds=True)
    return (above + (x.at_most(0) + half).shifted(amount, rounds=True) - shifts).value


@remedy("tosa.arithmetic_right_shift", "tosa.logical_left_shift", around=(MISSING_OP,))
def widen_shift(site: Site, _: Stuck) -> Value | None:
    """A shift of i8 or i16 is done in i32."""
    element = element_of(site.result)
    if element not in ("i8", "i16"):
        return None
    x, amount = (Wide.of(site.builder, each) for each in site.operands)
    if site.name == "tosa.logical_left_shift":
        # TOSA allows no larger amount, and with this bound nothing can overflow i32.
        if integer_bounds(amount.value)[1] > (largest := (bit_width(element) or 0) - 1):
            amount = amount.at_most(largest)
        return site.builder.cast((x << amount).value, element)
    return x.shifted(amount, rounds=site.attribute("round")).narrowed(element)


@remedy("tosa.cast", around=("wraps",))
def wrap_by_arithmetic(site: Site, _: Stuck) -> Value | None:
    """A cast that may wrap subtracts the high bits first."""
    element = element_of(site.result)
    if not {element, element_of(site.operands[0])} <= set(_INTEGERS):
        return None
    x, bits = Wide.of(site.builder, site.operands[0]), bit_width(element) or 0
    # Only the low bits count, and near the top of i32 rounding up would overflow.
    if integer_bounds(x.value)[1] > _GREATEST - (1 << bits):
        x = x - x.at_least(0).at_most(1) * (1 << bits)
    return (x - x.shifted(bits, rounds=True) * (1 << bits)).narrowed(element)


@remedy("tosa.logical_left_shift", around=("wraps",))
def shift_without_overflow(site: Site, _: Stuck) -> Value | None:
    """A left shift that may wrap subtracts the bits that it would lose, and multiplies."""
    if element_of(site.result) != "i32":
        return None
    x, amount = (Wide(site.builder, each) for each in site.operands)
    shifts, one = amount.at_most(1), amount.like(1)
    # What is lost can be 2**31, and so can the factor. Each is therefore taken in two steps.
    lost = x.shifted((32 - amount).at_most(31), rounds=True)
    half = lost * (shifts * (one << (31 - amount).at_most(30)))
    return ((x - half - half) * (one << (amount - shifts).at_most(30)) * (shifts + 1)).value


@remedy("tosa.mul", around=("operand2.values",))
def mul_by_halves(site: Site, _: Stuck) -> Value | None:
    """A mul with a shift above 31 multiplies the halves of its operands."""
    shift = int(site.require_constant(site.operands[2], "its shift").item())
    if shift < 32 or element_of(site.operands[0]) != "i32":
        return None
    (a_high, a_low), (b_high, b_low) = (_halves(Wide(site.builder, x)) for x in site.operands[:2])
    # A high half is -2**15 only where its low half is not negative, so this sum fits.
    middle = a_high * b_low + a_low * b_high + (a_low * b_low).shifted(16, rounds=False)
    high = a_high * b_high + middle.shifted(16, rounds=shift == 32)
    return (high.shifted(shift - 32, rounds=True) if shift > 32 else high).value


def _halves(x: Wide) -> tuple[Wide, Wide]:
    """x = high * 2**16 + low, where neither is beyond ±2**15."""
    high = x.shifted(16, rounds=True)
    half = high * 2**15
    return high, x - half - half


@remedy("tosa.bitwise_not", around=(MISSING_OP,))
def not_to_subtraction(site: Site, _: Stuck) -> Value | None:
    """bitwise_not(x) becomes -1 - x."""
    element = element_of(site.result)
    if element not in _INTEGERS:
        return None
    return (-1 - Wide.of(site.builder, site.operands[0])).narrowed(element)


@remedy("tosa.rescale", around=(SPECIFICATION,))
def rescale_unsigned_by_i16(site: Site, _: Stuck) -> Value | None:
    """A rescale between unsigned bytes and a type that TOSA forbids there goes by way of i16."""
    builder, (x, multiplier, shift, before, after) = site.builder, site.operands
    source, target = (element_of(each) for each in (x, site.result))
    from_unsigned, to_unsigned = site.attribute("input_unsigned"), site.attribute("output_unsigned")
    is_forbidden = (from_unsigned and to_unsigned) or {source, target} & {"i32", "i48"}
    if not (is_forbidden and (from_unsigned or to_unsigned)):
        return None
    for is_unsigned, element in ((from_unsigned, source), (to_unsigned, target)):
        site.require(
            not is_unsigned or bit_width(element) == 8, "i16 cannot hold its unsigned side"
        )
    zero = builder.constant([0], "i16")
    if from_unsigned:
        x, before = builder.rescale_by_one(x, "i16", (before, None), (True, False)), zero
    inputs = [x, multiplier, shift, before, zero if to_unsigned else after]
    type_ = builder.tensor(ranked_shape(x), "i16" if to_unsigned else target)
    y = site.clone(inputs, type_, input_unsigned=False, output_unsigned=False)
    return builder.rescale_by_one(y, target, (None, after), (False, True)) if to_unsigned else y
