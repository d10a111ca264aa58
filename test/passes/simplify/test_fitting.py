"""Even with `fast-math`, a fold keeps its constants in range and its biases alive."""

import numpy as np
import pytest

import tosa_py
from support import op_counts, parse, transformed
from support.qdq import Graph

WINDOW = (
    "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, "
    "acc_type = f32"
)
BIAS = [[[[3.0, -0.5]]]]


def assert_keeps(text, x, expected, passes="tosa-simplify{fast-math}", rtol=1e-5):
    for module in (parse(text), transformed(text, passes)):
        np.testing.assert_allclose(tosa_py.compile(module)(x).ravel(), expected, rtol)


def matmul(g, x, weights, element=None):
    zero = g.constant([0], x.element)
    return g.op("matmul", x, g.constant([weights], x.element), zero, zero, element=element)


def convolution(g, x, weights, bias):
    weights = np.reshape(weights, [2, 1, 1, 2])
    return g.op("conv2d", x, *map(g.constant, (weights, bias, [0], [0])), attributes=WINDOW)


def masked(g, keeps):
    return g.with_number("mul", g.with_number("sub", keeps, 1), 1e9)


def test_a_mask_before_a_bias():
    g = Graph()
    text = g.text(g.op("add", masked(g, g.argument([1, 1, 1, 2])), g.constant(BIAS)))
    assert_keeps(text, np.ones([1, 1, 1, 2], np.float32), [3, -0.5])


def test_a_small_mask_before_a_tiny_bias():
    g = Graph()
    mask = g.with_number("mul", g.with_number("sub", g.argument([1, 1, 1, 2]), 1), 1000)
    text = g.text(g.with_number("add", mask, 2e-5))
    assert_keeps(text, np.ones([1, 1, 1, 2], np.float32), [2e-5, 2e-5])


def test_a_mask_before_a_convolution():
    g = Graph()
    text = g.text(convolution(g, masked(g, g.argument([1, 1, 1, 2])), np.eye(2), [3, -0.5]))
    assert_keeps(text, np.ones([1, 1, 1, 2], np.float32), [3, -0.5])


@pytest.mark.parametrize("passes", ["tosa-simplify{fast-math}", "tosa-fold-batch-norm"])
def test_a_mask_that_a_convolution_computes(passes):
    g = Graph()
    mask = convolution(g, g.argument([1, 1, 1, 2]), np.eye(2), [-1, -1])
    text = g.text(g.op("add", g.with_number("mul", mask, 1e9), g.constant(BIAS)))
    assert_keeps(text, np.ones([1, 1, 1, 2], np.float32), [3, -0.5], passes)


def test_an_offset_before_a_matmul():
    g = Graph()
    text = g.text(matmul(g, g.with_number("sub", g.argument([1, 1, 2]), 2**24), np.eye(2) / 3))
    assert_keeps(text, np.float32([[[2**24 + 2, 2**24 - 3]]]), [2 / 3, -1])


@pytest.mark.parametrize("factors", [[1e-7, 1.0], [1.0, 5e4]])
def test_factors_of_f32_after_weights_of_f16(factors):
    g = Graph()
    product = matmul(g, g.argument([1, 1, 2], "f16"), [[0.125, 0], [0, 4]], "f32")
    text = g.text(g.op("mul", product, g.constant([[factors]])))
    assert_keeps(text, np.float16([[[8, 8]]]), np.multiply([1, 32], factors))


@pytest.mark.parametrize(("element", "tiny"), [("f32", 1e-30), ("f64", 1e-200)])
def test_one_factor_among_many_underflows(element, tiny):
    g = Graph()
    factors = g.constant([tiny, 2], element)
    text = g.text(g.op("mul", g.op("mul", g.argument([2], element), factors), factors))
    assert_keeps(text, np.array([1 / tiny, 1], f"float{element[1:]}"), [tiny, 4])


def test_ordinary_numbers_still_fold():
    g = Graph()
    x = g.with_number("mul", g.with_number("sub", g.argument([1, 1, 1, 2]), 128), 1 / 64)
    switched_off = g.constant([[[[1e-35, 20]]]])
    text = g.text(g.op("mul", convolution(g, x, np.eye(2) * 1e-9, [0, 1]), switched_off))
    assert {"tosa.mul", "tosa.sub", "tosa.add"}.isdisjoint(
        op_counts(transformed(text, "tosa-simplify{fast-math}"))
    )
