"""Real networks keep the same transposes under every host, and from every tool's text."""

import lzma
import os
import tempfile

import pytest

import tosa_py
from support import MODELS, ROOT
from support.hosts import HOSTS, under_host
from support.inspecting import walk
from support.spellings import NEWER_TOOLS, run_tool

pytestmark = pytest.mark.models

SAMPLE = [
    "mobilevit_xxs",
    "shufflenet_v2_x1_0",
    "decoder_decode",
    "small_cnn_qdq_onnx8",
    "small_cnn_qdq_pt2e16",
    "tflite_kws_int8_dynamic_batch",
]
# Set TOSA_PY_EVERY_MODEL for the whole folder, which takes minutes.
NAMES = sorted(path.name.split(".")[0] for path in MODELS.glob("*.mlirbc.xz"))
NAMES = NAMES if os.environ.get("TOSA_PY_EVERY_MODEL") else SAMPLE


def unpacked(name):
    return lzma.decompress((MODELS / f"{name}.mlirbc.xz").read_bytes())


def transposes_left(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        module = tosa_py.read_module(file.name)
    tosa_py.run(module, "tosa-minimize-transposes")
    left = [op for op in walk(module.operation) if op.name == "tosa.transpose"]
    return [(str(op.result.type), list(op.attributes["perms"])) for op in left]


def test_under_every_host(tmp_path):
    for name in NAMES:
        (tmp_path / name).write_bytes(unpacked(name))
    ours, *others = (
        under_host(host, "model_transposes.py", *NAMES, cwd=tmp_path) for host in HOSTS
    )
    assert len(ours.splitlines()) == len(NAMES) > 0
    assert others == [ours, ours]


@pytest.mark.parametrize("name", NAMES)
def test_from_every_tools_text(name):
    bytecode = unpacked(name)
    expected = transposes_left(bytecode)
    for tool in NEWER_TOOLS:
        # Arm's tool has no `arith`, so it is given those constants as generic ops.
        done = run_tool(tool, bytecode)
        if tool == "tosa-opt" and b"arith" in done.stderr:
            generic = run_tool("iree-opt", bytecode, "--mlir-print-op-generic").stdout
            done = run_tool(tool, generic, "--allow-unregistered-dialect")
        assert done.returncode == 0, done.stderr[:1000]
        assert transposes_left(done.stdout) == expected, tool


def test_the_iree_example(tmp_path):
    (model := tmp_path / "model.mlirbc").write_bytes(unpacked("squeezenet1_1"))
    example, arrays = ROOT / "examples/iree/pytorch_to_iree.py", MODELS / "squeezenet1_1.io.npz"
    assert "with passes" in under_host("torch_mlir", "iree_example.py", example, model, arrays)
