"""Write docs/passes.md from each pass's own definition."""

import inspect
from pathlib import Path

from tosa_py.pipeline.options import format_value, options_of
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.registry import BUILT_IN, find_pass
from tosa_py.tools.opt.help import summary

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/passes.md"
INTRODUCTION = """\
<!-- Written by scripts/write_reference.py. -->

# Passes

Each option is shown with its default, if it has one. `tosa-py-opt --help` explains the options,
and `--mlir-pass-statistics` the statistics. The docstring in a pass's source has its limits.
The first line of an example has the flags to run it with, in the folder `examples/passes`."""


def reference() -> str:
    passes = [each for each in map(find_pass, BUILT_IN) if each is not None]
    return "\n\n".join([INTRODUCTION, *map(_entry, passes)]) + "\n"


def _entry(pass_class: type[Pass]) -> str:
    source = Path(inspect.getfile(pass_class)).resolve().relative_to(ROOT)
    links = f"[Example](../examples/passes/{pass_class.name}.mlir), [source](../{source})."
    options = [_with_default(each.name, each.default) for each in options_of(pass_class).values()]
    lists = [
        f"- {heading}: {', '.join(f'`{name}`' for name in names)}"
        for heading, names in (("Options", options), ("Statistics", pass_class.statistics))
        if names
    ]
    parts = [f"## `--{pass_class.name}`", f"{summary(pass_class)} {links}", "\n".join(lists)]
    return "\n\n".join(filter(None, parts))


def _with_default(name: str, default: object) -> str:
    return name if default in (None, "", ()) else f"{name}={format_value(default)}"


if __name__ == "__main__":
    PAGE.write_text(reference())
