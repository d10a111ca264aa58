"""Each pattern fires on its shape and not on a near miss. The fuzz tests run them."""

import pytest

import tosa_py
from fuzz.graphs.waste import SHAPES, shape_module
from support import parse

SEEDS = range(3)


def fired(text):
    (report,) = tosa_py.run(parse(text), tosa_py.Simplify(fast_math=True)).reports
    return report.statistics


def test_each_pattern_has_a_shape():
    assert set(fired(shape_module("spell-gather", True, 0))) == set(SHAPES)


@pytest.mark.parametrize("fits", [True, False])
@pytest.mark.parametrize("name", SHAPES)
def test_a_pattern_fires_only_where_it_fits(name, fits):
    assert [bool(fired(shape_module(name, fits, seed))[name]) for seed in SEEDS] == [fits] * len(
        SEEDS
    )
