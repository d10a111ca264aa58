"""Integer convolutions and matmuls, with biases, and with 16-bit zero points moved out."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.forms.precision import LARGEST_BIAS
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.integer.arithmetic import combined
from tosa_py.passes.integer.arrays import largest, varies_only_along
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, limits
from tosa_py.passes.integer.plan import PlannedValue, constant
from tosa_py.passes.integer.planner import ranked
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.rewrite.site import Decline

# The axes of the weights that are the result's channels. A sum runs over the others.
CHANNEL_AXES = {
    "tosa.conv2d": (0,),
    "tosa.conv3d": (0,),
    "tosa.transpose_conv2d": (0,),
    "tosa.depthwise_conv2d": (2, 3),
    "tosa.matmul": (2,),
}


class Factor(NamedTuple):
    """An operand: real = (q - zero_point) / inverse_scale, for q in [low, high]."""

    node: PlannedValue
    inverse_scale: Array
    zero_point: int
    low: int
    high: int
    error: float

    @staticmethod
    def of(fixed: QuantizedValue) -> Factor:
        return Factor(fixed.node, fixed.inverse_scale, round(float(fixed.offset)), *fixed[3:])

    @property
    def max_abs(self) -> int:
        return max(abs(self.low - self.zero_point), abs(self.high - self.zero_point))

    def shifted(self, zero_point: float) -> Factor:
        """An integer op brings a zero point of its own."""
        return self._replace(zero_point=self.zero_point + int(zero_point))


def convolve(
    at: Op,
    name: str,
    attributes: dict[str, Any],
    data: Factor,
    weights: Factor,
    bias: Array,
    target: Encoding,
    shape: Shape,
) -> QuantizedValue:
    """The accumulator. Its bias holds what it can of the target's offset as well."""
    if weights.node.element != "i8":
        raise Decline("TOSA has no convolution with weights of more than 8 bits", op=at)
    axes, kernel_shape = CHANNEL_AXES[name], weights.node.shape
    channels = math.prod(kernel_shape[axis] for axis in axes)
    summed = tuple(axis for axis in range(len(kernel_shape)) if axis not in axes)
    count = math.prod(kernel_shape) // channels

    def per_channel(numbers: Array) -> Array:
        return compact(numbers.reshape((1,) * (len(shape) - 1) + (-1,)))

    def channel_sums(numbers: Array) -> Array:
        """Without expanding a splat."""
        numbers = numbers.reshape(numbers.shape or (1,) * len(kernel_shape))
        repeats = count // math.prod(numbers.shape[axis] for axis in summed)
        sums = numbers.sum(summed, np.int64) * repeats
        return per_channel(np.broadcast_to(sums, [kernel_shape[axis] for axis in axes]))

    stored = weights.node.numbers
    kernel = None if stored is None else stored.astype(np.int16) - weights.zero_point
    norm = compact(count * weights.max_abs) if kernel is None else channel_sums(np.abs(kernel))
    inverse_scale = weights.inverse_scale
    if inverse_scale.ndim and len(axes) > 1:
        inverse_scale = np.broadcast_to(inverse_scale, (1, 1, *kernel_shape[2:]))
    inverse_scale = data.inverse_scale * per_channel(inverse_scale)
    element = "i32" if data.node.element == "i8" else "i48"

    # With no bias, the accumulator is `real * inverse_scale + offset`.
    node, zero_point, offset = data.node, data.zero_point, -per_channel(bias) * inverse_scale
    surplus = compact(0)
    if element == "i48" and zero_point:
        if kernel is None:
            raise Decline("a 16-bit zero point can only be moved into constant weights", op=at)
        if name == "tosa.transpose_conv2d":
            surplus = zero_point * _spread_sums(at, np.broadcast_to(kernel, kernel_shape), node)
        else:
            surplus = zero_point * channel_sums(kernel)
            if "pad" in attributes and any(padding := tuple(attributes["pad"])):
                node = _padded(at, node, padding, zero_point)
                attributes = {**attributes, "pad": (0,) * len(padding)}
        zero_point = 0
    max_abs = norm * data.max_abs
    if largest(max_abs + np.abs(surplus)) > limits(element)[1] - 1:
        raise Decline(f"its sum could overflow {element}", op=at)
    addend = _bias(inverse_scale, offset + surplus, target)
    addend = np.where(
        largest(surplus) + max_abs + np.abs(addend) > LARGEST_BIAS[element], 0, addend
    )
    inputs = [
        node,
        weights.node,
        constant(at, np.broadcast_to(addend.ravel(), [channels]), element),
        constant(at, [zero_point], node.element),
        constant(at, [weights.zero_point], "i8"),
    ]
    total = PlannedValue(at, shape, element, name, inputs, {**attributes, "acc_type": element})
    error = data.error * largest(norm) + weights.error * count * (data.max_abs + data.error)
    middle = surplus + addend
    return QuantizedValue(
        total, inverse_scale, compact(offset + middle), middle - max_abs, middle + max_abs, error
    )


def _bias(inverse_scale: Array, offset: Array, target: Encoding) -> Array:
    """What to add to each channel so that a rescale has no offset left but a zero point."""
    goal = compact(0)
    if all(varies_only_along(each, -1) for each in (target.inverse_scale, target.offset)):
        kept = (target.zero_point or 0) if target.element == "i8" else 0
        ratio = target.inverse_scale / inverse_scale
        goal = (target.offset - kept) / np.where(ratio == 0, np.inf, ratio)
    wanted = np.rint(goal - offset)
    return compact(wanted if varies_only_along(wanted, -1) else 0)


def _padded(at: Op, node: PlannedValue, padding: tuple[int, ...], fill: int) -> PlannedValue:
    amounts = (0, 0, *padding, 0, 0)
    shape = tuple(
        dim if dim == DYNAMIC else dim + sum(amounts[2 * axis : 2 * axis + 2])
        for axis, dim in enumerate(node.shape)
    )
    inputs: list[Any] = [node, amounts, constant(at, [fill], node.element)]
    return PlannedValue(at, shape, node.element, "tosa.pad", inputs)


def _spread_sums(at: Op, kernel: Array, data: PlannedValue) -> Array:
    """What a transpose_conv2d gives for an input of ones. It differs from place to place."""
    sizes = ranked(at.result, at)[1:3]
    if DYNAMIC in (*sizes, *data.shape[1:3]):
        raise Decline("a 16-bit zero point needs a static height and width here", op=at)
    reaches = []
    for axis, size in enumerate(sizes):
        stride, start = ints_attr(at, "stride")[axis], ints_attr(at, "out_pad")[2 * axis]
        place = np.arange(size)[:, None] - start - np.arange(kernel.shape[axis + 1])
        reaches.append(
            (place % stride == 0) & (place >= 0) & (place // stride < data.shape[axis + 1])
        )
    sums = kernel.sum(3, np.int64)
    return compact(np.einsum("hy,wx,cyx->hwc", *reaches, sums, optimize=True)[None])


def matmul(at: Op, one: Factor, other: Factor, count: int, shape: Shape) -> QuantizedValue:
    inverse_scale = one.inverse_scale * other.inverse_scale
    error = count * (one.error * (other.max_abs + other.error) + other.error * one.max_abs)
    max_abs = count * one.max_abs * other.max_abs
    if one.node.element == other.node.element == "i8":
        if max_abs >= 2**31:
            raise Decline("its sum could overflow i32", op=at)
        zero_points = [constant(at, [each.zero_point], "i8") for each in (one, other)]
        node = PlannedValue(at, shape, "i32", "tosa.matmul", [one.node, other.node, *zero_points])
        return QuantizedValue(node, inverse_scale, compact(0), -max_abs, max_abs, error)
    # (a - y)(b - z) = ab - z sum(a) - y sum(b) + count y z
    one, other = _as_i16(at, one), _as_i16(at, other)
    y, z = one.zero_point, other.zero_point
    reaches = [max(-each.low, each.high) for each in (one, other)]
    max_abs = count * reaches[0] * reaches[1]
    if count >= 2**15:
        raise Decline("its sums could overflow", op=at)
    zero = constant(at, [0], "i16")
    node = PlannedValue(at, shape, "i48", "tosa.matmul", [one.node, other.node, zero, zero])
    total = QuantizedValue.whole(node, -max_abs, max_abs)
    if y or z:
        common = FINE / (max_abs + count * (abs(z) * reaches[0] + abs(y) * reaches[1]) + 1)
        total = _in_i32(at, total, common)
        for factor, axis, other_zero_point in ((one, 2, z), (other, 1, y)):
            if other_zero_point:
                term = _in_i32(at, _sum(at, factor, axis, count), common * other_zero_point)
                total = combined(at, "tosa.sub", total, term)
        total = total._replace(inverse_scale=compact(common))
    offset = -count * y * z * total.inverse_scale
    error = total.error + error * float(total.inverse_scale)
    return total._replace(
        inverse_scale=total.inverse_scale * inverse_scale, offset=offset, error=error
    )


def _as_i16(at: Op, factor: Factor) -> Factor:
    if factor.node.element == "i16":
        return factor
    node, inverse_scale, zero_point, low, high, error = factor
    node = requantize(
        at, QuantizedValue.whole(node, low, high, zero_point), Encoding.of(1, 0, "i16")
    ).node
    return Factor(node, inverse_scale, 0, low - zero_point, high - zero_point, error)


def _in_i32(at: Op, source: QuantizedValue, inverse_scale: float) -> QuantizedValue:
    node, error = requantize(at, source, Encoding.of(inverse_scale, 0, "i32"))
    max_abs = abs(inverse_scale) * float(source.max_abs) + error
    return QuantizedValue(node, compact(inverse_scale), compact(0), -max_abs, max_abs, error)


def _sum(at: Op, factor: Factor, axis: int, count: int) -> QuantizedValue:
    node = factor.node
    terms = _in_i32(at, QuantizedValue.whole(node, factor.low, factor.high), 1)
    shape = (*node.shape[:axis], 1, *node.shape[axis + 1 :])
    total = PlannedValue(at, shape, "i32", "tosa.reduce_sum", [terms.node], {"axis": axis})
    return terms._replace(node=total, low=terms.low * count, high=terms.high * count)
