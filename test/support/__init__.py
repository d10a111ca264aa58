"""Helpers that the tests share."""

import lzma
import os
import subprocess
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import tosa_py
from support.inspecting import functions, walk
from support.internals import call, difference, parameters, parse, seeded_inputs

ROOT = Path(__file__).parents[2]
#: NAME.mlirbc.xz and NAME.io.npz of real networks, for the tests marked `models`.
MODELS = Path(os.environ.get("TOSA_PY_MODELS", "TOSA_PY_MODELS-is-not-set"))


def transformed(text, pipeline):
    """A new module from `text`, after the passes."""
    module = parse(text)
    tosa_py.run(module, pipeline)
    return module


def op_counts(module):
    return Counter(op.name for op in walk(module.operation))


def inputs_for(module, seed=0, dynamic_size=2):
    return seeded_inputs(parameters(functions(module.operation)[0]), seed, dynamic_size, {})


def results_of(module, inputs, weights=None):
    """What the first function gives on the reference model, honouring `tosa_py.*` attributes."""
    return call(module.operation, functions(module.operation)[0], inputs, weights)


def assert_same_results(before, after, inputs=None, tolerance=0.0):
    """`tolerance` is a fraction of each result's largest value."""
    inputs = inputs_for(before) if inputs is None else inputs
    for expected, actual in zip(results_of(before, inputs), results_of(after, inputs), strict=True):
        apart = difference(expected, actual)
        assert apart.within(tolerance, 0), apart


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
