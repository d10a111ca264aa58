"""What `tosa-py-opt` writes to stderr: diagnostics, IR dumps, statistics and timing."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from tosa_py.errors import Diagnostic, escaped
from tosa_py.io.reading import Source
from tosa_py.pipeline.registry import find_pass
from tosa_py.pipeline.report import Report

# A line of weights can run to megabytes.
_LONGEST_QUOTED_LINE = 400


def print_diagnostics(diagnostics: Iterable[Diagnostic], source: Source, show_ops: bool) -> None:
    """Print each with the line that it points to, as MLIR does."""
    lines: list[bytes] | None = None
    for diagnostic in diagnostics:
        notes = [n for n in diagnostic.notes if show_ops or "current operation" not in n.message]
        for each in (diagnostic, *notes):
            place = each.position
            print(each if place else f"tosa-py-opt: {each}", file=sys.stderr)
            repeats_place = each is not diagnostic and place == diagnostic.position
            if place is None or place.file != source.name or repeats_place:
                continue
            if lines is None:
                lines = source.read().split(b"\n") if source.is_text else []
            if 0 < place.line <= len(lines) and len(lines[place.line - 1]) <= _LONGEST_QUOTED_LINE:
                line = lines[place.line - 1]
                indent = len(line[: max(place.column - 1, 0)].decode(errors="replace").expandtabs())
                quoted = line.decode(errors="replace").expandtabs().rstrip()
                print(f"{escaped(quoted)}\n{' ' * indent}^", file=sys.stderr)


def _print_banner(title: str) -> None:
    rule = f"==={'-' * 73}==="
    print(rule, f"... {title} ...".center(79).rstrip(), rule, sep="\n", file=sys.stderr)


def print_statistics(reports: list[Report]) -> None:
    _print_banner("Pass statistics report")
    for report in reports:
        print(report.name, file=sys.stderr)
        meanings = getattr(find_pass(report.name), "statistics", {})
        counted = {name: amount for name, amount in report.statistics.items() if amount}
        width = max(map(len, map(str, counted.values())), default=0)
        for name, amount in counted.items():
            meaning = f" - {meanings[name]}" if name in meanings else ""
            print(f"  (S) {amount:>{width}} {name}{meaning}", file=sys.stderr)


def print_timing(phases: list[tuple[str, float]]) -> None:
    total = sum(seconds for _, seconds in phases)
    _print_banner("Execution time report")
    print(f"  Total Execution Time: {total:.4f} seconds\n", file=sys.stderr)
    print("  ----Wall Time----  ----Name----", file=sys.stderr)
    for name, seconds in (*phases, ("Total", total)):
        print(f"  {seconds:8.4f} ({100 * seconds / (total or 1):5.1f}%)  {name}", file=sys.stderr)
