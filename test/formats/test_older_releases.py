"""Files of LLVM 19, 20 and 21.

Inputs/llvm20.* and Inputs/llvm21.* are as mlir-opt 20.1.8 and 21.1.8 write them.
"""

import re

import numpy as np
import pytest
from mlir import ir

import tosa_py
from support import command, inputs_for, op_counts, parse, results_of
from support.inspecting import functions, symbol_name
from support.jit import jit_result
from support.spellings import INPUTS, generic, run_tool, written_by

LLVM19 = (INPUTS / "llvm19.mlir").read_bytes()
# The JIT takes no loops over tensors, so that function has a test of its own.
STRAIGHT_FUNCTIONS = re.findall(r"func.func @(?!control_flow)(\w+)", LLVM19.decode())
TO_LINALG = (
    "--pass-pipeline=builtin.module(inline, func.func(tosa-make-broadcastable,"
    "tosa-optional-decompositions, tosa-make-broadcastable, tosa-to-scf, tosa-to-linalg-named,"
    "tosa-to-linalg, tosa-to-arith{include-apply-rescale}, tosa-to-tensor), canonicalize,"
    "linalg-fuse-elementwise-ops)"
)


@pytest.mark.parametrize("release", ["llvm20", "llvm21"])
def test_text_and_bytecode_agree(read, release):
    forms = [
        (INPUTS / f"{release}.{end}").read_bytes() for end in ("mlir", "generic.mlir", "mlirbc")
    ]
    assert len({generic(read(data)) for data in forms}) == 1


def test_llvm21_differs_from_22_in_spelling_alone(read):
    def by_name(module):
        return {
            symbol_name(op): op.get_asm(use_local_scope=True) for op in functions(module.operation)
        }

    older, current = (
        read((INPUTS / f"{name}.mlir").read_bytes()) for name in ("llvm21", "every_op")
    )
    for name in ("tensor_ops", "float_ops", "integer_ops", "layout_ops"):
        assert by_name(older)[name] == by_name(current)[name]


def test_llvm20_keeps_its_attributes(read):
    text = str(read((INPUTS / "llvm20.mlirbc").read_bytes()))
    assert text.count("nan_mode = IGNORE") == 3
    assert "output_unsigned = true, per_channel = false, rounding_mode = DOUBLE_ROUND" in text
    assert "dense<-56> : tensor<1xi8>" in text  # the zero point 200


def test_declarations_and_quantized_types(read):
    module = read((INPUTS / "llvm19_declarations.mlir").read_bytes())
    assert [op.operation.name for op in module.body.operations].count("tosa.variable") == 2
    assert op_counts(module)["tosa.conv2d"] == 2
    text = str(module)
    assert "dense_resource<bias>" in text
    assert "max_val = 0x7C00 : f16" in text
    assert "dense<130> : tensor<1xui8>" in text
    assert "dense<-3> : tensor<1xi8>}> : () -> tensor<1x!quant.uniform<i8" in text


def test_loop_bodies_are_upgraded(read):
    module = read(LLVM19)
    (result,) = results_of(module, [np.float32([2, -3])], function="control_flow")
    assert result.tolist() == [2**4, 3**4]


def test_old_text_takes_part_in_passes(read):
    module = read("""
    func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %p = "tosa.const"() <{value = dense<[1, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
      %0 = tosa.transpose %x, %p : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
      %1 = tosa.mul %0, %0 {shift = 0 : i8} : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
      %2 = tosa.transpose %1, %p : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x3xf32>
      return %2 : tensor<2x3xf32>
    }""")
    tosa_py.run(module, "tosa-reduce-transposes")
    assert op_counts(module)["tosa.transpose"] == 0


@pytest.mark.models
@pytest.mark.parametrize(
    "flag", ["--mlir-print-debuginfo", "--mlir-print-op-generic", "--emit-bytecode"]
)
@pytest.mark.parametrize("name", ["llvm19.mlir", "llvm19_declarations.mlir"])
def test_each_form_that_llvm19_writes(read, name, flag):
    text = (INPUTS / name).read_bytes()
    assert generic(read(written_by("mlir-opt-19", text, flag))) == generic(read(text))


@pytest.mark.models
def test_early_bytecode_gets_a_way_out(refusal):
    data = written_by("mlir-opt-19", LLVM19, "--emit-bytecode", "--emit-bytecode-version=3")
    assert "write it as text" in refusal(data)


@pytest.mark.models
def test_llvm22_reads_and_writes_ours(read):
    module = read(LLVM19)
    for text in (str(module), generic(module)):
        for flags in ((), ("--emit-bytecode",)):
            assert generic(read(written_by("mlir-opt-22", text.encode(), *flags))) == generic(
                module
            )


@pytest.mark.models
@pytest.mark.parametrize("flag", ["--verify-each", "--mlir-print-op-generic", "--emit-bytecode"])
def test_what_llvm19_and_llvm22_make_of_our_output(flag):
    ours = command("tosa-py-opt", INPUTS / "llvm19.mlir", flag, text=False).stdout
    assert run_tool("mlir-opt-22", ours).returncode == 0
    assert run_tool("mlir-opt-19", ours).returncode != 0


@pytest.fixture(scope="module")
def lowered_by_llvm19():
    return written_by("mlir-opt-19", LLVM19, TO_LINALG).decode()


def one_result_of(text, name, index):
    module = parse(text)
    for function in functions(module.operation):
        if symbol_name(function) != name:
            function.erase()
    (function,) = functions(module.operation)
    body = function.regions[0].blocks[0]
    exit_ = body.operations[len(body.operations) - 1].operation
    result = exit_.operands[index]
    tosa_py.Builder(exit_).create("func.return", [result], [])
    exit_.erase()
    type_ = ir.FunctionType.get(
        [each.type for each in body.arguments], [result.type], module.context
    )
    function.attributes["function_type"] = ir.TypeAttr.get(type_, module.context)
    return module


@pytest.mark.models
@pytest.mark.parametrize("name", STRAIGHT_FUNCTIONS)
def test_results_are_those_of_llvm19(read, lowered_by_llvm19, name):
    module = read(LLVM19)
    tosa_py.run(module, "tosa-convert-integer-type-to-signless")
    inputs = inputs_for(module, function=name)
    for index, actual in enumerate(results_of(module, inputs, function=name)):
        expected = jit_result(one_result_of(lowered_by_llvm19, name, index), inputs)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5, strict=True)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_a_negate_of_llvm19_wraps(bits):
    type_, least = f"tensor<3xi{bits}>", -(2 ** (bits - 1))
    module = parse(f"""func.func @main(%x: {type_}) -> {type_} {{
      %0 = tosa.negate %x : ({type_}) -> {type_}
      return %0 : {type_}
    }}""")
    x = np.array([least, least + 1, 5], f"int{bits}")
    assert tosa_py.compile(module)(x).tolist() == [least, -least - 1, -5]


def test_an_argmax_of_llvm19_skips_nan():
    module = parse("""func.func @main(%x: tensor<3xf32>) -> tensor<i32> {
      %0 = tosa.negate %x : (tensor<3xf32>) -> tensor<3xf32>
      %1 = tosa.argmax %0 {axis = 0 : i32} : (tensor<3xf32>) -> tensor<i32>
      return %1 : tensor<i32>
    }""")
    assert tosa_py.compile(module)(np.float32([1, np.nan, -2])) == 2
