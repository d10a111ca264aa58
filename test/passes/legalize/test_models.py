"""Legalization and batch norm folding on real networks."""

import numpy as np
import pytest

import tosa_py
from support import load_model, model_io, model_names, op_counts, results_of
from support.inspecting import flatbuffer
from support.vela import cycles

VALIDATE = (
    "tosa-attach-target{profiles=pro_int,pro_fp extensions=int16,doubleround},"
    "tosa-validate{strict-op-spec-alignment}"
)


def assert_matches_stored_output(name, module):
    given, expected = model_io(name)
    (actual,) = results_of(module, [given])
    assert np.abs(actual - expected).max() <= 1e-3 * np.abs(expected).max()


@pytest.mark.parametrize(
    "name", model_names("decoder_*") + model_names("lraspp_*") + model_names("mobilevit_*")
)
def test_exports_conform_to_tosa_1_0(name):
    module = load_model(name)
    (report,) = tosa_py.run(module, "tosa-legalize{target=tosa-1.0}").reports
    assert report.statistics["narrow-f64"] + report.statistics["narrow-i64"] > 0
    assert [each for each in report.messages if " is narrowed from " not in each.message] == []
    assert flatbuffer(module.operation)
    assert_matches_stored_output(name, module)
    tosa_py.run(module, VALIDATE)


@pytest.mark.parametrize("name", model_names("tflite_*_int8"))
def test_ethos_u55_runs_all_of_a_tflite_model(name):
    module = load_model(name)
    tosa_py.run(module, "tosa-legalize{target=ethos-u55}")
    assert cycles(module, "ethos-u55-128") > 0
    given, expected = model_io(name)
    np.testing.assert_array_equal(results_of(module, [given])[0], expected)


@pytest.mark.parametrize("name", model_names("resnet18") + model_names("mobilenet_v3_small"))
def test_no_batch_norm_is_left(name):
    module = load_model(name)
    assert op_counts(module)["tosa.rsqrt"]
    tosa_py.run(module, "tosa-fold-batch-norm")
    assert not {"tosa.sub", "tosa.rsqrt"} & set(op_counts(module))
    assert_matches_stored_output(name, module)
