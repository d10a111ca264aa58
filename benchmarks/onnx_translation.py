"""A float TOSA function as an ONNX model that computes the same, op for op.

ONNX's convolutions and pools are NCHW. Each stands here between two `Einsum` nodes that change its
layout, which ONNX Runtime's optimizer does not look into. So it faces TOSA's problem: these ops
read and write NHWC, and every `Transpose` node is a `tosa.transpose`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tosa_py.ir import signature
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import CONSTANT_OPS, constant_array, constant_shape, numpy_dtype
from tosa_py.ir.graph import block_ops, blocks, functions, operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, static_shape_of

OPSET = 21
IR_VERSION = 10
# Narrower integers mean a quantized model, whose QDQ chains ONNX Runtime would not recognize.
ELEMENTS = ("f32", "f64", "i1", "i32", "i64")


class NotCoveredError(Exception):
    """The module has something that this translation leaves out."""


class Graph:
    """The ONNX graph so far. Its tensors are known by name."""

    def __init__(self) -> None:
        opsets = [helper.make_opsetid("", OPSET)]
        self.model = onnx.ModelProto(ir_version=IR_VERSION, opset_import=opsets)
        self.proto = self.model.graph
        self.proto.name = "main"
        self.names: dict[Value, str] = {}

    def constant(self, numbers: Any, dtype: Any = np.int64) -> str:
        name = f"constant{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(numbers, dtype), name))
        return name

    def node(self, kind: str, *inputs: str | Value, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.name(each) for each in inputs]
        name = f"node{len(self.proto.node)}"
        self.proto.node.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def name(self, value: Value) -> str:
        """Constants are translated on first use, so shifts and zero points never are."""
        if value not in self.names:
            self.names[value] = self.constant(_numbers(value), _dtype(value))
        return self.names[value]


def translate(module: Op) -> onnx.ModelProto:
    """The model has inputs `input0`, ... and outputs `output0`, .... Raises NotCoveredError."""
    bodies = [block for function in functions(module) for block in blocks(function)]
    if len(bodies) != 1:
        raise NotCoveredError("not one function of one block")
    graph = Graph()
    for index, argument in enumerate(signature.arguments(functions(module)[0])):
        graph.names[argument] = f"input{index}"
        graph.proto.input.append(_declaration(f"input{index}", argument))
    *ops, terminator = block_ops(bodies[0])
    for op in ops:
        if op.name in CONSTANT_OPS or op.name == "tosa.const_shape":
            continue
        if op.name not in RULES:
            raise NotCoveredError(op.name)
        name = graph.names[op.result] = RULES[op.name](graph, op, *operands(op))
        graph.proto.value_info.append(_declaration(name, op.result))
    for index, value in enumerate(operands(terminator)):
        name = f"output{index}"
        graph.proto.node.append(helper.make_node("Identity", [graph.name(value)], [name]))
        graph.proto.output.append(_declaration(name, value))
    return graph.model


def _dtype(value: Value) -> Any:
    if element_of(value) not in ELEMENTS:
        raise NotCoveredError(f"elements of {element_of(value)}")
    return numpy_dtype(element_of(value))


def _onnx_type(value: Value) -> int:
    return helper.np_dtype_to_tensor_dtype(_dtype(value))


def _shape(value: Value) -> Sequence[int]:
    """The dims of a tensor, or the numbers in a `!tosa.shape`."""
    shape = static_shape_of(value)
    shape = constant_shape(value) if shape is None else shape
    if shape is None:
        raise NotCoveredError("a dynamic shape")
    return shape


def _numbers(value: Value) -> Any:
    numbers = constant_array(value)
    if numbers is None:
        raise NotCoveredError("an operand that is no constant with data")
    return numbers


def _declaration(name: str, value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _onnx_type(value), _shape(value))


def _require_zero(*values: Value) -> None:
    if any(_numbers(value).any() for value in values):
        raise NotCoveredError("a shift or a zero point")


# A rule takes the graph, the op and its operands, and returns the name of the result.
Translation = Callable[..., str]


def _same(kind: str) -> Translation:
    return lambda graph, op, *inputs: graph.node(kind, *inputs)


def _same_if_zero(kind: str, count: int) -> Translation:
    """For an op with `count` tensors, and then a shift or zero points."""

    def rule(graph: Graph, op: Op, *inputs: Value) -> str:
        _require_zero(*inputs[count:])
        return graph.node(kind, *inputs[:count])

    return rule


def _reduction(kind: str) -> Translation:
    return lambda graph, op, x: graph.node(kind, x, graph.constant([scalar_attr(op, "axis")]))


def _cast(graph: Graph, op: Op, x: Value) -> str:
    # To an integer, TOSA rounds and ONNX truncates.
    rounds = _dtype(x).kind == "f" and _dtype(op.result).kind == "i"
    return graph.node("Cast", graph.node("Round", x) if rounds else x, to=_onnx_type(op.result))


def _clamp(graph: Graph, op: Op, x: Value) -> str:
    bounds = [graph.constant(scalar_attr(op, name), _dtype(x)) for name in ("min_val", "max_val")]
    return graph.node("Clip", x, *bounds)


def _gather(graph: Graph, op: Op, values: Value, indices: Value) -> str:
    wide = graph.node("Cast", indices, to=onnx.TensorProto.INT64)
    columns = graph.node("Unsqueeze", wide, graph.constant([2]))
    return graph.node("GatherND", values, columns, batch_dims=1)


def _pad(graph: Graph, op: Op, x: Value, padding: Value, fill: Value) -> str:
    pairs = _shape(padding)
    pads = graph.constant([*pairs[::2], *pairs[1::2]])
    return graph.node("Pad", x, pads, graph.constant(_numbers(fill).item(), _dtype(x)))


def _slice(graph: Graph, op: Op, x: Value, start: Value, size: Value) -> str:
    ends = np.add(_shape(start), _shape(op.result))
    return graph.node("Slice", x, *map(graph.constant, (_shape(start), ends, range(len(ends)))))


def _windowed(graph: Graph, op: Op, kind: str, x: Value, *others: str | Value, **more: Any) -> str:
    top, bottom, left, right = ints_attr(op, "pad")
    window = {"pads": [top, left, bottom, right], "strides": ints_attr(op, "stride")}
    nchw = graph.node("Einsum", x, equation="nhwc->nchw")
    computed = graph.node(kind, nchw, *others, **window, **more)
    return graph.node("Einsum", computed, equation="nchw->nhwc")


def _pool(kind: str) -> Translation:
    def rule(graph: Graph, op: Op, x: Value, *zero_points: Value) -> str:
        _require_zero(*zero_points)
        return _windowed(graph, op, kind, x, kernel_shape=ints_attr(op, "kernel"))

    return rule


def _convolution(graph: Graph, op: Op, x: Value, weight: Value, bias: Value, *zeros: Value) -> str:
    _require_zero(*zeros)
    channels = _shape(op.result)[3]
    if op.name == "tosa.conv2d":
        groups, filters = 1, graph.node("Einsum", weight, equation="ohwi->oihw")
    else:
        height, width, groups, _ = _shape(weight)
        by_channel = graph.node("Einsum", weight, equation="hwcm->cmhw")
        filters = graph.node("Reshape", by_channel, graph.constant([channels, 1, height, width]))
    biases = graph.node("Expand", bias, graph.constant([channels]))
    dilations = ints_attr(op, "dilation")
    return _windowed(graph, op, "Conv", x, filters, biases, group=groups, dilations=dilations)


_SAME_NAME = (
    *("abs", "add", "ceil", "cos", "equal", "erf", "exp", "floor", "greater", "identity", "log"),
    *("pow", "reciprocal", "sigmoid", "sin", "sub", "tanh"),
)
RULES: dict[str, Translation] = {
    **{f"tosa.{name}": _same(name.capitalize()) for name in _SAME_NAME},
    "tosa.greater_equal": _same("GreaterOrEqual"),
    "tosa.logical_and": _same("And"),
    "tosa.logical_not": _same("Not"),
    "tosa.logical_or": _same("Or"),
    "tosa.maximum": _same("Max"),
    "tosa.minimum": _same("Min"),
    "tosa.select": _same("Where"),
    "tosa.matmul": _same_if_zero("MatMul", 2),
    "tosa.mul": _same_if_zero("Mul", 2),
    "tosa.negate": _same_if_zero("Neg", 1),
    "tosa.reduce_all": _reduction("ReduceMin"),
    "tosa.reduce_any": _reduction("ReduceMax"),
    "tosa.reduce_max": _reduction("ReduceMax"),
    "tosa.reduce_min": _reduction("ReduceMin"),
    "tosa.reduce_sum": _reduction("ReduceSum"),
    "tosa.avg_pool2d": _pool("AveragePool"),
    "tosa.max_pool2d": _pool("MaxPool"),
    "tosa.conv2d": _convolution,
    "tosa.depthwise_conv2d": _convolution,
    "tosa.cast": _cast,
    "tosa.clamp": _clamp,
    "tosa.gather": _gather,
    "tosa.pad": _pad,
    "tosa.slice": _slice,
    "tosa.concat": lambda graph, op, *xs: graph.node("Concat", *xs, axis=scalar_attr(op, "axis")),
    "tosa.reshape": lambda graph, op, x, _: graph.node(
        "Reshape", x, graph.constant(_shape(op.result))
    ),
    "tosa.rsqrt": lambda graph, op, x: graph.node("Reciprocal", graph.node("Sqrt", x)),
    "tosa.tile": lambda graph, op, x, times: graph.node("Tile", x, graph.constant(_shape(times))),
    "tosa.transpose": lambda graph, op, x: graph.node("Transpose", x, perm=ints_attr(op, "perms")),
}
