"""What the check of an import must let pass. test/internals plants the faults it must catch."""

import numpy as np
import onnx
import pytest

import tosa_py
from support import command
from support.onnx_models import model_of, normal
from tosa_py import TosaPyWarning


@pytest.mark.parametrize("zero_point", [np.int8(3), np.uint8(131)])
def test_ties_that_fall_the_other_way_are_no_fault(zero_point):
    """A product with 1 / scale and a quotient round differently, and the argmax amplifies that."""
    body = """a = QuantizeLinear(x, fine, z) b = DequantizeLinear(a, fine, z)
        c = QuantizeLinear(b, coarse, z) d = DequantizeLinear(c, coarse, z)
        e = MatMul(d, w) y = ArgMax<axis = 1>(e)"""
    weights = {"fine": np.float32(0.03), "coarse": np.float32(0.06), "z": zero_point}
    tosa_py.from_onnx(model_of(body, "float[500, 16] x", "int64[] y", w=normal(16, 9), **weights))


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
