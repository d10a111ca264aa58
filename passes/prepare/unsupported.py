"""`--tosa-report-unsupported`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.analysis.qdq.zero_points import check_zero_points
from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import functions, users, walk
from tosa_py.ir.handles import Op
from tosa_py.passes.legalize.support import why_unsupported
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import load_target


@dataclass(frozen=True)
class ReportUnsupported(Pass):
    """Warn about the ops that a target cannot run, and change nothing.

    Ops with the same name and reason share one warning, at the first of them; a remark marks each
    of the others. A constant is not named if an op that reads it is. The pass goes by the target's
    description, which lists ops and types but not a device's limits on sizes.
    """

    name = "tosa-report-unsupported"
    statistics: ClassVar[dict[str, str]] = {"unsupported-ops": "Ops that the target cannot run"}

    target: str = option("", "The name of a target, or the path of a target file.")
    strict: bool = option(False, "Fail if there is such an op.")
    zero_points: bool = option(False, "Also report a Q whose zero point is outside its range.")

    def apply(self, root: Op, report: Report) -> None:
        if not self.target:
            raise TosaPyError(f'{self.name} needs a target, such as "target=ethos-u85"')
        target = load_target(self.target)
        if self.zero_points:
            check_zero_points(map(recognize, functions(root)), report, self.strict)
        reasons = {op: why for op in walk(root) if (why := why_unsupported(op, target))}
        groups: dict[str, list[Op]] = {}
        for op, why in reasons.items():
            if op.name not in CONSTANT_OPS or not any(each in reasons for each in users(op.result)):
                groups.setdefault(f"cannot run {op.name}: {why}", []).append(op)
        errors = []
        for message, (first, *others) in groups.items():
            report.count("unsupported-ops", 1 + len(others))
            summary = f"{message} ({len(others)} more like it)" if others else message
            if self.strict:
                errors.append(Diagnostic("error", summary, position_of(first.location)))
            else:
                report.warning(first, summary)
            for op in others:
                report.remark(op, message)
        if errors:
            raise TosaPyError(errors)
