"""The command line of `tosa-py-stats`, and its table."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

import tosa_py
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.errors import escaped
from tosa_py.io.reading import read_module
from tosa_py.ir.bindings import new_context, skip_op_classes
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.graph import functions, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import byte_size
from tosa_py.passes.transposes.blocks import traffic
from tosa_py.passes.transposes.growth import stored_bytes
from tosa_py.tools.command import ArgumentParser
from tosa_py.tools.progress import progress
from tosa_py.tools.stats.picture import dot_graph

# The keys of --json, which stay as they are, and the table's names for them.
_ROWS = {
    "ops": "ops",
    "transposes": "transposes",
    "transpose_bytes": "bytes moved",
    "weight_bytes": "weight bytes",
    "quantizes": "quantize chains",
    "dequantizes": "dequantize chains",
    "running_ops": "ops that run",
    "written_bytes": "bytes written",
}
_STORED = {*CONSTANT_OPS, "tosa.const_shape", "func.return", "tosa.yield"}
# These give their input another name.
_FREE = ("tosa.reshape", "tosa.identity", "quant.scast")


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(
        prog="tosa-py-stats",
        description="Count a module's ops, bytes, weights and QDQ chains, or compare two.",
        allow_abbrev=False,
    )
    parser.add_argument("model", help="a file, or - for standard input")
    parser.add_argument("other", nargs="?", help="a second file, shown beside the first")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a list with one object a file")
    form.add_argument("--dot", action="store_true", help="draw the layout regions, for Graphviz")
    parser.add_argument("--version", action="version", version=f"tosa-py {tosa_py.__version__}")
    options = parser.parse_args(arguments)
    paths = [path for path in (options.model, options.other) if path is not None]
    contexts = [new_context(allow_unregistered=True) for _ in paths]
    skip_op_classes()
    with progress("reading"):
        modules = list(map(read_module, paths, contexts))
    named = [(path, module.operation) for path, module in zip(paths, modules, strict=True)]
    with progress("counting"):
        if options.dot:
            text = dot_graph(named)
        else:
            columns = [{"file": path, **measure(module)} for path, module in named]
            text = json.dumps(columns, indent=2) if options.json else _table(columns)
    print(text)
    return 0


def measure(module: Op) -> dict[str, Any]:
    bodies = functions(module)
    ops = [op for function in bodies for op in walk(function)[1:]]
    names, written = Counter(op.name for op in ops), Counter[str]()
    for op in ops:
        if op.name not in _STORED:
            written[op.name] += 0 if op.name in _FREE else sum(map(byte_size, results(op)))
    del names["func.return"]
    moved, chains = traffic(module), list(map(recognize, bodies))
    return {
        "ops": names.total(),
        "transposes": moved.transposes,
        "transpose_bytes": moved.bytes,
        "weight_bytes": stored_bytes(module),
        "quantizes": sum(len(each.quantizes) for each in chains),
        "dequantizes": sum(len(each.dequantizes) for each in chains),
        "running_ops": sum(names[name] for name in written),
        "written_bytes": written.total(),
        "op_counts": dict(sorted(names.items())),
        "op_bytes": dict(sorted(written.items())),
    }


def _table(columns: list[dict[str, Any]]) -> str:
    op_names = sorted({name for column in columns for name in column["op_counts"]})
    totals = [(label, [column[key] for column in columns]) for key, label in _ROWS.items()]
    by_op = [(name, [column["op_counts"].get(name, 0) for column in columns]) for name in op_names]
    writers = [name for name in op_names if any(name in each["op_bytes"] for each in columns)]
    by_op += [
        (f"bytes of {name}", [each["op_bytes"].get(name, 0) for each in columns])
        for name in writers
    ]
    rows = [["", *(column["file"] for column in columns), *["change"] * (len(columns) - 1)]]
    rows += [
        [label, *(f"{n:,}" for n in counts), *_change(counts)] for label, counts in totals + by_op
    ]
    rows = [[escaped(cell).replace("\n", r"\0A") for cell in row] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    lines.insert(1 + len(totals) + len(op_names), "")
    lines.insert(1 + len(totals), "")
    return "\n".join(lines).rstrip()


def _change(counts: list[int]) -> list[str]:
    return [f"{after - counts[0]:+,}" if after != counts[0] else "" for after in counts[1:]]
