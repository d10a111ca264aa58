"""Take a maximum or minimum of 8-bit values in 8 bits, where rescales of i32 are not free."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.attributes import enum_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.rewrite.matching import dims, given, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import factor, is_plain
from tosa_py.rewrite.site import Site
from tosa_py.targets.costs import Costs

EXTREMA = PatternSet()


@EXTREMA.pattern("tosa.rescale")
def narrow_extremum(site: Site) -> Value:
    """rescale(max(widen(x), widen(y))) == max(table(x), table(y)), since rescales keep order"""
    costs = Costs.of(site.target)
    # Two tables take the place of three rescales.
    need(2 * costs.copy < 3 * costs.i32_rescale and element_of(site.result) == "i8")
    extremum = source(site, site.operands[0], "tosa.maximum", "tosa.minimum", one_use=True)
    need(element_of(extremum.result) == "i32")
    widenings = [source(site, each, "tosa.rescale") for each in extremum.operands]
    need(any(factor(each) != 1 for each in (site, *widenings)))
    builder, every, inputs = site.builder, np.arange(-128, 128), []
    for widening in widenings:
        x = widening.operands[0]
        need(element_of(x) == "i8")
        entries = np.clip(_rescaled(site, _rescaled(widening, every)), -128, 127)
        if not np.array_equal(entries, every):
            table = builder.constant(entries, "i8")
            x = builder.op("tosa.table", [x, table], builder.tensor(dims(x), "i8"))
        inputs.append(builder.rescale_by_one(x, "i32"))
    return builder.rescale_by_one(extremum.clone(inputs), "i8")


def _rescaled(rescale: Site, numbers: Array) -> Array:
    """What a rescale gives before it saturates."""
    need(is_plain(rescale) and enum_attr(rescale.op, "rounding_mode") == "SINGLE_ROUND")
    multiplier, shift, before, after = (int(given(rescale.splat(v))) for v in rescale.operands[1:])
    need(multiplier >= 0 and 2 <= shift <= 62 and np.abs(numbers).max() < 2**31)
    return np.asarray((((numbers - before) * multiplier + (1 << shift - 1)) >> shift) + after)
