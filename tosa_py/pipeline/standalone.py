"""One function of a module as a module of its own, with static shapes, ready to be run."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import load_dialect
from tosa_py.ir.graph import copy_of, erase_dead, functions, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.outlining import keep_only
from tosa_py.ir.shapes.fixing import fix_shapes, open_values
from tosa_py.ir.signature import arguments, make_public, symbol_name
from tosa_py.ir.types import Shape, static_shape_of
from tosa_py.pipeline.decompositions import decompose
from tosa_py.pipeline.runner import run


def inlined_copy(module: Op, name: str, *, decomposing: bool = True) -> Op:
    """A copy of `module` that holds only function `name`, without calls or dead ops.

    With `decomposing`, the ops that plugins define give way to their decompositions.
    """
    load_dialect(module.context, "tosa")
    copy = copy_of(module)
    if decomposing:
        decompose(copy)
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
    given = zip(arguments(main), input_shapes, strict=True)
    fix_shapes(module, {x: shape for x, shape in given if static_shape_of(x) is None})
    erase_dead(walk(main))
    return next((op for op, _ in open_values(module)), None)
