"""Turn a crash in MLIR's own code, such as a failed assertion, into a message and status 1."""

from __future__ import annotations

import ctypes
import os
import signal

_FATAL = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SECONDS_TO_SAY_SO = 2
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int)
_installed: list[object] = []


def report_crashes(program: str) -> None:
    """Python's own handlers run only once native code returns, which this code never does."""

    def on_crash(number: int) -> None:
        signal.alarm(_SECONDS_TO_SAY_SO)  # the crash may have left a lock held
        message = f"{program}: error: MLIR crashed on this input ({signal.Signals(number).name})\n"
        try:
            os.write(2, message.encode())
        finally:
            os._exit(1)

    handler = _Handler(on_crash)
    _installed.append(handler)
    for number in _FATAL:
        ctypes.CDLL(None).signal(int(number), handler)
