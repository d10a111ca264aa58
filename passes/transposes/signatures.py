"""`permute-signature`: let a function's arguments and results choose their axis order."""

from __future__ import annotations

from collections.abc import Mapping

from tosa_py.ir import signature
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import functions, is_used, producer, users, uses
from tosa_py.ir.handles import Op
from tosa_py.passes.transposes.block_graph import (
    TRANSPOSE,
    BlockGraph,
    OpNode,
    Tensor,
    TypeInfo,
    stand_in,
)
from tosa_py.passes.transposes.permutations import Order, inverse, is_identity, permute
from tosa_py.passes.transposes.rules import LayoutRule
from tosa_py.passes.transposes.views import MAX_RANK


class CallGraph:
    """Who calls whom, in the whole module."""

    def __init__(self, root: Op) -> None:
        self._references = signature.references(signature.top_level(root))

    def callers(self, function: Op) -> list[Op] | None:
        """The calls of a function, or None if anything else mentions it."""
        mentions = self._references.get(signature.symbol_name(function), [])
        module = signature.enclosing_module(function)
        are_calls = all(
            op.name == "func.call" and signature.enclosing_module(op) == module for op in mentions
        )
        return mentions if are_calls and function.name == "func.func" else None

    def callees_first(self, root: Op) -> list[tuple[Op, list[Op] | None]]:
        """Each function with its calls, or with None if its signature must stay.

        A caller comes later, so that it can absorb the transposes that it is handed.
        """
        calls = {function: self.callers(function) for function in functions(root)}
        if calls.get(root):
            return [(root, None)]  # run on one function, the pass leaves the others alone
        callers = {
            function: [*dict.fromkeys(_enclosing(call) for call in found or ())]
            for function, found in calls.items()
        }
        waiting_for = dict.fromkeys(calls, 0)
        for caller in (each for found in callers.values() for each in found if each in calls):
            waiting_for[caller] += 1
        ready = [function for function, count in waiting_for.items() if not count]
        for function in ready:
            for caller in (each for each in callers[function] if each in calls):
                waiting_for[caller] -= 1
                if not waiting_for[caller]:
                    ready.append(caller)
        recursive = [(function, None) for function, count in waiting_for.items() if count]
        return [*((function, calls[function]) for function in ready), *recursive]


def _enclosing(op: Op) -> Op:
    while "function_type" not in op.attributes and op.parent is not None:
        op = op.parent
    return op


class FreeSignature:
    """Adds a node with a rule to the graph for each argument and result that may change."""

    def __init__(
        self, function: Op, calls: list[Op], graph: BlockGraph, moves_integers: bool
    ) -> None:
        self._function, self._calls = function, calls
        self._arguments: dict[int, OpNode] = {}
        self._results: dict[int, OpNode] = {}
        if graph.block == function.regions[0].blocks[0]:
            attributes = signature.signature_attributes(function, "arg_attrs")
            for index, tensor in enumerate(graph.arguments):
                if tensor.uses and _can_change(tensor, attributes[index], moves_integers):
                    node = self._arguments[index] = tensor.producer = OpNode(function, "", [], -1)
                    node.output, node.rule = tensor, LayoutRule()
            graph.nodes[:0] = self._arguments.values()
        exit_ = graph.nodes[-1] if graph.nodes else None
        if exit_ is not None and signature.returns(function) == [exit_.op]:
            attributes = signature.signature_attributes(function, "res_attrs")
            graph.nodes.pop()
            for index, tensor in enumerate(exit_.inputs):
                node = stand_in(exit_.op, index, tensor, exit_.op, exit_.position)
                graph.nodes.append(node)
                if _can_change(tensor, attributes[index], moves_integers):
                    node.rule, node.layout = LayoutRule(), (0,)
                    self._results[index] = node
        self._sizes = {
            node: (node.output or node.inputs[0]).info.bytes
            for node in (*self._arguments.values(), *self._results.values())
        }

    @property
    def charges(self) -> Mapping[OpNode, int]:
        """Each call needs a transpose for what changes, unless that merges into one it has."""
        charges = {}
        for nodes, absorbs in (
            (self._arguments, _absorbs_argument),
            (self._results, _absorbs_result),
        ):
            for index, node in nodes.items():
                charges[node] = self._sizes[node] * sum(
                    not absorbs(call, index) for call in self._calls
                )
        return charges

    def publish(self, orders: Mapping[OpNode, Order]) -> int:
        """Update the function's type, attributes and calls; return the bytes handed over."""
        arguments, results = (
            {index: orders[node] for index, node in nodes.items() if node in orders}
            for nodes in (self._arguments, self._results)
        )
        if not (arguments or results):
            return 0
        signature.update_function_type(self._function)
        _record(self._function, "arg_attrs", arguments)
        _record(self._function, "res_attrs", results)
        for call in self._calls:
            _update_call(call, arguments, results)
        return sum(size for node, size in self._sizes.items() if node in orders)


def _absorbs_argument(call: Op, index: int) -> bool:
    value = call.operands[index]
    source = producer(value)
    is_near = source is not None and source.name == TRANSPOSE and source.block == call.block
    return is_near and len(uses(value)) == 1


def _absorbs_result(call: Op, index: int) -> bool:
    return all(op.name == TRANSPOSE and op.block == call.block for op in users(call.results[index]))


def _can_change(tensor: Tensor, attributes: dict[str, object], moves_integers: bool) -> bool:
    shape = tensor.info.shape
    return (
        shape is not None
        and len(shape) <= MAX_RANK
        and tensor.info.has_transpose(moves_integers)
        # A weight must keep the shape that it has in its file.
        and signature.WEIGHT not in attributes
        and signature.recorded_permutation(attributes, len(shape)) is not None
    )


def _record(function: Op, side: signature.Side, orders: dict[int, Order]) -> None:
    each = signature.signature_attributes(function, side)
    for index, order in orders.items():
        total = permute(signature.recorded_permutation(each[index], len(order)) or (), order)
        each[index].pop(signature.PERMUTATION, None)
        if not is_identity(total):
            recorded = ir_of(function).DenseI32ArrayAttr.get(list(total), function.context)
            each[index][signature.PERMUTATION] = recorded
    signature.set_signature_attributes(function, side, each)


def _update_call(call: Op, arguments: dict[int, Order], results: dict[int, Order]) -> None:
    builder = Builder(call)
    for index, order in arguments.items():
        call.operands[index] = builder.transpose(call.operands[index], order)
    for index, order in results.items():
        value, old_type = call.results[index], call.results[index].type
        value.set_type(TypeInfo(old_type).permuted(order).type)
        if is_used(value):
            restored = builder.transpose(value, inverse(order), old_type)
            builder.created[-1].move_after(call)
            value.replace_all_uses_except(restored, builder.created[-1])
