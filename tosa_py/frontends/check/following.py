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
from tosa_py.evaluate import evaluate_op
from tosa_py.evaluate.numbers import is_integral
from tosa_py.frontends.check.closeness import difference, differing, same_bits
from tosa_py.frontends.source import Traced, node_index
from tosa_py.ir import signature
from tosa_py.ir.constants import Array, float_info
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import block_ops, blocks, operands, producer, results, users
from tosa_py.ir.handles import Op, Value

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
    """One run of a function that has no regions."""

    def __init__(self, function: Op, trace: Mapping[int, Sequence[Traced]], framework: str) -> None:
        self._function, self._trace, self._framework = function, trace, framework
        self._arrays: dict[Value, Array] = {}
        #: The values that hold what the source holds.
        self._agreed: set[Value] = set()
        #: In the order of the ops.
        self._suspects: dict[Value, Fault] = {}
        self._random = np.random.default_rng(0)

    def first_fault(self, inputs: Sequence[Array], expected: Sequence[Array]) -> Fault | None:
        *ops, terminator = block_ops(blocks(self._function)[0])
        self._arrays.update(zip(signature.arguments(self._function), inputs, strict=True))
        self._agreed.update(self._arrays)
        for op in ops:
            node = _node_of(op)
            try:
                arrays = evaluate_op(op, [self._arrays[each] for each in operands(op)])
            except TosaPyError as error:
                fault = Fault(node, f"does not run ({error.diagnostics[0].message})")
                return self._first_behind(operands(op)) or fault
            self._arrays.update(zip(results(op), arrays, strict=True))
            if node is None or not len(op.operands):
                continue
            for value in results(op):
                if any(each == terminator or _node_of(each) != node for each in users(value)):
                    self._compare(value, node)
        for value, right in zip(operands(terminator), expected, strict=True):
            if problem := difference(right, self._arrays[value], self._framework):
                last = None if value in self._agreed else producer(value)
                node = None if last is None else _node_of(last)
                return self._first_behind([value]) or Fault(node, problem)
        return None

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
        behind, shaken = self._behind([value]), dict(self._arrays)
        for each in [each for each in self._arrays if each in behind]:
            op = producer(each)
            assert op is not None
            inputs = [shaken[operand] for operand in operands(op)]
            if all(shaken[operand] is self._arrays[operand] for operand in operands(op)):
                array = self._arrays[each]
            else:
                try:
                    array = evaluate_op(op, inputs)[results(op).index(each)]
                except TosaPyError:
                    return self._arrays[value]
            if op.name in _SUMS and not is_integral(array):
                sizes = [np.abs(each) for each in inputs]
                terms = np.add(*sizes) if op.name == "tosa.sub" else evaluate_op(op, sizes)[0]
                error = float(float_info(array.dtype).eps) * np.nan_to_num(terms, posinf=0)
                noise = error * self._random.standard_normal(array.shape)
                array = np.asarray(array + noise).astype(array.dtype)
            shaken[each] = array
        return shaken[value]

    def _behind(self, values: list[Value]) -> set[Value]:
        """The values, and all that they are computed from since the last agreement."""
        found: set[Value] = set()
        while values:
            value = values.pop()
            if value not in found and value not in self._agreed and (op := producer(value)):
                found.add(value)
                values += operands(op)
        return found

    def _first_behind(self, values: list[Value]) -> Fault | None:
        behind = self._behind(values)
        return next((fault for value, fault in self._suspects.items() if value in behind), None)


def _node_of(op: Op) -> int | None:
    return node_index(position_of(op.location))
