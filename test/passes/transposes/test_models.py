"""Both passes on real networks, against what peers leave of their transposes."""

import csv

import numpy as np
import pytest

import tosa_py
from support import MODELS, inputs_for, load_model, model_names, parse, results_of
from support.inspecting import traffic

REDUCE, MINIMIZE = "tosa-reduce-transposes", "tosa-minimize-transposes"
# These repeat ResNet-50's blocks, and would take the reference model a minute.
TOO_DEEP_TO_RUN = ("resnet101", "resnet152")


def minimized(name, pipeline):
    module = load_model(name)
    tosa_py.run(module, pipeline)
    return module


def assert_equal_results(original, *modules):
    inputs = inputs_for(original)
    expected = results_of(original, inputs)
    for module in modules:
        for one, other in zip(expected, results_of(module, inputs), strict=True):
            np.testing.assert_array_equal(other, one, strict=True)


@pytest.mark.parametrize("name", model_names())
def test_model(name):
    with (MODELS / "transposes.csv").open() as table:
        peers = next((row for row in csv.DictReader(table) if row["model"] == name), None)
    original, reduced, smallest = (
        load_model(name),
        minimized(name, REDUCE),
        minimized(name, MINIMIZE),
    )
    given, left, least = (traffic(each) for each in (original, reduced, smallest))
    assert least.bytes <= left.bytes <= given.bytes
    if peers is not None:
        assert left.transposes <= int(peers["mlir_inlined_count"])
        assert left.bytes <= int(peers["mlir_inlined_bytes"])
        assert least.bytes <= int(peers["bound_bytes"])
        if peers["bound_count"] == "1":
            assert left.transposes == 1
            free = minimized(name, f"{MINIMIZE}{{permute-signature}}")
            assert traffic(free).transposes == 0
    again = tosa_py.run(smallest, MINIMIZE).statistics[MINIMIZE]
    assert (again["bytes-after"], again["transposes-after"]) == least
    if name not in TOO_DEEP_TO_RUN:
        assert_equal_results(original, smallest, *[reduced] * (left != given))


@pytest.mark.models
@pytest.mark.parametrize("pipeline", [REDUCE, MINIMIZE])
def test_hard_cases(pipeline):
    cases = sorted((MODELS.parent / "cases").glob("*.mlir"))
    assert cases
    for case in cases:
        text = case.read_text()
        module = parse(text)
        tosa_py.run(module, pipeline)
        if pipeline == MINIMIZE:
            at_best = int(text.partition("transposes left at best:")[2].split()[0])
            assert traffic(module).transposes <= at_best, case.name
        # The reference model takes no i4 transpose, and no tensor without data.
        if "xi4>" not in text and "__elided__" not in text:
            assert_equal_results(parse(text), module)
