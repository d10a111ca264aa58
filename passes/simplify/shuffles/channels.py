"""What one op does with the channels of one of its tensors.

Any run of axes can be the channels. A *move* only picks and joins them. Another op may have an
*index* that runs over them, as in an einsum: c in `y[n, o] = sum(x[n, c] * w[o, c])`. The op
gives the same numbers in any order of c, as long as all tensors with that index share the order.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import moved_together
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array, constant_shape
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS, ELEMENTWISE_OPS, REDUCTION_OPS
from tosa_py.ir.types import (
    Shape,
    element_of,
    is_block_quantized,
    is_float,
    quantized_axis,
    shape_of,
)

#: A port is an operand's number, or this.
RESULT = -1
#: A plan has a number for each channel of each value.
MOST_CHANNELS = 1 << 15

# How many operands broadcast against the result. The others are zero points, shifts and tables.
_POINTWISE = {
    **dict.fromkeys(ELEMENTWISE_OPS, 3),
    **dict.fromkeys(("tosa.negate", "tosa.cast", "tosa.table", "tosa.identity"), 1),
    **dict.fromkeys(("tosa.rescale", "quant.qcast", "quant.dcast", "quant.scast"), 1),
    "tosa.mul": 2,
}
_WINDOWS = ("tosa.avg_pool2d", "tosa.max_pool2d", "tosa.resize")
_ALONG_AXES = ("tosa.slice", "tosa.pad", "tosa.tile", "tosa.reverse", "tosa.concat")


class Channels(NamedTuple):
    """Where they are in a tensor: as the middle axis of (outer, channels, inner)."""

    outer: int
    inner: int

    @staticmethod
    def at(shape: Shape, first: int, last: int) -> Channels:
        return Channels(math.prod(shape[:first]), math.prod(shape[last + 1 :]))

    def shape_in(self, value: Value) -> Shape:
        count = math.prod(plain_shape(value)) // (self.outer * self.inner)
        return self.outer, count, self.inner

    def count_in(self, value: Value) -> int:
        return self.shape_in(value)[1]

    def axes_in(self, shape: Shape) -> range:
        """Empty if they are a part of an axis, or just one channel."""
        long = [axis for axis, dim in enumerate(shape) if dim > 1]
        firsts = [axis for axis in long if math.prod(shape[:axis]) == self.outer]
        lasts = [axis for axis in long if math.prod(shape[axis + 1 :]) == self.inner]
        return range(firsts[0], lasts[0] + 1) if firsts and lasts else range(0)


#: The ports that an index runs over. Without the result, the op sums over it.
Index = dict[int, Channels]


class Move(NamedTuple):
    inputs: list[Value]
    #: For each channel of the result, its number among those of all inputs.
    picks: Array


def plain_shape(value: Value) -> Shape:
    """The shape of a static tensor with no encoding and no blocks of scales; else ()."""
    shape = shape_of(value)
    if not shape or min(shape) < 1 or value.type.encoding is not None:  # type: ignore[attr-defined]
        return ()
    return () if is_block_quantized(element_of(value)) else shape


def at_port(op: Op, port: int) -> Value:
    return op.result if port == RESULT else op.operands[port]


def shuffled_by(transpose: Op) -> Channels | None:
    """The axes from the first that it moves to the last; None if it moves no element."""
    shape = plain_shape(transpose.operands[0])
    order = [axis for run in moved_together(shape, ints_attr(transpose, "perms")) for axis in run]
    moved = [axis for axis, old in zip(order, sorted(order), strict=True) if axis != old]
    return Channels.at(shape, min(moved), max(moved)) if moved else None


def as_move(op: Op, channels: Channels) -> Move | None:
    """None if the op does more than pick and join these channels."""
    if op.name not in ("tosa.reshape", "tosa.transpose", "tosa.slice", "tosa.concat"):
        return None
    inputs = operands(op) if op.name == "tosa.concat" else [op.operands[0]]
    element, shape = element_of(op.result), plain_shape(inputs[0])
    if not all(plain_shape(each) and element_of(each) == element for each in (*inputs, op.result)):
        return None
    counts = map(channels.count_in, (*inputs, op.result))
    if quantized_axis(element) is not None or max(counts) > MOST_CHANNELS:
        return None
    picks = np.arange(channels.count_in(op.result))
    if op.name == "tosa.concat":
        axis = scalar_attr(op, "axis")
        return Move(inputs, picks) if Channels.at(shape, axis, axis) == channels else None
    if op.name == "tosa.slice":
        axes, start = channels.axes_in(shape), constant_shape(op.operands[1])
        if len(axes) != 1 or start is None:
            return None
        axis, after = axes[0], plain_shape(op.result)
        fits = 0 <= start[axis] <= shape[axis] - after[axis] and sum(map(abs, start)) == start[axis]
        is_along = fits and Channels.at(after, axis, axis) == channels
        return Move(inputs, picks + start[axis]) if is_along else None
    moved = shuffled_by(op) if op.name == "tosa.transpose" else None
    if moved is None:
        return Move(inputs, picks)
    if moved.outer % channels.outer or moved.inner % channels.inner:
        return None
    # The other axes count as 1, so the array is no larger than the channels.
    axes = moved.axes_in(shape)
    dims = [dim if axis in axes else 1 for axis, dim in enumerate(shape)]
    order = np.arange(math.prod(dims)).reshape(dims).transpose(ints_attr(op, "perms")).ravel()
    picks = picks.reshape(moved.outer // channels.outer, len(order), -1)
    return Move(inputs, picks[:, order].ravel())


def index_over(op: Op, port: int, channels: Channels) -> Index | None:
    """The op's index that runs over these channels of the port, if it has one."""
    if not op.name.startswith(("tosa.", "quant.")) or len(op.results) != 1:
        return None
    own = plain_shape(at_port(op, port))
    axes = channels.axes_in(own)
    if op.name in _POINTWISE:
        starts = _pointwise(op, port, axes) if axes else None
    else:
        found = _indices(op) if len(axes) == 1 and plain_shape(op.result) else []
        starts = next((each for each in found if each.get(port) == axes[0]), None)
    if starts is None:
        return None
    index = {}
    for each, start in starts.items():
        value, end = at_port(op, each), start + len(axes)
        shape = plain_shape(value)
        if not shape or quantized_axis(element_of(value)) in range(start, end):
            return None
        if shape[start:end] == own[axes.start : axes.stop]:
            index[each] = Channels.at(shape, start, end - 1)
        elif each == RESULT or not _may_broadcast(op, each) or math.prod(shape[start:end]) > 1:
            return None
    return index


def reorders_floats(op: Op, index: Index) -> bool:
    return RESULT not in index and is_float(element_of(op.result))


def _may_broadcast(op: Op, port: int) -> bool:
    return op.name in _POINTWISE or (op.name in CONVOLUTION_OPS and port == 2)


def _pointwise(op: Op, port: int, axes: range) -> dict[int, int] | None:
    ports = [*range(min(_POINTWISE[op.name], len(op.operands))), RESULT]
    ranks = {len(plain_shape(at_port(op, each))) for each in ports}
    if port not in ports or len(ranks) > 1:
        return None
    starts = dict.fromkeys(ports, axes.start)
    if op.name == "tosa.rescale" and scalar_attr(op, "per_channel") and axes.stop in ranks:
        return {**starts, 1: 0, 2: 0} if len(axes) == 1 else None
    return starts


def _indices(op: Op) -> list[dict[int, int]]:
    """For each index, its axis in each port."""
    name, after = op.name, plain_shape(op.result)
    last = len(after) - 1
    if name == "tosa.depthwise_conv2d":
        return [{0: 3, 1: 2, 2: 0, RESULT: 3}]
    if name in CONVOLUTION_OPS:
        return [{0: last, 1: last}, {1: 0, 2: 0, RESULT: last}]
    if name == "tosa.matmul":
        return [{0: 1, RESULT: 1}, {0: 2, 1: 1}, {1: 2, RESULT: 2}]
    if name in _WINDOWS:
        return [{0: 3, RESULT: 3}]
    if name == "tosa.transpose":
        return [{0: old, RESULT: new} for new, old in enumerate(ints_attr(op, "perms"))]
    if name not in _ALONG_AXES and name not in REDUCTION_OPS:
        return []
    own_axis = scalar_attr(op, "axis", None)
    ports = [*range(len(op.operands) if name == "tosa.concat" else 1), RESULT]
    found = [dict.fromkeys(ports, axis) for axis in range(len(after)) if axis != own_axis]
    # In another order, a partial sum of integers could overflow.
    could_overflow = name == "tosa.reduce_sum" and not is_float(element_of(op.result))
    if name in REDUCTION_OPS and name != "tosa.reduce_product" and not could_overflow:
        found.append({0: own_axis})
    return found
