"""What a shuffle's plan must respect."""

import numpy as np
import pytest

import tosa_py
from fuzz.graphs.waste import shuffled
from support import assert_same_results, load_model, op_counts, parse, transformed
from support.qdq import Encoding, Graph

FOLD = "tosa-simplify{only=fold-shuffle fast-math=true}"


def product(g, x, weights):
    zero, element = g.constant([0], x.element), "i32" if x.element == "i8" else "f32"
    shape = (*x.shape[:2], weights.shape[2])
    return g.op("matmul", x, weights, zero, zero, shape=shape, element=element)


def numbers(g, *shape, element="i8"):
    return g.constant(np.random.default_rng(0).integers(-9, 9, shape), element)


def test_quantized_weights_stay_quantized():
    g = Graph()
    encoding = Encoding([0.5, 1, 2, 4, 8, 16], [0] * 6, axis=1)
    weights = g.dequantize(numbers(g, 1, 6, 2), encoding)
    text = g.text(product(g, shuffled(g, g.argument([1, 4, 6]), 2, axis=2), weights))
    module = transformed(text, FOLD)
    assert (op_counts(module)["tosa.transpose"], op_counts(module)["tosa.cast"]) == (0, 2)
    assert_same_results(parse(text), module, tolerance=1e-6)


@pytest.mark.parametrize(("growth", "transposes"), [(12, 0), (11, 1)])
def test_shared_weights_are_copied_within_the_limit(growth, transposes):
    g = Graph()
    x, weights = g.argument([1, 4, 6], "i8"), numbers(g, 1, 6, 2)
    text = g.text(product(g, shuffled(g, x, 2, axis=2), weights), product(g, x, weights))
    module = transformed(text, f"tosa-simplify{{max-constant-growth={growth}}}")
    assert op_counts(module)["tosa.transpose"] == transposes
    assert_same_results(parse(text), module)


@pytest.mark.parametrize(
    ("target", "returned", "transposes"),
    [("tosa-1.0", 12, 0), ("tosa-1.0", 32, 1), ("ethos-u55", 2, 0), ("ethos-u55", 12, 1)],
)
def test_many_thin_slices_take_longer_than_the_shuffle(target, returned, transposes):
    g, rest = Graph(), 96 - returned
    halves = [g.argument([1, 500, 48], "i8") for _ in range(2)]
    x = g.op("concat", *halves, shape=[1, 500, 96], attributes="axis = 2 : i32")
    x = shuffled(g, x, 2, axis=2)
    summed = product(g, g.slice(x, [0, 0, returned], [1, 500, rest]), numbers(g, 1, rest, 2))
    text = g.text(g.slice(x, [0, 0, 0], [1, 500, returned]), summed)
    module = transformed(text, f"tosa-simplify{{target={target}}}")
    assert op_counts(module)["tosa.transpose"] == transposes


@pytest.mark.models
def test_shufflenet_keeps_only_the_transpose_of_its_input():
    before, after = (load_model("shufflenet_v2_x1_0") for _ in range(2))
    tosa_py.run(after, tosa_py.Prepare("tosa-1.0", fast_math=True))
    assert (op_counts(after)["tosa.transpose"], op_counts(after)["tosa.gather"]) == (1, 0)
    assert_same_results(before, after, tolerance=1e-4)
