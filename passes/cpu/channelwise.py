"""The kernel of ops that keep channels apart: depthwise conv2d and the pools.

A lane is a channel. Neighbouring pixels are computed together, so that they share their loads.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_bytes, element_of, integer_range
from tosa_py.passes.cpu.code import Buffer, Code, Index, chunk_start, constant_buffer
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.passes.cpu.epilogue import Epilogue
from tosa_py.passes.cpu.products import Factors
from tosa_py.passes.cpu.rescaling import apply_scale
from tosa_py.passes.cpu.tensors import Kernel, Tensors, dims
from tosa_py.passes.cpu.tiling import tile_sizes
from tosa_py.passes.cpu.windows import STAGED_BYTES, Encoding, Window, stage, unsigned_bytes
from tosa_py.rewrite.site import Decline

_LONGEST_UNROLLED_ROW = 7
_MOST_MULTIPLIER = 64
_MAX_POOLED = ("i8", "i16", "i32", "i64", "f32", "f64")


class Channelwise:
    """The loops. A subclass says how a window starts, takes in a tap, and ends."""

    window: Window
    encoding: Encoding

    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        self.op, self.ops, self.tensors, self.cpu = op, [op], tensors, cpu
        self.lanes = min(2 * cpu.lanes, dims(op.result)[-1])

    def start(self, code: Code, epilogue: Epilogue, column: Index) -> Value:
        raise NotImplementedError

    def take(self, code: Code, total: Value, data: Value, tap: Index, column: Index) -> Value:
        raise NotImplementedError

    def finish(self, code: Code, epilogue: Epilogue, total: Value, pixel: Index) -> Value:
        return total

    def kernels(self, epilogue: Epilogue, threads: int) -> list[Kernel]:
        window, band = self.window, self._band(threads)
        (height, width), bands = window.result, -(-window.result[0] // band)
        pixels = min(width, 4)
        source = self.tensors.buffer(self.op.operands[0])

        def emit(code: Code, tile: Index) -> None:
            image, top = tile // bands, chunk_start(tile % bands, height, band)
            staged = stage(code, source, window, self.encoding, (image, top), band)
            with (
                code.loop(band) as y,
                code.chunks(window.channels, self.lanes) as column,
                code.chunks(width, pixels) as x,
            ):
                corner = y * (window.stride[0] * window.row_length) + column
                corner += x * (window.stride[1] * window.channels)
                totals = [self.start(code, epilogue, column)] * pixels
                for offset, total in enumerate(self._windows(code, staged, corner, column, totals)):
                    pixel = (top + y) * width + x + offset
                    total = self.finish(code, epilogue, total, pixel)
                    epilogue.store(code, image * (height * width) + pixel, column, total)

        return [Kernel(window.batch * bands, emit)]

    def _band(self, threads: int) -> int:
        window, item = self.window, element_bytes(self.encoding.element)
        row = window.result[1] * window.channels * (math.prod(window.kernel) + 8) / 12

        def cycles(band: int) -> float:
            tiles = window.batch * -(-window.result[0] // band)
            tile = band * row + window.staged_size(band) * item / 16 + 300
            return tile * (-(-tiles // threads) + 0.3 * (threads > 1))

        sizes = tile_sizes(window.result[0])
        fitting = [each for each in sizes if window.staged_size(each) * item <= STAGED_BYTES]
        return min(fitting or [1], key=cycles)

    def _windows(
        self, code: Code, staged: Buffer, corner: Index, column: Index, totals: list[Value]
    ) -> list[Value]:
        window = self.window
        across = window.kernel[1]
        unrolled = across if across <= _LONGEST_UNROLLED_ROW else 1

        def taps(count: Index, totals: list[Value]) -> list[Value]:
            tap = count * unrolled
            first = corner + tap // across * (window.dilation[0] * window.row_length)
            if unrolled < across:
                first += tap % across * (window.dilation[1] * window.channels)
            for index in range(unrolled):
                for pixel, total in enumerate(totals):
                    x = pixel * window.stride[1] + index * window.dilation[1]
                    data = code.load(staged, first + x * window.channels, self.lanes)
                    totals[pixel] = self.take(code, total, data, tap + index, column)
            return totals

        return code.fold(math.prod(window.kernel) // unrolled, totals, taps)


class Depthwise(Channelwise):
    """Each lane of the dot-product step holds one product, and zeros."""

    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        super().__init__(op, tensors, cpu)
        self.factors = factors = Factors(op, tensors, cpu)
        *kernel, channels, multiplier = dims(op.operands[1])
        if factors.weights is None:
            raise Decline("its weights are not constant")
        if multiplier > _MOST_MULTIPLIER:
            raise Decline(f"its depth multiplier is above {_MOST_MULTIPLIER}")
        window = Window.of(op, tuple(kernel))
        if (window.channels, dims(op.result)[-1]) != (channels, channels * multiplier):
            raise Decline("the shapes of its operands do not fit each other")
        self.window = replace(window, channels=channels * multiplier)
        if factors.dot.element == "f32":
            self.encoding = Encoding("f32", 0.0)
            self.weights = constant_buffer(factors.weights, "f32")
        else:
            self.encoding = unsigned_bytes(factors.data_zero)
            low_bits = (1 << 32 // factors.dot.group) - 1
            self.weights = constant_buffer(factors.weights.astype(np.int32) & low_bits, "i32")
            self.correction = factors.correction((0, 1)).reshape(-1).astype(np.int32)

    def start(self, code: Code, epilogue: Epilogue, column: Index) -> Value:
        bias = epilogue.load(code, self.op.operands[2], code.index(0), column, self.lanes)
        if self.encoding.element == "f32":
            return bias
        correction = epilogue.per_channel(code, column, self.lanes)(self.correction, "i32")
        return code.same("arith.addi", bias, correction)

    def take(self, code: Code, total: Value, data: Value, tap: Index, column: Index) -> Value:
        dot = self.factors.dot
        weights = code.load(self.weights, tap * self.window.channels + column, self.lanes)
        if dot.element == "f32":
            return dot.step(code, total, data, weights)
        vectors = [total, code.resize(data, "i32", unsigned=True), weights]
        sums = []
        for first in range(0, self.lanes, dot.lanes):
            picks = [min(first + each, self.lanes - 1) for each in range(dot.lanes)]
            part, *factors = (code.shuffle(each, each, picks) for each in vectors)
            sums.append(dot.step(code, part, *(code.bitcast(x, dot.element) for x in factors)))
        return code.part(code.join(sums), 0, self.lanes)


def _pool_window(op: Op, elements: tuple[str, ...]) -> Window:
    if element_of(op.result) not in elements or element_of(op.operands[0]) != element_of(op.result):
        raise Decline(f"its type is not {' or '.join(elements)}")
    window = Window.of(op, ints_attr(op, "kernel"))
    if window.channels != dims(op.result)[-1]:
        raise Decline("its result has other channels than its input")
    return window


class MaxPool(Channelwise):
    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        super().__init__(op, tensors, cpu)
        self.window, element = _pool_window(op, _MAX_POOLED), element_of(op.result)
        self.lanes = min(4 * cpu.lanes // element_bytes(element), self.window.channels)
        if limits := integer_range(element):
            self.encoding, self._maximum = Encoding(element, limits[0]), "arith.maxsi"
        elif ignores_nan(op):
            self.encoding, self._maximum = Encoding(element, math.nan), "arith.maxnumf"
        else:
            self.encoding, self._maximum = Encoding(element, -math.inf), "arith.maximumf"

    def start(self, code: Code, epilogue: Epilogue, column: Index) -> Value:
        return code.constant(self.encoding.padding, self.encoding.element, self.lanes)

    def take(self, code: Code, total: Value, data: Value, tap: Index, column: Index) -> Value:
        return code.same(self._maximum, total, data)


class AveragePool(Channelwise):
    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        super().__init__(op, tensors, cpu)
        self.window = _pool_window(op, ("i8", "i16"))
        self.zero_points = [tensors.zero_point(op.operands[index]) for index in (1, 2)]
        self.encoding = Encoding(element_of(op.result), self.zero_points[0])

    def start(self, code: Code, epilogue: Epilogue, column: Index) -> Value:
        offset = -self.zero_points[0] * math.prod(self.window.kernel)
        return code.constant(offset, "i32", self.lanes)

    def take(self, code: Code, total: Value, data: Value, tap: Index, column: Index) -> Value:
        return code.same("arith.addi", total, code.resize(data, "i32"))

    def finish(self, code: Code, epilogue: Epilogue, total: Value, pixel: Index) -> Value:
        """Divide by the number of taps that are not padding, with TOSA's `reciprocal_scale`."""
        window, element = self.window, self.encoding.element
        counts = np.outer(self._taps_inside(0), self._taps_inside(1)).reshape(-1)
        bits = np.frexp(counts - 1)[1].astype(np.int64)
        scale = ((2**30 + 1) << bits) // counts, 30 + bits

        def per_pixel(numbers: Array, element: str) -> Value:
            if (numbers == numbers[0]).all():
                return code.constant(int(numbers[0]), element, self.lanes)
            number = code.load(self.tensors.table(numbers, element), pixel, 1)
            return code.repeat(number, self.lanes)

        width = min(8 * element_bytes(element) + 1 + math.prod(window.kernel).bit_length(), 32)
        mean = apply_scale(code, total, width, scale, per_pixel, zero_point=self.zero_points[1])
        return code.resize(code.clamp(mean, *integer_range(element) or (0, 0)), element)

    def _taps_inside(self, axis: int) -> Array:
        window = self.window
        first = np.arange(window.result[axis]) * window.stride[axis] - window.before[axis]
        last = np.minimum(first + window.kernel[axis], window.size[axis])
        return np.maximum(last - np.maximum(first, 0), 1)
