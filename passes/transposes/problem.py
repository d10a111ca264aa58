"""The choice of axis orders as a plain optimization problem, which knows nothing of MLIR.

Each variable is an op and picks one of its orders; choice 0 leaves it as it is. Each net is a
value, and costs its size once for each distinct memory order that is read but not produced.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tosa_py.passes.transposes.views import Runs, route

FIXED = -1

#: The memory orders met so far; a memory order's id is its index.
MemoryOrders = list[Runs]
#: For each choice of a variable, the id of the memory order that it gives or needs.
Ids = tuple[int, ...]


class End(NamedTuple):
    """A producer or a reader. A FIXED end has one choice."""

    variable: int
    ids: Ids


class Net(NamedTuple):
    bytes: int
    producer: End
    readers: tuple[End, ...]
    #: Memory orders that cost nothing besides the produced one.
    free: frozenset[int] = frozenset()
    #: If False, only the transposes that the value has now are allowed.
    can_copy: bool = True
    is_dynamic: bool = False

    @property
    def variables(self) -> list[int]:
        ends = (self.producer, *self.readers)
        return list(dict.fromkeys(end.variable for end in ends if end.variable != FIXED))


class Cost(NamedTuple):
    """Compares as the planner ranks plans: bytes, then transposes, then ops changed."""

    bytes: float
    transposes: int
    changed: int


@dataclass
class Problem:
    #: The number of choices of each variable.
    sizes: dict[int, int] = field(default_factory=dict)
    nets: list[Net] = field(default_factory=list)
    #: Bytes that a variable costs unless it stays as it is.
    penalties: dict[int, int] = field(default_factory=dict)
    memory_orders: MemoryOrders = field(default_factory=list)

    def can_convert(self, net: Net, produced: int, read: int) -> bool:
        """Whether one transpose may turn the produced memory order into the one that is read."""
        if net.can_copy:
            return route(self.memory_orders[produced], self.memory_orders[read]) is not None
        return produced == net.producer.ids[0] and any(read == end.ids[0] for end in net.readers)

    def cost(self, choices: Mapping[int, int], nets: Iterable[Net] | None = None) -> Cost:
        """A variable that `choices` lacks stays as it is. Forbidden plans cost infinity."""
        total: float = sum(size for each, size in self.penalties.items() if choices.get(each))
        transposes = 0
        for net in self.nets if nets is None else nets:
            produced = net.producer.ids[choices.get(net.producer.variable, 0)]
            for read in {ids[choices.get(variable, 0)] for variable, ids in net.readers}:
                if read != produced and read not in net.free:
                    total += net.bytes if self.can_convert(net, produced, read) else math.inf
                    transposes += 1
        return Cost(total, transposes, sum(map(bool, choices.values())))

    def weights(self) -> tuple[float, float]:
        """What a byte and a transpose weigh, in changed ops, for one sum to rank like Cost."""
        transpose = len(self.sizes) + 1
        most_transposes = sum(len(net.readers) for net in self.nets) + 1
        unit = math.gcd(*(net.bytes for net in self.nets), *self.penalties.values()) or 1
        return transpose * most_transposes / unit, transpose

    def parts(self) -> list[Problem]:
        """The independent problems; nets without variables are in none."""
        nets_of: dict[int, list[int]] = {}
        variables = [net.variables for net in self.nets]
        for index, members in enumerate(variables):
            for variable in members:
                nets_of.setdefault(variable, []).append(index)
        parts = []
        taken: set[int] = set()
        while nets_of:
            part = Problem(memory_orders=self.memory_orders)
            pending = [nets_of.popitem()]
            while pending:
                variable, nets = pending.pop()
                part.sizes[variable] = self.sizes[variable]
                if variable in self.penalties:
                    part.penalties[variable] = self.penalties[variable]
                for index in nets:
                    if index not in taken:
                        taken.add(index)
                        part.nets.append(self.nets[index])
                        pending += [(v, nets_of.pop(v)) for v in variables[index] if v in nets_of]
            parts.append(part)
        return parts

    def restricted(self, kept: Mapping[int, Sequence[int]]) -> Problem:
        """The problem in which choice i of a variable is the old choice `kept[variable][i]`."""

        def narrow(end: End) -> End:
            choices = kept.get(end.variable, (0,))
            return End(end.variable, tuple([end.ids[choice] for choice in choices]))

        nets = [
            net._replace(producer=narrow(net.producer), readers=tuple(map(narrow, net.readers)))
            for net in self.nets
        ]
        sizes = {variable: len(kept[variable]) for variable in self.sizes}
        return Problem(sizes, nets, self.penalties, self.memory_orders)
