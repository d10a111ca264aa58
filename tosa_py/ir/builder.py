"""Create ops at one place in the IR, with one location."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.bindings import ir_of, load_dialect
from tosa_py.ir.constants import array_attribute
from tosa_py.ir.handles import Attribute, Block, Location, Op, Type, Value
from tosa_py.ir.types import (
    DYNAMIC,
    Shape,
    broadcast_shape,
    element_of,
    element_type_of,
    shape_of,
    tensor_type,
    with_dim,
)

_ENUMS = {"mode": "resize_mode", "nan_mode": "nan_mode", "rounding_mode": "rounding_mode"}
_SPELLED = frozenset({*_ENUMS, "acc_type", "perms", "min_val", "max_val"})


class Builder:
    """Inserts ops before an op, or at the end of a block, and can take them all back.

    Element types are given as types or by name, such as `"i32"`. A reshape, slice, tile or concat
    that would change nothing is not made.
    """

    def __init__(self, before: Op | Block, location: Location | None = None) -> None:
        self.ir = ir_of(before)
        self.location: Location = before.location if location is None else location  # type: ignore[union-attr]
        self.context = self.location.context
        load_dialect(self.context, "tosa")
        self.created: list[Op] = []
        self._place = self.ir.InsertionPoint(before)

    def discard(self) -> None:
        """Erase every op made so far. Nothing else may use them."""
        while self.created:
            self.created.pop().erase()

    def type(self, name: Type | str) -> Type:
        return self.ir.Type.parse(name, self.context) if isinstance(name, str) else name

    def tensor(self, shape: Sequence[int], element: Type | str) -> Type:
        return tensor_type(shape, self.type(element))

    def attribute(self, text: str) -> Attribute:
        """An attribute as MLIR spells it, such as `#tosa.rounding_mode<SINGLE_ROUND>`."""
        attribute: Attribute = self.ir.Attribute.parse(text, self.context)
        return attribute

    def number(self, value: float, element: Type | str) -> Attribute:
        """An integer or float attribute of this type."""
        type_ = self.type(element)
        attribute: Attribute
        if isinstance(type_, self.ir.FloatType):
            attribute = self.ir.FloatAttr.get(type_, float(value), loc=self.location)
        else:
            attribute = self.ir.IntegerAttr.get(type_, int(value))
        return attribute

    def create(
        self,
        name: str,
        operands: Sequence[Value],
        result_types: Sequence[Type],
        attributes: Mapping[str, Any] | None = None,
        regions: int = 0,
    ) -> Op:
        """Any op. Attribute values may be bool, int (i32), str, a type, or ints (array<i64>).

        A TOSA op also takes an enum's case or `acc_type` by name, and plain numbers for `perms`,
        `min_val` and `max_val`.
        """
        attributes = dict(attributes or {})
        if name.startswith("tosa."):
            for key in _SPELLED.intersection(attributes):
                attributes[key] = self._spelled(key, attributes[key], result_types[0])
        else:
            load_dialect(self.context, name.partition(".")[0])
        op: Op = self.ir.Operation.create(
            name,
            list(result_types),
            list(operands),
            {key: make_attribute(value, self.context) for key, value in attributes.items()},
            regions=regions,
            loc=self.location,
            ip=self._place,
        ).operation
        self.created.append(op)
        return op

    def _spelled(self, key: str, value: Any, result_type: Any) -> Any:
        if key == "perms" and isinstance(value, Sequence):
            return self.ir.DenseI32ArrayAttr.get(list(value), self.context)
        if key == "acc_type":
            return self.type(value)
        if key in _ENUMS and isinstance(value, str):
            return self.attribute(f"#tosa.{_ENUMS[key]}<{value}>")
        is_number = isinstance(value, int | float | np.generic)
        return self.number(value, result_type.element_type) if is_number else value

    def op(self, name: str, operands: Sequence[Value], type_: Type, /, **attributes: Any) -> Value:
        """The result of a new op that has one."""
        return self.create(name, operands, [type_], attributes).result

    def constant(self, numbers: Any, element: Type | str, *, resource: str | None = None) -> Value:
        """A `tosa.const`; a `dense_resource` if `resource` names it."""
        data = array_attribute(np.asarray(numbers), self.type(element), resource=resource)
        return self.op("tosa.const", [], data.type, values=data)

    def shape(self, numbers: Sequence[int]) -> Value:
        """A `tosa.const_shape`."""
        type_ = self.tensor([len(numbers)], self.ir.IndexType.get(self.context))
        data = self.ir.DenseElementsAttr.get(
            np.array(numbers, np.int64), type=type_, context=self.context
        )
        shape_type = self.type(f"!tosa.shape<{len(numbers)}>")
        return self.op("tosa.const_shape", [], shape_type, values=data)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        """`value` in a shape that has at most one DYNAMIC dim."""
        if shape_of(value) == tuple(shape):
            return value
        type_ = self.tensor(shape, element_type_of(value))
        return self.op("tosa.reshape", [value, self.shape(shape)], type_)

    def transpose(self, value: Value, perms: Sequence[int], type_: Type | None = None) -> Value:
        if type_ is None:
            shape = _ranked(value)
            type_ = self.tensor([shape[axis] for axis in perms], element_type_of(value))
        return self.op("tosa.transpose", [value], type_, perms=tuple(perms))

    def cast(self, value: Value, element: Type | str) -> Value:
        return self.op("tosa.cast", [value], self.tensor(_ranked(value), element))

    def elementwise(self, name: str, *values: Value, element: Type | str | None = None) -> Value:
        """An op such as `tosa.add` on operands of one rank. `tosa.mul` gets a shift of 0."""
        shape = broadcast_shape(*map(_ranked, values))
        type_ = self.tensor(shape, element_type_of(values[-1]) if element is None else element)
        shift = [self.constant([0], "i8")] if name == "tosa.mul" else []
        return self.op(name, [*values, *shift], type_)

    def reduce(self, name: str, value: Value, axis: int) -> Value:
        """An op such as `tosa.reduce_sum`."""
        type_ = self.tensor(with_dim(_ranked(value), axis, 1), element_type_of(value))
        return self.op(name, [value], type_, axis=axis)

    def clamp(self, value: Value, low: float, high: float) -> Value:
        return self.op("tosa.clamp", [value], value.type, min_val=low, max_val=high)

    def pad(self, value: Value, padding: Sequence[tuple[int, int]], fill: float = 0) -> Value:
        """`value` with `fill` before and after each axis."""
        element = element_type_of(value)
        shape = [
            dim if dim == DYNAMIC else dim + sum(extra)
            for dim, extra in zip(_ranked(value), padding, strict=True)
        ]
        amounts = self.shape([amount for pair in padding for amount in pair])
        inputs = [value, amounts, self.constant([fill], element)]
        return self.op("tosa.pad", inputs, self.tensor(shape, element))

    def slice(self, value: Value, start: Sequence[int], size: Sequence[int]) -> Value:
        if shape_of(value) == tuple(size) and DYNAMIC not in size:
            return value
        type_ = self.tensor(size, element_type_of(value))
        return self.op("tosa.slice", [value, self.shape(start), self.shape(size)], type_)

    def slice_axis(self, value: Value, axis: int, start: int, length: int) -> Value:
        shape = _ranked(value)
        origin = with_dim([0] * len(shape), axis, start)
        return self.slice(value, origin, with_dim(shape, axis, length))

    def tile(self, value: Value, shape: Sequence[int]) -> Value:
        """`value`, repeated until it has this static shape."""
        pairs = list(zip(shape, _ranked(value), strict=True))
        if any(min(new, old) < 1 or new % old for new, old in pairs):
            raise ValueError(f"no tile of {value.type} has the shape {tuple(shape)}")
        multiples = [new // old for new, old in pairs]
        if max(multiples, default=1) == 1:
            return value
        type_ = self.tensor(shape, element_type_of(value))
        return self.op("tosa.tile", [value, self.shape(multiples)], type_)

    def concat(self, values: Sequence[Value], axis: int) -> Value:
        if len(values) == 1:
            return values[0]
        lengths = [_ranked(each)[axis] for each in values]
        shape = with_dim(_ranked(values[0]), axis, DYNAMIC if DYNAMIC in lengths else sum(lengths))
        type_ = self.tensor(shape, element_type_of(values[0]))
        return self.op("tosa.concat", values, type_, axis=axis)

    def rescale_by_one(
        self,
        value: Value,
        element: str,
        zero_points: tuple[Value | None, Value | None] = (None, None),
        unsigned: tuple[bool, bool] = (False, False),
    ) -> Value:
        """`value` in another integer type. Unlike a cast, this saturates."""
        source, (before, after) = element_of(value).removeprefix("u"), zero_points
        bits = 16 if source == "i48" else 32
        inputs = [
            value,
            self.constant([1 << (bits - 2)], f"i{bits}"),
            self.constant([bits - 2], "i8"),
            self.constant([0], source) if before is None else before,
            self.constant([0], element.removeprefix("u")) if after is None else after,
        ]
        return self.op(
            "tosa.rescale",
            inputs,
            self.tensor(_ranked(value), element),
            scale32=bits == 32,
            rounding_mode="SINGLE_ROUND",
            per_channel=False,
            input_unsigned=unsigned[0],
            output_unsigned=unsigned[1],
        )


def _ranked(value: Value) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise TypeError(f"expected a ranked tensor, got {value.type}")
    return shape
