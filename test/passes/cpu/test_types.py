"""Compiled arithmetic on the types that imports have and TOSA's profiles lack."""

import itertools
import math

import numpy as np
import pytest

import tosa_py
from support.single_ops import Constant, element_for, single_op, type_for

INTEGERS, FLOATS = ("int8", "int16", "int32", "int64"), ("float16", "float32", "float64")
DTYPES = ("bool", *INTEGERS, *FLOATS)
_WINDOW = "stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"


def assert_gives(expected, name, *operands, attributes=""):
    """Also where the kernels already stand in the module."""
    module = single_op(name, operands, type_for(expected.shape, expected.dtype), attributes)
    inputs = [each for each in operands if isinstance(each, np.ndarray)]
    np.testing.assert_array_equal(tosa_py.compile(module)(*inputs), expected, strict=True)
    tosa_py.run(module, "tosa-x86-kernels")
    np.testing.assert_array_equal(tosa_py.compile(module)(*inputs), expected, strict=True)


def edges(dtype):
    whole = [2**bits + step for bits in (0, 7, 11, 15, 24, 31, 53, 63) for step in (-1, 0, 1)]
    whole += [-each for each in whole]
    if dtype in INTEGERS:
        return np.array(
            [x for x in whole if np.iinfo(dtype).min <= x <= np.iinfo(dtype).max], dtype
        )
    parts = [
        0.5,
        1.5,
        2.5,
        127.5,
        65519.9999,
        1 + 2**-11 + 2**-40,
        2**-25 + 2**-60,
        1e300,
        math.inf,
    ]
    return np.array([*map(float, whole), *parts, *np.negative(parts), math.nan]).astype(dtype)


def saturated(number, limits):
    return 0 if math.isnan(number) else round(min(max(number, limits.min), limits.max))


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations(DTYPES, 2)))
def test_casts(old, new):
    with np.errstate(over="ignore"):
        x = edges(old)
        if old in FLOATS and new in INTEGERS:
            expected = np.array([saturated(each, np.iinfo(new)) for each in x.tolist()], new)
        else:
            expected = x.astype(new)
    assert_gives(expected, "cast", x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_shifts_up_to_the_width_and_beyond(dtype):
    bits = np.iinfo(dtype).bits
    amounts = np.array([0, 1, bits - 1, bits, bits + 1, 127], dtype)
    x, least = np.full(6, -3, dtype), np.iinfo(dtype).min
    for name, attributes, expected in (
        ("logical_left_shift", "", [-3, -6, least, 0, 0, 0]),
        ("logical_right_shift", "", [-3, -(least + 2), 1, 0, 0, 0]),
        ("arithmetic_right_shift", "round = false", [-3, -2, -1, -1, -1, -1]),
        ("arithmetic_right_shift", "round = true", [-3, -1, 0, 0, 0, 0]),
    ):
        assert_gives(np.array(expected, dtype), name, x, amounts, attributes=attributes)


def test_i64_keeps_its_high_bits():
    x, axis = np.array([2**62 + 1, 2**62 + 2, -(2**63)]), "axis = 0 : i32"
    assert_gives(np.int32(1), "argmax", x, attributes=axis)
    assert_gives(np.array([3]), "reduce_sum", x, attributes=axis)
    assert_gives(x * 3, "mul", x, Constant("1xi64", 3), Constant("1xi8", 0))
    bounds = f"min_val = {-(2**40)} : i64, max_val = {2**62 + 1} : i64"
    assert_gives(np.array([2**62 + 1, 2**62 + 1, -(2**40)]), "clamp", x, attributes=bounds)


def test_i64_is_summed_in_i64():
    x, zero = np.array([2**40, 5]).reshape(1, 1, 2, 1), Constant("1xi64", 0)
    attributes = f"{_WINDOW}, dilation = array<i64: 1, 1>, acc_type = i32"
    for name, shape in (("conv2d", (1, 1, 2, 1)), ("depthwise_conv2d", (1, 2, 1, 1))):
        operands = x, np.ones(shape, np.int64), zero, zero, zero
        assert_gives(x.sum(2, keepdims=True), name, *operands, attributes=attributes)


def test_nan_as_an_i48():
    x = np.float32([np.nan, np.inf])
    assert tosa_py.compile(single_op("cast", [x], "2xi48"))(x).tolist() == [0, 2**47 - 1]


@pytest.mark.parametrize(("name", "more"), [("floor", []), ("table", [Constant("513xi16", 3)])])
def test_an_op_on_a_type_that_it_does_not_have(name, more):
    with pytest.raises(tosa_py.TosaPyError, match=f"tosa.{name}"):
        tosa_py.compile(single_op(name, [np.int32([1, 2**30]), *more], "2xi32"))


def test_true_is_greater_than_false():
    x, y = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    for name, expected in (("maximum", x | y), ("minimum", x & y), ("greater", x & ~y)):
        assert_gives(expected, name, x, y)
    assert_gives(np.int32(2), "argmax", x, attributes="axis = 0 : i32")
    assert_gives(np.array([True]), "reduce_max", x, attributes="axis = 0 : i32")


def test_f16_is_rounded_once_in_each_op():
    ones = np.ones((1, 1, 5000), np.float16)
    total, zero = np.float16([[[5000]]]), Constant("1xf16", "0.0")
    assert_gives(total, "reduce_sum", ones, attributes="axis = 2 : i32")
    assert_gives(total, "matmul", ones, ones.reshape(1, -1, 1), zero, zero)
    assert_gives(np.float16([1 / (1 + math.exp(12))]), "sigmoid", np.float16([-12]))


def test_a_long_sum_of_f32_does_not_drift():
    x = np.full(2**20, 0.1, np.float32)
    assert_gives(x[:1] * 2**20, "reduce_sum", x, attributes="axis = 0 : i32")


def test_f64_is_summed_in_f64():
    x, zero = np.array([1, 2.0**-40]).reshape(1, 1, 2, 1), Constant("1xf64", "0.0")
    total, window = x.sum(2, keepdims=True), f"{_WINDOW}, acc_type = f32"
    pool, dilation = "kernel = array<i64: 1, 2>", "dilation = array<i64: 1, 1>"
    assert_gives(total / 2, "avg_pool2d", x, zero, zero, attributes=f"{window}, {pool}")
    for name, shape in (("conv2d", (1, 1, 2, 1)), ("depthwise_conv2d", (1, 2, 1, 1))):
        operands = x, np.ones(shape), zero, zero, zero
        assert_gives(total, name, *operands, attributes=f"{window}, {dilation}")


@pytest.mark.parametrize("dtype", FLOATS)
def test_infinities_survive(dtype):
    x = np.array([-np.inf, 2], dtype)
    zero = Constant(f"1x{element_for(dtype)}", "0.0")
    assert_gives(np.array([np.nan, 0], dtype), "mul", x, zero, Constant("1xi8", 0))
    padded = "kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>"
    image = x.reshape(1, 1, 2, 1)
    assert_gives(image, "max_pool2d", image, attributes=padded)
