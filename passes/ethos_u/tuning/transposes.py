"""Split a transpose into the steps that the device takes fastest.

Its own transpose handles three axes, and writes the new last axis in whole blocks of channels. So
one that ends in three channels does five times the work. An elementwise op can swap the last two
axes of its result at less cost, whatever their new size.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import Shape, byte_size, element_of
from tosa_py.passes.ethos_u.tuning.adding_zero import NARROW, carried, is_carried
from tosa_py.passes.ethos_u.tuning.costs import cost, fits_twice, need_costs, padded, spills
from tosa_py.rewrite.matching import dims, need, readers
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

TRANSPOSES = PatternSet()

# The search is over all orders of the axes.
_MOST_AXES = 6
_SWAP = (0, 2, 1)
# The length of row from which Vela estimates scattering to cost more than copying.
_SCATTERED_ROW = 32
_ORDERS = tuple(itertools.permutations(range(3)))[1:]
_EPILOGUE = frozenset({"tosa.rescale", "tosa.clamp", "tosa.table"})


class _ThreeAxisTranspose(NamedTuple):
    """A transpose of the tensor seen as three axes."""

    shape: Shape
    perms: tuple[int, ...]
    is_carried: bool


@TRANSPOSES.pattern("tosa.transpose")
def split_transpose(site: Site) -> Value:
    """transpose(x) == transpose(... transpose(x)), each of three axes"""
    need_costs(site)
    x, perms = site.operands[0], site.attribute("perms")
    shape, order = merged(site.require_static_shape(x), perms)
    need(element_of(x) in (*NARROW, "i32") and len(order) > 1 and not _follows_convolution(site))
    need(len(order) <= _MOST_AXES)
    need(not (perms == (0, 3, 1, 2) and dims(x)[0] == 1 and is_carried(site, x)))
    if spills(site, byte_size(x)):
        # The device does four axes well enough, and merging axes would lengthen scattered rows.
        need(len(perms) > 4 and (order[-1] == len(order) - 1 or shape[-1] == dims(x)[-1]))
    if len(order) <= 3 and _feeds_matmul(site):
        # The device transposes that operand once more, and merges the two.
        steps = [_ThreeAxisTranspose((1,) * (3 - len(shape)) + shape, _lifted(order), False)]
    else:
        steps = _cheapest(site, shape, order, fits_twice(site, byte_size(x)))
    need(len(steps) > 1 or not _is_step(site, steps[0]))
    for step in steps:
        x = site.builder.reshape(x, step.shape)
        x = site.builder.transpose(carried(site, x) if step.is_carried else x, step.perms)
    return site.builder.reshape(x, dims(site.result))


def merged(shape: Shape, perms: Sequence[int]) -> tuple[Shape, tuple[int, ...]]:
    """The same transpose without axes of size 1, and with axes that stay neighbours as one."""
    kept = [axis for axis, dim in enumerate(shape) if dim != 1]
    runs: list[list[int]] = []
    for axis in (each for each in perms if each in kept):
        if runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    before = sorted(runs)
    return tuple(math.prod(shape[i] for i in run) for run in before), tuple(map(before.index, runs))


def _lifted(order: tuple[int, ...]) -> tuple[int, ...]:
    return order if len(order) == 3 else _SWAP


def _cheapest(
    site: Site, shape: Shape, goal: tuple[int, ...], fits: bool
) -> list[_ThreeAxisTranspose]:
    """The shortest path over the orders of the axes."""
    queue: list[tuple[float, tuple[int, ...], list[_ThreeAxisTranspose]]] = [
        (0, tuple(range(len(shape))), [])
    ]
    done = set()
    while True:
        total, order, steps = heapq.heappop(queue)
        if order == goal:
            return steps
        if order not in done:
            done.add(order)
            for cycles, after, step in _moves(site, shape, order, fits):
                if after not in done:
                    heapq.heappush(queue, (total + cycles, after, [*steps, step]))


def _moves(
    site: Site, shape: Shape, order: tuple[int, ...], fits: bool
) -> Iterator[tuple[float, tuple[int, ...], _ThreeAxisTranspose]]:
    count, launch = math.prod(shape), cost(site, "launch")
    # The device's own transpose of i32 takes as long as that of four times the elements.
    copy = cost(site, "copy") * count * (4 if element_of(site.result) == "i32" else 1)
    is_slow = spills(site, byte_size(site.result))
    for first, second in itertools.combinations(range(len(order)), 2):
        blocks = order[:first], order[first:second], order[second:]
        sizes = tuple(math.prod(shape[axis] for axis in block) for block in blocks)
        for perms in _ORDERS if first else (_SWAP,):
            after = tuple(axis for index in perms for axis in blocks[index])
            last = sizes[perms[2]]
            # In slow memory, scattering a row costs in proportion to its length.
            scatter = max(1, sizes[2] / _SCATTERED_ROW) if is_slow and perms[2] != 2 else 1
            cycles = copy * scatter * padded(site, last) / last
            yield cycles + launch, after, _ThreeAxisTranspose(sizes, perms, False)
            if perms == _SWAP and fits and padded(site, sizes[2]) <= 2 * sizes[2]:
                # Rows that end inside a block are read at a third of the speed.
                waste = padded(site, sizes[2]) / sizes[2]
                waste *= 1 if waste == 1 else 3
                cycles = 2 * cost(site, "elementwise") * count * waste
                yield cycles + launch / 2, after, _ThreeAxisTranspose(sizes, perms, True)


def _is_step(site: Site, step: _ThreeAxisTranspose) -> bool:
    x = site.operands[0]
    is_same = (dims(x), site.attribute("perms")) == step[:2]
    return is_same and (not step.is_carried or is_carried(site, x))


def _follows_convolution(site: Site) -> bool:
    """A convolution writes its result in any order."""
    x, source, epilogue = behind_rearrangements(site.operands[0], _EPILOGUE)
    is_alone = all(site.has_one_use(each) for each in (x, *(op.result for op in epilogue)))
    return is_alone and source is not None and source.name in CONVOLUTION_OPS and dims(x)[0] == 1


def _feeds_matmul(site: Site) -> bool:
    found = readers(site, site.result)
    if len(found) == 1 and found[0][0].name == "tosa.reshape":
        found = readers(site, found[0][0].result)
    return [(reader.name, index) for reader, index in found] == [("tosa.matmul", 1)]
