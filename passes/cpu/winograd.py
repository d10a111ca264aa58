"""3 × 3 convolutions with 16 multiplies for four pixels, in place of 36: Winograd's F(2×2, 3×3).

    4·y  =  Aᵀ [ Σ (G w Gᵀ) ⊙ (Bᵀ x B) ] A          summed over the input channels

G is the usual matrix times 2, so all three hold integers and nothing is rounded. Centred bytes
grow to at most 4 · 255 and 9 · 255, which the i16 step takes. The sums wrap, so y is exact as long
as 4·y fits i32, which the weights decide.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from tosa_py.ir.handles import Value
from tosa_py.passes.cpu.code import Buffer, Code, Index, chunk_start
from tosa_py.passes.cpu.epilogue import Epilogue
from tosa_py.passes.cpu.products import Product, accumulate, pack
from tosa_py.passes.cpu.tensors import Kernel
from tosa_py.passes.cpu.tiling import choose_tiling
from tosa_py.passes.cpu.windows import Window, encoding_for, stage

_G = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.int16)
_POINTS = 16
# Below these, the transforms, or fetching 16 weights for 9, cost more than the multiplies save.
_LEAST_CHANNELS, _LEAST_PIXELS = 16, 36
# A step reads a quarter as many bytes of data as of weights, so data may lie farther away.
_TRANSFORMED_BYTES = 512 << 10
# Keeps the patches of a block from falling into one set of the cache.
_GAP = 32


def suits(product: Product) -> bool:
    window, factors = product.window, product.factors
    return (
        (window.kernel, window.stride, window.dilation) == ((3, 3), (1, 1), (1, 1))
        and factors.dot.element == "i16"
        and factors.weights is not None
        and min(window.channels, product.outputs) >= _LEAST_CHANNELS
        and window.channels % 2 == 0
        and min(window.result) >= 2
        and window.result[0] * window.result[1] >= _LEAST_PIXELS
        and 4 * 255 * int(np.abs(factors.weights).sum((1, 2, 3), np.int64).max()) < 2**31
    )


def kernel(product: Product, epilogue: Epilogue, threads: int) -> Kernel:
    """A patch is 2 × 2 pixels of the result. They take the place of pixels in the tiling."""
    window, dot, outputs = product.window, product.factors.dot, product.outputs
    (height, width), inputs = window.result, window.channels
    down, across, patch_size = -(-height // 2), -(-width // 2), _POINTS * inputs + _GAP
    grid = Window(window.batch, (down, across), patch_size, (down, across))
    steps = inputs // dot.group
    tiling = choose_tiling(
        grid, outputs, _POINTS * steps, dot, product.cpu, threads, _TRANSFORMED_BYTES
    )
    rows, patches = min(2 * tiling.band, height), tiling.band * across
    channels = tiling.vectors * dot.lanes
    panels, lanes = -(-outputs // channels), min(channels, outputs)
    bands, groups = -(-height // rows), -(-panels // tiling.panels)
    assert product.factors.weights is not None
    weights = product.factors.weights
    for _ in "yx":
        weights = np.stack([sum(g * weights[:, k] for k, g in enumerate(row)) for row in _G], 2)
    packed = pack(weights.reshape(1, outputs, _POINTS, inputs), dot, channels)
    source = product.tensors.buffer(product.op.operands[0])
    encoding = encoding_for(dot, product.factors.data_zero)

    def corner(patch: Index) -> tuple[Index, Index]:
        return chunk_start(patch // across, rows, 2), chunk_start(patch % across, width, 2)

    def transformed(code: Code, staged: Buffer) -> Buffer:
        data = Buffer("i16", patches * patch_size, is_scratch=True)
        count = min(2 * dot.lanes, inputs)
        with code.loop(patches) as patch, code.chunks(inputs, count) as channel:
            y, x = corner(patch)
            first = y * window.row_length + x * inputs + channel
            places = [[i * window.row_length + j * inputs for j in range(4)] for i in range(4)]
            loaded = [[code.load(staged, first + at, count) for at in row] for row in places]
            for point, vector in enumerate(_both_ways(partial(_spread, code), loaded)):
                code.store(vector, data, patch * patch_size + channel + point * inputs)
        return data

    def multiplied(code: Code, data: Buffer, first: Index, panel: Index) -> Buffer:
        sums = Buffer("i32", tiling.pixels * _POINTS * channels, is_scratch=True)
        with code.loop(_POINTS) as point:
            start = first * patch_size + point * inputs
            starts = [start + each * patch_size for each in range(tiling.pixels)]
            zeros = [code.constant(0, "i32", dot.lanes)] * (tiling.pixels * tiling.vectors)
            step = (panel * _POINTS + point) * steps
            totals = accumulate(code, dot, (data, starts), (packed, step), steps, zeros)
            for index, total in enumerate(totals):
                patch, vector = divmod(index, tiling.vectors)
                offset = patch * _POINTS * channels + vector * dot.lanes
                code.store(total, sums, point * channels + offset)
        return sums

    def emit(code: Code, tile: Index) -> None:
        image, group = tile // (groups * bands), tile // bands % groups
        top, first_panel = chunk_start(tile % bands, height, rows), group * tiling.panels
        data = transformed(code, stage(code, source, window, encoding, (image, top), rows))
        with (
            code.loop((code.index(panels) - first_panel).at_most(tiling.panels)) as counter,
            code.chunks(patches, tiling.pixels) as first,
        ):
            column = chunk_start(first_panel + counter, outputs, lanes)
            sums = multiplied(code, data, first, first_panel + counter)
            bias = product.start(code, epilogue, code.index(0), column, lanes)
            with code.loop(tiling.pixels) as patch:
                (y, x), at = corner(first + patch), patch * (_POINTS * channels)
                loaded = [code.load(sums, at + each * channels, lanes) for each in range(_POINTS)]
                square = [loaded[each : each + 4] for each in range(0, _POINTS, 4)]
                pixels = _both_ways(partial(_gather, code), square)
                for (i, j), total in zip(itertools.product((0, 1), repeat=2), pixels, strict=True):
                    total = code.same("arith.addi", code.same("arith.shrsi", total, 2), bias)
                    epilogue.store(
                        code, (image * height + top + y + i) * width + x + j, column, total
                    )

    return Kernel(window.batch * bands * groups, emit)


def _both_ways(
    transform: Callable[[Sequence[Value]], list[Value]], square: list[list[Value]]
) -> list[Value]:
    """Along the rows and then the columns, in row-major order."""
    columns = [transform(each) for each in zip(*map(transform, square), strict=True)]
    return [each for row in zip(*columns, strict=True) for each in row]


def _spread(code: Code, x: Sequence[Value]) -> list[Value]:
    """Bᵀ x."""
    add, sub = partial(code.same, "arith.addi"), partial(code.same, "arith.subi")
    return [sub(x[0], x[2]), add(x[1], x[2]), sub(x[2], x[1]), sub(x[1], x[3])]


def _gather(code: Code, m: Sequence[Value]) -> list[Value]:
    """Aᵀ m."""
    add, sub = partial(code.same, "arith.addi"), partial(code.same, "arith.subi")
    return [add(add(m[0], m[1]), m[2]), sub(sub(m[1], m[2]), m[3])]
