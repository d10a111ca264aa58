"""Decide which values get a Q and DQ pair, so that each region between pairs has an integer form.

A value is rounded where an integer op has to write it out: before a convolution, a matmul, a table,
a softmax, a norm, an op on two activations, and wherever it has several readers. It is not rounded
on its way through a bias, a scale, a clamp, data movement or a concat, which cost integer lowering
nothing. What only moves after a pair is still on that pair's grid, and needs no other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tosa_py.analysis.axes import after_move, along
from tosa_py.analysis.constants import Constants
from tosa_py.analysis.layers import find_layers, layer_name, only_inside
from tosa_py.analysis.moves import DATA_MOVEMENT, REARRANGEMENTS
from tosa_py.analysis.qdq.chains import Chain
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.unary import UnaryFunction, keeps_shape, unary_function
from tosa_py.forms.plugins import plugin_form
from tosa_py.forms.table import (
    CONTRACTIONS,
    LINEAR,
    LINEAR_WITH_CONSTANT,
    PASSING,
    PICKING,
    POLES,
    REALS,
    SHARING,
    THROUGH_ZERO,
    Form,
    form_of,
    is_smooth,
)
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import block_ops, blocks, operands, producer, results, users, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments
from tosa_py.ir.types import bit_width, element_of, is_float, shape_of


@dataclass(eq=False)
class Point:
    """A value that gets a pair."""

    value: Value
    #: The ops that compute it from rounded values. The first one names it.
    ops: list[Op]
    name: str
    #: The grids that the elements come from, and whose scale the pair shares.
    sources: list[Point | Chain] = field(default_factory=list)
    #: The ops that read it, also after data movement.
    readers: list[Op] = field(default_factory=list)

    @property
    def what(self) -> str:
        return f"the result of {self.name}" if producer(self.value) else self.name


class Placement:
    def __init__(
        self,
        function: Op,
        has_wide_table: Callable[[Op], bool],
        unrounded: Collection[Value] = (),
        forced: Iterable[Value] = (),
    ) -> None:
        """`has_wide_table` says whether an activation may read the unrounded result of this op.

        The `unrounded` values get no pair, and the `forced` ones are rounded in any case.
        """
        self.function = function
        self.ops, self.qdq = block_ops(blocks(function)[0]), recognize(function)
        self.constants, self.points = Constants(), dict[Value, Point]()
        self.layers = find_layers(self.ops, self.constants)
        #: Products of a rounded value and a constant, which are faster if that is quantized too.
        self.scalings: set[Op] = set()
        self._has_wide_table = has_wide_table
        self._hidden = only_inside([*self.qdq.chains(), *self.layers.values()], self.ops)
        self._chained = {op.result for chain in self.qdq.chains() for op in chain.ops}
        self._first_ops = {
            op: each
            for each in self.qdq.quantizes.values()
            for op in each.ops
            if each.input in operands(op)
        }
        self._unrounded, self._forced = unrounded, set(forced)
        #: None for a grid that is only a multiple of a pair's.
        self._grids: dict[Value, Point | Chain | None] = {}
        self._regions: dict[Value, list[Op]] = {}
        self._functions = self._find_functions()
        if before_epsilons := set(self._before_epsilons()):
            self._forced |= before_epsilons
            self._functions = self._find_functions()
        for index, argument in enumerate(arguments(function)):
            if is_real(argument):
                self._visit_argument(function, index, argument)
        for op in self.ops:
            self._visit(op)

    def float_uses(self, value: Value) -> list[Op]:
        """The ops that are to read a pair's result. The export's own Qs go on reading the value,
        unless it is an argument, which can have only one scale."""
        return [op for op in users(value) if op not in self._first_ops or not producer(value)]

    def inputs(self, op: Op) -> list[Value]:
        """The activations that an op, or the layer that ends in it, reads."""
        layer = self.layers.get(op.results[0]) if len(op.results) else None
        values = operands(op) if layer is None else [layer.input]
        return [each for each in values if is_real(each) and each not in self.constants]

    def point_of(self, value: Value) -> Point | None:
        """The point whose grid the value is on."""
        grid = self._grids.get(value)
        return grid if isinstance(grid, Point) else None

    def leaky_input(self, point: Point) -> Point | None:
        """For the result of a PReLU or a leaky ReLU, the point that it passes on or scales."""
        *steps, last = (
            op for op in point.ops if op.name not in DATA_MOVEMENT or op == point.ops[0]
        )
        inputs = {each for op in steps for each in self.inputs(op)}
        if last.name in ("tosa.select", "tosa.maximum") and len(steps) == len(inputs) == 1:
            is_leaky = steps[0].name == "tosa.mul" and inputs < set(operands(last))
            return self.point_of(inputs.pop()) if is_leaky else None
        return None

    def is_in_chain(self, op: Op) -> bool:
        """Whether the op is a step of one of the export's own Qs and DQs."""
        return op.result in self._chained

    def addend_after(self, value: Value) -> tuple[tuple[Value, int], Array] | None:
        """A constant that is added to all of a value, with a number for each of its channels."""
        shape = shape_of(value) or (0,)
        channels: Array | None = along(np.arange(shape[-1]), len(shape) - 1, len(shape))
        while channels is not None and len(readers := uses(value)) == 1:
            ((op, index),) = readers
            if op.name == "tosa.add" and not self.is_in_chain(op):
                numbers = self.constants.numbers(op.operands[1 - index])
                if numbers is None or numbers.shape != channels.shape or numbers.size != shape[-1]:
                    return None
                return (op.result, 1 - index), numbers
            if op.name not in REARRANGEMENTS:
                break
            value, channels = op.result, after_move(op, channels)
        return None

    def name_of(self, op: Op) -> str:
        layer = self.layers.get(op.results[0]) if len(op.results) else None
        return op.name if layer is None else layer_name(layer)

    def _visit(self, op: Op) -> None:
        if len(op.results) and (op.results[0] in self._hidden or op.results[0] in self.constants):
            return
        inputs = self.inputs(op)
        for grid in map(self._grids.get, inputs):
            if isinstance(grid, Point):
                grid.readers.append(op)
        region = [each for value in inputs for each in self._regions.get(value, ())]
        for value in filter(is_real, results(op)):
            if value in self.qdq.quantizes:
                continue
            if chain := self.qdq.dequantizes.get(value):
                if (bit_width(chain.storage) or 0) <= 16:
                    self._grids[value] = chain
                    continue
            elif all(each in self._grids for each in inputs) and self._keeps_grid(op):
                is_same = inputs and op.name not in ("tosa.mul", "tosa.negate")
                self._grids[value] = self._grids[inputs[0]] if is_same else None
                continue
            if op.name == "tosa.mul" and self._is_linear(op) and self._is_scaling(op, inputs[0]):
                self.scalings.add(op)
            sources = self._shared_grids(op, inputs)
            if value in self._unrounded or not self.float_uses(value):
                continue
            ops = list(dict.fromkeys([*region[:64], op]))
            is_passed_on = self._flows_on(value) or self._is_inside_function(value)
            is_shared = any(isinstance(each, Point) for each in sources)
            if not is_shared and (is_passed_on or self._goes_into_activation(value, ops)):
                self._regions[value] = ops
            else:
                self._add(value, ops, self.name_of(ops[0])).sources = sources
                if is_narrow_conversion(value):
                    self._grids[value] = None

    def _add(self, value: Value, ops: list[Op], name: str) -> Point:
        point = self._grids[value] = self.points[value] = Point(value, ops, name)
        return point

    def _is_scaling(self, op: Op, x: Value) -> bool:
        """One scale must do for the constant, so its factors may not differ too much."""
        factors = self.constants.numbers(op.operands[op.operands[0] == x])
        if factors is None or not factors.ndim or x not in self._grids:
            return False
        return bool(np.abs(factors).max() <= 4 * np.abs(factors).mean())

    def _goes_into_activation(self, value: Value, ops: list[Op]) -> bool:
        """Whether a convolution's or matmul's result is read only by a smooth function."""
        function = self.function_of(value)
        if function is None or value in self._forced or not function.is_nonlinear:
            return False
        contractions = [op for op in ops if op.name in CONTRACTIONS]
        if not (contractions and all(map(self._has_wide_table, (*contractions, *function.ops)))):
            return False
        return all(map(is_smooth, function.ops))

    def _keeps_grid(self, op: Op) -> bool:
        if len(op.results) != 1:
            return False
        form = form_of(op)
        if form in PICKING or op.result in self.layers or op.result in self._forced:
            return form in PICKING
        if form is Form.PRODUCT:
            factors = [self.constants.scalar(each) for each in operands(op)[:2]]
            return any(factors) and self._is_linear(op)
        return form in (Form.NEGATE, Form.CAST) and self._is_linear(op)

    def _shared_grids(self, op: Op, inputs: list[Value]) -> list[Point | Chain]:
        """Elements that a concat, pad, clamp or resize passes on keep their scale."""
        if form_of(op) not in SHARING or self._is_inside_function(op.result):
            return []
        grids = [grid for each in inputs if (grid := self._grids.get(each)) is not None]
        return [each for each in grids if isinstance(each, Point) or op.name != "tosa.concat"]

    def _is_linear(self, op: Op) -> bool:
        """Whether the op only scales, shifts or clamps one activation."""
        if len(op.results) != 1 or op.result in self.layers or len(self.inputs(op)) != 1:
            return False
        if form_of(op) in LINEAR_WITH_CONSTANT:
            is_fixed = any(each in self.constants for each in operands(op)[:2])
            return is_fixed and keeps_shape(op, self.inputs(op)[0])
        return form_of(op) in LINEAR and is_real(op.result)

    def _flows_on(self, value: Value) -> bool:
        """Whether the one reader of a value takes it as it comes out of an accumulator."""
        readers, source = users(value), producer(value)
        if len(readers) != 1 or source is None or value in self._forced or is_conversion(value):
            return False
        if plugin_form(source):
            return False  # only a Q can give its result a scale
        chain = self.qdq.dequantizes.get(value)
        if chain and (bit_width(chain.storage) or 0) <= 16:
            return False  # it is rounded already
        (op,) = readers
        if len(op.results) != 1 or op.result in self._hidden or op.result in self.layers:
            return False
        if (source.name, op.name) == ("tosa.reciprocal", "tosa.mul"):
            # An integer division needs a divisor that is rounded, or stays clear of 0.
            divisor = producer(source.operands[0])
            return divisor is None or divisor.name not in THROUGH_ZERO
        if source.name == op.name == "tosa.reduce_sum":
            return True
        return form_of(op) in PASSING or self._is_linear(op)

    def _find_functions(self) -> dict[Value, UnaryFunction]:
        functions: dict[Value, UnaryFunction] = {}
        for op in self.ops:
            if len(op.results) != 1 or op.result in self.constants or op.result in self._hidden:
                continue
            if op.result in self.layers or op.result in self.qdq.dequantizes:
                continue
            if is_float(element_of(op.result)) and not is_real(op.result):
                continue
            found = unary_function(op, self.constants, functions, not self._is_linear(op))
            if found and (found.is_nonlinear or not self._flows_on(found.root)):
                functions[op.result] = found
        return functions

    def _is_inside_function(self, value: Value) -> bool:
        """Whether it is one of the steps that a table takes the place of."""
        source = producer(value)
        for op in users(value):
            later = self._functions.get(op.results[0]) if len(op.results) else None
            if later is None or source not in later.ops:
                return False
            # A table gives no booleans, so a comparison that ends a function reads a rounded value.
            if not is_real(op.result) and not self._is_inside_function(op.result):
                return False
        return value not in self._forced

    def function_of(self, value: Value) -> UnaryFunction | None:
        """The function that is all that reads a value, if there is one."""
        ends = set()
        pending = [value]
        while pending:
            for op in users(pending.pop()):
                found = self._functions.get(op.results[0]) if len(op.results) else None
                if found is None or found.root != value:
                    return None
                if self._is_inside_function(op.result):
                    pending.append(op.result)
                else:
                    ends.add(op.result)
        return self._functions[ends.pop()] if len(ends) == 1 else None

    def _visit_argument(self, function: Op, index: int, argument: Value) -> None:
        """An argument takes the scale of the export's own Qs, if they agree."""
        found: dict[object, Chain] = {}
        pending, has_others = [argument], False
        while pending:
            for op in users(pending.pop()):
                if chain := self._first_ops.get(op):
                    found[chain.scale.tobytes(), chain.zero_point.tobytes(), chain.storage] = chain
                elif op.name in DATA_MOVEMENT:
                    pending.append(op.result)
                else:
                    has_others = True
        if has_others or len(found) > 1:
            point = self._add(argument, [function], f"argument {index}")
            point.sources = list(found.values()) if len(found) == 1 else []
        else:
            self._grids[argument] = None

    def _is_divisor(self, op: Op) -> bool:
        """Whether the op is the reciprocal of a division, which needs no table."""
        if op.name != "tosa.reciprocal" or len(readers := users(op.result)) != 1:
            return False
        return readers[0].name == "tosa.mul" and len(self.inputs(readers[0])) == 2

    def _before_epsilons(self) -> Iterator[Value]:
        """A Q after the `+ 1e-6` of a logarithm or root would round it away, so it goes before."""
        for function in self._functions.values():
            pole = function.ops[-1]
            source = producer(pole.operands[0])
            if pole.name not in POLES or source is None or source in function.ops:
                continue
            is_epsilon = form_of(source) in (Form.ALIGNED, Form.CLAMP) and self._is_linear(source)
            if is_epsilon and len(users(source.result)) == 1 and not self._is_divisor(pole):
                yield from self.inputs(source)


def is_conversion(value: Value) -> bool:
    """Whether the value is integers or booleans that were cast to a float."""
    op = producer(value)
    return op is not None and op.name == "tosa.cast" and not is_float(element_of(op.operands[0]))


def is_narrow_conversion(value: Value) -> bool:
    op = producer(value)
    if op is None or not is_conversion(value):
        return False
    return element_of(op.operands[0]) in ("i8", "ui8", "i16", "ui16")


def is_real(value: Value) -> bool:
    return element_of(value) in REALS and shape_of(value) is not None
