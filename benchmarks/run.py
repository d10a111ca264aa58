"""Measure tosa-py beside its peers, and write the tables and the chart of docs/results.md.

pip install '.[benchmark,export]'
python benchmarks/export_models.py models
python benchmarks/run.py models

The status is 1 if a figure misses its target.
"""

import argparse
import compileall
import os
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

import graphs
import speed
import tosa_py

DOCS = Path(__file__).parents[1] / "docs"
_MISSED = "missed**"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="a folder of .mlirbc or .mlirbc.xz files")
    parser.add_argument("--only", choices=SECTIONS, action="append", help="default: all")
    options = parser.parse_args()
    models = sorted(path for path in options.models.glob("*") if ".mlirbc" in path.suffixes)
    if not models:
        sys.exit(f"no .mlirbc files in {options.models}; benchmarks/export_models.py makes some")
    if not shutil.which("mlir-opt-22"):
        sys.exit("mlir-opt-22 is not on PATH; Debian has it in mlir-22-tools")
    # An installed wheel is compiled already; a checkout may not be.
    for folder in ("", "passes", "tools"):
        compileall.compile_dir(Path(tosa_py.__path__[0], folder), quiet=1)
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for section in options.only or SECTIONS:
            text = SECTIONS[section](models, Path(scratch))
            print(text, end="\n\n")
            _replace_section(section, text)
            missed |= _MISSED in text
    return int(missed)


def transposes_section(models: list[Path], scratch: Path) -> str:
    import peers

    return peers.table(models)


def simplify_section(models: list[Path], scratch: Path) -> str:
    import simplification

    return simplification.table(models)


def speed_section(models: list[Path], scratch: Path) -> str:
    files = [speed.unpacked(model, scratch) for model in models]
    largest = max(files, key=lambda file: file.stat().st_size)
    rows = [
        *speed.large_model(largest, "mlir-opt-22"),
        speed.residual_trunk(scratch, "mlir-opt-22"),
        speed.one_op(scratch),
        speed.two_gigabytes(scratch, "mlir-opt-22"),
    ]
    _draw(rows)
    seconds, slowest = max((speed.planning_seconds(file), file.stem) for file in files)
    lines = ["| Work | Peer | reduce | minimize | Target |", "|---|---|--:|--:|---|"]
    for row in rows:
        target = f"{_ratio(row.target)}{'' if row.holds else ', **' + _MISSED}"
        lines.append(f"| {' | '.join([row.work, row.peer, *map(_ratio, row.ratios), target])} |")
    return "\n".join(lines) + (
        f"\n\nThe global pass alone takes at most {seconds:.2f} s on each of the {len(files)}"
        f" models (`{slowest}`). Measured on {_machine()}."
    )


def scaling_section(models: list[Path], scratch: Path) -> str:
    lines = [f"| Pass | {' | '.join(graphs.SHAPES)} |", "|---" + "|--:" * len(graphs.SHAPES) + "|"]
    for name, by_shape in speed.scaling(scratch).items():
        cells = []
        for shape, make in graphs.SHAPES.items():
            ratios = by_shape.get(shape, ())
            cell = " / ".join(f"{ratio:.1f}×" for ratio in ratios)
            limit = 15 if make is graphs.three_orders else 12
            cells.append(f"**{cell}, {_MISSED}" if max(ratios, default=0) > limit else cell)
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio > 0.2 else f"1/{1 / ratio:.0f}"


def _machine() -> str:
    cpu = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    processor = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, with Python {platform.python_version()}"


def _draw(rows: list[speed.Row]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(("reduce", "minimize")):
        places = [place + 0.38 * index - 0.19 for place in range(len(rows))]
        ratios = [row.ratios[index] for row in rows]
        bars = axes.barh(places, ratios, height=0.36, label=name)
        axes.bar_label(bars, list(map(_ratio, ratios)), padding=3, fontsize=8)
    axes.axvline(1, color="grey", linewidth=1, zorder=0)
    axes.set_yticks(range(len(rows)), [row.work for row in rows])
    axes.set_xlabel("tosa-py-opt over its peer; less is better")
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.legend(frameon=False, loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tosa-py"}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


def _replace_section(section: str, text: str) -> None:
    page = DOCS / "results.md"
    before, opening, rest = page.read_text().partition(f"<!-- {section} -->\n")
    _, closing, after = rest.partition(f"<!-- end of {section} -->")
    page.write_text(f"{before}{opening}{text.strip()}\n{closing}{after}")


SECTIONS = {
    "transposes": transposes_section,
    "simplify": simplify_section,
    "speed": speed_section,
    "scaling": scaling_section,
}

if __name__ == "__main__":
    sys.exit(main())
