"""Run our passes inside a host's PassManager, between MLIR's own."""

from __future__ import annotations

from typing import Any

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir import capi
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Op
from tosa_py.pipeline.definition import PassDefinition
from tosa_py.pipeline.plugins import describe_exception
from tosa_py.pipeline.runner import run


def run_in_host(pass_: PassDefinition, op: Op, host_pass: Any) -> None:
    """Report any failure the host's way: MLIR's C++ is not built to be unwound by an exception."""
    try:
        with capi.free_to_load_dialects(op.context):
            run(op, pass_, verify=False)
    except BaseException as error:
        host_pass.signal_pass_failure()
        for problem in _problems_in(error):
            location = op.location
            if problem.position:
                location = ir_of(op).Location.file(*problem.position, context=op.context)
            notes = "".join(f"\n{note}" for note in problem.notes)
            text = f"{pass_.name}: {problem.message}{notes}"
            location.emit_error(text.encode(errors="replace").decode())


def _problems_in(error: BaseException) -> list[Diagnostic]:
    if isinstance(error, TosaPyError):
        return error.diagnostics
    is_interrupt = isinstance(error, KeyboardInterrupt)
    return [Diagnostic("error", "interrupted" if is_interrupt else describe_exception(error))]
