"""The user's TensorFlow Lite model, as the source that an import is checked against."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tosa_py.errors import Position
from tosa_py.frontends.source import Rejected, SourceNode, Traced, largest, other_sign, place
from tosa_py.frontends.tflite.isolation import Failure
from tosa_py.frontends.tflite.model import Model, Node
from tosa_py.frontends.tflite.runtime import Runtime
from tosa_py.ir.constants import Array

#: These round nothing. Where any other op rounds to a grid, a tie may fall the other way.
_EXACT = (
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "REVERSE_V2", "TILE", "BROADCAST_TO"),
    *("SLICE", "STRIDED_SLICE", "SPLIT", "SPLIT_V", "PACK", "UNPACK", "GATHER", "GATHER_ND"),
    *("PAD", "PADV2", "MIRROR_PAD", "SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "SELECT", "SELECT_V2"),
    *("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "RESIZE_NEAREST_NEIGHBOR"),
    *("MAX_POOL_2D", "MAXIMUM", "MINIMUM", "REDUCE_MAX", "REDUCE_MIN"),
)
# In floats, the error of these is absolute.
_APPROXIMATED = ("LOGISTIC", "TANH", "GELU", "ELU", "HARD_SWISH", "SOFTMAX", "LOG_SOFTMAX")
_FLOAT_ERROR = 1e-6
# With 16 bits, LiteRT and TOSA interpolate in different tables. They were up to 4 steps apart.
_TABLES, _TABLE_STEPS = ("LOGISTIC", "TANH"), 6
_RESIZE_GRID = 1024


class TfliteSource:
    framework = "LiteRT"
    examples: Sequence[Array] | None = None

    def __init__(self, model: Model, runtime: Runtime, file: str) -> None:
        self._model, self._runtime = model, runtime
        self.position = Position(file)
        self.nodes: Sequence[SourceNode] = [
            SourceNode(node.kind, place(file, node.name)) for node in model.nodes
        ]

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        values = self._values(inputs, self._model.outputs)
        return [values[each] for each in self._model.outputs]

    def trace(self, inputs: Sequence[Array]) -> Mapping[int, Sequence[Traced]]:
        values = self._values(inputs, None) | dict(zip(self._model.inputs, inputs, strict=True))
        return {at: list(self._traced(node, values)) for at, node in enumerate(self._model.nodes)}

    def _values(self, inputs: Sequence[Array], outputs: Sequence[int] | None) -> dict[int, Array]:
        try:
            return self._runtime.run(inputs, outputs)
        except Failure as failure:
            raise Rejected(str(failure)) from None

    def _traced(self, node: Node, values: Mapping[int, Array]) -> Iterator[Traced]:
        for tensor in node.outputs:
            array = values[tensor]
            error = self._error(node, array, values)
            step = not error and bool(self._model.grid(tensor)) and node.kind not in _EXACT
            yield Traced(array, step, error)
            if array.dtype == np.uint8:
                # Between its ops, the module holds this in its place.
                yield Traced(other_sign(array), step, error)

    def _error(self, node: Node, result: Array, values: Mapping[int, Array]) -> float:
        """How far LiteRT's own shortcuts may move any element of a result."""
        if node.kind == "RESIZE_BILINEAR" and node.inputs[0] in values:
            aligns_corners = getattr(node.options, "alignCorners", False)
            return _resize_error(values[node.inputs[0]], result, aligns_corners)
        if result.dtype.kind == "f" and node.kind in _APPROXIMATED:
            return _FLOAT_ERROR * max(largest(result), 1)
        return _TABLE_STEPS if result.dtype == np.int16 and node.kind in _TABLES else 0


def _resize_error(x: Array, result: Array, aligns_corners: bool) -> float:
    """LiteRT steps through the input in f32, or for integers by a stride that it has rounded."""
    if result.dtype.kind == "f":
        return _FLOAT_ERROR * max(x.shape[1:3]) * largest(x)
    drift = 0.0
    for before, after in zip(x.shape[1:3], result.shape[1:3], strict=True):
        stride = (before - 1) / (after - 1) if aligns_corners and after > 1 else before / after
        drift += abs(stride - round(stride * _RESIZE_GRID) / _RESIZE_GRID) * after
        drift += 0.5 / _RESIZE_GRID
    return 1 + drift * float(np.ptp(x.astype(np.int32)))
