"""The command that our hint names turns a TensorFlow Lite file into one that Vela compiles."""

import re

import flatbuffers
import numpy as np
import pytest
import tflite

import tosa_py
from support import command, results_of
from support.vela import cycles

WEIGHTS = np.random.default_rng(0).integers(-127, 128, (4, 1, 1, 3), np.int8)
BIAS = np.array([300, -200, 0, 1000], np.int32)
INPUT_SCALE, INPUT_ZERO, WEIGHT_SCALE, OUTPUT_SCALE, OUTPUT_ZERO = 0.02, 3, 0.01, 0.05, -7


def one_convolution():
    """An int8 convolution from 1x5x5x3 to 1x5x5x4."""
    builder = flatbuffers.Builder()

    def table(kind, **fields):
        getattr(tflite, f"{kind}Start")(builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(builder, value)
        return builder.EndObject()

    def numbers(values, dtype=np.int32):
        return builder.CreateNumpyVector(np.array(values, dtype))

    def tables(*offsets):
        builder.StartVector(4, len(offsets), 4)
        for each in reversed(offsets):
            builder.PrependUOffsetTRelative(each)
        return builder.EndVector()

    def tensor(name, shape, scale, zero_point=0, buffer=0, kind=tflite.TensorType.INT8):
        scales, zero_points = numbers([scale], np.float32), numbers([zero_point], np.int64)
        steps = table("QuantizationParameters", Scale=scales, ZeroPoint=zero_points)
        fields = {"Name": builder.CreateString(name), "Shape": numbers(shape), "Type": kind}
        return table("Tensor", Buffer=buffer, Quantization=steps, **fields)

    tensors = tables(
        tensor("x", [1, 5, 5, 3], INPUT_SCALE, INPUT_ZERO),
        tensor("weights", WEIGHTS.shape, WEIGHT_SCALE, buffer=1),
        tensor("bias", [4], INPUT_SCALE * WEIGHT_SCALE, buffer=2, kind=tflite.TensorType.INT32),
        tensor("y", [1, 5, 5, 4], OUTPUT_SCALE, OUTPUT_ZERO),
    )
    operator = table(
        "Operator",
        Inputs=numbers([0, 1, 2]),
        Outputs=numbers([3]),
        BuiltinOptionsType=tflite.BuiltinOptions.Conv2DOptions,
        BuiltinOptions=table("Conv2DOptions", StrideW=1, StrideH=1),
    )
    ends = {"Inputs": numbers([0]), "Outputs": numbers([3])}
    graph = table("SubGraph", Tensors=tensors, Operators=tables(operator), **ends)
    kind = tflite.BuiltinOperator.CONV_2D
    code = table("OperatorCode", BuiltinCode=kind, DeprecatedBuiltinCode=kind)
    data = [table("Buffer", Data=builder.CreateByteVector(x.tobytes())) for x in (WEIGHTS, BIAS)]
    parts = {"OperatorCodes": tables(code), "Buffers": tables(table("Buffer"), *data)}
    builder.Finish(table("Model", Version=3, Subgraphs=tables(graph), **parts), b"TFL3")
    return builder.Output()


def test_the_hinted_route(tmp_path):
    (tmp_path / "model.tflite").write_bytes(one_convolution())
    with pytest.raises(tosa_py.TosaPyError, match="TensorFlow Lite") as refusal:
        tosa_py.read_module(tmp_path / "model.tflite")
    (hint,) = re.findall("`(.*)`", str(refusal.value))
    done = command(*hint.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    module = tosa_py.read_module(tmp_path / "model.mlirbc")
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u85", strict=True))
    x = np.random.default_rng(1).integers(-128, 128, (1, 5, 5, 3), np.int8)
    sums = (x.astype(int) - INPUT_ZERO) @ WEIGHTS.reshape(4, 3).T + BIAS
    expected = np.clip(sums * INPUT_SCALE * WEIGHT_SCALE / OUTPUT_SCALE + OUTPUT_ZERO, -128, 127)
    assert np.abs(results_of(module, [x])[0] - expected).max() <= 1
    assert cycles(module, "ethos-u85-256") > 0
