"""Merge runs of ops that only move elements, and drop those that move none."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from tosa_py.analysis.ranges import value_range
from tosa_py.ir.constants import bytes_of, constant_shape
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import REDUCTION_OPS
from tosa_py.ir.types import Shape, is_float, shape_of, with_dim
from tosa_py.passes.simplify.survey import SIGNLESS_ZERO
from tosa_py.rewrite.matching import as_result, dims, given, need, readers, source, window
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

MOVEMENT = PatternSet()

# The limits of TOSA's level 8K.
_MOST_PARTS, _MOST_PADDING = 64, 8192


@MOVEMENT.pattern(
    *("tosa.identity", "tosa.reshape", "tosa.transpose", "tosa.slice", "tosa.pad", "tosa.tile"),
    *("tosa.reverse", "tosa.concat", *sorted(REDUCTION_OPS)),
)
def idle_move(site: Site) -> Value | None:
    """move(x) == x, where no element changes its place; so too a reduction of one element"""
    x = site.operands[0]
    if x.type != site.result.type:
        return None
    if site.name == "tosa.identity":
        # Arm's tools need one for each result that is an argument or another result.
        need(all(len(user.op.results) for user in site.users(site.result)))
    elif site.name == "tosa.transpose":
        shape = given(shape_of(x))
        need(
            all(a == b or shape[a] == shape[b] == 1 for a, b in enumerate(site.attribute("perms")))
        )
    elif site.name == "tosa.reverse":
        need(dims(x)[site.attribute("axis")] == 1)
    elif site.name == "tosa.pad":
        need(not any(given(constant_shape(site.operands[1]))))
    elif site.name == "tosa.reshape":
        need(given(shape_of(x)).count(-1) <= 1)
    else:
        dims(x)
        if site.name == "tosa.reduce_sum" and is_float(site.element(x)):
            # A sum starts from 0, and 0 + -0 is 0.
            need(site.is_marked(site.result, SIGNLESS_ZERO))
    return x


@MOVEMENT.pattern("tosa.reshape")
def merge_reshapes(site: Site) -> Value:
    """reshape(reshape(x), shape) == reshape(x, shape)"""
    x = source(site, site.operands[0], "tosa.reshape").operands[0]
    need(site.element(x) == site.element(site.result))
    return site.clone([x, site.operands[1]])


@MOVEMENT.pattern("tosa.transpose")
def merge_transposes(site: Site) -> Value:
    """transpose(transpose(x, p), q) == transpose(x, p[q])"""
    inner = source(site, site.operands[0], "tosa.transpose")
    x, first = inner.operands[0], inner.attribute("perms")
    perms = [first[axis] for axis in site.attribute("perms")]
    if perms == sorted(perms):
        return as_result(site, x)
    need(site.has_one_use(inner.result) and dims(x))
    return as_result(site, site.builder.transpose(x, perms))


@MOVEMENT.pattern("tosa.reverse")
def cancel_reverses(site: Site) -> Value:
    """reverse(reverse(x, axis), axis) == x"""
    inner = source(site, site.operands[0], "tosa.reverse")
    need(inner.attribute("axis") == site.attribute("axis"))
    return as_result(site, inner.operands[0])


@MOVEMENT.pattern("tosa.tile")
def merge_tiles(site: Site) -> Value:
    """tile(tile(x, m), n) == tile(x, m * n)"""
    inner = source(site, site.operands[0], "tosa.tile")
    need(dims(inner.operands[0]))
    return site.builder.tile(inner.operands[0], dims(site.result))


@MOVEMENT.pattern("tosa.slice")
def merge_slices(site: Site) -> Value:
    """x[a:][b:] == x[a + b:], also with a reshape between them that adds or drops unit dims"""
    value = site.operands[0]
    if between := site.producer(value, "tosa.reshape"):
        inner = source(site, between.operands[0], "tosa.slice", one_use=True)
        need(all(reader.name == "tosa.slice" for reader, _ in readers(site, value)))
    else:
        inner = source(site, value, "tosa.slice")
    (offsets, sizes), (start, size) = window(site), map(list, window(inner))
    old, new = ([a for a, dim in enumerate(dims(v)) if dim > 1] for v in (inner.result, value))
    need([size[axis] for axis in old] == [dims(value)[axis] for axis in new])
    for axis, own in zip(old, new, strict=True):
        start[axis], size[axis] = start[axis] + offsets[own], sizes[own]
    return site.builder.reshape(site.builder.slice(inner.operands[0], start, size), sizes)


def _padding(pad: Site) -> list[tuple[int, int]]:
    amounts = given(constant_shape(pad.operands[1]))
    need(min(amounts, default=0) >= 0)
    return list(zip(amounts[::2], amounts[1::2], strict=True))


@MOVEMENT.pattern("tosa.pad")
def merge_pads(site: Site) -> Value:
    """pad(pad(x, p, fill), q, fill) == pad(x, p + q, fill)"""
    inner = source(site, site.operands[0], "tosa.pad")
    one, other = (given(site.constant(pad.operands[2])) for pad in (site, inner))
    need(np.array_equal(bytes_of(one), bytes_of(other)))
    total = site.builder.shape(np.add(_padding(site), _padding(inner)).ravel().tolist())
    return site.clone([inner.operands[0], total, site.operands[2]])


@MOVEMENT.pattern("tosa.slice")
def slice_of_pad(site: Site) -> Value:
    """pad(x, p)[a:b] == x[a - p:b - p], where the slice holds no padding"""
    pad = source(site, site.operands[0], "tosa.pad")
    x, (start, size) = pad.operands[0], window(site)
    inside = [at - before for at, (before, _) in zip(start, _padding(pad), strict=True)]
    need(all(0 <= at <= dim - n for at, n, dim in zip(inside, size, dims(x), strict=True)))
    return site.builder.slice(x, inside, size)


@MOVEMENT.pattern("tosa.conv2d", "tosa.depthwise_conv2d", "tosa.conv3d", "tosa.max_pool2d")
def fuse_pad(site: Site) -> Value:
    """op(pad(x, p, fill), pad=q) == op(x, pad=p + q), where `fill` adds nothing to a window"""
    image, *others = site.operands
    transpose = site.producer(image, "tosa.transpose")
    pad = source(site, transpose.operands[0] if transpose else image, "tosa.pad")
    x, padding, fill = pad.operands[0], _padding(pad), given(site.splat(pad.operands[2]))
    if transpose:
        need(site.has_one_use(image))
        padding = [padding[axis] for axis in transpose.attribute("perms")]
    need(shape_of(x) and not site.element(x).startswith("!"))
    site.require(padding[0] == padding[-1] == (0, 0), "the batch or the channels are padded")
    total = (np.ravel(padding[1:-1]) + site.attribute("pad")).tolist()
    need(max(total) <= _MOST_PADDING)
    if site.name == "tosa.max_pool2d":
        known = value_range(x)
        site.require(fill <= known.low, "the padding could be the greatest element of a window")
        need(not known.may_be_nan or site.attribute("nan_mode") != "IGNORE")
        fits = np.less(total, np.repeat(site.attribute("kernel"), 2)).all()
        site.require(fits, "a window would hold nothing but padding")
    else:
        site.require(fill == site.splat(others[2]), "the padding is not the zero point")
    if transpose:
        x = site.builder.transpose(x, transpose.attribute("perms"))
    return site.clone([x, *others], pad=total)


@MOVEMENT.pattern("tosa.concat")
def merge_concats(site: Site) -> Value:
    """concat(concat(a, b), c) == concat(a, b, c)"""
    parts = []
    for value in site.operands:
        inner = site.producer(value, "tosa.concat")
        if inner and inner.attribute("axis") == site.attribute("axis") and site.has_one_use(value):
            parts += inner.operands
        else:
            parts.append(value)
    need(len(site.operands) < len(parts) <= _MOST_PARTS)
    return site.clone(parts)


@MOVEMENT.pattern("tosa.slice")
def slice_of_concat(site: Site) -> Value:
    """concat(a, b, c)[within b] == b[...], and concat(a, b, c)[a and b] == concat(a, b)"""
    concat = source(site, site.operands[0], "tosa.concat")
    (start, size), axis, parts = window(site), concat.attribute("axis"), concat.operands
    need(len(parts) <= 16 * _MOST_PARTS)
    lengths = [dims(part)[axis] for part in parts]
    pieces = []
    for part, length, end in zip(parts, lengths, accumulate(lengths), strict=True):
        low, high = max(start[axis], end - length), min(start[axis] + size[axis], end)
        if low < high:
            at = with_dim(start, axis, low - end + length)
            pieces.append((part, at, with_dim(size, axis, high - low)))
    if len(pieces) > 1:
        need(site.has_one_use(concat.result) and sum(dims(p) != n for p, _, n in pieces) <= 1)
    return site.builder.concat([site.builder.slice(*piece) for piece in pieces], axis)


@MOVEMENT.pattern("tosa.concat")
def concat_of_slices(site: Site) -> Value:
    """concat(x[a:b], x[b:c]) == x[a:c]"""
    axis = site.attribute("axis")
    # What each part is cut from and where, and the part itself while it is not merged.
    pieces: list[tuple[Value, Shape, Shape, Value | None]] = []
    for part in site.operands:
        cut = site.producer(part, "tosa.slice")
        x, (start, size) = (cut.operands[0], window(cut)) if cut else (part, ((), dims(part)))
        if cut and pieces and pieces[-1][0] == x and pieces[-1][1]:
            _, first, length, _ = pieces[-1]
            if start == with_dim(first, axis, first[axis] + length[axis]):
                pieces[-1] = x, first, with_dim(size, axis, length[axis] + size[axis]), None
                continue
        pieces.append((x, start, size, part))
    need(len(pieces) < len(site.operands))
    parts = [
        site.builder.slice(x, at, size) if part is None else part for x, at, size, part in pieces
    ]
    return as_result(site, site.builder.concat(parts, axis))
