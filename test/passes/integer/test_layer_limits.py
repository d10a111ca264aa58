"""Softmax, norms and division at their limits: each is right, or stays in float with a reason."""

import numpy as np
import pytest

from support import results_of, transformed
from support.layer_cases import PASS, STORAGES, Case, hard_rows, norm, softmax, spanning
from support.qdq import RANGES, Encoding
from tosa_py import TosaPyError


def assert_declines(network, result, reason):
    with pytest.raises(TosaPyError, match=reason):
        transformed(network.text(network.quantize(result, Encoding(2**-7))), PASS)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("scale", [2.0**-66, 2.0**-36])
def test_tiny_scale(scale, storage):
    case = Case(storage)
    x, real = case.input(hard_rows(300, storage)[::5], Encoding(scale, 5, storage))
    case.expect(case.network.norm(x), norm(real), -3, 3)
    case.expect(case.network.softmax(x), softmax(real), 0, 1 / 250)
    case.expect(case.network.softmax(x, log=True), np.log(softmax(real)), -6, 0)
    case.check()


@pytest.mark.parametrize("length", [50257, 65536])
def test_very_long_rows(length):
    case = Case("i8")
    x, real = case.input(hard_rows(length, "i8")[[0, 3, 5, 10, 50, 65, 83]], spanning(-9, 9, "i8"))
    case.expect(case.network.norm(x), norm(real), -5, 5)
    case.expect(case.network.softmax(x), softmax(real), 0, 1)
    case.check()


def test_log_softmax_times_one_hot_labels():
    case, labels = Case("i8"), np.array([[0, 1, 0, 0]])
    x, real = case.input(hard_rows(4, "i8"), spanning(-5, 5, "i8"))
    y = case.network.op("mul", case.network.softmax(x, log=True), case.network.constant(labels))
    case.expect(y, np.log(softmax(real)) * labels, -9, 0)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("scale", "factor", "reason"),
    [(2.0**-40, 1, "too small to show a sign"), (1, -2, "may be -0")],
)
def test_division_by_zero(scale, factor, reason, storage):
    network = Case(storage).network
    x, y = (network.activation((4,), Encoding(each, 0, storage)) for each in (scale, 1))
    assert_declines(network, network.divide(x, network.with_number("mul", y, factor)), reason)


@pytest.mark.parametrize("layer", ["softmax", "norm"])
def test_nan_of_a_layer_is_replaced(layer):
    """The float ops give 0.5 for a row that is masked throughout, or is 0 with no epsilon."""
    network = Case("i8").network
    x = network.activation((2, 4), Encoding(0.1))
    if layer == "softmax":
        y = network.softmax(network.masked(x, network.argument(x.shape, "i1")))
    else:
        y = network.norm(x, epsilon=0)
    is_number = network.op("equal", y, y, element="i1")
    y = network.op("select", is_number, y, network.constant([[0.5]]), element="f32")
    assert_declines(network, y, "may be NaN")


def test_a_matmul_does_not_round_a_softmax_for_other_readers():
    """These probabilities differ, but are equal at 16 bits."""
    case = Case("i8")
    x, _ = case.input(np.array([[[0, 1, 3, 2]]], np.int8), Encoding(2**-18))
    network = case.network
    y = network.softmax(x)
    product = network.matmul(y, network.activation((1, 4, 3), spanning(-1, 1, "i8")))
    best = network.op("argmax", y, shape=(1, 1), element="i32", attributes="axis = 2 : i32")
    text = network.text(best, network.quantize(product, Encoding(2**-7)))
    assert results_of(transformed(text, "tosa-qdq-to-integer"), network.inputs)[0] == 2


def test_unsigned_input():
    case, rows = Case("i8"), hard_rows(48, "i8").astype(int) - RANGES["i8"][0]
    case.network.storage = "ui8"
    x, real = case.input(rows.astype(np.uint8), Encoding(2**-4, 200, "ui8"))
    case.expect(case.network.softmax(x), softmax(real), 0, 1)
    case.expect(case.network.norm(x, centers=False), norm(real, centers=False), -3, 3)
    case.check()
