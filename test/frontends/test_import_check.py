"""The check of an import against its source: what it must catch, and what it must let pass."""

import numpy as np
import onnx
import pytest

import tosa_py
from support import command
from support.onnx_models import model_of, normal, on_cpu
from tosa_py.errors import TosaPyWarning
from tosa_py.frontends.check.closeness import difference
from tosa_py.frontends.onnx import graph


@pytest.fixture
def plant(monkeypatch):
    """Make the importer convert one kind of node by this wrong rule."""
    return lambda kind, rule: monkeypatch.setitem(graph._DECOMPOSITIONS, kind, rule)


def test_a_wrong_conversion_is_an_error_at_its_node(plant):
    plant("Gemm", lambda edit, node: edit.op("MatMul", *node.input))
    body = "a = Tanh(x) [scaled] b = Gemm<alpha = 1.002>(a, w) c = Sigmoid(b) y = Add(c, b)"
    model = model_of(body, "float[4, 4] x", w=normal(4, 4))
    message = r"^<onnx>\(scaled\): error: .* this Gemm gives \S+ where ONNX gives .*check=False"
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(model)
    assert on_cpu(tosa_py.from_onnx(model, check=False), normal(4, 4))[0].shape == (4, 4)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_fault_that_only_large_integers_show(plant, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr("tosa_py.frontends.check.checking._LARGE_BYTES", 0)

    def in_32_bits(edit, node):
        narrow = [edit.cast(each, onnx.TensorProto.INT32) for each in node.input]
        return edit.cast(edit.op("Add", *narrow), onnx.TensorProto.INT64)

    plant("Add", in_32_bits)
    with pytest.raises(tosa_py.TosaPyError, match=r"\(wide\), the import of this Add"):
        tosa_py.from_onnx(model_of("y = Add(x, z)", "int64[8] x, int64[8] z", "int64[] y"))


@pytest.mark.parametrize(
    ("node", "signature", "rule"),
    [
        (
            "ArgMin",
            ("int8[6, 20] x", "int64[] y"),
            lambda edit, x: edit.op("ArgMin", edit.op("Max", x, np.int8(-127))),
        ),
        (
            "ReduceLogSumExp",
            ("double[6] x", "double[] y"),
            lambda edit, x: edit.op("Log", edit.op("ReduceSum", edit.op("Exp", x))),
        ),
    ],
)
def test_a_fault_at_the_ends_of_a_type(plant, node, signature, rule):
    plant(node, lambda edit, node: rule(edit, node.input[0]))
    with pytest.raises(
        tosa_py.TosaPyError, match=rf"\((large|extreme)\), the import of this {node}"
    ):
        tosa_py.from_onnx(model_of(f"y = {node}(x)", *signature))


def test_a_division_is_tried_on_negative_numbers_although_zero_is_rejected(plant):
    plant("Div", lambda edit, node: edit.op("Div", edit.op("Abs", node.input[0]), node.input[1]))
    with pytest.raises(tosa_py.TosaPyError, match="this Div gives"):
        tosa_py.from_onnx(model_of("y = Div(x, z)", "int8[5000] x, int8[5000] z", "int8[] y"))


def test_a_fault_between_quantizes_is_not_taken_for_a_tie(plant):
    plant("Relu", lambda edit, node: edit.op("Abs", *node.input))
    body = """a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) [culprit] c = Relu(b)
        d = QuantizeLinear(c, s, z) y = DequantizeLinear(d, s, z)"""
    with pytest.raises(tosa_py.TosaPyError, match=r"\(culprit\)"):
        tosa_py.from_onnx(model_of(body, s=np.float32(0.03), z=np.uint8(128)))


@pytest.mark.parametrize("zero_point", [np.int8(3), np.uint8(131)])
def test_ties_that_fall_the_other_way_are_no_fault(zero_point):
    """A product with 1 / scale and a quotient round differently, and the argmax amplifies that."""
    body = """a = QuantizeLinear(x, fine, z) b = DequantizeLinear(a, fine, z)
        c = QuantizeLinear(b, coarse, z) d = DequantizeLinear(c, coarse, z)
        e = MatMul(d, w) y = ArgMax<axis = 1>(e)"""
    weights = {"fine": np.float32(0.03), "coarse": np.float32(0.06), "z": zero_point}
    tosa_py.from_onnx(model_of(body, "float[500, 16] x", "int64[] y", w=normal(16, 9), **weights))


def test_a_fault_in_a_weight_is_found_where_it_is_made(plant):
    plant("Sin", lambda edit, node: edit.op("Cos", *node.input))
    body = "[culprit] a = Sin(w) b = Neg(a) y = MatMul(x, b)"
    with pytest.raises(tosa_py.TosaPyError, match=r"\(culprit\)"):
        tosa_py.from_onnx(model_of(body, "float[2, 100] x", w=normal(100, 100)))


def test_a_sum_that_cancels_is_no_fault():
    column = normal(512, 4)
    weights = np.concatenate([column, -column]) * np.float32(100)
    body = "twice = Concat<axis = 1>(x, x) y = MatMul(twice, w)"
    tosa_py.from_onnx(model_of(body, "float[8, 512] x", w=weights))


def never_running():
    body = "zero = Sub(x, x) [always] y = Div(x, zero)"
    return model_of(body, "int32[4] x", "int32[] y")


def test_a_source_that_runs_on_no_input_gets_a_warning():
    with pytest.warns(TosaPyWarning, match="not checked.*'always'.*division by zero"):
        tosa_py.from_onnx(never_running())


def test_the_command_can_skip_the_check(tmp_path):
    onnx.save(never_running(), tmp_path / "m.onnx")
    checked, unchecked = (
        command("tosa-py-import", "m.onnx", *flags, cwd=tmp_path) for flags in ([], ["--no-check"])
    )
    assert checked.stderr.startswith("m.onnx: warning: this import is not checked")
    assert (unchecked.returncode, unchecked.stderr, unchecked.stdout) == (0, "", checked.stdout)


@pytest.mark.parametrize(
    ("expected", "found", "agree"),
    [
        (np.int64([2**60]), np.int64([2**60 + 1]), False),
        (np.uint8([200]), np.int8([-56]), True),
        (np.int32([1]), np.int64([1]), False),
        (np.float32([1, 2]), np.float32([[1, 2]]), False),
        (np.float32([1, np.nan, np.inf]), np.float32([1.00001, np.nan, np.inf]), True),
        (np.float32([1]), np.float32([np.nan]), False),
        (np.float32([1]), np.float32([np.inf]), False),
        (np.float32([-1e9, -1e9, 1]), np.float32([-1e9, -1e9, 1.01]), False),
        (np.float16([1]), np.float16([1.002]), True),
        (np.float64([1]), np.float64([1 + 1e-7]), False),
    ],
)
def test_each_type_has_its_own_tolerance(expected, found, agree):
    assert (difference(expected, found, "the source") is None) == agree
