"""What was released stays: names, parameters and their defaults, options, members and flags."""

import subprocess
import sys
from pathlib import Path

import tosa_py
from support import parse

INPUTS = Path(__file__).with_name("Inputs")


def test_nothing_of_the_release_is_gone():
    today = subprocess.check_output([sys.executable, INPUTS / "surface.py"], text=True)
    released = (INPUTS / "released.txt").read_text()
    assert sorted(set(released.splitlines()) - set(today.splitlines())) == []


def test_members_that_only_instances_have():
    module = parse("")
    builder = tosa_py.Builder(module.body, module.operation.location)
    assert {"ir", "location", "context", "created"} <= set(dir(builder))
    assert tosa_py.TosaPyError("wrong").diagnostics[0].message == "wrong"
    runs = tosa_py.register_target({"name": "surface", "parent": "ethos-u55"}).runs
    assert {"specification", "dialects", "element_types", "unsupported_ops"} <= set(dir(runs))
