"""Gathers whose indices are tiled and summed at run time, as torch-mlir spells a resize."""

import time

import numpy as np
import pytest

from support import assert_same_results, op_counts, parse, transformed
from support.qdq import Graph


def along(numbers, axis, rank):
    return np.reshape(numbers, [-1 if each == axis else 1 for each in range(rank)])


def gathered(g, x, image, lists, spoiled=0):
    """`spoiled` is added to the indices of one pixel."""
    shape, parts = [len(each) for each in lists], []
    count, rank = int(np.prod(shape)), len(shape)
    for axis, numbers in enumerate(lists):
        part = g.constant(along(numbers, axis, rank + 1), "i32")
        multiples = g._shape([*(1 if a == axis else dim for a, dim in enumerate(shape)), 1])
        parts.append(g.op("tile", part, shape=[*shape, 1], extra=[multiples]))
    joined = g.op("concat", *parts, shape=[*shape, rank], attributes=f"axis = {rank} : i32")
    strides = g.constant([[int(np.prod(image[a + 1 :])) for a in range(rank)]], "i32")
    terms = g.reshape(joined, [count, rank])
    terms = g.op("mul", terms, strides)
    indices = g.op("reduce_sum", terms, shape=[count, 1], attributes="axis = 1 : i32")
    if spoiled:
        errors = np.zeros([1, 1, *shape[2:]], int)
        errors[0, 0, 5, 7] = spoiled
        indices = g.op("add", g.reshape(indices, shape), g.constant(errors, "i32"))
    rows = g.reshape(x, [1, int(np.prod(image)), 1])
    return g.reshape(
        g.op("gather", rows, g.reshape(indices, [1, count]), shape=[1, count, 1]), shape
    )


def upsampling(mode, image, size, *, tokens=False, spoiled=0, misweighed=0.0, dtype=float):
    g, kept = Graph(), [range(dim) for dim in image[:2]]
    x = g.argument([1, image[1], image[2] * image[3]] if tokens else image)
    pairs = list(zip(image[2:], size, strict=True))
    if mode == "nearest":
        lists = [np.arange(after) * before // after for before, after in pairs]
        return g.text(gathered(g, x, image, kept + lists, spoiled))
    places = [np.maximum((np.arange(a, dtype=dtype) + 0.5) * (b / a) - 0.5, 0) for b, a in pairs]
    taps = [
        (each.astype(int), np.minimum(each.astype(int) + 1, before - 1))
        for each, before in zip(places, image[2:], strict=True)
    ]

    def between(a, b, axis, error=0.0):
        weights = places[axis] % 1
        weights[-9] += error
        return g.op(
            "add", a, g.op("mul", g.op("sub", b, a), g.constant(along(weights, 2 + axis, 4)))
        )

    top, bottom = (
        [gathered(g, x, image, [*kept, row, column], spoiled) for column in taps[1]]
        for row in taps[0]
    )
    return g.text(between(between(*top, 1), between(*bottom, 1, misweighed), 0))


@pytest.mark.parametrize("tokens", [False, True])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_a_small_image_keeps_its_result(mode, tokens):
    text = upsampling(mode, (1, 3, 20, 33), (70, 99), tokens=tokens)
    module = transformed(text, "tosa-simplify")
    assert (op_counts(module)["tosa.resize"], op_counts(module)["tosa.gather"]) == (1, 0)
    assert_same_results(parse(text), module, tolerance=1e-5)


@pytest.mark.parametrize("tokens", [False, True])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_a_huge_image_takes_no_longer(mode, tokens):
    text = upsampling(mode, (1, 19, 512, 1024), (4096, 8192), tokens=tokens)
    start = time.process_time()
    counts = op_counts(transformed(text, "tosa-simplify"))
    assert (counts["tosa.resize"], counts["tosa.gather"]) == (1, 0)
    assert time.process_time() - start < 10


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_one_wrong_pixel_is_noticed(mode):
    text = upsampling(mode, (1, 3, 20, 33), (70, 99), spoiled=1)
    assert op_counts(transformed(text, "tosa-simplify"))["tosa.resize"] == 0


def test_one_wrong_weight_of_the_lower_row_is_noticed():
    text = upsampling("bilinear", (1, 3, 20, 33), (70, 99), misweighed=1e-3)
    assert_same_results(parse(text), transformed(text, "tosa-simplify"), tolerance=1e-5)


def test_the_manuals_tolerance_covers_positions_in_f32():
    text = upsampling("bilinear", (1, 1, 300, 20), (450, 33), dtype=np.float32)
    module = transformed(text, "tosa-simplify")
    assert op_counts(module)["tosa.resize"] == 1
    assert_same_results(parse(text), module, tolerance=2e-7 * 300)
    exact = upsampling("bilinear", (1, 1, 300, 20), (450, 33))
    assert_same_results(parse(exact), module, tolerance=1e-6)
