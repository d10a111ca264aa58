"""One function of a module as a module of its own, with static shapes, ready to be run."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import load_dialect
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import erase_dead, functions, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import (
    arguments,
    symbol_name,
    update_function_type,
)
from tosa_py.ir.types import Shape, element_type_of, is_tensor, static_shape_of, tensor_type
from tosa_py.pipeline.runner import run


def inlined_copy(module: Op, name: str) -> Op:
    """A copy of `module` that holds only function `name`, without calls or dead ops."""
    load_dialect(module.context, "tosa")
    copy: Op = module.clone(ip=False).operation
    _keep_only(copy, name)
    erase_dead(walk(functions(copy)[0]))
    return copy


def _keep_only(module: Op, name: str) -> None:
    for op in functions(module):
        if symbol_name(op) == name and "sym_visibility" in op.attributes:
            del op.attributes["sym_visibility"]
    if any(op.name == "func.call" for op in walk(module)):
        # An empty pipeline keeps the inliner from canonicalizing the code under test.
        run(module, "inline{default-pipeline=''}", verify=False)
    for op in [op for op in walk(module) if op.name == "func.func"]:
        if symbol_name(op) != name:
            op.erase()
        elif op.parent != module:
            module.regions[0].blocks[0].append(op)
    if any(op.name == "func.call" for op in walk(module)):
        raise TosaPyError(f"@{name} makes calls that cannot be inlined")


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
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()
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
