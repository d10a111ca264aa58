"""MLIR's locations and diagnostics as plain data."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.graph import blocks, walk
from tosa_py.ir.handles import Context, Location, Op

# The classes for locations differ between builds; their printed form does not.
_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+)(?::(\d+))?')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")


def unescaped(text: bytes) -> bytes:
    """With the bytes that MLIR writes as a backslash and two hex digits."""
    return _ESCAPE.sub(
        lambda escape: bytes.fromhex(escape[1].decode()) if len(escape[1]) == 2 else escape[1], text
    )


def positions_of(location: Location) -> Iterator[Position]:
    """Each place in a file that a location names, such as the frames of a call stack."""
    for found in _FILE_LOCATION.finditer(str(location)):
        name = unescaped(found[1].encode())
        yield Position(name.decode(errors="replace"), int(found[2]), int(found[3] or 0))


def position_of(location: Location) -> Position | None:
    """The first place in a file that a location names."""
    return next(positions_of(location), None)


def move_locations(root: Op, new_place: Callable[[Position | None], Position | None]) -> None:
    """Give each op and block argument the place for its old one, unless that is None."""
    at, context = ir_of(root).Location.file, root.context
    for op in walk(root):
        if place := new_place(position_of(op.location)):
            op.location = at(*place, context=context)
        for block in blocks(op) if len(op.regions) else ():
            for argument in block.arguments:
                if place := new_place(position_of(argument.location)):
                    argument.set_location(at(*place, context=context))


def error_at(op: Op, message: str) -> TosaPyError:
    """The error to raise for a problem with this op."""
    return TosaPyError(message, position_of(op.location))


def _as_data(diagnostic: Any) -> Diagnostic:
    try:
        message = diagnostic.message
    except (UnicodeDecodeError, RuntimeError):
        message = "(a message that is not UTF-8)"
    return Diagnostic(
        diagnostic.severity.name.lower(),
        message,
        position_of(diagnostic.location),
        tuple(map(_as_data, diagnostic.notes)),
    )


@contextmanager
def mlir_diagnostics(context: Context) -> Iterator[list[Diagnostic]]:
    """Collect what MLIR reports in this block, and turn its failures into a TosaPyError."""
    collected: list[Diagnostic] = []

    def collect(diagnostic: Any) -> bool:
        collected.append(_as_data(diagnostic))
        return True

    emitted_errors = context.emit_error_diagnostics
    context.emit_error_diagnostics = True
    handler: Any = context.attach_diagnostic_handler(collect)
    try:
        yield collected
    except ir_of(context).MLIRError as error:
        if not any(each.severity == "error" for each in collected):
            collected.append(Diagnostic("error", error.message))
        raise TosaPyError(collected) from None
    finally:
        handler.detach()
        context.emit_error_diagnostics = emitted_errors


def verify(op: Op) -> None:
    with mlir_diagnostics(op.context):
        op.verify()
