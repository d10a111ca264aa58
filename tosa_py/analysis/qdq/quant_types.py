"""Chains of one op: `quant.qcast` and `quant.dcast`, whose parameters are in a type."""

from __future__ import annotations

from tosa_py.analysis.qdq.chains import Dequantize, Quantize, integer_range
from tosa_py.ir.handles import Op
from tosa_py.ir.quantized import uniform_parameters
from tosa_py.ir.types import element_of, is_tensor


def match_quant_cast(op: Op) -> Quantize | Dequantize | None:
    """None for scalars, and for types that are quantized by blocks or not to integers."""
    source, result = op.operands[0], op.result
    quantizes = op.name == "quant.qcast"
    element = element_of(result if quantizes else source)
    fields = uniform_parameters(element)
    if fields is None or not is_tensor(result):
        return None
    if quantizes:
        return Quantize(source, result, ops=(op,), **fields)
    low, high = integer_range(element) or (0, 0)
    return Dequantize(source, result, ops=(op,), **{**fields, "low": low, "high": high})
