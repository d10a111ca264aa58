"""A matmul of i16 for a target that multiplies only bytes.

With a = 256 * a1 + a0, and b likewise,

    a @ b = 65536 * a1 @ b1 + 256 * (a1 @ b0 + a0 @ b1) + a0 @ b0

The sum is kept in i32. If it may not fit, its lowest bits are rounded off first, and the rescale
after it shifts by as many less. The result is then within one step.
"""

from __future__ import annotations

import functools
import itertools
import operator
from typing import NamedTuple

from tosa_py.analysis.ranges import integer_bounds
from tosa_py.ir.builder import Builder
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.legality import MISSING_OP
from tosa_py.passes.ethos_u.remedies.integers import Wide
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy
from tosa_py.rewrite.site import Decline, Site


class _Byte(NamedTuple):
    """Stands for `(value - zero_point) << place`, where the difference is at most `largest`."""

    value: Value
    zero_point: int
    place: int
    largest: int


@remedy("tosa.matmul", around=(MISSING_OP, "input-type", "i48"), with_rescale=True)
def matmul_by_bytes(site: Site, stuck: Stuck) -> Value | None:
    """A matmul of i16 becomes up to four of i8, on the high and the low bytes."""
    builder, (left, right, *_), rescale = site.builder, site.operands, stuck.rescale
    if element_of(left) != "i16" or element_of(right) != "i16":
        return None
    if rescale is None:
        raise Decline("its result is i48, and no rescale is its only reader")
    pairs, length = (
        [*itertools.product(_bytes(builder, left), _bytes(builder, right))],
        ranked_shape(left)[2],
    )
    site.require(
        all(length * a.largest * b.largest < 2**31 for a, b in pairs),
        "its sums are too long for i32",
    )
    bound = sum((length * a.largest * b.largest + 1) << (a.place + b.place) for a, b in pairs)
    dropped = max((bound + (bound >> 20)).bit_length() - 31, 0)
    _, multiplier, shift, _, zero_point = rescale.operands
    multipliers, shifts = (
        rescale.require_constant(each).astype(int) for each in (multiplier, shift)
    )
    # Each of the four terms is off by a half at most.
    is_close = (shifts - dropped >= 2).all() and (2 * multipliers <= 1 << (shifts - dropped)).all()
    site.require(not dropped or is_close, "its rescale keeps more bits than i32 holds")
    terms = []
    for a, b in pairs:
        zeros = [builder.constant([each.zero_point], "i8") for each in (a, b)]
        type_ = builder.tensor(ranked_shape(site.result), "i32")
        term, place = (
            Wide(builder, site.clone([a.value, b.value, *zeros], type_)),
            a.place + b.place - dropped,
        )
        terms.append(
            term * (1 << place)
            if place > 0
            else term.shifted(-place, rounds=True)
            if place
            else term
        )
    total = functools.reduce(operator.add, terms).value
    shift = builder.constant(shifts - dropped, "i8")
    return rescale.clone([total, multiplier, shift, builder.constant([0], "i32"), zero_point])


def _bytes(builder: Builder, value: Value) -> list[_Byte]:
    x, (low, high) = Wide.of(builder, value), integer_bounds(value)
    low, high = min(low, 0), max(high, 0)
    if high - low < 256:
        return [_Byte((x - (128 + low)).narrowed("i8"), -128 - low, 0, max(high, -low))]
    centred = x - 128
    top = centred.shifted(8, rounds=True)
    rest = (centred - top * 256).narrowed("i8")
    return [_Byte(top.narrowed("i8"), 0, 8, max(high >> 8, -(low >> 8))), _Byte(rest, -128, 0, 255)]
