"""Decode the weights of a convolution, and undo the order in which the NPU consumes them.

A stream is a row of pieces. Each is an array [input groups, output groups, slots, inner input
groups, outputs, inputs], where a slot holds one tap of the kernel, or padding.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.chips import Chip
from tosa_py.vela.simulator.faults import StreamFault, unknown
from tosa_py.vela.simulator.kernel import Kernel, Pair
from tosa_py.vela.simulator.state import State

_MICROBLOCK_AREAS = (1, 2, 4, 4, 8, 16)


class _Layout(NamedTuple):
    chip: Chip
    kernel: Kernel
    outputs: int
    #: 0 for a depthwise convolution.
    inputs: int
    is_16_bit: bool
    block_depth: int
    #: The output channels that the NPU computes at once.
    group: int
    is_sparse: bool = False
    is_fast: bool = False


class _Piece(NamedTuple):
    #: [output groups, outputs]. Those beyond the last channel are padding.
    channels: Array
    first_input: int
    #: The input groups, the inner ones, and the inputs of each.
    inputs: tuple[int, int, int]
    slots: list[Pair | None]


def read_weights(state: State, kernel: Kernel, inputs: int) -> Array:
    """[row, column, input, output]. `inputs` is 0 for a depthwise convolution, which has one."""
    chip, registers = state.chip, state.registers
    sizes = state.output_size[2], inputs, state.dtype("ifm").itemsize == 2
    group, formats = 4 if chip.macs == 32 else 8, []
    if chip.is_u85:
        if (microblock := registers.field("acc_format", 8, 3)) >= len(_MICROBLOCK_AREAS):
            raise unknown(f"the microblock {microblock}")
        group = chip.macs // 8 // _MICROBLOCK_AREAS[microblock]
        formats = [bool(registers.field("weight_format", bit, 1)) for bit in (4, 0)]
    layout = _Layout(chip, kernel, *sizes, registers.count("block_depth"), group, *formats)
    streams = tuple(
        state.region("weight_region")
        .read_constants(registers.address(f"weight_base{at}"), length)
        .tobytes()
        if (length := registers.payload(f"weight_length{at}"))
        else b""
        for at in range(1 if layout.is_fast else chip.streams)
    )
    if (key := (layout, streams)) not in state.decoded:
        state.decoded[key] = _reordered(layout, _decoded(layout, streams))
    return state.decoded[key]


def _decoded(layout: _Layout, streams: tuple[bytes, ...]) -> list[Array]:
    if not layout.is_fast:
        from ethosu import mlw_codec

        return [
            np.array((each and mlw_codec.decode(bytearray(each))) or [], np.int16)
            for each in streams
        ]
    numbers, count = _decoded_fast(streams[0]), layout.chip.streams
    if count == 1:
        return [numbers]
    # One fast stream feeds the decoders in turn.
    _, depth, slots = _u85_depths(layout)
    turn = layout.group * depth * slots // count
    numbers = numbers[: numbers.size - numbers.size % (turn * count)]
    return [each.ravel() for each in numbers.reshape(-1, count, turn).swapaxes(0, 1)]


def _decoded_fast(stream: bytes) -> Array:
    """A header of 32 bytes, and then raw bytes, or indices of 2 or 4 bits into its palette."""
    header, body = int.from_bytes(stream[:32], "little"), np.frombuffer(stream[32:], np.uint8)
    if header & 1:
        return body.view(np.int8).astype(np.int16) - np.frombuffer(stream, np.int8, 1, 13)
    folded = np.array([header >> 112 + 9 * at & 511 for at in range(16)], np.int16)
    palette, bits = np.where(folded & 1, -(folded >> 1), folded >> 1), 2 if header & 2 else 4
    return palette[body[:, None] >> np.arange(0, 8, bits) & (1 << bits) - 1].ravel()


def _reordered(layout: _Layout, streams: list[Array]) -> Array:
    inputs, (height, width) = max(layout.inputs, 1), layout.kernel.taps
    weights = np.zeros((height * width, inputs, layout.outputs), np.float64)
    for index, numbers in enumerate(streams):
        at = found = 0
        for piece in (_u85_pieces if layout.chip.is_u85 else _u55_pieces)(layout, index):
            (outer, inner, step), (groups, outputs) = piece.inputs, piece.channels.shape
            shape = outer, groups, len(piece.slots), inner, outputs, step
            if (end := at + math.prod(shape)) > numbers.size:
                raise StreamFault("its stream of weights is too short")
            block = numbers[at:end].reshape(shape).transpose(2, 0, 3, 5, 1, 4)
            block = block.reshape(len(piece.slots), -1, groups * outputs)
            channels = piece.channels.ravel()
            count = int((channels < layout.outputs).sum())
            depth = min(block.shape[1], inputs - piece.first_input)
            for slot, tap in enumerate(piece.slots):
                if tap is not None:
                    rows = weights[tap[0] * width + tap[1], piece.first_input :][:depth]
                    rows[:, channels[:count]] = block[slot, :depth, :count]
                    found += np.count_nonzero(block[slot, :depth, :count])
            at = end
        # A wrong order would put weights where the padding belongs.
        if found != np.count_nonzero(numbers[: at if layout.is_fast else None]):
            raise StreamFault("its weights are not in the order that its registers give")
    return weights.reshape(height, width, inputs, layout.outputs)


def _subkernels(kernel: Kernel, axis: int) -> list[range]:
    most, taps = 8 // kernel.dilation[axis], range(kernel.taps[axis])
    return [taps[first : first + most] for first in taps[::most]]


def _filled(taps: list[Pair], multiple: int, gap: int = 0) -> list[Pair | None]:
    """Padded to a multiple, with `gap` more empty slots after each."""
    slots: list[Pair | None] = []
    for first in range(0, len(taps), multiple):
        some = taps[first : first + multiple]
        slots += [*some, *[None] * (multiple - len(some) + gap)]
    return slots


def _u55_pieces(layout: _Layout, core: int) -> Iterator[_Piece]:
    """Two cores take the output channels in turn."""
    kernel, cores = layout.kernel, layout.chip.streams
    count, block = (len(range(core, each, cores)) for each in (layout.outputs, layout.block_depth))
    depth = 16 if kernel.is_part_kernel or layout.is_16_bit else 32
    multiple = 4 if not layout.inputs else 4 >> layout.is_16_bit if kernel.is_part_kernel else 1
    for first in range(0, count, block):
        groups = math.ceil(min(block, count - first) / layout.group)
        own = np.arange(groups * layout.group).reshape(groups, -1)
        channels = np.where(own < block, (first + own) * cores + core, layout.outputs)
        for first_input in range(0, max(layout.inputs, 1), depth):
            inputs = (1, depth // 8, 8) if layout.inputs else (1, 1, 1)
            if kernel.is_part_kernel and layout.inputs:
                inputs = math.ceil(min(depth, layout.inputs - first_input) / 8), 1, 8
            for area in itertools.product(_subkernels(kernel, 0), _subkernels(kernel, 1)):
                taps = [(row, column) for row, column in itertools.product(*area)]
                yield _Piece(channels, first_input, inputs, _filled(taps, multiple))


def _u85_depths(layout: _Layout) -> tuple[int, int, int]:
    """The inputs of a block, which no register has; those of a group; and the slots' multiple."""
    if not layout.inputs:
        return 1, 1, 10
    if layout.kernel.is_part_kernel:
        is_halved = layout.is_16_bit and not layout.is_sparse
        return 16, 8 if is_halved else 16, 10 if layout.is_16_bit or layout.is_sparse else 5
    if layout.is_sparse:
        depth = 64 if layout.is_16_bit else 128
    else:
        depth = 32 if layout.chip.macs <= 256 and layout.group == 16 else 64
    return depth, depth, 1


def _u85_pieces(layout: _Layout, stream: int) -> Iterator[_Piece]:
    """The streams take four output channels in turn. Every other block reverses its inputs."""
    kernel, macs = layout.kernel, layout.chip.macs
    block, depth, multiple = _u85_depths(layout)
    step = 1 if not layout.inputs else 16 if layout.is_sparse else 8
    gap = 0 if layout.inputs or (macs <= 256 and not layout.is_16_bit) else 2 if macs <= 512 else 6
    stride = kernel.stride if kernel.is_part_kernel or not layout.inputs else (1, 1)
    own = np.arange(layout.group).reshape(-1, layout.chip.streams, 4)[:, stream].ravel()
    all_slots = [
        _filled(list(_snaking(rows, columns, stride)), multiple, gap)
        for columns in _subkernels(kernel, 1)
        for rows in _subkernels(kernel, 0)
    ]
    starts = range(0, max(layout.inputs, 1), block)
    for first in range(0, layout.outputs, layout.block_depth):
        last = min(first + layout.block_depth, layout.outputs)
        channels = np.arange(first, last, layout.group)[:, None] + own
        for start, slots in itertools.product(starts, all_slots):
            outer = math.ceil(min(block, max(layout.inputs, 1) - start) / depth)
            yield _Piece(channels, start, (outer, depth // step, step), slots)
        starts = starts[::-1]


def _snaking(rows: range, columns: range, stride: Pair) -> Iterator[Pair]:
    """Each phase of the stride by itself, with every other row from right to left."""
    for down, across in np.ndindex(stride):
        for index, row in enumerate(rows[down :: stride[0]]):
            for column in columns[across :: stride[1]][:: -1 if index % 2 else 1]:
                yield row, column
