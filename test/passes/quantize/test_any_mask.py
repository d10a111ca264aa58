"""Masks in every spelling, from a float network to the integer one."""

import numpy as np
import pytest

from support import parse, results_of, transformed
from support.floats import Floats, ratio
from tosa_py import Prepare, Quantize

LEAST = float(np.finfo(np.float32).min)
DEPTHS = (-100, -1e4, -65504, -1e6, -1e9, LEAST, -np.inf)
SPELLINGS = (
    *("fill", "selected", "boolean", "integer", "float", "subtracted"),
    *("argument", "negated_argument", "constant"),
)
ROWS, KEYS = 6, 8
CAUSAL = np.tri(ROWS, KEYS, 2, bool)[None]


class Masked(Floats):
    """Each mask keeps the first key, so no row is masked throughout."""

    def __init__(self, seed=0, size=1):
        super().__init__(seed)
        self.makers = {}
        x = self.matmul(self.activation((1, ROWS, 4)), self.activation((1, 4, KEYS)))
        self.scores = self.with_number("mul", x, size)

    def given(self, element, make):
        self.makers[len(self.arguments)] = make
        return self.argument((1, 1, KEYS), element)

    def mask(self, x, spelling, depth):
        finite = max(depth, LEAST)
        if spelling == "fill":
            return self.masked(x, self.given("i1", lambda keep: ~keep), depth)
        if spelling == "constant":
            return self.binary("add", x, self.constant(np.where(CAUSAL, 0, depth)))
        if spelling.endswith("argument"):
            sign = 1 if spelling == "argument" else -1
            term = self.given("f32", lambda keep: np.where(keep, 0, sign * depth).astype("f4"))
            return self.binary("add" if sign > 0 else "sub", x, term)
        if spelling == "selected":
            zeros = self.constant(np.zeros((1, 1, KEYS)))
            return self.binary(
                "add", x, self.masked(zeros, self.given("i1", np.logical_not), depth)
            )
        if spelling == "boolean":
            hidden = self.cast(self.cast(self.given("i1", np.logical_not), "i8"), "f32")
        else:
            element = "f32" if spelling == "float" else "i32"
            keep = self.given(element, lambda keep: keep.astype(f"{element[0]}4"))
            keep = keep if spelling == "float" else self.cast(keep, "f32")
            hidden = self.binary("sub", self._number(keep, 1), keep)
        if spelling == "subtracted":
            return self.binary("sub", x, self.with_number("mul", hidden, -finite))
        return self.binary("add", self.with_number("mul", hidden, finite), x)

    def read(self, x, reader):
        if reader == "argmax":
            return self.op(
                "argmax", x, shape=x.shape[:2], element="i32", attributes="axis = 2 : i32"
            )
        if reader == "maximum":
            return self.reduce("max", x, 2)
        return self.softmax(x, guarded=reader == "guarded", log=reader == "log")

    def masked_samples(self, count, share=0.6):
        samples = [list(each) for each in self.samples(count)]
        for sample in samples:
            for index, make in self.makers.items():
                sample[index] = make(
                    (self.draw.random((1, 1, KEYS)) < share) | (np.arange(KEYS) < 1)
                )
        return samples

    def results(self, y, bits=8, target="ethos-u85", calibration=None, inputs=None):
        text, inputs = self.text(y), inputs or self.masked_samples(1)[0]
        options = {"calibration": calibration or self.masked_samples(7), "activation_bits": bits}
        prepare = Prepare(target=target, integer_io=target != "host", strict=True, **options)
        return [results_of(each, inputs)[0] for each in (parse(text), transformed(text, prepare))]


def assert_close(reader, expected, actual):
    if reader == "argmax":
        assert np.sum(expected != actual) <= 1
    elif reader == "log":
        assert ratio(np.exp(expected), np.exp(actual)) > 20
    else:
        assert ratio(expected, actual) > 22
        assert reader == "maximum" or not actual[expected < 1e-30].any()


def cases():
    """Each spelling meets each depth, and the readers and bits take turns."""
    readers = ("softmax", "argmax", "guarded", "maximum", "log")
    for row, spelling in enumerate(SPELLINGS):
        for column, depth in enumerate(DEPTHS):
            yield spelling, depth, readers[(row + column) % 5], (8, 16)[(row + column // 2) % 2]


@pytest.mark.parametrize(("spelling", "depth", "reader", "bits"), list(cases()))
def test_one_mask(spelling, depth, reader, bits):
    network = Masked()
    y = network.read(network.mask(network.scores, spelling, depth), reader)
    assert_close(reader, *network.results(y, bits))


@pytest.mark.parametrize("seed", range(24))
def test_several_masks_with_a_bias_and_a_scale(seed):
    network = Masked(seed)
    x, draw = network.scores, network.draw
    for step in draw.permutation(["mask", "mask", "bias", "scale", "reshape"]):
        if step == "mask":
            x = network.mask(x, draw.choice(SPELLINGS), draw.choice(DEPTHS))
        elif step == "bias":
            x = network.binary("add", x, network.constant(draw.normal(size=x.shape)))
        elif step == "scale":
            x = network.with_number("mul", x, 0.5)
        else:
            x = network.transpose(network.transpose(x, (0, 2, 1)), (0, 2, 1))
    reader = draw.choice(["softmax", "guarded", "maximum", "argmax", "log"])
    bits, target = (8, 16)[seed % 2], ("ethos-u85", "host")[seed % 3 == 0]
    assert_close(reader, *network.results(network.read(x, reader), bits, target))


@pytest.mark.parametrize("spelling", ["argument", "integer", "fill"])
@pytest.mark.parametrize("reader", ["softmax", "argmax"])
def test_a_masked_element_never_wins_over_scores_of_any_size(spelling, reader):
    network = Masked(size=40)
    y = network.read(network.mask(network.scores, spelling, -1e9), reader)
    (inputs,) = network.masked_samples(1, share=0)
    inputs[0], inputs[1] = np.abs(inputs[0]) + 3, np.abs(inputs[1]) + 3
    inputs[1][..., 0] *= -1  # the one key that is kept scores lower than in any sample
    expected, actual = network.results(y, inputs=inputs)
    np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("spelling", SPELLINGS[:-1])
def test_a_mask_that_no_sample_uses(spelling):
    network = Masked()
    y = network.read(network.mask(network.scores, spelling, -np.inf), "guarded")
    assert_close("guarded", *network.results(y, calibration=network.masked_samples(7, share=1)))


@pytest.mark.parametrize("depth", [-1e4, -1e9, -np.inf])
@pytest.mark.parametrize("spelling", ["fill", "selected", "argument"])
def test_a_row_that_is_masked_throughout_keeps_its_float_result(spelling, depth):
    network = Masked()
    y = network.read(network.mask(network.scores, spelling, depth), "guarded")
    (inputs,) = network.masked_samples(1)
    inputs[2] = network.makers[2](np.zeros((1, 1, KEYS), bool))
    expected, actual = network.results(y, inputs=inputs)
    np.testing.assert_allclose(actual, expected, atol=0.03)


@pytest.mark.parametrize("bits", [8, 16])
def test_scores_and_a_mask_with_a_bias_in_it_may_both_be_arguments(bits):
    network = Masked()
    bias = network.draw.normal(size=KEYS)
    term = network.given("f32", lambda keep: np.where(keep, bias, -1e9).astype("f4"))
    y = network.softmax(network.binary("add", network.activation((1, ROWS, KEYS)), term))
    assert_close("softmax", *network.results(y, bits))


def test_a_bias_that_falls_evenly_is_no_mask():
    network = Masked(size=20)
    bias = network.constant(-30.0 * np.arange(KEYS).reshape(1, 1, KEYS))
    y = network.reduce("max", network.binary("add", network.scores, bias), 1)
    assert ratio(*network.results(y)) > 25


@pytest.mark.parametrize(
    "kind", ["distances", "small_bias", "inverted_image", "offset_of_a_channel"]
)
def test_data_that_looks_like_a_mask_is_kept(kind):
    network = Masked(size=10)
    x, uniform = network.scores, network.draw.uniform
    if kind == "distances":
        costs = network.given("f32", lambda keep: uniform(110, 150, keep.shape).astype("f4"))
        y = network.softmax(network.with_number("mul", network.binary("sub", x, costs), 0.05))
    elif kind == "small_bias":
        bias = network.given("f32", lambda keep: uniform(-0.2, 0.2, keep.shape).astype("f4"))
        x = network.binary("add", x, network.with_number("mul", bias, 100))
        y = network.softmax(network.with_number("mul", x, 0.05))
    elif kind == "inverted_image":
        image = network.given("f32", lambda keep: (keep * 255).astype("f4"))
        y = network.reduce("max", network.binary("sub", network._number(image, 255), image), 1)
    else:
        offsets = network.constant(-120.0 * (np.arange(KEYS) == 1).reshape(1, 1, KEYS))
        y = network.reduce("max", network.binary("add", x, offsets), 1)
    assert ratio(*network.results(y)) > 28


@pytest.mark.parametrize("between", ["maximum", "log", "floor"])
def test_a_masked_element_stays_masked_for_a_later_softmax(between):
    network = Masked()
    x = network.mask(network.scores, "integer", LEAST)
    if between == "maximum":
        x = network.reduce("max", x, 1)
    elif between == "log":
        x = network.with_number("mul", network.softmax(x, log=True), 0.25)
    else:
        x = network.with_number("maximum", x, LEAST)
    assert_close("softmax", *network.results(network.softmax(x)))


def test_a_masked_logsumexp():
    network = Masked()
    x = network.mask(network.scores, "fill", -1e9)
    top = network.reduce("max", x, 2)
    total = network.reduce("sum", network.op("exp", network.binary("sub", x, top)), 2)
    assert ratio(*network.results(network.op("add", network.op("log", total), top))) > 25


def test_a_condition_that_is_computed_from_a_causal_mask_and_the_padding():
    network = Masked()
    causal = network.constant(np.where(CAUSAL, 0, LEAST))
    keep = network.cast(network.given("i32", lambda keep: keep.astype("i4")), "f32")
    total = network.binary("add", causal, keep)
    is_padding = network.op("equal", total, network._number(total, 0), element="i1")
    x = network.binary("add", network.scores, network.masked(causal, is_padding, LEAST))
    assert_close("softmax", *network.results(network.softmax(x)))


def test_the_logarithm_of_a_prior_is_no_mask():
    network = Masked()
    prior = network.given("f32", lambda x: network.draw.uniform(0.1, 1, x.shape).astype("f4"))
    y = network.softmax(network.binary("add", network.scores, network.op("log", prior)))
    assert "tosa.select" not in str(
        transformed(network.text(y), Quantize(network.masked_samples(7)))
    )
    assert ratio(*network.results(y)) > 22


@pytest.mark.parametrize("share", [0.6, 1])
def test_the_logarithm_of_a_mask(share):
    network = Masked()
    term = network.op("log", network.given("f32", lambda keep: keep.astype("f4")))
    y = network.softmax(network.binary("add", network.scores, term))
    assert_close("softmax", *network.results(y, calibration=network.masked_samples(7, share)))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.filterwarnings("ignore:.*already quantized")
def test_a_second_run_changes_nothing(spelling):
    network = Masked()
    text = network.text(network.softmax(network.mask(network.scores, spelling, -1e4)))
    quantize = Quantize(network.masked_samples(4))
    once = str(transformed(text, quantize))
    assert str(transformed(once, quantize)) == once
