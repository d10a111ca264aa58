"""Vela's cycle estimates for quantized models, with and without the transpose pass.

    python benchmarks/vela_cycles.py MODEL.mlirbc[.xz] ...

It needs the `vela` extra. The status is 1 if a model does not run wholly on the NPU.
"""

import argparse
import csv
import lzma
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))


class NotOnNpuError(Exception):
    pass


def pipelines(target: str) -> dict[str, list[str]]:
    return {
        "No transpose pass": [
            "--tosa-qdq-to-integer=integer-io strict",
            f"--tosa-legalize=target={target}",
            "--cse",
        ],
        "`--tosa-prepare`": [f"--tosa-prepare=target={target} integer-io strict"],
        "With an NHWC input": [
            f"--tosa-prepare=target={target} integer-io strict permute-signature"
        ],
    }


def run(program: str, *arguments: object) -> str:
    done = subprocess.run([SCRIPTS / program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise NotOnNpuError(f"{program} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def cycles(model: Path, flags: list[str], accelerator: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if model.suffix == ".xz":
            packed, model = model, folder / model.stem
            model.write_bytes(lzma.decompress(packed.read_bytes()))
        run("tosa-py-opt", model, *flags, "--emit-tosa", "-o", folder / "m.tosa")
        options = ("--accelerator-config", accelerator, "--output-dir", folder)
        printed = run("vela", folder / "m.tosa", *options)
        if not re.search(r"NPU operators = \d+ \(100\.0%\)", printed):
            raise NotOnNpuError(f"some ops are not on the NPU:\n{printed}")
        with next(folder.glob("m_summary_*.csv")).open() as summary:
            return round(float(next(csv.DictReader(summary))["cycles_total"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--target", default="ethos-u85")
    parser.add_argument("--accelerator-config", default="ethos-u85-256")
    options = parser.parse_args()
    columns = pipelines(options.target)
    print("| Model |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    status = 0
    for model in options.models:
        try:
            found = [cycles(model, each, options.accelerator_config) for each in columns.values()]
        except (NotOnNpuError, OSError, lzma.LZMAError) as error:
            print(f"{model}: {error}", file=sys.stderr)
            status = 1
        else:
            cells = " | ".join(f"{each:,}" for each in found)
            print(f"| `{model.name.partition('.')[0]}` | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
