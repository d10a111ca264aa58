"""Solve a Problem, each independent part by the cheapest method that is exact for it.

1. Propagation finds a plan with no avoidable transpose, which settles most of a CNN. If it meets
   only a few conflicts, the next two methods are applied around those alone.
2. Elimination: dynamic programming, in linear time where few values are alive at once.
3. The integer program, solved by HiGHS within a fixed amount of work.

Every limit counts work, not time, so the result is the same on every run and every machine.
"""

from __future__ import annotations

import math

from tosa_py.passes.transposes.problem import Problem, Quality, Solution
from tosa_py.passes.transposes.solving.agreement import plausible_choices, propagate
from tosa_py.passes.transposes.solving.locality import solve_near_conflicts

# Past this many choices in all, HiGHS needs seconds for what the plausible ones give at once.
_MOST_CHOICES_FOR_PROOF = 1_000


def solve(problem: Problem) -> Solution:
    """The best plan found. It is never worse than leaving every op as it is."""
    choices: dict[int, int] = {}
    quality = Quality.OPTIMAL
    for part in problem.parts():
        if not part.cost({}).transposes:
            continue
        best, trials = _solve_part(part), part.trials()
        if not _is_no_worse(best.choices, trials):
            best = Solution(_solve_part(trials[-1]).choices, Quality.LIMITED)
        if part.cost(best.choices) < part.cost({}) and _is_no_worse(best.choices, trials):
            choices |= best.choices
        quality = min(quality, best.quality)
    return Solution(choices, quality)


def _solve_part(part: Problem) -> Solution:
    guess, conflicts = propagate(part)
    best: Solution | None = Solution(guess, Quality.OPTIMAL)
    if conflicts:
        best = solve_near_conflicts(part, guess, conflicts, _solve_whole)
    # Propagation does not look at which pairs of memory orders are forbidden.
    if best is not None and part.cost(best.choices).bytes < math.inf:
        return best
    best = _solve_whole(part)
    if best.quality is Quality.LIMITED and part.cost(guess) < part.cost(best.choices):
        return Solution(guess, Quality.LIMITED)
    return best


def _solve_whole(part: Problem) -> Solution:
    from tosa_py.passes.transposes.solving.elimination import eliminate

    choices = eliminate(part)
    if choices is not None:
        return Solution(choices, Quality.OPTIMAL)
    kept = plausible_choices(part)
    smaller = part.restricted(kept)
    choices = eliminate(smaller)
    if choices is None:
        choices, quality = _optimize(smaller)
    else:
        quality = Quality.OPTIMAL
    if quality is Quality.OPTIMAL and smaller.sizes != part.sizes:
        relaxed = part.restricted(kept, relaxed=True)
        bound = eliminate(relaxed)
        if bound is None or relaxed.cost(bound)[:2] < smaller.cost(choices)[:2]:
            quality = Quality.PLAUSIBLE
    if quality is Quality.PLAUSIBLE and sum(part.sizes.values()) <= _MOST_CHOICES_FOR_PROOF:
        proved = _optimize(part)
        if proved.quality is Quality.OPTIMAL:
            return proved
    return Solution({each: kept[each][choice] for each, choice in choices.items()}, quality)


def _optimize(part: Problem) -> Solution:
    # Few models get here, so few pay for importing HiGHS.
    from tosa_py.passes.transposes.solving.integer_program import optimize

    return optimize(part)


def _is_no_worse(choices: dict[int, int], trials: list[Problem]) -> bool:
    return all(trial.cost(choices).bytes <= trial.cost({}).bytes for trial in trials)
