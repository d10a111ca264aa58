"""The numbers that ops compute from sizes: shape ops, index arithmetic and short integer vectors.

A rule gets the numbers in each operand. What it cannot be sure of, it leaves open.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.handles import Op
from tosa_py.ir.shapes.sizes import OPEN, Sizes, are_known, is_open, refuse
from tosa_py.ir.types import element_of

Rule = Callable[..., Sequence[int]]

_PREDICATES = (operator.eq, operator.ne, *(operator.lt, operator.le, operator.gt, operator.ge) * 2)
_FIRST_UNSIGNED_PREDICATE = 6


def _each(function: Callable[..., int], *, signed: bool = True, on_i1: bool = False) -> Rule:
    """A rule for each element. Unless it is `signed`, it holds only for numbers from 0."""

    def one(numbers: Sizes) -> int:
        is_covered = are_known(numbers) and (signed or min(numbers) >= 0)
        return int(function(*numbers)) if is_covered else OPEN

    def rule(op: Op, *given: Sizes) -> Sequence[int]:
        length = max(map(len, given))
        if not on_i1 and element_of(op.operands[0]) == "i1":
            return [OPEN] * length
        spread = (each * length if len(each) == 1 else each for each in given)
        return list(map(one, zip(*spread, strict=True)))

    return rule


def _divisor(number: int) -> int:
    refuse(number == 0, "it divides by 0")
    return number


def _floor(a: int, b: int) -> int:
    return a // _divisor(b)


def _ceiling(a: int, b: int) -> int:
    return -_floor(-a, b)


def _truncated(a: int, b: int) -> int:
    return _floor(a, b) if a * b >= 0 else _ceiling(a, b)


def _remainder(a: int, b: int) -> int:
    return a - b * _truncated(a, b)


def _compare(op: Op, *given: Sizes) -> Sequence[int]:
    predicate = scalar_attr(op, "predicate")
    return _each(_PREDICATES[predicate], signed=predicate < _FIRST_UNSIGNED_PREDICATE)(op, *given)


def _element(numbers: Sizes, index: int) -> Sizes:
    refuse(index < 0 or index >= len(numbers), f"there is no axis {index}")
    return (OPEN if is_open(index) else numbers[index],)


def _part(op: Op, numbers: Sizes, starts: Sizes, sizes: Sizes) -> Sizes:
    if not are_known((*starts, *sizes)) or len(starts) != 1 or sizes[0] < 0:
        return ()
    refuse(not 0 <= starts[0] <= len(numbers) - sizes[0], "it leaves the input")
    return numbers[starts[0] :][: sizes[0]]


def _joined(op: Op, *parts: Sizes) -> Sizes:
    return tuple(number for part in parts for number in part)


def _named(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


#: These get the dims of their first operand, and not its elements.
MEASURES: dict[str, Rule] = {
    "tosa.dim": lambda op, x: _element(x, scalar_attr(op, "axis")),
    "tensor.dim": lambda op, x, axis: _element(x, *axis),
    "tensor.rank": lambda op, x: (len(x),),
    "shape.shape_of": lambda op, x: x,
}

ARITHMETIC: dict[str, Rule] = {
    **_named("tosa.add_shape tosa.add arith.addi index.add", _each(operator.add)),
    **_named("tosa.sub_shape tosa.sub arith.subi index.sub", _each(operator.sub)),
    **_named("tosa.mul_shape arith.muli index.mul", _each(operator.mul)),
    **_named("tosa.max_shape tosa.maximum arith.maxsi index.maxs", _each(max)),
    **_named("tosa.min_shape tosa.minimum arith.minsi index.mins", _each(min)),
    **_named("arith.maxui index.maxu", _each(max, signed=False)),
    **_named("arith.minui index.minu", _each(min, signed=False)),
    **_named("tosa.intdiv arith.divsi index.divs", _each(_truncated)),
    **_named("arith.remsi index.rems", _each(_remainder)),
    **_named("arith.floordivsi index.floordivs", _each(_floor)),
    **_named("arith.ceildivsi index.ceildivs", _each(_ceiling)),
    **_named("tosa.div_floor_shape arith.divui index.divu", _each(_floor, signed=False)),
    **_named("tosa.div_ceil_shape arith.ceildivui index.ceildivu", _each(_ceiling, signed=False)),
    **_named("tosa.mod_shape arith.remui index.remu", _each(_remainder, signed=False)),
    **_named("arith.index_cast arith.extsi arith.trunci arith.sitofp index.casts", _each(int)),
    **_named(
        "arith.index_castui arith.extui arith.uitofp index.castu",
        _each(int, signed=False, on_i1=True),
    ),
    **_named("tosa.concat_shape tosa.concat tensor.from_elements", _joined),
    **_named("tosa.slice_shape tosa.slice", _part),
    **_named("tosa.identity tosa.reshape tosa.cast tensor.cast", lambda op, x, *shape: x),
    "tosa.mul": lambda op, a, b, shift: _each(operator.mul)(op, a, b) if shift == (0,) else (),
    "tosa.exp2_shape": _each(lambda a: 2 ** min(a, 64), signed=False),
    "tosa.log2_floor_shape": _each(lambda a: _divisor(a).bit_length() - 1, signed=False),
    "tosa.log2_ceil_shape": _each(lambda a: (_divisor(a) - 1).bit_length(), signed=False),
    "tosa.equal": _each(operator.eq),
    "tosa.greater": _each(operator.gt),
    "tosa.greater_equal": _each(operator.ge),
    "arith.andi": _each(operator.and_, on_i1=True),
    "arith.ori": _each(operator.or_, on_i1=True),
    "arith.xori": _each(operator.xor, on_i1=True),
    "arith.cmpi": _compare,
    "arith.select": _each(lambda holds, a, b: a if holds else b, on_i1=True),
    "tensor.extract": lambda op, numbers, index=(0,): _element(numbers, *index),
}
