"""The integer ops that may be made, as plain data, and the step that makes the needed ones."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tosa_py.analysis.axes import can_expand, unbroadcast
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, broadcast_shape
from tosa_py.passes.integer.arrays import permuted
from tosa_py.rewrite.site import Decline

_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class PlannedValue:
    """A tensor: one that the IR has, a constant, or the result of a planned op."""

    #: The op that this one goes before, and whose location it takes.
    at: Op
    shape: Shape
    element: str
    name: str = "tosa.const"
    #: Planned tensors, values of the IR, or tuples that become a `tosa.const_shape`.
    inputs: Sequence[PlannedValue | Value | tuple[int, ...]] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: A constant's elements, in a shape that broadcasts to `shape`.
    numbers: Array | None = None
    existing: Value | None = None
    serial: int = field(default_factory=_serials.__next__)

    def __post_init__(self) -> None:
        numbers = self.numbers
        if numbers is not None and numbers.size > 1 and not can_expand(self.shape, numbers):
            raise Decline("a constant would be too large", op=self.at)


def constant(at: Op, numbers: Any, element: str, shape: Shape | None = None) -> PlannedValue:
    array = np.asarray(numbers)
    stored = unbroadcast(array).astype(numpy_dtype(element), copy=False)
    return PlannedValue(at, array.shape if shape is None else shape, element, numbers=stored)


def beside(at: Op, node: PlannedValue, numbers: Any) -> PlannedValue:
    """A constant that broadcasts against `node`."""
    array = np.asarray(numbers)
    if node.element == "i32" and not np.all((array >= -(2**31)) & (array < 2**31)):
        raise Decline("its scales are too far apart for i32", op=at)
    return constant(at, array.reshape(array.shape or (1,) * len(node.shape)), node.element)


def elementwise(
    at: Op, name: str, one: PlannedValue, other: PlannedValue, shift: int = 0
) -> PlannedValue:
    if not 0 <= shift < 64:
        raise Decline("its scales are too far apart for i32", op=at)
    shape = broadcast_shape(one.shape, other.shape)
    shifts = [constant(at, [shift], "i8")] if name == "tosa.mul" else []
    attributes = {"round": True} if name == "tosa.arithmetic_right_shift" else {}
    return PlannedValue(at, shape, one.element, name, [one, other, *shifts], attributes)


def with_number(
    at: Op, name: str, node: PlannedValue, number: int, first: bool = False
) -> PlannedValue:
    """An elementwise op whose second operand, or else its `first`, is a number."""
    pair = node, beside(at, node, number)
    return elementwise(at, name, pair[first], pair[not first])


def unary(at: Op, name: str, node: PlannedValue) -> PlannedValue:
    return PlannedValue(at, node.shape, node.element, name, [node])


def lookup(at: Op, node: PlannedValue, entries: Array) -> PlannedValue:
    """A `table`. One of 16 bits gives i32, which are 128 times its entries."""
    table = constant(at, np.array(entries), node.element, entries.shape)
    element = "i8" if node.element == "i8" else "i32"
    return PlannedValue(at, node.shape, element, "tosa.table", [node, table])


def reshape(at: Op, node: PlannedValue, shape: Shape) -> PlannedValue:
    if node.name == "tosa.reshape" and isinstance(node.inputs[0], PlannedValue):
        node = node.inputs[0]
    if node.shape == shape:
        return node
    return PlannedValue(at, shape, node.element, "tosa.reshape", [node, shape])


def transpose(at: Op, node: PlannedValue, perms: Sequence[int]) -> PlannedValue:
    shape = tuple(node.shape[axis] for axis in perms)
    if node.numbers is not None:
        return constant(at, permuted(node.numbers, perms), node.element, shape)
    moved = [axis for axis in perms if node.shape[axis] != 1]
    if moved == sorted(moved) and shape.count(DYNAMIC) < 2:
        return reshape(at, node, shape)
    return PlannedValue(at, shape, node.element, "tosa.transpose", [node], {"perms": tuple(perms)})


def _behind(wanted: Sequence[PlannedValue], seen: set[PlannedValue]) -> list[PlannedValue]:
    """These nodes and all that they read, but for those in `seen`, which they then join."""
    found, pending = [], list(wanted)
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            found.append(node)
            pending += [each for each in node.inputs if isinstance(each, PlannedValue)]
    return found


def existing_inputs(wanted: Sequence[PlannedValue], seen: set[PlannedValue]) -> list[Value]:
    """The values of the IR that the ops behind these nodes read."""
    read = (each for node in _behind(wanted, seen) for each in (node.existing, *node.inputs))
    return [each for each in read if not (each is None or isinstance(each, PlannedValue | tuple))]


def emit(wanted: Sequence[PlannedValue]) -> list[Value]:
    """Create the ops behind these nodes, and no others."""
    needed = _behind(wanted, set())
    made: dict[PlannedValue, Value] = {}
    # A node is planned after its inputs, and goes before the same op as they do or a later one.
    for node in sorted(needed, key=lambda each: each.serial):
        made[node] = _create(node, made) if node.existing is None else node.existing
    return [made[node] for node in wanted]


def _create(node: PlannedValue, made: Mapping[PlannedValue, Value]) -> Value:
    builder = Builder(node.at)
    if node.numbers is not None:
        return builder.constant(np.broadcast_to(node.numbers, node.shape), node.element)

    def operand(each: PlannedValue | Value | tuple[int, ...]) -> Value:
        if isinstance(each, PlannedValue):
            return made[each]
        return builder.shape(each) if isinstance(each, tuple) else each

    type_ = builder.tensor(node.shape, node.element)
    return builder.op(node.name, list(map(operand, node.inputs)), type_, **node.attributes)
