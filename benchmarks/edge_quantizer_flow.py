"""Google's ai-edge-quantizer with its `static_wi8_ai8` recipe. It runs in its own environment.

python edge_quantizer_flow.py FLOAT.tflite CALIBRATION.npz QUANTIZED.tflite
"""

import sys

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer, recipe

SIGNATURE = "serving_default"


def widen_weights(model: schema.ModelT) -> None:
    """The quantizer passes over f16 weights, so fold each DEQUANTIZE of one."""
    (graph,) = model.subgraphs
    for op in list(graph.operators):
        kind, source = model.operatorCodes[op.opcodeIndex].builtinCode, graph.tensors[op.inputs[0]]
        if kind == schema.BuiltinOperator.DEQUANTIZE and source.type == schema.TensorType.FLOAT16:
            buffer = model.buffers[source.buffer]
            buffer.data = np.frombuffer(buffer.data, "<f2").astype("<f4").view(np.uint8)
            graph.tensors[op.outputs[0]].buffer, source.buffer = source.buffer, 0
            graph.operators.remove(op)


def drop_unused_tensors(graph: schema.SubGraphT) -> None:
    """Calibration reads every tensor, and fails on one without data."""
    users = [graph, *graph.operators]
    used = sorted({int(x) for each in users for x in (*each.inputs, *each.outputs)} - {-1})
    renumbered = {old: new for new, old in enumerate(used)} | {-1: -1}
    graph.tensors = [graph.tensors[index] for index in used]
    for each in users:
        each.inputs = [renumbered[index] for index in each.inputs]
        each.outputs = [renumbered[index] for index in each.outputs]


def add_signature(model: schema.ModelT) -> None:
    """The quantizer calls a model by its signature, and older files have none."""
    (graph,) = model.subgraphs

    def named(prefix: str, tensors: list[int]) -> list[schema.TensorMapT]:
        return [schema.TensorMapT(f"{prefix}{i}", int(x)) for i, x in enumerate(tensors)]

    ends = named("input", graph.inputs), named("output", graph.outputs)
    model.signatureDefs = [schema.SignatureDefT(*ends, signatureKey=SIGNATURE)]


def main(source: str, calibration: str, quantized: str) -> None:
    with open(source, "rb") as file:
        model = schema.ModelT.InitFromPackedBuf(file.read())
    # Older files fill only the deprecated field, and the quantizer would take each op for an ADD.
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
    widen_weights(model)
    drop_unused_tensors(model.subgraphs[0])
    add_signature(model)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    tool = quantizer.Quantizer(builder.Output(), recipe.static_wi8_ai8())
    arrays = dict(np.load(calibration))
    samples = [dict(zip(arrays, each, strict=True)) for each in zip(*arrays.values(), strict=True)]
    tool.quantize(tool.calibrate({SIGNATURE: samples}, num_threads=1)).export_model(quantized)


if __name__ == "__main__":
    main(*sys.argv[1:])
