"""Real networks lose their waste, and keep their results and the layers that analyses find."""

import numpy as np
import pytest

import tosa_py
from support import MODELS, op_counts, results_of
from tosa_py.analysis.constants import constant_values
from tosa_py.analysis.norms import find_norms
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.softmax import find_softmaxes
from tosa_py.ir.graph import functions, producer, walk
from tosa_py.tools.stats.driver import measure

pytestmark = [pytest.mark.models, pytest.mark.parametrize("fast_math", [False, True])]
SMALL = MODELS.parent / "npu"
NETWORKS = ("vit", "bert", "llama", "conformer", "unet", "yolo", "espcn", "gru", "mbv3", "normnet")


def layers(module):
    (function,) = functions(module.operation)
    qdq = recognize(function)
    softmaxes = [each for each in find_softmaxes(function).values() if not each.zeroes_masked_rows]
    return list(map(len, (softmaxes, find_norms(function, qdq), qdq.quantizes, qdq.dequantizes)))


def simplified(name, fast_math):
    before, after = (tosa_py.read_module(SMALL / f"{name}.mlirbc") for _ in range(2))
    tosa_py.run(after, tosa_py.Simplify(fast_math=fast_math))
    assert layers(after) == layers(before)
    (again,) = tosa_py.run(after, tosa_py.Simplify(fast_math=fast_math)).reports
    assert not any(again.statistics.values())
    return before, after


@pytest.mark.parametrize("name", NETWORKS)
def test_a_float_network(name, fast_math):
    before, after = simplified(f"{name}_f32", fast_math)
    constants = constant_values(walk(after.operation))
    assert {producer(value).name for value in constants} <= {
        *("tosa.const", "tosa.const_shape", "arith.constant")
    }
    assert op_counts(after)["tosa.gather"] == (name == "bert")
    with np.load(SMALL / f"{name}.io.npz") as stored:
        actual, expected = results_of(after, [stored["input0"]])[0], stored["output0"]
    assert np.abs(actual - expected).max() <= 2e-6 * np.abs(expected).max()
    for module in (before, after):
        tosa_py.run(module, "tosa-minimize-transposes")
    moved = [measure(module.operation)["transpose_bytes"] for module in (before, after)]
    assert moved[1] <= moved[0]


@pytest.mark.parametrize("name", ["vit_qdq", "llama_qdqall", "normnet_qdq", "espcn_qdqall"])
def test_a_quantized_network_keeps_its_weights_narrow(name, fast_math):
    before, after = (
        measure(each.operation)["weight_bytes"] for each in simplified(name, fast_math)
    )
    assert after <= before + 4096
