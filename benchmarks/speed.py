"""The speed and memory of tosa-py-opt, each as a ratio to a peer in the same run."""

import gc
import lzma
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import graphs
import tosa_py
from measuring import TOSA_PY_OPT, Command, compare, run_once
from tosa_py.io.writing import write_bytecode
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import walk
from tosa_py.pipeline.registry import BUILT_IN

REDUCE, MINIMIZE = "--tosa-reduce-transposes", "--tosa-minimize-transposes"
BYTECODE = ["--emit-bytecode", "-o", "out.mlirbc"]
PADDED_TARGET = Path(__file__).resolve().with_name("padded.toml")
SCALED_PASSES = {
    "reduce-transposes": [REDUCE],
    "minimize-transposes": [MINIMIZE],
    "fix-shapes": ["--tosa-fix-shapes"],
    "legalize": [f"--tosa-legalize=target='{PADDED_TARGET}'"],
    "simplify": ["--tosa-simplify=fast-math"],
    "fold-batch-norm": ["--tosa-fold-batch-norm"],
    "strip-qdq": ["--tosa-strip-qdq=policy=all"],
    "adaptive-qdq": ["--tosa-adaptive-qdq=target=ethos-u85"],
    "qdq-to-integer": ["--tosa-qdq-to-integer"],
    "weights-as-inputs, inline-weights": [
        "--tosa-weights-as-inputs=file=w.safetensors min-bytes=64",
        "--tosa-inline-weights=file=w.safetensors",
    ],
    "tune": ["--tosa-tune=target=ethos-u85"],
    "partition": ["--tosa-partition=target=tosa-1.0"],
    "x86-kernels": ["--tosa-x86-kernels=target=x86-avx2"],
    "prepare, sink-constants, report-unsupported": ["--tosa-prepare=target=ethos-u85 strict=false"],
}
# The time of --tosa-quantize is that of running its samples, which benchmarks/evaluator.py shows.
_NAMES = {f"tosa-{name}" for names in SCALED_PASSES for name in names.split(", ")}
assert {*_NAMES, "tosa-quantize"} == set(BUILT_IN)


class Row(NamedTuple):
    """One figure for each transpose pass."""

    work: str
    ratios: list[float]
    target: float
    peer: str

    @property
    def holds(self) -> bool:
        return max(self.ratios) <= self.target


def _ours(*arguments: str | Path) -> list[Command]:
    return [[TOSA_PY_OPT, flag, *arguments] for flag in (REDUCE, MINIMIZE)]


def unpacked(model: Path, scratch: Path) -> Path:
    if model.suffix != ".xz":
        return model.resolve()
    with lzma.open(model) as packed, (scratch / model.stem).open("wb") as file:
        shutil.copyfileobj(packed, file)
    return scratch / model.stem


def large_model(model: Path, mlir_opt: str) -> list[Row]:
    peer, *ours = compare([[mlir_opt, REDUCE, model, *BYTECODE], *_ours(model, *BYTECODE)], 9)
    name = model.name.partition(".")[0]
    return [
        Row(
            f"{name}: time",
            [each.seconds / peer.seconds for each in ours],
            1.5,
            f"{mlir_opt}, {peer.seconds:.2f} s",
        ),
        Row(
            f"{name}: memory",
            [each.mebibytes / peer.mebibytes for each in ours],
            1.15,
            f"{mlir_opt}, {peer.mebibytes:.0f} MiB",
        ),
    ]


def residual_trunk(scratch: Path, mlir_opt: str) -> Row:
    file = scratch / "trunk.mlir"
    file.write_text(graphs.residual_blocks(1500))
    peer = run_once([mlir_opt, REDUCE, file])
    ratios = [each.seconds / peer.seconds for each in compare(_ours(file), 3)]
    return Row("1,500 residual blocks: time", ratios, 1 / 40, f"{mlir_opt}, {peer.seconds:.0f} s")


def one_op(scratch: Path) -> Row:
    file = scratch / "one.mlir"
    graph = graphs.Graph()
    graph.lines.clear()
    file.write_text(graph.text(graph.transpose("%input", graphs.NCHW)))
    peer, *ours = compare([[sys.executable, "-c", "import numpy, mlir.ir"], *_ours(file)], 15)
    ratios = [each.seconds / peer.seconds for each in ours]
    return Row(
        "one op: time", ratios, 1.5, f"importing numpy and the bindings, {peer.seconds:.2f} s"
    )


def two_gigabytes(scratch: Path, mlir_opt: str) -> Row:
    file = scratch / "heavy.mlir"
    file.write_text(graphs.heavy(layers=8, width=8192))
    module = tosa_py.read_module(file)
    for op in walk(module.operation):
        if "dense_resource" in str(op.attributes.get("values")):
            weights = np.arange(8192 * 8192, dtype=np.int32).view(np.float32).reshape(1, 8192, 8192)
            op.result.replace_all_uses_with(Builder(op).constant(weights, "f32", resource="w"))
            op.erase()
    with file.open("wb") as output:
        write_bytecode(module.operation, output)
    peer, *ours = compare([[mlir_opt, REDUCE, file, *BYTECODE], *_ours(file, *BYTECODE)], 1)
    file.unlink()
    ratios = [each.mebibytes / peer.mebibytes for each in ours]
    return Row("2 GiB of weights: memory", ratios, 1.15, f"{mlir_opt}, {peer.mebibytes:.0f} MiB")


def scaling(scratch: Path) -> dict[str, dict[str, tuple[float, float]]]:
    """For each pass and shape of graph: time and memory at 100,000 ops over those at 10,000."""
    growth: dict[str, dict[str, tuple[float, float]]] = {name: {} for name in SCALED_PASSES}
    for shape, make in graphs.SHAPES.items():
        files = [scratch / "small.mlir", scratch / "large.mlir"]
        for file, ops in zip(files, (10_000, 100_000), strict=True):
            file.write_text(make(ops))
        for name, flags in SCALED_PASSES.items():
            if make is graphs.three_orders and "transposes" not in name:
                continue
            print(f"{name} on {shape}", file=sys.stderr)
            small, large = compare([[TOSA_PY_OPT, file, *flags] for file in files], 3)
            growth[name][shape] = (
                large.cpu_seconds / small.cpu_seconds,
                large.mebibytes / small.mebibytes,
            )
    return growth


def planning_seconds(model: Path) -> float:
    """The global pass alone, with its statistics and remarks: the best of three."""
    seconds = []
    gc.disable()  # as the command all but does
    for _ in range(3):
        seconds.append(tosa_py.run(tosa_py.read_module(model), MINIMIZE[2:]).reports[0].seconds)
        gc.collect()  # or every model's weights pile up
    gc.enable()
    return min(seconds)
