"""Ops that torch-mlir's own conversion gets wrong or refuses, against results worked out here."""

import runpy
import sys
from pathlib import Path
from subprocess import run

import numpy as np
import pytest

import tosa_py
from support import ROOT


@pytest.mark.parametrize("family", ["integers", "reductions", "floats", "stores", "windows"])
def test_results(family):
    values = runpy.run_path(str(Path(__file__).parent / "Inputs/torch_values.py"))
    functions, inputs, expected = zip(*values["FAMILIES"][family](), strict=True)
    model = values["Each"](functions)
    module = tosa_py.from_torch(model, inputs, check=False)
    tosa_py.run(module, tosa_py.Prepare(target="host"))
    found = tosa_py.compile(module)(*(x.numpy() for each in inputs for x in each))
    for index, (ours, theirs, right) in enumerate(
        zip(found, model(*inputs), expected, strict=True)
    ):
        right, where = np.array(right, theirs.numpy().dtype), f"case {index}"
        if theirs.is_floating_point():
            np.testing.assert_allclose(ours, right, rtol=3e-6, err_msg=where, strict=True)
        else:
            np.testing.assert_array_equal(ours, right, where, strict=True)


def test_an_index_past_an_inner_axis_does_not_reach_the_next_row():
    values = runpy.run_path(str(Path(__file__).parent / "Inputs/torch_values.py"))
    x, first = values["torch"].rand(3, 4), values["torch"].tensor([0])
    for function in (
        lambda x, at: x.gather(1, at[None]),
        lambda x, at: x[first, at],
        lambda x, at: x.index_put((first, at), x[2, 2]),
        lambda x, at: x.index_add(1, at, x[:, :1]),
    ):
        model = values["Each"]([function])
        compiled = tosa_py.compile(tosa_py.from_torch(model, ((x, first),)))
        with pytest.raises(tosa_py.TosaPyError, match="out of range"):
            compiled(x.numpy(), np.array([4]))


def test_a_sample_of_pytorchs_own_cases():
    suite = [sys.executable, ROOT / "test/suites/pytorch.py", "--entries=10", "--seed=1"]
    done = run(suite, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.splitlines()[-1].split()[0]) >= 40, done.stdout
