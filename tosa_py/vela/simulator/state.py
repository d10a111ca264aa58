"""What an NPU holds between operations, and how it reads and writes a feature map."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.vela.program import Program
from tosa_py.vela.simulator.faults import StreamFault, unknown
from tosa_py.vela.simulator.memory import Access, Region
from tosa_py.vela.simulator.stream import Registers, signed

#: Height, width and channels.
Size = tuple[int, int, int]
_BRICK = 16
_TILED, _CHAINED = 0, 2


class State:
    def __init__(self, program: Program, decoded: dict[object, Array]) -> None:
        self.chip, self.registers = program.chip, Registers()
        self.regions = [
            Region("constants", program.constants.size, program.constants),
            Region("scratch memory", program.scratch_bytes),
            Region("fast memory", program.fast_bytes),
        ]
        self.internal = Region("NPU's own memory", program.chip.internal_bytes)
        #: The weights of earlier stripes and runs.
        self.decoded = decoded
        #: What a U85 hands from one operation to the next, without memory.
        self.chained: dict[int, Array] = {}
        self.accumulators: Array | None = None
        #: Behaviour that this run depends on, and that no source settles.
        self.doubts: set[str] = set()

    def region(self, register: str) -> Region:
        number = self.registers.field(register, 0, 3)
        if number >= len(self.regions):
            raise StreamFault(f"it uses region {number}, which the driver does not provide")
        return self.regions[number]

    @property
    def output_size(self) -> Size:
        count = self.registers.count
        return count("ofm_height"), count("ofm_width"), count("ofm_depth")

    def dtype(self, name: str) -> np.dtype[Any]:
        """`name` is ifm, ifm2 or ofm, here and below."""
        precision = f"{name}_precision"
        width = 1 << self.registers.field(precision, 1 if name == "ofm" else 2, 2)
        return np.dtype(f"{'i' if self.registers.field(precision, 0, 1) else 'u'}{width}")

    def number(self, register: str, name: str) -> int:
        """A register of 16 bits, which is signed if the feature map is."""
        bits = self.registers.field(register)
        return signed(bits, 16) if self.dtype(name).kind == "i" else bits

    def zero_point(self, name: str) -> int:
        return self.number(f"{name}_zero_point", name)

    def read(self, name: str, size: Size) -> Array:
        """As i64, less the zero point."""
        numbers = np.empty(size, np.int64)
        if self._is_chained(name):
            held = self.chained.get(self.registers.field(f"{name}_region"))
            if held is None or held.shape != size:
                raise StreamFault("it reads a chaining buffer that holds something else")
            numbers[...] = held.astype(self.dtype(name))
        else:
            for part, access in self._parts(name, size):
                stored = self.region(f"{name}_region").read(access)
                numbers[part] = stored.reshape(*stored.shape[:2], -1)
        numbers -= self.zero_point(name)
        return numbers

    def write(self, numbers: Array) -> None:
        if self._is_chained("ofm"):
            self.chained[self.registers.field("ofm_region")] = numbers
            return
        height, width, depth = numbers.shape
        for part, access in self._parts("ofm", (height, width, depth)):
            self.region("ofm_region").write(access, numbers[part].reshape(access.shape))

    def _is_chained(self, name: str) -> bool:
        storage = self.registers.field(f"{name}_precision", 14, 2) if self.chip.is_u85 else _TILED
        if storage not in (_TILED, _CHAINED):
            raise unknown(f"the storage mode {storage}")
        return storage == _CHAINED

    def _parts(self, name: str, size: Size) -> Iterator[tuple[tuple[slice, ...], Access]]:
        """Up to four tiles. In each, the whole bricks of channels come before the last one."""
        registers, dtype, (height, width, depth) = self.registers, self.dtype(name), size
        layout = registers.field(f"{name}_precision", 6, 2)
        if layout > 1:
            raise unknown(f"the layout {layout}")
        down, across, deep = (registers.address(f"{name}_stride_{axis}") for axis in "yxc")
        brick = _BRICK if layout else depth
        strides = down, _BRICK * dtype.itemsize if layout else across, deep, dtype.itemsize
        whole, rest = divmod(depth, brick)
        left = min(registers.count(f"{name}_width0"), width)
        for tile in range(4):
            top = min(registers.count(f"{name}_height{tile % 2}"), height)
            rows = slice(top, height) if tile // 2 else slice(0, top)
            columns = slice(left, width) if tile % 2 else slice(0, left)
            area = rows.stop - rows.start, columns.stop - columns.start
            for first, bricks, length in ((0, whole, brick), (whole, 1, rest)):
                if all(shape := (*area, bricks, length)):
                    address = registers.address(f"{name}_base{tile}") + first * deep
                    channels = slice(first * brick, first * brick + bricks * length)
                    yield (rows, columns, channels), Access(address, shape, strides, dtype)
