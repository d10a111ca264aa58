"""Files from and for torch-mlir, IREE and Arm's tools."""

import importlib.util
import io
import re

import pytest
from mlir.dialects import tosa

from support import assert_same_results, command, op_counts, parse
from support.inspecting import flatbuffer
from support.spellings import INPUTS, NEWER_TOOLS, generic, run_tool, written_by

EVERY_OP = (INPUTS / "every_op.mlir").read_text()
FORMS = {
    "text": (),
    "text-with-locations": ("--mlir-print-debuginfo",),
    "generic": ("--mlir-print-op-generic",),
    "bytecode": ("--emit-bytecode",),
}
SMALL = """
func.func @main(%x: tensor<2x3x4xf32>) -> tensor<4x1x3xf32> {
  %w = "tosa.const"() <{values = dense_resource<w> : tensor<1x2x1xf32>}> : () -> tensor<1x2x1xf32>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.sub %0, %w : (tensor<4x2x3xf32>, tensor<1x2x1xf32>) -> tensor<4x2x3xf32>
  %2 = tosa.reduce_max %1 {axis = 1 : i32} : (tensor<4x2x3xf32>) -> tensor<4x1x3xf32>
  return %2 : tensor<4x1x3xf32>
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F00000040" } } #-}
"""


@pytest.fixture(scope="module")
def every_op():
    return generic(parse(EVERY_OP))


@pytest.fixture
def nothing_installed(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)


def test_the_sample_has_every_op():
    names = {getattr(each, "OPERATION_NAME", "") for each in vars(tosa).values()}
    assert {name for name in names if name} - set(op_counts(parse(EVERY_OP))) == set()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_reads_every_op(read, every_op, tool, form):
    assert generic(read(written_by(tool, every_op.encode(), *FORMS[form]))) == every_op


@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_generic_output_suits_every_tool(every_op, tool):
    ours = command("tosa-py-opt", "--mlir-print-op-generic", input=EVERY_OP).stdout
    theirs = written_by(tool, ours.encode(), "--mlir-print-op-generic")
    assert theirs.decode().strip() == every_op.strip()


@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_bytecode_output_suits_every_tool_without_variables(tool):
    module = parse(re.sub(r".*(tosa.variable|@state).*", "", EVERY_OP))
    module.operation.write_bytecode(file := io.BytesIO())
    theirs = written_by(tool, file.getvalue(), "--mlir-print-op-generic")
    assert theirs.decode().strip() == generic(module).strip()


@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_plain_output_suits_torch_mlir_alone(tool):
    done = run_tool(tool, str(parse(SMALL)).encode())
    assert (done.returncode == 0) == (tool == "torch-mlir-opt")


@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_bytecode_with_variables_suits_torch_mlir_alone(tool):
    module = parse(EVERY_OP)
    module.operation.write_bytecode(file := io.BytesIO())
    assert (run_tool(tool, file.getvalue()).returncode == 0) == (tool == "torch-mlir-opt")


@pytest.mark.parametrize("tool", NEWER_TOOLS)
def test_early_bytecode_suits_every_tool(every_op, tool):
    flags = ("--emit-bytecode", "--emit-bytecode-version=4")
    ours = command("tosa-py-opt", INPUTS / "every_op.mlir", *flags, text=False).stdout
    assert written_by(tool, ours, "--mlir-print-op-generic").decode().strip() == every_op.strip()


def test_a_variable_reaches_the_flatbuffer(read):
    module = parse("""
    tosa.variable @v = dense<1.0> : tensor<2xf32>
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      tosa.variable_write @v, %x : tensor<2xf32>
      %0 = tosa.variable_read @v : tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    counts = op_counts(read(flatbuffer(module.operation), "model.tosa"))
    assert (counts["tosa.variable_write"], counts["tosa.variable_read"]) == (1, 1)


def test_large_scatter_indices_need_no_tool(read, request):
    indices, values = "tensor<1x2000xi32>", "tensor<1x2000x1xf32>"
    text = f"""func.func @main(%x: {values}) {{
      %i = "tosa.const"() <{{values = dense<{[list(range(2000))]}> : {indices}}}> : () -> {indices}
      %0 = tosa.scatter %x, %i, %x : ({values}, {indices}, {values}) -> {values}
      return
    }}"""
    data = written_by("torch-mlir-opt", text.encode(), "--emit-bytecode")
    request.getfixturevalue("nothing_installed")
    assert op_counts(read(data))["tosa.scatter"] == 1


def test_irees_bytecode_needs_iree_alone(read, monkeypatch):
    data = written_by("iree-opt", generic(parse(SMALL)).encode(), "--emit-bytecode")
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == "iree" and find(name))
    assert generic(read(data)) == generic(parse(SMALL))


def test_flatbuffer_round_trip(read):
    before = parse(SMALL)
    after = read(flatbuffer(before.operation), "model.tosa")
    assert op_counts(after)["tosa.transpose"] == 1
    assert_same_results(before, after)


def test_damaged_flatbuffer(refusal):
    module = parse(SMALL)
    assert "no installed tool can read" in refusal(flatbuffer(module.operation)[:200])


def test_flatbuffer_says_what_to_install(refusal, nothing_installed):
    assert "pip install tosa-tools" in refusal(b"\x10\0\0\0TOSA" + bytes(20))


def test_arms_bytecode_says_what_to_install(refusal, request):
    data = written_by("tosa-opt", generic(parse(SMALL)).encode(), "--emit-bytecode")
    request.getfixturevalue("nothing_installed")
    assert re.search("from MLIR24.*pip install tosa-tools", refusal(data))


def test_torch_mlirs_bytecode_needs_no_tool(read, request):
    data = written_by("torch-mlir-opt", SMALL.encode(), "--emit-bytecode")
    request.getfixturevalue("nothing_installed")
    assert generic(read(data)) == generic(parse(SMALL))


def test_torch_dialect_bytecode_is_named(refusal):
    data = written_by("torch-mlir-opt", b"%0 = torch.constant.int 1", "--emit-bytecode")
    assert "in the torch dialect" in refusal(data)


def test_locations_are_in_the_users_text(read):
    t = "tensor<2x2xf32>"
    line = f"  %0 = tosa.transpose %x perms([1, 0]) : ({t}) -> {t} %1 = tosa.abs %0 : ({t}) -> {t}"
    module = read(f"func.func @f(%x: {t}) {{\n{line}\n  return\n}}")
    _, second, _ = module.body.operations[0].regions[0].blocks[0].operations
    assert str(second.location).endswith(f'input.mlir":2:{line.index("tosa.abs") + 1})')
