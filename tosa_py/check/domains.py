"""Which numbers suit an argument: the ranges of the Qs that read it, valid indices and divisors.

The argument is followed through data movement, rounding, and arithmetic with constants. A wrong
guess makes the inputs less telling, and never makes two modules look different.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tosa_py.check.tracing import KEEP_VALUES, is_float, known_numbers
from tosa_py.io.compat.quant_dialect import quant_parameters
from tosa_py.ir import signature
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, element_of, shape_of

Range = tuple[float, float]
_ANY: Range = (-math.inf, math.inf)
_PASS_ON = (*KEEP_VALUES, "tosa.pad", "tosa.max_pool2d", "tosa.floor", "tosa.ceil", "tosa.cast")
_SHIFTS = ("tosa.arithmetic_right_shift", "tosa.logical_left_shift", "tosa.logical_right_shift")
# Rounding to even takes a dozen ops. The limit keeps a long residual chain from being followed.
_MOST_VALUES = 400
# Adding this or less is a mask, if it also leaves the Q's range behind by this many widths.
_MASK, _MASK_WIDTHS = -1000, 16


@dataclass
class Domain:
    #: What each Q that reads the argument can represent.
    quantized: list[Range] = field(default_factory=list)
    #: The whole numbers that are valid as an index or a shift, for each op that reads one.
    valid: list[Range] = field(default_factory=list)
    #: Numbers that would make a divisor zero.
    excluded: set[float] = field(default_factory=set)
    positive: bool = False
    #: The indices of a scatter may not repeat.
    distinct: bool = False
    #: A mask is added to all of the argument so that a Q saturates. Inputs do not undo that.
    masked: bool = False

    def add_quantized(self, trace: _Trace, low: float, high: float) -> None:
        low, high = trace.arguments_for(low, high)
        if trace.masked and min(abs(low), abs(high)) > _MASK_WIDTHS * (high - low):
            self.masked = True
        elif math.isfinite(high - low):
            self.quantized.append((low, high))


class _Trace(NamedTuple):
    """`value` is about `argument * factor + offset`, clamped to `bounds`."""

    value: Value
    factor: float = 1
    offset: float = 0
    bounds: Range = _ANY
    masked: bool = False

    def arguments_for(self, low: float, high: float) -> Range:
        one, other = (low - self.offset) / self.factor, (high - self.offset) / self.factor
        return min(one, other), max(one, other)

    def clamped(self, low: float, high: float) -> _Trace:
        return self._replace(bounds=(max(self.bounds[0], low), min(self.bounds[1], high)))


def domains(*functions: Op) -> list[Domain]:
    """For each argument that is no weight, in all these functions, whose calls are inlined."""
    found: dict[int, Domain] = {}
    for function in functions:
        pairs = signature.marked_arguments(function)
        inputs = [pair for pair in pairs if signature.WEIGHT not in pair[1]]
        for index, (argument, attributes) in enumerate(inputs):
            domain = found.setdefault(index, Domain())
            if signature.SCALE in attributes:
                zero = getattr(attributes.get(signature.ZERO_POINT), "value", 0)
                trace = _Trace(argument, 1 / attributes[signature.SCALE].value, zero)
                domain.add_quantized(trace, *_limits(argument))
            else:
                _follow(argument, domain)
    return list(found.values())


def _follow(argument: Value, domain: Domain) -> None:
    traces, seen, is_real = [_Trace(argument)], {argument}, is_float(argument)
    for trace in traces:
        for op, index in uses(trace.value):
            _note_demands(op, index, trace, domain)
            onward = _through(op, index, trace, domain)
            is_code = is_real and not is_float(trace.value)
            if is_code and (onward is None or is_float(op.result) or onward.factor != trace.factor):
                # The integers are dequantized or computed with, so the Q has ended.
                domain.add_quantized(trace, *trace.bounds)
            elif onward and op.result not in seen and len(seen) < _MOST_VALUES:
                seen.add(op.result)
                traces.append(onward._replace(value=op.result))


def _note_demands(op: Op, index: int, trace: _Trace, domain: Domain) -> None:
    if op.name == "quant.qcast":
        type_, scale, zero = quant_parameters(op, op.result)
        lows, highs = ((n - zero) * scale for n in (type_.storage_type_min, type_.storage_type_max))
        domain.add_quantized(trace, lows.min(), highs.max())
        domain.add_quantized(trace, lows.max(), highs.min())
    elif op.name in ("tosa.gather", "tosa.scatter") and index == 1:
        rows = (shape_of(op.operands[0]) or (0, 1))[1]
        # A dynamic table has at least one row.
        domain.valid.append(trace.arguments_for(0, max(rows, 1) - 1))
        domain.distinct |= op.name == "tosa.scatter"
    elif op.name in _SHIFTS and index == 1:
        bits = min(bit_width(element_of(op.result)) or 8, 32)
        domain.valid.append(trace.arguments_for(0, bits - 1))
    elif (op.name, index) in (("tosa.intdiv", 1), ("tosa.reciprocal", 0)):
        domain.excluded.add(trace.arguments_for(0, 0)[0])
    elif op.name in ("tosa.log", "tosa.rsqrt", "tosa.pow") and index == 0:
        exponent = known_numbers(op.operands[1]) if op.name == "tosa.pow" else None
        is_whole = exponent is not None and bool(np.isin(exponent, range(2, 9)).all())
        domain.positive |= not is_whole and trace.factor > 0 and trace.bounds[0] < 0


def _through(op: Op, index: int, trace: _Trace, domain: Domain) -> _Trace | None:
    """What the op's result is in terms of the argument, if that is simple."""
    name = op.name.removeprefix("tosa.")
    if name == "cast" and not is_float(op.result):
        return trace.clamped(*_limits(op.result))
    if name == "clamp":
        return trace.clamped(scalar_attr(op, "min_val"), scalar_attr(op, "max_val"))
    if (op.name in _PASS_ON and index == 0) or name == "concat" or (name == "select" and index):
        return trace
    if name == "reduce_sum" and not is_float(op.result):
        return trace
    if name not in ("add", "sub", "mul", "maximum", "minimum") or index > 1:
        return None
    numbers = known_numbers(op.operands[1 - index])
    if numbers is None or not numbers.size:
        return trace if name == "add" else None
    if name == "maximum":
        return trace.clamped(numbers.min(), math.inf)
    if name == "minimum":
        return trace.clamped(-math.inf, numbers.max())
    if name == "mul":
        factor = float(numbers.flat[np.abs(numbers).argmax()])
        if not is_float(op.result):
            # Coordinates times strides: a coordinate stays below the ratio of two strides.
            strides = np.unique(numbers[numbers > 0])
            domain.valid += [(0, ratio - 1) for ratio in strides[1:] / strides[:-1] if ratio >= 2]
        scaled = _Trace(
            trace.value, trace.factor * factor, trace.offset * factor, _ANY, trace.masked
        )
        return scaled if 0 < abs(scaled.factor) < math.inf else None
    sign = -1 if name == "sub" and index else 1
    shift = float(numbers.max()) * (-1 if name == "sub" and not index else 1)
    low, high = sorted(sign * bound + shift for bound in trace.bounds)
    masked = trace.masked or (shift <= _MASK and trace.factor == 1)
    offset = sign * trace.offset + shift
    moved = _Trace(trace.value, sign * trace.factor, offset, (low, high), masked)
    return moved if math.isfinite(shift) else None


def _limits(value: Value) -> Range:
    """Wider integers only carry the codes of a Q."""
    bits = bit_width(element_of(value)) or 64
    if not 1 < bits <= 16:
        return _ANY
    low = 0 if element_of(value).startswith("u") else -(2 ** (bits - 1))
    return low, low + 2**bits - 1
