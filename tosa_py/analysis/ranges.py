"""Bounds on a tensor's elements that hold for every input, and whether one may be NaN."""

from __future__ import annotations

import math
from collections.abc import Container

import numpy as np

from tosa_py.analysis.constants import Constants, solve
from tosa_py.analysis.intervals import FLOAT_RULES, INTEGER_RULES, Range, hull, type_range
from tosa_py.analysis.moves import element_sources
from tosa_py.analysis.softmax import Softmax, match_softmax
from tosa_py.ir.constants import distinct, float_info, numpy_dtype
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, is_float

__all__ = ["Range", "Ranges", "integer_bounds", "value_range"]


def value_range(value: Value) -> Range:
    """This keeps nothing and looks at no more than 64 values, so a pattern may call it."""
    return Ranges(most_values=64).of(value)


def integer_bounds(value: Value) -> tuple[int, int]:
    """The least and greatest element that an integer tensor can hold, by `value_range`."""
    found = value_range(value)
    return int(found.low), int(found.high)


class Ranges:
    """The range of each value, worked out when first asked for. It is valid until the IR changes.

    With `finite_inputs`, the arguments of a function hold neither NaN nor infinity. Nothing is
    known about the results of the ops that `opaque` names, unless they end a softmax.
    """

    def __init__(
        self,
        *,
        finite_inputs: bool = False,
        opaque: Container[str] = (),
        most_values: float = math.inf,
    ) -> None:
        self._finite_inputs, self._most_values = finite_inputs, most_values
        self._opaque = opaque
        self._constants = Constants(2**22, most_values)
        self._known: dict[Value, Range] = {}
        self._needed: dict[Value, list[Value]] = {}

    def assume(self, value: Value, known: Range) -> None:
        """Take this as given. Call it before asking about any value that depends on `value`."""
        self._known[value] = known
        self._constants.exclude(value)

    def of(self, value: Value) -> Range:
        return solve(value, self._known, self._needs, self._compute, _anything)

    def is_constant(self, value: Value) -> bool:
        return self._constants.array(value) is not None

    def _needs(self, value: Value) -> list[Value]:
        if value not in self._needed:
            op, needed = producer(value), []
            op = None if op is None or op.name in self._opaque else op
            if (
                op
                and len(self._needed) < self._most_values
                and self._constants.array(value) is None
            ):
                rules = FLOAT_RULES if is_float(element_of(value)) else INTEGER_RULES
                needed = operands(op) if op.name in rules else element_sources(op)
            self._needed[value] = needed
        return self._needed[value]

    def _compute(self, value: Value) -> Range:
        op, element, sources = producer(value), element_of(value), self._needs(value)
        whole = type_range(element)
        if numpy_dtype(element) is None or element.startswith("!"):
            return whole
        if op is None:
            return self._of_argument(value)
        if op.name in self._opaque:
            return self._of_softmax(op) or whole
        if not sources:
            return self._of_constant(value)
        inputs = [self._known[each] for each in sources]
        if element_sources(op):
            same = all(element_of(each) == element for each in sources)
            return hull(*inputs) if same else whole
        if is_float(element):
            with np.errstate(all="ignore"):
                return self._of_softmax(op) or FLOAT_RULES[op.name](op, *inputs).rounded(element)
        if any(element_of(each).startswith(("f", "bf", "!")) for each in sources):
            return whole
        found = INTEGER_RULES[op.name](op, *inputs)
        # A result that leaves its type's range may have wrapped to anything.
        return found if found and whole.low <= found.low and found.high <= whole.high else whole

    def _of_argument(self, value: Value) -> Range:
        element, owner = element_of(value), value.owner.owner.operation  # type: ignore[attr-defined]
        is_input = owner.name == "func.func" and owner.regions[0].blocks[0] == value.owner
        if self._finite_inputs and is_input and is_float(element):
            largest = float(float_info(np.dtype(numpy_dtype(element))).max)
            return Range(-largest, largest)
        return type_range(element)

    def _of_constant(self, value: Value) -> Range:
        array = self._constants.array(value)
        if array is None:
            return _anything(value)
        numbers = distinct(array)
        if numbers.dtype.kind in "iub":
            return Range(int(numbers.min()), int(numbers.max()))
        low, high = (float(pick.reduce(numbers, None)) for pick in (np.fmin, np.fmax))
        return (
            _anything(value) if math.isnan(low) else Range(low, high, bool(np.isnan(numbers).any()))
        )

    def _of_softmax(self, op: Op) -> Range | None:
        """Intervals alone would not see that no term exceeds its sum, nor that the sum is not 0."""
        softmax = match_softmax(op, self._constants) if op.name == "tosa.mul" else None
        if softmax is None or softmax.is_log:
            return None
        logits = self._known.get(softmax.input) or _anything(softmax.input)
        if op.name in self._opaque:
            return Range(0.0, 1.0, True)
        if softmax.subtracts_max:
            only_masked = not logits.may_be_nan and logits.high < math.inf
            is_safe = logits.is_finite or (only_masked and self._spares_each_row(softmax))
            return Range(0.0, 1.0, not is_safe)
        plain = FLOAT_RULES[op.name](op, *map(self.of, operands(op)))
        return Range(0.0, 1.0, not plain.is_finite)

    def _spares_each_row(self, softmax: Softmax) -> bool:
        """Whether a constant mask, such as a causal one, leaves a finite logit in every row."""
        op = producer(softmax.input)
        if op is None or softmax.moves:
            return False
        # The operand that is the mask, the one that it lets through, and where it does.
        cases = {"tosa.select": ((0, 1, 1), (0, 2, 0)), "tosa.add": ((0, 1, 0), (1, 0, 0))}
        for mask, data, passing in cases.get(op.name, ()):
            numbers = self._constants.array(op.operands[mask])
            known = self._known.get(op.operands[data])
            if numbers is not None and known is not None and known.is_finite:
                return bool(np.all(np.any(distinct(numbers) == passing, softmax.axes)))
        return False


def _anything(value: Value) -> Range:
    return type_range(element_of(value))
