"""Regions whose error a few samples would not show, and those where f32 rounding does."""

import numpy as np
import pytest

import tosa_py
from support import parse, results_of, transformed
from support.networks import Network
from support.qdq import RANGES, Encoding
from support.regions import assert_converts

PASS = "tosa-qdq-to-integer"


def new_network(storage="i8"):
    return Network(np.random.default_rng(0), storage)


def converted(text):
    return tosa_py.run(parse(text), PASS).statistics[PASS]["regions-converted"]


def wide_sum(network, depth=2048):
    """A matmul that could reach 40,000, on inputs for which it goes from -8 to 8."""
    x = network.activation((1, 256, depth), Encoding(0.25, 0, "i8"))
    network.inputs[-1] = np.zeros((1, 256, depth), np.int8)
    network.inputs[-1][0, :, 0] = np.arange(-128, 128)
    numbers = np.full((1, depth, 1), 120)
    numbers[0, 0] = 50
    return network.matmul(x, network.dequantize(network.constant(numbers, "i8"), Encoding(0.005)))


def silu(network, x):
    return network.op("mul", x, network.sigmoid(x))


def bump(network, x):
    shifted = network.with_number("sub", x, 5)
    return network.op("exp", network.negate(network.op("mul", shifted, shifted)))


def threshold(network, x, name, number):
    condition = network.op(name, x, network._number(x, number), element="i1")
    one, zero = (network._number(x, each) for each in (1, 0))
    return network.op("select", condition, one, zero, element="f32")


@pytest.mark.parametrize("storage", ["i8", "i16"])
@pytest.mark.parametrize("function", [Network.gelu, Network.hard_swish, silu, bump])
def test_dip_or_bump_after_a_wide_sum(function, storage):
    network = new_network()
    low, high = RANGES[storage]
    encoding = Encoding(4 / (high - low), low + (high - low) // 8, storage)
    text = network.text(network.quantize(function(network, wide_sum(network)), encoding))
    assert_converts(text, network.inputs, int(storage[1:]) // 8)


@pytest.mark.parametrize("name", ["equal", "greater"])
def test_jump_after_a_sum_stays_in_float(name):
    network = new_network()
    x = network.op("add", *(network.activation((8,), Encoding(0.25)) for _ in range(2)))
    y = threshold(network, x, name, 0.75)
    assert converted(network.text(network.quantize(y, Encoding(0.01)))) == 0


@pytest.mark.parametrize("factor", [3, 5, -7])
@pytest.mark.parametrize(
    "move", [lambda n, x: n.transpose(x, (1, 0)), lambda n, x: n.reshape(x, (4, 64))]
)
def test_jump_one_ulp_from_a_level_behind_data_movement(move, factor):
    """In f32, 10 * 0.02 * 5 is just below 1."""
    network, results = new_network(), []
    x = network.dequantize(network.argument((16, 16), "i8"), Encoding(0.02), "onnx-mlir")
    x = move(network, network.with_number("mul", x, factor))
    for level in range(1, 12):
        y = threshold(network, x, "greater_equal", level * 0.02 * factor)
        results.append(network.quantize(y, Encoding(0.01)))
    every_level = np.arange(-128, 128).astype(np.int8).reshape(16, 16)
    assert_converts(network.text(*results), [every_level], 0)


def test_bias_that_a_later_op_cancels_stays_in_float():
    network = new_network()
    weights = network.dequantize(network.constant(np.ones((1, 1, 1, 2), int), "i8"), Encoding(0.5))
    x = network.pointwise_conv2d(network.activation((1, 2, 2, 2)), weights, [4e6])
    x = network.with_number("sub", x, 4e6)
    assert converted(network.text(network.quantize(x, Encoding(0.01)))) == 0


def test_argmax_of_values_that_rounding_merges_stays_in_float():
    network = new_network()
    x = network.with_number("add", network.activation((1, 8), Encoding(0.01)), 1e6)
    index = network.op("argmax", x, shape=(1,), element="i32", attributes="axis = 1 : i32")
    inputs = [np.array([[0, 1, 2, 0, 0, 0, 0, 0]], np.int8)]
    assert results_of(transformed(network.text(index), PASS), inputs)[0] == 0


@pytest.mark.parametrize("name", ["add", "mul", "maximum", "pow"])
def test_splat_that_broadcasts_a_dynamic_size_of_one(name):
    network = new_network()
    x = network.activation((7, 4), Encoding(0.01, -128))
    y = network.op(name, x, network.constant(np.full((3, 4), 2.0)))
    text = network.text(network.quantize(y, Encoding(0.05), "onnx-mlir")).replace("<7x", "<?x")
    after = transformed(text, PASS)
    assert "tensor<3x4x" in str(after)
    assert results_of(after, [network.inputs[0][:1]])[0].shape == (3, 4)


@pytest.mark.parametrize(("name", "saturated"), [("rsqrt", 127), ("log", -128)])
def test_function_saturates_where_it_is_not_defined(name, saturated):
    network = new_network()
    y = network.op(name, network.activation((4,), Encoding(0.1)))
    after = transformed(network.text(network.quantize(y, Encoding(0.05))), PASS + "{strict}")
    (result,) = results_of(after, [np.array([-100, -1, 0, 10], np.int8)])
    assert result.tolist() == [saturated] * 3 + [20 if name == "rsqrt" else 0]
