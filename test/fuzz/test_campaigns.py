"""Samples of the campaigns, the cases that once failed, and proof that the checks can fail."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from mlir import ir

import tosa_py
from fuzz import compiled
from fuzz.graphs import hazard_module, random_module
from fuzz.graphs.compiled import whole_module
from fuzz.graphs.shuffles import shuffled_network
from fuzz.graphs.waste import SHAPES, shape_module
from fuzz.graphs.writer import Writer
from fuzz.parsers import TARGETS, mutations
from fuzz.pipelines import OPTIONS
from fuzz.properties import Case, check
from fuzz.shrinking import shrink
from suites.onnx_backend import CAUGHT, CRASH, RIGHT, WRONG, plan, verdicts
from tosa_py import TosaPyError
from tosa_py.ir.graph import walk
from tosa_py.legality.conformance import SIGNATURES
from tosa_py.passes.cpu import elementwise
from tosa_py.pipeline import registry
from tosa_py.pipeline.options import options_of
from tosa_py.runtime import memory

# The passes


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


def test_shuffled_networks_keep_their_results():
    texts = [hazard_module(Writer(seed), shuffled_network) for seed in range(30)]
    fold = "tosa-simplify{only=fold-shuffle fast-math=true}"
    tally, faults = check([Case(text, (fold,)) for text in texts])
    assert {seed: str(fault) for seed, fault in faults.items()} == {}
    assert tally["run"] >= 15, tally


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


def test_each_shape_of_waste_keeps_its_results():
    keys = [(name, fits, seed) for name in SHAPES for fits in (True, False) for seed in range(3)]
    cases = [Case(shape_module(*key), ("tosa-simplify{fast-math=true}",)) for key in keys]
    tally, faults = check(cases)
    assert {keys[index]: str(fault) for index, fault in faults.items()} == {}
    assert tally["run"] == tally["changed by tosa-simplify"] >= 3 * len(SHAPES)


# The JIT


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_seeded_graphs_on_the_jit(first):
    tally, faults = compiled.check([compiled.seeded(seed) for seed in range(first, first + 50)])
    assert {first + index: str(fault) for index, fault in faults.items()} == {}
    assert tally["run as machine code"] >= 44, tally
    assert tally["compared with the reference model"] >= 15, tally


def test_graphs_for_the_jit_have_every_op():
    text = "".join(map(whole_module, range(1000)))
    assert [name for name in SIGNATURES if f'"{name}"' not in text] == []


def test_the_check_finds_buffers_that_overlap(monkeypatch):
    types = "(tensor<2x3xi32>) -> tensor<2x1xi32>"
    text = f"""func.func @main(%x: tensor<2x3xi32>) -> (tensor<2x1xi32>, tensor<2x1xi32>) {{
      %0 = tosa.reduce_sum %x {{axis = 1 : i32}} : {types}
      %1 = tosa.reduce_max %x {{axis = 1 : i32}} : {types}
      return %0, %1 : tensor<2x1xi32>, tensor<2x1xi32> }}"""
    assert not compiled.check([Case(text, ())])[1]
    monkeypatch.setattr(memory, "_first_gap", lambda taken, size: 0)
    assert (
        compiled.check([Case(text, ())])[1][0].kind
        == "results differ from those of the reference model"
    )


def test_rounding_does_not_excuse_a_small_error(monkeypatch):
    text = """func.func @main(%x: tensor<9xf32>) -> tensor<9xf32> {
      %0 = tosa.exp %x : (tensor<9xf32>) -> tensor<9xf32>
      %1 = tosa.abs %0 : (tensor<9xf32>) -> tensor<9xf32>
      return %1 : tensor<9xf32> }"""
    assert not compiled.check([Case(text, ())])[1]
    rules = elementwise.RULES
    monkeypatch.setitem(rules, "tosa.abs", lambda at, x: at.code.same("arith.mulf", x, 1.00001))
    assert (
        compiled.check([Case(text, ())])[1][0].kind
        == "results differ from those of the reference model"
    )


def test_the_jit_is_not_blamed_for_the_reference_models_tanh():
    text = """func.func @main(%x: tensor<4000xf32>) -> tensor<4000xf32> {
      %0 = tosa.tanh %x : (tensor<4000xf32>) -> tensor<4000xf32>
      return %0 : tensor<4000xf32> }"""
    tally, faults = compiled.check([Case(text, ())])
    assert (tally["compared with the reference model"], faults) == (1, {})
    # The allowance for that would hide the same loss in the JIT.
    x = np.geomspace(1e-30, 10, 4000, dtype=np.float32)
    found = tosa_py.compile(ir.Module.parse(text, ir.Context()))(x)
    np.testing.assert_array_max_ulp(found, np.tanh(x.astype(float)).astype(np.float32), 4)


# The parsers


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_samples_are_read_or_refused(name):
    target, outcomes = TARGETS[name], set()
    count = 60 if name in ("resources", "bytecode") else 300  # these start a process for each
    for data in [*target.corpus(), *mutations(target, seed=0, count=count)]:
        try:
            target.parse(data)
            outcomes.add("read")
        except TosaPyError:
            outcomes.add("refused")
        except Exception as error:
            raise AssertionError(data) from error
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("pipeline", b"f\xff.x(cse)"),
        ("pipeline", b"func.\xff(cse)"),
        ("expectations", b"expected-error-re {{{{a{9999999999}b}}}}"),
        ("expectations", b"expected-error-re {{{{" + b"(" * 3000 + b"}}}}"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_inputs_that_once_crashed_are_refused(name, data):
    with pytest.raises(TosaPyError):
        TARGETS[name].parse(data)


# The ONNX importer, on ONNX's backend tests and variants of them


def test_a_sample_of_the_backend_suite():
    found = list(verdicts(random.Random(0).sample(plan(each=1), 60)))
    assert [row for row in found if row[1] in (WRONG, CRASH, CAUGHT)] == []
    assert sum(outcome == RIGHT for _, outcome, _ in found) >= 35
