"""Hand a source to MLIR's parser as it is, and name the user's file in all that comes back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.io.syntax.source import Source
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.diagnostics import mlir_diagnostics, move_locations
from tosa_py.ir.handles import Context, Module

Parsed = tuple[Module, list[Diagnostic]]
#: From a line and column of the parsed text to the place that the user knows.
Placer = Callable[[int, int], Position]

# What the bindings call a source that they parse from memory.
_NAMELESS = "-"


def parse_as_is(source: Source, context: Context, place: Placer | None = None) -> Parsed:
    ir, name = ir_of(context), source.name
    place = place or (lambda line, column: Position(name, line, column))
    try:
        with mlir_diagnostics(context) as warnings:
            if source.content is not None and source.is_text:
                module = ir.Module.parse(source.content, context)
                move_locations(module.operation, partial(_in_source, place))
            else:
                # Resources in bytecode need an aligned buffer, which `bytes` is not.
                on_disk = source.on_disk()
                module = ir.Module.parseFile(on_disk.path, context)
    except TosaPyError as error:
        raise TosaPyError([_placed(each, name, place) for each in error.diagnostics]) from None
    return module, [_placed(each, name, place) for each in warnings]


def _in_source(place: Placer, position: Position | None) -> Position | None:
    return place(*position[1:]) if position and position.file == _NAMELESS else None


def _placed(diagnostic: Diagnostic, name: str, place: Placer) -> Diagnostic:
    position = diagnostic.position
    if position is None or not position.line:
        position = Position(name)
    elif position.file == _NAMELESS:
        position = place(*position[1:])
    notes = tuple(_placed(note, name, place) for note in diagnostic.notes)
    return diagnostic._replace(position=position, notes=notes)
