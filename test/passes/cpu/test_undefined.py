"""Where an op has no result for its operands, a compiled function raises and stays usable."""

import numpy as np
import pytest

import tosa_py
from support.single_ops import Constant, Dynamic, single_op

_ROWS = np.float32([[[4], [5], [6]]])
_WINDOW = "stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"


@pytest.mark.parametrize("wrong", [-1, 3, 2**31 - 1, -(2**31), 2**32 + 1])
@pytest.mark.parametrize("name", ["gather", "scatter"])
@pytest.mark.parametrize("on_numpy", [False, True])
def test_an_index_out_of_range(on_numpy, name, wrong):
    indices = np.array([[2, 0]], np.int32 if wrong < 2**31 else np.int64)
    updates = [np.float32([[[8], [9]]])] * (name == "scatter")
    result, expected = ("1x3x1xf32", [9, 5, 8]) if updates else ("1x2x1xf32", [6, 4])
    module = single_op(name, [_ROWS, indices, *updates], result, on_numpy=on_numpy)
    compiled = tosa_py.compile(module)
    message = "index is out of range" if on_numpy else f"index {wrong} is out of range.* 0 to 2"
    with pytest.raises(tosa_py.TosaPyError, match=message):
        compiled(_ROWS, np.array([[2, wrong]], indices.dtype), *updates)
    assert compiled(_ROWS, indices, *updates).ravel().tolist() == expected


def test_a_constant_index_is_checked_when_compiling():
    module = single_op("gather", [_ROWS, Constant("1x2xi32", "[[0, 3]]")], "1x2x1xf32")
    with pytest.raises(tosa_py.TosaPyError, match="index 3 is out of range"):
        tosa_py.compile(module)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("route", ["plain", "numpy", "kernels"])
def test_division(route, bits):
    least = -(2 ** (bits - 1))
    x, y = np.array([[least, least, 7, -7], [-1, 3, -1, 2]], f"int{bits}")
    module = single_op("intdiv", [x, y], f"4xi{bits}", on_numpy=route == "numpy")
    if route == "kernels":
        tosa_py.run(module, "tosa-x86-kernels")
    compiled = tosa_py.compile(module)
    with pytest.raises(tosa_py.TosaPyError, match=r"intdiv.* divides by 0"):
        compiled(x, y + 1)
    assert compiled(x, y).tolist() == [least, -(-least // 3), -7, -3]


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


_ZERO = Constant("1xf32", "0.0")
_CONVOLVE = f"{_WINDOW}, dilation = array<i64: 1, 1>, acc_type = f32"
_MISFITS = {
    "conv2d": ([zeros(1, 1, 1, 1), zeros(1, 4, 1, 1), *[_ZERO] * 3], _CONVOLVE, 4, "too small"),
    "conv3d": (
        [zeros(1, 1, 1, 1, 2), zeros(1, 1, 1, 1, 9), *[_ZERO] * 3],
        _CONVOLVE.replace("1, 1", "1, 1, 1").replace("0, 0>", "0, 0, 0, 0>"),
        5,
        "input channels",
    ),
    "max_pool2d": ([zeros(1, 2, 1, 1)], f"{_WINDOW}, kernel = array<i64: 3, 1>", 4, "too small"),
    "slice": ([zeros(4), [2], [3]], "", 1, "leaves the input"),
    "reshape": ([zeros(7), [-1, 2]], "", 2, "do not fill"),
    "concat": ([zeros(2, 3), zeros(2, 4)], "axis = 0 : i32", 2, "other axes"),
    "pow": ([zeros(400), zeros(3)], "", 1, "do not broadcast"),
    "matmul": ([zeros(1, 2, 3), zeros(4, 3, 2), _ZERO, _ZERO], "", 3, "batch"),
    "gather": ([zeros(1, 2, 3), zeros(4, 2, dtype=np.int32)], "", 3, "batch"),
    "scatter": ([zeros(1, 4, 3), zeros(1, 2, dtype=np.int32), zeros(1, 3, 3)], "", 3, "indices"),
}


@pytest.mark.parametrize("name", _MISFITS)
@pytest.mark.parametrize("on_numpy", [False, True])
def test_dynamic_shapes_that_an_op_cannot_take(on_numpy, name):
    operands, attributes, rank, reason = _MISFITS[name]
    arrays = [each for each in operands if isinstance(each, np.ndarray)]
    operands = [Dynamic(each) if isinstance(each, np.ndarray) else each for each in operands]
    module = single_op(name, operands, "?x" * rank + "f32", attributes, on_numpy=on_numpy)
    with pytest.raises(tosa_py.TosaPyError, match=f"tosa.{name} cannot take .*{reason}"):
        tosa_py.compile(module)(*arrays)


def test_a_dynamic_shape_that_contradicts_a_static_one():
    compiled = tosa_py.compile(single_op("exp", [Dynamic(zeros(9))], "9xf32"))
    with pytest.raises(tosa_py.TosaPyError, match=r"\(2,\) is no tensor<9xf32>"):
        compiled(zeros(2))
    assert compiled(zeros(9)).tolist() == [1] * 9


@pytest.mark.parametrize(
    ("name", "operands", "result", "reason"),
    [
        ("slice", [zeros(4), [3], [2]], "2xf32", "leaves the input"),
        ("table", [zeros(2, dtype=np.int8), zeros(9, dtype=np.int8)], "2xi8", "256 entries"),
    ],
)
def test_a_static_op_that_reads_outside_an_operand(name, operands, result, reason):
    with pytest.raises(tosa_py.TosaPyError, match=reason):
        tosa_py.compile(single_op(name, operands, result))
