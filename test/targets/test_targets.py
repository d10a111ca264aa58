"""Target files, inheritance, and the capabilities that are asked of the machine."""

import os
import subprocess
import sys

import pytest

from support import parse
from support.inspecting import target
from support.processes import isolated
from tosa_py import TosaPyError, register_target, run


@isolated
def test_a_file_inherits_from_a_file_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text('parent = "ethos-u55"\n[capabilities]\nx-lanes = 8')
    content = b'\xef\xbb\xbfparent = "base.toml"\r\n[capabilities]\r\nstrips-qdq = "unknown"\r\n'
    (tmp_path / "board.toml").write_bytes(content)
    board = register_target(tmp_path / "board.toml")
    assert board.lineage == ("board", "base", "ethos-u55", "tosa-1.0", "generic")
    assert board.device == "npu"
    assert board.capability("x-lanes") == (8, "stated by target base")
    assert board.capability("strips-qdq").value is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\nnew = 1", "t.toml:1:1: error: this target has format 2"),
        ('\ndevise = "npu"', "t.toml:2:1: .* the keys are format, name, parent, device"),
        ('device = "tpu"', 'one of "cpu", "npu", "gpu", "generic", not .tpu.'),
        ("[capabilities]\nstrips-qdq = 1", 'takes true, false or "unknown"'),
        ("[capabilities]\ninput-channel-multiple = 0", "from 1 to 4096"),
        ('[capabilities]\ncpu-features = ["sse2", "avx512vnni"]', '"avx512_vnni", not'),
        ('parent = "u55"', "the targets are ethos-u55, ethos-u65"),
        ('parent = "t.toml"', "inherit from itself"),
        ('parent = "gone.toml"', "cannot read target file"),
        ("name = ", "invalid TOML"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 70000, "at most 65,536 bytes", id="large"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, text, message):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(TosaPyError, match=message):
        register_target(tmp_path / "t.toml")


@isolated
def test_a_registered_target_says_what_it_runs():
    runs = {"supported-ops": ["tosa.reduce_max"]}
    register_target({"name": "mine", "parent": "ethos-u55", "runs": runs})
    with pytest.raises(TosaPyError, match="exists already"):
        register_target({"name": "mine"})
    module = parse("""func.func @f(%x: tensor<4xi32>) {
      %a = tosa.reduce_max %x {axis = 0 : i32} : (tensor<4xi32>) -> tensor<1xi32>
      %b = tosa.cast %x : (tensor<4xi32>) -> tensor<4xf32>
      %c = arith.addi %x, %x : tensor<4xi32>
      return
    }""")
    reasons = {
        name: "\n".join(
            map(str, run(module, f"tosa-report-unsupported{{target={name}}}").reports[0].messages)
        )
        for name in ("ethos-u55", "mine")
    }
    assert "ethos-u55 has no tosa.reduce_max on i32" in reasons["ethos-u55"]
    assert "ethos-u55 has no f32" in reasons["ethos-u55"]
    assert "ethos-u55 runs no ops of the arith dialect" in reasons["ethos-u55"]
    assert "func.return" not in reasons["ethos-u55"]
    assert "reduce_max" not in reasons["mine"]


def test_the_real_openvino_is_asked_once():
    answer = target("openvino-npu").capability("strips-qdq")
    assert answer.reason.startswith(("OpenVINO finds no NPU", "OpenVINO's NPU"))
    sibling = register_target({"name": "another-openvino-npu", "parent": "openvino-npu"})
    assert sibling.capability("strips-qdq") is answer


ASK = """import tosa_py
answer = tosa_py.register_target({"name": "t", "parent": "openvino-npu"}).capability("strips-qdq")
print(answer.value, answer.reason)
"""
CORE = """class Core:
    available_devices = ["CPU", "NPU.0"]
    def get_property(self, device, name): return {%r: "RW"}
"""


@pytest.mark.parametrize(
    ("package", "value", "reason"),
    [
        (CORE % "NPU_QDQ_OPTIMIZATION", True, "NPU.0 lists"),
        (CORE % "NPU_TURBO", False, "NPU.0 does not list"),
        ("raise ModuleNotFoundError(name='openvino')", None, "not installed"),
        ("raise OSError('no driver')", None, "no driver"),
        ("import os; os._exit(3)", None, "status 3"),
    ],
)
def test_each_answer_of_openvino(tmp_path, monkeypatch, package, value, reason):
    (tmp_path / "openvino.py").write_text(package)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    answer = subprocess.check_output([sys.executable, "-c", ASK], text=True)
    assert answer.startswith(f"{value} ")
    assert reason in answer
