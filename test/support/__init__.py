"""Helpers that the tests share."""

import contextlib
import lzma
import os
import re
import subprocess
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from mlir import ir

import tosa_py
from support.inspecting import functions, symbol_name, walk
from support.reference import inputs_for as inputs_for
from support.reference import results_of as results_of

ROOT = Path(__file__).parents[2]
#: NAME.mlirbc.xz and NAME.io.npz of real networks, for the tests marked `models`.
MODELS = Path(os.environ.get("TOSA_PY_MODELS", "TOSA_PY_MODELS-is-not-set"))


def parse(text, allow_unregistered=False):
    """The module in a file named test.mlir that holds this text."""
    context = None
    if allow_unregistered:
        context = ir.Context()
        context.allow_unregistered_dialects = True
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("test.mlir").write_bytes(text.encode())
        return tosa_py.read_module("test.mlir", context)


def transformed(text, pipeline):
    """A new module from `text`, after the passes."""
    module = parse(text)
    tosa_py.run(module, pipeline)
    return module


def op_counts(module):
    return Counter(op.name for op in walk(module.operation))


def assert_same_results(before, after, inputs=None, tolerance=0.0, **options):
    """Of the first function. `tolerance` is a fraction of each result's largest value."""
    name = symbol_name(functions(before.operation)[0])
    comparison = tosa_py.compare(
        before, after, function=name, inputs=inputs, samples=1, tolerance=tolerance, **options
    )
    assert comparison, comparison


def assert_no_difference(comparison):
    """For generated modules, in which a result may happen to be constant and get no verdict."""
    results = [line for line in comparison.lines if re.match(r"@\S+ result \d+: ", line)]
    assert results, comparison
    assert all(": largest difference 0 (" in line for line in results), comparison


def command(name, *arguments, **options):
    """Run an installed command, and return the finished process with its output as text."""
    program = Path(sysconfig.get_path("scripts"), name)
    options = {"capture_output": True, "text": True, **options}
    return subprocess.run([program, *map(str, arguments)], **options)


def model_names(pattern="*"):
    """Parameters for a `models` test. Without the folder, one that fails rather than none."""
    names = sorted(path.name.split(".")[0] for path in MODELS.glob(f"{pattern}.mlirbc.xz"))
    return [pytest.param(name, marks=pytest.mark.models) for name in names or ["missing"]]


def load_model(name):
    with tempfile.NamedTemporaryFile(suffix=".mlirbc") as file:
        file.write(lzma.decompress((MODELS / f"{name}.mlirbc.xz").read_bytes()))
        file.flush()
        return tosa_py.read_module(file.name)


def model_io(name):
    """The stored input and the expected output."""
    with np.load(MODELS / f"{name}.io.npz") as arrays:
        return arrays["input0"], arrays["output0"]
