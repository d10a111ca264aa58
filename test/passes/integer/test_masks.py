"""Quantizing and lowering take the same numbers for a mask."""

import numpy as np
import pytest

import tosa_py
from support import parse, results_of, transformed
from support.layer_cases import STORAGES, Case, hard_rows, softmax, spanning
from support.layers import Layers

DEPTHS = (-1e3, -1e4, -65504.0)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("depth", DEPTHS)
def test_a_row_that_is_masked_throughout_keeps_what_the_floats_give(depth, storage):
    case, rows = Case(storage), hard_rows(12, storage)[::3]
    network, mask = case.network, np.random.default_rng(1).random(rows.shape) < 0.5
    mask[0] = True
    x, real = case.input(rows, spanning(-8, 8, storage))
    added = network.op("add", x, network.constant(np.where(mask, depth, 0)))
    case.expect(network.softmax(added), softmax(real + depth * mask), 0, 1)
    x, real = case.input(rows, spanning(-8, 8, storage))
    filled = network.masked(x, network.constant(mask, "i1"), depth)
    case.expect(network.softmax(filled), softmax(np.where(mask, depth, real)), 0, 1)
    case.check()


def _biased(bias):
    case = Case("i8")
    x, real = case.input(hard_rows(bias.shape[1], "i8")[: len(bias)], spanning(-8, 8, "i8"))
    y = case.network.softmax(case.network.op("add", x, case.network.constant(bias)))
    case.expect(y, softmax(real + bias), 0, 1)
    return case


def test_a_mask_beside_a_bias_that_falls_as_far():
    bias = np.tile(-100.0 * np.arange(16), (2, 1))
    bias[0, 3:9] = -np.inf
    _biased(bias).check()


def test_a_mask_that_rounds_the_logits_but_keeps_some_of_them_stays_in_float():
    with pytest.raises(tosa_py.TosaPyError, match="stays in float at softmax"):
        _biased(np.array([[-5e7] * 4, [0, 0, -5e7, -5e7]])).check()


def test_the_shallower_of_two_fills_wins_its_row():
    case, rows = Case("i8"), hard_rows(4, "i8")[:2]
    network, first = case.network, np.array([[True, True, False, False], [False] * 4])
    x, real = case.input(rows, spanning(-8, 8, "i8"))
    for mask, depth in ((first, -1e3), (first[:, ::-1], -2e3)):
        x, real = (
            network.masked(x, network.constant(mask, "i1"), depth),
            np.where(mask, depth, real),
        )
    case.expect(network.softmax(x), softmax(real), 0, 1)
    case.check()


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("depth", DEPTHS)
def test_a_float_network_with_a_padding_mask(depth, bits):
    numbers = np.random.default_rng(0)
    network = Layers(numbers)
    x, hidden = network.argument((4, 8), "f32"), network.argument((4, 8), "i1")
    bias = network.masked(network.constant(np.zeros((4, 8))), hidden, depth)
    text = network.text(network.softmax(network.op("add", x, bias)))
    samples = [
        [numbers.normal(size=(4, 8)).astype("f4"), numbers.random((4, 8)) < 0.5] for _ in range(9)
    ]
    inputs = samples.pop()
    inputs[1][0] = True
    passes = [tosa_py.Quantize(samples, activation_bits=bits), tosa_py.QdqToInteger(strict=True)]
    (expected,), (actual,) = (
        results_of(each, inputs) for each in (parse(text), transformed(text, passes))
    )
    assert np.abs(actual - expected).max() < 0.03
