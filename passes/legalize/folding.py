"""See a constant through the ops that only move its elements, and move them at compile time."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS, Array, constant_array, constant_shape, numpy_dtype
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, element_type_of, static_shape_of

MOVES = frozenset(
    f"tosa.{name}" for name in ("identity", "reshape", "reverse", "slice", "tile", "transpose")
)
# Exports have at most four in a row. The limit keeps each lookup's time constant.
_LONGEST_CHAIN = 16
#: The most elements that folding may make out of fewer, as from a splat or by a tile.
LARGEST_EXPANSION = 1 << 22


def folded_constant(value: Value) -> Array | None:
    """The elements of `value`, if it is a constant with data rearranged or widened."""
    chain = _chain_to(value)
    array = constant_array(chain[0].result) if chain else None
    for op in chain[1:]:
        if array is not None and op.name == "tosa.cast":
            wide = distinct(array).astype(numpy_dtype(element_of(op.result)))
            array = np.broadcast_to(wide, array.shape)
        elif array is not None:
            array = moved(op, array)
    return array


def constant_behind(value: Value) -> Op | None:
    """The constant op that `folded_constant` starts from."""
    return next(iter(_chain_to(value)), None)


def _chain_to(value: Value) -> list[Op]:
    """A constant op, then the ops that make `value` of it; empty if there is no such chain."""
    chain: list[Op] = []
    while (op := producer(value)) is not None and len(chain) <= _LONGEST_CHAIN:
        chain.append(op)
        if op.name in CONSTANT_OPS:
            return chain[::-1]
        moves = op.name in MOVES and element_of(op.operands[0]) == element_of(value)
        if not (moves or _only_widens(op)):
            break
        value = op.operands[0]
    return []


def distinct(array: Array) -> Array:
    """`array` with each axis that only repeats, as all do in a splat, cut to one element."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def is_compact(array: Array) -> bool:
    """Whether it costs little, or no more than the constant itself, to write out all elements."""
    return array.size <= max(LARGEST_EXPANSION, distinct(array).size)


def _only_widens(op: Op) -> bool:
    return op.name == "tosa.cast" and (element_of(op.operands[0]), element_of(op.result)) in (
        ("i8", "i16"),
        ("i8", "i32"),
        ("i16", "i32"),
    )


def moved(op: Op, array: Array) -> Array | None:
    """The result of one of the MOVES on `array`; None if it is unknown or too large."""
    shape = static_shape_of(op.result)
    if shape is None or not 0 < math.prod(shape) < 2**56:
        return None
    if distinct(array).size == 1:
        return np.broadcast_to(distinct(array).reshape(()), shape)
    if op.name == "tosa.transpose":
        return array.transpose(ints_attr(op, "perms"))
    if op.name == "tosa.reverse":
        return np.flip(array, scalar_attr(op, "axis"))
    if op.name == "tosa.slice":
        start = constant_shape(op.operands[1])
        if start is None or len(start) != len(shape) or min(start) < 0:
            return None
        part = array[tuple(slice(at, at + size) for at, size in zip(start, shape, strict=True))]
        return part if part.shape == shape else None
    if op.name == "tosa.tile":
        dims = list(zip(array.shape, shape, strict=True))
        if all(old in (1, new) for old, new in dims):
            return np.broadcast_to(array, shape)
        if math.prod(shape) > LARGEST_EXPANSION or any(new % old for old, new in dims):
            return None
        return np.tile(array, [new // old for old, new in dims])
    return array.reshape(shape) if is_compact(array) and array.size == math.prod(shape) else None


def padded(builder: Builder, value: Value, padding: Sequence[tuple[int, int]], fill: int) -> Value:
    """`value` with `fill` around it: a new constant if it is one, a `tosa.pad` if not."""
    if not any(map(any, padding)):
        return value
    array = folded_constant(value)
    if array is None or not is_compact(array):
        return builder.pad(value, padding, fill)
    wider = np.pad(array, padding, constant_values=np.array(fill).astype(array.dtype))
    return builder.constant(wider, element_type_of(value))
