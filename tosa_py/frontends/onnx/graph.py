"""Make an ONNX model one that torch-mlir lowers, and lowers rightly."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import onnx
import onnx.version_converter
import onnx_ir
from google.protobuf.message import DecodeError
from onnx_ir.passes import common
from onnxscript import optimizer

from tosa_py.errors import TosaPyError
from tosa_py.formats.advice import OTHER_WAYS_IN
from tosa_py.frontends.lowering import first_line
from tosa_py.frontends.onnx import quantization
from tosa_py.frontends.onnx.decompositions import DECOMPOSITIONS
from tosa_py.frontends.onnx.editing import Editor, ModelError
from tosa_py.frontends.onnx.recurrence import RECURRENCES

# torch-mlir knows many ops only in their later forms.
_LEAST_OPSET = 17
_MOST_FILLED = 1 << 16
_STANDARD = ("", "ai.onnx")


def loaded(model: Any) -> onnx.ModelProto:
    """A copy of a model, or a file's, with its external data."""
    if isinstance(model, onnx.ModelProto):
        copy = onnx.ModelProto()
        copy.CopyFrom(model)
        return copy
    if not isinstance(model, str | os.PathLike):
        raise TosaPyError(f"from_onnx takes a path or a ModelProto, not a {type(model).__name__}")
    try:
        read = onnx.load(model, format="protobuf", load_external_data=False)
    except OSError as error:
        raise TosaPyError(f"cannot open input file '{model}': {error.strerror}") from error
    except DecodeError:
        raise ModelError(
            f"this is not an ONNX model, or it is cut short; {OTHER_WAYS_IN}"
        ) from None
    try:
        onnx.load_external_data_for_model(read, os.path.dirname(os.path.abspath(model)))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"cannot read the model's external data: {first_line(error)}") from None
    return read


def prepared(model: onnx.ModelProto, dims: Mapping[str, int]) -> onnx.ModelProto:
    if not model.graph.output:
        raise ModelError("this is not an ONNX model, or it has no outputs")
    for index, node in enumerate(model.graph.node):
        node.name = node.name or f"{node.op_type} {index}"
        node.domain = "" if node.domain in _STANDARD else node.domain
    _fix_sizes(model, dims)
    if _is_flat(model):
        Editor(model.graph).apply(quantization.OPERATORS)
    model = _folded(_upgraded(model))
    _refuse_the_impossible(model)
    for rules in (DECOMPOSITIONS | RECURRENCES, quantization.pairs()):
        Editor(model.graph).apply(rules)
        model = _inferred(model)
    quantization.refuse_unsigned_arithmetic(model.graph)
    return model


def _is_flat(model: onnx.ModelProto) -> bool:
    return not any(x.HasField("g") for node in model.graph.node for x in node.attribute)


def _fix_sizes(model: onnx.ModelProto, dims: Mapping[str, int]) -> None:
    graph = model.graph
    # Before IR version 4, each weight had to be listed as an input too.
    weights = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    del graph.input[:]
    graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    open_dims: dict[str, list[Any]] = {}
    for each in graph.input:
        if not each.type.tensor_type.HasField("shape"):
            raise ModelError(f"input '{each.name}' is not a tensor of known rank")
        for axis, dim in enumerate(each.type.tensor_type.shape.dim):
            if dim.dim_value <= 0:
                open_dims.setdefault(dim.dim_param or f"{each.name}:{axis}", []).append(dim)
    for name, size in dims.items():
        if name not in open_dims:
            known = (
                f"they have {', '.join(open_dims)}" if open_dims else "their sizes are all fixed"
            )
            raise ModelError(f"the inputs have no dimension named '{name}'; {known}")
        if not isinstance(size, Integral) or not 0 < size < 2**31:
            raise ModelError(f"the size of '{name}' must be from 1 to {2**31 - 1}, not {size!r}")
        for dim in open_dims.pop(name):
            dim.dim_value = int(size)
    if open_dims:
        flags = " ".join(f"--dim {name}=SIZE" for name in open_dims)
        raise ModelError(f"TOSA needs fixed sizes; give them with {flags}, or `dims` in Python")
    # What the file says of other shapes may be stale, or name the dimensions still.
    del graph.value_info[:]
    for each in graph.output:
        each.type.tensor_type.ClearField("shape")


def _upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    version = max((x.version for x in model.opset_import if x.domain in _STANDARD), default=0)
    if version >= _LEAST_OPSET:
        return model
    try:
        return onnx.version_converter.convert_version(model, _LEAST_OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise ModelError(
            f"ONNX cannot upgrade this model from opset {version} ({first_line(error)}); export "
            f"it again with opset {_LEAST_OPSET} or later"
        ) from None


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the sizes fixed, all that the model computes from shapes is constant."""
    graph = onnx_ir.from_proto(model)
    common.InlinePass()(graph)
    common.TopologicalSortPass()(graph)
    optimizer.fold_constants(graph, onnx_shape_inference=True, should_fold=_is_small_fill)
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
            problem = f"torch-mlir cannot lower {kind}; export the model without control flow"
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
