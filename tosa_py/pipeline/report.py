"""What a pass says about its work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tosa_py.errors import Diagnostic
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Op


@dataclass
class Report:
    """The statistics and messages of one pass of a pipeline."""

    name: str
    statistics: dict[str, int] = field(default_factory=dict)
    #: Why the pass left something alone.
    remarks: list[Diagnostic] = field(default_factory=list)
    #: Warnings and notes, which the commands always print.
    messages: list[Diagnostic] = field(default_factory=list)
    seconds: float = 0.0
    #: False if remarks are dropped, so a pass can skip the work of explaining itself.
    wants_remarks: bool = field(default=True, repr=False)
    #: False if nobody reads the statistics, so a pass can skip those that take work.
    wants_statistics: bool = field(default=True, repr=False)
    #: Takes a few words on how far a long pass has come.
    progress: Callable[[str], None] = field(default=lambda _: None, repr=False, compare=False)

    def count(self, statistic: str, amount: int = 1) -> None:
        self.statistics[statistic] = self.statistics.get(statistic, 0) + amount

    def remark(self, op: Op, message: str) -> None:
        if self.wants_remarks:
            self.remarks.append(Diagnostic("remark", message, position_of(op.location)))

    def warning(self, op: Op, message: str) -> None:
        self.messages.append(Diagnostic("warning", message, position_of(op.location)))

    def note(self, message: str) -> None:
        """One line about the module as a whole."""
        self.messages.append(Diagnostic("note", f"{self.name}: {message}"))
