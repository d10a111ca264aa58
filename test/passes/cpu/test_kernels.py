"""Every kernel against the reference model.

Each CPU's kernels run with their step in plain vector ops, and again with the real instruction if
this CPU has it. `pytest -v` shows which did.
"""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mlir import ir
from mlir.dialects import llvm
from mlir.passmanager import PassManager

import tosa_py
from support import (
    inspecting,
    load_model,
    model_io,
    model_names,
    op_counts,
    parse,
    results_of,
    transformed,
)
from support.kernel_layers import KINDS, Layers, array_text
from support.products import tensor

TARGETS = ("x86-avx2", "x86-avx512", "x86-avx-vnni", "x86-avx512-vnni")
TO_LLVM = """builtin.module(
  tosa-to-arith, tosa-to-tensor,
  one-shot-bufferize{bufferize-function-boundaries
                     function-boundary-type-conversion=identity-layout-map},
  canonicalize, expand-strided-metadata, lower-affine, convert-vector-to-llvm, convert-scf-to-cf,
  arith-expand, convert-to-llvm, reconcile-unrealized-casts)"""


def features(target):
    return set(inspecting.target(target).capability("cpu-features").value or ())


ON_THIS_CPU = [target for target in TARGETS if features(target) <= features("host")] or ["host"]


@cache
def case(seed, element="i8"):
    layers = Layers(seed)
    text = layers.text(*(layers.layer(kind, element) for kind in KINDS))
    return text, layers.inputs, results_of(parse(text), layers.inputs)


def assert_equal(actual, expected):
    actual = actual if isinstance(actual, tuple) else (actual,)
    for index, (one, other) in enumerate(zip(actual, expected, strict=True)):
        np.testing.assert_array_equal(one, other, f"result {index}", strict=True)


def assert_as_on_the_reference_model(layers, *results):
    module = parse(layers.text(*results))
    expected = results_of(module, layers.inputs)
    assert_equal(tosa_py.compile(module)(*layers.inputs), expected)
    tosa_py.run(module, "tosa-x86-kernels")
    assert_equal(tosa_py.compile(module)(*layers.inputs), expected)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("target", ON_THIS_CPU[-1:])
def test_layers_on_the_real_instruction(target, seed):
    text, inputs, expected = case(seed)
    compiled = tosa_py.compile(parse(text), target=target, threads=1 + seed % 3)
    assert_equal(compiled(*inputs), expected)


@pytest.mark.parametrize("target", ON_THIS_CPU)
def test_legalized_layers_on_the_real_instruction(target):
    text, inputs, expected = case(1)
    module = transformed(text, f"tosa-legalize{{target={target}}}")
    assert_equal(tosa_py.compile(module)(*inputs), expected)


@pytest.mark.parametrize(
    ("target", "seed"), list(zip(TARGETS + TARGETS[2:], range(6), strict=True))
)
def test_layers_in_plain_vector_ops(target, seed):
    text, inputs, expected = case(seed)
    module = transformed(text, f"tosa-x86-kernels{{target={target} intrinsics=false}}")
    left = {name for name in op_counts(module) if name.startswith(("tosa.", "llvm."))}
    assert left <= {"tosa.const", "tosa.const_shape", "tosa.reshape"}
    assert_equal(tosa_py.compile(module)(*inputs), expected)


def test_layers_without_avx2():
    tosa_py.register_target(
        {"name": "old-cpu", "device": "cpu", "capabilities": {"cpu-features": ["fpu"]}}
    )
    text, inputs, expected = case(2)
    assert_equal(tosa_py.compile(parse(text), target="old-cpu")(*inputs), expected)


def test_float_layers():
    text, inputs, expected = case(3, "f32")
    for one, other in zip(tosa_py.compile(parse(text))(*inputs), expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-6)


def extreme_convolution(channels, weight, weight_zero=0, size=8, outputs=16):
    layers = Layers(0)
    x = layers.argument(np.full((1, size, size, channels), 127, np.int8), "i8")
    shape = tensor((outputs, 3, 3, channels), "i8")
    weights = layers.op("const", [], shape, f"values = dense<{weight}> : {shape}")
    others = map(layers.constant, ([0], [-128], [weight_zero]), ("i32", "i8", "i8"))
    window = map(array_text, ("pad", "stride", "dilation"), ([0] * 4, [1, 1], [1, 1]))
    attributes = ", ".join([*window, "acc_type = i32"])
    result = tensor((1, size - 2, size - 2, outputs), "i32")
    return layers, layers.text(layers.op("conv2d", [x, weights, *others], result, attributes))


@pytest.mark.parametrize("channels", [916, 918, 3668])
def test_the_largest_sums(channels):
    """Four times the sum fits i32 up to 917 channels, and the sum itself up to 3,669."""
    layers, text = extreme_convolution(channels, -128, 127)
    assert (tosa_py.compile(parse(text))(*layers.inputs) == -255 * 255 * 9 * channels).all()


@pytest.mark.parametrize(
    ("target", "attributes", "instruction"),
    [
        ("x86-avx2", "+avx2", r"vpmaddwd\t%ymm"),
        ("x86-avx512", "+avx512bw", r"vpmaddwd\t%zmm"),
        ("x86-avx-vnni", "+avx2,+avxvnni", r"{vex}\tvpdpbusd\t%ymm"),
        ("x86-vnni", "+avx2,+avxvnni", r"{vex}\tvpdpbusd\t%ymm"),
        ("x86-vnni", "+avx512vl,+avx512vnni", r"vpdpbusd\t%ymm"),
        ("x86-avx512-vnni", "+avx512bw,+avx512vnni", r"vpdpbusd\t%zmm"),
    ],
)
def test_the_assembly_has_the_instruction(target, attributes, instruction):
    module = transformed(
        extreme_convolution(64, 3, size=7, outputs=64)[1], f"tosa-legalize{{target={target}}}"
    )
    copy = ir.Module.parse(module.operation.get_asm(), ir.Context()).operation
    PassManager.parse(" ".join(TO_LLVM.split()), copy.context).run(copy)
    llc = Path(ir.__file__).parents[1] / "llvm" / "bin" / "llc"
    command = [llc, "-mtriple=x86_64", f"-mattr={attributes}"]
    assembly = subprocess.check_output(
        command, input=llvm.translate_module_to_llvmir(copy), text=True
    )
    assert assembly.count(instruction.replace(r"\t", "\t")) >= 8
    assert "vpmaddubsw" not in assembly


@pytest.mark.parametrize(("channels", "outputs"), [(3, 5), (512, 19)])
def test_sixteen_bit_convolutions(channels, outputs):
    layers = Layers(3)
    x = layers.random.integers(-(2**15), 2**15, (2, 3, 4, channels)).astype(np.int16)
    weights = layers.random.integers(-128, 128, (outputs, 2, 1, channels))
    x[0], weights[0] = -(2**15), -128
    bias = layers.random.integers(-(2**33), 2**33, outputs)
    operands = [layers.argument(x, "i16")]
    operands += map(layers.constant, (weights, bias, [0], [0]), ("i8", "i48", "i16", "i8"))
    window = map(array_text, ("pad", "stride", "dilation"), ([1, 0, 0, 0], [1, 1], [1, 1]))
    attributes, shape = ", ".join([*window, "acc_type = i48"]), (2, 3, 4, outputs)
    operands = [layers.op("conv2d", operands, tensor(shape, "i48"), attributes)]
    scale = layers.random.integers(2**14, 2**15, outputs), layers.random.integers(28, 36, outputs)
    operands += map(layers.constant, (*scale, [0], [0]), ("i16", "i8", "i48", "i32"))
    attributes = (
        "scale32 = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, per_channel = true, "
        "input_unsigned = false, output_unsigned = false"
    )
    result = layers.op("rescale", operands, tensor(shape, "i32"), attributes)
    assert not op_counts(transformed(layers.text(result), "tosa-x86-kernels"))["tosa.conv2d"]
    assert_as_on_the_reference_model(layers, result)


def test_rescales_of_every_shift():
    layers, results = Layers(0), []
    shifts = np.arange(2, 63)
    for mode in ("SINGLE_ROUND", "DOUBLE_ROUND"):
        for chosen in (shifts, shifts[shifts > 32], [32], [33], [62]):
            # TOSA requires a value to be below 2 ** (shift - 1).
            limit = 2 ** np.minimum(np.array(chosen) - 1, 31)
            values = layers.random.integers(-limit, limit, (200, len(limit)))
            values[:3] = -limit, limit - 1, 0 * limit
            x = layers.argument(values.astype(np.int32), "i32")
            multiplier = layers.random.choice([2**31 - 1, 2**30, 1518500250], len(limit))
            results.append(layers.rescale(x, "i32", multiplier, chosen, mode=mode))
    every_byte = layers.argument(np.arange(-128, 128, dtype=np.int8), "i8")
    for shift, zero in ((10, 127), (11, -128), (31, 5), (55, 0)):
        results.append(layers.rescale(every_byte, "i32", [2**31 - 1], [shift], (zero, 0)))
        results.append(layers.rescale(every_byte, "i8", [2**31 - 1], [shift], (zero, -128)))
    for unsigned in ((True, False), (False, True)):
        results.append(layers.rescale(every_byte, "i8", [2**30], [30], (-3, -9), unsigned=unsigned))
    assert_as_on_the_reference_model(layers, *results)


def test_tables_on_every_input():
    layers, results = Layers(1), []
    for element, dtype, size, result in (("i8", np.int8, 256, "i8"), ("i16", np.int16, 513, "i32")):
        limits = np.iinfo(dtype)
        x = np.arange(limits.min, limits.max + 1).astype(dtype)
        table = layers.random.integers(limits.min // 2, limits.max // 2, size)
        operands = [layers.argument(x, element), layers.constant(table, element)]
        results.append(layers.op("table", operands, tensor(x.shape, result)))
    assert_as_on_the_reference_model(layers, *results)


def test_integer_ops_with_broadcasts():
    layers, shape = Layers(2), (3, 5, 19)
    type_ = tensor(shape, "i32")
    x = layers.argument(layers.random.integers(-(2**29), 2**29, shape, np.int32), "i32")
    small = layers.argument(layers.random.integers(0, 32, (3, 1, 19), np.int32), "i32")
    rows = layers.argument(layers.random.integers(1, 99, (1, 5, 1), np.int32), "i32")
    binary = ("add", "sub", "maximum", "minimum", "intdiv", "bitwise_and", "bitwise_xor")
    results = [layers.op(name, [x, rows], type_) for name in binary]
    results += [layers.op(name, [x], type_) for name in ("abs", "clz", "bitwise_not")]
    results += [layers.op(f"logical_{side}_shift", [x, small], type_) for side in ("left", "right")]
    for rounds in ("true", "false"):
        results.append(layers.op("arithmetic_right_shift", [x, small], type_, f"round = {rounds}"))
    results.append(layers.op("mul", [x, x, layers.constant([31], "i8")], type_))
    results.append(layers.op("negate", [x, *[layers.constant([0], "i32")] * 2], type_))
    greater = layers.op("greater", [small, rows], tensor(shape, "i1"))
    results += [greater, layers.op("select", [greater, x, rows], type_)]
    results.append(layers.op("reduce_any", [greater], tensor((3, 5, 1), "i1"), "axis = 2 : i32"))
    results.append(layers.op("reduce_max", [x], tensor((3, 1, 19), "i32"), "axis = 1 : i32"))
    results += [layers.op("cast", [x], tensor(shape, each)) for each in ("i8", "i1", "f32")]
    assert_as_on_the_reference_model(layers, *results)


def test_casts_round_to_even_and_saturate():
    layers = Layers(0)
    values = [0.5, 1.5, -2.5, 126.5, 127.5, -128.6, 4e4, 2**31 - 128, 2**31, -3e9, np.inf, -np.inf]
    x = layers.argument(np.array(values, np.float32), "f32")
    casts = [layers.op("cast", [x], tensor([12], each)) for each in ("i8", "i16", "i32")]
    assert_as_on_the_reference_model(layers, *casts)


@pytest.mark.parametrize("name", [*model_names("[!d]*qdq*"), *model_names("tflite*")])
def test_models_are_bit_equal(name):
    module, (x, _) = load_model(name), model_io(name.removesuffix("_dynamic_batch"))
    tosa_py.run(module, "tosa-prepare{target=host}")
    assert_equal(tosa_py.compile(module)(x), results_of(module, [x]))
