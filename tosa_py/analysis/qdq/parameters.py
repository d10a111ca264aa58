"""The constant operands of a chain: one number, or one for each index of one axis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import after_move, unbroadcast
from tosa_py.analysis.constants import Constants
from tosa_py.analysis.moves import REARRANGEMENTS, behind_rearrangements
from tosa_py.ir.constants import Array, constant_array, distinct
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, shape_of, static_shape_of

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
        self._constants = Constants(_MOST_FOLDED_ELEMENTS)

    def of(self, value: Value) -> Parameter | None:
        try:
            return self._known[value]
        except KeyError:
            with np.errstate(all="ignore"):
                found = self._known[value] = _read(value, self._constants)
            return found


def _read(value: Value, constants: Constants) -> Parameter | None:
    ops = [producer(value)]
    while ops[-1] is not None and ops[-1].name in _FOLDED_OPS and len(ops) <= _MOST_FOLDED_OPS:
        ops.append(producer(ops[-1].operands[0]))
    source, shape = ops[-1], static_shape_of(value)
    stored = (
        None if source is None or not len(source.results) else constant_array(source.results[0])
    )
    if source is None or stored is None or shape is None:
        return None
    if len(_varying_axes(distinct(stored))) > 1:
        return None  # weights, which must not be copied
    # A reciprocal is not rounded, so that the scale of a Q comes out as it was written.
    _, last, moves = behind_rearrangements(value)
    numbers: Array | None
    if len(ops) == 1:
        numbers = unbroadcast(stored)
    elif last is not None and last.name == "tosa.reciprocal":
        numbers = constants.numbers(last.operands[0])
        numbers = None if numbers is None else np.asarray(1 / numbers.astype(np.float64))
        for move in moves:
            numbers = None if numbers is None else after_move(move, numbers)
    else:
        numbers = constants.numbers(value)
    if numbers is None or len(varying := _varying_axes(numbers)) > 1:
        return None
    axis = varying[0] if varying else None
    first = numbers[tuple(slice(None if each == axis else 1) for each in range(numbers.ndim))]
    if not np.all(numbers == first):
        return None
    numbers = np.array(first, np.float64).reshape(-1 if varying else ())
    return Parameter(numbers, axis, shape, source)


def _varying_axes(numbers: Array) -> list[int]:
    """The axes along which the elements change, judged by the lines through the first one."""
    axes = range(numbers.ndim)
    lines = (numbers[tuple(slice(None) if each == axis else 0 for each in axes)] for axis in axes)
    return [axis for axis, line in enumerate(lines) if np.any(line != line[0])]
