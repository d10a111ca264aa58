"""An input, as bytes that MLIR could read: unpacked, and in UTF-8 if it is text."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import IO, Any

from tosa_py.errors import Position, TosaPyError

BYTECODE_MAGIC = b"ML\xefR"
#: Enough of a file's start to tell what it is.
HEAD_LENGTH = 512

#: `bytes`, or a mapped file, which slices and searches like them.
Bytes = Any

_OPEN_FILES = "/proc/self/fd"
_MAPPED_FROM = 1 << 20


@dataclass(frozen=True)
class Source:
    """An input: a file that is read as it is, content held in memory, or a temporary file."""

    name: str
    content: bytes | None = None
    spool: IO[bytes] | None = None

    @property
    def path(self) -> str | None:
        """The file that holds the bytes, if one does."""
        if self.content is not None:
            return None
        if self.spool is None:
            return self.name
        name = self.spool.name
        return name if isinstance(name, str) else f"{_OPEN_FILES}/{name}"

    def read(self, limit: int = -1) -> bytes:
        if self.content is not None:
            return self.content if limit < 0 else self.content[:limit]
        with open(self.path or "", "rb") as file:
            return file.read(limit)

    def view(self) -> Bytes:
        """All the bytes. Of a large file, only those that are looked at are loaded."""
        if self.path is None or os.path.getsize(self.path) < _MAPPED_FROM:
            return self.read()
        import mmap

        with open(self.path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def on_disk(self) -> Source:
        if self.content is None:
            return self
        spool = new_spool()
        spool.write(self.content)
        spool.flush()
        return Source(self.name, spool=spool)

    @property
    def is_text(self) -> bool:
        return not is_binary_module(self.read(8))

    def error(self, message: str) -> TosaPyError:
        """The error to raise for a problem with the file as a whole."""
        return TosaPyError(message, Position(self.name))


def is_flatbuffer(head: bytes) -> bool:
    # The identifier follows a small offset, which tells it from a comment such as `//  TOSA`.
    return head[3:8] == b"\0TOSA"


def is_binary_module(head: bytes) -> bool:
    return head.startswith(BYTECODE_MAGIC) or is_flatbuffer(head)


def position_at(name: str, text: bytes, offset: int) -> Position:
    return Position(name, text.count(b"\n", 0, offset) + 1, offset - text.rfind(b"\n", 0, offset))


def new_spool() -> IO[bytes]:
    """A temporary file that goes away with the last reference to it."""
    import tempfile

    if os.path.isdir(_OPEN_FILES):
        return tempfile.TemporaryFile()  # has no name, so not even a kill leaves it behind
    return tempfile.NamedTemporaryFile(prefix="tosa-py-")
