"""Keep a run-time index that is out of range from landing in the next row.

TOSA gathers and scatters along one axis, so the indices of several axes are summed into one. An
index past the end of an inner axis is therefore replaced by one that takes the sum out of range.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tosa_py.frontends.aten.sites import (
    as_torch,
    decoded,
    family_of,
    inputs_of,
    name_of,
    tensor_type_of,
)
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import operands, producer, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape


def guard_indices(ops: Sequence[Op]) -> None:
    """`ops` are those of a function, in order."""
    constants: set[Value] = set()
    for op in ops:
        if constants.issuperset(inputs_of(op)):
            constants.update(results(op))
        elif family_of(op) in ("gather", "index_select"):
            _guard_one(op, constants)
        elif family_of(op) in ("index", "index_put"):
            _guard_list(op, constants)


def _guard_one(op: Op, constants: set[Value]) -> None:
    x, axis, index, *_ = operands(op)
    type_, number = tensor_type_of(x), producer(axis)
    if type_ and type_.shape and number and name_of(number) == "constant.int":
        place = scalar_attr(number, "value") % len(type_.shape)
        if index not in constants:
            op.operands[2] = _guarded(Builder(op), index, type_.shape, place, wraps=False)


def _guard_list(op: Op, constants: set[Value]) -> None:
    type_, listed = tensor_type_of(op.operands[0]), producer(op.operands[1])
    if type_ is None or listed is None or name_of(listed) != "prim.ListConstruct":
        return
    build, indices, axis = Builder(op), [], 0
    for index in operands(listed):
        own = tensor_type_of(index)
        if own and own.dtype.kind == "i" and index not in constants:
            index = _guarded(build, index, type_.shape, axis, wraps=True)
        indices.append(index)
        axis += len(own.shape) if own and own.dtype.kind != "i" else 1
    op.operands[1] = build.op(listed.name, indices, listed.result.type)


def _guarded(build: Builder, value: Value, shape: Shape, axis: int, wraps: bool) -> Value:
    """`wraps` says whether a negative index counts from the end."""
    type_, size, rows = tensor_type_of(value), shape[axis], math.prod(shape[:axis])
    if type_ is None or not all(type_.shape) or rows < 2:
        return value
    index = decoded(build, value)
    is_outside = (index >= size) | (index < (-size if wraps else 0))
    return as_torch(index.replaced(is_outside, rows * size), value.type)
