"""Each lit input of the passes, with its own flags, gives the same generic IR under every host."""

import json

import pytest

from support import ROOT
from support.hosts import HOSTS, under_host
from support.inspecting import built_in_passes

TESTS = sorted(
    path
    for folder in ("test", "examples")
    for path in (ROOT / folder / "passes").rglob("*")
    if path.suffix in (".mlir", ".test") and "Inputs" not in path.parts
)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Host -> test -> a record for each of its runs of tosa-py-opt."""
    found = {}
    for host in HOSTS:
        scratch = tmp_path_factory.mktemp("lit")
        under_host(host, "lit_inputs.py", scratch, *TESTS)
        found[host] = json.loads((scratch / "records.json").read_text())
    return found


def differences(records, host):
    for test, expected in records["mlir"].items():
        for ours, theirs in zip(expected, records[host][test], strict=True):
            for part, (one, other) in enumerate(
                zip(ours["results"], theirs["results"], strict=True)
            ):
                if one != other and not one.startswith("unreadable"):
                    pairs = zip(one.split("\n"), other.split("\n"), strict=False)
                    first = next(pair for pair in pairs if pair[0] != pair[1])
                    yield "\n".join([f"{test}, part {part}: {ours['words'][1:]}", *first])


# One test, so that the three processes run once however tests are spread over workers.
def test_same_generic_ir(records):
    assert not (found := [each for host in HOSTS[1:] for each in differences(records, host)]), (
        "\n\n".join(found)
    )
    succeeded = {
        name
        for runs in records["mlir"].values()
        for run in runs
        for name in run["passes"]
        if any(result.startswith(('"builtin.module"', "#")) for result in run["results"])
    }
    assert succeeded >= built_in_passes() > set()
