"""Spell constants and casts so that torch-mlir takes them in every type."""

from __future__ import annotations

from onnx import GraphProto, TensorProto, numpy_helper

from tosa_py.frontends.aten.converting import PLAIN_CAST
from tosa_py.frontends.onnx.editing import attributes

_UNKNOWN_TO_TORCH = (TensorProto.INT16, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64)
#: torch-mlir does not read these from the field that is meant for them.
_ONLY_RAW = (TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.UINT16)


def respell(graph: GraphProto) -> None:
    """Last of all, since ONNX's tools do not know the result."""
    for each in graph.initializer:
        if each.data_type in _ONLY_RAW and not each.HasField("raw_data"):
            each.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(each), each.name))
    for node in graph.node:
        if node.op_type == "Cast" and attributes(node)["to"] in _UNKNOWN_TO_TORCH:
            node.op_type = PLAIN_CAST
