"""A quick sample of the campaign, the cases that once failed, and proof that the check can fail."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import tosa_py
from fuzz.graphs import random_module
from fuzz.pipelines import OPTIONS
from fuzz.properties import Case, check
from fuzz.shrinking import shrink
from tosa_py.ir.graph import walk
from tosa_py.legality.conformance import SIGNATURES
from tosa_py.pipeline import registry
from tosa_py.pipeline.options import options_of

SAVED = sorted(Path(__file__).with_name("Inputs").glob("*.mlir"))


@pytest.mark.parametrize("first", range(0, 150, 25))
def test_seeded_graphs(first):
    tally, faults = check([Case.seeded(seed) for seed in range(first, first + 25)])
    assert {first + index: str(fault) for index, fault in faults.items()} == {}
    assert tally["run"] >= 10, tally


def test_cases_that_once_failed():
    tally, faults = check([Case.load(path) for path in SAVED])
    assert {SAVED[index].name: str(fault) for index, fault in faults.items()} == {}
    assert tally["verified"] == len(SAVED) > 0


def test_graphs_have_every_op_type_and_rank():
    text = "".join(map(random_module, range(1000)))
    others = "const const_shape identity custom cond_if while_loop variable_read variable_write"
    wanted = {*SIGNATURES, *(f"tosa.{name}" for name in others.split()), "func.call", "quant.qcast"}
    assert wanted - set(re.findall(r'"(\w+\.\w+)"\(', text)) == set()
    types = set(re.findall(r"tensor<((?:[\d?]+x)*)(\w+)>", text))
    elements = "i1 i4 i8 i16 i32 i48 i64 f8E4M3FN f8E5M2 f16 bf16 f32 f64"
    assert {element for _, element in types} >= set(elements.split())
    assert {dims.count("x") for dims, _ in types} == set(range(7))
    assert any("?" in dims for dims, _ in types)


def test_pipelines_have_every_pass_and_option():
    built_in = {name: set(options_of(registry.find_pass(name))) for name in registry.BUILT_IN}
    assert {name: set(options) for name, options in OPTIONS.items()} == built_in


@dataclass(frozen=True)
class SwapOperands(tosa_py.Pass):
    """Wrong for `sub`. With `always`, a second run undoes the first."""

    name = "swap-operands"
    always: bool = tosa_py.option(False, "Also where that was done before.")

    def apply(self, root, report):
        for op in walk(root):
            if op.name == "tosa.sub" and (self.always or "swapped" not in op.attributes):
                op.operands[0], op.operands[1] = op.operands[1], op.operands[0]
                op.attributes["swapped"] = root.regions[0].blocks[0].operations[0].name


@pytest.fixture
def subtraction(monkeypatch):
    monkeypatch.setitem(registry._registered, SwapOperands.name, SwapOperands)
    return """func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
      %0 = tosa.tanh %x : (tensor<3xf32>) -> tensor<3xf32>
      %1 = tosa.sub %0, %y : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
      %2 = tosa.exp %1 : (tensor<3xf32>) -> tensor<3xf32>
      return %2 : tensor<3xf32>
    }"""


def test_each_fault_is_laid_to_its_own_case(subtraction):
    steps = ("tosa-minimize-transposes", "swap-operands", "swap-operands{always}")
    _, faults = check([Case.seeded(0), *(Case(subtraction, (step,)) for step in steps)])
    kinds = {index: fault.kind for index, fault in faults.items()}
    assert kinds == {2: "results differ", 3: "a second run of swapoperands changes it"}


def test_shrinking_leaves_only_the_cause(subtraction):
    case = Case(subtraction, ("tosa-reduce-transposes", "swap-operands"))
    small, fault = shrink(check, case, check([case])[1][0])
    assert (small.pipeline, fault.kind) == (("swap-operands",), "results differ")
    assert re.findall(r"tosa\.\w+", small.text) == ["tosa.sub"]
