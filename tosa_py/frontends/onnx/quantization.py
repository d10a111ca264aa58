"""Bring each way in which ONNX quantizes to one form: float ops between signed Qs and DQs."""

from __future__ import annotations

from functools import partial

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array

_MOVES = (
    *("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Slice", "Gather"),
    *("DepthToSpace", "SpaceToDepth", "Expand", "Tile"),
)
_STORAGE = (TensorProto.INT8, TensorProto.UINT8)
#: Weights of these types are stored as int8.
_NARROW = (TensorProto.INT4, TensorProto.UINT4)
_LIMITS = {
    TensorProto.INT8: (-128, 127),
    TensorProto.UINT8: (0, 255),
    TensorProto.INT4: (-8, 7),
    TensorProto.UINT4: (0, 15),
}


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


def _packed_matmul(edit: Editor, node: Node) -> str:
    """MatMulNBits: each column of weights is packed into bytes, with a scale for each block."""
    options = attributes(node)
    rows, columns, bits, block = (options[name] for name in ("K", "N", "bits", "block_size"))
    if bits not in (2, 4, 8) or input_of(node, 4):
        raise ModelError("this MatMulNBits is not supported; import the float model", node.name)

    def unpacked(name: str) -> Array:
        packed = edit.constant(name).reshape(columns, -1, 1)
        if packed.dtype != np.uint8:
            raise ModelError(f"'{name}' must be packed integers", node.name)
        return (packed >> np.arange(0, 8, bits, np.uint8) & (2**bits - 1)).reshape(columns, -1).T

    blocks = np.arange(rows) // block
    scale = edit.constant(node.input[2]).reshape(columns, -1).T[blocks]
    zero_point = unpacked(node.input[3])[blocks] if input_of(node, 3) else 2 ** (bits - 1)
    steps = unpacked(node.input[1])[:rows].astype(np.float32) - zero_point
    product = edit.op("MatMul", node.input[0], (steps * scale).astype(scale.dtype))
    return edit.op("Add", product, node.input[5]) if input_of(node, 5) else product


#: ONNX Runtime's QOperator format, as its QDQ format.
OPERATORS: dict[str, Rule] = {
    "QLinearConv": _convolution,
    "QGemm": _gemm,
    "MatMulNBits": _packed_matmul,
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
        if edit.is_constant(node.input[0]) and element in _LIMITS:
            steps = np.rint(edit.constant(node.input[0]) / scale) + zero_point
            steps = np.clip(steps, *_LIMITS[element])
            signed = edit.op("Identity", _signed(steps, element).astype(np.int8))
        elif scale.ndim or element not in _STORAGE:
            raise ModelError(
                "an activation must be quantized to 8 bits with one scale; quantize it so, or "
                "import the float model and calibrate it",
                node.name,
            )
        else:
            shifted = _signed(zero_point, element).astype(np.int8)
            x = edit.cast(node.input[0], TensorProto.FLOAT)
            signed = edit.op("QuantizeLinear", x, scale.astype(np.float32), shifted)
        if element in _NARROW:
            twins[node.output[0]] = signed
        return with_twin(edit, node, signed) if element == TensorProto.UINT8 else signed

    def with_twin(edit: Editor, node: Node, signed: str) -> str:
        twins[node.output[0]] = signed
        wide = edit.cast(signed, TensorProto.INT32)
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
        if edit.dtype(name).kind not in "iu" and element not in _NARROW:
            raise ModelError(
                f"TOSA cannot dequantize {edit.dtype(name)}; import the float model", node.name
            )
        if name in twins:
            name, zero_point = twins[name], _signed(zero_point, element)
        elif edit.is_constant(name) and element in (TensorProto.UINT8, *_NARROW):
            name = edit.stored(_signed(edit.constant(name), element).astype(np.int8))
            zero_point = _signed(zero_point, element)
        if zero_point.any():
            name = edit.op("Sub", edit.cast(name, TensorProto.INT32), zero_point)
        # An f16 holds neither a large integer nor, always, the scale of a bias.
        real = edit.op("Mul", edit.cast(name, TensorProto.FLOAT), scale.astype(np.float32))
        return edit.cast(real, edit.element(node.output[0]))

    def integer_product(edit: Editor, node: Node) -> str:
        """ConvInteger or MatMulInteger, on signed operands."""
        operands, zero_points = [], []
        for index, name in enumerate(node.input[:2]):
            given, element = input_of(node, index + 2), edit.element(name)
            distinct = np.unique(edit.constant(given) if given else 0)
            if distinct.size > 1:
                raise ModelError(
                    f"a {node.op_type} must have one zero point for each operand; import the "
                    "float model and calibrate it",
                    node.name,
                )
            if element == TensorProto.UINT8:
                shifted = edit.op(
                    "Sub", edit.cast(name, TensorProto.INT32), np.array(128, np.int32)
                )
                name = edit.cast(shifted, TensorProto.INT8)
            operands.append(name)
            zero_points.append(_signed(distinct, element).astype(np.int8).reshape(()))
        return edit.op(node.op_type, *operands, *zero_points, **attributes(node))

    moves: dict[str, Rule] = dict.fromkeys((*_MOVES, "MaxPool"), move)
    products: dict[str, Rule] = dict.fromkeys(("ConvInteger", "MatMulInteger"), integer_product)
    return {"QuantizeLinear": quantize, "DequantizeLinear": dequantize, **moves, **products}


def _signed(integers: Array, element: int) -> Array:
    return integers.astype(np.int32) - np.int32(128 * (element == TensorProto.UINT8))


def _parameters(edit: Editor, node: Node) -> tuple[Array, Array]:
    """The scale and the zero point, shaped to broadcast against the input."""
    options, scale = attributes(node), edit.constant(node.input[1])
    zero_point = edit.constant(node.input[2]) if input_of(node, 2) else np.zeros(scale.shape)
    shape, axis = edit.shape(node.input[0]), options.get("axis", 1)

    def spread(array: Array) -> Array:
        if array.size == 1:
            return array.reshape(())
        if block := options.get("block_size"):
            return array.take(np.arange(shape[axis]) // block, axis)
        return array.reshape([-1 if at == axis % len(shape) else 1 for at in range(len(shape))])

    return spread(scale), spread(zero_point.astype(np.int32))
