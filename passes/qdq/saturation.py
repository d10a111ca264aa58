"""The range that a pair clips to, and whether its input is known to lie within it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_py.analysis.qdq.chains import Chain, Qdq
from tosa_py.analysis.ranges import Range, Ranges
from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import element_of, is_float
from tosa_py.passes.qdq.pairs import SCALE_TOLERANCE, Pair

# Their ranges tell whether there may be a NaN. A clamp after one of them always stays.
_ARITHMETIC = CONVOLUTION_OPS | {
    f"tosa.{name}"
    for name in (
        *("add", "avg_pool2d", "cast", "ceil", "floor", "log", "matmul", "mul", "negate", "pow"),
        *("reciprocal", "reduce_sum", "resize", "rsqrt", "sub"),
    )
}


def clip_bounds(pair: Pair) -> tuple[Array, Array]:
    """The least and greatest value that the pair lets through, for each channel of its Q."""
    quantize, dequantize = pair.quantize, pair.dequantizes[0]
    # A Q's own scale is the inverse of a rounded inverse.
    scale = dequantize.scale if quantize.axis is dequantize.axis is None else quantize.scale
    return _real_range(quantize, scale, quantize.input)


def nan_stopper(pair: Pair) -> Op | None:
    """The first op of the Q that has `nan_mode = IGNORE`."""
    ignoring = (op for op in pair.quantize.ops if ignores_nan(op))
    return next((op for op in ignoring if is_float(element_of(op.result))), None)


def needing_a_clamp(
    going: Sequence[Pair], pairs: Sequence[Pair], qdq: Qdq, finite_inputs: bool
) -> dict[Pair, bool]:
    """Those of `going` that a clamp must replace, each with whether that must stop NaN."""
    ranges, leaving = Ranges(finite_inputs=finite_inputs), set(going)
    bounds = Ranges(opaque=_ARITHMETIC)
    pair_of = {dequantize: pair for pair in pairs for dequantize in pair.dequantizes}
    for value, dequantize in qdq.dequantizes.items():
        pair = pair_of.get(dequantize)
        known = _hull(*_real_range(dequantize, dequantize.scale, value))
        # A Q that wraps around can give any integer, also outside the side that it does clip.
        if pair is not None and pair.obstacle is None and pair.quantize.saturates:
            known = _hull(*clip_bounds(pair))
        # Per channel, a value within the hull of the ranges may still be clipped to one of them.
        if pair is not None and pair in leaving and pair.quantize.axis is None:
            source = ranges.of(pair.quantize.input)
            if element_of(pair.quantize.input) == element_of(value):
                low, high, _ = bounds.of(pair.quantize.input).clipped(known.low, known.high)
                known = known if _stops_nan(pair, source) else Range(low, high)
        if dequantize.fake:  # It has no integers that would stop a NaN.
            passes = pair is None or not nan_stopper(pair)
            known = known._replace(may_be_nan=passes and ranges.of(dequantize.input).may_be_nan)
        ranges.assume(value, known)
        bounds.assume(value, known)
    inputs = {pair: bounds.of(pair.quantize.input) for pair in going}
    stops = {pair: _stops_nan(pair, ranges.of(pair.quantize.input)) for pair in going}
    return {pair: stops[pair] for pair in going if stops[pair] or not _within(inputs[pair], pair)}


def _stops_nan(pair: Pair, source: Range) -> bool:
    return nan_stopper(pair) is not None or (source.may_be_nan and not pair.quantize.fake)


def _real_range(chain: Chain, scale: Array, like: Value) -> tuple[Array, Array]:
    dtype = numpy_dtype(element_of(like)) or np.dtype(np.float64)
    with np.errstate(over="ignore"):
        low, high = (
            np.asarray((bound - chain.zero_point) * scale).astype(dtype).astype(np.float64)
            for bound in (chain.low, chain.high)
        )
    return low, high


def _hull(low: Array, high: Array) -> Range:
    return Range(float(low.min()), float(high.max()))


def _within(interval: Range, pair: Pair) -> bool:
    low, high = clip_bounds(pair)
    # Ranges are as equal as the scales that they come from.
    floor, ceiling = float(low.max()), float(high.min())
    return (
        interval.low >= floor - abs(floor) * SCALE_TOLERANCE
        and interval.high <= ceiling + abs(ceiling) * SCALE_TOLERANCE
    )
