"""Write docs/passes.md from each pass's own definition, and its input in examples/passes."""

import inspect
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tosa_py.pipeline.options import format_value, options_of
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.registry import BUILT_IN, find_pass
from tosa_py.tools.opt.help import summary

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/passes.md"


def reference() -> str:
    passes = [each for each in map(find_pass, BUILT_IN) if each is not None]
    rows = [(f"[`--{each.name}`](#--{each.name})", summary(each)) for each in passes]
    parts = [
        "<!-- Written by scripts/write_reference.py from the passes' definitions. -->",
        "# Passes",
        _table(("Pass", "What it does"), rows),
    ]
    for each in passes:
        parts += [
            f"## `--{each.name}`",
            inspect.getdoc(each) or "",
            *_tables(each),
            *_example(each),
        ]
    return "\n\n".join(parts) + "\n"


def _tables(pass_class: type[Pass]) -> list[str]:
    options = [
        (f"`{each.name}`", each.expected, _default(each.default), each.help)
        for each in options_of(pass_class).values()
    ]
    statistics = [(f"`{name}`", meaning) for name, meaning in pass_class.statistics.items()]
    tables = [
        (("Option", "Takes", "Default", "Meaning"), options),
        (("Statistic", "Meaning"), statistics),
    ]
    return [_table(heading, rows) for heading, rows in tables if rows]


def _default(value: object) -> str:
    return "" if value in (None, "", ()) else f"`{format_value(value)}`"


def _table(heading: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [heading, ("---",) * len(heading), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def _example(pass_class: type[Pass]) -> list[str]:
    first_line, _, source = (
        (ROOT / f"examples/passes/{pass_class.name}.mlir").read_text().partition("\n")
    )
    flags = first_line.removeprefix("// FLAGS: ")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "examples/passes/samples.npz", folder)
        done = subprocess.run(
            [Path(sysconfig.get_path("scripts"), "tosa-py-opt"), *shlex.split(flags)],
            input=source,
            cwd=folder,
            capture_output=True,
            text=True,
            check=True,
        )
    messages = re.findall(r"^.*: (?:note|warning|remark): .*$", done.stderr, re.MULTILINE)
    after = "".join(f"// {message}\n" for message in messages) + done.stdout.strip()
    return [
        f"<details><summary>Before and after <code>{flags}</code></summary>",
        f"```mlir\n{source.strip()}\n```",
        f"```mlir\n{after}\n```",
        "</details>",
    ]


if __name__ == "__main__":
    PAGE.write_text(reference())
