"""Check cases in a child process, since the bindings abort where an assertion fails."""

import gc
import multiprocessing
import signal
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from fuzz.properties import Fault

_MOST_CPU_SECONDS = 60


def _check_in_time(check, cases, run):
    gc.disable()  # the process is short-lived
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
    return check(cases, run)


def check_isolated(check, cases, run=True):
    """As `check`, but an abort, a hang or an exception is the fault of the case that caused it."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(_check_in_time, check, cases, run).result()
    except BrokenProcessPool:
        fault = Fault("the process aborts or hangs")
    except Exception as error:
        fault = Fault(f"the check raises {error!r}\n{error.__cause__}")
    if len(cases) == 1:
        return Counter(graphs=1), {0: fault}
    half = len(cases) // 2
    (tally, faults), (more, later) = (
        check_isolated(check, part, run) for part in (cases[:half], cases[half:])
    )
    return tally + more, faults | {half + index: each for index, each in later.items()}
