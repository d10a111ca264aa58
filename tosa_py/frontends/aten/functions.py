"""Functions of floats that TOSA has no op for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from tosa_py.frontends.aten.dtypes import is_float
from tosa_py.frontends.aten.pointwise import arithmetic
from tosa_py.frontends.aten.sites import Rule
from tosa_py.frontends.aten.tensors import Tensor
from tosa_py.ir.constants import float_info

_LOG_2 = math.log(2)


def _root(x: Tensor) -> Tensor:
    return x.apply("pow", 0.5)


def _has_sign(x: Tensor) -> Tensor:
    """Also true for -0."""
    return (x < 0) | (x.apply("reciprocal") < 0)


def _copy_sign(x: Tensor, sign: Tensor) -> Tensor:
    return _has_sign(sign).where(-abs(x), abs(x))


def _with_series(x: Tensor, far: Tensor, coefficients: Sequence[float]) -> Tensor:
    """Near 0, where `far` has lost its digits, the first terms of its Taylor series."""
    near = x * coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        near = (near + coefficient) * x
    reach = float(float_info(x.dtype).eps) ** (1 / (len(coefficients) + 1))
    return (abs(x) < reach).where(near, far)


def _expm1(x: Tensor) -> Tensor:
    return _with_series(x, x.apply("exp") - 1, [1, 1 / 2, 1 / 6, 1 / 24])


def _log1p(x: Tensor) -> Tensor:
    return _with_series(x, (x + 1).apply("log"), [1, -1 / 2, 1 / 3, -1 / 4])


def log_add_exp(x: Tensor, y: Tensor, base: float = math.e) -> Tensor:
    # Equal infinities have no difference.
    gap = abs(x - y).replaced(x.equals(y), 0)
    return x.apply("maximum", y) + _log1p((gap * -math.log(base)).apply("exp")) / math.log(base)


def _gelu(x: Tensor, approximation: str) -> Tensor:
    if approximation == "tanh":
        step = ((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).apply("tanh")
    else:
        step = (x * math.sqrt(0.5)).apply("erf")
    return x * ((step + 1) * 0.5)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    """In the first octant, by Newton's method. Each step triples the digits."""
    low, high = abs(y).apply("minimum", abs(x)), abs(y).apply("maximum", abs(x))
    slope = (low / high).replaced(low.equals(high), 1).replaced(high.equals(0), 0)
    angle = slope * (math.pi / 4)
    for _ in range(3 if x.dtype.itemsize == 8 else 2):
        sine, cosine = angle.apply("sin"), angle.apply("cos")
        angle = angle - (sine - slope * cosine) / (cosine + slope * sine)
    angle = angle.replaced(abs(y) > abs(x), -angle + math.pi / 2)
    return _copy_sign(angle.replaced(_has_sign(x), -angle + math.pi), y)


def _other_leg(x: Tensor) -> Tensor:
    return _root(abs(-x + 1) * abs(x + 1)).replaced(abs(x) > 1, math.nan)


def _cosh(x: Tensor) -> Tensor:
    return (x - _LOG_2).apply("exp") + (-x - _LOG_2).apply("exp")


def _asinh(x: Tensor) -> Tensor:
    size = abs(x)
    usual = _log1p(size + x * x / (_root(x * x + 1) + 1))
    return _copy_sign(usual.replaced(size > 1e9, size.apply("log") + _LOG_2), x)


def _acosh(x: Tensor) -> Tensor:
    return _log1p(x - 1 + _root(x - 1) * _root(x + 1))


_OFF_F32: dict[str, Callable[..., Tensor]] = {
    "sqrt": _root,
    "log2": lambda x: x.apply("log") / _LOG_2,
    "log10": lambda x: x.apply("log") / math.log(10),
    "tan": lambda x: x.apply("sin") / x.apply("cos"),
    "atan": lambda x: _atan2(x, x.like(1)),
    "gelu": _gelu,
}
_ALWAYS: dict[str, Callable[..., Tensor]] = {
    "expm1": _expm1,
    "log1p": _log1p,
    "logaddexp": log_add_exp,
    "logaddexp2": partial(log_add_exp, base=2),
    "copysign.Tensor": _copy_sign,
    "atan2": _atan2,
    "asin": lambda x: _atan2(x, _other_leg(x)),
    "acos": lambda x: _atan2(_other_leg(x), x),
    "cosh": _cosh,
    "sinh": lambda x: x.apply("tanh") * _cosh(x),
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: (_log1p(x) - _log1p(-x)) * 0.5,
}
OFF_F32: dict[str, Rule] = {name: arithmetic(each) for name, each in _OFF_F32.items()}
ALWAYS: dict[str, Rule] = {
    **{f"aten.{name}": arithmetic(each) for name, each in _ALWAYS.items()},
    "aten.signbit": lambda site, x: _has_sign(x) if is_float(x.dtype) else x.widened() < 0,
}
