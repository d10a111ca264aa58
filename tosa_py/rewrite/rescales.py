"""What patterns ask about a `rescale`."""

from __future__ import annotations

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.types import element_of
from tosa_py.rewrite.matching import given
from tosa_py.rewrite.site import Site

NARROW = ("i8", "i16")


def is_plain(rescale: Site) -> bool:
    flags = ("per_channel", "input_unsigned", "output_unsigned")
    is_signless = all(
        element_of(each) in (*NARROW, "i32") for each in (rescale.operands[0], rescale.result)
    )
    return is_signless and not any(scalar_attr(rescale.op, flag) for flag in flags)


def is_widening(rescale: Site) -> bool:
    is_narrow = element_of(rescale.operands[0]) in NARROW
    return is_narrow and element_of(rescale.result) == "i32" and is_plain(rescale)


def factor(rescale: Site) -> float:
    multiplier, shift = (given(rescale.splat(each)) for each in rescale.operands[1:3])
    return float(multiplier / 2**shift)
