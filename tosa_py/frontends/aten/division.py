"""Quotients and remainders.

TOSA divides floats by way of a reciprocal, so 21 / 7 can be just under 3. That does no harm unless
the quotient is rounded to a whole number. There the error is computed exactly, from products of
numbers with half the digits, and taken off.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from tosa_py.frontends.aten.dtypes import BOOL, F32, I64, U64, is_float
from tosa_py.frontends.aten.pointwise import arithmetic
from tosa_py.frontends.aten.sites import Rule, Site, family_of, tensor_type_of
from tosa_py.frontends.aten.tensors import Operand, Tensor
from tosa_py.ir.constants import float_info
from tosa_py.ir.graph import users
from tosa_py.ir.handles import Op

# Each step of a long division takes half the digits of a float. A remainder whose quotient has more
# digits than these steps take is NaN: for f32, from 2**35 on.
_STEPS = 3


def _half_digits(x: Tensor) -> int:
    return (int(float_info(x.dtype).nmant) + 2) // 2


def _leading(x: Tensor) -> Tensor:
    """`x`, rounded to half its digits by Veltkamp's method."""
    scaled = x * (2.0 ** _half_digits(x) + 1)
    return scaled - (scaled - x)


def _parts(x: Tensor) -> list[Tensor]:
    """Terms with at most half the digits, whose sum is `x`."""
    if x.known is None:
        leading = _leading(x)
        return [leading, x - leading]
    fraction, exponent = np.frexp(x.known)
    digits = _half_digits(x) - 1 + float_info(x.dtype).nmant % 2
    with np.errstate(all="ignore"):
        high = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
        low = x.known - high
    return [x.like(high), x.like(low)] if low.any() else [x]


def _shortfall(x: Tensor, y: Tensor, quotient: Tensor) -> Tensor:
    """`x / y - quotient`"""
    for one, other in itertools.product(_parts(quotient), _parts(y)):
        x = x - one * other
    return x / y


def _quotient(x: Tensor, y: Tensor) -> Tensor:
    rough = x / y
    better = rough + _shortfall(x, y, rough)
    return (abs(better) < math.inf).where(better, rough)


def _nearest_remainder(x: Tensor, y: Tensor) -> Tensor:
    """`x` less the nearest multiple of `y`, exactly."""
    rest, divisor = x, _parts(y)
    for step in range(_STEPS):
        digits = rest / y if step == _STEPS - 1 else _leading(rest / y)
        digits = (digits + 0.5).apply("floor")
        for part in divisor:
            rest = rest - digits * part
    reach = abs(y) * 2.0 ** (_STEPS * (_half_digits(x) - 1) + 2)
    rest = rest.replaced(abs(x) > reach, math.nan)
    if y.known is not None and (np.abs(y.known) < math.sqrt(float_info(y.dtype).max)).all():
        return rest
    # A huge divisor has no parts.
    return rest.replaced(abs(x) < abs(y), x)


def _truncated_division(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype != U64:
        return x.apply("intdiv", y)
    # Half of `x` has no sign bit. Twice that quotient is at most 1 short.
    half = x.apply("logical_right_shift", 1).cast(I64).apply("intdiv", y.cast(I64)).cast(U64)
    quotient = (half * 2).replaced(y >= 2**63, 0)
    return quotient.replaced(x - quotient * y >= y, quotient + 1)


def _some_remainder(x: Tensor, y: Tensor) -> Tensor:
    return _nearest_remainder(x, y) if is_float(x.dtype) else x - _truncated_division(x, y) * y


def _has_other_sign(rest: Tensor, sign: Tensor) -> Tensor:
    if sign.known is not None and (sign.known > 0).all():
        return rest < 0
    return ((rest < 0) & (sign > 0)) | ((rest > 0) & (sign < 0))


def _remainder(x: Tensor, y: Tensor) -> Tensor:
    """With the sign of `y`."""
    rest = _some_remainder(x, y)
    return rest.replaced(_has_other_sign(rest, y), rest + y)


def _fmod(x: Tensor, y: Tensor) -> Tensor:
    """With the sign of `x`."""
    if not is_float(x.dtype):
        return _some_remainder(x, y)
    size = y.like(np.abs(y.known)) if y.known is not None else abs(y)
    rest = _remainder(abs(x), size)
    return rest.replaced(x < 0, -rest)


def rounded_division(x: Tensor, y: Tensor, mode: str | None) -> Tensor:
    if not is_float(x.dtype):
        quotient = _truncated_division(x, y)
        if mode == "trunc":
            return quotient
        return quotient.replaced(_has_other_sign(x - quotient * y, y), quotient - 1)
    if mode != "floor":
        return x / y if mode is None else _quotient(x, y).truncated()
    # 1 // 0.1 is 9, although 1 / 0.1 rounds to 10.
    nearest = (x / y + 0.5).apply("floor")
    better = nearest + _shortfall(x, y, nearest).apply("floor")
    is_small = (abs(x) < abs(y)) & _has_other_sign(x, y)
    rough = (x / y).apply("floor").replaced(abs(x).equals(math.inf) & y.to(BOOL), math.nan)
    return (abs(better) < math.inf).where(better, rough).replaced(is_small, -1)


def _drops_the_fraction(op: Op) -> bool:
    if family_of(op) == "to":
        type_ = tensor_type_of(op.results[0])
        return type_ is not None and type_.dtype.kind in "iu"
    return family_of(op) in ("floor", "ceil", "trunc")


def _divide(site: Site, x: Tensor, y: Operand) -> Tensor | None:
    if not is_float(site.dtype):  # ONNX's Div
        return _truncated_division(site.tensor(x).widened(), site.tensor(y).widened())
    if any(map(_drops_the_fraction, users(site.op.result))):
        return _quotient(site.tensor(x), site.tensor(y))
    is_f32 = all(each.dtype == F32 for each in (x, y) if isinstance(each, Tensor))
    return None if is_f32 else site.tensor(x) / y


ALWAYS: dict[str, Rule] = {
    **{f"aten.div.{other}": _divide for other in ("Tensor", "Scalar")},
    **{f"aten.div.{other}_mode": arithmetic(rounded_division) for other in ("Tensor", "Scalar")},
    **{f"aten.remainder.{other}": arithmetic(_remainder) for other in ("Tensor", "Scalar")},
    **{f"aten.fmod.{other}": arithmetic(_fmod) for other in ("Tensor", "Scalar")},
}
