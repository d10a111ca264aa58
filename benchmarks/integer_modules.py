"""Quantize a module as a user does, run the integer module, and measure its error."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tosa_py
from measuring import TOSA_PY_OPT, Command, Usage, run_once
from tosa_py.check.boundary import call_each
from tosa_py.evaluate import Interpreter
from tosa_py.io.weight_arguments import choose_function

Sample = Sequence[np.ndarray]
Run = Callable[[Sample], list[np.ndarray]]


def usage_of(command: Command) -> Usage:
    """A command that fails does not end the benchmark."""
    try:
        return run_once(command)
    except SystemExit as failure:
        raise tosa_py.TosaPyError(str(failure)) from None


def prepare(export: Path, calibration: Path, target: str, options: str = "") -> tuple[Any, Usage]:
    """The module from `--tosa-prepare`, and what that took in a process of its own."""
    fixed = f'target={target} integer-io=true calibration="{calibration.resolve()}"'
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "integer.mlirbc")
        flags = [f"--tosa-prepare={fixed} {options}", "--emit-bytecode", "-o", output]
        usage = usage_of([TOSA_PY_OPT, export.resolve(), *flags])
        return tosa_py.read_module(output), usage


def runner(module: Any) -> Run:
    """It takes and returns what the float network does."""
    function = choose_function(module.operation, None)
    interpreter = Interpreter(function)

    def interpret(_module: Any, _name: str, samples: Sequence[Sample]) -> list[list[np.ndarray]]:
        return [interpreter.run(each) for each in samples]

    return lambda sample: call_each(module.operation, function, [sample], None, interpret)[0]


def run_in_order(run: Run, samples: Iterable[Sample], state: Mapping[int, int]) -> list[np.ndarray]:
    """Each result, stacked over the samples. `state` maps an argument to the result it takes."""
    runs: list[list[np.ndarray]] = []
    for sample in samples:
        fed_back = {argument: runs[-1][result] for argument, result in state.items() if runs}
        runs.append(run([fed_back.get(index, x) for index, x in enumerate(sample)]))
    return [np.stack(each) for each in zip(*runs, strict=True)]


def decibels(expected: np.ndarray, actual: np.ndarray) -> float:
    """The signal-to-noise ratio."""
    signal = expected.astype(np.float64)
    noise = np.square(signal - actual.reshape(signal.shape)).sum()
    return float(10 * np.log10(np.square(signal).sum() / noise)) if noise else np.inf
