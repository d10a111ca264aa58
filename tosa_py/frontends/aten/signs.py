"""Take the unsigned types out of a function, whose constants torch-mlir cannot convert."""

from __future__ import annotations

from tosa_py.frontends.aten.dtypes import DType, element
from tosa_py.frontends.aten.sites import as_torch, name_of, tensor_type_of
from tosa_py.frontends.aten.tensors import Tensor
from tosa_py.ir import signature
from tosa_py.ir.builder import Builder
from tosa_py.ir.capi import is_resource
from tosa_py.ir.constants import read_array
from tosa_py.ir.graph import block_ops, blocks, results
from tosa_py.ir.handles import Op, Value


def unsigned_type_of(value: Value) -> DType | None:
    type_ = tensor_type_of(value)
    return type_.dtype if type_ and type_.dtype.kind == "u" else None


def drop_unsigned(function: Op) -> None:
    """Each becomes signed, with the same bits. For when the aten ops on them only move elements."""
    ops = block_ops(blocks(function)[0])
    if any("!torch.quint" in str(value.type) for op in ops for value in results(op)):
        return  # torch-mlir reads the sign there
    for op in ops:
        if name_of(op) == "vtensor.literal" and (dtype := unsigned_type_of(op.result)):
            build, data = Builder(op), op.attributes["value"]
            name = "unsigned_tensor" if is_resource(data) else None
            bits = build.constant(read_array(data), element(dtype), resource=name)
            op.result.replace_all_uses_with(as_torch(Tensor(build, bits, dtype), op.result.type))
            op.erase()
    made = [value for op in block_ops(blocks(function)[0]) for value in results(op)]
    for value in (*signature.arguments(function), *made):
        if (type_ := tensor_type_of(value)) and type_.dtype.kind == "u":
            signed = f"!torch.vtensor<{list(type_.shape)},s{element(type_.dtype)}>"
            value.set_type(Builder(function).type(signed))
    signature.update_function_type(function)
