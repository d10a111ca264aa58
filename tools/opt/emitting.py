"""`--function`, and `--emit-tosa`."""

from __future__ import annotations

from typing import BinaryIO

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.frontends.saving import choice_of_pieces, write_flatbuffer
from tosa_py.ir import signature
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import functions, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.outlining import keep_only
from tosa_py.pipeline.steps import PythonStep, Step


def extract_function(module: Op, name: str) -> Op:
    """Make the named function the module's only one, and public."""
    by_name = {signature.symbol_name(each): each for each in functions(module)}
    function = by_name.get(name.removeprefix("@"))
    if function is None:
        known = f"the functions are {', '.join(by_name)}" if by_name else "the module has none"
        raise TosaPyError(f"there is no function '{name}'; {known}")
    if any(op.name == "func.call" for op in walk(function)):
        message = f"--function cannot write '{name}' alone, as it calls other functions"
        raise error_at(function, message + choice_of_pieces(module))
    keep_only(module, function)
    return function


def emit_tosa(module: Op, chosen: Op | None, steps: list[Step], file: BinaryIO) -> list[Diagnostic]:
    if chosen is not None:
        # Arm's tools start at this name.
        signature.set_symbol_name(chosen, "main")
    return [*write_flatbuffer(module, file), *_refusals(module, steps)]


def _refusals(module: Op, steps: list[Step]) -> list[Diagnostic]:
    """A warning if the last target that was reported on cannot run what is written."""
    passes = [step.pass_ for step in steps if isinstance(step, PythonStep)]
    names = [each.target for each in passes if each.name == "tosa-report-unsupported"]  # type: ignore[attr-defined]
    if not names:
        return []
    from tosa_py.legality import obstacles
    from tosa_py.targets import load_target

    target = load_target(names[-1])
    if all(each.is_unsettled for op in walk(module) for each in obstacles(op, target)):
        return []
    message = (
        f"the compiler for {target.name} will refuse this file, as it cannot run all of its ops"
    )
    return [Diagnostic("warning", message)]
