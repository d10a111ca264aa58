"""Arguments that take a result of the call before, as a recurrent network's state does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np

from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.handles import Op

#: Argument -> result, by index.
State = Mapping[int, int]
Function = Callable[[Sequence[Array]], list[Array]]

# This many samples show whether they are the steps of a recording.
_FIRST_SAMPLES = 8


def stated(function: Op, pairs: Sequence[str]) -> State:
    """The `state` option."""
    arguments, results = signature.function_type(function)
    state = {}
    for pair in pairs:
        found = re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9})", pair)
        if not found or int(found[1]) >= len(arguments) or int(found[2]) >= len(results):
            counts = f"the function has {len(arguments)} arguments and {len(results)} results"
            raise error_at(function, f"state takes ARGUMENT:RESULT, not '{pair}'; {counts}")
        argument, result = int(found[1]), int(found[2])
        if arguments[argument] != results[result]:
            types = f"argument {argument} is a {arguments[argument]}, and result {result} a"
            raise error_at(function, f"{types} {results[result]}, so they are not one state")
        state[argument] = result
    return state


def detected(function: Op, run: Function, samples: Iterable[list[Array]]) -> State:
    """The pairs for which most of the first samples hold the result of the sample before."""
    arguments, results = signature.function_type(function)
    votes = {(a, r): 0 for a, x in enumerate(arguments) for r, y in enumerate(results) if x == y}
    steps = 0
    for sample, following in pairwise(islice(samples, _FIRST_SAMPLES) if votes else ()):
        outputs, steps = run(sample), steps + 1
        for argument, result in votes:
            moves = not _is_close(sample[argument], following[argument])
            votes[argument, result] += moves and _is_close(outputs[result], following[argument])
    return {argument: result for (argument, result), count in votes.items() if 2 * count > steps}


def fed_back(run: Function, samples: Iterable[list[Array]], state: State) -> Iterator[list[Array]]:
    """The samples, each but the first with the state that the one before leaves."""
    outputs = None
    for sample in samples:
        inputs = sample if outputs is None else with_state(sample, outputs, state)
        yield inputs
        outputs = run(inputs)


def with_state(sample: Sequence[Array], outputs: Sequence[Array], state: State) -> list[Array]:
    return [outputs[state[index]] if index in state else x for index, x in enumerate(sample)]


def follows(sample: Sequence[Array], outputs: Sequence[Array], state: State) -> bool:
    """Whether the sample goes on from these results, and starts no new recording."""
    return bool(state) and all(_is_close(outputs[r], sample[a]) for a, r in state.items())


def _is_close(one: Array, other: Array) -> bool:
    """Another runner may have computed the samples' state."""
    if one.shape != other.shape or one.dtype.kind != "f":
        return np.array_equal(one, other)
    return bool(np.abs(one - other).max(initial=0) <= 1e-3 * np.abs(one).max(initial=0))
