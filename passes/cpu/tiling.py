"""Choose the tile sizes of a product by an estimate of its cycles."""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.ir.types import element_bytes
from tosa_py.passes.cpu.cpus import Cpu, Dot
from tosa_py.passes.cpu.windows import STAGED_BYTES, Window

# Each pixel of a block takes one of x86's 16 general registers for its address.
_MOST_PIXELS = 8
_FIRST_LEVEL_BYTES, _SECOND_LEVEL_BYTES = 24 << 10, 256 << 10
_CYCLES_PER_TILE = 300


class Tiling(NamedTuple):
    """A block of `pixels` by `vectors` accumulators stays in registers.

    A panel is the weights of a block's channels. A tile is `band` rows of the result by `panels`.
    """

    pixels: int
    vectors: int
    band: int
    panels: int


def tile_sizes(size: int) -> list[int]:
    """The least size for each number of tiles, and the small sizes."""
    even = {-(-size // count) for count in range(1, min(size, 64) + 1)}
    return sorted(even | {each for each in (1, 2, 4, 6, 12, 24, 48, 96, 192) if each <= size})


def choose_tiling(
    window: Window,
    outputs: int,
    steps: int,
    dot: Dot,
    cpu: Cpu,
    threads: int,
    most_staged: int = STAGED_BYTES,
) -> Tiling:
    """`steps` is the number of dot-product steps in one sum."""
    height, width = window.result
    item = element_bytes(dot.element)
    bands = [x for x in tile_sizes(height) if window.staged_size(x) * item <= most_staged] or [1]

    def cycles(tiling: Tiling) -> float:
        pixels, vectors, band, panels = tiling
        all_panels = -(-outputs // (vectors * dot.lanes))
        panel_bytes = steps * vectors * dot.lanes * 4
        # Two multiplies and two loads start in each cycle, and a sum waits for the one before.
        step = max(pixels * vectors / 2, (pixels + vectors) / 2, 2) + 0.5
        block = steps * step + pixels * (4 * vectors + 4) + 10
        fetch = panel_bytes / (8 if all_panels * panel_bytes > _SECOND_LEVEL_BYTES else 64)
        staged = window.staged_size(band) * item
        if staged + band * width * panels * vectors * dot.lanes > _FIRST_LEVEL_BYTES:
            block += pixels * 2
        tile = panels * (-(-band * width // pixels) * block + fetch) + staged / 16
        tiles = window.batch * -(-height // band) * -(-all_panels // panels)
        # Threads wait for the last tile, and do not run equally fast.
        return (tile + _CYCLES_PER_TILE) * (-(-tiles // threads) + 0.3 * (threads > 1))

    candidates = (
        Tiling(pixels, vectors, band, panels)
        for vectors in range(1, max(min(outputs // dot.lanes, 4), 1) + 1)
        # Beside the accumulators: the weights, the broadcast data, and a product.
        for most in [min((cpu.registers - vectors - 2) // vectors, _MOST_PIXELS)]
        for band in bands
        for pixels in {min(max(most - fewer, 1), band * width) for fewer in range(3)}
        for count in [-(-outputs // (vectors * dot.lanes))]
        for panels in {-(-count // parts) for parts in (1, 2, 3, 4, 6, 8, 16)}
    )
    return min(candidates, key=cycles)
