"""What a lowering is, and the search that applies the lowerings.

A sweep in source order gives a lowering to each value that can be computed on integers, with what
is known about it: its range, and the encoding that holds it exactly, if there is one.

Then each Q asks for its input in its own encoding. A lowering hands that request on to its operands
where it can, so the request travels back through clamps, biases and transposes to the op that
does the arithmetic, and one `rescale` there does it all. Each answer comes with a bound on its
error, by which the pass accepts the region or leaves it in float.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tosa_py.analysis.constants import Constants
from tosa_py.analysis.qdq.chains import Qdq, integer_range
from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.forms.masks import mask_gap
from tosa_py.ir.attributes import attributes_of
from tosa_py.ir.constants import CONSTANT_OPS, Array
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, bit_width, element_of, shape_of
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.enclosure import Intervals
from tosa_py.passes.integer.encoding import (
    Encoding,
    QuantizedValue,
    Result,
    exactly,
    signed_storage,
)
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.plan import PlannedValue
from tosa_py.passes.integer.rescaling import requantize, rounded
from tosa_py.passes.integer.storage import load
from tosa_py.rewrite.site import Decline

T = TypeVar("T")
#: A lowering's work. It yields a value and an encoding, and is sent that value in that encoding.
Asking = Generator[tuple[Value, Encoding], QuantizedValue, T]
Steps = Asking[Result]

# A value is computed in at most this many encodings; others are rescaled from one of its own.
# Without a limit, n Qs along a chain of n ops would take quadratic time and space.
_MOST_ENCODINGS = 4
# The values that a region may compute again for itself, if it fails with shared ones.
_MOST_REPEATED = 64
UNEVEN_SHAPES = "its result is more or less static than its input; run --tosa-fix-shapes first"


class Layer(NamedTuple):
    name: str
    op: Op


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

    def exactly(self, value: Value, encoding: Encoding) -> Asking[QuantizedValue]:
        """`value` in an encoding that loses nothing."""
        found = yield value, encoding
        return found._replace(node=exactly(found), error=0.0)

    def declared(self, node: PlannedValue) -> PlannedValue:
        """An elementwise op, in the shape that this op declares, which may be less static."""
        dims = zip(node.shape, self.shape, strict=False)
        fits = len(node.shape) == len(self.shape) and all(b in (a, DYNAMIC) for a, b in dims)
        return replace(node, shape=self.shape) if fits else node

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
        self.constants = Constants()
        self.lowerings: dict[Value, Lowering] = {}
        #: For a value that comes from a DQ and has no lowering, the first thing in the way.
        self.obstacles: dict[Value, Decline] = {}
        #: Values that will be integers: converted Qs, and the arguments of `integer-io`.
        self.planned: dict[Value, QuantizedValue] = {}
        #: For the latest input of a table, the bounds on each op that has read it so far.
        self.enclosures: dict[Value, dict[Value, Intervals]] = {}
        #: Values that hold a saturated number in place of a NaN.
        self.saturated: set[Value] = set()
        #: For a value that a softmax or a norm has computed since the last Q: that layer.
        self.layers: dict[Value, Layer] = {}
        #: The steps inside Qs, DQs and layers, which have no lowering of their own.
        self.hidden: set[Value] = set()
        self._leaves: dict[Value, ValueInfo] = {}
        self._has_shared = False
        self._answers: dict[Value, dict[object, QuantizedValue | Decline]] = {}

    def numbers(self, value: Value, at: Op, what: str = "an operand") -> Array:
        numbers = self.constants.numbers(value)
        if numbers is None:
            raise Decline(f"{what} is no constant with data", op=at)
        if numbers.dtype.kind not in "iub" and np.isnan(numbers).any():
            raise Decline(f"{what} is NaN", op=at)
        return numbers

    def is_quantized(self, value: Value) -> bool:
        """Whether `value` comes from a Q or a DQ, convertible or not."""
        known = (self.lowerings, self.obstacles, self.planned, self.qdq.quantizes)
        return any(value in each for each in known)

    def require_no_nan(self, value: Value, readers: Iterable[Op]) -> None:
        """A NaN may become any number only as long as the float ops would pass it on."""
        for op in readers if value in self.saturated else ():
            if ignores_nan(op) or element_of(op.result) == "i1":
                raise Decline("its input may be NaN, which it turns into a number", op=op)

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
                low, high = float(numbers.min()), float(numbers.max())
                return ValueInfo(low, high, 0, gap=mask_gap(numbers, numbers))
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
        """`value` in an encoding, for the op `at`, within `most_error` of what float ops give."""
        rounding = self.info(value, at).rounding_in_steps(target)
        if not rounding < most_error / 2:
            raise Decline(f"the float ops' own rounding could be {rounding:.3g} steps", op=at)
        most_error -= rounding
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
                answer = located(declined, lowering.op)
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
                return located(declined, at)
        answers = self._answers.setdefault(value, {})
        if target.key in answers:
            return answers[target.key]
        steps = lowering.lower(target)
        if len(answers) >= _MOST_ENCODINGS and at != lowering.op and lowering.info.is_finite:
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


def located(declined: Decline, op: Op) -> Decline:
    if declined.op is None:
        declined.op = op
    return declined


def _within(fixed: QuantizedValue, most_error: float, at: Op) -> QuantizedValue:
    if not fixed.error < most_error:
        raise Decline(f"integer ops could be off by {fixed.error:.3g} steps", op=at)
    return fixed


def _described(result: Result, info: ValueInfo, encoding: Encoding) -> QuantizedValue:
    low, high = encoding.span(info.low, info.high)
    margin = min(result.error, 2.0**62) + 1e-6 + 1e-12 * largest([low, high])
    low = max(math.ceil(low - margin), encoding.low)
    high = min(math.floor(high + margin), encoding.high)
    return QuantizedValue(
        result.node, encoding.inverse_scale, encoding.offset, low, high, result.error
    )
