"""Run elementwise ops on split axes, where that lets two transposes meet.

The planner permutes an op's whole axes. After a transpose and a merge of axes, the order that would
undo the transpose is none of those. On the shape from before the merge, it is.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.types import DYNAMIC, Shape, element_type_of
from tosa_py.legality import Subject, broken_limits
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import RESHAPE, TRANSPOSE, OpNode, Tensor
from tosa_py.passes.transposes.dissolving import Dissolved
from tosa_py.passes.transposes.permutations import permute
from tosa_py.passes.transposes.rules import RULES
from tosa_py.passes.transposes.views import View
from tosa_py.targets import Target

# A device starts an op for each index of any further axes.
_MOST_AXES_ON_A_DEVICE = 4


class Chain(NamedTuple):
    """Elementwise ops, each the only reader of the one before, between two transposes."""

    #: First to last, each with the tensor that it gets from the chain.
    links: list[tuple[OpNode, Tensor]]
    #: How the first tensor shows its root. Each of its runs becomes an axis.
    view: View

    def shape(self, tensor: Tensor) -> Shape:
        """An operand or a result, with its axes split."""
        dims = zip(tensor.info.shape or (), self.view, strict=True)
        return tuple(size if dim > 1 else 1 for dim, runs in dims for size, _ in runs)

    def is_legal(self, target: Target) -> bool:
        for node, tensor in self.links:
            shapes: dict[int | None, Shape] = {i: self.shape(node.inputs[i]) for i in node.layout}
            shapes[None] = self.shape(tensor)
            if any(broken_limits(Subject(node.op, shapes), target)):
                return False
        return not target.costs or sum(map(len, self.view)) <= _MOST_AXES_ON_A_DEVICE

    def split(self) -> None:
        inside = {node.output for node, _ in self.links}
        for node, tensor in self.links:
            op, builder = node.op, Builder(node.op)
            for index in node.layout:
                if node.inputs[index] not in inside:
                    op.operands[index] = builder.reshape(
                        op.operands[index], self.shape(node.inputs[index])
                    )
            op.result.set_type(builder.tensor(self.shape(tensor), element_type_of(op.result)))
        last = self.links[-1][0].output
        assert last is not None and last.info.shape is not None
        reader, index = next(iter(last.uses))
        reader.op.operands[index] = Builder(reader.op).reshape(last.value, last.info.shape)


def chains_to_split(dissolved: Dissolved, target: Target | None) -> list[Chain]:
    found = (_chain_before(each, dissolved) for each in dissolved.transposes)
    return [each for each in found if each and (target is None or each.is_legal(target))]


def _chain_before(transpose: OpNode, dissolved: Dissolved) -> Chain | None:
    tensor, links = transpose.inputs[0], []
    while _is_private(tensor) and tensor.producer and tensor.producer.name == RESHAPE:
        tensor = tensor.producer.inputs[0]
    while _is_private(tensor) and (node := tensor.producer) and (before := _passed_on(node)):
        links.append((node, tensor := before))
    seen = dissolved.seen.get(tensor)
    if not links or seen is None or max(map(len, seen.view), default=0) < 2:
        return None
    while _is_private(tensor) and tensor.producer and tensor.producer.name == RESHAPE:
        tensor = tensor.producer.inputs[0]
    if not (_is_private(tensor) and tensor.producer and tensor.producer.name == TRANSPOSE):
        return None
    after = views.regroup(seen.view, transpose.inputs[0].info.shape or ())
    if after is None or sum(map(len, seen.view)) > views.MAX_RANK:
        return None
    wanted = views.memory_order(permute(after, transpose.perms or ()))
    is_routed = views.can_route(views.memory_order(seen.root.view), wanted)
    return Chain(links[::-1], seen.view) if is_routed else None


def _is_private(tensor: Tensor) -> bool:
    """Whether one op reads it, and it can be reshaped."""
    info = tensor.info
    is_plain = info.shape is not None and DYNAMIC not in info.shape and info.has_transpose(True)
    return is_plain and not tensor.is_shared and len({node for node, _ in tensor.uses}) == 1


def _passed_on(node: OpNode) -> Tensor | None:
    """The one activation of an elementwise op whose other operands are scalars or constants."""
    if node.rule is None or node.output is None or not node.name.startswith("tosa."):
        return None
    is_rescale = node.name == "tosa.rescale" and not scalar_attr(node.op, "per_channel")
    if not is_rescale and RULES[node.name].follow is not None:
        return None
    inputs = {node.inputs[index] for index in node.layout}
    if not all(DYNAMIC not in (t.info.shape or ()) and t.info.has_transpose(True) for t in inputs):
        return None
    varying = [t for t in inputs if not t.is_constant and math.prod(t.info.shape or ()) > 1]
    is_one = len(varying) == 1 and varying[0].info.shape == node.output.info.shape
    return varying[0] if is_one else None
