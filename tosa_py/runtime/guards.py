"""Operands whose values can leave an op without a result: indices and divisors.

Machine code cannot raise. It computes something harmless and keeps the operand, which is checked
before any result is handed out.
"""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.analysis.constants import Constants
from tosa_py.errors import Position, TosaPyError
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op
from tosa_py.ir.outlining import set_returned
from tosa_py.ir.signature import returned
from tosa_py.passes.cpu.tensors import dims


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


def return_guarded_operands(function: Op) -> list[Guard]:
    """A guard for each result that the function gains, before its own. Shapes must be static."""
    guards, kept, constants = [], [], Constants()
    for op in walk(function):
        if op.name not in ("tosa.gather", "tosa.scatter", "tosa.intdiv"):
            continue
        rows = None if op.name == "tosa.intdiv" else dims(op.operands[0])[1]
        guard = Guard(op.name, position_of(op.location), rows)
        if (numbers := constants.array(op.operands[1])) is not None:
            guard.check(numbers)
        else:
            guards.append(guard)
            kept.append(op.operands[1])
    set_returned(function, [*kept, *returned(function)])
    return guards
