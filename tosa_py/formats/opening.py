"""Open a file or standard input as a source."""

from __future__ import annotations

import io
import os
import stat
import sys
from typing import IO

from tosa_py.errors import TosaPyError
from tosa_py.syntax.source import HEAD_LENGTH, Source, is_binary_module

_TEXT_BYTES = b"\t\n\r" + bytes(range(32, 127))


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
    from tosa_py.formats.unpacking import unpack

    return unpack(name, head, file, is_named)
