"""The range that a pair clips to, and whether its input is known to lie within it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_py.analysis.moves import MOVES
from tosa_py.analysis.qdq.chains import Chain, Qdq, is_float
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, constant_array, numpy_dtype
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.qdq.pairs import SCALE_TOLERANCE, Pair

Interval = tuple[float, float]

_ANYTHING = (-math.inf, math.inf)
_RANGE_OF = {
    "tosa.sigmoid": (0.0, 1.0),
    "tosa.tanh": (-1.0, 1.0),
    "tosa.erf": (-1.0, 1.0),
    "tosa.sin": (-1.0, 1.0),
    "tosa.cos": (-1.0, 1.0),
    "tosa.exp": (0.0, math.inf),
}
# Each element of the result is an element of the first operand.
_WITHIN_FIRST_OPERAND = MOVES | {
    f"tosa.{name}"
    for name in ("max_pool2d", "reduce_max", "reduce_min", "reverse", "tile", "gather")
}
# Op -> the operands that the elements of its result come from.
_WITHIN_OPERANDS = {
    "tosa.concat": slice(None),
    "tosa.select": slice(1, None),
    "tosa.pad": slice(None, None, 2),
}


def clip_bounds(pair: Pair) -> tuple[Array, Array]:
    """The least and greatest value that the pair lets through, for each channel of its Q."""
    quantize, dequantize = pair.quantize, pair.dequantizes[0]
    # A Q's own scale is the inverse of a rounded inverse.
    scale = dequantize.scale if quantize.axis is dequantize.axis is None else quantize.scale
    return _real_range(quantize, scale, quantize.input)


def needing_a_clamp(
    going: Sequence[Pair], pairs: Sequence[Pair], qdq: Qdq, ops: Sequence[Op]
) -> set[Pair]:
    """Those of `going` whose input may leave their range, once all of them are clamps."""
    known = {
        value: _hull(*_real_range(each, each.scale, value))
        for value, each in qdq.dequantizes.items()
    }
    for pair in pairs:
        # A Q that wraps around can give any integer, also outside the side that it does clip.
        if pair.obstacle is None and pair.quantize.saturates:
            known.update(dict.fromkeys(_results(pair), _hull(*clip_bounds(pair))))
    inputs = {}
    for pair in going:
        # Per channel, a value within the hull of the ranges may still be clipped to one of them.
        if pair.quantize.axis is None:
            inputs.update(dict.fromkeys(_results(pair), pair.quantize.input))
    ranges = _Ranges(ops, known, inputs)
    return {pair for pair in going if not _within(ranges.of(pair.quantize.input), pair)}


def _results(pair: Pair) -> list[Value]:
    return [dequantize.result for dequantize in pair.dequantizes]


def _real_range(chain: Chain, scale: Array, like: Value) -> tuple[Array, Array]:
    dtype = numpy_dtype(element_of(like)) or np.dtype(np.float64)
    with np.errstate(over="ignore"):
        low, high = (
            np.asarray((bound - chain.zero_point) * scale).astype(dtype).astype(np.float64)
            for bound in (chain.low, chain.high)
        )
    return low, high


def _hull(low: Array, high: Array) -> Interval:
    return float(low.min()), float(high.max())


def _within(interval: Interval, pair: Pair) -> bool:
    low, high = clip_bounds(pair)
    # Ranges are as equal as the scales that they come from.
    floor, ceiling = float(low.max()), float(high.min())
    return (
        interval[0] >= floor - abs(floor) * SCALE_TOLERANCE
        and interval[1] <= ceiling + abs(ceiling) * SCALE_TOLERANCE
    )


class _Ranges:
    """An interval that holds each float value, from one sweep."""

    def __init__(
        self, ops: Sequence[Op], dequantized: dict[Value, Interval], inputs: dict[Value, Value]
    ) -> None:
        """`inputs` has the float value whose clamp takes the place of a DQ that goes."""
        self._known: dict[Value, Interval] = {}
        for op in ops:
            if len(op.results) != 1:
                continue
            value = op.result
            interval = dequantized.get(value) or self._result_of(op)
            if interval is None:
                continue
            source = inputs.get(value)
            if source is not None and element_of(source) == element_of(value):
                interval = _clipped(self.of(source), *interval)
            self._known[value] = interval

    def of(self, value: Value) -> Interval:
        if value not in self._known:
            numbers = constant_array(value)
            uniform = numbers is not None and (numbers.size == 1 or not any(numbers.strides))
            number = float(numbers.flat[0]) if numbers is not None and uniform else math.nan
            self._known[value] = _ANYTHING if math.isnan(number) else (number, number)
        return self._known[value]

    def _result_of(self, op: Op) -> Interval | None:
        name = op.name
        if name in _RANGE_OF:
            return _RANGE_OF[name]
        if name in _WITHIN_FIRST_OPERAND:
            return self._known.get(op.operands[0])
        if name == "tosa.mul":
            return (0.0, 1.0) if _is_plain_softmax(op) else None
        if name in _WITHIN_OPERANDS:
            lows, highs = zip(*map(self.of, operands(op)[_WITHIN_OPERANDS[name]]), strict=True)
            return min(lows), max(highs)
        if name == "tosa.clamp" and is_float(element_of(op.result)):
            bounds = scalar_attr(op, "min_val"), scalar_attr(op, "max_val")
            return _clipped(self.of(op.operands[0]), *bounds)
        if name in ("tosa.maximum", "tosa.minimum"):
            pick = max if name == "tosa.maximum" else min
            one, other = map(self.of, operands(op))
            return pick(one[0], other[0]), pick(one[1], other[1])
        if name == "tosa.abs":
            return 0.0, max(map(abs, self.of(op.operands[0])))
        return None


def _is_plain_softmax(mul: Op) -> bool:
    """Without moves, after which an element might be divided by a sum that it is no part of."""
    one, other = operands(mul)[:2]
    return any(
        _input_of(powers, "tosa.exp") is not None
        and (total := _input_of(factor, "tosa.reciprocal")) is not None
        and (summed := _input_of(total, "tosa.reduce_sum")) is not None
        and summed == powers
        for powers, factor in ((one, other), (other, one))
    )


def _input_of(value: Value, name: str) -> Value | None:
    op = producer(value)
    return op.operands[0] if op is not None and op.name == name else None


def _clipped(interval: Interval, low: float, high: float) -> Interval:
    return min(max(interval[0], low), high), min(max(interval[1], low), high)
