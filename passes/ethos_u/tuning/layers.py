"""Other forms of convolutions, reductions and slices, where a target's costs favour them."""

from __future__ import annotations

import math

import numpy as np

from tosa_py.ir.handles import Value
from tosa_py.ir.types import byte_size, element_of, with_dim
from tosa_py.rewrite.matching import dims, given, need, source, window
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import NARROW
from tosa_py.rewrite.site import Site
from tosa_py.targets.costs import Costs

LAYERS = PatternSet()


@LAYERS.pattern("tosa.conv2d")
def patches_as_channels(site: Site) -> Value:
    """conv(x, w) == conv1x1(patches(x), w), if the stride is the kernel's size

    With a stride above `fast-stride`, the device starts one convolution for each output pixel,
    and each reads the weights again.
    """
    costs = Costs.of(site.target)
    x, weights = site.operands[0], given(site.constant(site.operands[1]))
    (n, height, width, channels), kernel = site.require_static_shape(x), weights.shape[1:3]
    need(site.attribute("stride") == kernel and max(kernel) > costs.fast_stride)
    need(not any(site.attribute("pad")) and site.attribute("dilation") == (1, 1))
    need(element_of(x) in NARROW and height % kernel[0] == width % kernel[1] == 0)
    rows, columns = height // kernel[0], width // kernel[1]
    each_start = costs.launch + costs.copy * weights.size
    gathering = costs.launch + costs.copy * math.prod(dims(x))
    need(gathering + each_start < n * rows * columns * each_start)
    split, order = (n, rows, kernel[0], columns, kernel[1], channels), (0, 1, 3, 2, 4, 5)
    earlier = site.producer(x, "tosa.transpose")
    if earlier is not None and earlier.attribute("perms") == (0, 2, 3, 1):
        # The channels of a patch stay in the order that they have in memory.
        x, weights = earlier.operands[0], weights.transpose(0, 3, 1, 2)
        split, order = (n, channels, *split[1:5]), (0, 2, 4, 1, 3, 5)
    patches = site.builder.transpose(site.builder.reshape(x, split), order)
    flat = site.builder.constant(
        weights.reshape(len(weights), 1, 1, -1), element_of(site.operands[1])
    )
    image = site.builder.reshape(patches, (n, rows, columns, math.prod(kernel) * channels))
    return site.clone([image, flat, *site.operands[2:]], stride=(1, 1))


@LAYERS.pattern("tosa.reduce_max", "tosa.reduce_min")
def extremum_across_channels(site: Site) -> Value:
    """reduce_max(x, last axis) == reduce_max(transpose(x), first axis)

    The device takes a maximum as a pool, for a block of channels at a time. A row's elements are
    one channel of such a pool, so the rows become the channels.
    """
    x, axis = site.operands[0], site.attribute("axis")
    shape = site.require_static_shape(x)
    rows = math.prod(shape[:axis])
    need(element_of(x) in NARROW and math.prod(shape[axis + 1 :]) == 1 and shape[axis] > 1)
    costs = Costs.of(site.target)
    by_columns = costs.padded(rows) * (costs.copy + costs.window)
    need(by_columns < rows * costs.padded(1) * costs.window)
    columns = site.builder.transpose(site.builder.reshape(x, (1, rows, shape[axis])), (0, 2, 1))
    return site.builder.reshape(site.builder.reduce(site.name, columns, 1), dims(site.result))


@LAYERS.pattern("tosa.slice")
def slice_fewer_axes(site: Site) -> Value:
    """slice(x) == reshape(slice(reshape(x))), with each whole axis merged into the one before

    The device copies three axes at a time, and starts a copy for each index of any others.
    """
    before = site.require_static_shape(site.operands[0])
    need(math.prod(site.require_static_shape(site.result)[:-3]) > 1)
    axes: list[tuple[int, int, int]] = []
    for dim, start, size in zip(before, *window(site), strict=True):
        if axes and size == dim:
            axes[-1] = (axes[-1][0] * dim, axes[-1][1] * dim, axes[-1][2] * dim)
        else:
            axes.append((dim, start, size))
    need(len(axes) < len(before))
    shape, starts, sizes = zip(*axes, strict=True)
    earlier = site.producer(site.operands[0], "tosa.reshape")
    part = site.builder.slice(
        site.builder.reshape((earlier or site).operands[0], shape), starts, sizes
    )
    return site.builder.reshape(part, dims(site.result))


@LAYERS.pattern("tosa.conv2d")
def keep_last_columns(site: Site) -> Value:
    """conv(x[:, :, :-n], w) == conv(x, w with n more columns of zeros), if others read x too

    Exporters trim the columns that a stride never reaches. The device then has to store x by rows
    in place of blocks of channels, and its other readers take up to eight times as long.
    """
    trimmed, weights = (
        source(site, site.operands[0], "tosa.slice"),
        given(site.constant(site.operands[1])),
    )
    x, (start, size) = trimmed.operands[0], window(trimmed)
    _, _, width, channels = site.require_static_shape(x)
    extra = width - size[2]
    need(0 < extra < site.attribute("stride")[1] and not any(start) and size[3] == channels)
    need(site.attribute("pad")[3] == 0 and site.attribute("dilation")[1] == 1)
    need(element_of(x) in NARROW and not site.has_one_use(x))
    costs = Costs.of(site.target)
    need(channels > costs.channel_block and 0 < costs.fast_memory < 16 * byte_size(x))
    zero = given(site.splat(site.operands[4]))
    wider = np.pad(weights, ((0, 0), (0, 0), (0, extra), (0, 0)), constant_values=zero)
    kernel = site.builder.constant(wider, element_of(site.operands[1]))
    return site.clone(
        [site.builder.slice(x, start, with_dim(size, 2, width)), kernel, *site.operands[2:]]
    )
