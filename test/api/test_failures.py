"""What `run` does with warnings, and with a module whose pipeline fails."""

import warnings
from dataclasses import dataclass

import pytest

import tosa_py
from support import parse, transformed

CALLING = """
func.func private @twice(%x: tensor<2xi64>) -> tensor<2xi64> {
  %0 = tosa.add %x, %x : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  return %0 : tensor<2xi64>
}
func.func @main(%x: tensor<2xi64> {my.note}) -> tensor<2xi64> {
  %0 = call @twice(%x) : (tensor<2xi64>) -> tensor<2xi64> loc("net.py":3:0)
  return %0 : tensor<2xi64>
}
"""
NARROW = "tosa-legalize{target=tosa-1.0}"


@dataclass(frozen=True)
class Failing(tosa_py.Pass):
    name = "failing"
    is_interrupt: bool = tosa_py.option(False, "Fail as a Ctrl-C does.")

    def apply(self, root, report):
        raise KeyboardInterrupt if self.is_interrupt else tosa_py.TosaPyError("no")


def printed(module):
    return module.operation.get_asm(enable_debug_info=True)


@pytest.mark.parametrize("error", [tosa_py.TosaPyError, KeyboardInterrupt])
def test_a_failure_undoes_the_earlier_passes(error):
    module = parse(CALLING)
    before, main = printed(module), module.body.operations[1]
    pipeline = ["inline", NARROW, "tosa-adaptive-qdq{target=generic}"]
    with pytest.raises(error):
        tosa_py.run(module, [*pipeline, Failing(error is KeyboardInterrupt)])
    assert printed(module) == before
    with pytest.warns(tosa_py.TosaPyWarning):
        tosa_py.run(module, pipeline)
        assert printed(module) == printed(transformed(CALLING, pipeline)) != before
    assert str(main.attributes["function_type"]) == "(tensor<2xi32>) -> tensor<2xi32>"


def test_a_failure_on_one_function_undoes_it():
    module = parse(CALLING)
    before = printed(module)
    with pytest.raises(tosa_py.TosaPyError):
        tosa_py.run(module.body.operations[0], [NARROW, Failing()])
    assert printed(module) == before


def test_a_warning_is_issued_once_and_stands_in_the_report():
    with pytest.warns(tosa_py.TosaPyWarning, match="test.mlir:6:1: the type of @main") as caught:
        (report,) = tosa_py.run(parse(CALLING), NARROW).reports
    assert [each.message.diagnostic for each in caught] == report.messages
    assert caught[0].filename == __file__


def test_a_warning_that_is_made_an_error_undoes_the_run():
    module = parse(CALLING)
    with warnings.catch_warnings(action="error"), pytest.raises(tosa_py.TosaPyWarning):
        tosa_py.run(module, NARROW)
    assert printed(module) == printed(parse(CALLING))
