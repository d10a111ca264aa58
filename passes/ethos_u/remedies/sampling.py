"""Remedies for ops that read at positions which are known beforehand. All are exact.

nearest resize   = x[rows][:, columns]
bilinear resize  = x[near] * (n - part) + x[far] * part, on each axis
                 = interleaved depthwise convolutions, if it upsamples by whole factors
gather(x, constant indices) = x[indices], axis by axis if the indices form a grid
"""

from __future__ import annotations

import math

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import divisors, element_of, with_dim
from tosa_py.legality import MISSING_OP
from tosa_py.legality.error_conditions import error_condition
from tosa_py.passes.ethos_u.remedies.integers import Wide
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy, runs
from tosa_py.rewrite.site import Site
from tosa_py.rewrite.taking import slices_for, take

_RESIZE_CAUSES = (
    MISSING_OP,
    "attribute.mode",
    "upsampling",
    "scale",
    "batch",
    "channels",
    "input-type",
)
_MOST_BATCHES = 16
_MOST_PHASES = 16
# Up to here a gather is not worth a search for a grid.
_FEW_SLICES = 4


def _positions(site: Site, axis: int) -> tuple[Array, Array, int]:
    """For each result pixel, the input pixel before it, and how many nths it lies past that."""
    scale, offset = (site.require_constant(each) for each in site.operands[1:3])
    up, down = scale[2 * axis - 2 : 2 * axis].tolist()
    steps = np.arange(ranked_shape(site.result)[axis]) * down + offset[axis - 1]
    return steps // up, steps % up, up


@remedy("tosa.resize", around=_RESIZE_CAUSES)
def nearest_resize_to_copies(site: Site, _: Stuck) -> Value | None:
    """A nearest resize becomes slices and concats, after an upsampling if the target has one."""
    builder, x = site.builder, site.operands[0]
    if site.attribute("mode") != "NEAREST_NEIGHBOR" or error_condition(site.op):
        return None
    batch, height, width, channels = shape = ranked_shape(x)
    indices = {}
    for axis in (1, 2):
        first, past, whole = _positions(site, axis)
        indices[axis] = np.clip(first + (2 * past >= whole), 0, shape[axis] - 1)
    times = round(len(indices[1]) / height)
    shifted = {axis: _in_upsampled(each, times, shape[axis]) for axis, each in indices.items()}
    if times > 1 and all(each is not None for each in shifted.values()):
        geometry = [2 * times, 2] * 2, [1 - times] * 2, [times - 1] * 2
        inputs = [
            builder.reshape(x, [1, batch * height, width, channels]),
            *map(builder.shape, geometry),
        ]
        type_ = builder.tensor([1, batch * height * times, width * times, channels], element_of(x))
        if runs(site, larger := site.clone(inputs, type_)):
            x = builder.reshape(larger, [batch, height * times, width * times, channels])
            indices = {axis: each for axis, each in shifted.items() if each is not None}
    return take(builder, take(builder, x, 2, indices[2]), 1, indices[1])


def _in_upsampled(indices: Array, times: int, length: int) -> Array | None:
    """The same pixels as a run in the axis with each pixel repeated, but for the run's ends."""
    for shift in sorted(range(-times, times + 1), key=abs) if times else ():
        run = np.clip(np.arange(len(indices)) + shift, 0, length * times - 1)
        if np.array_equal(run // times, indices):
            return run
    return None


@remedy("tosa.resize", around=(*_RESIZE_CAUSES, "i48"), with_rescale=True)
def bilinear_resize_to_arithmetic(site: Site, stuck: Stuck) -> Value | None:
    """A bilinear resize of integers weighs copies of each pixel's neighbours."""
    builder, x = site.builder, site.operands[0]
    element = element_of(x)
    if site.attribute("mode") != "BILINEAR" or element not in ("i8", "i16"):
        return None
    if error_condition(site.op):
        return None
    positions = {axis: _positions(site, axis) for axis in (1, 2)}
    if element == "i8" and (upsampled := _by_phases(site, stuck, positions)) is not None:
        return upsampled
    if element == "i16":
        site.require(stuck.rescale, "its result is i48, and no rescale is its only reader")
        site.require(positions[1][2] * positions[2][2] <= 2**16, "its result may not fit i32")
    for axis, (first, past, whole) in positions.items():
        last, weights = ranked_shape(x)[axis] - 1, past.reshape(with_dim([1] * 4, axis, -1))
        near, far = (
            Wide.of(builder, take(builder, x, axis, np.clip(first + step, 0, last)))
            for step in (0, 1)
        )
        x = (near * (whole - weights) + far * weights if past.any() else near * whole).value
    return stuck.rescaled(x)


def _by_phases(
    site: Site, stuck: Stuck, positions: dict[int, tuple[Array, Array, int]]
) -> Value | None:
    """Upsampling by k, every kth pixel has the same weights: those of a 2x2 convolution."""
    builder, x = site.builder, site.operands[0]
    batch, height, width, channels = ranked_shape(site.result)
    scale = site.require_constant(site.operands[1]).tolist()
    (rows, odd_rows), (columns, odd_columns) = map(divmod, scale[::2], scale[1::2])
    if odd_rows or odd_columns or height % rows or width % columns:
        return None
    if rows * columns > _MOST_PHASES or scale[0] * scale[2] > 127:
        return None
    phases = []
    for (axis, (first, past, whole)), count in zip(positions.items(), (rows, columns), strict=True):
        edged = np.clip(np.arange(first[0], first[-1] + 2), 0, ranked_shape(x)[axis] - 1)
        x = take(builder, x, axis, edged)
        starts = (first[:count] - first[0]).tolist()
        phases.append([(at, (whole - n, n)) for at, n in zip(starts, past, strict=False)])
    height, width = height // rows, width // columns
    bias, zero = builder.constant([0] * channels, "i32"), builder.constant([0], "i8")
    lines = []
    for top, vertical in phases[0]:
        pixels = []
        for left, horizontal in phases[1]:
            weights = np.tile(np.outer(vertical, horizontal)[..., None, None], (channels, 1))
            window = builder.slice(x, [0, top, left, 0], [batch, height + 1, width + 1, channels])
            total = builder.op(
                "tosa.depthwise_conv2d",
                [window, builder.constant(weights, "i8"), bias, zero, zero],
                builder.tensor([batch, height, width, channels], "i32"),
                pad=(0, 0, 0, 0),
                stride=(1, 1),
                dilation=(1, 1),
                acc_type="i32",
            )
            if not runs(site, total):
                return None
            pixels.append(stuck.rescaled(total))
        lines.append(builder.concat(pixels, 3))
    return builder.reshape(builder.concat(lines, 2), ranked_shape(site.result))


@remedy("tosa.gather", around=(MISSING_OP,))
def gather_to_copies(site: Site, _: Stuck) -> Value:
    """A gather with constant indices becomes slices and concats."""
    builder, (x, where) = site.builder, site.operands
    indices, length = site.evaluate(where), ranked_shape(x)[1]
    site.require(indices is not None, "its indices are not constant")
    assert indices is not None
    site.require(0 <= indices.min() <= indices.max() < length, "an index is out of range")
    if (numbers := site.evaluate(x)) is not None:
        return builder.constant(np.take_along_axis(numbers, indices[..., None], 1), element_of(x))
    if (indices == indices[0]).all():
        return _gathered(site, x, indices[0])
    site.require(len(indices) <= _MOST_BATCHES, "its indices differ in too many batches")
    rows = [
        _gathered(site, builder.slice_axis(x, 0, at, 1), each) for at, each in enumerate(indices)
    ]
    return builder.concat(rows, 0)


def _gathered(site: Site, x: Value, indices: Array) -> Value:
    """x[:, indices, :]. An exporter flattens an image to index it, and this undoes that."""
    builder, (before, length, after) = site.builder, ranked_shape(x)
    indices = indices.astype(np.int64)
    grid = _grid(indices, length) if slices_for(indices) > _FEW_SLICES else None
    if grid is None:
        return take(builder, x, 1, indices)
    width, rows, columns = grid
    x = take(builder, builder.reshape(x, [before * (length // width), width, after]), 1, columns)
    x = _gathered(site, builder.reshape(x, [before, length // width, len(columns) * after]), rows)
    return builder.reshape(x, [before, len(indices), after])


def _grid(indices: Array, length: int) -> tuple[int, Array, Array] | None:
    """The shortest width for which the indices are `rows[:, None] * width + columns`."""
    for width in divisors(length)[1:-1]:
        in_first_row = int(np.append(indices // width == indices[0] // width, False).argmin())
        shorter = divisors(math.gcd(in_first_row, len(indices)))[1:-1]
        for count in reversed([1, *shorter, in_first_row]):
            if count == len(indices) or len(indices) % count:
                continue
            rows, columns = indices[::count] // width, indices[:count] % width
            if np.array_equal((rows[:, None] * width + columns).ravel(), indices):
                return width, rows, columns
    return None
