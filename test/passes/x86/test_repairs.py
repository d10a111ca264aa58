"""What MLIR's own lowering gets wrong must be right in `tosa_py.compile`."""

import numpy as np
import pytest

import tosa_py
from support import parse
from tosa_py.tools.check.reference_model import run_function

_TYPES = {"int8": "i8", "int16": "i16", "int32": "i32", "float16": "f16", "float32": "f32"}


def numbers(shape, dtype):
    limits = np.iinfo(dtype)
    return np.random.default_rng(0).integers(limits.min, limits.max, shape).astype(dtype)


def assert_as_on_the_reference_model(name, operands, result, attributes=""):
    """An array is an argument, a list a shape, and a pair the type and value of a constant."""
    arguments, lines, types = [], [], []
    for index, each in enumerate(operands):
        if isinstance(each, np.ndarray):
            type_ = f"tensor<{'x'.join(map(str, each.shape))}x{_TYPES[each.dtype.name]}>"
            arguments.append(f"%v{index}: {type_}")
        elif isinstance(each, list):
            type_, values = (
                f"!tosa.shape<{len(each)}>",
                f"dense<{each}> : tensor<{len(each)}xindex>",
            )
            lines.append(f"%v{index} = tosa.const_shape {{values = {values}}} : () -> {type_}")
        else:
            type_ = f"tensor<{each[0]}>"
            values = f"dense<{each[1]}> : {type_}"
            lines.append(f'%v{index} = "tosa.const"() {{values = {values}}} : () -> {type_}')
        types.append(type_)
    names = ", ".join(f"%v{index}" for index in range(len(operands)))
    module = parse(f"""func.func @main({", ".join(arguments)}) -> tensor<{result}> {{
      {" ".join(lines)}
      %y = "tosa.{name}"({names}) {{{attributes}}} : ({", ".join(types)}) -> tensor<{result}>
      return %y : tensor<{result}> }}""")
    inputs = [each for each in operands if isinstance(each, np.ndarray)]
    (expected,) = run_function(module.operation, "main", inputs)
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
    mode, result = f"nan_mode = #tosa.nan_mode<{nans}>", f"1x4x1x1x{_TYPES[dtype]}"
    window = "kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"
    axis = "axis = 2 : i32"
    for name, more in (("reduce_max", axis), ("reduce_min", axis), ("max_pool2d", window)):
        assert_as_on_the_reference_model(name, [rows[None, :, :, None]], result, f"{mode}, {more}")


@pytest.mark.parametrize(("data", "sums"), [("int8", "i32"), ("int16", "i48")])
def test_a_padded_depthwise_convolution_of_one_tap(data, sums):
    zero_points = [(f"1x{_TYPES[data]}", -128 * (data == "int8")), ("1xi8", 127)]
    operands = [numbers((2, 4, 4, 3), data), numbers((1, 1, 3, 2), np.int8), (f"6x{sums}", 9)]
    attributes = f"""pad = array<i64: 1, 0, 2, 1>, stride = array<i64: 1, 1>,
                     dilation = array<i64: 1, 1>, acc_type = {sums}"""
    assert_as_on_the_reference_model(
        "depthwise_conv2d", operands + zero_points, f"2x5x7x6x{sums}", attributes
    )


def test_zero_points_that_are_arguments():
    operands = [numbers(shape, np.int8) for shape in ((2, 3, 5), (2, 5, 4), (1,), (1,))]
    assert_as_on_the_reference_model("matmul", operands, "2x3x4xi32")
