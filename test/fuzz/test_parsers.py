"""The fuzz targets, on seeded mutations of their samples and on the inputs that once failed."""

import pytest

from fuzz.parsers import TARGETS, mutations
from tosa_py import TosaPyError


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_samples_are_read_or_refused(name):
    target, outcomes = TARGETS[name], set()
    count = 60 if name in ("resources", "bytecode") else 300  # these start a process for each
    for data in [*target.corpus(), *mutations(target, seed=0, count=count)]:
        try:
            target.parse(data)
            outcomes.add("read")
        except TosaPyError:
            outcomes.add("refused")
        except Exception as error:
            raise AssertionError(data) from error
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("pipeline", b"f\xff.x(cse)"),
        ("pipeline", b"func.\xff(cse)"),
        ("expectations", b"expected-error-re {{{{a{9999999999}b}}}}"),
        ("expectations", b"expected-error-re {{{{" + b"(" * 3000 + b"}}}}"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_inputs_that_once_crashed_are_refused(name, data):
    with pytest.raises(TosaPyError):
        TARGETS[name].parse(data)
