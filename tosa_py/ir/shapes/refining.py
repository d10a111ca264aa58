"""Write what is known of one function's shapes into it.

Arithmetic on known sizes becomes constants, and the tensor dialect's ops become TOSA's. An op that
may insist on an operand's old type gets it through a `tensor.cast`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import array_attribute, constant_shape, numpy_dtype
from tosa_py.ir.graph import (
    block_ops,
    blocks,
    defined_by,
    erase_dead,
    is_used,
    operands,
    producer,
    results,
    uses,
    walk,
)
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.shapes.arithmetic import ARITHMETIC, MEASURES
from tosa_py.ir.shapes.inference import Inference
from tosa_py.ir.shapes.rules import RULES, slice_bounds
from tosa_py.ir.shapes.sizes import Sizes, are_known, as_shape
from tosa_py.ir.signature import update_function_type
from tosa_py.ir.types import (
    element_of,
    element_type_of,
    is_tensor,
    shape_of,
    static_shape_of,
    tensor_type,
    with_dim,
)

_RESHAPES = ("tensor.reshape", "tensor.expand_shape", "tensor.collapse_shape")
# The types of these follow from the rest of the op, so they change only when it is replaced.
_RIGID = (*_RESHAPES, "tensor.extract_slice", "tensor.empty", "tensor.splat", "tensor.concat")
_LENIENT = ("tensor.cast", "tensor.extract", "quant.qcast", "quant.dcast", "quant.scast", *MEASURES)
_STRUCTURED = ("scf.if", "scf.for", "scf.while")
_CONSTANTS = ("arith.constant", "index.constant", "tosa.const_shape")


def is_size_op(name: str) -> bool:
    """Whether such an op goes, or becomes TOSA, once the sizes are known."""
    if name.startswith("tosa."):
        return name == "tosa.dim" or (name.endswith("_shape") and name in ARITHMETIC)
    return name in ARITHMETIC or name in MEASURES or name in _RIGID


def refine(function: Op, known: Inference, adapts: Callable[[Op], bool]) -> int:
    """Returns how many types changed. `adapts` says whether a call or a return takes new types."""
    ops, changed = walk(function), 0
    # Nothing is erased before the end, for a new value could take the place of a known one.
    replacements = [(op, _replacement(op, known)) for op in ops[1:]]
    replaced = {op.result: new for op, new in replacements if new is not None}
    for value in [value for op in ops for value in defined_by(op)]:
        old, shape = value.type, known.shape(value)
        new = old if shape is None else _with_shape(value, shape)
        if new == old:
            continue
        changed, readers = changed + 1, uses(value)
        source = producer(value)
        if source is not None and source.name in _RIGID and value not in replaced:
            cast = Builder(source).create("tensor.cast", [value], [new])
            cast.move_after(source)
            for reader, index in readers:
                if _is_lenient(reader, replaced) or adapts(reader):
                    reader.operands[index] = cast.result
            continue
        for reader, index in readers:
            if not _is_lenient(reader, replaced) and not adapts(reader):
                reader.operands[index] = Builder(reader).op("tensor.cast", [value], old)
        value.set_type(new)
    for old_value, new_value in replaced.items():
        old_value.replace_all_uses_with(new_value)
    for op in ops:
        if op.name in _STRUCTURED:
            _match_paths(op)
    settled = [op for op in ops if op.name == "cf.assert" and _holds(op)]
    for op in settled:
        op.erase()
    _tidy(function)
    update_function_type(function)
    return changed


def take_branches(function: Op, known: Inference) -> None:
    """Put in the place of each decided branch the ops of the block that it takes."""
    # Inner ones come first, since an outer one may erase them.
    for op in [op for op in reversed(walk(function)) if op in known.taken]:
        block, builder, inputs = known.taken[op], Builder(op), operands(op)
        for argument, value in zip(block.arguments, inputs[1:], strict=False):
            argument.replace_all_uses_with(_as_type(builder, value, argument.type))
        *body, last = block_ops(block)
        for each in body:
            each.move_before(op)
        for result, value in zip(results(op), operands(last), strict=True):
            result.replace_all_uses_with(_as_type(builder, value, result.type))
        op.erase()
        erase_dead(filter(None, [producer(inputs[0])]))


def _as_type(builder: Builder, value: Value, type_: Type) -> Value:
    return value if value.type == type_ else builder.op("tensor.cast", [value], type_)


def _match_paths(op: Op) -> None:
    """Unlike TOSA, scf wants the very same type wherever a value comes from."""

    def cast_last(reader: Op, like: Sequence[Value]) -> None:
        for index, value in enumerate(like, len(reader.operands) - len(like)):
            reader.operands[index] = _as_type(Builder(reader), reader.operands[index], value.type)

    carried = list(blocks(op)[0].arguments) if op.name == "scf.while" else results(op)
    if op.name != "scf.if":
        cast_last(op, carried)
    for block in blocks(op):
        last = block_ops(block)[-1]
        cast_last(last, results(op) if last.name == "scf.condition" else carried)


def _holds(assertion: Op) -> bool:
    source = producer(assertion.operands[0])
    return source is not None and source.name == "arith.constant" and scalar_attr(source, "value")


def _is_lenient(op: Op, replaced: dict[Value, Value]) -> bool:
    if op.name.startswith("tosa.") or op.name in _LENIENT:
        return True
    if op.name.startswith("scf."):
        owner = op.parent if op.name in ("scf.yield", "scf.condition") else op
        return owner is not None and owner.name in _STRUCTURED
    return len(op.results) == 1 and op.result in replaced


def _with_shape(value: Value, sizes: Sizes) -> Type:
    if shape_of(value) == as_shape(sizes):
        return value.type
    plain: Any = tensor_type(as_shape(sizes), element_type_of(value))
    if (encoding := getattr(value.type, "encoding", None)) is None:
        return plain
    return type(plain).get(plain.shape, plain.element_type, encoding, loc=value.location)


def _replacement(op: Op, known: Inference) -> Value | None:
    """A constant or a TOSA op for the op's result. It may read values that are replaced too."""
    if not is_size_op(op.name) or not is_used(op.result):
        return None
    result, builder = op.result, Builder(op)
    shape, numbers = known.shape(result), known.numbers(result)
    if is_tensor(result) and (shape is None or not are_known(shape)):
        return None
    if numbers is not None and are_known(numbers):
        return _constant(builder, result, numbers, shape)
    if shape is None or 0 in shape or op.name not in _RIGID:
        return None
    type_, inputs = _with_shape(result, shape), operands(op)
    if op.name == "tensor.empty":
        return builder.op(op.name, [], type_) if inputs else None
    if op.name == "tensor.splat":
        fill = known.numbers(inputs[0])
        if fill is not None and are_known(fill):
            return _constant(builder, result, fill, shape)
        return builder.op(op.name, inputs[:1], type_) if inputs[1:] else None
    if not _suits_tosa(result) or any(0 in (known.shape(x) or ()) for x in inputs):
        return None
    if op.name == "tensor.concat":
        return builder.op("tosa.concat", inputs, type_, axis=scalar_attr(op, "dim"))
    if op.name in _RESHAPES:
        return builder.op("tosa.reshape", [inputs[0], builder.shape(shape)], type_)
    starts, sizes, strides = slice_bounds(op, [known.numbers(x) or () for x in inputs[1:]])
    if not are_known((*starts, *strides)) or min(strides, default=1) < 1:
        return None
    spans = tuple((size - 1) * stride + 1 for size, stride in zip(sizes, strides, strict=True))
    bounds = [builder.shape(starts), builder.shape(spans)]
    part = builder.op("tosa.slice", [inputs[0], *bounds], _with_shape(result, spans))
    for axis, stride in enumerate(strides):
        if spans[axis] != sizes[axis]:
            part = _every(builder, part, axis, stride)
    return builder.reshape(part, shape)


def _every(builder: Builder, x: Value, axis: int, stride: int) -> Value:
    """x[::stride] along an axis that ends in an element to keep. Copies fill its last stride."""
    shape = shape_of(x) or ()
    count = shape[axis] // stride + 1
    filled = builder.concat([x, builder.slice_axis(x, axis, 0, stride - 1)], axis)
    rows = builder.reshape(
        filled, (math.prod(shape[:axis]) * count, stride, math.prod(shape[axis + 1 :]))
    )
    return builder.reshape(builder.slice_axis(rows, 1, 0, 1), with_dim(shape, axis, count))


def _suits_tosa(value: Value) -> bool:
    return element_of(value) != "index" and numpy_dtype(element_of(value)) is not None


def _constant(builder: Builder, like: Value, numbers: Sizes, shape: Sizes | None) -> Value:
    element = element_type_of(like)
    if str(element).startswith("!tosa.shape"):
        return builder.shape(numbers)
    if shape is None:
        return builder.op("arith.constant", [], element, value=builder.number(numbers[0], element))
    array = np.array(numbers)
    array = array.reshape(shape) if array.size > 1 else np.broadcast_to(array.reshape(()), shape)
    if _suits_tosa(like):
        return builder.constant(array, element)
    data = array_attribute(array, element)
    return builder.op("arith.constant", [], data.type, value=data)


def _tidy(function: Op) -> None:
    """Spell out the sizes given as -1, and erase idle casts and arithmetic that nothing reads."""
    freed: set[Value] = set()
    for op in reversed(walk(function)):
        name = op.name
        if name == "tensor.cast" and op.result.type == op.operands[0].type:
            op.result.replace_all_uses_with(op.operands[0])
        if name in ("tosa.reshape", "tosa.slice") and (shape := static_shape_of(op.result)):
            last = len(op.operands) - 1
            if constant_shape(op.operands[last]) != shape:
                op.operands[last] = Builder(op).shape(shape)
        if not len(op.results) or any(map(is_used, results(op))):
            continue
        if is_size_op(name) or name in _CONSTANTS or (op.results[0] in freed and _is_plain(name)):
            freed.update(operands(op))
            op.erase()


def _is_plain(name: str) -> bool:
    return name in RULES or name == "tosa.const"
