"""Small networks of every kind, from their float exports through Vela."""

import csv

import numpy as np
import pytest

import tosa_py
from support import MODELS, load_model, model_io, results_of
from support.vela import ACCELERATORS, cycles, on_chip

pytestmark = pytest.mark.models
NETWORKS = MODELS.parent / "npu"
# Cycles on an ethos-u85-256, and the signal-to-noise ratio in dB. Neither may get worse.
RECORD = {
    "autoencoder": (63_530, 32.1),
    "bert": (25_761, 32.9),
    "conformer": (44_918, 32.5),
    "espcn": (43_417, 30.9),
    "gru": (14_710, 34.9),
    "llama": (38_865, 36.3),
    "lstm": (25_273, 39.5),
    "mbv3": (59_385, 25.8),
    "normnet": (26_046, 32.9),
    "resnext": (45_546, 44.0),
    "tcresnet": (29_695, 33.8),
    "unet": (48_598, 43.7),
    "vit": (56_041, 39.8),
    "yolo": (60_841, 33.5),
}
# Cycles on an ethos-u55-128, which leaves BERT's embedding to the CPU.
U55_CYCLES = {
    "autoencoder": 210_800,
    "conformer": 146_390,
    "espcn": 133_038,
    "gru": 28_456,
    "llama": 158_200,
    "lstm": 31_984,
    "mbv3": 142_156,
    "normnet": 70_265,
    "resnext": 88_247,
    "tcresnet": 65_315,
    "unet": 138_297,
    "vit": 186_382,
    "yolo": 181_280,
}


def prepared(name, kind, target, **options):
    module = tosa_py.read_module(NETWORKS / f"{name}_{kind}.mlirbc")
    samples = None if kind == "qdqall" else NETWORKS / f"{name}.calibration.npz"
    tosa_py.run(
        module,
        tosa_py.Prepare(
            target=target, integer_io=True, strict=True, calibration=samples, **options
        ),
    )
    return module


def ratio_of(name, module):
    """The worst of the results, on an input that calibration did not see."""
    with np.load(NETWORKS / f"{name}.io.npz") as arrays:
        results = results_of(module, [arrays["input0"]])
        pairs = [(arrays[f"output{i}"].astype(float), each) for i, each in enumerate(results)]
    return min(10 * np.log10(np.sum(a**2) / np.sum((a - b) ** 2)) for a, b in pairs)


def executorch():
    with open(NETWORKS / "executorch.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["device"] == "ethos-u85-256"]
    return {row["model"]: row for row in rows if row["model"] in RECORD and not row["cpu_ops"]}


@pytest.mark.parametrize("name", RECORD)
def test_cycles_and_accuracy_hold(name):
    module = prepared(name, "f32", "ethos-u85")
    most, ratio = RECORD[name]
    assert cycles(module, "ethos-u85-256") <= most
    # Another CPU sums the calibration run in another order, which can move a scale.
    assert ratio_of(name, module) >= ratio - 1


def test_record_beats_executorch():
    peer = executorch()
    shares = [RECORD[name][0] / float(row["cycles"]) for name, row in peer.items()]
    gains = [RECORD[name][1] - float(row["snr_db"]) for name, row in peer.items()]
    assert len(peer) == 12
    assert np.exp(np.mean(np.log(shares))) <= 0.85
    assert max(shares) <= 1.02
    assert np.mean(gains) >= 0
    assert min(gains) >= -3


@pytest.mark.parametrize("name", RECORD)
def test_u55(name):
    module = prepared(name, "f32", "ethos-u55", partition=name == "bert")
    assert ratio_of(name, module) >= RECORD[name][1] - 4
    if name != "bert":
        assert cycles(module, "ethos-u55-128") <= U55_CYCLES[name]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("name", RECORD)
def test_the_stream_gives_what_the_tosa_gives(name, bits):
    for target in ["ethos-u85"] if name == "bert" else ["ethos-u55", "ethos-u85"]:
        module = prepared(name, "f32", target, activation_bits=bits)
        with np.load(NETWORKS / f"{name}.io.npz") as arrays:
            comparison = on_chip(module, module, ACCELERATORS[target], inputs=[arrays["input0"]])
        assert comparison, comparison
        assert "departs" not in str(comparison)


@pytest.mark.parametrize("name", RECORD)
def test_exports_that_have_quantizes(name):
    has_more = (NETWORKS / f"{name}_qdqall.mlirbc").exists()
    for kind in ("qdq", "qdqall") if has_more else ("qdq",):
        module = prepared(name, kind, "ethos-u85")
        assert cycles(module, "ethos-u85-256") > 0
        assert ratio_of(name, module) >= 15


@pytest.mark.parametrize("name", RECORD)
def test_preparing_again_costs_nothing(name):
    for target in ["ethos-u85"] if name == "bert" else ["ethos-u55", "ethos-u85"]:
        module, chip = prepared(name, "f32", target), ACCELERATORS[target]
        once = cycles(module, chip)
        tosa_py.run(module, [tosa_py.Simplify(), tosa_py.Prepare(target=target)])
        assert cycles(module, chip) <= 1.02 * once


@pytest.mark.parametrize("name", ["deit_tiny", "deit_tiny_qdq_pt2e16"])
def test_vision_transformer_compiles_whole(name):
    module, samples = load_model(name), None if "qdq" in name else [model_io(name)[0]]
    tosa_py.run(
        module,
        tosa_py.Prepare(target="ethos-u85", integer_io=True, strict=True, calibration=samples),
    )
    assert cycles(module, "ethos-u85-256") > 0
