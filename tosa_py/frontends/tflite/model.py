"""Read a TensorFlow Lite file, and refuse what has no meaning in TOSA."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tosa_py.errors import TosaPyError
from tosa_py.frontends.source import ModelError
from tosa_py.frontends.tflite.isolation import Failure, isolated

_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_CONTROL_FLOW = ("IF", "WHILE", "CALL", "STABLEHLO_WHILE", "STABLEHLO_CASE")
_STATE = ("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "HASHTABLE")
_PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")
_NUMBERS = ("float32", "float16", "bool", "int8", "uint8", "int16", "int32", "int64")
_MOST_ELEMENTS = 2**31 - 1


class Node(NamedTuple):
    #: Such as `CONV_2D`.
    kind: str
    #: That of its first result.
    name: str
    #: Indices of tensors. An optional input that was left out is -1.
    inputs: list[int]
    outputs: list[int]
    #: An object of the schema, or None.
    options: Any


class Model:
    """A file with one graph. `root` and `graph` are objects of the flatbuffer's schema."""

    def __init__(self, content: bytes) -> None:
        if content[4:8] != b"TFL3":
            raise ModelError("this is not a TensorFlow Lite model")
        self.content = content
        try:
            self.root = isolated(lambda: _unpacked(content), len(content))
        except Failure as failure:
            raise ModelError(f"this model is damaged or cut short ({failure})") from None
        self.graph = self.root.subgraphs[0]
        self.inputs: list[int] = self.graph.inputs
        self.outputs: list[int] = self.graph.outputs
        self.names = [
            (each.name or b"").decode(errors="replace") or f"tensor {index}"
            for index, each in enumerate(self.graph.tensors)
        ]
        self.nodes = [self._node(*each) for each in enumerate(self.graph.operators)]
        self._refuse_the_impossible()

    def element(self, tensor: int) -> str:
        """Such as `float32`."""
        return _TYPES.get(self.graph.tensors[tensor].type, "unknown")

    def is_constant(self, tensor: int) -> bool:
        return self.root.buffers[self.graph.tensors[tensor].buffer].data is not None

    def grid(self, tensor: int) -> tuple[float, int] | None:
        """The scale and the zero point, if the tensor holds integers and has one of each."""
        found = self.graph.tensors[tensor].quantization
        if found is None or len(_listed(found.scale)) != 1 or "int" not in self.element(tensor):
            return None
        return float(found.scale[0]), next(iter(_listed(found.zeroPoint)), 0)

    def _node(self, index: int, operator: Any) -> Node:
        name = self.names[operator.outputs[0]] if operator.outputs else f"operator {index}"
        kind = _kind(self.root, operator)
        return Node(kind, name, operator.inputs, operator.outputs, operator.builtinOptions)

    def _refuse_the_impossible(self) -> None:
        for node in self.nodes:
            if problem := self._problem(node):
                raise ModelError(problem, node.name)
        if (count := len(self.root.subgraphs)) > 1:
            raise ModelError(f"this model has {count} graphs; export each as a model of its own")
        for tensor in (*self.inputs, *self.outputs):
            if self.element(tensor) not in _NUMBERS:
                problem = f"an input or output of type {self.element(tensor)} is not supported"
                raise ModelError(problem, self.names[tensor])

    def _problem(self, node: Node) -> str | None:
        kind, inputs = node.kind, [each for each in node.inputs if each >= 0]
        if kind == "custom op 'ethos-u'":
            return "Vela has compiled this model already; import the file that Vela was given"
        if kind.startswith("custom"):
            return f"TOSA cannot express the {kind}; export the model without it"
        if kind in _CONTROL_FLOW:
            return f"{kind} is not supported; export the model without control flow"
        if kind in _STATE or any(self.graph.tensors[each].isVariable for each in inputs):
            return f"this {kind} keeps state; export the state as an input and an output"
        if kind.startswith("RANDOM") or kind == "MULTINOMIAL":
            return f"this {kind} draws random numbers; export the model without it"
        has_bytes = any(self.element(each) in ("int8", "uint8", "int4") for each in inputs)
        if kind in _PRODUCTS and has_bytes and "float32" in map(self.element, inputs):
            return (
                f"this {kind} is quantized dynamically, which TOSA cannot express; import the "
                "float model and calibrate it, or export it with int8 activations"
            )
        return None


def read_model(model: Any) -> Model:
    if isinstance(model, bytes | bytearray | memoryview):
        return Model(bytes(model))
    if not isinstance(model, str | os.PathLike):
        raise TosaPyError(f"from_tflite takes a path or bytes, not a {type(model).__name__}")
    try:
        with open(model, "rb") as file:
            head = file.read(8)
            return Model(head + file.read() if head[4:] == b"TFL3" else head)
    except OSError as error:
        raise TosaPyError(f"cannot open input file '{model}': {error.strerror}") from error


def _unpacked(content: bytes) -> Any:
    """With lists in place of vectors that may be absent, and with each index in range."""
    root = schema.ModelT.InitFromPackedBuf(content, 0)
    if not root.subgraphs or not root.buffers or not root.subgraphs[0].tensors:
        raise ValueError("it has no graph")
    for buffer in root.buffers:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
        if buffer.data is not None and not len(buffer.data):
            buffer.data = None
        buffer.offset = buffer.size = 0
    graph = root.subgraphs[0]
    graph.operators = graph.operators or []
    for each in (graph, *graph.operators):
        each.inputs, each.outputs = _listed(each.inputs), _listed(each.outputs)
        least = 0 if each is graph else -1
        _require_indices(each.inputs, graph.tensors, "tensor", least)
        _require_indices(each.outputs, graph.tensors, "tensor")
    if not graph.outputs:
        raise ValueError("it has no outputs")
    _require_indices([x.opcodeIndex for x in graph.operators], root.operatorCodes or (), "operator")
    _require_indices([each.buffer for each in graph.tensors], root.buffers, "buffer")
    for each in graph.tensors:
        each.shape, each.shapeSignature = _listed(each.shape), _listed(each.shapeSignature)
        if min(each.shape, default=0) < 0 or math.prod(each.shape) > _MOST_ELEMENTS:
            raise ValueError(f"it has a tensor of shape {each.shape[:8]}")
    return root


def _listed(vector: Any) -> list[Any]:
    return [] if vector is None else np.asarray(vector).tolist()


def _require_indices(
    indices: Sequence[int], among: Sequence[Any], what: str, least: int = 0
) -> None:
    for index in indices:
        if not least <= index < len(among):
            raise ValueError(f"it has no {what} {index}")


def _kind(root: Any, operator: Any) -> str:
    code = root.operatorCodes[operator.opcodeIndex]
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    if number == schema.BuiltinOperator.CUSTOM:
        return f"custom op {(code.customCode or b'').decode(errors='replace')[:80]!r}"
    return _KINDS.get(number, f"operator {number}")
