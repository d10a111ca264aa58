"""Follow an axis, or numbers that vary along some axes, through data movement.

Such numbers, a tensor's scales for example, broadcast against it: they are 0-d, or have the
tensor's rank and size 1 wherever they do not vary.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array, constant_shape, distinct
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, Shape, shape_of

#: Repeated numbers are not written out to more elements than this.
MOST_ELEMENTS = 2**26


def can_expand(shape: Sequence[int], *arrays: Array, most: int = MOST_ELEMENTS) -> bool:
    """Whether an array of this shape is small, or no larger than one of those it is made from."""
    return math.prod(shape) <= max([most, *(each.size for each in arrays)])


def unbroadcast(array: Array) -> Array:
    """Without the repetition that is only a stride of 0. It reads no element."""
    kept = distinct(array)
    return kept.reshape(()) if kept.size == 1 else kept


def compact(numbers: Any) -> Array:
    """As float64, and without any repetition."""
    array = unbroadcast(np.asarray(numbers))
    for axis in range(array.ndim):
        if array.shape[axis] > 1 and (array == (first := array.take([0], axis))).all():
            array = first
    return unbroadcast(array).astype(np.float64, copy=False)


def along(numbers: Array, axis: int | None, rank: int) -> Array:
    if axis is None:
        return numbers
    return numbers.reshape([-1 if each == axis else 1 for each in range(rank)])


def after_move(op: Op, numbers: Array, most: int = MOST_ELEMENTS) -> Array | None:
    """Numbers for the op's first operand as numbers for its result; None if that is not known."""
    if not numbers.ndim or op.name in ("tosa.identity", "quant.scast"):
        return numbers
    if op.name == "tosa.transpose":
        return numbers.transpose(ints_attr(op, "perms"))
    if op.name == "tosa.reverse":
        return np.flip(numbers, scalar_attr(op, "axis"))
    before, after = shape_of(op.operands[0]), shape_of(op.result)
    if before is None or after is None:
        return None
    if op.name == "tosa.reshape":
        return _reshaped(numbers, before, after, most)
    if op.name == "tosa.tile":
        dims = zip(numbers.shape, after, strict=True)
        repeats = [size // dim if dim > 1 else 1 for dim, size in dims]
        fits = min(repeats) > 0 and can_expand([numbers.size, *repeats], numbers, most=most)
        return np.tile(numbers, repeats) if fits else None
    starts = constant_shape(op.operands[1]) if op.name == "tosa.slice" else None
    if starts is None:
        return None
    window = []
    for dim, start, size in zip(numbers.shape, starts, after, strict=True):
        if dim > 1 and not 0 <= start < start + size <= dim:
            return None
        window.append(slice(start, start + size) if dim > 1 else slice(None))
    return unbroadcast(numbers[tuple(window)])


def before_move(op: Op, numbers: Array) -> Array | None:
    """The inverse of `after_move`, for the moves that have one."""
    if not numbers.ndim or op.name in ("tosa.identity", "tosa.reverse", "quant.scast"):
        return after_move(op, numbers)
    if op.name == "tosa.transpose":
        return numbers.transpose(np.argsort(ints_attr(op, "perms")))
    before, after = shape_of(op.operands[0]), shape_of(op.result)
    if before is None or after is None:
        return None
    if op.name == "tosa.reshape":
        return _reshaped(numbers, after, before, MOST_ELEMENTS)
    dims = zip(numbers.shape, before, after, strict=False)
    keeps_channels = all(dim == 1 or old == new for dim, old, new in dims)
    return numbers if op.name in ("tosa.slice", "tosa.tile") and keeps_channels else None


def _reshaped(numbers: Array, before: Shape, after: Shape, most: int) -> Array | None:
    """Only the axes from the first that varies matter, so those before it may be dynamic."""
    first = next((axis for axis, dim in enumerate(numbers.shape) if dim > 1), None)
    if first is None:
        return numbers.reshape(())
    ones: Shape = ()
    while numbers.shape[-1] == 1 and after and before[-1] == after[-1] != DYNAMIC:
        numbers, before, after, ones = numbers[..., 0], before[:-1], after[:-1], (*ones, 1)
    for start in range(first, -1, -1):
        tail = before[start:]
        if DYNAMIC in tail or not can_expand(tail, numbers, most=most):
            return None
        for split in range(len(after)):
            if DYNAMIC not in after[split:] and math.prod(after[split:]) == math.prod(tail):
                whole = np.broadcast_to(numbers.reshape(numbers.shape[start:]), tail)
                return unbroadcast(whole.reshape((1,) * split + after[split:] + ones))
    return None


def axis_after(move: Op, axis: int) -> int | None:
    """Where an axis of the move's input is in its result; None if it is split or merged."""
    if move.name == "tosa.transpose":
        return ints_attr(move, "perms").index(axis)
    if move.name != "tosa.reshape":
        return axis
    before, after = shape_of(move.operands[0]), shape_of(move.result)
    if before is None or after is None or before[axis] == DYNAMIC:
        return None
    for candidate, dim in enumerate(after):
        if dim == before[axis] and (
            _same_size(before[:axis], after[:candidate])
            or _same_size(before[axis + 1 :], after[candidate + 1 :])
        ):
            return candidate
    return None


def _same_size(one: Shape, other: Shape) -> bool:
    return DYNAMIC not in one + other and math.prod(one) == math.prod(other)


def kept_by(move: Op, axis: int) -> slice | None:
    """The part of an axis that the move keeps; None if that is not known."""
    if move.name != "tosa.slice":
        return slice(None)
    start, size = constant_shape(move.operands[1]), constant_shape(move.operands[2])
    if start is None or size is None or start[axis] < 0:
        return None
    return slice(start[axis], None if size[axis] < 0 else start[axis] + size[axis])


def moved_together(shape: Shape, perms: Sequence[int]) -> list[list[int]]:
    """A transpose's axes in their new order, without those of size 1, and neighbours in one run."""
    kept = [axis for axis, dim in enumerate(shape) if dim != 1]
    runs: list[list[int]] = []
    for axis in (each for each in perms if each in kept):
        if runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    return runs
