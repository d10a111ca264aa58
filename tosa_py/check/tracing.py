"""What the check needs to know of a function's results: their steps, and what they depend on.

This is deliberately simpler than `tosa_py.analysis`, and shares nothing with it. It expects a
function whose calls are inlined.
"""

from __future__ import annotations

import numpy as np

from tosa_py.io.compat.quant_dialect import quant_parameters
from tosa_py.ir import signature
from tosa_py.ir.constants import Array, constant_array, distinct
from tosa_py.ir.graph import operands, producer, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, is_quantized, static_shape_of

#: Each element of the result is one of the first operand's.
KEEP_VALUES = (
    *(f"tosa.{name}" for name in ("identity", "reshape", "transpose", "slice", "tile", "reverse")),
    "tensor.cast",
)


def is_float(value: Value) -> bool:
    return element_of(value).startswith(("f", "bf"))


def known_numbers(value: Value) -> Array | None:
    """A constant, also behind the ops with which exporters shape a scale or a zero point."""
    op, numbers = producer(value), constant_array(value)
    if numbers is not None:
        return distinct(numbers).astype(np.float64)
    if op is None or op.name not in ("tosa.reshape", "tosa.cast", "tosa.reciprocal", "tosa.tile"):
        return None
    numbers, shape = known_numbers(op.operands[0]), static_shape_of(value)
    if numbers is None or shape is None:
        return None
    if numbers.size in (1, np.prod(shape)):
        with np.errstate(divide="ignore"):
            numbers = 1 / numbers if op.name == "tosa.reciprocal" else numbers
        return np.reshape(numbers, shape if numbers.size > 1 else ())
    return None


def result_steps(function: Op) -> list[Array | None]:
    """For each result that is quantized, the size of one step, in a shape that broadcasts."""
    steps = []
    for value, attributes in signature.marked_results(function):
        step = _step(value)
        if signature.SCALE in attributes:
            step = np.asarray(attributes[signature.SCALE].value)
        elif step is not None and step.ndim:
            order = signature.recorded_permutation(attributes, step.ndim) or range(step.ndim)
            step = step.transpose(np.argsort(order))
        steps.append(step if step is not None and (step > 0).all() else None)
    return steps


def _step(value: Value) -> Array | None:
    """`value` is a whole number of these away from an offset."""
    if not is_float(value):
        is_code = is_quantized(value) or element_of(value).lstrip("su") in ("i4", "i8", "i16")
        return np.ones(()) if is_code else None
    moves, factor = [], np.ones(())
    while (op := producer(value)) is not None and op.name in (*KEEP_VALUES, "tosa.max_pool2d"):
        moves.append(op)
        value = op.operands[0]
    while op is not None and op.name in ("tosa.mul", "tosa.sub", "tosa.add", "tosa.cast"):
        if op.name == "tosa.cast" and not is_float(op.operands[0]):
            return _moved(np.abs(factor), moves)
        index = int(op.name != "tosa.cast" and known_numbers(op.operands[0]) is not None)
        numbers = factor if op.name == "tosa.cast" else known_numbers(op.operands[1 - index])
        if numbers is None:
            return None
        factor = factor * numbers if op.name == "tosa.mul" else factor
        op = producer(op.operands[index])
    if op is not None and op.name == "quant.dcast":
        return _moved(np.abs(factor) * quant_parameters(op, op.operands[0])[1], moves)
    return None


def _moved(step: Array, moves: list[Op]) -> Array | None:
    if step.min() == step.max():
        return np.asarray(step.min())
    for op in reversed(moves):
        before, after = static_shape_of(op.operands[0]), static_shape_of(op.result)
        if op.name == "tosa.transpose":
            step = step.transpose(list(op.attributes["perms"]))  # type: ignore[call-overload]
        elif op.name == "tosa.reshape" and before is not None and after is not None:
            step = np.broadcast_to(step, before).reshape(after)
        elif op.name not in ("tosa.identity", "tosa.max_pool2d"):
            return None
    return step


def results_that_read_inputs(function: Op) -> list[bool]:
    """Any other result has one value, so a single run says all about it."""
    reached = set(signature.arguments(function)).difference(signature.weight_arguments(function))
    for op in walk(function)[1:] if reached else ():
        if len(op.regions) or not reached.isdisjoint(operands(op)):
            reached.update(results(op))
    return [value in reached for value in signature.returned(function)]
