"""Read a module from a file or a pipe, as text or bytecode."""

from __future__ import annotations

import os
import stat
import sys
import tempfile
from dataclasses import dataclass

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.diagnostics import mlir_diagnostics, position_of
from tosa_py.ir.graph import blocks, walk
from tosa_py.ir.handles import Context, Module

BYTECODE_MAGIC = b"ML\xefR"
# What the bindings call a source that they parse from memory.
_NAMELESS = "-"


@dataclass(frozen=True)
class Source:
    """An input: a file that MLIR can read as it is, or content held in memory."""

    name: str
    content: bytes | None = None

    def read(self, limit: int = -1) -> bytes:
        if self.content is not None:
            return self.content if limit < 0 else self.content[:limit]
        with open(self.name, "rb") as file:
            return file.read(limit)

    @property
    def is_text(self) -> bool:
        return self.read(len(BYTECODE_MAGIC)) != BYTECODE_MAGIC


def open_source(path: str) -> Source:
    """The file at `path`, or standard input for `-`."""
    try:
        if path == "-":
            return Source("<stdin>", sys.stdin.buffer.read())
        with open(path, "rb") as file:
            is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return Source(path, None if is_regular else file.read())
    except OSError as error:
        raise TosaPyError(f"cannot open input file '{path}': {error.strerror}") from error


def parse_source(source: Source, context: Context) -> tuple[Module, list[Diagnostic]]:
    """The verified module, and any warnings from the parser."""
    ir = ir_of(context)
    try:
        with mlir_diagnostics(context) as warnings:
            if source.content is None:
                module = ir.Module.parseFile(source.name, context)
            elif source.is_text:
                module = ir.Module.parse(source.content, context)
                _name_locations(module, source.name)
            else:
                # Resources in bytecode need an aligned buffer, which `bytes` is not.
                with tempfile.NamedTemporaryFile() as file:
                    file.write(source.content)
                    file.flush()
                    module = ir.Module.parseFile(file.name, context)
    except TosaPyError as error:
        raise TosaPyError([_placed(each, source.name) for each in error.diagnostics]) from None
    return module, [_placed(each, source.name) for each in warnings]


def read_module(path: str | os.PathLike[str], context: Context | None = None) -> Module:
    """Read a file in any form that `tosa-py-opt` reads, into `context` or a new one of `mlir`."""
    return parse_source(open_source(os.fspath(path)), context or new_context())[0]


def _placed(diagnostic: Diagnostic, name: str) -> Diagnostic:
    position = diagnostic.position
    if position is None or not position.line:
        position = Position(name)
    elif position.file == _NAMELESS:
        position = position._replace(file=name)
    notes = tuple(_placed(note, name) for note in diagnostic.notes)
    return diagnostic._replace(position=position, notes=notes)


def _name_locations(module: Module, name: str) -> None:
    at = ir_of(module).Location.file
    for op in walk(module.operation):
        position = position_of(op.location)
        if position and position.file == _NAMELESS:
            op.location = at(name, *position[1:], context=module.context)
        for block in blocks(op) if len(op.regions) else ():
            for argument in block.arguments:
                position = position_of(argument.location)
                if position and position.file == _NAMELESS:
                    argument.set_location(at(name, *position[1:], context=module.context))
