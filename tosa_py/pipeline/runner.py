"""Run a pipeline on a module or a function."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass
from typing import Any

from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
from tosa_py.ir import diagnostics
from tosa_py.ir.bindings import package_of
from tosa_py.ir.handles import Op
from tosa_py.ir.undoing import undone_on_failure
from tosa_py.pipeline.files import check_files
from tosa_py.pipeline.plugins import describe_exception, raised_at
from tosa_py.pipeline.report import Report
from tosa_py.pipeline.steps import Pipeline, Step, resolve


@dataclass(frozen=True)
class Result:
    """What a pipeline did: one report for each pass that ran."""

    reports: list[Report]

    @property
    def statistics(self) -> dict[str, dict[str, int]]:
        """By pass name. For a pass that ran twice this is its last run."""
        return {report.name: report.statistics for report in self.reports}

    @property
    def remarks(self) -> list[Diagnostic]:
        return [remark for report in self.reports for remark in report.remarks]


def run(module: Any, pipeline: Pipeline, *, verify: bool = True) -> Result:
    """Change a module or a function in place, whichever build of the bindings it belongs to.

    `pipeline` is pipeline text, a pass object, or a list of those; MLIR's own passes may be named
    too. Raises TosaPyError if it is wrong, a pass fails, or, with `verify`, the IR is invalid.
    The module is then as it was. Each warning of a pass is also issued as a TosaPyWarning.
    """
    package_of(module)
    root: Op = module.operation
    steps = resolve(pipeline, root.name, root.context)
    check_files(steps)
    if verify:
        diagnostics.verify(root)
    reports = [Report(step.name) for step in steps]
    with undone_on_failure(root):
        for step, report in zip(steps, reports, strict=True):
            run_step(step, root, report, verify=verify)
        for message in (each for report in reports for each in report.messages):
            if message.severity == "warning":
                warnings.warn(TosaPyWarning(message), stacklevel=2)
    return Result(reports)


def run_step(step: Step, root: Op, report: Report, *, verify: bool) -> None:
    """Run one pass on valid IR. Whatever goes wrong in it arrives as a TosaPyError."""
    start = time.perf_counter()
    try:
        step.run(root, report)
    except (TosaPyError, MemoryError):
        raise
    except Exception as error:
        message = f"pass {step.name} crashed: {describe_exception(error)}"
        raise TosaPyError(message, raised_at(error)) from error
    finally:
        report.seconds = time.perf_counter() - start
    if verify:
        try:
            diagnostics.verify(root)
        except TosaPyError as error:
            blame = Diagnostic("note", f"pass {step.name} left the IR invalid")
            first, *others = error.diagnostics
            raise TosaPyError([first._replace(notes=(*first.notes, blame)), *others]) from None
