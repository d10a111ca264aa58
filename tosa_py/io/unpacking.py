"""Undo what a compressor, an editor or a Windows shell did to a file."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import itertools
import json
import lzma
import zlib
from collections.abc import Iterator
from typing import IO, Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.io import advice
from tosa_py.io.syntax import bytecode
from tosa_py.io.syntax.source import (
    BYTECODE_MAGIC,
    HEAD_LENGTH,
    Source,
    is_binary_module,
    new_spool,
)

MAX_UNPACKED = 16 << 30
#: Text may unpack to this size, or else to this multiple of its packed size. Trained weights in
#: hex pack about twofold; made-up ones pack far better, and ResNet-152 is 480 MB of text.
FREE_TEXT_SIZE = 512 << 20
MAX_TEXT_RATIO = 500

_CHUNK = 4 << 20
_UNPACKERS: dict[bytes, tuple[str, Any]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"\xfd7zXZ\0": ("xz", lzma.open),
    b"BZh": ("bzip2", bz2.open),
}


class _Rewound(io.RawIOBase):
    """A stream with its head put back, which counts what is read from it."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self.head, self.rest, self.consumed = io.BytesIO(head), rest, 0

    def read(self, size: int = -1) -> bytes:
        chunk = self.head.read(size) or self.rest.read(size)
        self.consumed += len(chunk)
        return chunk


def unpack(name: str, head: bytes, rest: IO[bytes], is_named: bool) -> Source:
    """The source for a stream that starts with `head`. With `is_named`, MLIR can open `name`."""
    for magic, (format_name, opener) in _UNPACKERS.items():
        if head.startswith(magic):
            packed = _Rewound(head, rest)
            try:
                with opener(packed) as file:
                    return _decoded(name, file.read(_CHUNK), file, packed)
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                if getattr(error, "errno", None):
                    raise TosaPyError(f"cannot unpack: {error}", Position(name)) from None
                state = "cut short" if isinstance(error, EOFError) else f"damaged: {error}"
                raise TosaPyError(f"this {format_name} file is {state}", Position(name)) from None
    if is_named and json.detect_encoding(head) == "utf-8":
        advice.refuse_other_files(name, head, "utf-8")
        return Source(name)
    return _decoded(name, head, rest, None)


def _decoded(name: str, start: bytes, rest: IO[bytes], packed: _Rewound | None) -> Source:
    head = start[:HEAD_LENGTH]
    chunks: Iterator[bytes] = itertools.chain([start], iter(lambda: rest.read(_CHUNK), b""))
    is_text = not is_binary_module(head)
    if is_text:
        encoding = json.detect_encoding(head)
        advice.refuse_other_files(name, head, encoding)
        chunks = _as_utf8(name, chunks, encoding)
    elif packed and head.startswith(BYTECODE_MAGIC):
        bytecode.check_start(Source(name), start, MAX_UNPACKED)
    # On the disk first, so that a bomb is refused before it takes any memory.
    source = Source(name, spool=(spool := new_spool()))
    for chunk in chunks:
        spool.write(chunk)
        if spool.tell() > MAX_UNPACKED:
            raise source.error(f"this file unpacks to more than {MAX_UNPACKED >> 30} GiB")
        if is_text and packed:
            _refuse_bomb(source, chunk, spool.tell(), packed.consumed)
    spool.flush()
    if not is_text:
        return source
    with spool:
        return Source(name, source.read())


def _refuse_bomb(source: Source, chunk: bytes, size: int, packed_size: int) -> None:
    # Weights may be a long run of one hex digit.
    filler = b"\0 \t\r\n" + chunk[:1].strip(b"0123456789ABCDEFabcdef")
    if len(chunk) >= _CHUNK // 4 and not chunk.strip(filler):
        problem = "megabytes of blank space or of one character"
    elif size > max(FREE_TEXT_SIZE, MAX_TEXT_RATIO * packed_size):
        problem = f"more than {FREE_TEXT_SIZE >> 20} MiB and {MAX_TEXT_RATIO} times its size"
    else:
        return
    raise source.error(f"this file unpacks to {problem}; if that is meant, unpack it first")


def _as_utf8(name: str, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    if encoding.startswith("utf-8"):
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeDecodeError as error:
        message = (
            f"this is not MLIR, or it is {encoding.upper()} text that is damaged: {error.reason}"
        )
        raise TosaPyError(message, Position(name)) from None
