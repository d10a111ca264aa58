"""Compare `--tosa-prepare` with Vela on seeded modules: python test/devices/campaign.py 3000"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

import tosa_py
from support import inputs_for, parse, results_of, transformed
from support.device_graphs import random_module
from support.vela import ACCELERATORS, refusal

#: The outcomes that break a promise.
FAULTS = ("passed strict, and refused", "compiled only before", "grows each time", "other results")
NOT_RUN = "the reference model refuses the original"


def judge(seed):
    """The target, the outcome for this seed's module, and the details."""
    target, text = [*ACCELERATORS][seed % len(ACCELERATORS)], random_module(seed)
    try:
        before, after = parse(text), parse(text)
    except tosa_py.TosaPyError as error:
        return target, "invalid", str(error)
    with warnings.catch_warnings(action="ignore"):
        tosa_py.run(after, tosa_py.Prepare(target=target, strict=False))
    once, alarm = _work(after), None
    try:
        tosa_py.run(after, tosa_py.Prepare(target=target))
    except tosa_py.TosaPyError as error:
        alarm = str(error)
    if len(twice := _work(after)) > len(once) and not alarm:
        thrice = transformed(str(after), tosa_py.Prepare(target=target))
        if len(_work(thrice)) > len(twice):
            return target, "grows each time", ""
    is_changed = _work(before) != _work(after)
    is_same = _computes_the_same(before, after) if is_changed else True
    if is_same is False:
        return target, "other results", ""
    refused = refusal(after, target)
    if refused and not alarm:
        return target, "passed strict, and refused", refused
    compiled_before = refusal(before, target) is None if is_changed else not refused
    if refused:
        return target, "compiled only before" if compiled_before else "reported", alarm
    if alarm:
        return target, "false alarm", alarm
    return (
        target,
        "compiled" if compiled_before else "compiled only after",
        "" if is_same else NOT_RUN,
    )


def _work(module):
    """The ops that are no constants, without the names of values."""
    lines = str(module).splitlines()
    return [line.partition(" : ")[2] for line in lines if "tosa.const" not in line]


def _computes_the_same(before, after):
    """On the reference model. It refuses inputs on which an op overflows, so small ones follow.

    None if it refuses those too.
    """
    inputs = inputs_for(before)
    for sample in (inputs, [np.abs(each % 3).astype(each.dtype) for each in inputs]):
        try:
            expected = results_of(before, sample)
        except tosa_py.TosaPyError:
            continue
        return all(map(np.array_equal, expected, results_of(after, sample)))
    return None


def main(count, first=0):
    outcomes = Counter()
    seed = first
    while outcomes.total() < count:
        try:
            target, outcome, details = judge(seed)
        except tosa_py.TosaPyError as error:
            target, outcome, details = "", "other results", f"error: {error}"
        if outcome != "invalid":
            outcomes[outcome] += 1
        if outcome in (*FAULTS, "false alarm"):
            print(f"seed {seed}, {target}: {outcome}: {details}", flush=True)
        seed += 1
    print(dict(outcomes))
    return any(outcomes[fault] for fault in FAULTS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
