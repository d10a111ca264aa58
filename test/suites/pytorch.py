"""Import PyTorch's own samples in every type, run them on the JIT, and compare with PyTorch.

    python test/suites/pytorch.py [REGEX]... [--samples N] [--entries N] [--seed N] [--types T]...

Prints each case that is not right, and then the counts. Fails if one is wrong or crashes.
"""

import argparse
import contextlib
import gc
import math
import multiprocessing
import os
import random
import re
import signal
import sys
import traceback
import warnings
from collections import Counter

import mlir.ir  # noqa: F401  (the JIT needs it loaded before torch-mlir)
import torch
from pytorch_cases import TYPES, cases, difference, entries, to_numpy

import tosa_py

VERDICTS = ("right", "refused by name", "refused by the check", "wrong", "crash")
_PATIENCE_SECONDS = 90


class Together(torch.nn.ModuleList):
    """Several cases as one model, since most of an import's time is fixed."""

    def forward(self, *inputs):
        return [model(*each) for model, each in zip(self, inputs, strict=True)]


def differences(batch):
    """For each case, how it first differs from PyTorch, or None."""
    model = Together(case.model for case in batch)
    module = tosa_py.from_torch(model, tuple(case.runs[0][0] for case in batch))
    tosa_py.run(module, tosa_py.Prepare(target="host"))
    function, found = tosa_py.compile(module, threads=1), [None] * len(batch)
    for turn in range(max(len(case.runs) for case in batch)):
        runs = [case.runs[turn % len(case.runs)] for case in batch]
        results = function(*(to_numpy(x) for inputs, _ in runs for x in inputs))
        results = iter(results if isinstance(results, tuple) else [results])
        for at, (case, (_, expected)) in enumerate(zip(batch, runs, strict=True)):
            for right in expected:
                if problem := difference(right, next(results), case.is_elementwise):
                    found[at] = found[at] or f"inputs {turn}: {problem}"
    return found


def verdicts(batch):
    """The name, verdict and message of each case. A batch that fails is split."""
    try:
        found = differences(batch)
    except Exception as error:
        if len(batch) > 1:
            size = math.isqrt(len(batch))
            for start in range(0, len(batch), size):
                yield from verdicts(batch[start : start + size])
        elif not isinstance(error, tosa_py.TosaPyError):
            yield batch[0].name, "crash", "".join(traceback.format_exception(error, limit=-2))
        else:
            message = error.diagnostics[0].message
            reason = "the check" if "check=False" in message else "name"
            yield batch[0].name, f"refused by {reason}", message.partition("; ")[0]
        return
    for case, problem in zip(batch, found, strict=True):
        yield case.name, "wrong" if problem else "right", problem


def in_a_child(name, work):
    """What `work` yields. A signal or a hang is one more crash, and ends only this work."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: [sender.send(each) for each in work()])
    child.start()
    os.setpgid(child.pid, child.pid)
    sender.close()
    with contextlib.suppress(EOFError):
        while receiver.poll(_PATIENCE_SECONDS):
            yield receiver.recv()
        os.killpg(child.pid, signal.SIGKILL)
    child.join()
    if child.exitcode:
        yield name, "crash", f"exit status {child.exitcode}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="of the names of ops and modules")
    parser.add_argument("--samples", type=int, default=1, help="for each op and type")
    parser.add_argument("--entries", type=int, help="draw this many of the ops and modules")
    parser.add_argument("--types", nargs="+", default=TYPES, choices=TYPES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    chosen = [x for x in entries().items() if any(re.search(p, x[0]) for p in options.patterns)]
    if options.entries:
        chosen = random.Random(options.seed).sample(chosen, options.entries)
    # Each child then has all that an import loads.
    tosa_py.run(
        tosa_py.from_torch(torch.nn.Linear(2, 2), torch.ones(1, 2)), tosa_py.Prepare(target="host")
    )
    gc.freeze()
    counts = Counter()
    for name, entry in chosen:

        def work(name=name, entry=entry):
            found = (cases(name, entry, x, options.samples, options.seed) for x in options.types)
            batch = [case for each in found for case in each]
            return verdicts(batch) if batch else []

        for case, verdict, message in in_a_child(name, work):
            counts[verdict] += 1
            if verdict != "right":
                print(f"{case}: {verdict}: {' '.join(message.split())}", flush=True)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    return bool(counts["wrong"] or counts["crash"])


if __name__ == "__main__":
    sys.exit(main())
