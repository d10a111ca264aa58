"""Run the steps on one module, with the dumps, remarks and reproducers that the flags ask for.

A pass that expands to others counts as running from its first step to its last.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.ir import capi
from tosa_py.ir.handles import Op
from tosa_py.pipeline.report import Report
from tosa_py.pipeline.runner import run_step
from tosa_py.pipeline.steps import Group, MlirStep, Step
from tosa_py.tools.command import killed_by_signals
from tosa_py.tools.opt.dumps import Dumps
from tosa_py.tools.opt.flags import CommandLine

if TYPE_CHECKING:
    from tosa_py.tools.opt.reproducers import Reproducer

#: Times a phase of this name, and gives the function that shows its progress.
Phase = Callable[[str], AbstractContextManager[Callable[[str], None]]]


class Run:
    def __init__(self, line: CommandLine, dumps: Dumps, phase: Phase, verify_each: bool) -> None:
        self._line, self._dumps, self._phase, self.verify_each = line, dumps, phase, verify_each
        self.reports: list[Report] = []
        #: About the reproducer, which `--verify-diagnostics` does not judge.
        self.notes: list[Diagnostic] = []
        self._fingerprints: dict[int, bytes] = {}

    def __call__(self, steps: Sequence[Step], root: Op) -> None:
        line = self._line
        if line.reproducers:
            from tosa_py.tools.opt.reproducers import as_written, smallest_to_name

            whole = self._reproducer(root, as_written(steps))
            if line["mlir-generate-reproducer"]:
                whole.write(line["mlir-generate-reproducer"])
        path, local = line["mlir-pass-pipeline-crash-reproducer"], dict[int, "Reproducer"]()
        is_local = bool(path and line["mlir-pass-pipeline-local-reproducer"])
        needed = {id(smallest_to_name(step)) for step in steps} if is_local else set()
        for index, step in enumerate(steps):
            earlier = steps[index - 1].groups if index else ()
            later = steps[index + 1].groups if index + 1 < len(steps) else ()
            local = {id(each): local[id(each)] for each in step.groups if id(each) in local}
            for each in (*step.groups, step):
                if each not in earlier:
                    self._before(each, root)
                    if id(each) in needed:
                        local[id(each)] = self._reproducer(root, [each])
            guard: AbstractContextManager[None] = nullcontext()
            if path:
                reproducer = local[id(smallest_to_name(step))] if is_local else whole
                guard = reproducer.written_on_failure(path, step.name, self.notes)
            self._step(step, root, guard)
            for each in (step, *step.groups[::-1]):
                if each not in later:
                    self._after(each, root)

    def _reproducer(self, root: Op, passes: Sequence[Group | Step]) -> Reproducer:
        from tosa_py.tools.opt.reproducers import Reproducer

        return Reproducer(root, passes, self.verify_each, bool(self._line["mlir-print-debuginfo"]))

    def _step(self, step: Step, root: Op, guard: AbstractContextManager[None]) -> None:
        line, remarks = self._line, self._line["remarks-filter"]
        names = [each.name for each in (*step.groups, step)]
        report = Report(step.name, wants_statistics=bool(line["mlir-pass-statistics"]))
        report.wants_remarks = remarks is not None and any(re.search(remarks, x) for x in names)
        self.reports.append(report)
        signals = killed_by_signals() if isinstance(step, MlirStep) else nullcontext()
        try:
            with guard, self._phase(step.name) as report.progress, signals:
                run_step(step, root, report, verify=self.verify_each)
        except TosaPyError:
            asked = [each for each in (step, *step.groups[::-1]) if self._is_asked("after", each)]
            for each in asked or [step] * bool(line["mlir-print-ir-after-failure"]):
                self._dumps.dump(f"After {each.name} Failed", each.name, root, each.nesting)
            raise

    def _is_asked(self, when: str, part: Group | Step) -> bool:
        is_among_all = self._line[f"mlir-print-ir-{when}-all"] and not isinstance(part, Group)
        return is_among_all or part.name in self._line[f"mlir-print-ir-{when}"]

    def _before(self, part: Group | Step, root: Op) -> None:
        if self._is_asked("before", part):
            self._dumps.dump(f"Before {part.name}", part.name, root, part.nesting)
        if self._line["mlir-print-ir-after-change"] and self._is_asked("after", part):
            self._fingerprints[id(part)] = _fingerprint(root)

    def _after(self, part: Group | Step, root: Op) -> None:
        before = self._fingerprints.pop(id(part), None)
        if self._is_asked("after", part) and (before is None or before != _fingerprint(root)):
            self._dumps.dump(f"After {part.name}", part.name, root, part.nesting)


def _fingerprint(op: Op) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    capi.stream_bytecode(op, lambda chunk, _: digest.update(chunk))
    return digest.digest()
