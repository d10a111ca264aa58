"""Add a node to an exported graph."""

from __future__ import annotations

from typing import Any

from torch.fx import Node
from torch.fx.node import map_arg


def call_before(place: Node, op: Any, *arguments: Any, **keywords: Any) -> Node:
    """The new node has the source line of `place`."""
    with place.graph.inserting_before(place):
        node = place.graph.call_function(op, arguments, keywords)
    examples, named = map_arg((node.args, node.kwargs), lambda each: each.meta["val"])
    node.meta = {"stack_trace": place.stack_trace, "val": op(*examples, **named)}
    return node
