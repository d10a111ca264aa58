"""Rescales that change no number."""

from __future__ import annotations

from tosa_py.ir.handles import Value
from tosa_py.rewrite.matching import as_result, given, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import factor, is_plain, is_widening
from tosa_py.rewrite.site import Site

RESCALES = PatternSet()


@RESCALES.pattern("tosa.rescale")
def idle_rescale(site: Site) -> Value:
    """rescale(x, 1) == x, with one type and zero point"""
    x, _, _, before, after = site.operands
    need(x.type == site.result.type and is_plain(site) and factor(site) == 1)
    need(given(site.splat(before)) == site.splat(after))
    return as_result(site, x)


@RESCALES.pattern("tosa.rescale")
def merge_rescales(site: Site) -> Value:
    """rescale(widen(x)) == rescale(x), where widening only subtracts the zero point"""
    widening = source(site, site.operands[0], "tosa.rescale")
    need(is_widening(widening) and factor(widening) == 1 and is_plain(site))
    (x, _, _, before, middle), (_, multiplier, shift, zero, after) = (
        widening.operands,
        site.operands,
    )
    need(site.splat(middle) == site.splat(zero) == 0)
    return site.clone([x, multiplier, shift, before, after])
