"""What a rule is, and the search that applies the rules.

A sweep in source order gives a rule to each value that can be computed on integers, with what is
known about it: its range, and the encoding that holds it exactly, if there is one.

Then each Q asks for its input in its own encoding. A rule hands that request on to its operands
where it can, so the request travels back through clamps, biases and transposes to the op that
does the arithmetic, and one `rescale` there does it all. Each answer comes with a bound on its
error, by which the pass accepts the region or leaves it in float.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.qdq.chains import Qdq, integer_range
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.constants import CONSTANT_OPS, Array
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, bit_width, element_of, shape_of
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import (
    FINE,
    Encoding,
    Fixed,
    Result,
    is_whole,
    signed_storage,
)
from tosa_py.passes.integer.evaluation import Constants
from tosa_py.passes.integer.plan import Declined, Node
from tosa_py.passes.integer.rescaling import requantize, rounded
from tosa_py.passes.integer.storage import load

#: A rule's work. It yields a value and an encoding, and is sent that value in that encoding.
Steps = Generator[tuple[Value, Encoding], Fixed, Result]

# A value is computed in at most this many encodings; others are rescaled from one of its own.
# Without a limit, n Qs along a chain of n ops would take quadratic time and space.
_MOST_ENCODINGS = 4
# The values that a region may compute again for itself, if it fails with shared ones.
_MOST_REPEATED = 64
UNEVEN_SHAPES = "its result is more or less static than its input; run --tosa-infer-shapes first"


class Facts(NamedTuple):
    """What is known about a value."""

    low: float
    high: float
    #: The bits that would keep its precision over that range.
    bits: int
    #: An encoding that loses nothing.
    exact: Encoding | None = None

    @property
    def reach(self) -> float:
        return max(abs(self.low), abs(self.high), 1e-30)

    @property
    def is_narrow(self) -> bool:
        """Whether `narrow` loses nothing."""
        return self.exact is not None and self.exact.is_uniform and self.exact.bits <= 16

    def fine(self) -> Encoding:
        """i32 for the whole range."""
        exact = self.exact
        if exact and exact.is_uniform and max(-exact.low, exact.high) <= FINE:
            return Encoding.of(exact.gain, exact.offset, "i32")
        return Encoding.of(FINE / self.reach, 0, "i32")

    def centered(self) -> Encoding:
        """i32 for the whole range, with 0 for 0."""
        fine = self.fine()
        keeps_steps = is_whole(fine.offset) and abs(fine.gain) * self.reach <= FINE
        return Encoding.of(fine.gain if keeps_steps else FINE / self.reach, 0, "i32")

    def narrow(self) -> Encoding:
        """i8 or i16 for the whole range, with one positive gain."""
        exact = self.exact
        if exact is None or not self.is_narrow:
            return self.spread("i16")
        return Encoding.of(exact.gain, exact.offset, exact.element).rising()

    def with_zero_point(self) -> Encoding:
        """As `narrow`, and an integer stands for 0."""
        narrow = self.narrow()
        return self.spread("i16") if narrow.zero_point is None else narrow

    def spread(self, element: str) -> Encoding:
        """The range and 0 over all of i8 or i16."""
        low, high = min(self.low, 0), max(self.high, 0)
        count = 2 ** int(element[1:])
        # One step is spare, for the rounding of the zero point.
        gain = (count - 2) / max(high - low, 1e-30)
        return Encoding.of(gain, math.ceil(-low * gain) - count // 2, element)


class Rule:
    """How to compute one op's result on integers. The constructor raises Declined if it cannot."""

    facts: Facts

    def __init__(self, graph: Graph, op: Op) -> None:
        self.graph, self.op = graph, op
        self.shape = ranked(op.result, op)

    def lower(self, target: Encoding) -> Steps:
        raise NotImplementedError

    def by_way_of(self, encoding: Encoding, target: Encoding) -> Steps:
        """For a target that the op cannot give: compute it in `encoding`, then rescale."""
        own = yield self.op.result, encoding
        return requantize(self.op, own, target)

    def like(self, inputs: Sequence[Any], element: str, **changes: Any) -> Node:
        """The op with other tensors."""
        return copy_of(self.op, inputs, element, **changes)


def copy_of(op: Op, inputs: Sequence[Any], element: str, **changes: Any) -> Node:
    """`inputs` replace the first operands, and `changes` some attributes."""
    rest = operands(op)[len(inputs) :]
    attributes = {**attributes_of(op), **changes}
    return Node(op, ranked(op.result, op), element, op.name, [*inputs, *rest], attributes)


def ranked(value: Value, at: Op) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Declined(at, "a tensor has no rank")
    if 0 in shape:
        raise Declined(at, "a tensor is empty")
    return shape


class Graph:
    """One function's rules, and the answers that they have given."""

    def __init__(self, qdq: Qdq) -> None:
        self.qdq = qdq
        self.constants = Constants(qdq)
        self.rules: dict[Value, Rule] = {}
        #: For a value that comes from a DQ and has no rule, the first thing in the way.
        self.obstacles: dict[Value, Declined] = {}
        #: Values that will be integers: converted Qs, and the arguments of `integer-io`.
        self.planned: dict[Value, Fixed] = {}
        #: For the latest root of a table and its encoding, the ops' results at each input.
        self.samples: dict[object, dict[Value, Array]] = {}
        self._leaves: dict[Value, Facts] = {}
        self._has_shared = False
        self._answers: dict[Value, dict[object, Fixed | Declined]] = {}

    def numbers(self, value: Value, at: Op, what: str = "an operand") -> Array:
        numbers = self.constants.numbers(value)
        if numbers is None:
            raise Declined(at, f"{what} is no constant with data")
        if numbers.dtype.kind not in "iub" and not np.isfinite(numbers).all():
            raise Declined(at, f"{what} is not finite")
        return numbers

    def is_quantized(self, value: Value) -> bool:
        """Whether `value` comes from a Q or a DQ, convertible or not."""
        known = (self.rules, self.obstacles, self.planned, self.qdq.quantizes)
        return any(value in each for each in known)

    def set_facts(self, value: Value, facts: Facts) -> None:
        self._leaves[value] = facts

    def facts(self, value: Value, at: Op) -> Facts:
        """Raises Declined if `value`, which `at` reads, cannot be had as integers."""
        if value in self.rules:
            return self.rules[value].facts
        if value not in self._leaves:
            self._leaves[value] = self._leaf_facts(value, at)
        return self._leaves[value]

    def _leaf_facts(self, value: Value, at: Op) -> Facts:
        ranked(value, at)
        quantize = self.qdq.quantizes.get(value)
        storage = quantize.storage if quantize else element_of(value)
        span: tuple[float, float] | None = integer_range(storage)
        if self.constants.numbers(value) is not None:
            numbers = self.numbers(value, at)
            if span is None:
                return Facts(float(numbers.min()), float(numbers.max()), 0)
            span = int(numbers.min()), int(numbers.max())
        elif span is None:
            raise self.obstacles.get(value) or Declined(at, "an operand is not quantized")
        elif quantize and quantize.saturates:
            span = quantize.low, quantize.high
        element, lift = signed_storage(storage)
        if (bit_width(storage) or 0) > 48:
            raise Declined(at, f"TOSA has no arithmetic on {storage}")
        exact = Encoding.of(1, -lift, element)
        exact = replace(exact, low=int(span[0]) - lift, high=int(span[1]) - lift)
        return Facts(span[0], span[1], min(exact.bits, 24), exact)

    def lower(self, value: Value, target: Encoding, at: Op, most_error: float) -> Fixed:
        """`value` in an encoding, for the op `at`."""
        try:
            return _within(self._search(value, target, at), most_error, at)
        except Declined:
            if not self._has_shared:
                raise
        # Sharing may have cost precision, and no region should depend on how many came before it.
        shared, self._answers = self._answers, {}
        try:
            return _within(self._search(value, target, at, _MOST_REPEATED), most_error, at)
        finally:
            self._answers = shared

    def _search(self, value: Value, target: Encoding, at: Op, most: float = math.inf) -> Fixed:
        """Run the rules of `most` values at most, on a stack of their own."""
        stack: list[tuple[Rule, Encoding, Steps]] = []
        answer = self._ask(value, target, at, stack)
        while stack:
            if len(self._answers) > most:
                raise Declined(at, "it shares a long run of ops with too many other regions")
            rule, wanted, steps = stack[-1]
            try:
                if isinstance(answer, Declined):
                    request = steps.throw(answer.with_traceback(None))
                else:
                    request = next(steps) if answer is None else steps.send(answer)
            except StopIteration as done:
                answer = _described(done.value, rule.facts, wanted)
                if answer.node.shape != rule.shape:
                    answer = Declined(rule.op, UNEVEN_SHAPES)
            except Declined as declined:
                answer = declined
            else:
                answer = self._ask(*request, rule.op, stack)
                continue
            stack.pop()
            self._answers[rule.op.result][wanted.key] = answer
        if isinstance(answer, Declined):
            raise answer.with_traceback(None)
        assert answer is not None
        return answer

    def _ask(
        self, value: Value, target: Encoding, at: Op, stack: list[tuple[Rule, Encoding, Steps]]
    ) -> Fixed | Declined | None:
        """The answer if it takes no rule. Otherwise the rule goes on the stack."""
        rule = self.rules.get(value)
        if rule is None:
            try:
                facts = self.facts(value, at)
                return _described(self._leaf(value, facts, target, at), facts, target)
            except Declined as declined:
                return declined
        answers = self._answers.setdefault(value, {})
        if target.key in answers:
            return answers[target.key]
        steps = rule.lower(target)
        if len(answers) >= _MOST_ENCODINGS and at != rule.op:
            own = rule.facts.narrow() if rule.facts.is_narrow else rule.facts.fine()
            if own.key != target.key:
                steps, self._has_shared = rule.by_way_of(own, target), True
        stack.append((rule, target, steps))
        return None

    def _leaf(self, value: Value, facts: Facts, target: Encoding, at: Op) -> Result:
        shape, exact = ranked(value, at), facts.exact
        if value in self.planned:
            return requantize(at, self.planned[value], target)
        numbers = self.constants.numbers(value)
        if numbers is None:
            assert exact is not None
            node = load(at, value, shape, exact)
        elif exact and element_of(value) == exact.element:
            source = producer(value)
            is_stored = source is not None and source.name in CONSTANT_OPS
            existing = value if is_stored else None
            node = Node(at, shape, exact.element, numbers=numbers, existing=existing)
        else:
            return rounded(at, target.ideal(numbers), target.element, shape)
        return requantize(
            at, Fixed(node, exact.gain, exact.offset, exact.low, exact.high, 0), target
        )


def _within(fixed: Fixed, most_error: float, at: Op) -> Fixed:
    if not fixed.error < most_error:
        raise Declined(at, f"integer ops could be off by {fixed.error:.3g} steps")
    return fixed


def _described(result: Result, facts: Facts, encoding: Encoding) -> Fixed:
    low, high = encoding.span(facts.low, facts.high)
    margin = result.error + 1e-6 + 1e-12 * largest([low, high])
    low = max(math.ceil(low - margin), encoding.low)
    high = min(math.floor(high + margin), encoding.high)
    return Fixed(result.node, encoding.gain, encoding.offset, low, high, result.error)
