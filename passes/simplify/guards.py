"""With `fast-math`, drop the guard with which PyTorch gives 0 for a softmax of nothing but -inf."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tosa_py.analysis.axes import after_move, can_expand, unbroadcast
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.softmax import match_softmax
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import is_float
from tosa_py.rewrite.matching import as_result, given, need
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

GUARDS = PatternSet()

_FINITE = CONVOLUTION_OPS | {"tosa.matmul", "tosa.tanh", "tosa.sigmoid", "tosa.erf", "quant.dcast"}
_MOST_OPS, _LARGEST_MASK = 32, 1 << 24
_NONE, _ANY = np.array(False), np.array(True)


@GUARDS.pattern("tosa.select")
def softmax_guard(site: Site) -> Value:
    """select(all(x == -inf), 0, softmax(x)) == softmax(x), where each row has a finite element"""
    softmax = given(match_softmax(site.op))
    masked = _masked(site, softmax.input, iter(range(_MOST_OPS)), is_addend=False)
    for move in softmax.moves:
        masked = _moved(move, masked)
    rows = masked.all(softmax.axes) if masked.ndim else masked
    site.require(not rows.any(), "a mask could make a whole row -inf")
    return as_result(site, site.operands[2])


def _masked(site: Site, value: Value, steps: Iterator[int], is_addend: bool) -> Array:
    """Which elements may be infinite, in a shape that broadcasts.

    Inputs are taken to be finite, but for one that is added as it is: that is how masks are given.
    """
    element, op = site.element(value), producer(value)
    if not is_float(element):
        return _NONE
    if op is None:
        is_input = value.owner.owner.operation.name == "func.func"  # type: ignore[attr-defined]
        return _NONE if is_input and not is_addend else _ANY
    if op.name in _FINITE:
        return _NONE
    if (numbers := site.evaluate(value)) is not None:
        # Masks are also spelled with the least finite number, and two of those add up to -inf.
        huge = 2.0 ** (13 if element == "f16" else 100)
        return np.asarray(~(np.abs(unbroadcast(numbers).astype(np.float64)) < huge))
    if next(steps, None) is None:
        return _ANY
    inputs = site.at(op).operands
    if op.name in DATA_MOVEMENT:
        return _moved(op, _masked(site, inputs[0], steps, is_addend))
    if op.name == "tosa.cast":
        narrows = element == "f16" and site.element(inputs[0]) != element
        return _ANY if narrows else _masked(site, inputs[0], steps, is_addend)
    if op.name not in ("tosa.add", "tosa.sub", "tosa.mul", "tosa.select"):
        return _ANY
    is_select = op.name == "tosa.select"
    is_addend = is_addend or op.name in ("tosa.add", "tosa.sub")
    one, other = (
        _masked(site, x, steps, is_addend) for x in (inputs[1:] if is_select else inputs[:2])
    )
    condition = site.evaluate(inputs[0]) if is_select else None
    choice = _NONE if condition is None else unbroadcast(condition)
    need(can_expand(np.broadcast_shapes(one.shape, other.shape, choice.shape), most=_LARGEST_MASK))
    return np.asarray(one | other if condition is None else np.where(choice, one, other))


def _moved(move: Op, masked: Array) -> Array:
    moved = after_move(move, masked if masked.any() else _NONE, _LARGEST_MASK)
    return _ANY if moved is None else moved
