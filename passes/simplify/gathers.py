"""Turn a gather with constant indices into the ops that it spells.

Exporters flatten a tensor and gather single elements. The indices are split into one list for each
axis, and each list is read as a slice, a reverse, a tile, a padding or a nearest resize.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import Shape, divisors, with_dim
from tosa_py.passes.simplify.indices import gathered_rows, outer_sum
from tosa_py.passes.simplify.sampling import RESIZED_TYPES, Sampling, resized, samplings
from tosa_py.rewrite.matching import dims, need
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Decline, Site
from tosa_py.rewrite.taking import strided

GATHERS = PatternSet()

_MOST_AXES = 5
# Lines of indices are looked at together up to this many elements, as they may make up one axis.
_SHORT_LINE = 1 << 16


class _Runs(NamedTuple):
    """Indices as runs of (start, step, count), the whole of which is taken `times` over."""

    runs: list[tuple[int, int, int]]
    times: int = 1

    def take(self, builder: Builder, x: Value, axis: int) -> Value:
        x = builder.concat([strided(builder, x, axis, *run) for run in self.runs], axis)
        return builder.tile(x, with_dim(dims(x), axis, dims(x)[axis] * self.times))


class _Axis(NamedTuple):
    size: int
    form: _Runs | Sampling


def unflattened(gather: Site) -> tuple[Value, Shape]:
    """What the gather reads, before any reshape, and the axes that its rows are made of."""
    values = gather.operands[0]
    if reshape := gather.producer(values, "tosa.reshape"):
        x = reshape.operands[0]
        if (shape := _without_last(dims(x), dims(values)[2])) is not None:
            return x, shape
    return values, dims(values)[:2]


def _without_last(shape: Shape, count: int) -> Shape | None:
    ends = range(len(shape), -1, -1)
    return next((shape[:end] for end in ends if math.prod(shape[end:]) == count), None)


@GATHERS.pattern("tosa.gather")
def spell_gather(site: Site) -> Value:
    """gather(x, constant) == slices, reverses, tiles, concats and nearest resizes of x"""
    lines = gathered_rows(site.op).lines()
    (x, shape), width = unflattened(site), dims(site.result)[2]
    users = site.users(site.result)
    is_reshaped = len(users) == 1 and users[0].name == "tosa.reshape"
    hint = (_without_last(dims(users[0].result), width) if is_reshaped else None) or ()
    axes = _split(lines, shape, hint, site.element(x) in RESIZED_TYPES)
    x = site.builder.reshape(x, [axis.size for axis in axes] + [width] * (width > 1))
    pending = {}
    for index, (_, form) in enumerate(axes):
        if isinstance(form, Sampling):
            pending[index] = form
        else:
            x = form.take(site.builder, x, index)
    while pending:
        last = max(pending)
        pair = {axis: pending.pop(axis) for axis in (last - 1, last) if axis in pending}
        x = resized(site, x, pair, "NEAREST_NEIGHBOR")
    return site.builder.reshape(x, dims(site.result))


def _split(lines: list[Array], shape: Shape, hint: Shape, may_resize: bool) -> list[_Axis]:
    """From the last axis on. `shape` and `hint`, the result's shape, are tried first."""
    axes: list[_Axis] = []
    rest = math.prod(shape)
    while rest > 1 or any(len(line) > 1 for line in lines):
        while len(lines) > 1 and len(lines[-1]) * len(lines[-2]) <= max(
            _SHORT_LINE, len(lines[-2])
        ):
            lines = [*lines[:-2], outer_sum(lines[-2:])]
        own = shape[-1:] if len(axes) < _MOST_AXES - 1 else ()
        for size in (*own, *divisors(rest)[::-1]):
            found = _last_axis(lines, size, hint[-1:], is_first=size == rest and len(shape) < 2)
            if found and (size > 1 or own) and (form := _form(found[1], size, may_resize)):
                break
        else:
            if len(lines) == 1:
                raise Decline("its indices spell no slice, reverse, tile, padding or resize")
            lines = [*lines[:-2], outer_sum(lines[-2:])]
            continue
        axes.append(_Axis(size, form))
        lines, rest, hint = found[0], rest // size, hint[:-1]
        shape = shape[:-1] if (size,) == own else (rest,)
        need(len(axes) <= _MOST_AXES)
    batch = [_Axis(1, _Runs([(0, 1, 1)]))] if (shape or not axes) and len(axes) < _MOST_AXES else []
    return batch + axes[::-1]


def _last_axis(
    lines: list[Array], size: int, hint: Shape, is_first: bool
) -> tuple[list[Array], Array] | None:
    """The lines of `rows`, and `columns`, such that the indices are `rows * size + columns`."""
    *others, last = lines
    if (is_first and others) or any((line % size).any() for line in others):
        return None
    rows, columns = np.divmod(last, size)
    longest = int(np.gcd.reduce(np.flatnonzero(rows[1:] != rows[:-1]) + 1, initial=len(rows)))
    for length in [longest] if is_first else (*hint, *divisors(longest)):
        if longest % length == 0 and _has_period(columns, length):
            return [*(line // size for line in others), rows[::length]], columns[:length]
    return None


def _has_period(numbers: Array, length: int) -> bool:
    first = numbers[: length + 64]
    return all(np.array_equal(each[length:], each[:-length]) for each in (first, numbers))


def _form(indices: Array, size: int, may_resize: bool) -> _Runs | Sampling | None:
    count = len(indices)
    if run := _as_run(indices):
        return _Runs([run])
    for length in divisors(count)[:-1]:
        if _has_period(indices, length) and (run := _as_run(indices[:length])):
            return _Runs([run], count // length)
    if may_resize and count < 2**14 and (np.diff(indices) >= 0).all():
        is_padding = count > size and (np.diff(indices) == 0).sum() == count - size and size > 2
        inside = indices[(indices > 0) & (indices < size - 1)]
        if not (is_padding and len(inside) == size - 2):
            for sampling in samplings(size, count):
                if np.array_equal(sampling.nearest(), indices):
                    return sampling
    return _as_padding(indices, size)


def _as_run(indices: Array) -> tuple[int, int, int] | None:
    step = int(indices[1] - indices[0]) if len(indices) > 1 else 1
    if (np.diff(indices[:64]) != step).any() or (np.diff(indices) != step).any():
        return None
    return int(indices[0]), step, len(indices)


def _as_padding(indices: Array, size: int) -> _Runs | None:
    """The whole axis, with a reflection, an edge or the other end of it on each side."""
    starts = np.flatnonzero((indices == 0)[: max(len(indices) - size + 1, 0)])
    for start in starts[-2:]:
        before, middle, after = np.split(indices, [start, start + size])
        sides = [side for side in (before, after) if len(side)]
        if (middle == np.arange(size)).all() and all((abs(np.diff(s)) <= 1).all() for s in sides):
            runs = [_as_run(part) for part in (before, middle, after) if len(part)]
            if all(runs):
                return _Runs(list(filter(None, runs)))
    return None
