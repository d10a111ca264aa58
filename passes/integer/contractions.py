"""Lowerings of convolutions and matmuls, on floats or already on integers."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.analysis.qdq.chains import is_float
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, element_of
from tosa_py.passes.integer.accumulators import CHANNEL_AXES, Factor, convolve, matmul
from tosa_py.passes.integer.arrays import permuted, varies_only_along
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result, limits
from tosa_py.passes.integer.info import UNDERFLOW, Rounding, ValueInfo
from tosa_py.passes.integer.plan import constant, elementwise, reshape, transpose
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, ranked
from tosa_py.passes.integer.rescaling import requantize, rescale
from tosa_py.rewrite.site import Decline

# Steps of the rest in one step of a 16-bit operand.
_REST = 2**12
_SWAP = (0, 2, 1)


class Contraction(Lowering):
    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.is_matmul = op.name == "tosa.matmul"
        self.data, self.weights = op.operands[0], op.operands[1]
        # The transpose passes may leave a linear layer's weights on the left.
        self.is_swapped = (
            self.is_matmul
            and self.data in planner.constants
            and self.weights not in planner.constants
        )
        if self.is_swapped:
            self.data, self.weights = self.weights, self.data
        self.axes = (1,) if self.is_swapped else CHANNEL_AXES[op.name]
        data = planner.info(self.data, op)
        weights = planner.info(self.weights, op)
        axes, shape = self.axes, ranked(self.weights, op)
        summed = [dim for axis, dim in enumerate(shape) if axis not in axes][self.is_matmul :]
        if DYNAMIC in summed or (DYNAMIC in shape and not self.is_matmul):
            raise Decline("the number of terms is dynamic, so the sum could overflow", op=op)
        if self.weights in planner.constants and weights.exact is None:
            raise Decline("its weights are not quantized", op=op)
        self.bias = compact(
            0 if self.is_matmul else planner.numbers(op.operands[2], op, "its bias")
        )
        self.shifts = [
            float(planner.numbers(op.operands[len(op.operands) + index], op, "a zero point"))
            for index in ((-1, -2) if self.is_swapped else (-2, -1))
        ]
        self.count = math.prod(summed)
        max_abs = self.count * math.prod(
            max(abs(each.low - shift), abs(each.high - shift))
            for each, shift in zip((data, weights), self.shifts, strict=True)
        )
        low, high = float(self.bias.min()) - max_abs, float(self.bias.max()) + max_abs
        exact = None
        terms = data.rounding.absolute * weights.max_abs + weights.rounding.absolute * data.max_abs
        rounding = Rounding(0.0, terms + UNDERFLOW).summed(op, self.count)
        if not is_float(element := element_of(op.result)):
            least, greatest = limits(element)
            # A sum that overflows is undefined in TOSA, so the model has none.
            low, high = max(low, least), min(high, greatest)
            exact = replace(Encoding.of(1, 0, element), low=int(low), high=int(high))
        self.info = ValueInfo(low, high, min(data.bits + 8, 24), exact, rounding)

    def lower(self, target: Encoding) -> Steps:
        weights = yield from self._weights()
        bias = compact(self.bias.reshape((1,) * (len(self.shape) - 1) + (-1,)))
        common = target if len(weights) == 1 else _for_parts(self.info)
        parts: list[Result] = []
        for each in weights:
            apply, wanted = partial(self._apply, each), common.before(1, -bias if parts else 0)
            parts.append((yield from linear_map(self, self.data, apply, wanted, bias)))
        return parts[0] if len(parts) == 1 else _added(self.op, parts, common, target)

    def _apply(self, weights: Factor, data: Factor, target: Encoding) -> Result:
        op = self.op
        data = data.shifted(self.shifts[0])
        if not self.is_matmul:
            attributes = attributes_of(op)
            attributes.pop("local_bound", None)
            total = convolve(op, op.name, attributes, data, weights, self.bias, target, self.shape)
            return requantize(op, total, target)
        if not self.is_swapped:
            return self._matmul(data, weights, target, self.shape)
        data, weights = (
            each._replace(
                node=transpose(op, each.node, _SWAP),
                inverse_scale=permuted(each.inverse_scale, _SWAP),
            )
            for each in (data, weights)
        )
        shape = tuple(self.shape[axis] for axis in _SWAP)
        result = self._matmul(data, weights, target.permuted(_SWAP), shape)
        return Result(transpose(op, result.node, _SWAP), result.error)

    def _matmul(self, data: Factor, weights: Factor, target: Encoding, shape: Shape) -> Result:
        op = self.op
        numbers, (_, depth, channels) = weights.node.numbers, weights.node.shape
        if (
            numbers is None
            or numbers.shape[:1] > (1,)
            or weights.node.element != "i8"
            or shape.count(DYNAMIC) > 1
        ):
            return requantize(op, matmul(op, data, weights, self.count, shape), target)
        # A linear layer. Only a convolution takes a bias, or 16 bits times 8.
        kernel = np.broadcast_to(numbers, (1, depth, channels)).T.reshape(channels, 1, 1, depth)
        weights = weights._replace(node=constant(op, kernel, "i8"))
        image = (*shape[:2], 1, channels)
        data = data._replace(node=reshape(op, data.node, (*image[:3], depth)))
        wanted = target.moved(lambda each: each[..., None, :] if each.ndim else each)
        assert wanted is not None
        window = {"pad": (0, 0, 0, 0), "stride": (1, 1), "dilation": (1, 1)}
        total = convolve(op, "tosa.conv2d", window, data, weights, self.bias, wanted, image)
        result = requantize(op, total, wanted)
        return Result(reshape(op, result.node, shape), result.error)

    def _weights(self) -> Generator[tuple[Value, Encoding], QuantizedValue, list[Factor]]:
        """Tensors whose sum is the weights; more than one if 8 bits cannot hold those."""
        info = self.planner.info(self.weights, self.op)
        exact, is_known = info.exact, self.weights in self.planner.constants
        if exact is not None and not varies_only_along(exact.inverse_scale, *self.axes):
            raise Decline(
                "its weights have a scale for each input, not for each output", op=self.op
            )
        fits = exact is not None and exact.zero_point is not None and exact.bits == 8
        if exact is None or exact.bits > 16 or (exact.is_uniform and (fits or not is_known)):
            whole = yield self.weights, info.with_zero_point()
            return [Factor.of(whole).shifted(self.shifts[1])]
        if fits:
            return [Factor.of((yield self.weights, exact))]
        # TOSA has 8-bit weights, with one zero point for all channels.
        centered = yield self.weights, Encoding.of(exact.inverse_scale, -self.shifts[1], "i32")
        numbers, inverse_scale = centered.node.numbers, exact.inverse_scale
        parts: list[Factor] = []
        if numbers is None:
            raise Decline("its weights need 16 bits or a zero point for each channel", op=self.op)
        while True:
            is_last = numbers.min() >= -128 and numbers.max() <= 127
            digits = numbers if is_last else (numbers + 64) % 128 - 64
            node = constant(self.op, digits, "i8", centered.node.shape)
            error = 0.0 if parts else centered.error
            parts.append(
                Factor(node, inverse_scale, 0, int(digits.min()), int(digits.max()), error)
            )
            if is_last:
                return parts
            numbers, inverse_scale = (numbers - digits) // 128, inverse_scale / 128


def linear_map(
    lowering: Lowering,
    input_: Value,
    apply: Callable[[Factor, Encoding], Result],
    target: Encoding,
    bias: Any = 0,
) -> Steps:
    """Apply an op that is linear but for `bias`, and takes at most 16 bits, to `input_`.

    If no Q came between, 16 bits may be too few. Then the op is applied to the rest as well.
    """
    op = lowering.op
    info = lowering.planner.info(input_, op)
    data = Factor.of((yield input_, info.with_zero_point()))
    result = apply(data, target)
    suffices = info.bits <= 8 if target.bits > 16 else result.error <= target.bits / 8 + 0.25
    if suffices or data.error < 1e-3:
        return result
    coarse = Encoding.of((2**15 - 2) / info.max_abs, 0, "i16")
    fine = Encoding.of(coarse.inverse_scale * _REST, 0, "i32")
    whole = yield input_, fine
    most = requantize(op, whole._replace(error=0.0), coarse).node
    most_in_fine = rescale(op, most, _REST, "i32")
    rest = rescale(op, elementwise(op, "tosa.sub", whole.node, most_in_fine), 1, "i16")
    common = _for_parts(lowering.info)
    one = apply(Factor(most, coarse.inverse_scale, 0, 1 - 2**15, 2**15 - 1, 0.0), common)
    other = apply(
        Factor(rest, fine.inverse_scale, 0, -_REST, _REST, whole.error), common.before(1, -bias)
    )
    return _added(op, [one, other], common, target)


def _for_parts(info: ValueInfo) -> Encoding:
    """For the parts of a sum. One part may be larger than the whole."""
    return replace(Encoding.of(FINE / 4 / info.max_abs, 0, "i32"), low=-FINE, high=FINE)


def _added(at: Op, parts: list[Result], common: Encoding, target: Encoding) -> Result:
    node = reduce(partial(elementwise, at, "tosa.add"), (each.node for each in parts))
    error = sum(each.error for each in parts)
    return requantize(
        at, QuantizedValue(node, common.inverse_scale, common.offset, -FINE, FINE, error), target
    )
