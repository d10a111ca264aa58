"""Split a transpose into the steps that the device takes fastest.

Its own transpose handles three axes, and writes the new last axis in whole blocks of channels. So
one that ends in three channels does five times the work. An elementwise op can swap the last two
axes of its result at less cost, whatever their new size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tosa_py.analysis.axes import moved_together
from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import Shape, byte_size, element_of
from tosa_py.passes.ethos_u.tuning.adding_zero import is_made_by_add, through_add
from tosa_py.rewrite.matching import dims, need, readers
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import NARROW
from tosa_py.rewrite.site import Site
from tosa_py.targets.costs import Costs, Swap, cheapest_transpose

TRANSPOSES = PatternSet()

# The search is over all orders of the axes.
_MOST_AXES = 6
_EPILOGUE = frozenset({"tosa.rescale", "tosa.clamp", "tosa.table"})


@TRANSPOSES.pattern("tosa.transpose")
def split_transpose(site: Site) -> Value:
    """transpose(x) == transpose(... transpose(x)), each of three axes"""
    costs = Costs.of(site.target)
    need(not math.isnan(costs.copy))
    x, perms = site.operands[0], site.attribute("perms")
    shape, order = merged(site.require_static_shape(x), perms)
    need(element_of(x) in (*NARROW, "i32") and len(order) > 1 and not _follows_convolution(site))
    need(len(order) <= _MOST_AXES)
    if perms == (0, 3, 1, 2) and dims(x)[0] == 1:
        need(not is_made_by_add(site, x))
        # An add does this one as it is. A reshape would copy a tensor that others read.
        is_copied = site.producer(x) and not site.has_one_use(x)
        if is_copied and costs.fits(byte_size(x)) and costs.elementwise < costs.copy:
            return site.clone([through_add(site, x)])
    if costs.spills(byte_size(x)):
        # The device does four axes well enough, and merging axes would lengthen scattered rows.
        need(len(perms) > 4 and (order[-1] == len(order) - 1 or shape[-1] == dims(x)[-1]))
    if order in ((1, 0), (0, 2, 1)) and _feeds_matmul(site):
        # The device transposes that operand once more, and the two cancel.
        steps = [Swap((1, *shape)[-3:], (0, 2, 1))]
    else:
        steps = list(cheapest_transpose(costs, shape, order, byte_size(x) // math.prod(shape))[1])
    need(len(steps) > 1 or not _is_step(site, steps[0]))
    for step in steps:
        x = site.builder.reshape(x, step.shape)
        x = site.builder.transpose(through_add(site, x) if step.by_add else x, step.perms)
    return site.builder.reshape(x, dims(site.result))


def merged(shape: Shape, perms: Sequence[int]) -> tuple[Shape, tuple[int, ...]]:
    """The same transpose without axes of size 1, and with axes that stay neighbours as one."""
    runs = moved_together(shape, perms)
    before = sorted(runs)
    return tuple(math.prod(shape[i] for i in run) for run in before), tuple(map(before.index, runs))


def _is_step(site: Site, step: Swap) -> bool:
    x = site.operands[0]
    is_same = (dims(x), site.attribute("perms")) == step[:2]
    return is_same and (not step.by_add or is_made_by_add(site, x))


def _follows_convolution(site: Site) -> bool:
    """A convolution writes its result in any order."""
    x, source, epilogue = behind_rearrangements(site.operands[0], _EPILOGUE)
    is_alone = all(site.has_one_use(each) for each in (x, *(op.result for op in epilogue)))
    return is_alone and source is not None and source.name in CONVOLUTION_OPS and dims(x)[0] == 1


def _feeds_matmul(site: Site) -> bool:
    found = readers(site, site.result)
    if len(found) == 1 and found[0][0].name == "tosa.reshape":
        if dims(found[0][0].result)[-2:] != dims(site.result)[-2:]:
            return False
        found = readers(site, found[0][0].result)
    return [(reader.name, index) for reader, index in found] == [("tosa.matmul", 1)]
