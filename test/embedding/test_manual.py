"""The manual's code for plugins and for OpenVINO runs as it is written."""

import re
import subprocess
import sys

import numpy as np
import onnx

from support import ROOT, command
from support.onnx_models import model_of

CUSTOM = """!t = tensor<4x8xf32>
func.func @main(%x: !t) -> !t {
  %0 = tosa.custom %x {domain_name = "acme", operator_name = "tanh", implementation_attrs = ""}
    : (!t) -> !t
  return %0 : !t
}"""


def python_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_an_own_op_is_calibrated_and_runs_on_an_npu(tmp_path):
    plugin = "".join(each for each in python_in("embedding.md") if "acme.tanh" in each)
    (tmp_path / "acme.py").write_text(plugin)
    (tmp_path / "in.mlir").write_text(CUSTOM)
    np.savez(tmp_path / "samples.npz", input0=np.linspace(-3, 3, 256, dtype="f").reshape(8, 4, 8))
    prepare = "--tosa-prepare=target=ethos-u55 integer-io=true calibration=samples.npz"
    for words in (
        ("tosa-py-opt", "in.mlir", prepare, "-o", "out.mlir"),
        ("tosa-py-check", "in.mlir", "out.mlir", "--min-snr=30"),
    ):
        done = command(*words, "--load-pass-plugin=acme.py", cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr


def test_openvino_takes_the_outcome(tmp_path):
    body = "q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z) y = Relu(r)"
    model = model_of(body, "float[1, 2] x", "float[1, 2] y", s=np.float32(0.5), z=np.int8(0))
    onnx.save(model, tmp_path / "model.onnx")
    # Without these modules, importing openvino sends no usage event.
    script = f"""import sys, numpy
sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
{python_in("qdq.md")[0]}
print(outcome, network(numpy.float32([[-1, 1.5]]))[0].tolist())"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert re.fullmatch(r"(own|compiler) \[\[0.0, 1.5\]\]\n", printed)
