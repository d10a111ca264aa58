"""A TOSA value that is used like a numpy array. Each operator builds ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tosa_py.frontends.aten.dtypes import BOOL, I8, I64, U64, DType, element, is_float, working
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import Shape, static_shape_of

Operand: TypeAlias = "Tensor | Array | float"


def constant(build: Builder, numbers: Any, dtype: DType) -> Tensor:
    """Integers wrap, as they do in PyTorch."""
    with np.errstate(all="ignore"):
        array = np.asarray(numbers).astype(dtype)
    return Tensor(build, build.constant(array, element(dtype)), dtype, array)


@dataclass(frozen=True, eq=False)
class Tensor:
    """The operands of an operator broadcast, and have one type that TOSA computes in."""

    build: Builder
    value: Value
    dtype: DType
    #: The elements of a constant.
    known: Array | None = None

    # Makes numpy leave `array + tensor` to this class.
    __array_ufunc__ = None

    @property
    def shape(self) -> Shape:
        return static_shape_of(self.value) or ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def like(self, other: Operand) -> Tensor:
        """`other` in this tensor's type."""
        if isinstance(other, Tensor):
            return other.to(self.dtype)
        return constant(self.build, other, self.dtype)

    def op(
        self, name: str, inputs: Sequence[Value], shape: Sequence[int], **options: Any
    ) -> Tensor:
        """Any op whose result has this tensor's type."""
        type_ = self.build.tensor(shape, element(self.dtype))
        return self._of(self.build.op(f"tosa.{name}", inputs, type_, **options))

    def _of(self, value: Value, dtype: DType | None = None) -> Tensor:
        return Tensor(self.build, value, self.dtype if dtype is None else dtype)

    def apply(self, name: str, *others: Operand, dtype: DType | None = None) -> Tensor:
        """An elementwise op."""
        return _elementwise(name, [self, *map(self.like, others)], dtype or self.dtype)

    def where(self, chosen: Tensor, otherwise: Operand) -> Tensor:
        return _elementwise("select", [self, chosen, chosen.like(otherwise)], chosen.dtype)

    def replaced(self, condition: Tensor, other: Operand) -> Tensor:
        return condition.where(self.like(other), self)

    def __add__(self, other: Operand) -> Tensor:
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.apply("sub", other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.apply("mul", other)

    __radd__ = __add__

    def __truediv__(self, other: Operand) -> Tensor:
        """TOSA cannot divide floats, so the last bit may be off."""
        return self * self.like(other).apply("reciprocal")

    def __neg__(self) -> Tensor:
        if not is_float(self.dtype):
            return self.like(0) - self  # `tosa.negate` saturates
        zero = self.like(np.zeros(1)).value
        return self.op("negate", [self.value, zero, zero], self.shape)

    def __abs__(self) -> Tensor:
        return self if self.dtype.kind in "bu" else self.apply("abs")

    def _bitwise(self, name: str, *others: Operand) -> Tensor:
        return self.apply(f"{'logical' if self.dtype == BOOL else 'bitwise'}_{name}", *others)

    def __and__(self, other: Operand) -> Tensor:
        return self._bitwise("and", other)

    def __or__(self, other: Operand) -> Tensor:
        return self._bitwise("or", other)

    def __xor__(self, other: Operand) -> Tensor:
        return self._bitwise("xor", other)

    def __invert__(self) -> Tensor:
        return self._bitwise("not")

    def equals(self, other: Operand) -> Tensor:
        return self.apply("equal", other, dtype=BOOL)

    def __gt__(self, other: Operand) -> Tensor:
        return self.ordered().apply("greater", self.like(other).ordered(), dtype=BOOL)

    def __ge__(self, other: Operand) -> Tensor:
        return self.ordered().apply("greater_equal", self.like(other).ordered(), dtype=BOOL)

    def __lt__(self, other: Operand) -> Tensor:
        return self.like(other) > self

    def __le__(self, other: Operand) -> Tensor:
        return self.like(other) >= self

    def rounded(self) -> Tensor:
        """Ties go to the even neighbour."""
        low = self.apply("floor")
        rest, is_odd = self - low, (low * 0.5).apply("floor") * 2 < low
        return low.replaced((rest > 0.5) | (rest.equals(0.5) & is_odd), low + 1)

    def truncated(self) -> Tensor:
        floor, ceiling = self.apply("floor"), self.apply("ceil")
        return (self < 0).where(ceiling, floor)

    def cast(self, dtype: DType) -> Tensor:
        """A bare `tosa.cast`, which takes integers as signed, and rounds and saturates floats."""
        if element(dtype) == element(self.dtype):
            return self._of(self.value, dtype)
        return self._of(self.build.cast(self.value, element(dtype)), dtype)

    def to(self, dtype: DType) -> Tensor:
        """The conversion of PyTorch and ONNX."""
        source = self.dtype
        if dtype == source:
            return self
        # Other constants keep their casts, since they may be quantized weights.
        if self.known is not None and (self.size == 1 or dtype == BOOL):
            return constant(self.build, self.known, dtype)
        if source == BOOL:
            return self.cast(I8).cast(dtype)
        if dtype == BOOL:
            return ~self.equals(0) if is_float(source) else self.cast(BOOL)
        if is_float(source) and not is_float(dtype):
            whole = self.truncated()
            if dtype == U64:
                whole = whole.replaced(whole >= 2.0**63, whole - 2.0**64)
            return whole.cast(working(dtype)).cast(dtype)
        if source.kind == "u" and (is_float(dtype) or dtype.itemsize > source.itemsize):
            wide = (
                self.cast(I64).cast(np.dtype(float))
                if source == U64
                else self.cast(working(source))
            )
            return wide.replaced(wide < 0, wide + 256.0**source.itemsize).cast(dtype)
        return self.cast(dtype)

    def widened(self) -> Tensor:
        return self.to(working(self.dtype))

    def ordered(self) -> Tensor:
        """Floats or signed integers that compare as these elements do."""
        if self.dtype == U64:
            return (self ^ 2**63).cast(I64)
        return (
            self.to(I8)
            if self.dtype == BOOL
            else self.widened()
            if self.dtype.kind == "u"
            else self
        )

    def unordered(self, dtype: DType) -> Tensor:
        """The inverse of `ordered`."""
        return self.cast(U64) ^ 2**63 if dtype == U64 else self.to(dtype)

    def reshape(self, shape: Sequence[int]) -> Tensor:
        if tuple(shape) == self.shape:
            return self
        if self.known is not None and self.size == 1:
            return self.like(self.known.reshape(shape))
        return self._of(self.build.reshape(self.value, shape))

    def with_rank(self, rank: int) -> Tensor:
        return self.reshape([1] * (rank - self.ndim) + list(self.shape))

    def broadcast_to(self, shape: Sequence[int]) -> Tensor:
        x = self.with_rank(len(shape))
        if x.shape == tuple(shape):
            return x
        if x.known is not None and x.size == 1:
            data = np.broadcast_to(x.known, shape)
            return self._of(self.build.constant(data, element(self.dtype)))
        return self._of(self.build.tile(x.value, shape))

    def transpose(self, order: Sequence[int]) -> Tensor:
        return (
            self
            if list(order) == sorted(order)
            else self._of(self.build.transpose(self.value, order))
        )

    def narrow(self, axis: int, start: int, length: int) -> Tensor:
        return self._of(self.build.slice_axis(self.value, axis % self.ndim, start, length))

    def pad(self, amounts: Sequence[tuple[int, int]], fill: Any = 0) -> Tensor:
        """Before and after each of the last axes. A negative amount crops."""
        amounts = [(0, 0)] * (self.ndim - len(amounts)) + list(amounts)
        x, grown = self, [(max(before, 0), max(after, 0)) for before, after in amounts]
        if any(map(any, grown)):
            with np.errstate(over="ignore"):
                number = np.asarray(fill).astype(self.dtype)
            x = self._of(self.build.pad(self.value, grown, number))  # type: ignore[arg-type]
        for axis, (before, after) in enumerate(amounts):
            if min(before, after) < 0:
                x = x.narrow(axis, max(-before, 0), self.shape[axis] + before + after)
        return x

    def pad_axis(self, axis: int, before: int, after: int, fill: Any = 0) -> Tensor:
        return self.pad([(before, after), *[(0, 0)] * (self.ndim - 1 - axis % self.ndim)], fill)

    def reduce(self, name: str, axes: Iterable[int]) -> Tensor:
        """The axes stay, with one element each."""
        x = self
        for axis in axes:
            shape = [1 if each == axis else size for each, size in enumerate(x.shape)]
            x = x.op(f"reduce_{name}", [x.value], shape, axis=axis)
        return x

    def scan(self, axis: int, combine: Callable[[Tensor, Tensor], Tensor], unit: float) -> Tensor:
        """Each step combines with the element twice as far back as the step before."""
        x = self
        for step in range((x.shape[axis] - 1).bit_length()):
            x = combine(x, x.pad_axis(axis, 2**step, -(2**step), unit))
        return x


def _elementwise(name: str, inputs: Sequence[Tensor], dtype: DType) -> Tensor:
    build, rank = inputs[0].build, max(each.ndim for each in inputs)
    values = [each.with_rank(rank).value for each in inputs]
    return Tensor(build, build.elementwise(f"tosa.{name}", *values, element=element(dtype)), dtype)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    shape = list(parts[0].shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    return parts[0].op("concat", [each.value for each in parts], shape, axis=axis % len(shape))


def scattered(rows: Tensor, places: Tensor, values: Tensor) -> Tensor:
    return rows.op("scatter", [rows.value, places.value, values.value], rows.shape)


def gathered(rows: Tensor, places: Tensor) -> Tensor:
    return rows.op("gather", [rows.value, places.value], [*places.shape, rows.shape[2]])
