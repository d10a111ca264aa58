"""Compute each source node of f16 or bf16 in f32, and round once, as PyTorch does.

torch-mlir spells a mean as a sum and a division, and a sum of halves soon overflows. A node that
rounds only once anyway, such as a convolution, keeps its type. The ops of a node are those that
have its location.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tosa_py.frontends.aten.dtypes import F32, is_half
from tosa_py.frontends.aten.movement import MOVES
from tosa_py.frontends.aten.sites import (
    as_torch,
    decoded,
    family_of,
    inputs_of,
    is_aten,
    name_of,
    tensor_type_of,
)
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import operands, producer, results, uses
from tosa_py.ir.handles import Op, Type, Value

_EXACT = {
    *MOVES,
    *("cat", "constant_pad_nd", "where", "abs", "neg", "relu", "clamp", "maximum", "minimum"),
    *("max", "min", "max_pool2d", "max_pool3d", "eq", "ne", "lt", "le", "gt", "ge"),
}
_ROUND_ONCE = {
    *("aten.to.dtype", "aten.add.Tensor", "aten.sub.Tensor", "aten.mul.Tensor", "aten.exp"),
    *("aten.tanh", "aten.sigmoid", "aten.convolution", "aten.mm", "aten.bmm", "aten.matmul"),
    "aten.avg_pool2d",
}


def compute_halves_in_f32(ops: Sequence[Op]) -> None:
    nodes: dict[str, list[Op]] = defaultdict(list)
    for op in ops:
        if is_aten(op) and any(map(_is_half, (*inputs_of(op), *results(op)))):
            nodes[str(op.location)].append(op)
    for node in nodes.values():
        rounding = [op for op in node if family_of(op) not in _EXACT and not _widens(op)]
        if len(rounding) > 1 or not all(map(_rounds_once, rounding)):
            _widen(node)


def _is_half(value: Value) -> bool:
    type_ = tensor_type_of(value)
    return type_ is not None and is_half(type_.dtype) and all(type_.shape)


def _widens(op: Op) -> bool:
    return family_of(op) == "to" and not _is_half(op.results[0])


def _rounds_once(op: Op) -> bool:
    # A factor such as an add's `alpha` is a second step.
    is_scaled = family_of(op) in ("add", "sub") and decoded(Builder(op), op.operands[-1]) != 1
    return name_of(op) in _ROUND_ONCE and not is_scaled


def _in_f32(build: Builder, value: Value) -> Type:
    return build.type(f"{str(value.type).rpartition(',')[0]},f32>")


def _widen(node: list[Op]) -> None:
    """Each result becomes f32, and is rounded for the ops that still expect its old type."""
    unrounded: dict[Value, Value] = {}

    def wide(build: Builder, value: Value) -> Value:
        source = producer(value)
        if (
            source
            and name_of(source) == "prim.ListConstruct"
            and any(map(_is_half, operands(source)))
        ):
            return build.op(
                source.name, [wide(build, each) for each in operands(source)], value.type
            )
        if value in unrounded or not _is_half(value):
            return unrounded.get(value, value)
        return as_torch(decoded(build, value).to(F32), _in_f32(build, value))

    for op in node:
        build = Builder(op)
        for index, value in enumerate(operands(op)):
            op.operands[index] = wide(build, value)
        rounding = []
        for value in filter(_is_half, results(op)):
            narrow, old_type, readers = tensor_type_of(value), value.type, uses(value)
            assert narrow is not None
            value.set_type(_in_f32(build, value))
            build.created.clear()
            rounded = as_torch(decoded(build, value).to(narrow.dtype), old_type)
            rounding += build.created
            unrounded[rounded] = value
            for reader, index in readers:
                reader.operands[index] = rounded
        for each in reversed(rounding):
            each.move_after(op)
