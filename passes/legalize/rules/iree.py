"""Rules for what IREE's CPU backend refuses, or runs slowly."""

from __future__ import annotations

import itertools

import numpy as np

from tosa_py.ir.handles import Value
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import padded, ranked_shape
from tosa_py.rewrite.site import Site

# Beyond this, the ops of the slices cost more compile time than the matmul saves.
_MOST_TAPS = 49


@legalization("tosa.conv2d", target="iree-cpu", priority=BUILT_IN_PRIORITY)
def conv2d_as_matmul(site: Site) -> Value | None:
    """A float conv2d with a window becomes slices, a concat and a matmul."""
    builder, (data, weights, bias, *zero_points) = site.builder, site.operands
    if {site.element(each) for each in (data, weights, site.result)} != {"f32"}:
        return None
    outputs, rows, columns, channels = site.require_static_shape(weights)
    if rows * columns == 1:
        return None
    site.require_static_shape(data)
    batch, height, width, _ = site.require_static_shape(site.result)
    top, _, left, _ = site.attribute("pad")
    (down, across), (tall, wide) = site.attribute("stride"), site.attribute("dilation")
    # Windows that lie side by side, as in a patch embedding, need only a transpose.
    is_tiled = (rows, columns, tall, wide) == (down, across, 1, 1)
    is_small = rows * columns <= _MOST_TAPS
    site.require(is_tiled or is_small, f"its window has more than {_MOST_TAPS} taps")
    # TOSA's slice has no stride, so each strided axis is split into steps and phases.
    steps = height + (rows - 1) * tall // down, width + (columns - 1) * wide // across
    _, old_height, old_width, _ = ranked_shape(data)
    bottom = max(steps[0] * down - top - old_height, 0)
    right = max(steps[1] * across - left - old_width, 0)
    data = padded(builder, data, [(0, 0), (top, bottom), (left, right), (0, 0)], 0)
    size = [batch, steps[0] * down, steps[1] * across, channels]
    data = builder.slice(data, [0] * 4, size)
    data = builder.reshape(data, [batch, steps[0], down, steps[1], across, channels])
    terms = rows * columns * channels
    if is_tiled:
        windows = builder.transpose(data, [0, 1, 3, 2, 4, 5])
    else:
        taps = []
        for row, column in itertools.product(range(rows), range(columns)):
            start = [0, *divmod(row * tall, down), *divmod(column * wide, across), 0]
            taps.append(builder.slice(data, start, [batch, height, 1, width, 1, channels]))
        windows = builder.concat(taps, 5)
    windows = builder.reshape(windows, [1, batch * height * width, terms])
    known = site.constant(weights)
    if known is None:
        matrix = builder.transpose(builder.reshape(weights, [1, outputs, terms]), [0, 2, 1])
    else:
        matrix = builder.constant(np.reshape(known, (1, outputs, terms)).transpose(0, 2, 1), "f32")
    type_ = builder.tensor([1, batch * height * width, outputs], "f32")
    product = builder.op("tosa.matmul", [windows, matrix, *zero_points], type_)
    product = builder.reshape(product, [batch, height, width, outputs])
    bias = builder.reshape(bias, [1, 1, 1, *ranked_shape(bias)])
    return builder.op("tosa.add", [product, bias], site.result.type)
