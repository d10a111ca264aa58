"""An imported function, prepared once for plain runs and for runs in step with its source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tosa_py.evaluate.ops import prepare_op
from tosa_py.frontends.source import node_index
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import block_ops, blocks, operands, results
from tosa_py.ir.handles import Op, Value


class PreparedOp(NamedTuple):
    name: str
    node: int | None
    run: Callable[[Sequence[Array]], list[Array]]
    operands: list[Value]
    results: list[Value]


class Program:
    """For a function that has no regions. Raises `TosaPyError` for an op that cannot run."""

    def __init__(self, function: Op, folds_constants: bool = True) -> None:
        self.function = function
        *ops, terminator = block_ops(blocks(function)[0])
        self.arguments, self.returned = signature.arguments(function), operands(terminator)
        self.steps = [
            PreparedOp(
                op.name,
                node_index(position_of(op.location)),
                prepare_op(op),
                operands(op),
                results(op),
            )
            for op in ops
        ]
        self.producers = {value: step for step in self.steps for value in step.results}
        self.uses = Counter(value for step in self.steps for value in step.operands)
        self.uses.update(self.returned)
        #: The values that another node reads, or that are returned.
        self.leaving = set(self.returned) | {
            value
            for step in self.steps
            for value in step.operands
            if value in self.producers and self.producers[value].node != step.node
        }
        self.varying_values = set(self.arguments)
        self._varying: list[PreparedOp] = []
        self._constants: dict[Value, Array] = {}
        uses = self.uses.copy()
        for step in self.steps:
            if folds_constants and self.varying_values.isdisjoint(step.operands):
                _advance(step, self._constants, uses)
            else:
                self._varying.append(step)
                self.varying_values.update(step.results)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        arrays, uses = self.start(inputs), self.uses.copy()
        for step in self._varying:
            _advance(step, arrays, uses)
        return [arrays[value] for value in self.returned]

    def start(self, inputs: Sequence[Array]) -> dict[Value, Array]:
        return self._constants | dict(zip(self.arguments, inputs, strict=True))


def _advance(step: PreparedOp, arrays: dict[Value, Array], uses: Counter[Value]) -> None:
    found = step.run([arrays[value] for value in step.operands])
    arrays.update(zip(step.results, found, strict=True))
    for value in step.operands:
        uses[value] -= 1
        if not uses[value]:
            del arrays[value]
