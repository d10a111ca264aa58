"""Fit 16-bit tables to a function.

Such a table has 513 entries and interpolates between them. Where that is too coarse, the inputs are
split among several tables, whose results are added. The error is found by trying every input.
"""

from __future__ import annotations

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


class Fit(NamedTuple):
    """16-bit tables whose sum is about `steps * inverse_scale + offset`."""

    spacing: int
    #: For each table, the first input of its part, and its entries.
    pieces: list[tuple[int, Array]]
    span: tuple[float, float]
    inverse_scale: float
    offset: float
    error: float
    allowed: float
    #: The inputs lie in [-max_abs, max_abs).
    max_abs: int

    def plan(self, at: Op, input_: PlannedValue) -> QuantizedValue:
        whole = QuantizedValue.whole(input_, -self.max_abs, self.max_abs - 1)
        zoom, total = 128 // self.spacing, None
        for start, entries in self.pieces:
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
    for spacing in spacings[:1] if on_entries else spacings:
        fits.append(_fit(samples, domain, target, spacing, on_entries))
        if fits[-1].error <= fits[-1].allowed:
            break
    return min(fits, key=lambda each: each.error)


def _fit(samples: Array, domain: Encoding, target: Encoding, spacing: int, on_entries: bool) -> Fit:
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
    pieces: list[tuple[int, Array]] = []
    total, offset = np.zeros(count), 0.0
    for start in range(first, count, 512 * spacing):
        entries = _entries(wanted - total + offset, start, spacing, on_entries)
        if pieces:
            # The earlier parts see this table's first entry, which must not change their result.
            entries -= np.rint((entries.max() + entries.min()) / 2)
        entries = _legal(entries)
        offset += entries[0] if pieces else 0
        total += interpolated(entries, (inputs - start) * (128 // spacing) - 2**15) / 128
        pieces.append((start - count // 2, entries))
    errors = np.clip((total - offset) / inverse_scale + middle, target.low, target.high) - ideal
    error = largest(errors[::128] if on_entries else errors)
    allowed = max(_GOOD_ENOUGH / inverse_scale, 0.6 if target.bits == 8 else 0.25)
    span = float(total.min()) * 128, float(total.max()) * 128
    return Fit(
        spacing,
        pieces,
        span,
        inverse_scale * 128,
        (offset - middle * inverse_scale) * 128,
        error,
        allowed,
        count // 2,
    )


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
