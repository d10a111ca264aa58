"""Rules that make an export conform to TOSA 1.0. Narrowing, which changes types, stands apart.

arith.constant             = tosa.const
cast(x, the type of x)     = x
cast(i1, float)            = cast(cast(i1, i8), float)
cast(float, i1)            = logical_not(equal(float, 0))
cast(f16, bf16), and back  = cast(cast(f16, f32), bf16)
clamp(i32, low, high)      = minimum(maximum(i32, low), high)
"""

from __future__ import annotations

import numpy as np

from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of, element_type_of, shape_of, static_shape_of
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.site import Decline, Site

_FLOATS = ("f16", "bf16", "f32")


@legalization("arith.constant", target="tosa-1.0", priority=BUILT_IN_PRIORITY)
def arith_constant(site: Site) -> Value:
    """A tensor's arith.constant becomes a tosa.const."""
    result, ir = site.op.result, site.builder.ir
    shape = static_shape_of(result)
    is_number = isinstance(element_type_of(result), ir.IntegerType | ir.FloatType)
    if shape is None or 0 in shape or not is_number:
        raise Decline(f"a tosa.const cannot be {result.type}")
    attributes = site.attributes
    attributes["values"] = attributes.pop("value")
    return site.builder.op("tosa.const", [], result.type, **attributes)


@legalization("tosa.cast", target="tosa-1.0", priority=BUILT_IN_PRIORITY)
def simplify_cast(site: Site) -> Value | None:
    """A cast to the same type goes, and one that TOSA lacks takes two steps."""
    (value,), (type_,), builder = site.operands, site.result_types, site.builder
    source, target, shape = element_of(value), element_of(site.op.result), shape_of(value)
    if source == target:
        return value if value.type == type_ else builder.op("tosa.identity", [value], type_)
    if shape is None:
        return None
    if source == "i1" and target in _FLOATS:
        return builder.op("tosa.cast", [builder.cast(value, "i8")], type_)
    if {source, target} == {"f16", "bf16"}:
        return builder.op("tosa.cast", [builder.cast(value, "f32")], type_)
    if source in _FLOATS and target == "i1":
        zero = builder.constant(np.zeros([1] * len(shape)), source)
        is_zero = builder.elementwise("tosa.equal", value, zero, element="i1")
        return builder.op("tosa.logical_not", [is_zero], type_)
    return None


@legalization("tosa.clamp", target="tosa-1.0", priority=BUILT_IN_PRIORITY)
def clamp_to_min_max(site: Site) -> Value | None:
    """A clamp of i32, which TOSA lacks, becomes a maximum and a minimum."""
    (value,), builder = site.operands, site.builder
    if element_of(value) != "i32":
        return None
    ones = [1] * len(ranked_shape(value))
    for name, bound in (("tosa.maximum", "min_val"), ("tosa.minimum", "max_val")):
        limit = builder.constant(np.full(ones, site.attribute(bound)), "i32")
        value = builder.op(name, [value, limit], site.result_types[0])
    return value
