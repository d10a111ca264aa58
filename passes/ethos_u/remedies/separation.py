"""Keep a device's compiler from fusing two ops that it fuses wrongly.

An op that changes nothing goes between them. Every other pass would take it away again, so
`--tosa-prepare` applies these rules last, and no other rewrite heeds their limits.
"""

from __future__ import annotations

import math

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of, integer_range
from tosa_py.legality.conformance import SIGNATURES
from tosa_py.legality.neighbours import siblings_of, sources_of
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy
from tosa_py.rewrite.site import Decline, Site

SEPARATIONS = ("separate-operand", "separate-result")
#: Those, and rules that also run earlier, since the passes between can improve their results.
LAST_RULES = (*SEPARATIONS, "unsigned-by-table", "reduce-on-middle-axis")

_RESCALE = "tosa.rescale"
_OPS = sorted(set(SIGNATURES) - {"tosa.fft2d", "tosa.rfft2d"})


@remedy(*_OPS, around=("sources", "siblings"), priority=-1)
def separate_operand(site: Site, stuck: Stuck) -> Value:
    """An op that changes nothing goes before an op that must not read from its neighbour."""
    inputs, allows = site.operands, stuck.obstacle.allows
    neighbours_of = sources_of if stuck.obstacle.cause == "sources" else siblings_of
    index = next(at for at, x in enumerate(inputs) if not all(map(allows, neighbours_of(x))))
    # A rescale stays with the op, which does its work for free.
    rescale = site.producer(inputs[index], _RESCALE)
    is_passed = neighbours_of is sources_of and allows(_RESCALE)
    if rescale and is_passed and element_of(rescale.operands[0]) != "i48":
        x, *parameters = rescale.operands
        inputs[index] = rescale.clone([unchanged(site.builder, x), *parameters])
    else:
        inputs[index] = unchanged(site.builder, inputs[index])
    return site.clone(inputs)


@remedy(*_OPS, around=("consumers",), with_rescale=True, priority=-1)
def separate_result(site: Site, stuck: Stuck) -> Value:
    """An op that changes nothing goes after an op that must not write into its neighbour."""
    site.require(not _gives_unsigned(site), "no op may read its unsigned result")
    result = site.clone(site.operands)
    if not stuck.obstacle.allows("tosa.clamp") and element_of(result) in ("i8", "i16"):
        return stuck.rescaled(_pooled(site.builder, result))
    if stuck.obstacle.allows(_RESCALE):
        return unchanged(site.builder, stuck.rescaled(result))
    return stuck.rescaled(unchanged(site.builder, result))


@remedy(_RESCALE, around=("consumers",))
def unsigned_by_table(site: Site, _: Stuck) -> Value | None:
    """A rescale to unsigned bytes that no op may read becomes a signed one, and a table."""
    if not _gives_unsigned(site) or element_of(site.result) != "i8":
        return None
    builder, (*inputs, zero_point) = site.builder, site.operands
    lowered = builder.constant(site.require_constant(zero_point) ^ np.int8(-128), "i8")
    signed = site.clone([*inputs, lowered], output_unsigned=False)
    table = builder.constant(np.arange(256, dtype=np.uint8).view(np.int8), "i8")
    return builder.op("tosa.table", [signed, table], signed.type)


def _gives_unsigned(site: Site) -> bool:
    return site.name == _RESCALE and site.attribute("output_unsigned")


def _pooled(builder: Builder, x: Value) -> Value:
    """Where a clamp would be fused too."""
    shape = ranked_shape(x)
    image = builder.reshape(x, [1, 1, math.prod(shape[:-1]), *(shape[-1:] or [1])])
    window = {"kernel": [1, 1], "stride": [1, 1], "pad": [0] * 4}
    return builder.reshape(builder.op("tosa.max_pool2d", [image], image.type, **window), shape)


def unchanged(builder: Builder, x: Value) -> Value:
    """A clamp is free where the device can make it the activation of the op before."""
    element = element_of(x)
    if element in ("i8", "i16"):
        return builder.clamp(x, *(integer_range(element) or ()))
    if element not in ("i1", "i32"):
        raise Decline(f"no op leaves {element} as it is")
    nothing = builder.constant(np.zeros([1] * len(ranked_shape(x)), bool), element)
    return builder.elementwise("tosa.add" if element == "i32" else "tosa.logical_or", x, nothing)
