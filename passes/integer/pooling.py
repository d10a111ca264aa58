"""Lowerings of ops that take weighted averages of neighbours."""

from __future__ import annotations

import math
from typing import Any

from tosa_py.analysis.axes import compact
from tosa_py.analysis.windows import window_counts
from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.constants import Array, constant_shape
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC
from tosa_py.passes.integer.accumulators import Factor, convolve
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.contractions import linear_map
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, Result
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.plan import constant
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, ranked
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.rewrite.site import Decline

# How much finer than the pool's own steps the target's may be: rounding twice then costs less
# than one of them.
_FINEST_TARGET = 1.001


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
        ones = Factor(constant(op, 1, "i8", (*kernel, self.shape[3], 1)), compact(1), 0, 1, 1, 0.0)
        name, attributes["dilation"] = "tosa.depthwise_conv2d", (1, 1)
        total = convolve(op, name, attributes, data, ones, compact(0), of_sum, self.shape)
        return requantize(op, total, of_sum)

    def _counts(self) -> Array:
        """The number of elements in each window, without the padding."""
        if not any(ints_attr(self.op, "pad")):
            return compact(math.prod(ints_attr(self.op, "kernel")))
        if DYNAMIC in (*ranked(self.op.operands[0], self.op)[1:3], *self.shape[1:3]):
            raise Decline("it is padded, and its height or width is dynamic", op=self.op)
        return compact(window_counts(self.op))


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
