"""Fit 16-bit tables to a function.

Such a table has 513 entries and interpolates between them. Where that is too coarse, the inputs are
split among several tables, whose results are added. A function that is steep in one place, as a
logarithm is, gets ever finer patches there. The error is found by trying every input.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import Encoding, QuantizedValue, exactly, limits
from tosa_py.passes.integer.plan import PlannedValue, elementwise, lookup
from tosa_py.passes.integer.rescaling import requantize

# Inputs between two entries of a 16-bit table, from one table for all inputs down to 16 or 17.
_SPACINGS = (128, 64, 32, 16, 8)
# In steps of an entry: its own rounding, and as much again for the interpolation.
_GOOD_ENOUGH = 1.25
# A logarithm takes two or three, and one more for a jump from 0 of over half of its range.
_MOST_PATCHES = 5


class _Piece(NamedTuple):
    """A table for the inputs from `start` on. The others give its first or last entry."""

    start: int
    spacing: int
    entries: Array


class Fit(NamedTuple):
    """16-bit tables whose sum is about `steps * inverse_scale + offset`."""

    pieces: list[_Piece]
    span: tuple[float, float]
    inverse_scale: float
    offset: float
    error: float
    allowed: float
    #: The inputs lie in [-max_abs, max_abs).
    max_abs: int

    def plan(self, at: Op, input_: PlannedValue) -> QuantizedValue:
        whole, total = QuantizedValue.whole(input_, -self.max_abs, self.max_abs - 1), None
        for start, spacing, entries in self.pieces:
            zoom = 128 // spacing
            part = exactly(requantize(at, whole, Encoding.of(zoom, -start * zoom - 2**15, "i16")))
            node = lookup(at, part, entries)
            total = node if total is None else elementwise(at, "tosa.add", total, node)
        assert total is not None
        return QuantizedValue(
            total, compact(self.inverse_scale), compact(self.offset), *self.span, 0.0
        )


def interpolated(entries: Array, inputs: Array) -> Array:
    """What a 16-bit table gives for inputs that are clipped to i16."""
    knots = np.arange(-(2**15), 2**15 + 1, 128)
    return np.interp(np.minimum(inputs, 2**15 - 1), knots, entries) * 128


def best_fit(samples: Array, domain: Encoding, target: Encoding, on_entries: bool) -> Fit:
    """For 2**16 samples, or a few times as many. With `on_entries`, only every 128th occurs."""
    fits = []
    spacings = [each for each in _SPACINGS if len(samples) <= 32 * 512 * each]
    forms = [(spacing, 0) for spacing in (spacings[:1] if on_entries else spacings)]
    if len(samples) == 2**16 and not on_entries:
        forms.insert(3, (128, _MOST_PATCHES))  # before the forms that take more tables
    for spacing, patches in forms:
        fits.append(_fit(samples, domain, target, spacing, on_entries, patches))
        if fits[-1].error <= fits[-1].allowed:
            break
    return min(fits, key=lambda each: each.error)


def _fit(
    samples: Array, domain: Encoding, target: Encoding, spacing: int, on_entries: bool, patches: int
) -> Fit:
    ideal, count = np.clip(samples, target.low, target.high), len(samples)
    # Clipping bends the function, so the tables follow it a little way past the target's range.
    overshoot = min(2 * spacing * largest(np.diff(ideal)), (target.high - target.low) / 8)
    overshoot *= not on_entries
    followed = np.clip(samples, target.low - overshoot, target.high + overshoot)
    inverse_scale = 65000 / max(float(np.ptp(followed)), 1.0)
    middle = float(followed.max() + followed.min()) / 2
    if target.bits == 8:
        # Fewer bits do, and entries that count from the zero point need no add after them.
        middle = target.zero_point or 0
        inverse_scale = 32500 / max(largest(followed - middle), 1.0)
    if on_entries:  # neighbours may differ by no more than half of the entries' range
        inverse_scale = min(inverse_scale, 32700 / max(largest(np.diff(followed)), 1e-9))
    wanted = (followed - middle) * inverse_scale
    # Functions such as leaky ReLU bend at 0, so several tables put an entry there.
    first = 0 if count == 512 * spacing else -(-((domain.zero_point or 0) + count // 2) % spacing)
    inputs = np.arange(count)
    pieces: list[_Piece] = []
    total, offset = np.zeros(count), 0.0
    for start in range(first, count, 512 * spacing):
        entries = _entries(wanted - total + offset, start, spacing, on_entries)
        if pieces:
            # The earlier parts see this table's first entry, which must not change their result.
            entries -= np.rint((entries.max() + entries.min()) / 2)
        entries = _legal(entries)
        offset += entries[0] if pieces else 0
        total += interpolated(entries, (inputs - start) * (128 // spacing) - 2**15) / 128
        pieces.append(_Piece(start - count // 2, spacing, entries))
    allowed = max(_GOOD_ENOUGH / inverse_scale, 0.6 if target.bits == 8 else 0.25)
    for left in range(patches, -1, -1):
        errors = np.clip((total - offset) / inverse_scale + middle, target.low, target.high) - ideal
        error = largest(errors[::128] if on_entries else errors)
        if error <= allowed or not left:
            break
        patch = _patch(wanted - total + offset, np.flatnonzero(np.abs(errors) > allowed))
        total += (
            interpolated(patch.entries, (inputs - patch.start) * (128 // patch.spacing) - 2**15)
            / 128
        )
        pieces.append(patch._replace(start=patch.start - count // 2))
    span = float(total.min()) * 128, float(total.max()) * 128
    return Fit(
        pieces,
        span,
        inverse_scale * 128,
        (offset - middle * inverse_scale) * 128,
        error,
        allowed,
        count // 2,
    )


def _patch(rest: Array, wrong: Array) -> _Piece:
    """A table that is 0 but around the `wrong` inputs, and as fine as their extent allows."""
    # It starts at an entry of the coarser tables, so that its own entries include all of theirs.
    start = (int(wrong[0]) - 1) // 128 * 128
    spacing = min(2 ** max(math.ceil(math.log2((wrong[-1] + 2 - start) / 512)), 0), 128)
    entries = _entries(rest, start, spacing, spacing == 1)
    entries[[0, -1]] = 0
    return _Piece(start, spacing, _legal(entries))


def _entries(wanted: Array, start: int, spacing: int, on_entries: bool) -> Array:
    """513 entries, moved so that the chords between them err as much to each side."""
    # An odd reflection carries the slope on past the first and last input.
    margin = 513 * spacing
    padded = np.pad(wanted, margin, "reflect", reflect_type="odd")
    knots = margin + start + np.arange(513) * spacing
    entries = padded[np.clip(knots, margin - spacing, margin + len(wanted) + spacing)]
    if not on_entries:
        sag = padded[knots[:-1] + spacing // 2] - (padded[knots[:-1]] + padded[knots[1:]]) / 2
        sag = np.pad(sag, 1, "edge")
        entries = entries + (sag[:-1] + sag[1:]) / 4
    return np.rint(entries)


def _legal(entries: Array) -> Array:
    """The specification wants each entry, and each difference of neighbours, to fit i16."""
    entries = np.clip(entries, *limits("i16"))
    if largest(np.diff(entries)) >= 2**15:
        for index in range(1, len(entries)):
            previous = entries[index - 1]
            entries[index] = np.clip(entries[index], previous - 2**15 + 1, previous + 2**15 - 1)
    return entries
