"""Complete the solver's choices into a plan: where unit axes go, and what constants must give."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tosa_py.passes.transposes.block_graph import OpNode
from tosa_py.passes.transposes.dissolving import Dissolved, Kind, Root, Seen
from tosa_py.passes.transposes.formulation import Active
from tosa_py.passes.transposes.permutations import Order, identity, is_identity, permute
from tosa_py.passes.transposes.views import Runs, View, memory_order, order_for


@dataclass
class Layouts:
    dissolved: Dissolved
    #: The whole order of each op that changes, computed constants aside.
    orders: dict[OpNode, Order] = field(default_factory=dict)
    #: For each constant, stored or computed, the view to make for each memory order.
    instances: dict[Root, dict[Runs, View]] = field(default_factory=dict)

    def needed(self, node: OpNode, index: int, order: Order | None) -> View:
        """The view that an operand must have when its op runs in `order`."""
        view = self.dissolved.seen[node.inputs[index]].view
        return permute(view, order) if order and index in node.layout else view


def complete(
    dissolved: Dissolved,
    chosen: Mapping[OpNode, Order],
    active: Mapping[OpNode, Active],
    stored_as: Mapping[Root, View],
) -> Layouts:
    layouts = Layouts(dissolved)
    produced: dict[Root, View] = dict(stored_as)
    for node, axes in active.items():
        order = chosen.get(node)
        # A signature changes only to save a transpose, never to save a reshape.
        if not all(axes) and (order or node.name):
            order = _place_unit_axes(node, order or identity(len(axes)), axes, dissolved, produced)
        if order and not is_identity(order):
            layouts.orders[node] = order
            if node.output is not None:
                seen = dissolved.seen[node.output]
                produced[seen.root] = permute(seen.view, node.output_order(order))
    _find_instances(layouts)
    for root, view in stored_as.items():
        layouts.instances[root] = {memory_order(view): view}
    return layouts


def _place_unit_axes(
    node: OpNode, order: Order, active: Active, dissolved: Dissolved, produced: Mapping[Root, View]
) -> Order:
    """Put them where the op's largest input has them, which saves a reshape."""
    guide: Seen | None = None
    for index in node.layout:
        seen = dissolved.seen[node.inputs[index]]
        if seen.root.kind is Kind.ORDINARY and (
            guide is None or seen.root.tensor.info.bytes > guide.root.tensor.info.bytes
        ):
            guide = seen
    if guide is None or not (guide.transposes or guide.root in produced):
        return order
    given = produced.get(guide.root, guide.root.view)
    if len(given) != len(order) or permute(guide.view, order) == given:
        return order
    units = [axis for axis in reversed(order) if not active[axis]]
    others = [axis for axis in reversed(order) if active[axis]]
    placed = tuple((units if units and not (runs and others) else others).pop() for runs in given)
    if permute(guide.view, placed) != given:
        return order
    return placed if node.rule and (node.rule.any_order or node.changes(placed)) else order


def _find_instances(layouts: Layouts) -> None:
    """Backwards, since each instance of a computed constant asks for instances of its operands."""
    seen = layouts.dissolved.seen
    for node in reversed(layouts.dissolved.nodes):
        orders: list[Order | None] = [layouts.orders.get(node)]
        result = seen.get(node.output) if node.rule else None  # type: ignore[arg-type]
        if result is not None and result.root.kind is Kind.COMPUTED:
            orders = [*computed_orders(node, result.root, layouts.instances[result.root])]
        for index, tensor in enumerate(node.inputs):
            read = seen.get(tensor)
            if read is not None and read.root.kind is not Kind.ORDINARY:
                for order in orders:
                    _ask(layouts, read, layouts.needed(node, index, order))


def _ask(layouts: Layouts, read: Seen, view: View) -> None:
    root = read.root
    instances = layouts.instances.setdefault(root, {})
    runs, own = memory_order(view), memory_order(root.view)
    is_as_it_is = view == read.view and not read.transposes
    if runs == own and is_as_it_is:
        instances[own] = root.view
    elif root.kind is Kind.STORED:
        instances.setdefault(runs, view)
    elif (order := order_for(root.view, view)) is not None:
        instances.setdefault(runs, permute(root.view, order))
    else:
        instances[own] = root.view  # a transpose of it gives this view


def computed_orders(node: OpNode, root: Root, instances: Mapping[Runs, View]) -> list[Order]:
    """For each instance, the order in which the op runs to give it."""
    orders = []
    for view in instances.values():
        order = order_for(root.view, view)
        assert order is not None
        orders.append(node.order_giving(order))
    return orders
