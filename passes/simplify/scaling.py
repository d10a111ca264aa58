"""With `fast-math`, merge constant adds and muls, and move them into weights and biases."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.handles import Value
from tosa_py.ir.types import is_float
from tosa_py.passes.simplify.absorbing import Plan, with_constant
from tosa_py.passes.simplify.affine import STEP_OPS, Affine, step_of
from tosa_py.rewrite.matching import dims, given, need, readers, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Decline, Site

SCALING = PatternSet()

# A longer chain is merged piece by piece.
_LONGEST_CHAIN = 8
# Dividing a shift by scales that differ more than this would let one channel dwarf the others.
_WIDEST_SPREAD = 256


class _Chain(NamedTuple):
    input: Value
    affine: Affine
    length: int


def _chain(site: Site) -> _Chain:
    if (key := (_chain, site.result)) not in site.memo:
        site.memo[key] = None
        site.memo[key] = _read_chain(site)
    return given(site.memo[key])


def _read_chain(site: Site) -> _Chain:
    """The steps that end here. If they go on, their last one takes them all, and rounds once."""
    x, _, affine = given(step_of(site))
    length = 1
    while length < _LONGEST_CHAIN and site.has_one_use(x):
        inner = site.producer(x, *STEP_OPS)
        if not (step := inner and step_of(inner)) or not (both := step.affine.then(affine, x)):
            break
        x, affine, length = step.input, both, length + 1
    if length < _LONGEST_CHAIN and site.has_one_use(site.result):
        following = step_of(readers(site, site.result)[0][0])
        need(not (following and affine.then(following.affine, x)))
    return _Chain(x, affine, length)


def _applied(site: Site, x: Value, affine: Affine) -> Value:
    if affine.scales:
        x = with_constant(site.builder, "tosa.mul", x, affine.scale)
    return with_constant(site.builder, "tosa.add", x, affine.shift) if affine.shifts else x


@SCALING.pattern("tosa.mul")
def times_zero(site: Site) -> Value:
    """x * 0 == 0"""
    need(is_float(site.element(site.result)) and 0 in map(site.splat, site.operands[:2]))
    return site.builder.constant(np.broadcast_to(0, dims(site.result)), site.element(site.result))


@SCALING.pattern(*STEP_OPS)
def scale_into_producer(site: Site) -> Value:
    """conv(x, w, b) * s + t == conv(x, w * s, b * s + t), and likewise for a matmul"""
    x, affine, _ = _chain(site)
    plan, rest = Plan(site), Affine()
    try:
        plan.before(x, affine)
    except Decline:
        if not (affine.scales and affine.shifts):
            raise
        plan, rest = Plan(site), Affine(shift=affine.shift)
        plan.before(x, Affine(affine.scale))
        # A lone `c - x` is one op already.
        need(site.name != "tosa.sub" or x not in site.operands)
    plan.carry_out()
    return _applied(site, x, rest)


@SCALING.pattern(*STEP_OPS)
def scale_into_readers(site: Site) -> Value:
    """matmul(x * s + t, w) == matmul(x, s * w) + t @ w, and likewise for a convolution"""
    x, affine, length = _chain(site)
    plan, rest = Plan(site), Affine()
    try:
        plan.after(site.result, affine)
    except Decline:
        sizes = np.abs(affine.scale)
        if not (affine.op_count == 2 <= length and 0 < sizes.max() <= _WIDEST_SPREAD * sizes.min()):
            raise
        need(site.element(x) != "f16")
        inverse = Affine(np.asarray(1 / affine.scale))
        plan, rest = Plan(site), given(Affine(shift=affine.shift).then(inverse, x))
        rest = Affine(shift=compact(rest.shift))
        plan.after(site.result, Affine(affine.scale))
    plan.carry_out()
    return _applied(site, x, rest)


@SCALING.pattern(*STEP_OPS)
def merge_scales(site: Site) -> Value:
    """((x + a) * b + c) * d == x * (b * d) + (a * b + c) * d"""
    x, affine, length = _chain(site)
    need(affine.op_count < length)
    # In f16, (250 - 249) * 316 is 316, and 250 * 316 is infinite.
    grows = affine.shifts and np.abs(affine.scale).max() > 1
    site.require(not grows or site.element(x) != "f16", "the product could overflow f16")
    return _applied(site, x, affine)


@SCALING.pattern(*STEP_OPS)
def gather_scales(site: Site) -> Value:
    """move(x * a + b) * c + d == move((x * a + b) * c + d), where that lets the two merge"""
    value, affine, length = _chain(site)
    move = source(site, value, "tosa.reshape", "tosa.transpose", one_use=True)
    last = source(site, move.operands[0], *STEP_OPS, one_use=True)
    x, first, first_length = _chain(last)
    moved = affine.moved(move, back=True)
    need(all(new.size <= old.size for new, old in zip(moved, affine, strict=True)))
    both = given(first.then(moved, x))
    need(both.op_count < length + first_length and site.element(x) != "f16")
    return move.clone([_applied(site, x, both), *move.operands[1:]])
