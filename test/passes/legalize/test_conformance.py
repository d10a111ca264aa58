"""The table of what TOSA 1.0 allows, against MLIR's own validator."""

from itertools import product

import pytest
from mlir import ir
from mlir.passmanager import PassManager

import tosa_py
from support.products import Function, tensor

ELEMENTS = ("i1", "i8", "i16", "i32", "i48", "f16", "bf16", "f32", "f8E4M3FN")
VALIDATE = (
    "builtin.module(tosa-attach-target{profiles=pro_int,pro_fp extensions=int16,int4,bf16,fp8e4m3,"
    "fft,dynamic}, tosa-validate{strict-op-spec-alignment})"
)
UNARY = (
    "abs ceil cos erf exp floor log reciprocal rsqrt sigmoid sin tanh bitwise_not logical_not clz"
)
BINARY = (
    "add sub maximum minimum pow intdiv logical_left_shift logical_right_shift "
    "bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor"
)
RESCALE = (
    "scale32 = false, per_channel = false, input_unsigned = false, output_unsigned = false, "
    "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
)


def ones(rank, element):
    return tensor([1] * rank, element)


def geometry(rank, *names):
    lists = {name: [0, 0] * rank if "pad" in name else [1] * rank for name in names}
    return ", ".join(f"{name} = array<i64: {str(each)[1:-1]}>" for name, each in lists.items())


def ops_that_keep(element):
    """Name, operands, result type and attributes. An operand is a type, or a shape's numbers."""
    row, cube, image = (ones(rank, element) for rank in (1, 3, 4))
    yield from ((name, [row], row, "") for name in UNARY.split())
    yield from ((name, [row, row], row, "") for name in BINARY.split())
    for name in ("equal", "greater", "greater_equal"):
        yield name, [row, row], ones(1, "i1"), ""
    for name in ("sum", "product", "max", "min", "all", "any"):
        yield f"reduce_{name}", [row], row, "axis = 0 : i32"
    bound = f"{0.0 if 'f' in element else 0} : {element}"
    yield "clamp", [row], row, f"min_val = {bound}, max_val = {bound}"
    yield "arithmetic_right_shift", [row, row], row, "round = false"
    yield "negate", [row] * 3, row, ""
    yield "select", [ones(1, "i1"), row, row], row, ""
    yield "argmax", [cube], ones(2, "i32"), "axis = 0 : i32"
    pool = geometry(2, "kernel", "stride", "pad")
    yield "max_pool2d", [image], image, pool
    for accumulator in ("i32", "f16", "f32"):
        yield "avg_pool2d", [image, row, row], image, f"{pool}, acc_type = {accumulator}"
    yield "concat", [row, row], tensor([2], element), "axis = 0 : i32"
    yield "pad", [row, [0, 0], row], row, ""
    yield "reshape", [row, [1]], row, ""
    yield "tile", [row, [1]], row, ""
    yield "slice", [row, [0], [1]], row, ""
    yield "reverse", [row], row, "axis = 0 : i32"
    yield "transpose", [row], row, "perms = array<i32: 0>"
    yield "gather", [cube, ones(2, "i32")], cube, ""
    yield "scatter", [cube, ones(2, "i32"), cube], cube, ""


def ops_that_convert(source, result):
    row, output = ones(1, source), ones(1, result)
    yield "cast", [row], output, ""
    yield "mul", [row, row, ones(1, "i8")], output, ""
    yield "table", [row, tensor([256 if source == "i8" else 513], source)], output, ""
    yield "matmul", [ones(3, source)] * 2 + [row] * 2, ones(3, result), ""
    yield "rescale", [row, ones(1, "i16"), ones(1, "i8"), row, output], output, RESCALE
    mode = "mode = #tosa.resize_mode<BILINEAR>"
    yield "resize", [ones(4, source), [1] * 4, [0, 0], [0, 0]], ones(4, result), mode
    convolutions = [
        ("conv2d", 4, geometry(2, "pad", "stride", "dilation")),
        ("depthwise_conv2d", 4, geometry(2, "pad", "stride", "dilation")),
        ("transpose_conv2d", 4, geometry(2, "out_pad", "stride")),
        ("conv3d", 5, geometry(3, "pad", "stride", "dilation")),
    ]
    weights = dict.fromkeys([source] if "f" in source else [source, "i8", "i4"])
    for (name, rank, spelled), weight, total in product(convolutions, weights, (result, "f32")):
        operands = [ones(rank, source), ones(rank, weight), output, row, ones(1, weight)]
        yield name, operands, ones(rank, result), f"{spelled}, acc_type = {total}"


def text_of(name, operands, type_, attributes):
    function = Function()

    def value(index, operand):
        if isinstance(operand, list):
            return function.shape(operand)
        number = 0.0 if "f" in operand else 2 if (name, index) == ("rescale", 2) else 0
        return function.op("const", [], operand, f"values = dense<{number}> : {operand}")

    values = [value(*each) for each in enumerate(operands)]
    return function.text(function.op(name, values, type_, attributes))


def is_reported(module):
    report = "tosa-report-unsupported{target=tosa-1.0}"
    return tosa_py.run(module, report).statistics["tosa-report-unsupported"]["unsupported-ops"] > 0


@pytest.mark.filterwarnings("ignore::tosa_py.TosaPyWarning")
def test_the_table_agrees_with_the_validator():
    cases = [case for element in ELEMENTS for case in ops_that_keep(element)]
    cases += [case for pair in product(ELEMENTS, ELEMENTS) for case in ops_that_convert(*pair)]
    disputed, legal = [], set()
    with ir.Context():
        validator = PassManager.parse(VALIDATE)
        for case in cases:
            try:
                module = ir.Module.parse(text_of(*case))
            except ir.MLIRError:
                continue
            reason = is_reported(module)
            try:
                validator.run(module.operation)
            except ir.MLIRError:
                disputed += [] if reason else [case]
            else:
                disputed += [case] if reason else []
                legal.add(case[0])
    assert disputed == []
    assert legal == {name for name, *_ in cases}
