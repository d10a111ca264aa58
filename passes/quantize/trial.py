"""Judge the module that a plan would give the user, on a copy."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.check.boundary import call_each
from tosa_py.errors import TosaPyError
from tosa_py.evaluate import Interpreter
from tosa_py.io.weight_arguments import choose_function
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import copy_of
from tosa_py.ir.handles import Op
from tosa_py.passes.quantize.accuracy import Accuracy, Judge
from tosa_py.passes.quantize.pairs import Plan, write
from tosa_py.passes.quantize.placement import Placement
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.pipeline.runner import run_step
from tosa_py.pipeline.steps import resolve


def try_out(
    root: Op, placement: Placement, later: Sequence[Pass | str], judge: Judge, plan: Plan
) -> Accuracy | TosaPyError | None:
    """The error is that of a `later` pass. None if those make an op that nothing here can run."""
    module, name = copy_of(root), signature.symbol_name(placement.function)
    function = choose_function(module, name)
    write(plan, placement, function)
    # The samples fit the signature as it is now, whatever it once was.
    signature.set_signature_attributes(function, "arg_attrs", [])
    signature.set_signature_attributes(function, "res_attrs", [])
    try:
        for step in resolve(later, module.name, module.context):
            run_step(
                step,
                module,
                Report(step.name, wants_remarks=False, wants_statistics=False),
                verify=False,
            )
    except TosaPyError as error:
        return error
    function = choose_function(module, name)
    try:
        interpreter = Interpreter(function)
    except TosaPyError:
        return None

    def run(inputs: Sequence[Array]) -> list[Array]:
        return call_each(module, function, [inputs], None, lambda *x: [interpreter.run(x[2][0])])[0]

    return judge.accuracy(run)
