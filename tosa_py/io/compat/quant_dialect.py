"""Spell the `quant` dialect, which Arm's tools do not know, in plain TOSA.

qcast(x) = clamp(round(x / scale) + zero_point)        dcast(q) = (q - zero_point) * scale
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tosa_py.ir.bindings import package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import defined_by, replace_op, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import update_function_type
from tosa_py.ir.types import (
    element_of,
    element_type_of,
    is_quantized,
    set_element,
    shape_of,
    storage_name,
)


def remove_quant_dialect(function: Op) -> None:
    """Quantized types become their storage types."""
    for op in walk(function):
        if op.name in ("quant.qcast", "quant.dcast", "quant.scast"):
            replace_op(op, _in_tosa(op))
    for op in walk(function):
        numbers = constant_array(op.result) if op.name == "tosa.const" else None
        if numbers is not None and is_quantized(op.result):
            stored = Builder(op).constant(numbers, storage_name(element_of(op.result)))
            replace_op(op, stored)
    for op in walk(function):
        for value in defined_by(op):
            if is_quantized(value):
                set_element(value, storage_name(element_of(value)))
    update_function_type(function)


def _in_tosa(op: Op) -> Value:
    builder, source = Builder(op), op.operands[0]
    if op.name == "quant.scast":
        return builder.op("tosa.identity", [source], op.result.type)
    quantized = source if op.name == "quant.dcast" else op.result
    type_, scale, zero_point = quant_parameters(op, quantized)
    offset = builder.constant(zero_point, "i32")
    if op.name == "quant.dcast":
        real = element_type_of(op.result)
        steps = builder.elementwise("tosa.sub", builder.cast(source, "i32"), offset)
        return builder.elementwise(
            "tosa.mul", builder.cast(steps, real), builder.constant(scale, real)
        )
    inverse = builder.constant(1 / scale, element_type_of(source))
    steps = builder.cast(builder.elementwise("tosa.mul", source, inverse), "i32")
    # Clamped first, for adding the zero point to a saturated i32 would overflow.
    for name, limit in (("maximum", type_.storage_type_min), ("minimum", type_.storage_type_max)):
        bound = builder.constant(np.clip(limit - zero_point, -(2**31), 2**31 - 1), "i32")
        steps = builder.elementwise(f"tosa.{name}", steps, bound)
    steps = builder.elementwise("tosa.add", steps, offset)
    return builder.op("tosa.cast", [steps], op.result.type)


def quant_parameters(op: Op, quantized: Value) -> tuple[Any, Array, Array]:
    """The element type, and its scales and zero points in a shape that broadcasts."""
    quant = submodule(package_of(op), "dialects.quant")
    type_: Any = element_type_of(quantized)
    shape = shape_of(quantized)
    if shape is not None and isinstance(type_, quant.UniformQuantizedType):
        dims, scales, zero_points = [1] * len(shape), [type_.scale], [type_.zero_point]
    elif shape is not None and isinstance(type_, quant.UniformQuantizedPerAxisType):
        dims = [-1 if axis == type_.quantized_dimension else 1 for axis in range(len(shape))]
        scales, zero_points = type_.scales, type_.zero_points
    else:
        raise error_at(op, f"the reference model cannot run {op.name} on {quantized.type}")
    return type_, np.reshape(scales, dims), np.reshape(zero_points, dims)
