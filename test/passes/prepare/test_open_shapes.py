"""`--tosa-prepare` on a function with open sizes."""

import numpy as np
import pytest

from support import parse, results_of, transformed
from tosa_py import Prepare, TosaPyError

TANH = """func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = tosa.tanh %x : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}"""
ROWS = np.random.default_rng(0).standard_normal((4, 1, 8), np.float32)


def test_an_npu_gets_the_shapes_of_the_samples():
    module = transformed(TANH, Prepare("ethos-u85", integer_io=True, calibration=iter(ROWS)))
    assert "?" not in str(module)
    assert "%arg0: tensor<1x8xi8>" in str(module)
    np.testing.assert_allclose(results_of(module, [ROWS[0]])[0], np.tanh(ROWS[0]), atol=0.03)


def test_a_size_in_which_the_samples_differ_is_refused_for_an_npu():
    samples = [ROWS[0], ROWS[1][:, :5]]
    with pytest.raises(TosaPyError, match="--tosa-fix-shapes"):
        transformed(TANH, Prepare("ethos-u85", integer_io=True, calibration=samples))


def test_a_cpu_keeps_them_open():
    assert "%arg0: tensor<?x?xf32>" in str(transformed(TANH, Prepare("host", calibration=ROWS)))


def test_a_static_argument_settles_the_result_without_samples():
    text = TANH.replace("%x: tensor<?x?", "%x: tensor<1x8").replace("(tensor<?x?", "(tensor<1x8")
    assert "?" in str(parse(text))
    assert "?" not in str(transformed(text, Prepare("tosa-1.0")))
