"""The threads that help with the calls of one compiled function.

`concurrent.futures` will not do: it takes no work once the main thread has ended, and a forked
child's work waits for threads that the child does not have.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue

_Job = Callable[[], None]


class Crew:
    def __init__(self) -> None:
        #: Held for a whole call.
        self.turn = threading.Lock()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._size = 0
        weakref.finalize(self, self._jobs.put, None).atexit = False

    def offer(self, jobs: Sequence[_Job]) -> None:
        """Each job may run at any later time, or never."""
        while self._size < len(jobs):
            try:
                threading.Thread(None, _work, "tosa-py", [self._jobs], daemon=True).start()
            except RuntimeError:  # Python is shutting down, or the system has no thread left
                break
            self._size += 1
        for job in jobs[: self._size]:
            self._jobs.put(job)


def _work(jobs: SimpleQueue[_Job | None]) -> None:
    while job := jobs.get():
        job()
        del job  # or an idle thread would keep the code and the inputs alive
    jobs.put(None)


# A child starts afresh: it has none of the threads, and one of them may have held the turn.
_CREWS: weakref.WeakKeyDictionary[object, Crew] = weakref.WeakKeyDictionary()
os.register_at_fork(after_in_child=_CREWS.clear)


def crew_of(owner: object) -> Crew:
    """Its threads end when `owner` is freed."""
    return _CREWS.get(owner) or _CREWS.setdefault(owner, Crew())
