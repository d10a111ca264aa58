"""Give `y[mask] = f(x[mask])` fixed shapes, as `where(mask, f(x), y)`, if `f` is pointwise."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from tosa_py.frontends.pytorch.editing import call_before

aten = torch.ops.aten


class _NotPointwise(Exception):
    pass


def has_fixed_shape(node: Node) -> bool:
    return all(type(size) is int for size in getattr(node.meta.get("val"), "shape", ()))


def compute_before_masking(graph: Graph) -> None:
    for store in graph.find_nodes(op="call_function", target=aten.index_put.default):
        y, (*skipped, mask), values, *adds = store.args
        if has_fixed_shape(values) or any(skipped) or any(adds) or not has_fixed_shape(mask):
            continue
        try:
            everywhere = _unmasked(values, store)
        except _NotPointwise:
            continue
        trailing = [1] * (y.meta["val"].dim() - len(skipped) - mask.meta["val"].dim())
        mask = call_before(store, aten.view.default, mask, [*mask.meta["val"].shape, *trailing])
        store.replace_all_uses_with(call_before(store, aten.where.self, mask, everywhere, y))


def _unmasked(node: Node, store: Node) -> Node:
    """What `node` would be if the store's mask selected all elements, and kept their axes."""
    value, (y, indices, *_) = node.meta.get("val"), store.args
    if not isinstance(value, torch.Tensor):
        raise _NotPointwise
    if has_fixed_shape(node):
        if value.dim() <= y.meta["val"].dim() - len(indices) + 1 - indices[-1].meta["val"].dim():
            return node
    elif node.target == aten.index.Tensor:
        if (
            _is_same(node.args[1], indices)
            and node.args[0].meta["val"].dim() == y.meta["val"].dim()
        ):
            return node.args[0]
    # The mask may be what keeps an integer division from dividing by 0.
    elif torch.Tag.pointwise in getattr(node.target, "tags", ()) and not _may_trap(node):
        arguments, keywords = map_arg((node.args, node.kwargs), lambda x: _unmasked(x, store))
        return call_before(store, node.target, *arguments, **keywords)
    raise _NotPointwise


def _may_trap(node: Node) -> bool:
    divides = node.target.overloadpacket in (aten.div, aten.remainder, aten.fmod, aten.floor_divide)
    return divides and not node.meta["val"].is_floating_point() and isinstance(node.args[1], Node)


def _is_same(one: Any, other: Any) -> bool:
    """`y[y < 0] = -y[y < 0]` computes its mask twice."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if one is other or not isinstance(one, Node) or not isinstance(other, Node):
        return bool(one == other)
    is_alike = one.op == "call_function" and (one.target, one.kwargs) == (
        other.target,
        other.kwargs,
    )
    return is_alike and _is_same(one.args, other.args)
