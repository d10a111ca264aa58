"""Reproducers in mlir-opt's format: a module, and after it the pipeline to run on it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.io.atomic import replacing
from tosa_py.io.reading import Source
from tosa_py.ir.diagnostics import unescaped
from tosa_py.ir.handles import Op
from tosa_py.pipeline.steps import MODULE, Group, Step, can_be_named
from tosa_py.tools.command import print_diagnostic
from tosa_py.tools.crashes import before_a_crash_ends

_STRING = rb'"(?:[^"\\\n]|\\.)*+"'
_RESOURCE = re.compile(rb"(?m)^\s*mlir_reproducer\s*:\s*\{((?:%b|[^{}\"])*+)\}" % _STRING)
_ENTRY = re.compile(rb"(\w+)\s*:\s*(%b|\w+)" % _STRING)
_LAYOUT = """
{-#
  external_resources: {
    mlir_reproducer: {
      pipeline: "%b",
      disable_threading: true,
      verify_each: %b
    }
  }
#-}
"""


class Recorded(NamedTuple):
    pipeline: str
    verify_each: bool | None


def recorded_in(source: Source) -> Recorded | None:
    found = _RESOURCE.search(source.read()) if source.is_text else None
    entries = dict(_ENTRY.findall(found[1])) if found else {}
    if not entries.get(b"pipeline", b"").startswith(b'"'):
        return None
    pipeline = unescaped(entries[b"pipeline"][1:-1]).decode(errors="surrogateescape")
    verifies = entries.get(b"verify_each")
    return Recorded(pipeline, None if verifies is None else verifies == b"true")


def as_written(steps: Sequence[Step]) -> list[Group | Step]:
    """The passes before any was expanded."""
    found: list[Group | Step] = []
    for step in steps:
        if not (step.groups and found and found[-1] is step.groups[0]):
            found.append(step.groups[0] if step.groups else step)
    return found


def smallest_to_name(step: Step) -> Group | Step:
    """The step, or else the innermost pass around it that a pipeline's text can ask for."""
    return next(filter(can_be_named, (step, *step.groups[::-1])), step)


class Reproducer:
    """Its text is made at once, since a crash may leave the module in no state to be printed."""

    def __init__(
        self, root: Op, passes: Sequence[Group | Step], verify_each: bool, locations: bool
    ) -> None:
        pipeline = f"{MODULE}({', '.join(map(str, passes))})".encode(errors="surrogateescape")
        escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%02X" % found[0][0], pipeline)
        self._module = root.get_asm(binary=True, enable_debug_info=locations)
        self._resource = _LAYOUT.encode() % (escaped, b"true" if verify_each else b"false")

    def write(self, path: str) -> None:
        with replacing(path) as file:
            file.writelines([self._module, self._resource])  # type: ignore[list-item]

    @contextmanager
    def written_on_failure(self, path: str, name: str, said: list[Diagnostic]) -> Iterator[None]:
        """What there is to say about it goes to `said`."""

        def write() -> Diagnostic:
            try:
                self.write(path)
            except TosaPyError as error:
                return error.diagnostics[0]
            return Diagnostic("note", f"{name} failed; --run-reproducer on '{path}' repeats that")

        try:
            with before_a_crash_ends(lambda: print_diagnostic("tosa-py-opt", write())):
                yield
        except (TosaPyError, MemoryError):
            said.append(write())
            raise
