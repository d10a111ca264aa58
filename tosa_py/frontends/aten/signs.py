"""Take unsigned types out of a function, since torch-mlir folds their constants wrongly."""

from __future__ import annotations

from tosa_py.frontends.aten.dtypes import DType, element
from tosa_py.frontends.aten.sites import tensor_type_of
from tosa_py.ir import signature
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, results
from tosa_py.ir.handles import Op, Value


def unsigned_type_of(value: Value) -> DType | None:
    type_ = tensor_type_of(value)
    return type_.dtype if type_ and type_.dtype.kind == "u" else None


def drop_unsigned(function: Op) -> None:
    """Each becomes signed, with the same bits. For when the aten ops on them only move elements."""
    made = [value for op in block_ops(blocks(function)[0]) for value in results(op)]
    if any("!torch.quint" in str(value.type) for value in made):
        return  # torch-mlir reads the sign there
    for value in (*signature.arguments(function), *made):
        if (type_ := tensor_type_of(value)) and type_.dtype.kind == "u":
            signed = f"!torch.vtensor<{list(type_.shape)},s{element(type_.dtype)}>"
            value.set_type(Builder(function).type(signed))
    signature.update_function_type(function)
