"""Measure `tosa_py.compile` and the `iree-cpu` target, and print the tables of docs/results.md.

    python benchmarks/export_models.py models
    python benchmarks/cpu.py models

Needs the `benchmark`, `check`, `export` and `iree` extras. All is compiled first, on two cores.
Then the runners of a row take turns, and the least time of each counts: CPU time on one
thread, and wall time on two.
"""

import argparse
import math
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import cpu_peers
import tosa_py
from speed import unpacked
from tosa_py.check.reference_model import run_function
from tosa_py.ir.graph import functions, walk
from tosa_py.ir.signature import symbol_name
from tosa_py.passes.cpu.cpus import cpu_with
from tosa_py.runtime.compiling import CompiledFunction
from tosa_py.targets.machine import cpu_features

# `lowerings` adds IREE and MLIR's stock lowering to the table of `speed`. They compile for minutes.
PARTS = ("speed", "lowerings", "exact", "iree", "gpt")
TIMED = ("resnet18_qdq", "mobilenet_v2_qdq")
ON_IREE = ("resnet18", "mobilenet_v2", "deit_tiny")
THREADS = (1, 2)
EXAMPLE = Path(__file__).parents[1] / "examples" / "iree" / "distilgpt2.py"


def load(models: Path, name: str, target: str | None):
    with tempfile.TemporaryDirectory() as scratch:
        module = tosa_py.read_module(unpacked(next(models.glob(f"{name}.mlirbc*")), Path(scratch)))
    # IREE refuses an export with f64 ops, so the baseline is narrowed, and nothing else.
    tosa_py.run(module, tosa_py.Prepare(target=target) if target else tosa_py.Legalize("tosa-1.0"))
    return module


def sample(models: Path, name: str) -> np.ndarray:
    return np.load(models / f"{name.removesuffix('_dynamic_batch')}.io.npz")["input0"]


def build_for_iree(models: Path, name: str, target: str | None, folder: Path) -> Path | None:
    source = folder / f"{name}-{target}.mlirbc"
    with source.open("wb") as file:
        load(models, name, target).operation.write_bytecode(file)
    return cpu_peers.compile_with_iree(source)


def compare_with_reference(models: Path, name: str) -> str:
    module, x = load(models, name, "host"), sample(models, name)
    (expected,) = run_function(module.operation, symbol_name(functions(module.operation)[0]), [x])
    actual = tosa_py.compile(module, threads=2)(x)
    if np.array_equal(actual, expected):
        return "bit-equal"
    floats = sum(op.name in ("tosa.exp", "tosa.rsqrt") for op in walk(module.operation))
    error = np.abs(actual.astype(float) - expected).max() / np.abs(expected).max()
    return f"differs by {error:.1e} of its largest value; it keeps {floats} float exp and rsqrt ops"


def run_example(folder: Path) -> str:
    done = subprocess.run([sys.executable, EXAMPLE, folder], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else f"FAILED\n{done.stdout}{done.stderr[-1000:]}"


def time_stock_lowering(models: Path, name: str) -> float:
    """It has one thread, and takes a minute to compile, so it is timed where it is compiled."""
    module = load(models, name, "host")
    stock = CompiledFunction(functions(module.operation)[0], None, 1)
    return least_milliseconds([stock], sample(models, name), threads=1, rounds=5)[0]


def least_milliseconds(runners: list, x: np.ndarray, threads: int, rounds: int) -> list[float]:
    """A fast runner repeats in its turn, so that its weights are in the cache."""
    least = [math.inf] * len(runners)
    clock = time.thread_time if threads == 1 else time.perf_counter
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            turn = clock()
            while runner and (began := clock()) < turn + 0.15:
                runner(x)
                least[index] = min(least[index], 1000 * (clock() - began))
    return least


def products(module) -> int:
    """The multiply-adds of the convolutions, as they are written."""
    terms = {"tosa.conv2d": slice(1, 4), "tosa.depthwise_conv2d": slice(2)}
    return sum(
        math.prod(op.result.type.shape) * math.prod(op.operands[1].type.shape[terms[op.name]])
        for op in walk(module.operation)
        if op.name in terms
    )


def print_table(header: list[str], rows: list[list]) -> None:
    def cell(value) -> str:
        return "refused" if value == math.inf else f"{value:.1f}" if type(value) is float else value

    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print("|", " | ".join(str(cell(each)) for each in row), "|")
    print(flush=True)


def print_speed(models: Path, timed: dict[str, str], folder: Path, programs: dict) -> None:
    peak, rows = cpu_peers.peak_products_per_second(), []
    for name, network in timed.items():
        module, has_lowerings = load(models, name, "host"), (name, "host") in programs
        program = has_lowerings and programs[name, "host"].result()
        for threads in THREADS:
            runners = [
                tosa_py.compile(module, threads=threads),
                cpu_peers.on_onnx_runtime(folder / f"{network}.onnx", threads),
                program and cpu_peers.on_iree(program, threads),
            ]
            ours, peer, iree = least_milliseconds(runners, sample(models, name), threads, rounds=5)
            stock = programs[name, "stock"].result() if has_lowerings and threads == 1 else "–"
            others = [iree if has_lowerings else "–", stock]
            share = products(module) / (ours / 1000) / (peak * threads)
            rows.append([f"`{name}`", threads, ours, peer, f"{ours / peer:.2f}×", *others])
            rows[-1].append(f"{share:.0%}")
    peers = ["ONNX Runtime, ms", "Ratio", "IREE, ms", "Stock lowering, ms"]
    print_table(["Model", "Threads", "tosa-py, ms", *peers, "Share of peak"], rows)
    print(f"The peak of one core is {peak / 1e9:.0f} billion multiply-adds a second.\n")


def print_iree(models: Path, names: list[str], programs: dict) -> None:
    rows = []
    for name in names:
        pair, x = (
            [programs[name, each].result() for each in (None, "iree-cpu")],
            sample(models, name),
        )
        expected = np.load(models / f"{name}.io.npz")["output0"]
        for threads in THREADS:
            runners = [each and cpu_peers.on_iree(each, threads) for each in pair]
            before, after = least_milliseconds(runners, x, threads, rounds=3)
            error = np.abs(runners[1](x) - expected).max() / np.abs(expected).max()
            gain = "–" if math.inf in (before, after) else f"{before / after:.2f}×"
            rows.append([f"`{name}`", threads, before, after, gain, f"{error:.0e}"])
    times = ["As exported, ms", "For `iree-cpu`, ms"]
    print_table(["Model on IREE", "Threads", *times, "Speed-up", "Error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("models", type=Path, help="what export_models.py wrote")
    parser.add_argument("--timed", nargs="+", default=TIMED, metavar="NAME")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--on-iree", nargs="+", default=ON_IREE, metavar="NAME")
    options = parser.parse_args()
    models, parts = options.models, options.parts
    # A quantized model's name starts with torchvision's name for its network.
    timed = {name: name.partition("_qdq")[0] for name in options.timed}
    names = sorted(path.name.split(".")[0] for path in models.glob("*.mlirbc*"))
    if missing := {*timed, *options.on_iree}.difference(names):
        parser.error(f"{models} lacks {', '.join(sorted(missing))}")
    builds = [(name, "host") for name in timed if "lowerings" in parts]
    builds += [(x, t) for x in options.on_iree for t in (None, "iree-cpu") if "iree" in parts]
    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            example = pool.submit(run_example, folder) if "gpt" in parts else None
            programs = {each: pool.submit(build_for_iree, models, *each, folder) for each in builds}
            for name in timed if "lowerings" in parts else ():
                programs[name, "stock"] = pool.submit(time_stock_lowering, models, name)
            integer = [x for x in names if re.search("qdq|tflite", x) and "exact" in parts]
            verdicts = {name: pool.submit(compare_with_reference, models, name) for name in integer}
            for network in timed.values() if "speed" in parts else ():
                pool.submit(cpu_peers.write_int8_onnx, network, folder / f"{network}.onnx").result()
        cpu = cpu_with(cpu_features().value or ())
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        step = (cpu.bytes or cpu.words).intrinsic
        print(f"On {model[1] if model else 'an unnamed CPU'}, with `{step}`.\n")
        if "speed" in parts:
            print_speed(models, timed, folder, programs)
        if verdicts:
            others = {
                x: each.result() for x, each in verdicts.items() if each.result() != "bit-equal"
            }
            equal = len(verdicts) - len(others)
            print(
                f"{equal} of {len(verdicts)} quantized models are bit-equal to the reference model."
            )
            print(*(f"`{name}` {verdict}.\n" for name, verdict in others.items()), sep="")
        if "iree" in parts:
            print_iree(models, options.on_iree, programs)
        if example:
            # Its own time is left out: it ran beside the compilers.
            lines = example.result().splitlines()
            print("distilgpt2:", "; ".join(x for x in lines if not x.startswith("decode step")))


if __name__ == "__main__":
    main()
