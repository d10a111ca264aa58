"""`--tosa-minimize-transposes`: plan each block with the global planner, and apply the plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Block, Op
from tosa_py.ir.signature import enclosing_module
from tosa_py.passes.transposes.block_graph import TRANSPOSE, BlockGraph
from tosa_py.passes.transposes.blocks import TOTALS, count_traffic, improve_blocks, traffic
from tosa_py.passes.transposes.constant_store import ConstantStore
from tosa_py.passes.transposes.editor import BlockEditor, release_captured
from tosa_py.passes.transposes.growth import GrowthBudget, stored_bytes
from tosa_py.passes.transposes.limits import within_limits
from tosa_py.passes.transposes.materializing import Materializer
from tosa_py.passes.transposes.peepholes import simplify_irregular
from tosa_py.passes.transposes.planning import plan_block
from tosa_py.passes.transposes.pricing import BYTES, Pricing
from tosa_py.passes.transposes.problem import Quality
from tosa_py.passes.transposes.rules import MATMUL, RULES, LayoutRule
from tosa_py.passes.transposes.signatures import CallGraph, FreeSignature
from tosa_py.passes.transposes.splitting import chains_to_split
from tosa_py.passes.transposes.sums import LAST_AXIS_SUM, SUM
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import JointPass
from tosa_py.pipeline.report import Report
from tosa_py.targets import load_target

# Bytes fall with each round. Cycles are estimated anew in each, and so might not.
_MOST_PRICED_ROUNDS = 16


@dataclass(frozen=True)
class MinimizeTransposes(JointPass):
    """Choose an axis order for every op so that transposes move the fewest bytes.

    A transpose moves up or down to where its tensor is smallest, also across reshapes that split or
    merge axes. Two transposes merge. One on a constant is folded into it, even behind a dequantize.
    One that only moves dims of size 1 becomes a reshape. Besides the ops that
    `--tosa-reduce-transposes` goes through, it goes through `argmax`, and through `matmul` by
    swapping its operands. Results are the same bit for bit on the reference model.

    Elementwise ops between two transposes run on split axes if the transposes can then meet.

    If `target` states its costs, a transpose weighs its cycles, and no integer sum leaves the last
    axis. Otherwise the pass never moves more bytes than its input. If `target` is a CPU, a matmul
    is swapped only if the transposes that go take longer than the swap adds.

    The pass adds no tensor of rank above 6. Each block, such as the body of a loop, is optimized
    with its boundary fixed. A dynamic dim counts as 1, and a change is made only if it is also no
    worse when that dim is large. No transpose is added on i4, i48 or per-axis quantized tensors,
    nor on integers if the module's `tosa.target_env` lacks the integer profile. Dead ops are
    erased.
    """

    name = "tosa-minimize-transposes"
    statistics: ClassVar = {
        **TOTALS,
        "constant-bytes-added": "growth of the stored constants",
        "bytes-handed-to-caller": "size of the arguments and results that changed their order",
        "proved-optimal": "1 if no other choice of axis orders moves fewer bytes",
    }

    permute_signature: bool = option(False, "Let arguments and results change their axis order.")
    swap_matmul: bool = option(
        True,
        "Swap a matmul's operands if that saves a transpose, even if weights end up on the left.",
    )
    max_constant_growth: int | None = option(
        None, "The most bytes that one run may add by storing constants in several orders."
    )
    target: str = option("", "Use no axis order that this target cannot run.")

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        count_traffic(roots, report, "before")
        minimizer = _Minimizer(self, roots[0], report)
        for root in roots:
            stored = stored_bytes(root) if report.wants_statistics else 0
            minimizer.improve(root)
            if report.wants_statistics:
                report.count("constant-bytes-added", max(stored_bytes(root) - stored, 0))
        count_traffic(roots, report, "after")
        report.statistics["proved-optimal"] = int(minimizer.is_optimal)


class _Minimizer:
    def __init__(self, options: MinimizeTransposes, root: Op, report: Report) -> None:
        self._rules: dict[str, LayoutRule] = dict(RULES)
        if not options.swap_matmul:
            del self._rules[MATMUL]
        self._target = load_target(options.target) if options.target else None
        self._pricing, self._rounds = Pricing.of(self._target), Counter[Block]()
        if self._target and self._target.capability("sums-last-axis").value:
            self._rules[SUM] = LAST_AXIS_SUM
        self._rules = self._within_limits(self._rules)
        self._report, self._store = report, ConstantStore()
        self._budget = None
        if options.max_constant_growth is not None:
            self._budget = GrowthBudget(root, options.max_constant_growth)
        self._calls = CallGraph(root) if options.permute_signature else None
        #: False once a block is left without a proof of optimality.
        self.is_optimal = True

    def _within_limits(self, rules: dict[str, LayoutRule]) -> dict[str, LayoutRule]:
        return rules if self._target is None else within_limits(rules, self._target)

    def improve(self, root: Op) -> None:
        work: list[tuple[Op, list[Op] | None]] = [(each, None) for each in functions(root)]
        if self._calls is not None:
            work = self._calls.callees_first(root)
        self._improve_all(work)
        if self._report.wants_remarks:
            from tosa_py.passes.transposes.explanation import explain

            hint = "" if self._calls else "permute-signature would free it"
            for function, _ in work:
                explain(function, self._rules, self._store, self._report, hint)

    def _improve_all(self, work: list[tuple[Op, list[Op] | None]]) -> None:
        """Each function comes with its calls, or with None if its signature must stay."""
        before = None
        while True:
            for function, calls in work:
                self._improve_function(function, calls)
            if not any(calls for _, calls in work):
                return
            # A transpose that a caller has moved next to its call may now cancel in the callee.
            now = [traffic(function) for function, _ in work]
            if now == before:
                return
            before = now

    def _improve_function(self, function: Op, calls: list[Op] | None) -> None:
        def improve(block: Block, is_only: bool) -> None:
            while self._improve(block, is_only, function, calls):
                pass

        improve_blocks(function, improve)

    def _improve(self, block: Block, is_only: bool, function: Op, calls: list[Op] | None) -> bool:
        """Plan and apply once. True if the block changed so that another round may gain more."""
        graph = BlockGraph(block, self._rules, is_only)
        release_captured(graph)
        if not any(node.name == TRANSPOSE for node in graph.nodes):
            return False
        moves_integers = _has_integer_profile(function)
        free = None if calls is None else FreeSignature(function, calls, graph, moves_integers)
        plan = plan_block(
            graph,
            self._store,
            moves_integers=moves_integers,
            charges=free.charges if free else None,
            budget=self._budget,
            target=self._target,
            pricing=self._pricing,
        )
        irregular = plan.layouts.dissolved.irregular
        is_final = plan.quality is not Quality.LIMITED and not irregular
        if not is_final and (simplify_irregular(graph, irregular) or self._cancel(block, is_only)):
            return True
        chains = chains_to_split(plan.layouts.dissolved, self._target) if moves_integers else []
        if chains and not plan.is_better:
            for chain in chains:
                chain.split()
            return True
        if plan.is_better and self._rounds[block] < _MOST_PRICED_ROUNDS:
            self._rounds[block] += self._pricing != BYTES
            if self._budget is not None:
                self._budget.left -= plan.growth
            materializer = Materializer(
                plan.layouts, BlockEditor(graph, self._store, share_shapes=True), self._target
            )
            materializer.apply()
            if free is not None:
                self._report.count("bytes-handed-to-caller", free.publish(plan.layouts.orders))
            # With other memory orders other reshapes dissolve, which makes it another problem.
            if chains or not is_final or materializer.leaves_irregular_reshapes():
                return True
        self.is_optimal &= plan.quality is Quality.OPTIMAL
        return False

    def _cancel(self, block: Block, is_only: bool) -> bool:
        """The fallback, which also takes transposes that do not dissolve."""
        from tosa_py.passes.transposes.reduce import cancel, cancelling_rules

        store, budget = self._store, self._budget
        graph = BlockGraph(block, self._within_limits(cancelling_rules()), is_only)
        if budget is None:
            return cancel(graph, store, store.has_data)
        return cancel(graph, store, lambda t: store.has_data(t) and budget.moves_for_free(t))


def _has_integer_profile(function: Op) -> bool:
    module = enclosing_module(function)
    target = None if module is None else module.attributes.get("tosa.target_env")
    return target is None or "pro_int" in str(target)
