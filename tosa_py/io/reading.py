"""Read a module from a file or a pipe, whatever wrote it.

A file goes to MLIR's parser as it is, once it is known to be within the limits. All else is
imported only for a file that needs it.
"""

from __future__ import annotations

import io
import os
import re
import stat
import sys
from typing import IO

from tosa_py.errors import TosaPyError
from tosa_py.io.guards import limits
from tosa_py.io.syntax.parsing import Parsed, parse_as_is
from tosa_py.io.syntax.source import (
    BYTECODE_MAGIC,
    HEAD_LENGTH,
    Source,
    is_binary_module,
    is_flatbuffer,
)
from tosa_py.ir.bindings import new_context
from tosa_py.ir.diagnostics import unescaped
from tosa_py.ir.handles import Context, Module

__all__ = ["Source", "open_source", "parse_source", "read_module"]

# The release whose TOSA the passes work on.
_LLVM_RELEASE = 22
_TEXT_BYTES = b"\t\n\r" + bytes(range(32, 127))
# LLVM 22 would take this later attribute for a note on the op, and convert signed numbers.
_UNSIGNED_CAST = rb"tosa\.cast\b[^{}:]{0,200}+\{[^}]{0,1000}input_unsigned"


def read_module(path: str | os.PathLike[str], context: Context | None = None) -> Module:
    """Read a file in any form that `tosa-py-opt` reads, into `context` or a new one.

    A new context is one of `mlir`, or of IREE once that is imported: the two exclude each other.
    """
    if context is None and "iree.compiler.ir" in sys.modules:
        context = sys.modules["iree.compiler.ir"].Context()
    return parse_source(open_source(os.fspath(path)), context or new_context())[0]


def open_source(path: str) -> Source:
    """The file at `path`, or standard input for `-`."""
    try:
        if path == "-":
            if sys.stdin is None:
                raise TosaPyError("there is no input file, and standard input is closed")
            return _from_stream("<stdin>", sys.stdin.buffer, is_named=False)
        with open(path, "rb") as file:
            # MLIR takes names in UTF-8 alone.
            name = os.fsencode(path).decode(errors="replace")
            is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return _from_stream(name, file, is_named=is_regular and name == path)
    except OSError as error:
        raise TosaPyError(f"cannot open input file '{path}': {error.strerror}") from error


def _from_stream(name: str, file: IO[bytes], is_named: bool) -> Source:
    head = file.read(HEAD_LENGTH)
    is_ascii = not head.translate(None, _TEXT_BYTES)
    if is_named and (is_ascii or is_binary_module(head)):
        return Source(name)
    if is_ascii:
        content = io.BytesIO()
        content.write(head)
        while chunk := file.read(1 << 20):
            content.write(chunk)
        return Source(name, content.getvalue())
    from tosa_py.io.unpacking import unpack

    return unpack(name, head, file, is_named)


def parse_source(source: Source, context: Context) -> Parsed:
    """The verified module, and any warnings from the parser."""
    head = source.read(8)
    try:
        if head.startswith(BYTECODE_MAGIC):
            return _parse_bytecode(source, context)
        if is_flatbuffer(head):
            from tosa_py.io.compat.converters import flatbuffer_as_text

            source = flatbuffer_as_text(source)
        return _parse_text(source, context)
    except TosaPyError as error:
        from tosa_py.io.advice import with_advice

        raise TosaPyError(with_advice(error.diagnostics, source)) from None


def _parse_text(source: Source, context: Context) -> Parsed:
    outline = limits.check_text(source.name, source.view())
    is_foreign = b"input_unsigned" in outline.text and bool(re.search(_UNSIGNED_CAST, outline.text))
    if outline.is_risky:
        from tosa_py.io.trials import text_parses

        # A failed parse would leave its resources' names taken, and the next would rename them.
        is_foreign |= not text_parses(source, outline.text, context)
    is_utf8 = _is_utf8(unescaped(outline.text))
    del outline  # a second copy of the text
    if is_foreign:
        return _parse_respelled(source, context) or _parse_as_is(source, context, is_utf8)
    try:
        return _parse_as_is(source, context, is_utf8)
    except TosaPyError:
        parsed = _parse_respelled(source, context)
        if parsed is None:
            raise
        return parsed


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def _parse_as_is(source: Source, context: Context, is_utf8: bool) -> Parsed:
    parsed = parse_as_is(source, context)
    if not is_utf8:
        limits.check_names(parsed[0])
    return parsed


def _parse_respelled(source: Source, context: Context) -> Parsed | None:
    from tosa_py.io.compat.other_releases import parse_respelled

    return parse_respelled(source, context)


def _parse_bytecode(source: Source, context: Context) -> Parsed:
    from tosa_py.io.syntax.bytecode import FIRST_WITH_PROPERTIES, Bytecode, reporting_damage
    from tosa_py.io.trials import bytecode_parses

    with reporting_damage(source):
        file = Bytecode(source.view())
        release = file.llvm_release or _LLVM_RELEASE
        changed = {"tosa", "func"} if file.version >= FIRST_WITH_PROPERTIES else {"tosa"}
        is_older = release < _LLVM_RELEASE and not changed.isdisjoint(file.dialect_names)
        parses = bytecode_parses(source, file, is_older, context)
        if is_older:
            from tosa_py.io.compat.other_releases import parse_old_bytecode

            return parse_old_bytecode(source.name, file, context)
        is_newer = release > _LLVM_RELEASE or file.dialects.any_versioned
        if parses or not is_newer or "torch" in file.dialect_names:
            is_utf8 = _is_utf8(b"\0".join(file.strings))
            del file  # and with it the pages that were looked at
            return _parse_as_is(source, context, is_utf8)
    from tosa_py.io.compat.converters import newer_bytecode_as_text

    producer = file.producer.decode(errors="replace")
    text = newer_bytecode_as_text(source, producer, file.dialects.any_versioned)
    return _parse_text(text, context)
