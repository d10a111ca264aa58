"""A function's arguments and results, their attributes, and its callers."""

from __future__ import annotations

from typing import Any, Literal

from tosa_py.ir.attributes import attributes_of, entries_of, make_attribute, scalar_attr
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.graph import block_ops, blocks, operands, parent_of, walk
from tosa_py.ir.handles import Attribute, Op, Type, Value

# Attributes on arguments and results. Users store them, so their meaning never changes.
#: array<i32>: the tensor is `original.transpose(permutation)`.
PERMUTATION = "tosa_py.permutation"
#: f64 and i64: the tensor holds integers q, where the original held `(q - zero_point) * scale`.
SCALE = "tosa_py.scale"
ZERO_POINT = "tosa_py.zero_point"
#: string: the argument is the weight stored under this key.
WEIGHT = "tosa_py.weight"
#: string: the original had this unsigned or quantized element type, with the same bits.
ELEMENT_TYPE = "tosa_py.element_type"
#: string: what the model called it.
NAME = "tosa_py.name"
# Attributes on functions.
#: string: the function is a piece that the target of this name runs.
DEVICE = "tosa_py.device"
#: unit: the function runs on the host, and calls such pieces.
HOST = "tosa_py.host"

_NAMES = (NAME, "tf_saved_model.index_path", "onnx.name", "iree.abi.name")

Side = Literal["arg_attrs", "res_attrs"]


def symbol_name(function: Op) -> str:
    return scalar_attr(function, "sym_name")


def set_symbol_name(function: Op, name: str) -> None:
    function.attributes["sym_name"] = make_attribute(name, function.context)


def is_public(function: Op) -> bool:
    return scalar_attr(function, "sym_visibility", "public") == "public"


def make_public(function: Op) -> None:
    if "sym_visibility" in function.attributes:
        del function.attributes["sym_visibility"]


def arguments(function: Op) -> list[Value]:
    return list(blocks(function)[0].arguments)


def returns(function: Op) -> list[Op]:
    """The terminators that leave the function."""
    last_ops = (block_ops(block)[-1] for block in blocks(function))
    return [op for op in last_ops if op.name.endswith(".return")]


def returned(function: Op) -> list[Value]:
    """The values of the first return."""
    return operands(returns(function)[0])


def function_type(function: Op) -> tuple[list[Type], list[Type]]:
    declared = scalar_attr(function, "function_type")
    return list(declared.inputs), list(declared.results)


def update_function_type(function: Op) -> None:
    """Declare the types that the entry block's arguments and the returned values now have."""
    ir, exits = ir_of(function), returns(function)
    inputs = [argument.type for argument in arguments(function)]
    outputs = [value.type for value in operands(exits[0])] if exits else function_type(function)[1]
    type_ = ir.FunctionType.get(inputs, outputs, function.context)
    function.attributes["function_type"] = ir.TypeAttr.get(type_, function.context)


def signature_attributes(function: Op, side: Side) -> list[dict[str, Any]]:
    """The attributes of each declared argument or result."""
    stored: Any = function.attributes.get(side)
    if stored is None:
        return [{} for _ in function_type(function)[side == "res_attrs"]]
    return [entries_of(each, function) for each in stored]


def marked_arguments(function: Op) -> list[tuple[Value, dict[str, Any]]]:
    """Each argument with its attributes."""
    return list(zip(arguments(function), signature_attributes(function, "arg_attrs"), strict=True))


def argument_names(function: Op) -> list[str | None]:
    """What the model's source called each argument, where a converter has recorded that."""
    marks = signature_attributes(function, "arg_attrs")
    entry: Any = function.attributes.get("tf.entry_function")
    is_dictionary = type(entry).__name__ == "DictAttr"
    listed = (is_dictionary and _text_in(entries_of(entry, function).get("inputs"))) or ""
    names = listed.split(",") if listed.count(",") + 1 == len(marks) else [""] * len(marks)
    return [
        next(filter(None, (_text_in(each.get(key)) for key in _NAMES)), name or None)
        for each, name in zip(marks, names, strict=True)
    ]


def _text_in(attribute: Any) -> str | None:
    if type(attribute).__name__ == "ArrayAttr" and len(attribute) == 1:
        attribute = attribute[0]
    is_text = type(attribute).__name__ == "StringAttr"
    return attribute.value_bytes.decode(errors="replace") if is_text else None


def marked_results(function: Op) -> list[tuple[Value, dict[str, Any]]]:
    return list(zip(returned(function), signature_attributes(function, "res_attrs"), strict=True))


def weight_arguments(function: Op) -> list[Value]:
    """The arguments that were constants until the weights were shared."""
    if "arg_attrs" not in function.attributes or not blocks(function):
        return []
    return [argument for argument, marks in marked_arguments(function) if WEIGHT in marks]


def set_signature_attributes(function: Op, side: Side, each: list[dict[str, Attribute]]) -> None:
    ir, context = ir_of(function), function.context
    if any(each):
        dictionaries = [ir.DictAttr.get(attributes, context) for attributes in each]
        function.attributes[side] = ir.ArrayAttr.get(dictionaries, context)
    elif side in function.attributes:
        del function.attributes[side]


def references(module: Op) -> dict[str, list[Op]]:
    """For each symbol name, the ops in `module` that mention it.

    A signature can change only if each of these is a `func.call` in the function's own module.
    """
    ir = ir_of(module)
    found: dict[str, list[Op]] = {}
    for op in walk(module):
        if op.name.startswith("tosa."):
            continue
        pending: list[Any] = list(attributes_of(op).values())
        while pending:
            attribute = pending.pop()
            if isinstance(attribute, ir.FlatSymbolRefAttr):
                found.setdefault(attribute.value, []).append(op)
            elif isinstance(attribute, ir.SymbolRefAttr):
                found.setdefault(attribute.value[-1], []).append(op)
            elif isinstance(attribute, ir.ArrayAttr):
                pending.extend(attribute)
            elif isinstance(attribute, ir.DictAttr):
                pending.extend(entries_of(attribute, op).values())
    return found


def top_level(op: Op) -> Op:
    while (parent := parent_of(op)) is not None:
        op = parent
    return op


def enclosing_module(op: Op) -> Op | None:
    parent = parent_of(op)
    while parent is not None and parent.name != "builtin.module":
        parent = parent_of(parent)
    return parent


def recorded_permutation(attributes: dict[str, Any], rank: int) -> tuple[int, ...] | None:
    """An argument's or result's PERMUTATION; the identity if absent, None if it is malformed."""
    recorded = attributes.get(PERMUTATION)
    if recorded is None:
        return tuple(range(rank))
    order = tuple(recorded) if type(recorded).__name__ == "DenseI32ArrayAttr" else None
    return order if order is not None and sorted(order) == list(range(rank)) else None
