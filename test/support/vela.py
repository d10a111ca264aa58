"""Vela for the tests. It runs in a fork, which saves the start of a process."""

import csv
import faulthandler
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from ethosu.vela import vela

import tosa_py
from support.inspecting import flatbuffer

ACCELERATORS = {
    "ethos-u55": "ethos-u55-128",
    "ethos-u65": "ethos-u65-256",
    "ethos-u85": "ethos-u85-256",
}
CHIPS = [
    *(f"ethos-u55-{macs}" for macs in (32, 64, 128, 256)),
    *(f"ethos-u65-{macs}" for macs in (256, 512)),
    *(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)),
]
_SECONDS = 60


class Compiled(NamedTuple):
    tflite: bytes
    cycles: float
    log: str


class Refusal(Exception):
    """What Vela said."""


def compiled(network, chip):
    """`network` is a TOSA or TensorFlow Lite flatbuffer."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / ("net.tosa" if network[4:8] == b"TOSA" else "net.tflite")
        source.write_bytes(network)
        words = [str(source), f"--output-dir={folder}", f"--accelerator-config={chip}"]
        status, log = _run_in_fork(words)
        if status or not (folder / "net_vela.tflite").exists():
            raise Refusal(f"status {status}: {log[-1000:]}")
        (summary,) = folder.glob("net_summary_*.csv")
        (row,) = csv.DictReader(summary.read_text().splitlines())
        return Compiled((folder / "net_vela.tflite").read_bytes(), float(row["cycles_total"]), log)


def _run_in_fork(words):
    """Vela's status, and what it printed."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = multiprocessing.get_context("fork").Process(target=_compile, args=(words, log))
        child.start()
        child.join(_SECONDS)
        child.kill()
        child.join()
        log.seek(0)
        return child.exitcode, log.read()


def _compile(words, log):
    faulthandler.disable()  # a crash of Vela is a verdict, and no failure of pytest
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.exit(vela.main(words))


def _compiled_module(module, chip):
    with warnings.catch_warnings(action="ignore"):
        return compiled(flatbuffer(module), chip)


def cycles(module, chip):
    """Vela's estimate. It is an error unless the NPU runs all of the module."""
    result = _compiled_module(module, chip)
    assert re.search(r"CPU operators = 0\b", result.log), result.log
    return result.cycles


def refusal(module, target):
    """None if Vela compiles the module, or else what it said."""
    try:
        _compiled_module(module, ACCELERATORS[target])
    except (Refusal, tosa_py.TosaPyError) as error:
        return str(error)
    return None


def on_chip(before, after, runner, **options):
    """`tosa_py.compare`. Starting Python for Vela would take ten times as long as Vela does."""
    run = subprocess.run

    def forking_vela(command, **keywords):
        if command[1:3] != ["-m", "ethosu.vela"]:
            return run(command, **keywords)
        return subprocess.CompletedProcess(command, *_run_in_fork(command[3:]))

    with mock.patch.object(subprocess, "run", forking_vela):
        return tosa_py.compare(before, after, runner=runner, **options)
