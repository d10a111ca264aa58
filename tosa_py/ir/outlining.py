"""Make functions, copy ops into them, and leave one function alone in its module."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, defined_by, operands, results, walk
from tosa_py.ir.handles import Block, Op, Type, Value
from tosa_py.ir.signature import make_public, returns, update_function_type


def builder_in(module: Op) -> Builder:
    """It appends to the module."""
    return Builder(blocks(module)[0], module.location)


def declare_function(
    builder: Builder, name: str, inputs: Sequence[Type], outputs: Sequence[Type]
) -> Op:
    """A private function without a body."""
    type_ = builder.ir.FunctionType.get(list(inputs), list(outputs), builder.context)
    fields = {"sym_name": name, "sym_visibility": "private", "function_type": type_}
    return builder.create("func.func", [], [], fields, regions=1)


def new_function(builder: Builder, name: str, inputs: Sequence[Type] = ()) -> tuple[Op, Block]:
    """A public function, and its body, which `set_returned` ends."""
    function = declare_function(builder, name, inputs, [])
    make_public(function)
    locations = [builder.location] * len(inputs)
    return function, builder.ir.Block.create_at_start(function.regions[0], list(inputs), locations)


def set_returned(function: Op, values: Sequence[Value] = ()) -> None:
    """Make a function of one block return these values, and declare the type that it now has."""
    (block,) = blocks(function)
    location = function.location
    for exit_ in returns(function) if len(block.operations) else ():
        location = exit_.location
        exit_.erase()
    Builder(block, location).create("func.return", values, [])
    update_function_type(function)


def call(builder: Builder, name: str, values: Sequence[Value], types: Sequence[Type] = ()) -> Op:
    callee = builder.ir.FlatSymbolRefAttr.get(name, builder.context)
    return builder.create("func.call", values, types, {"callee": callee})


def reads_from_outside(ops: Sequence[Op]) -> dict[Value, Op]:
    """Each value that the ops or their regions read and do not define, with its first reader."""
    inside = [each for op in ops for each in walk(op)]
    own = {value for op in inside for value in defined_by(op)}
    readers: dict[Value, Op] = {}
    for op in inside:
        for value in operands(op):
            if value not in own:
                readers.setdefault(value, op)
    return readers


def copy_ops(ops: Sequence[Op], block: Block, copies: dict[Value, Value]) -> None:
    """Append copies that read `copies[value]` for each value, and enter their results there."""
    for op in ops:
        copy = op.clone(ir_of(op).InsertionPoint(block)).operation
        for each in walk(copy):
            for index, value in enumerate(operands(each)):
                each.operands[index] = copies.get(value, value)
        copies.update(zip(results(op), results(copy), strict=True))


def keep_only(module: Op, function: Op) -> None:
    """Make the function public, and erase the module's other functions and nested modules."""
    (body,) = blocks(module)
    body.append(function)
    for op in block_ops(body)[:-1]:
        if op.name in ("func.func", "builtin.module"):
            op.erase()
    make_public(function)
