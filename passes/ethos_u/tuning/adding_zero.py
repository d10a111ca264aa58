"""Do a rescale or a copy as part of an add of zero, where that is cheaper.

An Ethos-U85 rescales the operands and the result of an elementwise op for free, and lets it read
from a slice and write into a concat. A device that states `i32-rescale` does this only for narrow
operands.
"""

from __future__ import annotations

import math

import numpy as np

from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import element_of
from tosa_py.rewrite.matching import dims, given, need, readers
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import NARROW, factor, is_plain, is_widening
from tosa_py.rewrite.site import Site
from tosa_py.targets.costs import Costs

ADDING_ZERO = PatternSet()

_BINARY = frozenset(f"tosa.{name}" for name in ("add", "sub", "maximum", "minimum", "mul"))
_RESCALE_THEIR_RESULT = (_BINARY - {"tosa.mul"}) | CONVOLUTION_OPS
_RESCALE_THEIR_RESULT |= {"tosa.matmul", "tosa.reduce_sum", "tosa.abs", "tosa.clz"}
_RESHAPES = frozenset({"tosa.reshape"})


def plus_zero(site: Site, x: Value, zero_point: Value | None = None) -> Value:
    """x, less its zero point, as the i32 result of an add."""
    builder, element = site.builder, element_of(x)
    zero = builder.constant(np.zeros((1,) * len(dims(x))), element)
    if element != "i32":
        x, zero = (
            builder.rescale_by_one(x, "i32", (zero_point, None)),
            builder.rescale_by_one(zero, "i32"),
        )
    return builder.elementwise("tosa.add", x, zero)


def through_add(site: Site, x: Value) -> Value:
    """x, as the result of an elementwise op."""
    total = plus_zero(site, x)
    return total if element_of(x) == "i32" else site.builder.rescale_by_one(total, element_of(x))


def is_made_by_add(site: Site, x: Value) -> bool:
    """Whether an add makes x, and nothing else reads it."""
    source = site.producer(x, "tosa.rescale")
    total = x if source is None else source.operands[0]
    return site.has_one_use(x) and site.producer(total, "tosa.add") is not None


def _widened_from(site: Site, value: Value, by_one: bool) -> str | None:
    """The narrow type that a rescale makes this operand of."""
    rescale = site.producer(behind_rearrangements(value, _RESHAPES)[0], "tosa.rescale")
    if rescale is None or not is_widening(rescale):
        return None
    return None if by_one and factor(rescale) != 1 else element_of(rescale.operands[0])


def _reads_narrow(op: Site) -> bool:
    """Whether the op takes the rescales of its operands into itself."""
    if op.name == "tosa.reduce_sum":
        return _widened_from(op, op.operands[0], True) is not None
    if op.name not in _BINARY:
        return False
    one, other = (_widened_from(op, each, op.name == "tosa.mul") for each in op.operands[:2])
    return one is not None and one == other


def _is_fused(rescale: Site) -> bool:
    x, source, reshapes = behind_rearrangements(rescale.operands[0], _RESHAPES)
    if element_of(x) in NARROW:
        return all(_reads_narrow(op) for op in _readers_after_reshapes(rescale, rescale.result))
    if source is None or not all(
        rescale.has_one_use(v) for v in (x, *(op.result for op in reshapes))
    ):
        return False
    op, is_shift = rescale.at(source), np.frexp(factor(rescale))[0] == 0.5
    if op.name == "tosa.mul":
        return op.splat(op.operands[2]) == 0 and (is_shift or _reads_narrow(op))
    if op.name == "tosa.table":
        return element_of(rescale.result) == "i16" and factor(rescale) == 2**-7
    return op.name in _RESCALE_THEIR_RESULT or (op.name == "tosa.resize" and is_shift)


def _adds_faster_than_it_copies(site: Site) -> bool:
    costs = Costs.of(site.target)
    return costs.elementwise < costs.copy


def _readers_after_reshapes(site: Site, value: Value) -> list[Site]:
    found = []
    for op, _ in readers(site, value):
        found += [each for each, _ in readers(op, op.result)] if op.name in _RESHAPES else [op]
    return found


@ADDING_ZERO.pattern("tosa.add", "tosa.sub", "tosa.mul", "tosa.maximum", "tosa.minimum")
def narrow_constant(site: Site) -> Value:
    """op(widen(x), c) == op(widen(x), widen(c)), for a constant that fits the type of x"""
    inputs = site.operands
    index = int(site.constant(inputs[1]) is not None)
    numbers = given(site.constant(inputs[index]))
    element = given(_widened_from(site, inputs[1 - index], site.name == "tosa.mul"))
    need(
        not _reads_narrow(site)
        and np.array_equal(numbers.astype(element.replace("i", "int")), numbers)
    )
    inputs[index] = site.builder.rescale_by_one(site.builder.constant(numbers, element), "i32")
    return site.clone(inputs)


@ADDING_ZERO.pattern("tosa.rescale")
def carry_rescale(site: Site) -> Value:
    """rescale(x) == rescale(x + 0)"""
    costs = Costs.of(site.target)
    x, multiplier, shift, before, after = site.operands
    need(is_plain(site) and site.constant(x) is None and not _is_fused(site))
    is_apart = element_of(x) == "i32" and costs.i32_rescale > 0
    need(costs.elementwise < costs.rescale and not is_apart)
    need(not any(_can_narrow(op) for op in _readers_after_reshapes(site, site.result)))
    zero = site.builder.constant([0], "i32")
    return site.clone([plus_zero(site, x, before), multiplier, shift, zero, after])


def _can_narrow(op: Site) -> bool:
    """Whether `narrow_constant` will make the op take its rescales."""
    for x, other in (op.operands[:2], op.operands[1::-1]) if op.name in _BINARY else ():
        element, numbers = _widened_from(op, x, op.name == "tosa.mul"), op.constant(other)
        if element and numbers is not None:
            return np.array_equal(numbers.astype(element.replace("i", "int")), numbers)
    return False


@ADDING_ZERO.pattern(*_BINARY, "tosa.reduce_sum")
def unshare_widening(site: Site) -> Value:
    """op(w, ...) == op(copy of w, ...), for a rescale w that only one op can take into itself"""
    need(_reads_narrow(site))
    inputs = site.operands
    for index, value in enumerate(inputs[:2]):
        if (rescale := site.producer(value, "tosa.rescale")) and not site.has_one_use(value):
            inputs[index] = rescale.clone(rescale.operands)
    need(inputs != site.operands)
    return site.clone(inputs)


@ADDING_ZERO.pattern("tosa.reshape")
def carry_reshape(site: Site) -> Value:
    """reshape(x) == reshape(x + 0), for an x that the device would copy since others read it"""
    need(_adds_faster_than_it_copies(site))
    x, shape = site.operands
    need(element_of(x) in NARROW and not site.has_one_use(x) and site.constant(x) is None)
    need(site.producer(x) and math.prod(site.require_static_shape(x)[:-3]) == 1)
    return site.clone([through_add(site, x), shape])


@ADDING_ZERO.pattern("tosa.concat")
def carry_concat(site: Site) -> Value:
    """concat(x, ...) == concat(x + 0, ...), for an x that its own op cannot write in place"""
    need(_adds_faster_than_it_copies(site))
    need(element_of(site.result) in NARROW)
    parts = [through_add(site, each) if _is_copied(site, each) else each for each in site.operands]
    need(parts != site.operands)
    return site.clone(parts)


def _is_copied(site: Site, value: Value) -> bool:
    source = site.producer(value)
    if site.constant(value) is not None:
        return False
    moves = ("tosa.reshape", "tosa.slice", "tosa.concat")
    return source is None or source.name in moves or not site.has_one_use(value)
