"""Softmax, norms, division and selection on hard inputs, against exact arithmetic."""

import numpy as np
import pytest

from support import op_counts, parse, results_of, transformed
from support.layer_cases import PASS, STORAGES, Case, hard_rows, norm, softmax, spanning
from support.layers import Layers
from support.qdq import RANGES, Encoding
from support.regions import assert_converts


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("length", [2, 16, 197, 4096])
def test_softmax(length, storage):
    case = Case(storage)
    for width, top in ((0.5, 1), (10, 1), (10, 4 / length), (60, 1), (2000, 1)):
        x, real = case.input(
            hard_rows(length, storage), spanning(-width / 3, width * 2 / 3, storage)
        )
        case.expect(case.network.softmax(x), softmax(real), 0, min(top, 1))
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("length", [5, 4096])
def test_log_softmax(length, storage):
    case = Case(storage)
    for width, depth in ((2, 12), (40, 50), (40, 4)):
        x, real = case.input(hard_rows(length, storage), spanning(-width / 2, width / 2, storage))
        case.expect(case.network.softmax(x, log=True), np.log(softmax(real)), -depth, 0)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("length", [12, 4096])
def test_masked_softmax(length, storage):
    """The first row is masked throughout, and the second but for its least element."""
    case, rows = Case(storage), hard_rows(length, storage)[::3]
    network, mask = case.network, np.random.default_rng(1).random(rows.shape) < 0.5
    mask[0], mask[1], mask[1, -1], rows[1, :-1] = True, True, False, RANGES[storage][1]
    for width in (0.2, 30):
        for spelling in ("constant", "argument", "added", "least float"):
            x, real = case.input(rows, spanning(-width, width, storage))
            with np.errstate(invalid="ignore"):
                expected = np.nan_to_num(softmax(np.where(mask, -np.inf, real)))
            if spelling == "constant":
                x = network.masked(x, network.constant(mask, "i1"))
            elif spelling == "argument":
                x = network.masked(x, network.argument(mask.shape, "i1"))
                network.inputs.append(mask)
            elif spelling == "added":
                x = network.op("add", x, network.constant(np.where(mask, -np.inf, 0)))
            else:
                least = float(np.finfo(np.float32).min)
                x = network.op("add", x, network.constant(np.where(mask, least, 0)))
                expected[0] = 1 / length
            case.expect(network.softmax(x, guarded=True), expected, 0, 1)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("centers", [True, False])
@pytest.mark.parametrize("length", [2, 48, 384, 4096])
def test_norm(length, centers, storage):
    case = Case(storage)
    for width, epsilon, top in ((8, 1e-5, 3), (8, 1e-12, 70), (300, 1e-6, 5), (0.01, 1e-5, 2)):
        x, real = case.input(
            hard_rows(length, storage), spanning(-width / 3, width * 2 / 3, storage)
        )
        expected = norm(real, (-1,), centers, epsilon)
        case.expect(case.network.norm(x, (-1,), centers, epsilon), expected, -top, top)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
def test_other_axes_and_parameters(storage):
    case, (low, high) = Case(storage), RANGES[storage]
    network = case.network
    integers = network.draw.integers(low, high, (3, 4, 5, 6)).astype(storage.replace("i", "int"))
    x, real = case.input(integers, spanning(-3, 5, storage))
    for axis in range(3):
        case.expect(network.softmax(x, axis), softmax(real, axis), 0, 1)
    for axes in ((1,), (2, 3), (1, 2), (1, 3)):
        scale, shift = network.draw.uniform(-2, 2, (2, 1, 4, 1, 1))
        y = network.binary("mul", network.norm(x, axes), network.constant(scale))
        y = network.binary("add", y, network.constant(shift))
        case.expect(y, norm(real, axes) * scale + shift, -5, 5)
    other, more = case.input(integers[::-1].copy(), spanning(-1, 1, storage))
    case.expect(network.norm(network.op("add", x, other)), norm(real + more), -3, 3)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("least", [1e-12, 0.5])
def test_l2_normalization(least, storage):
    case = Case(storage)
    rows = np.concatenate([hard_rows(64, storage), np.zeros((1, 64), storage.replace("i", "int"))])
    x, real = case.input(rows, Encoding(spanning(-4, 4, storage).scale, 0, storage))
    expected = real / np.maximum(np.linalg.norm(real, axis=1, keepdims=True), least)
    case.expect(case.network.l2_normalize(x, least), expected, -1, 1)
    case.check()


@pytest.mark.parametrize("storage", STORAGES)
def test_reciprocal_and_rsqrt_of_every_input(storage):
    case, (low, high) = Case(storage), RANGES[storage]
    integers = np.arange(low, high + 1).astype(storage.replace("i", "int")).reshape(-1, 256)
    for least, top in ((-16, 1), (-4, 300), (0, 30)):
        x, real = case.input(integers, spanning(least, 16, storage))
        with np.errstate(divide="ignore"):
            case.expect(case.network.op("reciprocal", x), 1 / real, -top, top)
            case.expect(case.network.op("rsqrt", x), np.maximum(real, 0) ** -0.5, 0, top)
    case.check(int(storage[1:]) // 8)


@pytest.mark.parametrize("storage", STORAGES)
def test_division(storage):
    case, (low, high) = Case(storage), RANGES[storage]
    sizes = np.geomspace(1, high, 60).astype(int)
    integers = np.concatenate([-sizes, [low, 0], sizes]).astype(storage.replace("i", "int"))
    for zero_point, top in ((0, 1), (0, 500), (low, 4)):
        x, a = case.input(integers[:, None], Encoding(spanning(-3, 3, storage).scale, 0, storage))
        y, b = case.input(
            integers[None], Encoding(spanning(-5, 5, storage).scale, zero_point, storage)
        )
        with np.errstate(all="ignore"):
            case.expect(case.network.divide(x, y), a / b, -top, top)
            shifted = case.network.with_number("add", y, 6)
            case.expect(case.network.divide(x, shifted), a / (b + 6), -1, 1)
    case.check(int(storage[1:]) // 8)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("slopes", [(0.1, -0.3, 1), (1, 2, 3), (0.1, 2, -1)])
def test_prelu(slopes, storage):
    network = Layers(np.random.default_rng(2), storage)
    y = network.prelu(network.activation((1, 3, 8, 8)), np.reshape(slopes, (1, 3, 1, 1)))
    text = network.text(network.quantize(y, network.encoding()))
    after = assert_converts(text, network.inputs, int(storage[1:]) // 8)
    assert "f32" not in str(after)
    assert op_counts(after)["tosa.select"] == (slopes == (0.1, 2, -1))


@pytest.mark.parametrize("name", ["equal", "greater", "greater_equal"])
@pytest.mark.parametrize("scales", [(0.02, 0.02), (0.05, 0.1), (0.02, 0.03), (0.013, 7.0)])
def test_comparison_of_every_pair(scales, name):
    network, every = Layers(np.random.default_rng(0)), np.arange(-128, 128).astype(np.int8)
    x, y = (
        network.activation(shape, Encoding(float(np.float32(scale)), zero_point))
        for shape, scale, zero_point in zip(((256, 1), (1, 256)), scales, (3, -20), strict=True)
    )
    thresholds = network.constant([np.arange(-8, 8) * 0.3])
    pairs = ((x, y), (y, x), (x, thresholds), (thresholds, x))
    text = network.text(*(network.binary(name, *pair, element="i1") for pair in pairs))
    assert "f32" not in str(assert_converts(text, [every[:, None], every[None]], 0))


@pytest.mark.parametrize("storage", STORAGES)
def test_attention_with_no_quantize_inside(storage):
    network = Layers(np.random.default_rng(3), storage)
    encoding = spanning(-2, 2, storage)
    q, k, v = (network.activation(s, encoding) for s in ((2, 9, 16), (2, 16, 50), (2, 50, 8)))
    weights = network.softmax(network.with_number("mul", network.matmul(q, k), 0.25), guarded=True)
    text = network.text(network.quantize(network.matmul(weights, v), encoding))
    after = assert_converts(text, network.inputs, 1 if storage == "i8" else 32)
    assert "f32" not in str(after)


def test_embedding_and_mask_from_integers():
    network = Layers(np.random.default_rng(4))
    table = network.constant(network.draw.normal(size=(1, 9, 4)))
    rows = network.op("gather", table, network.argument((1, 5), "i32"), shape=(1, 5, 4))
    ones = network.pair(
        network.cast(network.argument((5,), "i64"), "f32"), Encoding(1, clip=(0, 1))
    )
    bias = network.with_number("mul", network.with_number("sub", ones, 1), 3e38)
    text = network.text(*(network.quantize(each, Encoding(0.02)) for each in (rows, bias)))
    inputs = [np.array([[8, 0, 3, 3, 1]], np.int32), np.array([1, 0, 1, 7, -2])]
    after = transformed(text, PASS)
    assert "f32" not in str(after)
    for expected, actual in zip(
        *(results_of(m, inputs) for m in (parse(text), after)), strict=True
    ):
        assert np.array_equal(expected, actual)
