"""The DMA unit: copies of up to three axes, and the U85's gathers and scatters."""

from __future__ import annotations

import numpy as np

from tosa_py.vela.simulator.faults import StreamFault, unknown
from tosa_py.vela.simulator.memory import Access, Region, run_of
from tosa_py.vela.simulator.state import State

_SIDES = ("source", "destination")


def transfer(state: State, _: int) -> None:
    registers, is_u85 = state.registers, state.chip.is_u85
    modes = [registers.field(f"{side}_region", 9, 2) for side in _SIDES]
    if (axes := modes[0] if is_u85 else max(modes)) > 2:
        raise unknown(f"the stride mode {axes}")
    length = registers.address("length")
    counts = [registers.field(f"size{axis}") for axis in range(axes)]
    indexed = [is_u85 and registers.field(f"{side}_region", 11, 1) for side in _SIDES]
    strides = [
        _u85_strides(state, side, max(axes, is_indexed))
        if is_u85
        else _u65_strides(state, length, counts, mode)
        for side, mode, is_indexed in zip(_SIDES, modes, indexed, strict=True)
    ]
    source, destination = (_region(state, side) for side in _SIDES)
    starts = [registers.address(side) for side in _SIDES]
    if not any(indexed):
        shape = [*counts[::-1], length]
        accesses = (
            Access(at, shape, [*by[::-1], 1]) for at, by in zip(starts, strides, strict=True)
        )
        destination.copy_from(source, *accesses)
        return
    inner, outer = [*counts, 1, 1][:2]
    skip = registers.address("index_skip1") if axes == 2 else 0
    places = Access(
        registers.address("index"), [outer, inner], [4 * inner + skip, 4], np.dtype("u4")
    )
    indices = state.region("index_region").read(places).copy()
    if indices.max() > registers.payload("index_max"):
        raise StreamFault(f"it meets the index {indices.max()}, which is out of range")
    for (row, column), index in np.ndenumerate(indices):
        runs = (
            run_of(at + int(np.dot([index if picks else column, row][: len(by)], by)), length)
            for at, by, picks in zip(starts, strides, indexed, strict=True)
        )
        destination.copy_from(source, *runs)


def _region(state: State, side: str) -> Region:
    is_internal = state.registers.field(f"{side}_region", 8, 1)
    return state.internal if is_internal else state.region(f"{side}_region")


def _u85_strides(state: State, side: str, axes: int) -> list[int]:
    return [state.registers.address(f"{side}_stride{axis}") for axis in range(axes)]


def _u65_strides(state: State, length: int, counts: list[int], mode: int) -> list[int]:
    """A side with strides skips bytes after each run, and after each plane of runs."""
    packed = [length, length * counts[0]] if counts else []
    skips = [state.registers.address(f"skip{axis}") if mode else 0 for axis in range(len(counts))]
    return [each + skip for each, skip in zip(packed, skips, strict=False)]
