"""Recognize pointwise ops that together are a function of one tensor, such as a GELU."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tosa_py.analysis.axes import compact
from tosa_py.analysis.constants import Constants
from tosa_py.evaluate import is_pointwise
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, element_of, integer_range, shape_of

#: GELU takes up to 14 ops. The limit keeps the work linear on a long run of pointwise ops.
MOST_OPS = 32


class UnaryFunction(NamedTuple):
    """The last op's result as a function of `root`."""

    root: Value
    ops: tuple[Op, ...]
    #: False while the ops only scale, shift and clamp, which takes no table.
    is_nonlinear: bool


def unary_function(
    op: Op, constants: Constants, functions: Mapping[Value, UnaryFunction], is_nonlinear: bool
) -> UnaryFunction | None:
    """The longest function that ends in `op`. `functions` has those of the ops before it."""
    if not is_pointwise(op) or integer_range(element_of(op.result)):
        return None
    parts = {}
    for value in operands(op):
        if value in constants:
            numbers = constants.numbers(value)
            if numbers is None or compact(numbers).ndim:
                return None
        elif not keeps_shape(op, value) or integer_range(element_of(value)):
            return None
        else:
            parts[value] = functions.get(value) or UnaryFunction(value, (), False)
    ops = tuple(dict.fromkeys([*(each for part in parts.values() for each in part.ops), op]))
    roots = {part.root for part in parts.values()}
    if len(roots) == 1 and len(ops) <= MOST_OPS:
        is_nonlinear = is_nonlinear or any(part.is_nonlinear for part in parts.values())
        return UnaryFunction(roots.pop(), ops, is_nonlinear)
    return UnaryFunction(next(iter(parts)), (op,), is_nonlinear) if len(parts) == 1 else None


def keeps_shape(op: Op, value: Value) -> bool:
    """Whether an elementwise op cannot broadcast `value`. A dynamic dim may be 1 at run time."""
    shape = shape_of(value)
    if shape is None or shape != shape_of(op.result):
        return False
    others = [shape_of(each) for each in operands(op)[: 2 + (op.name == "tosa.select")]]
    return all(
        other is not None and (len(other) != len(shape) or other[axis] in (1, DYNAMIC))
        for axis, dim in enumerate(shape)
        if dim == DYNAMIC
        for other in others
    )
