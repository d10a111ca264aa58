"""Regions at the edge of what integers, or the float ops themselves, can hold."""

import numpy as np
import pytest

import tosa_py
from support import parse, transformed
from support.networks import Network
from support.qdq import Encoding
from support.regions import assert_converts

PASS = "tosa-qdq-to-integer"


def new_network(storage="i8"):
    return Network(np.random.default_rng(0), storage)


def converted(text):
    return tosa_py.run(parse(text), PASS).statistics[PASS]["regions-converted"]


def test_factor_of_zero_on_a_large_accumulator():
    """A rescale limits its input even where its multiplier is 0."""
    network = new_network()
    weights = network.dequantize(network.constant(np.ones((2, 1, 1, 3), int), "i8"), Encoding(1e-7))
    x = network.activation((1, 2, 2, 3), Encoding(0.01))
    x = network.pointwise_conv2d(x, weights, [1.5, 0.1])
    x = network.op("mul", x, network.constant([[[[0, 1.0]]]]))
    assert_converts(network.text(network.quantize(x, Encoding(0.01))), network.inputs, 1)


@pytest.mark.parametrize(
    ("encoding", "addend", "count"),
    [
        (Encoding(0.05), 1.5 * 2**23, 0),
        (Encoding(0.05), 1.7e6, 0),
        (Encoding(0.05), 1000, 1),
        (Encoding(1e-5, 0, "i16"), 1000, 0),
    ],
)
def test_float_rounding_that_shows_is_kept(encoding, addend, count):
    network = new_network(encoding.storage)
    x = network.with_number("add", network.activation((64,), encoding), addend)
    text = network.text(network.quantize(network.with_number("sub", x, addend), encoding))
    assert converted(text) == count


def test_constants_are_not_broadcast_to_a_huge_size():
    network = new_network()
    numbers = np.arange(10_000)
    outer = network.binary("add", network.constant(numbers[:, None]), network.constant([numbers]))
    splat = network.constant([[7]])._replace(shape=(2, 10**12))
    network.lines[-1] = (
        f'{splat.name} = "tosa.const"() <{{values = dense<7.0> : {splat.type}}}> '
        f": () -> {splat.type}"
    )
    results = [
        network.quantize(outer, Encoding(), "quant"),
        network.quantize(splat, Encoding([0.1, 0.2], [0, 0], "i8", 0), "quant"),
    ]
    assert (
        tosa_py.run(parse(network.text(*results)), PASS).statistics[PASS]["constants-folded"] == 0
    )


@pytest.mark.parametrize("shape", [(1, 2, 10**12), (2 * 10**12,)])
def test_channel_scales_are_not_broadcast_to_a_huge_size(shape):
    network = new_network()
    x = network.dequantize(
        network.argument((2, 10**12), "i8"), Encoding([0.1, 0.2], [0, 0], "i8", 0), "onnx-mlir"
    )
    x = network.reshape(network.with_number("add", x, 0.5), shape)
    after = transformed(network.text(network.quantize(x, Encoding())), PASS + "{strict}")
    assert "f32" not in str(after)


def test_channels_that_the_type_leaves_dynamic():
    """A rescale for each channel needs their number."""
    network = new_network()
    weights = network.constant(np.ones((5, 1, 1, 3), int), "i8")
    weights = network.dequantize(weights, Encoding([0.1, 0.2, 0.3, 0.4, 0.5], [0] * 5, "i8", 0))
    x = network.pointwise_conv2d(network.activation((1, 2, 2, 3)), weights, [0.0] * 5)
    text = network.text(network.quantize(x, Encoding())).replace("x2x5x", "x2x?x")
    assert_converts(text, network.inputs, 1, PASS)


def test_result_that_is_less_static_than_its_inputs():
    network = new_network()
    x = network.matmul(network.activation((1, 7, 3)), network.weights((1, 3, 5), 2, 3))
    text = network.text(network.quantize(x, Encoding()))
    assert_converts(text.replace("x7x5x", "x?x?x").replace("x7x", "x?x"), network.inputs, 1)


@pytest.mark.parametrize(("depth", "count"), [(33_000, 1), (33_100, 0)])
@pytest.mark.parametrize("is_matmul", [False, True])
def test_sum_that_could_overflow_i32_stays_in_float(is_matmul, depth, count):
    """Each product is at most 255 * 255, and 33,025 of those fit."""
    network, encoding = new_network(), Encoding(0.01, 127)
    if is_matmul:
        one, other = (network.activation(each, encoding) for each in ((1, 1, depth), (1, depth, 1)))
        x = network.matmul(one, other)
    else:
        one, other = (network.activation((1, 1, 1, depth), encoding) for _ in range(2))
        x = network.pointwise_conv2d(one, other, [0.0])
    assert converted(network.text(network.quantize(x, Encoding(1000.0)))) == count


@pytest.mark.parametrize("storage", ["i8", "i16"])
def test_rescale_whose_product_would_overflow(storage):
    network = new_network(storage)
    x = network.activation((64,), Encoding(1.0, 0, storage))
    results = [network.quantize(x, Encoding(2.0**-bits, 0, "i8")) for bits in (16, 24)]
    assert_converts(network.text(*results), network.inputs, 0, PASS)


def test_table_with_a_jump_over_its_whole_range():
    """Neighbours in a 16-bit table may differ by 32,767 at most."""
    network = new_network()
    x = network.activation((256,), Encoding(0.1))
    x = network.op("tanh", network.with_number("mul", network.with_number("add", x, 0.05), 1000))
    text = network.text(network.quantize(x, Encoding(2**-15, 0, "i16")))
    assert_converts(text, [np.arange(-128, 128).astype(np.int8)], 2, PASS)


@pytest.mark.parametrize("storage", ["i8", "i16"])
def test_factors_for_each_channel_or_below_zero_after_a_move(storage):
    """The request for a scale goes back through the op before it."""
    network, results = new_network(storage), []
    by_channel = network.constant([[[[0.5, 1.0, 2.0]]]])
    for move in (
        lambda x: network.op("reverse", x, attributes="axis = 3 : i32"),
        lambda x: network.transpose(x, (0, 2, 3, 1)),
    ):
        x = network.op("mul", move(network.activation((1, 3, 3, 3))), by_channel)
        results.append(network.quantize(x, network.encoding()))
    x = network.reduce("max", network.conv2d(network.activation((1, 4, 4, 3))), 1)
    results.append(network.quantize(network.negate(x), network.encoding()))
    assert_converts(network.text(*results), network.inputs, int(storage[1:]) // 8)
