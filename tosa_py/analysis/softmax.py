"""Recognize softmax and log-softmax.

    softmax:      e * reciprocal(reduce_sum(e))                   where e = exp(s)
    log-softmax:  s - log(reduce_sum(e)), or log(softmax)         and s = x or x - reduce_max(x)
    guarded:      select(every x of the row is -inf, 0, softmax)

Transposes, reshapes and casts to f32 or f64 may stand between any two of the ops.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

from tosa_py.analysis.constants import Constants
from tosa_py.analysis.moves import behind_rearrangements
from tosa_py.analysis.rows import NoMatchError, Trace, ops_on, require, row_axes
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, is_float


@dataclass(frozen=True, eq=False)
class Softmax:
    """result = softmax(moves(input), axes)"""

    #: Its float type may differ from that of `result`.
    input: Value
    result: Value
    #: Axes of `result`; nearly always one.
    axes: tuple[int, ...]
    #: The transposes and reshapes from `input` to `result`. `moves.replay` repeats them.
    moves: tuple[Op, ...]
    #: Without constants, and with the last op last. They may have other readers.
    ops: tuple[Op, ...]
    subtracts_max: bool
    is_log: bool = False
    #: True if a row that is -inf throughout gives 0, as in PyTorch's attention, and not NaN.
    zeroes_masked_rows: bool = False


def find_softmaxes(function: Op) -> dict[Value, Softmax]:
    """Each under its result, in source order. One inside a guard or a `log` is listed too."""
    constants = Constants()
    matches = (match_softmax(op, constants) for op in walk(function))
    return {each.result: each for each in matches if each is not None}


def match_softmax(op: Op, constants: Constants | None = None) -> Softmax | None:
    """The softmax that ends in `op`."""
    if op.name not in _STATISTICS or not is_float(element_of(op.result)):
        return None
    if op.name == "tosa.log":
        return _logarithm(op)
    for index in (1, 0):
        _, statistic, _ = behind_rearrangements(op.operands[index])
        if statistic is None or statistic.name not in (*_STATISTICS[op.name], "tosa.tile"):
            continue
        with suppress(NoMatchError):
            start = Trace.start(op, index)
            if op.name == "tosa.mul":
                return _record(start, *_quotient(start, index))
            if op.name == "tosa.sub" and index == 1:
                return _difference(start)
            if op.name == "tosa.select" and index == 0:
                return _guarded(start, constants or Constants())
    return None


# The last op -> the ops that may give it one number for each row.
_STATISTICS = {
    "tosa.mul": ("tosa.reciprocal",),
    "tosa.sub": ("tosa.log",),
    "tosa.select": ("tosa.logical_not", "tosa.reduce_all"),
    "tosa.log": (),
}


def _quotient(product: Trace, index: int) -> tuple[Trace, Trace]:
    """What `exp` reads, and the end of the walk through the sum."""
    powers = product.operand(1 - index, of="tosa.mul")
    summed = product.operand(index).operand(of="tosa.reciprocal").reduced("tosa.reduce_sum").input
    require(summed.is_same(powers))
    return powers.operand(of="tosa.exp"), summed


def _difference(start: Trace) -> Softmax:
    powers = start.operand(1).operand(of="tosa.log").reduced("tosa.reduce_sum").input
    shifted, summed = start.operand(0), powers.operand(of="tosa.exp")
    require(summed.is_same(shifted))
    return _record(start, shifted, summed, is_log=True)


def _logarithm(op: Op) -> Softmax | None:
    _, inner, moves = behind_rearrangements(op.operands[0])
    found = match_softmax(inner) if inner and inner.name == "tosa.mul" and not moves else None
    if found is None:
        return None
    ops = (*found.ops, op)
    return Softmax(found.input, op.result, found.axes, found.moves, ops, found.subtracts_max, True)


def _guarded(start: Trace, constants: Constants) -> Softmax:
    require(constants.scalar(start.op.operands[1]) == 0)
    condition, product = start.operand(0), start.operand(2)
    if condition.made_by("tosa.logical_not"):
        masked = condition.operand().reduced("tosa.reduce_any").input.operand(of="tosa.logical_not")
    else:
        masked = condition.reduced("tosa.reduce_all").input
    compared = masked.with_scalar(constants, "tosa.equal")
    for index in (1, 0) if compared and compared[1] == -math.inf else ():
        with suppress(NoMatchError):
            assert compared is not None
            shifted, summed = _quotient(product, index)
            require(compared[0].is_same(_before_max(shifted)[0]))
            return _record(start, shifted, summed, compared[0], zeroes_masked_rows=True)
    raise NoMatchError


def _before_max(shifted: Trace) -> tuple[Trace, ...]:
    """The logits, and the end of the walk through their maximum if that is subtracted."""
    with suppress(NoMatchError):
        logits = shifted.operand(0, of="tosa.sub")
        compared = shifted.operand(1).reduced("tosa.reduce_max").input
        require(compared.is_same(logits))
        return logits, compared
    return (shifted,)


def _record(start: Trace, shifted: Trace, *others: Trace, **kind: bool) -> Softmax:
    logits, *maximum = _before_max(shifted)
    ops = ops_on(logits, *maximum, *others)
    require(axes := row_axes(start))
    return Softmax(logits.value, start.value, axes, logits.moves, ops, bool(maximum), **kind)
