"""Turn one function into what Arm's serializer takes: a static TOSA 1.0 module with one `main`."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.check.narrowing import narrow
from tosa_py.io.compat.quant_dialect import remove_quant_dialect
from tosa_py.io.compat.unsigned import remove_unsigned
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import erase_dead, functions, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import (
    set_signature_attributes,
    set_symbol_name,
)
from tosa_py.ir.types import Shape
from tosa_py.pipeline.decompositions import undefined
from tosa_py.pipeline.standalone import inlined_copy, make_static

_STRUCTURE = ("builtin.module", "func.func", "func.return")
# Ops of these may still go, or stay only because a shape is unknown.
_KNOWN_DIALECTS = ("tosa.", "func.", "tensor.", "arith.", "index.", "shape.", "cf.")
_HIGHEST_POWER = 8


def runnable_copy(module: Op, name: str, input_shapes: Sequence[Shape]) -> Op:
    """A copy of `module` in which function `name` is `main`, and takes these shapes."""
    copy = inlined_copy(module, name)
    (main,) = functions(copy)
    set_symbol_name(main, "main")
    # The caller has honoured these.
    set_signature_attributes(main, "arg_attrs", [])
    remove_quant_dialect(main)
    remove_unsigned(main)
    unknown = make_static(copy, input_shapes)
    for op in walk(main):
        if op.name == "tosa.custom" or not op.name.startswith(_KNOWN_DIALECTS):
            raise undefined(op, "the reference model")
    if unknown:
        raise error_at(unknown, "the reference model needs static shapes, and this one is unknown")
    (main,) = functions(copy)
    narrow(main)
    _multiply_out_powers(main)
    for op in walk(main):
        if not op.name.startswith("tosa.") and op.name not in _STRUCTURE:
            raise undefined(op, "the reference model")
    return copy


def _multiply_out_powers(function: Op) -> None:
    """Exporters write x² and x³ as `pow`, for which the reference model refuses a negative x."""
    for op in walk(function):
        exponents = constant_array(op.operands[1]) if op.name == "tosa.pow" else None
        if exponents is None or op.operands[0].type != op.result.type:
            continue
        exponent = exponents.flat[0]
        if exponent in range(2, _HIGHEST_POWER + 1) and (exponents == exponent).all():
            builder, base = Builder(op), op.operands[0]
            power = base
            for _ in range(int(exponent) - 1):
                power = builder.elementwise("tosa.mul", power, base)
            op.result.replace_all_uses_with(power)
            erase_dead([op])
