"""Target files, inheritance, and the capabilities that are asked of the machine."""

import subprocess
import sys

import pytest

from support import parse
from support.internals import catalog, load_target, machine, openvino_query
from tosa_py import TosaPyError, register_target, run


def test_a_file_inherits_from_a_file_beside_it(tmp_path):
    (tmp_path / "base.toml").write_text('parent = "ethos-u55"\n[capabilities]\nx-lanes = 8')
    content = b'\xef\xbb\xbfparent = "base.toml"\r\n[capabilities]\r\nstrips-qdq = "unknown"\r\n'
    (tmp_path / "board.toml").write_bytes(content)
    target = load_target(tmp_path / "board.toml")
    assert target.lineage == ("board", "base", "ethos-u55", "tosa-1.0", "generic")
    assert target.device == "npu"
    assert target.capability("x-lanes") == (8, "stated by target base")
    assert target.capability("strips-qdq").value is None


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
        load_target(tmp_path / "t.toml")


def test_a_registered_target_says_what_it_runs(monkeypatch):
    monkeypatch.setattr(catalog, "_registered", {})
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
        target: "\n".join(
            map(str, run(module, f"tosa-report-unsupported{{target={target}}}").reports[0].messages)
        )
        for target in ("ethos-u55", "mine")
    }
    assert "ethos-u55 has no tosa.reduce_max on i32" in reasons["ethos-u55"]
    assert "ethos-u55 has no f32" in reasons["ethos-u55"]
    assert "ethos-u55 runs no ops of the arith dialect" in reasons["ethos-u55"]
    assert "func.return" not in reasons["ethos-u55"]
    assert "reduce_max" not in reasons["mine"]


@pytest.mark.parametrize("flags", ["avx2 avx_vnni", "avx2", ""])
def test_host_reads_the_cpu(tmp_path, monkeypatch, flags):
    if flags:
        (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nflags\t\t: {flags}\n")
    monkeypatch.setattr(machine, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setitem(catalog._QUERIES["host"], "cpu-features", machine.cpu_features.__wrapped__)
    host = load_target("host")
    assert host.lineage == ("host", "generic")
    assert host.capability("cpu-features").value == (tuple(flags.split()) or None)


def test_the_real_openvino_is_asked_once():
    answer = load_target("openvino-npu").capability("strips-qdq")
    assert answer.reason.startswith(("OpenVINO finds no NPU", "OpenVINO's NPU"))
    assert load_target("openvino-npu").capability("strips-qdq") is answer


def test_the_query_never_loads_telemetry():
    command = [sys.executable, "-P", "-v", openvino_query.__file__, *sys.path]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'openvino._pyopenvino'" in imports
    assert "import 'openvino_telemetry" not in imports
    assert "import 'openvino.tools.ovc" not in imports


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
    monkeypatch.syspath_prepend(tmp_path)
    answer = machine.npu_strips_qdq.__wrapped__()
    assert answer.value is value
    assert reason in answer.reason
