"""Give each buffer its place in one of three blocks of memory."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array, bytes_of
from tosa_py.passes.cpu.code import Buffer

_ALIGNMENT = 64
#: Constants; the tensors between steps; and each thread's scratch.
CONSTANTS, ARENA, SCRATCH = range(3)


class Layout(NamedTuple):
    #: The block and the offset in it.
    places: dict[Buffer, tuple[int, int]]
    sizes: list[int]

    def constants(self) -> Array:
        block = aligned(self.sizes[CONSTANTS])
        for buffer, (_, offset) in self.places.items():
            if buffer.data is not None:
                block[offset : offset + buffer.bytes] = bytes_of(buffer.data)
        return block


def aligned(size: int) -> Array:
    block = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -block.ctypes.data % _ALIGNMENT
    return block[start : start + size]


def lay_out(
    steps: Sequence[Sequence[Buffer]], given: Collection[Buffer], kept: Sequence[Buffer]
) -> Layout:
    """A tensor's place is free again after the last step that uses it, unless it is `kept`."""
    last_use = {buffer: index for index, step in enumerate([*steps, kept]) for buffer in step}
    layout = Layout({}, [_ALIGNMENT] * 3)
    taken: list[dict[Buffer, range]] = [{}, {}, {}]
    constants_end = 0
    for index, step in enumerate([*steps, kept]):
        for buffer in step:
            if buffer in layout.places or buffer in given:
                continue
            size = buffer.bytes + -buffer.bytes % _ALIGNMENT
            if buffer.data is not None:
                block, offset = CONSTANTS, constants_end
                constants_end += size
            else:
                block = SCRATCH if buffer.is_scratch else ARENA
                offset = _first_gap(taken[block].values(), size)
                taken[block][buffer] = range(offset, offset + size)
            layout.places[buffer] = block, offset
            layout.sizes[block] = max(layout.sizes[block], offset + size)
        taken = [{x: at for x, at in each.items() if last_use[x] > index} for each in taken]
    return layout


def _first_gap(taken: Collection[range], size: int) -> int:
    offset = 0
    for each in sorted(taken, key=lambda each: each.start):
        if each.start - offset >= size:
            break
        offset = max(offset, each.stop)
    return offset
