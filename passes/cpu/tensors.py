"""What a kernel is, and the buffers behind a function's tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from tosa_py.analysis.constants import Constants, is_compact
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import Shape, element_of, static_shape_of, storage_name
from tosa_py.passes.cpu.code import Buffer, Code, Index, constant_buffer
from tosa_py.rewrite.site import Decline


class Kernel(NamedTuple):
    """Tiles that may run in any order, or at once. Where two overlap they store the same."""

    tiles: int
    emit: Callable[[Code, Index], None]


class Tensors:
    """Valid until the function changes."""

    def __init__(self) -> None:
        self.constants = Constants()
        self._buffers: dict[Value, Buffer] = {}
        self._tables: dict[tuple[str, bytes], Buffer] = {}

    def array(self, value: Value) -> Array | None:
        """The elements of a constant, unless writing them out would blow up a splat."""
        array = self.constants.array(value)
        return array if array is not None and is_compact(array) else None

    def require_array(self, value: Value, what: str) -> Array:
        array = self.array(value)
        if array is None:
            raise Decline(f"its {what} is not a constant")
        return array

    def zero_point(self, value: Value) -> int:
        return int(self.require_array(value, "zero point").flat[0])

    def buffer(self, value: Value) -> Buffer:
        """An i1 takes a byte."""
        if value not in self._buffers:
            element = storage_name(element_of(value)).lstrip("su")
            element = "i8" if element == "i1" else element
            size = math.prod(static_shape_of(value) or ())
            self._buffers[value] = Buffer(element, size, value, self.constants.array(value))
        return self._buffers[value]

    def alias(self, value: Value, source: Value) -> None:
        self._buffers[value] = self.buffer(source)

    def table(self, numbers: Array, element: str) -> Buffer:
        """A small constant, stored once."""
        buffer = constant_buffer(numbers, element)
        assert buffer.data is not None
        return self._tables.setdefault((element, buffer.data.tobytes()), buffer)


def dims(value: Value) -> Shape:
    shape = static_shape_of(value)
    if shape is None or 0 in shape:
        raise Decline(f"{value.type} has no static shape, or is empty")
    return shape
