"""Measure the facts that limits are about, on an op or on one that a planner has in mind.

A fact is a value, or several that must each meet the condition. It is None where it does not apply
to the op, or depends on a dynamic dim.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_py.ir.graph import operands, parent_of, producer, uses
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import (
    Shape,
    element_bytes,
    integer_range,
    is_tensor,
)
from tosa_py.legality import neighbours
from tosa_py.legality.subject import Subject, UnknownFactError
from tosa_py.legality.ties import has_tied_weights
from tosa_py.targets.limits import PLAIN_FACT, Scalar

#: The operands that TOSA wants constant unless its dynamic extension is there.
PARAMETERS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(CONVOLUTION_OPS, (3, 4)),
    **dict.fromkeys(("tosa.avg_pool2d", "tosa.negate"), (1, 2)),
    **dict.fromkeys(("tosa.mul", "tosa.pad"), (2,)),
    "tosa.matmul": (2, 3),
    "tosa.rescale": (1, 2, 3, 4),
    "tosa.table": (1,),
}

#: The facts that stay the same if an op runs in another axis order.
ORDER_FREE_FACTS = re.compile(
    r"\w+-type|producer|readers|uses|inputs|rank|largest-axis|bytes|axis-length|wraps|nesting"
    r"|sources|consumers|whole-factors|chained-table-bytes"
    r"|reader-.*|operand\d+\.(values|constant|type)|constant-parameters|attribute\.(?!axis|perms)\w+"
)


def measure(op: Subject, fact: str) -> Sequence[Scalar] | None:
    try:
        found = MEASURES[fact](op) if fact in MEASURES else _plain_fact(op, fact)
    except (UnknownFactError, IndexError, TypeError):  # or an attribute means something else
        return None
    return found if found is None or isinstance(found, list | tuple) else (found,)


def _plain_fact(op: Subject, name: str) -> Any:
    parts = PLAIN_FACT.fullmatch(name)
    assert parts is not None
    if parts["attribute"]:
        return op.attribute(parts["attribute"])
    index, part = None if parts["operand"] is None else int(parts["operand"]), parts["part"]
    if part == "type":
        return op.element(index)
    if part == "constant":
        return index is not None and op.is_constant(index)
    if part == "values":
        if index is None or not is_tensor(op.value(index)):
            return None if index is None else op.numbers(index)
        array = op.constant(index)
        return None if array is None else np.unique(array).tolist()
    shape = op.shape(index)
    return len(shape) if part == "rank" else shape if part == "shape" else shape[int(part[3:])]


def _taps(op: Subject) -> Shape:
    if op.name in CONVOLUTION_OPS:
        return op.shape(1)[:2] if op.name == "tosa.depthwise_conv2d" else op.shape(1)[1:-1]
    if (kernel := op.attribute("kernel")) is None:
        raise UnknownFactError
    return tuple(kernel)


def kernel_of(op: Subject) -> Shape:
    """What a window spans on each axis, with its dilation."""
    taps = _taps(op)
    steps = op.attribute("dilation") or [1] * len(taps)
    return tuple((count - 1) * step + 1 for count, step in zip(taps, steps, strict=True))


def _around_axis(op: Subject) -> tuple[Shape, int, Shape]:
    axis, shape = op.attribute("axis"), op.shape(0)
    if axis is None:
        raise UnknownFactError
    return shape[:axis], shape[axis], shape[axis + 1 :]


def _terms(op: Subject) -> int | None:
    if op.name == "tosa.matmul":
        return op.shape(0)[-1]
    is_dense = op.name in CONVOLUTION_OPS and op.name != "tosa.depthwise_conv2d"
    return math.prod(_taps(op)) * (op.shape(0)[-1] if is_dense else 1)


def _weight_sum(op: Subject) -> int | None:
    """The largest for one output channel, of the magnitudes less the zero point."""
    weights = op.constant(1) if op.name in CONVOLUTION_OPS else None
    if weights is None or weights.dtype.kind == "f":
        return None
    sizes = np.abs(weights.astype(np.int16) - (op.numbers(4) or [0])[0])
    axes = (0, 1) if op.name == "tosa.depthwise_conv2d" else tuple(range(1, weights.ndim))
    repeats = math.prod(op.shape(1)[axis] // weights.shape[axis] for axis in axes)
    return int(sizes.sum(axes, np.int64).max()) * repeats


def _bias_bits(op: Subject) -> int | None:
    bias = op.constant(2) if op.name in CONVOLUTION_OPS else None
    if bias is None or bias.dtype.kind != "i":
        return None
    return max(int(bias.max()), ~int(bias.min())).bit_length() + 1


def _scale(op: Subject) -> list[int] | None:
    scale = op.numbers(1) if op.name == "tosa.resize" else None
    return scale and [scale[axis] // max(scale[axis + 1], 1) for axis in (0, 2)]


def _upsampling(op: Subject) -> int | None:
    """k for a resize with half-pixel centres, in its usual spelling, that grows both axes by k."""
    if op.name != "tosa.resize":
        return None
    times = op.shape(None)[1] // op.shape(0)[1]
    usual = [[2 * times, 2] * 2, [1 - times] * 2, [times - 1] * 2]
    return times if [*map(op.numbers, (1, 2, 3))] == usual else 0


def _merged_axis(op: Subject) -> int:
    """The longest axis that can arise if a transpose is done as swaps on three axes."""
    shape = op.shape(0)
    if op.name == "tosa.depthwise_conv2d":  # one result for each multiple, and then a transpose
        shape = (op.shape(1)[3], *op.shape(None)[1:3], shape[3])
    # A leading axis of 1 drops out, unless it moves.
    for axis, source in enumerate(op.attribute("perms") or range(len(shape))):
        if shape[0] != 1 or axis != source:
            break
        shape = shape[1:]
    return math.prod(sorted(shape)[min(2, len(shape) - 1) :])


def _kept_last_axis(op: Subject) -> int | None:
    """The last axes that a transpose leaves in place, merged."""
    if (perms := op.attribute("perms")) is None:
        return None
    moved = [axis for axis, source in enumerate(perms) if axis != source]
    return math.prod(op.shape(0)[moved[-1] + 1 :]) if moved else 1


def _copied_channels(op: Subject) -> list[int]:
    """A reshape copies only an argument, or a tensor that is needed in its old shape too."""
    if op.name == "tosa.concat":
        return [op.shape(index)[-1] for index in range(op.operand_count())]
    if op.name != "tosa.reshape":
        return [op.shape(None)[-1]]
    is_copied = producer(op.value(0)) is None or len(uses(op.value(0))) > 1
    return [op.shape(0)[-1]] * is_copied


def _wraps(op: Subject) -> bool | None:
    source, target = integer_range(op.element(0)), integer_range(op.element(None))
    if source is None or target is None:
        return None
    is_shift = op.name == "tosa.logical_left_shift"
    if neighbours.counts_zeros(op.value(1)) if is_shift else source[1] <= target[1]:
        return False
    # It brings the evaluator, which would slow the start of every pass that asks about limits.
    from tosa_py.analysis.ranges import integer_bounds

    low, high = integer_bounds(op.value(0))
    if is_shift:
        amount = min(max(integer_bounds(op.value(1))[1], 0), 32)
        low, high = low << amount, high << amount
    return low < target[0] or high > target[1]


def _stride_pair(op: Subject) -> str | None:
    """Such as `2x2`. An axis on which the input and the kernel are 1 long counts as `-`."""
    axes = zip(op.attribute("stride")[-2:], op.shape(0)[-3:-1], _taps(op)[-2:], strict=True)
    return "x".join("-" if step == size == taps == 1 else str(step) for step, size, taps in axes)


def _shared_operands(op: Subject) -> list[int]:
    return [index for index, x in enumerate(operands(op.op)) if neighbours.is_shared(x)]


def _nesting(op: Op | None) -> int:
    parent = op and parent_of(op)
    return 0 if parent is None or not parent.name.startswith("tosa.") else 1 + _nesting(parent)


MEASURES: dict[str, Callable[[Subject], Any]] = {
    "input-type": lambda op: op.element(int(op.name == "tosa.select")),
    "result-type": lambda op: op.element(None),
    "producer": lambda op: getattr(producer(op.value(0)), "name", "an argument"),
    "readers": lambda op: [reader.name for reader, _ in uses(op.value(None))],
    "sources": lambda op: [name for x in operands(op.op) for name in neighbours.sources_of(x)],
    "siblings": lambda op: [name for x in operands(op.op) for name in neighbours.siblings_of(x)],
    "source-channels": neighbours.source_channels,
    "broadcast-operands": lambda op: sum(op.shape(each) != op.shape(None) for each in (0, 1)),
    "consumers": neighbours.consumers,
    "whole-factors": neighbours.whole_factors,
    "chained-table-bytes": neighbours.chained_table_bytes,
    "uses": lambda op: len(uses(op.value(None))),
    "shared-by": neighbours.shared_by,
    "tied-weights": has_tied_weights,
    "shared-results": lambda op: [op.element(each) for each in _shared_operands(op)],
    "shared-channels": lambda op: [
        size for x in _shared_operands(op) if op.element(x) == "i32" for size in op.shape(x)[-1:]
    ],
    "reader-batch": neighbours.reader_batch,
    "reader-stride": lambda op: [
        max(each.attribute("stride")) for each in neighbours.unpadded_convolutions(op)
    ],
    "reader-zero-point": lambda op: [
        n for each in neighbours.unpadded_convolutions(op) for n in each.numbers(3) or ()
    ],
    "inputs": lambda op: op.operand_count(),
    "rank": lambda op: len(op.shape(0)),
    "largest-axis": lambda op: max([1, *(dim for each in op.tensors() for dim in op.shape(each))]),
    "bytes": lambda op: [
        math.prod(op.shape(each)) * element_bytes(op.element(each)) for each in op.tensors()
    ],
    "batch": lambda op: math.prod(op.shape(0)[:-3]),
    "channels": lambda op: op.shape(0)[-1],
    "copied-channels": _copied_channels,
    "pixels": lambda op: math.prod(op.shape(0)[-3:-1]),
    "axes-after": lambda op: len(_around_axis(op)[2]),
    "axis-length": lambda op: _around_axis(op)[1],
    "size-before-axis": lambda op: math.prod(_around_axis(op)[0]),
    "size-after-axis": lambda op: math.prod(_around_axis(op)[2]),
    "stride": lambda op: max(op.attribute("stride") or (), default=None),
    "dilation": lambda op: max(op.attribute("dilation") or [1]),
    "padding": lambda op: max(op.attribute("pad") or op.attribute("out_pad") or [0]),
    "kernel": lambda op: max(kernel_of(op)),
    "kernel-height": lambda op: kernel_of(op)[-2],
    "kernel-depth": lambda op: kernel_of(op)[-3],
    "kernel-area": lambda op: math.prod(kernel_of(op)[-2:]),
    "terms": _terms,
    "weight-sum": _weight_sum,
    "bias-bits": _bias_bits,
    "constant-weights": lambda op: all(map(op.is_constant, (1, 2))),
    "constant-parameters": lambda op: all(map(op.is_constant, PARAMETERS.get(op.name, ()))),
    "scale": _scale,
    "upsampling": _upsampling,
    "merged-axis": _merged_axis,
    "kept-last-axis": _kept_last_axis,
    "wraps": _wraps,
    "stride-pair": lambda op: op.attribute("stride") and _stride_pair(op),
    "result-strides": lambda op: [
        size // max(step, 1)
        for size, step in zip(op.shape(None)[1:], op.attribute("stride") or (), strict=False)
    ],
    "nesting": lambda op: _nesting(producer(op.value(None))),
}
