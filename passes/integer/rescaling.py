"""Take integers from one encoding to another, with ops that the TOSA specification allows.

Its rules for `rescale`: the multiplier is not negative and has 31 bits, or 15 for an i48 input;
the shift is from 2 to 62; with 31 bits the input is less than 2**(shift - 1) in magnitude; the
product fits i32; only i8 has a zero point; only the last axis, if static, has channels.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.forms.precision import LARGEST_MUL_SHIFT
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.passes.integer.arrays import largest, varies_only_along
from tosa_py.passes.integer.encoding import SLACK, Encoding, QuantizedValue, Result, limits
from tosa_py.passes.integer.plan import (
    PlannedValue,
    beside,
    constant,
    elementwise,
)
from tosa_py.rewrite.site import Decline

# A product below this meets the rule on the input's magnitude, whatever the multiplier.
_LARGEST_PRODUCT = 2**29
# Bits kept below a step of the result while an offset is added.
_FRACTION_BITS = range(4, 13)


def requantize(at: Op, source: QuantizedValue, target: Encoding) -> Result:
    """The fewest ops that give the target's integers."""
    ratio = compact(target.inverse_scale / source.inverse_scale)
    offset = compact(target.offset - source.offset * ratio)
    inherited = source.error * largest(ratio)
    if not math.isfinite(inherited + largest(offset)):
        raise Decline("a scale is not finite", op=at)
    drift = largest(np.abs(ratio - 1) * source.max_abs + np.abs(offset))
    if source.node.element == target.element and drift <= SLACK:
        result = Result(source.node, drift)
    elif source.node.numbers is not None:
        ideal = np.clip(source.node.numbers * ratio + offset, target.low, target.high)
        result = rounded(at, ideal, target.element, source.node.shape)
        return Result(result.node, result.error + inherited)
    else:
        plain = source._replace(error=0.0)
        result = _one_rescale(at, plain, ratio, offset, target) or _in_steps(at, plain, target)
    ends = source.low * ratio + offset, source.high * ratio + offset
    span = np.minimum(*ends).min() - result.error, np.maximum(*ends).max() + result.error
    return Result(clipped(at, result.node, span, target), result.error + inherited)


def rounded(at: Op, ideal: Array, element: str, shape: tuple[int, ...]) -> Result:
    nearest = np.rint(ideal)
    return Result(constant(at, nearest, element, shape), largest(nearest - ideal))


def clipped(
    at: Op, node: PlannedValue, span: tuple[float, float], target: Encoding
) -> PlannedValue:
    """`node`, whose integers lie within `span`, inside the target's range."""
    least, greatest = limits(node.element)
    below, above = max(span[0], least) <= target.low - 1, min(span[1], greatest) >= target.high + 1
    if node.element == "i32":
        return _bounded(at, node, target.low if below else None, target.high if above else None)
    if not (below or above):
        return node
    bounds = {"min_val": target.low, "max_val": target.high}
    return PlannedValue(at, node.shape, node.element, "tosa.clamp", [node], bounds)


def _bounded(at: Op, node: PlannedValue, low: Any, high: Any) -> PlannedValue:
    """TOSA has no `clamp` for i32."""
    for name, bound in (("tosa.maximum", low), ("tosa.minimum", high)):
        if bound is not None:
            node = elementwise(at, name, node, beside(at, node, compact(bound)))
    return node


def multipliers(ratio: Array, bits: int) -> tuple[Array, Array]:
    """Multipliers of `bits` bits and shifts, where multiplier / 2**shift is nearest `ratio`."""
    # A ratio of 0 takes the greatest shift too, so that it allows any input.
    shift = np.where(ratio == 0, 62, np.minimum(bits - np.frexp(ratio)[1], 62))
    multiplier = np.rint(np.ldexp(ratio, shift))
    overflows = multiplier == 2**bits
    return np.where(overflows, multiplier / 2, multiplier), shift - overflows


def rescale(
    at: Op, node: PlannedValue, ratio: Any, element: str, zero_points: tuple[int, int] = (0, 0)
) -> PlannedValue:
    wide = node.element == "i48"
    multiplier, shift = multipliers(np.ravel(ratio), 15 if wide else 31)
    inputs = [
        node,
        constant(at, multiplier, "i16" if wide else "i32"),
        constant(at, shift, "i8"),
        constant(at, [zero_points[0]], node.element),
        constant(at, [zero_points[1]], element),
    ]
    attributes = {
        "scale32": not wide,
        "rounding_mode": "SINGLE_ROUND",
        "per_channel": multiplier.size > 1,
        "input_unsigned": False,
        "output_unsigned": False,
    }
    return PlannedValue(at, node.shape, element, "tosa.rescale", inputs, attributes)


def _one_rescale(
    at: Op, source: QuantizedValue, ratio: Array, offset: Array, target: Encoding
) -> Result | None:
    node, wide = source.node, source.node.element == "i48"
    if ratio.ndim and not (varies_only_along(ratio, -1) and node.shape[-1] == ratio.size):
        return None
    # An NPU rescales i32 by channel only as a convolution writes them. Elsewhere a `mul` is faster.
    if ratio.ndim and node.element == "i32" and node.name not in CONVOLUTION_OPS:
        return None
    if ratio.min() < 0 or largest(ratio) >= 2 ** (12 if wide else 28):
        return None
    before = _zero_point(source.offset, node.element)
    after = _zero_point(offset + before * ratio, target.element)
    residue = largest(offset + before * ratio - after)
    max_abs = np.maximum(np.abs(source.low - before), np.abs(source.high - before))
    if residue > (0.5 if target.element == "i32" else target.slack):
        return None
    if largest(ratio * (max_abs + 1)) >= _LARGEST_PRODUCT:
        return None
    multiplier, shift = multipliers(ratio, 15 if wide else 31)
    # An input whose result is clipped anyway adds no error.
    unclipped = max(abs(target.low - after), abs(target.high - after)) + 2
    magnitude = np.minimum(max_abs, unclipped / np.maximum(ratio, 1e-300))
    error = largest((np.ldexp(multiplier, -shift) - ratio) * magnitude)
    if wide and error > (1.001 if target.element == "i16" else SLACK):
        return None
    error += residue + _rounding(np.ldexp(multiplier, -shift), max_abs)
    return Result(rescale(at, node, ratio, target.element, (before, after)), error)


def _rounding(ratio: Array, max_abs: Any) -> float:
    """The most that rounding moves `ratio` times an integer. A whole ratio needs none."""
    return min(0.5, largest((ratio - np.rint(ratio)) * max_abs))


def _zero_point(offsets: Array, element: str) -> int:
    """As much of the offsets as a `rescale` can apply to this type."""
    return int(np.clip(np.rint(np.mean(offsets)), -128, 127)) if element == "i8" else 0


def _in_steps(at: Op, source: QuantizedValue, target: Encoding) -> Result:
    """Through i32, where any offset can be added. The result is not yet clipped."""
    if source.node.element == "i48":
        drop = 2.0 ** max(0, math.frexp(largest(source.max_abs))[1] - 30)
        node = rescale(at, source.node, 1 / drop, "i32")
        inverse_scale, offset, low, high = (each / drop for each in source[1:5])
        source = QuantizedValue(
            node, inverse_scale, offset, low - 1, high + 1, 0.5 if drop > 1 else 0.0
        )
    ratio = compact(target.inverse_scale / source.inverse_scale)
    offset = compact(target.offset - source.offset * ratio)
    inherited = source.error * largest(ratio)
    room = _LARGEST_PRODUCT >> (0 if target.element == "i32" else _FRACTION_BITS[0])
    if _magnitude(source, ratio, offset) >= room:
        source = _without_saturating_inputs(at, source, ratio, offset, target)
        if _magnitude(source, ratio, offset) >= room:
            raise Decline("the scales of its input and its result are too far apart for i32", op=at)
    result = (
        _one_rescale(at, source, ratio, offset, target)
        or _offset_first(at, source, ratio, offset, target)
        or _offset_last(at, source, ratio, offset, target)
    )
    return Result(result.node, result.error + inherited)


def _magnitude(source: QuantizedValue, ratio: Array, offset: Array) -> float:
    """A bound on the result, and on the product with or without an i8 zero point."""
    max_abs = source.max_abs + (129 if source.node.element == "i8" else 1)
    return largest(np.abs(ratio) * max_abs + np.abs(offset))


def _without_saturating_inputs(
    at: Op, source: QuantizedValue, ratio: Array, offset: Array, target: Encoding
) -> QuantizedValue:
    """Clip the input to where the result still changes, so that the product cannot overflow."""
    divisor = np.where(ratio == 0, 1e-30, ratio)
    ends = (target.low - 1 - offset) / divisor, (target.high + 1 - offset) / divisor
    low = np.clip(np.floor(np.minimum(*ends)), np.floor(source.low), np.ceil(source.high))
    high = np.clip(np.ceil(np.maximum(*ends)), np.floor(source.low), np.ceil(source.high))
    return source._replace(
        node=_bounded(at, _as_i32(at, source.node), low, high), low=low, high=high
    )


def _as_i32(at: Op, node: PlannedValue, zero_point: int = 0) -> PlannedValue:
    return node if node.element == "i32" else rescale(at, node, 1.0, "i32", (zero_point, 0))


def _offset_first(
    at: Op, source: QuantizedValue, ratio: Array, offset: Array, target: Encoding
) -> Result | None:
    """add, rescale: for an i32 input whose steps are fine enough to take the offset."""
    if source.node.element != "i32" or ratio.min() <= 0:
        return None
    after = _zero_point(target.offset, target.element)
    addend = compact(np.rint((offset - after) / ratio))
    if largest(source.max_abs + np.abs(addend)) >= 2**31 - 1:
        return None
    node = elementwise(at, "tosa.add", source.node, beside(at, source.node, addend))
    moved = QuantizedValue(
        node, source.inverse_scale, addend, source.low + addend, source.high + addend, 0.0
    )
    return _one_rescale(at, moved, ratio, offset - addend * ratio, target)


def _offset_last(
    at: Op, source: QuantizedValue, ratio: Array, offset: Array, target: Encoding
) -> Result:
    """rescale or mul, add, and a rescale that drops the fraction bits if the result is narrow."""
    fraction = 1.0
    if target.element != "i32":
        spare = math.frexp(_LARGEST_PRODUCT / (_magnitude(source, ratio, offset) + 129))[1] - 1
        fraction = 2.0 ** min(spare, _FRACTION_BITS[-1])
    after = _zero_point(target.offset, target.element)
    before = _zero_point(source.offset, source.node.element)
    fine, wide = ratio * fraction, Encoding.of(1, 0, "i32")
    product = _one_rescale(at, source, fine, -before * fine, wide)
    if product is None:
        product = _multiplied(at, source, fine, before)
    ideal = (offset + before * ratio - after) * fraction
    node, addend = product.node, compact(np.rint(ideal))
    error = (product.error + largest(addend - ideal)) / fraction
    if addend.any():
        node = elementwise(at, "tosa.add", node, beside(at, node, addend))
    if target.element != "i32":
        node = rescale(at, node, 1 / fraction, target.element, (0, after))
        error += min(0.5, error + _rounding(ratio, source.max_abs) + _rounding(offset, 1))
    return Result(node, error)


def _multiplied(at: Op, source: QuantizedValue, ratio: Array, before: int) -> Result:
    """A `mul` takes what a `rescale` does not: negative factors, and channels on any axis."""
    max_abs = source.max_abs + abs(before)
    exact = _rounding(ratio, max_abs) < 1e-6
    shift = 0 if exact else min(30 - math.frexp(largest(ratio))[1], LARGEST_MUL_SHIFT)
    factors = np.rint(np.ldexp(ratio, shift))
    node = _as_i32(at, source.node, before)
    product = elementwise(at, "tosa.mul", node, beside(at, node, factors), shift)
    error = largest((np.ldexp(factors, -shift) - ratio) * max_abs)
    return Result(product, error + (0 if exact else 0.5))
