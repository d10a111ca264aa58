"""Remedies for convolutions and pools.

conv(x, w, stride=s)            = conv(space_to_depth(x), space_to_depth(w), stride=1)
window(x, stride=s * k)         = window(x, stride=s)[::k]
transpose_conv(x, w, stride=s)  = depth_to_space(conv(x, the s² phases of w))
conv3d(x, w)                    = conv2d(concat of each x[d::s], concat of each w[d])
conv(x, [w1, w2])               = conv(x1, w1) + conv(x2, w2)
avg_pool(x)                     = depthwise(x, ones) / the size of each window
"""

from __future__ import annotations

import math

import numpy as np

from tosa_py.analysis.windows import window_counts
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.legality import MISSING_OP, Subject
from tosa_py.legality.facts import kernel_of
from tosa_py.passes.ethos_u.remedies.integers import Wide
from tosa_py.passes.ethos_u.remedies.kernels import (
    constant_weights,
    conv2d_like,
    phases_of,
    sum_of,
    window_of,
    window_sums,
)
from tosa_py.rewrite.matching import padded, ranked_shape, zero_points
from tosa_py.rewrite.remedies import Stuck, remedy
from tosa_py.rewrite.site import Decline, Site
from tosa_py.rewrite.taking import around_axis, take

_CONV2D, _CONV3D, _DEPTHWISE = "tosa.conv2d", "tosa.conv3d", "tosa.depthwise_conv2d"
_KERNEL_FACTS = ("kernel", "kernel-height", "kernel-area")


@remedy(_CONV2D, _DEPTHWISE, around=("stride",), priority=1)
def drop_unread_input(site: Site, _: Stuck) -> Value | None:
    """A convolution whose stride steps over all of its input reads a constant instead."""
    (x, *others), kernel = site.operands, kernel_of(Subject(site.op))
    for i, before in enumerate(site.attribute("pad")[::2]):
        starts = np.arange(ranked_shape(site.result)[1 + i]) * site.attribute("stride")[i] - before
        is_read = (starts + kernel[i] > 0) & (starts < ranked_shape(x)[1 + i])
        if not is_read.any() and site.constant(x) is None:
            blank = np.broadcast_to(zero_points(site)[0], ranked_shape(x))
            return site.clone([site.builder.constant(blank, element_of(x)), *others])
    return None


@remedy(_CONV2D, around=("stride",))
def stride_to_channels(site: Site, _: Stuck) -> Value | None:
    """A strided conv2d reads blocks of pixels as channels, at a stride of 1."""
    builder, x, stride = site.builder, site.operands[0], site.attribute("stride")
    if max(stride) == 1 or max(site.attribute("dilation")) > 1:
        return None
    fill, pad = zero_points(site)[0], site.attribute("pad")
    weights, shape = constant_weights(site), ranked_shape(site.result)
    taps = [-(-weights.shape[1 + i] // stride[i]) for i in (0, 1)]
    blocks = [shape[1 + i] + taps[i] - 1 for i in (0, 1)]
    batch, *sizes, channels = ranked_shape(x)
    around = [(pad[2 * i], blocks[i] * stride[i] - pad[2 * i] - sizes[i]) for i in (0, 1)]
    x = padded(builder, x, [(0, 0), *around, (0, 0)], fill)
    x = builder.reshape(x, [batch * blocks[0], stride[0], blocks[1], stride[1] * channels])
    if stride[0] > 1 and blocks[1] > 1:
        x = builder.transpose(x, [0, 2, 1, 3])
    x = builder.reshape(x, [batch, *blocks, math.prod(stride) * channels])
    phases = phases_of(site).transpose(0, 1, 3, 2, 4, 5)
    return conv2d_like(site, x, phases.reshape(len(weights), *taps, -1), shape)


@remedy(
    *(_CONV2D, _CONV3D, _DEPTHWISE, "tosa.avg_pool2d", "tosa.max_pool2d"),
    around=("stride",),
    with_rescale=True,
)
def stride_to_subsampling(site: Site, stuck: Stuck) -> Value:
    """A window op runs at a stride that the target takes, and the extra pixels are dropped."""
    builder, shape, strides = site.builder, ranked_shape(site.result), site.attribute("stride")
    lower = [
        next(
            (each for each in range(old, 0, -1) if not old % each and stuck.obstacle.allows(each)),
            old,
        )
        for old in strides
    ]
    site.require(tuple(lower) != strides, "the target takes no divisor of its stride")
    steps = [old // new for old, new in zip(strides, lower, strict=True)]
    sizes = [(size - 1) * step + 1 for size, step in zip(shape[1:], steps, strict=False)]
    type_ = builder.tensor([shape[0], *sizes, shape[-1]], element_of(site.result))
    y = stuck.rescaled(site.clone(site.operands, type_, stride=lower))
    for axis, step in enumerate(steps, 1):
        y = take(builder, y, axis, np.arange(shape[axis]) * step)
    return y


@remedy(
    "tosa.transpose_conv2d",
    around=(
        MISSING_OP,
        "stride",
        "stride-pair",
        "result-strides",
        "input-type",
        "padding",
        "channels",
        *_KERNEL_FACTS,
    ),
    with_rescale=True,
)
def transpose_conv_to_conv2d(site: Site, stuck: Stuck) -> Value:
    """A transposed convolution computes each phase of its stride as channels of one conv2d."""
    builder, x, stride = site.builder, site.operands[0], site.attribute("stride")
    batch, *sizes, outputs = ranked_shape(site.result)
    phases = phases_of(site)[:, ::-1, :, ::-1]
    taps, repeats = phases.shape[1:4:2], math.prod(stride)
    weights = phases.transpose(2, 4, 0, 1, 3, 5).reshape(repeats * outputs, *taps, -1)
    pad, blocks, crops = [], [], []
    for i, before in enumerate(site.attribute("out_pad")[::2]):
        first, crop = divmod(-before, stride[i])
        blocks.append(-(-(crop + sizes[i]) // stride[i]))
        x, amounts = window_of(builder, x, 1 + i, first - taps[i] + 1, blocks[i] + taps[i] - 1)
        pad += amounts
        crops.append(crop)
    bias = np.tile(
        np.broadcast_to(site.require_constant(site.operands[2], "its bias"), outputs), repeats
    )
    y = conv2d_like(site, x, weights, [batch, *blocks, len(weights)], pad, bias=bias)
    y = stuck.rescaled(y, repeats)
    if stride[0] > 1 and blocks[1] > 1:
        y = builder.reshape(y, [batch * blocks[0], blocks[1], stride[0], stride[1] * outputs])
        y = builder.transpose(y, [0, 2, 1, 3])
    y = builder.reshape(y, [batch, blocks[0] * stride[0], blocks[1] * stride[1], outputs])
    return builder.slice_axis(builder.slice_axis(y, 1, crops[0], sizes[0]), 2, crops[1], sizes[1])


@remedy(
    _CONV3D,
    around=(
        MISSING_OP,
        "kernel-depth",
        "input-type",
        "stride",
        "padding",
        "channels",
        *_KERNEL_FACTS,
    ),
    with_rescale=True,
)
def conv3d_to_conv2d(site: Site, stuck: Stuck) -> Value:
    """A conv3d becomes a conv2d that reads the planes under its kernel as channels."""
    builder, weights = site.builder, constant_weights(site)
    batch, depth, *sizes = shape = ranked_shape(site.result)
    pad, stride, dilation = map(site.attribute, ("pad", "stride", "dilation"))
    x = padded(builder, site.operands[0], [(0, 0), pad[:2], *[(0, 0)] * 3], zero_points(site)[0])
    planes, images = around_axis(builder, x, 1), []
    for plane in range(weights.shape[1]):
        read = take(builder, planes, 1, np.arange(depth) * stride[0] + plane * dilation[0])
        images.append(builder.reshape(read, [batch * depth, *ranked_shape(x)[2:]]))
    flat = np.moveaxis(weights, 1, 3).reshape(len(weights), *weights.shape[2:4], -1)
    geometry = [batch * depth, *sizes], pad[2:], stride[1:], dilation[1:]
    total = conv2d_like(site, builder.concat(images, 3), flat, *geometry)
    return builder.reshape(stuck.rescaled(total), shape)


@remedy(
    *(_CONV2D, _DEPTHWISE, "tosa.matmul"),
    around=("channels", "terms", "weight-sum", *_KERNEL_FACTS),
)
def split_sum(site: Site, stuck: Stuck) -> Value:
    """A product with too many channels or too large a kernel becomes the sum of two halves."""
    builder, (x, weights, *others) = site.builder, site.operands
    shape, is_matmul = ranked_shape(weights), site.name == "tosa.matmul"
    # The axis of the input -> that of the weights.
    axes = {2: 1} if is_matmul else {1: 0, 2: 1} if site.name == _DEPTHWISE else {1: 1, 2: 2, 3: 3}
    wanted = {"channels": [3], "kernel-height": [1], "kernel": [1, 2], "kernel-area": [1, 2]}
    choices = [each for each in axes if is_matmul or each in wanted.get(stuck.obstacle.cause, axes)]
    axis = max(choices, key=lambda each: shape[axes[each]], default=None)
    if axis is None or (length := shape[axes[axis]]) == 1:
        raise Decline("it has no sum to split there")
    terms = []
    for start, count in ((0, length // 2), (length // 2, length - length // 2)):
        changes = {}
        if is_matmul or axis == 3:
            piece = builder.slice_axis(x, axis, start, count)
        else:
            pad, i = list(site.attribute("pad")), axis - 1
            step, stride = site.attribute("dilation")[i], site.attribute("stride")[i]
            span = (ranked_shape(site.result)[axis] - 1) * stride + (count - 1) * step + 1
            piece, pad[2 * i : 2 * i + 2] = window_of(
                builder, x, axis, start * step - pad[2 * i], span
            )
            changes["pad"] = pad
        if start and not is_matmul:
            others[0] = builder.constant(np.zeros(ranked_shape(others[0])), element_of(others[0]))
        if is_matmul:
            factors = builder.slice_axis(weights, 1, start, count)
        else:
            numbers = constant_weights(site).take(range(start, start + count), axes[axis])
            factors = builder.constant(numbers, element_of(weights))
        terms.append(site.clone([piece, factors, *others], **changes))
    return sum_of(site, terms)


@remedy(_CONV2D, _CONV3D, _DEPTHWISE, "tosa.transpose_conv2d", around=("constant-weights",))
def bias_to_add(site: Site, _: Stuck) -> Value | None:
    """A bias that is computed at run time is added after the convolution."""
    builder, (x, weights, bias, *zeros) = site.builder, site.operands
    if site.constant(bias) is not None or site.constant(weights) is None:
        return None
    shape = ranked_shape(site.result)
    product = site.clone(
        [x, weights, builder.constant(np.zeros(shape[-1]), element_of(bias)), *zeros]
    )
    return sum_of(
        site, [product, builder.reshape(bias, [*[1] * (len(shape) - 1), *ranked_shape(bias)])]
    )


@remedy(_DEPTHWISE, around=("merged-axis", "operand1.dim3"))
def multiplier_to_channels(site: Site, _: Stuck) -> Value | None:
    """A depthwise_conv2d with a depth multiplier reads each input channel that many times."""
    builder, (x, weights, *others) = site.builder, site.operands
    *kernel, channels, multiplier = ranked_shape(weights)
    if multiplier == 1:
        return None
    x = take(builder, x, 3, np.arange(channels).repeat(multiplier))
    filters = builder.constant(constant_weights(site).reshape(*kernel, -1, 1), element_of(weights))
    return site.clone([x, filters, *others])


@remedy("tosa.avg_pool2d", around=(MISSING_OP, "padding", *_KERNEL_FACTS))
def average_to_depthwise(site: Site, stuck: Stuck) -> Value | None:
    """An average of integers becomes a sum, and a multiplier for each window's size."""
    builder, (x, before, after) = site.builder, site.operands
    element, shape = element_of(x), ranked_shape(site.result)
    kernel, stride, pad = map(site.attribute, ("kernel", "stride", "pad"))
    if element not in ("i8", "i16") or stuck.obstacle.is_unsettled:
        return None
    site.require(element == "i8" or math.prod(kernel) < 2**16, "its sum may not fit i32")
    counts = window_counts(site.op)
    site.require(counts.min() > 0, "a window holds only padding")
    total = window_sums(builder, x, before, kernel, shape, pad, stride)
    # A little above 1 / count, as TOSA's multiplier is, so halves round away from 0.
    # Vela would round twice for a shift above 31.
    shift = min(29 + int(counts.min()).bit_length(), 31)
    factors = Wide(builder, total).like((1 << shift) // counts + 1).value
    mean = builder.op("tosa.mul", [total, factors, builder.constant([shift], "i8")], total.type)
    return builder.rescale_by_one(mean, element, (None, after))
