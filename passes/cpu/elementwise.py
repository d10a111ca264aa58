"""Elementwise TOSA ops on vectors, by op name."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tosa_py.evaluate.numbers import ignores_nan, unsigned
from tosa_py.ir.attributes import enum_attr, scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import DATA_OPERANDS
from tosa_py.ir.types import bit_width, element_of, integer_range, is_float, static_shape_of
from tosa_py.passes.cpu.casts import cast, clamp_floats
from tosa_py.passes.cpu.code import Code
from tosa_py.passes.cpu.rescaling import PerChannel, apply_scale
from tosa_py.passes.cpu.tensors import Tensors

_ELEMENTS = ("i1", "i8", "i16", "i32", "i64", "f16", "f32", "f64")
COMPARISONS = {"tosa.equal": "eq", "tosa.greater": "sgt", "tosa.greater_equal": "sge"}
_ON_FLOATS = {f"tosa.{name}" for name in ("ceil", "floor", "reciprocal", "rsqrt")}
_ON_ANY_NUMBER = {*COMPARISONS} | {
    f"tosa.{name}"
    for name in (
        "abs",
        "add",
        "cast",
        "clamp",
        "maximum",
        "minimum",
        "mul",
        "negate",
        "select",
        "sub",
    )
}
#: The ops that take f16 or i1 as it is.
EXACT_ON_NARROW = frozenset(
    {"tosa.cast", "tosa.select"}
    | {
        f"tosa.{family}_{kind}"
        for family in ("bitwise", "logical")
        for kind in ("and", "or", "xor", "not")
    }
)


class Lanes(NamedTuple):
    """One op, at one place of its result."""

    code: Code
    op: Op
    tensors: Tensors
    per_channel: PerChannel

    @property
    def element(self) -> str:
        return element_of(self.op.result)

    @property
    def parameters(self) -> list[Array]:
        values = operands(self.op)[len(data_operands(self.op)) :]
        return [self.tensors.require_array(each, "parameter") for each in values]

    def saturated(self, x: Value) -> Value:
        low, high = integer_range(self.element) or (0, 1)
        return self.code.resize(self.code.clamp(x, low, high), self.element)


Rule = Callable[..., Value]


def data_operands(op: Op) -> list[Value]:
    return operands(op)[: DATA_OPERANDS.get(op.name)]


def has_vector_form(op: Op, tensors: Tensors) -> bool:
    if op.name not in RULES:
        return False
    data = data_operands(op)
    for value in (op.result, *data):
        shape = static_shape_of(value)
        if shape is None or 0 in shape or element_of(value) not in _ELEMENTS:
            return False
    if not _has_rule(op.name, element_of(data[0]), element_of(op.result)):
        return False
    parameters = [tensors.array(each) for each in operands(op)[len(data) :]]
    if op.name == "tosa.table" and parameters[0] is not None:
        return parameters[0].size == (256 if element_of(data[0]) == "i8" else 513)
    if op.name == "tosa.rescale" and parameters[1] is not None:
        is_valid = parameters[1].min() >= 2 and parameters[1].max() <= 62
        return bool(is_valid) and all(each is not None for each in parameters)
    return all(each is not None for each in parameters)


def _has_rule(name: str, element: str, result: str) -> bool:
    """MLIR's verifier lets most ops have any type."""
    if element in ("f16", "i1") and name not in EXACT_ON_NARROW:
        return False
    if name == "tosa.table":
        return element in ("i8", "i16")
    if name == "tosa.rescale":
        return {element, result} <= {"i8", "i16", "i32"}
    return name in _ON_ANY_NUMBER or is_float(element) == (name in _ON_FLOATS)


def _plain(integer: str, floating: str = "") -> Rule:
    def rule(at: Lanes, *inputs: Value) -> Value:
        return at.code.same(floating if is_float(at.element) else integer, *inputs)

    return rule


def _extreme(kind: str) -> Rule:
    def rule(at: Lanes, one: Value, other: Value) -> Value:
        floating = "numf" if ignores_nan(at.op) else "imumf"
        return at.code.same(f"arith.{kind}{floating if is_float(at.element) else 'si'}", one, other)

    return rule


def _comparison(predicate: str) -> Rule:
    return lambda at, one, other: at.code.compare(predicate, one, other)


def _shift(name: str) -> Rule:
    def shifted(code: Code, x: Value, amount: Value) -> Value:
        """A shift by the width or more leaves none of the bits. To LLVM it would be poison."""
        bits = bit_width(element_of(x)) or 1
        result = code.same(name, x, code.same("arith.minui", amount, bits - 1))
        if name == "arith.shrsi":
            return result
        return code.select(code.compare("ult", amount, bits), result, 0)

    def rule(at: Lanes, x: Value, amount: Value) -> Value:
        code = at.code
        result = shifted(code, x, amount)
        if not scalar_attr(at.op, "round"):
            return result
        lost = shifted(code, x, code.same("arith.subi", amount, 1))
        bit = code.select(code.compare("sgt", amount, 0), lost, 0)
        return code.same("arith.addi", result, code.same("arith.andi", bit, 1))

    return rule


def _mul(at: Lanes, one: Value, other: Value) -> Value:
    code, shift = at.code, int(at.parameters[0].flat[0]) & 63
    if is_float(at.element):
        return code.same("arith.mulf", one, other)
    wide = "i64" if shift else at.element
    product = code.same("arith.muli", code.resize(one, wide), code.resize(other, wide))
    if shift:
        product = code.same("arith.shrsi", code.same("arith.addi", product, 1 << shift - 1), shift)
    return code.resize(product, at.element)


def _intdiv(at: Lanes, one: Value, other: Value) -> Value:
    """x86 traps on x / 0, which raises later, and on the least integer / -1, which wraps."""
    code = at.code
    negates = code.compare("eq", other, -1)
    # Neither -1 nor 0.
    is_small = code.compare("ult", code.same("arith.addi", other, 1), 2)
    other = code.select(is_small, code.like(other, 1), other)
    if at.element == "i64":
        quotient = code.same("arith.divsi", one, other)
    else:
        # x86 divides vectors of floats only. An f64 holds this quotient closely enough.
        floats = (code.convert("arith.sitofp", x, "f64") for x in (one, other))
        quotient = code.convert("arith.fptosi", code.same("arith.divf", *floats), at.element)
    return code.select(negates, code.same("arith.subi", code.like(one, 0), one), quotient)


def _negate(at: Lanes, x: Value) -> Value:
    if is_float(at.element):
        return at.code.same("arith.negf", x)
    wide = at.code.resize(x, "i32" if at.element in ("i8", "i16") else "i64")
    zero_points = at.code.like(wide, sum(int(each.flat[0]) for each in at.parameters))
    return at.saturated(at.code.same("arith.subi", zero_points, wide))


def _clamp(at: Lanes, x: Value) -> Value:
    low, high = scalar_attr(at.op, "min_val"), scalar_attr(at.op, "max_val")
    if is_float(at.element):
        return clamp_floats(at.code, x, low, high, not ignores_nan(at.op))
    return at.code.clamp(x, low, high)


def _table(at: Lanes, x: Value) -> Value:
    code, entries = at.code, at.parameters[0].astype(np.int32)
    wide = code.resize(x, "i32")
    if element_of(x) == "i8":
        found = code.gather(at.tensors.table(entries, "i32"), code.same("arith.addi", wide, 128))
        return code.resize(found, at.element)
    # One gather fetches an entry in the low half and its neighbour in the high half.
    pairs = at.tensors.table((entries[:-1] & 0xFFFF) | (entries[1:] << 16), "i32")
    found = code.gather(pairs, code.same("arith.addi", code.same("arith.shrsi", wide, 7), 256))
    base = code.same("arith.shrsi", code.same("arith.shli", found, 16), 16)
    slope = code.same("arith.subi", code.same("arith.shrsi", found, 16), base)
    rise = code.same("arith.muli", slope, code.same("arith.andi", wide, 127))
    return code.resize(code.same("arith.addi", code.same("arith.shli", base, 7), rise), at.element)


def _rescale(at: Lanes, x: Value) -> Value:
    code, (multiplier, shift, before, after) = at.code, at.parameters
    from_unsigned, to_unsigned = (scalar_attr(at.op, f"{x}put_unsigned") for x in ("in", "out"))
    bits = min((bit_width(element_of(x)) or 32) + 1, 32)
    x = code.resize(x, "i32", unsigned=from_unsigned)
    x = code.same("arith.subi", x, int((unsigned(before) if from_unsigned else before).flat[0]))
    scaled = apply_scale(
        code,
        x,
        bits,
        (multiplier, shift),
        at.per_channel,
        double_round=enum_attr(at.op, "rounding_mode") == "DOUBLE_ROUND",
        zero_point=int((unsigned(after) if to_unsigned else after).flat[0]),
    )
    if to_unsigned:
        return code.resize(code.clamp(scaled, 0, min(256**after.itemsize, 2**31) - 1), at.element)
    return at.saturated(scaled)


def _reciprocal(at: Lanes, x: Value) -> Value:
    return at.code.same("arith.divf", at.code.like(x, 1.0), x)


def _not(at: Lanes, x: Value) -> Value:
    return at.code.same("arith.xori", x, 1 if at.element == "i1" else -1)


def _select(at: Lanes, condition: Value, chosen: Value, other: Value) -> Value:
    return at.code.select(condition, chosen, other)


def _rsqrt(at: Lanes, x: Value) -> Value:
    return _reciprocal(at, at.code.same("math.sqrt", x))


RULES: dict[str, Rule] = {
    "tosa.add": _plain("arith.addi", "arith.addf"),
    "tosa.sub": _plain("arith.subi", "arith.subf"),
    "tosa.abs": _plain("math.absi", "math.absf"),
    "tosa.floor": _plain("", "math.floor"),
    "tosa.ceil": _plain("", "math.ceil"),
    "tosa.clz": _plain("math.ctlz"),
    **{
        f"tosa.{family}_{kind}": _plain(f"arith.{kind}i")
        for family in ("bitwise", "logical")
        for kind in ("and", "or", "xor")
    },
    "tosa.bitwise_not": _not,
    "tosa.logical_not": _not,
    "tosa.maximum": _extreme("max"),
    "tosa.minimum": _extreme("min"),
    **{name: _comparison(predicate) for name, predicate in COMPARISONS.items()},
    "tosa.select": _select,
    "tosa.logical_left_shift": _shift("arith.shli"),
    "tosa.logical_right_shift": _shift("arith.shrui"),
    "tosa.arithmetic_right_shift": _shift("arith.shrsi"),
    "tosa.reciprocal": _reciprocal,
    "tosa.rsqrt": _rsqrt,
    "tosa.mul": _mul,
    "tosa.intdiv": _intdiv,
    "tosa.negate": _negate,
    "tosa.clamp": _clamp,
    "tosa.cast": lambda at, x: cast(at.code, x, at.element),
    "tosa.table": _table,
    "tosa.rescale": _rescale,
}
