"""A `transpose_conv2d` as a `conv2d` of its input, with zeros between the pixels.

If the kernel is no multiple of the stride, MLIR pads the weights instead. An infinity or a NaN in
the input then meets a weight of 0, and spoils pixels that it should not reach. Nor can MLIR's
own form sum in 64 bits.
"""

from __future__ import annotations

from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import operands, replace_op, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, element_of, is_float
from tosa_py.passes.cpu.tensors import dims


def spread_transposed_convolutions(function: Op) -> None:
    """Shapes must be static."""
    for op in walk(function):
        if op.name != "tosa.transpose_conv2d":
            continue
        kernel, stride = dims(op.operands[1])[1:3], ints_attr(op, "stride")
        element, is_padded = element_of(op.result), kernel[0] % stride[0] or kernel[1] % stride[1]
        if element in ("f64", "i64") or (is_float(element) and is_padded):
            replace_op(op, _as_convolution(op, kernel, stride))


def _as_convolution(op: Op, kernel: Shape, stride: Shape) -> Value:
    builder, (x, weights, *others) = Builder(op), operands(op)
    (batch, height, width, channels), (down, across), none = dims(x), stride, (0, 0)
    x = builder.reshape(x, [batch, height, 1, width, 1, channels])
    x = builder.pad(x, [none, none, (0, down - 1), none, (0, across - 1), none])
    x = builder.reshape(x, [batch, height * down, width * across, channels])
    sizes = [batch, (height - 1) * down + 1, (width - 1) * across + 1, channels]
    for axis in (1, 2):
        weights = builder.op("tosa.reverse", [weights], weights.type, axis=axis)
    return builder.op(
        "tosa.conv2d",
        [builder.slice(x, [0] * 4, sizes), weights, *others],
        op.result.type,
        pad=[kernel[at // 2] - 1 + each for at, each in enumerate(ints_attr(op, "out_pad"))],
        stride=[1, 1],
        dilation=[1, 1],
        acc_type=op.attributes["acc_type"],
    )
