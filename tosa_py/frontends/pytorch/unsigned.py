"""torch-mlir clamps an unsigned quantize to the signed range. Make each Q and DQ a signed one."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node

from tosa_py.frontends.pytorch.editing import call_before

aten = torch.ops.aten
_QUANTIZE = "quantized_decomposed.quantize_per_tensor.default"
_DEQUANTIZE = "quantized_decomposed.dequantize_per_tensor.default"


def quantize_with_sign(graph: Graph, constants: dict[Node, Any]) -> None:
    """The integers and the zero points become less by 128. Other ops still read the old ones."""
    shifted: set[Node] = set()
    for node in list(graph.nodes):
        target, arguments = str(node.target), list[Any](node.args)
        if target not in (_QUANTIZE, _DEQUANTIZE) or arguments[5] != torch.uint8:
            for value in shifted.intersection(node.all_input_nodes):
                node.replace_input_with(value, _moved(value, 128, torch.uint8, node))
            continue
        source, scale, *integers, _ = arguments
        if target == _QUANTIZE:
            _make_signed(node)
            shifted.add(node)
        elif source in constants and len(source.users) == 1:
            constants[source] = (constants[source].int() - 128).to(torch.int8)
            _make_signed(source)
        elif source not in shifted:
            source = _moved(source, -128, torch.int8, node)
        node.args = (source, scale, *(each - 128 for each in integers), torch.int8)


def _make_signed(node: Node) -> None:
    node.meta["val"] = node.meta["val"].to(torch.int8)
    # The importer would believe this copy of the type.
    node.meta.pop("tensor_meta", None)


def _moved(value: Node, amount: int, dtype: torch.dtype, before: Node) -> Node:
    wide = call_before(before, aten._to_copy.default, value, dtype=torch.int32)
    moved = call_before(before, aten.add.Tensor, wide, amount)
    return call_before(before, aten._to_copy.default, moved, dtype=dtype)
