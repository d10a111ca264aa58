"""Run Arm's converter, in a process of its own since it aborts on some inputs."""

from __future__ import annotations

import bisect
import copy
import os
import re
import sys
import tempfile
from typing import Any

import flatbuffers

from tosa_py.errors import TosaPyError
from tosa_py.frontends.source import ModelError, node_place
from tosa_py.frontends.tflite.model import Model
from tosa_py.frontends.tflite.repairs import repair
from tosa_py.io.processes import first_line, run_program
from tosa_py.io.reading import read_module
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.graph import functions, walk
from tosa_py.ir.handles import Module, Op

_CONVERTER = (sys.executable, "-P", "-m", "tosa_converter_for_tflite.cli")
_ERROR = re.compile(r"\berror: (.*)")
_TENSOR = re.compile(r'"(\d+)"\(')


class _Refused(Exception):
    """With the converter's reason."""


def converted(model: Model, root: Any) -> Module:
    """`root` is the frozen model. Each op is located at its node's index."""
    makers = {str(x): index for index, node in enumerate(model.nodes) for x in node.outputs}
    try:
        module = _convert(root)
    except _Refused as refusal:
        if (found := _first_refused(root)) is None:
            raise ModelError(f"Arm's converter cannot lower this model ({refusal})") from None
        node = model.nodes[makers[str(found[0])]]
        elements = dict.fromkeys(model.element(each) for each in node.inputs[:1])
        raise ModelError(
            f"Arm's converter cannot lower this {' of '.join([node.kind, *elements])} to TOSA "
            f"({found[1]}); export the model with other ops",
            node.name,
        ) from None
    _locate(module.operation, makers)
    repair(functions(module.operation)[0], model)
    return module


def _convert(root: Any) -> Module:
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), b"TFL3")
    with tempfile.TemporaryDirectory() as folder:
        source, result = (os.path.join(folder, x) for x in ("model.tflite", "model.mlirbc"))
        with open(source, "wb") as file:
            size = file.write(builder.Output())
        command = [*_CONVERTER, source, "--bytecode", "--emit-debug-info", "-o", result]
        outcome = run_program(command, timeout=120 + (size >> 18))
        if outcome.status is None:
            raise ModelError("Arm's converter did not finish with this model")
        if outcome.status:
            error = _ERROR.search(outcome.errors)
            otherwise = "it crashed" if outcome.has_crashed else "it gives no reason"
            raise _Refused(first_line(error[1]) if error else otherwise)
        try:
            return read_module(result, new_context())
        except TosaPyError:
            raise _Refused("what it writes is not valid TOSA") from None


def _first_refused(root: Any) -> tuple[int, _Refused] | None:
    """A result of the first operator at fault, by bisection, since the converter seldom says."""
    part, graph = copy.copy(root), copy.copy(root.subgraphs[0])
    part.subgraphs, operators = [graph], graph.operators
    refusals = {}

    def is_refused(last: int) -> bool:
        graph.operators = operators[: last + 1]
        graph.outputs = [tensor for each in graph.operators for tensor in each.outputs]
        try:
            _convert(part)
        except _Refused as reason:
            refusals[last] = reason
        return last in refusals

    first = bisect.bisect_left(range(len(operators)), True, key=is_refused)
    return (operators[first].outputs[0], refusals[first]) if first in refusals else None


def _node_at(location: str, makers: dict[str, int]) -> int | None:
    """Of the nodes that were fused into an op, the last gives its result."""
    return max((makers[x] for x in _TENSOR.findall(location) if x in makers), default=None)


def _locate(module: Op, makers: dict[str, int]) -> None:
    """Also drops the converter's own attributes, which hold the indices for names."""
    location, context = ir_of(module).Location, module.context
    for op in walk(module):
        index = _node_at(str(op.location), makers)
        op.location = (
            location.unknown(context)
            if index is None
            else location.file(*node_place(index), context=context)
        )
    for op in (module, *functions(module)):
        for name in [each for each in op.attributes if each.startswith(("tf.", "tfl."))]:
            del op.attributes[name]
