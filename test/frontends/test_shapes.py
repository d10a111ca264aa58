"""`--shape` and `shapes`, which give an input of an ONNX model its sizes."""

import re
import shlex

import onnx
import pytest

import tosa_py
from support import command
from support.onnx_models import model_of


def model():
    """As in PaddleOCR, the height and the width have one name."""
    inputs = "float[n, 3, h, w] image, float[n, 1, 1, 1] gain"
    found = model_of("y = Mul(image, gain)", inputs)
    for dim in found.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_param = "?"
    return found


@pytest.mark.parametrize(
    ("dims", "shapes"),
    [
        (None, {0: (2, 3, 4, 5)}),
        ({"n": 2}, {"image": [2, 3, 4, 5], 1: (2, 1, 1, 1)}),
        ({"n": 2, "image:2": 4, "image:3": 5}, None),
    ],
)
def test_ways_to_give_sizes(dims, shapes):
    text = str(tosa_py.from_onnx(model(), dims, shapes=shapes))
    assert "tensor<2x3x4x5xf32>, %arg1: tensor<2x1x1x1xf32>) -> tensor<2x3x4x5xf32>" in text


def test_a_shape_gives_a_rank():
    module = tosa_py.from_onnx(model_of("y = Relu(x)", "float[] x"), shapes={"x": (2, 7)})
    assert "-> tensor<2x7xf32>" in str(module)


@pytest.mark.parametrize(
    ("dims", "shapes", "message"),
    [
        (None, {0: (1, 3, 4)}, "its rank is 4, not 3"),
        (None, {0: (1, 4, 4, 4)}, r"'image' is \?x3x\?x\?, so it cannot be 1x4x4x4.*axis 1 at 3"),
        (None, {"x": (1,)}, r"no input 'x'; it has 0 \('image'\), 1 \('gain'\)"),
        (None, {2: (1,)}, "no input 2"),
        (None, {0: (1, 3, 0, 4)}, "must be from 1"),
        (None, {0: "1x3x4x4"}, "must be a sequence of sizes"),
        (None, {0: (1, 3, 4, 4), "image": (1, 3, 4, 5)}, "is given two shapes"),
        ({"n": 2}, {0: (1, 3, 4, 4)}, "n=2 contradicts the size 1 .* image:0"),
    ],
)
def test_wrong_shapes(dims, shapes, message):
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(model(), dims, shapes=shapes)


def test_the_way_out_works(tmp_path):
    onnx.save(model(), tmp_path / "m.onnx")
    done = command("tosa-py-import", tmp_path / "m.onnx")
    assert done.returncode == 1
    flags, sizes = re.search("with (.*), or", done.stderr)[1], iter("2452")
    flags = shlex.split(re.sub("SIZE", lambda _: next(sizes), flags))
    done = command("tosa-py-import", tmp_path / "m.onnx", *flags)
    assert "-> tensor<2x3x4x5xf32>" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--shape 0=1x?", "is not INPUT=SHAPE"), ("--shape 0=1 --shape 0=2", "two different values")],
)
def test_wrong_flags(flags, message):
    done = command("tosa-py-import", "m.onnx", *flags.split())
    assert done.returncode == 1
    assert message in done.stderr
