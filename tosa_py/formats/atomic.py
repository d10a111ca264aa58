"""Replace a file only once its new content is complete."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tosa_py.errors import TosaPyError


@contextmanager
def replacing(path: str, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an exception.

    With `durable`, the content is on the disk before it does. A device or pipe is written as it is.
    """
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is not None and (not stat.S_ISREG(mode) or path.startswith("/dev/fd/")):
            with open(path, "wb") as file:
                yield file
            return
        target = os.path.realpath(path)
        partial = os.path.join(os.path.dirname(target), f".tosa-py-{os.urandom(6).hex()}.partial")
        try:
            with open(partial, "xb") as file:
                if mode is not None:
                    os.chmod(partial, stat.S_IMODE(mode))
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(partial, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TosaPyError(f"cannot write '{path}': {error.strerror or error}") from error
