"""Store a weight once although its constants differ by a transpose, or by axes of size 1.

The first form to reach the file is the stored one. A later one becomes a view of it: a reshape, a
transpose and a reshape in the module, which a compiler can fold into the op that reads them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tosa_py.io.weights_file import Weight, WeightsFile, key_of, stored_dtype
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, static_shape_of

#: A unit attribute on the ops of a view. It is only a hint, with which inlining folds them again.
VIEW = "tosa_py.weight_view"
# TOSA's greatest rank.
_MOST_AXES = 6
# Weights with the same numbers in other orders, such as one-hot rows, must not take quadratic time.
_MOST_CANDIDATES = 8
_SAMPLES = 64


class View(NamedTuple):
    """constant == stored.reshape(axes).transpose(order).reshape(constant.shape)"""

    axes: Shape
    order: tuple[int, ...]

    def of(self, builder: Builder, stored: Value, shape: Shape) -> Value:
        value, made = stored, len(builder.created)
        axes, order = self._with_unit_axes(shape)
        if list(order) != sorted(order):
            value = builder.transpose(builder.reshape(value, axes), order)
        value = builder.reshape(value, shape)
        for op in builder.created[made:]:
            op.attributes[VIEW] = builder.ir.UnitAttr.get(builder.context)
        return value

    def _with_unit_axes(self, shape: Shape) -> View:
        """The view that needs no last reshape, which would hide the transpose from a matmul."""
        places = [axis for axis, dim in enumerate(shape) if dim > 1]
        is_plain = [shape[at] for at in places] == [self.axes[axis] for axis in self.order]
        if not is_plain or len(shape) > _MOST_AXES:
            return self
        axes, order = [1] * len(shape), list(range(len(shape)))
        for place, dim, axis in zip(places, self.axes, self.order, strict=True):
            axes[place], order[place] = dim, places[axis]
        return View(tuple(axes), tuple(order))


class Stored(NamedTuple):
    key: str
    weight: Weight
    #: None if the constant is the stored tensor as it is.
    view: View | None = None


class Store:
    """The tensors of a file, and those that are about to be added to it."""

    def __init__(self, file: WeightsFile | None) -> None:
        #: All that the module takes, by key.
        self.weights: dict[str, Weight] = {}
        self._file = file
        self._unread: dict[tuple[str, int], list[tuple[str, Any]]] = {}
        self._alike: dict[tuple[str, int, int], list[tuple[str, Weight]]] = {}
        for key, entry in file.entries().items() if file else ():
            self._unread.setdefault((entry.dtype, math.prod(entry.shape)), []).append((key, entry))

    def add(self, weight: Weight, may_be_view: bool) -> Stored:
        numbers = weight.data()
        stored = Stored(key_of(weight.element, numbers), weight)
        if may_be_view and stored.key not in self.weights and stored.key not in (self._file or ()):
            stored = self._as_view(weight, numbers) or stored
        if may_be_view and stored.key not in self.weights and stored.view is None:
            self._alike.setdefault(_kind(weight, numbers), []).append(stored[:2])
        self.weights.setdefault(stored.key, stored.weight)
        return stored

    def _as_view(self, weight: Weight, numbers: Array) -> Stored | None:
        dtype, kind = numpy_dtype(weight.element), _kind(weight, numbers)
        for key, entry in self._unread.pop(kind[:2], ()):
            array = entry.data().view(dtype).reshape(entry.shape)
            held = Weight(weight.element, entry.shape, array.view)
            self._alike.setdefault(_kind(held, array), []).append((key, held))
        for key, other in self._alike.get(kind, [])[:_MOST_CANDIDATES]:
            array = other.data()
            view = _find_view(_bits(array), _bits(numbers))
            # An i4 and an i8 are stored alike, and only the key tells them apart.
            if view is not None and key_of(weight.element, array) == key:
                return Stored(key, other._replace(element=weight.element), view)
        return None


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _kind(weight: Weight, numbers: Array) -> tuple[str, int, int]:
    """What no reordering changes."""
    checksum = int(_bits(numbers).sum(dtype=np.uint64))
    return stored_dtype(weight.element) or "", numbers.size, checksum


def _find_view(stored: Array, wanted: Array) -> View | None:
    places = np.random.default_rng(0).integers(wanted.size, size=_SAMPLES)
    samples = wanted.flat[places]
    for view in _views(np.squeeze(stored).shape, np.squeeze(wanted).shape):
        moved = stored.reshape(view.axes).transpose(view.order)
        if np.array_equal(moved.flat[places], samples):
            # Row by row, since a comparison writes a byte for each element.
            rows = zip(
                np.atleast_2d(moved), np.atleast_2d(wanted.reshape(moved.shape)), strict=True
            )
            if all(itertools.starmap(np.array_equal, rows)):
                return view
    return None


def _views(stored: Shape, wanted: Shape) -> Iterator[View]:
    """Each other order of the axes of either side. The other side may have merged some of them."""
    if stored == wanted:
        yield View(stored, tuple(range(len(stored))))
    if len(stored) <= _MOST_AXES:
        for order in itertools.islice(itertools.permutations(range(len(stored))), 1, None):
            yield View(stored, order)
    if len(wanted) <= _MOST_AXES:
        for order in itertools.islice(itertools.permutations(range(len(wanted))), 1, None):
            yield View(tuple(wanted[order.index(axis)] for axis in range(len(wanted))), order)


def follow_view(argument: Value, array: Array) -> tuple[list[Op], Array]:
    """The ops of the view that alone reads `argument`, and the elements that it gives."""
    ops: list[Op] = []
    value = argument
    while len(readers := uses(value)) == 1 and VIEW in (op := readers[0][0]).attributes:
        shape = static_shape_of(op.results[0])
        if op.name not in ("tosa.reshape", "tosa.transpose") or shape is None:
            break
        is_reshape = op.name == "tosa.reshape"
        array = array.reshape(shape) if is_reshape else array.transpose(ints_attr(op, "perms"))
        ops.append(op)
        value = op.result
    return ops, array
