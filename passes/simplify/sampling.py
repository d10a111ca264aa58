"""Find the parameters with which `tosa.resize` reads given places, and build it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_type_of
from tosa_py.rewrite.matching import dims
from tosa_py.rewrite.site import Site

RESIZED_TYPES = ("i8", "i16", "f16", "bf16", "f32")
_MOST_FOLLOWED = 16


class Sampling(NamedTuple):
    """Along one axis, element i of the result lies at (i * down + offset) / up in the input."""

    before: int
    after: int
    up: int = 1
    down: int = 1
    offset: int = 0

    @property
    def border(self) -> int:
        return (self.after - 1) * self.down + self.offset - (self.before - 1) * self.up

    @property
    def is_valid(self) -> bool:
        """By the specification, and its level 8K."""
        up = self.up
        return (
            max(self.before, self.after) < 16384
            and up <= min(2048, 256 * self.down)
            and self.down < 16 * up
            and -up <= self.offset < 16 * up
            and -16 * up <= self.border < up
        )

    def places(self) -> Array:
        return np.clip(
            (np.arange(self.after) * self.down + self.offset) / self.up, 0, self.before - 1
        )

    def nearest(self) -> Array:
        doubled = 2 * (np.arange(self.after) * self.down + self.offset) + self.up
        return np.clip(doubled // (2 * self.up), 0, self.before - 1)


def samplings(before: int, after: int) -> Iterator[Sampling]:
    """Those that frameworks use: half-pixel centres, aligned corners, and rounding down."""
    if before == after:
        yield Sampling(before, after)
    ratios = [Fraction(after, before)]
    if min(before, after) > 1:
        ratios.append(Fraction(after - 1, before - 1))
    # Given a scale factor, PyTorch rounds the size down and samples by the factor.
    ratios += [Fraction(-(-after * down // before), down) for down in range(1, 11)]
    for ratio in dict.fromkeys(ratios):
        up, down = ratio.numerator, ratio.denominator
        for scale in ((2 * up, 2 * down, down - up), (up, down, 0), (2 * up, 2 * down, 1 - up)):
            if (sampling := Sampling(before, after, *scale)).is_valid:
                yield sampling


def resized(site: Site, x: Value, axes: dict[int, Sampling], mode: str) -> Value:
    """`x` resized along one axis, or along two that are neighbours."""
    shape, first = dims(x), min(axes)
    if len(axes) == 1 and first > 1 and first == len(shape) - 1:
        first -= len(shape) > 3
    pair = [axes.get(axis) or Sampling(dim, dim) for axis, dim in enumerate((*shape, 1))][
        first : first + 2
    ]
    if not all(each.is_valid for each in pair):
        first, pair = min(axes), [axes[min(axes)], Sampling(1, 1)]
    count = 1 if pair[1].before == pair[1].after == 1 else 2
    (rows, columns), builder = pair, site.builder
    outer, inner = math.prod(shape[:first]), math.prod(shape[first + count :])
    # The channels of NCHW go last, as for a convolution, unless that would only add transposes.
    channels = shape[first - 1] if first > 1 and inner == 1 and not _leaves_as_is(site) else 1
    if channels > 1:
        x = site.builder.reshape(x, (outer // channels, channels, rows.before, columns.before))
        x = builder.transpose(x, (0, 2, 3, 1))
    else:
        x = site.builder.reshape(x, (outer, rows.before, columns.before, inner))
    batch, _, _, depth = dims(x)
    scale = rows.up, rows.down, columns.up, columns.down
    parameters = scale, (rows.offset, columns.offset), (rows.border, columns.border)
    x = builder.op(
        "tosa.resize",
        [x, *map(builder.shape, parameters)],
        builder.tensor((batch, rows.after, columns.after, depth), element_type_of(x)),
        mode=mode,
    )
    x = builder.transpose(x, (0, 3, 1, 2)) if channels > 1 else x
    return site.builder.reshape(
        x, [axes[a].after if a in axes else dim for a, dim in enumerate(shape)]
    )


def _leaves_as_is(site: Site) -> bool:
    """Whether the result reaches the function's end, and no transpose on the way."""
    pending = [site]
    for each in pending:
        if each.name == "tosa.transpose" or len(pending) > _MOST_FOLLOWED:
            return False
        for value in each.op.results:
            pending += [user for user in site.users(value) if user not in pending]
    return True
