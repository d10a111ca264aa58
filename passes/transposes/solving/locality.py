"""Solve only around the places where propagation met a conflict, and prove that this was enough.

With the ops further away held to their guesses, the neighbourhood's optimum is a plan. With those
ops left out, it is a lower bound. If the two are equal, the plan is optimal. A deep network whose
only conflicts are at its input and output then costs no more to solve than a shallow one.
"""

from __future__ import annotations

from collections.abc import Callable

from tosa_py.passes.transposes.problem import FIXED, End, Net, Problem, Quality, Solution

# In variables. Each neighbourhood that fails is followed by one this many times larger.
_SMALLEST = 24
_GROWTH = 4
# Past this share of the problem, solving the neighbourhood twice saves nothing.
_LARGEST_SHARE = 1 / 5


def solve_near_conflicts(
    problem: Problem,
    guess: dict[int, int],
    conflicts: list[Net],
    solve: Callable[[Problem], Solution],
) -> Solution | None:
    """None if the conflicts reach too far."""
    if max(_SMALLEST, len(conflicts)) > _LARGEST_SHARE * len(problem.sizes):
        return None
    nets_of: dict[int, list[Net]] = {variable: [] for variable in problem.sizes}
    for net in problem.nets:
        for variable in net.variables:
            nets_of[variable].append(net)
    near: dict[int, None] = {}
    nets = {id(net): net for net in conflicts}
    frontier = conflicts
    wanted = max(_SMALLEST, _GROWTH * len(conflicts))
    while frontier:
        reached = dict.fromkeys(v for net in frontier for v in net.variables if v not in near)
        near |= reached
        if len(near) > _LARGEST_SHARE * len(problem.sizes):
            return None
        beyond = {id(net): net for v in reached for net in nets_of[v] if id(net) not in nets}
        nets |= beyond
        frontier = list(beyond.values())
        if len(near) >= wanted:
            wanted = _GROWTH * len(near)
            held = problem.with_nets([_held(net, near, guess) for net in nets.values()], near)
            loose = problem.with_nets([_loose(net, near) for net in nets.values()], near)
            plan, bound = solve(held), solve(loose)
            if bound.quality is Quality.LIMITED:
                return None
            if held.cost(plan.choices)[:2] == loose.cost(bound.choices)[:2]:
                return Solution(guess | plan.choices, bound.quality)
    return None


def _held(net: Net, near: dict[int, None], guess: dict[int, int]) -> Net:
    producer, *readers = (
        end if end.variable in near else End(FIXED, (end.ids[guess.get(end.variable, 0)],))
        for end in (net.producer, *net.readers)
    )
    return net._replace(producer=producer, readers=tuple(readers))


def _loose(net: Net, near: dict[int, None]) -> Net:
    readers = (end for end in net.readers if end.variable in near or end.variable == FIXED)
    return net._replace(readers=tuple(readers))
