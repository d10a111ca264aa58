"""Solve a Problem, each independent part by the cheapest method that is exact for it.

1. Agreement: propagation finds a plan with no avoidable transpose. This settles most of a CNN.
2. Elimination: dynamic programming, in linear time where few values are alive at once.
3. The integer program, solved by HiGHS within a fixed amount of work.

Every limit counts work, not time, so the result is the same on every run and every machine.
"""

from __future__ import annotations

from typing import NamedTuple

from tosa_py.passes.transposes.problem import Problem
from tosa_py.passes.transposes.solving.agreement import agree, plausible_choices

# Past this many choices in all, HiGHS needs seconds for what the plausible ones give at once.
_MOST_CHOICES_FOR_PROOF = 1_000


class Solution(NamedTuple):
    choices: dict[int, int]
    is_optimal: bool


def solve(problem: Problem) -> Solution:
    """The best plan found. It is never worse than leaving every op as it is."""
    choices: dict[int, int] = {}
    is_optimal = True
    for part in problem.parts():
        as_it_is = part.cost({})
        if not as_it_is.transposes:
            continue
        best = _solve_part(part)
        is_better = part.cost(best.choices) < as_it_is
        if is_better and _is_no_worse_at_any_size(part, best.choices):
            choices |= best.choices
        elif is_better:
            is_optimal = False
        is_optimal &= best.is_optimal
    return Solution(choices, is_optimal)


def _solve_part(part: Problem) -> Solution:
    choices = agree(part)
    if choices is not None:
        return Solution(choices, True)
    from tosa_py.passes.transposes.solving.elimination import eliminate

    choices = eliminate(part)
    if choices is not None:
        return Solution(choices, True)
    from tosa_py.passes.transposes.solving.integer_program import optimize

    if sum(part.sizes.values()) <= _MOST_CHOICES_FOR_PROOF:
        return Solution(*optimize(part))
    kept = plausible_choices(part)
    smaller = part.restricted(kept)
    choices, is_optimal = eliminate(smaller), True
    if choices is None:
        choices, is_optimal = optimize(smaller)
    choices = {variable: kept[variable][choice] for variable, choice in choices.items()}
    return Solution(choices, is_optimal and smaller.sizes == part.sizes)


def _is_no_worse_at_any_size(part: Problem, choices: dict[int, int]) -> bool:
    """Costs count `?` as 1. Trading static bytes for dynamic ones loses at some larger size."""
    dynamic = [net for net in part.nets if net.is_dynamic]
    return not dynamic or part.cost(choices, dynamic).bytes <= part.cost({}, dynamic).bytes
