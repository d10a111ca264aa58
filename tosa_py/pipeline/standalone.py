"""One function of a module as a module of its own, with static shapes, ready to be run."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import load_dialect
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import copy_of, erase_dead, functions, replace_op, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.outlining import keep_only
from tosa_py.ir.signature import arguments, make_public, symbol_name, update_function_type
from tosa_py.ir.types import Shape, element_type_of, is_tensor, static_shape_of, tensor_type
from tosa_py.pipeline.runner import run


def inlined_copy(module: Op, name: str) -> Op:
    """A copy of `module` that holds only function `name`, without calls or dead ops."""
    load_dialect(module.context, "tosa")
    copy = copy_of(module)
    make_public(_named(copy, name))
    if any(op.name == "func.call" for op in walk(copy)):
        # An empty pipeline keeps the inliner from canonicalizing the code under test.
        run(copy, "inline{default-pipeline=''}", verify=False)
    keep_only(copy, function := _named(copy, name))
    if any(op.name == "func.call" for op in walk(copy)):
        raise TosaPyError(f"@{name} makes calls that cannot be inlined")
    erase_dead(walk(function))
    return copy


def _named(module: Op, name: str) -> Op:
    return next(each for each in functions(module) if symbol_name(each) == name)


def make_static(module: Op, input_shapes: Sequence[Shape]) -> Op | None:
    """Give the one function these shapes. Returns the first op whose shape stays unknown."""
    (main,) = functions(module)
    values = [*arguments(main), *(value for op in walk(main) for value in results(op))]
    if all(static_shape_of(value) is not None for value in values if is_tensor(value)):
        return None
    for argument, shape in zip(arguments(main), input_shapes, strict=True):
        argument.set_type(tensor_type(shape, element_type_of(argument)))
    update_function_type(main)
    run(module, "tosa-infer-shapes", verify=False)
    (main,) = functions(module)
    for op in walk(main):
        if op.name == "tensor.cast":
            replace_op(op, op.operands[0])
    update_function_type(main)
    for op in walk(main):
        if any(is_tensor(value) and static_shape_of(value) is None for value in results(op)):
            return op
        if op.name in ("tosa.reshape", "tosa.slice"):
            # The reference model does not know -1 as a size.
            sizes = Builder(op).shape(static_shape_of(op.result) or ())
            op.operands[len(op.operands) - 1] = sizes
    erase_dead(walk(main))
    return None
