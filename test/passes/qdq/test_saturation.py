"""A clamp is left out only where it could not matter. The clamps' form is in saturation.mlir."""

import numpy as np
import pytest

from support import parse, results_of, transformed
from support.qdq import Encoding, Graph

STEP = 1 / 64
#: From -2 to just under 2.
ENCODING = Encoding(STEP)
X = np.linspace(-6, 6, 16, dtype=np.float32).reshape(2, 8)


def padded(graph, x, number):
    fill = graph.constant([number])
    extra = [graph._shape([0, 0, 1, 1]), (fill.name, fill.type)]
    return graph.op("pad", x, shape=(2, 10), extra=extra)


def selected(graph, x, other):
    condition = graph.op("greater", graph.op("sin", x), graph.op("cos", x), element="i1")
    return graph.op("select", condition, graph.op("tanh", x), other, element="f32")


def between(graph, x, low, high):
    return graph.with_number("minimum", graph.with_number("maximum", x, low), high)


# Name -> how to make a value that lies within ENCODING's range, and one that does not.
PRODUCERS = {
    "pad": lambda g, x, inside: padded(g, g.op("tanh", x), 1 if inside else 5),
    "select": lambda g, x, inside: selected(g, x, g.op("cos", x) if inside else x),
    "maximum": lambda g, x, inside: g.with_number("maximum", g.op("tanh", x), 1 if inside else 3),
    "minimum": lambda g, x, inside: g.with_number("minimum", g.op("tanh", x), 0 if inside else -3),
    "both": lambda g, x, inside: between(g, x, -1, 1 if inside else 3),
    "abs": lambda g, x, inside: g.op("abs", g.clamp(x, -1 if inside else -2, 1)),
    "exp": lambda g, x, inside: g.with_number("minimum", g.op("exp", x), 1 if inside else 3),
}


def assert_clamps(clamps, text, policy="all"):
    after = transformed(text, f"tosa-strip-qdq{{policy={policy}}}")
    bare = transformed(text, f"tosa-strip-qdq{{policy={policy} keep-saturation=false}}")
    assert (str(after) != str(bare)) == clamps
    (expected,), (actual,) = results_of(parse(text), [X]), results_of(after, [X])
    np.testing.assert_allclose(actual, expected, atol=0.51 * STEP)


@pytest.mark.parametrize("name", PRODUCERS)
@pytest.mark.parametrize("inside", [True, False])
def test_the_range_of_a_producer(name, inside):
    graph = Graph()
    x = PRODUCERS[name](graph, graph.argument(X.shape), inside)
    assert_clamps(not inside, graph.text(graph.pair(x, ENCODING)))


@pytest.mark.parametrize("narrowest", [STEP, STEP / 4])
def test_the_narrowest_channel_decides(narrowest):
    graph = Graph()
    encoding = Encoding([STEP * 0.75, narrowest], [0, 0], axis=0)
    x = graph.op("tanh", graph.argument(X.shape))
    assert_clamps(narrowest < STEP, graph.text(graph.pair(x, encoding)))


def test_a_channel_is_clipped_to_its_own_range():
    graph = Graph()
    x = graph.clamp(graph.argument(X.shape), 1.25, 1.5)
    x = graph.pair(x, Encoding([STEP / 4, STEP], [0, 0], axis=0))
    assert_clamps(True, graph.text(graph.pair(x, Encoding(STEP, clip=(64, 127)))))


def test_a_q_that_stays_and_wraps_around_bounds_nothing():
    graph = Graph()
    x = graph.cast(graph.with_number("mul", graph.argument(X.shape), 1 / STEP), "i32")
    x = graph.dequantize(graph.cast(graph.with_number("maximum", x, 0), "i8"), ENCODING)
    text = graph.text(graph.pair(x, Encoding(STEP / 256, -32768, "i16")))
    assert_clamps(True, text, policy="16bit")
