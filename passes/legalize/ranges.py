"""Bounds on an integer tensor's elements that hold for every input."""

from __future__ import annotations

from collections.abc import Callable

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_of
from tosa_py.passes.legalize.folding import MOVES, distinct, folded_constant

Range = tuple[int, int]

# Beyond this many values a type's own range stands in, which keeps each query's time constant.
_MOST_VALUES = 64

# Op -> the operands among whose elements it chooses.
_CHOICES = {
    **dict.fromkeys(MOVES, slice(1)),
    **dict.fromkeys(("tosa.gather", "tosa.max_pool2d"), slice(1)),
    **dict.fromkeys(("tosa.reduce_max", "tosa.reduce_min"), slice(1)),
    "tosa.concat": slice(None),
    "tosa.pad": slice(0, 3, 2),
    "tosa.select": slice(1, 3),
}
# Each takes its extremes where its operands do.
_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    "tosa.add": lambda a, b: a + b,
    "tosa.sub": lambda a, b: a - b,
    "tosa.mul": lambda a, b: a * b,
    "tosa.maximum": max,
    "tosa.minimum": min,
}


def value_range(value: Value) -> Range:
    """The least and greatest element that a signless integer tensor can hold."""
    return _Search().range_of(value)


def _type_range(value: Value) -> Range:
    element = element_of(value)
    half = 2 ** ((bit_width(element) or 64) - 1)
    return (0, 2 * half - 1) if element == "i1" or element.startswith("ui") else (-half, half - 1)


def _is_integer(value: Value) -> bool:
    return element_of(value).removeprefix("u").removeprefix("i").isdigit()


class _Search:
    def __init__(self) -> None:
        self._known: dict[Value, Range] = {}
        self._budget = _MOST_VALUES

    def range_of(self, value: Value) -> Range:
        if value not in self._known:
            self._budget -= 1
            lowest, highest = whole = _type_range(value)
            found = self._derived(value) if self._budget > 0 and _is_integer(value) else None
            # A result that leaves its type's range may have wrapped to anything.
            fits = found is not None and lowest <= found[0] and found[1] <= highest
            self._known[value] = found if found and fits else whole
        return self._known[value]

    def _derived(self, value: Value) -> Range | None:
        op, numbers = producer(value), folded_constant(value)
        if numbers is not None:
            return int(distinct(numbers).min()), int(distinct(numbers).max())
        if op is None or not op.name.startswith("tosa."):
            return None
        name, inputs = op.name, operands(op)
        sources = inputs[_CHOICES.get(name, slice(2))]
        if not all(map(_is_integer, sources)):
            return None
        if name in _CHOICES:
            if any(element_of(source) != element_of(value) for source in sources):
                return None
            lows, highs = zip(*map(self.range_of, sources), strict=True)
            return min(lows), max(highs)
        if name in _MONOTONIC and (name != "tosa.mul" or self.range_of(inputs[2]) == (0, 0)):
            left, right = map(self.range_of, sources)
            corners = [_MONOTONIC[name](a, b) for a in left for b in right]
            return min(corners), max(corners)
        if name == "tosa.clamp" and not element_of(value).startswith("u"):
            least, most = scalar_attr(op, "min_val"), scalar_attr(op, "max_val")
            low, high = self.range_of(inputs[0])
            return min(max(low, least), most), min(max(high, least), most)
        if name == "tosa.cast" and element_of(value) != "i1":
            return self.range_of(inputs[0])
        if name == "tosa.abs":
            low, high = self.range_of(inputs[0])
            return max(low, -high, 0), max(-low, high)
        if name == "tosa.arithmetic_right_shift":
            return self._shifted(op)
        return self._rescaled(op) if name == "tosa.rescale" else None

    def _shifted(self, op: Op) -> Range | None:
        values, amounts = map(self.range_of, operands(op))
        if amounts[0] < 0 or amounts[1] > 63:
            return None
        corners = [value >> amount for value in values for amount in amounts]
        return min(corners), max(corners) + bool(scalar_attr(op, "round"))

    def _rescaled(self, op: Op) -> Range | None:
        by_type = any(element_of(value).startswith("u") for value in (op.operands[0], op.result))
        if by_type or scalar_attr(op, "input_unsigned") or scalar_attr(op, "output_unsigned"):
            return None
        data, multiplier, shift, input_zero, output_zero = map(self.range_of, operands(op))
        if shift[0] < 0 or shift[1] > 63:
            return None
        corners = [
            (value - zero) * factor
            for value in data
            for zero in input_zero
            for factor in multiplier
        ]
        # Every rounding mode gives the floor or the ceiling.
        low = min(corner >> amount for corner in corners for amount in shift)
        high = max(-(-corner >> amount) for corner in corners for amount in shift)
        return low + output_zero[0], high + output_zero[1]
