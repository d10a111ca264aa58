"""`--mlir-print-ir-*`: which passes the IR is printed around, and where it goes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import BinaryIO

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.io.atomic import replacing
from tosa_py.io.writing import write_text
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import parent_of
from tosa_py.ir.handles import Op
from tosa_py.pipeline.options import did_you_mean
from tosa_py.pipeline.registry import pass_names
from tosa_py.pipeline.steps import Step, is_pass_name, nested_ops
from tosa_py.tools.command import print_diagnostic
from tosa_py.tools.opt.flags import CommandLine

_LONGEST_NAME = 100


def check_dump_names(line: CommandLine, steps: Sequence[Step]) -> None:
    running = {each.name for step in steps for each in (*step.groups, step)}
    for flag in ("mlir-print-ir-before", "mlir-print-ir-after"):
        for name in (each for each in dict.fromkeys(line[flag]) if each not in running):
            if not is_pass_name(name):
                hint = did_you_mean(name, [*running, *pass_names()])
                raise TosaPyError(f"--{flag} names an unknown pass '{name}'{hint}")
            message = f"--{flag} names {name}, which is no step of this pipeline"
            print_diagnostic("tosa-py-opt", Diagnostic("warning", message))


class Dumps:
    """They go to stderr, or into the files and folders that mlir-opt would make."""

    def __init__(self, line: CommandLine, check_file: Callable[[str], None]) -> None:
        self._folder, self._printing = line["mlir-print-ir-tree-dir"], line.printing
        self._check_file = check_file
        #: The number of the last file in each op's folder.
        self._numbers: dict[tuple[str, ...], int] = {}

    def dump(self, heading: str, name: str, root: Op, nesting: tuple[str, ...]) -> None:
        if not self._folder:
            sys.stderr.flush()
            self._write(heading, root, sys.stderr.buffer)
            sys.stderr.buffer.flush()
            return
        for op in nested_ops(root, nesting):
            path = self._next_file(op, name)
            self._check_file(path)
            try:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            except OSError as error:
                raise TosaPyError(f"cannot write '{path}': {error.strerror}") from error
            with replacing(path) as file:
                self._write(heading, op, file)

    def _write(self, heading: str, op: Op, file: BinaryIO) -> None:
        file.write(f"// -----// IR Dump {heading} //----- //\n".encode(errors="replace"))
        write_text(op, file, **self._printing)

    def _next_file(self, op: Op, name: str) -> str:
        folders = _folders(op)
        self._numbers[folders] = self._numbers.get(folders, -1) + 1
        numbers = [self._numbers.setdefault(folders[: at + 1], 0) for at in range(len(folders))]
        file = "_".join([*map(str, numbers), _harmless(name)])
        return os.path.join(self._folder, *folders, f"{file}.mlir")


def _folders(op: Op) -> tuple[str, ...]:
    parent, symbol = parent_of(op), scalar_attr(op, "sym_name", "no-symbol-name")
    own = _harmless(f"{op.name.replace('.', '_')}_{symbol}")
    return (own,) if parent is None else (*_folders(parent), own)


def _harmless(name: str) -> str:
    """A symbol may hold any text, such as `/../`."""
    return re.sub(r"[^A-Za-z0-9.-]", "_", name)[:_LONGEST_NAME]
