"""The softmaxes and norms of a function, for passes that treat each as one op."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tosa_py.analysis.constants import Constants
from tosa_py.analysis.norms import Norm, match_norm
from tosa_py.analysis.qdq.chains import Chain
from tosa_py.analysis.softmax import Softmax, match_softmax
from tosa_py.ir.graph import operands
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


def only_inside(groups: Sequence[Chain | RowLayer], ops: Sequence[Op]) -> set[Value]:
    """The steps of Qs, DQs and layers that nothing else reads."""
    hidden = {op.result for group in groups for op in group.ops[:-1]}
    hidden.difference_update(group.input for group in groups)
    ends = {group.result for group in groups}
    for op in reversed(ops):
        result = op.results[0] if len(op.results) else None
        if result is None or not (result in hidden or result in ends):
            hidden.difference_update(operands(op))
    return hidden
