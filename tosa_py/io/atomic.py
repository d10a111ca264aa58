"""Replace a file only once its new content is complete."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tosa_py.errors import TosaPyError

_OPEN_FILES = "/proc/self/fd"
# These name a stream that the shell has opened, whatever kind of file is behind it.
_STREAMS = ("/dev/fd/", "/dev/stdout", "/dev/stderr", _OPEN_FILES)


@contextmanager
def replacing(path: str, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an exception.

    With `durable`, the content is on the disk before it does. A device or pipe is written as it is.
    """
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is not None and (not stat.S_ISREG(mode) or path.startswith(_STREAMS)):
            with open(path, "wb") as file:
                yield file
            return
        # Renaming asks only the folder, and root may write to any file.
        if mode is not None and not (mode & 0o222 and os.access(path, os.W_OK)):
            raise TosaPyError(f"cannot write '{path}': the file is read-only")
        target = os.path.realpath(path)
        partial = os.path.join(os.path.dirname(target), f".tosa-py-{os.urandom(6).hex()}.partial")
        try:
            nameless = _open_nameless(os.path.dirname(target))
            with open(partial if nameless is None else nameless, "xb") as file:
                if mode is not None:
                    os.fchmod(file.fileno(), stat.S_IMODE(mode))
                yield file
                file.flush()
                if durable:
                    os.fsync(file.fileno())
                if nameless is not None:
                    # Any dir_fd makes Python follow the link, rather than link to the link.
                    os.link(f"{_OPEN_FILES}/{nameless}", partial, src_dir_fd=nameless)
            os.replace(partial, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TosaPyError(f"cannot write '{path}': {error.strerror or error}") from error


def _open_nameless(folder: str) -> int | None:
    """A file that not even a kill leaves behind, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
