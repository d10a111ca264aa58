"""What a transpose weighs: its bytes, or a multiple of them that follows a target's cycles.

On a CPU, swapping the operands of a matmul has a price too.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from tosa_py.ir.types import element_bytes, is_float
from tosa_py.passes.transposes.dissolving import Dissolved, Kind
from tosa_py.passes.transposes.rules import MATMUL
from tosa_py.passes.transposes.views import Runs, route

if TYPE_CHECKING:
    from tosa_py.passes.transposes.block_graph import OpNode
    from tosa_py.targets import Target
    from tosa_py.targets.costs import Costs


class Pricing(NamedTuple):
    costs: Costs | None = None
    #: The bytes that the device could copy in the time that it takes to start an op.
    launch: int = 0

    @staticmethod
    def of(target: Target | None) -> Pricing:
        if target is None or "copy" not in target.costs:
            return BYTES
        from tosa_py.targets.costs import Costs

        costs = Costs.of(target)
        return Pricing(costs, min(round(costs.launch / costs.copy), 2**20))

    def padding(self, produced: Runs, read: Runs) -> int:
        """How many copies of its bytes take as long as a transpose between two memory orders."""
        found = self.costs and route(produced, read)
        if not (self.costs and found) or min(found[0], default=0) < 1:
            return 1
        from tosa_py.targets.costs import cheapest_transpose

        cycles, steps = cheapest_transpose(self.costs, *found)
        return max(
            round(
                (cycles - len(steps) * self.costs.launch) / self.costs.copy / math.prod(found[0])
            ),
            1,
        )

    def price(self, size: int, produced: Runs, read: Runs) -> int:
        return size * self.padding(produced, read) + self.launch


BYTES = Pricing()


def swap_charges(dissolved: Dissolved, target: Target | None) -> dict[OpNode, int]:
    """For each matmul, the bytes that a transpose moves in the time that a swap would add."""
    if target is None or target.device != "cpu":
        return {}
    from tosa_py.targets.costs import cpu_matmul

    charges = {}
    for node in dissolved.nodes:
        if node.name == MATMUL and node.rule is not None:
            left, right = node.inputs[:2]
            batch, rows, terms = map(abs, left.info.shape or ())
            columns, element = abs((right.info.shape or ())[2]), left.info.element
            now, swapped = (
                cpu_matmul(
                    *dims,
                    is_packed=dissolved.seen[second].root.kind is not Kind.ORDINARY,
                    is_integer=not is_float(element),
                )
                for dims, second in (
                    ((rows, terms, columns), right),
                    ((columns, terms, rows), left),
                )
            )
            charges[node] = max(round(swapped - now), 0) * batch * element_bytes(element)
    return charges
