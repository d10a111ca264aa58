"""Vela for the tests. Each run is a fork, which saves the start of a process."""

import faulthandler
import multiprocessing
import os
import sys
from contextlib import contextmanager
from unittest import mock

from ethosu.vela import vela

import tosa_py
from tosa_py.io.arm_tools import serialize
from tosa_py.vela import driver
from tosa_py.vela.program import read_program

ACCELERATORS = {
    "ethos-u55": "ethos-u55-128",
    "ethos-u65": "ethos-u65-256",
    "ethos-u85": "ethos-u85-256",
}
_SECONDS = 60


@contextmanager
def forked():
    with mock.patch.object(driver, "_run", _run_in_fork):
        yield


def compiled(network, board):
    with forked():
        return driver.run_vela(network, board)


def cycles(module, chip):
    """Vela's estimate. It is an error unless the NPU runs all of the module."""
    result = compiled(serialize(module.operation), tosa_py.Board(chip))
    read_program(result.tflite)
    return result.estimates["cycles_total"]


def refusal(module, target):
    """None if Vela compiles the module, or else what it said."""
    try:
        compiled(serialize(module.operation), tosa_py.Board(ACCELERATORS[target]))
    except tosa_py.TosaPyError as error:
        return str(error)
    return None


def on_chip(before, after, runner, **options):
    with forked():
        return tosa_py.compare(before, after, runner=runner, **options)


def _run_in_fork(arguments, folder, _):
    child = multiprocessing.get_context("fork").Process(target=_compile, args=(arguments, folder))
    child.start()
    child.join(_SECONDS)
    status = child.exitcode
    child.kill()
    child.join()
    return status, (folder / "log").read_text(errors="replace")


def _compile(arguments, folder):
    faulthandler.disable()  # a crash of Vela is a verdict, and no failure of pytest
    with open(folder / "log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.exit(vela.main(arguments))
