"""`from_tflite`: give a TensorFlow Lite model fixed shapes, and hand it to Arm's converter."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from tosa_py.errors import TosaPyError
from tosa_py.frontends.check.checking import check_import
from tosa_py.frontends.lowering import require
from tosa_py.frontends.shapes import Shapes
from tosa_py.frontends.source import ModelError, place, relocate
from tosa_py.ir import signature
from tosa_py.ir.attributes import make_attribute
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Module, Op
from tosa_py.passes.legalize.storage_types import use_storage_types
from tosa_py.pipeline.report import Report

if TYPE_CHECKING:
    from tosa_py.frontends.tflite.model import Model


def from_tflite(model: Any, *, shapes: Shapes | None = None, check: bool = True) -> Module:
    """A TensorFlow Lite model as a TOSA module with one function, `main`.

    `model` is a path or the file's bytes. `shapes` gives shapes to inputs, by index or by name, as
    in `{0: (1, 96, 96, 3)}`; without one, an open batch gets the size that the file stores.

    Arguments and results keep their names, scales and zero points, as `tosa_py.*` attributes. Each
    op is located at the name of its node's result. With `check`, the model runs on LiteRT and the
    module on the same seeded inputs, and a difference is an error.
    """
    require("tflite", "tosa_converter_for_tflite", "ai_edge_litert")
    from tosa_py.frontends.tflite.converting import converted
    from tosa_py.frontends.tflite.freezing import frozen, input_shapes
    from tosa_py.frontends.tflite.model import read_model
    from tosa_py.frontends.tflite.runtime import Runtime
    from tosa_py.frontends.tflite.source import TfliteSource

    is_path = isinstance(model, str | os.PathLike)
    name = os.fsencode(model).decode(errors="replace") if is_path else "<tflite>"
    try:
        original = read_model(model)
        sizes = input_shapes(original, shapes)
        runtime = Runtime(original, sizes)
        module = converted(original, frozen(original, sizes, runtime))
    except ModelError as error:
        raise TosaPyError(str(error), place(name, error.node)) from None
    use_storage_types(module.operation, Report("from_tflite"))
    _describe(functions(module.operation)[0], original)
    source = TfliteSource(original, runtime, name)
    if check:
        check_import(module.operation, source)
    relocate(module.operation, source)
    return module


def _describe(function: Op, model: Model) -> None:
    build = Builder(function)
    sides: dict[signature.Side, list[int]] = {"arg_attrs": model.inputs, "res_attrs": model.outputs}
    for side, tensors in sides.items():
        marks = signature.signature_attributes(function, side)
        for each, tensor in zip(marks, tensors, strict=True):
            each[signature.NAME] = make_attribute(model.names[tensor], function.context)
            if grid := model.grid(tensor):
                each[signature.SCALE] = build.number(grid[0], "f64")
                each[signature.ZERO_POINT] = build.number(grid[1], "i64")
        signature.set_signature_attributes(function, side, marks)
