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
from tosa_py.pipeline.report import Report
from tosa_py.pipeline.runner import run_step
from tosa_py.pipeline.steps import (
    MODULE,
    MlirStep,
    Step,
    UnknownPassError,
    resolve,
    resolve_request,
)
from tosa_py.tools.command import killed_by_signals
from tosa_py.tools.opt import console
from tosa_py.tools.opt.flags import FLAGS, SPLIT_MARKER, CommandLine
from tosa_py.tools.progress import progress

# The process ends without freeing the last module, which would take as long as writing it.
_last_module: list[Module] = []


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
    check_files(
        steps,
        output="/dev/stdout" if line["o"] == "-" else line["o"],
        input_="/dev/stdin" if line.input == "-" else line.input,
        plugins=line["load-pass-plugin"],
    )
    skip_op_classes()
    if line.native_printer_flags:
        capi.set_printer_flags(line.native_printer_flags)
    if line["dump-pass-pipeline"]:
        listing = ",\n".join(f"  {step}" for step in steps)
        print(f"Pass Manager with {len(steps)} passes:\n{MODULE}(\n{listing}\n)", file=sys.stderr)
    with progress("reading"):
        source = open_source(line.input)
    # A command that fails earlier in a pipe leaves nothing, and a good file would be lost.
    if line["o"] not in ("-", os.devnull) and re.fullmatch(rb"\s{0,999}", source.read(1000)):
        raise TosaPyError(
            f"the input is empty, so '{line['o']}' is not written", Position(source.name)
        )
    with suppress(_PartFailedError):
        with nullcontext(sys.stdout.buffer) if line["o"] == "-" else replacing(line["o"]) as output:
            succeeded = True
            for index, part in enumerate(_parts(source, line["split-input-file"])):
                if index:
                    output.write(f"{line['output-split-marker']}\n".encode())
                succeeded &= _Job(line, part).process(steps, output)
            if not succeeded:
                raise _PartFailedError
        return 0
    return 1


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

    def __init__(self, line: CommandLine, source: Source) -> None:
        self.line, self.source = line, source
        self.diagnostics: list[Diagnostic] = []
        self.reports: list[Report] = []
        self.phases: list[tuple[str, float]] = []

    def process(self, steps: list[Step], output: BinaryIO) -> bool:
        line, failed = self.line, False
        try:
            with self._phase("Parser"):
                context = new_context(allow_unregistered=bool(line["allow-unregistered-dialect"]))
                module, self.diagnostics = parse_source(self.source, context)
                _last_module[:] = [module]
            for step in steps:
                self._run(step, module.operation)
            with self._phase("Output"):
                self._write(module.operation, steps, output)
        except TosaPyError as error:
            self.diagnostics += error.diagnostics
            failed = True
        if "verify-diagnostics" in line:
            failed = self._compare_with_comments()
        console.print_diagnostics(
            self.diagnostics, self.source, show_ops=line["mlir-print-op-on-diagnostic"]
        )
        if line["mlir-pass-statistics"]:
            console.print_statistics(self.reports)
        if line["mlir-timing"]:
            console.print_timing(self.phases)
        return not failed

    @contextmanager
    def _phase(self, name: str) -> Iterator[Callable[[str], None]]:
        start = time.perf_counter()
        with progress(name) as add:
            yield add
        self.phases.append((name, time.perf_counter() - start))

    def _run(self, step: Step, root: Op) -> None:
        line, name, is_native = self.line, step.name, isinstance(step, MlirStep)
        if line["mlir-print-ir-before-all"] or name in line["mlir-print-ir-before"]:
            console.dump_ir(f"Before {name}", root, line.printing)
        dump_after = line["mlir-print-ir-after-all"] or name in line["mlir-print-ir-after"]
        before = _fingerprint(root) if dump_after and line["mlir-print-ir-after-change"] else None
        remarks = line["remarks-filter"]
        report = Report(name, wants_remarks=remarks is not None and bool(re.search(remarks, name)))
        report.wants_statistics = bool(line["mlir-pass-statistics"])
        self.reports.append(report)
        try:
            with self._phase(name) as add, killed_by_signals() if is_native else nullcontext():
                report.progress = add
                run_step(step, root, report, verify=line["verify-each"])
        except TosaPyError:
            if dump_after or line["mlir-print-ir-after-failure"]:
                console.dump_ir(f"After {name} Failed", root, line.printing)
            raise
        finally:
            self.diagnostics += report.remarks + report.messages
        if dump_after and (before is None or before != _fingerprint(root)):
            console.dump_ir(f"After {name}", root, line.printing)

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
            write_text(root, output, **{"assume_verified": line["verify-each"], **line.printing})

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


def _fingerprint(op: Op) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    capi.stream_bytecode(op, lambda chunk, _: digest.update(chunk))
    return digest.digest()
