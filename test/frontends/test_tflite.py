"""`from_tflite` and `tosa-py-import`, against LiteRT."""

import re
import signal
import subprocess
from unittest import mock

import numpy as np
import pytest

import tosa_py
from support import MODELS, command, op_counts, results_of
from support.tflite_ops import Network, OneOp, schema
from support.vela import cycles, on_chip

pytestmark = pytest.mark.filterwarnings(
    "error::tosa_py.TosaPyWarning"
)  # as for an unchecked import
WEIGHTS = np.random.default_rng(0).standard_normal((4, 1, 1, 3)).astype(np.float16)


def signature_of(module):
    return re.search("func.func .*", str(module))[0]


def network(*sizes):
    """As Keras writes it: f16 weights, a reshape by the input's shape, and stale shapes."""
    net = Network()
    x = net.input("image", *sizes, 3)
    weights = net.then("dequantize", [net.tensor(WEIGHTS.shape, data=WEIGHTS)], "w", WEIGHTS.shape)
    bias = net.tensor([4], data=np.float32([0, 1, 2, 3]))
    y = net.then("conv_2d", [x, weights, bias], "conv", options="Conv2D", strideH=1, strideW=1)
    shape = net.then("shape", [y], "shape", [4], np.int32, "Shape", outType=schema.TensorType.INT32)
    batch = net.then("slice", [shape, net.ints([0]), net.ints([1])], "batch", [1], np.int32)
    flat = net.then(
        "concatenation", [batch, net.ints([-1])], "flat", [2], np.int32, "Concatenation"
    )
    net.then("reshape", [y, flat], "scores")
    return net


@pytest.mark.parametrize(
    ("sizes", "shapes", "shape"),
    [
        ((-1, 5, 6), None, (1, 5, 6, 3)),
        ((-1, 5, 6), {0: (2, 5, 6, 3)}, (2, 5, 6, 3)),
        ((1, -1, -1), {"image": (1, 7, 2, 3)}, (1, 7, 2, 3)),
    ],
)
def test_shapes_reach_the_results(sizes, shapes, shape):
    module = tosa_py.from_tflite(network(*sizes).flatbuffer(), shapes=shapes)
    x = np.random.default_rng(1).standard_normal(shape, np.float32)
    expected = x @ WEIGHTS.reshape(4, 3).T.astype(np.float32) + np.float32([0, 1, 2, 3])
    found = results_of(module, [x])[0]
    np.testing.assert_allclose(found, expected.reshape(len(x), -1), atol=1e-5, strict=True)
    assert "f16" not in str(module)


def test_the_command_names_tensors_and_ops(tmp_path):
    (tmp_path / "net.bin").write_bytes(network(1, -1, -1).flatbuffer())
    done = command("tosa-py-import", "net.bin", cwd=tmp_path)
    assert done.returncode == 1
    way_out = re.search("--shape image=1xSIZExSIZEx3", done.stderr)[0].replace("SIZE", "4")
    done = command("tosa-py-import", "net.bin", *way_out.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert 'tensor<1x4x4x3xf32> {tosa_py.name = "image"}' in done.stdout
    assert 'tensor<1x64xf32> {tosa_py.name = "scores"}' in done.stdout
    place = re.search(r"tosa.conv2d .*loc\((#\w+)\)", done.stdout)[1]
    assert f'{place} = loc("net.bin(conv)"' in done.stdout


def test_an_int8_model_keeps_its_scales_and_compiles():
    model = OneOp("conv_2d", np.int8, 0)
    module = tosa_py.from_tflite(model.flatbuffer())
    ends = [model.graph.tensors[index].quantization for index in (0, 3)]
    found = re.findall(r"scale = (\S+) : f64, tosa_py.zero_point = (\S+) ", signature_of(module))
    assert [(float(scale), int(zero)) for scale, zero in found] == [
        (float(np.float32(each.scale[0])), each.zeroPoint[0]) for each in ends
    ]
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u85", strict=True))
    assert cycles(module, "ethos-u85-256") > 0


def test_the_hint_for_a_file_that_is_not_tosa(tmp_path):
    (tmp_path / "model.tflite").write_bytes(OneOp("add", np.int8, 0).flatbuffer())
    with pytest.raises(tosa_py.TosaPyError, match="TensorFlow Lite") as refusal:
        tosa_py.read_module(tmp_path / "model.tflite")
    (hint,) = re.findall("`(.*)`", str(refusal.value))
    done = command(*hint.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert op_counts(tosa_py.read_module(tmp_path / "model.mlirbc"))["tosa.add"] == 1


def test_unsigned_ends_become_signless():
    model = OneOp("max_pool_2d", np.int8, 0)
    for each in model.graph.tensors:
        each.type, each.quantization.zeroPoint = schema.TensorType.UINT8, [131]
    signature = signature_of(tosa_py.from_tflite(model.flatbuffer()))
    assert len(re.findall(r'xi8> {tosa_py.element_type = "?ui8[^}]*point = 131', signature)) == 2


@pytest.mark.parametrize(
    ("name", "dtype", "op"),
    [
        ("fully_connected", np.int16, "conv2d"),
        ("tanh", np.int16, "table"),
        ("resize_bilinear", np.int8, "resize"),
    ],
)
def test_the_check_allows_for_litert_s_rounding(name, dtype, op):
    assert op_counts(tosa_py.from_tflite(OneOp(name, dtype, 0).flatbuffer()))[f"tosa.{op}"]


def test_a_float_input_saturates_and_can_become_an_integer():
    net = Network()
    x = net.then("quantize", [net.input("x", 4)], "q", [4], np.int8, grid=(0.5, 3))
    x = net.then("relu", [x], "relu", [4], np.int8, grid=(0.5, 3))
    net.then("dequantize", [x], "y", [4])
    module = tosa_py.from_tflite(net.flatbuffer())
    assert results_of(module, [np.float32([1, 70, 1e20, -70])])[0].tolist() == [1, 62, 62, 0]
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u55", integer_io=True, strict=True))
    assert signature_of(module).count("scale = 5.000000e-01 : f64, tosa_py.zero_point = 3") == 2


def test_gelu_is_exact_and_log_softmax_does_not_overflow():
    net = Network()
    x = net.input("x", 1, 2)
    gelu = net.then("gelu", [x], "gelu", options="Gelu")
    net.graph.outputs = [gelu, net.then("log_softmax", [x], "log")]
    found = results_of(tosa_py.from_tflite(net.flatbuffer()), [np.float32([[1, 200]])])
    np.testing.assert_allclose(found, [[[0.8413447, 200]], [[-199, 0]]], atol=1e-6)


def test_ties_round_to_even():
    net = Network()
    net.then("round", [net.input("x", 5)], "y")
    x = np.float32([0.5, 1.5, 2.5, -1.5, 2**23 + 1])
    found = results_of(tosa_py.from_tflite(net.flatbuffer()), [x])[0]
    assert found.tolist() == [0, 2, 2, -2, 2**23 + 1]


def with_converter(replacement):
    """`replacement` takes the real call and the path of the converter's input."""
    run = subprocess.run

    def replaced(words, **options):
        if "tosa_converter_for_tflite.cli" not in words:
            return run(words, **options)
        path = next(each for each in words if each.endswith(".tflite"))
        return replacement(lambda: run(words, **options), path)

    return mock.patch.object(subprocess, "run", replaced)


@pytest.mark.parametrize("name", ["conv_2d", "add"])
def test_the_check_finds_a_result_that_is_one_step_off(name):
    model = OneOp(name, np.int8, 0)
    right = model.flatbuffer()
    model.graph.tensors[-1].quantization.zeroPoint[0] += 1
    for index, each in enumerate(model.graph.tensors):
        each.name = str(index)

    def mistaken(convert, path):
        with open(path, "wb") as file:
            file.write(model.flatbuffer())
        return convert()

    with with_converter(mistaken):
        assert tosa_py.from_tflite(right, check=False)
        with pytest.raises(tosa_py.TosaPyError, match=f"this {name.upper()} gives .* LiteRT gives"):
            tosa_py.from_tflite(right)


def test_a_converter_that_crashes_or_hangs():
    def hang(convert, path):
        raise subprocess.TimeoutExpired("converter", 1)

    def crash(convert, path):
        return subprocess.CompletedProcess([], -signal.SIGABRT, "", "")

    for fault, message in ((hang, "did not finish"), (crash, "ADD of int8 .*it crashed")):
        with with_converter(fault), pytest.raises(tosa_py.TosaPyError, match=message):
            tosa_py.from_tflite(OneOp("add", np.int8, 0).flatbuffer())


def refused():
    net = Network()
    x = net.then("abs", [net.input("x", 4)], "first", [4])
    x = net.then("cumsum", [x, net.ints(0)], "culprit", [4], options="Cumsum")
    net.then("neg", [x], "last", [4])
    yield net, "cannot lower this CUMSUM of float32"
    net = Network()
    net.then("custom", [net.input("x", 4)], "culprit")
    net.model.operatorCodes[0].customCode = "TFLite_Detection_PostProcess"
    yield net, "custom op 'TFLite_Detection_PostProcess'"
    net = Network()
    weights = net.tensor([2, 4], (0.1, 0), np.ones((2, 4), np.int8))
    net.then("fully_connected", [net.input("x", 1, 4), weights, -1], "culprit")
    yield net, "quantized dynamically"
    net = Network()
    shape = net.then("cast", [net.input("sizes", 2)], "shape", [2], np.int32)
    net.then("reshape", [net.input("x", 6), shape], "culprit", [2, 3])
    yield net, "depends on the values"
    net = Network()
    places = net.then("where", [net.input("x", 4)], "culprit", [1, 1], np.int64)
    net.then("shape", [places], "count", [2], np.int32, "Shape", outType=schema.TensorType.INT32)
    yield net, "WHERE depends on the values"
    net = Network()
    net.then("add", [net.input("x", 4), net.tensor([4])], "culprit")
    net.graph.tensors[1].isVariable = True
    yield net, "keeps state"


@pytest.mark.parametrize(("net", "message"), list(refused()))
def test_what_cannot_work_names_its_node(net, message):
    with pytest.raises(tosa_py.TosaPyError, match=rf"^<tflite>\(culprit\): error: .*{message}"):
        tosa_py.from_tflite(net.flatbuffer())


def test_a_damaged_file_is_an_error_and_writes_nothing(tmp_path):
    whole = OneOp("conv_2d", np.int8, 0).flatbuffer()
    (tmp_path / "m.tflite").write_bytes(whole[: len(whole) // 2])
    done = command("tosa-py-import", "m.tflite", "-o", "m.mlirbc", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "m.mlirbc").exists()) == (1, False)
    assert re.fullmatch(r"m.tflite: error: this model is damaged or cut short.*\n", done.stderr)
    model = OneOp("conv_2d", np.int8, 0)
    model.graph.operators[0].builtinOptions.strideH = 0
    with pytest.raises(tosa_py.TosaPyError, match="LiteRT cannot run this model"):
        tosa_py.from_tflite(model.flatbuffer())


@pytest.mark.models
@pytest.mark.parametrize("chip", ["ethos-u55-128", "ethos-u85-256"])
@pytest.mark.parametrize(
    "name", ["ad01_int8", "kws_ref_model", "pretrainedResnet_quant", "vww_96_int8"]
)
def test_mlperf_tiny_runs_on_an_npu_without_samples(name, chip):
    before, after = (tosa_py.from_tflite(MODELS.parent / f"tflite/{name}.tflite") for _ in range(2))
    tosa_py.run(after, tosa_py.Prepare(target=chip.rpartition("-")[0], strict=True))
    assert cycles(after, chip) > 0
    comparison = on_chip(before, after, chip, samples=2, steps=0)
    assert comparison, comparison
