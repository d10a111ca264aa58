"""Leave as few reshapes of shared tensors as can be, since the device copies for each."""

from __future__ import annotations

from tosa_py.ir.handles import Value
from tosa_py.rewrite.matching import dims, need, readers, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

RESHAPES = PatternSet()


@RESHAPES.pattern("tosa.reshape")
def join_reshapes(site: Site) -> Value:
    """reshape(reshape(x)) == reshape(x)"""
    inner = source(site, site.operands[0], "tosa.reshape", one_use=True)
    return site.builder.reshape(inner.operands[0], dims(site.result))


@RESHAPES.pattern("tosa.reshape")
def chain_reshapes(site: Site) -> Value:
    """reshape(x) == reshape(an earlier reshape of x), if only reshapes read x

    The first is then the only reader of x, which makes it free.
    """
    x = site.operands[0]
    found = [each for each, _ in readers(site, x)]
    need(site.producer(x) and site.constant(x) is None)
    need(all(each.name == site.name and each.op.block == site.op.block for each in found))
    earlier = [each for each in found if each.op.is_before_in_block(site.op)]
    need(len(earlier) == 1)
    return site.builder.reshape(earlier[0].result, dims(site.result))
