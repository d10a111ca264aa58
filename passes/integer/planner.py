"""What a lowering is, and the search that applies the lowerings.

A sweep in source order gives a lowering to each value that can be computed on integers, with what is
known about it: its range, and the encoding that holds it exactly, if there is one.

Then each Q asks for its input in its own encoding. A lowering hands that request on to its operands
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
    QuantizedValue,
    Result,
    is_whole,
    signed_storage,
)
from tosa_py.passes.integer.evaluation import Constants
from tosa_py.passes.integer.plan import PlannedValue
from tosa_py.passes.integer.rescaling import requantize, rounded
from tosa_py.passes.integer.storage import load
from tosa_py.rewrite.site import Decline

#: A lowering's work. It yields a value and an encoding, and is sent that value in that encoding.
Steps = Generator[tuple[Value, Encoding], QuantizedValue, Result]

# A value is computed in at most this many encodings; others are rescaled from one of its own.
# Without a limit, n Qs along a chain of n ops would take quadratic time and space.
_MOST_ENCODINGS = 4
# The values that a region may compute again for itself, if it fails with shared ones.
_MOST_REPEATED = 64
UNEVEN_SHAPES = "its result is more or less static than its input; run --tosa-infer-shapes first"


class ValueInfo(NamedTuple):
    """What is known about a value."""

    low: float
    high: float
    #: The bits that would keep its precision over that range.
    bits: int
    #: An encoding that loses nothing.
    exact: Encoding | None = None

    @property
    def max_abs(self) -> float:
        return max(abs(self.low), abs(self.high), 1e-30)

    @property
    def is_narrow(self) -> bool:
        """Whether `narrow` loses nothing."""
        return self.exact is not None and self.exact.is_uniform and self.exact.bits <= 16

    def fine(self) -> Encoding:
        """i32 for the whole range."""
        exact = self.exact
        if exact and exact.is_uniform and max(-exact.low, exact.high) <= FINE:
            return Encoding.of(exact.inverse_scale, exact.offset, "i32")
        return Encoding.of(FINE / self.max_abs, 0, "i32")

    def centered(self) -> Encoding:
        """i32 for the whole range, with 0 for 0."""
        fine = self.fine()
        keeps_steps = is_whole(fine.offset) and abs(fine.inverse_scale) * self.max_abs <= FINE
        return Encoding.of(fine.inverse_scale if keeps_steps else FINE / self.max_abs, 0, "i32")

    def narrow(self) -> Encoding:
        """i8 or i16 for the whole range, with one positive inverse_scale."""
        exact = self.exact
        if exact is None or not self.is_narrow:
            return self.spread("i16")
        return Encoding.of(exact.inverse_scale, exact.offset, exact.element).rising()

    def with_zero_point(self) -> Encoding:
        """As `narrow`, and an integer stands for 0."""
        narrow = self.narrow()
        return self.spread("i16") if narrow.zero_point is None else narrow

    def spread(self, element: str) -> Encoding:
        """The range and 0 over all of i8 or i16."""
        low, high = min(self.low, 0), max(self.high, 0)
        count = 2 ** int(element[1:])
        # One step is spare, for the rounding of the zero point.
        inverse_scale = (count - 2) / max(high - low, 1e-30)
        return Encoding.of(inverse_scale, math.ceil(-low * inverse_scale) - count // 2, element)


class Lowering:
    """How to compute one op's result on integers. The constructor raises Decline if it cannot."""

    info: ValueInfo

    def __init__(self, planner: Planner, op: Op) -> None:
        self.planner, self.op = planner, op
        self.shape = ranked(op.result, op)

    def lower(self, target: Encoding) -> Steps:
        raise NotImplementedError

    def by_way_of(self, encoding: Encoding, target: Encoding) -> Steps:
        """For a target that the op cannot give: compute it in `encoding`, then rescale."""
        own = yield self.op.result, encoding
        return requantize(self.op, own, target)

    def like(self, inputs: Sequence[Any], element: str, **changes: Any) -> PlannedValue:
        """The op with other tensors."""
        return copy_of(self.op, inputs, element, **changes)


def copy_of(op: Op, inputs: Sequence[Any], element: str, **changes: Any) -> PlannedValue:
    """`inputs` replace the first operands, and `changes` some attributes."""
    rest = operands(op)[len(inputs) :]
    attributes = {**attributes_of(op), **changes}
    return PlannedValue(op, ranked(op.result, op), element, op.name, [*inputs, *rest], attributes)


def ranked(value: Value, at: Op) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Decline("a tensor has no rank", op=at)
    if 0 in shape:
        raise Decline("a tensor is empty", op=at)
    return shape


class Planner:
    """One function's lowerings, and the answers that they have given."""

    def __init__(self, qdq: Qdq) -> None:
        self.qdq = qdq
        self.constants = Constants(qdq)
        self.lowerings: dict[Value, Lowering] = {}
        #: For a value that comes from a DQ and has no lowering, the first thing in the way.
        self.obstacles: dict[Value, Decline] = {}
        #: Values that will be integers: converted Qs, and the arguments of `integer-io`.
        self.planned: dict[Value, QuantizedValue] = {}
        #: For the latest root of a table and its encoding, the ops' results at each input.
        self.samples: dict[object, dict[Value, Array]] = {}
        self._leaves: dict[Value, ValueInfo] = {}
        self._has_shared = False
        self._answers: dict[Value, dict[object, QuantizedValue | Decline]] = {}

    def numbers(self, value: Value, at: Op, what: str = "an operand") -> Array:
        numbers = self.constants.numbers(value)
        if numbers is None:
            raise Decline(f"{what} is no constant with data", op=at)
        if numbers.dtype.kind not in "iub" and not np.isfinite(numbers).all():
            raise Decline(f"{what} is not finite", op=at)
        return numbers

    def is_quantized(self, value: Value) -> bool:
        """Whether `value` comes from a Q or a DQ, convertible or not."""
        known = (self.lowerings, self.obstacles, self.planned, self.qdq.quantizes)
        return any(value in each for each in known)

    def set_info(self, value: Value, info: ValueInfo) -> None:
        self._leaves[value] = info

    def info(self, value: Value, at: Op) -> ValueInfo:
        """Raises Decline if `value`, which `at` reads, cannot be had as integers."""
        if value in self.lowerings:
            return self.lowerings[value].info
        if value not in self._leaves:
            self._leaves[value] = self._leaf_info(value, at)
        return self._leaves[value]

    def _leaf_info(self, value: Value, at: Op) -> ValueInfo:
        ranked(value, at)
        quantize = self.qdq.quantizes.get(value)
        storage = quantize.storage if quantize else element_of(value)
        span: tuple[float, float] | None = integer_range(storage)
        if self.constants.numbers(value) is not None:
            numbers = self.numbers(value, at)
            if span is None:
                return ValueInfo(float(numbers.min()), float(numbers.max()), 0)
            span = int(numbers.min()), int(numbers.max())
        elif span is None:
            raise self.obstacles.get(value) or Decline("an operand is not quantized", op=at)
        elif quantize and quantize.saturates:
            span = quantize.low, quantize.high
        element, lift = signed_storage(storage)
        if (bit_width(storage) or 0) > 48:
            raise Decline(f"TOSA has no arithmetic on {storage}", op=at)
        exact = Encoding.of(1, -lift, element)
        exact = replace(exact, low=int(span[0]) - lift, high=int(span[1]) - lift)
        return ValueInfo(span[0], span[1], min(exact.bits, 24), exact)

    def lower(self, value: Value, target: Encoding, at: Op, most_error: float) -> QuantizedValue:
        """`value` in an encoding, for the op `at`."""
        try:
            return _within(self._search(value, target, at), most_error, at)
        except Decline:
            if not self._has_shared:
                raise
        # Sharing may have cost precision, and no region should depend on how many came before it.
        shared, self._answers = self._answers, {}
        try:
            return _within(self._search(value, target, at, _MOST_REPEATED), most_error, at)
        finally:
            self._answers = shared

    def _search(
        self, value: Value, target: Encoding, at: Op, most: float = math.inf
    ) -> QuantizedValue:
        """Run the lowerings of `most` values at most, on a stack of their own."""
        stack: list[tuple[Lowering, Encoding, Steps]] = []
        answer = self._ask(value, target, at, stack)
        while stack:
            if len(self._answers) > most:
                raise Decline("it shares a long run of ops with too many other regions", op=at)
            lowering, wanted, steps = stack[-1]
            try:
                if isinstance(answer, Decline):
                    request = steps.throw(answer.with_traceback(None))
                else:
                    request = next(steps) if answer is None else steps.send(answer)
            except StopIteration as done:
                answer = _described(done.value, lowering.info, wanted)
                if answer.node.shape != lowering.shape:
                    answer = Decline(UNEVEN_SHAPES, op=lowering.op)
            except Decline as declined:
                answer = declined
            else:
                answer = self._ask(*request, lowering.op, stack)
                continue
            stack.pop()
            self._answers[lowering.op.result][wanted.key] = answer
        if isinstance(answer, Decline):
            raise answer.with_traceback(None)
        assert answer is not None
        return answer

    def _ask(
        self, value: Value, target: Encoding, at: Op, stack: list[tuple[Lowering, Encoding, Steps]]
    ) -> QuantizedValue | Decline | None:
        """The answer if it takes no lowering. Otherwise the lowering goes on the stack."""
        lowering = self.lowerings.get(value)
        if lowering is None:
            try:
                info = self.info(value, at)
                return _described(self._leaf(value, info, target, at), info, target)
            except Decline as declined:
                return declined
        answers = self._answers.setdefault(value, {})
        if target.key in answers:
            return answers[target.key]
        steps = lowering.lower(target)
        if len(answers) >= _MOST_ENCODINGS and at != lowering.op:
            own = lowering.info.narrow() if lowering.info.is_narrow else lowering.info.fine()
            if own.key != target.key:
                steps, self._has_shared = lowering.by_way_of(own, target), True
        stack.append((lowering, target, steps))
        return None

    def _leaf(self, value: Value, info: ValueInfo, target: Encoding, at: Op) -> Result:
        shape, exact = ranked(value, at), info.exact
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
            node = PlannedValue(at, shape, exact.element, numbers=numbers, existing=existing)
        else:
            return rounded(at, target.ideal(numbers), target.element, shape)
        return requantize(
            at,
            QuantizedValue(node, exact.inverse_scale, exact.offset, exact.low, exact.high, 0),
            target,
        )


def _within(fixed: QuantizedValue, most_error: float, at: Op) -> QuantizedValue:
    if not fixed.error < most_error:
        raise Decline(f"integer ops could be off by {fixed.error:.3g} steps", op=at)
    return fixed


def _described(result: Result, info: ValueInfo, encoding: Encoding) -> QuantizedValue:
    low, high = encoding.span(info.low, info.high)
    margin = result.error + 1e-6 + 1e-12 * largest([low, high])
    low = max(math.ceil(low - margin), encoding.low)
    high = min(math.floor(high + margin), encoding.high)
    return QuantizedValue(
        result.node, encoding.inverse_scale, encoding.offset, low, high, result.error
    )
