import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

import tosa_py
from support import ROOT, assert_same_results, command, functions, parse, walk
from support.device_writer import Writer


def partitioned(text, inputs=None):
    """The ops of each function, without constants."""
    module, partition = parse(text), tosa_py.Partition(target="ethos-u55")
    tosa_py.run(module, [partition, "tosa-report-unsupported{target=ethos-u55 strict}"])
    assert_same_results(parse(text), module, inputs)
    once = str(module)
    tosa_py.run(module, partition)
    assert str(module) == once
    names = [
        [op.name.partition(".")[2] for op in walk(each)[1:-1]]
        for each in functions(module.operation)
    ]
    return [" ".join(name for name in each if "const" not in name) for each in names]


def test_a_path_through_the_host_splits_a_piece():
    w = Writer()
    x, shared = w.cast(w.argument([8]), "i32"), w.random([8], "i32")
    late = w.op("bitwise_xor", [w.op("add", [x, shared], [8]), shared], [8])
    text = w.text(
        w.op("sub", [w.op("maximum", [late, x], [8]), shared], [8]), w.op("abs", [x], [8])
    )
    assert partitioned(text) == ["call bitwise_xor call", "cast add abs", "maximum sub"]


def test_branches_share_their_pieces():
    w = Writer()
    ends = [
        w.op("abs", [w.op("bitwise_not", [w.op("clz", [w.argument([4], "i32")], [4])], [4])], [4])
        for _ in range(2)
    ]
    assert partitioned(w.text(*ends)) == ["call bitwise_not bitwise_not call", "clz clz", "abs abs"]


def test_a_reshape_is_no_piece():
    w = Writer()
    rows = w.gather(w.random([1, 200, 4], "i8"), w.reshape(w.argument([2], "i32"), [1, 2]))
    text = w.text(w.rescale(w.reshape(rows, [8]), "i16", 0))
    assert partitioned(text, [np.array([7, 150], np.int32)]) == [
        "reshape gather call",
        "reshape rescale",
    ]


@pytest.mark.parametrize("element", ["f32", "i64"])
def test_the_host_keeps_the_types_that_the_device_lacks(element):
    w = Writer()
    x = w.cast(w.cast(w.argument([4]), "i32"), element)
    text = w.text(w.op("add", [x, x], [4]))
    assert partitioned(text) == ["call cast add", "cast"]


def test_i48_does_not_cross():
    w = Writer()
    x, weights = w.rescale(w.argument([1, 2, 2, 3]), "i16", 0), w.argument([2, 1, 1, 3])
    text = w.text(w.rescale(w.convolution("conv2d", x, weights, [1, 1], [0] * 4), "i16"))
    assert partitioned(text) == ["call conv2d rescale", "rescale"]


def test_a_region_stays_with_what_it_reads():
    text = """func.func @main(%c: tensor<i1>, %x: tensor<4xi32>) -> tensor<4xi32> {
      %a = tosa.clz %x : (tensor<4xi32>) -> tensor<4xi32>
      %r = "tosa.cond_if"(%c, %a) ({
      ^bb0(%b: tensor<4xi32>):
        %y = tosa.clz %b : (tensor<4xi32>) -> tensor<4xi32>
        tosa.yield %y : tensor<4xi32>
      }, {
      ^bb0(%b: tensor<4xi32>):
        tosa.yield %b : tensor<4xi32>
      }) : (tensor<i1>, tensor<4xi32>) -> tensor<4xi32>
      %s = tosa.add %r, %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
      return %s : tensor<4xi32>
    }"""
    assert partitioned(text) == ["call cond_if clz yield yield call", "clz", "add"]


@pytest.mark.parametrize("flags", [["--emit-tosa"], ["--function=main"], ["--function=other"]])
def test_a_wrong_choice_names_the_pieces(flags):
    example = ROOT / "examples/passes/tosa-partition.mlir"
    done = command("tosa-py-opt", example, "--tosa-partition=target=ethos-u55", *flags)
    assert done.returncode == 1
    assert "main_device_0" in done.stderr


def test_the_manual_runs(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    manual = (ROOT / "docs/partitioning.md").read_text()
    for line in "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)).splitlines():
        name, *arguments = shlex.split(line)
        if name == "python":
            done = subprocess.run(
                [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
            )
        else:
            done = command(name, *arguments, cwd=tmp_path)
        assert done.returncode == 0, (line, done.stderr)
    assert done.stdout in manual
