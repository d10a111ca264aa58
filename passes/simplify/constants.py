"""Compute now what constants alone determine."""

from __future__ import annotations

import math

from tosa_py.analysis.constants import Constants
from tosa_py.evaluate import can_evaluate, contractions, movement, pointwise, reductions
from tosa_py.ir.constants import CONSTANT_OPS, Array, distinct
from tosa_py.ir.graph import first_uses, operands, producer, users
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
# Where the constants end, all the ops before are judged as one. A bicubic resize has some 400.
_MOST_OPS, _MOST_OPS_IN_ALL = 16, 2048
# The elements that one op may make out of fewer, that are held at once, and that all ops write.
_MOST_ELEMENTS, _MOST_HELD, _MOST_WORK = 1 << 22, 1 << 25, 1 << 29
# A run stops judging so many ops as one after this many, or their worth in elements: some 10 s.
_MOST_EFFORT, _ELEMENTS_PER_OP = 1 << 17, 1 << 15
# A few elements of padding, or a zero among the parts of a concat, are no expansion.
_SPARE_ELEMENTS = 64


@CONSTANTS.pattern(*_FOLDED)
def fold_constant(site: Site) -> Value | None:
    """op(constants) == constant"""
    found = _behind(site) if len(site.op.results) == 1 else None
    if found is None:
        return None
    (ops, leaves), result = found, site.result
    size = math.prod(dims(result))
    stored = {leaf: stored_size(given(site.constant(leaf))) for leaf in leaves}
    has_data = any(stored.values())
    for op in ops:
        site.require(not _unpacks_weights(op, has_data), "it would widen quantized weights")
    room = sum(stored.values()) + len(stored)
    if not _BROADCASTING.issuperset(op.name for op in ops):
        room = 2 * room + _SPARE_ELEMENTS
    held = sum(count * element_bytes(element_of(leaf)) for leaf, count in stored.items())
    expands = size > room and byte_size(result) > held
    if expands and has_data:
        raise Decline("its result has more elements than its constants hold")
    store = store_of(site)
    growth = store.growth(byte_size(result), _dying(ops), leaves)
    if len(ops) > _MOST_OPS:
        work = sum(math.prod(dims(op.result)) for op in ops)
        site.require(work <= max(_MOST_WORK, 4 * room), "computing it would take too long")
        store.check(growth if has_data else 0)  # before that work is done for nothing
        store.effort += work // _ELEMENTS_PER_OP
    numbers = _computed(ops)
    site.require(not (expands and stored_size(numbers)), "it would write out a splat")
    store.spend(growth if stored_size(numbers) else 0)
    largest = max(leaves, key=stored.__getitem__)
    return store.constant(site.builder, numbers, largest, element_type_of(result))


def _behind(site: Site) -> tuple[list[Op], list[Value]] | None:
    """The ops that compute the result, each after its operands, and the constants before those."""
    ops: dict[Op, None] = {}
    leaves, store = list[Value](), store_of(site)
    pending, entered, most = [(site.op, iter(site.operands))], {site.op}, _MOST_OPS
    while pending:
        if (value := next(pending[-1][1], None)) is None:
            ops[pending.pop()[0]] = None
            continue
        source = producer(value)
        if source is None or site.is_marked(value, FROZEN):
            return None
        if source.name in CONSTANT_OPS:
            leaves.append(value)
        elif source.name != "tosa.const_shape" and source not in entered:
            if len(entered) == _MOST_OPS and store.effort < _MOST_EFFORT and _is_last(site):
                most = _MOST_OPS_IN_ALL
            store.effort += len(entered) > _MOST_OPS
            if len(entered) == most or not site.is_marked(value, CONSTANT):
                return None
            entered.add(source)
            pending.append((source, iter(operands(source))))
    need(leaves and all(op.name.startswith("tosa.") and can_evaluate(op) for op in ops))
    need(all(len(op.results) == 1 for op in ops))
    return list(ops), leaves


def _is_last(site: Site) -> bool:
    """Whether the constants end here, at a reader that needs more than constants."""
    return any(
        not len(op.results) or not site.is_marked(op.results[0], CONSTANT)
        for op in users(site.result)
    )


def _dying(ops: list[Op]) -> set[Op]:
    """The last op, and those that nothing else needs."""
    dying = {ops[-1]}
    for op in reversed(ops[:-1]):
        if all(reader in dying for reader, _ in first_uses(op.result, _MOST_OPS_IN_ALL)):
            dying.add(op)
    return dying


def _computed(ops: list[Op]) -> Array:
    """The last op's result. Each other result is kept only until its last reader has run."""
    constants, own = Constants(_MOST_ELEMENTS), {op.result for op in ops}
    last_readers = {value: op for op in ops for value in operands(op) if value in own}
    sizes: dict[Value, int] = {}
    for op in ops:
        numbers = given(constants.array(op.result))
        sizes[op.result] = distinct(numbers).size
        for value in operands(op):
            if last_readers.get(value) is op and sizes.pop(value, None) is not None:
                constants.release(value)
        if len(ops) > _MOST_OPS and sum(sizes.values()) > _MOST_HELD:
            raise Decline("computing it would take too much memory")
    return numbers


def _unpacks_weights(op: Op, has_data: bool) -> bool:
    """Weights stay narrow also where no DQ is recognized, as with one scale for each block."""
    if op.name != "tosa.cast" or not has_data:
        return False
    old, new = element_of(op.operands[0]), element_of(op.result)
    is_quantized = integer_range(old) is not None or old.startswith(("f8", "f6", "f4"))
    return is_quantized and (bit_width(old) or 0) < min(bit_width(new) or 0, 17)
