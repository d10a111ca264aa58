"""What a pass is."""

from __future__ import annotations

from typing import Any

from tosa_py.ir.handles import Op
from tosa_py.pipeline.definition import PassDefinition
from tosa_py.pipeline.report import Report


class Pass(PassDefinition):
    """The base of every pass: a frozen dataclass whose fields are its options.

    A pass's docstring is its manual: `--help` shows the first paragraph and the reference all.
    """

    def __call__(self, op: Op, host_pass: Any) -> None:
        """Run inside a host's PassManager: `manager.add(ReduceTransposes())`."""
        from tosa_py.pipeline.host import run_in_host

        run_in_host(self, op, host_pass)

    @property
    def __name__(self) -> str:
        """What a host's PassManager calls the pass."""
        return self.name


class JointPass(Pass):
    """A pass that defines `apply_to_all`, since its work on several functions has state in common.

    That may be a budget, constants that must stay shared, or an analysis of the whole module.
    """

    def apply(self, root: Op, report: Report) -> None:
        self.apply_to_all([root], report)
