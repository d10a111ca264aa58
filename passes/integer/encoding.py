"""How integers stand for real numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tosa_py.analysis.axes import along, compact
from tosa_py.analysis.qdq.chains import Chain, integer_range
from tosa_py.ir.constants import Array
from tosa_py.passes.integer.arrays import largest, permuted
from tosa_py.passes.integer.plan import PlannedValue
from tosa_py.rewrite.site import Decline

#: The magnitude that sums are scaled to. A `rescale` can give no more than 2**30.
FINE = 2**28
SLACK = 0.125


def limits(element: str) -> tuple[int, int]:
    found = integer_range(element)
    assert found is not None
    return found


def is_whole(numbers: Any) -> bool:
    return largest(numbers - np.rint(numbers)) < 1e-7


@dataclass(frozen=True, eq=False)
class Encoding:
    """q = clip(round(x * inverse_scale + offset), low, high), held as `element`."""

    inverse_scale: Array
    offset: Array
    element: str
    low: int
    high: int
    #: The part of a step that may be given up to save an op.
    slack: float = SLACK

    @staticmethod
    def of(inverse_scale: Any, offset: Any, element: str) -> Encoding:
        """One that clips only to its element type."""
        return Encoding(compact(inverse_scale), compact(offset), element, *limits(element))

    @staticmethod
    def of_chain(chain: Chain, rank: int) -> Encoding:
        """A Q's or DQ's own, in the signed type that `signed_storage` gives."""
        element, lift = signed_storage(chain.storage)
        inverse_scale = compact(along(1 / chain.scale, chain.axis, rank))
        offset = compact(along(chain.zero_point, chain.axis, rank) - lift)
        return Encoding(inverse_scale, offset, element, chain.low - lift, chain.high - lift)

    @property
    def key(self) -> tuple[object, ...]:
        arrays = ((each.shape, each.tobytes()) for each in (self.inverse_scale, self.offset))
        return (*arrays, self.element, self.low, self.high, self.slack)

    @property
    def bits(self) -> int:
        return int(self.element[1:])

    @property
    def tolerance(self) -> float:
        """The error at which a result is still within one step of a Q's own, or two at 16 bits.

        Both are whole numbers, and the Q's own are within half a step of the ideal. Its three f32
        ops add at most 0.02.
        """
        return (1 if self.bits == 8 else 2) + 0.45

    @property
    def is_uniform(self) -> bool:
        return not (self.inverse_scale.ndim or self.offset.ndim)

    @property
    def zero_point(self) -> int | None:
        """The integer that stands for 0 everywhere, if the element type has one."""
        least, greatest = limits(self.element)
        if self.offset.ndim or not is_whole(self.offset):
            return None
        rounded = round(float(self.offset))
        return rounded if least <= rounded <= greatest else None

    def ideal(self, real: Any) -> Array:
        """The integers for `real`, before they are rounded."""
        steps = np.asarray(real, np.float64) * self.inverse_scale + self.offset
        return np.asarray(np.clip(steps, self.low, self.high))

    def real(self, steps: Any) -> Array:
        """What these integers stand for."""
        return np.asarray((steps - self.offset) / self.inverse_scale)

    def span(self, low: float, high: float) -> tuple[float, float]:
        """The least and greatest of `ideal` over a range of reals."""
        ends = self.ideal(low), self.ideal(high)
        return float(np.minimum(*ends).min()), float(np.maximum(*ends).max())

    def only(self, low: float, high: float) -> Encoding:
        """For reals known to be in this range. It tells a rescale which inputs it can ignore."""
        least, greatest = self.span(low, high)
        return replace(self, low=math.floor(least), high=math.ceil(greatest))

    def before(self, factor: Any, addend: Any) -> Encoding:
        """The encoding that gives for x what this one gives for x * factor + addend."""
        inverse_scale, offset = (
            self.inverse_scale * factor,
            self.inverse_scale * addend + self.offset,
        )
        return replace(self, inverse_scale=compact(inverse_scale), offset=compact(offset))

    def rising(self) -> Encoding:
        """For a uniform one: the same steps, in the order of the reals."""
        if self.inverse_scale >= 0:
            return self
        inverse_scale, offset = compact(-self.inverse_scale), compact(-1 - self.offset)
        return Encoding(inverse_scale, offset, self.element, -1 - self.high, -1 - self.low)

    def widened(self) -> Encoding:
        """For one of 8 bits: i16, with 128 steps for each step."""
        return Encoding.of(
            self.inverse_scale * 128, (self.offset - (self.zero_point or 0)) * 128, "i16"
        )

    def permuted(self, perms: Sequence[int]) -> Encoding:
        return replace(
            self,
            inverse_scale=permuted(self.inverse_scale, perms),
            offset=permuted(self.offset, perms),
        )

    def moved(self, move: Callable[[Array], Array | None]) -> Encoding | None:
        if self.is_uniform:
            return self
        inverse_scale, offset = move(self.inverse_scale), move(self.offset)
        if inverse_scale is None or offset is None:
            return None
        return replace(self, inverse_scale=compact(inverse_scale), offset=compact(offset))


def signed_storage(storage: str) -> tuple[str, int]:
    """The type that TOSA computes on for a storage type, and what the stored integers exceed by."""
    low, high = limits(storage)
    element = next(
        (each for each in ("i8", "i16", "i32") if high - low < 2 ** int(each[1:])), "i48"
    )
    return element, 0 if high <= limits(element)[1] else -limits(element)[0]


class QuantizedValue(NamedTuple):
    """Integers in [low, high], within `error` of `x * inverse_scale + offset` for a real x."""

    node: PlannedValue
    inverse_scale: Array
    offset: Array
    low: Any
    high: Any
    error: float

    @staticmethod
    def whole(node: PlannedValue, low: int, high: int, zero_point: int = 0) -> QuantizedValue:
        """Integers that stand for themselves, less a zero point."""
        return QuantizedValue(node, compact(1), compact(zero_point), low, high, 0.0)

    @property
    def max_abs(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.low), np.abs(self.high)), np.float64)


class Result(NamedTuple):
    """Integers for an encoding, and the most that they can differ from its `ideal`."""

    node: PlannedValue
    error: float


def exactly(result: Result | QuantizedValue) -> PlannedValue:
    """For an ideal of whole numbers, which an error below 1 leaves no room to miss."""
    if not result.error < 0.99:
        raise Decline("the integers of its input cannot be had exactly")
    return result.node
