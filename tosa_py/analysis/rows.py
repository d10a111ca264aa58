"""Walk back from an op that divides rows by a statistic, and keep track of each element's row.

A row is the set of elements that one reduction combines. Numbering the rows, and taking the numbers
back through every transpose and reshape, shows that each element meets its own row's statistic.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import before_move, can_expand, compact
from tosa_py.analysis.constants import Constants
from tosa_py.analysis.moves import REARRANGEMENTS
from tosa_py.analysis.qdq.chains import Qdq
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import first_uses, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, bit_width, element_of, is_float, shape_of

# This keeps each match's time constant.
_LONGEST_PATH = 64
_MOST_ROWS = 2**22


class NoMatchError(Exception):
    """The ops are not those that a recognizer looks for."""


def require(condition: object) -> None:
    if not condition:
        raise NoMatchError


class Trace(NamedTuple):
    """A value on the way back, behind any rearrangements, broadcasts and casts between floats."""

    value: Value
    #: The row of each element, in a shape that broadcasts.
    rows: Array
    #: The ops from `value` to where the walk began, in source order.
    path: tuple[Op, ...]
    #: If set, the walk also goes through its Q and DQ pairs.
    qdq: Qdq | None = None

    @classmethod
    def start(cls, op: Op, statistic: int, qdq: Qdq | None = None) -> Trace:
        """At the result of `op`, with one row for each element of operand `statistic`."""
        return cls(op.result, _numbered(op.operands[statistic]), (), qdq)

    @property
    def op(self) -> Op:
        op = producer(self.value)
        if op is None:
            raise NoMatchError
        return op

    @property
    def moves(self) -> tuple[Op, ...]:
        """What leads from this value's layout to that of the start."""
        require(all(op.name != "tosa.tile" for op in self.path))
        return tuple(op for op in self.path if op.name in REARRANGEMENTS)

    def restarted(self) -> Trace:
        """With one row for each element of this value."""
        return self._replace(rows=_numbered(self.value))

    def made_by(self, *names: str) -> bool:
        op = producer(self.value)
        return op is not None and op.name in names

    def operand(self, index: int = 0, of: str | None = None) -> Trace:
        """The next value back. `of` is the op that this one must come from."""
        require(of is None or self.made_by(of))
        trace = self._step(index)
        while True:
            if (before := trace._before_pair()) is not None:
                trace = before
            elif trace.made_by(*REARRANGEMENTS) or _only_converts(trace):
                trace = trace._step(0)
            else:
                return trace

    def _before_pair(self) -> Trace | None:
        if self.qdq is None or (dequantize := self.qdq.dequantizes.get(self.value)) is None:
            return None
        quantize = self.qdq.quantizes.get(dequantize.input)
        if quantize is None or quantize.moves or dequantize.moves:
            return None
        require(len(self.path) < _LONGEST_PATH)
        undoes = quantize.axis is dequantize.axis is None and (
            quantize.zero_point == dequantize.zero_point
            and math.isclose(quantize.scale, dequantize.scale, rel_tol=1e-6)
        )
        path = (quantize.op, dequantize.op, *self.path)
        return self._replace(value=quantize.input, path=path) if undoes else None

    def _step(self, index: int) -> Trace:
        op = self.op
        require(len(self.path) < _LONGEST_PATH)
        rows = before_move(op, self.rows) if op.name in REARRANGEMENTS else self.rows
        value = op.operands[index]
        if rows is not None and not _fits(rows, value):
            rows = compact(rows).astype(np.int32)
        if rows is None or not _fits(rows, value):
            raise NoMatchError
        return Trace(value, rows, (op, *self.path), self.qdq)

    def is_same(self, other: Trace) -> bool:
        """Whether both are one value, split into the same rows."""
        return self.value == other.value and bool(np.all(self.rows == other.rows))

    def with_scalar(self, constants: Constants, name: str) -> tuple[Trace, float] | None:
        """The other operand and the number, if op `name` makes this value with a splat."""
        for index in (1, 0) if name not in ("tosa.pow", "tosa.sub") else (1,):
            if self.made_by(name):
                number = constants.scalar(self.op.operands[index])
                if number is not None:
                    return self.operand(1 - index), number
        return None

    def reduced(self, name: str, constants: Constants | None = None) -> Reduction:
        """The input of the reductions that make this value, one element for each row.

        With `constants`, products with a splat may stand among them.
        """
        require(math.prod(_dims(self.value)) == self.rows.max() + 1)
        trace, count, factor, found = self, 1, 1.0, None
        while True:
            if trace.made_by(name):
                dim = (shape_of(trace.op.operands[0]) or ())[scalar_attr(trace.op, "axis")]
                count = DYNAMIC if DYNAMIC in (count, dim) else count * dim
                passed, trace = len(trace.path) + 1, trace.operand()
                found = Reduction(trace, count, factor)
                # What other ops read is the row itself, even if it is a mean in turn.
                values = [trace.value, *(op.result for op in trace.path[:-passed])]
                if any(len(first_uses(value)) > 1 for value in values):
                    return found
            elif constants and (scaled := trace.with_scalar(constants, "tosa.mul")):
                trace, factor = scaled[0], factor * scaled[1]
            elif found is None and constants is None:
                return Reduction(self, 1, 1.0)  # A reduction of one element was folded away.
            elif found is None:
                raise NoMatchError
            else:
                return found


class Reduction(NamedTuple):
    input: Trace
    #: The elements in a row, or DYNAMIC.
    length: int
    #: What the result is multiplied by.
    factor: float


def row_axes(start: Trace) -> tuple[int, ...]:
    """The axes of `start` along which its rows lie. A row of one element lies along the last."""
    shape = shape_of(start.value) or ()
    ones = [axis for axis, dim in enumerate(start.rows.shape) if dim == 1]
    return tuple(axis for axis in ones if shape[axis] != 1) or tuple(ones[-1:])


def ops_on(*traces: Trace) -> tuple[Op, ...]:
    """The ops on these paths, each once, with the last op last."""
    return tuple(dict.fromkeys(op for trace in traces for op in reversed(trace.path)))[::-1]


def _numbered(value: Value) -> Array:
    dims = _dims(value)
    require(can_expand(dims, most=_MOST_ROWS))
    return np.arange(math.prod(dims), dtype=np.int32).reshape(dims)


def _dims(value: Value) -> Shape:
    """Two rows stand for any number along a dynamic dim."""
    shape = shape_of(value)
    if shape is None or 0 in shape:
        raise NoMatchError
    return tuple(2 if dim == DYNAMIC else dim for dim in shape)


def _fits(rows: Array, value: Value) -> bool:
    dims = _dims(value)
    return rows.ndim in (0, len(dims)) and all(
        size in (1, dim) for size, dim in zip(rows.shape, dims, strict=False)
    )


def _only_converts(trace: Trace) -> bool:
    if trace.made_by("tosa.tile"):
        dims = zip(_dims(trace.op.operands[0]), _dims(trace.value), strict=True)
        # Only the repeat of a statistic over its row.
        sizes = trace.rows.shape or (1,) * len(_dims(trace.value))
        return math.prod(_dims(trace.op.operands[0])) == trace.rows.max() + 1 and all(
            old == new or old == size == 1 for (old, new), size in zip(dims, sizes, strict=True)
        )
    if not trace.made_by("tosa.cast"):
        return False
    source, target = element_of(trace.op.operands[0]), element_of(trace.value)
    # A cast to less than f32 rounds by more than the ops themselves do.
    return is_float(source) and is_float(target) and (bit_width(target) or 0) >= 32
