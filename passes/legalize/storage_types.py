"""Give unsigned and quantized tensors the signless type of the same bits, which is all TOSA has.

Values that meet in an op change together. A group stays as it is if one of its ops would compute
something else, or belongs to another dialect, or if a caller depends on its types.
"""

from __future__ import annotations

import numpy as np

from tosa_py.ir import signature
from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array, distinct
from tosa_py.ir.graph import blocks, functions, operands, producer, results, users, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import COPYING_OPS
from tosa_py.ir.types import element_of, element_type_of, set_element, shape_of, storage_name
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target

STORAGE_TYPES = "storage-types"
SUMMARY = "Unsigned and quantized types become signless ones with the same bits."


def needs_storage_types(target: Target) -> bool:
    return target.runs.specification is not None


def use_storage_types(root: Op, report: Report) -> None:
    for function in functions(root):
        values = [*signature.arguments(function)]
        values += [value for op in walk(function) for value in results(op)]
        pending = dict.fromkeys(filter(_signless, values))
        if not pending:
            continue
        is_called = signature.symbol_name(function) in signature.references(
            signature.top_level(root)
        )
        groups = []
        while pending:
            groups.append(_group(pending))
        free = [
            value
            for group, ops in groups
            if all(_is_free(each, function, is_called) for each in group)
            and all(_can_change(op, is_called) for op in ops)
            for value in group
        ]
        if free:
            report.count(STORAGE_TYPES, len(free))
            _retype(function, free)


def _signless(value: Value) -> str | None:
    """The new element type, if the value needs one."""
    element = element_of(value)
    plain = storage_name(element).removeprefix("u")
    is_known = plain in ("i4", "i8", "i16", "i32", "i48") and shape_of(value) is not None
    return plain if is_known and plain != element else None


def _is_unsigned(value: Value) -> bool:
    return storage_name(element_of(value)).startswith("u")


def _group(pending: dict[Value, None]) -> tuple[list[Value], list[Op]]:
    """Take one group out of `pending`. It comes with the ops that touch it."""
    group, ops = [pending.popitem()[0]], []
    for value in group:
        for op in filter(None, [producer(value), *users(value)]):
            ops.append(op)
            for other in () if op.name == "func.return" else (*operands(op), *results(op)):
                if other in pending:
                    del pending[other]
                    group.append(other)
    return group, ops


def _is_free(value: Value, function: Op, is_called: bool) -> bool:
    return producer(value) is not None or not (
        is_called or value in signature.weight_arguments(function)
    )


def _can_change(op: Op, is_called: bool) -> bool:
    name = op.name
    if name == "func.return":
        return not is_called and len(blocks(op.parent)) == 1  # type: ignore[arg-type]
    if name == "quant.scast":
        return True
    if not name.startswith("tosa.") or len(op.regions) or len(op.results) != 1:
        return False
    if name.startswith(("tosa.custom", "tosa.variable")):
        return False
    if name == "tosa.const":
        return constant_array(op.result) is not None
    source, target = _is_unsigned(op.operands[0]), _is_unsigned(op.result)
    if name == "tosa.cast":
        # To unsigned, an integer wraps to the same bits as to signless.
        from_bytes = storage_name(element_of(op.operands[0])) == "ui8"
        return from_bytes if source else not target or element_of(op.operands[0])[0] == "i"
    if name == "tosa.rescale":
        says = [bool(op.attributes[f"{side}_unsigned"]) for side in ("input", "output")]
        return says[0] >= source and says[1] >= target
    return name in COPYING_OPS or not any(map(_is_unsigned, (*operands(op), op.result)))


def _retype(function: Op, values: list[Value]) -> None:
    changing = set(values)
    _record(function, "arg_attrs", signature.arguments(function), changing)
    for exit_ in signature.returns(function)[:1]:
        _record(function, "res_attrs", operands(exit_), changing)
    ops = [op for op in walk(function) if not changing.isdisjoint((*operands(op), *results(op)))]
    from_unsigned = [op for op in ops if op.name == "tosa.cast" and _is_unsigned(op.operands[0])]
    constants = [(op, constant_array(op.result)) for op in ops if op.name == "tosa.const"]
    for value in values:
        set_element(value, _signless(value) or "")
    for op in from_unsigned:
        op.operands[0] = Builder(op).rescale_by_one(op.operands[0], "i16", unsigned=(True, False))
    for op, numbers in constants:
        assert numbers is not None
        bits = np.broadcast_to(distinct(numbers).view(f"i{numbers.itemsize}"), numbers.shape)
        op.result.replace_all_uses_with(Builder(op).constant(bits, element_type_of(op.result)))
    spent = [op for op, _ in constants]
    for op in ops:
        if op.name in ("quant.scast", "tosa.cast") and op.operands[0].type == op.result.type:
            op.result.replace_all_uses_with(op.operands[0])
            spent.append(op)
    for op in spent:
        op.erase()
    signature.update_function_type(function)


def _record(function: Op, side: signature.Side, values: list[Value], changing: set[Value]) -> None:
    attributes = signature.signature_attributes(function, side)
    for each, value in zip(attributes, values, strict=True):
        if value in changing:
            each[signature.ELEMENT_TYPE] = make_attribute(element_of(value), function.context)
    signature.set_signature_attributes(function, side, attributes)
