"""Read an ONNX model into one flat graph that holds all its data and names each node."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir
from google.protobuf.message import DecodeError, Message
from onnx import external_data_helper, numpy_helper
from onnx_ir.passes import common

from tosa_py.errors import TosaPyError
from tosa_py.frontends.onnx.upgrading import with_standard_quantizers
from tosa_py.frontends.source import ModelError
from tosa_py.io.advice import OTHER_WAYS_IN
from tosa_py.io.processes import first_line


def loaded(model: Any) -> onnx.ModelProto:
    """A copy of a model, or a file's. Nothing that reads it later has a file to open."""
    if isinstance(model, onnx.ModelProto):
        read, folder = onnx.ModelProto(), None
        read.CopyFrom(model)
    elif isinstance(model, str | os.PathLike):
        read, folder = _parsed(model), Path(os.path.abspath(model)).parent
    else:
        raise TosaPyError(f"from_onnx takes a path or a ModelProto, not a {type(model).__name__}")
    for tensor in _tensors(read):
        if external_data_helper.uses_external_data(tensor):
            _load_data(tensor, folder)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    if not read.graph.output:
        raise ModelError("this is not an ONNX model, or it has no outputs")
    for each in (*read.opset_import, *read.graph.node):
        each.domain = "" if each.domain == "ai.onnx" else each.domain
    _densify(read.graph)
    read = with_standard_quantizers(read)
    _name_nodes(read.graph)
    return _flattened(read)


def _parsed(path: str | os.PathLike[str]) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise TosaPyError(f"cannot open input file '{path}': {error.strerror}") from error
    except DecodeError:
        raise ModelError(
            f"this is not an ONNX model, or it is cut short; {OTHER_WAYS_IN}"
        ) from None


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """By reflection, since ONNX's own walk misses sparse tensors and default attributes."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for each in [value] if isinstance(value, Message) else value:
                yield from _tensors(each)


def _load_data(tensor: onnx.TensorProto, folder: Path | None) -> None:
    if folder is None:
        raise ModelError(
            f"tensor '{tensor.name}' has external data, but a ModelProto has no folder to read it "
            "from; pass the model's path, or load the model with its data"
        )
    try:
        location = external_data_helper.ExternalDataInfo(tensor).location
        if not (folder / location).resolve().is_relative_to(folder.resolve()):
            raise ModelError(
                f"the external data of tensor '{tensor.name}' is at '{location}', which lies "
                "outside the model's folder; save the model with its data beside it"
            )
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"cannot read the model's external data: {first_line(error)}") from None


def _densify(graph: onnx.GraphProto) -> None:
    def dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
        values, indices = map(numpy_helper.to_array, (sparse.values, sparse.indices))
        array = np.zeros(tuple(sparse.dims), values.dtype)
        places = np.ravel_multi_index(indices.T, array.shape) if indices.ndim > 1 else indices
        array.flat[places] = values
        return numpy_helper.from_array(array, sparse.values.name)

    graph.initializer.extend(map(dense, graph.sparse_initializer))
    del graph.sparse_initializer[:]
    for attribute in (each for node in graph.node for each in node.attribute):
        if attribute.name == "sparse_value":
            attribute.CopyFrom(onnx.helper.make_attribute("value", dense(attribute.sparse_tensor)))


def _name_nodes(graph: onnx.GraphProto) -> None:
    taken: set[str] = set()
    for index, node in enumerate(graph.node):
        while not node.name or node.name in taken:
            node.name = f"{node.name or node.op_type} {index}"
        taken.add(node.name)


def _flattened(model: onnx.ModelProto) -> onnx.ModelProto:
    """With its functions inlined, and its nodes in an order in which they can run."""
    # Before IR version 4, each weight had to be listed as an input too.
    weights = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    editable = onnx_ir.from_proto(model)
    common.InlinePass()(editable)
    common.TopologicalSortPass()(editable)
    flat = onnx_ir.to_proto(editable)
    _name_nodes(flat.graph)
    return flat
