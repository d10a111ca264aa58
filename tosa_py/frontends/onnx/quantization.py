"""Bring each way in which ONNX quantizes to one form: float ops between signed Qs and DQs."""

from __future__ import annotations

from functools import partial

import numpy as np
from onnx import GraphProto, TensorProto

from tosa_py.frontends.onnx.editing import Editor, ModelError, Node, Rule, attributes, input_of
from tosa_py.ir.constants import Array

_MOVES = (
    *("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Slice", "Gather"),
    *("DepthToSpace", "SpaceToDepth", "Expand", "Tile"),
)
_STORAGE = (TensorProto.INT8, TensorProto.UINT8)


def _dequantized(edit: Editor, node: Node, index: int, axis: int = 1) -> str:
    """An operator's input is three in a row: the integers, their scale, and their zero point."""
    return edit.op("DequantizeLinear", *node.input[index : index + 3], axis=axis)


def _quantized(edit: Editor, node: Node, value: str, index: int) -> str:
    return edit.op("QuantizeLinear", value, *node.input[index : index + 2])


def _bias(edit: Editor, node: Node, index: int) -> list[str]:
    if not input_of(node, index):
        return []
    scale = edit.constant(node.input[1]) * edit.constant(node.input[4])
    return [edit.op("DequantizeLinear", node.input[index], scale, axis=0)]


def _convolution(edit: Editor, node: Node) -> str:
    inputs = _dequantized(edit, node, 0), _dequantized(edit, node, 3, 0), *_bias(edit, node, 8)
    return _quantized(edit, node, edit.op("Conv", *inputs, **attributes(node)), 6)


def _gemm(edit: Editor, node: Node) -> str:
    options = attributes(node)
    weights = _dequantized(edit, node, 3, 0 if options.get("transB") else 1)
    inputs = _dequantized(edit, node, 0), weights, *_bias(edit, node, 6)
    # Here alpha scales the bias too.
    product = edit.op("Gemm", *inputs, beta=options.get("alpha", 1.0), **options)
    return _quantized(edit, node, product, 7) if input_of(node, 7) else product


def _plain(count: int, edit: Editor, node: Node) -> str | None:
    """QLinearAdd is an Add of `count` dequantized inputs, and so on."""
    options = attributes(node)
    options.pop("opset", None)
    if options.pop("channels_last", 0):
        return None
    inputs = [_dequantized(edit, node, 3 * index, -1) for index in range(count)]
    result = edit.op(node.op_type.removeprefix("QLinear"), *inputs, **options)
    return _quantized(edit, node, result, 3 * count)


def _concat(edit: Editor, node: Node) -> str:
    inputs = [_dequantized(edit, node, index) for index in range(2, len(node.input), 3)]
    return _quantized(edit, node, edit.op("Concat", *inputs, **attributes(node)), 0)


#: ONNX Runtime's QOperator format, as its QDQ format.
OPERATORS: dict[str, Rule] = {
    "QLinearConv": _convolution,
    "QGemm": _gemm,
    "QLinearConcat": _concat,
    **{f"QLinear{kind}": partial(_plain, 2) for kind in ("Add", "Mul", "MatMul")},
    **{
        f"QLinear{kind}": partial(_plain, 1)
        for kind in ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
    },
}


def pairs() -> dict[str, Rule]:
    """Rules for one graph's Qs and DQs.

    torch-mlir clamps an unsigned Q to the signed range. So each uint8 value gets a twin in int8,
    which is less by 128, and the DQs read the twin. A DQ is written out as arithmetic, which keeps
    torch-mlir from fusing it into an integer convolution with a float tail.
    """
    twins: dict[str, str] = {}

    def quantize(edit: Editor, node: Node) -> str | None:
        element = edit.element(node.output[0])
        scale, zero_point = _parameters(edit, node)
        if edit.is_constant(node.input[0]) and element in _STORAGE:
            steps = np.rint(edit.constant(node.input[0]) / scale) + _signed(zero_point, element)
            signed = edit.op("Identity", np.clip(steps, -128, 127).astype(np.int8))
        elif scale.ndim or element not in _STORAGE:
            raise ModelError(
                "an activation must be quantized to 8 bits with one scale; quantize it so, or "
                "import the float model and calibrate it",
                node.name,
            )
        else:
            shifted = _signed(zero_point, element).astype(np.int8)
            signed = edit.op("QuantizeLinear", node.input[0], scale, shifted)
        return with_twin(edit, node, signed) if element == TensorProto.UINT8 else signed

    def with_twin(edit: Editor, node: Node, signed: str) -> str:
        twins[node.output[0]] = signed
        wide = edit.op("Cast", signed, to=TensorProto.INT32)
        return edit.op("Cast", edit.op("Add", wide, np.array(128, np.int32)), to=TensorProto.UINT8)

    def move(edit: Editor, node: Node) -> str | None:
        """These ops give the same elements if 128 is first taken from each."""
        if node.input[0] not in twins or len(node.output) > 1:
            return None
        moved = edit.op(node.op_type, twins[node.input[0]], *node.input[1:], **attributes(node))
        return with_twin(edit, node, moved)

    def dequantize(edit: Editor, node: Node) -> str:
        name, element = node.input[0], edit.element(node.input[0])
        scale, zero_point = _parameters(edit, node)
        steps: str | Array = name
        if name in twins:
            steps, zero_point = twins[name], zero_point - 128
        elif edit.is_constant(name) and element == TensorProto.UINT8:
            steps, zero_point = (
                _signed(edit.constant(name), element).astype(np.int8),
                zero_point - 128,
            )
        elif element == TensorProto.UINT8:
            steps = _widened(edit, name)
        if zero_point.any():
            steps = edit.op("Sub", edit.op("Cast", steps, to=TensorProto.INT32), zero_point)
        return edit.op("Mul", edit.op("Cast", steps, to=edit.element(node.input[1])), scale)

    moves: dict[str, Rule] = dict.fromkeys((*_MOVES, "MaxPool"), move)
    return {"QuantizeLinear": quantize, "DequantizeLinear": dequantize, "Cast": _cast, **moves}


def _widened(edit: Editor, unsigned: str) -> str:
    """torch-mlir extends a uint8 as if it had a sign."""
    wide = edit.op("Cast", unsigned, to=TensorProto.INT32)
    is_wrapped = edit.op("Less", wide, np.array(0, np.int32))
    return edit.op("Where", is_wrapped, edit.op("Add", wide, np.array(256, np.int32)), wide)


def _cast(edit: Editor, node: Node) -> str | None:
    x, to = node.input[0], attributes(node)["to"]
    if edit.element(x) == TensorProto.UINT8:
        return edit.op("Cast", _widened(edit, x), to=to)
    if to == TensorProto.UINT8:
        return edit.op("Cast", edit.op("Cast", x, to=TensorProto.INT32), to=to)
    return None


def refuse_unsigned_arithmetic(graph: GraphProto) -> None:
    """For a graph after `pairs`: any other op on uint8 would compute with a sign."""
    edit = Editor(graph)
    for node in graph.node:
        is_safe = node.op_type in (*_MOVES, "Cast", "Concat", "Split", "Pad")
        if not is_safe and any(edit.element(x) == TensorProto.UINT8 for x in node.input if x):
            raise ModelError(
                f"torch-mlir computes a {node.op_type} of uint8 wrongly; cast its inputs to int32 "
                "or to float, or quantize the model to int8",
                node.name,
            )


def _signed(integers: Array, element: int) -> Array:
    return integers.astype(np.int32) - np.int32(128 * (element == TensorProto.UINT8))


def _parameters(edit: Editor, node: Node) -> tuple[Array, Array]:
    """The scale and the zero point, shaped to broadcast against the input."""
    options, scale = attributes(node), edit.constant(node.input[1])
    if options.get("block_size"):
        raise ModelError("scales for blocks are not supported; import the float model", node.name)
    zero_point = edit.constant(node.input[2]) if input_of(node, 2) else np.zeros(scale.shape)
    shape = [1] * len(edit.shape(node.input[0])) if scale.size > 1 else []
    if shape:
        shape[options.get("axis", 1)] = -1
    return scale.reshape(shape), zero_point.astype(np.int32).reshape(
        shape if zero_point.size > 1 else ()
    )
