"""Run an outside tool, or a risky call, in a process whose crash or hang does no harm."""

from __future__ import annotations

import gc
import importlib.util
import os
import resource
import signal
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
#: Of a line that another program wrote, a message shows this much.
LONGEST_QUOTE = 300
INSTALL_ARM_TOOLS = "install the `check` extra of tosa-py, or run: pip install tosa-tools"

# Program -> its package, and its folder there. No package is imported: IREE's cannot be.
_HOMES = {
    **dict.fromkeys(("tosa-opt", "tosa-translate", "tosa_reference_model"), ("tosa_tools", "bin")),
    "iree-opt": ("iree", "compiler/_mlir_libs"),
    "torch-mlir-opt": ("torch_mlir", "_mlir_libs"),
}


class Outcome(NamedTuple):
    #: Negative for a signal, and None if the program ran out of time.
    status: int | None
    output: str = ""
    errors: str = ""

    @property
    def has_crashed(self) -> bool:
        return (self.status or 0) < 0


def find_program(name: str) -> str | None:
    """The path of a program that a Python package brings, if that is installed."""
    package, folder = _HOMES[name]
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(package)
        for root in (spec and spec.submodule_search_locations) or ():
            if os.access(path := os.path.join(root, folder, name), os.X_OK):
                return path
    return None


def run_program(
    command: Sequence[str], environment: Mapping[str, str] = {}, **options: Any
) -> Outcome:
    """`environment` adds to ours, and `options` are those of `subprocess.run`."""
    from subprocess import DEVNULL, PIPE, TimeoutExpired, run

    options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, **options}
    # Symbolizing the stack of a crash takes LLVM seconds.
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", **environment}
    try:
        done = run(command, env=environment, encoding="utf-8", errors="replace", **options)
    except TimeoutExpired:
        return Outcome(None)
    return Outcome(done.returncode, done.stdout, done.stderr or "")


def quoted(lines: Iterable[str]) -> str:
    """The end of a message: what a program said, indented."""
    return "".join(f"\n  {line[:LONGEST_QUOTE]}" for line in lines)


def first_line(error: object) -> str:
    """Another tool's message, cut to what a user needs."""
    return str(error).strip().partition("\n")[0][:LONGEST_QUOTE] or type(error).__name__


def cap_this_process(input_size: int) -> None:
    """Allow far more memory and time than a sound input of this size takes."""
    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: 10 + (input_size >> 18)}
    with suppress(OSError), open("/proc/self/statm", "rb") as statistics:
        mapped = int(statistics.read().split()[0]) * resource.getpagesize()
        caps[resource.RLIMIT_AS] = mapped + (1 << 30) + 400 * input_size
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):  # a lower cap is in force
            resource.setrlimit(kind, (cap, cap))


def run_forked(call: Callable[[], bytes], input_size: int) -> bytes | None:
    """What a capped child writes to stderr, and then what `call` returns there, unless it crashes.

    None if there is no room for a child. `call` must touch no lock of another thread.
    """
    reading_end, writing_end = os.pipe()
    with open(reading_end, "rb") as pipe:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
            if not child:
                _be_the_child(writing_end, call, input_size)
        except OSError:
            return None
        finally:
            os.close(writing_end)
        try:
            return pipe.read()
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _be_the_child(pipe: int, call: Callable[[], bytes], input_size: int) -> None:
    try:
        gc.disable()  # the parent's garbage may delete files as it is collected
        os.dup2(pipe, 2)
        for fatal in FATAL_SIGNALS:
            with suppress(ValueError):
                signal.signal(fatal, signal.SIG_DFL)
        cap_this_process(input_size)
        os.write(2, call())
    finally:
        os._exit(0)
