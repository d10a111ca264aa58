"""Spell in TOSA 1.0 what exporters write beyond it: f64, i64, `arith.constant`, some casts.

The passes do this too, with other code, so that a fault of theirs does not cancel out here.
"""

from __future__ import annotations

import numpy as np

from tosa_py.check.tracing import KEEP_VALUES
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, constant_array, distinct
from tosa_py.ir.graph import defined_by, erase_dead, operands, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import update_function_type
from tosa_py.ir.types import element_of, is_tensor, set_element, shape_of

NARROWER = {"f64": "f32", "i64": "i32", "si64": "si32", "ui64": "ui32"}
_FLOATS = ("f16", "bf16", "f32")
# On i32 these silently give other numbers than on i64. The reference model refuses a sum that
# overflows, and a shift that is too long.
_DEPEND_ON_WIDTH = frozenset(
    f"tosa.{name}"
    for name in ("mul", "reduce_product", "clz", "logical_left_shift", "logical_right_shift")
)


def lossy_ops(function: Op) -> dict[str, set[tuple[str, bytes]]]:
    """For each wide type, the ops that narrowing may change: their names, and a constant's data."""
    found: dict[str, set[tuple[str, bytes]]] = {element: set() for element in NARROWER}
    for op in walk(function):
        for value in defined_by(op):
            element = element_of(value) if is_tensor(value) else ""
            if element in NARROWER and op.name not in KEEP_VALUES and _may_change(op, value):
                numbers = constant_array(value)
                data = b"" if numbers is None else np.unique(distinct(numbers)).tobytes()
                found[element].add((op.name, data))
    return found


def _may_change(op: Op, value: Value) -> bool:
    numbers = constant_array(value)
    if element_of(value) == "f64":
        # A value that is only rounded to f32 again loses nothing, unless it was computed in f64.
        is_copy = numbers is not None or op.name in ("tosa.cast", "func.func")
        return not is_copy or any(each.name != "tosa.cast" for each in _readers(value))
    if numbers is None:
        is_rounded = op.name == "tosa.cast" and "f" in element_of(op.operands[0])
        return is_rounded or op.name in _DEPEND_ON_WIDTH
    wide = distinct(numbers)
    # Exporters write a missing bound as the widest number: maximum(x, -2**63) is x.
    bounds = {
        "tosa.maximum" if each else "tosa.minimum" for each in wide[_narrow(wide) != wide] < 0
    }
    return any(each.name != bound for bound in bounds for each in _readers(value))


def _readers(value: Value) -> list[Op]:
    found, pending = [], users(value)
    while pending:
        op = pending.pop()
        if op.name in KEEP_VALUES:
            pending += users(op.result)
        else:
            found.append(op)
    return found


def _narrow(wide: Array) -> Array:
    dtype = np.dtype(f"{wide.dtype.kind}4")
    with np.errstate(over="ignore"):
        if dtype.kind != "f":
            wide = np.clip(wide, np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(wide, dtype)


def narrow(function: Op) -> None:
    """Shapes must be static."""
    for op in walk(function):
        for value in defined_by(op):
            element = NARROWER.get(element_of(value)) if is_tensor(value) else None
            if element is None and not (op.name == "arith.constant" and is_tensor(value)):
                continue
            numbers, builder = constant_array(value), Builder(op)
            if numbers is not None:
                if element:
                    numbers = np.broadcast_to(_narrow(distinct(numbers)), numbers.shape)
                value.replace_all_uses_with(builder.constant(numbers, element or element_of(value)))
            elif element:
                set_element(value, element)
    for op in walk(function):
        if str(scalar_attr(op, "acc_type")) == "f64":
            op.attributes["acc_type"] = Builder(op).attribute("f32")
        respell = {"tosa.cast": _legal_cast, "tosa.clamp": _legal_clamp}.get(op.name)
        if respell and (legal := respell(op)) is not None:
            op.result.replace_all_uses_with(legal)
    erase_dead(walk(function))
    update_function_type(function)


def _legal_cast(op: Op) -> Value | None:
    (value,), builder = operands(op), Builder(op)
    source, target = element_of(value), element_of(op.result)
    if source == target:
        return value
    if source == "i1" and target in _FLOATS:
        return builder.cast(builder.cast(value, "i8"), target)
    if {source, target} == {"f16", "bf16"}:
        return builder.cast(builder.cast(value, "f32"), target)
    if source in _FLOATS and target == "i1":
        zero = builder.constant(np.zeros([1] * len(shape_of(value) or ())), source)
        return builder.elementwise(
            "tosa.logical_not", builder.elementwise("tosa.equal", value, zero, element="i1")
        )
    return None


def _legal_clamp(op: Op) -> Value | None:
    (value,), builder = operands(op), Builder(op)
    element = element_of(value)
    if element not in ("f32", "i32"):
        return None
    for name, key in (("tosa.maximum", "min_val"), ("tosa.minimum", "max_val")):
        bound = _narrow(np.full([1] * len(shape_of(value) or ()), scalar_attr(op, key)))
        if element == "f32":
            op.attributes[key] = builder.number(bound.item(), element)
        else:
            value = builder.elementwise(name, value, builder.constant(bound, element))
    return value if element == "i32" else None
