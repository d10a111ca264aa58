"""Attributes as plain Python values, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tosa_py.ir.bindings import ir_of
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.handles import Attribute, Context, Op


def attributes_of(op: Op) -> dict[str, Attribute]:
    """Every attribute of the op, inherent or not."""
    return entries_of(op.attributes, op)


def entries_of(attributes: Any, owner: Op) -> dict[str, Attribute]:
    """The content of an op's attribute map, or of a dictionary attribute that it holds."""
    found = {}
    for index in range(len(attributes)):
        name = attributes[index].name
        try:
            # By name: where the bindings have no class, as for `array<f16>`, `.attr` aborts.
            found[name] = attributes[name]
        except TypeError:
            message = f"the MLIR bindings cannot read the element type of attribute '{name}'"
            raise error_at(owner, message) from None
    return found


def scalar_attr(op: Op, name: str, default: Any = None) -> Any:
    """An integer, float, bool, string or type attribute's value, or `default` if it is absent."""
    attribute: Any = op.attributes.get(name)
    return default if attribute is None else attribute.value


def ints_attr(op: Op, name: str) -> tuple[int, ...]:
    """A dense array attribute, such as `perms` or `stride`."""
    attribute: Any = op.attributes[name]
    return tuple([attribute[index] for index in range(len(attribute))])


def enum_attr(op: Op, name: str) -> str:
    """The case of an enum attribute: `DOUBLE_ROUND` for `#tosa.rounding_mode<DOUBLE_ROUND>`."""
    attribute = op.attributes.get(name)
    return "" if attribute is None else str(attribute).rpartition("<")[2].strip('>"')


def make_attribute(value: Any, context: Context) -> Attribute:
    """An attribute for a bool, an int (i32), a float (f64), a str, a type or ints (array<i64>).

    An attribute is returned as it is.
    """
    ir = ir_of(context)
    if isinstance(value, bool):
        return ir.BoolAttr.get(value, context)
    if isinstance(value, int):
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(32, context), value)
    if isinstance(value, float):
        return ir.FloatAttr.get_f64(value, context)
    if isinstance(value, str):
        return ir.StringAttr.get(value, context)
    if isinstance(value, ir.Type):
        return ir.TypeAttr.get(value, context)
    if isinstance(value, Sequence):
        return ir.DenseI64ArrayAttr.get([int(number) for number in value], context)
    return value
