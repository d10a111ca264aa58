"""Rules for convolutions and matmuls, on floats or already on integers."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.attributes import attributes_of, ints_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, element_of
from tosa_py.passes.qdq.chains import is_float
from tosa_py.passes.qdq.integer.arithmetic import combined
from tosa_py.passes.qdq.integer.arrays import compact, largest, varies_only_along
from tosa_py.passes.qdq.integer.encoding import FINE, Encoding, Fixed, Result, limits
from tosa_py.passes.qdq.integer.plan import Declined, Node, constant, reshape
from tosa_py.passes.qdq.integer.rescaling import requantize
from tosa_py.passes.qdq.integer.rules import Facts, Graph, Rule, Steps, ranked

# The axes of the weights that are the result's channels. A sum runs over the others.
_CHANNEL_AXES = {
    "tosa.conv2d": (0,),
    "tosa.conv3d": (0,),
    "tosa.transpose_conv2d": (0,),
    "tosa.depthwise_conv2d": (2, 3),
    "tosa.matmul": (2,),
}
PRODUCTS = frozenset(_CHANNEL_AXES)
# An i48 accumulator is kept to the 40 bits that an Ethos-U has for its bias.
_LARGEST_BIAS = {"i32": 2**31 - 2, "i48": 2**39 - 1}


class Factor(NamedTuple):
    """An operand: real = (q - zero_point) / gain, and |q - zero_point| <= reach."""

    node: Node
    gain: Array
    zero_point: int
    reach: float
    error: float

    @staticmethod
    def of(fixed: Fixed) -> Factor:
        zero_point = round(float(fixed.offset))
        reach = max(abs(fixed.low - zero_point), abs(fixed.high - zero_point))
        return Factor(fixed.node, fixed.gain, zero_point, reach, fixed.error)


class SumOfProducts(Rule):
    def __init__(self, graph: Graph, op: Op) -> None:
        super().__init__(graph, op)
        self.is_matmul = op.name == "tosa.matmul"
        self.data, self.weights = op.operands[0], op.operands[1]
        data = graph.facts(self.data, op)
        weights = graph.facts(self.weights, op)
        axes, shape = _CHANNEL_AXES[op.name], ranked(self.weights, op)
        summed = [dim for axis, dim in enumerate(shape) if axis not in axes][self.is_matmul :]
        if DYNAMIC in summed or (DYNAMIC in shape and not self.is_matmul):
            raise Declined(op, "the number of terms is dynamic, so the sum could overflow")
        if self.weights in graph.constants and weights.exact is None:
            raise Declined(op, "its weights are not quantized")
        self.bias = compact(0 if self.is_matmul else graph.numbers(op.operands[2], op, "its bias"))
        self.shifts = [
            float(graph.numbers(op.operands[len(op.operands) + index], op, "a zero point"))
            for index in (-2, -1)
        ]
        self.count = math.prod(summed)
        reach = self.count * math.prod(
            max(abs(each.low - shift), abs(each.high - shift))
            for each, shift in zip((data, weights), self.shifts, strict=True)
        )
        low, high = float(self.bias.min()) - reach, float(self.bias.max()) + reach
        exact = None
        if not is_float(element := element_of(op.result)):
            least, greatest = limits(element)
            # A sum that overflows is undefined in TOSA, so the model has none.
            low, high = max(low, least), min(high, greatest)
            exact = replace(Encoding.of(1, 0, element), low=int(low), high=int(high))
        self.facts = Facts(low, high, min(data.bits + 8, 24), exact)

    def lower(self, target: Encoding) -> Steps:
        data = yield from self._factor(0)
        weights = yield from self._weights()
        if not self.is_matmul:
            attributes = attributes_of(self.op)
            attributes.pop("local_bound", None)
            total = convolve(self.op, self.op.name, attributes, data, weights, self.bias, target)
            return requantize(self.op, total, target)
        numbers, (_, depth, channels) = weights.node.numbers, weights.node.shape
        if (
            numbers is None
            or numbers.shape[:1] > (1,)
            or weights.node.element != "i8"
            or self.shape[:2].count(DYNAMIC) > 1
        ):
            return requantize(self.op, _matmul(self.op, data, weights, self.count), target)
        # A linear layer. Only a convolution takes a bias, or 16 bits times 8.
        kernel = np.broadcast_to(numbers, (1, depth, channels)).T.reshape(channels, 1, 1, depth)
        weights = weights._replace(node=constant(self.op, kernel, "i8"))
        rows = (*self.shape[:2], 1)
        data = data._replace(node=reshape(self.op, data.node, (*rows, depth)))
        wanted = target.moved(lambda each: each[..., None, :] if each.ndim else each)
        assert wanted is not None
        attributes = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1)}
        shape = (*rows, channels)
        total = convolve(
            self.op, "tosa.conv2d", attributes, data, weights, self.bias, wanted, shape
        )
        result = requantize(self.op, total, wanted)
        return Result(reshape(self.op, result.node, self.shape), result.error)

    def _factor(self, index: int) -> Generator[tuple[Value, Encoding], Fixed, Factor]:
        value = self.op.operands[index]
        fixed = yield value, self.graph.facts(value, self.op).with_zero_point()
        # An integer op has a zero point of its own.
        return Factor.of(fixed._replace(offset=fixed.offset + self.shifts[index]))

    def _weights(self) -> Generator[tuple[Value, Encoding], Fixed, Factor]:
        exact = self.graph.facts(self.weights, self.op).exact
        if exact is None or exact.is_uniform or exact.bits > 16:
            return (yield from self._factor(1))
        if not varies_only_along(exact.gain, *_CHANNEL_AXES[self.op.name]):
            raise Declined(self.op, "its weights have a scale for each input, not for each output")
        if exact.zero_point is not None:
            return Factor.of((yield self.weights, exact))
        # TOSA has one zero point for all channels.
        centered = yield self.weights, Encoding.of(exact.gain, 0, "i32")
        numbers = centered.node.numbers
        if numbers is None or numbers.max() - numbers.min() > 255:
            raise Declined(self.op, "its weights need a zero point for each channel")
        lift = int(np.clip(0, -128 - numbers.min(), 127 - numbers.max()))
        node = constant(self.op, numbers + lift, "i8", centered.node.shape)
        return Factor(node, exact.gain, lift, largest(numbers), centered.error)


def convolve(
    at: Op,
    name: str,
    attributes: dict[str, Any],
    data: Factor,
    weights: Factor,
    bias: Array,
    target: Encoding,
    shape: Shape | None = None,
) -> Fixed:
    """The accumulator. Its bias holds what it can of the target's offset as well."""
    if weights.node.element != "i8":
        raise Declined(at, "TOSA has no convolution with weights of more than 8 bits")
    shape = shape or ranked(at.result, at)
    axes, kernel_shape = _CHANNEL_AXES[name], weights.node.shape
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
    norm = compact(count * weights.reach) if kernel is None else channel_sums(np.abs(kernel))
    gain = weights.gain
    if gain.ndim and len(axes) > 1:
        gain = np.broadcast_to(gain, (1, 1, *kernel_shape[2:]))
    gain = data.gain * per_channel(gain)
    element = "i32" if data.node.element == "i8" else "i48"

    # With no bias, the accumulator is `real * gain + offset`.
    node, zero_point, offset = data.node, data.zero_point, -per_channel(bias) * gain
    surplus = compact(0)
    if element == "i48" and zero_point:
        if kernel is None:
            raise Declined(at, "a 16-bit zero point can only be moved into constant weights")
        if name == "tosa.transpose_conv2d":
            surplus = zero_point * _spread_sums(at, np.broadcast_to(kernel, kernel_shape), node)
        else:
            surplus = zero_point * channel_sums(kernel)
            if "pad" in attributes and any(padding := tuple(attributes["pad"])):
                node = _padded(at, node, padding, zero_point)
                attributes = {**attributes, "pad": (0,) * len(padding)}
        zero_point = 0
    reach = norm * data.reach
    if largest(reach + np.abs(surplus)) > limits(element)[1] - 1:
        raise Declined(at, f"its sum could overflow {element}")
    addend = _bias(gain, offset + surplus, target)
    addend = np.where(largest(surplus) + reach + np.abs(addend) > _LARGEST_BIAS[element], 0, addend)
    inputs = [
        node,
        weights.node,
        constant(at, np.broadcast_to(addend.ravel(), [channels]), element),
        constant(at, [zero_point], node.element),
        constant(at, [weights.zero_point], "i8"),
    ]
    total = Node(at, shape, element, name, inputs, {**attributes, "acc_type": element})
    error = data.error * largest(norm) + weights.error * count * (data.reach + data.error)
    middle = surplus + addend
    return Fixed(total, gain, compact(offset + middle), middle - reach, middle + reach, error)


def _bias(gain: Array, offset: Array, target: Encoding) -> Array:
    """What to add to each channel so that a rescale has no offset left but a zero point."""
    goal = compact(0)
    if all(varies_only_along(each, -1) for each in (target.gain, target.offset)):
        kept = (target.zero_point or 0) if target.element == "i8" else 0
        ratio = target.gain / gain
        goal = (target.offset - kept) / np.where(ratio == 0, np.inf, ratio)
    wanted = np.rint(goal - offset)
    return compact(wanted if varies_only_along(wanted, -1) else 0)


def _padded(at: Op, node: Node, padding: tuple[int, ...], fill: int) -> Node:
    amounts = (0, 0, *padding, 0, 0)
    shape = tuple(
        dim if dim == DYNAMIC else dim + sum(amounts[2 * axis : 2 * axis + 2])
        for axis, dim in enumerate(node.shape)
    )
    inputs: list[Any] = [node, amounts, constant(at, [fill], node.element)]
    return Node(at, shape, node.element, "tosa.pad", inputs)


def _spread_sums(at: Op, kernel: Array, data: Node) -> Array:
    """What a transpose_conv2d gives for an input of ones. It differs from place to place."""
    sizes = ranked(at.result, at)[1:3]
    if DYNAMIC in (*sizes, *data.shape[1:3]):
        raise Declined(at, "a 16-bit zero point needs a static height and width here")
    reaches = []
    for axis, size in enumerate(sizes):
        stride, start = ints_attr(at, "stride")[axis], ints_attr(at, "out_pad")[2 * axis]
        place = np.arange(size)[:, None] - start - np.arange(kernel.shape[axis + 1])
        reaches.append(
            (place % stride == 0) & (place >= 0) & (place // stride < data.shape[axis + 1])
        )
    sums = kernel.sum(3, np.int64)
    return compact(np.einsum("hy,wx,cyx->hwc", *reaches, sums, optimize=True)[None])


def _matmul(at: Op, one: Factor, other: Factor, count: int) -> Fixed:
    shape, gain = ranked(at.result, at), one.gain * other.gain
    error = count * (one.error * (other.reach + other.error) + other.error * one.reach)
    reach = count * one.reach * other.reach
    if one.node.element == other.node.element == "i8":
        if reach >= 2**31:
            raise Declined(at, "its sum could overflow i32")
        zero_points = [constant(at, [each.zero_point], "i8") for each in (one, other)]
        node = Node(at, shape, "i32", "tosa.matmul", [one.node, other.node, *zero_points])
        return Fixed(node, gain, compact(0), -reach, reach, error)
    # (a - y)(b - z) = ab - z sum(a) - y sum(b) + count y z
    one, other = _as_i16(at, one), _as_i16(at, other)
    y, z = one.zero_point, other.zero_point
    reaches = [min(each.reach + abs(each.zero_point), 2**15) for each in (one, other)]
    reach = count * reaches[0] * reaches[1]
    if count >= 2**15:
        raise Declined(at, "its sums could overflow")
    zero = constant(at, [0], "i16")
    node = Node(at, shape, "i48", "tosa.matmul", [one.node, other.node, zero, zero])
    total = Fixed(node, compact(1), compact(0), -reach, reach, 0.0)
    if y or z:
        common = FINE / (reach + count * (abs(z) * reaches[0] + abs(y) * reaches[1]) + 1)
        total = _in_i32(at, total, common)
        for factor, axis, other_zero_point in ((one, 2, z), (other, 1, y)):
            if other_zero_point:
                term = _in_i32(at, _sum(at, factor.node, axis, count), common * other_zero_point)
                total = combined(at, "tosa.sub", total, term)
        total = total._replace(gain=compact(common))
    offset = -count * y * z * total.gain
    error = total.error + error * float(total.gain)
    return total._replace(gain=total.gain * gain, offset=offset, error=error)


def _as_i16(at: Op, factor: Factor) -> Factor:
    if factor.node.element == "i16":
        return factor
    source = Fixed(factor.node, compact(1), compact(factor.zero_point), -128, 127, 0.0)
    return factor._replace(node=requantize(at, source, Encoding.of(1, 0, "i16")).node, zero_point=0)


def _in_i32(at: Op, source: Fixed, gain: float) -> Fixed:
    node, error = requantize(at, source, Encoding.of(gain, 0, "i32"))
    reach = abs(gain) * float(source.reach) + error
    return Fixed(node, compact(gain), compact(0), -reach, reach, error)


def _sum(at: Op, node: Node, axis: int, count: int) -> Fixed:
    terms = _in_i32(at, Fixed(node, compact(1), compact(0), -(2**15), 2**15 - 1, 0.0), 1)
    shape = (*node.shape[:axis], 1, *node.shape[axis + 1 :])
    total = Node(at, shape, "i32", "tosa.reduce_sum", [terms.node], {"axis": axis})
    return terms._replace(node=total, low=terms.low * count, high=terms.high * count)
