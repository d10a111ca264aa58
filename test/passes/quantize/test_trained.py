"""Trained networks, from their publishers' files to an Ethos-U85, on inputs of their own kind."""

import os
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock

import tosa_py
from support import MODELS, command, results_of
from support.inspecting import arguments, dtype_of, element_of, functions, marks
from support.vela import cycles

pytestmark = pytest.mark.models
# Each model's file, and what `tosa-py-import` needs to know.
IMPORTS = {
    "face": ["face.tflite"],
    "vad": ["vad.onnx", "--shape", "0=1x576", "--shape", "1=2x1x128"],
}
# With default options. None may get worse.
FACE_CYCLES, FACE_DB = 1_091_195, 20.6
VAD_CYCLES, VAD_AGREEMENT = 122_152, 0.986
# Another CPU sums in another order, which can move a scale or tip a choice between methods.
SLACK_CYCLES, SLACK_DB, SLACK_AGREEMENT = 1.03, 1.5, 0.016


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The models and their inputs, made once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    made = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "trained"
    with FileLock(made.with_suffix(".lock")):
        if not (made / "complete").exists():
            script = MODELS.parent / "trained" / "make.py"
            subprocess.run([sys.executable, script, made, *IMPORTS], check=True)
            (made / "complete").touch()
    return made


def imported(folder, name, tmp_path):
    done = command("tosa-py-import", *IMPORTS[name], "-o", tmp_path / "net.mlirbc", cwd=folder)
    assert done.returncode == 0, done.stderr
    return tosa_py.read_module(tmp_path / "net.mlirbc")


def prepared(folder, name, tmp_path):
    module, samples = imported(folder, name, tmp_path), folder / f"{name}.calibration.npz"
    options = {"integer_io": True, "strict": True, "calibration": samples}
    tosa_py.run(module, tosa_py.Prepare(target="ethos-u85", **options))
    return module


def unseen(folder, name, kind):
    """The inputs or the outputs, each with a first axis of samples."""
    with np.load(folder / f"{name}.test.npz") as arrays:
        return [arrays[key] for key in sorted(arrays) if key.startswith(kind)]


def decibels(expected, actual):
    return 10 * np.log10(np.sum(expected**2, dtype=float) / np.sum((expected - actual) ** 2))


def grid(attributes):
    return attributes["tosa_py.scale"].value, attributes["tosa_py.zero_point"].value


@pytest.mark.parametrize("name", IMPORTS)
def test_one_command_imports_it(folder, name, tmp_path):
    inputs, outputs = ([x[-1] for x in unseen(folder, name, kind)] for kind in ("input", "output"))
    results = results_of(imported(folder, name, tmp_path), inputs)
    for expected, actual in zip(outputs, results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-3 * np.abs(expected).max())


def test_face_holds_its_figures(folder, tmp_path):
    module = prepared(folder, "face", tmp_path)
    assert cycles(module, "ethos-u85-256") <= FACE_CYCLES * SLACK_CYCLES
    (images,) = unseen(folder, "face", "input")
    results = zip(*(results_of(module, [each]) for each in images[:24]), strict=True)
    for expected, actual in zip(unseen(folder, "face", "output"), results, strict=True):
        assert decibels(expected[:24], np.stack(actual)) >= FACE_DB - SLACK_DB


def test_vad_holds_its_figures_on_a_recording(folder, tmp_path):
    """The integer state goes back in as it came out, as in firmware."""
    module = prepared(folder, "vad", tmp_path)
    assert cycles(module, "ethos-u85-256") <= VAD_CYCLES * SLACK_CYCLES
    (main,) = functions(module.operation)
    taken, given = marks(main, "arg"), marks(main, "res")
    assert grid(taken[1]) == grid(given[1])

    def integers(index, real):
        (scale, zero_point), dtype = grid(taken[index]), dtypes[index]
        steps = np.rint(real / scale) + zero_point
        return steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

    dtypes = [dtype_of(element_of(each)) for each in arguments(main)]
    frames, states, rates = unseen(folder, "vad", "input")
    step, state, steps = tosa_py.compile(module), integers(1, states[0]), []
    for frame in integers(0, frames):
        probability, state = step(frame, state, np.asarray(rates[0], dtypes[2]))
        steps.append(probability.item())
    scale, zero_point = grid(given[0])
    is_speech = unseen(folder, "vad", "output")[0].ravel() > 0.5
    assert 0.2 < is_speech.mean() < 0.8
    heard = (np.array(steps) - zero_point) * scale > 0.5
    assert np.mean(heard == is_speech) >= VAD_AGREEMENT - SLACK_AGREEMENT
