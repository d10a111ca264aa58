"""`--tosa-reduce-transposes`: apply the cancelling planner's plan."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tosa_py.ir.constants import constant_shape
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Block, Op
from tosa_py.passes.transposes.block_graph import BlockGraph, OpNode, Tensor
from tosa_py.passes.transposes.blocks import TOTALS, count_traffic, improve_blocks
from tosa_py.passes.transposes.cancelling import Cancellation, CancellingPlanner, Edge
from tosa_py.passes.transposes.constant_store import ConstantStore, Rearrangement
from tosa_py.passes.transposes.editor import BlockEditor
from tosa_py.passes.transposes.permutations import Order, is_identity, permute
from tosa_py.passes.transposes.rules import ARGMAX, MATMUL, RULES, LayoutRule
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report


@dataclass(frozen=True)
class ReduceTransposes(JointPass):
    """Remove the transposes that cancel: a drop-in for MLIR's pass that also folds resources.

    A transpose moves up through the ops that produce its input, if it then disappears on every
    path. It disappears in a constant, in the inverse transpose, and in a reshape that only moves
    dims of size 1. It goes through the elementwise ops (`tosa_py.ELEMENTWISE_OPS`), `mul`, `cast`,
    `table`, `identity`, `rescale`, the reductions, `concat`, `slice`, `pad`, `tile`, `reverse` and
    the `quant` casts. Results are the same bit for bit.

    It never adds or merges transposes, and never keeps a computation in both layouts; only
    constants are duplicated. Ops keep their order, and their declared types are permuted. A
    transpose stays if its replacement's type would differ, if a tensor is unranked, or if a
    resource has no data. Dead ops are erased.
    """

    name = "tosa-reduce-transposes"
    statistics = TOTALS

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        store, rules = ConstantStore(), cancelling_rules()
        count_traffic(roots, report, "before")

        def improve(block: Block, is_only: bool) -> None:
            cancel(BlockGraph(block, rules, is_only), store, store.has_data)

        for function in functions(*roots):
            improve_blocks(function, improve)
            if report.wants_remarks:
                from tosa_py.passes.transposes.explanation import explain

                explain(function, rules, store, report, hint="")
        count_traffic(roots, report, "after")


def cancelling_rules() -> dict[str, LayoutRule]:
    return {name: rule for name, rule in RULES.items() if name not in (ARGMAX, MATMUL)}


def cancel(graph: BlockGraph, store: ConstantStore, can_permute: Callable[[Tensor], bool]) -> bool:
    """Remove the block's transposes that cancel; say whether anything changed."""
    next_transpose = _next_transposes(graph)
    plan = CancellingPlanner(graph, can_permute).plan()
    editor = BlockEditor(graph, store, share_shapes=False)
    for node, index in plan.rewired:
        editor.connect(node, index, node.inputs[index])
    _permute_constants(plan, editor, next_transpose)
    for node, order in plan.orders.items():
        if node.rule is None:
            numbers = permute(constant_shape(node.inputs[1].value) or (), order)
            editor.connect(node, 1, editor.shape(numbers, node.op, node.op.location))
        editor.reorder(node, order)
    editor.finish()
    return bool(plan.rewired or plan.constants)


def _permute_constants(
    plan: Cancellation, editor: BlockEditor, next_transpose: dict[OpNode, float]
) -> None:
    needs: dict[Tensor, dict[Order, list[Edge]]] = {}
    for edge, (constant, order) in plan.constants.items():
        needs.setdefault(constant, {}).setdefault(order, []).append(edge)
    for constant, by_order in needs.items():
        info = constant.info
        assert info.shape is not None
        is_free = len(by_order) == 1 and not constant.is_shared
        is_free = is_free and all(use in plan.constants for use in constant.uses)
        # Copies stand in the order in which MLIR's own pass would make them.
        for order, edges in sorted(
            by_order.items(), key=lambda need: min(_made_at(e, next_transpose) for e in need[1])
        ):
            tensor = constant
            if not is_identity(order):
                how = Rearrangement(info.shape, order, permute(info.shape, order))
                tensor = editor.constant(constant, how, info.permuted(order), reuse=is_free)
            for node, index in edges:
                if node.inputs[index] is not tensor:
                    editor.connect(node, index, tensor)


def _made_at(edge: Edge, next_transpose: dict[OpNode, float]) -> float:
    source = edge[0].inputs[edge[1]].producer
    return next_transpose.get(source if source and source.perms else edge[0], math.inf)


def _next_transposes(graph: BlockGraph) -> dict[OpNode, float]:
    """For each op, the position of the first transpose that could be hoisted through it."""
    first: dict[OpNode, float] = {}
    for node in reversed(graph.nodes):
        if node.perms:
            first[node] = node.position
        elif node.rule and node.output:
            first[node] = min([first.get(user, math.inf) for user, _ in node.output.uses] or [0])
    return first
