"""Inputs for which ONNX gives a node no meaning, so that runtimes may differ."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx

from tosa_py.frontends.onnx.editing import Node, attributes
from tosa_py.ir.constants import Array

# The runtimes compute these in floats even for integers, and some saturate where others wrap.
_IN_DOUBLES = (
    *("ReduceSum", "ReduceProd", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare"),
    *("ReduceLogSum", "ReduceLogSumExp", "Einsum", "Gemm", "Resize"),
)
# The runtimes' formulas for these can give infinity or NaN where the result is finite.
_NAIVE = ("MeanVarianceNormalization", "ReduceLogSumExp", "Softplus")
#: Op -> the power of its terms. For unsigned types, the reference sums them in that type.
_SUMS = {"ReduceMean": 1, "ReduceLogSum": 1, "ReduceL2": 2}
_EXACT = 2**53


def has_overflowed(node: Node, first: Any, result: Any) -> bool:
    """Whether a runtime's result is not to be trusted. `first` is the node's first input."""
    if node.op_type in _NAIVE:
        return bool(np.isfinite(first).all() and not np.isfinite(result).all())
    if node.op_type in _SUMS and first.dtype.kind == "u":
        return not _fits(np.float_power(first, _SUMS[node.op_type]).sum(), first.dtype, _EXACT)
    if node.op_type not in _IN_DOUBLES or result.dtype.kind not in "iu" or result.itemsize < 4:
        return False
    is_saturated = np.abs(result.astype(np.float64)) >= np.iinfo(result.dtype).max
    return bool(is_saturated.any()) or not all(_fits(x, x.dtype, _EXACT) for x in (first, result))


def undefined(node: Node, inputs: list[Any]) -> str | None:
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
        if not _fits(np.float_power(*inputs), inputs[0].dtype, _EXACT):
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
