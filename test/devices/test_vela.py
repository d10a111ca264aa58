"""Quick samples of campaign.py and streams.py."""

import pytest

from devices import streams
from devices.campaign import FAULTS, NOT_RUN, judge


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_strict_agrees_with_vela(first):
    verdicts = [judge(seed) for seed in range(first, first + 30)]
    assert [each for each in verdicts if each[1] in FAULTS] == []
    assert {"compiled", "reported"} <= {outcome for _, outcome, _ in verdicts}
    assert sum(details == NOT_RUN for _, _, details in verdicts) <= 3


@pytest.mark.parametrize("first", range(0, 160, 40))
def test_streams_give_what_their_tosa_gives(first):
    verdicts = [streams.judge(seed) for seed in range(first, first + 40)]
    assert [each for each in verdicts if each[0] in streams.FAULTS] == []
    assert sum(outcome == "equal" for outcome, _ in verdicts) > 20
