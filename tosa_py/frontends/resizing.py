"""What PyTorch and ONNX share about resizes: whether `tosa.resize` reads the same places."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.types import Shape
from tosa_py.passes.simplify.sampling import Sampling, samplings

# A framework computes each place in f32, so it is off by a few roundings of the axis's length.
_PLACE_ERROR = 2.0**-22
_LARGEST_UP = 2048


def linear_sampling(before: int, places: Array) -> Sampling | None:
    """`places` says where each element of the result lies in the input, perhaps past its ends."""
    inside = np.clip(places, 0, before - 1)
    for each in _candidates(before, places):
        if each.is_valid and np.abs(each.places() - inside).max() <= _PLACE_ERROR * before:
            return each
    return None


def nearest_sampling(before: int, places: Array, indices: Array) -> Sampling | None:
    """One that reads exactly the `indices`, which a framework has rounded the `places` to."""
    steps = np.arange(len(indices))
    for each in _candidates(before, places):
        # The least offset with which no element falls short of its index.
        needed = (indices * each.up - each.up // 2 - steps * each.down)[indices > 0]
        for moved in (each, each._replace(offset=int(needed.max(initial=-each.up)))):
            if moved.is_valid and np.array_equal(moved.nearest(), indices):
                return moved
    return None


def _candidates(before: int, places: Array) -> Iterator[Sampling]:
    """The usual ones first, since an NPU may know only those."""
    after, start = len(places), float(places[0])
    yield from samplings(before, after)
    slope = (float(places[-1]) - start) / (after - 1) if after > 1 else 1
    if (stride := Fraction(slope).limit_denominator(_LARGEST_UP // 2)) > 0:
        first = Fraction(start).limit_denominator(_LARGEST_UP)
        for up in (2 * stride.denominator, math.lcm(stride.denominator, first.denominator)):
            yield Sampling(before, after, up, int(stride * up), round(start * up))


def resizes(
    shape: Shape, axes: Mapping[int, Sampling], is_linear: bool
) -> Iterator[tuple[list[int], Shape]]:
    """For each `tosa.resize`, what `aten.resizes.resize` takes, and the shape that it gives.

    An op resizes two axes that are neighbours.
    """
    sizes, pending = list(shape), dict(axes)
    if len(shape) == 4 and len(axes) == 1 and min(axes) > 1:
        # With its other axis, an image keeps its batch and its channels.
        other = 5 - min(axes)
        if (unchanged := Sampling(shape[other], shape[other])).is_valid:
            pending[other] = unchanged
    while pending:
        last = max(pending)
        first = last - (last - 1 in pending)
        numbers = [int(is_linear), first]
        for axis in range(first, last + 1):
            each = pending.pop(axis)
            numbers += [each.up, each.down, each.offset, each.border]
            sizes[axis] = each.after
        yield numbers, tuple(sizes)
