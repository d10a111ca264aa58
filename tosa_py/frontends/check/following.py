"""Run a module in step with its source, to tell a wrong node from rounding that has added up.

Rounding alone can change a result a lot: it flips a quantize or an argmax, and the layers behind
amplify that. So each value that leaves a node, and agrees with what the source computed there, is
replaced by the source's own. Rounding then cannot add up, but a fault still reaches the results.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.evaluate.numbers import is_integral
from tosa_py.frontends.check.closeness import difference, differing, same_bits
from tosa_py.frontends.check.program import Program
from tosa_py.frontends.source import Traced
from tosa_py.ir.constants import Array, float_info
from tosa_py.ir.handles import Value

#: The terms of these ops can cancel, so their error goes by the terms and not by the result.
_SUMS = {
    *("tosa.add", "tosa.sub", "tosa.reduce_sum", "tosa.avg_pool2d", "tosa.matmul"),
    *("tosa.conv2d", "tosa.conv3d", "tosa.depthwise_conv2d", "tosa.transpose_conv2d"),
}
# With these, a right element is blamed less than once in a million.
_TRIALS, _MARGIN = 4, 16
# Rounding down in place of to the nearest moves half the elements.
_MOST_TIES = 1 / 3


class Fault(NamedTuple):
    node: int | None
    problem: str


class Follower:
    """One run of a program."""

    def __init__(
        self, program: Program, trace: Mapping[int, Sequence[Traced]], framework: str
    ) -> None:
        self._program, self._trace, self._framework = program, trace, framework
        self._arrays: dict[Value, Array] = {}
        #: The values that hold what the source holds, or that need no input.
        self._settled: set[Value] = set()
        #: How many operands hold each value, of ops that may yet run, or run again.
        self._holds = program.uses.copy()
        #: In the order of the ops.
        self._suspects: dict[Value, Fault] = {}
        self._agreed: set[Value] = set()
        self._random = np.random.default_rng(0)

    def first_fault(self, inputs: Sequence[Array], expected: Sequence[Array]) -> Fault | None:
        program = self._program
        self._arrays = program.start(inputs)
        self._settled.update(self._arrays)
        self._agreed.update(program.arguments)
        for step in program.steps:
            if step.results[0] in program.varying_values:
                try:
                    found = step.run([self._arrays[each] for each in step.operands])
                except TosaPyError as error:
                    fault = Fault(step.node, f"does not run ({error.diagnostics[0].message})")
                    return self._first_behind(step.operands) or fault
                self._arrays.update(zip(step.results, found, strict=True))
            if not step.operands or step.node is None:
                continue
            for value in step.results:
                if value in program.leaving and value in self._arrays:
                    self._compare(value, step.node)
        for value, right in zip(program.returned, expected, strict=True):
            if problem := difference(right, self._arrays[value], self._framework):
                last = None if value in self._agreed else program.producers[value].node
                return self._first_behind([value]) or Fault(last, problem)
        return None

    def _settle(self, value: Value) -> None:
        """`value` will not be computed again, so free what is kept only for that."""
        pending = [value]
        while pending:
            if (value := pending.pop()) not in self._settled:
                self._settled.add(value)
                step = self._program.producers[value]
                for operand in step.operands if self._settled.issuperset(step.results) else ():
                    self._holds[operand] -= 1
                    if not self._holds[operand]:
                        del self._arrays[operand]
                        pending.append(operand)

    def _compare(self, value: Value, node: int) -> None:
        found = self._arrays[value]
        # Reshapes have been merged, so only the number of elements is sure to be the node's.
        alike = [
            (same_bits(array, found).reshape(found.shape), step, error)
            for array, step, error in self._trace.get(node, ())
            if array.size == found.size and same_bits(array, found).dtype == found.dtype
        ]
        if not alike:
            return
        for slack in self._slacks(value):
            for right, step, error in alike:
                wrong = differing(right, found, slack + error)
                is_tie = step and wrong.sum() <= _MOST_TIES * wrong.size + 2
                if not (differing(right, found, slack + step) if is_tie else wrong).any():
                    self._arrays[value] = right
                    self._agreed.add(value)
                    self._settle(value)
                    return
        shown = min(
            (each.array for each in self._trace[node] if each.array.size == found.size),
            key=lambda each: (
                (same_bits(found, each).dtype, found.shape) != (each.dtype, each.shape)
            ),
        )
        if problem := difference(shown, found.reshape(shown.shape), self._framework):
            self._suspects[value] = Fault(node, problem)

    def _slacks(self, value: Value) -> Iterator[Array]:
        """None at first; then as far as the rounding of sums can move the value."""
        yield np.zeros(())
        found = self._arrays[value]
        if not is_integral(found):
            trials = [self._shaken(value).astype(np.float64) - found for _ in range(_TRIALS)]
            yield _MARGIN * np.nan_to_num(np.abs(trials), posinf=0).max(axis=0)

    def _shaken(self, value: Value) -> Array:
        """`value` again, with a random error as large as one rounding in each sum of floats."""
        behind, shaken = self._behind([value], self._settled), dict(self._arrays)
        for each in [each for each in self._arrays if each in behind]:
            step, array = self._program.producers[each], self._arrays[each]
            inputs = [shaken[operand] for operand in step.operands]
            if any(shaken[operand] is not self._arrays[operand] for operand in step.operands):
                try:
                    array = step.run(inputs)[step.results.index(each)]
                except TosaPyError:
                    return self._arrays[value]
            if step.name in _SUMS and not is_integral(array):
                sizes = [np.abs(each) for each in inputs]
                terms = np.add(*sizes) if step.name == "tosa.sub" else step.run(sizes)[0]
                error = float(float_info(array.dtype).eps) * np.nan_to_num(terms, posinf=0)
                noise = error * self._random.standard_normal(array.shape)
                array = np.asarray(array + noise).astype(array.dtype)
            shaken[each] = array
        return shaken[value]

    def _behind(self, values: list[Value], ends: set[Value]) -> set[Value]:
        """The values, and all that they are computed from, back to the ends."""
        found, pending = set[Value](), list(values)
        while pending:
            if (value := pending.pop()) not in found and value not in ends:
                found.add(value)
                pending += self._program.producers[value].operands
        return found

    def _first_behind(self, values: list[Value]) -> Fault | None:
        behind = self._behind(values, self._agreed)
        return next((fault for value, fault in self._suspects.items() if value in behind), None)
