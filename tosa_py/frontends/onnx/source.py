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
from tosa_py.frontends.lowering import first_line
from tosa_py.frontends.onnx.editing import Node, attributes, captured, live_nodes
from tosa_py.frontends.onnx.runtime import Runtime, other_sign
from tosa_py.frontends.source import Rejected, SourceNode, Traced
from tosa_py.ir.constants import Array

# ONNX Runtime computes these with polynomials whose error is absolute, also for a result near 0.
_APPROXIMATED = (
    *("Sigmoid", "Tanh", "Erf", "Gelu", "Softplus", "Mish", "Swish", "Elu", "Selu", "Celu"),
    *("Softmax", "LogSoftmax", "Sin", "Cos", "LSTM", "GRU", "RNN"),
)
_ERROR = 1e-6


def place(file: str, node: str | None) -> Position:
    """A node is written as linkers write an archive's member: model.onnx(/stem/Conv)."""
    return Position(file if node is None else f"{file}({node})")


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

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        values = self._given(inputs)
        outputs = [each.name for each in self._graph.output]
        readers = {x: node.name for node in self._nodes for x in (*node.input, *captured(node))}
        for node in self._each_node(values):
            for name in node.input:
                if readers[name] == node.name and name not in outputs:
                    values.pop(name, None)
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
                if problem := _undefined(node, [values.get(name) for name in node.input]):
                    raise ValueError(problem)
                found = self._runtime.run(node, values)
            except MemoryError:
                raise
            # The runtimes raise errors of many classes.
            except Exception as error:
                raise Rejected(f"at node '{node.name}': {first_line(error)}") from None
            values.update(zip(filter(None, node.output), found, strict=False))
            yield node


def _traced(node: Node, values: Mapping[str, Any]) -> Iterator[Traced]:
    kind = node.op_type
    is_mix = (
        kind in ("Resize", "Upsample") and attributes(node).get("mode", b"nearest") != b"nearest"
    )
    for array in (values[name] for name in node.output if isinstance(values.get(name), np.ndarray)):
        step = error = 0.0
        if is_integral(array):
            step = float(is_mix or kind.startswith(("Quantize", "QLinear", "QGemm")))
        elif is_mix:
            # ONNX Runtime finds the places to read in f32, whatever the type.
            sizes = np.abs(values[node.input[0]].astype(np.float32))
            error = _ERROR * max(sizes.shape) * float(sizes[np.isfinite(sizes)].max(initial=0))
        elif kind in _APPROXIMATED:
            error = _ERROR
        yield Traced(array, step, error)
        if array.dtype == np.uint8:
            # Between a Q and a DQ, the module holds this in its place.
            yield Traced(other_sign(array), step)


def _undefined(node: Node, inputs: list[Any]) -> str | None:
    """Why ONNX gives the node no meaning for these inputs. Some would kill ONNX Runtime."""
    kind = node.op_type
    if kind in ("Div", "Mod") and inputs[0].dtype.kind in "iu":
        is_least = inputs[0] == np.iinfo(inputs[0].dtype).min
        if not inputs[1].all() or (is_least & (inputs[1] == -1)).any():
            return "an integer division by zero, or one that overflows"
    elif kind in ("Cast", "CastLike") and inputs[0].dtype.kind not in "iub":
        to = attributes(node).get("to")
        dtype = inputs[1].dtype if to is None else onnx.helper.tensor_dtype_to_np_dtype(to)
        if dtype.kind in "iu" and not _fits(inputs[0], dtype):
            return "a float does not fit the integer that it is cast to"
    elif kind == "Pow" and inputs[0].dtype.kind == "i":
        if not _fits(np.float_power(*inputs), inputs[0].dtype, 2**53):
            return "a power does not fit its type"
    elif kind == "BitShift" and (inputs[1] >= 8 * inputs[1].itemsize).any():
        return "a shift by more bits than there are"
    elif kind.startswith("Scatter") and attributes(node).get("reduction", b"none") == b"none":
        return "an element is written twice" if _has_duplicates(node, *inputs[:2]) else None
    return None


def _fits(floats: Array, dtype: np.dtype[Any], most: int = 2**64) -> bool:
    whole, limits = np.trunc(floats.astype(np.float64)), np.iinfo(dtype)
    return bool(((whole >= max(limits.min, -most)) & (whole < min(limits.max + 1, most))).all())


def _has_duplicates(node: Node, data: Array, indices: Array) -> bool:
    if node.op_type == "ScatterND":
        rows = (indices % data.shape[: indices.shape[-1]]).reshape(-1, indices.shape[-1])
        return len(np.unique(rows, axis=0)) < len(rows)
    axis = attributes(node).get("axis", 0)
    return not np.diff(np.sort(indices % data.shape[axis], axis), axis=axis).all()
