"""Turn a crash in MLIR's own code, such as a failed assertion, into a message and status 1."""

from __future__ import annotations

import ctypes
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FATAL = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SECONDS_TO_SAY_SO, _SECONDS_TO_ACT = 2, 30
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int)
_installed: list[object] = []
_last_actions: list[Callable[[], None]] = []


@contextmanager
def before_a_crash_ends(action: Callable[[], None]) -> Iterator[None]:
    """`action` runs if the block crashes. It must be quick, and must not call MLIR."""
    _last_actions.append(action)
    try:
        yield
    finally:
        _last_actions.pop()


def report_crashes(program: str) -> None:
    """Python's own handlers run only once native code returns, which this code never does."""

    def on_crash(number: int) -> None:
        signal.alarm(_SECONDS_TO_SAY_SO)  # the crash may have left a lock held
        message = f"{program}: error: MLIR crashed on this input ({signal.Signals(number).name})\n"
        try:
            os.write(2, message.encode())
            for action in _last_actions:
                signal.alarm(_SECONDS_TO_ACT)
                action()
        finally:
            os._exit(1)

    handler = _Handler(on_crash)
    _installed.append(handler)
    for number in _FATAL:
        ctypes.CDLL(None).signal(int(number), handler)
