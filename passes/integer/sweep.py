"""The sweep that gives each value its lowering."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from tosa_py.analysis import norms
from tosa_py.analysis.layers import RowLayer, find_layers, layer_name, only_inside
from tosa_py.analysis.moves import (
    DATA_MOVEMENT,
    behind_rearrangements,
    element_sources,
)
from tosa_py.analysis.qdq.chains import integer_range, is_float
from tosa_py.analysis.unary import UnaryFunction, unary_function
from tosa_py.forms.masks import MASKED
from tosa_py.forms.plugins import plugin_form
from tosa_py.forms.table import CONTRACTIONS, REALS, Form, form_of
from tosa_py.ir.graph import operands, producer, results, users
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.integer import arithmetic, movement, pooling, selection
from tosa_py.passes.integer.contractions import Contraction
from tosa_py.passes.integer.division import Quotient, Reciprocal
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.norms import Norm
from tosa_py.passes.integer.planner import Layer, Lowering, Planner, located
from tosa_py.passes.integer.plugins import PluginLowering
from tosa_py.passes.integer.softmax import Softmax
from tosa_py.passes.integer.tables import Table
from tosa_py.rewrite.site import Decline

_LARGEST_F32 = float(np.finfo(np.float32).max)


def _cast(planner: Planner, op: Op) -> Lowering:
    if element_of(op.operands[0]) in ("i1", "i64") and op.operands[0] not in planner.constants:
        return movement.Converted(planner, op)
    if integer_range(element_of(op.operands[0])):
        return movement.Dequantized(planner, op)
    return arithmetic.AffineLowering(planner, op, op.operands[0], 1, 0)


def _mul(planner: Planner, op: Op) -> Lowering:
    for dividend, factor in (operands(op)[:2], operands(op)[1::-1]):
        inverted = producer(factor)
        is_variable = not (dividend in planner.constants or factor in planner.constants)
        if inverted and inverted.name == "tosa.reciprocal" and is_variable:
            return Quotient(planner, op, dividend, inverted.operands[0])
    return arithmetic.binary(planner, op)


_LOWERINGS: dict[Form | None, Callable[[Planner, Op], Lowering]] = {
    Form.MOVEMENT: movement.DataMovement,
    Form.LOOKUP: movement.DataMovement,
    Form.EXTREMUM: movement.Extremum,
    Form.CONCAT: movement.Concat,
    Form.PAD: movement.Pad,
    Form.SELECT: selection.select,
    Form.CAST: _cast,
    Form.NEGATE: lambda planner, op: arithmetic.AffineLowering(planner, op, op.operands[0], -1, 0),
    Form.CLAMP: arithmetic.clamp,
    Form.ALIGNED: arithmetic.binary,
    Form.PRODUCT: _mul,
    Form.RECIPROCAL: Reciprocal,
    Form.CONTRACTION: Contraction,
    Form.SUM: arithmetic.ReduceSum,
    Form.AVERAGE: pooling.AveragePool,
    Form.INTERPOLATION: pooling.Bilinear,
}
assert set(_LOWERINGS) == set(Form)


def _lowering(planner: Planner, op: Op) -> Lowering:
    return _LOWERINGS[form_of(op)](planner, op)


def analyse(planner: Planner, ops: Sequence[Op]) -> None:
    """Fill in the planner's lowerings and obstacles from a function's ops."""
    qdq, functions = planner.qdq, dict[Value, UnaryFunction]()
    layers = find_layers(ops, planner.constants)
    hidden = planner.hidden = only_inside([*qdq.chains(), *layers.values()], ops)
    for op in ops:
        values = results(op)
        if values and values[0] in qdq.quantizes:
            _admit(planner, qdq.quantizes[values[0]].input)
        if not values or values[0] in hidden or values[0] in qdq.quantizes:
            continue
        result, layer = values[0], layers.get(values[0])
        inputs = operands(op) if layer is None else [layer.input]
        if not (result in qdq.dequantizes or _is_reached(planner, op, inputs)):
            continue
        for value in () if result in qdq.dequantizes else inputs:
            _admit(planner, value)
        earlier = next(filter(None, map(planner.layers.get, inputs)), None)
        if (named := earlier if layer is None else Layer(layer_name(layer), op)) is not None:
            planner.layers[result] = named
        element = element_of(result)
        try:
            if integer_range(element):
                _visit_integers(planner, op)
            elif layer is not None:
                _visit_layer(planner, op, layer)
            else:
                _visit_reals(planner, op, functions)
        except Decline as declined:
            if not integer_range(element) and result not in planner.constants:
                obstacle = next(filter(None, map(planner.obstacles.get, inputs)), None)
                planner.obstacles.update(dict.fromkeys(values, obstacle or located(declined, op)))


def _admit(planner: Planner, value: Value) -> None:
    """Give a lowering to a float that is made of integers with no DQ: an embedding or a mask."""
    if planner.is_quantized(value) or not is_float(element_of(value)) or value in planner.constants:
        return
    _, op, moves = behind_rearrangements(value, DATA_MOVEMENT)
    if op is None or op.name not in ("tosa.gather", "tosa.select", "tosa.cast"):
        return
    sources = element_sources(op)
    if op.name == "tosa.cast" and is_float(element_of(op.operands[0])):
        return
    if all(each in planner.constants for each in sources):
        with suppress(Decline):
            for each in (op, *moves):
                _require_reals(each, each.result)
                planner.lowerings[each.result] = _lowering(planner, each)


def _is_reached(planner: Planner, op: Op, inputs: Sequence[Value]) -> bool:
    """Whether the op reads something quantized. Weights alone do not make a float op so."""
    if op.name in CONTRACTIONS and integer_range(element_of(inputs[0])):
        return True
    passes_constants = op.results[0] in planner.constants or op.name == "tosa.gather"
    return any(
        planner.is_quantized(each) and (passes_constants or each not in planner.constants)
        for each in inputs
    )


def _visit_layer(planner: Planner, op: Op, layer: RowLayer) -> None:
    _require_reals(op, layer.input, op.result)
    if layer.input in planner.saturated:
        raise Decline("its input may be NaN", op=op)
    lowering = (
        Norm(planner, op, layer)
        if isinstance(layer, norms.Norm)
        else Softmax(planner, op, layer, _is_only_multiplied(planner, op.result))
    )
    planner.lowerings[op.result] = _finite(lowering)
    if lowering.may_be_nan:
        planner.saturated.add(op.result)


def _is_only_multiplied(planner: Planner, value: Value) -> bool:
    """Whether contractions read it, and else only Qs. A root or an argmax would show a rounding."""
    pending, readers = [value], set()
    while pending:
        for user in users(pending.pop()):
            if user.name in DATA_MOVEMENT:
                pending.append(user.result)
            elif not all(v in planner.hidden or v in planner.qdq.quantizes for v in results(user)):
                readers.add(user.name)
    return bool(readers) and readers <= CONTRACTIONS


def _require_reals(op: Op, *values: Value) -> None:
    for element in map(element_of, values):
        if is_float(element) and element not in REALS:
            reason = f"it computes in {element}, whose own rounding is too coarse to match"
            raise Decline(reason, op=op)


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
    _require_reals(op, result)
    if result in planner.qdq.dequantizes:
        planner.lowerings[result] = _finite(movement.Dequantized(planner, op))
        return
    if (form := plugin_form(op)) is not None and is_float(element):
        if not planner.saturated.isdisjoint(operands(op)):
            raise Decline("its input may be NaN", op=op)
        planner.lowerings[result] = PluginLowering(planner, op, form)
        return
    if result in planner.constants:
        # Only weights need a lowering, which keeps their integers. Other constants are computed.
        if op.name in DATA_MOVEMENT or op.name in ("tosa.mul", "tosa.cast"):
            found = _lowering(planner, op)
            if found.info.exact is not None:
                planner.lowerings[result] = _finite(found)
        return
    lowering, problem = None, Decline("it has no integer form", op=op)
    if form_of(op) and is_float(element):
        try:
            lowering = _finite(_lowering(planner, op))
        except Decline as declined:
            problem = declined
    # A table of a mask's two values has none of the rounding that a huge factor would be given.
    is_nonlinear = not isinstance(lowering, arithmetic.AffineLowering | arithmetic.Clamp) or (
        lowering.info.gap is None and lowering.info.low <= MASKED and _is_binary(lowering.info)
    )
    function = unary_function(op, planner.constants, functions, is_nonlinear)
    if function is not None and function.root not in planner.obstacles:
        functions[result] = function
        if function.is_nonlinear and is_float(element):
            lowering = Table(planner, op, function, lowering)
            if function.root in planner.saturated:
                planner.saturated.add(result)
    if not isinstance(lowering, Table):
        lowering = None if isinstance(lowering, Reciprocal) else lowering
        for value in planner.saturated.intersection(operands(op)):
            planner.saturated.add(result)
            planner.require_no_nan(value, [op])
    if lowering is None:
        raise problem
    planner.lowerings[result] = lowering


def _is_binary(info: ValueInfo) -> bool:
    return info.exact is not None and info.exact.high - info.exact.low == 1


def _finite(lowering: Lowering) -> Lowering:
    """An infinity that was there before may pass. One that an op makes from numbers may not."""
    ends = lowering.info.low, lowering.info.high
    if any(math.isnan(end) or _LARGEST_F32 < abs(end) < math.inf for end in ends):
        raise Decline("its result could overflow", op=lowering.op)
    return lowering
