"""Say so when a module was miscompiled before it got here."""

from __future__ import annotations

from collections.abc import Iterable

from tosa_py.analysis.qdq.chains import Qdq
from tosa_py.ir.diagnostics import error_at
from tosa_py.pipeline.report import Report


def check_zero_points(functions: Iterable[Qdq], report: Report, strict: bool = True) -> None:
    """Fail if a Q's zero point lies outside the range of its integers; without `strict`, warn."""
    found = [each for qdq in functions for each in qdq.stray_zero_points]
    if not found:
        return
    op, zero_point, (low, high) = found[0]
    others = f" (as in {len(found) - 1} more)" if len(found) > 1 else ""
    message = (
        f"the zero point {zero_point} lies outside this Q's range [{low}, {high}]{others}, so the "
        "module's results are probably wrong; torch-mlir imports ONNX's uint8 activations this "
        "way, so quantize them to int8"
    )
    if strict:
        raise error_at(op, message)
    report.warning(op, message)
