"""The sweep that gives each value its lowering."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.qdq.chains import Qdq, integer_range, is_float
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.integer import arithmetic, movement, pooling
from tosa_py.passes.integer.contractions import CONTRACTIONS, Contraction
from tosa_py.passes.integer.info import REALS
from tosa_py.passes.integer.planner import Lowering, Planner, located
from tosa_py.passes.integer.tables import Table
from tosa_py.passes.integer.unary import UnaryFunction, unary_function
from tosa_py.rewrite.site import Decline

_LARGEST_F32 = float(np.finfo(np.float32).max)


def _cast(planner: Planner, op: Op) -> Lowering:
    if integer_range(element_of(op.operands[0])):
        return movement.Dequantized(planner, op)
    return arithmetic.Affine(planner, op, op.operands[0], 1, 0)


def _each(
    names: str, lowering: Callable[[Planner, Op], Lowering]
) -> dict[str, Callable[[Planner, Op], Lowering]]:
    return {f"tosa.{name}": lowering for name in names.split()}


_LOWERINGS: dict[str, Callable[[Planner, Op], Lowering]] = {
    **dict.fromkeys([*DATA_MOVEMENT, "tosa.gather"], movement.DataMovement),
    **dict.fromkeys(CONTRACTIONS, Contraction),
    **_each("add sub mul maximum minimum", arithmetic.binary),
    **_each("max_pool2d reduce_max reduce_min", movement.Extremum),
    "tosa.avg_pool2d": pooling.AveragePool,
    "tosa.cast": _cast,
    "tosa.clamp": arithmetic.clamp,
    "tosa.concat": movement.Concat,
    "tosa.negate": lambda planner, op: arithmetic.Affine(planner, op, op.operands[0], -1, 0),
    "tosa.pad": movement.Pad,
    "tosa.reduce_sum": pooling.reduce_sum,
    "tosa.resize": pooling.resize,
}


def analyse(planner: Planner, ops: Sequence[Op]) -> None:
    """Fill in the planner's constants, lowerings and obstacles from a function's ops."""
    qdq, functions = planner.qdq, dict[Value, UnaryFunction]()
    hidden = _only_inside_chains(qdq, ops)
    for op in ops:
        values = results(op)
        if not values or values[0] in hidden or values[0] in qdq.quantizes:
            continue
        if values[0] not in qdq.dequantizes and not _is_reached(planner, op):
            continue
        element = element_of(values[0])
        try:
            if integer_range(element):
                _visit_integers(planner, op)
            else:
                _visit_reals(planner, op, functions)
        except Decline as declined:
            if not integer_range(element) and values[0] not in planner.constants:
                earlier = (planner.obstacles.get(each) for each in operands(op))
                planner.obstacles.update(
                    dict.fromkeys(values, next(filter(None, earlier), located(declined, op)))
                )


def _only_inside_chains(qdq: Qdq, ops: Sequence[Op]) -> set[Value]:
    """The steps of Qs and DQs that nothing else reads. They need no lowering."""
    hidden = {op.result for chain in qdq.chains() for op in chain.ops[:-1]}
    hidden.difference_update(chain.input for chain in qdq.chains())
    ends = {chain.result for chain in qdq.chains()}
    for op in reversed(ops):
        result = op.results[0] if len(op.results) else None
        if result is None or not (result in hidden or result in ends):
            hidden.difference_update(operands(op))
    return hidden


def _is_reached(planner: Planner, op: Op) -> bool:
    """Whether the op reads something quantized. Weights alone do not make a float op so."""
    inputs = operands(op)
    if op.name in CONTRACTIONS and integer_range(element_of(inputs[0])):
        return True
    passes_constants = op.results[0] in planner.constants or op.name == "tosa.gather"
    return any(
        planner.is_quantized(each) and (passes_constants or each not in planner.constants)
        for each in inputs
    )


def _visit_integers(planner: Planner, op: Op) -> None:
    """Integer ops stay, but a request goes through those between an accumulator and its DQ."""
    element = element_of(op.results[0])
    if op.name in CONTRACTIONS:
        if element_of(op.operands[0]) in ("i8", "i16") and element in ("i32", "i48"):
            planner.lowerings[op.result] = Contraction(planner, op)
    elif op.name in DATA_MOVEMENT and op.name != "quant.scast":
        is_plain = element in ("i8", "i16") or op.result in planner.constants
        if not is_plain:
            planner.lowerings[op.result] = movement.DataMovement(planner, op)
    elif op.name == "tosa.concat" and element in ("i32", "i48"):
        planner.lowerings[op.result] = movement.Concat(planner, op)


def _visit_reals(planner: Planner, op: Op, functions: dict[Value, UnaryFunction]) -> None:
    result = op.results[0]
    element = element_of(result)
    if is_float(element) and element not in REALS:
        raise Decline(f"it computes in {element}, whose own rounding is too coarse to match", op=op)
    if result in planner.qdq.dequantizes:
        planner.lowerings[result] = _finite(movement.Dequantized(planner, op))
        return
    if result in planner.constants:
        # Only weights need a lowering, which keeps their integers. Other constants are computed.
        if op.name in DATA_MOVEMENT or op.name in ("tosa.mul", "tosa.cast"):
            found = _LOWERINGS[op.name](planner, op)
            if found.info.exact is not None:
                planner.lowerings[result] = _finite(found)
        return
    lowering, problem = None, Decline("it has no integer form", op=op)
    if op.name in _LOWERINGS and is_float(element):
        try:
            lowering = _finite(_LOWERINGS[op.name](planner, op))
        except Decline as declined:
            problem = declined
    is_nonlinear = not isinstance(lowering, arithmetic.Affine | arithmetic.Clamp)
    function = unary_function(planner, op, functions, is_nonlinear)
    if function is not None and function.root not in planner.obstacles:
        functions[result] = function
        if function.is_nonlinear and is_float(element):
            lowering = Table(planner, op, function, lowering)
            if function.root in planner.saturated:
                planner.saturated.add(result)
    if not isinstance(lowering, Table):
        for value in planner.saturated.intersection(operands(op)):
            planner.saturated.add(result)
            planner.require_no_nan(value, [op])
    if lowering is None:
        raise problem
    planner.lowerings[result] = lowering


def _finite(lowering: Lowering) -> Lowering:
    """An infinity that was there before may pass. One that an op makes from numbers may not."""
    ends = lowering.info.low, lowering.info.high
    if any(math.isnan(end) or _LARGEST_F32 < abs(end) < math.inf for end in ends):
        raise Decline("its result could overflow", op=lowering.op)
    return lowering
