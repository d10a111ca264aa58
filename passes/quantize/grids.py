"""The numbers that a Q can give."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array


class Grid(NamedTuple):
    """real = (q - zero_point) * scale, for integers q of this many bits."""

    scale: float
    zero_point: int
    bits: int
    #: Set if the integers take only part of their type.
    clip: tuple[int, int] | None = None

    @staticmethod
    def covering(low: float, high: float, bits: int) -> Grid:
        """TOSA has zero points for 8 bits only."""
        if not high - low > 1e-30:
            low, high = -1.0, 1.0
        if bits == 16:
            return Grid(float(np.float32(max(-low, high) / 32767)), 0, bits)
        scale = float(np.float32((high - low) / 255))
        return Grid(scale, round(-low / scale) - 128, bits)

    @staticmethod
    def binary(low: float, high: float, bits: int) -> Grid:
        """Its scale is a power of two. Whole numbers stay exact if that is at most 1."""
        scale = 2.0 ** math.ceil(math.log2(Grid.covering(low, high, bits).scale) - 1e-6)
        return Grid(scale, round(-low / scale) - 128 if bits == 8 else 0, bits)

    @property
    def ends(self) -> tuple[int, int]:
        return self.clip or (-(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1)

    def within(self, low: float, high: float) -> Grid:
        """Clipped to the integers nearest these reals."""
        ends = np.clip(np.rint(np.divide([low, high], self.scale)) + self.zero_point, *self.ends)
        return self._replace(clip=(int(ends[0]), int(ends[1])))

    def rounded(self, real: Array) -> Array:
        low, high = self.ends
        steps = np.asarray(real * (1 / self.scale))
        np.rint(steps, out=steps)
        np.clip(steps, low - self.zero_point, high - self.zero_point, out=steps)
        return np.multiply(steps, self.scale, out=steps)
