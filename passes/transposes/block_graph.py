"""One block's def-use graph, read from the bindings once so that planning makes no more calls.

A block is planned on its own. Its arguments and the values that it captures are fixed, and so is
every use by another block; only constants are seen across that boundary.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from tosa_py.ir import types
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import block_ops, producer, uses
from tosa_py.ir.handles import Block, Op, Type, Value
from tosa_py.ir.traits import is_pure
from tosa_py.passes.transposes.permutations import Order, identity, permute
from tosa_py.passes.transposes.rules import ARGMAX, NO_CHANGES, LayoutChanges, LayoutRule

TRANSPOSE, RESHAPE = "tosa.transpose", "tosa.reshape"
_INTEGERS = ("i", "ui", "si", "!quant")


class TypeInfo:
    """A type, decoded. `shape` is None unless the planners can permute tensors of this type."""

    __slots__ = ("_permuted", "bytes", "element", "quantized_axis", "shape", "type")

    def __init__(self, type_: Any) -> None:
        self.type: Type = type_
        self.shape = types.type_shape(type_)
        self.element = str(type_.element_type) if self.shape is not None else ""
        self.quantized_axis = types.quantized_axis(self.element)
        self.bytes = types.element_bytes(self.element) * abs(math.prod(self.shape or ()))
        self._permuted: dict[Order, TypeInfo] = {}
        if self.shape is not None and (
            0 in self.shape or type_.encoding is not None or types.is_block_quantized(self.element)
        ):
            self.shape = None

    def has_transpose(self, with_integers: bool) -> bool:
        """Whether TOSA, with or without its integer profile, can transpose and reshape these."""
        if not with_integers and self.element != "i1" and self.element.startswith(_INTEGERS):
            return False
        is_odd = types.bit_width(self.element) in (4, 6, 48) or self.element == "f8E8M0FNU"
        return self.quantized_axis is None and not is_odd

    def permuted(self, order: Order) -> TypeInfo:
        if order not in self._permuted:
            assert self.shape is not None
            element = self.type.element_type  # type: ignore[attr-defined]
            if self.quantized_axis is not None:
                element = types.with_quantized_axis(element, order.index(self.quantized_axis))
            self._permuted[order] = TypeInfo(types.tensor_type(permute(self.shape, order), element))
        return self._permuted[order]


class Tensor:
    """An SSA value."""

    __slots__ = ("info", "is_shared", "producer", "uses", "value")

    def __init__(self, value: Value, info: TypeInfo, producer: OpNode | None = None) -> None:
        self.value, self.info, self.producer = value, info, producer
        #: Readers and operand indices, as an ordered set.
        self.uses: dict[tuple[OpNode, int], None] = {}
        #: True if there may be readers that `uses` does not list.
        self.is_shared = False

    @property
    def is_constant(self) -> bool:
        return self.producer is not None and self.producer.name in CONSTANT_OPS


class OpNode:
    """An op of the block, or one operand of an op that stands for itself (see `stand_in`)."""

    __slots__ = (
        "answers", "before", "dropped_axis", "first_operand", "inputs", "layout", "name",
        "op", "output", "perms", "position", "rule",
    )  # fmt: skip

    def __init__(self, op: Op, name: str, inputs: list[Tensor], position: int) -> None:
        self.op, self.name, self.inputs, self.position = op, name, inputs, position
        #: The op before which values for this node are made.
        self.before = op
        self.first_operand = 0
        #: The result, if there is exactly one.
        self.output: Tensor | None = None
        #: Set if the op can run in another axis order; `layout` then indexes its layout operands.
        self.rule: LayoutRule | None = None
        self.layout: tuple[int, ...] = ()
        #: The axis of its operand that an argmax lacks in its result.
        self.dropped_axis: int | None = None
        #: Set on a transpose of ranked tensors.
        self.perms: Order | None = None
        #: What the rule has said. Halfway through an edit, a limit would see the wrong operands.
        self.answers: dict[Order, LayoutChanges | None] = {}

    @property
    def rank(self) -> int:
        tensor = self.inputs[self.layout[0]] if self.layout else self.output
        assert tensor is not None and tensor.info.shape is not None
        return len(tensor.info.shape)

    def changes(self, order: Order) -> LayoutChanges | None:
        """What changes if the op runs in this order, or None if it cannot."""
        follow = self.rule and self.rule.follow
        if not follow:
            return NO_CHANGES
        if order not in self.answers:
            self.answers[order] = follow(self.op, order)
        return self.answers[order]

    def output_order(self, order: Order) -> Order:
        """The order of the result when the op runs in `order`."""
        dropped = self.dropped_axis
        if dropped is None:
            return order
        return tuple(axis - (axis > dropped) for axis in order if axis != dropped)

    def order_giving(self, output_order: Order) -> Order:
        """The inverse of `output_order`."""
        dropped = self.dropped_axis
        if dropped is None:
            return output_order
        kept = [axis + (axis >= dropped) for axis in output_order]
        return (*kept[:dropped], dropped, *kept[dropped:])


def stand_in(op: Op, operand: int, tensor: Tensor, before: Op, position: int) -> OpNode:
    """A node for one use alone: by an op of another block, or as one result of a function."""
    node = OpNode(op, "", [tensor], position)
    node.first_operand, node.before = operand, before
    return node


class BlockGraph:
    """Reading a block erases its dead ops, which would otherwise hold a layout in place."""

    def __init__(self, block: Block, rules: Mapping[str, LayoutRule], is_only_block: bool) -> None:
        self.block = block
        self.nodes: list[OpNode] = []
        self.captured: list[Tensor] = []
        self._infos: dict[Type, TypeInfo] = {}
        self._tensors: dict[Value, Tensor] = {}
        ops = block_ops(block)
        self.arguments = [Tensor(each, self.info(each.type)) for each in block.arguments]
        for tensor in self.arguments:
            self._tensors[tensor.value] = tensor
            if ops and not is_only_block:
                self._add_outside_uses(tensor, ops[0])
        for index, op in enumerate(ops):
            defined = self._add_op(op, rules)
            for tensor in () if is_only_block else defined:
                self._add_outside_uses(tensor, ops[index + 1] if index + 1 < len(ops) else None)
        self.erase_dead()

    def info(self, type_: Type) -> TypeInfo:
        info = self._infos.get(type_)
        if info is None:
            info = self._infos[type_] = TypeInfo(type_)
        return info

    def erase_dead(self) -> None:
        """Erase the ops that no live node reads, and list each tensor's uses afresh."""
        for tensor in self._tensors.values():
            tensor.uses = {}
        live = []
        for node in reversed(self.nodes):
            output = node.output
            if output and not (output.uses or output.is_shared) and node.name and is_pure(node.op):
                node.op.erase()
                continue
            live.append(node)
            for index, tensor in enumerate(node.inputs):
                tensor.uses[node, index] = None
        self.nodes = live[::-1]
        # A stand-in's place may have been an op that is now gone.
        following = None
        for node in live:
            if node.name:
                following = node.op
            elif following is not None:
                node.before = following

    def _add_op(self, op: Op, rules: Mapping[str, LayoutRule]) -> list[Tensor]:
        known = self._tensors
        operands, results = op.operands, op.results
        inputs = []
        for index in range(len(operands)):
            value = operands[index]
            inputs.append(known.get(value) or self._capture(value))
        node = OpNode(op, op.name, inputs, len(self.nodes))
        self.nodes.append(node)
        defined = []
        for index in range(len(results)):
            value = results[index]
            tensor = Tensor(value, self.info(value.type), node)
            # In a graph region or an unreachable block, a use may come first. It stays as it is.
            if known.setdefault(value, tensor) is tensor:
                defined.append(tensor)
            else:
                self.captured.remove(known[value])
                known[value].producer = None
        if len(defined) == len(results) == 1:
            node.output = defined[0]
            if node.output.info.shape is not None:
                _classify(node, rules.get(node.name), len(node.output.info.shape))
        return defined

    def _capture(self, value: Value) -> Tensor:
        tensor = self._tensors[value] = Tensor(value, self.info(value.type))
        tensor.is_shared = True
        op = producer(value)
        if op is not None and op.name in CONSTANT_OPS:
            tensor.producer = OpNode(op, op.name, [], -1)
        self.captured.append(tensor)
        return tensor

    def _add_outside_uses(self, tensor: Tensor, next_op: Op | None) -> None:
        for op, operand in uses(tensor.value):
            if op.block == self.block:
                continue
            if next_op is not None:
                self.nodes.append(stand_in(op, operand, tensor, next_op, len(self.nodes)))
            elif tensor.producer is not None:
                # The block has no terminator, and so no place to make a value after this op.
                node, tensor.is_shared = tensor.producer, True
                node.output, node.rule, node.layout, node.perms = None, None, (), None


def _classify(node: OpNode, rule: LayoutRule | None, result_rank: int) -> None:
    if node.name == TRANSPOSE and node.inputs[0].info.shape is not None:
        node.perms = ints_attr(node.op, "perms")
    if rule is None:
        return
    inputs = node.inputs
    layout = tuple(range(len(inputs))) if rule.operands is None else rule.operands
    rank = result_rank + (node.name == ARGMAX)
    for index in layout:
        shape = inputs[index].info.shape if index < len(inputs) else None
        if shape is None or len(shape) != rank:
            return
    if layout and (rule.follow is None or rule.follow(node.op, identity(rank)) is not None):
        node.rule, node.layout = rule, layout
        if node.name == ARGMAX:
            node.dropped_axis = scalar_attr(node.op, "axis")
