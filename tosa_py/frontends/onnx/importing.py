"""`from_onnx`: give an ONNX model fixed shapes and a recent opset, and hand it to torch-mlir."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.lowering import first_line, lower, require, torch_context
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Module, Op

_TO_TORCH = "torch-onnx-to-torch-backend-pipeline"


def from_onnx(model: Any, dims: Mapping[str, int] | None = None) -> Module:
    """An ONNX model as a TOSA module with one function, `main`.

    `model` is a path or an `onnx.ModelProto`, which does not change. `dims` gives a size to each
    named dimension of the inputs, as in `{"batch": 1}`. Each op is located at its node's name.
    """
    require("onnx", "onnx", "onnxscript", "torch_mlir")
    from tosa_py.frontends.onnx import graph
    from tosa_py.frontends.onnx.editing import ModelError

    is_path = isinstance(model, str | os.PathLike)
    name = os.fsencode(model).decode(errors="replace") if is_path else "<onnx>"
    try:
        ready = graph.prepared(graph.loaded(model), dims or {})
        imported = _imported(ready, name)
    except ModelError as error:
        raise TosaPyError(str(error), _place(name, error.node)) from None
    except (TosaPyError, MemoryError):
        raise
    # ONNX, protobuf and torch-mlir raise errors of many classes.
    except Exception as error:
        raise TosaPyError(
            f"cannot import this model: {first_line(error)}", Position(name)
        ) from error
    kinds = {_place(name, node.name): node.op_type for node in ready.graph.node}

    def explain(problem: str, position: Position | None) -> TosaPyError:
        if position not in kinds:
            return TosaPyError(problem, Position(name))
        return TosaPyError(
            f"cannot import this {kinds[position]}: {problem}; replace the node, or cut the model "
            "before it with onnx.utils.extract_model",
            position,
        )

    return lower(imported, _TO_TORCH, explain)


def _place(file: str, node: str | None) -> Position:
    """A node is written as linkers write an archive's member: model.onnx(/stem/Conv)."""
    return Position(file if node is None else f"{file}({node})")


def _imported(model: Any, name: str) -> Op:
    ir, importer = map(import_module, ("torch_mlir.ir", "torch_mlir.extras.onnx_importer"))
    context = torch_context()
    model.graph.name = "main"
    info = importer.ModelInfo(model)
    module = info.create_module(context=context).operation
    importer.NodeImporter.define_function(info.main_graph, module).import_all()
    nodes = {str(ir.Location.name(x.name, context=context)): x.name for x in model.graph.node}
    for op in walk(module):
        place = _place(name, nodes.get(str(op.location)))
        op.location = ir.Location.file(place.file, 0, 0, context=context)
    return module
