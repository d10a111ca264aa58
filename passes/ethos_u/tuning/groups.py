"""Merge the narrow convolutions that a grouped convolution is made of."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Type, Value
from tosa_py.ir.types import element_of, with_dim
from tosa_py.rewrite.matching import dims, given, need, source, window
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Decline, Site
from tosa_py.targets.costs import Costs

GROUPS = PatternSet()


@GROUPS.pattern("tosa.concat")
def merge_groups(site: Site) -> Value:
    """concat(conv(x[..., a:b], v), conv(x[..., b:c], w)) == conv(x[..., a:c], [[v, 0], [0, w]])

    The groups of a grouped convolution are merged until they fill a block of channels. A group
    of 4 takes nearly as long as one of 8.
    """
    block, parts, merged = Costs.of(site.target).channel_block, site.operands, []
    need(site.attribute("axis") == 3)
    while parts:
        run = [_Group.of(site, parts[0])]
        while run[0] and len(run) < len(parts):
            group, last = _Group.of(site, parts[len(run)]), run[-1]
            if not (group and last and last.precedes(group)):
                break
            if max(group.weights.shape[0], group.weights.shape[3]) * (len(run) + 1) > block:
                break
            run.append(group)
        merged.append(_merged_groups(site, list(filter(None, run))) if len(run) > 1 else parts[0])
        parts = parts[len(run) :]
    need(len(merged) < len(site.operands))
    return site.builder.concat(merged, 3)


class _Group:
    """A slice of channels, its convolution, its rescale, and perhaps a clamp."""

    def __init__(self, site: Site, value: Value) -> None:
        self.clamp = site.producer(value, "tosa.clamp")
        need(site.has_one_use(value))
        value = value if self.clamp is None else self.clamp.operands[0]
        self.rescale = source(site, value, "tosa.rescale", one_use=True)
        self.conv = source(site, self.rescale.operands[0], "tosa.conv2d", one_use=True)
        part = source(site, self.conv.operands[0], "tosa.slice")
        self.input, (start, size) = part.operands[0], window(part)
        need(size[:3] == site.require_static_shape(self.input)[:3])
        self.start, self.weights = start[3], given(site.constant(self.conv.operands[1]))
        vectors = (self.conv.operands[2], *self.rescale.operands[1:3])
        self.vectors = [
            np.broadcast_to(given(site.constant(v)), len(self.weights)) for v in vectors
        ]
        self.zero_points = [
            given(site.splat(v)) for v in (*self.conv.operands[3:], *self.rescale.operands[3:])
        ]

    @staticmethod
    def of(site: Site, value: Value) -> _Group | None:
        try:
            return _Group(site, value)
        except Decline:
            return None

    def precedes(self, other: _Group) -> bool:
        return other.start == self.start + self.weights.shape[3] and other._key() == self._key()

    def _key(self) -> tuple[object, ...]:
        attributes = [each and each.attributes for each in (self.conv, self.rescale, self.clamp)]
        return self.input, self.weights.shape, self.zero_points, attributes


def _merged_groups(site: Site, groups: list[_Group]) -> Value:
    first, builder = groups[0], site.builder
    outputs, height, width, inputs = first.weights.shape
    shape = (outputs * len(groups), height, width, inputs * len(groups))
    weights: Array = np.full(shape, first.zero_points[1], first.weights.dtype)
    for index, group in enumerate(groups):
        rows, columns = (slice(index * size, (index + 1) * size) for size in (outputs, inputs))
        weights[rows, ..., columns] = group.weights
    likes = (first.conv.operands[2], *first.rescale.operands[1:3])
    bias, multiplier, shift = (
        builder.constant(np.concatenate([each.vectors[index] for each in groups]), element_of(like))
        for index, like in enumerate(likes)
    )

    def wider(op: Site) -> Type:
        return builder.tensor(with_dim(dims(op.result), 3, shape[0]), element_of(op.result))

    x = site.builder.slice(
        first.input, (0, 0, 0, first.start), with_dim(dims(first.input), 3, shape[3])
    )
    kernel = builder.constant(weights, element_of(first.conv.operands[1]))
    x = first.conv.clone([x, kernel, bias, *first.conv.operands[3:]], wider(first.conv))
    inputs_ = [x, multiplier, shift, *first.rescale.operands[3:]]
    x = first.rescale.clone(inputs_, wider(first.rescale), per_channel=True)
    return x if first.clamp is None else first.clamp.clone([x], wider(first.clamp))
