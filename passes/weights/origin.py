"""How a weight was written before it became an argument, so that inlining can write it so again."""

from __future__ import annotations

from typing import Any, NamedTuple

from tosa_py.ir import capi
from tosa_py.ir.attributes import attributes_of, entries_of, make_attribute
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.handles import Attribute, Op
from tosa_py.ir.resources import resource_name

#: A dictionary on the argument, with the fields of Origin that differ from their defaults.
#: It is only a hint: without it, or with any part of it, inlining computes the same.
ORIGIN = "tosa_py.weight_origin"


class Origin(NamedTuple):
    #: How many of the ops that stayed in the entry block came before it.
    position: int = 0
    #: The name of its `dense_resource`; None for `dense`.
    resource: str | None = None
    op: str = "tosa.const"
    #: Whether its resource had the quantized type of its result, and not the storage type.
    quantized_data: bool = False
    #: Its other attributes.
    attributes: dict[str, Attribute] | None = None


def origin_attribute(constant: Op, position: int) -> Attribute:
    ir, context = ir_of(constant), constant.context
    others = attributes_of(constant)
    data: Any = others.pop(CONSTANT_OPS[constant.name])
    fields: dict[str, Any] = {"position": position}
    if capi.is_resource(data):
        fields["resource"] = resource_name(data)
    if constant.name != Origin().op:
        fields["op"] = constant.name
    if str(data.type.element_type).startswith("!quant."):
        fields["quantized_data"] = True
    if others:
        fields["attributes"] = ir.DictAttr.get(others, context)
    attributes = {name: make_attribute(value, context) for name, value in fields.items()}
    return ir.DictAttr.get(attributes, context)


def read_origin(attribute: Any, function: Op) -> Origin | None:
    """Fields that make no sense are dropped."""
    if type(attribute).__name__ != "DictAttr":
        return None
    kinds = {
        "position": "IntegerAttr",
        "resource": "StringAttr",
        "op": "StringAttr",
        "quantized_data": "BoolAttr",
        "attributes": "DictAttr",
    }
    fields: dict[str, Any] = {}
    entries: dict[str, Any] = entries_of(attribute, function)
    for name, value in entries.items():
        if type(value).__name__ == kinds.get(name):
            fields[name] = entries_of(value, function) if name == "attributes" else value.value
    if fields.get("op") not in CONSTANT_OPS:
        fields.pop("op", None)
    return Origin(**fields)
