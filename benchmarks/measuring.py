"""Time whole commands, and take their peak memory."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

TOSA_PY_OPT = Path(sysconfig.get_path("scripts"), "tosa-py-opt")
Command = list[str | Path]


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


# A child's peak starts at its parent's, so a fresh, small process starts each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
unit = 2**20 if sys.platform == "darwin" else 2**10
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)
sys.exit(bool(status))
"""


def run_once(command: Command) -> Usage:
    """In a folder of its own, so that it replaces no earlier output."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *command],
            cwd=folder,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return Usage(*map(float, done.stdout.split()))


def compare(commands: list[Command], repeats: int) -> list[Usage]:
    """The best of each. They take turns, so that a busy moment hits all alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(repeats)]
    return [Usage(*map(min, zip(*usages, strict=True))) for usages in zip(*rounds, strict=True)]
