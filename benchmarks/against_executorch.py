"""Take networks from PyTorch to an Ethos-U with tosa-py and with ExecuTorch, and compare them.

    python benchmarks/against_executorch.py [NAME ...]

It needs the `export` and `vela` extras. ExecuTorch gets an environment of its own. The status is 1
if tosa-py misses on a network: it fails, takes more cycles than ExecuTorch does with the whole
network on the NPU, or is more than 1 dB less accurate.
"""

import argparse
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import tosa_py
from npu_networks import NETWORKS, seeded
from tables import write_rows
from tosa_py.check.boundary import call_each
from tosa_py.check.reference_model import run_samples
from tosa_py.ir.graph import functions
from vela_cycles import cycles

REQUIREMENTS = ("executorch[ethos-u]==1.5.1", "torch==2.13.0")
CALIBRATION, UNSEEN = 8, 4
ALLOWED_DB = 1.0


class Case(NamedTuple):
    network: torch.nn.Module
    calibration: torch.Tensor
    unseen: np.ndarray
    #: For each output of the network, its values on the unseen samples.
    expected: list[np.ndarray]


class Outcome(NamedTuple):
    coverage: str
    cycles: int = 0
    decibels: float = -np.inf
    seconds: float = 0.0

    def cells(self) -> list[str]:
        figures = [str(self.cycles), f"{self.decibels:.1f}", f"{self.seconds:.1f}"]
        return [self.coverage, *(figures if self.cycles else [""] * 3)]


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def by_output(runs: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.stack(each) for each in zip(*runs, strict=True)]


@torch.no_grad()
def make_case(name: str) -> Case:
    network, samples = seeded(name, CALIBRATION + UNSEEN)
    unseen = samples[CALIBRATION:]
    runs = [[y.numpy() for y in torch.utils._pytree.tree_leaves(network(x))] for x in unseen]
    return Case(network, samples[:CALIBRATION], unseen.numpy(), by_output(runs))


def decibels(expected: list[np.ndarray], actual: list[np.ndarray]) -> float:
    """The signal-to-noise ratio of the worst output."""
    pairs = zip(expected, actual, strict=True)
    return min(10 * np.log10(np.square(y).sum() / np.square(y - z).sum()) for y, z in pairs)


def ours(case: Case, accelerator: str) -> Outcome:
    target = accelerator.rpartition("-")[0]
    with tempfile.TemporaryDirectory() as folder:
        start = cpu_seconds()
        module = tosa_py.from_torch(case.network, case.calibration[0])
        options = {"calibration": case.calibration, "integer_io": True, "strict": True}
        tosa_py.run(module, tosa_py.Prepare(target=target, **options))
        tosa_py.write_module(module, Path(folder, "net.tosa"))
        estimate = cycles(Path(folder, "net.tosa").read_bytes(), accelerator)
        seconds = cpu_seconds() - start
    main = functions(module.operation)[0]
    runs = call_each(module.operation, main, [[x] for x in case.unseen], None, run_samples)
    return Outcome("all", estimate, decibels(case.expected, by_output(runs)), seconds)


def folder_for(name: str, case: Case, accelerator: str, cache: Path) -> Path:
    """Where ExecuTorch's results for exactly this network and these samples are, or will be."""
    digest = hashlib.sha256(repr(case.network).encode())
    for tensor in (*case.network.parameters(), case.calibration):
        digest.update(tensor.detach().numpy().tobytes())
    folder = cache / f"{name}-{accelerator}-{digest.hexdigest()[:8]}"
    if not (folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        start = cpu_seconds()
        program = torch.export.export(case.network, (case.calibration[0].clone(),))
        (folder / "export_seconds").write_text(str(cpu_seconds() - start))
        torch.export.save(program, folder / "network.pt2")
        np.savez(folder / "samples.npz", calibration=case.calibration.numpy(), unseen=case.unseen)
    return folder


def run_executorch(folders: list[Path], accelerator: str, environment: Path) -> None:
    python = environment / "bin" / "python"
    if not any(environment.glob("lib/*/site-packages/executorch")):
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    flow = Path(__file__).with_name("executorch_flow.py")
    subprocess.run([python, "-I", flow, accelerator, *folders], check=True, stdout=sys.stderr)


def on_reference_model(flatbuffer: Path, boundary: dict, inputs: np.ndarray) -> list[np.ndarray]:
    if boundary["input"]:
        scale, zero_point = boundary["input"]
        inputs = np.clip(np.rint(inputs / scale) + zero_point, -128, 127)
    module = tosa_py.read_module(flatbuffer)
    steps = by_output(run_samples(module.operation, "main", [[x] for x in inputs]))
    return [(steps[i].astype(float) - zero) * scale for i, scale, zero in boundary["outputs"]]


def theirs(folder: Path, case: Case, accelerator: str) -> Outcome:
    measured = folder / "outcome.json"
    if measured.exists():
        return Outcome(*json.loads(measured.read_text()))
    result = json.loads((folder / "result.json").read_text())
    if "error" in result:
        raise tosa_py.TosaPyError(result["error"])
    pieces = sorted(folder.glob("output*.tosa"))
    if result["boundary"]:
        coverage, outputs = "all", on_reference_model(pieces[0], result["boundary"], case.unseen)
    else:
        coverage = f"{sum(result['on_cpu'].values())} ops on the CPU"
        outputs = list(np.load(folder / "simulated.npz").values())
    outcome = Outcome(
        coverage,
        sum(cycles(piece.read_bytes(), accelerator) for piece in pieces),
        float(decibels(case.expected, outputs)),
        result["seconds"] + float((folder / "export_seconds").read_text()),
    )
    measured.write_text(json.dumps(outcome))
    return outcome


def attempt(label: str, flow, *arguments) -> Outcome:
    try:
        return flow(*arguments)
    except tosa_py.TosaPyError as error:
        print(f"{label}: {str(error)[:2000]}", file=sys.stderr)
        return Outcome("fails")


def misses(our: Outcome, their: Outcome) -> list[str]:
    if not our.cycles:
        return ["coverage"]
    is_slower = their.coverage == "all" and our.cycles > their.cycles
    return ["cycles"] * is_slower + ["accuracy"] * (not our.decibels >= their.decibels - ALLOWED_DB)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="name", help=f"any of {', '.join(NETWORKS)}")
    parser.add_argument("--accelerator-config", default="ethos-u85-256")
    parser.add_argument("--environment", type=Path, help="ExecuTorch's; made if it is not there")
    parser.add_argument("--cache", type=Path, help="keep ExecuTorch's results here, and reuse them")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in NETWORKS]:
        parser.error(f"no network named {', '.join(unknown)}; choose from {', '.join(NETWORKS)}")
    accelerator, status, ratios = options.accelerator_config, 0, []
    cases = {name: make_case(name) for name in options.names or NETWORKS}
    # PyTorch's first export in a process takes seconds longer, which is neither tool's doing.
    torch.export.export(torch.nn.Linear(1, 1), (torch.ones(1),)).run_decompositions()
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        folders = {name: folder_for(name, case, accelerator, cache) for name, case in cases.items()}
        if pending := [each for each in folders.values() if not (each / "result.json").exists()]:
            run_executorch(pending, accelerator, options.environment or Path(scratch, "venv"))
        figures = ("on_npu", "cycles", "snr_db", "cpu_seconds")
        headings = (f"{tool}_{each}" for each in figures for tool in ("tosa_py", "executorch"))
        write_rows([["network", *headings, "misses"]])
        for name, case in cases.items():
            our = attempt(f"{name}, tosa-py", ours, case, accelerator)
            their = attempt(f"{name}, ExecuTorch", theirs, folders[name], case, accelerator)
            cells = (cell for pair in zip(our.cells(), their.cells(), strict=True) for cell in pair)
            write_rows([[name, *cells, " ".join(misses(our, their))]])
            status |= bool(misses(our, their))
            if our.coverage == their.coverage == "all":
                ratios.append(our.cycles / their.cycles)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"On {len(ratios)} wholly on the NPU: {mean:.2f} of the cycles", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
