"""Run one ONNX node: on ONNX Runtime, or on `onnx.reference` if that lacks the op or its types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ml_dtypes import bfloat16
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tosa_py.frontends.onnx.editing import Node, captured, input_of
from tosa_py.frontends.source import other_sign
from tosa_py.ir.constants import Array

_Kernel = Callable[[dict[str, Any]], list[Any]]
# On a CPU without VNNI, ONNX Runtime's products saturate unless both operands are unsigned.
# Each op has the index of its result's zero point.
_UNSIGNED_ONLY = {"QLinearConv": 7, "QLinearMatMul": 7, "QGemm": 8}
_REFERENCE_ONLY = ("MatMulInteger", "ConvInteger")
_CONVERSIONS = ("Cast", "CastLike", "DequantizeLinear")
# In f16, runtimes round inside these, and overflow.
_LONG = ("AffineGrid", "Attention", "DFT", "GridSample")
_NOT_IN_NUMPY = ("bfloat16", "float8", "float4", "int4", "int2")
_SILENT = 4


class Runtime:
    """Nodes that differ only in their shapes share a session, which is never given a weight."""

    def __init__(self, opsets: Sequence[onnx.OperatorSetIdProto]) -> None:
        self._opsets = opsets
        self._kernels: dict[bytes, _Kernel] = {}

    def run(self, node: Node, values: Mapping[str, Any]) -> list[Any]:
        """One value for each output that has a name. Raises whatever the runtimes raise."""
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            return [onnx.numpy_helper.to_array(node.attribute[0].t)]
        inputs = [f"tosa_py.in{at}" if name else "" for at, name in enumerate(node.input)]
        feeds = {new: values[old] for new, old in zip(inputs, node.input, strict=True) if old}
        feeds |= {name: values[name] for name in captured(node)}
        if node.op_type == "OneHot":
            # ONNX Runtime has it for few types, and the reference wraps an index out of range.
            indices, depth = (feeds[name].astype(np.int64) for name in inputs[:2])
            plain = dict(zip(inputs, (indices, depth, np.arange(2)), strict=True))
            return [feeds[inputs[2]][self._run(node, inputs, plain)[0]]]
        dtypes = {getattr(array, "dtype", None) for array in feeds.values()}
        is_long = node.op_type in _LONG and dtypes.isdisjoint(map(np.dtype, "fd"))
        narrow = (bfloat16, np.float16) if is_long else (bfloat16,)
        halves = {x: array for x, array in feeds.items() if getattr(array, "dtype", "") in narrow}
        if halves and node.op_type not in _CONVERSIONS:
            # The reference would round each partial sum.
            feeds |= {name: array.astype(np.float32) for name, array in halves.items()}
            found = self._run(node, inputs, feeds)
            half = next(iter(halves.values())).dtype
            return [x.astype(half) if x.dtype == np.float32 else x for x in found]
        if node.op_type not in _UNSIGNED_ONLY:
            return self._run(node, inputs, feeds)
        (result,) = self._run(node, inputs, {x: _unsigned(feeds[x]) for x in feeds})
        zero_point = input_of(node, _UNSIGNED_ONLY[node.op_type])
        is_signed = zero_point and values[zero_point].dtype == np.int8
        return [other_sign(result) if is_signed else result]

    def _run(self, node: Node, inputs: list[str], feeds: dict[str, Any]) -> list[Any]:
        outputs = [f"tosa_py.out{at}" if name else "" for at, name in enumerate(node.output)]
        alone = helper.make_node(node.op_type, inputs, outputs, domain=node.domain)
        # An accuracy level lets MatMulNBits round its input to 8 bits.
        alone.attribute.extend(each for each in node.attribute if each.name != "accuracy_level")
        graph = helper.make_graph(
            [alone],
            "node",
            [helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()],
            [onnx.ValueInfoProto(name=name) for name in outputs if name],
        )
        key = graph.SerializeToString()
        if key not in self._kernels:
            model = helper.make_model(graph, opset_imports=self._opsets, ir_version=10)
            self._kernels[key] = _kernel(model)
        found = self._kernels[key](feeds)
        return [each if isinstance(each, list) else np.asarray(each) for each in found]


def _unsigned(array: Array) -> Array:
    if array.dtype == np.float16:  # a scale, which ONNX Runtime takes only as an f32
        return array.astype(np.float32)
    return other_sign(array) if array.dtype == np.int8 else array


def _type_of(value: Array | list[Array]) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(_type_of(value[0]))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), None)


def _kernel(model: onnx.ModelProto) -> _Kernel:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, _SILENT
    options.enable_cpu_mem_arena = False
    if model.graph.node[0].op_type not in _REFERENCE_ONLY:
        # Its errors have no base class of their own.
        with suppress(Exception):
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
            types = [each.type for each in (*session.get_inputs(), *session.get_outputs())]
            if not any(name in each for each in types for name in _NOT_IN_NUMPY):
                return partial(session.run, None)
    return partial(_on_reference, onnx.shape_inference.infer_shapes(model))


def _on_reference(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Any]:
    """It returns whatever type numpy promotes to."""
    found = ReferenceEvaluator(model).run(None, feeds)
    elements = [each.type.tensor_type.elem_type for each in model.graph.output]
    return [
        np.asarray(each).astype(helper.tensor_dtype_to_np_dtype(element)) if element else each
        for each, element in zip(found, elements, strict=True)
    ]
