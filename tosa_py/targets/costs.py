"""A target's `[costs]`, and the cycles that follow from them.

Tuning compares two forms by these, and the transpose planner asks here what a transpose will cost,
or on a CPU a matmul with its operands swapped.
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
# What the CPU's matmul kernel takes, in elements that a transpose would move in that time. They
# were timed on one core with AVX-512, for 1 to 197 rows of attention in f32 and i8.
_CPU_LANES, _CPU_PRODUCT, _CPU_STAGING, _CPU_PACKING = 16, 1 / 24, 1 / 4, 1 / 2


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

    def copy_of_rows(self, rows: int, length: int) -> float:
        """A part of a tensor is copied as a rescale by 1 is computed."""
        return self.rescale * rows * self.padded(length) + self.launch

    def fits(self, size: int) -> bool:
        """Whether an op's input and result of this many bytes each can stay in fast memory."""
        return 2 * size <= self.fast_memory

    def spills(self, size: int) -> bool:
        """Whether the device has fast memory, and an op on this many bytes must work outside it."""
        return self.fast_memory > 0 and not self.fits(size)


def cpu_matmul(rows: int, terms: int, columns: int, *, is_packed: bool, is_integer: bool) -> float:
    """Its time, in elements of a transpose. A constant right operand `is_packed` beforehand."""
    products = rows * terms * -(-columns // _CPU_LANES) * _CPU_LANES * _CPU_PRODUCT
    if is_packed:
        # Only constant weights are multiplied as bytes, which is twice as fast.
        return products / (1 + is_integer) + rows * terms * _CPU_STAGING
    return products + rows * terms * _CPU_STAGING + terms * columns * _CPU_PACKING


class Swap(NamedTuple):
    """A transpose of the tensor seen as three axes."""

    shape: Shape
    perms: tuple[int, ...]
    #: Whether an add of zero does it as it writes its result.
    by_add: bool = False


#: The cycles and the steps of a transpose.
Route = tuple[float, tuple[Swap, ...]]


@lru_cache(maxsize=1 << 12)
def cheapest_transpose(
    costs: Costs, shape: Shape, perms: tuple[int, ...], element_bytes: int = 1
) -> Route:
    """The shortest path over the orders of the tensor's axes."""
    count = math.prod(shape)
    least = min(costs.copy * count + costs.launch, 2 * costs.elementwise * count + costs.launch / 2)
    neighbours = set(itertools.pairwise((-1, *perms, -1)))

    def least_left(order: tuple[int, ...]) -> float:
        """A step gives new neighbours at four places at most."""
        return least * math.ceil(
            len(neighbours.difference(itertools.pairwise((-1, *order, -1)))) / 4
        )

    start = tuple(range(len(shape)))
    # Of two paths that cost the same, the steps decide, and not the order of the search.
    best: dict[tuple[int, ...], Route] = {start: (0, ())}
    queue = [(0.0, best[start], start)]
    while True:
        _, path, order = heapq.heappop(queue)
        if order == perms:
            return path
        if path == best[order]:
            for cycles, after, step in _swaps(costs, shape, order, element_bytes):
                longer = path[0] + cycles, (*path[1], step)
                if after not in best or longer < best[after]:
                    best[after] = longer
                    heapq.heappush(queue, (longer[0] + least_left(after), longer, after))


def _swaps(
    costs: Costs, shape: Shape, order: tuple[int, ...], element_bytes: int
) -> Iterator[tuple[float, tuple[int, ...], Swap]]:
    dims = [shape[axis] for axis in order]
    for first, second in itertools.combinations(range(len(order)), 2):
        blocks = order[:first], order[first:second], order[second:]
        sizes = math.prod(dims[:first]), math.prod(dims[first:second]), math.prod(dims[second:])
        for cycles, step in _priced_swaps(costs, sizes, element_bytes):
            a, b, c = step.perms
            yield cycles, blocks[a] + blocks[b] + blocks[c], step


@lru_cache(maxsize=1 << 12)
def _priced_swaps(costs: Costs, sizes: Shape, element_bytes: int) -> list[tuple[float, Swap]]:
    """The device's own transpose writes the new last axis in whole blocks. An add does not."""
    count, found = math.prod(sizes), []
    # A transpose of i32 takes as long as that of four times the elements.
    copy = costs.copy * count * (4 if element_bytes == 4 else 1)
    for perms in _ORDERS if sizes[0] > 1 else (_SWAP,):
        last = sizes[perms[2]]
        # In slow memory, scattering a row costs in proportion to its length.
        scatters = costs.spills(count * element_bytes) and perms[2] != 2
        slowdown = costs.padded(last) / last * max(1, scatters * sizes[2] / _SCATTERED_ROW)
        found.append((copy * slowdown + costs.launch, Swap(sizes, perms)))
    waste = costs.padded(sizes[2]) / sizes[2]
    if costs.elementwise > 0 and costs.fits(count * element_bytes) and waste <= 2:
        # Rows that end inside a block are read at a third of the speed.
        cycles = 2 * costs.elementwise * count * (1 if waste == 1 else 3 * waste)
        found.append((cycles + costs.launch / 2, Swap(sizes, _SWAP, by_add=True)))
    return found
