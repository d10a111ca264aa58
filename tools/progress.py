"""A status line for work that takes more than a few seconds; silent unless on a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_QUIET_SECONDS = 2.0
_CLEAR_LINE = "\r\x1b[K"
_started = time.monotonic()

# A process, since the bindings hold the GIL while MLIR parses, prints or runs a pass of its own.
# Its input closes when the command ends, however it ends.
_TICKER = f"""
import os, select, sys, time
detail = ""
while True:
    if select.select([0], [], [], 0.25)[0]:
        if not (lines := os.read(0, 1 << 16).decode().splitlines()):
            break
        detail = ", " + lines[-1]
        time.sleep(0.1)
    elapsed = time.monotonic() - float(sys.argv[1])
    if elapsed >= {_QUIET_SECONDS}:
        line = "%s ... %.0f s%s" % (sys.argv[2], elapsed, detail)
        os.write(1, os.fsencode({_CLEAR_LINE!r} + line))
"""


@contextmanager
def progress(activity: str) -> Iterator[Callable[[str], None]]:
    """Show `activity` and the time so far, once the command has run for a while.

    It gives a function that adds a few words to the line.
    """
    ticker = None
    if sys.stderr.isatty():
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-I", "-S", "-c", _TICKER, str(_started), activity]
        with suppress(OSError):
            ticker = Popen(command, stdin=PIPE, stdout=sys.stderr, stderr=DEVNULL, bufsize=0)

    def add(detail: str) -> None:
        if ticker is not None and ticker.stdin is not None:
            with suppress(OSError):
                ticker.stdin.write(f"{detail}\n".encode())

    try:
        yield add
    finally:
        if ticker is not None:
            ticker.kill()
            ticker.communicate()
            if time.monotonic() - _started >= _QUIET_SECONDS:
                print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
