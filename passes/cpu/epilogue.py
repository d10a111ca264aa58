"""Elementwise ops that run on vectors in registers, and end in one store."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.cpu.code import Code, Index, chunk_start
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.passes.cpu.elementwise import RULES, Lanes, data_operands
from tosa_py.passes.cpu.rescaling import PerChannel
from tosa_py.passes.cpu.tensors import Kernel, Tensors, dims

# A few microseconds of work, against a tenth of one for handing a tile to a thread.
_ELEMENTS_PER_TILE = 16384


class Epilogue:
    """`ops` in order, all of one shape, which is seen as rows and columns.

    `source` is the result of the op that computes the first vectors; its columns are its channels.
    """

    def __init__(self, ops: Sequence[Op], source: Value | None, tensors: Tensors) -> None:
        self._ops, self._source, self._tensors = ops, source, tensors
        result = ops[-1].result if ops else source
        assert result is not None
        self._result, self._shape = result, dims(result)
        self._split = max(len(self._shape) - 1, 0)
        if source is None and not any(scalar_attr(op, "per_channel") for op in ops):
            shapes = {dims(value) for op in ops for value in data_operands(op)}
            while self._split and all(self._is_even(each, self._split - 1) for each in shapes):
                self._split -= 1
        self.rows = math.prod(self._shape[: self._split])
        self.columns = math.prod(self._shape[self._split :])

    def _is_even(self, shape: Sequence[int], axis: int) -> bool:
        """Whether from `axis` on an operand is broadcast along all axes or along none."""
        return math.prod(shape[axis:]) in (1, math.prod(self._shape[axis:]))

    def per_channel(self, code: Code, column: Index, lanes: int) -> PerChannel:
        def vector(numbers: Array, element: str) -> Value:
            if (numbers == numbers.flat[0]).all():
                return code.constant(numbers.flat[0].item(), element, lanes)
            return code.load(self._tensors.table(numbers, element), column, lanes)

        return vector

    def store(self, code: Code, row: Index, column: Index, first: Value | int) -> None:
        """Compute and store one vector. `first` is that of the source, or else the lanes."""
        lanes = first if isinstance(first, int) else code.lanes(first)
        known = {} if isinstance(first, int) else {self._source: first}
        per_channel = self.per_channel(code, column, lanes)
        for op in self._ops:
            for value in data_operands(op):
                if value not in known:
                    known[value] = self.load(code, value, row, column, lanes)
            at = Lanes(code, op, self._tensors, per_channel)
            known[op.result] = RULES[op.name](at, *(known[each] for each in data_operands(op)))
        buffer = self._tensors.buffer(self._result)
        vector = code.resize(known[self._result], buffer.element, unsigned=True)
        code.store(vector, buffer, row * self.columns + column)

    def load(self, code: Code, value: Value, row: Index, column: Index, lanes: int) -> Value:
        """An operand, broadcast to the result's shape."""
        array, element = self._tensors.constants.array(value), element_of(value)
        if array is not None and distinct(array).size == 1:
            return code.constant(array.flat[0].item(), element, lanes)
        shape = (1,) * (len(self._shape) - len(dims(value))) + dims(value)
        outer, columns = shape[: self._split], math.prod(shape[self._split :])
        if outer != self._shape[: self._split]:
            whole, row = row, code.index(0)
            for axis, size in enumerate(outer):
                if size > 1:
                    row = (
                        row * size + whole // math.prod(self._shape[axis + 1 : self._split]) % size
                    )
        buffer = self._tensors.buffer(value)
        if columns == 1:
            vector = code.repeat(code.load(buffer, row, 1), lanes)
        else:
            vector = code.load(buffer, row * columns + column, lanes)
        return code.compare("ne", vector, 0) if element == "i1" else vector


def elementwise_kernel(epilogue: Epilogue, cpu: Cpu) -> Kernel:
    rows, columns = epilogue.rows, epilogue.columns
    lanes = min(2 * cpu.lanes, columns)
    across = -(-columns // _ELEMENTS_PER_TILE)
    down = -(-rows // max(_ELEMENTS_PER_TILE // columns, 1))
    height, width = -(-rows // down), -(-columns // across)

    def emit(code: Code, tile: Index) -> None:
        top = chunk_start(tile // across, rows, height)
        left = chunk_start(tile % across, columns, width)
        with code.loop(height) as row, code.chunks(width, lanes) as column:
            epilogue.store(code, top + row, left + column, lanes)

    across = -(-columns // width)
    return Kernel(-(-rows // height) * across, emit)
