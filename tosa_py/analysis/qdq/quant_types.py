"""Chains of one op: `quant.qcast` and `quant.dcast`, whose parameters are in a type."""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from typing import Any

import numpy as np

from tosa_py.analysis.qdq.chains import Dequantize, Quantize, integer_range
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, is_tensor, storage_name

# IREE's bindings have no classes for these types, so they are read from their names.
_UNIFORM = re.compile(
    r"!quant\.uniform<\w+(?:<(?P<low>-?\d+):(?P<high>-?\d+)>)?:\w+(?::(?P<axis>\d+))?, "
    r"\{?(?P<parameters>[^{}]*)\}?>"
)


def match_quant_cast(op: Op) -> Quantize | Dequantize | None:
    """None for scalars, and for types that are quantized by blocks or not to integers."""
    source, result = op.operands[0], op.result
    quantizes = op.name == "quant.qcast"
    element = element_of(result if quantizes else source)
    fields = _parse(element)
    if fields is None or not is_tensor(result):
        return None
    if quantizes:
        return Quantize(source, result, ops=(op,), **fields)
    low, high = integer_range(element) or (0, 0)
    return Dequantize(source, result, ops=(op,), **{**fields, "low": low, "high": high})


@lru_cache(maxsize=256)
def _parse(element: str) -> dict[str, Any] | None:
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
