"""Small ONNX models from text, and what ONNX Runtime makes of them."""

import numpy as np
import onnx
import onnxruntime

import tosa_py


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def model_of(body, inputs="float[1, 4, 9, 10] x", outputs="float[] y", opset=19, **weights):
    head = f'<ir_version: 10, opset_import: ["": {opset}, "custom": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{head} net ({inputs}) => ({outputs}) {{ {body} }}")
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def on_runtime(model, *inputs):
    options = onnxruntime.SessionOptions()
    # Without VNNI, its fused uint8 kernels saturate.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {a.name: x for a, x in zip(session.get_inputs(), inputs, strict=True)})


def on_cpu(module, *inputs):
    tosa_py.run(module, tosa_py.Prepare(target="host"))
    found = tosa_py.compile(module, threads=1)(*inputs)
    return list(found) if isinstance(found, tuple | list) else [found]


def assert_matches(model, *inputs):
    """The import passes its own check, and gives on the CPU what the whole model gives."""
    for ours, theirs in zip(
        on_cpu(tosa_py.from_onnx(model), *inputs), on_runtime(model, *inputs), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=2e-5, strict=True)


def side_by_side(nodes, inputs, result="float", **weights):
    """One model with an output for each node, since each import starts a process."""
    body = "\n".join(f"y{index} = {node}" for index, node in enumerate(nodes))
    outputs = ", ".join(f"{result}[] y{index}" for index in range(len(nodes)))
    return model_of(body, inputs, outputs, **weights)


def branch(body, result="t"):
    return f"g () => (float[] {result}) {{ {body} }}"


def rare(node, other, opset, **weights):
    """No seeded input takes the first branch."""
    sides = f"then_branch = {branch(f't = {node}')}, else_branch = {branch(f't = {other}')}"
    body = f"c = Greater(k, limit) [culprit] y = If<{sides}>(c)"
    inputs = "float[1, 2, 3, 4] x, float k"
    return model_of(body, inputs, opset=opset, limit=np.float32(1e9), **weights)
