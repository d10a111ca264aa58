"""Between the signed integers that TOSA computes on and the other ways to store a quantized tensor.

Those are unsigned types, the `quant` dialect's types, and the floats of a fake-quantize.
"""

from __future__ import annotations

from dataclasses import replace

from tosa_py.analysis.qdq.chains import is_float
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import Shape, bit_width, element_of
from tosa_py.passes.integer.encoding import Encoding
from tosa_py.passes.integer.plan import PlannedValue, beside, elementwise
from tosa_py.passes.integer.rescaling import rescale
from tosa_py.rewrite.site import Decline


def load(at: Op, value: Value, shape: Shape, encoding: Encoding) -> PlannedValue:
    """`value`, which holds whole numbers, as `encoding.element`; the offset makes it signed."""
    stored, element, lift = element_of(value), encoding.element, -int(encoding.offset)
    node = PlannedValue(at, shape, stored, existing=value)
    if is_float(stored):
        lowered = elementwise(at, "tosa.sub", node, beside(at, node, lift)) if lift else node
        return PlannedValue(at, shape, element, "tosa.cast", [lowered])
    _check(at, stored, element, lift)
    if stored.startswith("!quant."):
        node = PlannedValue(at, shape, element, "quant.scast", [node])
    if not lift:
        return node
    signed = rescale(at, node, 1.0, element, (lift, 0))
    return replace(signed, attributes={**signed.attributes, "input_unsigned": True})


def store(at: Op, node: PlannedValue, stored: str, lift: int) -> PlannedValue:
    """The inverse of `load`."""
    if is_float(stored):
        real = PlannedValue(at, node.shape, stored, "tosa.cast", [node])
        return elementwise(at, "tosa.add", real, beside(at, real, lift)) if lift else real
    _check(at, stored, node.element, lift)
    is_quantized = stored.startswith("!quant.")
    if lift:
        node = rescale(at, node, 1.0, node.element if is_quantized else stored, (0, lift))
        node = replace(node, attributes={**node.attributes, "output_unsigned": True})
    return PlannedValue(at, node.shape, stored, "quant.scast", [node]) if is_quantized else node


def _check(at: Op, stored: str, element: str, lift: int) -> None:
    if bit_width(stored) != bit_width(element) or stored.startswith("si") or lift > 2**15:
        raise Decline(f"TOSA has no arithmetic on {stored}", op=at)
