"""`from_torch`: export a PyTorch module, and hand it to torch-mlir."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.lowering import first_line, lower, require, torch_context
from tosa_py.ir.handles import Module

_TO_TORCH = (
    "func.func(torch-match-quantized-custom-ops),torchdynamo-export-to-torch-backend-pipeline"
)
_FRAME = re.compile(r'File "([^"]+)", line (\d+),')
_TOOLS = re.compile(
    r"-packages/torch(ao|_mlir)?/|/tosa_py/frontends/|/lib/python[\d.]+/\w+\.py$|^<eval_with_key>"
)


def from_torch(model: Any, example_inputs: Any = None) -> Module:
    """A PyTorch network as a TOSA module with one function, `main`.

    `model` is an `nn.Module` or an exported program, in float or quantized by PT2E. It is exported
    as in evaluation mode, and does not change. `example_inputs` is a tensor, a tuple of arguments
    or a dict of keyword arguments, and fixes the shapes. An exported program needs none.

    `main` takes the tensors among the inputs, and returns those among the outputs, in order.
    """
    require("torch", "torch", "torch_mlir")
    from tosa_py.frontends.pytorch.decompositions import decompositions
    from tosa_py.frontends.pytorch.graph import frozen

    caller = Position(sys._getframe(1).f_code.co_filename, sys._getframe(1).f_lineno)
    with _blaming("PyTorch cannot export this model", caller):
        program = _exported(model, example_inputs).run_decompositions(decompositions())
    for node in program.graph.nodes:
        frames = _FRAME.findall(node.meta.get("stack_trace") or "")
        place = _users_line(Position(file, int(line)) for file, line in frames) or caller
        node.meta["position"] = place
        node.meta["stack_trace"] = f'File "{place.file}", line {place.line},'
    with _blaming("torch-mlir cannot import this model", caller):
        imported = _imported(frozen(program))

    def explain(problem: str, position: Position | None) -> TosaPyError:
        way_out = "write this step with other ops, or leave it out of the model"
        return TosaPyError(f"{problem}; {way_out}", position or caller)

    return lower(imported.operation, _TO_TORCH, explain)


def _exported(model: Any, example_inputs: Any) -> Any:
    import torch

    if isinstance(model, torch.export.ExportedProgram):
        if example_inputs is None and not model.range_constraints:
            return model
        # Exporting it again fixes its dynamic sizes.
        inputs = model.example_inputs if example_inputs is None else _arguments(example_inputs)
        return torch.export.export(model.module(), *inputs)
    if not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
        kind = type(model).__name__
        raise TosaPyError(f"from_torch takes an nn.Module or an exported program, not a {kind}")
    if example_inputs is None:
        raise TosaPyError("from_torch needs example inputs for an nn.Module, to learn its shapes")
    modes = {layer: layer.training for layer in model.modules()}
    try:
        # Not `eval()`, which the graphs that PT2E makes refuse.
        for layer in modes:
            layer.training = False
        return torch.export.export(model, *_arguments(example_inputs))
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def _arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    import numpy as np
    import torch
    from torch.utils._pytree import tree_map_only

    inputs = dict(inputs) if isinstance(inputs, Mapping) else inputs
    inputs = tree_map_only(np.ndarray, torch.tensor, inputs)
    # In copies, since a tensor that is passed twice would become one argument.
    inputs = tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), inputs)
    if isinstance(inputs, dict):
        return (), inputs
    return tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,), {}


def _imported(graph: Any) -> Module:
    import torch

    fx, ir = map(import_module, ("torch_mlir.extras.fx_importer", "torch_mlir.ir"))
    resources: dict[int, Any] = {}

    def weights(_importer: Any, tensor: Any, _info: Any = None) -> Any:
        """The importer's own way is through a Python list, which is slow for large weights."""
        if getattr(tensor, "dtype", None) != torch.float32 or tensor.numel() < 2:
            return None
        if id(tensor) not in resources:
            name = "_".join(["torch_tensor", *map(str, tensor.shape), str(tensor.dtype)])
            data, kind = tensor.contiguous().numpy(force=True), fx.create_mlir_tensor_type(tensor)
            resources[id(tensor)] = ir.DenseResourceElementsAttr.get_from_buffer(data, name, kind)
        result = ir.Type.parse(f"!torch.vtensor<{list(tensor.shape)},f32>")
        value = {"value": resources[id(tensor)]}
        return ir.Operation.create("torch.vtensor.literal", [result], attributes=value).result

    hooks = fx.FxImporterHooks()
    hooks.resolve_literal = weights
    importer = fx.FxImporter(context=torch_context(), hooks=hooks)
    importer.import_stateless_graph(graph, func_name="main")
    return importer.module


def _users_line(frames: Iterable[Position]) -> Position | None:
    """The innermost frame that belongs to the model, and not to the tools that run it."""
    own = [each for each in frames if not _TOOLS.search(each.file)]
    return own[-1] if own else None


@contextmanager
def _blaming(problem: str, caller: Position) -> Iterator[None]:
    """PyTorch and torch-mlir raise errors of many classes. The original stays as the cause."""
    try:
        yield
    except (TosaPyError, MemoryError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        position = _users_line(Position(each.filename, each.lineno or 0) for each in frames)
        raise TosaPyError(f"{problem}: {first_line(error)}", position or caller) from error
