"""What softmax and the norms share: a tensor as rows, and sums of more than 31 bits."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.integer.encoding import Encoding
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.movement import moved
from tosa_py.passes.integer.plan import PlannedValue, elementwise, reshape, transpose, with_number
from tosa_py.passes.integer.planner import Lowering, Planner
from tosa_py.passes.integer.rescaling import rescale
from tosa_py.rewrite.site import Decline

# The sum of a longer row would keep too few bits for any result.
_LONGEST_ROW = 2**18


class RowLowering(Lowering):
    """A layer that combines the elements along `axes` of `shape`, a reshape of its result."""

    #: Whether the float ops give NaN for some row.
    may_be_nan = False

    def __init__(
        self, planner: Planner, op: Op, moves: Sequence[Op], shape: Shape, axes: Sequence[int]
    ) -> None:
        super().__init__(planner, op)
        if any(shape[axis] == DYNAMIC for axis in axes):
            raise Decline("the length of its rows is dynamic, so their sums could overflow", op=op)
        self._moves, self._grouped = moves, shape
        self.length = math.prod(shape[axis] for axis in axes)
        if self.length > _LONGEST_ROW:
            raise Decline(f"its rows are longer than {_LONGEST_ROW:,}", op=op)
        before = [axis for axis in range(axes[-1]) if axis not in axes]
        after = range(axes[-1] + 1, len(shape))
        self._order, self.axis = (*before, *axes, *after), len(before)
        self._rows = (*(shape[i] for i in before), self.length, *(shape[i] for i in after))
        if self._rows.count(DYNAMIC) > 1 and self._rows != self.shape:
            raise Decline("it has more than one dynamic size", op=op)

    def as_rows(self, node: PlannedValue) -> PlannedValue:
        """The layer's input, with each row along `self.axis`."""
        grouped = reshape(self.op, moved(self.op, node, self._moves), self._grouped)
        return reshape(self.op, transpose(self.op, grouped, self._order), self._rows)

    def as_result(self, node: PlannedValue) -> PlannedValue:
        node = reshape(self.op, node, tuple(self._grouped[axis] for axis in self._order))
        node = transpose(self.op, node, np.argsort(self._order).tolist())
        return reshape(self.op, node, self.shape)

    def reduced(self, name: str, node: PlannedValue) -> PlannedValue:
        shape = (*node.shape[: self.axis], 1, *node.shape[self.axis + 1 :])
        return PlannedValue(self.op, shape, node.element, name, [node], {"axis": self.axis})

    def wide_sum(self, terms: PlannedValue, bits: int) -> tuple[PlannedValue, float]:
        """The sum of terms below 2**30, over 2**bits, and its error."""
        op, high = self.op, rescale(self.op, terms, 2.0**-bits, "i32")
        low = elementwise(op, "tosa.sub", terms, with_number(op, "tosa.mul", high, 2**bits))
        # In a very long row even the remainders must be rounded for their sum to fit i32.
        drop, error = max(0, (self.length << bits - 1).bit_length() - 31), 0.5
        if drop:
            low = rescale(op, low, 2.0**-drop, "i32")
            error += self.length * 2.0 ** (drop - 1 - bits)
        carry = rescale(op, self.reduced("tosa.reduce_sum", low), 2.0 ** (drop - bits), "i32")
        return elementwise(op, "tosa.add", self.reduced("tosa.reduce_sum", high), carry), error


def aim(info: ValueInfo, target: Encoding) -> float:
    """The error in steps, before the last rounding, at which more ops are not worth their cost."""
    low, high = target.span(info.low, info.high)
    return 0.75 if target.bits == 8 else max((high - low) / 4000, 0.75)


def layer_tolerance(info: ValueInfo, target: Encoding) -> float:
    """Two steps, or a thousandth of the result's range if that is more."""
    low, high = target.span(info.low, info.high)
    return max(2.45, (high - low) / 1000 - 0.55)


def in_i32(info: ValueInfo, max_abs: float, limit: float) -> Encoding:
    """The finest encoding that keeps `max_abs` below `limit`, with whole steps if that fits."""
    inverse_scale = limit / max_abs
    if info.is_narrow and (own := float(info.narrow().inverse_scale)) <= inverse_scale:
        inverse_scale = own * 2.0 ** math.floor(math.log2(inverse_scale / own))
    return Encoding.of(inverse_scale, 0, "i32")
