"""Read, run the pipeline, write: once for each part of the input."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import BinaryIO

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.io.atomic import replacing
from tosa_py.io.reading import Source, open_source, parse_source
from tosa_py.io.writing import write_bytecode, write_text
from tosa_py.ir import capi
from tosa_py.ir.bindings import new_context, skip_op_classes
from tosa_py.ir.handles import Module, Op
from tosa_py.pipeline.files import check_files
from tosa_py.pipeline.options import did_you_mean
from tosa_py.pipeline.plugins import load_installed_plugins, load_plugin
from tosa_py.pipeline.registry import pass_names
from tosa_py.pipeline.steps import (
    MODULE,
    Step,
    UnknownPassError,
    resolve,
    resolve_request,
)
from tosa_py.tools.opt import console
from tosa_py.tools.opt.dumps import Dumps, check_dump_names
from tosa_py.tools.opt.flags import FLAGS, SPLIT_MARKER, CommandLine
from tosa_py.tools.opt.running import Run
from tosa_py.tools.progress import progress

# The process ends without freeing the last module, which would take as long as writing it.
_last_module: list[Module] = []
_IGNORED_PIPELINE = "unknown external resources for 'mlir_reproducer'"


class _PartFailedError(Exception):
    """Leaves the earlier output file in place. The messages have been printed."""


def main(arguments: list[str]) -> int:
    line = CommandLine(arguments)
    load_installed_plugins()
    for plugin in line["load-pass-plugin"]:
        load_plugin(plugin)
    if _print_information(line):
        return 0
    steps = _steps_of(line)
    _check_files(line, steps)
    if not line["run-reproducer"]:
        _announce(line, steps)
    skip_op_classes()
    if line.native_printer_flags:
        capi.set_printer_flags(line.native_printer_flags)
    with progress("reading"):
        source = open_source(line.input)
    # A command that fails earlier in a pipe leaves nothing, and a good file would be lost.
    if line["o"] not in ("-", os.devnull) and re.fullmatch(rb"\s{0,999}", source.read(1000)):
        raise TosaPyError(
            f"the input is empty, so '{line['o']}' is not written", Position(source.name)
        )
    with suppress(_PartFailedError):
        with nullcontext(sys.stdout.buffer) if line["o"] == "-" else replacing(line["o"]) as output:
            succeeded, dumps = True, Dumps(line, lambda path: _check_files(line, steps, path))
            for index, part in enumerate(_parts(source, line["split-input-file"])):
                if index:
                    output.write(f"{line['output-split-marker']}\n".encode())
                succeeded &= _Job(line, part, dumps).process(steps, output)
            if not succeeded:
                raise _PartFailedError
        return 0
    return 1


def _check_files(line: CommandLine, steps: list[Step], dump: str = "") -> None:
    check_files(
        steps,
        output="/dev/stdout" if line["o"] == "-" else line["o"],
        input_="/dev/stdin" if line.input == "-" else line.input,
        plugins=line["load-pass-plugin"],
        extras=[*line.reproducers, (dump, "an IR dump")],
    )


def _announce(line: CommandLine, steps: list[Step]) -> None:
    check_dump_names(line, steps)
    if line["dump-pass-pipeline"]:
        listing = ",\n".join(f"  {step}" for step in steps)
        print(f"Pass Manager with {len(steps)} passes:\n{MODULE}(\n{listing}\n)", file=sys.stderr)


def _print_information(line: CommandLine) -> bool:
    if line["list-targets"]:
        from tosa_py.passes.legalize.listing import target_list

        print(target_list())
    elif line["help"] or line["list-passes"] or line["version"]:
        from tosa_py.tools.opt.help import help_text, pass_list, version_text

        print(help_text() if line["help"] else version_text() if line["version"] else pass_list())
    else:
        return False
    return True


def _steps_of(line: CommandLine) -> list[Step]:
    context = new_context()
    steps = []
    for request in line.passes:
        try:
            if not re.fullmatch(r"[\w.-]+", request.name):
                raise UnknownPassError(request.name)
            steps += resolve_request(request, MODULE, context, may_nest=True)
        except UnknownPassError:
            hint = did_you_mean(request.name, [*FLAGS, *pass_names()]) or "; see --help"
            raise TosaPyError(f"unknown flag or pass '--{request.name}'{hint}") from None
    pipeline = line["pass-pipeline"]
    if pipeline is None:
        return steps
    if steps:
        raise TosaPyError("--pass-pipeline cannot be used with the flags of single passes")
    if not re.match(r"\s*(builtin\.module|any)\s*\(", pipeline):
        raise TosaPyError(f"--pass-pipeline must be wrapped in '{MODULE}(...)', got '{pipeline}'")
    return resolve(pipeline, MODULE, context)


def _parts(source: Source, marker: str | None) -> Iterator[Source]:
    """Each part starts with blank lines, so that line numbers refer to the whole file."""
    if marker is None or not source.is_text:
        yield source
        return
    # As in mlir-opt, a longer run of dashes is no marker.
    pattern = re.escape((marker or SPLIT_MARKER).encode()) + (b"" if marker else rb"(?!-)")
    lines_before = 0
    for part in re.split(pattern, source.read()):
        yield Source(source.name, b"\n" * lines_before + part)
        lines_before += part.count(b"\n")


class _Job:
    """One part of the input on its way to the output."""

    def __init__(self, line: CommandLine, source: Source, dumps: Dumps) -> None:
        self.line, self.source = line, source
        self.diagnostics: list[Diagnostic] = []
        self.phases: list[tuple[str, float]] = []
        self.run = Run(line, dumps, self._phase, line["verify-each"])

    def process(self, steps: list[Step], output: BinaryIO) -> bool:
        line, failed = self.line, False
        try:
            if line["run-reproducer"]:
                steps = self._with_recorded(steps)
            root = self._read()
            try:
                self.run(steps, root)
            finally:
                for report in self.run.reports:
                    self.diagnostics += report.remarks + report.messages
            with self._phase("Output"):
                self._write(root, steps, output)
        except TosaPyError as error:
            self.diagnostics += error.diagnostics
            failed = True
        if "verify-diagnostics" in line:
            failed = self._compare_with_comments()
        console.print_diagnostics(
            self.diagnostics + self.run.notes,
            self.source,
            show_ops=line["mlir-print-op-on-diagnostic"],
        )
        if line["mlir-pass-statistics"]:
            console.print_statistics(self.run.reports)
        if line["mlir-timing"]:
            console.print_timing(self.phases)
        return not failed

    @contextmanager
    def _phase(self, name: str) -> Iterator[Callable[[str], None]]:
        start = time.perf_counter()
        with progress(name) as add:
            yield add
        self.phases.append((name, time.perf_counter() - start))

    def _with_recorded(self, steps: list[Step]) -> list[Step]:
        """As in mlir-opt, the flags of passes add to that pipeline, and `-p` replaces it."""
        from tosa_py.tools.opt.reproducers import recorded_in

        line, place = self.line, Position(self.source.name)
        if (recorded := recorded_in(self.source)) is None:
            self.run.notes.append(Diagnostic("warning", "there is no pipeline to run here", place))
        elif line["pass-pipeline"] is None:
            try:
                steps = resolve(recorded.pipeline, MODULE, new_context()) + steps
            except TosaPyError as error:
                placed = [x._replace(position=x.position or place) for x in error.diagnostics]
                raise TosaPyError(placed) from None
            if recorded.verify_each is not None and "verify-each" not in line:
                self.run.verify_each = recorded.verify_each
        _check_files(line, steps)
        _announce(line, steps)
        return steps

    def _read(self) -> Op:
        line = self.line
        with self._phase("Parser"):
            context = new_context(allow_unregistered=bool(line["allow-unregistered-dialect"]))
            module, warnings = parse_source(self.source, context)
            _last_module[:] = [module]
        self.diagnostics += [each for each in warnings if _IGNORED_PIPELINE not in each.message]
        if line["verify-roundtrip"]:
            from tosa_py.tools.opt.roundtrip import verify_roundtrip

            verify_roundtrip(module.operation)
        return module.operation

    def _write(self, root: Op, steps: list[Step], output: BinaryIO) -> None:
        line, name = self.line, self.line["function"]
        if name is not None or line.emits_tosa:
            from tosa_py.tools.opt import emitting
        chosen = None if name is None else emitting.extract_function(root, name)
        if line.emits_tosa:
            self.diagnostics += emitting.emit_tosa(root, chosen, steps, output)
        elif line["emit-bytecode"]:
            write_bytecode(root, output, line["emit-bytecode-version"])
        else:
            write_text(root, output, **{"assume_verified": self.run.verify_each, **line.printing})

    def _compare_with_comments(self) -> bool:
        """Replace the diagnostics by their differences from the comments; say if there are any."""
        from tosa_py.tools.opt.expectations import mismatches

        text = self.source.read().decode(errors="replace") if self.source.is_text else ""
        # Under --verify-diagnostics mlir-opt attaches no "see current operation" notes.
        bare = [
            each._replace(notes=tuple(n for n in each.notes if not _shows_the_op(n)))
            for each in self.diagnostics
        ]
        only_expected = self.line["verify-diagnostics"] == "only-expected"
        self.diagnostics = mismatches(self.source.name, text, bare, only_expected=only_expected)
        return bool(self.diagnostics)


def _shows_the_op(note: Diagnostic) -> bool:
    return note.message.startswith("see current operation")
