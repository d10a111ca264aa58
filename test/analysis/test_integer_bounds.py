"""The ranges and folded constants that rules rely on, against the reference model."""

import numpy as np
import pytest

from support import parse, results_of
from support.products import Function, tensor
from tosa_py.analysis.constants import stored_constant
from tosa_py.analysis.ranges import integer_bounds
from tosa_py.ir.graph import walk

BYTES = np.arange(-128, 128, dtype=np.int8)
ROW = "tensor<256xi32>"
RESCALE = (
    "scale32 = true, per_channel = false, input_unsigned = false, output_unsigned = false, "
    "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
)


def returned(module):
    return list(walk(module.operation)[-1].operands)


def test_a_range_is_what_all_bytes_give():
    f = Function()
    byte = f.argument(BYTES, "i8")
    x, shift = f.op("cast", [byte], ROW), f.constant([0], "i8")

    def number(value):
        return f.constant([value], "i32")

    clamped = f.op("clamp", [byte], "tensor<256xi8>", "min_val = -5 : i8, max_val = 9 : i8")
    scaling = [number(1 << 30), f.constant([28], "i8"), f.constant([7], "i8"), number(0)]
    results = [
        f.op("sub", [number(1000), x], ROW),
        f.op("mul", [x, number(-300), shift], ROW),
        f.op("maximum", [x, number(3)], ROW),
        f.op("minimum", [x, number(3)], ROW),
        f.op("abs", [x], ROW),
        f.op("cast", [clamped], ROW),
        f.op("arithmetic_right_shift", [x, number(2)], ROW, "round = true"),
        f.op("pad", [x, f.shape([0, 1]), number(70000)], "tensor<257xi32>"),
        f.op("concat", [x, number(-70000)], "tensor<257xi32>", "axis = 0 : i32"),
        f.op("select", [f.op("equal", [x, number(1)], "tensor<256xi1>"), number(999), x], ROW),
        f.op("rescale", [byte, *scaling], ROW, RESCALE),
        # It wraps, and so reaches every byte.
        f.op("cast", [f.op("add", [x, number(100)], ROW)], "tensor<256xi8>"),
    ]
    module = parse(f.text(*results))
    proved = [integer_bounds(value) for value in returned(module)]
    seen = [(int(each.min()), int(each.max())) for each in results_of(module, f.inputs)]
    assert proved == seen


@pytest.mark.parametrize("numbers", [np.arange(24).reshape(2, 3, 4), np.full((2, 3, 4), 7)])
def test_folding_follows_each_move(numbers):
    f = Function()
    f.argument(BYTES, "i8")
    x = f.constant(numbers, "i8")
    for name, shapes, shape, attributes in [
        ("reverse", [], (2, 3, 4), "axis = 1 : i32"),
        ("transpose", [], (3, 4, 2), "perms = array<i32: 1, 2, 0>"),
        ("slice", [[1, 1, 0], [2, 3, 2]], (2, 3, 2), ""),
        ("tile", [[2, 1, 2]], (4, 3, 4), ""),
        ("reshape", [[6, 8]], (6, 8), ""),
    ]:
        x = f.op(name, [x, *map(f.shape, shapes)], tensor(shape, "i8"), attributes)
    module = parse(f.text(f.op("cast", [x], "tensor<6x8xi32>")))
    (expected,) = results_of(module, f.inputs)
    np.testing.assert_array_equal(stored_constant(*returned(module)), expected, strict=True)
