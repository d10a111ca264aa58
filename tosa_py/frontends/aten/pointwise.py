"""Casts, arithmetic, comparisons and logic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tosa_py.frontends.aten.dtypes import BOOL, F32, I64, DType, is_float, limits, promoted
from tosa_py.frontends.aten.sites import Rule, Site, decoded, name_of
from tosa_py.frontends.aten.tensors import Operand, Tensor
from tosa_py.ir.graph import operands, producer


def arithmetic(function: Callable[..., Tensor | None]) -> Rule:
    """The operands get the result's type, and then one that TOSA can compute in."""

    def rule(site: Site, *inputs: Any) -> Tensor | None:
        return function(
            *(x if x is None or isinstance(x, str) else site.tensor(x).widened() for x in inputs)
        )

    return rule


def _in_type(function: Callable[..., Tensor], dtype: DType | None = None) -> Rule:
    return lambda site, *inputs: function(*(site.tensor(x, dtype) for x in inputs))


def _comparison(function: Callable[[Tensor, Tensor], Tensor]) -> Rule:
    def rule(site: Site, *inputs: Operand) -> Tensor:
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        numbers = [{bool: BOOL, int: I64}.get(type(x), F32) for x in inputs[len(tensors) :]]
        with_axes, without = ([x.dtype for x in tensors if (x.ndim > 0) == has] for has in (1, 0))
        dtype = promoted([with_axes, without, numbers])
        return function(*(site.tensor(x, dtype).widened() for x in inputs))

    return rule


def _to(site: Site, x: Tensor, *_: Any) -> Tensor:
    """A quantize ends in a clamp and a cast. That needs no second cast, which would wrap."""
    source = producer(site.op.operands[0])
    if source is not None and name_of(source) == "aten.round":
        source = producer(source.operands[0])
    if source and name_of(source) == "aten.clamp" and is_float(x.dtype) and site.dtype.kind == "i":
        low, high = limits(site.dtype)
        bounds = [decoded(site.build, each) for each in operands(source)[1:]]
        if all(isinstance(n, int | float) and low <= n <= high for n in bounds):
            return x.truncated().cast(site.dtype)
    return x


def extreme(name: str, x: Tensor, y: Tensor) -> Tensor:
    return x.ordered().apply(name, y.ordered()).unordered(x.dtype)


def _clamp(
    site: Site, x: Tensor, low: Operand | None = None, high: Operand | None = None
) -> Tensor:
    x = site.tensor(x)
    if x.dtype.kind in "iu":  # a bound beyond the type must not wrap
        lowest, highest = limits(x.dtype)
        low, high = (min(max(n, lowest), highest) if isinstance(n, int) else n for n in (low, high))
    is_native = is_float(x.dtype) or (x.dtype.kind == "i" and x.dtype.itemsize <= 2)
    if is_native and not isinstance(low, Tensor) and not isinstance(high, Tensor):
        lowest, highest = limits(x.dtype)
        least, most = lowest if low is None else low, highest if high is None else high
        if lowest <= least <= most <= highest:
            return Tensor(x.build, x.build.clamp(x.value, float(least), float(most)), x.dtype)
    x = x.widened()
    for name, bound in (("maximum", low), ("minimum", high)):
        x = x if bound is None else extreme(name, x, site.tensor(bound).widened())
    return x


def _power(site: Site, base: Operand, exponent: Operand) -> Tensor:
    x = site.tensor(base).widened()
    if is_float(x.dtype):
        return x.apply("pow", exponent)
    n = site.tensor(exponent).widened() if isinstance(exponent, Tensor) else x.like(exponent)
    fixed = int(n.known.item()) if n.known is not None and n.size == 1 else -1
    result, square = x.like(1), x
    for bit in range(fixed.bit_length() if fixed >= 0 else 8 * site.dtype.itemsize):
        if fixed < 0:
            result = (n & np.array(1 << bit)).to(BOOL).where(result * square, result)
        elif fixed >> bit & 1:
            result = result * square
        square = square * square
    return result if fixed >= 0 else result.replaced((n < 0) & ~abs(x).equals(1), 0)


def _shift(is_left: bool, site: Site, x: Operand, amount: Operand) -> Tensor:
    """TOSA leaves open what a shift by the width or more gives."""
    x, amount = site.tensor(x).widened(), site.tensor(amount).widened()
    last = 8 * site.dtype.itemsize - 1
    is_far = (amount < 0) | (amount > last)
    amount = amount.replaced(is_far, last)
    if is_left or site.dtype.kind == "u":
        name = "logical_left_shift" if is_left else "logical_right_shift"
        return x.apply(name, amount).replaced(is_far, 0)
    both = [each.with_rank(len(site.shape)).value for each in (x, amount)]
    return x.op("arithmetic_right_shift", both, site.shape, round=False)


def _rounding(function: Callable[[Tensor], Tensor]) -> Rule:
    return lambda site, x: function(x) if is_float(x.dtype) else x


def _unless_nan(name: str, x: Tensor, y: Tensor) -> Tensor:
    return extreme(name, x.equals(x).where(x, y), y.equals(y).where(y, x))


def _scaled(x: Tensor, factor: Tensor) -> Tensor:
    """torch-mlir folds a product with 0, which loses a NaN."""
    return x - x if factor.known == 0 and is_float(x.dtype) else x * factor


def _unary(name: str, x: Tensor) -> Tensor:
    return x.apply(name)


_BITWISE: dict[str, Callable[..., Tensor]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
}
_ARITHMETIC: dict[str, Callable[..., Tensor]] = {
    "add": lambda x, y, alpha: x + y * alpha,
    "sub": lambda x, y, alpha: x - y * alpha,
    "rsub": lambda x, y, alpha: y - x * alpha,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "maximum": partial(extreme, "maximum"),
    "minimum": partial(extreme, "minimum"),
    "leaky_relu": lambda x, slope: x.replaced(x < 0, x * slope),
    **{
        name: partial(_unary, name)
        for name in ("exp", "log", "sin", "cos", "tanh", "erf", "sigmoid", "rsqrt", "reciprocal")
    },
}
_COMPARISONS = {
    **{name: _comparison(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "eq": _comparison(Tensor.equals),
    "ne": _comparison(lambda x, y: ~x.equals(y)),
}

OFF_F32: dict[str, Rule] = {
    **{name: arithmetic(function) for name, function in _ARITHMETIC.items()},
    **_COMPARISONS,
    **{f"bitwise_{name}": _in_type(function) for name, function in _BITWISE.items()},
    **{f"__{name}__": _in_type(function) for name, function in _BITWISE.items()},
    **dict.fromkeys(("bitwise_left_shift", "__lshift__"), partial(_shift, True)),
    **dict.fromkeys(("bitwise_right_shift", "__rshift__"), partial(_shift, False)),
    **{name: _rounding(partial(_unary, name)) for name in ("floor", "ceil")},
    "aten.round": _rounding(Tensor.rounded),
    "aten.where.self": lambda site, mask, x, y: mask.to(BOOL).where(site.tensor(x), y),
    "aten.clamp.Tensor": _clamp,
    "pow": _power,
}
ALWAYS: dict[str, Rule] = {
    # torch-mlir compares an f32 with a number in f64.
    **{f"aten.{name}.Scalar": rule for name, rule in _COMPARISONS.items()},
    "aten.mul.Scalar": arithmetic(_scaled),
    "aten.to.dtype": _to,
    "aten.trunc": _rounding(Tensor.truncated),
    "aten.clamp": _clamp,
    # torch-mlir clamps an infinity to the greatest number.
    "aten.relu": lambda site, x: _clamp(site, x, 0),
    **{f"aten.f{name}": arithmetic(partial(_unless_nan, f"{name}imum")) for name in ("max", "min")},
    "aten.isfinite": lambda site, x: abs(x) < math.inf if is_float(x.dtype) else site.tensor(True),
    **{f"aten.logical_{name}": _in_type(function, BOOL) for name, function in _BITWISE.items()},
}
