"""Real networks lose their waste, and keep their results."""

import json

import numpy as np
import pytest

import tosa_py
from support import MODELS, command, op_counts, results_of
from support.inspecting import traffic, walk

pytestmark = [pytest.mark.models, pytest.mark.parametrize("fast_math", [False, True])]
SMALL = MODELS.parent / "npu"
NETWORKS = ("vit", "bert", "llama", "conformer", "unet", "yolo", "espcn", "gru", "mbv3", "normnet")


def simplified(name, fast_math):
    before, after = (tosa_py.read_module(SMALL / f"{name}.mlirbc") for _ in range(2))
    tosa_py.run(after, tosa_py.Simplify(fast_math=fast_math))
    (again,) = tosa_py.run(after, tosa_py.Simplify(fast_math=fast_math)).reports
    assert not any(again.statistics.values())
    return before, after


@pytest.mark.parametrize("name", NETWORKS)
def test_a_float_network(name, fast_math):
    before, after = simplified(f"{name}_f32", fast_math)
    ops = walk(after.operation)
    constants = {op.result for op in ops if op.name.endswith(("const", "const_shape", "constant"))}
    assert [op.name for op in ops if op.operands and constants.issuperset(op.operands)] == []
    assert op_counts(after)["tosa.gather"] == (name == "bert")
    with np.load(SMALL / f"{name}.io.npz") as stored:
        actual, expected = results_of(after, [stored["input0"]])[0], stored["output0"]
    assert np.abs(actual - expected).max() <= 2e-6 * np.abs(expected).max()
    for module in (before, after):
        tosa_py.run(module, "tosa-minimize-transposes")
    assert traffic(after).bytes <= traffic(before).bytes


@pytest.mark.parametrize("name", ["vit_qdq", "llama_qdqall", "normnet_qdq", "espcn_qdqall"])
def test_a_quantized_network_keeps_its_weights_narrow(name, fast_math, tmp_path):
    sizes = []
    for module in simplified(name, fast_math):
        tosa_py.write_module(module, path := tmp_path / "net.mlirbc")
        sizes.append(json.loads(command("tosa-py-stats", path, "--json").stdout)[0]["weight_bytes"])
    assert sizes[1] <= sizes[0] + 4096
