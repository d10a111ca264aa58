"""Measure tosa-py beside its peers, and write four tables and a chart into docs/results.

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
from tables import Row, write_rows

RESULTS = Path(__file__).parents[1] / "docs" / "results"
_MISSED = "missed"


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
            rows = SECTIONS[section](models, Path(scratch))
            write_rows(rows)
            with (RESULTS / f"{section}.csv").open("w") as file:
                write_rows(rows, file)
            missed |= any(row[-1] == _MISSED for row in rows)
    return int(missed)


def transposes_section(models: list[Path], scratch: Path) -> list[Row]:
    import peers

    return peers.table(models)


def simplify_section(models: list[Path], scratch: Path) -> list[Row]:
    import simplification

    return simplification.table(models)


def speed_section(models: list[Path], scratch: Path) -> list[Row]:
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
    print(
        f"The global pass alone takes at most {seconds:.2f} s on each of the {len(files)}"
        f" models ({slowest}). Measured on {_machine()}."
    )
    table: list[Row] = [["work", "peer", "reduce", "minimize", "target", "verdict"]]
    for row in rows:
        ratios = map(_ratio, [*row.ratios, row.target])
        table.append([row.work, row.peer, *ratios, "met" if row.holds else _MISSED])
    return table


def scaling_section(models: list[Path], scratch: Path) -> list[Row]:
    rows: list[Row] = [["pass", "graph", "time_ratio", "memory_ratio", "target", "verdict"]]
    for name, by_shape in speed.scaling(scratch).items():
        for shape, ratios in by_shape.items():
            limit = 15 if graphs.SHAPES[shape] is graphs.three_orders else 12
            verdict = "met" if max(ratios) <= limit else _MISSED
            rows.append([name, shape, *(f"{ratio:.1f}" for ratio in ratios), limit, verdict])
    return rows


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
        figure.savefig(RESULTS / "speed.svg", metadata={"Date": None})


SECTIONS = {
    "transposes": transposes_section,
    "simplify": simplify_section,
    "speed": speed_section,
    "scaling": scaling_section,
}

if __name__ == "__main__":
    sys.exit(main())
