"""Make an ONNX model one that torch-mlir lowers, and lowers rightly."""

from __future__ import annotations

import logging
import math
from collections import Counter

import onnx
import onnx_ir
from onnx_ir.passes import common
from onnxscript import optimizer

from tosa_py.frontends.onnx import (
    arithmetic,
    attention,
    convolutions,
    grids,
    movement,
    pooling,
    quantization,
    recurrence,
    reductions,
    resizing,
    spectra,
)
from tosa_py.frontends.onnx.branches import ifs, refuse_unequal_branches, without_branches
from tosa_py.frontends.onnx.editing import Editor, attributes
from tosa_py.frontends.onnx.respelling import respell
from tosa_py.frontends.onnx.upgrading import expanded, upgraded
from tosa_py.frontends.source import ModelError

_FAMILIES = (
    *(arithmetic, attention, convolutions, grids, movement, pooling),
    *(recurrence, reductions, resizing, spectra),
)
_DECOMPOSITIONS = {kind: rule for family in _FAMILIES for kind, rule in family.RULES.items()}
_MOST_FILLED = 1 << 16


def prepared(original: onnx.ModelProto) -> tuple[onnx.ModelProto, set[str]]:
    """A copy of a model with fixed sizes, and the names of the Ifs that keep both branches.

    Each node has the name of the node that it stands for.
    """
    model = onnx.ModelProto()
    model.CopyFrom(original)
    _refuse_training(model.graph)
    Editor(model).apply(quantization.OPERATORS)
    model = _without_shapes(upgraded(_without_shapes(model)))
    had_branches = bool(ifs(model.graph))
    model = _folded(_without_shapes(expanded(model)))
    undecided = {node.name for node in ifs(model.graph)}
    # The steps so far did not look into a branch, be it one that the folding has moved out.
    while had_branches:
        had_branches = bool(ifs(model.graph))
        _inherit_names(model.graph, original.graph)
        model = without_branches(model)
        _refuse_training(model.graph)
        Editor(model).apply(quantization.OPERATORS)
        model = _folded(_without_shapes(expanded(model)))
    refuse_unequal_branches(model.graph)
    _inherit_names(model.graph, original.graph)
    _refuse_the_impossible(model)
    for rules in (_DECOMPOSITIONS, quantization.pairs()):
        Editor(model).apply(rules)
        model = _inferred(model)
    respell(model.graph)
    return model, undecided


def _refuse_training(graph: onnx.GraphProto) -> None:
    """Before the folding, which would take the node for one that uses stored statistics."""
    for node in graph.node:
        if node.op_type == "BatchNormalization" and (
            any(node.output[1:]) or attributes(node).get("training_mode")
        ):
            raise ModelError(
                "this BatchNormalization uses the statistics of its batch; export the model in "
                "evaluation mode",
                node.name,
            )


def _inherit_names(graph: onnx.GraphProto, original: onnx.GraphProto) -> None:
    """A node that the upgrade or the folding made belongs to the node that it computes for."""
    names = {node.name for node in original.node}
    owners = {value: node.name for node in original.node for value in node.output if value}
    for node in reversed(graph.node):
        if node.name not in names:
            node.name = next((owners[x] for x in node.output if x in owners), node.name)
        for value in filter(None, node.input):
            owners.setdefault(value, node.name)


def _without_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    """What a model says of the shapes that it computes may be stale, or name dimensions still."""
    del model.graph.value_info[:]
    for each in model.graph.output:
        each.type.tensor_type.ClearField("shape")
    return model


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the sizes fixed, all that the model computes from shapes is constant."""
    graph = onnx_ir.from_proto(model)
    # A node that it fails to fold stays as it is, so its warning is no concern of the user's.
    logger = logging.getLogger("onnxscript.optimizer._constant_folding")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        optimizer.fold_constants(graph, onnx_shape_inference=True, should_fold=_is_small_fill)
    finally:
        logger.disabled = was_disabled
    common.RemoveUnusedNodesPass()(graph)
    common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(graph)
    return _inferred(onnx_ir.to_proto(graph))


def _is_small_fill(node: onnx_ir.Node) -> bool | None:
    """PyTorch computes paddings from a ConstantOfShape, which the optimizer would keep."""
    shape = node.inputs[0] if node.op_type == "ConstantOfShape" else None
    if shape is None or shape.const_value is None:
        return None
    return math.prod(shape.const_value.numpy().tolist()) <= _MOST_FILLED


def _inferred(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def _refuse_the_impossible(model: onnx.ModelProto) -> None:
    graph = model.graph
    types = {each.name: each.type.tensor_type for each in (*graph.value_info, *graph.output)}
    readers = Counter(name for node in graph.node for name in node.input)
    readers.update(each.name for each in graph.output)
    for node in graph.node:
        kind, known = node.op_type, [types.get(x) for x in node.output if x and readers[x]]
        if kind.startswith("DynamicQuantize"):
            problem = (
                "the model is quantized dynamically, which TOSA cannot express; import the float "
                "model and calibrate it, or quantize it with ONNX Runtime's quantize_static"
            )
        elif node.domain:
            problem = (
                f"{node.domain}.{kind} is not a standard ONNX op; import the model as it was "
                "exported, before a runtime optimized it"
            )
        elif any(x.HasField("g") for x in node.attribute):
            problem = f"{kind} is not supported; export the model with its loops unrolled"
        elif not all(each and _is_fixed(each) for each in known):
            problem = (
                f"this {kind} has no fixed shape: its inputs do not fit it, or its shape depends "
                "on their values; check the sizes, or cut the model before it with "
                "onnx.utils.extract_model"
            )
        else:
            continue
        raise ModelError(problem, node.name)


def _is_fixed(tensor: onnx.TypeProto.Tensor) -> bool:
    return tensor.HasField("shape") and all(x.HasField("dim_value") for x in tensor.shape.dim)
