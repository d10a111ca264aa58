"""The sweep that gives each value its rule."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tosa_py.analysis.qdq.chains import Qdq, integer_range, is_float
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.integer import arithmetic, movement, pooling
from tosa_py.passes.integer.evaluation import MOVES, REALS
from tosa_py.passes.integer.plan import Declined
from tosa_py.passes.integer.products import PRODUCTS, SumOfProducts
from tosa_py.passes.integer.rules import Graph, Rule
from tosa_py.passes.integer.tables import Curve, Table, curve_of


def _cast(graph: Graph, op: Op) -> Rule:
    if integer_range(element_of(op.operands[0])):
        return movement.Dequantized(graph, op)
    return arithmetic.Affine(graph, op, op.operands[0], 1, 0)


def _each(names: str, rule: Callable[[Graph, Op], Rule]) -> dict[str, Callable[[Graph, Op], Rule]]:
    return {f"tosa.{name}": rule for name in names.split()}


_RULES: dict[str, Callable[[Graph, Op], Rule]] = {
    **dict.fromkeys([*MOVES, "tosa.gather"], movement.Move),
    **dict.fromkeys(PRODUCTS, SumOfProducts),
    **_each("add sub mul maximum minimum", arithmetic.binary),
    **_each("max_pool2d reduce_max reduce_min", movement.Extremum),
    "tosa.avg_pool2d": pooling.AveragePool,
    "tosa.cast": _cast,
    "tosa.clamp": arithmetic.clamp,
    "tosa.concat": movement.Concat,
    "tosa.negate": lambda graph, op: arithmetic.Affine(graph, op, op.operands[0], -1, 0),
    "tosa.pad": movement.Pad,
    "tosa.reduce_sum": pooling.reduce_sum,
    "tosa.resize": pooling.resize,
}


def analyse(graph: Graph, ops: Sequence[Op]) -> None:
    """Fill in the graph's constants, rules and obstacles from a function's ops."""
    qdq, curves = graph.qdq, dict[Value, Curve]()
    hidden = _only_inside_chains(qdq, ops)
    for op in ops:
        values = results(op)
        if len(values) == 1:
            graph.constants.visit(op)
        if not values or values[0] in hidden or values[0] in qdq.quantizes:
            continue
        if values[0] not in qdq.dequantizes and not _is_reached(graph, op):
            continue
        element = element_of(values[0])
        try:
            if integer_range(element):
                _visit_integers(graph, op)
            else:
                _visit_reals(graph, op, curves)
        except Declined as declined:
            if not integer_range(element) and values[0] not in graph.constants:
                earlier = (graph.obstacles.get(each) for each in operands(op))
                graph.obstacles.update(dict.fromkeys(values, next(filter(None, earlier), declined)))


def _only_inside_chains(qdq: Qdq, ops: Sequence[Op]) -> set[Value]:
    """The steps of Qs and DQs that nothing else reads. They need no rule."""
    hidden = {op.result for chain in qdq.chains() for op in chain.ops[:-1]}
    hidden.difference_update(chain.input for chain in qdq.chains())
    ends = {chain.result for chain in qdq.chains()}
    for op in reversed(ops):
        result = op.results[0] if len(op.results) else None
        if result is None or not (result in hidden or result in ends):
            hidden.difference_update(operands(op))
    return hidden


def _is_reached(graph: Graph, op: Op) -> bool:
    """Whether the op reads something quantized. Weights alone do not make a float op so."""
    inputs = operands(op)
    if op.name in PRODUCTS and integer_range(element_of(inputs[0])):
        return True
    passes_constants = op.results[0] in graph.constants or op.name == "tosa.gather"
    return any(
        graph.is_quantized(each) and (passes_constants or each not in graph.constants)
        for each in inputs
    )


def _visit_integers(graph: Graph, op: Op) -> None:
    """Integer ops stay, but a request goes through those between an accumulator and its DQ."""
    element = element_of(op.results[0])
    if op.name in PRODUCTS:
        if element_of(op.operands[0]) in ("i8", "i16") and element in ("i32", "i48"):
            graph.rules[op.result] = SumOfProducts(graph, op)
    elif op.name in MOVES and op.name != "quant.scast":
        is_plain = element in ("i8", "i16") or op.result in graph.constants
        if not is_plain:
            graph.rules[op.result] = movement.Move(graph, op)
    elif op.name == "tosa.concat" and element in ("i32", "i48"):
        graph.rules[op.result] = movement.Concat(graph, op)


def _visit_reals(graph: Graph, op: Op, curves: dict[Value, Curve]) -> None:
    result = op.results[0]
    element = element_of(result)
    if is_float(element) and element not in REALS:
        raise Declined(op, f"it computes in {element}, whose own rounding is too coarse to match")
    if result in graph.qdq.dequantizes:
        graph.rules[result] = _finite(movement.Dequantized(graph, op))
        return
    if result in graph.constants:
        # Only weights need a rule, which keeps their integers. Other constants are computed.
        if op.name in MOVES or op.name in ("tosa.mul", "tosa.cast"):
            found = _RULES[op.name](graph, op)
            if found.facts.exact is not None:
                graph.rules[result] = _finite(found)
        return
    rule, problem = None, Declined(op, "it has no integer form")
    if op.name in _RULES and is_float(element):
        try:
            rule = _finite(_RULES[op.name](graph, op))
        except Declined as declined:
            problem = declined
    bends = not isinstance(rule, arithmetic.Affine | arithmetic.Clamp)
    curve = curve_of(graph, op, curves, bends)
    if curve is not None and curve.root not in graph.obstacles:
        curves[result] = curve
        if curve.bends and is_float(element):
            rule = Table(graph, op, curve, rule)
    if rule is None:
        raise problem
    graph.rules[result] = rule


def _finite(rule: Rule) -> Rule:
    if not (math.isfinite(rule.facts.low + rule.facts.high) and rule.facts.reach < 3e38):
        raise Declined(rule.op, "its result could overflow")
    return rule
