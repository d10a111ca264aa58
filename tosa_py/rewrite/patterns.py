"""Patterns, and sets of them that add up and run as a pass."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import Field, dataclass
from typing import Any, TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op
from tosa_py.pipeline.options import option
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

    def as_pass(
        self,
        name: str,
        summary: str = "Apply rewrite patterns.",
        *,
        target: str = GENERIC,
        **options: Any,
    ) -> type[Pass]:
        """A pass class that applies these patterns, for `register_pass` or a pipeline.

        `target` is the default of its option of that name. Each other keyword is an `option`, whose
        default tells its type. A pattern finds their values in `site.options`.
        """

        def apply(pass_: Any, root: Op, report: Report) -> None:
            apply_patterns(root, list(self), report, load_target(pass_.target), state=pass_)

        fields = {"target": option(target, "A target's name, or the path of its file."), **options}
        types = {key: _option_type(key, field) for key, field in fields.items()}
        members = {"name": name, "apply": apply, "__doc__": summary, "__annotations__": types}
        return dataclass(frozen=True)(type(name, (Pass,), members | fields))


def _option_type(key: str, field: object) -> Any:
    kinds = {tuple: tuple[str, ...], type(None): str | None} | {
        each: each for each in (bool, int, float, str)
    }
    if hasattr(Pass, key):
        raise TosaPyError(f"an option cannot be named '{key}', which every pass has")
    if not isinstance(field, Field) or type(field.default) not in kinds:
        raise TosaPyError(
            f"give as_pass {key}=option(default, help), with a default that is a bool, a number, "
            "a string, a tuple of strings or None"
        )
    return kinds[type(field.default)]


def checked_ops(ops: tuple[str, ...], decorator: str) -> tuple[str, ...]:
    if not ops or not all(isinstance(op, str) and re.fullmatch(r"\w+\.[\w.]+", op) for op in ops):
        raise TosaPyError(f'a rule needs the full names of its ops: @{decorator}("tosa.add")')
    return tuple(dict.fromkeys(ops))


def checked_name(function: object, name: str | None) -> str:
    chosen = name or getattr(function, "__name__", "").strip("_").replace("_", "-")
    if not re.fullmatch(r"[\w.-]+", chosen):
        raise TosaPyError(f"'{chosen}' cannot name a rule; pass name= a word with dashes")
    return chosen
