"""Any pointwise function of one tensor as a `table`, however many ops spell it.

An 8-bit table has an entry for each input. A 16-bit one has 513 and interpolates; where that is
too coarse, the inputs are split among several tables, whose results are added. The error is found
by trying every input.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.qdq.chains import integer_range
from tosa_py.passes.qdq.integer.arrays import compact, largest
from tosa_py.passes.qdq.integer.encoding import Encoding, Fixed, Result, limits
from tosa_py.passes.qdq.integer.evaluation import compute_pointwise, is_pointwise
from tosa_py.passes.qdq.integer.plan import Declined, Node, constant, elementwise
from tosa_py.passes.qdq.integer.rescaling import requantize
from tosa_py.passes.qdq.integer.rules import Facts, Graph, Rule, Steps

# GELU takes up to 14 ops. The limit keeps the work linear on a long run of pointwise ops.
_MOST_OPS = 32
# Inputs between two entries of a 16-bit table, from one table for all inputs down to 16 or 17.
_SPACINGS = (128, 64, 32, 16, 8)
# In steps of an entry: its own rounding, and as much again for the interpolation.
_GOOD_ENOUGH = 1.25
_HUGE = 1e30


class Curve(NamedTuple):
    """The last op's result as a function of `root`."""

    root: Value
    ops: tuple[Op, ...]
    #: False while the ops only scale, shift and clamp, which takes no table.
    bends: bool


def curve_of(graph: Graph, op: Op, curves: dict[Value, Curve], bends: bool) -> Curve | None:
    if not is_pointwise(op) or integer_range(element_of(op.result)):
        return None
    parts = []
    for value in operands(op):
        if value in graph.constants:
            if value in graph.rules and math.prod(shape_of(value) or ()) > 1:
                return None
            numbers = graph.constants.numbers(value)
            if numbers is None or compact(numbers).ndim:
                return None
        elif shape_of(value) != shape_of(op.result):
            return None
        else:
            parts.append((value, curves.get(value)))
    whole = [curve or Curve(value, (), False) for value, curve in parts]
    ops = tuple(dict.fromkeys([*(each for curve in whole for each in curve.ops), op]))
    if len({curve.root for curve in whole}) == 1 and len(ops) <= _MOST_OPS:
        return Curve(whole[0].root, ops, bends or any(curve.bends for curve in whole))
    return Curve(parts[0][0], (op,), bends) if len(dict(parts)) == 1 else None


class Table(Rule):
    def __init__(self, graph: Graph, op: Op, curve: Curve, otherwise: Rule | None) -> None:
        """`otherwise` is the op's own rule, for a function that no table follows closely."""
        super().__init__(graph, op)
        self.curve, self.otherwise = curve, otherwise
        self.root = root = graph.facts(curve.root, op)
        self.is_exact = root.exact is not None and root.exact.is_uniform and root.exact.bits <= 16
        samples = self._samples(root.narrow())
        # Between two samples the function is taken to stay within one more such difference.
        margin = 0.0 if self.is_exact else largest(np.diff(samples))
        self.facts = Facts(float(samples.min()) - margin, float(samples.max()) + margin, root.bits)

    def _samples(self, encoding: Encoding) -> Array:
        """The function at each integer of the encoding's type, in the ops' own float types."""
        least, greatest = limits(encoding.element)
        real = (np.arange(least, greatest + 1) - encoding.offset) / encoding.gain
        real = np.clip(real, self.root.low, self.root.high)
        is_double = element_of(self.curve.root) == "f64"
        known = {self.curve.root: real if is_double else real.astype(np.float32)}
        for op in self.curve.ops:
            inputs = [known.get(each) for each in operands(op)]
            known[op.result] = compute_pointwise(
                op,
                [
                    self._scalar(value) if numbers is None else numbers
                    for numbers, value in zip(inputs, operands(op), strict=True)
                ],
            )
        if np.isnan(known[self.op.result]).any():
            raise Declined(self.op, "it is NaN for some of its inputs")
        return np.clip(known[self.op.result].astype(np.float64), -_HUGE, _HUGE)

    def _scalar(self, value: Value) -> Array:
        numbers = self.graph.constants.numbers(value)
        assert numbers is not None
        return numbers.ravel()[:1]

    def lower(self, target: Encoding) -> Steps:
        if not target.is_uniform:
            return (yield from self.by_way_of(self.facts.fine(), target))
        op, own = self.op, self.root.narrow()
        if own.bits == target.bits == 8:
            source = yield self.curve.root, own
            ideal = target.ideal(self._samples(own))
            table = constant(op, np.rint(ideal), "i8")
            node = Node(op, self.shape, "i8", "tosa.table", [source.node, table])
            return Result(node, 0.5 + self._inherited(ideal, source.error))
        own = self._domain(own, target)
        samples = self._samples(own) * target.gain + target.offset
        fit = _best_fit(samples, own, target, self.is_exact and self.root.narrow().bits == 8)
        if fit.error > fit.allowed and self.otherwise is not None:
            try:
                return (yield from self.otherwise.lower(target))
            except Declined:
                pass
        source = yield self.curve.root, own
        result = requantize(
            op,
            fit.plan(op, source.node),
            Encoding(compact(1), compact(0), target.element, target.low, target.high),
        )
        ideal = np.clip(samples, target.low, target.high)
        return Result(result.node, result.error + fit.error + self._inherited(ideal, source.error))

    def _domain(self, own: Encoding, target: Encoding) -> Encoding:
        """The i16 encoding for the table's input."""
        if own.bits == 8:
            return Encoding.of(own.gain * 128, (own.offset - (own.zero_point or 0)) * 128, "i16")
        if self.is_exact:
            return own
        # The proved range of a sum is wide. Spend the inputs where the result still changes.
        ideal = target.ideal(self._samples(own))
        first = np.argmax(np.abs(ideal - ideal[0]) > _FLAT)
        last = len(ideal) - 1 - np.argmax(np.abs(ideal - ideal[-1])[::-1] > _FLAT)
        low, high = ((each - 2**15 - own.offset) / own.gain for each in (first - 1, last + 1))
        return Facts(float(low), float(high), 16).spread("i16")

    def _inherited(self, ideal: Array, input_error: float) -> float:
        """What an error in the input does to the result."""
        if self.is_exact and input_error < 1e-3:
            return 0.0
        return input_error * largest(np.diff(ideal)) + _FLAT


# A change of the result, in its steps, that counts as none.
_FLAT = 0.02


class _Fit(NamedTuple):
    """16-bit tables whose sum is about `steps * gain + offset`."""

    spacing: int
    #: For each table, the first input of its part, and its entries.
    pieces: list[tuple[int, Array]]
    gain: float
    offset: float
    error: float
    allowed: float

    def plan(self, at: Op, input_: Node) -> Fixed:
        whole = Fixed(input_, compact(1), compact(0), *limits("i16"), 0.0)
        zoom, total = 128 // self.spacing, None
        for start, entries in self.pieces:
            part = requantize(at, whole, Encoding.of(zoom, -start * zoom - 2**15, "i16")).node
            node = Node(at, part.shape, "i32", "tosa.table", [part, constant(at, entries, "i16")])
            total = node if total is None else elementwise(at, "tosa.add", total, node)
        assert total is not None
        reach = 2**22 * len(self.pieces)
        return Fixed(total, compact(self.gain), compact(self.offset), -reach, reach, 0.0)


def _best_fit(samples: Array, domain: Encoding, target: Encoding, on_entries: bool) -> _Fit:
    """With `on_entries`, only every 128th input occurs."""
    fits = []
    for spacing in _SPACINGS[:1] if on_entries else _SPACINGS:
        fits.append(_fit(samples, domain, target, spacing, on_entries))
        if fits[-1].error <= fits[-1].allowed:
            break
    return min(fits, key=lambda each: each.error)


def _fit(
    samples: Array, domain: Encoding, target: Encoding, spacing: int, on_entries: bool
) -> _Fit:
    ideal = np.clip(samples, target.low, target.high)
    # Clipping bends the function, so the tables follow it a little way past the target's range.
    overshoot = min(2 * spacing * largest(np.diff(ideal)), (target.high - target.low) / 8)
    followed = np.clip(samples, target.low - overshoot, target.high + overshoot)
    gain = 65000 / max(float(np.ptp(followed)), 1.0)
    middle = float(followed.max() + followed.min()) / 2
    wanted = (followed - middle) * gain
    # Functions such as leaky ReLU bend at 0, so several tables put an entry there.
    first = 0 if spacing == 128 else -(-((domain.zero_point or 0) + 2**15) % spacing)
    inputs = np.arange(2**16)
    total, pieces, offset = np.zeros(2**16), [], 0.0
    for start in range(first, 2**16, 512 * spacing):
        entries = _entries(wanted - total + offset, start, spacing, on_entries)
        if pieces:
            # The earlier parts see this table's first entry, which must not change their result.
            entries -= np.rint((entries.max() + entries.min()) / 2)
        entries = _legal(entries)
        offset += entries[0] if pieces else 0
        places = np.clip((inputs - start) * (128 // spacing), 0, 2**16 - 1) / 128
        total += np.interp(places, np.arange(513), entries)
        pieces.append((start - 2**15, entries))
    errors = np.clip((total - offset) / gain + middle, target.low, target.high) - ideal
    error = largest(errors[::128] if on_entries else errors)
    allowed = max(_GOOD_ENOUGH / gain, 0.25)
    return _Fit(spacing, pieces, gain * 128, (offset - middle * gain) * 128, error, allowed)


def _entries(wanted: Array, start: int, spacing: int, on_entries: bool) -> Array:
    """513 entries, moved so that the chords between them err as much to each side."""
    # An odd reflection carries the slope on past the first and last input.
    margin = 513 * spacing
    padded = np.pad(wanted, margin, "reflect", reflect_type="odd")
    knots = margin + start + np.arange(513) * spacing
    entries = padded[np.clip(knots, margin - spacing, margin + 2**16 + spacing)]
    if not on_entries:
        sag = padded[knots[:-1] + spacing // 2] - (padded[knots[:-1]] + padded[knots[1:]]) / 2
        sag = np.pad(sag, 1, "edge")
        entries = entries + (sag[:-1] + sag[1:]) / 4
    return np.rint(entries)


def _legal(entries: Array) -> Array:
    """The specification wants each entry, and each difference of neighbours, to fit i16."""
    entries = np.clip(entries, *limits("i16"))
    if largest(np.diff(entries)) >= 2**15:
        for index in range(1, len(entries)):
            previous = entries[index - 1]
            entries[index] = np.clip(entries[index], previous - 2**15 + 1, previous + 2**15 - 1)
    return entries
