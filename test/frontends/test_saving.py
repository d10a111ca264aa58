"""`write_module`."""

import numpy as np
import pytest

import tosa_py
from support import parse, results_of

WIDE = """
func.func @main(%x: tensor<3xi64>) -> tensor<3xf32> {
  %two = arith.constant dense<2> : tensor<3xi64>
  %sum = tosa.add %x, %two : (tensor<3xi64>, tensor<3xi64>) -> tensor<3xi64>
  %y = tosa.cast %sum : (tensor<3xi64>) -> tensor<3xf32> loc("net.py":7:0)
  return %y : tensor<3xf32>
}
"""


@pytest.mark.parametrize(
    ("suffix", "mark"), [(".mlir", b'"net.py":7'), (".mlirbc", b"ML\xefR"), (".tosa", b"\0TOSA")]
)
def test_each_format_reads_back(suffix, mark, tmp_path):
    module, path = parse(WIDE), tmp_path / f"net{suffix}"
    before = str(module)
    tosa_py.write_module(module, path)
    assert str(module) == before
    assert mark in path.read_bytes()
    assert results_of(tosa_py.read_module(path), [np.arange(3)])[0].tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("name", "message"), [("net.onnx", "end the name in .mlir"), ("net.tosa", "cannot hold 'math")]
)
def test_a_failure_keeps_the_old_file(name, message, tmp_path):
    module = parse(WIDE.replace("return %y", "%z = math.erf %y : tensor<3xf32>\nreturn %z"))
    (tmp_path / name).write_text("old")
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.write_module(module, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_flatbuffer_with_a_large_mask_reads_back(tmp_path):
    mask = np.arange(203) % 3 == 0
    module = parse(f"""
        func.func @main(%x: tensor<203xi1>) -> tensor<203xi1> {{
          %mask = arith.constant dense<{str(mask.tolist()).lower()}> : tensor<203xi1>
          %y = tosa.logical_and %x, %mask : (tensor<203xi1>, tensor<203xi1>) -> tensor<203xi1>
          return %y : tensor<203xi1>
        }}""")
    tosa_py.write_module(module, tmp_path / "net.tosa")
    (result,) = results_of(tosa_py.read_module(tmp_path / "net.tosa"), [np.ones(203, bool)])
    assert result.tolist() == mask.tolist()
