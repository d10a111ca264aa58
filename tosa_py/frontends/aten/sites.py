"""An aten op as a rule sees it, and the casts between torch-mlir's tensors and TOSA's."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from tosa_py.frontends.aten.dtypes import DType, element
from tosa_py.frontends.aten.tensors import Operand, Tensor, constant
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array, numpy_dtype, read_array
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import Shape

_TENSOR = re.compile(r"!torch\.vtensor<\[([\d,]*)\],(i1|[su]i(?:8|16|32|64)|b?f16|f32|f64)>")
_AS_NUMBER = ("aten.item", "aten.Int.Tensor", "aten.Float.Tensor")
# Some rules compare each element with each of another tensor.
_MOST_PAIRS = 1 << 26


class Unsupported(Exception):
    """Says what about the op cannot be lowered, as in "of more than 4 axes"."""


class TensorType(NamedTuple):
    shape: Shape
    dtype: DType


@dataclass(frozen=True)
class Site:
    """`shape` and `dtype` are those of the op's first result."""

    op: Op
    build: Builder
    shape: Shape
    dtype: DType

    def tensor(self, operand: Operand, dtype: DType | None = None) -> Tensor:
        """A tensor or a number, in the result's type unless another is given."""
        dtype = dtype or self.dtype
        if isinstance(operand, Tensor):
            return operand.to(dtype)
        return constant(self.build, operand, dtype)


#: Takes the site and the op's operands. What it returns is brought to the types of the results.
#: None leaves the op to torch-mlir.
Rule: TypeAlias = Callable[..., Tensor | Sequence[Tensor] | None]


def name_of(op: Op | None) -> str:
    """Such as `aten.add.Tensor`."""
    return "" if op is None else op.name.removeprefix("torch.")


def is_aten(op: Op) -> bool:
    """Whether it computes, unlike a constant or a list."""
    return name_of(op).startswith(("aten.", "prims.", "prim.NumToTensor"))


def family_of(op: Op | None) -> str:
    """The name without dialect and overload, such as `add`."""
    return name_of(op).partition(".")[2].partition(".")[0]


def tensor_type_of(value: Value) -> TensorType | None:
    """None unless it is a tensor of plain numbers with a fixed shape."""
    found = _TENSOR.fullmatch(str(value.type))
    dtype = found and numpy_dtype(found[2])
    if found is None or dtype is None:
        return None
    return TensorType(tuple(int(size) for size in found[1].split(",") if size), dtype)


def inputs_of(op: Op) -> list[Value]:
    """The operands, with each list taken apart."""
    found = []
    for value in operands(op):
        source = producer(value)
        found += operands(source) if source and name_of(source) == "prim.ListConstruct" else [value]
    return found


def decoded(build: Builder, value: Value) -> Any:
    """An operand as a tensor, a list, a number, a string or None. An empty tensor is None too."""
    source = producer(value)
    name = name_of(source)
    if (type_ := tensor_type_of(value)) is not None:
        return _as_tosa(build, value, type_) if all(type_.shape) else None
    if source is not None and name.startswith("constant."):
        return scalar_attr(source, "value")
    if source is not None and name == "prim.ListConstruct":
        return [decoded(build, each) for each in operands(source)]
    if source is not None and name in _AS_NUMBER:
        number = decoded(build, source.operands[0])
        return number.reshape([]) if number.known is None else number.known.item()
    raise Unsupported("with an operand whose shape or value is not fixed")


def _as_tosa(build: Builder, value: Value, type_: TensorType) -> Tensor:
    source, known = producer(value), None
    if source is not None and source.name == "torch_c.from_builtin_tensor":
        bits = constant_array(source.operands[0])
        known = None if bits is None else bits.view(type_.dtype)
        return Tensor(build, source.operands[0], type_.dtype, known)
    if source is not None and name_of(source) == "vtensor.literal":
        known = read_array(source.attributes["value"])
    builtin = build.tensor(type_.shape, element(type_.dtype))
    return Tensor(
        build, build.op("torch_c.to_builtin_tensor", [value], builtin), type_.dtype, known
    )


def as_torch(tensor: Tensor, type_: Type) -> Value:
    value = tensor.value
    if tensor.dtype.kind == "u" and tensor.known is not None:
        # torch-mlir would fold the cast of a constant into a literal that has a sign, and fail.
        value = tensor.build.op("tosa.identity", [value], value.type)
    return tensor.build.op("torch_c.from_builtin_tensor", [value], type_)


def limit_pairs(*sizes: int) -> None:
    if math.prod(sizes) > _MOST_PAIRS:
        raise Unsupported(f"of this size, which needs a tensor of {math.prod(sizes):,} elements,")
