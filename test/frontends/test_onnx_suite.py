"""A seeded sample of ONNX's backend tests and their variants."""

import random

from suites.onnx_backend import CAUGHT, CRASH, RIGHT, WRONG, plan, verdicts


def test_a_sample_of_the_backend_suite():
    found = list(verdicts(random.Random(0).sample(plan(each=1), 60)))
    assert [row for row in found if row[1] in (WRONG, CRASH, CAUGHT)] == []
    assert sum(outcome == RIGHT for _, outcome, _ in found) >= 35
