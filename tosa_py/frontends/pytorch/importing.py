"""`from_torch`: export a PyTorch module, and hand it to torch-mlir."""

from __future__ import annotations

import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.check.checking import check_import
from tosa_py.frontends.lowering import lower, require, torch_context
from tosa_py.frontends.source import node_index, relocate, users_place
from tosa_py.io.processes import first_line
from tosa_py.ir.handles import Module

_TO_TORCH = (
    "func.func(torch-match-quantized-custom-ops),torchdynamo-export-to-torch-backend-pipeline"
)
# PyTorch warns of its own code, and of what each of its recurrent layers does.
_NOISE = r".*(LeafSpec|_flat_weights)"


def from_torch(model: Any, example_inputs: Any = None, *, check: bool = True) -> Module:
    """A PyTorch network as a TOSA module with one function, `main`.

    `model` is an `nn.Module` or an exported program, in float or quantized by PT2E. It is exported
    as in evaluation mode, and does not change. `example_inputs` is a tensor, a tuple of arguments
    or a dict of keyword arguments, and fixes the shapes. An exported program needs none.

    `main` takes the tensors among the inputs, and returns those among the outputs, in order. Then
    it returns the new value of each input that the model writes to and does not return itself.

    With `check`, the model and the module run on the examples and on seeded inputs, and a
    difference is an error.
    """
    require("torch", "torch", "torch_mlir")
    from tosa_py.frontends.pytorch.source import TorchSource
    from tosa_py.frontends.pytorch.state import evaluating

    caller = Position(sys._getframe(1).f_code.co_filename, sys._getframe(1).f_lineno)
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", _NOISE)
        with _blaming("PyTorch cannot export this model", caller):
            eager = _runnable(model, example_inputs)
            stack.enter_context(evaluating(eager))
            program = _exported(model, eager, example_inputs)
            source = TorchSource(eager, program, caller)
        module = _lowered(program, source)
        if check:
            check_import(module.operation, source)
    relocate(module.operation, source)
    return module


def _runnable(model: Any, example_inputs: Any) -> Any:
    import torch

    if isinstance(model, torch.export.ExportedProgram):
        return model.module()
    if not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
        kind = type(model).__name__
        raise TosaPyError(f"from_torch takes an nn.Module or an exported program, not a {kind}")
    if example_inputs is None:
        raise TosaPyError("from_torch needs example inputs for an nn.Module, to learn its shapes")
    return model


def _exported(model: Any, eager: Any, example_inputs: Any) -> Any:
    import torch

    from tosa_py.frontends.pytorch.state import preserved

    if example_inputs is None and not model.range_constraints:
        return model
    # Exporting a program again fixes its dynamic sizes.
    inputs = model.example_inputs if example_inputs is None else _arguments(example_inputs)
    with preserved(eager):
        return torch.export.export(eager, *inputs)


def _lowered(program: Any, source: Any) -> Module:
    from tosa_py.frontends.pytorch.decompositions import decompositions
    from tosa_py.frontends.pytorch.graph import NodeError, frozen, written_arguments
    from tosa_py.frontends.pytorch.source import line_of

    def explain(problem: str, position: Position | None) -> TosaPyError:
        if (index := node_index(position)) is not None:
            problem = f"cannot import this {source.nodes[index].kind}: {problem}"
        way_out = "write this step with other ops, or leave it out of the model"
        return TosaPyError(f"{problem}; {way_out}", users_place(source, position))

    with _blaming("PyTorch cannot export this model", source.position), source.located_by_index():
        functional = program.run_decompositions(decompositions())
    source.written = written_arguments(functional)
    with _blaming("torch-mlir cannot import this model", source.position):
        try:
            imported = _imported(frozen(functional))
        except NodeError as error:
            raise TosaPyError(str(error), users_place(source, line_of(error.node))) from None
    return lower(imported.operation, _TO_TORCH, explain)


def _arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    import numpy as np
    import torch
    from torch.utils._pytree import tree_map_only

    from tosa_py.frontends.pytorch.arrays import to_torch

    inputs = dict(inputs) if isinstance(inputs, Mapping) else inputs
    inputs = tree_map_only(np.ndarray, to_torch, inputs)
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
        if not isinstance(tensor, torch.Tensor) or tensor.numel() < 2:
            return None
        if id(tensor) not in resources:
            name = "_".join(["torch_tensor", *map(str, tensor.shape), str(tensor.dtype)])
            data = tensor.detach().contiguous().view(-1).view(torch.uint8).numpy(force=True)
            kind, size = fx.create_mlir_tensor_type(tensor), tensor.itemsize
            blob = ir.DenseResourceElementsAttr.get_from_buffer(data, name, kind, alignment=size)
            resources[id(tensor)] = blob, tensor  # which keeps its id
        element = fx.TORCH_DTYPE_TO_MLIR_TYPE_ASM[tensor.dtype]
        result = ir.Type.parse(f"!torch.vtensor<{list(tensor.shape)},{element}>")
        value = {"value": resources[id(tensor)][0]}
        return ir.Operation.create("torch.vtensor.literal", [result], attributes=value).result

    hooks = fx.FxImporterHooks()
    hooks.resolve_literal = weights
    importer = fx.FxImporter(context=torch_context(), hooks=hooks)
    importer.import_stateless_graph(graph, func_name="main")
    return importer.module


@contextmanager
def _blaming(problem: str, caller: Position) -> Iterator[None]:
    """PyTorch and torch-mlir raise errors of many classes. The original stays as the cause."""
    from tosa_py.frontends.pytorch.source import users_line

    try:
        yield
    except (TosaPyError, MemoryError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        position = users_line(Position(each.filename, each.lineno or 0) for each in frames)
        raise TosaPyError(f"{problem}: {first_line(error)}", position or caller) from error
