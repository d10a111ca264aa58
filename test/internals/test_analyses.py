"""The evaluator and the analyses, which passes share and no public name offers."""

import re
import weakref
from collections import deque

import numpy as np
import pytest

import tosa_py
from support import (
    MODELS,
    load_model,
    model_names,
    parse,
    results_of,
    transformed,
)
from support.products import Function, tensor
from support.qdq import RANGES, SPELLINGS, Encoding, Graph, random_encoding
from tosa_py import TosaPyError
from tosa_py.analysis.constants import Constants, folded_constant, stored_constant
from tosa_py.analysis.norms import find_norms
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.ranges import Ranges, integer_bounds
from tosa_py.analysis.softmax import find_softmaxes
from tosa_py.evaluate import Interpreter, can_evaluate, evaluate_op, is_pointwise
from tosa_py.ir.graph import functions, walk
from tosa_py.ir.signature import returns

# The interpreter. test/evaluate has each op.


def interpreter(module):
    return Interpreter(functions(module.operation)[0])


CONTROL_FLOW = """
!t = tensor<1xi32>
func.func @main(%x: !t) -> !t {
  %limit = "tosa.const"() {values = dense<100> : !t} : () -> !t
  %r = "tosa.while_loop"(%x) ({
  ^bb0(%a: !t):
    %go = tosa.greater %limit, %a : (!t, !t) -> tensor<1xi1>
    tosa.yield %go : tensor<1xi1>
  }, {
  ^bb0(%a: !t):
    %b = func.call @step(%a) : (!t) -> !t
    tosa.yield %b : !t
  }) : (!t) -> !t
  return %r : !t
}
func.func private @step(%x: !t) -> !t {
  %ten = arith.constant dense<10> : !t
  %big = tosa.greater %x, %ten : (!t, !t) -> tensor<1xi1>
  %r = "tosa.cond_if"(%big, %x) ({
  ^bb0(%a: !t):
    %b = tosa.add %a, %a : (!t, !t) -> !t
    tosa.yield %b : !t
  }, {
  ^bb0(%a: !t):
    %b = tosa.add %a, %ten : (!t, !t) -> !t
    tosa.yield %b : !t
  }) : (tensor<1xi1>, !t) -> !t
  return %r : !t
}
"""


def test_control_flow_and_the_observer():
    module, seen = parse(CONTROL_FLOW), set()
    prepared = interpreter(module)
    assert prepared.run([[3]], lambda value, array: seen.add(array.item()))[0] == 104
    assert seen >= {3, 13, 26, 52, 104}
    assert prepared.run([[200]])[0] == 200
    with pytest.raises(TosaPyError, match="input 0 has shape"):
        prepared.run([[1, 2]])


def test_a_value_is_freed_after_its_last_use():
    steps = "\n".join(f"%{n + 1} = tosa.sin %{n} : (!t) -> !t" for n in range(9))
    module = parse(f"!t = tensor<4xf32> func.func @f(%0: !t) -> !t {{ {steps} return %9 : !t }}")
    arrays, alive = [], []

    def observe(value, array):
        arrays.append(weakref.ref(array))
        alive.append(sum(each() is not None for each in arrays))

    interpreter(module).run([np.ones(4, np.float32)], observe)
    assert max(alive) == 3  # the input, an operand and a result


def test_pointwise_ops_take_any_shape_and_keep_splats():
    module = parse("""!t = tensor<2x2xf32>
      func.func @f(%x: !t) -> !t { %0 = tosa.pow %x, %x : (!t, !t) -> !t  return %0 : !t }""")
    op = walk(module.operation)[2]
    assert can_evaluate(op)
    assert is_pointwise(op)
    assert evaluate_op(op, [np.float32([-2, 3]), np.float32(3)])[0].tolist() == [-8, 27]
    (huge,) = evaluate_op(op, [np.broadcast_to(np.float32(2), (2**20, 2**20)), np.float32(3)])
    assert (huge.shape, huge.strides, huge[5, 5]) == ((2**20, 2**20), (0, 0), 8)


def test_quant_casts():
    module = parse("""!q = tensor<2x3x!quant.uniform<u8<0:200>:f32:0, {0.5:3, 0.125:100}>>
      !t = tensor<2x3xf32>
      func.func @f(%x: !t) -> !t {
        %0 = quant.qcast %x : !t to !q
        %1 = quant.dcast %0 : !q to !t
        return %1 : !t
      }""")
    (actual,) = interpreter(module).run([[[-9, 0.8, 500], [-9, 0.8, 500]]])
    assert actual.tolist() == [[-1.5, 1, 98.5], [-9, 0.75, 12.5]]


def test_a_variable_keeps_its_contents_between_runs():
    module = parse("""!t = tensor<1xi32>
      tosa.variable @total = dense<5> : !t
      func.func @f(%x: !t) -> !t {
        %0 = tosa.variable_read @total : !t
        %1 = tosa.add %0, %x : (!t, !t) -> !t
        tosa.variable_write @total, %1 : !t
        return %1 : !t
      }""")
    prepared = interpreter(module)
    assert [prepared.run([[2]])[0].item() for _ in range(2)] == [7, 9]


# Constants and ranges against the evaluator; softmax and norms against what their records say


X = np.random.default_rng(0).normal(size=(4, 4, 4)).astype(np.float32)


class Built:
    def __init__(self, graph, result):
        self.module = parse(graph.text(result))
        self.function = functions(self.module.operation)[0]
        self.result = returns(self.function)[0].operands[0]

    def run(self, *inputs, observer=None):
        return Interpreter(self.function).run(inputs, observer)[0]


def reduced(g, name, x, axis):
    shape = tuple(1 if each == axis else dim for each, dim in enumerate(x.shape))
    return g.op(f"reduce_{name}", x, shape=shape, attributes=f"axis = {axis} : i32")


def mean(g, x, axis, factor=0.25):
    return g.with_number("mul", reduced(g, "sum", x, axis), factor)


def test_constants_fold_through_any_op():
    g = Graph()
    built = Built(g, reduced(g, "sum", g.op("abs", g.transpose(g.constant(X), (2, 0, 1))), 1))
    np.testing.assert_allclose(folded_constant(built.result)[:, 0], abs(X).sum(0).T, 1e-6)


def test_growth_is_bounded_and_a_splat_stays_one():
    g = Graph()
    column, row = g.constant(X.reshape(64, 1)), g.constant(X.reshape(1, 64))
    built = Built(g, g.op("add", column, row, shape=(64, 64)))
    assert built.result in Constants(1000)
    assert Constants(1000).array(built.result) is None
    assert Constants(5000).array(built.result).shape == (64, 64)
    g = Graph()
    built = Built(g, g.op("exp", g.reshape(g.constant(np.zeros((8, 8))), (64,))))
    assert Constants(1).array(built.result).strides == (0,)


def test_a_long_chain_needs_no_recursion():
    g = Graph()
    x = g.constant([0.0])
    for _ in range(1200):
        x = g.with_number("add", x, 1)
    built = Built(g, x)
    assert Constants().scalar(built.result) == 1200
    assert folded_constant(built.result) is None


@pytest.mark.parametrize("seed", range(40))
def test_ranges_hold_every_value(seed):
    random, g = np.random.default_rng(seed), Graph()
    values = [g.argument(X.shape)]
    values += [g.clamp(values[0], low, high) for low, high in ((-2, 3), (0, 1), (-5, -1))]
    unary = ["abs", "exp", "log", "rsqrt", "reciprocal", "tanh", "sigmoid", "sin", "floor"]
    binary = ["add", "sub", "mul", "pow", "maximum", "minimum"]
    for name in random.choice(unary + binary, 25):
        picks = random.integers(len(values), size=1 + (name in binary))
        values.append(g.op(name, *(values[pick] for pick in picks)))
    built, ranges = Built(g, mean(g, values[-1], 1)), Ranges(finite_inputs=True)

    def check(value, array):
        known, nans = ranges.of(value), np.isnan(array)
        assert known.may_be_nan or not nans.any(), value
        assert np.all(nans | ((known.low <= array) & (array <= known.high))), (value, known)

    edges = [0, -0.0, 1, -1, 2, -2, 1e-45, -1e-45, 3.4e38, -3.4e38, 100, -100]
    built.run(np.append(edges, X.ravel()[len(edges) :]).reshape(X.shape), observer=check)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("subtracts_max", [True, False])
@pytest.mark.parametrize("is_log", [True, False])
def test_softmax(axis, subtracts_max, is_log):
    g = Graph()
    x = g.argument(X.shape)
    shifted = g.op("sub", x, reduced(g, "max", x, axis)) if subtracts_max else x
    powers = g.op("exp", shifted)
    total = g.transpose(reduced(g, "sum", g.transpose(powers, (2, 1, 0)), 2 - axis), (2, 1, 0))
    if is_log:
        built = Built(g, g.op("sub", shifted, g.op("log", total)))
    else:
        built = Built(g, g.op("mul", powers, g.op("reciprocal", total)))
    (found,) = find_softmaxes(built.function).values()
    assert (found.axes, found.subtracts_max, found.is_log) == ((axis,), subtracts_max, is_log)
    assert (found.input, found.result) == (walk(built.function)[1].operands[0], built.result)


def test_the_sum_of_another_row_makes_no_softmax():
    g = Graph()
    powers = g.op("exp", g.argument(X.shape))
    total = g.reshape(reduced(g, "sum", powers, 2), (4, 1, 4))
    built = Built(g, g.op("mul", powers, g.op("reciprocal", total)))
    assert not find_softmaxes(built.function)


def test_a_softmax_of_one_element_has_no_reductions():
    g = Graph()
    x = g.argument((4, 1))
    powers = g.op("exp", g.op("sub", x, x))
    built = Built(g, g.op("mul", powers, g.op("reciprocal", powers)))
    (found,) = find_softmaxes(built.function).values()
    assert (found.axes, found.subtracts_max) == ((1,), True)


@pytest.mark.parametrize("diagonal", [0, -1])
def test_a_mask_causes_nan_only_if_it_covers_a_row(diagonal):
    g = Graph()
    masked = g.op("log", g.constant(np.tri(4, k=diagonal)[None]))
    x = g.op("add", g.clamp(g.argument(X.shape), -9, 9), masked)
    powers = g.op("exp", g.op("sub", x, reduced(g, "max", x, 2)))
    built = Built(g, g.op("mul", powers, g.op("reciprocal", reduced(g, "sum", powers, 2))))
    known = Ranges(finite_inputs=True).of(built.result)
    assert known.may_be_nan == np.isnan(built.run(X)).any() == (diagonal < 0)


def inverse_root(g, squares, axis):
    return g.op("rsqrt", g.with_number("add", mean(g, squares, axis), 0.5))


def layer_norm(g, x, mean_axis=1, factor=0.25):
    wide = g.cast(x, "f64")
    centered = g.op("sub", wide, mean(g, wide, 1))
    variance = g.cast(mean(g, g.op("mul", centered, centered), 1), "f32")
    root = g.op("rsqrt", g.with_number("add", variance, 0.5))
    return g.op("mul", g.op("sub", x, mean(g, x, mean_axis, factor)), root)


def l2_norm(g, x):
    length = g.with_number("pow", reduced(g, "sum", g.with_number("pow", x, 2), 2), 0.5)
    return g.op("mul", x, g.op("reciprocal", g.with_number("maximum", length, 1.5)))


def folded_norm(g, x):
    average = mean(g, x, 2)
    centered = g.op("sub", x, average)
    root = inverse_root(g, g.op("mul", centered, centered), 2)
    a = g.op("mul", root, g.constant(X[:1, :1]), shape=X.shape)
    b = g.op("sub", g.constant(X[1:2, :1]), g.op("mul", a, average), shape=X.shape)
    return g.op("add", g.op("mul", x, a), b)


def rms_norm(g, x):
    return g.op("mul", x, inverse_root(g, g.with_number("pow", x, 2), 0))


@pytest.mark.parametrize("spelling", [layer_norm, l2_norm, folded_norm, rms_norm])
def test_a_norm_computes_what_its_record_says(spelling):
    g = Graph()
    built = Built(g, spelling(g, g.argument(X.shape)))
    (norm,) = find_norms(built.function).values()
    d = X - norm.subtracts_mean * X.mean(norm.axes, keepdims=True)
    root = np.sqrt(norm.factor * (d * d).sum(norm.axes, keepdims=True) + norm.epsilon)
    expected = d / np.maximum(root, norm.least_divisor)
    if norm.scale is not None:
        expected = expected * norm.scale + norm.shift
    np.testing.assert_allclose(built.run(X), expected, atol=1e-5)


@pytest.mark.parametrize("fault", [{"mean_axis": 2}, {"factor": 0.3}])
def test_another_mean_makes_no_norm(fault):
    g = Graph()
    built = Built(g, layer_norm(g, g.argument(X.shape), **fault))
    assert not find_norms(built.function)


def test_pairs_inside_a_norm_are_passed_only_on_request():
    g = Graph()
    x = g.argument(X.shape)
    squares = g.pair(g.op("mul", x, x), Encoding(0.125))
    built = Built(g, g.op("mul", x, inverse_root(g, squares, 2)))
    assert not find_norms(built.function)
    (norm,) = find_norms(built.function, recognize(built.function)).values()
    assert [float(each.scale) for each in norm.pairs] == [0.125]


@pytest.mark.parametrize("name", model_names("deit_tiny"))
def test_all_of_a_transformer_are_found(name):
    module = load_model(name)
    (function,) = functions(module.operation)
    found = [*find_norms(function).values(), *find_softmaxes(function).values()]
    covered = {op for each in found for op in each.ops}
    assert {op for op in walk(function) if op.name in ("tosa.rsqrt", "tosa.exp")} <= covered


def test_a_norm_of_a_mean_is_still_found_after_simplifying():
    g = Graph()

    x = mean(g, g.argument([2, 4]), 0, 0.5)
    centred = g.op("sub", x, mean(g, x, 1))
    root = g.op("rsqrt", g.with_number("add", mean(g, g.with_number("pow", centred, 2.0), 1), 1e-5))
    module = transformed(g.text(g.op("mul", centred, root)), "tosa-simplify{fast-math}")
    (norm,) = find_norms(functions(module.operation)[0]).values()
    assert (norm.subtracts_mean, norm.axes) == (True, (1,))


# Integer ranges and folded constants, against the reference model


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


# The records of Qs and DQs, against what the generator wrote


SHAPE = (2, 3, 3)
ENCODING = Encoding(0.125, 3)
MODULES = deque(maxlen=1)


def chains_of(text, pipeline=()):
    # The records do not keep their module alive.
    MODULES.append(transformed(text, pipeline))
    qdq = recognize(functions(MODULES[-1].operation)[0])
    return list(qdq.quantizes.values()), list(qdq.dequantizes.values())


def one_pair(encoding=ENCODING, spelling="torch", shape=SHAPE):
    graph = Graph()
    return graph.text(graph.pair(graph.argument(shape), encoding, spelling))


def is_bare_cast(encoding, spelling):
    """With nothing left but casts, a chain is not told from a conversion."""
    return spelling in ("tflite", "fake") and np.all(np.equal(encoding.scale, 1))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("moves", [0, 0.4])
def test_records_hold_what_was_written(spelling, moves):
    for seed in range(25):
        random = np.random.default_rng(seed)
        encoding = random_encoding(random, SHAPE, spelling, ("i8", "ui8", "i16", "ui16"))
        if is_bare_cast(encoding, spelling) and not np.any(encoding.zero_point):
            continue
        graph = Graph(random, moves)
        integers = graph.quantize(graph.argument(SHAPE), encoding, spelling)
        floats = graph.dequantize(integers, encoding, spelling)
        (quantize,), (dequantize,) = chains_of(graph.text(floats))
        varies = np.ptp(encoding.scale) or np.ptp(encoding.zero_point)
        for chain, value in ((quantize, integers), (dequantize, floats)):
            np.testing.assert_allclose(chain.scale, encoding.scale, rtol=2e-7)
            assert np.all(chain.zero_point == encoding.zero_point)
            assert chain.scale.shape == chain.zero_point.shape
            assert chain.fake == (spelling == "fake")
            assert chain.storage == encoding.storage or chain.fake
            if not varies:
                assert chain.axis is None
            elif str(chain.result.type) == value.type:
                assert chain.axis == value.axes.index(encoding.axis)
        assert (quantize.low, quantize.high) == encoding.range
        assert quantize.saturates == (spelling != "tflite")
        assert (dequantize.low, dequantize.high) == RANGES[dequantize.storage]
        assert quantize.input.arg_number == 0


def test_a_torch_pair_is_twenty_ops():
    (quantize,), (dequantize,) = chains_of(one_pair())
    assert (len(quantize.ops), len(dequantize.ops)) == (16, 4)
    assert dequantize.input == quantize.result


def test_chains_that_share_ops_after_cse():
    graph = Graph()
    x = graph.argument(SHAPE)
    text = graph.text(*(graph.pair(x, Encoding(0.125, zero_point)) for zero_point in (0, 1, 2)))
    quantizes, dequantizes = chains_of(text, "canonicalize,cse")
    assert len({quantize.ops[0] for quantize in quantizes}) == 1
    for chains in (quantizes, dequantizes):
        assert [int(chain.zero_point) for chain in chains] == [0, 1, 2]


@pytest.mark.parametrize("scales", [(1, 0.5), (0.5, 1), (1, 1)])
@pytest.mark.parametrize("spelling", ["torch", "tflite", "fake"])
def test_a_mul_between_pairs_goes_to_the_right_one(scales, spelling):
    graph = Graph()
    x = graph.argument(SHAPE)
    for scale in scales:
        x = graph.pair(x, Encoding(scale, 3), spelling)
    for chains in chains_of(graph.text(x), "canonicalize"):
        assert tuple(float(chain.scale) for chain in chains) == scales


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tosa.ceil", "tosa.floor"),
        ("tosa.greater", "tosa.greater_equal"),
        ("tosa.logical_or", "tosa.logical_xor"),
        ("tosa.logical_and", "tosa.logical_or"),
        (r"5\.0+e-01", "0.25"),
        (r"2\.0+e\+00", "3.0"),
        (r"8\.0+e\+00", "-8.0"),
        (r"3\.0+e\+00", "3.5"),
        (r"3\.0+e\+00", "300.0"),
        (r"1\.270+e\+02", "126.5"),
        (r"1\.270+e\+02", "255.0"),
    ],
)
def test_a_near_miss_is_not_the_quantize(old, new):
    text, count = re.subn(old, new, one_pair(), count=1)
    assert count == 1
    assert chains_of(text)[0] == []


@pytest.mark.parametrize(("wide", "found"), [("i32", 1), ("i16", 0), ("ui32", 0)])
def test_a_zero_point_is_added_where_nothing_saturates_or_wraps(wide, found):
    graph = Graph()
    x = graph.cast(graph.with_number("mul", graph.argument(SHAPE), 8), wide)
    shifted = graph.with_number("sub", graph.cast(graph.argument(SHAPE, "ui8"), wide), 3)
    floats = graph.with_number("mul", graph.cast(shifted, "f32"), 0.5)
    quantizes, dequantizes = chains_of(graph.text(graph.cast(x, "i8"), floats))
    assert sum(chain.storage == "i8" for chain in quantizes) == found
    assert sum(chain.zero_point == 3 for chain in dequantizes) == found


def test_a_clamp_before_the_zero_point_is_shifted_by_it():
    graph = Graph()
    x = graph.round_half_to_even(graph.with_number("mul", graph.argument(SHAPE), 8))
    x = graph.with_number("add", graph.clamp(x, 0, 48), -20)
    (quantize,), _ = chains_of(graph.text(graph.cast(x, "i8")))
    assert (quantize.zero_point, quantize.low, quantize.high) == (-20, -20, 28)


def test_a_transposed_scale_is_along_the_axis_that_it_ends_up_on():
    graph = Graph()
    scale = graph.transpose(graph.constant([[[1, 2]] * 2] * 2), (1, 2, 0))
    x = graph.op("mul", graph.cast(graph.argument((2, 2, 2), "i8"), "f32"), scale)
    assert [chain.axis for chain in chains_of(graph.text(x))[1]] == [1]


def test_a_rounding_of_two_values_is_none():
    graph = Graph()
    x, _ = graph.argument(SHAPE), graph.argument(SHAPE)
    text = re.sub(r'ceil"\(%\d+', 'ceil"(%arg1', graph.text(graph.quantize(x, ENCODING)))
    assert chains_of(text) == ([], [])


@pytest.mark.parametrize(("perms", "found"), [((1, 2, 0), 1), ((2, 0, 1), 0)])
def test_moves_inside_the_rounding_must_agree(perms, found):
    graph = Graph()
    x = graph.with_number("mul", graph.argument((3, 3, 3)), 8)
    positive = graph.op("greater_equal", x, graph.constant([[[0]]]), element="i1")
    up = graph.op("floor", graph.with_number("add", graph.transpose(x, (1, 2, 0)), 0.5))
    down = graph.transpose(graph.op("ceil", graph.with_number("sub", x, 0.5)), (1, 2, 0))
    rounded = graph.op("select", graph.transpose(positive, perms), up, down, element="f32")
    quantizes, _ = chains_of(graph.text(graph.cast(rounded, "i8")))
    assert [len(quantize.moves) for quantize in quantizes] == [1] * found


def test_a_scale_that_broadcasts_the_input_is_none():
    graph = Graph()
    x = graph.op("mul", graph.argument((1, 3)), graph.constant([[2], [4]]), shape=(2, 3))
    assert chains_of(graph.text(graph.cast(x, "i8"))) == ([], [])


@pytest.mark.parametrize(
    ("scales", "axes"), [([[1, 2, 3], [1, 2, 3]], [1]), ([[1, 2, 3], [1, 2, 4]], [])]
)
def test_a_scale_of_full_shape_varies_along_one_axis(scales, axes):
    graph = Graph()
    x = graph.op("mul", graph.cast(graph.argument((2, 3), "i8"), "f32"), graph.constant(scales))
    assert [chain.axis for chain in chains_of(graph.text(x))[1]] == axes


def test_a_bias_is_the_data_whichever_side_it_is_on():
    graph = Graph()
    bias = graph.cast(graph.constant([5, 6, 7], "i32"), "f32")
    _, (chain,) = chains_of(graph.text(graph.op("mul", graph.constant([0.5, 1, 2]), bias)))
    assert (chain.storage, chain.scale.tolist()) == ("i32", [0.5, 1, 2])


def test_a_zero_point_that_is_cast_and_reshaped():
    graph = Graph()
    zero_point = graph.reshape(graph.cast(graph.constant([5, 6, 7], "i8"), "f32"), (1, 3))
    x = graph.op("sub", graph.cast(graph.argument((2, 3), "i8"), "f32"), zero_point)
    _, (chain,) = chains_of(graph.text(graph.with_number("mul", x, 0.5)))
    assert (chain.axis, chain.zero_point.tolist(), chain.scale.tolist()) == (
        1,
        [5, 6, 7],
        [0.5] * 3,
    )


def test_conversions_are_no_chains():
    graph = Graph()
    x, positions = graph.argument(SHAPE), graph.argument(SHAPE, "i32")
    through_integers = graph.cast(graph.cast(x, "i8"), "f32")
    rounded = graph.cast(graph.round_half_to_even(x), "i32")
    angles = graph.with_number("mul", graph.cast(positions, "f32"), 0.01)
    assert chains_of(graph.text(through_integers, rounded, angles)) == ([], [])


def test_accumulators_are_dequantized_also_after_a_concat():
    graph = Graph()
    x, zero = graph.argument((1, 2, 2), "i8"), graph.constant([0], "i8")
    sums = graph.op("matmul", x, x, zero, zero, element="i32")
    groups = graph.op("concat", sums, sums, shape=(1, 2, 4), attributes="axis = 2 : i32")
    _, (chain,) = chains_of(graph.text(graph.with_number("mul", graph.cast(groups, "f32"), 0.5)))
    assert chain.storage == "i32"


def test_dynamic_dims():
    (quantize,), (dequantize,) = chains_of(
        one_pair(Encoding([1, 2], [0, 0], axis=1), shape=(-1, 2))
    )
    assert quantize.axis == dequantize.axis == 1


def test_nothing_changes():
    module = parse(one_pair())
    before = str(module)
    recognize(functions(module.operation)[0])
    assert str(module) == before


# Real networks


@pytest.mark.parametrize("name", model_names("*_qdq_*") + model_names("*float_io"))
def test_every_chain_of_a_model_is_recognized(name):
    module = load_model(name)
    for pipeline in ([], ["tosa-minimize-transposes", "canonicalize", "cse"]):
        tosa_py.run(module, pipeline)
        (function,) = functions(module.operation)
        covered = {op for chain in recognize(function).chains() for op in chain.ops}
        assert covered
        for op in set(walk(function)) - covered:
            assert op.name != "tosa.floor"
            if op.name == "tosa.cast":
                assert "xi" not in f"{op.operands[0].type}{op.result.type}"


FLOAT_NETWORKS = "vit bert llama conformer unet yolo espcn gru mbv3 normnet"
QUANTIZED_NETWORKS = ["vit_qdq", "llama_qdqall", "normnet_qdq", "espcn_qdqall"]


def layers(module):
    (function,) = functions(module.operation)
    qdq = recognize(function)
    softmaxes = [each for each in find_softmaxes(function).values() if not each.zeroes_masked_rows]
    return list(map(len, (softmaxes, find_norms(function, qdq), qdq.quantizes, qdq.dequantizes)))


@pytest.mark.models
@pytest.mark.parametrize("fast_math", [False, True])
@pytest.mark.parametrize(
    "name", [f"{name}_f32" for name in FLOAT_NETWORKS.split()] + QUANTIZED_NETWORKS
)
def test_simplifying_keeps_the_layers_that_are_found(name, fast_math):
    module = tosa_py.read_module(MODELS.parent / "npu" / f"{name}.mlirbc")
    before = layers(module)
    tosa_py.run(module, tosa_py.Simplify(fast_math=fast_math))
    assert layers(module) == before
