"""Spell unsigned tensors as signless ones with the same bits, since runners know no others."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import defined_by, operands, replace_op, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import update_function_type
from tosa_py.ir.traits import COPYING_OPS
from tosa_py.ir.types import element_of, set_element, shape_of

_LARGEST = {"ui8": 0xFF, "ui16": 0xFFFF}
# Ops that only move bits, or that are told the signedness by an attribute.
_BLIND_TO_SIGN = COPYING_OPS | {"tosa.cond_if", "tosa.while_loop", "tosa.yield", "tosa.rescale"}


def remove_unsigned(function: Op) -> None:
    for op in walk(function)[1:]:
        if not op.name.startswith("tosa.") or op.name in _BLIND_TO_SIGN:
            continue
        if any(element_of(value) in _LARGEST for value in (*operands(op), *results(op))):
            replace_op(op, _in_signless_ops(op))
    for op in walk(function):
        for value in defined_by(op):
            if element_of(value) in _LARGEST:
                set_element(value, element_of(value)[1:])
    update_function_type(function)


def _in_signless_ops(op: Op) -> Value:
    """A value of the op's own result type, which is right once the types lose their sign."""
    builder, target = Builder(op), element_of(op.results[0])
    numbers = constant_array(op.results[0])
    if numbers is not None:
        return builder.op("tosa.identity", [builder.constant(numbers, target[1:])], op.result.type)
    if op.name != "tosa.cast":
        raise error_at(op, f"cannot run '{op.name}' on unsigned integers")
    value, source = op.operands[0], element_of(op.operands[0])

    def against(name: str, number: int) -> Value:
        constant = builder.constant(np.full([1] * len(shape_of(value) or ()), number), "i32")
        return builder.elementwise(name, value, constant)

    value = builder.cast(value, "i32")
    if source in _LARGEST:
        value = against("tosa.bitwise_and", _LARGEST[source])
    elif "f" in source:
        value = against("tosa.maximum", 0)
        value = against("tosa.minimum", _LARGEST[target])
    return builder.op("tosa.cast", [value], op.result.type)
