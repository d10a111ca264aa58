"""Turn a weighted sum of gathers into the bilinear resize that it spells.

The sum is multiplied out, so it does not matter how an exporter groups it. For each element of the
result, the weight of each element of the input must then be that of `tosa.resize`. Indices and
weights are kept as one list for each axis, so no array has the size of an image.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import Shape, divisors
from tosa_py.passes.simplify.gathers import unflattened
from tosa_py.passes.simplify.indices import computed, gathered_rows
from tosa_py.passes.simplify.products import Products, largest_product
from tosa_py.passes.simplify.sampling import Sampling, resized, samplings
from tosa_py.rewrite.matching import dims, given, need, readers, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Decline, Site

BILINEAR = PatternSet()

_MOST_OPS = 40
# An exporter computes each place in f32, so it is off by a few roundings of the axis's length.
_PLACE_ERROR = 2.0**-22
_WEIGHT_ERROR = {"f32": 0.0, "f16": 2.0**-10, "bf16": 2.0**-7}
# Far below any rounding of a weight, and above that of the arithmetic here.
_ZERO = 1e-12


class _Axis(NamedTuple):
    """A column for each product of each gather's weights, and a row for each position."""

    indices: Array
    weights: Array


@BILINEAR.pattern("tosa.add")
def bilinear_resize(site: Site) -> Value:
    """the sum of gather(x, neighbour) * weight, over two or four neighbours == resize(x)"""
    need(site.element(site.result) in _WEIGHT_ERROR)
    weights = _weights(site, site.result, iter(range(_MOST_OPS)))
    need(len(weights) in (2, 4) and not _is_partial_sum(site, len(weights)))
    gathers, shape = [source(site, value) for value in weights], dims(site.result)
    x, width = unflattened(gathers[0])[0], dims(gathers[0].result)[2]
    need(all((unflattened(each)[0], dims(each.result)[2]) == (x, width) for each in gathers))
    offsets = [gathered_rows(each.op).in_rows_of(width) for each in gathers]
    taps = [(each.first, each.steps(shape)) for each in offsets]
    reason = Decline()
    for image in _image_shapes(dims(x), shape):
        try:
            indices = [_unravelled(*tap, image) for tap in taps]
            fitted, adds_zeros = _resize_of(indices, [*weights.values()], image, site.element(x))
        except Decline as decline:
            reason = decline if str(decline) else reason
            continue
        if adds_zeros:
            site.require_finite(x)
        x = resized(site, site.builder.reshape(x, image), fitted, "BILINEAR")
        return site.builder.reshape(x, shape)
    raise reason


def _weights(site: Site, value: Value, steps: Iterator[int]) -> dict[Value, Products]:
    """`value` as a sum: for the result of each gather, the weights of its elements."""
    given(next(steps, None))
    op = source(site, value, "tosa.add", "tosa.sub", "tosa.mul", "tosa.reshape", "tosa.gather")
    need(value.type == site.result.type)
    if op.name == "tosa.reshape":
        op = source(site, op.operands[0], "tosa.gather")
    if op.name == "tosa.gather":
        return {op.result: Products.of(np.ones([1] * len(dims(value))))}
    one, other = op.operands[:2]
    if op.name == "tosa.mul":
        if one.type != value.type or site.constant(one) is not None:
            one, other = other, one
        terms = _weights(site, one, steps)
        factor = _factor(site, other, steps)
        return {gather: weight.times(factor) for gather, weight in terms.items()}
    terms = _weights(site, one, steps)
    for gather, weight in _weights(site, other, steps).items():
        weight = weight.negated() if op.name == "tosa.sub" else weight
        terms[gather] = terms[gather].plus(weight) if gather in terms else weight
    return terms


def _factor(site: Site, value: Value, steps: Iterator[int]) -> Products:
    """The product of a column and a row is not written out."""
    op = site.producer(value, "tosa.mul")
    if op and all(dims(each) != dims(value) for each in op.operands[:2]):
        given(next(steps, None))
        return _factor(site, op.operands[0], steps).times(_factor(site, op.operands[1], steps))
    return Products.of(given(computed(value)))


def _is_partial_sum(site: Site, count: int) -> bool:
    """One row's interpolation can be a resize by itself, which would hide that of both rows."""
    near = [reader for reader, _ in readers(site, site.result)]
    near += [u for each in near if each.name == "tosa.mul" for u, _ in readers(site, each.result)]
    for reader in near if count == 2 else []:
        with suppress(Decline):
            need(reader.name in ("tosa.add", "tosa.sub"))
            gathers = _weights(site, reader.result, iter(range(_MOST_OPS)))
            if len(gathers) == 4 and len({unflattened(source(site, v)) for v in gathers}) == 1:
                return True
    return False


def _image_shapes(own: Shape, after: Shape) -> Iterator[Shape]:
    """The input's own shape may be that of tokens. The image differs from `after` in two axes."""
    if len(own) == len(after):
        yield own
    for axis in reversed(range(max(len(after) - 1, 1))):
        before, rest = after[:axis], after[axis + 2 :]
        pixels, remainder = divmod(math.prod(own), math.prod(before + rest))
        if not remainder and len(after) == 1:
            yield (pixels,)
        elif not remainder:
            yield from ((*before, rows, pixels // rows, *rest) for rows in divisors(pixels))


def _unravelled(first: int, steps: list[Array], image: Shape) -> list[Array]:
    """For each axis, the positions that are read along it, whatever those on the other axes are."""
    lists = []
    for axis, (start, line) in enumerate(zip(np.unravel_index(first, image), steps, strict=True)):
        moves, remainders = np.divmod(line, math.prod(image[axis + 1 :]))
        need(not remainders.any() and 0 <= start + moves.min() <= start + moves.max() < image[axis])
        lists.append(start + moves)
    return lists


def _resize_of(
    indices: list[list[Array]], weights: list[Products], image: Shape, element: str
) -> tuple[dict[int, Sampling], bool]:
    """Its samplings, and whether it multiplies an element by 0 where the sum does not."""
    changed = [
        axis
        for axis, dim in enumerate(image)
        if any(len(tap[axis]) != dim or (tap[axis] != np.arange(dim)).any() for tap in indices)
    ]
    need(changed and changed[-1] - changed[0] <= 1)
    weights = [each.along(changed) for each in weights]
    taps = np.repeat(np.arange(len(weights)), [len(each.products) for each in weights])
    products = [product for each in weights for product in each.products]
    axes = []
    for number, axis in enumerate(changed):
        read = np.stack([indices[tap][axis] for tap in taps], 1)
        lines = [np.broadcast_to(product[number], len(read)) for product in products]
        axes.append(_Axis(read, np.stack(lines, 1)))
    if len(axes) == 1:
        axes.append(_Axis(np.zeros((1, len(taps)), int), np.ones((1, len(taps)))))
    error = _PLACE_ERROR * max(image[axis] for axis in changed) + _WEIGHT_ERROR[element]
    sizes = [*(image[axis] for axis in changed), 1]
    fitted = [_fitted(axes[each], axes[1 - each], sizes[each], error) for each in (0, 1)]
    rows, columns = map(_beside_resize, axes, fitted)
    columns[:, -1] *= -1
    need(largest_product(rows, columns) + sum(each.error for each in weights) <= 2 * error)
    # A resize has two axes, and weighs the neighbours along one that it keeps by 0.
    adds_zeros = len(changed) == 1 or not all(
        _has_idle_taps(axes[each], axes[1 - each], taps, fitted[each]) for each in (0, 1)
    )
    return dict(zip(changed, fitted, strict=False)), adds_zeros


def _fitted(axis: _Axis, other: _Axis, before: int, error: float) -> Sampling:
    """A guess from the first line of the image, which the caller proves."""
    weights = axis.weights * other.weights[0]
    places = (axis.indices * weights).sum(1) / weights.sum(1)
    for sampling in samplings(before, len(places)):
        if np.abs(places - sampling.places()).max() <= error:
            return sampling
    raise Decline("its gathers are spaced like those of no resize")


def _beside_resize(axis: _Axis, sampling: Sampling) -> Array:
    """The weights with one more column, the resize's, and a row for each input of each position.

    Gathers that read one element, as they do at an edge, so count together.
    """
    places = sampling.places()[:, None]
    inputs = np.hstack([np.unique(axis.indices, axis=1), np.floor(places), np.ceil(places)])
    weights = axis.weights[:, None] * (axis.indices[:, None] == inputs[..., None])
    expected = np.maximum(1 - np.abs(inputs - places), 0)
    return np.dstack([weights, expected]).reshape(inputs.size, -1)


def _has_idle_taps(axis: _Axis, other: _Axis, taps: Array, sampling: Sampling) -> bool:
    """Whether the sum weighs by 0 each neighbour that the resize does, on a pixel's centre."""
    pixels, past = np.divmod(
        np.arange(sampling.after) * sampling.down + sampling.offset, sampling.up
    )
    neighbours, is_covered = np.clip(pixels + 1, 0, sampling.before - 1), past != 0
    for own in taps == np.unique(taps)[:, None]:
        # The length of each line of the gather's weights across the other axis.
        across = np.linalg.qr(other.weights[:, own])[1]
        is_idle = np.linalg.norm(axis.weights[:, own] @ across.T, axis=1) < _ZERO
        is_covered |= is_idle & (axis.indices[:, own.argmax()] == neighbours)
    return bool(is_covered.all())
