"""The ERROR_IF conditions of TOSA 1.0 that MLIR's verifier lets pass, or that it may.

Each check yields the conditions that must hold, with words for them. Shapes are static here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tosa_py.ir.handles import Op
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import integer_range
from tosa_py.legality.facts import kernel_of
from tosa_py.legality.subject import Subject

Checks = Iterator[tuple[object, str]]

_LARGEST_RESIZED = 16383
_LARGEST_NUMERATOR = 2048


def error_condition(op: Op) -> str | None:
    """The first rule that the op breaks."""
    check = _CHECKS.get(op.name)
    return check and next((rule for holds, rule in check(Subject(op)) if not holds), None)


def _zero_points(op: Subject, *indices: int) -> Checks:
    for index in indices:
        is_zero = not any(op.numbers(index) or ())
        yield is_zero or op.element(index) in ("i8", "ui8"), "only i8 has a zero point other than 0"


def _rescale(op: Subject) -> Checks:
    source, target = op.element(0).removeprefix("u"), op.element(None).removeprefix("u")
    unsigned = op.attribute("input_unsigned"), op.attribute("output_unsigned")
    yield not all(unsigned), "a rescale has one unsigned side at most"
    is_wide = {source, target} & {"i32", "i48"}
    yield not (any(unsigned) and is_wide), "a rescale with an unsigned side has 8 or 16 bits"
    for index, element, is_unsigned in zip((3, 4), (source, target), unsigned, strict=True):
        zero_points = set(op.numbers(index) or ()) - {0}
        if is_unsigned and element == "i16":
            yield zero_points <= {-32768, 32768}, "unsigned i16 has a zero point of 0 or 32,768"
        else:
            yield element == "i8" or not zero_points, "only i8 has a zero point other than 0"
    is_double = op.attribute("rounding_mode") == "DOUBLE_ROUND"
    yield op.attribute("scale32") or not is_double, "DOUBLE_ROUND needs scale32"
    yield not (op.attribute("scale32") and source == "i48"), "i48 is rescaled without scale32"
    yield op.shape(0) or not op.attribute("per_channel"), "per_channel needs an axis"
    yield min(op.numbers(1) or [0]) >= 0, "a multiplier is not negative"
    yield all(2 <= each <= 62 for each in op.numbers(2) or ()), "a rescale shifts by 2 to 62"


def _resize(op: Subject) -> Checks:
    before, after = op.shape(0)[1:3], op.shape(None)[1:3]
    yield max(*before, *after) <= _LARGEST_RESIZED, "a resized image is at most 16,383 wide or high"
    scale, offsets, borders = map(op.numbers, (1, 2, 3))
    for axis in range(2) if scale and offsets and borders else ():
        assert scale and offsets and borders
        up, down, offset, border = *scale[2 * axis :][:2], offsets[axis], borders[axis]
        yield 0 < up <= _LARGEST_NUMERATOR, "the numerator of a resize's scale is 1 to 2,048"
        yield 0 < down < 16 * up, "a resize shrinks by less than 16"
        yield -up <= offset < 16 * up, "a resize's offset is from -1 to under 16 pixels"
        yield -16 * up <= border < up, "a resize's border is from -16 to under 1 pixel"
        span = (before[axis] - 1) * up - offset + border
        yield span == (after[axis] - 1) * down, "a resize's scale gives its result's size exactly"


def _windows(op: Subject) -> Checks:
    kernel, stride = kernel_of(op), op.attribute("stride")
    assert kernel
    is_transposed = op.name == "tosa.transpose_conv2d"
    padding = op.attribute("out_pad" if is_transposed else "pad")
    yield min(*stride, *kernel) >= 1, "a stride, kernel or dilation is at least 1"
    for axis, (length, step) in enumerate(zip(kernel, stride, strict=True)):
        pads, before, after = padding[2 * axis :][:2], op.shape(0), op.shape(None)
        if is_transposed:
            yield min(pads) > -length, "out_pad removes less than the kernel"
            fits = (before[1 + axis] - 1) * step + sum(pads) + length == after[1 + axis]
        else:
            yield min(pads) >= 0, "padding is not negative"
            yield (
                op.name in CONVOLUTION_OPS or max(pads) < length,
                "a pool pads less than its kernel",
            )
            fits = before[1 + axis] + sum(pads) - length == (after[1 + axis] - 1) * step
        yield fits, "the stride and the padding give the result's size exactly"
    if op.name in CONVOLUTION_OPS:
        yield op.shape(2) in ((1,), op.shape(None)[-1:]), "a bias has one number for each channel"
        yield from _zero_points(op, 3, 4)
    elif op.name == "tosa.avg_pool2d":
        yield from _zero_points(op, 1, 2)


def _matmul(op: Subject) -> Checks:
    yield op.shape(0)[0] == op.shape(1)[0], "the operands of a matmul have the same batch"
    yield from _zero_points(op, 2, 3)


def _mul(op: Subject) -> Checks:
    (shift,) = op.numbers(2) or [0]
    yield not shift or op.element(0) == "i32", "only a mul of i32 shifts"
    yield 0 <= shift <= 63, "a mul shifts by 0 to 63"


def _table(op: Subject) -> Checks:
    length = 513 if op.element(0) == "i16" else 256
    yield op.shape(1) == (length,), f"a table for {op.element(0)} has {length} entries"


def _slice(op: Subject) -> Checks:
    starts, sizes = op.numbers(1), op.numbers(2)
    yield op.shape(0), "a slice needs an axis"
    for start, size, dim in zip(starts or (), sizes or (), op.shape(0), strict=False):
        yield 0 <= start < start + size <= dim, "a slice lies inside its input, with no size of -1"


def _pad(op: Subject) -> Checks:
    yield min(op.numbers(1) or [0]) >= 0, "padding is not negative"


def _clamp(op: Subject) -> Checks:
    yield op.attribute("min_val") <= op.attribute("max_val"), "a clamp's bounds are in order"


def _along_axis(op: Subject) -> Checks:
    yield 0 <= op.attribute("axis") < len(op.shape(0)), "an axis is one of the input's"


def _shift(op: Subject) -> Checks:
    amounts, (_, top) = op.constant(1), integer_range(op.element(0)) or (0, 0)
    fits = amounts is None or 0 <= amounts.min() <= amounts.max() <= top.bit_length()
    yield fits, f"{op.element(0)} is shifted by 0 to {top.bit_length()}"


_BY_NAME: dict[str, Callable[[Subject], Checks]] = {
    "rescale": _rescale,
    "resize": _resize,
    "conv2d conv3d depthwise_conv2d transpose_conv2d avg_pool2d max_pool2d": _windows,
    "matmul": _matmul,
    "negate": lambda op: _zero_points(op, 1, 2),
    "mul": _mul,
    "table": _table,
    "slice": _slice,
    "pad": _pad,
    "clamp": _clamp,
    "argmax concat reverse reduce_all reduce_any": _along_axis,
    "reduce_max reduce_min reduce_product reduce_sum": _along_axis,
    "arithmetic_right_shift logical_left_shift logical_right_shift": _shift,
}
_CHECKS = {f"tosa.{name}": check for names, check in _BY_NAME.items() for name in names.split()}
