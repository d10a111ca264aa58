"""Which samples the quantizer chooses by, and which it holds back to judge its choices."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array

#: With fewer samples, none is held back.
FEWEST_TO_SPLIT = 8
# One in this many is held back.
_PERIOD = 4
# The work of running each chosen or held-back sample once.
_MOST_WORK = 2.4e9
_MOST_CHOSEN, _MOST_HELD = 24, 256
# For a network with state. Neighbouring steps are alike, so they are held back in stretches.
_MOST_CHOSEN_STEPS, _MOST_STEPS, _STRETCH = 384, 1024, 16


class Split(NamedTuple):
    """Indices of samples. The others count only towards the final ranges."""

    chosen: frozenset[int]
    held: frozenset[int]
    #: Those that are run to judge a choice. A state's errors build up, so it has a whole recording.
    judged: Collection[int]

    @staticmethod
    def of(count: int, work: int, has_state: bool) -> Split:
        if count < FEWEST_TO_SPLIT:
            return Split(frozenset(range(count)), frozenset(), range(count))
        share = max(int(_MOST_WORK / work) // _PERIOD, FEWEST_TO_SPLIT // _PERIOD)
        steps = min(count, max(share, FEWEST_TO_SPLIT), _MOST_STEPS)
        indices = np.arange(count)
        stretches = indices // (min(steps // FEWEST_TO_SPLIT, _STRETCH) if has_state else 1)
        # The place moves on from one group to the next, since classes may come in turns.
        is_held = stretches % _PERIOD == (stretches // _PERIOD + 1) % _PERIOD
        most = min(_MOST_CHOSEN_STEPS if has_state else _MOST_CHOSEN, share * (_PERIOD - 1))
        chosen = _some(indices[~is_held], most)
        if has_state:
            return Split(chosen, frozenset(np.flatnonzero(is_held[:steps]).tolist()), range(steps))
        held = _some(indices[is_held], min(share, _MOST_HELD))
        return Split(chosen, held, held)


def _some(numbers: Array, most: int) -> frozenset[int]:
    return frozenset(np.random.default_rng(0).permutation(numbers)[:most].tolist())
