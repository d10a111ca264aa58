"""Steer around the cases that MLIR's own lowering gets wrong, or crashes on."""

from __future__ import annotations

import math

import numpy as np

from tosa_py.evaluate.numbers import ignores_nan
from tosa_py.ir.attributes import enum_attr, ints_attr, scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array, constant_shape
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, producer, replace_op, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, integer_range, is_float, static_shape_of, with_dim
from tosa_py.passes.cpu.tensors import dims
from tosa_py.runtime.widening import widen

# MLIR adds one term after another. In f32, so many terms of 0.1 are off by 1 part in 6,000.
_MOST_F32_TERMS = 1 << 14


def repair_tosa(module: Op) -> None:
    """An accumulator may then have 64 bits, which verifies only once the op is lowered."""
    for op in walk(module):
        if "acc_type" in op.attributes and element_of(op.result) in ("f64", "i64"):
            op.attributes["acc_type"] = Builder(op).attribute(element_of(op.result))
        elif _terms(op) > _MOST_F32_TERMS and element_of(op.result) == "f32":
            widen(op, "f32", "f64")
        elif op.name in ("tosa.gather", "tosa.scatter"):
            _keep_indices_inside(op)
        elif op.name == "tosa.resize" and (shape := static_shape_of(op.operands[0])):
            if shape[1:3] == (1, 1):
                _repeat_pixel(op)
            elif integer_range(element_of(op.result)) and enum_attr(op, "mode") == "BILINEAR":
                _start_inside(op)
        elif op.name == "tosa.argmax" and ignores_nan(op) and is_float(element_of(op.operands[0])):
            _find_the_maximum(op)
        elif op.name == "tosa.rfft2d":
            _keep_real(op)
        elif op.name == "tosa.const":
            _inline_resource(op)


def repair_linalg(module: Op) -> None:
    """For what the conversion from TOSA has just made, before it is canonicalized."""
    for op in walk(module):
        if op.name == "arith.divsi" and integer_range(str(op.result.type)):
            _keep_from_trapping(op)
        elif op.name == "linalg.fill":
            _start_at_infinity(op)


def _terms(op: Op) -> int:
    if op.name == "tosa.reduce_sum":
        return math.prod((static_shape_of(op.operands[0]) or ())[scalar_attr(op, "axis") :][:1])
    return math.prod(ints_attr(op, "kernel")) if op.name == "tosa.avg_pool2d" else 0


def _start_at_infinity(fill: Op) -> None:
    """MLIR starts a maximum at the least finite number, which -inf then cannot replace."""
    type_, constant = fill.operands[0].type, producer(fill.operands[0])
    if str(type_) in ("f16", "f32", "f64") and constant and constant.name == "arith.constant":
        start = scalar_attr(constant, "value")
        if abs(start) == float(np.finfo(f"float{str(type_)[1:]}").max):
            builder = Builder(fill)
            infinity = builder.number(math.copysign(math.inf, start), type_)
            fill.operands[0] = builder.op("arith.constant", [], type_, value=infinity)


def _start_inside(resize: Op) -> None:
    """MLIR rounds a negative position toward 0, and so extrapolates where TOSA repeats the edge.

    No valid offset is more than a pixel before the image, so one copy of the edge is enough.
    """
    builder, image = Builder(resize), resize.operands[0]
    scale, offset = (constant_shape(resize.operands[index]) for index in (1, 2))
    if scale is None or offset is None:
        return
    starts = list(offset)
    for axis, step in ((1, scale[0]), (2, scale[2])):
        if starts[axis - 1] < 0:
            image = builder.concat([builder.slice_axis(image, axis, 0, 1), image], axis)
            starts[axis - 1] += step
    resize.operands[0], resize.operands[2] = image, builder.shape(starts)


def _keep_indices_inside(op: Op) -> None:
    """A wrong index raises only after the run, which it must not crash."""
    builder, indices, shape = Builder(op), op.operands[1], static_shape_of(op.operands[0])
    if shape is not None:
        for name, limit in (("tosa.maximum", 0), ("tosa.minimum", shape[1] - 1)):
            bound = builder.constant(np.full((1, 1), limit), element_of(indices))
            indices = builder.elementwise(name, indices, bound)
        op.operands[1] = indices


def _find_the_maximum(argmax: Op) -> None:
    """MLIR starts at index 0 with -inf, and so stays on a NaN there if the maximum is -inf."""
    builder, x, axis = Builder(argmax), argmax.operands[0], scalar_attr(argmax, "axis")
    type_, mode = (
        builder.tensor(with_dim(dims(x), axis, 1), element_of(x)),
        argmax.attributes["nan_mode"],
    )
    maximum = builder.op("tosa.reduce_max", [x], type_, axis=axis, nan_mode=mode)
    is_maximum = builder.elementwise("tosa.equal", x, maximum, element="i1")
    argmax.operands[0] = builder.cast(is_maximum, "i8")


def _keep_real(fft: Op) -> None:
    """Up to four bins have no imaginary part. MLIR leaves sin(π) there, with a sign of its own."""
    builder, (_, height, width) = Builder(fft), dims(fft.operands[0])
    real, imaginary = results(fft.clone(builder.ir.InsertionPoint(fft)).operation)
    rows, columns = np.ogrid[:height, : width // 2 + 1]
    is_real = builder.constant([(2 * rows % height == 0) & (2 * columns % width == 0)], "i1")
    zero = builder.constant([[[0]]], element_of(real))
    imaginary = builder.elementwise("tosa.select", is_real, zero, imaginary)
    replace_op(fft, real, imaginary)


def _repeat_pixel(resize: Op) -> None:
    """MLIR crashes on some resizes of a single pixel."""
    builder, element = Builder(resize), element_of(resize.result)
    pixel, scale = builder.cast(resize.operands[0], element), constant_shape(resize.operands[1])
    if scale and integer_range(element) and enum_attr(resize, "mode") == "BILINEAR":
        factor = builder.constant(np.full(dims(pixel), scale[0] * scale[2]), element)
        pixel = builder.elementwise("tosa.mul", pixel, factor)
    repeats = builder.shape([1, *dims(resize.result)[1:3], 1])
    replace_op(resize, builder.op("tosa.tile", [pixel, repeats], resize.result.type))


def _keep_from_trapping(division: Op) -> None:
    """x86 traps on x / 0, which raises later, and on the least integer / -1, which wraps."""
    builder, (x, divisor) = Builder(division), operands(division)

    def equals(value: Value, number: int) -> Value:
        constant = builder.op("arith.constant", [], x.type, value=builder.number(number, x.type))
        equal = builder.number(0, "i64")
        return builder.op("arith.cmpi", [value, constant], builder.type("i1"), predicate=equal)

    least, _ = integer_range(element_of(x)) or (0, 0)
    overflows = builder.op(
        "arith.andi", [equals(x, least), equals(divisor, -1)], builder.type("i1")
    )
    traps = builder.op("arith.ori", [overflows, equals(divisor, 0)], overflows.type)
    one = builder.op("arith.constant", [], x.type, value=builder.number(1, x.type))
    division.operands[1] = builder.op("arith.select", [traps, one, divisor], x.type)


def _inline_resource(op: Op) -> None:
    """The lowering reads zero points and the like only from `dense` attributes."""
    numbers = constant_array(op.result)
    if numbers is None:
        raise error_at(op, "this constant has no data")
    if not hasattr(op.attributes["values"], "is_splat"):
        replace_op(op, Builder(op).constant(numbers, element_of(op.result)))
