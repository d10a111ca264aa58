"""The regions of memory, with bounds, and with a record of who wrote each byte."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.simulator.faults import StreamFault

# The origin of a computed byte is 0xFF, so one test finds both kinds, in elements of any width.
_CONSTANT = 0xFE


class Access(NamedTuple):
    address: int
    shape: Sequence[int]
    strides: Sequence[int]
    dtype: np.dtype[Any] = np.dtype(np.uint8)


def run_of(address: int, length: int) -> Access:
    return Access(address, [length], [1])


class Region:
    def __init__(self, name: str, size: int, constants: Array | None = None) -> None:
        self.name, self._is_read_only = name, constants is not None
        self._bytes = np.zeros(size, np.uint8) if constants is None else constants
        self._origins = np.full(size, _CONSTANT * self._is_read_only, np.uint8)

    def read(self, access: Access) -> Array:
        width = access.dtype.itemsize
        origins = self._view(self._origins, access._replace(dtype=np.dtype(f"i{width}")), "reads")
        if not ((origins | int.from_bytes(b"\1" * width)) == -1).all():
            raise StreamFault(f"it reads bytes that nothing has written, {self._span(access)}")
        return self._view(self._bytes, access, "reads")

    def read_constants(self, address: int, length: int) -> Array:
        """Vela's decoder ends the process if it is given anything but weights."""
        access = run_of(address, length)
        if (self._view(self._origins, access, "reads") != _CONSTANT).any():
            raise StreamFault(
                f"its weights or scales are missing or overwritten, {self._span(access)}"
            )
        return self._view(self._bytes, access, "reads")

    def write(self, access: Access, numbers: Array) -> None:
        self._writable(self._bytes, access)[...] = numbers
        self._writable(self._origins, access)[...] = np.array(-1).astype(access.dtype)

    def copy_from(self, source: Region, read: Access, written: Access) -> None:
        """A transfer may take unwritten bytes along, such as padding. They stay unwritten."""
        for ours, theirs in ((self._bytes, source._bytes), (self._origins, source._origins)):
            self._writable(ours, written)[...] = source._view(theirs, read, "reads")

    def forget(self) -> None:
        self._origins[:] = 0

    def _writable(self, buffer: Array, access: Access) -> Array:
        if self._is_read_only:
            raise StreamFault(f"it writes {self._span(access)}")
        return self._view(buffer, access, "writes")

    def _view(self, buffer: Array, access: Access, verb: str) -> Array:
        low, high = _bounds(access)
        if low < 0 or high > buffer.size:
            problem = f"{self._span(access)}, which has {buffer.size:,} bytes"
            raise StreamFault(f"it {verb} out of bounds, {problem}")
        return np.ndarray(access.shape, access.dtype, buffer.data, access.address, access.strides)

    def _span(self, access: Access) -> str:
        low, high = _bounds(access)
        return f"from {low:,} to {high:,} of the {self.name}"


def _bounds(access: Access) -> tuple[int, int]:
    reaches = [(size - 1) * step for size, step in zip(access.shape, access.strides, strict=True)]
    low = access.address + sum(each for each in reaches if each < 0)
    return low, access.address + sum(each for each in reaches if each > 0) + access.dtype.itemsize
