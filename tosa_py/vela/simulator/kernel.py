"""The window of a convolution or a pool, and the part of the input that each tap reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import unknown
from tosa_py.vela.simulator.state import State

#: Down and across.
Pair = tuple[int, int]
_NEAREST, _ZEROS = 1, 2


class Kernel(NamedTuple):
    taps: Pair
    stride: Pair
    dilation: Pair
    #: Whether the weights go over the taps before the input's channels.
    is_part_kernel: bool


def kernel_of(state: State) -> Kernel:
    def bit(at: int) -> int:
        return state.registers.field("kernel_stride", at, 1)

    if bit(5):
        raise unknown("kernels in pieces of 4×4")
    dilation = 1 + bit(4), 1 + bit(3)
    # The registers hold the dilated size, less 1.
    height = state.registers.field("kernel_height") // dilation[0] + 1
    width = state.registers.field("kernel_width") // dilation[1] + 1
    stride = 1 + bit(1) + 2 * bit(9), 1 + bit(0) + 2 * bit(6)
    return Kernel((height, width), stride, dilation, bool(bit(2)))


def padding_of(state: State) -> list[Pair]:
    field = state.registers.field
    return [(field("pad_top"), field("pad_bottom")), (field("pad_left"), field("pad_right"))]


def padded_input(state: State, kernel: Kernel, depth: int, fill: int = 0) -> Array:
    """No register has the input's size, which follows from the output's."""
    padding, upscale = padding_of(state), state.registers.field("upscale", 0, 2)
    height, width = (
        (size - 1) * stride + (taps - 1) * dilation + 1 - sum(around)
        for size, taps, stride, dilation, around in zip(
            state.output_size[:2], *kernel[:3], padding, strict=True
        )
    )
    if min(height, width) < 1:
        size = height + sum(padding[0]), width + sum(padding[1]), depth
        return np.full(size, fill, np.int64)
    if not upscale:
        numbers = state.read("ifm", (height, width, depth))
    elif upscale in (_NEAREST, _ZEROS):
        small = state.read("ifm", ((height + 1) // 2, (width + 1) // 2, depth))
        numbers = small.repeat(2, 0).repeat(2, 1)[:height, :width]
        if upscale == _ZEROS:
            numbers[1::2] = numbers[:, 1::2] = 0
    else:
        raise unknown(f"the upscaling {upscale}")
    return np.pad(numbers, [*padding, (0, 0)], constant_values=fill) if np.any(padding) else numbers


def under_taps(state: State, kernel: Kernel, padded: Array) -> Iterator[tuple[Pair, Array]]:
    (height, width, _), (down, across) = state.output_size, kernel.stride
    for row, column in np.ndindex(kernel.taps):
        top, left = row * kernel.dilation[0], column * kernel.dilation[1]
        yield (row, column), padded[top::down, left::across][:height, :width]
