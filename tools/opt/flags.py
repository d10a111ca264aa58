"""The command line, by mlir-opt's conventions.

Flags take one dash or two, are never abbreviated, and stand anywhere. Any flag that is not in the
table names a pass. argparse can do none of that, nor keep passes in their order.
"""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.pipeline.text import Request

SPLIT_MARKER = "// -----"

# A switch may be followed by =true or =false. Text and numbers follow "=" or a space, and lists
# repeat or use commas. An optional value follows "=" alone.
Kind = Literal["switch", "text", "number", "list", "optional"]


class Flag(NamedTuple):
    kind: Kind
    help: str
    value: str = ""
    default: Any = None
    #: The keyword of the bindings' printer that this flag sets.
    printing: str = ""


FLAGS = {
    "o": Flag("text", "Write here; replaced only once the result is complete", "file", "-"),
    "pass-pipeline": Flag("text", "Run builtin.module(func.func(pass{a=1})); also -p", "pipeline"),
    "dump-pass-pipeline": Flag("switch", "Print the pipeline that will run"),
    "load-pass-plugin": Flag("list", "Load passes, rules and targets from a file", "file.py"),
    "emit-bytecode": Flag("switch", "Write MLIR bytecode"),
    "emit-bytecode-version": Flag("number", "Write this version of the bytecode format", "n"),
    "emit-tosa": Flag("switch", "Write a TOSA flatbuffer, as -o FILE.tosa does"),
    "function": Flag("text", "Write only this function, such as a partition's piece", "name"),
    "allow-unregistered-dialect": Flag("switch", "Accept ops of unknown dialects"),
    "split-input-file": Flag("optional", f"Process each part between '{SPLIT_MARKER}'", "marker"),
    "output-split-marker": Flag("text", "Print this between the parts", "marker", SPLIT_MARKER),
    "verify-diagnostics": Flag(
        "optional", "Check diagnostics against expected-* comments", "all|only-expected"
    ),
    "verify-each": Flag("switch", "Verify the IR after each pass (default: true)", default=True),
    "verify-roundtrip": Flag("switch", "Check that the input reads back from text and bytecode"),
    "remarks-filter": Flag("text", "Print the remarks of passes whose name matches", "regex"),
    "mlir-pass-statistics": Flag("switch", "Print the statistics of tosa-py's passes"),
    "mlir-timing": Flag("switch", "Print the time that each pass took"),
    "mlir-print-ir-before": Flag("list", "Print the IR before these passes", "passes"),
    "mlir-print-ir-after": Flag("list", "Print the IR after these passes", "passes"),
    "mlir-print-ir-before-all": Flag("switch", "Print the IR before each pass"),
    "mlir-print-ir-after-all": Flag("switch", "Print the IR after each pass"),
    "mlir-print-ir-after-change": Flag("switch", "Print after a pass only if it changed the IR"),
    "mlir-print-ir-after-failure": Flag("switch", "Print the IR after a pass that failed"),
    "mlir-print-ir-tree-dir": Flag("text", "Put each IR dump into a file below here", "folder"),
    "mlir-pass-pipeline-crash-reproducer": Flag(
        "text", "If a pass fails or crashes, write the input and the pipeline here", "file"
    ),
    "mlir-pass-pipeline-local-reproducer": Flag(
        "switch", "Write just the failing pass and its input there"
    ),
    "mlir-generate-reproducer": Flag("text", "Write a reproducer even if nothing fails", "file"),
    "run-reproducer": Flag("switch", "Run the pipeline that the input holds"),
    "mlir-print-op-generic": Flag(
        "switch", "Print ops in the generic form", printing="print_generic_op_form"
    ),
    "mlir-print-debuginfo": Flag("switch", "Print locations", printing="enable_debug_info"),
    "mlir-pretty-debuginfo": Flag(
        "switch", "Print locations in a short form", printing="pretty_debug_info"
    ),
    "mlir-print-local-scope": Flag("switch", "Print without aliases", printing="use_local_scope"),
    "mlir-print-assume-verified": Flag(
        "switch", "Print without verifying first", printing="assume_verified"
    ),
    "mlir-print-skip-regions": Flag("switch", "Leave regions out", printing="skip_regions"),
    "mlir-use-nameloc-as-prefix": Flag(
        "switch", "Name values after their locations", printing="use_name_loc_as_prefix"
    ),
    "mlir-elide-elementsattrs-if-larger": Flag(
        "number", "Leave out constants with more elements", "n", printing="large_elements_limit"
    ),
    "mlir-elide-resource-strings-if-larger": Flag(
        "number", "Leave out resources with more characters", "n", printing="large_resource_limit"
    ),
    "mlir-print-elementsattrs-with-hex-if-larger": Flag(
        "number", "Print larger constants in hex; -1 for never", "n"
    ),
    "mlir-print-value-users": Flag("switch", "Print the users of each value"),
    "mlir-print-unique-ssa-ids": Flag("switch", "Number values across the whole module"),
    "mlir-print-op-on-diagnostic": Flag("switch", "Show the op with an error", default=True),
    "list-passes": Flag("switch", "List tosa-py's passes"),
    "list-targets": Flag("switch", "List the targets and their rules"),
    "version": Flag("switch", "Print the version"),
    "help": Flag("switch", "Print this help; also -h"),
    "mlir-disable-threading": Flag("switch", "Accepted: passes always run on one thread"),
    "mlir-print-ir-module-scope": Flag("switch", "Accepted: dumps always show the whole module"),
    "mlir-timing-display": Flag("text", "Accepted: timing is always a list", "mode"),
    "mlir-pass-statistics-display": Flag("text", "Accepted: statistics are always a list", "mode"),
}

# The printer has these as command-line flags alone.
_NATIVE_PRINTER_FLAGS = (
    "mlir-print-elementsattrs-with-hex-if-larger",
    "mlir-print-value-users",
    "mlir-print-unique-ssa-ids",
)
_ALIASES = {"p": "pass-pipeline", "h": "help"}
_SWITCH_VALUES = {"true": True, "1": True, "": True, "false": False, "0": False}


class CommandLine:
    """`line["flag"]` is the flag's value, or its default."""

    def __init__(self, arguments: list[str]) -> None:
        self.passes: list[Request] = []
        self._values: dict[str, Any] = {}
        inputs: list[str] = []
        words = iter(arguments)
        for word in words:
            if word == "--":
                inputs += words
            elif word == "-" or not word.startswith("-"):
                inputs.append(word)
            else:
                name, equals, text = word[2 if word.startswith("--") else 1 :].partition("=")
                name = _ALIASES.get(name, name)
                if name not in FLAGS:
                    self.passes.append(Request(name, text))
                    continue
                takes_next = not equals and FLAGS[name].kind in ("text", "number", "list")
                self._set(name, next(words, None) if takes_next else text)
        if len(inputs) > 1:
            raise TosaPyError(f"expected one input file, got '{inputs[0]}' and '{inputs[1]}'")
        self.input = inputs[0] if inputs else "-"
        self._check_combinations()

    def __getitem__(self, name: str) -> Any:
        return self._values.get(name, () if FLAGS[name].kind == "list" else FLAGS[name].default)

    @property
    def printing(self) -> dict[str, Any]:
        """Keywords for the bindings' printer."""
        given = self._values.items()
        return {FLAGS[name].printing: value for name, value in given if FLAGS[name].printing}

    @property
    def native_printer_flags(self) -> list[str]:
        return [f"--{name}={int(self[name])}" for name in _NATIVE_PRINTER_FLAGS if name in self]

    @property
    def reproducers(self) -> list[tuple[str, str]]:
        """The files to write them to, each with its flag."""
        flags = ("mlir-pass-pipeline-crash-reproducer", "mlir-generate-reproducer")
        return [(self[flag], f"the file of --{flag}") for flag in flags if self[flag]]

    @property
    def emits_tosa(self) -> bool:
        return bool(self["emit-tosa"] or self["o"].lower().endswith(".tosa"))

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def _set(self, name: str, text: str | None) -> None:
        kind = FLAGS[name].kind
        if text is None:
            raise TosaPyError(f"{spelled(name)} needs a value")
        value: Any = text
        if kind == "switch":
            value = _SWITCH_VALUES.get(text.lower())
            if value is None:
                raise TosaPyError(f"--{name} takes true or false, not '{text}'")
        elif kind == "number":
            if not re.fullmatch(r"-1|[0-9]{1,18}", text):
                raise TosaPyError(f"--{name} takes a whole number, not '{text}'")
            value = int(text)
        elif kind == "list":
            value = (*self[name], *([text] if name == "load-pass-plugin" else text.split(",")))
        self._values[name] = value

    def _check_combinations(self) -> None:
        if self.emits_tosa and (self["emit-bytecode"] or "split-input-file" in self):
            raise TosaPyError("a TOSA flatbuffer excludes --emit-bytecode and --split-input-file")
        if "emit-bytecode-version" in self and not self["emit-bytecode"]:
            raise TosaPyError("--emit-bytecode-version needs --emit-bytecode")
        if self["verify-diagnostics"] not in (None, "", "all", "only-expected"):
            raise TosaPyError("--verify-diagnostics takes 'all' or 'only-expected'")
        try:
            re.compile(self["remarks-filter"] or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise TosaPyError(f"--remarks-filter is no regular expression: {error}") from None


def spelled(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"
