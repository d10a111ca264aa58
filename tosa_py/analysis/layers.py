"""The softmaxes and norms of a function, for passes that treat each as one op."""

from __future__ import annotations

from collections.abc import Iterable

from tosa_py.analysis.constants import Constants
from tosa_py.analysis.norms import Norm, match_norm
from tosa_py.analysis.softmax import Softmax, match_softmax
from tosa_py.ir.handles import Op, Value

RowLayer = Softmax | Norm


def find_layers(ops: Iterable[Op], constants: Constants) -> dict[Value, RowLayer]:
    """Each under its result, in source order."""
    matches = (match_softmax(op, constants) or match_norm(op, constants) for op in ops)
    return {each.result: each for each in matches if each and each.result not in constants}


def layer_name(layer: RowLayer) -> str:
    """What a user calls it."""
    if isinstance(layer, Softmax):
        return "log-softmax" if layer.is_log else "softmax"
    if not layer.subtracts_mean:
        return "L2 normalization" if layer.factor == 1 else "RMS norm"
    is_last = layer.axes == (len(layer.shape) - 1,) and layer.scale is None
    return "layer norm" if is_last else "layer, group or instance norm"
