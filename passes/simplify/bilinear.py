"""Turn a weighted sum of gathers into the bilinear resize that it spells.

The sum is multiplied out, so it does not matter how an exporter groups it. For each element of the
result, the weight of each element of the input is then compared with that of `tosa.resize`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.passes.simplify.gathers import computed, flat_indices, unflattened
from tosa_py.passes.simplify.sampling import Sampling, resized, samplings
from tosa_py.rewrite.matching import dims, given, need, readers, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Decline, Site

BILINEAR = PatternSet()

_MOST_OPS = 40
# An exporter computes each place in f32, so it is off by a few roundings of the axis's length.
_PLACE_ERROR = 2.0**-22


class _Tap(NamedTuple):
    #: For each axis, the index that each element of the result reads; both broadcast.
    indices: list[Array]
    weight: Array


@BILINEAR.pattern("tosa.add")
def bilinear_resize(site: Site) -> Value:
    """the sum of gather(x, neighbour) * weight, over two or four neighbours == resize(x)"""
    need(site.element(site.result) in ("f16", "bf16", "f32"))
    weights = _weights(site, site.result, iter(range(_MOST_OPS)))
    need(len(weights) in (2, 4) and not _is_partial_sum(site, len(weights)))
    gathers = [source(site, value) for value in weights]
    (x, rows), shape = unflattened(gathers[0]), dims(site.result)
    need(all(unflattened(each) == (x, rows) for each in gathers) and len(dims(x)) == len(shape))
    need(dims(x)[len(rows) :] == shape[len(rows) :])
    taps = [
        _Tap(_by_axis(flat_indices(gather), dims(x), len(rows), shape), weight)
        for gather, weight in zip(gathers, weights.values(), strict=True)
    ]
    axes = [
        axis
        for axis, dim in enumerate(dims(x))
        if any(not np.array_equal(tap.indices[axis].ravel(), np.arange(dim)) for tap in taps)
    ]
    need(axes and axes[-1] - axes[0] <= 1)
    error = _PLACE_ERROR * max(dims(x)[axis] for axis in axes)
    if site.element(x) != "f32":
        error += 2.0**-10 if site.element(x) == "f16" else 2.0**-7
    fitted = {axis: _fitted(taps, axis, dims(x)[axis], shape[axis], error) for axis in axes}
    _check_weights(taps, fitted, 2 * error)
    # A resize has two axes, and weighs the neighbours along one that it keeps by 0.
    if len(axes) == 1 or not all(_has_idle_taps(taps, *each) for each in fitted.items()):
        site.require_finite(x)
    return site.builder.reshape(resized(site, x, fitted, "BILINEAR"), shape)


def _weights(site: Site, value: Value, steps: Iterator[int]) -> dict[Value, Array]:
    """`value` as a sum: for the result of each gather, the weights of its elements."""
    given(next(steps, None))
    op = source(site, value, "tosa.add", "tosa.sub", "tosa.mul", "tosa.reshape", "tosa.gather")
    need(value.type == site.result.type)
    if op.name == "tosa.reshape":
        op = source(site, op.operands[0], "tosa.gather")
    if op.name == "tosa.gather":
        return {op.result: np.ones(())}
    one, other = op.operands[:2]
    if op.name == "tosa.mul":
        if one.type != value.type or site.constant(one) is not None:
            one, other = other, one
        terms = _weights(site, one, steps)
        factor = compact(given(computed(other)))
        return {gather: weight * factor for gather, weight in terms.items()}
    terms, sign = _weights(site, one, steps), 1 if op.name == "tosa.add" else -1
    for gather, weight in _weights(site, other, steps).items():
        terms[gather] = terms.get(gather, 0) + sign * weight
    return terms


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


def _by_axis(
    flat: Array, before: tuple[int, ...], count: int, after: tuple[int, ...]
) -> list[Array]:
    """The indices into the first `count` axes as one list for each axis, shaped to broadcast."""
    whole = flat.reshape(after[:count])
    lists, rebuilt = [], np.zeros((), np.int64)
    for axis in range(count):
        line = whole[tuple(slice(None) if each == axis else slice(1) for each in range(count))]
        lists.append(np.unravel_index(line.ravel(), before[:count])[axis])
        rebuilt = rebuilt[..., None] * before[axis] + lists[-1]
    need(np.array_equal(rebuilt, whole))
    return list(np.ix_(*lists, *map(np.arange, after[count:])))


def _fitted(taps: list[_Tap], axis: int, before: int, after: int, error: float) -> Sampling:
    total = np.asarray(sum(tap.weight for tap in taps))
    places = np.moveaxis(sum(tap.indices[axis] * tap.weight for tap in taps) / total, axis, -1)
    for sampling in samplings(before, after):
        if np.abs(places - sampling.places()).max() <= error:
            return sampling
    raise Decline("its gathers are spaced like those of no resize")


def _has_idle_taps(taps: list[_Tap], axis: int, sampling: Sampling) -> bool:
    """Whether the sum weighs by 0 each neighbour that the resize does, on a pixel's centre."""
    pixels, past = np.divmod(
        np.arange(sampling.after) * sampling.down + sampling.offset, sampling.up
    )
    neighbours, is_covered = np.clip(pixels + 1, 0, sampling.before - 1), past != 0
    for tap in taps:
        is_idle = np.moveaxis((tap.weight == 0) & (tap.indices[axis] >= 0), axis, -1)
        is_idle = is_idle.reshape(-1, sampling.after).all(0)
        is_covered |= is_idle & (tap.indices[axis].ravel() == neighbours)
    return bool(is_covered.all())


def _check_weights(taps: list[_Tap], axes: dict[int, Sampling], error: float) -> None:
    """Taps that read one element, as they do at an edge, count together."""
    for tap in taps:
        expected, actual = np.ones(()), np.zeros(())
        for axis, sampling in axes.items():
            indices = tap.indices[axis]
            distance = np.abs(indices - sampling.places().reshape(indices.shape))
            expected = expected * np.maximum(1 - distance, 0)
        for other in taps:
            weight = other.weight
            for axis in axes:
                weight = weight * (other.indices[axis] == tap.indices[axis])
            actual = actual + weight
        need(np.abs(actual - expected).max() <= error)
    need(np.abs(sum(tap.weight for tap in taps) - 1).max() <= error)
