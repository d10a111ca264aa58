"""Store each i1 in a byte, as numpy does. The wheel's MLIR aborts on a load or store of i1."""

from __future__ import annotations

import re

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import array_attribute, read_array
from tosa_py.ir.graph import defined_by, functions, replace_op, walk
from tosa_py.ir.handles import Op, Type
from tosa_py.ir.outlining import builder_in
from tosa_py.ir.signature import update_function_type


def widen_booleans(module: Op) -> None:
    """For a module in which only loads and stores touch the elements of a buffer."""
    builder = builder_in(module)

    def widened(type_: Type) -> Type:
        return builder.type(re.sub(r"^(memref<[\dx?]*)i1\b", r"\1i8", str(type_)))

    bit, byte, ops = builder.type("i1"), builder.type("i8"), walk(module)
    for op in ops:
        for value in defined_by(op):
            if "i1" in str(value.type):
                value.set_type(widened(value.type))
        if op.name == "memref.store" and op.operands[0].type == bit:
            op.operands[0] = Builder(op).op("arith.extui", [op.operands[0]], byte)
        elif op.name == "memref.load" and op.result.type == bit:
            here = Builder(op)
            loaded = here.op("memref.load", list(op.operands), byte)
            replace_op(op, here.op("arith.trunci", [loaded], bit))
        elif op.name == "memref.global":
            type_ = builder.ir.TypeAttr(op.attributes["type"]).value
            numbers = read_array(op.attributes["initial_value"])
            if widened(type_) != type_ and numbers is not None:
                op.attributes["type"] = builder.ir.TypeAttr.get(widened(type_), op.context)
                op.attributes["initial_value"] = array_attribute(numbers, byte)
    for function in functions(module):
        update_function_type(function)
