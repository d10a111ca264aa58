"""Scale the channels of activations towards one size, and undo that in the next weights.

    conv(relu(conv(x, W, b)), V) == conv(relu(conv(x, W * s, b * s)), V / s)

A tensor has one scale, so its small channels get few steps. Each channel that a layer writes gets
a number here. The numbers follow the data through ops that commute with a positive factor, and
channels that meet there must share theirs. Any other op pins the channels that it reads.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from tosa_py.analysis.axes import after_move, along, unbroadcast
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.forms.table import Form, form_of
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, constant_shape
from tosa_py.ir.graph import operands, read_by
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import static_shape_of
from tosa_py.passes.quantize.placement import Placement
from tosa_py.passes.quantize.simulation import Slot
from tosa_py.passes.quantize.weights import Weight, bias_of

_PINNED = np.zeros((), np.int64)
_MOST_CHANNELS = 2**16
# A channel that was quiet on the samples need not stay so, and the next weights lose what it gains.
# So it grows by only this power of its shortfall.
_STRENGTH = 0.5
_MOST_GROWTH = 32
_UNBOUNDED = 1e38
_WINDOWS = frozenset({"tosa.max_pool2d", "tosa.avg_pool2d", "tosa.resize"})
_REDUCTIONS = frozenset({"tosa.reduce_sum", "tosa.reduce_max", "tosa.reduce_min"})


class Equalizer:
    def __init__(
        self, placement: Placement, weights: Iterable[Weight], pinned: Iterable[Value]
    ) -> None:
        self._placement, self._constants = placement, placement.constants
        self._kernels = {each.op.result: each for each in weights if each.is_own_kernel}
        #: For each value, the numbers of its channels, in a shape that broadcasts.
        self._channels: dict[Value, Array] = {}
        self._parents = [0]
        #: A constant, and the channels whose factors multiply it and divide it.
        self._scaled: list[tuple[Slot, Array, Array, Array]] = []
        for op in placement.ops:
            if len(op.results) != 1 or op.result not in self._constants:
                self._visit(op)
        for value in pinned:
            self._join(self._of(value), _PINNED)
        roots = np.array([self._root(each) for each in range(len(self._parents))])
        self._roots = roots
        self._sizes: dict[Value, Array] = {
            value: np.zeros(channels.shape)
            for value, channels in self._channels.items()
            if value in placement.points and roots[channels].any()
        }

    def observe(self, value: Value, array: Array) -> None:
        if (sizes := self._sizes.get(value)) is not None:
            others = tuple(axis for axis, dim in enumerate(sizes.shape) if dim == 1)
            np.fmax(sizes, np.abs(array).max(others, keepdims=True, initial=0), out=sizes)

    def constants(self) -> Mapping[Slot, Array]:
        """Those that change, by what was observed."""
        shares = np.zeros(len(self._roots))
        for value, sizes in self._sizes.items():
            if 0 < sizes.max() < np.inf:
                np.maximum.at(shares, self._roots[self._channels[value]], sizes / sizes.max())
        factors = np.minimum(np.where(shares > 0, shares, 1) ** -_STRENGTH, _MOST_GROWTH)
        factors[0] = 1
        factors = factors[self._roots]
        changed = {}
        for slot, numbers, above, below in self._scaled:
            if np.any((factor := factors[above] / factors[below]) != 1):
                changed[slot] = numbers * factor.astype(numbers.dtype)
        return changed

    def _visit(self, op: Op) -> None:
        is_plain = len(op.results) == 1 and static_shape_of(op.result) is not None
        found = self._through(op) if is_plain and not self._placement.is_in_chain(op) else None
        if found is None:
            for value in read_by(op):
                self._join(self._of(value), _PINNED)
        elif found.ndim:
            self._channels[op.result] = found
        else:
            self._join(found, _PINNED)  # a slice may have left one channel

    def _through(self, op: Op) -> Array | None:
        """The channels of the op's result; None if it pins its operands."""
        form, inputs = form_of(op), operands(op)
        x = self._of(inputs[0]) if inputs else _PINNED
        if op.result in self._kernels:
            return self._layer(op, self._kernels[op.result], x)
        if op.name in DATA_MOVEMENT:
            return after_move(op, x, _MOST_CHANNELS)
        if op.name in _WINDOWS:
            return x if _is_along_last(x) else None
        if op.name in _REDUCTIONS:
            return None if x.ndim and x.shape[scalar_attr(op, "axis")] > 1 else x
        if form is Form.CLAMP:
            bounds = (abs(scalar_attr(op, name)) for name in ("min_val", "max_val"))
            return x if all(each == 0 or each > _UNBOUNDED for each in bounds) else None
        if op.name in ("tosa.greater", "tosa.greater_equal"):
            return _PINNED if any(map(self._is_zero, inputs)) else None
        if form is Form.PRODUCT:
            return self._product(op)
        if form in (Form.ALIGNED, Form.SELECT):
            return self._meeting(op, range(len(inputs) - 2, len(inputs)))
        if form is Form.CONCAT:
            return self._concat(inputs, scalar_attr(op, "axis"))
        if form is Form.PAD:
            return self._pad(op, x)
        return x if op.name in ("tosa.negate", "tosa.abs") else None

    def _layer(self, op: Op, kernel: Weight, x: Array) -> Array | None:
        shape, bias = static_shape_of(op.result), bias_of(op, self._placement)
        assert shape is not None
        self._join(self._of(op.operands[2]), _PINNED)
        if not _is_along_last(x):
            self._join(x, _PINNED)
            x = _PINNED
        own = _PINNED
        if shape[-1] > 1 and (bias is not None or op.name == "tosa.matmul"):
            own = self._new(shape[-1])
        if bias is not None and op.name != "tosa.matmul":
            self._scaled.append((*bias, own, _PINNED))
        rank = kernel.numbers.ndim
        summed = {"tosa.matmul": 1, "tosa.depthwise_conv2d": 2}.get(op.name, rank - 1)
        above, below = along(own, kernel.axis, rank), along(x, summed, rank)
        self._scaled.append((kernel.slots[0], kernel.numbers, above, below))
        return unbroadcast(along(own, len(shape) - 1, len(shape)))

    def _product(self, op: Op) -> Array | None:
        """The larger operand's factor goes on. A factor for each channel can start one."""
        one, other = sorted(operands(op)[:2], key=self._size, reverse=True)
        if one in self._constants or other not in self._constants:
            self._join(self._of(other), _PINNED)
            return self._of(one)
        numbers = self._constants.numbers(other)
        if self._of(one).ndim or op in self._placement.scalings or not _is_vector(numbers):
            return self._of(one)
        assert numbers is not None
        own = self._new(numbers.size).reshape(numbers.shape)
        self._scaled.append(((op.result, int(op.operands[1] == other)), numbers, own, _PINNED))
        return own

    def _meeting(self, op: Op, indices: range) -> Array | None:
        values = {index: op.operands[index] for index in indices}
        variables = [self._of(each) for each in values.values() if each not in self._constants]
        if not variables:
            return None
        self._join(variables[0], variables[-1])
        found = max(variables, key=np.size)
        for index, value in values.items():
            if value in self._constants and not self._is_zero(value):
                numbers = self._constants.numbers(value)
                # One number for all channels is part of a table or a rescale, and must stay one.
                if numbers is None or not found.ndim or numbers.size < found.size:
                    return None
                if np.broadcast_shapes(numbers.shape, found.shape) != numbers.shape:
                    return None
                self._scaled.append(((op.result, index), numbers, found, _PINNED))
        return found

    def _concat(self, values: list[Value], axis: int) -> Array | None:
        parts = [self._of(each) for each in values]
        if not any(each.ndim for each in parts):
            return _PINNED
        if all(not each.ndim or each.size == each.shape[axis] for each in parts):
            rank = max(each.ndim for each in parts)
            sizes = [(static_shape_of(each) or ())[axis] for each in values]
            rows = [np.broadcast_to(x.ravel(), n) for x, n in zip(parts, sizes, strict=True)]
            return along(np.concatenate(rows), axis, rank)
        if any(each.ndim and each.shape[axis] > 1 for each in parts):
            return None
        for each in parts:
            self._join(parts[0], each)
        return max(parts, key=np.size)

    def _pad(self, op: Op, x: Array) -> Array | None:
        amounts = constant_shape(op.operands[1])
        if amounts is None or min(amounts, default=0) < 0 or not self._is_zero(op.operands[2]):
            return None
        pairs = zip(x.shape, amounts[::2], amounts[1::2], strict=False)
        if not x.ndim or x.size != max(x.shape):
            return None if x.ndim else x
        padded = np.pad(
            x, [(a, b) if dim > 1 else (0, 0) for dim, a, b in pairs], constant_values=-1
        )
        padded[padded < 0] = self._new(padded.size - x.size)
        return padded

    def _of(self, value: Value) -> Array:
        return self._channels.get(value, _PINNED)

    def _size(self, value: Value) -> tuple[bool, int]:
        return value not in self._constants, int(np.prod(static_shape_of(value) or ()))

    def _is_zero(self, value: Value) -> bool:
        return self._constants.scalar(value) == 0

    def _new(self, count: int) -> Array:
        first = len(self._parents)
        self._parents += range(first, first + count)
        return np.arange(first, first + count)

    def _root(self, channel: int) -> int:
        parents = self._parents
        while parents[channel] != channel:
            parents[channel] = channel = parents[parents[channel]]
        return channel

    def _join(self, ones: Array, others: Array) -> None:
        """The lesser number stands for both, so 0 stands for all that are pinned."""
        if ones is others:
            return
        if ones.ndim and others.ndim and ones.shape != others.shape:
            self._join(ones, _PINNED)
            ones = _PINNED
        for pair in zip(
            *(x.ravel().tolist() for x in np.broadcast_arrays(ones, others)), strict=True
        ):
            first, second = sorted(map(self._root, pair))
            self._parents[second] = first


def _is_along_last(channels: Array) -> bool:
    return not channels.ndim or channels.size == channels.shape[-1]


def _is_vector(numbers: Array | None) -> bool:
    return numbers is not None and numbers.ndim > 0 and numbers.size == max(numbers.shape)
