"""`tosa_py.compile` as users meet it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tosa_py
from fuzz.graphs import random_module
from fuzz.inputs import inputs_for
from support import ROOT, command, parse, results_of, transformed
from support.kernel_layers import Layers
from support.single_ops import Constant, Dynamic, single_op


def function(arguments, body, result):
    return parse(
        f"func.func @main({arguments}) -> {result} {{ %y = {body}\n return %y : {result} }}"
    )


def absolute(type_):
    return function(f"%x: {type_}", f"tosa.abs %x : ({type_}) -> {type_}", type_)


def convolution():
    layers = Layers(5)
    return layers.text(layers.layer("winograd")), layers.inputs


def test_the_module_and_earlier_results_stay():
    text, inputs = convolution()
    module = parse(text)
    before = str(module)
    compiled = tosa_py.compile(module)
    first = compiled(*inputs)
    kept = first.copy()
    assert not np.array_equal(compiled(*(each // 2 for each in inputs)), kept)
    assert np.array_equal(first, kept)
    assert str(module) == before


def test_calls_from_several_threads():
    compiled = tosa_py.compile(absolute("tensor<300000xi32>"), threads=3)
    inputs = [np.arange(300000, dtype=np.int32) * -index for index in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(compiled, inputs), strict=True):
            assert np.array_equal(y, -x)


def test_dynamic_shapes_and_strided_arrays():
    compiled = tosa_py.compile(absolute("tensor<?x3xf32>"))
    for rows in (1, 50, 1):
        x = np.arange(-3.0 * rows, 0, dtype=np.float32).reshape(3, rows).T
        assert np.array_equal(compiled(x), -x)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "takes 1 array"),
        ([np.zeros((2, 3))], "pass an array of float32, not of float64"),
        ([np.zeros((2, 3), ">f4")], "pass an array of float32"),
        ([np.zeros((3, 2), np.float32)], r"the array has shape \(3, 2\)"),
        ([np.zeros(6, np.float32)], r"the array has shape \(6,\)"),
        ([np.zeros((0, 3), np.float32)], "no empty tensors"),
        ([[1.0]], "not a list"),
    ],
)
def test_wrong_inputs(inputs, message):
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.compile(absolute("tensor<?x3xf32>"))(*inputs)


def test_dynamic_shapes_that_do_not_fit_each_other():
    type_ = "tensor<?xi32>"
    module = function(
        f"%a: {type_}, %b: {type_}", f"tosa.add %a, %b : ({type_}, {type_}) -> {type_}", type_
    )
    with pytest.raises(tosa_py.TosaPyError):
        tosa_py.compile(module)(np.zeros(400, np.int32), np.zeros(3, np.int32))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "threads must be"),
        ({"target": "ethos-u55"}, "no CPU"),
        ({"function": "other"}, "no function @other"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.compile(absolute("tensor<3xf32>"), **options)


def test_an_op_that_nothing_lowers():
    custom = 'tosa.custom %x {operator_name = "f", domain_name = "d", implementation_attrs = ""}'
    module = function(
        "%x: tensor<2xf32>", f"{custom} : (tensor<2xf32>) -> tensor<2xf32>", "tensor<2xf32>"
    )
    with pytest.raises(tosa_py.TosaPyError, match=r"tosa\.custom"):
        tosa_py.compile(module)


# Between them: booleans, control flow, variables, small floats, scatters and 16-bit convolutions.
@pytest.mark.parametrize("seed", [4, 10, 20, 25, 26, 35, 52, 69, 70, 222, 224, 286])
def test_random_modules(seed):
    module = parse(random_module(seed))
    inputs = inputs_for(module)
    actual = tosa_py.compile(module, function="main")(*inputs)
    expected = results_of(module, inputs, function="main")
    for one, other in zip(actual if len(expected) > 1 else [actual], expected, strict=True):
        assert one.dtype == other.dtype
        slack = 0 if one.dtype.kind in "iub" else 1e-4 if one.itemsize > 2 else 3e-2
        np.testing.assert_allclose(one.astype(float), other.astype(float), slack, slack)


def test_the_check_runs_the_second_module_on_the_jit(tmp_path):
    text, _ = convolution()
    (tmp_path / "a.mlir").write_text(text)
    plain = "tosa-x86-kernels{target=x86-avx-vnni intrinsics=false}"
    (tmp_path / "b.mlir").write_text(str(transformed(text, plain)))
    (tmp_path / "c.mlir").write_text(text.replace(" 127,", " -5,"))
    for other, status in (("b.mlir", 0), ("c.mlir", 1)):
        done = command(
            "tosa-py-check", "a.mlir", other, "--runner=jit", "--samples=1", cwd=tmp_path
        )
        assert (done.returncode, done.stderr) == (status, "")


def test_the_example_of_the_manual(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec((ROOT / "docs/cpu.md").read_text().split("```python\n")[1].split("```")[0], names)
    (expected,) = results_of(names["module"], [names["image"]])
    np.testing.assert_allclose(names["scores"], expected, rtol=1e-4, atol=1e-5)


AFTER_AN_IMPORT = """
import sys, numpy as np, tosa_py
{first}
module = tosa_py.read_module(sys.argv[1])
print(tosa_py.compile(module)(np.float32([0, 1])).round(3))
"""


@pytest.mark.parametrize(
    ("first", "warns"),
    [
        ("import torch_mlir.ir", True),
        ("import mlir.ir, torch_mlir.ir", False),
        ("import torch; tosa_py.from_torch(torch.nn.ReLU(), torch.ones(1))", False),
    ],
)
def test_library_calls_are_right_beside_torch_mlir(first, warns, tmp_path):
    type_, path = "tensor<2xf32>", tmp_path / "exp.mlir"
    path.write_text(str(function(f"%x: {type_}", f"tosa.exp %x : ({type_}) -> {type_}", type_)))
    script = AFTER_AN_IMPORT.format(first=first)
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert done.stdout == "[1.    2.718]\n", done.stderr
    assert ("TosaPyWarning: @main runs on numpy" in done.stderr) == warns


def test_a_convolution_with_a_dynamic_bias_keeps_its_place_among_kernels():
    x, zero = np.float32([[[[2]]]]), Constant("1xf32", "0.0")
    window = """pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>,
                dilation = array<i64: 1, 1>, acc_type = f32"""
    module = single_op("conv2d", [x, x, Dynamic(x.ravel()), zero, zero], "1x1x1x1xf32", window)
    tosa_py.run(module, "tosa-x86-kernels")
    assert tosa_py.compile(module)(x, x, x.ravel()).item() == 6
