"""Real exports: each region, whole outputs, and Arm's Vela compiler."""

import re

import numpy as np
import pytest

import tosa_py
from support import command, load_model, model_io, model_names, results_of
from support.inspecting import functions
from support.regions import assert_within_steps, region_differences

SMALL = model_names("small_cnn_qdq_*")
LARGE = [*model_names("squeezenet*_qdq_*"), *model_names("mobilenet_v2_qdq_*")]


@pytest.mark.parametrize("name", [*SMALL, *LARGE, *model_names("resnet18_qdq_pt2e16")])
def test_each_region_is_within_its_steps(name):
    assert_within_steps(region_differences(load_model(name), [model_io(name)[0]]))


@pytest.mark.parametrize(
    "name", [*model_names("small_cnn_qdq_*8*"), *LARGE, *model_names("resnet18_qdq_pt2e8pc")]
)
def test_whole_output(name):
    module, inputs = load_model(name), [model_io(name)[0]]
    expected = results_of(module, inputs)[0].ravel()
    tosa_py.run(module, "tosa-prepare{target=ethos-u85 integer-io permute-signature strict}")
    actual = results_of(module, inputs)[0].ravel()
    if name.startswith("mobilenet"):
        assert expected @ actual >= 0.95 * np.linalg.norm(expected) * np.linalg.norm(actual)
    else:
        (recorded,) = functions(module.operation)[0].attributes["res_attrs"]
        assert np.abs(expected - actual).max() <= 8.01 * recorded["tosa_py.scale"].value


def vela_summary(name, folder, options):
    tosa_py.write_module(load_model(name), folder / "model.mlirbc")
    flags = (f"--tosa-prepare=target=ethos-u85 integer-io=true {options}", "--emit-tosa")
    prepared = command("tosa-py-opt", "model.mlirbc", *flags, "-o", "m.tosa", cwd=folder)
    assert prepared.returncode == 0
    assert all("does not record" in line for line in prepared.stderr.splitlines())
    compiled = command("vela", "m.tosa", "--accelerator-config", "ethos-u85-256", cwd=folder)
    assert re.search(r"NPU operators = \d+ \(100\.0%\)", compiled.stdout), compiled
    header, row = next(folder.glob("output/m_summary_*.csv")).read_text().splitlines()
    return dict(zip(header.split(","), row.split(","), strict=True))


@pytest.mark.parametrize("name", SMALL)
def test_vela_puts_every_op_on_the_npu(name, tmp_path):
    assert float(vela_summary(name, tmp_path, "")["cycles_total"]) > 0


@pytest.mark.models
@pytest.mark.parametrize(
    ("name", "most"), [("resnet18_qdq_pt2e8", 11.7e6), ("mobilenet_v2_qdq_pt2e8", 7.7e6)]
)
def test_cycles(name, most, tmp_path):
    assert float(vela_summary(name, tmp_path, "permute-signature")["cycles_total"]) <= most
