"""`from_onnx` and `tosa-py-import`, against ONNX Runtime."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import tosa_py
from support import command, results_of
from support.onnx_models import assert_matches, model_of, normal, on_runtime, side_by_side
from support.vela import cycles

IMAGE = (1, 4, 9, 10)


def test_resizes():
    places = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    modes = ('mode = "linear"', 'mode = "nearest"', 'nearest_mode = "floor"')
    nodes = [
        f'Resize<{mode}, coordinate_transformation_mode = "{place}">(x, {size})'
        for mode in modes
        for place in places
        for size in (", scales", ", , sizes")
    ]
    scales, sizes = np.float32([1, 1, 2, 1.5]), np.array([1, 4, 4, 17])
    model = side_by_side(nodes, "float[1, 4, 9, 10] x", scales=scales, sizes=sizes)
    assert_matches(model, normal(*IMAGE))


def test_pools_paddings_and_moves():
    window = "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]"
    nodes = [
        *(f"AveragePool<{window}, ceil_mode = 1, count_include_pad = {n}>(x)" for n in (0, 1)),
        'AveragePool<kernel_shape = [2, 3], strides = [2, 2], auto_pad = "SAME_UPPER">(x)',
        "AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1]>(line)",
        f"MaxPool<{window}, dilations = [2, 2]>(x)",
        f"MaxPool<{window}, ceil_mode = 1>(x)",
        'MaxPool<kernel_shape = [2, 3], strides = [2, 2], auto_pad = "SAME_UPPER">(x)',
        'Conv<strides = [2, 2], auto_pad = "SAME_UPPER">(x, kernel)',
        *(f'Pad<mode = "{mode}">(x, pads)' for mode in ("reflect", "edge", "wrap", "constant")),
        *(f'DepthToSpace<blocksize = 2, mode = "{mode}">(deep)' for mode in ("DCR", "CRD")),
        "SpaceToDepth<blocksize = 2>(deep)",
        "Slice(x, starts, ends, axes, steps)",
    ]
    bounds = {"starts": [1, -1], "ends": [99, -99], "axes": [2, -1], "steps": [3, -2]}
    inputs = "float[1, 4, 9, 10] x, float[1, 2, 8] line, float[1, 8, 2, 4] deep"
    weights = {"pads": [0, 0, 1, 2, 0, 0, 3, 0], "kernel": normal(2, 4, 3, 3), **bounds}
    arrays = normal(*IMAGE), normal(1, 2, 8), normal(1, 8, 2, 4)
    assert_matches(side_by_side(nodes, inputs, **weights), *arrays)


@pytest.mark.parametrize(
    ("kind", "gates", "option"),
    [
        ("LSTM", 4, ""),
        ("GRU", 3, ""),
        ("GRU", 3, ", linear_before_reset = 1"),
        ("RNN", 1, ""),
        ("RNN", 1, ', activations = ["Relu", "Tanh"]'),
    ],
)
def test_recurrences(kind, gates, option):
    body = (
        f'y, h = {kind}<hidden_size = 5, direction = "bidirectional"{option}>(x, w, r, b, full, h0)'
    )
    weights = {"w": (2, 5 * gates, 4), "r": (2, 5 * gates, 5), "b": (2, 10 * gates)}
    arrays = {name: normal(*shape) for name, shape in weights.items()}
    arrays["full"] = np.int32([3, 3])
    model = model_of(body, "float[3, 2, 4] x, float[2, 2, 5] h0", "float[] y, float[] h", **arrays)
    assert_matches(model, normal(3, 2, 4), normal(2, 2, 5))


def test_a_recurrence_that_stops_early_is_refused():
    weights = {"w": normal(1, 5, 4), "r": normal(1, 5, 5), "lengths": np.int32([3, 2])}
    model = model_of("y = RNN<hidden_size = 5>(x, w, r, , lengths)", "float[3, 2, 4] x", **weights)
    with pytest.raises(tosa_py.TosaPyError, match="lengths other than a constant 3"):
        tosa_py.from_onnx(model)


def test_a_convolution_with_many_groups():
    weights = {"w": normal(99, 2, 1, 1), "b": normal(99)}
    model = model_of("y = Conv<group = 33>(x, w, b)", "float[1, 66, 2, 2] x", **weights)
    assert_matches(model, normal(1, 66, 2, 2))


def test_unsigned_inputs_and_outputs():
    body = """f = Cast<to = 1>(x)
        d = DequantizeLinear(x, scale, zero)
        q = QuantizeLinear(f, wider, zero)"""
    weights = {"scale": np.float32(0.5), "wider": np.float32(1.7), "zero": np.uint8(100)}
    model = model_of(body, "uint8[256] x", "float[] f, float[] d, uint8[] q", **weights)
    assert_matches(model, np.arange(256, dtype=np.uint8))


def cnn(batch=1, opset=13):
    body = """a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
        b = Relu(a)
        c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
        d = Conv(c, w2)
        e = Add(c, d)
        f = GlobalAveragePool(e)
        g = Flatten(f)
        y = Gemm<transB = 1>(g, w3, b3)"""
    shapes = {"w1": (8, 4, 3, 3), "b1": (8,), "w2": (8, 8, 1, 1), "w3": (5, 8), "b3": (5,)}
    weights = {name: normal(*shape) * np.float32(0.3) for name, shape in shapes.items()}
    return model_of(body, f"float[{batch}, 4, 9, 10] x", f"float[{batch}, 5] y", opset, **weights)


@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QUInt8", "QInt8", True),
        ("QDQ", "QUInt8", "QUInt8", False),
        ("QDQ", "QInt8", "QInt8", True),
        ("QOperator", "QUInt8", "QUInt8", True),
    ],
)
def test_a_cnn_that_onnx_runtime_quantized(form, activations, weights, per_channel, tmp_path):
    samples = iter([{"x": normal(*IMAGE, seed=seed)} for seed in range(1, 9)])
    quantization.quantize_static(
        cnn(),
        path := tmp_path / "quantized.onnx",
        SimpleNamespace(get_next=lambda: next(samples, None)),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        per_channel=per_channel,
        reduce_range=form == "QOperator",  # or its kernels saturate, on a CPU without VNNI
    )
    model, module, x = onnx.load(path), tosa_py.from_onnx(path), normal(*IMAGE)
    (step,) = (
        onnx.numpy_helper.to_array(x) for x in model.graph.initializer if x.name == "y_scale"
    )
    (expected,) = on_runtime(model, x)
    assert np.abs(results_of(module, [x])[0] - expected).max() <= 1.01 * step
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u85", integer_io=True, strict=True))
    assert np.abs(results_of(module, [x])[0] - expected).max() <= 2.01 * step
    assert cycles(module, "ethos-u85-256") > 0


def test_the_command_takes_an_old_opset_with_external_data(tmp_path):
    x = normal(2, *IMAGE[1:])
    (expected,) = on_runtime(cnn("batch", 9), x)
    onnx.save(cnn("batch", 9), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    done = command(
        "tosa-py-import", tmp_path / "m.onnx", "--dim", "batch=2", "-o", tmp_path / "m.mlir"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert 'm.onnx(Conv 3)"' in (tmp_path / "m.mlir").read_text()
    (actual,) = results_of(tosa_py.read_module(tmp_path / "m.mlir"), [x])
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_the_command_reports_a_damaged_file(tmp_path):
    (tmp_path / "m.onnx").write_bytes(cnn().SerializeToString()[:500])
    done = command("tosa-py-import", "m.onnx", "-o", "m.mlirbc", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("m.onnx: error: this is not an ONNX model, or it is cut short")
    assert not (tmp_path / "m.mlirbc").exists()


def test_shapes_that_the_model_computes_are_folded():
    body = """shape = Shape<end = 2>(x)
        flat = Concat<axis = 0>(shape, rest)
        y = Reshape(x, flat)"""
    model = model_of(body, "float[batch, ?, 2, 3] x", rest=[-1])
    before = model.SerializeToString()
    assert "-> tensor<2x4x6xf32>" in str(tosa_py.from_onnx(model, {"batch": 2, "x:1": 4}))
    assert model.SerializeToString() == before


@pytest.mark.parametrize(
    ("dims", "message"),
    [({}, "--dim batch=SIZE"), ({"n": 1}, "they have batch"), ({"batch": 0}, "must be from 1")],
)
def test_wrong_sizes(dims, message):
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(cnn("batch"), dims)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("q, y, z = DynamicQuantizeLinear(x)", "quantized dynamically.*quantize_static"),
        ("y = custom.Attention(x)", "custom.Attention is not a standard"),
        ("y = NonZero(x)", "NonZero has no fixed shape.*extract_model"),
        ("y = Det(x)", "cannot import this Det.*extract_model"),
    ],
)
def test_what_cannot_work_names_its_node(node, message):
    model = model_of(f"[culprit] {node}", "float[3, 3] x")
    with pytest.raises(tosa_py.TosaPyError, match=rf"^<onnx>\(culprit\): error: .*{message}"):
        tosa_py.from_onnx(model)
