"""What a transpose weighs: its bytes, or a multiple of them that follows a target's cycles."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tosa_py.passes.transposes.views import Runs

if TYPE_CHECKING:
    from tosa_py.targets import Target

# `--tosa-tune` does a transpose with more padding as two steps that have none, or as an add.
_MOST_PADDING = 2


class Pricing(NamedTuple):
    #: The last axis of a transpose's result is written in whole blocks of this many elements.
    block: int = 1
    #: The bytes that the device could copy in the time that it takes to start an op.
    launch: int = 0

    @staticmethod
    def of(target: Target | None) -> Pricing:
        costs = target.costs if target else {}
        if "copy" not in costs:
            return BYTES
        launch = min(round(costs.get("launch", 0) / costs["copy"]), 2**20)
        return Pricing(int(costs.get("channel-block", 1)), launch)

    def padding(self, produced: Runs, read: Runs) -> int:
        """How many times its bytes a transpose between two memory orders writes."""
        if self.block == 1 or not read:
            return 1
        last, stride = read[-1]
        for size, low in produced:
            if low <= stride < low * size:
                last = min(last, max(low * size // stride, 1))
        return min(round(-(-last // self.block) * self.block / last), _MOST_PADDING)

    def price(self, size: int, produced: Runs, read: Runs) -> int:
        return size * self.padding(produced, read) + self.launch


BYTES = Pricing()
