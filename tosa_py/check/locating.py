"""Find the first op at which a chip departs from the reference model.

Vela fuses ops, so no single operation of its stream need stand for one. The function is cut short
instead: the op to blame is the one that turns a right beginning into a wrong one.
"""

from __future__ import annotations

import bisect

import numpy as np

from tosa_py.check.reference_model import run_samples
from tosa_py.check.runners import Samples, Simulating
from tosa_py.errors import TosaPyError
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import (
    block_ops,
    blocks,
    copy_of,
    erase_dead,
    functions,
    operands,
    results,
    users,
)
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.outlining import set_returned
from tosa_py.ir.types import element_of
from tosa_py.vela.simulator.faults import StreamFault


def first_wrong_op(module: Op, chip: Simulating) -> Op | None:
    """None if the chip's last run, of the module's one function, gave what its TOSA gives."""
    (function,) = functions(module)
    name, samples = signature.symbol_name(function), chip.samples
    if chip.results is not None and _agree(run_samples(module, name, samples), chip.results):
        return None
    ops = _steps(function)
    # Vela cannot return i48, so the op that reads one stays with it.
    ends = [at for at, op in enumerate(ops) if "i48" not in map(element_of, results(op))]
    if not ends:
        return function

    def is_wrong(end: int) -> bool:
        return _is_wrong(_cut_after(module, end), name, Simulating(chip.board), samples)

    return ops[ends[bisect.bisect_left(ends[:-1], True, key=is_wrong)]]


def _agree(expected: list[list[Array]], found: list[list[Array]]) -> bool:
    pairs = zip(expected, found, strict=True)
    return all(all(map(np.array_equal, one, other)) for one, other in pairs)


def _is_wrong(module: Op, name: str, chip: Simulating, samples: Samples) -> bool:
    try:
        return not _agree(run_samples(module, name, samples), chip(module, name, samples))
    except TosaPyError as error:
        return isinstance(error, StreamFault)


def _steps(function: Op) -> list[Op]:
    """The ops that depend on an argument."""
    reached: set[Value] = set(signature.arguments(function))
    steps = []
    for op in block_ops(blocks(function)[0])[:-1]:
        if not reached.isdisjoint(operands(op)):
            reached.update(results(op))
            steps.append(op)
    return steps


def _cut_after(module: Op, end: int) -> Op:
    """A copy that returns all that the later ops would read."""
    copy = copy_of(module)
    (function,) = functions(copy)
    kept = _steps(function)[: end + 1]
    inside = set(kept)
    live = [
        value
        for op in kept
        for value in results(op)
        if not inside.issuperset(users(value)) and element_of(value) != "i48"
    ]
    set_returned(function, live)
    erase_dead(block_ops(blocks(function)[0]))
    signature.set_signature_attributes(function, "res_attrs", [])
    return copy
