"""Make a call on an untrusted model in a child process, whose crash or hang does no harm."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable
from typing import TypeVar

from tosa_py.io.processes import first_line, run_forked

_Result = TypeVar("_Result")
_DONE = b"\0done"


class Failure(Exception):
    """The call raised an error, crashed, or ran out of time or memory."""


def isolated(call: Callable[[], _Result], size: int) -> _Result:
    """The child's time and memory are capped, by the `size` in bytes of what it works on."""
    with tempfile.TemporaryFile() as answer:

        def in_child() -> bytes:
            os.dup2(2, 1)  # standard output may be carrying a module
            try:
                outcome: object = call()
            # Flatbuffers and LiteRT raise errors of many classes.
            except Exception as error:
                outcome = Failure(first_line(error))
            pickle.dump(outcome, answer, pickle.HIGHEST_PROTOCOL)
            answer.flush()
            return _DONE

        said = run_forked(in_child, size)
        if said is None:
            raise Failure("no process could be started for it")
        if not said.endswith(_DONE):
            raise Failure("it crashed, or ran out of time or memory")
        answer.seek(0)
        outcome = pickle.load(answer)
    if isinstance(outcome, Failure):
        raise outcome
    return outcome
