"""Make an exported graph one that torch-mlir lowers, and lowers rightly."""

from __future__ import annotations

from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from tosa_py.errors import TosaPyError
from tosa_py.frontends.pytorch.unsigned import quantize_with_sign

_QUANTIZED = "quantized_decomposed"
_WEIGHT_TYPES = (torch.int8, torch.uint8, torch.int16, torch.int32)
# A larger constant is left as the ops that compute it.
_MOST_FOLDED_ELEMENTS = 1 << 20


def frozen(program: torch.export.ExportedProgram) -> Graph:
    """The program's graph, changed in place to take and return only the user's tensors."""
    graph = program.graph
    _keep_user_outputs(program)
    stored = {**program.state_dict, **program.constants}
    tensors: dict[Node, Any] = {}
    foldable: set[Node] = set()
    arguments = graph.find_nodes(op="placeholder")
    for node, spec in zip(arguments, program.graph_signature.input_specs, strict=True):
        if spec.kind != InputKind.USER_INPUT:
            tensors[node] = stored[spec.target or ""]
            # Weights stay as they are: shared, and quantized.
            if spec.kind != InputKind.PARAMETER and tensors[node].dtype not in _WEIGHT_TYPES:
                foldable.add(node)
        elif not isinstance(node.meta["val"], torch.Tensor):
            tensors[node] = node.meta["val"]
    for node in list(graph.nodes):
        if "assert" in str(node.target) and node.op == "call_function" and not node.users:
            graph.erase_node(node)
    graph.eliminate_dead_code()
    for node in graph.nodes:
        _refuse_the_impossible(node)
    _fold(graph, tensors, foldable)
    quantize_with_sign(graph, tensors)
    for node in list(graph.nodes)[::-1]:
        if node in tensors:
            if node.users:
                node.replace_all_uses_with(_literal(tensors[node], node))
            graph.erase_node(node)
    return graph


def _literal(value: Any, node: Node) -> Any:
    """The importer takes a tensor as an op's argument, but not in a list or as a result."""
    if not isinstance(value, torch.Tensor):
        return value
    with node.graph.inserting_before(node):
        literal = node.graph.call_function(torch.ops.aten.clone.default, (value,))
    literal.meta = node.meta
    return literal


def _keep_user_outputs(program: torch.export.ExportedProgram) -> None:
    output, kept = program.graph.output_node(), []
    values: Any = output.args[0]
    for value, spec in zip(values, program.graph_signature.output_specs, strict=True):
        if spec.kind == OutputKind.USER_OUTPUT:
            kept += [value] * isinstance(value, Node)
        elif spec.kind != OutputKind.USER_INPUT_MUTATION:
            raise TosaPyError(
                f"the model changes '{spec.target}' as it runs; export it in evaluation mode, or "
                "make that state an input and an output",
                value.meta["position"],
            )
    if not kept:
        raise TosaPyError("the model returns no tensor", output.meta["position"])
    output.args = (tuple(kept),)


def _refuse_the_impossible(node: Node) -> None:
    value, target = node.meta.get("val"), node.target
    if isinstance(value, torch.Tensor) and not all(type(size) is int for size in value.shape):
        problem = f"the shape that {target} gives depends on the data, and TOSA needs fixed shapes"
    elif torch.Tag.nondeterministic_seeded in getattr(target, "tags", ()):
        problem = f"{target} draws random numbers; export the model in evaluation mode"
    elif str(target).startswith(f"{_QUANTIZED}.choose_qparams"):
        problem = "the model is quantized dynamically; import the float model, and calibrate it"
    else:
        return
    raise TosaPyError(problem, node.meta["position"])


def _fold(graph: Graph, tensors: dict[Node, Any], foldable: set[Node]) -> None:
    """Let PyTorch compute masks, indices and tables, since torch-mlir lacks many of their ops."""
    for node in graph.nodes:
        value = node.meta.get("val")
        if (
            node.op == "call_function"
            and foldable.issuperset(node.all_input_nodes)
            and not str(node.target).startswith(_QUANTIZED)
            and not (isinstance(value, torch.Tensor) and value.numel() > _MOST_FOLDED_ELEMENTS)
        ):
            arguments, keywords = map_arg((node.args, node.kwargs), tensors.__getitem__)
            with torch.no_grad():
                tensors[node] = node.target(*arguments, **keywords)
            foldable.add(node)
