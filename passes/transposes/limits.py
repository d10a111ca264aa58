"""What a target's limits take out of the planner's choices: axis orders, and transposes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, Shape, shape_of, storage_name
from tosa_py.legality import Subject, broken_limits
from tosa_py.legality.facts import ORDER_FREE_FACTS
from tosa_py.legality.subject import PlannedTranspose
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import TRANSPOSE
from tosa_py.passes.transposes.permutations import Order, inverse, is_identity, permute
from tosa_py.passes.transposes.rules import ARGMAX, NO_CHANGES, LayoutChanges, LayoutRule
from tosa_py.passes.transposes.views import Runs, View
from tosa_py.targets import Target


def within_limits(rules: Mapping[str, LayoutRule], target: Target) -> dict[str, LayoutRule]:
    """The same rules, less the orders in which the target would no longer run an op."""
    return {
        name: LayoutRule(rule.operands, partial(_follow, rule, target), any_order=False)
        if _minds_order(target, name)
        else rule
        for name, rule in rules.items()
    }


def _minds_order(target: Target, name: str) -> bool:
    conditions = (
        each
        for limit in target.runs.limits_on(name)
        for each in (*limit.when, *limit.unless, *limit.require)
    )
    return any(not ORDER_FREE_FACTS.fullmatch(each.fact) for each in conditions)


def _follow(rule: LayoutRule, target: Target, op: Op, order: Order) -> LayoutChanges | None:
    changes = rule.follow(op, order) if rule.follow else NO_CHANGES
    if changes is None or is_identity(order):
        return changes
    layout = range(len(op.operands)) if rule.operands is None else rule.operands
    sources = changes.operand_order or range(len(op.operands))
    shapes: dict[int | None, Shape] = {
        index: permute(shape_of(op.operands[sources[index]]) or (), order) for index in layout
    }
    if op.name == ARGMAX:
        axis = changes.attributes["axis"]
        shapes[None] = shapes[0][:axis] + shapes[0][axis + 1 :]
    else:
        shapes[None] = permute(shape_of(op.result) or (), order)
    moved = Subject(op, shapes, changes.attributes, sources)
    is_harmed = any(broken_limits(moved, target)) and not any(broken_limits(Subject(op), target))
    return None if is_harmed else changes


@dataclass(frozen=True)
class Transposer:
    """Which transposes of one element type a target runs."""

    target: Target
    element: str

    @staticmethod
    def of(target: Target | None, element: str) -> Transposer | None:
        """None if the target takes them all, or no op on this type at all."""
        if target is None:
            return None
        transposer, types = Transposer(target, storage_name(element)), target.runs.element_types
        is_limited = transposer._is_missing() or _minds_order(target, TRANSPOSE)
        return (
            transposer
            if is_limited and transposer.element in (types or [transposer.element])
            else None
        )

    def runs(self, start: View, order: Order) -> bool:
        shape = views.shape_of(start)
        planned = PlannedTranspose(shape, order, self.element)
        return not self._is_missing() and (
            DYNAMIC in shape or not any(broken_limits(planned, self.target))
        )

    def form(self, view: View, source: Runs, wanted: Runs) -> tuple[View, Order] | None:
        """One that it runs between two memory orders of `view`: of whole axes, or merged."""
        axes = tuple(filter(None, view))
        orders = [views.order_for(axes, (runs,)) for runs in (source, wanted)]
        forms = []
        if orders[0] is not None and orders[1] is not None:
            forms.append((permute(axes, orders[0]), permute(inverse(orders[0]), orders[1])))
        if route := views.route(source, wanted):
            forms.append((views.regroup((source,), route[0]) or (), route[1]))
        return next((each for each in forms if self.runs(*each)), None)

    def _is_missing(self) -> bool:
        return not self.target.runs.unsupported_ops.isdisjoint(
            (TRANSPOSE, f"{TRANSPOSE}:{self.element}")
        )


@dataclass(frozen=True)
class Conversions:
    """The (produced, read) pairs of memory orders that a value may have."""

    transposer: Transposer
    view: View
    #: Those that it has now and that the target does not run. They get no worse by staying.
    present: frozenset[tuple[int, int]]
    memory_orders: list[Runs] = field(compare=False)

    def __contains__(self, pair: object) -> bool:
        assert isinstance(pair, tuple)
        source, wanted = (self.memory_orders[each] for each in pair)
        return pair in self.present or self.transposer.form(self.view, source, wanted) is not None
