"""Try a parse in a child process first, where a crash of MLIR does no harm.

MLIR's bytecode reader trusts its input, and some verifiers abort on an attribute of a kind that
they do not expect. The child gets the module without its weights, so this takes milliseconds.
"""

from __future__ import annotations

import gc
import os
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress

from tosa_py.errors import TosaPyError
from tosa_py.io.syntax.source import Source

# The child's last words.
_PARSED, _REFUSED, _OVER_LIMIT = b"\0parsed", b"\0refused", b"\0limit"
_FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


class LimitError(Exception):
    """Raised by a trial for a module that must not be read; holds the message."""


def cap_this_process(input_size: int) -> None:
    """Allow far more memory and time than a sound input of this size takes."""
    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: 10 + (input_size >> 18)}
    with suppress(OSError), open("/proc/self/statm", "rb") as statistics:
        mapped = int(statistics.read().split()[0]) * resource.getpagesize()
        caps[resource.RLIMIT_AS] = mapped + (1 << 30) + 400 * input_size
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):  # a lower cap is in force
            resource.setrlimit(kind, (cap, cap))


def parses(source: Source, size: int, trial: Callable[[], bool]) -> bool:
    """What `trial` returns in a child process. Raises TosaPyError if it crashes there."""
    reading_end, writing_end = os.pipe()
    with open(reading_end, "rb") as pipe:
        try:
            with warnings.catch_warnings():
                # About threads. The child touches no lock of theirs: it makes a context of its own.
                warnings.simplefilter("ignore", DeprecationWarning)
                child = os.fork()
            if not child:
                _be_the_child(writing_end, size, trial)
        except OSError:
            return True  # there is no room for a child
        finally:
            os.close(writing_end)
        try:
            said = pipe.read()
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    if said.endswith((_PARSED, _REFUSED)):
        return said.endswith(_PARSED)
    if said.endswith(_OVER_LIMIT):
        raise source.error(said.split(b"\0")[-2].decode())
    words = said.decode(errors="replace").strip().partition("\n")[0][:300]
    cause = "holds something that MLIR cannot take" if source.is_text else "is damaged"
    raise source.error(
        f"MLIR crashes on this file, so it {cause} or is nested too deeply"
        + (f": {words}" if words else "")
    )


def _be_the_child(pipe: int, size: int, trial: Callable[[], bool]) -> None:
    try:
        gc.disable()  # the parent's garbage may delete files as it is collected
        os.dup2(pipe, 2)
        for fatal in _FATAL_SIGNALS:
            with suppress(ValueError):
                signal.signal(fatal, signal.SIG_DFL)
        cap_this_process(size)
        try:
            outcome = _PARSED if trial() else _REFUSED
        except LimitError as error:
            outcome = b"\0" + str(error).encode() + _OVER_LIMIT
        except TosaPyError:
            outcome = _REFUSED
        os.write(2, outcome)
    finally:
        os._exit(0)
