"""Shapes and element types as plain Python values."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Type, Value

DYNAMIC = -1
Shape = tuple[int, ...]

_MLIR_DYNAMIC = -(2**63)
# IREE's bindings have no classes for the quant dialect, so its types are read from their names.
_QUANTIZED = re.compile(r"!quant\.\w+<(?P<storage>\w+)(?:<[^>]*>)?(?::\w+)?(?::(?P<axis>\d+|\{))?")
_WIDTH = re.compile(r"(?:[su]?i|u|b?f|tf)(\d+)")


def type_shape(type_: Any) -> Shape | None:
    """The dims of a ranked tensor type, with DYNAMIC for `?`; None for any other type."""
    if type(type_).__name__ != "RankedTensorType":
        return None
    dims = type_.shape
    if _MLIR_DYNAMIC in dims:
        return tuple(DYNAMIC if dim < 0 else dim for dim in dims)
    return tuple(dims)


def shape_of(value: Value) -> Shape | None:
    return type_shape(value.type)


def static_shape_of(value: Value) -> Shape | None:
    shape = type_shape(value.type)
    return None if shape is None or DYNAMIC in shape else shape


def fits(shape: Shape, declared: Shape | None) -> bool:
    """Whether a type with these dims, or an unranked one, can have this shape at run time."""
    return declared is None or (
        len(shape) == len(declared)
        and all(dim in (size, DYNAMIC) for size, dim in zip(shape, declared, strict=True))
    )


def is_tensor(value: Value) -> bool:
    return type(value.type).__name__ in ("RankedTensorType", "UnrankedTensorType")


def element_type_of(value: Value) -> Type:
    """The element type of a tensor; the type itself for any other value."""
    return getattr(value.type, "element_type", value.type)


def element_of(value: Value) -> str:
    """The name of the element type, such as `f32` or `i8`."""
    return str(element_type_of(value))


def tensor_type(shape: Sequence[int], element: Type) -> Type:
    ir = ir_of(element)
    dims = [_MLIR_DYNAMIC if dim < 0 else int(dim) for dim in shape]
    return ir.RankedTensorType.get(dims, element, loc=ir.Location.unknown(element.context))


def set_element(value: Value, element: str) -> None:
    """Change the element type of a ranked tensor in place."""
    context = value.type.context
    value.set_type(tensor_type(shape_of(value) or (), ir_of(value).Type.parse(element, context)))


def storage_name(element: str) -> str:
    """`i8` for `!quant.uniform<i8:f32, ...>`; any other name as it is."""
    quantized = _QUANTIZED.match(element)
    return re.sub(r"^u(?=\d)", "ui", quantized["storage"]) if quantized else element


def bit_width(element: str) -> int | None:
    """Bits in one element of the named type, or None if it is no plain or quantized number."""
    if element == "index":
        return 64
    width = _WIDTH.match(storage_name(element))
    return int(width[1]) if width else None


@cache
def integer_range(element: str) -> tuple[int, int] | None:
    """The least and greatest value of an integer or quantized type; None for i1 and other types."""
    integer = re.fullmatch(r"([su]?)i(\d+)", storage_name(element))
    if integer is None or not 1 < int(integer[2]) <= 64:
        return None
    count = 2 ** int(integer[2])
    return (0, count - 1) if integer[1] == "u" else (-count // 2, count // 2 - 1)


def is_float(element: str) -> bool:
    return element.startswith(("f", "bf"))


def byte_size(value: Value) -> int:
    """Bytes in a tensor. A dynamic dim counts as 1, and an element as at least one byte."""
    elements = math.prod(abs(dim) for dim in shape_of(value) or ())
    return elements * element_bytes(element_of(value))


def element_bytes(element: str) -> int:
    return ((bit_width(element) or 8) + 7) // 8


def is_block_quantized(element: str) -> bool:
    quantized = _QUANTIZED.match(element)
    return quantized is not None and quantized["axis"] == "{"


def quantized_axis(element: str) -> int | None:
    """The dimension of a per-axis quantized type."""
    quantized = _QUANTIZED.match(element)
    return int(quantized["axis"]) if quantized and (quantized["axis"] or "").isdigit() else None


def with_quantized_axis(element: Type, axis: int) -> Type:
    name = str(element)
    quantized = _QUANTIZED.match(name)
    assert quantized is not None
    start, end = quantized.span("axis")
    return ir_of(element).Type.parse(f"{name[:start]}{axis}{name[end:]}", element.context)


def with_dim(shape: Sequence[int], axis: int, dim: int) -> Shape:
    return (*shape[:axis], dim, *shape[axis + 1 :])


def broadcast_shape(*shapes: Shape) -> Shape:
    """That of an elementwise op on operands of one rank."""
    dims = zip(*shapes, strict=True)
    return tuple(max(each) if max(each) > 1 or DYNAMIC not in each else DYNAMIC for each in dims)


def divisors(number: int) -> list[int]:
    """The sizes that an axis splits into, in rising order."""
    low = [each for each in range(1, math.isqrt(number) + 1) if not number % each]
    return sorted({*low, *(number // each for each in low)})


def is_quantized(value: Value) -> bool:
    return element_of(value).startswith("!quant.")
