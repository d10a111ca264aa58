"""`write_module`."""

import numpy as np
import pytest

import tosa_py
from support import command, parse, results_of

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


def unary(name, element, result=None):
    types = f"tensor<2x{element}>", f"tensor<2x{result or element}>"
    return f"""func.func @main(%x: {types[0]}) -> {types[1]} {{
      %y = tosa.{name} %x : ({types[0]}) -> {types[1]}
      return %y : {types[1]}
    }}"""


def test_narrowing_gets_a_warning(tmp_path):
    with pytest.warns(tosa_py.TosaPyWarning, match="narrowed to .tensor<2xf32>"):
        tosa_py.write_module(parse(unary("cast", "f64", "f32")), tmp_path / "net.tosa")


@pytest.mark.parametrize("text", [unary("floor", "f64"), unary("cast", "f64", "i32")])
def test_arithmetic_in_f64_is_refused(text, tmp_path):
    with pytest.raises(tosa_py.TosaPyError, match="a flatbuffer has no f64") as raised:
        tosa_py.write_module(parse(text), tmp_path / "net.tosa")
    done = command("tosa-py-opt", "-o", tmp_path / "net.tosa", input=text)
    assert raised.value.diagnostics[0].message in done.stderr
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])


def test_the_command_writes_the_same_file_and_prints_what_it_lacks(tmp_path):
    marks = (
        "tosa_py.scale = 0.25 : f64, tosa_py.zero_point = -3, tosa_py.permutation = array<i32: 0>"
    )
    text = WIDE.replace("-> tensor<3xf32> {", f"-> (tensor<3xf32> {{{marks}}}) {{", 1)
    with pytest.warns(tosa_py.TosaPyWarning) as caught:
        tosa_py.write_module(parse(text), tmp_path / "api.tosa")
    assert "permutation [0]" in str(caught[-1].message)
    done = command("tosa-py-opt", "-o", tmp_path / "command.TOSA", input=text)
    assert (tmp_path / "command.TOSA").read_bytes()[4:8] == b"TOSA"
    assert len({str(tosa_py.read_module(each)) for each in tmp_path.iterdir()}) == 1
    assert "warning: the type of @main is narrowed" in done.stderr
    assert "output 0 has scale 0.25, zero point -3, permutation [0]" in done.stderr
