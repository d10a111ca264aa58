"""Constants and ranges against the evaluator; softmax and norms against what their records say."""

import numpy as np
import pytest

from support import load_model, model_names, parse
from support.qdq import Encoding, Graph
from tosa_py.analysis.constants import Constants, folded_constant
from tosa_py.analysis.norms import find_norms
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.ranges import Ranges
from tosa_py.analysis.softmax import find_softmaxes
from tosa_py.evaluate import Interpreter
from tosa_py.ir.graph import functions, walk
from tosa_py.ir.signature import returns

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
