"""Casts that change no number, and with `fast-math` the detours through f64."""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.moves import with_element
from tosa_py.analysis.ranges import integer_bounds
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import ELEMENTWISE_OPS, REDUCTION_OPS
from tosa_py.ir.types import integer_range, is_float
from tosa_py.rewrite.matching import as_result, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

CASTS, F64_DETOURS = PatternSet(), PatternSet()

_INTEGERS = ("i8", "i16", "i32")
# Float type -> the bits of its significand, and the float types that it holds.
_FLOATS = {
    "bf16": (8, ("f8E4M3FN", "f8E5M2")),
    "f16": (11, ("f8E4M3FN", "f8E5M2")),
    "f32": (24, ("f8E4M3FN", "f8E5M2", "f16", "bf16")),
    "f64": (53, ("f8E4M3FN", "f8E5M2", "f16", "bf16", "f32")),
}
# The pairs of types that TOSA casts between, either way, and the two that exporters add.
_DIRECT = {
    frozenset(pair)
    for pair in (
        *((one, other) for one in _INTEGERS for other in (*_INTEGERS, "i1", "f16", "bf16", "f32")),
        *((one, other) for one in ("f16", "bf16", "f32") for other in _FLOATS[one][1]),
        *(("i32", "i64"), ("f32", "f64")),
    )
}
_NARROWED = (
    ELEMENTWISE_OPS
    | REDUCTION_OPS
    | {
        f"tosa.{name}"
        for name in (
            "mul",
            "matmul",
            "reshape",
            "transpose",
            "slice",
            "concat",
            "tile",
            "pad",
            "reverse",
            "identity",
        )
    }
)
_LONGEST_DETOUR = 128


def _holds(element: str, x: Value, own: str) -> bool:
    """Whether each number of `x`, whose type is `own`, is one of `element`."""
    if is_float(own):
        return element in _FLOATS and own in _FLOATS[element][1]
    if own not in (*_INTEGERS, "i1", "i64") or element not in (*_INTEGERS, "i64", *_FLOATS):
        return False
    low, high = integer_bounds(x)
    least, greatest = integer_range(element) or (
        -(2 ** _FLOATS[element][0]),
        2 ** _FLOATS[element][0],
    )
    return least <= low and high <= greatest


@CASTS.pattern("tosa.cast")
def merge_casts(site: Site) -> Value:
    """cast(cast(x)) == cast(x), or x itself, where the first cast neither rounds nor wraps"""
    value = site.operands[0]
    if value.type == site.result.type:
        return value
    x = source(site, value, "tosa.cast").operands[0]
    first, middle, last = map(site.element, (x, value, site.result))
    need(_holds(middle, x, first))
    if first == last:
        return as_result(site, x)
    need({first, last} in _DIRECT)
    # A cast from a float saturates, where one from an integer wraps.
    need(is_float(first) == is_float(middle) or is_float(last) or _holds(last, x, first))
    return site.clone([x])


@F64_DETOURS.pattern("tosa.cast", "tosa.equal", "tosa.greater", "tosa.greater_equal")
def f64_detour(site: Site) -> Value:
    """cast(f(cast(x, f64)), f32) == f(x)"""
    need(site.element(site.operands[0]) == "f64" != site.element(site.result))
    # f32 cannot hold what a cast to a wide integer keeps.
    need(site.name != "tosa.cast" or is_float(site.element(site.result)))
    known: dict[Value, Value | None] = {}
    return site.clone([_in_f32(site, value, known) for value in site.operands])


def _in_f32(site: Site, value: Value, known: dict[Value, Value | None]) -> Value:
    if site.element(value) != "f64":
        return value
    if (found := known.get(value)) is not None:
        return found
    known[value] = None
    need(len(known) <= _LONGEST_DETOUR)
    type_ = with_element(site.builder, value, site.builder.type("f32"))
    op = source(site, value, "tosa.const", "arith.constant", "tosa.cast", *_NARROWED)
    if op.name == "tosa.cast":
        x = op.operands[0]
        need(site.element(x) in ("f32", "f16", "bf16", "i8", "i16"))
        found = x if x.type == type_ else op.clone([x], type_)
    elif op.name in _NARROWED:
        names = ("min_val", "max_val") if op.name == "tosa.clamp" else ()
        bounds = {
            name: site.builder.number(_bound(site, op.attribute(name)), "f32") for name in names
        }
        found = op.clone([_in_f32(site, each, known) for each in op.operands], type_, **bounds)
    else:
        numbers = site.require_constant(value)
        rounded = _rounded(site, distinct(numbers))
        found = site.builder.constant(np.broadcast_to(rounded, numbers.shape), "f32")
    known[value] = found
    return found


def _rounded(site: Site, exact: Array) -> Array:
    rounded = exact.astype(np.float32)
    fits = np.allclose(rounded, exact, rtol=2.0**-23, atol=0, equal_nan=True)
    site.require(fits, "a constant does not fit f32")
    # Such a number, as in `seconds - 1.7e9`, is why a model asks for f64.
    is_coarse = np.isfinite(exact) & (np.abs(exact) >= 2**23)
    site.require(not is_coarse.any(), "beside this constant, f32 has no fractions")
    return rounded


def _bound(site: Site, bound: float) -> float:
    """Exporters write a missing bound as the widest number."""
    is_missing = abs(bound) == np.finfo(np.float64).max
    return bound * np.inf if is_missing else float(_rounded(site, np.array(bound)))
