"""Join each Q with the DQs that read its integers, and see whether they undo it."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import axis_after, kept_by
from tosa_py.analysis.moves import MOVES, REARRANGEMENTS
from tosa_py.analysis.qdq.chains import (
    Chain,
    Dequantize,
    Qdq,
    Quantize,
    integer_range,
    narrowest_storage,
)
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import users
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_of, shape_of

#: A Q holds 1/s and its DQ s, each rounded to f32, so they differ by up to 1.2e-7.
SCALE_TOLERANCE = 1e-6
# The `quant` dialect takes any float, but the ends of a range may be NaN in f8.
_FLOATS = ("f16", "bf16", "f32", "f64")


@dataclass(eq=False)
class Pair:
    """A Q and all its DQs, which stay or go together."""

    quantize: Quantize
    dequantizes: list[Dequantize] = field(default_factory=list)
    #: The moves of the integers, each after the one whose result it reads.
    moves: list[Op] = field(default_factory=list)
    #: Why no policy can remove the pair.
    obstacle: str | None = None

    @property
    def bits(self) -> int:
        """The width of the storage; for 32 bits, that of the range."""
        quantize = self.quantize
        bits = bit_width(quantize.storage) or 0
        if bits > 16:
            return bit_width(narrowest_storage(quantize.low, quantize.high) or "") or bits
        return bits


class _Encoding(NamedTuple):
    """A Q's parameters, as they apply to a moved copy of its result."""

    scale: Array
    zero_point: Array
    axis: int | None


def find_pairs(qdq: Qdq) -> list[Pair]:
    """One for each Q, in source order."""
    finder = _Finder(qdq)
    return [finder.pair(quantize) for quantize in qdq.quantizes.values()]


class _Finder:
    def __init__(self, qdq: Qdq) -> None:
        self._readers: dict[Value, list[Dequantize]] = {}
        for dequantize in qdq.dequantizes.values():
            self._readers.setdefault(dequantize.input, []).append(dequantize)
        self._chain_ops = {op for chain in qdq.chains() for op in chain.ops}
        self._chain_inputs = {chain.input for chain in qdq.chains()}
        # After CSE, thousands of chains may share an op.
        self._is_private: dict[Op, bool] = {}

    def pair(self, quantize: Quantize) -> Pair:
        pair = Pair(quantize)
        start = _Encoding(quantize.scale, quantize.zero_point, quantize.axis)
        pending: list[tuple[Value, _Encoding | None]] = [(quantize.result, start)]
        escape = disagreement = None
        while pending:
            value, encoding = pending.pop()
            dequantizes = self._readers.get(value, [])
            pair.dequantizes += dequantizes
            for dequantize in dequantizes:
                disagreement = disagreement or _disagreement(quantize, encoding, dequantize)
            first_ops = {dequantize.ops[0] for dequantize in dequantizes}
            for op in users(value):
                if op.name in MOVES:
                    pair.moves.append(op)
                    pending.append((op.result, _after(op, encoding)))
                elif op.name.endswith(".return"):
                    escape = "its integers leave the function"
                elif op not in first_ops:
                    escape = escape or f"its integers feed {op.name}"
        pair.obstacle = escape or disagreement or self._other_obstacle(pair)
        return pair

    def _other_obstacle(self, pair: Pair) -> str | None:
        if not pair.dequantizes:
            return "no DQ reads its integers"
        if not all(map(self._is_closed, [pair.quantize, *pair.dequantizes])):
            return "a value inside it is used elsewhere"
        shape = shape_of(pair.quantize.result)
        if pair.quantize.axis is not None and shape is None:
            return "it is per channel, and the rank is unknown"
        if 0 in (shape or ()):
            return "TOSA has no ops on empty tensors"
        for value in (pair.quantize.input, *(each.result for each in pair.dequantizes)):
            if element_of(value) not in _FLOATS:
                return f"TOSA has no arithmetic in {element_of(value)}"
        return None

    def _is_closed(self, chain: Chain) -> bool:
        inner = list(dropwhile(lambda op: op.name in REARRANGEMENTS, chain.ops[:-1]))
        for op in inner:
            if op not in self._is_private:
                self._is_private[op] = op.result not in self._chain_inputs and all(
                    user in self._chain_ops for user in users(op.result)
                )
        return all(self._is_private[op] for op in inner)


def _after(move: Op, encoding: _Encoding | None) -> _Encoding | None:
    """None once the channels can no longer be told apart."""
    if encoding is None or encoding.axis is None:
        return encoding
    kept, axis = kept_by(move, encoding.axis), axis_after(move, encoding.axis)
    if kept is None or axis is None or not encoding.scale[kept].size:
        return None
    scale, zero_point = encoding.scale[kept], encoding.zero_point[kept]
    if np.all(scale == scale[0]) and np.all(zero_point == zero_point[0]):
        return _Encoding(np.asarray(scale[0]), np.asarray(zero_point[0]), None)
    return _Encoding(scale, zero_point, axis)


def _disagreement(
    quantize: Quantize, encoding: _Encoding | None, dequantize: Dequantize
) -> str | None:
    for move in dequantize.moves:
        encoding = _after(move, encoding)
    least, greatest = integer_range(dequantize.storage) or (0, 0)
    if quantize.low < least or quantize.high > greatest:
        what = "sign"
    elif encoding is None or (
        None not in (encoding.axis, dequantize.axis)
        and (encoding.axis, encoding.scale.shape) != (dequantize.axis, dequantize.scale.shape)
    ):
        what = "channel axis"
    elif np.any(encoding.zero_point != dequantize.zero_point):
        what = "zero point"
    elif np.any(np.abs(encoding.scale - dequantize.scale) > SCALE_TOLERANCE * dequantize.scale):
        what = "scale"
    else:
        return None
    return f"its Q and DQ disagree on the {what}, so it is a real rescale"
