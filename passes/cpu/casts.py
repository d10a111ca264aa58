"""`tosa.cast` on vectors. A float saturates and rounds to even, and an integer wraps."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.handles import Value
from tosa_py.ir.types import bit_width, element_of, integer_range, is_float
from tosa_py.passes.cpu.code import Code


def cast(code: Code, x: Value, new: str) -> Value:
    old = element_of(x)
    if old == new:
        return x
    if old == "f16":
        return cast(code, code.convert("arith.extf", x, "f32"), new)
    if new == "f16":
        single = _rounded_to_odd(code, x) if old == "f64" else cast(code, x, "f32")
        return code.convert("arith.truncf", single, new)
    if new == "i1":
        return code.compare("ne", x, 0)
    if is_float(old) and is_float(new):
        return code.convert("arith.extf" if new == "f64" else "arith.truncf", x, new)
    if is_float(new):
        return code.convert("arith.uitofp" if old == "i1" else "arith.sitofp", x, new)
    return _to_integer(code, x, new) if is_float(old) else code.resize(x, new, unsigned=old == "i1")


def clamp_floats(code: Code, x: Value, low: float, high: float, keeps_nan: bool) -> Value:
    """In the form that is one `maxps` and one `minps`."""
    if keeps_nan:
        x = code.select(code.compare("slt", x, low), code.like(x, low), x)
    else:
        x = code.select(code.compare("sgt", x, low), x, low)
    return code.select(code.compare("sgt", x, high), code.like(x, high), x)


def _to_integer(code: Code, x: Value, new: str) -> Value:
    low, high = integer_range(new) or (0, 1)
    # TOSA leaves NaN open. The reference model gives 0.
    x = code.select(code.compare("eq", x, x), x, 0.0)
    beyond = np.dtype(f"float{bit_width(element_of(x))}").type(high + 1)
    greatest = int(np.nextafter(beyond, -beyond))
    inside = code.same("math.roundeven", clamp_floats(code, x, low, greatest, keeps_nan=False))
    whole = code.resize(code.convert("arith.fptosi", inside, "i64" if new == "i64" else "i32"), new)
    if greatest == high:
        return whole
    return code.select(code.compare("slt", x, float(beyond)), whole, high)


def _rounded_to_odd(code: Code, x: Value) -> Value:
    """An f64 as the f32 that rounds to the same f16. x86 has no instruction for the whole way."""
    nearest = code.convert("arith.truncf", x, "f32")
    back = code.convert("arith.extf", nearest, "f64")
    grew = code.compare("sgt", code.same("math.absf", back), code.same("math.absf", x))
    is_inexact = code.compare("ne", back, x)
    one_less, last_bit = (code.resize(each, "i32", unsigned=True) for each in (grew, is_inexact))
    truncated = code.same("arith.subi", code.bitcast(nearest, "i32"), one_less)
    return code.bitcast(code.same("arith.ori", truncated, last_bit), "f32")
