"""TOSA's `apply_scale` on vectors of i32, bit for bit.

x86 multiplies only every second lane into 64 bits, and AVX2 cannot shift those arithmetically. So
the product is cut to 32 bits as early as is exact.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.passes.cpu.code import Code

#: Makes a vector of one number for all channels, or of one for each.
PerChannel = Callable[[Array, str], Value]


def apply_scale(
    code: Code,
    x: Value,
    bits: int,
    scale: tuple[Array, Array],
    per_channel: PerChannel,
    *,
    double_round: bool = False,
    zero_point: int = 0,
) -> Value:
    """(x * multiplier + half) >> shift, plus the zero point, for an `x` of `bits` signed bits."""
    multiplier, shift = (each.astype(np.int64) for each in scale)
    double_round &= bool((shift > 31).any())
    raised = np.maximum(33 - shift, 0)
    rest = shift + raised - 32
    if not double_round and raised.max() <= 32 - bits:
        # From a shift of 33 on, the half lies in the high word, so the low word cannot matter.
        if raised.any():
            x = code.same("arith.shli", x, per_channel(raised, "i32"))
        factors = [x, per_channel(multiplier, "i32")]
        high = code.builder.create("arith.mulsi_extended", factors, [x.type] * 2).results[1]
        # The high word is within ±2**30, which leaves as much room for the zero point.
        early = zero_point if (abs(zero_point) + 1) << int(rest.max()) < 2**30 else 0
        total = code.same("arith.addi", high, per_channel((2 * early + 1) << (rest - 1), "i32"))
        scaled = code.same("arith.shrsi", total, per_channel(rest, "i32"))
        return code.same("arith.addi", scaled, zero_point - early)
    wide = code.resize(x, "i64")
    total = code.same("arith.muli", wide, code.resize(per_channel(multiplier, "i32"), "i64"))
    half = (1 << shift) >> 1
    if double_round:
        nudge = np.where(shift > 31, 1 << 30, 0)
        up, down = (per_channel(half + sign * nudge, "i64") for sign in (1, -1))
        total = code.same("arith.addi", total, code.select(code.compare("sge", wide, 0), up, down))
    else:
        total = code.same("arith.addi", total, per_channel(half, "i64"))
    first = np.minimum(shift, 32)
    scaled = code.resize(code.same("arith.shrui", total, per_channel(first, "i64")), "i32")
    scaled = code.same("arith.shrsi", scaled, per_channel(shift - first, "i32"))
    return code.same("arith.addi", scaled, zero_point)
