"""Do arithmetic on f16 and i1 in a wider type, and cast each result back, as the evaluator does.

In f16, a sum of ones stops at 2,048 and a sigmoid overflows at -12. To MLIR, an i1 that is true is
-1, and so less than one that is false.
"""

from __future__ import annotations

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import operands, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.traits import COPYING_OPS
from tosa_py.ir.types import element_of, set_element
from tosa_py.passes.cpu.elementwise import COMPARISONS, EXACT_ON_NARROW

_WIDER = {"f16": "f32", "i1": "i32"}
_EXACT = EXACT_ON_NARROW | COPYING_OPS | {"tosa.reduce_all", "tosa.reduce_any"}


def widen_arithmetic(function: Op) -> None:
    """Shapes must be static."""
    for op in walk(function):
        computes = op.name.startswith("tosa.") and op.name not in _EXACT and len(op.operands)
        if computes and (narrow := element_of(op.operands[0])) in _WIDER:
            widen(op, narrow, _WIDER[narrow])


def widen(op: Op, narrow: str, wide: str) -> None:
    """Replace the op by one on the wide type, between casts."""
    after = Builder(op)
    copy = op.clone(after.ir.InsertionPoint(op)).operation
    before = Builder(copy)
    for index, value in enumerate(operands(op)):
        if element_of(value) == narrow:
            copy.operands[index] = before.cast(value, wide)
    for name in ("min_val", "max_val"):
        if name in op.attributes:
            copy.attributes[name] = before.number(scalar_attr(op, name), wide)
    if "acc_type" in op.attributes:
        copy.attributes["acc_type"] = before.attribute(wide)
    for old, new in zip(results(op), results(copy), strict=True):
        if element_of(old) == narrow and op.name not in COMPARISONS:
            set_element(new, wide)
            new = after.cast(new, narrow)
        old.replace_all_uses_with(new)
    op.erase()
