"""The built-in rules, each proved by running before and after."""

import re
from pathlib import Path

import numpy as np
import pytest

import tosa_py
from support import assert_same_results, command, op_counts, parse, transformed
from support.products import (
    Function,
    normalized,
    numbers,
    random_product,
    rewritten,
    tensor,
)
from support.vela import cycles

U55, U85 = (f"tosa-legalize{{target={t}}}" for t in ("ethos-u55", "ethos-u85"))
POINTWISE = (
    "acc_type = i32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, "
    "dilation = array<i64: 1, 1>"
)
RESCALE = (
    "scale32 = false, per_channel = false, input_unsigned = false, output_unsigned = false, "
    "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
)


def only_op(module, name):
    (function,) = module.body.operations
    (op,) = [op for op in function.regions[0].blocks[0].operations if op.operation.name == name]
    return op


def test_each_built_in_rule_fires_in_a_lit_test():
    listed = re.findall(
        r"(?m)^  ([\w-]+)(?: \[.*\])?: ", command("tosa-py-opt", "--list-targets").stdout
    )
    tests = "".join(path.read_text() for path in Path(__file__).parents[1].glob("*/*.mlir"))
    assert len(set(listed)) > 40
    assert set(listed) - set(re.findall(r"LOG-DAG: \(S\) [1-9]\d* ([\w-]+)", tests)) == set()


def padding_target(folder, parent="generic"):
    multiples = "input-channel-multiple = 8\noutput-channel-multiple = 6"
    (folder / "wide.toml").write_text(f'parent = "{parent}"\n[capabilities]\n{multiples}')
    return tosa_py.Legalize(target=str(folder / "wide.toml"))


@pytest.mark.parametrize("kind", ["conv2d", "depthwise_conv2d", "transpose_conv2d", "matmul"])
@pytest.mark.parametrize(("seed", "element"), [(1, "i8"), (2, "i8"), (4, "f32")])
def test_channels_are_padded_in_plain_tosa(kind, seed, element, tmp_path):
    function, result = random_product(seed, kind, element, dynamic=(kind, seed) == ("conv2d", 2))
    after = rewritten(function.text(result), padding_target(tmp_path))
    op = only_op(after, f"tosa.{kind}")
    assert (op.operands[0].type.shape[-1] % 8, op.result.type.shape[-1] % 6) == (0, 0)
    assert_same_results(parse(function.text(result)), after, function.inputs)


def test_i48_is_sliced_only_after_its_rescale(tmp_path):
    generator, function = np.random.default_rng(0), Function()
    operands = [
        function.argument(numbers(generator, (1, 2, 2, 3), "i8").astype(np.int16) * 99, "i16"),
        function.constant(numbers(generator, (2, 1, 1, 3), "i8"), "i8"),
        *(function.constant(*each) for each in (([900, -700], "i48"), ([0], "i16"), ([5], "i8"))),
    ]
    wide = function.op("conv2d", operands, "tensor<1x2x2x2xi48>", POINTWISE.replace("i32", "i48"))
    parameters = [([20000, 30000], "i16"), ([23, 24], "i8"), ([0], "i48"), ([0], "i16")]
    inputs = [wide, *(function.constant(*each) for each in parameters)]
    per_channel = RESCALE.replace("per_channel = false", "per_channel = true")
    text = function.text(function.op("rescale", inputs, "tensor<1x2x2x2xi16>", per_channel))
    after = rewritten(text, padding_target(tmp_path))
    assert "tensor<1x2x2x6xi48>" in str(after)
    assert not tosa_py.run(after, "tosa-legalize{target=tosa-1.0}").reports[0].messages
    assert_same_results(parse(text), after, function.inputs)


def tiled_matmul(element, wide, on_the_left=False, rescaled=False, factor=1):
    generator, function = np.random.default_rng(0), Function()
    stored = numbers(generator, (5, 5), "f32" if element == "f32" else "i8").astype(float) * factor
    weights = function.constant(stored, element)
    weights = function.op(
        "transpose", [weights], tensor((5, 5), element), "perms = array<i32: 1, 0>"
    )
    weights = function.op(
        "reshape", [weights, function.shape([1, 5, 5])], tensor((1, 5, 5), element)
    )
    weights = function.op("tile", [weights, function.shape([2, 1, 1])], tensor((2, 5, 5), element))
    shape = (2, 5, 3) if on_the_left else (2, 3, 5)
    data = function.argument(numbers(generator, shape, "i8"), element)
    zeros = [function.constant([zero * (element == "i8")], element) for zero in (-7, 100)]
    operands = [weights, data] if on_the_left else [data, weights]
    result = function.op("matmul", operands + zeros, tensor(shape, wide))
    if rescaled:
        parameters = [([20000], "i16"), ([23], "i8"), ([0], wide), ([0], element)]
        inputs = [result, *(function.constant(*each) for each in parameters)]
        result = function.op("rescale", inputs, tensor(shape, element), RESCALE)
    return function, function.text(result)


@pytest.mark.parametrize(
    "form",
    [
        ("i8", "i32"),
        ("i8", "i32", True),
        ("i8", "i32", False, True),
        ("i16", "i48", False, True),
        ("f32", "f32"),
    ],
    ids=str,
)
def test_matmul_with_constant_weights_becomes_conv2d(form):
    function, text = tiled_matmul(*form)
    after = rewritten(text, U85)
    assert op_counts(after)["tosa.conv2d"] == 1
    assert not {"tosa.matmul", "tosa.tile"} & set(op_counts(after))
    assert_same_results(parse(text), after, function.inputs)


def test_a_general_rule_does_not_take_a_matmul_that_waits_for_its_rescale(tmp_path):
    function, text = tiled_matmul("i16", "i48", rescaled=True)
    after = rewritten(text, padding_target(tmp_path, "ethos-u85"))
    convolution = only_op(after, "tosa.conv2d")
    assert convolution.operands[1].type.shape == [6, 1, 1, 8]
    assert "tosa.matmul" not in op_counts(after)
    assert_same_results(parse(text), after, function.inputs)


def test_weights_too_wide_for_a_conv2d_are_multiplied_by_bytes_on_the_u55():
    function, text = tiled_matmul("i16", "i48", rescaled=True, factor=2)
    after = rewritten(text, U55)
    assert "i48" not in str(after)
    assert_same_results(parse(text), after, function.inputs)


def reduce_max(shape, axis, offset):
    function = Function()
    array = np.random.default_rng(0).integers(-128, 128, shape).astype(np.int8)
    wide = function.op("cast", [function.argument(array, "i8")], tensor(shape, "i32"))
    added = function.constant(np.full([1] * len(shape), offset), "i32")
    wide = function.op("add", [wide, added], tensor(shape, "i32"))
    reduced = tensor([1 if at == axis else dim for at, dim in enumerate(shape)], "i32")
    return function.text(function.op("reduce_max", [wide], reduced, f"axis = {axis} : i32"))


@pytest.mark.parametrize(
    ("shape", "axis", "offset"),
    [((3, 5, 4), 1, 32640), ((3, 1000), 1, -32640), ((6, 1), 0, 0), ((1, 9001), 1, -200)],
)
def test_reduce_max_within_i16_runs_on_the_u55(shape, axis, offset):
    text = reduce_max(shape, axis, offset)
    after = rewritten(text, U55)
    assert "tosa.reduce_max" not in op_counts(after)
    assert_same_results(parse(text), after)
    assert cycles(after, "ethos-u55-128") > 0


@pytest.mark.parametrize("transposes", ["tosa-reduce-transposes", "tosa-minimize-transposes"])
@pytest.mark.parametrize("order", [1, -1])
def test_either_order_with_the_transpose_passes(transposes, order):
    function, text = normalized("conv2d", 4, [0, 3, 1, 2])
    after = transformed(text, ["tosa-fold-batch-norm", transposes][::order])
    assert "tosa.sub" not in op_counts(after)
    assert_same_results(parse(text), after, function.inputs, tolerance=1e-6)
    function, text = tiled_matmul("i8", "i32", on_the_left=True)
    after = transformed(text, [U85, transposes][::order])
    assert "tosa.matmul" not in op_counts(after)
    assert_same_results(parse(text), after, function.inputs)
