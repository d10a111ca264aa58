"""A function that MLIR cannot lower, on numpy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tosa_py.evaluate import Interpreter
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op, Value
from tosa_py.passes.x86.jit.guards import Guard, find_guards


class Evaluated:
    def __init__(self, function: Op) -> None:
        self._guards: dict[Value, Guard] = {}
        for op, guard in find_guards(function):
            # A value of its own, which is seen only if the op's branch is taken.
            operand = Builder(op).op("tosa.identity", [op.operands[1]], op.operands[1].type)
            op.operands[1], self._guards[operand] = operand, guard
        self._interpreter = Interpreter(function)

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        # A variable may keep an input, and a result may be a view of a variable or a constant.
        found = self._interpreter.run([each.copy() for each in inputs], self._observe)
        return [np.array(each, order="C") for each in found]

    def _observe(self, value: Value, array: Array) -> None:
        if value in self._guards:
            self._guards[value].check(array)
