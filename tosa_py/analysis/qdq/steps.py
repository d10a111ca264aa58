"""Read a chain backwards, one arithmetic step at a time, and add the steps up."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from tosa_py.analysis.axes import axis_after
from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.analysis.qdq.chains import integer_range, is_float
from tosa_py.analysis.qdq.parameters import Parameter, Parameters
from tosa_py.analysis.qdq.rounding import match_rounding
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of

Kind = Literal[
    "multiply", "offset", "clip", "round", "to_integer", "to_float", "widen", "narrow", "refloat"
]
_WITH_CONSTANT = frozenset({"tosa.mul", "tosa.add", "tosa.sub", "tosa.maximum", "tosa.minimum"})
_NO_NUMBERS = np.zeros(())


class ChainStep(NamedTuple):
    """One operation on `input`, and the transposes and reshapes that follow it."""

    kind: Kind
    input: Value
    #: The element type of its result.
    element: str
    ops: tuple[Op, ...]
    moves: tuple[Op, ...] = ()
    constants: tuple[Op, ...] = ()
    #: The factor or what is added, along `axis` of `input`; for a clip, its two bounds.
    numbers: Array = _NO_NUMBERS
    axis: int | None = None


class Steps:
    """The step that defines each value, read once."""

    def __init__(self) -> None:
        self._parameters = Parameters()
        self._known: dict[Value, ChainStep | None] = {}

    def before(self, value: Value) -> ChainStep | None:
        value, op, passed = behind_rearrangements(value)
        if op is None:
            return None
        if value not in self._known:
            self._known[value] = self._read(op)
        step = self._known[value]
        if step is None or not passed:
            return step
        return step._replace(ops=step.ops + passed, moves=step.moves + passed)

    def _read(self, op: Op) -> ChainStep | None:
        name = op.name
        if name in _WITH_CONSTANT:
            return self._with_constant(op)
        if name == "tosa.cast":
            return _cast(op)
        if name == "tosa.clamp":
            return _clamp(op)
        rounding = match_rounding(op, self._parameters) if name == "tosa.select" else None
        if rounding is None:
            return None
        source, ops, moves, constants = rounding
        return ChainStep("round", source, element_of(op.result), ops, moves, constants)

    def _with_constant(self, op: Op) -> ChainStep | None:
        name, source, other = op.name, op.operands[0], op.operands[1]
        parameter = self._parameters.of(other)
        commuted = None if name == "tosa.sub" else self._parameters.of(source)
        if commuted and (parameter is None or _bulk(commuted) < _bulk(parameter)):
            source, parameter = other, commuted
        if parameter is None or not parameter.broadcasts_to(source):
            return None
        numbers, element = parameter.numbers, element_of(op.result)
        kind: Kind
        valid: Any
        if name == "tosa.mul":
            kind, valid = "multiply", is_float(element) and np.all(numbers > 0)
            valid = valid and np.all(np.isfinite(numbers))
        elif name in ("tosa.add", "tosa.sub"):
            kind, valid = "offset", np.all(np.isfinite(numbers) & (np.rint(numbers) == numbers))
            valid = valid and (is_float(element) or holds_any_sum(element))
            numbers = -numbers if name == "tosa.sub" else numbers
        else:
            kind, valid = "clip", parameter.axis is None
            if valid:
                bounds = (numbers, np.inf) if name == "tosa.maximum" else (-np.inf, numbers)
                numbers = np.array(bounds)
        if not valid:
            return None
        return ChainStep(
            kind, source, element, (op,), (), (parameter.source,), numbers, parameter.axis
        )


def holds_any_sum(element: str) -> bool:
    """Whether a zero point can be added in this integer type, with no saturation or wrapping."""
    least, _ = integer_range(element) or (0, 0)
    return least <= -(2**31)


def _bulk(parameter: Parameter) -> tuple[int, bool]:
    """In `scale * cast(bias)` both may pass for a parameter. The bulkier one is the data."""
    from_integers = not is_float(element_of(parameter.source.result))
    return math.prod(parameter.shape), from_integers


def _cast(op: Op) -> ChainStep | None:
    source, target = element_of(op.operands[0]), element_of(op.result)
    before, after = integer_range(source), integer_range(target)
    kind: Kind
    if before and after:
        kind = "widen" if after[0] <= before[0] and before[1] <= after[1] else "narrow"
    elif before and is_float(target):
        kind = "to_float"
    elif is_float(source) and after:
        kind = "to_integer"
    elif is_float(source) and is_float(target):
        kind = "refloat"
    else:
        return None
    return ChainStep(kind, op.operands[0], target, (op,))


def _clamp(op: Op) -> ChainStep | None:
    bounds = np.array([scalar_attr(op, "min_val"), scalar_attr(op, "max_val")], np.float64)
    return ChainStep("clip", op.operands[0], element_of(op.result), (op,), numbers=bounds)


class ChainTotal(NamedTuple):
    """What a chain multiplies by and adds: of one shape, 0-d or along `axis` of its result."""

    factor: Array
    offset: Array
    axis: int | None


def add_up(steps: list[ChainStep]) -> ChainTotal | None:
    """For steps in forward order. None if their numbers do not stay along one axis."""
    numbers = {"multiply": np.ones(()), "offset": np.zeros(())}
    axis = None
    for step in steps:
        if step.kind in numbers:
            numbers[step.kind] = step.numbers
        if step.axis is not None:
            if axis not in (None, step.axis):
                return None
            axis = step.axis
        for move in step.moves:
            if axis is not None and (axis := axis_after(move, axis)) is None:
                return None
    if np.any(np.abs(numbers["offset"]) > 2**53):
        return None
    factor, offset = np.broadcast_arrays(numbers["multiply"], numbers["offset"])
    return ChainTotal(np.array(factor, np.float64), np.array(offset, np.int64), axis)


def extent(steps: list[ChainStep]) -> dict[str, Any]:
    """The fields of a Chain that say where in the function it is."""
    ops = tuple(op for step in steps for op in step.ops)
    return {
        "input": steps[0].input,
        "result": ops[-1].result,
        "ops": ops,
        "moves": tuple(move for step in steps for move in step.moves),
        "constants": tuple(constant for step in steps for constant in step.constants),
    }
