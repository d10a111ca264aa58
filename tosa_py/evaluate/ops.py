"""Evaluate one op: find its kernel, and bring what that returns to the result's type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tosa_py.evaluate import contractions, movement, pointwise, reductions
from tosa_py.evaluate.numbers import widened
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array, distinct, numpy_dtype
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import DATA_OPERANDS
from tosa_py.ir.types import bit_width, element_of

_KERNELS = pointwise.KERNELS | movement.KERNELS | contractions.KERNELS | reductions.KERNELS
_QUANT_CASTS = ("quant.qcast", "quant.dcast")


def dtype_of(value: Value) -> np.dtype[Any] | None:
    """The dtype of the arrays that stand for `value`. A `!tosa.shape` is a vector of int64."""
    element = element_of(value)
    return np.dtype(np.int64) if element.startswith("!tosa.shape") else numpy_dtype(element)


def can_evaluate(op: Op) -> bool:
    """Whether `evaluate_op` knows the op and its types. Control flow takes an `Interpreter`."""
    if op.name not in _KERNELS or (op.name in _QUANT_CASTS and not pointwise.quantization_of(op)):
        return False
    return all(dtype_of(value) is not None for value in (*operands(op), *results(op)))


def is_pointwise(op: Op) -> bool:
    """Whether the op is one function of the elements at an index, the same for every index."""
    if op.name in _QUANT_CASTS:
        fields = pointwise.quantization_of(op)
        return fields is not None and fields["axis"] is None
    return op.name in pointwise.KERNELS and not scalar_attr(op, "per_channel")


def evaluate_op(op: Op, inputs: Sequence[Array]) -> list[Array]:
    """The op's results for one array for each operand, shapes and zero points included.

    A pointwise op takes any shapes that broadcast, whatever its type says, and does not write out
    what a stride of 0 repeats. Results may be read-only views of the inputs. Raises `TosaPyError`
    where there is no result, as for an index out of range.
    """
    with np.errstate(all="ignore"):
        return prepare_op(op)([np.asarray(each) for each in inputs])


def prepare_op(op: Op) -> Callable[[Sequence[Array]], list[Array]]:
    """`evaluate_op` with the look-ups done ahead."""
    if not can_evaluate(op):
        raise error_at(op, f"cannot evaluate {op.name}")
    name, kernel = op.name, _KERNELS[op.name]
    converters = [_converter(value) for value in results(op)]
    data = DATA_OPERANDS.get(name, len(op.operands)) if name in pointwise.KERNELS else 0
    computes = name not in movement.KERNELS

    def run(inputs: Sequence[Array]) -> list[Array]:
        arrays = [*map(distinct, inputs[:data]), *inputs[data:]]
        try:
            raw = kernel(op, *(map(widened, arrays) if computes else arrays))
            if len(converters) > 1:
                return [convert(each) for convert, each in zip(converters, raw, strict=True)]
            result = converters[0](raw)
            shape = np.broadcast_shapes(result.shape, *(each.shape for each in inputs[:data]))
        except (ValueError, IndexError, TypeError, ZeroDivisionError) as error:
            raise error_at(op, f"cannot evaluate {name}: {error}") from error
        return [result if result.shape == shape else np.broadcast_to(result, shape)]

    return run


def _converter(value: Value) -> Callable[[Any], Array]:
    dtype = dtype_of(value)
    assert dtype is not None
    bits = bit_width(element_of(value)) if dtype.kind in "iu" else None
    spare = 8 * dtype.itemsize - bits if bits else 0

    def convert(numbers: Any) -> Array:
        array = np.asarray(numbers)
        if array.dtype == dtype and not spare:
            return array
        once = distinct(array).astype(dtype)
        if spare:  # i4 and i48 wrap at their own width
            once = np.asarray((once << spare) >> spare)
        return once if once.shape == array.shape else np.broadcast_to(once, array.shape)

    return convert
