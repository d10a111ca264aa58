"""The constant indices of a gather, without writing them out.

An exporter tiles one list of coordinates for each axis, joins the lists, multiplies them by strides
and sums. Each of those ops maps a sum of small arrays that broadcast to another such sum. So the
work follows the length of the axes, and not their product.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.constants import Constants
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, element_of, integer_range, with_dim
from tosa_py.rewrite.matching import dims, given, need
from tosa_py.rewrite.site import Decline

# A bilinear resize computes its indices with some 70 ops.
_MOST_OPS, _MOST_FOLLOWED = 512, 64
_MOST_ELEMENTS, _MOST_AXES = 1 << 26, 16
# A list of coordinates is this short at the most, and is simply computed.
_FEW_ELEMENTS = 1 << 14
# Two such numbers multiply within int64.
_LARGEST = 2**31 - 1
# The ops that keep a sum small, and how many of their operands hold numbers.
_FOLLOWED = {
    **dict.fromkeys(("tosa.reshape", "tosa.cast", "tosa.tile", "tosa.reduce_sum"), 1),
    **dict.fromkeys(("tosa.add", "tosa.sub", "tosa.mul"), 2),
    "tosa.concat": None,
}


class Indices(NamedTuple):
    """`sum(terms)`, broadcast to `grid`, has the elements of a tensor in their order."""

    #: No dim is 1.
    grid: Shape
    terms: list[Array]

    @staticmethod
    def of(array: Array, shape: Shape) -> Indices:
        """From an array that broadcasts to `shape`."""
        grid = _common_grid(shape)
        return Indices(grid, Indices(shape, [array]).on(grid))

    def on(self, finer: Shape) -> list[Array]:
        """The terms for a grid that splits this one's axes."""
        groups = _groups(finer, self.grid)
        return [
            term.reshape(
                [d if dim > 1 else 1 for dim, g in zip(term.shape, groups, strict=True) for d in g]
            )
            for term in self.terms
        ]

    def plus(self, other: Indices, sign: int = 1) -> Indices:
        grid = _common_grid(self.grid, other.grid)
        return _summed(grid, [*self.on(grid), *(sign * term for term in other.on(grid))])

    def in_rows_of(self, width: int) -> Indices:
        """Those of the elements, if these count rows of this many."""
        row = np.arange(*_affordable([width]))
        rows = Indices((*self.grid, width), [term[..., None] * width for term in self.terms])
        rows.terms.append(row.reshape([1] * len(self.grid) + [width]))
        grid = _common_grid(rows.grid)
        return Indices(grid, rows.on(grid))

    def lines(self) -> list[Array]:
        """The shortest lists whose `outer_sum` has the elements. All but the last start with 0."""
        spans = [np.flatnonzero(np.greater(term.shape, 1)) for term in self.terms]
        rank = len(self.grid)
        cuts = [a for a in range(1, rank) if not any(len(s) and s[0] < a <= s[-1] for s in spans)]
        lines = []
        for start, end in pairwise([0, *cuts, rank]):
            line = np.zeros(_affordable(self.grid[start:end]), np.int64)
            for term, span in zip(self.terms, spans, strict=True):
                if len(span) and start <= span[0] < end:
                    line += term.reshape(term.shape[start:end])
            lines.append(line.ravel() - line.flat[0])
        lines[-1] += self.first
        return lines

    def steps(self, shape: Shape) -> list[Array]:
        """For each axis of `shape`, what a position along it adds to the first element."""
        grid = _common_grid(self.grid, shape)
        lines = [np.zeros(_affordable(group), np.int64) for group in _groups(grid, shape)]
        for term in self.on(grid):
            parts = list(_groups_like(term.shape, lines))
            term = (term - term.flat[0]).reshape([math.prod(part) for part in parts])
            own = [np.moveaxis(term, a, -1)[(0,) * (len(shape) - 1)] for a in range(len(shape))]
            need(np.array_equal(outer_sum(own), term.ravel()))
            for line, part, numbers in zip(lines, parts, own, strict=True):
                line += numbers.reshape(part)
        return [line.ravel() for line in lines]

    @property
    def first(self) -> int:
        return sum(int(term.flat[0]) for term in self.terms)

    @property
    def bound(self) -> int:
        return sum(max(int(term.max()), -int(term.min())) for term in self.terms)


def outer_sum(lines: list[Array]) -> Array:
    """Each sum of one number from each line, with the last line running fastest."""
    _affordable([len(line) for line in lines])
    return np.asarray(sum(np.ix_(*lines))).ravel()


def computed(value: Value) -> Array | None:
    """The elements of a constant that may take many ops, as indices do."""
    return Constants(_MOST_ELEMENTS, _MOST_OPS).array(value)


def gathered_rows(gather: Op) -> Indices:
    """The rows that it reads, counted through all batches."""
    values, indices = operands(gather)
    (batches, rows, _), shape = dims(values), dims(indices)
    constants = Constants(_MOST_ELEMENTS, _MOST_OPS)
    need(indices in constants and shape[0] == batches and batches * rows <= _LARGEST)
    found = _indices(indices, constants, iter(range(_MOST_FOLLOWED)))
    lines = found.lines()
    need(sum(line.min() for line in lines) >= 0 and sum(line.max() for line in lines) < rows)
    return found.plus(Indices.of(np.arange(*_affordable([batches]))[:, None] * rows, shape))


def _indices(value: Value, constants: Constants, steps: Iterator[int]) -> Indices:
    op, limits = given(producer(value)), given(integer_range(element_of(value)))
    is_large = math.prod(dims(value)) > _FEW_ELEMENTS
    if is_large and op.name in _FOLLOWED and next(steps, None) is not None:
        with suppress(Decline):
            inputs = operands(op)[: _FOLLOWED[op.name]]
            need(op.name != "tosa.mul" or constants.scalar(op.operands[2]) == 0)
            found = _after(op, [_indices(each, constants, steps) for each in inputs])
            # Otherwise an element might wrap around, which only the evaluator follows.
            need(limits[0] < 0 and found.bound <= min(limits[1], _LARGEST))
            return found
    numbers = distinct(given(constants.array(value)))
    need(numbers.min() >= -_LARGEST and numbers.max() <= _LARGEST)
    return Indices.of(numbers.astype(np.int64), dims(value))


def _after(op: Op, inputs: list[Indices]) -> Indices:
    shape, shapes = dims(op.result), [dims(each) for each in operands(op)[: len(inputs)]]
    if op.name in ("tosa.reshape", "tosa.cast"):
        return inputs[0]
    if op.name == "tosa.reduce_sum":
        return _reduced(inputs[0], shapes[0], scalar_attr(op, "axis"))
    if op.name == "tosa.concat":
        return _joined(inputs, shapes, scalar_attr(op, "axis"), shape)
    one, *others = (_broadcast(*each, shape) for each in zip(inputs, shapes, strict=True))
    if op.name == "tosa.tile":
        return one
    if op.name != "tosa.mul":
        return one.plus(others[0], 1 if op.name == "tosa.add" else -1)
    grid = _common_grid(one.grid, others[0].grid)
    pairs = [(a, b) for a in one.on(grid) for b in others[0].on(grid)]
    _affordable([sum(math.prod(map(max, a.shape, b.shape)) for a, b in pairs)])
    return _summed(grid, (a * b for a, b in pairs))


def _broadcast(indices: Indices, before: Shape, after: Shape) -> Indices:
    need(len(before) == len(after) and all(a in (1, b) for a, b in zip(before, after, strict=True)))
    fine = _common_grid(indices.grid, before)
    grid, added = list[int](), []
    for group, old, new in zip(_groups(fine, before), before, after, strict=True):
        added += [len(grid)] * (old != new)
        grid += group if old == new else [new]
    return Indices(tuple(grid), [np.expand_dims(term, added) for term in indices.on(fine)])


def _reduced(indices: Indices, shape: Shape, axis: int) -> Indices:
    need(shape[axis] <= _LARGEST)
    grid = _common_grid(indices.grid, shape)
    groups = _groups(grid, shape)
    start = sum(map(len, groups[:axis]))
    end = start + len(groups[axis])
    terms = (
        term.sum(tuple(range(start, end))) * (shape[axis] // math.prod(term.shape[start:end]))
        for term in indices.on(grid)
    )
    return _summed(grid[:start] + grid[end:], terms)


def _joined(parts: list[Indices], shapes: list[Shape], axis: int, whole: Shape) -> Indices:
    """Each term of a part is 0 in the other parts."""
    total, start = Indices.of(np.zeros([1] * len(whole), np.int64), whole), 0
    for part, shape in zip(parts, shapes, strict=True):
        grid = _common_grid(shape)
        need(_common_grid(part.grid, shape) == grid)
        for term in part.on(grid):
            term = np.expand_dims(term, [a for a, dim in enumerate(shape) if dim == 1])
            padded = np.zeros(_affordable(with_dim(term.shape, axis, whole[axis])), np.int64)
            padded[(*[slice(None)] * axis, slice(start, start + shape[axis]))] = term
            total = total.plus(Indices.of(padded, whole))
        start += shape[axis]
    return total


def _summed(grid: Shape, terms: Iterable[Array]) -> Indices:
    """With one term of each shape."""
    by_shape: dict[Shape, Array] = {}
    for term in terms:
        need(np.abs(term).max() <= _LARGEST)
        by_shape[term.shape] = np.asarray(by_shape.get(term.shape, 0) + term)
    _affordable([sum(term.size for term in by_shape.values())])
    return Indices(grid, list(by_shape.values()))


def _common_grid(*shapes: Shape) -> Shape:
    """The fewest axes that each of the shapes is a merging of."""
    strides = sorted({math.prod(each[at:]) for each in shapes for at in range(len(each) + 1)})
    need(all(high % low == 0 for low, high in pairwise(strides)) and len(strides) <= _MOST_AXES)
    return tuple(high // low for low, high in pairwise(strides))[::-1]


def _groups(grid: Shape, shape: Shape) -> list[Shape]:
    """For each axis of `shape`, the dims of the finer grid that make it up."""
    groups, left = [], iter(grid)
    for dim in shape:
        group: Shape = ()
        while math.prod(group) < dim:
            group = (*group, next(left))
        groups.append(group)
    return groups


def _groups_like(shape: Shape, arrays: list[Array]) -> Iterator[Shape]:
    for array in arrays:
        yield shape[: array.ndim]
        shape = shape[array.ndim :]


def _affordable(shape: Iterable[int]) -> Shape:
    shape = tuple(shape)
    need(math.prod(shape) <= _MOST_ELEMENTS)
    return shape
