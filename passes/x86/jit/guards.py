"""Operands whose values can leave an op without a result: indices and divisors.

Machine code cannot raise. It computes something harmless and keeps the operand, which is checked
before any result is handed out.
"""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.errors import Position, TosaPyError
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import static_shape_of


class Guard(NamedTuple):
    """For the second operand of an op."""

    name: str
    position: Position | None
    #: The number of rows that it indexes; None for a divisor.
    rows: int | None

    def check(self, operand: Array) -> None:
        numbers = distinct(operand)
        if self.rows is None:
            if not numbers.all():
                raise TosaPyError(f"{self.name} divides by 0", self.position)
            return
        for index in (numbers.min(initial=0), numbers.max(initial=0)):
            if not 0 <= index < self.rows:
                message = f"index {index} is out of range: {self.name} takes 0 to {self.rows - 1}"
                raise TosaPyError(message, self.position)


def find_guards(function: Op) -> list[tuple[Op, Guard]]:
    """Where a shape is dynamic the evaluator runs the op, and checks the indices itself."""
    found = []
    for op in walk(function):
        if op.name == "tosa.intdiv":
            found.append((op, Guard(op.name, position_of(op.location), None)))
        elif op.name in ("tosa.gather", "tosa.scatter") and (
            shape := static_shape_of(op.operands[0])
        ):
            found.append((op, Guard(op.name, position_of(op.location), shape[1])))
    return found
