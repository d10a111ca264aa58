"""`--verify-diagnostics`: compare diagnostics with the `expected-*` comments in the source."""

from __future__ import annotations

import re
from typing import NamedTuple

from tosa_py.errors import Diagnostic, Position, TosaPyError

_COMMENT = re.compile(
    r"expected-(?P<severity>error|note|remark|warning)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-][0-9]{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)


class _Expectation(NamedTuple):
    severity: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    comment: Position


def mismatches(
    name: str, text: str, diagnostics: list[Diagnostic], *, only_expected: bool
) -> list[Diagnostic]:
    """An error for each diagnostic that no comment expects, and each comment that none meets."""
    expectations = _read_expectations(name, text)
    unmet = dict.fromkeys(expectations)
    problems = []
    for each in (each for diagnostic in diagnostics for each in (diagnostic, *diagnostic.notes)):
        place = each.position
        line = place.line if place and place.file == name and place.line else None
        matching = [
            expectation
            for expectation in expectations
            if (expectation.severity, expectation.line) == (each.severity, line)
            and expectation.pattern.search(each.message)
        ]
        if matching:
            unmet.pop(next((found for found in matching if found in unmet), matching[0]), None)
        # A note about the whole module is the pass's ordinary output.
        elif not only_expected and (place or each.severity != "note"):
            message = f"unexpected {each.severity}: {each.message}"
            problems.append(Diagnostic("error", message, place))
    for missed in unmet:
        message = f'expected {missed.severity} "{missed.text}" was not produced'
        problems.append(Diagnostic("error", message, missed.comment))
    return problems


def _read_expectations(name: str, text: str) -> list[_Expectation]:
    comments = {
        number: found
        for number, line in enumerate(text.split("\n"), 1)
        if line.rstrip().endswith("}}") and (found := _COMMENT.search(line))
    }
    expectations = []
    for number, comment in comments.items():
        where, line = comment["where"], number
        if where in ("above", "below"):
            while line in comments:
                line += 1 if where == "below" else -1
        elif where != "unknown":
            line += int(where or 0)
        position = Position(name, number, comment.start() + 1)
        pattern = _pattern(comment["text"], bool(comment["regex"]), position)
        target = None if where == "unknown" else line
        expectations.append(
            _Expectation(comment["severity"], target, comment["text"], pattern, position)
        )
    return expectations


def _pattern(text: str, has_regexes: bool, position: Position) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regexes else [text]
    try:
        return re.compile(
            "".join(f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
        )
    except (re.error, OverflowError, RecursionError) as error:
        raise TosaPyError(f"invalid regular expression: {error}", position) from None
