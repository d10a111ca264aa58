"""The solving methods agree with each other on made-up problems too large for brute force."""

import itertools
import random

import pytest

from tosa_py.passes.transposes import solving
from tosa_py.passes.transposes.permutations import permute
from tosa_py.passes.transposes.problem import FIXED, End, Net, Problem, Quality
from tosa_py.passes.transposes.solving import elimination, integer_program
from tosa_py.passes.transposes.solving.agreement import propagate
from tosa_py.passes.transposes.solving.locality import solve_near_conflicts
from tosa_py.passes.transposes.views import memory_order, whole

ORDERS = list(itertools.permutations(range(3)))


def trunk(seed, length, disturbance, reach=3):
    """Ops in a row with skips. Some are pinned to an order: the usual one, or another."""
    pick = random.Random(seed)
    memory_orders = [memory_order(permute(whole((2, 3, 5)), order)) for order in ORDERS]
    problem = Problem(dict.fromkeys(range(length), 6), [], {}, memory_orders)
    free = tuple(range(6))
    for op in range(length):
        later = {min(op + step, length - 1) for step in (1, pick.randint(1, reach))} - {op}
        readers = [End(each, free) for each in sorted(later)]
        if op % 5 == 0 or not readers:
            readers.append(End(FIXED, (pick.randrange(6) if pick.random() < disturbance else 3,)))
        problem.nets.append(Net(pick.choice((30, 120)), End(op, free), tuple(readers)))
    return problem


def best_cost(problem):
    return problem.cost(elimination.eliminate(problem))[:2]


@pytest.mark.parametrize("seed", range(6))
def test_elimination_equals_the_integer_program(seed):
    problem = trunk(seed, 30, disturbance=0.7)
    choices, quality = integer_program.optimize(problem)
    assert quality is Quality.OPTIMAL
    assert problem.cost(choices)[:2] == best_cost(problem)


def test_a_value_with_many_readers():
    problem = trunk(0, 12, disturbance=0.9)
    problem.nets.append(
        Net(
            90,
            End(0, (0, 1, 2, 3, 4, 5)),
            tuple(End(op, (1, 2, 0, 4, 5, 3)) for op in range(2, 12)),
        )
    )
    assert problem.cost(integer_program.optimize(problem).choices)[:2] == best_cost(problem)


def test_solving_near_conflicts_is_optimal():
    solved = 0
    for seed in range(6):
        problem = trunk(seed, 400, disturbance=0.02)
        guess, conflicts = propagate(problem)
        local = conflicts and solve_near_conflicts(problem, guess, conflicts, solving.solve)
        if local:
            solved += 1
            assert problem.cost(local.choices)[:2] == best_cost(problem)
    assert solved >= 2


def test_plausible_choices_are_proved_only_when_they_are_optimal(monkeypatch):
    problems = [trunk(seed, 25, disturbance=0.2) for seed in range(12)]
    optima = list(map(best_cost, problems))
    monkeypatch.setattr(elimination, "_LARGEST_TABLE", 1000)
    monkeypatch.setattr(solving, "_MOST_CHOICES_FOR_PROOF", 0)
    solutions = list(map(solving.solve, problems))
    assert any(each.quality is Quality.OPTIMAL for each in solutions)
    for problem, optimum, (choices, quality) in zip(problems, optima, solutions, strict=True):
        assert quality is not Quality.OPTIMAL or problem.cost(choices)[:2] == optimum


def test_past_the_work_limit_the_plan_is_no_worse_and_not_called_optimal(monkeypatch):
    monkeypatch.setattr(integer_program, "_SIMPLEX_WORK", 1)
    problem = trunk(0, 200, disturbance=0.9, reach=60)
    choices, quality = solving.solve(problem)
    assert quality is Quality.LIMITED
    assert problem.cost(choices) <= problem.cost({})
