"""MLIR's tokens, and edits to text that remember where each byte came from."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from tosa_py.errors import Position

#: One that is never closed ends with its line.
STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
COMMENT = rb"//[^\n\r]*+"
#: A keyword, a number, or the name of a value, block, symbol or alias.
WORD = rb"[%^#!][\w$.-]++|@?[\w$.]++|@" + STRING

_TOKEN = re.compile(rb"(?:\s++|%b)*+(%b|%b|->|.|)" % (COMMENT, STRING, WORD), re.DOTALL)
_NEXT_BRACKET = re.compile(
    rb'(?:[^-"/()<>\[\]{}]++|->|%b|%b|[-"/])*+(.|)' % (STRING, COMMENT), re.DOTALL
)
CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}", b"<": b">"}


class Token(NamedTuple):
    """The text is empty at the end of the input."""

    text: bytes
    start: int
    end: int


class Cursor:
    """Reads tokens from an offset on, past blank space and comments."""

    def __init__(self, text: bytes, at: int = 0) -> None:
        self.text, self.at = text, at

    def peek(self) -> Token:
        found = _TOKEN.match(self.text, self.at)
        assert found is not None
        return Token(found[1], *found.span(1))

    def take(self) -> Token:
        token = self.peek()
        self.at = token.end
        return token

    def take_if(self, text: bytes) -> Token | None:
        return self.take() if self.peek().text == text else None

    def skip_to_closer(self) -> Token:
        """Take all up to the bracket that closes the one just taken, and return that bracket.

        It jumps from bracket to bracket, since a constant may have millions of tokens.
        """
        depth = 1
        while True:
            found = _NEXT_BRACKET.match(self.text, self.at)
            assert found is not None
            self.at = found.end()
            depth += 1 if found[1] in CLOSERS else -1
            if not depth or not found[1]:
                return Token(found[1], *found.span(1))


class EditedText:
    """A text under edits, which are made from its start to its end."""

    def __init__(self, original: bytes) -> None:
        self.original = original
        self._pieces: list[bytes | memoryview] = []
        self._copied_to = self._length = 0
        # Where each piece starts in the result, where it came from, and whether it is a copy.
        self._starts: list[int] = []
        self._origins: list[tuple[int, bool]] = []

    def replace(self, start: int, end: int, text: bytes) -> None:
        self._add(memoryview(self.original)[self._copied_to : start], self._copied_to, True)
        self._add(text, start, False)
        self._copied_to = end

    def _add(self, piece: bytes | memoryview, origin: int, is_copy: bool) -> None:
        if piece:
            self._pieces.append(piece)
            self._starts.append(self._length)
            self._origins.append((origin, is_copy))
            self._length += len(piece)

    @cached_property
    def result(self) -> bytes:
        self.replace(len(self.original), len(self.original), b"\n")
        return b"".join(self._pieces)

    def place(self, name: str, line: int, column: int) -> Position:
        """Where a place in the result is in the original."""
        before, after = self._line_starts
        offset = after[min(line, len(after)) - 1] + max(column - 1, 0)
        piece = bisect_right(self._starts, offset) - 1
        origin, is_copy = self._origins[piece]
        origin += (offset - self._starts[piece]) * is_copy
        line = bisect_right(before, origin)
        return Position(name, line, origin - before[line - 1] + 1)

    @cached_property
    def _line_starts(self) -> list[list[int]]:
        texts = (self.original, self.result)
        return [[0, *(found.end() for found in re.finditer(rb"\n", text))] for text in texts]
