"""The user's ONNX model, as the source that an import is checked against."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from tosa_py.errors import Position
from tosa_py.evaluate.numbers import is_integral
from tosa_py.frontends.onnx.editing import Node, attributes, captured, live_nodes, subgraphs
from tosa_py.frontends.onnx.runtime import Runtime
from tosa_py.frontends.onnx.undefined import has_overflowed, undefined
from tosa_py.frontends.source import Rejected, SourceNode, Traced, largest, other_sign, place
from tosa_py.io.processes import first_line
from tosa_py.ir.constants import Array

# ONNX Runtime computes these with polynomials or f32 constants, whose error is absolute.
_APPROXIMATED = (
    *("Sigmoid", "Tanh", "Erf", "Gelu", "Softplus", "Mish", "Swish", "Elu", "Selu", "Celu"),
    *("Softmax", "LogSoftmax", "Sin", "Cos", "HardSwish", "LSTM", "GRU", "RNN"),
    *("LRN", "Shrink", "BatchNormalization", "LayerNormalization", "MeanVarianceNormalization"),
)
_ERROR = 1e-6


class OnnxSource:
    """It runs a node at a time, so that none is fused and each gets a runtime that knows it."""

    framework = "ONNX"
    examples: Sequence[Array] | None = None

    def __init__(self, model: onnx.ModelProto, file: str) -> None:
        self._graph, self._runtime = model.graph, Runtime(model.opset_import)
        self._nodes = live_nodes(model.graph.node, model.graph)
        self.position = Position(file)
        self.nodes: Sequence[SourceNode] = [
            SourceNode(node.op_type, place(file, node.name)) for node in self._nodes
        ]
        self.indices = {node.name: index for index, node in enumerate(self._nodes)}
        #: For each If that has run, by its name, the values that its condition had.
        self.conditions: dict[str, set[bool]] = {}

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        values = self._given(inputs)
        outputs = [each.name for each in self._graph.output]
        readers = {x: node.name for node in self._nodes for x in (*node.input, *captured(node))}
        conditions = {}
        for node in self._each_node(values):
            if node.op_type == "If":
                conditions[node.name] = bool(values[node.input[0]].all())
            for name in node.input:
                if readers[name] == node.name and name not in outputs:
                    values.pop(name, None)
        for name, condition in conditions.items():
            self.conditions.setdefault(name, set()).add(condition)
        return [values[name] for name in outputs]

    def trace(self, inputs: Sequence[Array]) -> Mapping[int, Sequence[Traced]]:
        values = self._given(inputs)
        return {
            index: list(_traced(node, values)) for index, node in enumerate(self._each_node(values))
        }

    @cached_property
    def _weights(self) -> dict[str, Array]:
        return {each.name: numpy_helper.to_array(each) for each in self._graph.initializer}

    def _given(self, inputs: Sequence[Array]) -> dict[str, Any]:
        values = dict(self._weights)
        for declared, array in zip(self._graph.input, inputs, strict=True):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
            values[declared.name] = array.astype(dtype, copy=False)
        return values

    def _each_node(self, values: dict[str, Any]) -> Iterator[Node]:
        """Each node, once its results are among the values."""
        for node in self._nodes:
            try:
                if problem := undefined(node, [values.get(name) for name in node.input]):
                    raise ValueError(problem)
                found = self._runtime.run(node, values)
                if node.input and has_overflowed(node, values.get(node.input[0]), found[0]):
                    raise ValueError("its arithmetic overflows")
            except MemoryError:
                raise
            # The runtimes raise errors of many classes.
            except Exception as error:
                raise Rejected(f"at node '{node.name}': {first_line(error)}") from None
            values.update(zip(filter(None, node.output), found, strict=False))
            yield node


def _traced(node: Node, values: Mapping[str, Any]) -> Iterator[Traced]:
    kind = node.op_type
    kinds = {kind, *(inner.op_type for graph in subgraphs([node]) for inner in graph.node)}
    is_mix = (
        kind in ("Resize", "Upsample") and attributes(node).get("mode", b"nearest") != b"nearest"
    )
    for array in (values[name] for name in node.output if isinstance(values.get(name), np.ndarray)):
        step = is_integral(array) and kind.startswith(("Quantize", "QLinear", "QGemm"))
        error = 0.0
        if is_mix:
            # ONNX Runtime finds the places to read in f32, whatever the type, and truncates.
            x = values[node.input[0]]
            error = _ERROR * max(x.shape) * largest(x) + is_integral(array)
        elif kind == "GridSample" and attributes(node).get("mode") != b"nearest":
            x, grid = (values[name] for name in node.input)
            error = _ERROR * max(x.shape[2:]) * largest(x) * max(largest(grid), 1)
        elif kind == "DFT":
            # ONNX Runtime's FFT, unlike a sum, spreads its error over all frequencies.
            error = 10 * _ERROR * largest(array)
        elif kinds.intersection(_APPROXIMATED):
            error = _ERROR * max(largest(array), 1)
        yield Traced(array, step, error)
        if array.dtype == np.uint8:
            # Between a Q and a DQ, the module holds this in its place.
            yield Traced(other_sign(array), step, error)
