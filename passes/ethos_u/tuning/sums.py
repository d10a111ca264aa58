"""The forms of a sum, on a device that sums along the last axis only."""

from __future__ import annotations

import math

from tosa_py.analysis.windows import image_sum_axes
from tosa_py.ir.handles import Value
from tosa_py.ir.types import byte_size, element_of
from tosa_py.passes.ethos_u.remedies.kernels import window_sums
from tosa_py.rewrite.matching import dims, given, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.rescales import NARROW, factor, is_widening
from tosa_py.rewrite.site import Site
from tosa_py.targets.costs import Costs

IMAGE_SUMS, SUMS = PatternSet(), PatternSet()


@IMAGE_SUMS.pattern("tosa.reduce_sum")
def image_sum(site: Site) -> Value:
    """sum(sum(widen(x), rows), columns) == sum(widen(pixels last), last) == depthwise(x, ones)"""
    builder, costs = site.builder, Costs.of(site.target)
    axes, inner = given(image_sum_axes(site.op)), source(site, site.operands[0])
    widening = source(site, inner.operands[0], "tosa.rescale")
    x, zero_point = widening.operands[0], widening.operands[3]
    need(is_widening(widening) and factor(widening) == 1 and site.splat(widening.operands[4]) == 0)
    need(_sums_last_axis(site))
    order = (0, *axes, 6 - sum(axes))
    n, height, width, channels = (dims(x)[axis] for axis in order)
    count, is_image = height * width, axes == (1, 2)
    is_shared = not (site.has_one_use(x) and site.has_one_use(widening.result))
    # The device copies a tensor that others read too before it reshapes it.
    by_rows = costs.elementwise + costs.copy * (axes != (2, 3))
    by_rows += min(costs.copy, costs.elementwise) * is_shared
    by_window = costs.window + costs.copy * (not is_image)
    if by_window * count <= by_rows * max(count, costs.channel_block):
        need(count * 2 ** int(element_of(x)[1:]) < 2**31)
        image = x if is_image else builder.transpose(x, order)
        total = window_sums(builder, image, zero_point, (height, width), (n, 1, 1, channels))
        return builder.reshape(total, dims(site.result))
    need(by_rows * max(count, costs.channel_block) < by_window * count)
    if axes == (1, 3):
        # The order of the terms is free, and this one takes a single swap.
        x = builder.transpose(builder.reshape(x, (n, height, channels * width)), (0, 2, 1))
    elif is_image and is_shared:
        x = builder.transpose(x, (0, 3, 1, 2))
    elif is_image:
        x = builder.transpose(builder.reshape(x, (n, count, channels)), (0, 2, 1))
    rows = builder.reshape(x, (n, channels, count))
    terms = builder.rescale_by_one(rows, "i32", (zero_point, None))
    return builder.reshape(builder.reduce(site.name, terms, 2), dims(site.result))


@SUMS.pattern("tosa.reduce_sum")
def sum_along_channels(site: Site) -> Value:
    """reduce_sum(widen(x), axis) == reduce_sum(widen(transpose(x)), last axis)

    The device would transpose the i32 itself, in one step.
    """
    builder, costs = site.builder, Costs.of(site.target)
    x, axis = site.operands[0], site.attribute("axis")
    shape = site.require_static_shape(x)
    need(_sums_last_axis(site) and element_of(x) == "i32")
    need(math.prod(shape[axis + 1 :]) > 1 and shape[axis] > 1)
    widening = site.producer(x, "tosa.rescale")
    if widening and (
        widening.attribute("per_channel") or element_of(widening.operands[0]) not in NARROW
    ):
        widening = None
    x = x if widening is None else widening.operands[0]
    # In slow memory, the rows of an NCHW image scatter faster if they are not merged.
    if (len(shape), axis) != (4, 1) or not costs.spills(byte_size(x)):
        shape, axis = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])), 1
    others = [each for each in range(len(shape)) if each != axis]
    x = builder.transpose(builder.reshape(x, shape), (*others, axis))
    if widening is not None:
        x = widening.clone([x, *widening.operands[1:]], builder.tensor(dims(x), "i32"))
    return builder.reshape(builder.reduce(site.name, x, len(others)), dims(site.result))


def _sums_last_axis(site: Site) -> bool:
    return bool(site.target.capability("sums-last-axis").value)
