"""Remedies for ops on an axis that the target lacks, or on one that is too long. All are exact.

argmax(x, axis)       = argmax(x with that axis last, as one image)
reduce(x)             = reduce(combine(one half of x, the other half))
pad(x)                = concat(border, x, border)
transpose(x)          = concat(transpose(each part of x))
"""

from __future__ import annotations

import math

import numpy as np

from tosa_py.analysis.axes import moved_together
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import ELEMENTWISE_OPS
from tosa_py.ir.types import element_of, is_float, with_dim
from tosa_py.legality import MISSING_OP
from tosa_py.passes.ethos_u.remedies.integers import Wide
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.remedies import Stuck, remedy, runs
from tosa_py.rewrite.site import Site
from tosa_py.rewrite.taking import around_axis, take

_COMBINE = {
    "tosa.reduce_max": "tosa.maximum",
    "tosa.reduce_min": "tosa.minimum",
    "tosa.reduce_sum": "tosa.add",
}
_PLACE_FACTS = ("axes-after", "attribute.axis", "rank", "batch")
_MOST_PARTS = 256


@remedy("tosa.argmax", around=(*_PLACE_FACTS, "pixels"))
def argmax_on_last_axis(site: Site, stuck: Stuck) -> Value:
    """An argmax gets its axis last, and the other axes merged."""
    builder, axis = site.builder, site.attribute("axis")
    rows = around_axis(builder, site.operands[0], axis)
    before, length, after = ranked_shape(rows)
    if after > 1 and length > 1:
        rows = builder.transpose(rows, [0, 2, 1])
    total, results = before * after, []
    rows = builder.reshape(rows, [1, 1, total, length])
    for start, count in _parts(site, total, stuck.obstacle.most("pixels")):
        type_ = builder.tensor([1, 1, count], element_of(site.result))
        results.append(site.clone([builder.slice_axis(rows, 2, start, count)], type_, axis=3))
        site.require(runs(site, results[-1]), "it would not run on the last axis either")
    return builder.reshape(builder.concat(results, 2), ranked_shape(site.result))


@remedy(
    *("tosa.argmax", "tosa.reduce_all", "tosa.reduce_any", *_COMBINE),
    around=("axes-after",),
    priority=1,
)
def reduce_on_middle_axis(site: Site, stuck: Stuck) -> Value | None:
    """A reduction or argmax that may not run on the last axis runs on the middle of three."""
    if stuck.obstacle.allows(0) or not stuck.obstacle.allows(1):
        return None
    rows = around_axis(site.builder, site.operands[0], site.attribute("axis"))
    before, _, after = ranked_shape(rows)
    shape = [before, after] if site.name == "tosa.argmax" else [before, 1, after]
    y = site.clone([rows], site.builder.tensor(shape, element_of(site.result)), axis=1)
    return site.builder.reshape(y, ranked_shape(site.result))


@remedy("tosa.reverse", around=(MISSING_OP, *_PLACE_FACTS))
def reverse_on_middle_axis(site: Site, _: Stuck) -> Value:
    """A reverse runs on the middle one of three axes, or else becomes slices and a concat."""
    builder, axis, (x,) = site.builder, site.attribute("axis"), site.operands
    rows, shape = around_axis(builder, x, axis), ranked_shape(x)
    if runs(site, y := site.clone([rows], rows.type, axis=1)):
        return builder.reshape(y, shape)
    return take(builder, x, axis, np.arange(shape[axis])[::-1], reverses=False)


@remedy("tosa.reduce_min", around=("input-type",))
def minimum_by_maximum(site: Site, _: Stuck) -> Value | None:
    """A reduce_min of i8 or i16 takes the maximum of -1 - x."""
    builder, element = site.builder, element_of(site.result)
    if element not in ("i8", "i16"):
        return None

    def inverted(x: Value) -> Value:
        return (-1 - Wide(builder, builder.rescale_by_one(x, "i32"))).narrowed(element)

    inputs, axis = [inverted(site.operands[0])], site.attribute("axis")
    return inverted(builder.op("tosa.reduce_max", inputs, site.result.type, axis=axis))


@remedy(
    *_COMBINE,
    around=(MISSING_OP, *_PLACE_FACTS, "axis-length", "size-before-axis", "size-after-axis"),
)
def reduce_to_tree(site: Site, _: Stuck) -> Value | None:
    """A reduction of integers combines the halves of its axis until one element is left."""
    builder, axis, (x,) = site.builder, site.attribute("axis"), site.operands
    element, name = element_of(x), _COMBINE[site.name]
    if is_float(element) or element.startswith("u"):
        return None
    x = Wide.of(builder, x).value
    while (length := ranked_shape(x)[axis]) > 1:
        half = -(-length // 2)
        # A maximum may see the middle element twice, and a sum may not.
        if length % 2 and name == "tosa.add":
            x = builder.pad(x, [(0, int(each == axis)) for each in range(len(ranked_shape(x)))])
        ends = (
            builder.slice_axis(x, axis, start, half) for start in (0, ranked_shape(x)[axis] - half)
        )
        x = builder.elementwise(name, *ends)
    return Wide(builder, x).narrowed(element)


@remedy("tosa.transpose", around=("merged-axis", "largest-axis", "kept-last-axis", "rank"))
def split_transpose(site: Site, stuck: Stuck) -> Value:
    """A transpose that is too large merges the axes that stay together, or else runs in parts."""
    builder, (x,), perms = site.builder, site.operands, site.attribute("perms")
    shape, result = ranked_shape(x), ranked_shape(site.result)
    order = [axis for axis in perms if shape[axis] > 1]
    groups = moved_together(shape, perms)
    if len(groups) <= 1:
        return builder.reshape(x, result)
    for grouping in ([[axis] for axis in order], groups):
        stored = sorted(grouping)
        merged = builder.reshape(x, [math.prod(shape[axis] for axis in each) for each in stored])
        if runs(site, y := builder.transpose(merged, [stored.index(each) for each in grouping])):
            return builder.reshape(y, result)
    cause, excess = stuck.obstacle.cause, stuck.obstacle.excess
    site.require(cause != "rank" and excess > 1, "no smaller transpose would run")
    site.require(excess <= _MOST_PARTS, f"it would take more than {_MOST_PARTS} parts")
    axis = max(order[-1:] if cause == "kept-last-axis" else order, key=shape.__getitem__)
    parts = _parts(site, shape[axis], max(shape[axis] // excess, 1))
    moved = [builder.transpose(builder.slice_axis(x, axis, *each), perms) for each in parts]
    return builder.concat(moved, perms.index(axis))


@remedy("tosa.slice", around=("rank",))
def slice_on_fewer_axes(site: Site, _: Stuck) -> Value:
    """A slice that takes one index of its first axis merges that axis with the next."""
    builder, x = site.builder, site.operands[0]
    shape, result = ranked_shape(x), ranked_shape(site.result)
    site.require(len(shape) > 1 and result[0] == 1, "it has no axis to merge")
    first, second, *rest = site.require_constant(site.operands[1], "its start").tolist()
    x = builder.reshape(x, [shape[0] * shape[1], *shape[2:]])
    return builder.reshape(builder.slice(x, [first * shape[1] + second, *rest], result[1:]), result)


@remedy(*sorted(ELEMENTWISE_OPS), around=("rank",))
def elementwise_on_fewer_axes(site: Site, _: Stuck) -> Value:
    """An elementwise op merges its first two axes, if each operand has both or neither."""
    builder, result = site.builder, ranked_shape(site.result)

    def merged(x: Value) -> Value:
        shape = ranked_shape(x)
        if len(shape) < len(result):
            return x
        site.require(shape[:2] in ((1, 1), result[:2]), "it broadcasts along one of its first axes")
        return builder.reshape(x, [shape[0] * shape[1], *shape[2:]])

    site.require(len(result) > 2, "it has no axis to merge")
    type_ = builder.tensor([result[0] * result[1], *result[2:]], element_of(site.result))
    return builder.reshape(site.clone(list(map(merged, site.operands)), type_), result)


@remedy("tosa.avg_pool2d", around=("batch",))
def split_batch(site: Site, _: Stuck) -> Value:
    """A pool runs on each image by itself."""
    builder, (x, *others), (batch, *image) = site.builder, site.operands, ranked_shape(site.result)
    site.require(1 < batch <= _MOST_PARTS, f"it has more than {_MOST_PARTS} images")
    type_ = builder.tensor([1, *image], element_of(site.result))
    images = [site.clone([builder.slice_axis(x, 0, at, 1), *others], type_) for at in range(batch)]
    return builder.concat(images, 0)


@remedy("tosa.concat", around=("inputs",))
def split_concat(site: Site, stuck: Stuck) -> Value:
    """A concat of too many tensors joins them in groups."""
    inputs, axis, most = site.operands, site.attribute("axis"), stuck.obstacle.most("inputs")
    site.require(2 <= most < len(inputs), "the target joins no two tensors")
    groups = [inputs[start : start + int(most)] for start in range(0, len(inputs), int(most))]
    return site.builder.concat([site.builder.concat(each, axis) for each in groups], axis)


@remedy(
    *("tosa.concat", "tosa.identity", "tosa.reshape", "tosa.slice", "tosa.tile"),
    around=("copied-channels",),
)
def split_copy(site: Site, stuck: Stuck) -> Value:
    """A copy of too many channels runs in parts."""
    builder, x, result = site.builder, site.operands[0], ranked_shape(site.result)
    last, most = len(ranked_shape(x)) - 1, stuck.obstacle.most("copied-channels")

    def pieces(value: Value) -> list[Value]:
        return [
            builder.slice_axis(value, last, *at)
            for at in _parts(site, ranked_shape(value)[-1], most)
        ]

    if site.name == "tosa.slice":
        *others, first = site.require_constant(site.operands[1], "its start").tolist()
        spans = _parts(site, result[-1], most)
        parts = [builder.slice(x, [*others, first + at], [*result[:-1], n]) for at, n in spans]
        return builder.concat(parts, last)
    if site.name == "tosa.concat" and (axis := site.attribute("axis")) != last:
        columns = zip(*map(pieces, site.operands), strict=True)
        return builder.concat([builder.concat(each, axis) for each in columns], last)
    if site.name == "tosa.concat":
        return builder.concat([each for value in site.operands for each in pieces(value)], last)
    if site.name != "tosa.tile":
        return builder.reshape(builder.concat(pieces(x), last), result)
    *others, times = site.require_constant(site.operands[1], "its multiples").tolist()
    site.require(times <= _MOST_PARTS, f"it would take more than {_MOST_PARTS} parts")
    tiled = []
    for each in pieces(x):
        type_ = builder.tensor([*result[:-1], ranked_shape(each)[-1]], element_of(x))
        tiled.append(site.clone([each, builder.shape([*others, 1])], type_))
    return builder.concat(tiled * times, last)


@remedy("tosa.pad", around=(MISSING_OP, "reader-stride", "reader-zero-point", "copied-channels"))
def pad_to_concat(site: Site, _: Stuck) -> Value:
    """A pad becomes concats with constants."""
    builder, (x, padding, fill) = site.builder, site.operands
    amounts, number = (site.require_constant(each) for each in (padding, fill))
    site.require(amounts.min() >= 0, "its padding is negative")

    def border(axis: int, length: int) -> list[Value]:
        numbers = np.broadcast_to(number.reshape(()), with_dim(ranked_shape(x), axis, length))
        return [builder.constant(numbers, element_of(x))] if length else []

    for axis, (before, after) in enumerate(amounts.reshape(-1, 2).tolist()):
        x = builder.concat([*border(axis, before), x, *border(axis, after)], axis)
    return x


def _parts(site: Site, length: int, longest: float) -> list[tuple[int, int]]:
    """The start and the length of each."""
    step = int(min(length, longest))
    site.require(
        step and length / step <= _MOST_PARTS, f"it would take more than {_MOST_PARTS} parts"
    )
    return [(start, min(step, length - start)) for start in range(0, length, step)]
