"""The parameters in a `!quant.uniform` type."""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from typing import Any

import numpy as np

from tosa_py.ir.types import integer_range, storage_name

# IREE's bindings have no classes for these types, so they are read from their names.
_UNIFORM = re.compile(
    r"!quant\.uniform<\w+(?:<(?P<low>-?\d+):(?P<high>-?\d+)>)?:\w+(?::(?P<axis>\d+))?, "
    r"\{?(?P<parameters>[^{}]*)\}?>"
)


@lru_cache(maxsize=256)
def uniform_parameters(element: str) -> dict[str, Any] | None:
    """`scale`, `zero_point`, `axis`, `storage`, `low` and `high`; None for any other type."""
    uniform, limits = _UNIFORM.fullmatch(element), integer_range(element)
    if uniform is None or limits is None:
        return None
    pairs = [each.strip().partition(":") for each in uniform["parameters"].split(",")]
    scale = np.array([_number(text) for text, _, _ in pairs])
    zero_point = np.array([int(text or 0) for _, _, text in pairs], np.int64)
    if not np.all(np.isfinite(scale) & (scale > 0)):
        return None
    varies = np.any(scale != scale[0]) or np.any(zero_point != zero_point[0])
    low, high = (int(uniform["low"]), int(uniform["high"])) if uniform["low"] else limits
    return {
        "scale": scale if varies else np.asarray(scale[0]),
        "zero_point": zero_point if varies else np.asarray(zero_point[0]),
        "axis": int(uniform["axis"]) if varies else None,
        "storage": storage_name(element),
        "low": low,
        "high": high,
    }


def _number(text: str) -> float:
    """MLIR prints some floats as the hex of their bits."""
    if text.startswith("0x"):
        return struct.unpack(">d", int(text, 16).to_bytes(8, "big"))[0]
    return float(text)
