"""Say, for each transpose that stays, which two ops force it and what would remove it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tosa_py.analysis.constants import Constants
from tosa_py.ir.constants import CONSTANT_OPS
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.handles import Op
from tosa_py.ir.types import byte_size
from tosa_py.passes.transposes.block_graph import RESHAPE, TRANSPOSE, BlockGraph, OpNode, Tensor
from tosa_py.passes.transposes.blocks import blocks_inside_out
from tosa_py.passes.transposes.constant_store import ConstantStore
from tosa_py.passes.transposes.rules import MATMUL, LayoutRule
from tosa_py.pipeline.report import Report

_MOST_INDEX_OPS = 512


class _Anchor(NamedTuple):
    """The nearest thing whose axis order is given. The least of several is the best witness."""

    transposes_crossed: int
    distance: int
    what: str
    op: Op | None = None
    is_signature: bool = False

    def beyond(self, node: OpNode) -> _Anchor:
        crossed = self.transposes_crossed + (node.name == TRANSPOSE)
        return self._replace(transposes_crossed=crossed, distance=self.distance + 1)

    def __str__(self) -> str:
        position = None if self.op is None else position_of(self.op.location)
        return f"{self.what} at {position}" if position else self.what


def explain(
    function: Op, rules: Mapping[str, LayoutRule], store: ConstantStore, report: Report, hint: str
) -> None:
    """`hint` is added where an argument or a result is to blame."""
    blocks = blocks_inside_out(function)
    for block in reversed(blocks):
        graph = BlockGraph(block, rules, len(blocks) == 1)
        transposes = [node for node in graph.nodes if node.name == TRANSPOSE]
        if not transposes:
            continue
        is_body = block.owner.operation == function
        above, below = _sources(graph, is_body, store), _readers(graph, is_body)
        for node in transposes:
            source = above.get(node.inputs[0]) or _Anchor(0, 0, "a constant")
            reader = below.get(node.output) or _Anchor(0, 0, "its reader")
            reason = f"{source} gives one axis order and {reader} needs another"
            if node.output is None or node.perms is None:
                reason = "its input or result has no known shape"
            else:
                reason += f"; {_way_out(source, reader, rules, hint)}"
            report.remark(
                node.op, f"transpose stays ({byte_size(node.op.result):,} bytes): {reason}"
            )


def _way_out(source: _Anchor, reader: _Anchor, rules: Mapping[str, LayoutRule], hint: str) -> str:
    if source.is_signature or reader.is_signature:
        return hint or "another axis order in the function's signature would remove it"
    ops = [each.op for each in (source, reader) if each.op is not None]
    for op in ops:
        if op.name == "tosa.gather" and op.operands[1] in Constants(most_values=_MOST_INDEX_OPS):
            return "--tosa-simplify would remove it, if the gather spells a resize or a slice"
        if op.name in CONSTANT_OPS:
            return "the constant's data would let it be folded"
        if op.name not in rules and not op.name.startswith(("tosa.", "func.")):
            return f"a layout rule for {op.name} would remove it"
    if MATMUL not in rules and any(op.name == MATMUL for op in ops):
        return "--tosa-minimize-transposes with swap-matmul may remove it"
    return "only a network in which the two agree would do without it"


def _passes_order_on(node: OpNode, index: int) -> bool:
    if node.name in (TRANSPOSE, RESHAPE):
        return index == 0 and node.output is not None
    return node.name != MATMUL and index in node.layout


def _least(anchors: list[_Anchor]) -> _Anchor:
    return min(anchors, key=lambda anchor: anchor[:2])


def _sources(graph: BlockGraph, is_body: bool, store: ConstantStore) -> dict[Tensor, _Anchor]:
    """Constants, which take any order, have no entry."""
    kind = "argument" if is_body else "block argument"
    found = {
        tensor: _Anchor(0, 0, f"{kind} {index}", is_signature=is_body)
        for index, tensor in enumerate(graph.arguments)
    }
    for node in graph.nodes:
        anchors = []
        for index, tensor in enumerate(node.inputs):
            if tensor not in found and (source := _fixed_source(node, index, store)):
                found[tensor] = source
            if tensor in found and _passes_order_on(node, index):
                anchors.append(found[tensor].beyond(node))
        if anchors and node.output:
            found[node.output] = _least(anchors)
    return found


def _fixed_source(reader: OpNode, index: int, store: ConstantStore) -> _Anchor | None:
    tensor = reader.inputs[index]
    node = tensor.producer
    if node is None:
        return _Anchor(0, 0, "a value from another block")
    if tensor.is_constant:
        is_movable = not _passes_order_on(reader, index) or store.has_data(tensor)
        return None if is_movable else _Anchor(0, 0, "a constant without data", node.op)
    is_fixed = not any(_passes_order_on(node, each) for each in range(len(node.inputs)))
    return _Anchor(0, 0, node.name, node.op) if is_fixed else None


def _readers(graph: BlockGraph, is_body: bool) -> dict[Tensor | None, _Anchor]:
    found: dict[Tensor | None, _Anchor] = {}
    for node in reversed(graph.nodes):
        for index, tensor in enumerate(node.inputs):
            if _passes_order_on(node, index) and node.output in found:
                anchor = found[node.output].beyond(node)
            elif is_body and node.name.endswith(".return"):
                anchor = _Anchor(0, 0, f"result {index}", is_signature=True)
            else:
                anchor = _Anchor(0, 0, node.op.name, node.op)
            found[tensor] = _least([anchor, found.get(tensor, anchor)])
    return found
