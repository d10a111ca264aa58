"""An op as plain numbers and names, for limits and the specification to judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tosa_py.ir.attributes import enum_attr, ints_attr
from tosa_py.ir.constants import CONSTANT_OPS, Array, constant_array, constant_shape, distinct
from tosa_py.ir.graph import operands, producer, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import (
    Shape,
    element_of,
    is_tensor,
    static_shape_of,
    storage_name,
)


class UnknownFactError(Exception):
    """The op lacks what a fact is about."""


class Subject:
    """An op to measure. Operands go by index, and the result by None.

    To ask about it in another axis order, `shapes` and `attributes` stand in for its own, and
    operand i is its operand `sources[i]`.
    """

    def __init__(
        self,
        op: Op,
        shapes: Mapping[int | None, Shape] | None = None,
        attributes: Mapping[str, Any] | None = None,
        sources: Sequence[int] = (),
    ) -> None:
        self.op, self.name, self._sources = op, op.name, sources
        self._shapes, self._attributes = shapes or {}, attributes or {}

    def value(self, index: int | None) -> Value:
        values = self.op.results if index is None else self.op.operands
        if (index or 0) >= len(values):
            raise UnknownFactError
        return values[self._sources[index] if self._sources and index is not None else index or 0]

    def shape(self, index: int | None) -> Shape:
        shape = self._shapes[index] if index in self._shapes else static_shape_of(self.value(index))
        if shape is None or min(shape, default=0) < 0:
            raise UnknownFactError
        return shape

    def element(self, index: int | None) -> str:
        return storage_name(element_of(self.value(index)))

    def attribute(self, name: str) -> Any:
        """A number, a tuple for an array, or the name of an enum's case; None if it is absent."""
        if name in self._attributes:
            return self._attributes[name]
        attribute = self.op.attributes.get(name)
        if attribute is None:
            return None
        if type(attribute).__name__ in ("DenseI32ArrayAttr", "DenseI64ArrayAttr"):
            return ints_attr(self.op, name)
        value = getattr(attribute, "value", None)
        return value if isinstance(value, int | float | str) else enum_attr(self.op, name)

    def is_constant(self, index: int) -> bool:
        source = producer(self.value(index))
        return source is not None and source.name in (*CONSTANT_OPS, "tosa.const_shape")

    def constant(self, index: int) -> Array | None:
        """Without the repetition of a splat."""
        array = constant_array(self.value(index))
        return None if array is None or not array.size else distinct(array)

    def numbers(self, index: int) -> list[Any] | None:
        """Those of a shape, or the distinct ones of a small constant."""
        if (sizes := constant_shape(self.value(index))) is not None:
            return list(sizes)
        array = self.constant(index)
        return None if array is None else array.ravel().tolist()

    def operand_count(self) -> int:
        return len(self.op.operands)

    def tensors(self) -> list[int | None]:
        indices = [index for index, value in enumerate(operands(self.op)) if is_tensor(value)]
        return [*indices, *[None for value in results(self.op)[:1] if is_tensor(value)]]


class PlannedTranspose(Subject):
    """One that does not exist yet, so nothing is known of its neighbours."""

    def __init__(self, shape: Shape, perms: Sequence[int], element: str) -> None:
        self.name, self._element, self._perms = "tosa.transpose", element, tuple(perms)
        self._shapes = {0: shape, None: tuple(shape[axis] for axis in perms)}

    def value(self, index: int | None) -> Value:
        raise UnknownFactError

    def element(self, index: int | None) -> str:
        return self._element

    def attribute(self, name: str) -> Any:
        return self._perms if name == "perms" else None

    def operand_count(self) -> int:
        return 1

    def tensors(self) -> list[int | None]:
        return [0]
