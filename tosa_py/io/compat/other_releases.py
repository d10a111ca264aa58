"""Read what an older or newer LLVM wrote: parse it as drafts, upgrade those, then verify."""

from __future__ import annotations

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.io.compat.history import DRAFT_DIALECT
from tosa_py.io.compat.old_bytecode import drafted
from tosa_py.io.compat.respelling import respell
from tosa_py.io.compat.upgrade import upgrade
from tosa_py.io.guards.limits import check_names
from tosa_py.io.syntax.bytecode import Bytecode
from tosa_py.io.syntax.parsing import Parsed, Placer, parse_as_is
from tosa_py.io.syntax.source import Source, new_spool
from tosa_py.ir.bindings import package_of
from tosa_py.ir.diagnostics import verify
from tosa_py.ir.handles import Context


def parse_respelled(source: Source, context: Context) -> Parsed | None:
    """None if nothing marks the text as another release's."""
    # To another build of MLIR, the spelling of LLVM 22 may be the foreign one.
    respelled = respell(source.name, source.read(), always=package_of(context) != "mlir")
    if respelled is None:
        return None
    text = respelled.text

    def place(line: int, column: int) -> Position:
        return text.place(source.name, line, column) if line else Position(source.name)

    return _parse_drafts(Source(source.name, text.result), context, respelled.is_old, place)


def parse_old_bytecode(name: str, file: Bytecode, context: Context) -> Parsed:
    with new_spool() as spool:
        spool.writelines(drafted(file))
        spool.flush()
        return _parse_drafts(Source(name, spool=spool), context, is_old=True)


def _parse_drafts(
    source: Source, context: Context, is_old: bool, place: Placer | None = None
) -> Parsed:
    allowed = context.allow_unregistered_dialects
    context.allow_unregistered_dialects = True
    try:
        module, warnings = parse_as_is(source, context, place)
        check_names(module)
        upgrade(module.operation, is_old=is_old, allow_unregistered=allowed)
        verify(module.operation)
    except TosaPyError as error:
        raise TosaPyError([_as_written(each, source.name) for each in error.diagnostics]) from None
    finally:
        context.allow_unregistered_dialects = allowed
    return module, warnings


def _as_written(diagnostic: Diagnostic, name: str) -> Diagnostic:
    """In the user's file, and with no word of drafts."""
    return diagnostic._replace(
        message=diagnostic.message.replace(f"{DRAFT_DIALECT}.", "tosa."),
        position=diagnostic.position or Position(name),
        notes=tuple(_as_written(note, name) for note in diagnostic.notes),
    )
