"""Rules for convolutions and matmuls, on floats or already on integers."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, element_of
from tosa_py.passes.qdq.chains import is_float
from tosa_py.passes.qdq.integer.accumulators import CHANNEL_AXES, Factor, convolve, matmul
from tosa_py.passes.qdq.integer.arrays import compact, varies_only_along
from tosa_py.passes.qdq.integer.encoding import FINE, Encoding, Fixed, Result, limits
from tosa_py.passes.qdq.integer.plan import Declined, constant, elementwise, reshape
from tosa_py.passes.qdq.integer.rescaling import requantize, rescale
from tosa_py.passes.qdq.integer.rules import Facts, Graph, Rule, Steps, ranked

PRODUCTS = frozenset(CHANNEL_AXES)
# Steps of the rest in one step of a 16-bit operand.
_REST = 2**12


class SumOfProducts(Rule):
    def __init__(self, graph: Graph, op: Op) -> None:
        super().__init__(graph, op)
        self.is_matmul = op.name == "tosa.matmul"
        self.data, self.weights = op.operands[0], op.operands[1]
        data = graph.facts(self.data, op)
        weights = graph.facts(self.weights, op)
        axes, shape = CHANNEL_AXES[op.name], ranked(self.weights, op)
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
        weights = yield from self._weights()
        bias = compact(self.bias.reshape((1,) * (len(self.shape) - 1) + (-1,)))
        return (yield from linear_map(self, partial(self._apply, weights), target, bias))

    def _apply(self, weights: Factor, data: Factor, target: Encoding) -> Result:
        op = self.op
        data = data.shifted(self.shifts[0])
        if not self.is_matmul:
            attributes = attributes_of(op)
            attributes.pop("local_bound", None)
            total = convolve(op, op.name, attributes, data, weights, self.bias, target, self.shape)
            return requantize(op, total, target)
        numbers, (_, depth, channels) = weights.node.numbers, weights.node.shape
        if (
            numbers is None
            or numbers.shape[:1] > (1,)
            or weights.node.element != "i8"
            or self.shape[:2].count(DYNAMIC) > 1
        ):
            return requantize(op, matmul(op, data, weights, self.count), target)
        # A linear layer. Only a convolution takes a bias, or 16 bits times 8.
        kernel = np.broadcast_to(numbers, (1, depth, channels)).T.reshape(channels, 1, 1, depth)
        weights = weights._replace(node=constant(op, kernel, "i8"))
        shape = (*self.shape[:2], 1, channels)
        data = data._replace(node=reshape(op, data.node, (*shape[:3], depth)))
        wanted = target.moved(lambda each: each[..., None, :] if each.ndim else each)
        assert wanted is not None
        window = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1)}
        total = convolve(op, "tosa.conv2d", window, data, weights, self.bias, wanted, shape)
        result = requantize(op, total, wanted)
        return Result(reshape(op, result.node, self.shape), result.error)

    def _weights(self) -> Generator[tuple[Value, Encoding], Fixed, Factor]:
        facts = self.graph.facts(self.weights, self.op)
        exact = facts.exact
        if exact is None or exact.is_uniform or exact.bits > 16:
            return Factor.of((yield self.weights, facts.with_zero_point())).shifted(self.shifts[1])
        if not varies_only_along(exact.gain, *CHANNEL_AXES[self.op.name]):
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
        return Factor(node, exact.gain, lift, -128, 127, centered.error)


def linear_map(
    rule: Rule,
    apply: Callable[[Factor, Encoding], Result],
    target: Encoding,
    bias: Any = 0,
) -> Steps:
    """Apply an op that is linear but for `bias`, and takes at most 16 bits, to its first operand.

    If no Q came between, 16 bits may be too few. Then the op is applied to the rest as well.
    """
    op, input_ = rule.op, rule.op.operands[0]
    facts = rule.graph.facts(input_, op)
    data = Factor.of((yield input_, facts.with_zero_point()))
    result = apply(data, target)
    suffices = facts.bits <= 8 if target.bits > 16 else result.error <= target.bits / 8 + 0.25
    if suffices or data.error < 1e-3:
        return result
    coarse = Encoding.of((2**15 - 2) / facts.reach, 0, "i16")
    fine = Encoding.of(coarse.gain * _REST, 0, "i32")
    whole = yield input_, fine
    most = requantize(op, whole._replace(error=0.0), coarse).node
    most_in_fine = rescale(op, most, _REST, "i32")
    rest = rescale(op, elementwise(op, "tosa.sub", whole.node, most_in_fine), 1, "i16")
    common = Encoding.of(FINE / 2 / rule.facts.reach, 0, "i32")
    common = replace(common, low=-FINE, high=FINE)
    one = apply(Factor(most, coarse.gain, 0, 1 - 2**15, 2**15 - 1, 0.0), common)
    other = apply(Factor(rest, fine.gain, 0, -_REST, _REST, whole.error), common.before(1, -bias))
    node = elementwise(op, "tosa.add", one.node, other.node)
    total = Fixed(node, common.gain, common.offset, -FINE, FINE, one.error + other.error)
    return requantize(op, total, target)
