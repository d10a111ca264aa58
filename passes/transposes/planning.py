"""The global planner: from a block's graph to the layouts that move the fewest bytes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tosa_py.passes.transposes.block_graph import BlockGraph, OpNode, Tensor
from tosa_py.passes.transposes.blocks import Traffic
from tosa_py.passes.transposes.constant_store import ConstantStore
from tosa_py.passes.transposes.dissolving import Dissolved
from tosa_py.passes.transposes.formulation import Formulation
from tosa_py.passes.transposes.growth import GrowthBudget
from tosa_py.passes.transposes.layouts import Layouts, complete
from tosa_py.passes.transposes.pricing import BYTES, Pricing, swap_charges
from tosa_py.passes.transposes.problem import Problem, Quality
from tosa_py.passes.transposes.solving import solve
from tosa_py.passes.transposes.views import View, memory_order
from tosa_py.targets import Target


class Plan(NamedTuple):
    layouts: Layouts
    problem: Problem
    #: What the dissolved transposes cost now, and what the plan's will, with those of callers.
    before: Traffic
    after: Traffic
    growth: int
    quality: Quality

    @property
    def is_better(self) -> bool:
        return self.after < self.before


def plan_block(
    graph: BlockGraph,
    store: ConstantStore,
    *,
    moves_integers: bool = True,
    charges: Mapping[OpNode, int] | None = None,
    budget: GrowthBudget | None = None,
    target: Target | None = None,
    pricing: Pricing = BYTES,
) -> Plan:
    """A constant that does not fit the budget becomes an ordinary value, and planning repeats."""
    stored_once: dict[Tensor, View] = {}

    def is_stored(tensor: Tensor) -> bool:
        return tensor not in stored_once and store.has_data(tensor)

    while True:
        dissolved = Dissolved(graph, is_stored, moves_integers)
        stored_as = {dissolved.seen[tensor].root: view for tensor, view in stored_once.items()}
        charged = {**swap_charges(dissolved, target), **(charges or {})}
        formulation = Formulation(dissolved, charged, stored_as, target, pricing)
        choices, quality = solve(formulation.problem)
        layouts = complete(dissolved, formulation.chosen(choices), formulation.active, stored_as)
        growth, refused = budget.review(layouts) if budget else (0, {})
        if not refused:
            break
        stored_once |= refused
    cost = formulation.problem.cost(choices)
    sizes = [_price(node, dissolved, pricing) for node in dissolved.transposes]
    before = Traffic(sum(sizes), len(sizes))
    after = before if cost.bytes == float("inf") else Traffic(int(cost.bytes), cost.transposes)
    quality = Quality.LIMITED if stored_once else quality
    return Plan(layouts, formulation.problem, before, after, growth, quality)


def _price(transpose: OpNode, dissolved: Dissolved, pricing: Pricing) -> int:
    source, result = transpose.inputs[0], transpose.output
    if pricing == BYTES or result is None:
        return source.info.bytes
    orders = (memory_order(dissolved.seen[each].view) for each in (source, result))
    return pricing.price(source.info.bytes, *orders)
