"""Bring masks to one form, however the model spells them.

A mask pushes some scores so low that a softmax, a maximum or an argmax ignores them. On the way
from the scores to that reader, each mask becomes an added term or a fill with one of two depths:

- just deep enough for the scores that the samples show, which integers can add as any other number;
- deep enough to erase the scores, where the model's own mask does. A row that it covers is flat.

A term that the model computes becomes `select(term < threshold, depth, term)`. That is a function
of one tensor, so it is lowered as a table, which no huge factor can spoil.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tosa_py.analysis.moves import DATA_MOVEMENT, behind_rearrangements
from tosa_py.evaluate import Interpreter
from tosa_py.forms.masks import ERASING, MASK_DEPTH, MASKED
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.graph import erase_dead, operands, producer, replace_op
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_type_of
from tosa_py.passes.quantize.mask_paths import SHALLOWEST, Operand, Paths, Reader
from tosa_py.passes.quantize.pairs import constant_beside, with_numbers

_ERASED = -1e12
# A logit this far below the others has a probability of 0, in 31 bits and after any rounding.
_MARGIN = MASK_DEPTH + 16
# A mask's numbers and the others are told apart at one of these.
_THRESHOLDS = np.array([-_MARGIN, MASKED, ERASING])
_Span = tuple[float, float]


@dataclass
class Masks:
    """What the Qs must respect."""

    #: Masked scores. A Q there would spend its steps on the mask.
    unrounded: set[Value] = field(default_factory=set)
    #: Values that get a Q in their place.
    forced: set[Value] = field(default_factory=set)
    #: Numbers outside these are masked, and do not count towards a value's range.
    limits: dict[Value, _Span] = field(default_factory=dict)
    #: A value's Q reaches this far, so that what is masked stays apart from the rest.
    reaches: dict[Value, _Span] = field(default_factory=dict)
    #: Values that a huge factor makes a mask of. Their 0 and 1 must be exact.
    switches: set[Value] = field(default_factory=set)
    #: Values that hold both a bias and a mask.
    wide: set[Value] = field(default_factory=set)
    #: Values that only say what is masked. Their table jumps, which one of 16 bits cannot.
    narrow: set[Value] = field(default_factory=set)

    def floor_of(self, value: Value) -> float:
        """The number from which on down its elements are masked."""
        source, _, _ = behind_rearrangements(value, DATA_MOVEMENT)
        return SHALLOWEST if source in self.unrounded else self.limits.get(source, (-np.inf,))[0]


@dataclass
class _Gap:
    """The greatest masked number, the least, and the range of the others."""

    top: float
    bottom: float
    low: float
    high: float


def normalize_masks(paths: Paths, samples: Iterable[Sequence[Array]]) -> Masks:
    if not paths.suspects:
        return Masks()
    seen = {value: np.zeros(0) for value in paths.watched}

    def observe(value: Value, array: Array) -> None:
        if value in seen:
            numbers = distinct(array).ravel()
            if value not in paths.side and numbers.size:
                numbers = np.array([numbers.min(), numbers.max()])
            seen[value] = _outline(np.concatenate([seen[value], _outline(numbers)]))

    interpreter = Interpreter(paths.function)
    for inputs in samples:
        interpreter.run(inputs, observe)
    return _Normalizer(paths, seen).masks


def _outline(numbers: Array) -> Array:
    """The least and greatest, and the nearest on both sides of each threshold of either sign."""
    numbers = np.unique(numbers[~np.isnan(numbers)]).astype(np.float64)
    after = [
        np.searchsorted(numbers, _THRESHOLDS, "right"),
        np.searchsorted(numbers, -_THRESHOLDS, "left"),
    ]
    kept = np.concatenate([[0, numbers.size], *after, *(each - 1 for each in after)])
    return np.unique(numbers.take(kept, mode="clip")) if numbers.size else numbers


def _gap(numbers: Array, is_fill: bool = False) -> _Gap | None:
    """Numbers that fall evenly, as a position's bias does, have none."""
    for threshold in _THRESHOLDS:
        masked, others = numbers[numbers <= threshold], numbers[numbers > threshold]
        if not masked.size or masked.min() > SHALLOWEST or not (others.size or is_fill):
            return None
        low, high = (others.min(), others.max()) if others.size else (0.0, 0.0)
        is_apart = masked.max() < 2 * min(low, 0) - max(high, 0) - _MARGIN / 2
        # Two masks may have been added up.
        if is_apart and (masked.max() <= MASKED or masked.min() > 2.5 * masked.max()):
            return _Gap(masked.max(), masked.min(), low, high)
    return None


class _Normalizer:
    def __init__(self, paths: Paths, seen: dict[Value, Array]) -> None:
        self._paths, self._seen, self.masks = paths, seen, Masks()
        self._has_mask: dict[Value, bool] = {}
        for value in paths.values:
            self._has_mask[value] = any(map(self._is_masked, paths.operands(value)))
        self._spans: dict[Value, _Span] = {}
        for value in filter(self._has_mask.get, paths.values):
            self._spans[value] = self._joined_span(value)
        ends = {value: kinds for value, kinds in paths.ends.items() if self._hides_scores(value)}
        #: The masks, and the scores that meet them, with the readers that they reach.
        self._terms: dict[Operand, set[Reader]] = {}
        self._depth = -self._find_terms(ends)
        for value, readers in ends.items():
            self._mark_end(value, readers)
        self._made: dict[tuple[Value, int, float], Value] = {}
        self._rewrite()

    def _gap_of(self, operand: Operand) -> _Gap | None:
        value, paths = operand.value, self._paths
        if value not in paths.side:
            return None
        numbers = self._seen[value] * operand.sign
        if value in paths.constants:
            return _gap(numbers, operand.is_fill)
        if gap := _gap(numbers):
            return gap
        # No sample need use a mask. It is then known by its huge constant, or by its place.
        depth = -paths.magnitude(value) if numbers.size == 1 else 0
        if paths.is_argument(value) and paths.is_beside_scores(operand):
            depth = -np.inf if Reader.GUARDED in paths.readers[operand.result] else MASKED
        if depth > SHALLOWEST or not numbers.size or np.abs(numbers).max() >= _MARGIN:
            return None
        return _Gap(depth, depth, numbers.min(), numbers.max())

    def _is_inside(self, operand: Operand) -> bool:
        """Whether the masks lie further back."""
        return operand.sign > 0 and self._has_mask.get(operand.value, False)

    def _is_masked(self, operand: Operand) -> bool:
        return self._is_inside(operand) or self._gap_of(operand) is not None

    def _hides_scores(self, end: Value) -> bool:
        """A shallow mask that shows in a maximum is an offset, and one without scores is data."""
        if not self._has_mask[end]:
            return False
        least = min((self._seen[x].min(initial=np.inf) for x in self._paths.maxima[end]), default=0)
        if MASKED < least < self._spans[end][0] - _MARGIN / 2:
            return False
        pending = [end]
        for value in pending:
            for operand in self._paths.operands(value):
                if self._is_inside(operand):
                    pending += [operand.value] * (operand.value not in pending)
                elif not self._gap_of(operand) and self._seen[operand.value].size > 1:
                    return True
        return False

    def _span(self, operand: Operand) -> _Span:
        """Of the elements that are not masked."""
        if self._is_inside(operand):
            return self._spans[operand.value]
        if gap := self._gap_of(operand):
            return gap.low, gap.high
        numbers = self._seen[operand.value] * operand.sign
        numbers = numbers[np.isfinite(numbers)]
        return (numbers.min(), numbers.max()) if numbers.size else (0.0, 0.0)

    def _joined_span(self, value: Value) -> _Span:
        parts = self._paths.operands(value)
        lows, highs = zip(*map(self._span, parts), strict=True)
        if parts[0].op.name in ("tosa.add", "tosa.sub"):
            return sum(lows), sum(highs)
        return min(lows) * parts[0].factor, max(highs) * parts[0].factor

    def _find_terms(self, ends: dict[Value, set[Reader]]) -> float:
        """Returns how far down a mask must push, for scores of twice the range that was seen."""
        depth = 0.0
        factors = dict.fromkeys(ends, 1.0)
        for value in reversed(self._paths.values):
            if value not in factors:
                continue
            low, high = self._spans[value]
            depth = max(depth, 2 * (high - low) + _MARGIN / factors[value])
            for operand in self._paths.operands(value):
                if self._is_inside(operand):
                    factor = factors[value] * operand.factor
                    factors[operand.value] = min(factors.get(operand.value, factor), factor)
                else:
                    self._terms[operand] = self._paths.readers[value]
            self._mark_gaps(self._paths.deciding(value), -_MARGIN)
        self.masks.unrounded.update(factors)
        return 2.0 ** math.ceil(math.log2(depth + 1))

    def _mark_end(self, value: Value, readers: set[Reader]) -> None:
        masks, (low, high) = self.masks, self._spans[value]
        if readers & {Reader.MAXIMUM, Reader.ARGMAX, Reader.EXPONENTIAL}:
            masks.unrounded.discard(value)
            masks.forced.add(value)
            masks.limits[value] = low - (high - low) / 4 - 1, np.inf
            if self._paths.readers[value] - {Reader.MAXIMUM, Reader.ARGMAX}:
                masks.reaches[value] = low - _MARGIN / 2, -np.inf
                masks.wide.add(value)
        if Reader.ARGMAX in readers and value not in masks.reaches:
            masks.reaches[value] = low - (high - low) / 64 - 1e-6, -np.inf
        for result in self._paths.logarithms.get(value, ()):
            masks.forced.add(result)
            if self._paths.is_only_returned(result):
                masks.limits[result] = low - high - _MARGIN / 2, np.inf
            else:
                masks.wide.add(result)

    def _rewrite(self) -> None:
        changes = [(operand, self._term(operand, kinds)) for operand, kinds in self._terms.items()]
        old = [producer(operand.value) for operand, new in changes if new is not None]
        negated = [each.op for each, new in changes if new is not None and each.sign < 0]
        for operand, new in changes:
            if new is not None:
                operand.op.operands[operand.index] = new
        for op in negated:
            total = Builder(op).op("tosa.add", operands(op), op.result.type)
            for marks in (self.masks.unrounded, self.masks.forced, self.masks.wide):
                if op.result in marks:
                    marks.symmetric_difference_update((op.result, total))
            for spans in (self.masks.limits, self.masks.reaches):
                if op.result in spans:
                    spans[total] = spans.pop(op.result)
            replace_op(op, total)
        erase_dead(op for op in old if op is not None and op.name == "tosa.const")

    def _term(self, operand: Operand, readers: set[Reader]) -> Value | None:
        """What takes an operand's place, with its sign."""
        paths, value, gap = self._paths, operand.value, self._gap_of(operand)
        is_softmax = readers <= {Reader.SOFTMAX, Reader.GUARDED}
        if gap is None:
            return self._scores(operand, readers)
        erases = gap.top <= ERASING or (operand.is_fill and paths.is_beside_scores(operand))
        depth = max(gap.top, gap.low + self._depth)
        if is_softmax and erases and gap.top <= MASKED:
            depth = -np.inf if gap.bottom == -np.inf else _ERASED
        if value in paths.constants:
            return self._constant(operand, gap, depth)
        if paths.is_normal(value) and operand.sign > 0:
            self.masks.unrounded.add(value)
            return None
        # With a bias in it, the term is left to its Q, which clips it at the shallow depth.
        is_clipped = gap.high > gap.low and paths.magnitude(value) < -SHALLOWEST
        self._mark_sources(value, self._depth if is_clipped else -_MARGIN)
        self._mark_range(value, operand.sign, gap, self._depth if is_clipped else -_MARGIN)
        if is_clipped:
            return None
        key = value, operand.sign, depth
        if key not in self._made:
            self._made[key] = self._selected(value, operand.sign, gap, depth)
        return self._made[key]

    def _scores(self, operand: Operand, readers: set[Reader]) -> Value | None:
        value, (low, _) = operand.value, self._span(operand)
        if value in self._paths.constants:
            return None
        if readers - {Reader.MAXIMUM, Reader.ARGMAX}:
            self.masks.forced.add(value)
        if Reader.ARGMAX not in readers:
            return None
        # However low a later score is, it must not tie with those that are masked.
        builder = Builder(operand.op)
        value = value if operand.sign > 0 else with_numbers(builder, "tosa.mul", value, -1)
        return builder.clamp(value, low, float(np.finfo(np.float32).max))

    def _constant(self, operand: Operand, gap: _Gap, depth: float) -> Value | None:
        array = self._paths.constants.array(operand.value)
        assert array is not None
        numbers = distinct(array).astype(np.float64) * operand.sign
        masked = np.maximum(np.nan_to_num(numbers - gap.top, nan=0) + depth, 2 * depth)
        changed = np.where(numbers <= gap.top, depth if depth <= ERASING else masked, numbers)
        if operand.sign > 0 and np.array_equal(changed, numbers):
            return None
        key = operand.value, operand.sign, depth
        if key not in self._made:
            builder = Builder(_after(operand.value, self._paths))
            element = element_type_of(operand.value)
            self._made[key] = builder.constant(np.broadcast_to(changed, array.shape), element)
        return self._made[key]

    def _selected(self, value: Value, sign: int, gap: _Gap, depth: float) -> Value:
        builder = Builder(_after(value, self._paths))
        term = value if sign > 0 else with_numbers(builder, "tosa.mul", value, -1)
        limit, fill = (
            constant_beside(builder, value, each) for each in (gap.low - _MARGIN / 2, depth)
        )
        is_masked = builder.elementwise("tosa.greater", limit, term, element="i1")
        # A table of two numbers is exact at any precision.
        kept = term if gap.high > gap.low else constant_beside(builder, value, gap.low)
        selected = builder.elementwise("tosa.select", is_masked, fill, kept)
        self.masks.unrounded.add(selected)
        return selected

    def _mark_sources(self, value: Value, depth: float) -> None:
        """Whichever of the values behind a mask get a Q must keep it one."""
        self._mark_gaps(self._paths.behind(value), depth)
        if (root := self._paths.root_of(value)) != value and root not in self.masks.limits:
            self.masks.forced.add(root)
            self.masks.switches.update([root, *self._paths.behind(root)])
            self.masks.narrow.add(root)

    def _mark_gaps(self, values: Iterable[Value], depth: float) -> None:
        for value in values:
            for sign in (1, -1):
                if gap := _gap(self._seen[value] * sign):
                    self._mark_range(value, sign, gap, depth)

    def _mark_range(self, value: Value, sign: int, gap: _Gap, depth: float) -> None:
        limits = (gap.low + max(gap.top - gap.low, depth) / 2, np.inf)
        reach = (gap.low + max(gap.top - gap.low, depth), -np.inf)
        for marks, (low, high) in ((self.masks.limits, limits), (self.masks.reaches, reach)):
            marks[value] = (low, high) if sign > 0 else (-high, -low)
        (self.masks.narrow if depth == -_MARGIN else self.masks.wide).add(value)


def _after(value: Value, paths: Paths) -> Op:
    return paths.following.get(value, paths.ops[0])
