"""The constant operands of a chain: one number, or one for each index of one axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.moves import REARRANGEMENTS
from tosa_py.analysis.qdq.chains import integer_range, is_float
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import CONSTANT_OPS, Array, constant_array, numpy_dtype
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, element_of, shape_of, static_shape_of

# Exporters leave these unfolded: onnx-mlir casts its zero points and inverts its scales.
_FOLDED_OPS = REARRANGEMENTS | {"tosa.cast", "tosa.reciprocal", "tosa.tile"}
_MOST_FOLDED_OPS = 8
# Folding a constant that is no splat copies it, and parameters are small.
_MOST_FOLDED_ELEMENTS = 2**20


class Parameter(NamedTuple):
    #: float64, 0-d or 1-d.
    numbers: Array
    axis: int | None
    shape: Shape
    source: Op

    def broadcasts_to(self, value: Value) -> bool:
        """Whether an elementwise op on the two has the shape of `value`."""
        if all(dim == 1 for dim in self.shape):
            return True
        shape = shape_of(value)
        return (
            shape is not None
            and len(shape) == len(self.shape)
            and all(dim in (1, size) for dim, size in zip(self.shape, shape, strict=True))
        )


class Parameters:
    """Reads each constant once, however many chains share it."""

    def __init__(self) -> None:
        self._known: dict[Value, Parameter | None] = {}

    def of(self, value: Value) -> Parameter | None:
        try:
            return self._known[value]
        except KeyError:
            with np.errstate(all="ignore"):
                found = self._known[value] = _read(value)
            return found


def _read(value: Value) -> Parameter | None:
    pending: list[Op] = []
    op = producer(value)
    while op is not None and op.name in _FOLDED_OPS and len(pending) < _MOST_FOLDED_OPS:
        pending.append(op)
        op = producer(op.operands[0])
    if op is None or op.name not in CONSTANT_OPS:
        return None
    numbers, shape = constant_array(op.result), static_shape_of(value)
    if numbers is None or shape is None:
        return None
    if not any(numbers.strides) or numbers.size == 1:
        numbers = np.asarray(numbers[(0,) * numbers.ndim])
    if len(_varying_axes(numbers)) > 1:
        return None  # weights, which must not be copied
    while pending:
        numbers = _fold(pending.pop(), numbers)
        if numbers is None:
            return None
    varying = _varying_axes(numbers)
    if len(varying) > 1:
        return None
    axis = varying[0] if varying else None
    first = numbers[tuple(slice(None if each == axis else 1) for each in range(numbers.ndim))]
    if not np.all(numbers == first):
        return None
    return Parameter(np.array(first, np.float64).reshape(-1 if varying else ()), axis, shape, op)


def _varying_axes(numbers: Array) -> list[int]:
    """The axes along which the elements change, judged by the lines through the first one."""
    axes = range(numbers.ndim)
    lines = (numbers[tuple(slice(None) if each == axis else 0 for each in axes)] for axis in axes)
    return [axis for axis, line in enumerate(lines) if np.any(line != line[0])]


def _fold(op: Op, numbers: Array) -> Array | None:
    """The op's result. A 0-d array stands for a splat of any shape."""
    shape = static_shape_of(op.result)
    if shape is None or (numbers.ndim and math.prod(shape) > _MOST_FOLDED_ELEMENTS):
        return None
    if op.name == "tosa.reciprocal":
        # Not rounded, so that the scale of a Q comes out as it was written.
        return np.asarray(1 / numbers.astype(np.float64))
    if op.name == "tosa.cast":
        return _cast(numbers, element_of(op.result))
    if not numbers.ndim:
        return numbers
    if op.name == "tosa.transpose":
        return numbers.transpose(ints_attr(op, "perms"))
    if op.name == "tosa.tile":
        return np.tile(numbers, [a // b for a, b in zip(shape, numbers.shape, strict=True)])
    return numbers.reshape(shape)


def _cast(numbers: Array, element: str) -> Array | None:
    dtype, limits = numpy_dtype(element), integer_range(element)
    if dtype is not None and is_float(element):
        return numbers.astype(dtype)
    exact = numbers.astype(np.float64)
    if limits is None or not np.all(np.clip(np.rint(exact), *limits) == exact):
        return None
    return exact
