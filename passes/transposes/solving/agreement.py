"""Follow memory orders from op to op. Sets of choices are bit masks."""

from __future__ import annotations

from collections import deque
from functools import lru_cache

from tosa_py.passes.transposes.problem import FIXED, End, Ids, Net, Problem


@lru_cache(maxsize=1 << 14)
def _orders_given(ids: Ids, choices: int) -> frozenset[int]:
    return frozenset(each for choice, each in enumerate(ids) if choices >> choice & 1)


@lru_cache(maxsize=1 << 14)
def _choices_giving(ids: Ids, orders: frozenset[int]) -> int:
    return sum(1 << choice for choice, each in enumerate(ids) if each in orders)


def _split_ends(net: Net) -> tuple[frozenset[int], list[End]]:
    """The memory orders that the value has whatever is chosen, and the ends that can choose."""
    ends = (net.producer, *net.readers)
    given = [ids[0] for variable, ids in ends if variable == FIXED]
    return net.free.union(given), [end for end in ends if end.variable != FIXED]


def propagate(problem: Problem) -> tuple[dict[int, int], list[Net]]:
    """Choices in which each op follows the nearest fixed one, and the nets that then conflict.

    With no conflict, the only transposes are those between fixed ends, which no plan avoids.
    """
    allowed = {variable: (1 << size) - 1 for variable, size in problem.sizes.items()}
    allowed.update(dict.fromkeys(problem.penalties, 1))
    links: dict[int, list[int]] = {variable: [] for variable in allowed}
    conflicts: dict[int, Net] = {}
    nets = problem.nets
    for index, net in enumerate(nets):
        given, ends = _split_ends(net)
        for variable, ids in ends:
            if not given:
                links[variable].append(index)
            elif narrowed := allowed[variable] & _choices_giving(ids, given):
                allowed[variable] = narrowed
            else:
                conflicts[index] = net
    # First in, first out, so that the orders of all fixed ends spread at the same pace.
    queue: deque[int] = deque()
    queued: set[int] = set()

    def wake(variable: int) -> None:
        for index in links[variable]:
            if index not in queued:
                queued.add(index)
                queue.append(index)

    def settle() -> None:
        while queue:
            index = queue.popleft()
            ends = (nets[index].producer, *nets[index].readers)
            common = frozenset.intersection(*[_orders_given(ids, allowed[v]) for v, ids in ends])
            if not common:
                conflicts[index] = nets[index]  # and it stays marked as queued for good
                continue
            queued.discard(index)
            for variable, ids in ends:
                narrowed = allowed[variable] & _choices_giving(ids, common)
                if narrowed and narrowed != allowed[variable]:
                    allowed[variable] = narrowed
                    wake(variable)

    for variable, size in problem.sizes.items():
        if allowed[variable] != (1 << size) - 1:
            wake(variable)
    settle()
    for variable in sorted(allowed):
        first = allowed[variable] & -allowed[variable]
        if first != allowed[variable]:
            allowed[variable] = first
            wake(variable)
            settle()
    choices = {variable: mask.bit_length() - 1 for variable, mask in allowed.items()}
    return choices, list(conflicts.values())


def plausible_choices(problem: Problem) -> dict[int, list[int]]:
    """For each variable, the identity and each choice that a neighbour could offer or ask for."""
    kept = dict.fromkeys(problem.sizes, 1)
    split = [_split_ends(net) for net in problem.nets]
    nets_of: dict[int, list[int]] = {variable: [] for variable in kept}
    for index, (_, ends) in enumerate(split):
        for end in ends:
            nets_of[end.variable].append(index)
    unsettled = dict.fromkeys(range(len(split)))
    while unsettled:
        index, _ = unsettled.popitem()
        given, ends = split[index]
        # Orders that are free anyway are no reason to choose one.
        given -= problem.nets[index].free
        offered = given.union(*[_orders_given(ids, kept[variable]) for variable, ids in ends])
        for variable, ids in ends:
            widened = kept[variable] | _choices_giving(ids, offered)
            if widened != kept[variable]:
                kept[variable] = widened
                unsettled.update(dict.fromkeys(nets_of[variable]))
    return {
        variable: [choice for choice in range(problem.sizes[variable]) if mask >> choice & 1]
        for variable, mask in kept.items()
    }
