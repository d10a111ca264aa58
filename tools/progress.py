"""A status line for work that takes more than a few seconds; silent unless on a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_TICK_SECONDS = 0.25
_CLEAR_LINE = "\r\x1b[K"
_started = time.monotonic()


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Show `activity` and the time so far, once the command has run for a while."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def show() -> None:
        shown = False
        while not done.is_set():
            elapsed = time.monotonic() - _started
            if elapsed >= _QUIET_SECONDS:
                print(f"{_CLEAR_LINE}{activity} ... {elapsed:.0f} s", end="", file=sys.stderr)
                sys.stderr.flush()
                shown = True
            done.wait(_TICK_SECONDS)
        if shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=show, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
