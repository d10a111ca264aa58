"""The kernel of conv2d and matmul.

A block of accumulators, some pixels by some vectors of output channels, stays in registers. Each
step broadcasts a group of one pixel's inputs and multiplies it with packed weights. With
u = x + 128 as unsigned bytes,

    Σ (x - zx)(w - zw)  =  Σ u·(w - zw)  -  (zx + 128) · Σ (w - zw)

and the second sum goes into the bias. All sums wrap, so the result is right whenever it fits i32.
Where w - zw is no i8, or is not known, both factors are centred as i16 instead.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.cpu.code import Buffer, Code, Index, chunk_start, constant_buffer
from tosa_py.passes.cpu.cpus import Cpu, Dot
from tosa_py.passes.cpu.epilogue import Epilogue
from tosa_py.passes.cpu.tensors import Kernel, Tensors, dims
from tosa_py.passes.cpu.tiling import Tiling, choose_tiling
from tosa_py.passes.cpu.windows import Window, encoding_for, stage
from tosa_py.rewrite.site import Decline

#: Of the data, the weights and the result.
TYPES: Sequence[tuple[str, str, str]] = (("i8", "i8", "i32"), ("f32", "f32", "f32"))
#: A buffer, and one position in it or several.
Place = tuple[Buffer, Index]
Places = tuple[Buffer, list[Index]]


class Factors:
    """The operands of a convolution or matmul, and the step that suits them."""

    def __init__(
        self, op: Op, tensors: Tensors, cpu: Cpu, types: Sequence[tuple[str, str, str]] = TYPES
    ) -> None:
        self.bias = None if op.name == "tosa.matmul" else op.operands[2]
        elements = [element_of(each) for each in (op.operands[0], op.operands[1], op.result)]
        if tuple(elements) not in types:
            raise Decline("there is none for {} × {} into {}".format(*elements))
        if self.bias is not None and element_of(self.bias) != elements[2]:
            raise Decline("its bias has another type than its result")
        if self.bias is not None and dims(self.bias) not in ((1,), dims(op.result)[-1:]):
            raise Decline("its bias has other channels than its result")
        self.data_zero, self.weight_zero = (tensors.zero_point(op.operands[i]) for i in (-2, -1))
        #: Less their zero point; None if they are not constant.
        self.weights = tensors.array(op.operands[1])
        self.dot = cpu.floats if elements[0] == "f32" else cpu.words
        if self.weights is not None and elements[0] == "i8":
            self.weights = self.weights.astype(np.int16) - self.weight_zero
            if cpu.bytes and self.weights.min() >= -128 and self.weights.max() <= 127:
                self.dot = cpu.bytes

    def correction(self, axes: tuple[int, ...]) -> Array:
        """What data that is staged as unsigned bytes needs added to each sum."""
        assert self.weights is not None
        return np.asarray(-(self.data_zero + 128) * self.weights.sum(axes, np.int64))


class Product:
    types = TYPES

    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        self.op, self.ops, self.tensors, self.cpu = op, [op], tensors, cpu
        self.factors = Factors(op, tensors, cpu, self.types)
        self.outputs, shape = dims(op.result)[-1], dims(op.operands[1])
        if op.name == "tosa.matmul":
            window = Window.of_rows(*dims(op.operands[0]))
            fits = shape == (window.batch, window.channels, self.outputs)
            fits &= dims(op.result)[:2] == (window.batch, window.size[0])
        else:
            window = Window.of(op, shape[1:3])
            fits = (shape[0], shape[3]) == (self.outputs, window.channels)
            if window.kernel == window.stride == (1, 1) and window.size == window.result:
                window = Window.of_rows(1, window.batch * math.prod(window.size), window.channels)
        if not fits:
            raise Decline("the shapes of its operands do not fit each other")
        self.window = window
        #: A matmul has other weights for each image.
        self.sets = shape[0] if op.name == "tosa.matmul" else 1
        # A run is a stretch of a window that is contiguous in the staged rows.
        self.runs_across = window.kernel[1] if window.dilation[1] > 1 else 1
        self.runs = window.kernel[0] * self.runs_across
        self.run_length = window.kernel[1] * window.channels // self.runs_across
        self.run_steps = -(-self.run_length // self.factors.dot.group)

    def kernels(self, epilogue: Epilogue, threads: int) -> list[Kernel]:
        dot, window, outputs = self.factors.dot, self.window, self.outputs
        tiling = choose_tiling(window, outputs, self.runs * self.run_steps, dot, self.cpu, threads)
        (height, width), channels = window.result, tiling.vectors * dot.lanes
        panels, lanes = -(-outputs // channels), min(channels, outputs)
        bands, groups = -(-height // tiling.band), -(-panels // tiling.panels)
        packed, packing = self._packed(dot, panels, channels)
        source = self.tensors.buffer(self.op.operands[0])
        encoding = encoding_for(dot, self.factors.data_zero)

        def emit(code: Code, tile: Index) -> None:
            image, group = tile // (groups * bands), tile // bands % groups
            top = chunk_start(tile % bands, height, tiling.band)
            staged = stage(code, source, window, encoding, (image, top), tiling.band)
            first_panel, first_row = group * tiling.panels, (image * height + top) * width
            with code.loop((code.index(panels) - first_panel).at_most(tiling.panels)) as counter:
                panel, weight_set = first_panel + counter, image % self.sets
                column = chunk_start(panel, outputs, lanes)
                start = self.start(code, epilogue, weight_set, column, lanes)
                start = code.shuffle(start, start, (each % lanes for each in range(channels)))
                with code.chunks(tiling.band * width, tiling.pixels) as pixel:
                    weights = packed, weight_set * panels + panel
                    sums = self._block(code, tiling, (staged, pixel), weights, start)
                    for offset, total in enumerate(sums):
                        row = first_row + pixel + offset
                        total = self.finish(code, epilogue, code.part(total, 0, lanes), column)
                        epilogue.store(code, row, column, total)

        return [*packing, Kernel(window.batch * bands * groups, emit)]

    def start(
        self, code: Code, epilogue: Epilogue, weight_set: Index, column: Index, lanes: int
    ) -> Value:
        """The bias with the correction."""
        factors = self.factors
        start = code.constant(0, factors.dot.accumulator, lanes)
        if factors.bias is not None:
            start = epilogue.load(code, factors.bias, code.index(0), column, lanes)
        if factors.dot.element == "i8":
            axes = (1,) if self.op.name == "tosa.matmul" else (1, 2, 3)
            table = self.tensors.table(factors.correction(axes), "i32")
            at = weight_set * self.outputs + column
            start = code.same("arith.addi", start, code.load(table, at, lanes))
        return start

    def add_run(
        self, code: Code, data: Places, weights: Place, steps: int, totals: list[Value]
    ) -> list[Value]:
        return accumulate(code, self.factors.dot, data, weights, steps, totals)

    def finish(self, code: Code, epilogue: Epilogue, total: Value, column: Index) -> Value:
        return total

    def _block(
        self, code: Code, tiling: Tiling, data: Place, weights: Place, start: Value
    ) -> list[Value]:
        """The sums of each pixel from the given one on, for the channels of the given panel."""
        (staged, pixel), (packed, panel) = data, weights
        dot, window, vectors = self.factors.dot, self.window, tiling.vectors
        width = window.result[1]
        down, across = window.row_length, window.channels
        corners = [
            each // width * (down * window.stride[0]) + each % width * (across * window.stride[1])
            for each in (pixel + offset for offset in range(tiling.pixels))
        ]

        def run(number: Index, totals: list[Value]) -> list[Value]:
            offset = number // self.runs_across * (down * window.dilation[0])
            offset += number % self.runs_across * (across * window.dilation[1])
            first_step = (panel * self.runs + number) * self.run_steps
            data = staged, [corner + offset for corner in corners]
            return self.add_run(code, data, (packed, first_step), self.run_steps, totals)

        parts = [code.part(start, each * dot.lanes, dot.lanes) for each in range(vectors)]
        totals = code.fold(self.runs, parts * tiling.pixels, run)
        return [code.join(totals[at : at + vectors]) for at in range(0, len(totals), vectors)]

    def _packed(self, dot: Dot, panels: int, channels: int) -> tuple[Buffer, list[Kernel]]:
        """The packed weights, and the kernel that packs them if they are not constant."""
        weights, outputs = self.factors.weights, self.outputs
        if weights is None:
            size = self.sets * panels * self.runs * self.run_steps * channels * dot.group
            packed = Buffer(dot.element, size)
            return packed, [self._packing(packed, panels, channels)]
        if self.op.name == "tosa.matmul":
            weights = weights.transpose(0, 2, 1)
        weights = weights.reshape(self.sets, outputs, self.runs, self.run_length)
        return pack(weights, dot, channels), []

    def _packing(self, packed: Buffer, panels: int, channels: int) -> Kernel:
        dot, outputs, length = self.factors.dot, self.outputs, self.run_length
        source, lanes = self.tensors.buffer(self.op.operands[1]), min(channels, outputs)
        encoding = encoding_for(dot, self.factors.weight_zero)
        terms = self.runs * length

        def term(code: Code, weight_set: Index, column: Index, number: Index) -> Value:
            """The weights of one term of the sum, for the channels of a panel."""
            if self.op.name == "tosa.matmul":
                return code.load(source, (weight_set * terms + number) * outputs + column, lanes)
            at = column * terms + number
            return code.join([code.load(source, at + each * terms, 1) for each in range(lanes)])

        def emit(code: Code, tile: Index) -> None:
            column = chunk_start(tile % panels, outputs, lanes)
            with code.loop(self.runs) as run, code.loop(self.run_steps) as step:
                members = []
                for at in (step * dot.group + each for each in range(dot.group)):
                    vector = term(
                        code, tile // panels, column, run * length + at.at_most(length - 1)
                    )
                    members.append(code.select(at.below(length), encoding.convert(code, vector), 0))
                picks = (g * lanes + c % lanes for c in range(channels) for g in range(dot.group))
                place = ((tile * self.runs + run) * self.run_steps + step) * (channels * dot.group)
                code.store(code.shuffle(members[0], members[-1], picks), packed, place)

        return Kernel(self.sets * panels, emit)


def pack(weights: Array, dot: Dot, channels: int) -> Buffer:
    """From [set, output, run, term] to [set, panel, run, step, channel, group]."""
    sets, outputs, _, length = weights.shape
    weights = np.pad(weights, [(0, 0)] * 3 + [(0, -length % dot.group)])
    starts = np.minimum(np.arange(0, outputs, channels), max(outputs - channels, 0))
    chosen = weights[:, (starts[:, None] + np.arange(channels)) % outputs]
    chosen = chosen.reshape(sets, len(starts), channels, -1, dot.group)
    return constant_buffer(chosen.transpose(0, 1, 3, 2, 4), dot.element)


def accumulate(
    code: Code, dot: Dot, data: Places, weights: Place, steps: int, totals: list[Value]
) -> list[Value]:
    """The inner loop. `data` has each pixel's start, and `weights` the number of the first step."""
    (staged, starts), (packed, first_step) = data, weights
    vectors, size = len(totals) // len(starts), dot.lanes * dot.group

    def step(count: Index, totals: list[Value]) -> list[Value]:
        at, within = (first_step + count) * (vectors * size), count * dot.group
        loaded = [code.load(packed, at + each * size, size) for each in range(vectors)]
        sums: list[Value] = []
        for start in starts:
            inputs = code.bitcast(code.load(staged, start + within, dot.group), "i32")
            inputs = code.bitcast(code.repeat(inputs, dot.lanes), dot.element)
            for each in loaded:
                sums.append(dot.step(code, totals[len(sums)], inputs, each))
        return sums

    return code.fold(steps, totals, step)
