"""Whether Vela compiles a module. Each call is a fork, which saves the start of a process."""

import faulthandler
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from ethosu.vela import vela

import tosa_py
from tosa_py.formats.arm_tools import serialize

ACCELERATORS = {
    "ethos-u55": "ethos-u55-128",
    "ethos-u65": "ethos-u65-256",
    "ethos-u85": "ethos-u85-256",
}
_SECONDS = 60


def refusal(module, target):
    """None if Vela compiles the module, or else the end of what it said."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "m.tosa").write_bytes(serialize(module.operation))
        except tosa_py.TosaPyError as error:
            return str(error)
        child = multiprocessing.get_context("fork").Process(target=_compile, args=(folder, target))
        child.start()
        child.join(_SECONDS)
        child.kill()
        child.join()
        log = Path(folder, "log").read_text(errors="replace")
    lines = [line for line in log.splitlines() if line.strip() and not line.startswith("  ")]
    return f"status {child.exitcode}: {' '.join(lines[-4:])}" if child.exitcode else None


def _compile(folder, target):
    faulthandler.disable()  # a crash of Vela is a verdict, and no failure of pytest
    os.chdir(folder)
    with open("log", "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.exit(vela.main(["m.tosa", "--accelerator-config", ACCELERATORS[target]]))
