"""What every command does alike: one clear message and status 1, never a traceback."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
from tosa_py.tools.crashes import report_crashes

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TosaPyError(f"{message}; see {self.prog} --help")


def print_error(program: str, error: TosaPyError) -> None:
    for diagnostic in error.diagnostics:
        print_diagnostic(program, diagnostic)


def print_diagnostic(program: str, diagnostic: Diagnostic) -> None:
    for each in (diagnostic, *diagnostic.notes):
        with suppress(OSError):
            print(each if each.position else f"{program}: {each}", file=sys.stderr)


def _print_warnings(program: str) -> None:
    """As a compiler does, and not with a line of our own source."""

    def show(warning: Warning | str, *_: object) -> None:
        own = warning.diagnostic if isinstance(warning, TosaPyWarning) else None
        print_diagnostic(program, own or Diagnostic("warning", str(warning)))

    warnings.showwarning = show  # type: ignore[assignment]


def _open_missing_streams() -> None:
    """Otherwise the next file opened would take a closed one's number, and get its messages."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY))
    if sys.stdout is None:
        # Read-only, so that output with nowhere to go is an error.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


@contextmanager
def killed_by_signals() -> Iterator[None]:
    """For native code that may run long: Python would act on a Ctrl-C only after it."""
    handled = [each for each in _STOPPING if signal.getsignal(each) is signal.default_int_handler]
    for number in handled:
        signal.signal(number, signal.SIG_DFL)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.default_int_handler)


def run_command(program: str, driver: str) -> NoReturn:
    """Run `main` of the module `driver` as the whole process."""
    # numpy starts a thread a core on import, for linear algebra that no pass needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Plans are large and have few cycles; collecting them made big graphs superlinear.
    gc.set_threshold(1_000_000, 100, 100)
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    report_crashes(program)
    _open_missing_streams()
    _print_warnings(program)
    status = 1
    try:
        # Imported late, so that Ctrl-C during start-up is handled like any other.
        outcome = importlib.import_module(driver).main(sys.argv[1:])
        sys.stdout.flush()
        status = outcome
    except TosaPyError as error:
        print_error(program, error)
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        print_error(program, TosaPyError("interrupted"))
    except MemoryError:
        print_error(program, TosaPyError("out of memory"))
    except OSError as error:
        print_error(program, TosaPyError(str(error)))
    except Exception as error:
        print_error(program, TosaPyError(f"internal error: {type(error).__name__}: {error}"))
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Freeing a large module op by op would only cost time.
    os._exit(status)
