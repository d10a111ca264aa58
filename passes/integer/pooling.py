"""Lowerings of ops that take weighted averages of neighbours."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array, constant_shape
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.integer.accumulators import Factor, convolve
from tosa_py.passes.integer.arithmetic import ReduceSum
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.contractions import linear_map
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, Result
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.plan import constant, transpose
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, ranked
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.rewrite.site import Decline

# How much finer than the pool's own steps the target's may be: rounding twice then costs less
# than one of them.
_FINEST_TARGET = 1.001
# The specification's level 8K allows no larger.
_LARGEST_KERNEL = 8192


def _averaged(op: Op, source: ValueInfo) -> ValueInfo:
    return ValueInfo(source.low, source.high, source.bits, None, source.rounding.summed(op, 1))


class AveragePool(Lowering):
    """An integer `avg_pool2d` rounds to its input's steps. Where those are too coarse, 8 bits are
    widened to 16, and 16 bits are summed by a depthwise convolution."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.source = planner.info(op.operands[0], op)
        self.info = _averaged(op, self.source)

    def lower(self, target: Encoding) -> Steps:
        op, own = self.op, self.source.narrow()
        count = math.prod(ints_attr(op, "kernel"))
        if own.bits == 8 and largest(target.inverse_scale / own.inverse_scale) > _FINEST_TARGET:
            own = own.widened()
        if largest(target.inverse_scale / own.inverse_scale) > _FINEST_TARGET or count >= 2**16:
            return (yield from linear_map(self, op.operands[0], self._by_convolution, target))
        source = yield op.operands[0], own
        # The average of the integers is that of the reals, whatever the zero point.
        zero = constant(op, [own.zero_point or 0 if own.bits == 8 else 0], own.element)
        node = self.like([source.node, zero, zero], own.element, acc_type="i32")
        return requantize(op, source._replace(node=node, error=source.error + 0.5001), target)

    def _by_convolution(self, data: Factor, target: Encoding) -> Result:
        op, kernel = self.op, ints_attr(self.op, "kernel")
        if self.shape[3] == DYNAMIC:
            raise Decline("the number of channels is dynamic", op=op)
        attributes = {name: ints_attr(op, name) for name in ("pad", "stride")}
        if target.bits > 16 and any(attributes["pad"]):
            # The bound on a whole window's sum, divided as for a corner, could overflow.
            ends = [
                (each - data.zero_point) / float(data.inverse_scale)
                for each in (data.low, data.high)
            ]
            target = target.only(*ends)
        of_sum = target.before(1 / self._counts(), 0)
        return _window_sums(op, data, kernel, attributes, of_sum, self.shape)

    def _counts(self) -> Array:
        """The number of elements in each window, without the padding."""
        kernel, stride, pad = (ints_attr(self.op, name) for name in ("kernel", "stride", "pad"))
        if not any(pad):
            return compact(math.prod(kernel))
        sizes = ranked(self.op.operands[0], self.op)[1:3]
        if DYNAMIC in (*sizes, *self.shape[1:3]):
            raise Decline("it is padded, and its height or width is dynamic", op=self.op)
        counts = []
        for axis, size in enumerate(sizes):
            starts = np.arange(self.shape[axis + 1]) * stride[axis] - pad[2 * axis]
            counts.append(np.minimum(starts + kernel[axis], size) - np.maximum(starts, 0))
        return compact(np.outer(*counts)[None, :, :, None])


def reduce_sum(planner: Planner, op: Op) -> Lowering:
    inner = planner.lowerings.get(op.operands[0])
    if isinstance(inner, ReduceSum):
        axes = sorted({scalar_attr(each, "axis") for each in (inner.op, op)})
        input_ = inner.op.operands[0]
        shape, info = ranked(input_, op), planner.info(input_, op)
        is_static = DYNAMIC not in (*shape[1:], *ranked(op.result, op)[1:])
        is_image = is_static and len(shape) == 4 and len(axes) == 2 and axes[0] > 0
        if is_image and info.is_narrow and max(shape[axis] for axis in axes) <= _LARGEST_KERNEL:
            return ImageSum(planner, op, input_, axes)
    return ReduceSum(planner, op)


class ImageSum(Lowering):
    """Two `reduce_sum`s over an image, as one depthwise convolution with weights of 1.

    An Ethos-U sums along the last axis only, and transposing for that tripled MobileNetV2's cycles.
    """

    def __init__(self, planner: Planner, op: Op, input_: Value, axes: list[int]) -> None:
        super().__init__(planner, op)
        self.input, self.source = input_, planner.info(input_, op)
        self.order = (0, *axes, 6 - sum(axes))
        self.info = ReduceSum(planner, op).info

    def lower(self, target: Encoding) -> Steps:
        op = self.op
        data = Factor.of((yield self.input, self.source.with_zero_point()))
        image = transpose(op, data.node, self.order)
        wanted = target.permuted(self.order)
        attributes = {"pad": (0, 0, 0, 0), "stride": (1, 1)}
        shape = tuple(self.shape[axis] for axis in self.order)
        total = _window_sums(
            op, data._replace(node=image), image.shape[1:3], attributes, wanted, shape
        )
        return Result(transpose(op, total.node, np.argsort(self.order).tolist()), total.error)


def _window_sums(
    at: Op, data: Factor, kernel: Shape, attributes: dict[str, Any], target: Encoding, shape: Shape
) -> Result:
    ones = Factor(constant(at, 1, "i8", (*kernel, shape[3], 1)), compact(1), 0, 1, 1, 0.0)
    name, attributes = "tosa.depthwise_conv2d", {**attributes, "dilation": (1, 1)}
    return requantize(
        at, convolve(at, name, attributes, data, ones, compact(0), target, shape), target
    )


class Bilinear(Lowering):
    """On integers, `resize` leaves its result multiplied by the numerators of its scale."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        scale = constant_shape(op.operands[1])
        if not scale:
            raise Decline("its scale is not constant", op=op)
        self.factor = scale[0] * scale[2]
        self.source: ValueInfo = planner.info(op.operands[0], op)
        self.info = _averaged(op, self.source)

    def lower(self, target: Encoding) -> Steps:
        source = yield self.op.operands[0], self.source.narrow()
        node = self.like([source.node], "i32" if source.node.element == "i8" else "i48")
        scaled: list[Any] = [each * self.factor for each in source[1:]]
        return requantize(self.op, QuantizedValue(node, *scaled), target)
