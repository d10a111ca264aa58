"""A quick sample of campaign.py."""

import pytest

from devices.campaign import FAULTS, judge


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_strict_agrees_with_vela(first):
    verdicts = [judge(seed) for seed in range(first, first + 30)]
    assert [each for each in verdicts if each[1] in FAULTS] == []
    assert {"compiled", "reported"} <= {outcome for _, outcome, _ in verdicts}
