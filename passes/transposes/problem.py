"""The choice of axis orders as a plain optimization problem, which knows nothing of MLIR.

Each variable is an op and picks one of its orders; choice 0 leaves it as it is. Each net is a
value, and costs its size once for each distinct memory order that is read but not produced.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from tosa_py.passes.transposes.pricing import BYTES, Pricing
from tosa_py.passes.transposes.views import Runs, can_route

FIXED = -1
#: The id of every memory order that a relaxed problem leaves out.
ANY_OTHER = -1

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
    #: If the value does not take every transpose: the (produced, read) pairs that it may have.
    existing: Container[tuple[int, int]] | None = None
    #: With a dynamic dim: its bytes at each of several real sizes.
    trial_bytes: tuple[int, ...] = ()

    def at_trial(self, trial: int) -> Net:
        return self._replace(bytes=self.trial_bytes[trial]) if self.trial_bytes else self

    @property
    def variables(self) -> list[int]:
        ends = (self.producer, *self.readers)
        return list(dict.fromkeys(end.variable for end in ends if end.variable != FIXED))


class Cost(NamedTuple):
    """Compares as the planner ranks plans: bytes, then transposes, then ops changed."""

    bytes: float
    transposes: int
    changed: int


class Quality(IntEnum):
    LIMITED = 0  # the work limit was reached
    PLAUSIBLE = 1  # optimal over the orders that some neighbour offers or asks for
    OPTIMAL = 2


class Solution(NamedTuple):
    choices: dict[int, int]
    quality: Quality


@dataclass
class Problem:
    #: The number of choices of each variable.
    sizes: dict[int, int] = field(default_factory=dict)
    nets: list[Net] = field(default_factory=list)
    #: Bytes that a variable costs unless it stays as it is.
    penalties: dict[int, int] = field(default_factory=dict)
    memory_orders: MemoryOrders = field(default_factory=list)
    pricing: Pricing = BYTES

    def padding(self, produced: int, read: int) -> int:
        """How many times a net's bytes the transpose between these memory orders costs."""
        if self.pricing.costs is None or ANY_OTHER in (produced, read):
            return 1
        return self.pricing.padding(self.memory_orders[produced], self.memory_orders[read])

    def can_convert(self, net: Net, produced: int, read: int) -> bool:
        """Whether one transpose may turn the produced memory order into the one that is read."""
        if ANY_OTHER in (produced, read):
            return True
        if net.existing is None:
            return can_route(self.memory_orders[produced], self.memory_orders[read])
        return (produced, read) in net.existing

    def cost(self, choices: Mapping[int, int]) -> Cost:
        """A variable that `choices` lacks stays as it is. Forbidden plans cost infinity."""
        total: float = sum(size for each, size in self.penalties.items() if choices.get(each))
        transposes = 0
        for net in self.nets:
            produced = net.producer.ids[choices.get(net.producer.variable, 0)]
            for read in {ids[choices.get(variable, 0)] for variable, ids in net.readers}:
                if read != produced and read not in net.free:
                    price = net.bytes * self.padding(produced, read) + self.pricing.launch
                    total += price if self.can_convert(net, produced, read) else math.inf
                    transposes += 1
        return Cost(total, transposes, sum(map(bool, choices.values())))

    def weights(self) -> tuple[float, float]:
        """What a byte and a transpose weigh, in changed ops, for one sum to rank like Cost."""
        transpose = len(self.sizes) + 1
        most_transposes = sum(len(net.readers) for net in self.nets) + 1
        sizes = (*(net.bytes for net in self.nets), *self.penalties.values(), self.pricing.launch)
        unit = math.gcd(*sizes) or 1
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
            part = Problem(memory_orders=self.memory_orders, pricing=self.pricing)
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

    def trials(self) -> list[Problem]:
        """The same problem at each real size of its dynamic dims, smallest first."""
        count = max(len(net.trial_bytes) for net in self.nets)
        return [
            replace(self, nets=[net.at_trial(trial) for net in self.nets]) for trial in range(count)
        ]

    def with_nets(self, nets: list[Net], charged: Iterable[int]) -> Problem:
        """The problem over these nets alone, with the penalties of the `charged` variables."""
        sizes = {variable: self.sizes[variable] for net in nets for variable in net.variables}
        penalties = {each: self.penalties[each] for each in charged if each in self.penalties}
        return Problem(sizes, nets, penalties, self.memory_orders, self.pricing)

    def restricted(self, kept: Mapping[int, Sequence[int]], *, relaxed: bool = False) -> Problem:
        """The problem in which choice i of a variable is the old choice `kept[variable][i]`.

        If `relaxed`, one more choice stands for all the others, and all such choices agree. Where
        no other choice agrees with a kept one, that optimum is a lower bound for this problem.
        """
        extra = {each: relaxed and len(kept[each]) < size for each, size in self.sizes.items()}

        def narrow(end: End) -> End:
            ids = [end.ids[choice] for choice in kept.get(end.variable, (0,))]
            return End(end.variable, (*ids, *[ANY_OTHER] * extra.get(end.variable, 0)))

        nets = [
            net._replace(
                producer=narrow(net.producer),
                readers=tuple(map(narrow, net.readers)),
                free=net.free and net.free | {ANY_OTHER},
            )
            for net in self.nets
        ]
        sizes = {variable: len(kept[variable]) + extra[variable] for variable in self.sizes}
        return Problem(sizes, nets, self.penalties, self.memory_orders, self.pricing)
