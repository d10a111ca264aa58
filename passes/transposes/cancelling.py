"""The cancelling planner: flip each region of ops whose every way in and out cancels.

A region is a connected set of ops with rules, with the unit reshapes that feed them. A way in
cancels if it is a constant or the inverse transpose; a way out, if it is the transpose itself or a
unit reshape that the permutation does not disturb.

A flip consumes the region's boundary and joins it to what lay beyond, which may then flip too.
Only the joined region's accumulated order is updated, and each boundary edge is consumed once, so
the time stays linear however long such a cascade runs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tosa_py.ir.graph import producer
from tosa_py.ir.types import Shape
from tosa_py.passes.transposes.block_graph import RESHAPE, BlockGraph, OpNode, Tensor, TypeInfo
from tosa_py.passes.transposes.permutations import Order, identity, inverse, is_identity, permute

Edge = tuple[OpNode, int]


@dataclass
class Cancellation:
    """The plan. The graph's `inputs` already show the new wiring."""

    #: The new order of each op or reshape that flips.
    orders: dict[OpNode, Order]
    #: Edges whose input is now another tensor.
    rewired: list[Edge]
    #: Edges that read a constant, and the order in which they need it.
    constants: dict[Edge, tuple[Tensor, Order]]


class _Region:
    __slots__ = ("blocked", "edges", "members", "order", "ordered_axes", "picky")

    def __init__(self, rank: int) -> None:
        self.members: list[OpNode] = []
        self.order = identity(rank)
        #: Edges that may cross the boundary. They are sorted out when the region is examined.
        self.edges: list[Edge] = []
        #: Groups of axes that a reshape needs to stay in order.
        self.ordered_axes: set[tuple[int, ...]] = set()
        self.picky: list[OpNode] = []
        self.blocked = False


class CancellingPlanner:
    def __init__(self, graph: BlockGraph, can_permute: Callable[[Tensor], bool]) -> None:
        self._graph, self._can_permute = graph, can_permute
        #: By member. Lookups may pass None, the producer of an argument.
        self._region: dict[Any, _Region] = {}
        #: A member's order is this, if any, followed by its region's.
        self._base: dict[OpNode, Order] = {}
        self._removed: set[OpNode] = set()
        #: The result of a transpose of a constant -> that constant, and the order.
        self._folded: dict[Tensor, tuple[Tensor, Order]] = {}
        #: Each rewired edge, with the order that its reader had at the time.
        self._rewired: dict[Edge, Order | None] = {}
        self._queue: deque[OpNode] = deque()
        self._queued: set[_Region] = set()

    def plan(self) -> Cancellation:
        transposes = [node for node in self._graph.nodes if self._is_transpose(node)]
        if not transposes:
            return Cancellation({}, [], {})
        for node in transposes:
            self._fold_into_constant(node)
        starts = [
            *self._find_regions(),
            *(node for node in transposes if node not in self._removed),
        ]
        # A transpose between two regions cancels for one: for the later, as in MLIR's own pass.
        self._queue.extend(sorted(starts, key=lambda node: -node.position))
        while self._queue:
            node = self._queue.popleft()
            if node in self._region:
                self._queued.discard(self._region[node])
                self._try_flip(node)
            elif node not in self._removed:
                self._try_alone(node)
        return self._result()

    def _is_transpose(self, node: OpNode | None) -> bool:
        # As upstream, an identity permutation is left to canonicalization.
        perms = node and node.perms
        return bool(perms) and not is_identity(perms or ()) and node not in self._removed

    def _is_constant(self, tensor: Tensor) -> bool:
        return tensor in self._folded or self._can_permute(tensor)

    def _order_of(self, node: OpNode) -> Order:
        order, base = self._region[node].order, self._base.get(node)
        return order if base is None else permute(base, order)

    def _type_now(self, tensor: Tensor) -> TypeInfo:
        if tensor.producer is None or tensor.producer not in self._region:
            return tensor.info
        return tensor.info.permuted(self._order_of(tensor.producer))

    def _fold_into_constant(self, node: OpNode) -> None:
        source, result = node.inputs[0], node.output
        assert node.perms and result
        if source.info.permuted(node.perms).type == result.info.type and self._is_constant(source):
            constant, order = self._folded.get(source, (source, identity(len(node.perms))))
            self._folded[result] = constant, permute(order, node.perms)
            self._removed.add(node)

    def _find_regions(self) -> list[OpNode]:
        """Sweep the block once; return the last member of each region."""
        region_of = self._region
        for node in self._graph.nodes:
            if node.rule is None and not _takes_permutations(node):
                continue
            assert node.output is not None
            region = None
            edges = [use for use in node.output.uses if use[1] not in use[0].layout]
            for index in node.layout:
                above = region_of.get(node.inputs[index].producer)
                if above is None:
                    edges.append((node, index))
                else:
                    region = above if region is None else self._join(region, above)
            region = region_of[node] = region or _Region(node.rank)
            region.members.append(node)
            region.edges += edges
            if node.rule is None:
                region.ordered_axes.add(_non_unit_axes(node.output.info.shape))
            elif not node.rule.any_order:
                region.picky.append(node)
        return list({region: node for node, region in region_of.items()}.values())

    def _join(self, one: _Region, other: _Region) -> _Region:
        if one is other:
            return one
        if len(one.members) < len(other.members):
            one, other = other, one
        undo = inverse(one.order)
        for node in other.members:
            if one.order != other.order:
                self._base[node] = permute(self._order_of(node), undo)
            self._region[node] = one
        one.members += other.members
        one.edges += other.edges
        one.picky += other.picky
        one.ordered_axes |= other.ordered_axes
        one.blocked |= other.blocked
        return one

    def _boundary(self, region: _Region) -> tuple[_Region, list[Edge], list[OpNode]]:
        """The region with all that it now touches; its edges from transposes; those it feeds."""
        ways_in: dict[Edge, None] = {}
        ways_out: dict[OpNode, None] = {}
        while region.edges and not region.blocked:
            edge = reader, index = region.edges.pop()
            tensor = reader.inputs[index]
            above = self._region.get(tensor.producer)
            below = self._region[reader] if index in reader.layout else None
            if reader in self._removed or region not in (above, below):
                continue
            if above and below:
                region = self._join(above, below)
            elif below and self._is_transpose(tensor.producer):
                ways_in[edge] = None
            elif below:
                region.blocked = not self._is_constant(tensor)
            elif self._is_transpose(reader):
                ways_out[reader] = None
            elif _is_unit_reshape(reader, self._type_now(tensor)):
                region.ordered_axes.add(_non_unit_axes(self._type_now(tensor).shape))
            else:
                region.blocked = True
        region.edges += [*ways_in, *((node, 0) for node in ways_out)]
        return region, list(ways_in), list(ways_out)

    def _try_flip(self, member: OpNode) -> None:
        region, ways_in, ways_out = self._boundary(self._region[member])
        if region.blocked or not (ways_in or ways_out):
            return
        sources = [_transpose_at(edge) for edge in ways_in]
        order = ways_out[0].perms if ways_out else inverse(sources[0].perms or ())
        assert order is not None
        if not (
            all(self._cancels_below(node, order) for node in ways_out)
            and all(self._cancels_above(edge, order, region) for edge in ways_in)
            and all(_keeps_in_order(axes, order) for axes in region.ordered_axes)
            and all(node.changes(permute(self._order_of(node), order)) for node in region.picky)
            and (ways_out or any(self._only_feeds(node, region) for node in dict.fromkeys(sources)))
        ):
            return
        region.order = permute(region.order, order)
        region.ordered_axes = {tuple(map(order.index, axes)) for axes in region.ordered_axes}
        region.edges = []
        for edge, source in zip(ways_in, sources, strict=True):
            self._rewire(edge, source.inputs[0])
        for node in ways_out:
            self._replace(node, node.inputs[0])
        for source in dict.fromkeys(sources):
            self._lost_a_reader(source)

    def _cancels_below(self, transpose: OpNode, order: Order) -> bool:
        assert transpose.output is not None
        flipped = self._type_now(transpose.inputs[0]).permuted(order)
        return transpose.perms == order and flipped.type == transpose.output.info.type

    def _cancels_above(self, edge: Edge, order: Order, region: _Region) -> bool:
        transpose = _transpose_at(edge)
        assert transpose.output is not None
        source = transpose.inputs[0]
        # In add(x, T(x)) the flipped add would need the old x as well as the flipped one.
        if transpose.perms != inverse(order) or self._region.get(source.producer) is region:
            return False
        offered, needed = self._type_now(source), transpose.output.info.permuted(order)
        # TOSA ops accept `?` for a static dim and the reverse; those of other dialects may not.
        lenient = edge[0].name.startswith("tosa.")
        return offered.element == needed.element if lenient else offered.type == needed.type

    def _only_feeds(self, transpose: OpNode, region: _Region) -> bool:
        assert transpose.output is not None
        return all(
            (index in reader.layout and self._region[reader] is region)
            or self._absorbs(reader, transpose)
            for reader, index in transpose.output.uses
        )

    def _absorbs(self, reader: OpNode, transpose: OpNode) -> bool:
        """Whether `reader` is a reshape that could as well read the transpose's input."""
        assert transpose.output is not None and transpose.perms is not None
        source = self._type_now(transpose.inputs[0])
        return (
            _is_unit_reshape(reader, transpose.output.info)
            and _is_unit_reshape(reader, source)
            and _keeps_in_order(_non_unit_axes(source.shape), transpose.perms)
        )

    def _try_alone(self, node: OpNode) -> None:
        """A transpose that cancels with no op in between."""
        above = node.inputs[0].producer
        assert node.output is not None and node.perms is not None
        if (
            above is not None
            and self._is_transpose(above)
            and above.perms == inverse(node.perms)
            and self._type_now(above.inputs[0]).type == node.output.info.type
        ):
            self._replace(node, above.inputs[0])
            self._lost_a_reader(above)
        elif all(self._absorbs(reader, node) for reader, _ in node.output.uses):
            self._replace(node, node.inputs[0])
            self._lost_a_reader(above)

    def _rewire(self, edge: Edge, tensor: Tensor) -> None:
        reader, index = edge
        del reader.inputs[index].uses[edge]
        reader.inputs[index] = tensor
        tensor.uses[edge] = None
        follows = index in reader.layout
        self._rewired[edge] = self._order_of(reader) if follows else None
        for end in (reader if follows else None, tensor.producer):
            if end in self._region:
                self._region[end].edges.append(edge)
                self._look_again(end)
        if self._is_transpose(reader):
            self._look_again(reader)
            for user, _ in reader.output.uses if reader.output else ():
                self._look_again(user)

    def _replace(self, transpose: OpNode, tensor: Tensor) -> None:
        assert transpose.output is not None
        for edge in list(transpose.output.uses):
            self._rewire(edge, tensor)
        self._removed.add(transpose)
        del transpose.inputs[0].uses[transpose, 0]
        self._look_again(transpose.inputs[0].producer)

    def _lost_a_reader(self, node: OpNode | None) -> None:
        if node is not None and node.output is not None and self._is_transpose(node):
            self._look_again(node)
            # If one region is all that still reads it, any reader names that region.
            self._look_again(next(reversed(node.output.uses), (None, 0))[0])

    def _look_again(self, node: OpNode | None) -> None:
        region = self._region.get(node)
        if node is None or region in self._queued:
            return
        if region is not None:
            self._queued.add(region)
            self._queue.append(node)
        elif self._is_transpose(node) and node.output is not None:
            # One without readers goes at once: until then it would seem to be a way out.
            (self._queue.append if node.output.uses else self._queue.appendleft)(node)

    def _result(self) -> Cancellation:
        orders = {node: self._order_of(node) for node in self._region}
        orders = {node: order for node, order in orders.items() if not is_identity(order)}
        constants = {use: folded for tensor, folded in self._folded.items() for use in tensor.uses}
        for node in self._region:
            for index in node.layout:
                tensor = node.inputs[index]
                if tensor.is_constant or tensor in self._folded:
                    unchanged = identity(node.rank)
                    constant, order = self._folded.get(tensor, (tensor, unchanged))
                    undo = inverse(self._rewired.get((node, index)) or unchanged)
                    order = permute(order, permute(undo, orders.get(node, unchanged)))
                    if constant is not tensor or order != unchanged:
                        constants[node, index] = constant, order
        constants = {edge: need for edge, need in constants.items() if edge[0] not in self._removed}
        return Cancellation(orders, list(self._rewired), constants)


def _transpose_at(edge: Edge) -> OpNode:
    transpose = edge[0].inputs[edge[1]].producer
    assert transpose is not None
    return transpose


def _non_unit_axes(shape: Shape | None) -> tuple[int, ...]:
    return tuple(axis for axis, dim in enumerate(shape or ()) if dim != 1)


def _keeps_in_order(axes: tuple[int, ...], order: Order) -> bool:
    return tuple(axis for axis in order if axis in axes) == axes


def _is_unit_reshape(node: OpNode, source: TypeInfo) -> bool:
    """Whether the node is a reshape that, from `source`, only adds, drops or moves unit dims."""
    if node.name != RESHAPE or node.output is None or source.quantized_axis is not None:
        return False
    before, after = source.shape, node.output.info.shape
    if before is None or after is None:
        return False
    return [dim for dim in before if dim != 1] == [dim for dim in after if dim != 1]


def _takes_permutations(node: OpNode) -> bool:
    """Whether a reshape can be given its result in another order, as a new `const_shape`."""
    if node.name != RESHAPE or not _is_unit_reshape(node, node.inputs[0].info):
        return False
    shape_op = producer(node.inputs[1].value)
    return shape_op is not None and shape_op.name == "tosa.const_shape"
