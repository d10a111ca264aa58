"""Compute now what constants alone determine."""

from __future__ import annotations

import math

from tosa_py.analysis.constants import Constants
from tosa_py.evaluate import can_evaluate, contractions, movement, pointwise, reductions
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import (
    bit_width,
    byte_size,
    element_bytes,
    element_of,
    element_type_of,
    integer_range,
)
from tosa_py.passes.simplify.storage import store_of, stored_size
from tosa_py.passes.simplify.survey import CONSTANT
from tosa_py.rewrite.matching import dims, given, need
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import FROZEN, Decline, Site

CONSTANTS = PatternSet()

_FOLDED = [
    name
    for family in (pointwise, movement, contractions, reductions)
    for name in family.KERNELS
    if name.startswith("tosa.")
    and name not in ("tosa.const", "tosa.const_shape", "tosa.apply_scale")
]
_BROADCASTING = {*pointwise.KERNELS, "tosa.tile", "tosa.reshape", "tosa.transpose"}
# Behind an op there may be others that stayed because they expand, as in a slice of a tile.
_MOST_OPS = 16
_MOST_ELEMENTS = 1 << 22
# A few elements of padding, or a zero among the parts of a concat, are no expansion.
_SPARE_ELEMENTS = 64


@CONSTANTS.pattern(*_FOLDED)
def fold_constant(site: Site) -> Value | None:
    """op(constants) == constant"""
    found = _behind(site)
    if found is None or len(site.op.results) != 1:
        return None
    (ops, leaves), result = found, site.result
    size = math.prod(dims(result))
    stored = {leaf: stored_size(given(site.constant(leaf))) for leaf in leaves}
    for op in ops:
        site.require(
            not _unpacks_weights(op, any(stored.values())), "it would widen quantized weights"
        )
    room = sum(stored.values()) + len(stored)
    if not _BROADCASTING.issuperset(op.name for op in ops):
        room = 2 * room + _SPARE_ELEMENTS
    held = sum(count * element_bytes(element_of(leaf)) for leaf, count in stored.items())
    expands = size > room and byte_size(result) > held
    if expands and any(stored.values()):
        raise Decline("its result has more elements than its constants hold")
    numbers = given(Constants(_MOST_ELEMENTS).array(result))
    site.require(not (expands and stored_size(numbers)), "it would write out a splat")
    store = store_of(site)
    store.spend(store.growth(stored_size(numbers) and byte_size(result), site.op, site.operands))
    largest = max(leaves, key=stored.__getitem__)
    return store.constant(site.builder, numbers, largest, element_type_of(result))


def _behind(site: Site) -> tuple[list[Op], list[Value]] | None:
    """The ops that compute the result, and the constants that they start from."""
    ops, leaves = [site.op], []
    for op in ops:
        for value in operands(op):
            source = producer(value)
            if source is None or site.is_marked(value, FROZEN):
                return None
            if source.name in CONSTANT_OPS:
                leaves.append(value)
            elif source.name != "tosa.const_shape" and source not in ops:
                if len(ops) == _MOST_OPS or not site.is_marked(value, CONSTANT):
                    return None
                ops.append(source)
    need(leaves and all(op.name.startswith("tosa.") and can_evaluate(op) for op in ops))
    return ops, leaves


def _unpacks_weights(op: Op, has_data: bool) -> bool:
    """Weights stay narrow also where no DQ is recognized, as with one scale for each block."""
    if op.name != "tosa.cast" or not has_data:
        return False
    old, new = element_of(op.operands[0]), element_of(op.result)
    is_quantized = integer_range(old) is not None or old.startswith(("f8", "f6", "f4"))
    return is_quantized and (bit_width(old) or 0) < min(bit_width(new) or 0, 17)
