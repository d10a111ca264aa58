"""Which samples the quantizer chooses by, and which it holds back to judge its choices."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: With fewer samples, none is held back.
FEWEST_TO_SPLIT = 8
# One in this many is held back.
_PERIOD = 4
# The work of running each chosen or held-back sample once.
_MOST_WORK = 2.4e9
_MOST_CHOSEN, _MOST_HELD = 24, 256
# A state's errors build up, so its samples stay together in stretches of up to this many.
_STRETCH = 64


class Split(NamedTuple):
    """Indices of samples. The others count only towards the final ranges."""

    chosen: frozenset[int]
    held: frozenset[int]

    @staticmethod
    def of(count: int, work: int, has_state: bool) -> Split:
        indices = np.arange(count)
        if count < FEWEST_TO_SPLIT:
            return Split(frozenset(indices.tolist()), frozenset())
        length = min(count // FEWEST_TO_SPLIT, _STRETCH) if has_state else 1
        stretches = indices // length
        # The place moves on from one group to the next, since classes may come in turns.
        is_held = stretches % _PERIOD == (stretches // _PERIOD + 1) % _PERIOD
        share = max(int(_MOST_WORK / work) // _PERIOD, FEWEST_TO_SPLIT // _PERIOD)
        most = min(_MOST_CHOSEN * (16 if has_state else 1), share * (_PERIOD - 1))
        held = np.isin(
            stretches, _some(np.unique(stretches[is_held]), min(share, _MOST_HELD) // length)
        )
        return Split(frozenset(_some(indices[~is_held], most)), frozenset(indices[held].tolist()))


def _some(numbers: np.ndarray, most: int) -> list[int]:  # type: ignore[type-arg]
    return np.random.default_rng(0).permutation(numbers)[: max(most, 1)].tolist()
