"""Compute ops with numpy: constants at compile time, and the entries of tables."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_py.analysis.qdq.chains import Chain, Qdq, Quantize, integer_range, is_float
from tosa_py.ir.attributes import enum_attr, scalar_attr
from tosa_py.ir.constants import CONSTANT_OPS, Array, constant_array, constant_shape, numpy_dtype
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, is_tensor, static_shape_of
from tosa_py.passes.integer.arrays import (
    MOST_ELEMENTS,
    after_move,
    along,
    can_expand,
    unbroadcast,
)

#: Narrower floats round so much that a model's own results are steps away from the true ones.
REALS = ("f32", "f64")
#: Ops whose result holds elements of their first operand.
MOVES = frozenset(
    f"tosa.{name}" for name in ("transpose", "reshape", "identity", "slice", "reverse", "tile")
) | {"quant.scast"}

POINTWISE: dict[str, Callable[..., Any]] = {
    **{
        f"tosa.{name}": getattr(np, name)
        for name in (
            *("abs", "add", "ceil", "cos", "equal", "exp", "floor", "greater", "greater_equal"),
            *("log", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum"),
            *("minimum", "reciprocal", "sin", "tanh"),
        )
    },
    "tosa.sub": np.subtract,
    "tosa.mul": lambda one, other, shift: one * other,
    "tosa.negate": lambda x, before, after: before - x + after,
    "tosa.pow": np.power,
    "tosa.select": np.where,
    "tosa.rsqrt": lambda x: 1 / np.sqrt(x),
    "tosa.sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tosa.erf": np.vectorize(math.erf, otypes=[np.float64]),
    "tosa.clamp": np.clip,
    "tosa.cast": lambda x: x,
}
# On integers these also shift or saturate.
_FLOAT_ONLY = ("tosa.mul", "tosa.negate")
# These expand a splat.
_GROWING = ("tosa.tile", "tosa.pad", "tosa.concat")


def is_pointwise(op: Op) -> bool:
    return op.name in POINTWISE and (op.name not in _FLOAT_ONLY or is_float(element_of(op.result)))


def compute_pointwise(op: Op, inputs: Sequence[Array]) -> Array:
    element = element_of(op.result)
    if op.name == "tosa.clamp":
        inputs = [*inputs, scalar_attr(op, "min_val"), scalar_attr(op, "max_val")]
    function = POINTWISE[op.name]
    if enum_attr(op, "nan_mode") == "IGNORE":
        ignoring: dict[str, Callable[..., Any]] = {"tosa.maximum": np.fmax, "tosa.minimum": np.fmin}
        function = ignoring.get(op.name, lambda x, low, high: np.fmin(np.fmax(x, low), high))
    with np.errstate(all="ignore"):
        result = np.asarray(function(*inputs))
        limits = integer_range(element)
        if limits and result.dtype.kind not in "iub":
            result = np.clip(np.rint(result.astype(np.float64)), *limits)
        return np.asarray(result).astype(numpy_dtype(element), copy=False)


class Constants:
    """Which values are known at compile time. Their elements are computed when first asked for."""

    def __init__(self, qdq: Qdq) -> None:
        self._qdq = qdq
        self._known: set[Value] = set()
        self._numbers: dict[Value, Array | None] = {}

    def __contains__(self, value: Value) -> bool:
        return value in self._known

    def visit(self, op: Op) -> None:
        """Call this for each op that has one result, in source order."""
        if op.name not in CONSTANT_OPS:
            if not (len(op.operands) and op.operands[0] in self._known and self._computes(op)):
                return
            if not all(each in self._known for each in _tensors(op)):
                return
        if static_shape_of(op.result) is not None:
            self._known.add(op.result)

    def numbers(self, value: Value) -> Array | None:
        """The elements in a shape that broadcasts to the value's; None if they are not known."""
        if value not in self._known:
            return None
        pending = [value]
        while pending:
            op = producer(pending[-1])
            assert op is not None
            missing = [each for each in _tensors(op) if each not in self._numbers]
            if missing:
                pending += missing
            elif (top := pending.pop()) not in self._numbers:
                inputs: list[Any] = [self._numbers[each] for each in _tensors(op)]
                known = all(each is not None for each in inputs)
                computed = self._compute(op, inputs) if known else None
                self._numbers[top] = None if computed is None else unbroadcast(computed)
        return self._numbers[value]

    def _chain(self, op: Op) -> Chain | None:
        return self._qdq.quantizes.get(op.result) or self._qdq.dequantizes.get(op.result)

    def _computes(self, op: Op) -> bool:
        if numpy_dtype(element_of(op.result)) is None:
            return False
        if op.name in _GROWING:
            return math.prod(static_shape_of(op.result) or ()) <= MOST_ELEMENTS
        if op.name in ("quant.qcast", "quant.dcast"):
            return self._chain(op) is not None
        return op.name in MOVES or is_pointwise(op)

    def _compute(self, op: Op, inputs: list[Array]) -> Array | None:
        if op.name in CONSTANT_OPS:
            return constant_array(op.result)
        dtype = numpy_dtype(element_of(op.result))
        if op.name in MOVES:
            moved = after_move(op, inputs[0])
            return None if moved is None else moved.astype(dtype, copy=False)
        if op.name in POINTWISE:
            return compute_pointwise(op, inputs) if _can_broadcast(*inputs) else None
        whole = [
            np.broadcast_to(array, static_shape_of(value) or ())
            for array, value in zip(inputs, _tensors(op), strict=True)
        ]
        if op.name == "tosa.concat":
            return np.concatenate(whole, scalar_attr(op, "axis"))
        if op.name == "tosa.pad":
            amounts = constant_shape(op.operands[1])
            if not amounts or min(amounts) < 0:
                return None
            return np.pad(whole[0], np.reshape(amounts, (-1, 2)), constant_values=inputs[1])
        chain = self._chain(op)
        assert chain is not None
        scale, zero_point = (
            along(each, chain.axis, whole[0].ndim) for each in (chain.scale, chain.zero_point)
        )
        if not _can_broadcast(inputs[0], scale):
            return None
        if isinstance(chain, Quantize):
            steps = np.rint(inputs[0] * (1 / scale).astype(inputs[0].dtype)) + zero_point
            return np.asarray(np.clip(np.nan_to_num(steps), chain.low, chain.high)).astype(dtype)
        return np.asarray((inputs[0].astype(np.int64) - zero_point) * scale).astype(dtype)


def _can_broadcast(*arrays: Array) -> bool:
    return can_expand(np.broadcast_shapes(*(each.shape for each in arrays)), *arrays)


def _tensors(op: Op) -> list[Value]:
    return [value for value in operands(op) if is_tensor(value)]
