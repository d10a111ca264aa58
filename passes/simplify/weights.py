"""The weights and the bias of a convolution that takes in a scale and a shift, if they fit."""

from __future__ import annotations

import math

import numpy as np

from tosa_py.analysis.axes import unbroadcast
from tosa_py.analysis.constants import folded_constant, is_compact, stored_constant
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, distinct, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.rewrite.site import Decline

FLOATS = ("f16", "bf16", "f32", "f64")
LARGEST_PARAMETER = 1 << 20
# Twice the rounding error of bf16: only overflow or underflow exceeds it.
_LARGEST_ROUNDING = 2.0**-7
_LARGEST_F16 = 65504.0
# Any f16 can occur. Wider inputs are taken to use at most half of f32's exponents.
_LARGEST_WIDE_INPUT = 2.0**64
# A constant this many times the size of a result leaves it 13 bits in f32, and 4 in f16.
_MOST_CANCELLED = {"f16": 64, "bf16": 64, "f32": 1024, "f64": 1024}
_LEAST_MASK = 100
SWALLOWED = "a large constant, such as a mask's, would round the rest of the sum away"

#: Operand index -> its new elements.
NewOperands = dict[int, Array]


def scaled_output(convolution: Op, scale: Array, shift: Array) -> NewOperands:
    """conv(x, w, bias) * scale + shift == conv(x, w * scale, bias * scale + shift)"""
    weights, bias = _parameters(convolution)
    axes = _output_axes(convolution)
    per_channel = [dim if axis in axes else 1 for axis, dim in enumerate(weights.shape)]
    if math.prod(per_channel) != len(scale):
        raise Decline("its weights do not match its result")
    new = _folded(convolution, weights, scale.reshape(per_channel), bias * scale + shift)
    if is_dominant(bias * scale * (shift != 0), shift, convolution.result):
        raise Decline(SWALLOWED)
    return new


def scaled_input(convolution: Op, scale: Array, shift: Array) -> NewOperands:
    """conv(x * scale + shift, w, bias) == conv(x, w * scale, bias + sum(w * shift))"""
    weights, bias = _parameters(convolution)
    axis = 2 if convolution.name == "tosa.depthwise_conv2d" else weights.ndim - 1
    per_channel = [dim if each == axis else 1 for each, dim in enumerate(weights.shape)]
    if weights.shape[axis] != len(scale):
        raise Decline("its weights do not match its input")
    if shift.any():
        summed = tuple(set(range(weights.ndim)) - set(_output_axes(convolution)))
        sums = (weights.astype(np.float64) * shift.reshape(per_channel)).sum(summed).ravel()
        if is_dominant(sums, bias, convolution.result):
            raise Decline(SWALLOWED)
        bias = bias + sums
    return _folded(convolution, weights, scale.reshape(per_channel), bias)


def _output_axes(convolution: Op) -> tuple[int, ...]:
    # A depthwise convolution's output channel is input channel * multiplier + index.
    return (2, 3) if convolution.name == "tosa.depthwise_conv2d" else (0,)


def _parameters(convolution: Op) -> tuple[Array, Array]:
    weight_value, bias_value = convolution.operands[1], convolution.operands[2]
    weights = stored_constant(weight_value) if element_of(weight_value) in FLOATS else None
    bias = None if weights is None else folded_constant(bias_value, LARGEST_PARAMETER)
    if weights is None or bias is None or bias.size > LARGEST_PARAMETER:
        raise Decline("its weights and bias are not both float constants with data")
    if not is_compact(weights):
        raise Decline("its weights are a splat too large to write out")
    return weights, bias.astype(np.float64)


def _folded(convolution: Op, weights: Array, scale: Array, bias: Array) -> NewOperands:
    new = {2: rounded(bias, convolution.operands[2])}
    if (scale != 1).any():
        new[1] = scaled(weights, scale, convolution.operands[1])
        if (np.abs(scale) > 1).any():
            summed = tuple(set(range(weights.ndim)) - set(_output_axes(convolution)))
            gains = np.abs(new[1]).sum(summed, np.float64, keepdims=True)
            grows = (np.abs(scale) > 1).any(summed, keepdims=True)
            _check_sums_fit(convolution, np.where(grows, gains, 0).ravel(), new[2])
    return new


def _check_sums_fit(convolution: Op, gains: Array, bias: Array) -> None:
    """`gains` has the sum of the weights' magnitudes for each channel that grows, else 0.

    Terms that cancel now grow first: in f16, (250 - 249) * 316 is 316, and 250 * 316 is infinite.
    """
    is_f16 = element_of(convolution.operands[0]) == "f16"
    sums = gains * (_LARGEST_F16 if is_f16 else _LARGEST_WIDE_INPUT)
    accumulator = str(scalar_attr(convolution, "acc_type"))
    if (sums > (_LARGEST_F16 if accumulator == "f16" else np.finfo(np.float32).max)).any():
        raise Decline(f"the scaled products could overflow its {accumulator} accumulator")
    # The sum takes the result's type before the bias is added. A small bias cannot bring it back
    # from an overflow to more than a rounding below the largest number.
    cancels = np.abs(bias.astype(np.float64)) > _LARGEST_ROUNDING * 2**16
    if element_of(convolution.result) == "f16" and (cancels & (sums > _LARGEST_F16)).any():
        raise Decline("the scaled sum could overflow f16 before the bias is added")


def scaled(weights: Array, scale: Array, like: Value) -> Array:
    """`weights * scale` in the type of `like`, if that keeps each channel's largest number."""
    stored, scale = distinct(weights), unbroadcast(scale)
    scale = scale.reshape(scale.shape or (1,) * weights.ndim)
    others = tuple(axis for axis, dim in enumerate(scale.shape) if dim == 1)
    ends = (pick(stored, others, keepdims=True).astype(np.float64) for pick in (np.max, np.min))
    largest = np.maximum(*map(np.abs, ends)) * np.abs(scale)
    # Trained networks have channels that are switched off. What those lose below the least f32
    # cannot matter on any input up to _LARGEST_WIDE_INPUT.
    is_off = largest < largest.max() * 2.0**-31
    _check_fit(largest if element_of(like) == "f16" else np.where(is_off, 0, largest), like)
    product = np.empty(np.broadcast_shapes(stored.shape, scale.shape), weights.dtype)
    np.multiply(stored, scale, out=product, dtype=np.float64, casting="unsafe")
    if element_of(like) == "f16":
        vanishes = (product == 0) & (np.abs(stored) >= np.finfo(np.float16).tiny) & (scale != 0)
        if vanishes.any():
            raise Decline("a folded weight would be 0 in f16")
    return np.broadcast_to(product, np.broadcast_shapes(weights.shape, scale.shape))


def rounded(exact: Array, like: Value, *, is_factor: bool = False) -> Array:
    """`exact` in the element type of `like`, if that keeps each factor, or the largest addend."""
    _check_fit(np.abs(exact) if is_factor else np.abs(exact).max(keepdims=True), like)
    return np.asarray(exact).astype(numpy_dtype(element_of(like)))


def _check_fit(sizes: Array, like: Value) -> None:
    error = np.abs(sizes.astype(numpy_dtype(element_of(like))).astype(np.float64) - sizes)
    if not (error <= _LARGEST_ROUNDING * sizes).all():
        raise Decline(f"the folded numbers are not finite, or do not fit {element_of(like)}")


def swallows(scale: Array, inner: Array, outer: Array, like: Value) -> bool:
    """Whether (x + inner) * scale + outer loses its result, once it is multiplied out.

    x may cancel `inner`, as a mask does in (m - 1) * 1e9 + bias. Then m * 1e9 + (bias - 1e9) has
    only the rounding of the large terms left.
    """
    return is_dominant(np.where((scale != 1) | (outer != 0), inner * scale, 0), outer, like)


def is_dominant(term: Array, other: Array, like: Value) -> bool:
    """Whether the rounding of `term` would spoil a result of the size of `other`, or of 1.

    Under a mask, `other` is the whole result. However small it is, it must keep 7 bits in f32.
    """
    is_masked = (np.abs(term) >= _LEAST_MASK) & (other != 0)
    size = np.maximum(np.abs(other), np.where(is_masked, np.minimum(64 * np.abs(other), 1), 1))
    most = _MOST_CANCELLED.get(element_of(like), 0) * size
    return bool((np.abs(term) > most).any())
