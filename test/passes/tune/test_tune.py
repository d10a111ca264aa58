"""Each rewrite fires where the costs favour it, and keeps results bit for bit."""

import itertools

import numpy as np
import pytest

import tosa_py
from support import assert_same_results, parse, transformed
from support.networks import Network
from support.qdq import Encoding
from support.vela import cycles, on_chip

TUNE = "tosa-tune{target=ethos-u85}"


def convolution(network, x, channels, kernel=(1, 1), stride=(1, 1), pad=(0, 0, 0, 0)):
    shape = (channels, *kernel, x.shape[3])
    sizes = np.add(x.shape[1:3], np.add(pad[::2], pad[1::2])) - kernel
    weights = network.weights(shape, 0, np.prod(shape[1:]))
    window = {"stride": stride, "pad": pad, "dilation": (1, 1)}
    return network._convolve("conv2d", x, weights, (1, *(sizes // stride + 1), channels), window)


def patches(network):
    x = network.transpose(network.activation((1, 3, 16, 24)), (0, 2, 3, 1))
    return convolution(network, x, 5, (4, 8), (4, 8))


def patches_of_channels_last(network):
    return convolution(network, network.activation((1, 10, 10, 2)), 3, (5, 5), (5, 5))


def image_mean(network):
    x = network.activation((1, 6, 5, 20))
    return network.with_number("mul", network.reduce("sum", network.reduce("sum", x, 1), 2), 0.1)


def groups(network):
    x, weights = network.activation((1, 4, 4, 20)), network.weights((15, 1, 1, 4), 0, 4)
    window = {"stride": (1, 1), "pad": (0, 0, 0, 0), "dilation": (1, 1)}
    parts = []
    for group in range(5):
        part = network.slice(x, (0, 0, 0, group * 4), (1, 4, 4, 4))
        kernel = network.slice(weights, (3 * group, 0, 0, 0), (3, 1, 1, 4))
        parts.append(network._convolve("conv2d", part, kernel, (1, 4, 4, 3), window))
    return network.clamp(network.concat(parts, 3), -0.5, 1)


def shortcut(network):
    x = network.pair(network.tanh(network.activation((1, 32, 32, 32))), Encoding(0.01))
    main = convolution(network, x, 4, (3, 3), (2, 2), (1, 0, 1, 0))
    trimmed = network.slice(x, (0, 0, 0, 0), (1, 31, 31, 32))
    return network.op("add", main, convolution(network, trimmed, 4, (1, 1), (2, 2)))


def shared_parts(network):
    x = network.pair(network.tanh(network.activation((1, 4, 4, 3))), Encoding(2 / 255))
    other = network.activation(x.shape)
    rows = network.reshape(network.transpose(network.reshape(x, (4, 12)), (1, 0)), x.shape)
    return network.concat([network.op("mul", x, rows), network.op("mul", x, other)], 3)


def masked_product(network):
    factors = network.dequantize(network.constant([[3, -100, 7]], "i8"), Encoding(0.01))
    return network.binary("mul", network.activation((8, 3)), factors)


CASES = {
    "patches-as-channels": [patches, patches_of_channels_last],
    "image-sum": [image_mean],
    "extremum-across-channels": [lambda n: n.reduce("max", n.activation((2, 9, 7)), 2)],
    "sum-along-channels": [
        lambda n: n.reduce("sum", n.activation((2, 9, 7), Encoding(0.002)), 1),
        lambda n: n.reduce("sum", n.activation((1, 13, 128, 120)), 1),
    ],
    "slice-fewer-axes": [
        lambda n: n.slice(n.activation((3, 1, 3, 2, 4)), (0, 0, 1, 0, 0), (3, 1, 1, 2, 4))
    ],
    "merge-groups": [groups],
    "keep-last-columns": [shortcut],
    "split-transpose": [lambda n: n.transpose(n.activation((1, 3, 16, 16)), (0, 2, 3, 1))],
    "carry-rescale": [lambda n: n.activation((4, 4))],
    "carry-concat": [lambda n: n.concat([n.activation((2, 3), Encoding(4 / 255))] * 2, 1)],
    "carry-reshape": [shared_parts],
    "unshare-widening": [shared_parts],
    "narrow-constant": [masked_product],
}


def lowered(build, seed=0):
    network = Network(np.random.default_rng(seed))
    text = network.text(network.quantize(build(network), Encoding(4 / 255)))
    return str(transformed(text, ["tosa-qdq-to-integer{strict}", "cse"])), network.inputs


@pytest.mark.parametrize(("name", "build"), [(k, b) for k, each in CASES.items() for b in each])
def test_rewrite_keeps_results_and_compiles(name, build):
    text, inputs = lowered(build)
    module = parse(text)
    assert tosa_py.run(module, TUNE).statistics["tosa-tune"][name] > 0
    assert_same_results(parse(text), module, inputs)
    assert cycles(module, "ethos-u85-256") > 0
    tosa_py.run(module, "tosa-prepare{target=ethos-u85}")
    assert on_chip(parse(text), module, "ethos-u85-256", inputs=inputs)
    again = transformed(str(module), "tosa-simplify,tosa-prepare{target=ethos-u85}")
    assert cycles(again, "ethos-u85-256") <= 1.02 * cycles(module, "ethos-u85-256")
    assert str(transformed(text, "tosa-tune{target=tosa-1.0}")) == text


@pytest.mark.parametrize(
    "build",
    [
        lambda n: convolution(n, n.activation((1, 9, 9, 2)), 3, (3, 3), (3, 3)),
        lambda n: convolution(n, n.activation((1, 9, 9, 2)), 3, (5, 5), (4, 4)),
        lambda n: convolution(n, n.activation((1, 8, 8, 2)), 3, (5, 5), (5, 5), (1, 1, 1, 1)),
        lambda n: n.op("add", n.activation((4, 4)), n.activation((4, 4))),
        lambda n: n.reduce("sum", n.activation((2, 9, 7)), 2),
    ],
)
def test_what_is_fast_already_stays(build):
    text, _ = lowered(build)
    assert str(transformed(text, TUNE)) == text


def rescale(network, x, element, factor, before=0, after=0):
    multiplier, exponent = np.frexp(factor)
    parameters = [([round(multiplier * 2**31)], "i32"), ([31 - int(exponent)], "i8")]
    parameters += [([before], x.element), ([after], element)]
    attributes = (
        "scale32 = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, per_channel = false, "
        "input_unsigned = false, output_unsigned = false"
    )
    inputs = [x, *(network.constant(*each) for each in parameters)]
    return network.op("rescale", *inputs, element=element, attributes=attributes)


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_narrow_extremum_on_every_pair(name):
    network = Network(np.random.default_rng(0))
    x = rescale(network, network.argument((256, 1), "i8"), "i32", 70001.3, 12)
    y = rescale(network, network.argument((1, 256), "i8"), "i32", 41234.7, -128)
    text = network.text(rescale(network, network.binary(name, x, y), "i8", 2.3e-5, 0, -60))
    module, every = parse(text), np.arange(-128, 128, dtype=np.int8)
    result = tosa_py.run(module, "tosa-tune{target=ethos-u55}")
    assert result.statistics["tosa-tune"]["narrow-extremum"] == 1
    assert_same_results(parse(text), module, [every[:, None], every[None]])
    assert "tosa.table" not in str(transformed(text, TUNE))


def test_product_of_i16_keeps_its_operand_types():
    network = Network(np.random.default_rng(0))
    x = rescale(network, network.argument((4, 3), "i8"), "i16", 1, 5)
    text = network.text(network.binary("mul", x, network.constant([[3, -9, 7]], "i16"), "i32"))
    assert_same_results(parse(text), transformed(text, TUNE))


@pytest.mark.parametrize("scale", [0.02, 0.013])
def test_u55_takes_a_sum_in_one_op(scale):
    def total(network):
        terms = (network.activation((8, 8, 64), Encoding(each)) for each in (0.02, scale))
        return network.op("add", *terms)

    module = transformed(lowered(total)[0], "tosa-prepare{target=ethos-u55 integer-io}")
    # One op takes 1.5 cycles for each element, and six take over 8.
    assert cycles(module, "ethos-u55-128") < 3 * 8 * 8 * 64


def test_every_transpose_of_five_axes():
    network = Network(np.random.default_rng(0))
    x = network.argument((2, 3, 16, 1, 5), "i8")
    text = network.text(*(network.transpose(x, each) for each in itertools.permutations(range(5))))
    after = transformed(text, TUNE)
    assert_same_results(parse(text), after)
    assert str(transformed(str(after), TUNE)) == str(after)


@pytest.mark.parametrize(
    ("shape", "splits"), [((1, 3, 64, 64), 1), ((1, 3, 384, 384), 0), ((2, 3, 256, 256), 0)]
)
def test_an_image_too_large_for_fast_memory_keeps_its_transpose(shape, splits):
    """With its rows merged, Vela estimates hundreds of times the cycles."""
    before, after = (
        f"tensor<{'x'.join(map(str, each))}xi8>" for each in (shape, np.take(shape, [0, 2, 3, 1]))
    )
    module = parse(
        f"func.func @main(%x: {before}) -> {after} {{"
        f" %y = tosa.transpose %x {{perms = array<i32: 0, 2, 3, 1>}} : ({before}) -> {after}"
        f" return %y : {after} }}"
    )
    assert tosa_py.run(module, TUNE).statistics["tosa-tune"]["split-transpose"] == splits
