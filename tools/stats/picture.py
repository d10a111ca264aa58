"""Draw modules for Graphviz: a coloured box for each layout region, an arrow for each transpose.

A layout region is a set of ops that hand tensors to each other with no transpose in between.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tosa_py.ir.attributes import ints_attr
from tosa_py.ir.graph import blocks, functions, operands, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments, symbol_name
from tosa_py.ir.types import byte_size

_COLOURS = ("#cfe2f3", "#fce5cd", "#d9ead3", "#ead1dc", "#fff2cc", "#d9d2e9", "#d0e0e3")
_OP_NAMES_SHOWN = 6


@dataclass(eq=False)
class _Region:
    contents: Counter[str] = field(default_factory=Counter)
    joined_to: _Region | None = None

    def root(self) -> _Region:
        region = self
        while region.joined_to is not None:
            region.joined_to = region.joined_to.joined_to or region.joined_to
            region = region.joined_to
        return region


def dot_graph(modules: list[tuple[str, Op]]) -> str:
    numbers = itertools.count()
    lines = [
        "digraph layouts {",
        '  graph [fontname="Helvetica", color="#999999", style=rounded, ranksep=0.25,',
        "         margin=20]",
        '  node [fontname="Helvetica", fontsize=11, shape=box, style="filled,rounded"]',
        '  edge [fontname="Helvetica", fontsize=10, color="#cc0000", fontcolor="#cc0000"]',
    ]
    for path, module in modules:
        for function in functions(module):
            title = _quoted(f"{path}: @{symbol_name(function)}")
            lines += [f"  subgraph cluster_{next(numbers)} {{", f"    label={title}"]
            lines += [f"    {line}" for line in _draw(function, numbers)]
            lines.append("  }")
    return "\n".join([*lines, "}"])


def _draw(function: Op, numbers: Iterator[int]) -> Iterator[str]:
    regions, transposes = _regions(function)
    names: dict[_Region, str] = {}
    for region, colour in zip(regions, itertools.cycle(_COLOURS)):
        names[region] = f"region{next(numbers)}"
        yield f'{names[region]} [label={_quoted(_describe(region))}, fillcolor="{colour}"]'
    for op, source, target in transposes:
        label = f" {list(ints_attr(op, 'perms'))}  {byte_size(op.result):,} bytes"
        yield f"{names[source.root()]} -> {names[target.root()]} [label={_quoted(label)}]"


def _regions(function: Op) -> tuple[list[_Region], list[tuple[Op, _Region, _Region]]]:
    """Constants, and what is computed from them alone, would join every region, so are in none."""
    region_of: dict[Value, _Region] = {}
    made: list[_Region] = []
    transposes = []

    def new(*contents: str) -> _Region:
        made.append(_Region(Counter(contents)))
        return made[-1]

    for index, argument in enumerate(arguments(function)):
        region_of[argument] = new(f"argument {index}")
    for op in walk(function)[1:]:
        sources = [region_of[value].root() for value in operands(op) if value in region_of]
        if op.name == "tosa.transpose":
            source = sources[0] if sources else new("constant")
            region_of[op.result] = new()
            transposes.append((op, source, region_of[op.result]))
        elif op.name.endswith(".return"):
            for index, value in enumerate(operands(op)):
                (region_of.get(value) or new()).contents[f"result {index}"] += 1
        elif sources or len(op.regions):
            region = sources[0] if sources else new()
            region.contents[op.name.removeprefix("tosa.")] += 1
            for other in sources:
                if other is not region:
                    other.joined_to = region
            inner = [argument for block in blocks(op) for argument in block.arguments]
            region_of.update(dict.fromkeys([*results(op), *inner], region))
    for region in made:
        if region.joined_to is not None:
            region.root().contents.update(region.contents)
    return [region for region in made if region.joined_to is None], transposes


def _describe(region: _Region) -> str:
    ends = [name for name in region.contents if name.startswith(("argument ", "result "))]
    ops = [(name, count) for name, count in region.contents.most_common() if name not in ends]
    shown = [name if count == 1 else f"{count} × {name}" for name, count in ops[:_OP_NAMES_SHOWN]]
    if len(ops) > _OP_NAMES_SHOWN:
        shown.append(f"{sum(count for _, count in ops[_OP_NAMES_SHOWN:])} more")
    rows = [", ".join(shown[start : start + 3]) for start in range(0, len(shown), 3)]
    return "\n".join([*ends[:_OP_NAMES_SHOWN], *rows])


def _quoted(text: str) -> str:
    """A DOT string that shows `text` as it is. Graphviz reads escapes and entities in labels."""
    for special, plain in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(special, plain)
    return '"' + "".join(each if each.isprintable() else "?" for each in text) + '"'
