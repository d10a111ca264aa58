"""What MLIR's own lowering gets wrong must be right in `tosa_py.compile`."""

import numpy as np
import pytest

import tosa_py
from support import parse, results_of
from support.single_ops import Constant, element_for, single_op


def numbers(shape, dtype):
    limits = np.iinfo(dtype)
    return np.random.default_rng(0).integers(limits.min, limits.max, shape).astype(dtype)


def assert_as_on_the_reference_model(name, operands, result, attributes=""):
    module = single_op(name, operands, result, attributes)
    inputs = [each for each in operands if isinstance(each, np.ndarray)]
    (expected,) = results_of(module, inputs)
    np.testing.assert_array_equal(tosa_py.compile(module)(*inputs), expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "dtype", "offset", "result"),
    [
        ((2, 3, 4, 2), np.int8, [-1, -2], "2x6x12x2xi32"),
        ((2, 1, 4, 2), np.int16, [-1, -2], "2x2x12x2xi48"),
        ((1, 3, 4, 1), np.int8, [1, -6], "1x5x14x1xi32"),
    ],
)
def test_an_integer_resize_that_starts_before_the_image(shape, dtype, offset, result):
    operands = [numbers(shape, dtype), [4, 2, 6, 2], offset, [1, 2]]
    mode = "mode = #tosa.resize_mode<BILINEAR>"
    assert_as_on_the_reference_model("resize", operands, result, mode)


@pytest.mark.parametrize("nans", ["PROPAGATE", "IGNORE"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_extremes_of_infinities(dtype, nans):
    rows = np.array([[-np.inf] * 2, [np.inf] * 2, [np.nan] * 2, [1, np.nan]], dtype)
    mode, result = f"nan_mode = #tosa.nan_mode<{nans}>", f"1x4x1x1x{element_for(dtype)}"
    window = "kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"
    axis = "axis = 2 : i32"
    for name, more in (("reduce_max", axis), ("reduce_min", axis), ("max_pool2d", window)):
        assert_as_on_the_reference_model(name, [rows[None, :, :, None]], result, f"{mode}, {more}")


@pytest.mark.parametrize(("data", "sums"), [("int8", "i32"), ("int16", "i48")])
def test_a_padded_depthwise_convolution_of_one_tap(data, sums):
    zero_points = [
        Constant(f"1x{element_for(data)}", -128 * (data == "int8")),
        Constant("1xi8", 127),
    ]
    operands = [
        numbers((2, 4, 4, 3), data),
        numbers((1, 1, 3, 2), np.int8),
        Constant(f"6x{sums}", 9),
    ]
    attributes = f"""pad = array<i64: 1, 0, 2, 1>, stride = array<i64: 1, 1>,
                     dilation = array<i64: 1, 1>, acc_type = {sums}"""
    assert_as_on_the_reference_model(
        "depthwise_conv2d", operands + zero_points, f"2x5x7x6x{sums}", attributes
    )


def test_zero_points_that_are_arguments():
    operands = [numbers(shape, np.int8) for shape in ((2, 3, 5), (2, 5, 4), (1,), (1,))]
    assert_as_on_the_reference_model("matmul", operands, "2x3x4xi32")


@pytest.mark.parametrize("out_pad", [(0, 0, 0, 0), (-1, 1, 0, -1)])
def test_an_infinity_in_a_transposed_convolution_reaches_only_its_own_pixels(out_pad):
    x = np.arange(18, dtype=np.float32).reshape(1, 3, 3, 2)
    x[0, 1, 1, 0] = np.inf
    weights = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 2, 2)
    operands = [x, weights, np.float32([1, 2]), *[Constant("1xf32", "0.0")] * 2]
    attributes = f"""out_pad = array<i64: {str(out_pad)[1:-1]}>, stride = array<i64: 2, 3>,
                     acc_type = f32"""
    result = f"1x{7 + sum(out_pad[:2])}x{8 + sum(out_pad[2:])}x2xf32"
    assert_as_on_the_reference_model("transpose_conv2d", operands, result, attributes)


@pytest.mark.parametrize(("height", "width"), [(1, 2), (2, 4), (8, 16)])
def test_the_real_bins_of_a_real_fft(height, width):
    whole, half = f"tensor<2x{height}x{width}xf32>", f"tensor<2x{height}x{width // 2 + 1}xf32>"
    module = parse(f"""func.func @main(%x: {whole}) -> ({half}, {half}) {{
      %re, %im = tosa.rfft2d %x : ({whole}) -> ({half}, {half})
      return %re, %im : {half}, {half} }}""")
    x = np.random.default_rng(0).standard_normal((2, height, width), np.float32)
    real, imaginary = tosa_py.compile(module)(x)
    np.testing.assert_allclose(real + 1j * imaginary, np.fft.rfft2(x), atol=1e-4)
    assert not imaginary[:, [[0], [height // 2]], [0, -1]].any()


def test_an_argmax_that_ignores_nan_prefers_any_number():
    nan, inf = np.nan, np.inf
    x = np.float32([[nan, -inf, -inf], [nan, nan, nan], [-inf, nan, 2], [3, 3, nan]])
    module = single_op("argmax", [x], "4xi32", "axis = 1 : i32, nan_mode = #tosa.nan_mode<IGNORE>")
    assert tosa_py.compile(module)(x).tolist() == [1, 0, 2, 0]
