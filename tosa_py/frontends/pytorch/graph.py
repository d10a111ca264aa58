"""Make an exported graph one that torch-mlir lowers, and lowers rightly."""

from __future__ import annotations

from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from tosa_py.frontends.pytorch.masks import compute_before_masking, has_fixed_shape
from tosa_py.frontends.pytorch.unsigned import quantize_with_sign

_EVALUATE = "export it in evaluation mode (after PT2E, with move_exported_model_to_eval)"
_QUANTIZED = "quantized_decomposed"
_WEIGHT_TYPES = (torch.int8, torch.uint8, torch.int16, torch.int32)
# A larger constant is left as the ops that compute it.
_MOST_FOLDED_ELEMENTS = 1 << 20


class NodeError(Exception):
    def __init__(self, problem: str, node: Node) -> None:
        super().__init__(problem)
        self.node = node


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
    compute_before_masking(graph)
    graph.eliminate_dead_code()
    for node in graph.nodes:
        _refuse_the_impossible(node)
        _state_epsilon(node)
    _fold(graph, tensors, foldable)
    quantize_with_sign(graph, tensors)
    for node in list(graph.nodes)[::-1]:
        if node in tensors:
            if node.users:
                node.replace_all_uses_with(_literal(tensors[node], node))
            graph.erase_node(node)
        else:
            _keep_digits(node)
    return graph


def _literal(value: Any, node: Node) -> Any:
    """The importer takes a tensor as an op's argument, but not in a list or as a result."""
    if not isinstance(value, torch.Tensor):
        return value
    with node.graph.inserting_before(node):
        literal = node.graph.call_function(torch.ops.aten.clone.default, (value,))
    literal.meta = node.meta
    return literal


def _outputs(program: torch.export.ExportedProgram, *kinds: OutputKind) -> list[tuple[Any, Node]]:
    """Each with the name of what it is written to."""
    pairs = zip(
        program.graph_signature.output_specs, program.graph.output_node().args[0], strict=True
    )
    return [
        (spec.target, node) for spec, node in pairs if spec.kind in kinds and isinstance(node, Node)
    ]


def _arguments(program: torch.export.ExportedProgram) -> list[Node]:
    names = program.graph_signature.user_inputs
    nodes = program.graph.find_nodes(op="placeholder")
    return [x for x in nodes if x.name in names and isinstance(x.meta["val"], torch.Tensor)]


def written_arguments(program: torch.export.ExportedProgram) -> dict[int, bool]:
    """For each that the model writes to, whether the results lack its new value."""
    returned = [node for _, node in _outputs(program, OutputKind.USER_OUTPUT)]
    written = dict(_outputs(program, OutputKind.USER_INPUT_MUTATION))
    return {
        index: written[argument.name] not in returned
        for index, argument in enumerate(_arguments(program))
        if argument.name in written
    }


def _ancestors(nodes: list[Node]) -> set[Node]:
    found, pending = set(nodes), list(nodes)
    while pending:
        new = set(pending.pop().all_input_nodes) - found
        found |= new
        pending += new
    return found


def _keep_user_outputs(program: torch.export.ExportedProgram) -> None:
    output, arguments = program.graph.output_node(), _arguments(program)
    written = dict(_outputs(program, OutputKind.USER_INPUT_MUTATION))
    kept = [node for _, node in _outputs(program, OutputKind.USER_OUTPUT)]
    kept += [
        written[arguments[i].name] for i, is_new in written_arguments(program).items() if is_new
    ]
    if not kept:
        raise NodeError("the model returns no tensor", output)
    needed = {node.name for node in _ancestors(kept)}
    read = {spec.target for spec in program.graph_signature.input_specs if spec.arg.name in needed}
    for name, node in _outputs(program, OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION):
        # A counter of calls that no result reads, as batch norm has, is no state.
        if name in read or _ancestors([node]).intersection(arguments):
            raise NodeError(
                f"the model changes '{name}' as it runs; {_EVALUATE}, or make "
                "that state an input and an output",
                node,
            )
    output.args = (tuple(kept),)


def _keep_digits(node: Node) -> None:
    """The importer makes an f32 of a number that stands where a tensor could."""
    if isinstance(node.target, torch._ops.OpOverload) and _dtype(node) == torch.float64:
        for index, (value, formal) in enumerate(
            zip(node.args, node.target._schema.arguments, strict=False)
        ):
            if isinstance(value, float) and isinstance(formal.type, torch.TensorType):
                node.update_arg(index, torch.tensor(value, dtype=torch.float64))


def _state_epsilon(node: Node) -> None:
    """For an RMS norm with none, PyTorch takes that of its working type, and torch-mlir 0."""
    if node.target == torch.ops.aten.rms_norm.default:
        x, shape, weight, epsilon = (*node.args, None, None)[:4]
        if epsilon is None:
            epsilon = torch.finfo(torch.promote_types(_dtype(node), torch.float32)).eps
            node.args = (x, shape, weight, epsilon)


def _dtype(node: Node) -> torch.dtype | None:
    return getattr(node.meta.get("val"), "dtype", None)


def _refuse_the_impossible(node: Node) -> None:
    value, target = node.meta.get("val"), node.target
    if not has_fixed_shape(node):
        problem = "the shape of this step's result depends on the data, and TOSA needs fixed shapes"
    elif torch.Tag.nondeterministic_seeded in getattr(target, "tags", ()):
        problem = f"{target} draws random numbers; {_EVALUATE}"
    elif str(target).startswith(f"{_QUANTIZED}.choose_qparams"):
        problem = "the model is quantized dynamically; import the float model, and calibrate it"
    elif _dtype(node) in (torch.uint16, torch.uint64):
        problem = f"torch-mlir has no {value.dtype}; use a signed type that is wide enough"
    else:
        return
    raise NodeError(problem, node)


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
