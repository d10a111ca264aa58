"""Run our passes inside a host's PassManager, between MLIR's own."""

from __future__ import annotations

from typing import Any

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Op
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.plugins import describe_exception
from tosa_py.pipeline.runner import run


def run_in_host(pass_: Pass, op: Op, host_pass: Any) -> None:
    """Report a failure the host's way: an exception that reached C++ would abort the process."""
    try:
        run(op, pass_, verify=False)
    except BaseException as error:
        known = isinstance(error, TosaPyError)
        problems = error.diagnostics if known else [Diagnostic("error", describe_exception(error))]  # type: ignore[attr-defined]
        for problem in problems:
            location = op.location
            if problem.position:
                location = ir_of(op).Location.file(*problem.position, context=op.context)
            location.emit_error(f"{pass_.name}: {problem.message}")
        host_pass.signal_pass_failure()
