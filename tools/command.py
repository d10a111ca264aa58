"""What every command does alike: one clear message and status 1, never a traceback."""

from __future__ import annotations

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from tosa_py.errors import TosaPyError

Main = Callable[[list[str]], int]


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TosaPyError(f"{message}; see {self.prog} --help")


def print_error(program: str, error: TosaPyError) -> None:
    for diagnostic in error.diagnostics:
        for each in (diagnostic, *diagnostic.notes):
            print(each if each.position else f"{program}: {each}", file=sys.stderr)


def run_command(program: str, main: Main) -> NoReturn:
    """Run `main` as the whole process."""
    # numpy starts a thread a core on import, for linear algebra that no pass needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Plans are large and have few cycles; collecting them made big graphs superlinear.
    gc.set_threshold(1_000_000, 100, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 1
    try:
        outcome = main(sys.argv[1:])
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
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Freeing a large module op by op would only cost time.
    os._exit(status)
