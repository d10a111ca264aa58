"""Plan how the ops before a value, or those after it, can take in a scale and a shift.

A plan only changes constants, and adds a bias to a matmul that needs one. Every value on the way
changes with it, so none may have a reader that the plan does not cover.
"""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.constants import is_compact
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import element_type_of, shape_of
from tosa_py.passes.simplify.affine import ZERO, Affine, step_of
from tosa_py.passes.simplify.storage import replacement
from tosa_py.passes.simplify.weights import (
    FLOATS,
    SWALLOWED,
    NewOperands,
    is_dominant,
    rounded,
    scaled,
    scaled_input,
    scaled_output,
)
from tosa_py.rewrite.matching import dims, given, is_frozen, need, readers, source, window
from tosa_py.rewrite.site import Decline, Site

_REARRANGEMENTS = ("tosa.transpose", "tosa.reshape", "tosa.identity", "tosa.reverse")
_POOLS = ("tosa.avg_pool2d", "tosa.max_pool2d", "tosa.resize")
# A grouped convolution may have this many parts.
_MOST_OPS = 160


class Plan:
    def __init__(self, site: Site) -> None:
        self._site, self._visited = site, set[Value]()
        #: Each op with its new operands, and what to add to its result.
        self._changes: list[tuple[Site, NewOperands, Array | None]] = []
        # f16 has no room for a value on the way to grow.
        self._may_grow = site.element(site.result) != "f16"

    def carry_out(self) -> None:
        site = self._site
        location = site.builder.location
        try:
            for op, numbers, bias in self._changes:
                site.builder.location = op.op.location
                inputs = op.operands
                for index, each in numbers.items():
                    inputs[index] = replacement(op, each, inputs[index])
                value = op.clone(inputs)
                if bias is not None:
                    value = with_constant(site.builder, "tosa.add", value, bias)
                site.also_replace(op, value)
        finally:
            site.builder.location = location

    def _visit(self, op: Site) -> None:
        need(len(op.op.results) == 1 and not is_frozen(op) and op.result not in self._visited)
        need(
            len(self._visited) < _MOST_OPS
            and op.element(op.result) == op.element(self._site.result)
        )
        self._visited.add(op.result)

    def before(self, value: Value, affine: Affine, *, is_shared: bool = False) -> None:
        """Make `value` come out as `affine` of what it is."""
        if not affine.op_count:
            return
        op = source(self._site, value, one_use=not is_shared)
        self._visit(op)
        if op.name in CONVOLUTION_OPS:
            channels = affine.along(-1, given(shape_of(value))[-1])
            self._changes.append((op, scaled_output(op.op, *channels), None))
        elif op.name in _REARRANGEMENTS:
            self.before(op.operands[0], affine.moved(op, back=True))
        elif op.name in _POOLS:
            self.before(op.operands[0], _through_pool(op, affine))
        elif op.name == "tosa.slice":
            self.before(op.operands[0], _before_slice(op, affine), is_shared=True)
        elif op.name == "tosa.concat":
            axis, start = op.attribute("axis"), 0
            for part in op.operands:
                self.before(part, affine.part(axis, start, dims(part)[axis]))
                start += dims(part)[axis]
        else:
            need(self._may_grow or np.abs(affine.scale).max() <= 1)
            (self._before_matmul if op.name == "tosa.matmul" else self._before_sum)(op, affine)

    def _before_sum(self, op: Site, affine: Affine) -> None:
        step, scale = step_of(op), Affine(affine.scale)
        if step is None:
            need(op.name == "tosa.add" and op.operand_types == op.result_types * 2)
            self.before(op.operands[0], affine)
            self.before(op.operands[1], scale)
            return
        index, both = op.operands.index(step.constant), given(step.affine.then(affine, op.result))
        if op.name == "tosa.mul":
            need(not affine.shifts)
            numbers = both.scale
        else:
            numbers = -both.shift if op.name == "tosa.sub" and index else both.shift
            self.before(step.input, scale)
        numbers = rounded(_ranked(numbers, op.result), op.result, is_factor=op.name == "tosa.mul")
        self._changes.append((op, {index: numbers}, None))

    def _before_matmul(self, op: Site, affine: Affine) -> None:
        need(not affine.shifts)
        for index in (1, 0):
            if (weights := op.constant(op.operands[index])) is not None:
                affine.along(index + 1, weights.shape[index + 1])
                need(is_compact(weights) and op.element(op.operands[index]) in FLOATS)
                new = scaled(weights, affine.scale, op.operands[index])
                self._changes.append((op, {index: new}, None))
                return
        # An f16 operand has little room below, either.
        need(not affine.scale.ndim and (self._may_grow or abs(affine.scale) >= 2**-6))
        planned = len(self._changes)
        try:
            self.before(op.operands[0], affine)
        except Decline:
            del self._changes[planned:]
            self.before(op.operands[1], affine)

    def after(self, value: Value, affine: Affine) -> None:
        """Make the readers of `value` act as if they read `affine` of it."""
        for op, index in readers(self._site, value) if affine.op_count else []:
            self._visit(op)
            if op.name in CONVOLUTION_OPS and index == 0:
                # Padding, and the gaps of a transposed convolution, are not shifted.
                need(not affine.shifts or not any(op.attribute("pad", [1])))
                channels = affine.along(-1, given(shape_of(value))[-1])
                self._changes.append((op, scaled_input(op.op, *channels), None))
            elif op.name == "tosa.matmul" and op.constant(op.operands[index == 0]) is not None:
                self._after_matmul(op, index, affine)
            elif op.name in ("tosa.matmul", "tosa.mul"):
                need(self._may_grow and not affine.shifts and not affine.scale.ndim)
                need(2**-8 <= abs(affine.scale) <= 2**8 and index < 2)
                self.after(op.result, affine)
            elif op.name in (*_REARRANGEMENTS, "tosa.slice"):
                self.after(op.result, affine.moved(op))
            elif op.name in _POOLS and index == 0:
                self.after(op.result, _through_pool(op, affine))
            else:
                need(op.name == "tosa.concat")
                axis = op.attribute("axis")
                start = sum(dims(part)[axis] for part in op.operands[:index])
                self.after(
                    op.result, affine.within(dims(op.result), axis, start, dims(value)[axis])
                )

    def _after_matmul(self, op: Site, index: int, affine: Affine) -> None:
        need(index < 2 and (self._may_grow or np.abs(affine.scale).max() <= 1))
        weights, summed = given(op.constant(op.operands[1 - index])), 1 + index
        need(is_compact(weights))
        vectors = affine.along(2 - index, weights.shape[summed])
        scale, shift = (np.expand_dims(each, (0, 3 - summed)) for each in vectors)
        new = {1 - index: scaled(weights, scale, op.result)} if affine.scales else {}
        bias = None
        if affine.shifts:
            spelling = "bkn,k->bn" if index == 0 else "bmk,k->bm"
            sums = np.einsum(spelling, weights, shift.ravel(), dtype=np.float64, casting="unsafe")
            op.require(not is_dominant(sums, ZERO, op.result), SWALLOWED)
            bias = np.expand_dims(sums, summed)
        self._changes.append((op, new, bias))


def _through_pool(pool: Site, affine: Affine) -> Affine:
    """An average leaves its padding out, so it keeps a shift."""
    affine.along(-1, given(shape_of(pool.result))[-1])
    need(pool.name != "tosa.max_pool2d" or (affine.scale > 0).all())
    return affine


def _before_slice(cut: Site, affine: Affine) -> Affine:
    """Other slices may read the input, as for q, k and v, if one axis keeps them all apart."""
    x, (start, size) = cut.operands[0], window(cut)
    axes = {
        axis for each in affine for axis, dim in enumerate(each.shape) if 1 < dim < dims(x)[axis]
    }
    if others := [op for op, _ in readers(cut, x) if op.op != cut.op]:
        need(all(op.name == "tosa.slice" for op in others))
        windows = list(map(window, others))
        apart = (
            axis
            for axis, (low, count) in enumerate(zip(start, size, strict=True))
            if all(at[axis] + n[axis] <= low or low + count <= at[axis] for at, n in windows)
        )
        axes.add(given(next(apart, None)))
    need(len(axes) <= 1)
    return next((affine.within(dims(x), axis, start[axis], size[axis]) for axis in axes), affine)


def _ranked(numbers: Array, like: Value) -> Array:
    return numbers.reshape(numbers.shape or (1,) * len(given(shape_of(like))))


def with_constant(builder: Builder, name: str, x: Value, numbers: Array) -> Value:
    """An `add` or a `mul` of `x`, whose type it keeps."""
    numbers = rounded(_ranked(numbers, x), x, is_factor=name == "tosa.mul")
    constant = builder.constant(numbers, element_type_of(x))
    shift = [builder.constant([0], "i8")] if name == "tosa.mul" else []
    return builder.op(name, [x, constant, *shift], x.type)
