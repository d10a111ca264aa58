"""Vela's cycle estimates for quantized models, with and without the transpose pass.

    python benchmarks/vela_cycles.py MODEL.mlirbc[.xz] ...

It needs the `vela` extra. The status is 1 if a model does not run wholly on the NPU.
"""

import argparse
import sys
import warnings
from pathlib import Path

import tosa_py
from tosa_py.io.arm_tools import serialize
from tosa_py.vela.driver import run_vela
from tosa_py.vela.program import read_program


def pipelines(target: str) -> dict[str, list[object]]:
    options = {"integer_io": True, "strict": True}
    return {
        "No transpose pass": [tosa_py.QdqToInteger(**options), tosa_py.Legalize(target), "cse"],
        "`--tosa-prepare`": [tosa_py.Prepare(target, **options)],
        "With an NHWC input": [tosa_py.Prepare(target, permute_signature=True, **options)],
    }


def cycles(flatbuffer: bytes, accelerator: str) -> int:
    """It is an error unless the NPU runs all of the network."""
    compiled = run_vela(flatbuffer, tosa_py.Board(accelerator))
    read_program(compiled.tflite)
    return round(compiled.estimates["cycles_total"])


def cycles_after(model: Path, passes: list[object], accelerator: str) -> int:
    module = tosa_py.read_module(model)
    with warnings.catch_warnings(action="ignore"):
        tosa_py.run(module, passes)
    return cycles(serialize(module.operation), accelerator)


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
            found = [cycles_after(model, x, options.accelerator_config) for x in columns.values()]
        except tosa_py.TosaPyError as error:
            print(f"{model}: {error}", file=sys.stderr)
            status = 1
        else:
            cells = " | ".join(f"{each:,}" for each in found)
            print(f"| `{model.name.partition('.')[0]}` | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
