"""Bound a pointwise float op over many small intervals at once.

Between 0 and the ends of an interval each op is monotone in each operand, and so is rounding. So
running the op itself on those few points bounds what it gives for every float in between.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tosa_py.evaluate import evaluate_op
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op

_TURN_AT_ZERO = frozenset(f"tosa.{name}" for name in ("abs", "log", "pow", "reciprocal", "rsqrt"))
_PERIODIC = frozenset({"tosa.sin", "tosa.cos"})
_APPROXIMATE = (_TURN_AT_ZERO - {"tosa.abs"}) | _PERIODIC
_APPROXIMATE |= {f"tosa.{name}" for name in ("erf", "exp", "sigmoid", "tanh")}
# How far runners may differ in those ops.
_ULPS = 4


class Intervals(NamedTuple):
    """At each index, the floats from `low` to `high`. Both are NaN where no other value occurs."""

    low: Array
    high: Array
    may_be_nan: Any = False

    @staticmethod
    def points(numbers: Array) -> Intervals:
        return Intervals(numbers, numbers)


def enclose(op: Op, inputs: Sequence[Intervals]) -> Intervals:
    """Intervals that hold the op's result for any operands in these."""
    is_square = op.name == "tosa.mul" and op.operands[0] == op.operands[1]
    candidates = [_candidates(op, each, inputs, is_square) for each in inputs]
    if is_square:
        corners: Any = [(x, x, inputs[2].low) for x in candidates[0]]
    else:
        corners = itertools.product(*candidates)
    found = [evaluate_op(op, corner)[0] for corner in corners]
    low, high = reduce(np.fmin, found), reduce(np.fmax, found)
    if low.dtype.kind == "b":
        return Intervals(low, high)
    may_be_nan = reduce(np.logical_or, map(np.isnan, found))
    if op.name in _PERIODIC:
        # The second derivative is at most 1, which limits the bulge between two points.
        bulge = (inputs[0].high - inputs[0].low) ** 2 / 8
        low, high = np.fmax(low - bulge, -1), np.fmin(high + bulge, 1)
    if op.name == "tosa.pow" and inputs[1].low is not inputs[1].high:
        # A negative base has a power only at whole exponents, which the corners may miss.
        unknown = inputs[0].low < 0
        low, high = np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high)
    if op.name in _APPROXIMATE:
        low, high = _loosened(low, -1), _loosened(high, 1)
    return Intervals(low, high, may_be_nan)


def _candidates(op: Op, x: Intervals, inputs: Sequence[Intervals], is_square: bool) -> list[Array]:
    found = [x.low]
    if x.low is not x.high:
        found.append(x.high)
        inside: list[Any] = []
        meets_infinity = op.name == "tosa.mul" and any(
            np.isinf(end).any() for each in inputs for end in each[:2]
        )
        if op.name in _TURN_AT_ZERO or is_square or meets_infinity:
            inside = [0, -np.finfo(x.low.dtype).smallest_subnormal]
        elif op.name == "tosa.equal":
            inside = [each.low for each in inputs]
        found += [np.clip(point, x.low, x.high).astype(x.low.dtype) for point in inside]
    if np.any(x.may_be_nan):
        found.append(np.where(x.may_be_nan, np.nan, x.low))
    return found


def _loosened(ends: Array, direction: int) -> Array:
    """Some ulps further out, but not past a power of two: tanh stays in [-1, 1], exp(0) is 1."""
    fraction, exponent = np.frexp(ends)
    moved = np.abs(fraction) + np.sign(ends) * direction * _ULPS * np.finfo(ends.dtype).epsneg
    is_exact = (np.abs(fraction) == 0.5) | (ends == 0) | ~np.isfinite(ends)
    loose = np.ldexp(np.copysign(np.clip(moved, 0.5, 1), ends), exponent)
    return np.where(is_exact, ends, loose).astype(ends.dtype)
