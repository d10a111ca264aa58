"""Each pattern fires on its shape and not on a near miss, and the results stay."""

import pytest

import tosa_py
from fuzz.graphs.waste import SHAPES
from fuzz.graphs.writer import Writer
from fuzz.properties import Case, check
from support import parse

SEEDS = range(3)


def module_text(name, fits, seed):
    g = Writer(seed)
    g.on_grid = g.is_dynamic = g.is_wide = g.is_unrunnable = False
    g.moves = 0
    result = SHAPES[name](g, fits)
    g.slacks[result.name] = f"fuzz.slack = {5e-4 * (result.element == 'f32'):.1e}"
    return g.module([result])


def fired(text):
    (report,) = tosa_py.run(parse(text), tosa_py.Simplify(fast_math=True)).reports
    return report.statistics


def test_each_pattern_has_a_shape():
    assert set(fired(module_text("spell-gather", True, 0))) == set(SHAPES)


@pytest.mark.parametrize("fits", [True, False])
@pytest.mark.parametrize("name", SHAPES)
def test_a_pattern_fires_only_where_it_fits(name, fits):
    assert [bool(fired(module_text(name, fits, seed))[name]) for seed in SEEDS] == [fits] * len(
        SEEDS
    )


def test_results_stay_and_a_second_run_changes_nothing():
    keys = [(name, fits, seed) for name in SHAPES for fits in (True, False) for seed in SEEDS]
    cases = [Case(module_text(*key), ("tosa-simplify{fast-math=true}",)) for key in keys]
    tally, faults = check(cases)
    assert {keys[index]: str(fault) for index, fault in faults.items()} == {}
    assert tally["run"] == tally["changed by tosa-simplify"] >= len(SHAPES) * len(SEEDS)
