"""Patterns, and sets of them that add up and run as a pass."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.driver import Pattern, apply_patterns
from tosa_py.rewrite.site import Site
from tosa_py.targets import Target, load_target
from tosa_py.targets.catalog import GENERIC

F = TypeVar("F", bound=Callable[[Site], Any])


class PatternSet:
    """Patterns in the order in which they are tried. `a + b` has those of both, each once."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self._patterns: dict[str, Pattern] = {}
        for pattern in patterns:
            self.add(pattern)

    def add(self, pattern: Pattern) -> None:
        if self._patterns.setdefault(pattern.name, pattern) is not pattern:
            raise TosaPyError(f"two rules are named '{pattern.name}'; give one another name=")

    def __iter__(self) -> Iterator[Pattern]:
        return iter(self._patterns.values())

    def __add__(self, other: PatternSet) -> PatternSet:
        return PatternSet([*self, *other])

    def pattern(self, *ops: str, name: str | None = None) -> Callable[[F], F]:
        """Decorator: add a function from a `Site` to the values that replace the op's results.

        `name` defaults to the function's, with dashes.
        """
        roots = checked_ops(ops, "pattern")

        def register(function: F) -> F:
            self.add(Pattern(checked_name(function, name), roots, function))
            return function

        return register

    def apply(self, root: Any, report: Report | None = None, target: Target | None = None) -> bool:
        """Rewrite a module or a function until no pattern applies. True if one did."""
        report, target = report or Report("patterns"), target or load_target(GENERIC)
        return apply_patterns(root.operation, list(self), report, target)

    def as_pass(self, name: str, summary: str = "Apply rewrite patterns.") -> type[Pass]:
        """A pass class that applies these patterns, for `register_pass` or a pipeline."""

        def apply(_: Pass, root: Op, report: Report) -> None:
            self.apply(root, report)

        members = {"name": name, "apply": apply, "__doc__": summary}
        return dataclass(frozen=True)(type(name, (Pass,), members))


def checked_ops(ops: tuple[str, ...], decorator: str) -> tuple[str, ...]:
    if not ops or not all(isinstance(op, str) and re.fullmatch(r"\w+\.[\w.]+", op) for op in ops):
        raise TosaPyError(f'a rule needs the full names of its ops: @{decorator}("tosa.add")')
    return tuple(dict.fromkeys(ops))


def checked_name(function: object, name: str | None) -> str:
    chosen = name or getattr(function, "__name__", "").strip("_").replace("_", "-")
    if not re.fullmatch(r"[\w.-]+", chosen):
        raise TosaPyError(f"'{chosen}' cannot name a rule; pass name= a word with dashes")
    return chosen
