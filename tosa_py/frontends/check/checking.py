"""Run an imported module and its source on the same inputs, and refuse it if they differ."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
from tosa_py.evaluate.numbers import is_integral
from tosa_py.evaluate.ops import dtype_of
from tosa_py.frontends.check.closeness import difference
from tosa_py.frontends.check.following import Fault, Follower
from tosa_py.frontends.check.inputs import seeded_inputs
from tosa_py.frontends.check.program import Program
from tosa_py.frontends.source import Rejected, Source, node_index
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Op
from tosa_py.ir.types import byte_size

# A module whose tensors hold more than this runs on few sets of inputs, to keep the import quick.
_LARGE_BYTES, _RUNS_IF_LARGE = 32 << 20, 2


def check_import(module: Op, source: Source) -> None:
    """Raise an error that names the first node that differs. Call it before `relocate`."""
    (function,) = functions(module)
    try:
        with np.errstate(all="ignore"):
            program = Program(function)
    except TosaPyError as error:
        first = error.diagnostics[0]
        fault = Fault(node_index(first.position), f"does not run ({first.message})")
        raise _refusal(source, fault, "any inputs") from None
    is_large = sum(map(byte_size, program.producers)) > _LARGE_BYTES
    examples = [] if source.examples is None else [("example", source.examples)]
    seeded = seeded_inputs(function, source.examples, wide_first=is_large)
    runs, reasons = 0, []
    for kind, inputs in itertools.chain(examples, seeded):
        try:
            with np.errstate(all="ignore"):
                expected = source.run(inputs)
                agrees = _agrees(program, source, inputs, expected)
                found = (
                    None if agrees else _fault(program, source, inputs, expected, kind != "example")
                )
        except Rejected as reason:
            reasons.append(reason)
            continue
        if found is not None:
            described = "the example inputs" if kind == "example" else f"seeded inputs ({kind})"
            raise _refusal(source, found, described)
        runs += 1 if agrees else 2
        if is_large and runs >= _RUNS_IF_LARGE:
            break
    if not runs:
        message = (
            f"this import is not checked, since {source.framework} ran the model on none of the "
            f"inputs that were tried ({reasons[0]})"
        )
        warnings.warn(TosaPyWarning(Diagnostic("warning", message, source.position)), stacklevel=3)


def _signless(program: Program, inputs: Sequence[Array]) -> list[Array]:
    pairs = zip(inputs, program.arguments, strict=True)
    return [array.astype(dtype_of(argument), copy=False) for array, argument in pairs]


def _agrees(
    program: Program, source: Source, inputs: Sequence[Array], expected: Sequence[Array]
) -> bool:
    try:
        found = program.run(_signless(program, inputs))
    except TosaPyError:
        return False  # The follower meets the same error, and finds its cause.
    return len(found) == len(expected) and not any(
        difference(*pair, source.framework) for pair in zip(expected, found, strict=True)
    )


def _fault(
    program: Program,
    source: Source,
    inputs: Sequence[Array],
    expected: Sequence[Array],
    is_seeded: bool,
) -> Fault | None:
    """For results that differ. None if that is only rounding that has added up."""
    if (count := len(program.returned)) != len(expected):
        return Fault(None, f"has {count} results where {source.framework} has {len(expected)}")
    trace = source.trace(inputs)
    signless = _signless(program, inputs)
    fault = Follower(program, trace, source.framework).first_fault(signless, expected)
    if fault is not None:
        # The fault, or a tie, may lie among the nodes that compute weights.
        whole = Program(program.function, folds_constants=False)
        fault = Follower(whole, trace, source.framework).first_fault(signless, expected)
    if is_seeded and fault is not None and fault.node is not None:
        earlier = (each.array for node in trace if node < fault.node for each in trace[node])
        if any(not is_integral(array) and np.isnan(array).any() for array in earlier):
            # Frameworks do not agree with themselves on what a maximum or a sign makes of NaN.
            raise Rejected("the model computes NaN from them")
    return fault


def _refusal(source: Source, fault: Fault, inputs: str) -> TosaPyError:
    if fault.node is None:
        what, position = "the imported module", source.position
    else:
        kind, position = source.nodes[fault.node]
        what = f"the import of this {kind}"
    return TosaPyError(
        f"on {inputs}, {what} {fault.problem}; write this step with other ops, or skip the check "
        "with check=False (--no-check) if the difference cannot matter",
        position,
    )
