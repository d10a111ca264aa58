"""State a dissolved block as a Problem."""

from __future__ import annotations

import itertools
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache

from tosa_py.passes.transposes.block_graph import OpNode
from tosa_py.passes.transposes.dissolving import Dissolved, Kind, Root
from tosa_py.passes.transposes.dynamic_sizes import trial_bytes
from tosa_py.passes.transposes.limits import Conversions, Transposer
from tosa_py.passes.transposes.permutations import Order, identity, permute
from tosa_py.passes.transposes.pricing import BYTES, Pricing
from tosa_py.passes.transposes.problem import FIXED, End, Ids, Net, Problem
from tosa_py.passes.transposes.views import Runs, View, memory_order
from tosa_py.targets import Target

#: The axes whose order matters: those that are not unit in some layout operand or in the result.
Active = tuple[bool, ...]


class Formulation:
    def __init__(
        self,
        dissolved: Dissolved,
        charged: Mapping[OpNode, int],
        stored_as: Mapping[Root, View],
        target: Target | None = None,
        pricing: Pricing = BYTES,
    ) -> None:
        """`charged` nodes cost bytes if they change; `stored_as` roots are given in that view."""
        self.problem = Problem(pricing=pricing)
        self.active: dict[OpNode, Active] = {}
        #: The orders of each op with a choice. The first is the identity.
        self.orders: dict[OpNode, tuple[Order, ...]] = {}
        self._dissolved, self._trial_bytes = dissolved, trial_bytes(dissolved)
        self._target = target
        self._variables: dict[OpNode | None, int] = {}
        self._ids: dict[Runs, int] = {}
        self._id_lists: dict[tuple[View, int], Ids] = {}
        for node in dissolved.nodes:
            if node.rule is not None:
                self._add_variable(node, charged.get(node, 0))
        for root in dissolved.roots:
            if root.reads and root.kind is not Kind.STORED and any(root.view):
                self._add_net(root, stored_as.get(root, root.view))

    def chosen(self, choices: Mapping[int, int]) -> dict[OpNode, Order]:
        """The order of each op that changes, with its unit axes still in their old places."""
        return {
            node: orders[choice]
            for node, orders in self.orders.items()
            if (choice := choices.get(self._variables[node]))
        }

    def _add_variable(self, node: OpNode, charge: int) -> None:
        seen = self._dissolved.seen
        layouts = [seen[node.inputs[index]].view for index in node.layout]
        if node.output is not None:
            if seen[node.output].root.kind is Kind.COMPUTED:
                return
            layouts.append(_on_op_axes(node, seen[node.output].view))
        active = self.active[node] = tuple(map(any, zip(*layouts, strict=True)))
        orders = _orders_of(active)
        if node.rule is not None and not node.rule.any_order:
            orders = _interned(tuple(filter(node.changes, orders)))
        if len(orders) > 1:
            variable = self._variables[node] = len(self.orders)
            self.orders[node] = orders
            self.problem.sizes[variable] = len(orders)
            if charge:
                self.problem.penalties[variable] = charge

    def _add_net(self, root: Root, view: View) -> None:
        node = root.tensor.producer
        producer = self._end(node, _on_op_axes(node, view) if node in self.orders else view)
        readers = {
            self._end(reader if index in reader.layout else None, seen.view): None
            for reader, index, seen in root.reads
        }
        if producer.variable == FIXED and len(readers) == 1 and producer in readers:
            return
        free: frozenset[int] = frozenset()
        if root.kind is Kind.COMPUTED:
            free = frozenset(self._ids_of(view, _orders_of(tuple(map(bool, view)))))
        existing: Container[tuple[int, int]] | None = None
        present = frozenset((producer.ids[0], reader.ids[0]) for reader in readers)
        if not root.can_copy:
            existing = present
        elif not root.is_rigid and (
            transposer := Transposer.of(self._target, root.tensor.info.element)
        ):
            legal = Conversions(transposer, view, frozenset(), self.problem.memory_orders)
            stuck = (pair for pair in present if pair[0] != pair[1] and pair not in legal)
            existing = replace(legal, present=frozenset(stuck))
        size, trials = root.tensor.info.bytes, self._trial_bytes.get(root, ())
        self.problem.nets.append(Net(size, producer, tuple(readers), free, existing, trials))

    def _end(self, node: OpNode | None, view: View) -> End:
        variable = self._variables.get(node, FIXED)
        orders = _unchanged(len(view)) if node is None or variable == FIXED else self.orders[node]
        return End(variable, self._ids_of(view, orders))

    def _ids_of(self, view: View, orders: tuple[Order, ...]) -> Ids:
        # Lists of orders are interned, and hashing 720 of them for each edge would be slow.
        key = view, id(orders)
        ids = self._id_lists.get(key)
        if ids is None:
            ids = self._id_lists[key] = tuple(
                self._id(memory_order(permute(view, order))) for order in orders
            )
        return ids

    def _id(self, runs: Runs) -> int:
        if runs not in self._ids:
            self._ids[runs] = len(self._ids)
            self.problem.memory_orders.append(runs)
        return self._ids[runs]


def _on_op_axes(node: OpNode | None, result: View) -> View:
    """The axis that argmax drops is a unit axis of its result."""
    axis = None if node is None else node.dropped_axis
    return result if axis is None else (*result[:axis], (), *result[axis:])


@cache
def _orders_of(active: Active) -> tuple[Order, ...]:
    """Each order that moves the active axes alone."""
    axes = [axis for axis, is_active in enumerate(active) if is_active]
    return tuple(
        tuple(next(moved) if is_active else axis for axis, is_active in enumerate(active))
        for moved in map(iter, itertools.permutations(axes))
    )


@cache
def _unchanged(rank: int) -> tuple[Order, ...]:
    return (identity(rank),)


@cache
def _interned(orders: tuple[Order, ...]) -> tuple[Order, ...]:
    return orders
