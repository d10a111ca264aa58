"""torch-mlir takes uint8 for int8. Rewrite a graph so that this changes no result."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

aten = torch.ops.aten
_QUANTIZE = "quantized_decomposed.quantize_per_tensor.default"
_DEQUANTIZE = "quantized_decomposed.dequantize_per_tensor.default"


def avoid_unsigned(graph: Graph, constants: dict[Node, Any]) -> None:
    """Qs and DQs become signed ones, with zero points less by 128. Other ops compute in int32."""
    unsigned = {node for node in graph.nodes if _dtype(node) == torch.uint8}
    shifted: set[Node] = set()
    for node in graph.nodes:
        # The importer would believe this copy of the type, and not the one that is changed here.
        node.meta.pop("tensor_meta", None)
    for node in list(graph.nodes):
        if node.op != "call_function" or node in constants:
            if node.op == "output":
                for value in shifted.intersection(node.all_input_nodes):
                    node.replace_input_with(value, _cast(_add(value, 128, node), torch.uint8, node))
            continue
        target, arguments = str(node.target), list[Any](node.args)
        if target in (_QUANTIZE, _DEQUANTIZE) and arguments[5] == torch.uint8:
            source, scale, *integers, _ = arguments
            if target == _QUANTIZE:
                node.meta["val"] = node.meta["val"].to(torch.int8)
                shifted.add(node)
            elif source in constants and len(source.users) == 1:
                constants[source] = (constants[source].int() - 128).to(torch.int8)
                source.meta["val"] = source.meta["val"].to(torch.int8)
            elif source not in shifted:
                source = _cast(_add(_widened(source, node), -128, node), torch.int8, node)
            node.args = (source, scale, *(each - 128 for each in integers), torch.int8)
            continue
        for value in node.all_input_nodes:
            if _dtype(value) == torch.uint8 or value in shifted:
                wide = _add(value, 128, node) if value in shifted else _widened(value, node)
                node.replace_input_with(value, wide)
        if node in unsigned:
            _compute_in_int32(node)


def _compute_in_int32(node: Node) -> None:
    readers = list(node.users)
    if "dtype" in node.kwargs:
        node.update_kwarg("dtype", torch.int32)
    node.meta["val"] = node.meta["val"].to(torch.int32)
    narrow = _cast(node, torch.uint8, node.next)
    for reader in readers:
        reader.replace_input_with(node, narrow)


def _dtype(node: Node) -> torch.dtype | None:
    return getattr(node.meta.get("val"), "dtype", None)


def _call(op: Any, value: Node, before: Node, *arguments: Any, **keywords: Any) -> Node:
    with before.graph.inserting_before(before):
        result = before.graph.call_function(op, (value, *arguments), keywords)
    examples: Any = map_arg(result.args, lambda each: each.meta["val"])
    result.meta = {**before.meta, "val": op(*examples, **keywords)}
    return result


def _cast(value: Node, dtype: torch.dtype, before: Node) -> Node:
    return _call(aten._to_copy.default, value, before, dtype=dtype)


def _add(value: Node, amount: int, before: Node) -> Node:
    return _call(aten.add.Tensor, _cast(value, torch.int32, before), before, amount)


def _widened(value: Node, before: Node) -> Node:
    wide = _cast(value, torch.int32, before)
    is_wrapped = _call(aten.lt.Scalar, wide, before, 0)
    return _call(aten.where.self, is_wrapped, before, _add(wide, 256, before), wide)
