"""What PyTorch and ONNX share about pools and convolutions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array

#: torch-mlir refuses a convolution with 32 groups, unless it is depthwise.
MOST_GROUPS = 16


class Window(NamedTuple):
    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    ceil_mode: bool

    @property
    def positions(self) -> int:
        room = self.size + self.before + self.after - self.dilation * (self.kernel - 1) - 1
        if not self.ceil_mode:
            return room // self.stride + 1
        # No window starts in the padding behind the input.
        return min(-(-room // self.stride), (self.size + self.before - 1) // self.stride) + 1

    def places(self) -> Array:
        """For each window, the indices that it reads. Some lie outside the input."""
        starts = np.arange(self.positions) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation

    @property
    def overhang(self) -> int:
        """How far the last window reaches behind the input."""
        return max(int(self.places().max()) + 1 - self.size, 0)

    def divisors(self, count_padding: bool) -> Array:
        """What an average divides by. The extra reach of `ceil_mode` never counts."""
        places = self.places()
        low, high = (-self.before, self.size + self.after) if count_padding else (0, self.size)
        return ((places >= low) & (places < high)).sum(axis=1)
