"""Constants as numpy arrays, and back: dense, splat or resource, of any element type.

Arrays that come from here are read-only views of MLIR's memory, and a splat is a broadcast of one
element, so reading costs nothing until the elements are used.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tosa_py.ir import capi
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.resources import resource_bytes
from tosa_py.ir.types import bit_width, storage_name, tensor_type, type_shape

Array = NDArray[Any]

# Constant op -> the attribute that holds its data.
CONSTANT_OPS = {"tosa.const": "values", "arith.constant": "value"}

# Up to here a copy takes less time than the callbacks that avoid one.
_SMALL_RESOURCE_BYTES = 16 << 10

_SMALL_FLOATS = {
    "bf16": "bfloat16",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2": "float8_e5m2",
    "f8E8M0FNU": "float8_e8m0fnu",
    "f6E2M3FN": "float6_e2m3fn",
    "f6E3M2FN": "float6_e3m2fn",
    "f4E2M1FN": "float4_e2m1fn",
}


def numpy_dtype(element: str) -> np.dtype[Any] | None:
    """The dtype that holds the named element type. i4 widens to int8 and i48 to int64."""
    element = storage_name(element)
    if element in _SMALL_FLOATS:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, _SMALL_FLOATS[element]))
    if element in ("f16", "f32", "f64"):
        return np.dtype(f"float{element[1:]}")
    if element == "i1":
        return np.dtype(bool)
    bits = bit_width(element)
    if bits is None or not 0 < bits <= 64 or "f" in element:
        return None
    size = next(size for size in (1, 2, 4, 8) if bits <= 8 * size)
    return np.dtype(f"{'u' if element.startswith('u') else 'i'}{size}")


def float_info(dtype: np.dtype[Any]) -> Any:
    """`np.finfo`, also for bf16 and the floats of 8 bits."""
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def data_attribute(op: Op) -> Attribute | None:
    """The attribute with the data of a `tosa.const` or `arith.constant`; None for other ops."""
    name = CONSTANT_OPS.get(op.name)
    return op.attributes[name] if name else None


def is_splat(attribute: Attribute) -> bool:
    return bool(getattr(attribute, "is_splat", False))


def constant_array(value: Value) -> Array | None:
    """The elements of `value`, if a constant op with data defines it."""
    op = producer(value)
    attribute = None if op is None else data_attribute(op)
    return None if attribute is None else read_array(attribute)


def constant_shape(value: Value) -> tuple[int, ...] | None:
    """The numbers in a `!tosa.shape`, if a `tosa.const_shape` defines it."""
    op = producer(value)
    if op is None or op.name != "tosa.const_shape":
        return None
    numbers = read_array(op.attributes["values"])
    return () if numbers is None else tuple(numbers.ravel().tolist())


def read_array(attribute: Attribute) -> Array | None:
    """The elements as numbers, or None if there is no data or numpy cannot hold it."""
    raw = read_raw(attribute)
    if raw is None:
        return None
    element = str(attribute.type.element_type)  # type: ignore[attr-defined]
    dtype, bits = numpy_dtype(element), bit_width(element)
    if dtype is None or bits is None:
        return None
    if dtype.kind == "b":
        return raw if raw.dtype == dtype else np.asarray(raw.view(np.uint8) != 0)
    if dtype.kind not in "iu" or bits == 8 * dtype.itemsize:
        return raw.view(dtype)
    stored = raw[(slice(0, 1),) * raw.ndim] if is_splat(attribute) else raw
    padded = np.zeros((stored.size, dtype.itemsize), np.uint8)
    padded[:, : raw.itemsize] = bytes_of(stored).reshape(stored.size, raw.itemsize)
    spare = 8 * dtype.itemsize - bits
    extended = (padded.view(dtype) << spare) >> spare
    return np.broadcast_to(extended.reshape(stored.shape), raw.shape)


def read_raw(attribute: Any) -> Array | None:
    """The elements as opaque items that can be moved bit for bit; None if there is no data.

    A resource whose size does not fit its type has no data that could be trusted.
    """
    dense = hasattr(attribute, "is_splat")
    if not (dense or capi.is_resource(attribute)):
        return None
    shape = type_shape(attribute.type)
    element = "" if shape is None else str(attribute.type.element_type)
    bits = bit_width(element)
    # MLIR stores a tf32 in three bytes, where its name says four.
    if shape is None or not bits or element == "tf32" or not 0 < math.prod(shape) < 2**56:
        return None
    size, count = (bits + 7) // 8, math.prod(shape)
    item = np.dtype(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")
    if not dense:
        blob = resource_bytes(attribute, is_small=size * count <= _SMALL_RESOURCE_BYTES)
        if blob is None or len(blob) != size * count:
            return None
        return np.frombuffer(blob, item).reshape(shape)
    if bits == 1:
        # Builds differ in how they pack i1, and the buffer of a splat is wrong past one byte.
        if attribute.is_splat:
            return np.broadcast_to(np.bool_(attribute.get_splat_value().value), shape)
        return np.array(attribute, dtype=bool).reshape(shape)
    if attribute.is_splat:
        one = np.frombuffer(capi.dense_bytes(attribute, size), item)
        return np.broadcast_to(one.reshape(()), shape)
    return np.frombuffer(capi.dense_bytes(attribute, size * count), item).reshape(shape)


def array_attribute(numbers: Array, element: Type, *, resource: str | None = None) -> Attribute:
    """An attribute that holds `numbers`, converted to `element`, which must not be quantized.

    With `resource`, it is a `dense_resource` under that name, or a variant if the name is taken.
    """
    name = str(element)
    dtype, bits = numpy_dtype(name), bit_width(name)
    if dtype is None or bits is None:
        raise TypeError(f"cannot make a constant of {name}")
    stored = _one_if_splat(numbers).astype(dtype, order="C", copy=False)
    if dtype.kind in "iu" and bits < 8 * dtype.itemsize:
        size = (bits + 7) // 8
        low_bytes = bytes_of(stored & ((1 << bits) - 1)).reshape(-1, dtype.itemsize)[:, :size]
        stored = np.ascontiguousarray(low_bytes).view(f"V{size}").reshape(stored.shape)
    return raw_attribute(np.broadcast_to(stored, numbers.shape), element, resource=resource)


def raw_attribute(items: Array, element: Type, *, resource: str | None = None) -> Attribute:
    """The inverse of `read_raw`."""
    ir = ir_of(element)
    type_, context = tensor_type(items.shape, element), element.context
    if resource is not None:
        # The context keeps this buffer, so it must not be a view that keeps the context.
        owned = bytes_of(np.array(items, order="C"))
        alignment = items.itemsize & -items.itemsize
        return ir.DenseResourceElementsAttr.get_from_buffer(
            owned, resource, type_, alignment=alignment, context=context
        )
    stored, name = _one_if_splat(items), str(element)
    if name in ("ui1", "si1") and stored.size:
        # These may be packed like i1, but the bindings pack only i1.
        bits = bytes_of(stored).reshape(stored.shape) != 0
        literal = str(bits.item() if bits.size == 1 else bits.tolist()).lower()
        return ir.Attribute.parse(f"dense<{literal}> : {type_}", context)
    if name != "i1":
        return ir.DenseElementsAttr.get(bytes_of(stored), type=type_, context=context)
    if stored.size == 1:
        return ir.DenseElementsAttr.get_splat(type_, ir.BoolAttr.get(bool(stored), context))
    return ir.DenseElementsAttr.get(np.ascontiguousarray(stored, bool), context=context)


def distinct(array: Array) -> Array:
    """`array` with each axis that only repeats, as all do in a splat, cut to one element."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def _one_if_splat(array: Array) -> Array:
    if array.size > 1 and not any(
        stride and dim > 1 for stride, dim in zip(array.strides, array.shape, strict=True)
    ):
        return array[(slice(0, 1),) * array.ndim]
    return array


def bytes_of(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
