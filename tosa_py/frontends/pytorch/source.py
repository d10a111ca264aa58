"""A PyTorch model as the import check sees it.

Results come from the model itself, so that a fault of the export shows too. The nodes are those of
the exported program, before any decomposition.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_unflatten

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.check.closeness import difference
from tosa_py.frontends.pytorch.arrays import tensors_in, to_numpy, to_torch
from tosa_py.frontends.pytorch.state import preserved
from tosa_py.frontends.pytorch.tracing import Tracer, kind_of
from tosa_py.frontends.source import Rejected, SourceNode, Traced, node_place
from tosa_py.io.processes import first_line
from tosa_py.ir.constants import Array

_FRAME = re.compile(r'File "([^"]+)", line (\d+),')
_TOOLS = re.compile(
    r"-packages/torch(ao|_mlir)?/|/tosa_py/frontends/|/lib/python[\d.]+/\w+\.py$|^<eval_with_key>"
)


def users_line(frames: Iterable[Position]) -> Position | None:
    """The innermost frame that belongs to the model, and not to the tools that run it."""
    own = [each for each in frames if not _TOOLS.search(each.file)]
    return own[-1] if own else None


def line_of(node: Node) -> Position | None:
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    return users_line(Position(file, int(line)) for file, line in frames)


class TorchSource:
    framework = "PyTorch"

    def __init__(self, model: torch.nn.Module, program: ExportedProgram, caller: Position) -> None:
        self._model, self._program, self.position = model, program, caller
        graphs = (x.graph for x in program.graph_module.modules() if isinstance(x, GraphModule))
        calls = [node for graph in graphs for node in graph.nodes if node.op == "call_function"]
        self._indices = {node: index for index, node in enumerate(calls)}
        self.nodes: Sequence[SourceNode] = [
            SourceNode(kind_of(node), line_of(node) or caller) for node in calls
        ]
        given = tensors_in(program.example_inputs)
        has_data = given and all(type(x) is Tensor and not x.is_meta for x in given)
        self.examples: Sequence[Array] | None = list(map(to_numpy, given)) if has_data else None
        #: For each argument that the model writes to, whether that makes a further result.
        self.written: Mapping[int, bool] = {}

    @contextmanager
    def located_by_index(self) -> Iterator[None]:
        """What is traced from a node inherits its stack trace."""
        before = {node: node.meta for node in self._indices}
        try:
            for node, index in self._indices.items():
                place = node_place(index)
                node.meta = {**node.meta, "stack_trace": f'File "{place.file}", line {place.line},'}
            yield
        finally:
            for node, meta in before.items():
                node.meta = meta

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        with _running(), preserved(self._model) as state:
            results = self._call(inputs)
            again = self._call(inputs) if state.has_changed() else results
        if any(difference(*pair, self.framework) for pair in zip(results, again, strict=True)):
            raise TosaPyError(
                "the model keeps state in an attribute, since a second call gives other results; "
                "make that state an input and an output",
                self.position,
            )
        return results

    def _call(self, inputs: Sequence[Array]) -> list[Array]:
        tensors = list(map(to_torch, inputs))
        leaves = [value for kind, value in self._arguments(tensors) if kind == InputKind.USER_INPUT]
        arguments, keywords = tree_unflatten(leaves, self._program.call_spec.in_spec)
        results = list(map(to_numpy, tensors_in(self._model(*arguments, **keywords))))
        for index, (before, after) in enumerate(zip(inputs, map(to_numpy, tensors), strict=True)):
            if self.written.get(index, before.tobytes() != after.tobytes()):
                results.append(after)
        return results

    def _arguments(self, tensors: Sequence[Tensor]) -> Iterator[tuple[InputKind, Any]]:
        """Those of the program's graph: state, flags, and `tensors`."""
        program, given = self._program, iter(tensors)
        stored = {**program.state_dict, **program.constants}
        placeholders = program.graph.find_nodes(op="placeholder")
        for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
            if spec.kind != InputKind.USER_INPUT:
                yield spec.kind, stored[spec.target]
            elif isinstance(node.meta["val"], Tensor):
                yield spec.kind, next(given)
            else:
                yield spec.kind, getattr(spec.arg, "value", node.meta["val"])

    def trace(self, inputs: Sequence[Array]) -> dict[int, list[Traced]]:
        arguments = [
            value.clone() if isinstance(value, Tensor) and kind != InputKind.PARAMETER else value
            for kind, value in self._arguments(list(map(to_torch, inputs)))
        ]
        found: dict[Node, list[Traced]] = {}
        with _running():
            Tracer(self._program.graph_module, found).run(*arguments, enable_io_processing=False)
        return {self._indices[node]: results for node, results in found.items()}


@contextmanager
def _running() -> Iterator[None]:
    """The fast path of attention, which an export does not take, zeroes the padded positions."""
    is_fast = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            yield
    except (Rejected, MemoryError):
        raise
    except Exception as error:  # The model may raise anything.
        raise Rejected(first_line(error)) from error
    finally:
        torch.backends.mha.set_fastpath_enabled(is_fast)
