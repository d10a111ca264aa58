"""Reductions that torch-mlir cannot lower to TOSA, or lowers wrongly."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError

#: Takes the kind of a plain reduction and its input, and reduces over the node's axes.
_Reduce = Callable[[str, str], str]
_Formula = Callable[[Editor, Node, _Reduce], str]


def _axes(edit: Editor, node: Node) -> list[int]:
    options, rank = attributes(node), len(edit.shape(node.input[0]))
    axes = (
        edit.constant(node.input[1]).ravel().tolist() if input_of(node, 1) else options.get("axes")
    )
    if not axes and not options.get("noop_with_empty_axes"):
        return list(range(rank))
    return sorted({axis % rank for axis in axes or ()})


def reduced(edit: Editor, kind: str, x: str, axes: list[int], keepdims: int = 1) -> str:
    if not axes:
        return x
    if edit.opset >= 18 or kind == "ReduceSum":
        return edit.op(kind, x, np.array(axes, np.int64), keepdims=keepdims)
    return edit.op(kind, x, axes=axes, keepdims=keepdims)


def _by(formula: _Formula, edit: Editor, node: Node) -> str:
    axes = _axes(edit, node)
    kept = formula(edit, node, lambda kind, x: reduced(edit, kind, x, axes))
    return edit.reshape(kept, edit.shape(node.output[0]))


def _plain(edit: Editor, node: Node) -> str:
    """With its axes spelled out, since torch-mlir misreads some ways to leave them out."""
    x, keepdims = node.input[0], attributes(node).get("keepdims", 1)
    if edit.dtype(x).kind != "b":
        return reduced(edit, node.op_type, x, _axes(edit, node), keepdims)
    x = edit.cast(x, TensorProto.INT32)
    x = reduced(edit, node.op_type, x, _axes(edit, node), keepdims)
    return edit.cast(x, TensorProto.BOOL)


def _mean(edit: Editor, node: Node) -> str:
    x, axes = node.input[0], _axes(edit, node)
    if edit.dtype(x).kind not in "iu":
        return _plain(edit, node)
    wide = edit.cast(x, TensorProto.INT64) if edit.dtype(x).itemsize < 8 else x
    total = reduced(edit, "ReduceSum", wide, axes, attributes(node).get("keepdims", 1))
    count = math.prod(edit.shape(x)[axis] for axis in axes)
    mean = edit.op("Div", total, np.array(count, np.int64) if wide != x else edit.like(x, count))
    return edit.cast(mean, edit.element(x))


def _in_floats(
    formula: Callable[[Editor, str, _Reduce], str], edit: Editor, node: Node, reduce: _Reduce
) -> str:
    """A root or a logarithm of integers is computed in f64, and truncated."""
    x = node.input[0]
    if edit.dtype(x).kind not in "iu":
        return formula(edit, x, reduce)
    result = formula(edit, edit.cast(x, TensorProto.DOUBLE), reduce)
    return edit.cast(result, edit.element(x))


def _l1(edit: Editor, node: Node, reduce: _Reduce) -> str:
    return reduce("ReduceSum", edit.op("Abs", node.input[0]))


def _sum_of_squares(edit: Editor, node: Node, reduce: _Reduce) -> str:
    return reduce("ReduceSum", edit.op("Mul", node.input[0], node.input[0]))


def _l2(edit: Editor, x: str, reduce: _Reduce) -> str:
    return edit.op("Sqrt", reduce("ReduceSum", edit.op("Mul", x, x)))


def _log_sum(edit: Editor, x: str, reduce: _Reduce) -> str:
    return edit.op("Log", reduce("ReduceSum", x))


def _log_sum_exp(edit: Editor, node: Node, reduce: _Reduce) -> str:
    """The maximum is taken out first, or an input of 100 would give infinity."""
    x = node.input[0]
    if edit.dtype(x).kind in "iu":
        raise ModelError(
            "runtimes do not agree on a ReduceLogSumExp of integers; cast them to float", node.name
        )
    most = reduce("ReduceMax", x)
    # Where the maximum is infinite, it is the result, and the difference would be NaN.
    below = edit.op("Where", edit.op("Equal", x, most), edit.like(x, 0), edit.op("Sub", x, most))
    return edit.op("Add", most, _log_sum(edit, edit.op("Exp", below), reduce))


RULES: dict[str, Rule] = {
    **dict.fromkeys(("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"), _plain),
    "ReduceMean": _mean,
    "ReduceL1": partial(_by, _l1),
    "ReduceSumSquare": partial(_by, _sum_of_squares),
    "ReduceL2": partial(_by, partial(_in_floats, _l2)),
    "ReduceLogSum": partial(_by, partial(_in_floats, _log_sum)),
    "ReduceLogSumExp": partial(_by, _log_sum_exp),
}
