"""Quantize trained edge networks with tosa-py and with a peer, and compare accuracy and cycles.

    python benchmarks/edge_networks.py FOLDER [--only NAME ...] [--variants VARIANT ...] [-o CSV]

For each network of `NETWORKS` below, FOLDER holds three files:

    NAME.onnx or NAME.tflite   the float model, as published
    NAME.calibration.npz       input0, input1, ...
    NAME.test.npz              other inputs, and the float model's output0, output1, ...

The first axis of each array counts samples. Those of `vad` are a recording's frames, in order.

It needs the `onnx`, `tflite` and `vela` extras. The peer of an ONNX model is ONNX Runtime, whose
files Vela does not read. That of a TFLite model is ai-edge-quantizer, which gets an environment of
its own. tosa-py prepares a module for each board; where that fails, it tries `partition=true`.

    snr_db, median_snr_db   of the worst result on the first 24 test samples: over all of them
                            at once, and the median of each sample's ratio
    agreement               the share of all test samples on which it decides as float does
    seconds ... mebibytes   of the process that quantizes
    cycles, on_cpu          Vela's estimate for the NPU's part, and the ops outside that part
    simulator               whether the command stream gives the module's bits on 8 test samples

Columns without a prefix are for an ethos-u85-256. The status is 1 if tosa-py's default fails or is
less accurate than the peer, by agreement or else by `snr_db`, or if the simulator is not equal.
"""

import argparse
import subprocess
import sys
import tempfile
import venv
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tosa_py
from integer_modules import Run, Sample, decibels, prepare, run_in_order, runner, usage_of
from measuring import Usage
from onnx_runtime_flow import onnx_runner
from tables import write_rows
from tflite_files import cpu_ops, tflite_runner
from tosa_py.check.boundary import call_each
from tosa_py.check.runners import Simulating
from tosa_py.io.arm_tools import serialize
from tosa_py.ir import signature
from tosa_py.ir.graph import copy_of, functions, walk
from tosa_py.tools.opt.emitting import extract_function
from tosa_py.vela.driver import run_vela

REQUIREMENT = "ai-edge-quantizer==0.10.0"
JUDGED, SIMULATED = 24, 8
VARIANTS = ("default", "goal", "16-bits", "peer")
#: By the prefix of their columns.
BOARDS = {
    "": tosa_py.Board("ethos-u85-256"),
    "u55_": tosa_py.Board("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram"),
}
_PER_BOARD = ("options", "snr_db", "median_snr_db", "agreement", "cycles", "on_cpu", "simulator")
COLUMNS = ("network", "quantizer", *_PER_BOARD, *Usage._fields, *(f"u55_{x}" for x in _PER_BOARD))
_DIGITS = {"agreement": 3, "cycles": 0, "mebibytes": 0}
Figures = dict[str, Any]


class Network(NamedTuple):
    #: The `min-snr` of the variant `goal`.
    goal: int | None = None
    #: For every variant.
    options: str = ""
    #: What an application concludes from the first result.
    decision: Callable[[np.ndarray], np.ndarray] | None = None
    #: Argument -> the result of the call before that it takes.
    state: Mapping[int, int] = {}


NETWORKS = {
    "face": Network(goal=25),  # MediaPipe's BlazeFace, short range
    "palm": Network(goal=25),  # MediaPipe's palm detector, lite
    "ocr_direction": Network(goal=35),  # PaddleOCR's direction classifier
    "ocr_reader": Network(goal=22),  # PP-OCRv4's recognizer
    "vad": Network(decision=lambda x: x > 0.5, state={1: 1}),  # Silero's voice detector
    "magika": Network(decision=lambda x: x.argmax(-1)),  # Google's classifier of file types
    "mel": Network(options="min-snr=20 partition=true"),  # openWakeWord's spectrogram
}


class Case(NamedTuple):
    network: Network
    model: Path
    calibration: Path
    samples: list[Sample]
    expected: list[np.ndarray]


def read_case(folder: Path, name: str) -> Case:
    model, calibration = folder / f"{name}.tflite", folder / f"{name}.calibration.npz"
    with np.load(folder / f"{name}.test.npz") as arrays:
        inputs, outputs = (
            [arrays[f"{kind}{i}"] for i in range(sum(x.startswith(kind) for x in arrays))]
            for kind in ("input", "output")
        )
    count = None if NETWORKS[name].decision else JUDGED
    samples = list(zip(*inputs, strict=True))[:count]
    model = model if model.exists() else model.with_suffix(".onnx")
    return Case(NETWORKS[name], model, calibration, samples, outputs)


def accuracy(case: Case, run: Run) -> Figures:
    results = run_in_order(run, case.samples, case.network.state)
    pairs = [(y[:JUDGED], z[:JUDGED]) for y, z in zip(case.expected, results, strict=True)]
    figures = {
        "snr_db": min(decibels(*pair) for pair in pairs),
        "median_snr_db": min(np.median(list(map(decibels, *pair))) for pair in pairs),
    }
    if decide := case.network.decision:
        figures["agreement"] = np.mean(decide(case.expected[0]) == decide(results[0]))
    return figures


def listed(ops: Counter[str]) -> str:
    return "; ".join(f"{count} {name}" for name, count in sorted(ops.items())) or "none"


def simulated(module: Any, board: tosa_py.Board, samples: list[Sample]) -> str:
    expected = list(map(runner(module), samples))
    (main,) = functions(module.operation)
    runs = call_each(module.operation, main, samples, None, Simulating(board))
    pairs = zip(runs, expected, strict=True)
    return "equal" if all(all(map(np.array_equal, *pair)) for pair in pairs) else "DIFFERENT"


def piece_cycles(module: Any, name: str, board: tosa_py.Board) -> float:
    copy = copy_of(module.operation)
    signature.set_symbol_name(extract_function(copy, name), "main")
    return run_vela(serialize(copy), board).estimates["cycles_total"]


def on_board(module: Any, board: tosa_py.Board, samples: list[Sample]) -> Figures:
    main, *pieces = functions(module.operation)
    on_cpu = Counter[str]()
    if signature.HOST in main.attributes:
        on_cpu.update(op.name for op in walk(main) if len(op.operands) and "func." not in op.name)
    names = map(signature.symbol_name, pieces if signature.HOST in main.attributes else [main])
    cycles = sum(piece_cycles(module, name, board) for name in names)
    if on_cpu:
        return {"cycles": cycles, "on_cpu": listed(on_cpu)}
    if pieces:
        tosa_py.run(module, "inline{default-pipeline=''}")
    return {"cycles": cycles, "on_cpu": "none", "simulator": simulated(module, board, samples)}


def complain(case: Case, error: Exception) -> None:
    print(f"{case.model.stem}: {error}", file=sys.stderr, flush=True)


def ours(case: Case, export: Path, board: tosa_py.Board, options: str) -> Figures:
    target, figures = board.chip.rpartition("-")[0], {"options": options}
    try:
        module, usage = prepare(export, case.calibration, target, options)
    except tosa_py.TosaPyError as error:
        complain(case, error)
        if "partition=true" in options:
            return figures | {"snr_db": "fails"}
        return ours(case, export, board, f"{options} partition=true".strip())
    figures |= usage._asdict() | accuracy(case, runner(module))
    try:
        return figures | on_board(module, board, case.samples[:SIMULATED])
    except tosa_py.TosaPyError as error:
        complain(case, error)
        return figures | {"simulator": "fails"}


def edge_quantizer_python(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not any(environment.glob("lib/*/site-packages/ai_edge_quantizer")):
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", REQUIREMENT], check=True)
    return python


def theirs(case: Case, boards: list[str], environment: Path, scratch: Path) -> Figures:
    quantized, is_onnx = scratch / case.model.name, case.model.suffix == ".onnx"
    python = sys.executable if is_onnx else edge_quantizer_python(environment)
    flow = "onnx_runtime_flow.py" if is_onnx else "edge_quantizer_flow.py"
    figures = {"quantizer": "ONNX Runtime" if is_onnx else "ai-edge-quantizer"}
    files = Path(__file__).resolve().with_name(flow), case.model, case.calibration, quantized
    try:
        figures |= usage_of([python, "-I", *files])._asdict()
        figures |= accuracy(case, (onnx_runner if is_onnx else tflite_runner)(quantized))
        for prefix in () if is_onnx else boards:
            compiled = run_vela(quantized.read_bytes(), BOARDS[prefix])
            figures[f"{prefix}cycles"] = compiled.estimates["cycles_total"]
            figures[f"{prefix}on_cpu"] = listed(cpu_ops(compiled.tflite))
    except Exception as error:  # ONNX Runtime's errors have no other base in common
        complain(case, error)
    return {"snr_db": "fails"} | figures


def rows_of(case: Case, flags: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, Figures]]:
    boards, network = [""] if flags.no_u55 else list(BOARDS), case.network
    options = {"default": "", "16-bits": "activation-bits=16"}
    if network.goal:
        options["goal"] = f"min-snr={network.goal}"
    importer = tosa_py.from_onnx if case.model.suffix == ".onnx" else tosa_py.from_tflite
    export, shapes = scratch / "float.mlirbc", dict(enumerate(x.shape for x in case.samples[0]))
    tosa_py.write_module(importer(case.model, shapes=shapes), export)
    for variant in flags.variants:
        if variant == "peer":
            yield variant, theirs(case, boards, flags.environment, scratch)
        elif variant in options:
            row, words = {"quantizer": "tosa-py"}, f"{network.options} {options[variant]}".strip()
            for prefix in boards:
                figures = ours(case, export, BOARDS[prefix], words)
                row |= {prefix + key: value for key, value in figures.items()}
            yield variant, row


def cell(column: str, value: Any) -> str:
    digits = _DIGITS.get(column.removeprefix("u55_"), 1)
    return value if isinstance(value, str) else f"{value:.{digits}f}"


def misses(rows: dict[str, Figures]) -> Iterator[str]:
    def score(row: Figures) -> float:
        return -np.inf if row["snr_db"] == "fails" else row.get("agreement", row["snr_db"])

    if "default" in rows and score(rows["default"]) == -np.inf:
        yield "tosa-py's default fails"
    elif {"default", "peer"} <= rows.keys() and score(rows["default"]) < score(rows["peer"]):
        yield f"tosa-py's default is less accurate than {rows['peer']['quantizer']}"
    for variant, row in rows.items():
        for prefix, board in BOARDS.items():
            if row.get(f"{prefix}simulator", "equal") != "equal":
                yield f"the variant {variant} does not run right on a simulated {board.chip}"


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=absolute)
    parser.add_argument("--only", nargs="+", choices=list(NETWORKS), default=list(NETWORKS))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--no-u55", action="store_true", help="leave the U55's columns empty")
    parser.add_argument("--environment", type=absolute, help="ai-edge-quantizer's; made if missing")
    parser.add_argument("-o", "--output", type=Path, help="write the rows to this file too")
    flags = parser.parse_args()
    for name in flags.only:
        for suffixes in (("onnx", "tflite"), ("calibration.npz",), ("test.npz",)):
            files = [f"{name}.{each}" for each in suffixes]
            if not any((flags.folder / each).is_file() for each in files):
                parser.error(f"{flags.folder} has no {' or '.join(files)}")
    return flags


def absolute(path: str) -> Path:
    return Path(path).absolute()


def main() -> int:
    flags, status = parse_flags(), 0
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        flags.environment = flags.environment or scratch / "venv"
        files = [
            sys.stdout,
            *([stack.enter_context(flags.output.open("w"))] if flags.output else ()),
        ]

        def write(cells: list[object]) -> None:
            for file in files:
                write_rows([cells], file)

        write(list(COLUMNS))
        for name in flags.only:
            rows = {}
            for variant, row in rows_of(read_case(flags.folder, name), flags, scratch):
                rows[variant] = row | {"network": name}
                write([cell(each, rows[variant].get(each, "")) for each in COLUMNS])
            for miss in misses(rows):
                print(f"{name}: {miss}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
