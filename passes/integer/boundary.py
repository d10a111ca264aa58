"""`integer-io`: arguments that take the place of their Qs, and results that leave as integers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.qdq.chains import Quantize
from tosa_py.forms.table import REALS
from tosa_py.ir import signature
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, users, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, element_type_of, shape_of
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, limits
from tosa_py.passes.integer.info import ValueInfo
from tosa_py.passes.integer.plan import PlannedValue
from tosa_py.passes.integer.planner import Planner, ranked
from tosa_py.rewrite.site import Decline

# Q(op(Q(x))) == Q(op(x)), so rounding an argument early changes nothing behind these.
_COMMUTING = DATA_MOVEMENT | {"tosa.pad", "tosa.clamp", "tosa.max_pool2d"}


def argument_encoding(
    function: Op, argument: Value, readers: Mapping[Op, Quantize]
) -> Encoding | None:
    """The encoding of the Qs that are the argument's only readers; None if no Q reads it.

    `readers` has each Q under its first op.
    """
    found: dict[object, Encoding] = {}
    other: Op | None = None
    quantizes = []
    pending = [argument]
    while pending:
        for op, index in uses(pending.pop()):
            if op in readers:
                own = Encoding.of_chain(readers[op], len(ranked(readers[op].result, op)))
                whole = Encoding.of(own.inverse_scale, own.offset, own.element)
                found[whole.key] = whole
                quantizes.append(readers[op])
            elif op.name in _COMMUTING and index == 0:
                pending.append(op.result)
            else:
                other = op
    ranked(argument, function)
    inside = {op for each in quantizes for op in each.ops}
    inner = dict.fromkeys(op.result for each in quantizes for op in each.ops[:-1])
    other = other or next((op for value in inner for op in users(value) if op not in inside), None)
    if found and element_of(argument) not in REALS:
        raise Decline(f"its Q computes in {element_of(argument)}", op=function)
    if other is not None:
        raise Decline("it reads the argument without a Q", op=other)
    if len(found) > 1:
        raise Decline("its Qs differ in scale or zero point", op=function)
    encoding = next(iter(found.values()), None)
    if encoding is not None and not (encoding.is_uniform and encoding.bits <= 16):
        raise Decline("its Q has more than one scale, or more than 16 bits", op=function)
    return encoding


def plan_argument(planner: Planner, function: Op, argument: Value, encoding: Encoding) -> None:
    least, greatest = limits(encoding.element)
    low, high = (float(encoding.real(each)) for each in (least, greatest))
    node = PlannedValue(function, ranked(argument, function), encoding.element, existing=argument)
    planner.set_info(argument, ValueInfo(low, high, encoding.bits, encoding))
    planner.planned[argument] = QuantizedValue(
        node, encoding.inverse_scale, encoding.offset, least, greatest, 0.0
    )


def result_encoding(info: ValueInfo) -> Encoding:
    """That of the last Q, or else one for the proved range, at the precision of the inputs."""
    if info.is_narrow and info.narrow().zero_point is not None:
        return info.narrow()
    if info.bits <= 16:
        return info.spread("i8" if info.bits <= 8 else "i16")
    return replace(Encoding.of(2**24 / info.max_abs, 0, "i32"), low=-(2**24), high=2**24)


def retype_argument(function: Op, argument: Value, encoding: Encoding) -> Op:
    """Make it an integer, with a DQ for the ops that read it so far. Returns that DQ's last op."""
    real, readers = element_type_of(argument), uses(argument)
    builder = Builder(block_ops(blocks(function)[0])[0], function.location)
    shape = shape_of(argument) or ()
    argument.set_type(builder.tensor(shape, encoding.element))
    value = builder.cast(argument, real)
    for name, number in (("tosa.sub", encoding.offset), ("tosa.mul", 1 / encoding.inverse_scale)):
        value = builder.elementwise(
            name, value, builder.constant(np.full([1] * len(shape), number), real)
        )
    for op, index in readers:
        op.operands[index] = value
    return builder.created[-1]


def record(function: Op, side: signature.Side, encodings: Mapping[int, Encoding]) -> None:
    builder = Builder(function)
    attributes = signature.signature_attributes(function, side)
    for index, encoding in encodings.items():
        attributes[index][signature.SCALE] = builder.number(
            float(1 / encoding.inverse_scale), "f64"
        )
        attributes[index][signature.ZERO_POINT] = builder.number(encoding.zero_point or 0, "i64")
    signature.set_signature_attributes(function, side, attributes)
