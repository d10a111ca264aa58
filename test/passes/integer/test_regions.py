"""Seeded regions, each compared with its float original on the reference model."""

import numpy as np
import pytest

import tosa_py
from support import op_counts, parse, results_of, transformed
from support.networks import LAYERS, Network, regions
from support.qdq import RANGES, SPELLINGS, Encoding
from support.regions import assert_converts, assert_legal_rescales
from tosa_py import TosaPyError

STORAGES = ("i8", "i16")
PASS = "tosa-qdq-to-integer"


def steps_for(storage):
    return 1 if storage.endswith("8") else 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("storage", STORAGES)
def test_every_layer(storage, seed):
    text, inputs = regions(seed, storage, [[layer] for layer in LAYERS])
    after = assert_converts(text, inputs, steps_for(storage))
    assert "f32" not in str(after)
    target = "tosa-attach-target{profiles=pro_int extensions=int16 level=none}"
    tosa_py.run(after, [target, "tosa-validate{strict-op-spec-alignment}"])


@pytest.mark.parametrize("storage", STORAGES)
def test_layers_with_no_quantize_between(storage):
    compositions = [
        *([first, "conv2d"] for first in ("crop", "pad", "relu", "join", "permute", "max_pool2d")),
        *(["join", pool] for pool in ("max_pool2d", "avg_pool2d", "mean", "avg_pool2d")),
        *(["conv2d", last] for last in ("relu", "max_pool2d", "two_activations", "mean")),
        ["pad", "avg_pool2d"],
        ["conv2d", "permute", "with_constant", "relu"],
        ["grouped_conv2d", "regroup", "with_constant"],
        ["linear", "relu", "with_constant"],
    ]
    assert_converts(*regions(1, storage, compositions), steps_for(storage))


@pytest.mark.parametrize("storage", STORAGES)
def test_any_composition_is_right_and_a_second_run_changes_nothing(storage):
    compositions = np.random.default_rng(5).choice(LAYERS, (16, 3))
    after = assert_converts(*regions(5, storage, compositions), steps_for(storage), PASS)
    assert op_counts(after)["tosa.floor"] <= 2 * 4, "most regions should be converted"
    once = str(after)
    tosa_py.run(after, PASS)
    assert str(after) == once


@pytest.mark.parametrize("transposes", ["tosa-reduce-transposes", "tosa-minimize-transposes"])
def test_either_order_with_the_transpose_passes(transposes):
    layers = ("conv2d", "linear", "mean", "gelu", "two_activations", "with_constant")
    text, inputs = regions(2, "i8", [["permute", layer, "permute"] for layer in layers])
    for pipeline in ([transposes, PASS + "{strict}"], [PASS + "{strict}", transposes]):
        assert_converts(text, inputs, 1, pipeline)


@pytest.mark.parametrize("storage", STORAGES)
def test_extreme_scales(storage):
    """A layer that calibration found dead has a tiny scale; one with an outlier has a huge one."""
    network = Network(np.random.default_rng(3), storage)
    results = [
        network.quantize(layer(network.activation((1, 4, 4, 3))), network.encoding(width))
        for layer in (network.conv2d, network.two_activations, network.avg_pool2d, network.relu)
        for width in (1e-4 if storage == "i8" else 0.2, 1e4, 1e12)
    ]
    assert_converts(network.text(*results), network.inputs, steps_for(storage), PASS)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("weights", STORAGES)
def test_weights_that_tosa_has_no_type_for(storage, weights):
    """A zero point for each channel, and 16 bits."""
    network = Network(np.random.default_rng(7), storage, weights)
    layers = (network.conv2d, network.depthwise_conv2d, network.transpose_conv2d, network.linear)
    results = [
        network.quantize(layer(network.activation((1, 4, 4, 3))), network.encoding())
        for layer in layers * 2
    ]
    assert_converts(network.text(*results), network.inputs, steps_for(storage))


@pytest.mark.parametrize("storage", STORAGES)
def test_bias_that_does_not_fit_the_accumulator(storage):
    """Folding batch norm leaves channels whose weights are next to nothing."""
    network = Network(np.random.default_rng(8), storage)
    numbers = network.constant(network.draw.integers(-128, 128, (1, 3, 3)), "i8")
    weights = network.dequantize(numbers, Encoding([1e-13, 1e-9, 0.01], [0] * 3, "i8", 2))
    x = network.matmul(network.activation((1, 16, 3)), weights)
    x = network.op("add", x, network.constant([[[1.5, -2.5, 0.5]]]))
    text = network.text(network.quantize(x, Encoding(16 / 2 ** int(storage[1:]), 9, storage)))
    assert_converts(text, network.inputs, steps_for(storage))


def test_onnx_grouped_convolution_is_rescaled_before_its_concat():
    network = Network(np.random.default_rng(9))
    x, groups = network.argument((1, 3, 3, 2), "i8"), []
    window = "dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
    for _ in range(2):
        weights = network.constant(network.draw.integers(-128, 128, (2, 1, 1, 2)), "i8")
        bias = network.quantize(network.constant([0.3, -0.2]), Encoding(1e-4, 0, "i32"))
        inputs = (x, weights, bias, network.constant([5], "i8"), network.constant([0], "i8"))
        attributes = f"acc_type = i32, {window}"
        groups.append(network.op("conv2d", *inputs, element="i32", attributes=attributes))
    sums = network.transpose(network.concat(groups, 3), (0, 3, 1, 2))
    real = network.with_number("mul", network.cast(sums, "f32"), 1e-4)
    inputs = [network.draw.integers(-128, 128, x.shape, np.int8)]
    after = assert_converts(network.text(network.quantize(real, Encoding(0.02, 3))), inputs, 1)
    assert op_counts(after)["tosa.rescale"] == 2
    assert "f32" not in str(after)


@pytest.mark.parametrize("spelling", [each for each in SPELLINGS if each != "tflite"])
def test_spellings_with_moves_and_channels(spelling):
    random = np.random.default_rng(SPELLINGS.index(spelling))
    network, results = Network(random), []
    network.random, network.moves = random, 0.2
    for storage in ("i8", "ui8", "i16", "ui16") if spelling == "fake" else STORAGES:
        low, high = RANGES[storage]
        for axis in (None, 1):
            size = () if axis is None else (3,)
            scales = 2.0 ** random.integers(1, 4, (2, *size)) / (high - low + 1)
            first, second = (
                Encoding(scale.tolist(), random.integers(low, high, size).tolist(), storage, axis)
                for scale in scales
            )
            x = network.pair(network.argument((3, 3, 3)), first, spelling)
            x = network.reshape(x, (3, 3, 3))
            x = network.pair(network.with_number("add", x, 0.3), second, spelling)
            results.append(
                network.with_number("mul", x, 1 / np.max(second.scale) / steps_for(storage))
            )
    inputs = [random.standard_normal((3, 3, 3), np.float32) for _ in results]
    text = network.text(*results)
    assert tosa_py.run(parse(text), PASS).statistics[PASS]["regions-converted"] == len(results)
    assert_converts(text, inputs, 1.001)


@pytest.mark.parametrize("spelling", ["torch", "quant"])
@pytest.mark.parametrize("bits", [8, 16])
def test_unsigned_storage(spelling, bits):
    """The reference model takes no unsigned types, so numpy says what is expected."""
    top = 2**bits - 1
    first, second = (
        Encoding(width / top, top // part, f"ui{bits}") for width, part in ((4, 3), (2, 4))
    )
    network = Network(np.random.default_rng(0))
    if spelling == "quant":
        typed = Network(None).quantize(network.argument((64,)), first, spelling).element
        network.arguments.clear()
        x = network.op("quant.scast", network.argument((64,), f"i{bits}"), element=typed)
    else:
        x = network.argument((64,), f"ui{bits}")
    x = network.op("tanh", network.dequantize(x, first, spelling))
    q = network.quantize(x, second, spelling)
    q = network.op("quant.scast", q, element=f"i{bits}") if spelling == "quant" else q
    after = transformed(network.text(q), [PASS + "{strict}", "canonicalize"])
    assert_legal_rescales(after)
    after = parse(str(after).replace("xui", "xi"))
    stored = np.linspace(0, top, 64).astype(f"uint{bits}")
    real = np.tanh((stored.astype(int) - first.zero_point) * first.scale)
    expected = np.clip(np.rint(real / second.scale) + second.zero_point, 0, top)
    (actual,) = results_of(after, [stored.view(f"int{bits}")])
    assert np.abs(actual.view(stored.dtype) - expected).max() <= bits // 8


@pytest.mark.parametrize("storage", STORAGES)
def test_dynamic_batch(storage):
    network, results = Network(np.random.default_rng(6), storage), []
    for layer in (network.conv2d, network.avg_pool2d, network.max_pool2d, network.gelu):
        x = layer(network.activation((7, 4, 4, 3)))
        x = network.reduce("sum", network.reduce("sum", network.pair(x, network.encoding()), 1), 2)
        results.append(network.quantize(network.relu(x), network.encoding(50)))
    text = network.text(*results).replace("<7x", "<?x")
    # Each region's step counts once for each of the 16 terms.
    assert "f32" not in str(assert_converts(text, network.inputs, 4 * steps_for(storage)))


@pytest.mark.parametrize(("scale", "converted"), [(1.0, 1), (0.01, 0)])
def test_quantize_that_wraps_is_converted_only_if_it_cannot(scale, converted):
    network = Network(np.random.default_rng(0))
    x = network.activation((64,), Encoding(0.5))
    text = network.text(network.quantize(x, Encoding(scale), "tflite"))
    assert tosa_py.run(parse(text), PASS).statistics[PASS]["regions-converted"] == converted
    assert_converts(text, network.inputs, converted, PASS)


def test_strict_failure_leaves_the_module_as_it_was():
    network = Network(np.random.default_rng(0))
    x = network.pair(network.argument((4,)), Encoding())
    results = [network.pair(each, Encoding(0.3)) for each in (x, network.reduce("product", x, 0))]
    module = parse(network.text(*results))
    before = str(module)
    with pytest.raises(TosaPyError, match=r"tosa\.reduce_product: it has no integer form"):
        tosa_py.run(module, PASS + "{strict integer-io}")
    assert str(module) == before


def test_many_quantizes_along_a_long_chain_take_linear_space():
    network = Network(np.random.default_rng(0))
    x, results = network.activation((2, 3)), []
    for index in range(1200):
        x = network.transpose(x, (1, 0))
        if index % 10 == 9:
            results.append(network.quantize(x, network.encoding(), "onnx-mlir"))
    counts = op_counts(transformed(network.text(*results[::-1]), PASS + "{strict}"))
    assert counts["tosa.rescale"] == len(results)
    assert counts["tosa.transpose"] <= 5 * 1200


@pytest.mark.parametrize("storage", STORAGES)
def test_derived_scales(storage):
    network = Network(np.random.default_rng(4), storage)
    layers = (network.mean, network.conv2d, network.linear, network.sigmoid, network.join)
    text = network.text(*(layer(network.activation((1, 4, 4, 3))) for layer in layers))
    after = transformed(text, PASS + "{strict integer-io}")
    assert "xf32" not in str(after)
    pairs = (results_of(each, network.inputs) for each in (parse(text), after))
    attributes = after.body.operations[0].attributes["res_attrs"]
    for expected, actual, recorded in zip(*pairs, attributes, strict=True):
        step = recorded["tosa_py.scale"].value
        assert np.abs(expected - actual).max() <= 2 * step + 1e-6 * np.abs(expected).max()
        assert step < np.abs(expected).max() / (8 if storage == "i8" else 2000)
