"""The recognizer's records, against what the generator wrote."""

import re
from collections import deque

import numpy as np
import pytest

from support import parse, transformed
from support.qdq import RANGES, SPELLINGS, Encoding, Graph, random_encoding
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.ir.graph import functions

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
        for chain, tensor in ((quantize, integers), (dequantize, floats)):
            np.testing.assert_allclose(chain.scale, encoding.scale, rtol=2e-7)
            assert np.all(chain.zero_point == encoding.zero_point)
            assert chain.scale.shape == chain.zero_point.shape
            assert chain.fake == (spelling == "fake")
            assert chain.storage == encoding.storage or chain.fake
            if not varies:
                assert chain.axis is None
            elif str(chain.result.type) == tensor.type:
                assert chain.axis == tensor.axes.index(encoding.axis)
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
