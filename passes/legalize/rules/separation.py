"""Keep a device's compiler from fusing two ops that it fuses wrongly.

An op that changes nothing goes between them. Every other pass would take it away again, so
`--tosa-prepare` applies these rules last, and no other rewrite heeds their limits.
"""

from __future__ import annotations

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of, integer_range
from tosa_py.legality.conformance import SIGNATURES
from tosa_py.legality.facts import sources_of
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy
from tosa_py.rewrite.site import Decline, Site

_RESCALE = "tosa.rescale"
_OPS = sorted(set(SIGNATURES) - {"tosa.fft2d", "tosa.rfft2d"})


@remedy(*_OPS, around=("sources",), priority=-1)
def separate_operand(site: Site, stuck: Stuck) -> Value:
    """An op that changes nothing goes before an op that must not read from its neighbour."""
    inputs, allows = site.operands, stuck.obstacle.allows
    index = next(at for at, x in enumerate(inputs) if not all(map(allows, sources_of(x))))
    # A rescale stays with the op, which does its work for free.
    if (rescale := site.producer(inputs[index], _RESCALE)) and allows(_RESCALE):
        x, *parameters = rescale.operands
        inputs[index] = rescale.clone([_unchanged(site.builder, x), *parameters])
    else:
        inputs[index] = _unchanged(site.builder, inputs[index])
    return site.clone(inputs)


@remedy(*_OPS, around=("consumers",), with_rescale=True, priority=-1)
def separate_result(site: Site, stuck: Stuck) -> Value:
    """An op that changes nothing goes after an op that must not write into its neighbour."""
    result = site.clone(site.operands)
    if stuck.obstacle.allows(_RESCALE):
        return _unchanged(site.builder, stuck.rescaled(result))
    return stuck.rescaled(_unchanged(site.builder, result))


def _unchanged(builder: Builder, x: Value) -> Value:
    """A clamp is free where the device can make it the activation of the op before."""
    element = element_of(x)
    if element in ("i8", "i16"):
        return builder.clamp(x, *(integer_range(element) or ()))
    if element not in ("i1", "i32"):
        raise Decline(f"no op leaves {element} as it is")
    nothing = builder.constant(np.zeros([1] * len(ranked_shape(x)), bool), element)
    return builder.elementwise("tosa.add" if element == "i32" else "tosa.logical_or", x, nothing)
