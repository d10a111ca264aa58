"""Properties of both passes on seeded random graphs."""

import itertools
import math

import pytest
from mlir.passmanager import PassManager

import tosa_py
from support import assert_same_results, inputs_for, parse, transformed
from support.layout_graphs import DYNAMIC_SIZE, UPSTREAM_STEPS, random_graph
from tosa_py.ir.graph import blocks, functions, results, walk
from tosa_py.ir.types import shape_of
from tosa_py.passes.transposes.block_graph import BlockGraph
from tosa_py.passes.transposes.blocks import traffic
from tosa_py.passes.transposes.constant_store import ConstantStore
from tosa_py.passes.transposes.editor import BlockEditor
from tosa_py.passes.transposes.growth import stored_bytes
from tosa_py.passes.transposes.materializing import Materializer
from tosa_py.passes.transposes.planning import plan_block
from tosa_py.passes.transposes.problem import Quality
from tosa_py.passes.transposes.rules import RULES
from tosa_py.passes.transposes.solving.elimination import eliminate
from tosa_py.passes.transposes.solving.integer_program import optimize

REDUCE, MINIMIZE = "tosa-reduce-transposes", "tosa-minimize-transposes"
VARIANTS = [
    REDUCE,
    MINIMIZE,
    f"{MINIMIZE}{{permute-signature}}",
    f"{MINIMIZE}{{max-constant-growth=0 swap-matmul=false}}",
]


def check_structure(text, pipeline):
    """Return the module before and after, having checked all that needs no run."""
    before, after = parse(text), transformed(text, pipeline)
    old, new = traffic(before.operation), traffic(after.operation)
    assert new.bytes <= old.bytes
    if pipeline == REDUCE:
        assert new.transposes <= old.transposes
    if "growth=0" in pipeline:
        assert stored_bytes(after.operation) <= stored_bytes(before.operation)
    assert all(len(shape_of(v) or ()) <= 6 for op in walk(after.operation) for v in results(op))
    once = str(after)
    tosa_py.run(after, pipeline)
    assert str(after) == once, "a second run changed it"
    return before, after


def check_results(seed, pipeline):
    text = random_graph(seed, size=8 + seed % 12, dynamic=seed % 4 == 3)
    before, after = check_structure(text, pipeline)
    assert_same_results(before, after, inputs_for(before, dynamic_size=DYNAMIC_SIZE))


@pytest.mark.parametrize("pipeline", VARIANTS)
@pytest.mark.parametrize("seed", range(24))
def test_results_are_equal(seed, pipeline):
    check_results(seed, pipeline)


@pytest.mark.parametrize("pipeline", VARIANTS)
def test_valid_never_worse_and_settled(pipeline):
    for seed in range(100, 250):
        check_structure(random_graph(seed, size=6 + seed % 20, dynamic=seed % 4 == 3), pipeline)


def test_minimize_is_no_worse_than_reduce():
    for seed in range(150):
        text = random_graph(seed, size=6 + seed % 20, dynamic=seed % 4 == 3)
        reduced, minimized = (traffic(transformed(text, p).operation) for p in (REDUCE, MINIMIZE))
        assert minimized.bytes <= reduced.bytes, seed


def check_plan(seed):
    """True if the graph was small enough for brute force, and had a choice to make."""
    module = parse(random_graph(seed, size=4 + seed % 6))
    graph, store = (
        BlockGraph(blocks(functions(module.operation)[0])[0], RULES, True),
        ConstantStore(),
    )
    before = traffic(module.operation)
    plan = plan_block(graph, store)
    Materializer(plan.layouts, BlockEditor(graph, store, share_shapes=True)).apply()
    module.operation.verify()
    after, problem = traffic(module.operation), plan.problem
    assert [a - b for a, b in zip(after, before, strict=True)] == [
        a - b for a, b in zip(plan.after, plan.before, strict=True)
    ]
    if not 1 < math.prod(problem.sizes.values()) <= 3000:
        return False
    every_plan = itertools.product(*map(range, problem.sizes.values()))
    best = min(problem.cost(dict(zip(problem.sizes, each, strict=True))) for each in every_plan)
    assert plan.quality is Quality.OPTIMAL
    assert plan.after == best[:2]
    for solver in (eliminate, lambda part: optimize(part)[0]):
        choices = {v: choice for part in problem.parts() for v, choice in solver(part).items()}
        assert problem.cost(choices)[:2] == best[:2]
    return True


def test_planned_cost_is_optimal_and_is_what_the_ir_gets():
    assert sum(map(check_plan, range(200))) > 100


def compare_with_upstream(seed):
    """True if both passes removed the same transposes, and at least one."""
    text = random_graph(seed, 3 + seed % 7, UPSTREAM_STEPS, dead_ops=False, plain_constants=True)
    ours, theirs = transformed(text, REDUCE), parse(text)
    PassManager.parse(f"builtin.module(func.func({REDUCE}))", theirs.context).run(theirs.operation)
    given, left, left_upstream = (
        [str(op.location) for op in walk(module.operation) if op.name == "tosa.transpose"]
        for module in (parse(text), ours, theirs)
    )
    if left != left_upstream:
        return False
    assert str(ours) == str(theirs), seed
    return left != given


def test_prints_the_same_ir_as_upstream_where_both_remove_the_same():
    assert sum(map(compare_with_upstream, range(400))) > 60
