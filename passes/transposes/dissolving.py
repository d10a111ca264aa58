"""Dissolve a block's transposes and reshapes, so that each tensor is a view of a root value."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from tosa_py.ir.traits import is_pure
from tosa_py.ir.types import DYNAMIC
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import (
    RESHAPE,
    TRANSPOSE,
    BlockGraph,
    OpNode,
    Tensor,
    TypeInfo,
)
from tosa_py.passes.transposes.permutations import permute
from tosa_py.passes.transposes.views import View


class Kind(Enum):
    ORDINARY = "its producer gives one memory order, and each other one costs a transpose"
    STORED = "a constant with data: it can be stored in any memory order"
    COMPUTED = "computed from constants: it can be computed in any order of its whole axes"


class Root:
    """A value that is no view of another."""

    __slots__ = ("can_copy", "is_rigid", "kind", "reads", "tensor", "view")

    def __init__(self, tensor: Tensor, view: View, is_rigid: bool, can_copy: bool) -> None:
        self.tensor, self.view = tensor, view
        self.kind = Kind.ORDINARY
        #: No reshape may be added: it has several dynamic dims, or TOSA has none for its type.
        self.is_rigid = is_rigid
        #: False if no transpose may be added.
        self.can_copy = can_copy
        self.reads: list[tuple[OpNode, int, Seen]] = []


class Seen(NamedTuple):
    """How a tensor shows its root."""

    root: Root
    view: View
    #: The dissolved transposes between the two: how many, and the last.
    transposes: int = 0
    last_transpose: OpNode | None = None


class Dissolved:
    def __init__(
        self, graph: BlockGraph, is_stored: Callable[[Tensor], bool], moves_integers: bool
    ) -> None:
        """`moves_integers` is False for a target whose profiles have no integer transpose."""
        self.seen: dict[Tensor, Seen] = {}
        self.roots: list[Root] = []
        #: The nodes that are not dissolved, in order.
        self.nodes: list[OpNode] = []
        self.transposes: list[OpNode] = []
        #: Transposes, and reshapes after transposes, that had to stay as ops of fixed layout.
        self.irregular: list[OpNode] = []
        self._is_stored, self._moves_integers = is_stored, moves_integers
        self._blanks: dict[tuple[TypeInfo, bool], tuple[View, bool, bool] | None] = {}
        for node in graph.nodes:
            is_view = node.name in (TRANSPOSE, RESHAPE) and self._dissolve(node)
            if not is_view and (node.inputs or node.rule):
                self._add(node)

    def find(self, tensor: Tensor) -> Seen | None:
        """None for a value that has no axis order to choose."""
        seen = self.seen.get(tensor)
        if seen is None:
            key = tensor.info, tensor.is_constant
            if key not in self._blanks:
                self._blanks[key] = self._blank(*key)
            blank = self._blanks[key]
            if blank is None:
                return None
            root = Root(tensor, *blank)
            self.roots.append(root)
            seen = self.seen[tensor] = Seen(root, root.view)
        return seen

    def _blank(self, info: TypeInfo, is_constant: bool) -> tuple[View, bool, bool] | None:
        if info.shape is None or len(info.shape) > views.MAX_RANK:
            return None
        can_copy = info.has_transpose(self._moves_integers)
        # New data takes the place of a reshape of a constant, whatever its element type.
        is_rigid = info.quantized_axis is not None if is_constant else not can_copy
        is_rigid |= info.shape.count(DYNAMIC) > 1
        view = views.rigid(len(info.shape)) if is_rigid else views.whole(info.shape)
        return view, is_rigid, can_copy

    def _dissolve(self, node: OpNode) -> bool:
        seen = self.find(node.inputs[0])
        view = None if seen is None else _view_after(node, seen)
        if seen is None or view is None or node.output is None:
            if node.name == TRANSPOSE or (seen is not None and seen.transposes):
                self.irregular.append(node)
            return False
        if node.name == TRANSPOSE:
            self.transposes.append(node)
            self.seen[node.output] = Seen(seen.root, view, seen.transposes + 1, node)
        else:
            self.seen[node.output] = Seen(seen.root, view, seen.transposes, seen.last_transpose)
        self._probe(seen.root, needed=node.name == TRANSPOSE)
        return True

    def _add(self, node: OpNode) -> None:
        self.nodes.append(node)
        inputs = [self.find(tensor) for tensor in node.inputs]
        result = self.find(node.output) if node.rule and node.output else None
        if (
            node.rule
            and node.output
            and (result is None or None in [inputs[i] for i in node.layout])
        ):
            node.rule, node.layout = None, ()
        is_computed = bool(node.layout and node.rule and node.rule.any_order)
        for index, seen in enumerate(inputs):
            if seen is None:
                continue
            root = seen.root
            root.reads.append((node, index, seen))
            if index in node.layout:
                self._probe(root, needed=True)
                is_computed = is_computed and _takes_any_order(seen)
        # Such an op is duplicated for each order, and erased if unread.
        if is_computed and result is not None and is_pure(node.op):
            result.root.kind = Kind.COMPUTED

    def _probe(self, root: Root, needed: bool) -> None:
        # Weights that only fixed ops read are never looked at.
        if needed and root.kind is Kind.ORDINARY and self._is_stored(root.tensor):
            root.kind = Kind.STORED


def _view_after(node: OpNode, seen: Seen) -> View | None:
    source, result = node.inputs[0].info, node.output.info if node.output else None
    if result is None or result.shape is None or len(result.shape) > views.MAX_RANK:
        return None
    if source.quantized_axis is not None or source.element != result.element:
        return None
    if node.perms is None:
        reshapable = not seen.root.is_rigid and result.shape.count(DYNAMIC) <= 1
        return views.regroup(seen.view, result.shape) if reshapable else None
    view = permute(seen.view, node.perms)
    declares_same_dims = result.shape == permute(source.shape or (), node.perms)
    return view if declares_same_dims and len(views.memory_order(view)) <= views.MAX_RANK else None


def _takes_any_order(seen: Seen) -> bool:
    """Whether the tensor is free in every order of its axes."""
    root = seen.root
    if root.kind is Kind.COMPUTED:
        return sorted(filter(None, seen.view)) == sorted(filter(None, root.view))
    return root.kind is Kind.STORED
