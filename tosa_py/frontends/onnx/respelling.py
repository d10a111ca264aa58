"""Spell constants and casts so that torch-mlir takes them in every type."""

from __future__ import annotations

from onnx import GraphProto, TensorProto, helper, numpy_helper

from tosa_py.frontends.aten.converting import PLAIN_CAST
from tosa_py.frontends.onnx.editing import attributes

_WIDE_UNSIGNED = (TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64)
#: torch-mlir does not read these from the field that is meant for them.
_ONLY_RAW = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def respell(graph: GraphProto) -> None:
    """Last of all, since ONNX's tools do not know the result."""
    for each in graph.initializer:
        if each.data_type in _ONLY_RAW and not each.HasField("raw_data"):
            each.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(each), each.name))
        elif each.data_type in _WIDE_UNSIGNED:
            _store_signed(graph, each)
    for node in graph.node:
        if node.op_type == "Cast" and attributes(node)["to"] in (
            TensorProto.INT16,
            *_WIDE_UNSIGNED,
        ):
            node.op_type = PLAIN_CAST


def _store_signed(graph: GraphProto, tensor: TensorProto) -> None:
    """torch-mlir would fold an unsigned constant into a signed one, and fail."""
    name, element, array = tensor.name, tensor.data_type, numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(array.view(f"i{array.itemsize}"), f"tosa_py.{name}"))
    graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=element))
    graph.value_info.append(helper.make_tensor_value_info(name, element, array.shape))
