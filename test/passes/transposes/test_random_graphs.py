"""Properties of both passes on seeded random graphs."""

import pytest
from mlir.passmanager import PassManager

import tosa_py
from support import assert_no_difference, parse, transformed
from support.inspecting import size_of, traffic, walk
from support.layout_graphs import DYNAMIC_SIZE, UPSTREAM_STEPS, random_graph

REDUCE, MINIMIZE = "tosa-reduce-transposes", "tosa-minimize-transposes"
VARIANTS = [
    REDUCE,
    MINIMIZE,
    f"{MINIMIZE}{{permute-signature}}",
    f"{MINIMIZE}{{max-constant-growth=0 swap-matmul=false}}",
]


def stored_bytes(module):
    """Equal data counts once, and a splat not at all."""
    data = {op.attributes["values"] for op in walk(module.operation) if op.name == "tosa.const"}
    return sum(size_of(each.type) for each in data if not getattr(each, "is_splat", False))


def check_structure(text, pipeline):
    """Return the module before and after, having checked all that needs no run."""
    before, after = parse(text), transformed(text, pipeline)
    old, new = traffic(before), traffic(after)
    assert new.bytes <= old.bytes
    if pipeline == REDUCE:
        assert new.transposes <= old.transposes
    if "growth=0" in pipeline:
        assert stored_bytes(after) <= stored_bytes(before)
    assert all(getattr(v.type, "rank", 0) <= 6 for op in walk(after.operation) for v in op.results)
    once = str(after)
    tosa_py.run(after, pipeline)
    assert str(after) == once, "a second run changed it"
    return before, after


def check_results(seed, pipeline):
    text = random_graph(seed, size=8 + seed % 12, dynamic=seed % 4 == 3)
    before, after = check_structure(text, pipeline)
    assert_no_difference(tosa_py.compare(before, after, samples=1, dynamic_size=DYNAMIC_SIZE))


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
        reduced, minimized = (traffic(transformed(text, p)) for p in (REDUCE, MINIMIZE))
        assert minimized.bytes <= reduced.bytes, seed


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
