"""A target's `[costs]`, and the cycles that follow from them.

Tuning compares two forms by these, and the transpose planner asks here what a transpose will cost.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tosa_py.ir.types import Shape
from tosa_py.targets.target import Target

_SWAP = (0, 2, 1)
_ORDERS = tuple(itertools.permutations(range(3)))[1:]
# The length of row from which scattering costs more than copying, by Vela's estimates.
_SCATTERED_ROW = 32


class Costs(NamedTuple):
    """Cycles for each element. One that is not stated is NaN, so no form with it is the cheaper."""

    elementwise: float = math.nan
    copy: float = math.nan
    rescale: float = math.nan
    window: float = math.nan
    i32_rescale: float = 0
    wide_table: float = 0
    launch: float = 0
    channel_block: int = 1
    fast_memory: int = 0
    fast_stride: float = math.inf

    @staticmethod
    def of(target: Target) -> Costs:
        stated = {key.replace("-", "_"): value for key, value in target.costs.items()}
        return Costs(**{"rescale": stated.get("copy", math.nan), **stated})  # type: ignore[arg-type]

    def padded(self, channels: int) -> int:
        """The last axis is processed in whole blocks."""
        return -(-channels // self.channel_block) * self.channel_block

    def fits(self, size: int) -> bool:
        """Whether an op's input and result of this many bytes each can stay in fast memory."""
        return 2 * size <= self.fast_memory

    def spills(self, size: int) -> bool:
        """Whether the device has fast memory, and an op on this many bytes must work outside it."""
        return self.fast_memory > 0 and not self.fits(size)


class Swap(NamedTuple):
    """A transpose of the tensor seen as three axes."""

    shape: Shape
    perms: tuple[int, ...]
    #: Whether an add of zero does it as it writes its result.
    by_add: bool = False


@lru_cache(maxsize=1 << 12)
def cheapest_transpose(
    costs: Costs, shape: Shape, perms: tuple[int, ...], element_bytes: int = 1
) -> tuple[float, tuple[Swap, ...]]:
    """The cycles and the steps of a transpose, as the shortest path over the orders of its axes."""
    start = tuple(range(len(shape)))
    queue: list[tuple[float, tuple[int, ...], tuple[Swap, ...]]] = [(0, start, ())]
    done = set()
    while True:
        total, order, steps = heapq.heappop(queue)
        if order == perms:
            return total, steps
        if order not in done:
            done.add(order)
            for cycles, after, step in _swaps(costs, shape, order, element_bytes):
                if after not in done:
                    heapq.heappush(queue, (total + cycles, after, (*steps, step)))


def _swaps(
    costs: Costs, shape: Shape, order: tuple[int, ...], element_bytes: int
) -> Iterator[tuple[float, tuple[int, ...], Swap]]:
    """The device's own transpose writes the new last axis in whole blocks. An add does not."""
    count = math.prod(shape)
    # A transpose of i32 takes as long as that of four times the elements.
    copy = costs.copy * count * (4 if element_bytes == 4 else 1)
    is_slow = costs.spills(count * element_bytes)
    can_add = costs.fits(count * element_bytes) and not math.isnan(costs.elementwise)
    for first, second in itertools.combinations(range(len(order)), 2):
        blocks = order[:first], order[first:second], order[second:]
        sizes = tuple(math.prod(shape[axis] for axis in block) for block in blocks)
        for perms in _ORDERS if first else (_SWAP,):
            after = tuple(axis for index in perms for axis in blocks[index])
            last = sizes[perms[2]]
            # In slow memory, scattering a row costs in proportion to its length.
            scatter = max(1, sizes[2] / _SCATTERED_ROW) if is_slow and perms[2] != 2 else 1
            yield (
                copy * scatter * costs.padded(last) / last + costs.launch,
                after,
                Swap(sizes, perms),
            )
            waste = costs.padded(sizes[2]) / sizes[2]
            if perms == _SWAP and can_add and waste <= 2:
                # Rows that end inside a block are read at a third of the speed.
                cycles = 2 * costs.elementwise * count * (1 if waste == 1 else 3 * waste)
                yield cycles + costs.launch / 2, after, Swap(sizes, perms, by_add=True)
