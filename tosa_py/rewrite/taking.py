"""Pick elements along an axis with slices, tiles and concats: a gather with constant indices."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import with_dim
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.site import Decline

# Each is a copy on the device. With more, a CPU does the lookup sooner.
_MOST_SLICES = 256
_LONGEST_PERIOD = 32


class _Run(NamedTuple):
    """The indices `starts`, then `starts + step`, and so on, `count` times."""

    starts: tuple[int, ...]
    step: int
    count: int  # type: ignore[assignment]


def around_axis(builder: Builder, value: Value, axis: int) -> Value:
    """As three axes, with `axis` in the middle."""
    shape = ranked_shape(value)
    return builder.reshape(
        value, [math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])]
    )


def take(
    builder: Builder, value: Value, axis: int, indices: Array, *, reverses: bool = True
) -> Value:
    """As numpy's `take`. Indices that repeat a pattern need few ops, however many they are."""
    shape = ranked_shape(value)
    runs = _runs(np.asarray(indices, np.int64), reverses)
    if len(runs) == 1 and runs[0].step == 1 and len(runs[0].starts) == 1:
        return builder.slice_axis(value, axis, runs[0].starts[0], runs[0].count)
    rows = around_axis(builder, value, axis)
    before, _, after = ranked_shape(rows)
    pieces = []
    for starts, step, count in runs:
        phases = {
            start: strided(builder, rows, 1, start, step, count) for start in dict.fromkeys(starts)
        }
        side_by_side = builder.concat([phases[start] for start in starts], 2)
        pieces.append(builder.reshape(side_by_side, [before, count * len(starts), after]))
    return builder.reshape(builder.concat(pieces, 1), with_dim(shape, axis, len(indices)))


def slices_for(indices: Array) -> float:
    """How many slices `take` needs; infinity if too many."""
    try:
        return sum(len(run.starts) for run in _runs(indices, reverses=True))
    except Decline:
        return math.inf


def _runs(indices: Array, reverses: bool) -> list[_Run]:
    runs, slices = [], 0
    while len(indices):
        best = _Run((int(indices[0]),), 1, 1)
        for period in range(1, min(_LONGEST_PERIOD, len(indices) // 2) + 1):
            steps = indices[period:] - indices[:-period]
            count = 1 + int(np.append(steps == steps[0], False).argmin()) // period
            is_possible = steps[0] >= 0 or (reverses and period == 1 and steps[0] == -1)
            # The count is also the number of elements that each slice gives.
            if is_possible and count > best.count:
                best = _Run(tuple(indices[:period].tolist()), int(steps[0]), count)
        runs.append(best)
        indices, slices = indices[best.count * len(best.starts) :], slices + len(best.starts)
        if slices > _MOST_SLICES:
            raise Decline(f"its indices would take more than {_MOST_SLICES} slices")
    return runs


def strided(builder: Builder, x: Value, axis: int, start: int, step: int, count: int) -> Value:
    """x[start::step][:count] along the axis."""
    shape = ranked_shape(x)
    if step == 0 or count == 1:
        return builder.tile(builder.slice_axis(x, axis, start, 1), with_dim(shape, axis, count))
    last = start + step * (count - 1)
    if step < 0:
        x = strided(builder, x, axis, last, -step, count)
        return builder.op("tosa.reverse", [x], x.type, axis=axis)
    if step * count > shape[axis]:
        # The last stride is cut short, so its one element is taken by itself.
        first = strided(builder, x, axis, start, step, count - 1)
        return builder.concat([first, builder.slice_axis(x, axis, last, 1)], axis)
    begin = min(start, shape[axis] - step * count)
    x = builder.slice_axis(x, axis, begin, step * count)
    if step == 1:
        return x
    # The other axes stay apart where the rank allows, which leaves their order free.
    head, tail = shape[:axis], shape[axis + 1 :]
    if len(shape) > 4:
        head, tail = (math.prod(head),), (math.prod(tail),)
    x = builder.reshape(x, (*head, count, step, *tail))
    x = builder.slice_axis(x, len(head) + 1, start - begin, 1)
    return builder.reshape(x, with_dim(shape, axis, count))
