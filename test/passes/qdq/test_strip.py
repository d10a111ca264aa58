"""--tosa-strip-qdq on every spelling and on real models. The policy is in policy.mlir."""

import subprocess
import sys

import numpy as np
import pytest

import support
import tosa_py
from support import inputs_for, op_counts, parse, results_of, transformed
from support.inspecting import element_of, walk
from support.qdq import SPELLINGS, Encoding, Graph, random_encoding

SHAPE = (2, 3, 3)
STRIP_ALL = "tosa-strip-qdq{policy=all}"
FLOAT_OPS = {"const", "const_shape", "clamp", "maximum", "minimum", "transpose", "reshape", "slice"}


def tosa_ops(module):
    return {name[5:] for name in op_counts(module) if not name.startswith(("builtin", "func"))}


def assert_within(steps, before, after):
    inputs = inputs_for(before)
    results = zip(results_of(before, inputs), results_of(after, inputs), steps, strict=True)
    for expected, actual, step in results:
        assert (expected.shape, expected.dtype) == (actual.shape, actual.dtype)
        assert np.abs(expected - actual).max() <= 0.51 * step


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("cleaned", [False, True])
def test_a_stripped_pair_is_within_half_a_step(spelling, cleaned):
    random = np.random.default_rng(cleaned)
    graph = Graph(random, moves=0.3)
    results, steps = [], []
    while len(results) < 20:
        encoding = random_encoding(random, SHAPE, spelling)
        if np.all(np.equal(encoding.scale, 1)) and not np.any(encoding.zero_point):
            continue
        integers = graph.quantize(graph.argument(SHAPE), encoding, spelling)
        other = spelling if spelling in SPELLINGS[4:] else random.choice(SPELLINGS[:4])
        results.append(graph.dequantize(integers, encoding, other))
        steps.append(np.max(encoding.scale))
    results[0] = graph.reshape(results[0], [np.prod(SHAPE)])
    text = graph.text(*results)
    cleaning = ["cse"] if spelling == "quant" else ["canonicalize", "cse"]
    after = transformed(text, [*cleaning * cleaned, STRIP_ALL])
    assert tosa_ops(after) <= FLOAT_OPS
    assert_within(steps, parse(text), after)


@pytest.mark.parametrize("spelling", ["torch", "fake"])
def test_unsigned_pairs(spelling):
    graph = Graph()
    text = graph.text(graph.pair(graph.argument(SHAPE), Encoding(0.5, 200, "ui8"), spelling))
    assert "max_val = 2.750000e+01 : f32, min_val = -1.000000e+02" in str(
        transformed(text, STRIP_ALL)
    )


@pytest.mark.parametrize(
    ("scale", "zero_point", "axis", "goes"),
    [
        ([0.2, 0.3], [2, 3], 2, True),
        ([0.1, 0.2], [1, 2], 2, False),
        ([0.2, 0.3], [2, 4], 2, False),
        ([0.2, 0.3], [2, 3], 0, False),
        (0.2, 2, None, False),
    ],
)
def test_channels_are_followed_through_moves(scale, zero_point, axis, goes):
    graph = Graph()
    encoding = Encoding([0.1, 0.2, 0.3], [1, 2, 3], axis=1, clip=(-3, 6))
    integers = graph.quantize(graph.argument((2, 3, 2)), encoding)
    integers = graph.slice(graph.transpose(integers, (2, 0, 1)), (0, 0, 1), (2, 2, 2))
    floats = graph.dequantize(integers._replace(axes=()), Encoding(scale, zero_point, axis=axis))
    text = graph.text(floats)
    after = transformed(text, STRIP_ALL)
    assert (tosa_ops(after) <= FLOAT_OPS) == goes
    assert_within([0.3 * goes], parse(text), after)


@pytest.mark.parametrize(("error", "goes"), [(5e-7, True), (2e-6, False), (-2e-6, False)])
def test_scales_must_agree_within_a_millionth(error, goes):
    graph = Graph()
    integers = graph.quantize(graph.argument(SHAPE), Encoding(0.1))
    text = graph.text(graph.dequantize(integers, Encoding(0.1 * (1 + error))))
    assert (tosa_ops(transformed(text, STRIP_ALL)) == {"clamp"}) == goes


def test_a_pair_with_any_inner_value_in_use_stays():
    graph = Graph()
    text = graph.text(graph.pair(graph.argument(SHAPE), Encoding(0.1, 3)))
    inner = [line for line in graph.lines[:-1] if "tosa.const" not in line]
    assert len(inner) == 19
    for line in inner:
        name, type_ = line.split()[0], line.split()[-1]
        use = f'  "user.print"({name}) : ({type_}) -> ()\n  return'
        module = parse(text.replace("  return", use), allow_unregistered=True)
        before = str(module)
        tosa_py.run(module, STRIP_ALL)
        assert str(module) == before, line


@pytest.mark.parametrize("grouped", [True, False])
def test_a_concat_of_convolutions_is_one_only_if_they_are_groups(grouped):
    graph = Graph()
    x, zero = graph.argument((1, 2, 2, 2 if grouped else 1)), graph.constant([0])
    window = "stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"
    parts = []
    for group in (0, 1):
        part = graph.slice(x, (0, 0, 0, group), (1, 2, 2, 1)) if grouped else x
        inputs = [part, graph.constant([[[[group + 1]]]]), zero, zero, zero]
        parts.append(graph.op("conv2d", *inputs, attributes=f"{window}, acc_type = f32"))
    joined = graph.op("concat", *parts, shape=(1, 2, 2, 2), attributes="axis = 3 : i32")
    text = graph.text(graph.pair(graph.transpose(joined, (0, 3, 1, 2)), Encoding()))
    assert ("floor" in tosa_ops(transformed(text, "tosa-strip-qdq"))) == grouped


@pytest.mark.parametrize(("shape", "element"), [((2,), "f8E4M3FN"), ((0, 2), "f32")])
def test_a_pair_that_no_tosa_op_could_replace_stays(shape, element):
    graph = Graph()
    text = graph.text(graph.pair(graph.argument(shape, element), Encoding(0.5, 3, "i16"), "quant"))
    assert str(transformed(text, STRIP_ALL)) == str(parse(text))


def random_network(seed):
    random = np.random.default_rng(seed)
    graph = Graph(random)
    values = [graph.argument((1, 3, 3))]
    for _ in range(25):
        x, y = values[-1], values[random.integers(len(values))]
        match random.integers(8):
            case 0:
                zero = graph.constant([0])
                x = graph.op("matmul", x, y, zero, zero)
            case 1:
                x = graph.op("add", x, y)
            case 2:
                x = graph.with_number(random.choice(["mul", "add"]), x, 0.3)
            case 3:
                x = graph.op("tanh", graph.transpose(x, (0, 2, 1)))
            case _:
                x = graph.pair(x, Encoding(0.02, 1, random.choice(["i8", "i8", "i16"])))
        values.append(x)
    return graph.text(values[-1])


@pytest.mark.parametrize("options", ["", "keep-saturation=false", "policy=16bit"])
def test_a_second_run_changes_nothing(options):
    for seed in range(15):
        module = transformed(random_network(seed), f"tosa-strip-qdq{{{options}}}")
        once = str(module)
        tosa_py.run(module, f"tosa-strip-qdq{{{options}}}")
        assert str(module) == once


@pytest.mark.parametrize("package", ["torch_mlir", "iree.compiler"])
def test_other_bindings_give_the_same_module(package, tmp_path):
    graph = Graph()
    x = graph.argument(SHAPE)
    encoding = Encoding([0.1, 0.2], [1, 2], axis=0)
    weights = graph.dequantize(graph.constant(np.arange(18).reshape(SHAPE), "i8"), encoding)
    text = graph.text(weights, *(graph.pair(x, encoding, spelling) for spelling in SPELLINGS))
    file = tmp_path / "weights.safetensors"
    pipeline = f"{STRIP_ALL},tosa-weights-as-inputs{{file={file} min-bytes=16}}"
    pipeline += f",tosa-inline-weights{{file={file}}}"
    program = (
        f"import sys, tosa_py; from {package} import ir\n"
        "module = ir.Module.parse(sys.stdin.read(), ir.Context())\n"
        f"tosa_py.run(module, {pipeline!r})\n"
        "print(module.operation.get_asm(print_generic_op_form=True))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], input=text, text=True)
    assert str(parse(printed)) == str(transformed(text, STRIP_ALL))


@pytest.mark.parametrize("name", support.model_names("*_qdq_pt2e*"))
def test_no_rounding_is_left_with_policy_all(name):
    module = support.load_model(name)
    tosa_py.run(module, STRIP_ALL)
    assert not {"floor", "ceil"} & tosa_ops(module)


@pytest.mark.parametrize("name", support.model_names("resnet18_qdq_pt2e16"))
def test_sixteen_bit_resnet(name):
    before, after = support.load_model(name), support.load_model(name)
    tosa_py.run(after, "tosa-strip-qdq")
    assert op_counts(after).total() < op_counts(before).total() / 3
    casts = [op for op in walk(after.operation) if op.name == "tosa.cast"]
    sources = [element_of(op.operands[0]) for op in casts]
    assert (sources.count("i8"), sources.count("i16")) == (21, 0)
    support.assert_same_results(before, after, [support.model_io(name)[0]], tolerance=1e-3)
