"""The edits that either planner makes. Ops keep their place, location and attributes."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import erase_dead, producer
from tosa_py.ir.handles import Location, Op, Value
from tosa_py.passes.transposes.block_graph import BlockGraph, OpNode, Tensor, TypeInfo
from tosa_py.passes.transposes.constant_store import ConstantStore, Rearrangement
from tosa_py.passes.transposes.permutations import Order, permute


class BlockEditor:
    """Keeps the graph's `inputs` true as it edits, so that `finish` knows what died."""

    def __init__(self, graph: BlockGraph, store: ConstantStore, *, share_shapes: bool) -> None:
        """With `share_shapes`, nodes must be visited in block order."""
        self.graph, self._store = graph, store
        self._shapes: dict[tuple[int, ...], Tensor] | None = {} if share_shapes else None

    def connect(self, node: OpNode, index: int, tensor: Tensor) -> None:
        node.inputs[index] = tensor
        node.op.operands[node.first_operand + index] = tensor.value

    def reorder(self, node: OpNode, order: Order) -> None:
        """Make an op run in `order`. Its layout operands must be connected in that order first."""
        assert node.output is not None
        changes = node.changes(order)
        assert changes is not None
        node.answers.clear()
        self.retype(node.output, node.output.info.permuted(node.output_order(order)))
        for name, value in changes.attributes.items():
            node.op.attributes[name] = make_attribute(value, node.op.context)
        for index, numbers in changes.shapes.items():
            self.connect(node, index, self.shape(numbers, node.op, node.op.location))
        if changes.operand_order is not None:
            for index, tensor in enumerate(permute(node.inputs, changes.operand_order)):
                self.connect(node, index, tensor)

    def retype(self, tensor: Tensor, info: TypeInfo) -> None:
        tensor.value.set_type(info.type)
        tensor.info = info

    def constant(self, tensor: Tensor, how: Rearrangement, info: TypeInfo, reuse: bool) -> Tensor:
        """A rearranged constant: the op itself if `reuse`, else a copy right after it."""
        node = tensor.producer
        assert node is not None
        data = self._store.rearranged(tensor, how, info)
        if not reuse:
            copy = node.op.clone(ip=ir_of(node.op).InsertionPoint.after(node.op)).operation
            node = OpNode(copy, node.name, [], node.position)
            tensor = Tensor(copy.result, info, node)
        node.op.attributes[CONSTANT_OPS[node.name]] = data
        self.retype(tensor, info)
        return tensor

    def duplicate(self, node: OpNode) -> OpNode:
        """A copy of an op, right before it. Its inputs stay alive only through `keep`."""
        assert node.output is not None
        op = node.op.clone(ip=ir_of(node.op).InsertionPoint(node.op)).operation
        copy = OpNode(op, node.name, list(node.inputs), node.position)
        copy.rule, copy.layout, copy.dropped_axis = node.rule, node.layout, node.dropped_axis
        copy.output = Tensor(op.result, node.output.info, copy)
        return copy

    def keep(self, *tensors: Tensor) -> None:
        """Note that a new op reads these."""
        for tensor in tensors:
            tensor.is_shared = True

    def shape(self, numbers: Sequence[int], before: Op, location: Location) -> Tensor:
        key = tuple(numbers)
        tensor = None if self._shapes is None else self._shapes.get(key)
        if tensor is None:
            tensor = self.wrap(Builder(before, location).shape(key))
        if self._shapes is not None:
            self._shapes[key] = tensor
        return tensor

    def wrap(self, value: Value) -> Tensor:
        return Tensor(value, self.graph.info(value.type))

    def finish(self) -> None:
        self.graph.erase_dead()
        release_captured(self.graph)


def release_captured(graph: BlockGraph) -> None:
    """Erase the ops of other blocks that only this block's dead ops read."""
    unread = [tensor.value for tensor in graph.captured if not tensor.uses]
    graph.captured = [tensor for tensor in graph.captured if tensor.uses]
    erase_dead(op for op in map(producer, unread) if op is not None)
