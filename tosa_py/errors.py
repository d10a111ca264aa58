"""Diagnostics as plain data, and the one exception and one warning that carry them."""

from __future__ import annotations

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "remark", "note"]
_ESCAPES = {code: f"\\{code:02X}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def escaped(text: str) -> str:
    """With control characters as MLIR spells them, so that no name can steer a terminal."""
    return text.translate(_ESCAPES)


class Position(NamedTuple):
    """A place in a source file. Line 0 means the file as a whole."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Diagnostic(NamedTuple):
    """One message about the user's input."""

    severity: Severity
    message: str
    position: Position | None = None
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        place = f"{self.position}: " if self.position else ""
        return escaped(f"{place}{self.severity}: {self.message}")


class TosaPyError(Exception):
    """The input, an option or a pass was at fault; `diagnostics` says where and why."""

    def __init__(self, problem: str | list[Diagnostic], position: Position | None = None) -> None:
        if isinstance(problem, str):
            problem = [Diagnostic("error", problem, position)]
        super().__init__(problem)
        self.diagnostics: list[Diagnostic] = problem

    def __str__(self) -> str:
        return "\n".join(str(d) for each in self.diagnostics for d in (each, *each.notes))


class TosaPyWarning(UserWarning):
    """A warning of a pass or an import; `diagnostic` says where and why."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    def __str__(self) -> str:
        position, message = self.diagnostic.position, self.diagnostic.message
        return escaped(f"{position}: {message}" if position else message)
