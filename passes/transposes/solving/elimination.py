"""Exact minimization by eliminating one variable at a time.

Each net is a table of costs over its variables. Eliminating a variable adds up the tables that
mention it and keeps the minimum over its choices. A network has few values alive at once, so the
tables stay small and the time linear, which the simplex method does not achieve on a deep one.
"""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tosa_py.passes.transposes.problem import FIXED, End, Net, Problem

Table = NDArray[np.float64]
Scope = tuple[int, ...]

# The largest table, and the average that one variable may take: about 1 ms and 0.1 ms of numpy.
_LARGEST_TABLE = 400_000
_AVERAGE_TABLE = 30_000
# A net with more variables gets one more, for the set of memory orders in which the value exists.
_MOST_DIRECT_VARIABLES = 5
_MOST_ORDERS_IN_A_SET = 8


def eliminate(problem: Problem) -> dict[int, int] | None:
    """The optimal choices, or None if the tables would grow too large."""
    sizes = dict(problem.sizes)
    scopes: list[Scope] = []
    wide: dict[int, tuple[int, list[int]]] = {}
    for index, net in enumerate(problem.nets):
        variables = net.variables
        if len(variables) > _MOST_DIRECT_VARIABLES:
            orders = sorted({each for end in net.readers for each in end.ids} - net.free)
            if len(orders) > _MOST_ORDERS_IN_A_SET:
                return None
            extra = FIXED - 1 - index
            sizes[extra], wide[index] = 1 << len(orders), (extra, orders)
            scopes += [(extra, variable) for variable in variables]
        elif variables:
            scopes.append(tuple(variables))
    sequence = _elimination_sequence(sizes, scopes)
    if sequence is None:
        return None
    buckets = _Buckets(sequence)
    tables = _NetTables(problem)
    for index, net in enumerate(problem.nets):
        if index in wide:
            tables.add_wide(net, *wide[index], buckets)
        elif net.variables and net.readers:
            buckets.add(*tables.direct(net, buckets.in_sequence(net.variables)))
    for variable, size in problem.sizes.items():
        buckets.add((variable,), tables.change(size, problem.penalties.get(variable, 0)))
    choices = buckets.minimize(sizes)
    return {variable: choices[variable] for variable in problem.sizes}


def _elimination_sequence(sizes: dict[int, int], scopes: list[Scope]) -> list[int] | None:
    """Always the variable whose table is smallest next."""
    neighbours: dict[int, set[int]] = {variable: {variable} for variable in sizes}
    for scope in scopes:
        for variable in scope:
            neighbours[variable].update(scope)

    def table_size(variable: int) -> int:
        size = 1
        for each in neighbours[variable]:
            size *= max(sizes[each], 2)
            if size > _LARGEST_TABLE:
                return _LARGEST_TABLE + 1
        return size

    current = {variable: table_size(variable) for variable in sizes}
    heap = sorted((size, variable) for variable, size in current.items())
    budget = _AVERAGE_TABLE * len(sizes) + 25 * _LARGEST_TABLE
    sequence = []
    while heap:
        size, variable = heapq.heappop(heap)
        if current.get(variable) != size:
            continue
        budget -= size
        if size > _LARGEST_TABLE or budget < 0:
            return None
        sequence.append(variable)
        del current[variable]
        others = neighbours.pop(variable) - {variable}
        for other in others:
            neighbours[other] |= others
            neighbours[other].discard(variable)
            size = table_size(other)
            if size != current[other]:
                current[other] = size
                heapq.heappush(heap, (size, other))
    return sequence


class _Buckets:
    """Tables whose axes follow the elimination sequence, each filed under its first variable."""

    def __init__(self, sequence: list[int]) -> None:
        self._turn = {variable: turn for turn, variable in enumerate(sequence)}
        self._tables: dict[int, dict[Scope, Table]] = {variable: {} for variable in sequence}

    def in_sequence(self, variables: Any) -> Scope:
        return tuple(sorted(variables, key=self._turn.__getitem__))

    def add(self, scope: Scope, table: Table) -> None:
        bucket = self._tables[scope[0]]
        bucket[scope] = bucket[scope] + table if scope in bucket else table

    def add_pair(self, one: int, other: int, table: Table) -> None:
        scope = self.in_sequence((one, other))
        self.add(scope, table if scope[0] == one else table.T)

    def minimize(self, sizes: dict[int, int]) -> dict[int, int]:
        decisions = []
        for variable, bucket in self._tables.items():
            scope = self.in_sequence({each for scope in bucket for each in scope})
            total: Any = 0.0
            for part in sorted(bucket, key=len):
                total = total + bucket[part].reshape([sizes[v] if v in part else 1 for v in scope])
            bucket.clear()
            decisions.append((variable, scope[1:], total.argmin(axis=0).astype(np.int16)))
            if len(scope) > 1:
                self.add(scope[1:], total.min(axis=0))
        choices: dict[int, int] = {}
        for variable, given, best in reversed(decisions):
            choices[variable] = int(best[tuple([choices[each] for each in given])])
        return choices


class _NetTables:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._byte, self._transpose = problem.weights()
        self._made: dict[object, Table] = {}

    def change(self, size: int, penalty: int) -> Table:
        if (size, penalty) not in self._made:
            self._made[size, penalty] = (np.arange(size) > 0) * (1.0 + penalty * self._byte)
        return self._made[size, penalty]

    def direct(self, net: Net, scope: Scope) -> tuple[Scope, Table]:
        # With its variables numbered by axis, a net equals its twins in the other layers.
        producer, *readers = (
            End(FIXED if variable == FIXED else scope.index(variable), ids)
            for variable, ids in (net.producer, *net.readers)
        )
        twin = Net(net.bytes, producer, tuple(readers), net.free, net.existing)
        if twin not in self._made:
            self._made[twin] = self._direct(twin, len(scope))
        return scope, self._made[twin]

    def _direct(self, net: Net, rank: int) -> Table:
        def along(end: End, numbers: Any) -> Any:
            return np.reshape(numbers, [-1 if axis == end.variable else 1 for axis in range(rank)])

        total: Any = 0.0
        produced = along(net.producer, range(len(net.producer.ids)))
        earlier: list[Any] = []
        for end in net.readers:
            prices = self._prices(net, end.ids)[produced, along(end, range(len(end.ids)))]
            read = along(end, end.ids)
            for other in earlier:
                prices = np.where(read == other, 0.0, prices)
            total = total + prices
            earlier.append(read)
        return total

    def add_wide(self, net: Net, extra: int, orders: list[int], buckets: _Buckets) -> None:
        sets = np.arange(1 << len(orders))[:, None]
        prices = self._prices(net, tuple(orders))
        cost = np.zeros((len(sets), len(prices)))
        for bit in range(len(orders)):
            cost += np.where(sets >> bit & 1, prices[:, bit], 0.0)
        tables = [(net.producer, cost)]
        for end in net.readers:
            bits = np.array(
                [0 if each in net.free else 1 << orders.index(each) for each in end.ids]
            )
            tables.append((end, np.where(sets & bits == bits, 0.0, np.inf)))
        for end, table in tables:
            if end.variable == FIXED:
                buckets.add((extra,), table[:, 0])
            else:
                buckets.add_pair(extra, end.variable, table)

    def _prices(self, net: Net, reads: tuple[int, ...]) -> Table:
        """For each choice of the producer, the price of having each of these memory orders."""
        key = net.producer.ids, reads, net.free, net.existing
        if key not in self._made:
            self._made[key] = np.array(
                [[self._price(net, given, read) for read in reads] for given in net.producer.ids]
            )
        padding, each = self._made[key], self._problem.pricing.launch * self._byte + self._transpose
        return padding * (net.bytes * self._byte) + (padding > 0) * each

    def _price(self, net: Net, produced: int, read: int) -> float:
        if read == produced or read in net.free:
            return 0.0
        is_possible = self._problem.can_convert(net, produced, read)
        return float(self._problem.padding(produced, read)) if is_possible else np.inf
