"""Copy a model with fixed shapes, and with all that no input affects as constants.

The converter takes each shape from the file, where those behind an open size are stale.
"""

from __future__ import annotations

import copy
import shlex
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tosa_py.frontends.shapes import Input, Shapes, given_shapes, written
from tosa_py.frontends.source import ModelError
from tosa_py.frontends.tflite.isolation import Failure
from tosa_py.frontends.tflite.model import Model, Node
from tosa_py.frontends.tflite.runtime import Runtime
from tosa_py.ir.types import Shape

_OF_SHAPES = ("SHAPE", "RANK")
#: Op -> the inputs whose values decide the shape of its result.
_SHAPING = {
    **dict.fromkeys(("FILL", "TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"), (0,)),
    **dict.fromkeys(("RESHAPE", "EXPAND_DIMS", "BROADCAST_TO", "TILE", "TRANSPOSE"), (1,)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (1,)),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD", "ONE_HOT"), (1,)),
    **dict.fromkeys(("WHERE", "UNIQUE", "SPLIT"), (0,)),
    **dict.fromkeys(("TOPK_V2", "SEGMENT_SUM", "SPARSE_TO_DENSE"), (1,)),
    **dict.fromkeys(("SLICE", "SCATTER_ND"), (2,)),
    **dict.fromkeys(("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"), (2,)),
    **dict.fromkeys((f"UNSORTED_SEGMENT_{x}" for x in ("SUM", "PROD", "MIN", "MAX")), (2,)),
    **dict.fromkeys(("SPLIT_V", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"), (1, 2)),
    "STRIDED_SLICE": (1, 2, 3),
    "RANGE": (0, 1, 2),
}


def input_shapes(model: Model, shapes: Shapes | None) -> list[Shape]:
    """An open batch that `shapes` leaves out gets the size that the file stores."""
    tensors = [model.graph.tensors[each] for each in model.inputs]
    declared = [
        Input(model.names[index], [None if x < 0 else x for x in each.shapeSignature or each.shape])
        for index, each in zip(model.inputs, tensors, strict=True)
    ]
    given = given_shapes(declared, shapes)
    flags = [
        f"--shape {shlex.quote(name)}={written(sizes, 'SIZE')}"
        for index, (name, sizes) in enumerate(declared)
        if index not in given and sizes and None in sizes[1:]
    ]
    if flags:
        raise ModelError(
            f"TOSA needs fixed sizes; give them with {' '.join(flags)}, or `shapes` in Python"
        )
    return [given.get(index, tuple(each.shape)) for index, each in enumerate(tensors)]


def frozen(model: Model, shapes: list[Shape], runtime: Runtime) -> Any:
    """A copy of the root in which each tensor's name is its index, since the file's may repeat."""
    is_folded = _folding(model)
    wanted = [
        x for node, folds in zip(model.nodes, is_folded, strict=True) if folds for x in node.outputs
    ]
    try:
        found, arrays = runtime.survey(wanted)
    except Failure as failure:
        listed = ", ".join(map(written, shapes))
        raise ModelError(
            f"LiteRT cannot run this model on inputs of {listed} ({failure})"
        ) from None
    found |= dict(zip(model.inputs, shapes, strict=True))
    root, graph = copy.copy(model.root), copy.copy(model.graph)
    root.subgraphs, root.buffers = [graph], list(root.buffers)
    root.description = root.metadata = root.metadataBuffer = root.signatureDefs = None
    graph.name, graph.tensors = "main", list(map(copy.copy, graph.tensors))
    graph.operators = [x for x, folds in zip(graph.operators, is_folded, strict=True) if not folds]
    for index, tensor in enumerate(graph.tensors):
        tensor.name, tensor.shape = str(index), list(found.get(index, tensor.shape))
        tensor.shapeSignature, tensor.hasRank = None, True
        if index in arrays:
            tensor.buffer = len(root.buffers)
            root.buffers.append(schema.BufferT(np.frombuffer(arrays[index].tobytes(), np.uint8)))
    return root


def _folding(model: Model) -> list[bool]:
    """For each node, whether its results become constants. Quantized weights stay as they are."""
    fixed = {-1, *filter(model.is_constant, range(len(model.names)))}.difference(model.inputs)
    found = []
    for node in model.nodes:
        found.append(
            node.kind in _OF_SHAPES
            or (fixed.issuperset(node.inputs) and not _reads_quantized_weights(model, node))
        )
        if found[-1]:
            fixed.update(node.outputs)
        elif any(
            x not in fixed for at in _SHAPING.get(node.kind, ()) for x in node.inputs[at:][:1]
        ):
            raise ModelError(
                f"the shape of this {node.kind} depends on the values of the model's inputs; "
                "export the model with a fixed one",
                node.name,
            )
    return found


def _reads_quantized_weights(model: Model, node: Node) -> bool:
    return node.kind == "DEQUANTIZE" and any("int" in model.element(x) for x in node.inputs)
