"""What the runner needs of a pass. `passes.Pass` adds what needs the runner."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.handles import Op
from tosa_py.pipeline.options import options_of
from tosa_py.pipeline.report import Report


@dataclass(frozen=True)
class PassDefinition:
    """A name, options and what to do."""

    name: ClassVar[str]
    #: Each statistic's name and meaning. A pass may count others, such as one for each rule.
    statistics: ClassVar[Mapping[str, str]] = {}
    #: True if the pass cannot run on a single function.
    needs_module: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for each in options_of(type(self)).values():
            value = getattr(self, each.field)
            if isinstance(value, os.PathLike | list):
                value = tuple(value) if isinstance(value, list) else os.fspath(value)
                object.__setattr__(self, each.field, value)
            if not each.accepts(value):
                raise TosaPyError(
                    f"option '{each.name}' of {self.name} takes {each.expected}, not {value!r}"
                )

    def apply(self, root: Op, report: Report) -> None:
        """Change `root`, a module or a function, in place. Raise TosaPyError to fail."""
        raise NotImplementedError(f"{type(self).__name__} defines neither apply nor expand")

    def apply_to_all(self, roots: Sequence[Op], report: Report) -> None:
        """One run of the pass: on a module, or on each function if it is nested under them."""
        for root in roots:
            with root.location:
                self.apply(root, report)

    def expand(self) -> Sequence[PassDefinition | str] | None:
        """The passes that run in this one's place, if it only names a pipeline."""
        return None

    def __str__(self) -> str:
        """The pass as pipeline text."""
        values = ((each, getattr(self, each.field)) for each in options_of(type(self)).values())
        changed = [text for each, value in values if (text := each.as_text(value))]
        return f"{self.name}{{{' '.join(changed)}}}" if changed else self.name
