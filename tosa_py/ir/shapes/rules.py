"""The shape of each op's result, and the shapes that it cannot take.

MLIR cannot do this. Its shape inference aborts on a size below 0, and its verifier lets through
ops that read outside an operand, such as a slice that is too long.

A rule gets the dims of each tensor, and the numbers in each shape or index.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.handles import Op
from tosa_py.ir.shapes.sizes import (
    OPEN,
    Sizes,
    are_known,
    as_sizes,
    common_size,
    common_sizes,
    declared_sizes,
    is_open,
    refuse,
    spelled,
)
from tosa_py.ir.traits import CONVOLUTION_OPS, DATA_OPERANDS, ELEMENTWISE_OPS, REDUCTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of

TOO_SMALL = "the input is too small"
_FROM_OPERAND = -(2**63)


def _agree(what: str, *shapes: Sizes) -> Sizes:
    return common_sizes(f"they differ in their {what}", *shapes)


def _with(shape: Sizes, axis: int, *sizes: int) -> Sizes:
    refuse(shape and not 0 <= axis < len(shape), f"there is no axis {axis}")
    return (*shape[:axis], *sizes, *shape[axis + 1 :]) if shape else ()


def _elementwise(op: Op, *shapes: Sizes) -> Sequence[int]:
    data = zip(*shapes[: DATA_OPERANDS.get(op.name)], strict=True)
    wide = ([size for size in each if size != 1] or [1] for each in data)
    return [common_size("they do not broadcast", *each) for each in wide]


def _table(op: Op, x: Sizes, table: Sizes) -> Sizes:
    length = 256 if element_of(op.operands[0]) == "i8" else 513
    refuse(table[0] < length, f"the table needs {length} entries")
    return x


def _rescale(op: Op, x: Sizes, multiplier: Sizes, shift: Sizes, *zero_points: Sizes) -> Sizes:
    _agree("channels", x[-1:] if scalar_attr(op, "per_channel") else (1,), multiplier, shift)
    return x


def _filled(x: Sizes, sizes: Sizes) -> Sizes:
    """`sizes`, with one that is open worked out from the number of elements."""
    count, shape = math.prod(x), sizes
    if sum(map(is_open, sizes)) == 1:
        rest = count // (math.prod(size for size in sizes if not is_open(size)) or 1)
        shape = tuple(rest if is_open(size) else size for size in sizes)
    common_size(f"the elements do not fill {spelled(sizes)}", count, math.prod(shape))
    return shape


def _reshape(op: Op, x: Sizes, sizes: Sizes) -> Sizes:
    refuse(sizes.count(DYNAMIC) > 1, f"more than one of the sizes {spelled(sizes)} is -1")
    return _filled(x, as_sizes(sizes))


def _slice(op: Op, x: Sizes, starts: Sizes, sizes: Sizes) -> Sequence[int]:
    room = [dim - start for dim, start in zip(x, starts, strict=True)]
    shape = [most if size == DYNAMIC else size for most, size in zip(room, sizes, strict=True)]
    refuse(
        any(
            start < 0 or size > most for start, size, most in zip(starts, shape, room, strict=True)
        ),
        f"a slice of {spelled(sizes)} from {spelled(starts)} leaves the input",
    )
    return shape


def _pad(op: Op, x: Sizes, amounts: Sizes, fill: Sizes) -> Sequence[int]:
    refuse(any(amount < 0 for amount in amounts), "the padding is negative")
    return [sum(each) for each in zip(x, amounts[::2], amounts[1::2], strict=True)]


def _tile(op: Op, x: Sizes, times: Sizes) -> Sequence[int]:
    return [math.prod(each) for each in zip(x, as_sizes(times), strict=True)]


def _concat(op: Op, *parts: Sizes) -> Sizes:
    axis = scalar_attr(op, "axis" if op.name == "tosa.concat" else "dim")
    others = _agree("other axes", *(_with(each, axis, 0) for each in parts))
    return _with(others, axis, sum(each[axis] for each in parts))


def _gather(op: Op, values: Sizes, indices: Sizes) -> Sizes:
    return (*_agree("batch", values[:1], indices[:1]), indices[1], values[2])


def _scatter(op: Op, values: Sizes, indices: Sizes, updates: Sizes) -> Sizes:
    _agree("batch, indices or channels", _gather(op, values, indices), updates)
    return values


def _matmul(op: Op, one: Sizes, other: Sizes, *zero_points: Sizes) -> Sizes:
    batch, _ = _agree("batch or inner size", (one[0], one[2]), other[:2])
    return (batch, one[1], other[2])


def _steps(span: int, stride: int) -> int:
    refuse(stride < 1, "a stride is below 1")
    refuse(span < 0, TOO_SMALL)
    return span // stride + 1


def _windows(op: Op, x: Sizes, kernel: Sizes) -> list[int]:
    pad, stride = ints_attr(op, "pad"), ints_attr(op, "stride")
    dilation = ints_attr(op, "dilation") if "dilation" in op.attributes else (1, 1)
    return [
        _steps(size + sum(pad[2 * at :][:2]) - (taps - 1) * dilation[at] - 1, stride[at])
        for at, (size, taps) in enumerate(zip(x[1:-1], kernel, strict=True))
    ]


def _convolution(op: Op, x: Sizes, weights: Sizes, bias: Sizes, *zero_points: Sizes) -> Sizes:
    outputs, kernel, inputs = weights[0], weights[1:-1], weights[-1]
    if op.name == "tosa.depthwise_conv2d":
        outputs, kernel, inputs = weights[2] * weights[3], weights[:2], weights[2]
    _agree("input channels", x[-1:], (inputs,))
    if bias != (1,) and are_known(bias):
        common_sizes(f"the bias does not suit {outputs} channels", bias, (outputs,))
    if op.name != "tosa.transpose_conv2d":
        return (x[0], *_windows(op, x, kernel), outputs)
    pad, stride = ints_attr(op, "out_pad"), ints_attr(op, "stride")
    sizes = ((x[1 + at] - 1) * stride[at] + sum(pad[2 * at :][:2]) + kernel[at] for at in (0, 1))
    return (x[0], *sizes, outputs)


def _pool(op: Op, x: Sizes, *zero_points: Sizes) -> Sizes:
    return (x[0], *_windows(op, x, ints_attr(op, "kernel")), x[3])


def _resize(op: Op, x: Sizes, scale: Sizes, offset: Sizes, border: Sizes) -> Sizes:
    declared = declared_sizes(op.result) or (OPEN,) * 4
    sizes = (
        # MLIR repeats a single row or column as often as the result's type says.
        declared[1 + at]
        if x[1 + at] == 1 and not is_open(declared[1 + at])
        else _steps((x[1 + at] - 1) * scale[2 * at] - offset[at] + border[at], scale[2 * at + 1])
        for at in (0, 1)
    )
    return (x[0], *sizes, x[3])


def _mixed(op: Op, name: str, given: Iterator[Sizes]) -> Sizes:
    """The numbers of an attribute that leaves some of them to the next operands."""
    return tuple(next(given)[0] if each == _FROM_OPERAND else each for each in ints_attr(op, name))


def _groups(op: Op, sizes: Sizes) -> list[Sizes]:
    groups: Any = op.attributes["reassociation"]
    return [tuple(sizes[axis.value] for axis in group) for group in groups]


def _expand_shape(op: Op, x: Sizes, *given: Sizes) -> Sequence[int]:
    sizes = _mixed(op, "static_output_shape", iter(given))
    if not x:
        return _filled(x, sizes)
    groups = zip(x, _groups(op, sizes), strict=True)
    return [size for whole, group in groups for size in _filled((whole,), group)]


def slice_bounds(op: Op, given: Sequence[Sizes]) -> list[Sizes]:
    """The starts, sizes and strides of a `tensor.extract_slice`."""
    numbers = iter(given)
    return [_mixed(op, f"static_{name}", numbers) for name in ("offsets", "sizes", "strides")]


def _extract_slice(op: Op, x: Sizes, *given: Sizes) -> Sequence[int]:
    starts, sizes, strides = slice_bounds(op, given)
    for dim, start, size, stride in zip(x, starts, sizes, strides, strict=True):
        ends = (start, start + (size - 1) * stride)
        refuse(size > 0 and any(end < 0 or end >= dim for end in ends), "it leaves the input")
    # The result's type may lack axes of size 1, but lacks none that an operand gives.
    computed = iter(_where_open(sizes, ints_attr(op, "static_sizes")))
    return [next(computed) if is_open(dim) else dim for dim in declared_sizes(op.result) or ()]


def _where_open(sizes: Sizes, stated: Sizes) -> list[int]:
    return [size for size, each in zip(sizes, stated, strict=True) if each == _FROM_OPERAND]


def _from_operands(op: Op, *given: Sizes) -> Sequence[int]:
    numbers = iter(given)
    return [next(numbers)[0] if is_open(dim) else dim for dim in declared_sizes(op.result) or ()]


RULES: dict[str, Callable[..., Sequence[int]]] = {
    **dict.fromkeys([*ELEMENTWISE_OPS, "tosa.mul", "tosa.cast"], _elementwise),
    **dict.fromkeys(["tosa.identity", "tosa.reverse", "tensor.cast"], lambda op, x: x),
    **dict.fromkeys(["quant.qcast", "quant.dcast", "quant.scast"], lambda op, x: x),
    **dict.fromkeys(REDUCTION_OPS, lambda op, x: _with(x, scalar_attr(op, "axis"), 1)),
    **dict.fromkeys(CONVOLUTION_OPS, _convolution),
    **dict.fromkeys(["tosa.avg_pool2d", "tosa.max_pool2d"], _pool),
    **dict.fromkeys(["tosa.concat", "tensor.concat"], _concat),
    "tosa.argmax": lambda op, x: _with(x, scalar_attr(op, "axis")),
    "tosa.transpose": lambda op, x: [x[axis] for axis in ints_attr(op, "perms")],
    "tosa.tile": _tile,
    "tosa.rfft2d": lambda op, x: (*x[:2], x[2] // 2 + 1),
    "tosa.fft2d": lambda op, real, imaginary: _agree("shapes", real, imaginary),
    "tosa.table": _table,
    "tosa.rescale": _rescale,
    "tosa.reshape": _reshape,
    "tosa.slice": _slice,
    "tosa.pad": _pad,
    "tosa.gather": _gather,
    "tosa.scatter": _scatter,
    "tosa.matmul": _matmul,
    "tosa.resize": _resize,
    "tensor.reshape": _reshape,
    "tensor.expand_shape": _expand_shape,
    "tensor.collapse_shape": lambda op, x: list(map(math.prod, _groups(op, x))),
    "tensor.extract_slice": _extract_slice,
    "tensor.empty": _from_operands,
    "tensor.splat": lambda op, fill, *given: _from_operands(op, *given),
    "shape.shape_of": lambda op, x: (len(x),),
}
