"""Results that show little of the noise behind them: labels, and saturated probabilities."""

from __future__ import annotations

from tosa_py.analysis.moves import DATA_MOVEMENT, behind_rearrangements
from tosa_py.analysis.softmax import match_softmax
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of, is_float, shape_of

_KEEPING = DATA_MOVEMENT | {"tosa.cast"}


def is_label(value: Value) -> bool:
    """Whether it holds booleans or indices, of which a near one is no better than a far one."""
    source, op, _ = behind_rearrangements(value, _KEEPING)
    return op is not None and (element_of(source) == "i1" or op.name == "tosa.argmax")


def smooth_source(value: Value) -> Value:
    """For labels, the floats that decide them, if there are such. Other values are their own."""
    source, op = value, producer(value) if is_label(value) else None
    while op is not None and len(op.operands):
        source = max(operands(op)[:2], key=_is_computed)
        if is_float(element_of(source)) and not is_label(source):
            return source
        op = producer(source)
    return value


def _is_computed(value: Value) -> bool:
    op = producer(value)
    return op is None or len(op.operands) > 0


def greatest_index(value: Value) -> int:
    """For the result of an argmax, perhaps as a float; else 0."""
    _, op, _ = behind_rearrangements(value, _KEEPING)
    if op is None or op.name != "tosa.argmax" or (shape := shape_of(op.operands[0])) is None:
        return 0
    return shape[scalar_attr(op, "axis")] - 1


def logits_of(value: Value) -> Value:
    """What a softmax made the value of. Other values are their own."""
    _, op, _ = behind_rearrangements(value)
    softmax = match_softmax(op) if op else None
    return value if softmax is None else softmax.input
