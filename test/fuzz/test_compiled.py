"""A quick sample of the campaign for the JIT, and proof that its check can fail."""

import pytest

from fuzz.compiled import check, seeded
from fuzz.graphs.compiled import whole_module
from fuzz.properties import Case
from tosa_py.legality.conformance import SIGNATURES
from tosa_py.passes.cpu import elementwise
from tosa_py.runtime import memory


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_seeded_graphs(first):
    tally, faults = check([seeded(seed) for seed in range(first, first + 50)])
    assert {first + index: str(fault) for index, fault in faults.items()} == {}
    assert tally["run as machine code"] >= 44, tally
    assert tally["compared with the reference model"] >= 15, tally


def test_graphs_have_every_op():
    text = "".join(map(whole_module, range(1000)))
    assert [name for name in SIGNATURES if f'"{name}"' not in text] == []


def test_it_finds_buffers_that_overlap(monkeypatch):
    types = "(tensor<2x3xi32>) -> tensor<2x1xi32>"
    text = f"""func.func @main(%x: tensor<2x3xi32>) -> (tensor<2x1xi32>, tensor<2x1xi32>) {{
      %0 = tosa.reduce_sum %x {{axis = 1 : i32}} : {types}
      %1 = tosa.reduce_max %x {{axis = 1 : i32}} : {types}
      return %0, %1 : tensor<2x1xi32>, tensor<2x1xi32> }}"""
    assert not check([Case(text, ())])[1]
    monkeypatch.setattr(memory, "_first_gap", lambda taken, size: 0)
    assert check([Case(text, ())])[1][0].kind == "results differ from those of the reference model"


def test_rounding_does_not_excuse_a_small_error(monkeypatch):
    text = """func.func @main(%x: tensor<9xf32>) -> tensor<9xf32> {
      %0 = tosa.exp %x : (tensor<9xf32>) -> tensor<9xf32>
      %1 = tosa.abs %0 : (tensor<9xf32>) -> tensor<9xf32>
      return %1 : tensor<9xf32> }"""
    assert not check([Case(text, ())])[1]
    rules = elementwise.RULES
    monkeypatch.setitem(rules, "tosa.abs", lambda at, x: at.code.same("arith.mulf", x, 1.00001))
    assert check([Case(text, ())])[1][0].kind == "results differ from those of the reference model"
