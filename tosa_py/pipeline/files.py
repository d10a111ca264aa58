"""Refuse a run in which one file has two roles, so that writing it would lose its content."""

from __future__ import annotations

import itertools
import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tosa_py.errors import TosaPyError
from tosa_py.pipeline.options import options_of
from tosa_py.pipeline.steps import MlirStep, Step
from tosa_py.pipeline.target_option import target_files

# The options by which passes, ours and MLIR's, name a file that they may write.
_WRITTEN = ("file", "filename")


class _Use(NamedTuple):
    path: str
    #: Uses with one role may share a file, as the weight passes do.
    role: str
    title: str
    is_written: bool = False


def check_files(
    steps: Sequence[Step],
    *,
    output: str = "",
    input_: str = "",
    plugins: Sequence[str] = (),
    extras: Sequence[tuple[str, str]] = (),
) -> None:
    """The output may be the input, which is read whole before it is replaced.

    `extras` are the other files that are written, each with its title.
    """
    uses = [
        _Use(output, "module", "the output", is_written=True),
        _Use(input_, "module", "the input"),
        *(_Use(path, "plugin", "a plugin") for path in plugins),
        *(_Use(path, title, title, is_written=True) for path, title in extras),
        *(use for step in steps for use in _uses_of(step)),
    ]
    placed = [(use, place) for use in dict.fromkeys(uses) if (place := _identity(use.path))]
    for (one, here), (other, there) in itertools.combinations(placed, 2):
        if here == there and one.role != other.role and (one.is_written or other.is_written):
            raise TosaPyError(
                f"{one.title}, '{one.path}', is the same file as {other.title}, '{other.path}'; "
                "one would overwrite the other"
            )


def _uses_of(step: Step) -> Iterator[_Use]:
    if isinstance(step, MlirStep):
        found = re.findall(r"""([\w-]+)=("[^"]*"|'[^']*'|\S+)""", step.options)
        values = [(key, path) for key, text in found for path in text.strip("\"'{}").split(",")]
    else:
        for path in target_files(step.pass_):
            yield _Use(path, "target", f"a target file of {step.name}")
        options = options_of(type(step.pass_)).values()
        values = [(o.name, getattr(step.pass_, o.field)) for o in options if o.name != "target"]
    for key, value in values:
        for path in value if isinstance(value, tuple) else (value,):
            # Any other option counts as a file that is read, if it looks like a path.
            if isinstance(path, str) and path and (key in _WRITTEN or re.search(r"[./]", path)):
                yield _Use(path, key, f"the {key} of {step.name}", key in _WRITTEN)
                if key == "file":
                    lock = f"{os.path.realpath(path)}.lock"
                    yield _Use(lock, "lock", f"the lock of {step.name}", is_written=True)


def _identity(path: str) -> object:
    """Equal for all the names of one file, even one yet to be made. None for a pipe or a device."""
    if not path or "\0" in path:
        return None
    # `missing/../w` cannot be opened, yet writing to it replaces `w`.
    for name in (path, os.path.realpath(path)):
        try:
            status = os.stat(name)
        except OSError:
            continue
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return os.path.realpath(path)
