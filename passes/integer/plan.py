"""The integer ops that may be made, as plain data, and the step that makes the needed ones."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.integer.arrays import can_expand, permuted, unbroadcast

_serials = itertools.count()


class Declined(Exception):
    """Why a region stays in float."""

    def __init__(self, op: Op, reason: str) -> None:
        super().__init__(reason)
        self.op, self.reason = op, reason


class Number(NamedTuple):
    """An attribute that has the type of the op's elements."""

    value: int


class Enum(NamedTuple):
    kind: str
    case: str


@dataclass(frozen=True, eq=False)
class Node:
    """A tensor: one that the IR has, a constant, or the result of a planned op."""

    #: The op that this one goes before, and whose location it takes.
    at: Op
    shape: Shape
    element: str
    name: str = "tosa.const"
    #: Planned tensors, values of the IR, or tuples that become a `tosa.const_shape`.
    inputs: Sequence[Node | Value | tuple[int, ...]] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    #: A constant's elements, in a shape that broadcasts to `shape`.
    numbers: Array | None = None
    existing: Value | None = None
    serial: int = field(default_factory=_serials.__next__)

    def __post_init__(self) -> None:
        numbers = self.numbers
        if numbers is not None and numbers.size > 1 and not can_expand(self.shape, numbers):
            raise Declined(self.at, "a constant would be too large")


def constant(at: Op, numbers: Any, element: str, shape: Shape | None = None) -> Node:
    array = np.asarray(numbers)
    stored = unbroadcast(array).astype(numpy_dtype(element), copy=False)
    return Node(at, array.shape if shape is None else shape, element, numbers=stored)


def beside(at: Op, node: Node, numbers: Any) -> Node:
    """A constant that broadcasts against `node`."""
    array = np.asarray(numbers)
    return constant(at, array.reshape(array.shape or (1,) * len(node.shape)), node.element)


def elementwise(at: Op, name: str, one: Node, other: Node, shift: int = 0) -> Node:
    dims = zip(one.shape, other.shape, strict=True)
    shape = tuple(max(each) if max(each) > 1 or DYNAMIC not in each else DYNAMIC for each in dims)
    shifts = [constant(at, [shift], "i8")] if name == "tosa.mul" else []
    return Node(at, shape, one.element, name, [one, other, *shifts])


def reshape(at: Op, node: Node, shape: Shape) -> Node:
    if node.name == "tosa.reshape" and isinstance(node.inputs[0], Node):
        node = node.inputs[0]
    if node.shape == shape:
        return node
    return Node(at, shape, node.element, "tosa.reshape", [node, shape])


def transpose(at: Op, node: Node, perms: Sequence[int]) -> Node:
    shape = tuple(node.shape[axis] for axis in perms)
    if node.numbers is not None:
        return constant(at, permuted(node.numbers, perms), node.element, shape)
    moved = [axis for axis in perms if node.shape[axis] != 1]
    if moved == sorted(moved) and shape.count(DYNAMIC) < 2:
        return reshape(at, node, shape)
    return Node(at, shape, node.element, "tosa.transpose", [node], {"perms": tuple(perms)})


def emit(wanted: Sequence[Node]) -> list[Value]:
    """Create the ops behind these nodes, and no others."""
    needed: dict[Node, None] = {}
    pending = list(wanted)
    while pending:
        node = pending.pop()
        if node not in needed:
            needed[node] = None
            pending += [each for each in node.inputs if isinstance(each, Node)]
    made: dict[Node, Value] = {}
    # A node is planned after its inputs, and goes before the same op as they do or a later one.
    for node in sorted(needed, key=lambda each: each.serial):
        made[node] = _create(node, made) if node.existing is None else node.existing
    return [made[node] for node in wanted]


def _create(node: Node, made: Mapping[Node, Value]) -> Value:
    builder = Builder(node.at)
    if node.numbers is not None:
        return builder.constant(np.broadcast_to(node.numbers, node.shape), node.element)

    def operand(each: Node | Value | tuple[int, ...]) -> Value:
        if isinstance(each, Node):
            return made[each]
        return builder.shape(each) if isinstance(each, tuple) else each

    def attribute(key: str, value: Any) -> Any:
        if key == "acc_type":
            return builder.type(value)
        if key == "perms" and isinstance(value, tuple):
            return builder.ir.DenseI32ArrayAttr.get(list(value), builder.context)
        if isinstance(value, Number):
            return builder.number(value.value, node.element)
        if isinstance(value, Enum):
            return builder.attribute(f"#tosa.{value.kind}<{value.case}>")
        return value

    attributes = {key: attribute(key, value) for key, value in node.attributes.items()}
    type_ = builder.tensor(node.shape, node.element)
    return builder.create(node.name, list(map(operand, node.inputs)), [type_], attributes).result
