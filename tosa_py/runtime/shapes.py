"""Follow the shapes of a call through a function, and refuse those that an op cannot take.

MLIR cannot do this. Its shape inference aborts on a size below 0, and its verifier lets through
ops that read outside an operand, such as a slice that is too long.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tosa_py.evaluate.pointwise import DATA_OPERANDS
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import constant_shape
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments
from tosa_py.ir.traits import CONVOLUTION_OPS, ELEMENTWISE_OPS, REDUCTION_OPS
from tosa_py.ir.types import DYNAMIC, Shape, element_of, fits, is_tensor, shape_of, static_shape_of


class _MisfitError(Exception):
    """Its message says what is wrong."""


def check_shapes(function: Op, given: Sequence[Shape]) -> None:
    # For a `!tosa.shape`, the numbers in it.
    known: dict[Value, Shape | None] = dict(zip(arguments(function), given, strict=True))
    for op in walk(function):
        if op.name == "tosa.const_shape":
            known[op.result] = constant_shape(op.result)
        if op.name not in _RULES:
            continue
        shapes = [known[x] if x in known else static_shape_of(x) for x in operands(op)]
        if None in shapes:
            continue
        try:
            shape = tuple(_RULES[op.name](op, *shapes))
            for value in results(op):
                _need(min(shape, default=0) >= 0, "the input is too small")
                _need(fits(shape, shape_of(value)), f"its result {shape} is no {value.type}")
                known[value] = shape
            is_emptied = 0 in shape and 0 not in (shape_of(op.results[0]) or ())
            _need(not is_emptied, "the input is too small")
        # A rank that is wrong fails to unpack.
        except (_MisfitError, ValueError, IndexError) as error:
            tensors = [str(s) for x, s in zip(operands(op), shapes, strict=True) if is_tensor(x)]
            reason = error if isinstance(error, _MisfitError) else "a rank is wrong"
            message = f"{op.name} cannot take operands of shape {', '.join(tensors)}: {reason}"
            raise error_at(op, message) from None


def _need(holds: object, otherwise: str) -> None:
    if not holds:
        raise _MisfitError(otherwise)


def _agree(what: str, *sizes: object) -> None:
    _need(len(set(sizes)) == 1, f"they differ in their {what}")


def _with(shape: Shape, axis: int, *sizes: int) -> Shape:
    _need(0 <= axis < len(shape) or not shape, f"there is no axis {axis}")
    return (*shape[:axis], *sizes, *shape[axis + 1 :]) if shape else ()


def _elementwise(op: Op, *shapes: Shape) -> Sequence[int]:
    data = zip(*shapes[: DATA_OPERANDS.get(op.name)], strict=True)
    sizes = [set(each) - {1} or {1} for each in data]
    _need(all(len(each) == 1 for each in sizes), "they do not broadcast")
    return [each.pop() for each in sizes]


def _table(op: Op, x: Shape, table: Shape) -> Shape:
    length = 256 if element_of(op.operands[0]) == "i8" else 513
    _need(table[0] >= length, f"the table needs {length} entries")
    return x


def _rescale(op: Op, x: Shape, multiplier: Shape, shift: Shape, *zero_points: Shape) -> Shape:
    _agree("channels", x[-1:] if scalar_attr(op, "per_channel") else (1,), multiplier, shift)
    return x


def _reshape(op: Op, x: Shape, sizes: Shape) -> Sequence[int]:
    rest = math.prod(x) // (math.prod(size for size in sizes if size != DYNAMIC) or 1)
    shape = [rest if size == DYNAMIC else size for size in sizes]
    _need(math.prod(shape) == math.prod(x), f"the elements do not fill {sizes}")
    return shape


def _slice(op: Op, x: Shape, starts: Shape, sizes: Shape) -> Sequence[int]:
    room = [dim - start for dim, start in zip(x, starts, strict=True)]
    shape = [most if size == DYNAMIC else size for most, size in zip(room, sizes, strict=True)]
    is_inside = min(starts, default=0) >= 0 and all(map(int.__le__, shape, room))
    _need(is_inside, f"a slice of {sizes} from {starts} leaves the input")
    return shape


def _pad(op: Op, x: Shape, amounts: Shape, fill: Shape) -> Sequence[int]:
    _need(min(amounts, default=0) >= 0, "the padding is negative")
    return [sum(each) for each in zip(x, amounts[::2], amounts[1::2], strict=True)]


def _concat(op: Op, *parts: Shape) -> Shape:
    axis = scalar_attr(op, "axis")
    _agree("other axes", *(_with(each, axis) for each in parts))
    return _with(parts[0], axis, sum(each[axis] for each in parts))


def _gather(op: Op, values: Shape, indices: Shape) -> Shape:
    _agree("batch", values[0], indices[0])
    return (*indices, values[2])


def _scatter(op: Op, values: Shape, indices: Shape, updates: Shape) -> Shape:
    _agree("batch, indices or channels", _gather(op, values, indices), updates)
    return values


def _matmul(op: Op, one: Shape, other: Shape, *zero_points: Shape) -> Shape:
    _agree("batch or inner size", (one[0], one[2]), other[:2])
    return (*one[:2], other[2])


def _steps(span: int, stride: int) -> int:
    _need(stride > 0, "a stride is below 1")
    _need(span >= 0, "the input is too small")
    return span // stride + 1


def _windows(op: Op, x: Shape, kernel: Shape) -> list[int]:
    pad, stride = ints_attr(op, "pad"), ints_attr(op, "stride")
    dilation = ints_attr(op, "dilation") if "dilation" in op.attributes else (1, 1)
    return [
        _steps(size + sum(pad[2 * at :][:2]) - (taps - 1) * dilation[at] - 1, stride[at])
        for at, (size, taps) in enumerate(zip(x[1:-1], kernel, strict=True))
    ]


def _convolution(op: Op, x: Shape, weights: Shape, bias: Shape, *zero_points: Shape) -> Shape:
    outputs, kernel, inputs = weights[0], weights[1:-1], weights[-1]
    if op.name == "tosa.depthwise_conv2d":
        outputs, kernel, inputs = weights[2] * weights[3], weights[:2], weights[2]
    _agree("input channels", x[-1], inputs)
    _need(bias in ((1,), (outputs,)), f"the bias does not suit {outputs} channels")
    if op.name != "tosa.transpose_conv2d":
        return (x[0], *_windows(op, x, kernel), outputs)
    pad, stride = ints_attr(op, "out_pad"), ints_attr(op, "stride")
    sizes = ((x[1 + at] - 1) * stride[at] + sum(pad[2 * at :][:2]) + kernel[at] for at in (0, 1))
    return (x[0], *sizes, outputs)


def _pool(op: Op, x: Shape, *zero_points: Shape) -> Shape:
    return (x[0], *_windows(op, x, ints_attr(op, "kernel")), x[3])


def _resize(op: Op, x: Shape, scale: Shape, offset: Shape, border: Shape) -> Shape:
    declared = shape_of(op.result) or (DYNAMIC,) * 4
    sizes = (
        # MLIR repeats a single row or column as often as the result's type says.
        declared[1 + at]
        if x[1 + at] == 1 and declared[1 + at] != DYNAMIC
        else _steps((x[1 + at] - 1) * scale[2 * at] - offset[at] + border[at], scale[2 * at + 1])
        for at in (0, 1)
    )
    return (x[0], *sizes, x[3])


def _fft(op: Op, real: Shape, imaginary: Shape) -> Shape:
    _agree("shapes", real, imaginary)
    return real


_RULES: dict[str, Callable[..., Sequence[int]]] = {
    **dict.fromkeys([*ELEMENTWISE_OPS, "tosa.mul", "tosa.cast"], _elementwise),
    **dict.fromkeys(["tosa.identity", "tosa.reverse", "tensor.cast"], lambda op, x: x),
    **dict.fromkeys(REDUCTION_OPS, lambda op, x: _with(x, scalar_attr(op, "axis"), 1)),
    **dict.fromkeys(CONVOLUTION_OPS, _convolution),
    **dict.fromkeys(["tosa.avg_pool2d", "tosa.max_pool2d"], _pool),
    "tosa.argmax": lambda op, x: _with(x, scalar_attr(op, "axis")),
    "tosa.transpose": lambda op, x: [x[axis] for axis in ints_attr(op, "perms")],
    "tosa.tile": lambda op, x, times: [math.prod(each) for each in zip(x, times, strict=True)],
    "tosa.rfft2d": lambda op, x: (*x[:2], x[2] // 2 + 1),
    "tosa.fft2d": _fft,
    "tosa.table": _table,
    "tosa.rescale": _rescale,
    "tosa.reshape": _reshape,
    "tosa.slice": _slice,
    "tosa.pad": _pad,
    "tosa.concat": _concat,
    "tosa.gather": _gather,
    "tosa.scatter": _scatter,
    "tosa.matmul": _matmul,
    "tosa.resize": _resize,
}
