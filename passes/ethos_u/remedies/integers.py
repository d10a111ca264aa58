"""Elementwise arithmetic in i32, written as formulas. A Python number stands for a constant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.rewrite.matching import ranked_shape


@dataclass(frozen=True)
class Wide:
    """A tensor of i32."""

    builder: Builder
    value: Value

    @staticmethod
    def of(builder: Builder, value: Value) -> Wide:
        return Wide(builder, value if element_of(value) == "i32" else builder.cast(value, "i32"))

    def __add__(self, other: Operand) -> Wide:
        return self._with("tosa.add", other)

    def __sub__(self, other: Operand) -> Wide:
        return self._with("tosa.sub", other)

    def __rsub__(self, other: int) -> Wide:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Wide:
        return self._with("tosa.mul", other)

    def __lshift__(self, amount: Operand) -> Wide:
        return self._with("tosa.logical_left_shift", amount)

    def shifted(self, amount: Operand, *, rounds: bool) -> Wide:
        """To the right. With `rounds`, halves go up."""
        other = self.like(amount).value
        shape = np.broadcast_shapes(ranked_shape(self.value), ranked_shape(other))
        type_ = self.builder.tensor(shape, "i32")
        name = "tosa.arithmetic_right_shift"
        return Wide(self.builder, self.builder.op(name, [self.value, other], type_, round=rounds))

    def at_least(self, other: Operand) -> Wide:
        return self._with("tosa.maximum", other)

    def at_most(self, other: Operand) -> Wide:
        return self._with("tosa.minimum", other)

    def like(self, other: Operand) -> Wide:
        """A constant gets this tensor's rank."""
        if isinstance(other, Wide):
            return other
        numbers = np.array(other, np.int32, ndmin=len(ranked_shape(self.value)))
        return Wide(self.builder, self.builder.constant(numbers, "i32"))

    def narrowed(self, element: str) -> Value:
        """For values that fit the type."""
        return self.value if element == "i32" else self.builder.rescale_by_one(self.value, element)

    def _with(self, name: str, other: Operand) -> Wide:
        return Wide(
            self.builder, self.builder.elementwise(name, self.value, self.like(other).value)
        )


Operand = Wide | int | Array
