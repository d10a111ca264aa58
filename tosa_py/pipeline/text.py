"""Pipeline text, such as `builtin.module(func.func(cse, my-pass{a=1}))`."""

from __future__ import annotations

import re
from typing import NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.pipeline.options import closing_index

MAX_NESTING = 32

_NAME = re.compile(r"\s*([^\s(){},]*)\s*")


class Request(NamedTuple):
    """A pass as the user wrote it, and the ops that it is nested under, outermost first."""

    name: str
    options: str = ""
    nesting: tuple[str, ...] = ()


def parse_pipeline(text: str) -> list[Request]:
    """The passes in the order in which they run."""
    requests: list[Request] = []
    nesting: list[str] = []
    at = 0

    def fail(problem: str) -> TosaPyError:
        return TosaPyError(f"{problem} at column {at + 1} of the pass pipeline '{text}'")

    def take_name() -> str:
        nonlocal at
        found = _NAME.match(text, at)
        assert found is not None
        at = found.end()
        return found[1]

    while True:
        name = take_name()
        if name and text.startswith("(", at):
            if len(nesting) == MAX_NESTING:
                raise fail(f"more than {MAX_NESTING} levels of nesting")
            nesting.append(name)
            at += 1
            continue
        if name:
            options = ""
            if text.startswith("{", at):
                end = closing_index(text, at)
                options, at = text[at + 1 : end], end + 1
            requests.append(Request(name, options, tuple(nesting)))
        elif text[:at].rstrip()[-1:] == "," or text[at : at + 1] not in (")", ""):
            raise fail("expected the name of a pass")
        while at < len(text) and (text[at].isspace() or (text[at] == ")" and nesting)):
            if text[at] == ")":
                nesting.pop()
            at += 1
        if at == len(text):
            if nesting:
                raise fail("expected ')'")
            return requests
        if text[at] != ",":
            raise fail(f"unexpected '{text[at]}'")
        at += 1


def nest(text: str, nesting: tuple[str, ...]) -> str:
    return "".join(f"{name}(" for name in nesting) + text + ")" * len(nesting)
