"""Run our passes inside a host's PassManager, between MLIR's own."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir import capi
from tosa_py.ir.bindings import ir_of, package_of
from tosa_py.ir.handles import Context, Op
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.plugins import describe_exception
from tosa_py.pipeline.runner import run

_LEAVE_PASS_MANAGER = "_ZN4mlir11MLIRContext26exitMultiThreadedExecutionEv"
_ENTER_PASS_MANAGER = "_ZN4mlir11MLIRContext27enterMultiThreadedExecutionEv"


def run_in_host(pass_: Pass, op: Op, host_pass: Any) -> None:
    """Report any failure the host's way: MLIR's C++ is not built to be unwound by an exception."""
    try:
        with _free_to_load_dialects(op.context):
            result = run(op, pass_, verify=False)
        for report in result.reports:
            for message in report.messages:
                if message.severity == "warning":
                    warnings.warn(str(message), stacklevel=3)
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


@contextmanager
def _free_to_load_dialects(context: Context) -> Iterator[None]:
    """A build with assertions aborts when a dialect is loaded while a PassManager runs.

    The check guards against other threads, and a Python pass has no way to name its dialects in
    advance. It always runs at the top of its manager, when no other thread does.
    """
    library = capi._library(package_of(context))
    if not hasattr(library, _LEAVE_PASS_MANAGER):
        yield
        return
    pointer = ctypes.c_void_p(capi._pointer(context))
    library[_LEAVE_PASS_MANAGER](pointer)
    try:
        yield
    finally:
        library[_ENTER_PASS_MANAGER](pointer)
