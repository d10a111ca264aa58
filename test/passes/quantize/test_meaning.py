"""Values that a ratio of powers says little about: labels, thresholds, peaks and wide ranges."""

import numpy as np
import pytest

from support import parse, results_of, transformed
from support.floats import Floats, ratio
from tosa_py import Prepare, Quantize


def results(network, y, samples, inputs=None, **options):
    """In float and on integers."""
    text, inputs = network.text(y), inputs or samples.pop()
    prepare = Prepare(target="ethos-u85", integer_io=True, calibration=samples, **options)
    return [results_of(each, inputs)[0] for each in (parse(text), transformed(text, prepare))]


def dense(network, x, outputs):
    return network.matmul(x, network.weights((1, x.shape[2], outputs), 2, x.shape[2]))


@pytest.mark.parametrize("classes", [200, 600])
def test_a_label_as_a_float_is_a_whole_number(classes):
    network = Floats()
    scores = dense(network, network.activation((1, 100, 16)), classes)
    labels = network.op(
        "argmax", scores, shape=(1, 100), element="i32", attributes="axis = 2 : i32"
    )
    expected, actual = results(network, network.cast(labels, "f32"), network.samples(3))
    assert np.mean(expected == actual) > 0.9


def test_a_float_argument_that_holds_indices():
    network = Floats()
    indices = network.argument((1, 50))
    y = network.op("equal", indices, network._number(indices, 777), element="i1")
    samples = [[network.draw.integers(770, 780, (1, 50)).astype("f4")] for _ in range(3)]
    expected, actual = results(network, y, samples)
    assert expected.any()
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("function", ["sigmoid", "gelu"])
def test_a_threshold_after_a_function(function):
    network = Floats()
    x = getattr(network, function)(dense(network, network.activation((1, 200, 8)), 4))
    y = network.op("greater", x, network._number(x, 0.5), element="i1")
    expected, actual = results(network, y, network.samples(5))
    assert np.mean(expected == actual) > 0.98


def test_bounds_for_each_channel():
    network = Floats()
    y, bounds = dense(network, network.activation((1, 64, 8)), 4), network.draw.random((2, 1, 1, 4))
    y = network.binary("minimum", y, network.constant(bounds[0]))
    y = network.binary("maximum", y, network.constant(-bounds[1]))
    assert ratio(*results(network, y, network.samples(5))) > 30


def test_a_result_keeps_a_peak_that_two_samples_show():
    network = Floats()
    y = network.matmul(network.activation((1, 2**15, 2)), network.constant(np.eye(2)[None]))
    samples = network.samples(16)
    samples[9][0][0, 5, 0], samples[12][0][0, 9, 1] = 20, 12
    assert results(network, y, samples, samples[9])[1].max() > 19.5


def test_the_small_part_of_a_concat_survives():
    network = Floats()
    x = network.activation((1, 64, 8))
    boxes, scores = (network.sigmoid(dense(network, x, 4)) for _ in range(2))
    y = network.concat([network.with_number("mul", boxes, 640), scores], 2)
    expected, actual = results(network, y, network.samples(5))
    assert ratio(expected[..., 4:], actual[..., 4:]) > 30


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("function", ["log", "root", "rsqrt", "reciprocal"])
def test_a_function_of_a_power_with_a_wide_range(function, bits):
    network = Floats()
    x = network.activation((1, 64, 16))
    power = network.with_number("add", network.reduce("sum", network.op("mul", x, x), 2), 1e-6)
    y = (
        network.with_number("pow", power, 0.5)
        if function == "root"
        else network.op(function, power)
    )
    loudness = np.geomspace(1, 1 / 30, 64, dtype="f4")[:, None]
    samples = [[each * loudness] for (each,) in network.samples(8)]
    expected, actual = results(network, y, samples, activation_bits=bits)
    assert ratio(expected, actual) > 25
    assert ratio(expected[:, 48:], actual[:, 48:]) > 20


def test_a_logarithm_keeps_its_epsilon():
    network = Floats()
    total = network.reduce("sum", network.activation((1, 8, 4)), 2)
    y = network.op("log", network.with_number("add", total, 1e-6))
    samples = [[np.abs(each) * (np.arange(8) > 0)[:, None]] for (each,) in network.samples(5)]
    expected, actual = results(network, y, samples)
    assert actual[0, 0, 0] == pytest.approx(expected[0, 0, 0], abs=0.1)


def test_the_epsilon_of_a_divisor_is_not_rounded_to_zero():
    network = Floats()
    x = network.activation((2, 3))
    y = network.divide(x, network.with_number("add", network.reduce("sum", x, 1), 1e-6))
    samples = [[np.abs(each)] for (each,) in network.samples(6)]
    samples[-1][0][0] = 0
    (actual,) = results_of(transformed(network.text(y), Quantize(samples)), samples[-1])
    assert not actual[0].any()


def test_a_long_softmax_keeps_its_small_probabilities():
    network = Floats()
    sharpness = network.constant(np.where(np.arange(16) < 2, 4, 0.5).reshape(1, 16, 1))
    y = network.softmax(network.binary("mul", network.activation((1, 16, 1500)), sharpness))
    _, actual = results(network, y, network.samples(4))
    np.testing.assert_allclose(actual.sum(2), 1, atol=0.02)


def test_a_norm_with_its_variance_as_a_difference_and_its_scale_on_the_root():
    network = Floats()
    x = network.with_number("add", network.activation((1, 8, 32)), 6)
    mean, squares = (
        network.with_number("mul", network.reduce("sum", each, 2), 1 / 32)
        for each in (x, network.op("mul", x, x))
    )
    variance = network.binary("sub", squares, network.op("mul", mean, mean))
    variance = network.with_number("add", network.with_number("maximum", variance, 0), 1e-6)
    scale = network.constant(network.draw.uniform(0.5, 2, (1, 1, 32)))
    factor = network.binary("mul", network.op("rsqrt", variance), scale)
    y = network.binary("mul", network.binary("sub", x, mean), factor)
    assert ratio(*results(network, y, network.samples(7), min_snr=0)) > 33
