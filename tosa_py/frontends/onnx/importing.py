"""`from_onnx`: give an ONNX model fixed shapes and a recent opset, and hand it to torch-mlir."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.check.checking import check_import
from tosa_py.frontends.lowering import lower, require, torch_context
from tosa_py.frontends.shapes import Shapes
from tosa_py.frontends.source import ModelError, node_index, node_place, place, relocate
from tosa_py.io.processes import first_line
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Module, Op

_TO_TORCH = "torch-onnx-to-torch-backend-pipeline"


def from_onnx(
    model: Any,
    dims: Mapping[str, int] | None = None,
    *,
    shapes: Shapes | None = None,
    check: bool = True,
) -> Module:
    """An ONNX model as a TOSA module with one function, `main`.

    `model` is a path or an `onnx.ModelProto`, which does not change. `dims` gives a size to each
    named dimension of the inputs, as in `{"batch": 1}`. `shapes` gives whole shapes to inputs, by
    index or by name, as in `{0: (1, 3, 48, 192)}`. Each op is located at its node's name.
    With `check`, the model and the module run on seeded inputs, and a difference is an error.
    """
    require("onnx", "onnx", "onnxscript", "onnxruntime", "torch_mlir")
    from tosa_py.frontends.onnx.loading import loaded
    from tosa_py.frontends.onnx.sizing import fix_sizes

    is_path = isinstance(model, str | os.PathLike)
    name = os.fsencode(model).decode(errors="replace") if is_path else "<onnx>"
    with _errors_of(name):
        original = loaded(model)
        fix_sizes(original.graph, dims or {}, shapes)
    return _converted(original, name, check)


@contextmanager
def _errors_of(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise TosaPyError(str(error), place(name, error.node)) from None
    except (TosaPyError, MemoryError):
        raise
    # ONNX, protobuf and torch-mlir raise errors of many classes.
    except Exception as error:
        raise TosaPyError(
            f"cannot import this model: {first_line(error)}", Position(name)
        ) from error


def _converted(original: Any, name: str, check: bool) -> Module:
    from tosa_py.frontends.onnx.branches import pinned
    from tosa_py.frontends.onnx.graph import prepared
    from tosa_py.frontends.onnx.source import OnnxSource

    with _errors_of(name):
        source = OnnxSource(original, name)
        model, undecided = prepared(original)
        imported = _imported(model, source.indices)
    del model  # It holds a copy of the weights.

    def explain(problem: str, position: Position | None) -> TosaPyError:
        if (index := node_index(position)) is None:
            return TosaPyError(problem, source.position)
        node = source.nodes[index]
        return TosaPyError(
            f"cannot import this {node.kind}: {problem}; replace the node, or cut the model "
            "before it with onnx.utils.extract_model",
            node.position,
        )

    module = lower(imported, _TO_TORCH, explain)
    if check:
        check_import(module.operation, source)
        # Seeded inputs seldom meet a condition such as `rate == 16000`.
        seen = {node: source.conditions.get(node, set()) for node in undecided}
        if missed := {node: True not in each for node, each in seen.items() if len(each) == 1}:
            _converted(pinned(original, missed), name, check)
    relocate(module.operation, source)
    return module


def _imported(model: Any, indices: Mapping[str, int]) -> Op:
    ir, importer = map(import_module, ("torch_mlir.ir", "torch_mlir.extras.onnx_importer"))
    context = torch_context()
    model.graph.name = "main"
    info = importer.ModelInfo(model)
    module = info.create_module(context=context).operation
    importer.NodeImporter.define_function(info.main_graph, module).import_all()
    nodes = {str(ir.Location.name(name, context=context)): at for name, at in indices.items()}
    for op in walk(module):
        if (index := nodes.get(str(op.location))) is not None:
            op.location = ir.Location.file(*node_place(index), context=context)
    return module
