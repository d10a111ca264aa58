"""`--help`, `--list-passes` and `--version`, from the flag table and each pass's definition."""

from __future__ import annotations

import inspect
import textwrap

import tosa_py
from tosa_py.pipeline.definition import PassDefinition
from tosa_py.pipeline.options import format_value, options_of
from tosa_py.pipeline.registry import find_pass, pass_names
from tosa_py.tools.opt.flags import FLAGS, spelled

_USAGE = """\
usage: tosa-py-opt [flags] [passes] [input]

Reads MLIR from a file or standard input, runs passes in the order given, and writes the result.
Options of a pass follow its flag: --tosa-minimize-transposes="permute-signature swap-matmul=false".
MLIR's own passes, such as --canonicalize, --cse and --tosa-validate, mix with those below."""
_COLUMN = 34


def all_passes() -> list[type[PassDefinition]]:
    return [found for found in map(find_pass, pass_names()) if found is not None]


def summary(pass_class: type[PassDefinition]) -> str:
    """The first paragraph of the pass's docstring."""
    return " ".join((inspect.getdoc(pass_class) or "").partition("\n\n")[0].split())


def _entry(term: str, text: str) -> str:
    body = textwrap.fill(text, 100, initial_indent=" " * _COLUMN, subsequent_indent=" " * _COLUMN)
    return term + (body[len(term) :] if len(term) < _COLUMN - 1 else f"\n{body}")


def pass_list() -> str:
    return "\n".join(_entry(f"  --{each.name}", summary(each)) for each in all_passes())


def help_text() -> str:
    lines = [_USAGE, "", "Passes:"]
    for pass_class in all_passes():
        lines.append(_entry(f"  --{pass_class.name}", summary(pass_class)))
        for each in options_of(pass_class).values():
            unset = each.default in (None, "", ())
            default = "" if unset else f"; default: {format_value(each.default)}"
            lines.append(_entry(f"      {each.name}", f"{each.help} ({each.expected}{default})"))
    lines += ["", "Flags:"]
    for name, flag in FLAGS.items():
        value = {"switch": "", "optional": f"[=<{flag.value}>]"}.get(flag.kind, f"=<{flag.value}>")
        lines.append(_entry(f"  {spelled(name)}{value}", flag.help))
    return "\n".join(lines)


def version_text() -> str:
    import io
    import re

    from tosa_py.io.writing import write_bytecode
    from tosa_py.ir.bindings import ir_of, new_context

    # The bindings state their version only as the producer of their bytecode.
    context, bytecode = new_context(), io.BytesIO()
    empty = ir_of(context).Module.parse("", context)
    write_bytecode(empty.operation, bytecode)
    producer = re.search(rb"MLIR([^\0]*)\0", bytecode.getvalue())
    return f"tosa-py {tosa_py.__version__} on MLIR {producer[1].decode() if producer else '?'}"
