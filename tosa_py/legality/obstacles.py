"""What keeps a target from running an op, as data for rules and as words for users."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from typing import NamedTuple

from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import operands, producer, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import bit_width, is_quantized, is_tensor
from tosa_py.legality.conformance import DYNAMIC_SHAPE, stored_element, why_not_tosa_1_0
from tosa_py.legality.facts import measure
from tosa_py.legality.subject import Subject
from tosa_py.targets import Target
from tosa_py.targets.limits import FACTS, SEPARABLE, Condition, Limit, Scalar

#: The causes besides a fact and an element type.
MISSING_OP, FOREIGN, SPECIFICATION = "op", "dialect", "specification"

_STRUCTURE = frozenset({"builtin.module", "func.func"})


class Obstacle(NamedTuple):
    #: The fact that is past a limit, the element type that the target lacks, or one of the above.
    cause: str
    #: Such as "ethos-u55 takes at most 127".
    reason: str
    #: What of the op is at fault, such as "over 1,000 values".
    circumstance: str = ""
    limit: Limit | None = None
    #: How many times too large the fact is, rounded up; 0 if that is not its fault.
    excess: int = 0

    def allows(self, value: Scalar) -> bool:
        """Whether the fact at fault may have this value."""
        return all(each.holds_for(value) for each in self._conditions(self.cause))

    def most(self, fact: str) -> float:
        """The upper bound that the same limit puts on a fact."""
        return min((each.most for each in self._conditions(fact)), default=math.inf)

    def _conditions(self, fact: str) -> list[Condition]:
        return [each for each in self.limit.require if each.fact == fact] if self.limit else []

    @property
    def is_unsettled(self) -> bool:
        """The op compiles. It is best avoided all the same."""
        return self.limit is not None and self.limit.unsettled

    def describe(self, name: str) -> str:
        return f"{name} {self.circumstance}".rstrip() + f": {self.reason}"


def obstacles(op: Op, target: Target, causes: Container[str] | None = None) -> Iterator[Obstacle]:
    """All of them, the plainest first. A caller that stops early saves the work of the rest.

    With `causes`, the specification and the limits are checked only if they are among those.
    Without, the limits that `--tosa-prepare` gets around in its last step are left out.
    """
    runs, name = target.runs, op.name
    if not runs.is_restricted or name in _STRUCTURE:
        return
    if name == "func.return":
        # The device copies an argument to a result, and the others have an op to answer for them.
        yield from _missing_types([each for each in operands(op) if not producer(each)], target)
        return
    dialect = name.partition(".")[0]
    if runs.dialects is not None and dialect not in runs.dialects:
        yield Obstacle(FOREIGN, f"{target.name} runs no ops of the {dialect} dialect")
    if runs.element_types is not None:
        values = [*operands(op), *results(op)]
        yield from _missing_types(values, target)
        # Only MLIR has these types, and a device that follows the specification reads its format.
        if runs.specification and dialect == "tosa" and any(map(is_quantized, values)):
            yield Obstacle("!quant", f"{target.name} has no quantized types")
    if name in runs.unsupported_ops:
        yield Obstacle(MISSING_OP, f"{target.name} has no {name}")
    elif len(op.operands):
        element = stored_element(op.operands[0])
        if f"{name}:{element}" in runs.unsupported_ops:
            yield Obstacle(MISSING_OP, f"{target.name} has no {name} on {element}")
    asks_specification = runs.specification and (causes is None or SPECIFICATION in causes)
    reason = why_not_tosa_1_0(op) if asks_specification and dialect == "tosa" else None
    if reason and not (reason == DYNAMIC_SHAPE and runs.dynamic_shapes):
        yield Obstacle(SPECIFICATION, reason)
    yield from broken_limits(Subject(op), target, causes)


def final_obstacles(op: Op, target: Target) -> Iterator[Obstacle]:
    """For a module that no pass will change any more."""
    yield from obstacles(op, target)
    if op.name not in _STRUCTURE:
        yield from broken_limits(Subject(op), target, SEPARABLE)


def broken_limits(
    op: Subject, target: Target, causes: Container[str] | None = None
) -> Iterator[Obstacle]:
    for limit in _limits_for(op, target, causes):
        for condition in limit.require:
            if causes is None and condition.fact in SEPARABLE:
                continue
            wrong = [
                each for each in measure(op, condition.fact) or () if not condition.holds_for(each)
            ]
            if wrong:
                reason = f"{target.name} takes {_allowed(condition, wrong[0])}"
                words, excess = _circumstance(condition, wrong[0]), _excess(condition, wrong[0])
                yield Obstacle(condition.fact, reason, words, limit, excess)


def neighbour_facts(op: Op, target: Target) -> tuple[bool, bool]:
    """Whether the op runs only because of what produces its input, and because of its readers."""
    if not (len(op.operands) and len(op.results)):
        return False, False
    subject = Subject(op)
    facts = {each.fact for limit in _limits_for(subject, target) for each in limit.require}
    before, after = (bit_width(subject.element(each)) or 0 for each in (0, None))
    needs_bounds = "wraps" in facts and (before > after or op.name != "tosa.cast")
    return "producer" in facts or needs_bounds, "readers" in facts


def _limits_for(
    op: Subject, target: Target, causes: Container[str] | None = None
) -> Iterator[Limit]:
    is_constant = op.name in CONSTANT_OPS or op.name == "tosa.const_shape"
    for limit in target.runs.limits_on(op.name):
        facts = [each.fact for each in limit.require]
        if not any(each not in SEPARABLE if causes is None else each in causes for each in facts):
            continue
        if (is_constant and not limit.ops) or not all(_holds(op, each) for each in limit.when):
            continue
        if not (limit.unless and all(_holds(op, each) for each in limit.unless)):
            yield limit


def _missing_types(values: list[Value], target: Target) -> Iterator[Obstacle]:
    elements, allowed = (
        {stored_element(each) for each in values if is_tensor(each)},
        target.runs.element_types,
    )
    for element in () if allowed is None else sorted(elements.difference(allowed)):
        yield Obstacle(element, f"{target.name} has no {element}")


def _excess(condition: Condition, value: Scalar) -> int:
    is_over = not isinstance(value, str) and 0 < condition.most < value < math.inf
    return math.ceil(float(value) / condition.most) if is_over else 0


def _holds(op: Subject, condition: Condition) -> bool:
    values = measure(op, condition.fact)
    return values is not None and all(map(condition.holds_for, values))


def _spelled(value: Scalar) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value:,}"


def _circumstance(condition: Condition, value: Scalar) -> str:
    fact = condition.fact
    if fact == "upsampling" and not value:
        return "that does not just repeat pixels"
    if fact in FACTS:
        return FACTS[fact][1].format(_spelled(value))
    return f"with {fact.removeprefix('attribute.')} = {_spelled(value)}"


def _allowed(condition: Condition, value: Scalar) -> str:
    if condition.is_negated:
        return "no such op"
    if isinstance(value, bool) and condition.fact in FACTS:
        return "none"
    if condition.choices:
        *others, last = map(_spelled, condition.choices)
        return f"only {', '.join(others)} or {last}" if others else f"only {last}"
    if isinstance(value, str):
        return "only numbers"
    is_low = value < condition.least
    return f"at least {condition.least:,}" if is_low else f"at most {condition.most:,}"
