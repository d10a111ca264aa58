"""The problem as an integer program, for HiGHS.

x[op, order] is 0 or 1 and sums to 1 for each op. For each reader of a value,
copy[value, m] ≥ Σ x[reader's orders that need m] − Σ x[producer's orders that give m].
"""

from __future__ import annotations

import highspy
import numpy as np

from tosa_py.passes.transposes.problem import FIXED, End, Net, Problem, Quality, Solution

# Three or more orders are NP-hard. These limits hold a hopeless part to a few seconds.
_MOST_COLUMNS = 400_000
_SIMPLEX_WORK = 2_000_000_000  # iterations × columns
_MOST_COLUMNS_TO_BRANCH = 1_500
_MOST_BRANCHES = 200


class _Program:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        byte, transpose = problem.weights()
        # In transposes, so that the largest cost stays within HiGHS's tolerances.
        self.byte, self.change = byte / transpose, 1 / transpose
        self.costs: list[float] = []
        self.first: dict[int, int] = {}
        # By read order, the produced ones that cannot become it. Nets with the same orders share
        # this, since six axes make half a million pairs.
        self.no_routes: dict[object, dict[int, list[int]]] = {}
        self.rows: list[tuple[float, float, dict[int, float]]] = []
        for variable, size in problem.sizes.items():
            self.first[variable] = first = len(self.costs)
            penalty = self.change + self.byte * problem.penalties.get(variable, 0)
            self.costs += [0.0] + [penalty] * (size - 1)
            self.rows.append((1, 1, dict.fromkeys(range(first, first + size), 1.0)))
        self.choice_columns = len(self.costs)
        self.one = self._column(0.0)
        self.rows.append((1, 1, {self.one: 1.0}))
        for net in problem.nets:
            self._add_net(net)

    def _column(self, cost: float) -> int:
        self.costs.append(cost)
        return len(self.costs) - 1

    def _columns_by_order(self, end: End) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for choice, order in enumerate(end.ids):
            column = self.one if end.variable == FIXED else self.first[end.variable] + choice
            found.setdefault(order, []).append(column)
        return found

    def _add_net(self, net: Net) -> None:
        giving = self._columns_by_order(net.producer)
        no_route = self.no_routes.setdefault((frozenset(giving), net.existing), {})
        copies: dict[int, int] = {}
        for reader in net.readers:
            for order, needing in self._columns_by_order(reader).items():
                if order in net.free:
                    continue
                if order not in copies:
                    # One column stands for all orders of the producer, at the price of its own.
                    size = net.bytes * self.problem.padding(net.producer.ids[0], order)
                    size += self.problem.pricing.launch
                    copies[order] = self._column(size * self.byte + 1)
                    if order not in no_route:
                        no_route[order] = [
                            given
                            for given in giving
                            if given != order and not self.problem.can_convert(net, given, order)
                        ]
                    forbidden = [column for given in no_route[order] for column in giving[given]]
                    if forbidden:
                        self.rows.append((0, 1, dict.fromkeys([copies[order], *forbidden], 1.0)))
                row = {copies[order]: 1.0, **dict.fromkeys(giving.get(order, ()), 1.0)}
                for column in needing:
                    row[column] = row.get(column, 0.0) - 1
                self.rows.append((0, highspy.kHighsInf, row))

    def solver(self) -> highspy.Highs:
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        settings: dict[str, bool | float | str] = {
            "output_flag": False,
            "parallel": "off",
            "simplex_iteration_limit": min(_SIMPLEX_WORK // len(self.costs), 1_000_000),
            "mip_max_nodes": _MOST_BRANCHES,
            "mip_rel_gap": 0.0,
        }
        for name, value in settings.items():
            highs.setOptionValue(name, value)
        count = len(self.costs)
        highs.addVars(count, np.zeros(count), np.ones(count))
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), np.array(self.costs))
        lower, upper, rows = zip(*self.rows, strict=True)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        columns = np.array([column for row in rows for column in row], np.int32)
        factors = np.array([factor for row in rows for factor in row.values()])
        bounds = np.array([lower, upper], float)
        highs.addRows(len(rows), bounds[0], bounds[1], len(columns), starts[:-1], columns, factors)
        return highs


def optimize(problem: Problem) -> Solution:
    if sum(problem.sizes.values()) > _MOST_COLUMNS:
        return Solution({}, Quality.LIMITED)
    program = _Program(problem)
    highs, count = program.solver(), program.choice_columns
    # The relaxation first: with two orders it is a minimum cut, and usually integral with more.
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return Solution({}, Quality.LIMITED)
    values = np.array(highs.getSolution().col_value[:count])
    is_optimal = bool(np.abs(values - values.round()).max() < 1e-6)
    if not is_optimal and len(program.costs) <= _MOST_COLUMNS_TO_BRANCH:
        integers = np.full(count, highspy.HighsVarType.kInteger.value, np.uint8)
        highs.changeColsIntegrality(count, np.arange(count, dtype=np.int32), integers)
        highs.run()
        is_optimal = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        if highs.getSolution().value_valid:
            values = np.array(highs.getSolution().col_value[:count])
    choices = {
        variable: int(values[first : first + problem.sizes[variable]].argmax())
        for variable, first in program.first.items()
    }
    return Solution(choices, Quality.OPTIMAL if is_optimal else Quality.LIMITED)
