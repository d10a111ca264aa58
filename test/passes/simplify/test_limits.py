"""What the pass may add to a file, and its options."""

import numpy as np
import pytest

import tosa_py
from support import op_counts, transformed
from support.qdq import Encoding, Graph


def tied_weights(size):
    g = Graph()
    weights = g.constant(np.arange(size * size, dtype=float).reshape(size, size))
    return g.text(g.op("add", g.argument([size, size]), weights), g.transpose(weights, [1, 0]))


@pytest.mark.parametrize(
    ("size", "options", "transposes"),
    [
        (4, "", 0),
        (4, "max-constant-growth=0", 1),
        (130, "", 1),
        (130, "max-constant-growth=70000", 0),
    ],
)
def test_a_shared_constant_is_copied_within_the_limit(size, options, transposes):
    module = transformed(tied_weights(size), f"tosa-simplify{{{options}}}")
    assert op_counts(module)["tosa.transpose"] == transposes


def test_quantized_weights_take_in_no_factor():
    g = Graph()
    weights = g.dequantize(g.constant([[[1, 2], [3, 4]]], "i8"), Encoding(0.5, 1))
    product = g.op("matmul", g.argument([1, 2, 2]), weights, *[g.constant([0.0])] * 2)
    counts = op_counts(
        transformed(g.text(g.with_number("mul", product, 3.0)), "tosa-simplify{fast-math}")
    )
    assert (counts["tosa.cast"], counts["tosa.mul"]) == (2, 2)


def test_patterns_are_chosen_by_name():
    skipped = transformed(tied_weights(4), "tosa-simplify{skip=fold-constant}")
    assert op_counts(skipped)["tosa.transpose"] == 1
    with pytest.raises(tosa_py.TosaPyError, match="did you mean 'fold-constant'"):
        transformed(tied_weights(4), "tosa-simplify{only=fold-constants}")
