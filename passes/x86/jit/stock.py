"""MLIR's own lowering, for the ops that have no kernel."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.attributes import enum_attr, scalar_attr
from tosa_py.ir.bindings import package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array, constant_shape
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics
from tosa_py.ir.graph import blocks, operands, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import arguments
from tosa_py.ir.types import element_of, integer_range, is_tensor, static_shape_of
from tosa_py.passes.x86.jit.booleans import widen_booleans
from tosa_py.passes.x86.tensors import dims

_TO_LINALG = """
  func.func(tosa-optional-decompositions, tosa-to-scf, tosa-to-linalg-named, tosa-to-linalg),
  tosa-to-arith{include-apply-rescale}, tosa-to-tensor, convert-elementwise-to-linalg,
  canonicalize"""
_TO_BUFFERS = """
  linalg-fuse-elementwise-ops, cse, eliminate-empty-tensors, empty-tensor-to-alloc-tensor,
  one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops
                     function-boundary-type-conversion=identity-layout-map},
  canonicalize,
  buffer-deallocation-pipeline, convert-bufferization-to-memref"""
_TO_LLVM = """
  expand-strided-metadata, lower-affine, convert-vector-to-llvm,
  convert-scf-to-cf, arith-expand, convert-math-to-llvm, convert-math-to-libm,
  convert-vector-to-llvm, convert-func-to-llvm{use-bare-ptr-memref-call-conv}, convert-to-llvm,
  reconcile-unrealized-casts"""


# It needs a runtime library for the small floats, and fails on much of TOSA's control flow.
_ELEMENTS = frozenset({"i1", "i8", "i16", "i32", "i48", "i64", "f16", "f32", "f64", "index"})
_OPS_BEYOND = ("tosa.cond_if", "tosa.while_loop", "tosa.variable")


def can_lower(function: Op) -> bool:
    values = arguments(function)
    for op in walk(function):
        if op.name.startswith(_OPS_BEYOND):
            return False
        # Its decomposition pads the weights with the type of the data.
        if (
            op.name == "tosa.transpose_conv2d"
            and len({element_of(x) for x in operands(op)[:2]}) > 1
        ):
            return False
        values += results(op)
    return all(element_of(each) in _ELEMENTS for each in values if is_tensor(each))


def _run(module: Op, pipeline: str) -> None:
    managers = submodule(package_of(module), "passmanager")
    text = f"builtin.module({' '.join(pipeline.split())})"
    with mlir_diagnostics(module.context):
        managers.PassManager.parse(text, module.context).run(module)


def lower_to_buffers(module: Op) -> None:
    for op in walk(module):
        if op.name in ("tosa.gather", "tosa.scatter"):
            _keep_indices_inside(op)
        elif op.name == "tosa.resize" and (static_shape_of(op.operands[0]) or ())[1:3] == (1, 1):
            _repeat_pixel(op)
        elif op.name == "tosa.const":
            _inline_resource(op)
    _run(module, _TO_LINALG)
    for op in walk(module):
        if op.name.startswith("tosa.") and op.name != "tosa.const_shape":
            types = ", ".join(str(each.type) for each in results(op))
            raise error_at(op, f"MLIR cannot lower this {op.name} to {types or 'loops'}")
        if op.name == "arith.divsi" and integer_range(str(op.result.type)):
            _keep_from_trapping(op)
    _declare_intrinsics(module)
    _run(module, _TO_BUFFERS)
    # A strided memref.copy calls into a runner library that the bindings' wheel lacks.
    linalg = submodule(package_of(module), "dialects.linalg")
    for op in [op for op in walk(module) if op.name == "memref.copy"]:
        if any("strided" in str(op.operands[index].type) for index in (0, 1)):
            with module.context, op.location, Builder(op).ir.InsertionPoint(op):
                linalg.copy(op.operands[0], outs=[op.operands[1]])
            op.erase()
    _run(module, "convert-linalg-to-loops")
    widen_booleans(module)


def lower_to_llvm(module: Op) -> None:
    _run(module, _TO_LLVM)


def _declare_intrinsics(module: Op) -> None:
    """Deallocation refuses an op of unknown effects, unless it is a call."""
    declared = set()
    for op in [op for op in walk(module) if op.name == "llvm.call_intrinsic"]:
        builder, name = Builder(op), scalar_attr(op, "intrin")
        types = [[each.type for each in values] for values in (operands(op), results(op))]
        if name not in declared:
            declared.add(name)
            type_ = builder.ir.FunctionType.get(*types, op.context)
            fields = {"sym_name": name, "sym_visibility": "private", "function_type": type_}
            Builder(blocks(module)[0], op.location).create("func.func", [], [], fields, regions=1)
        callee = builder.ir.FlatSymbolRefAttr.get(name, op.context)
        op.result.replace_all_uses_with(
            builder.op("func.call", operands(op), *types[1], callee=callee)
        )
        op.erase()


def _keep_indices_inside(op: Op) -> None:
    """TOSA leaves open what a wrong index gives. It must not be a crash."""
    builder, indices, shape = Builder(op), op.operands[1], static_shape_of(op.operands[0])
    if shape is not None:
        for name, limit in (("tosa.maximum", 0), ("tosa.minimum", shape[1] - 1)):
            bound = builder.constant(np.full((1, 1), limit), element_of(indices))
            indices = builder.elementwise(name, indices, bound)
        op.operands[1] = indices


def _repeat_pixel(resize: Op) -> None:
    """MLIR crashes on some resizes of a single pixel."""
    builder, element = Builder(resize), element_of(resize.result)
    pixel, scale = builder.cast(resize.operands[0], element), constant_shape(resize.operands[1])
    if scale and integer_range(element) and enum_attr(resize, "mode") == "BILINEAR":
        factor = builder.constant(np.full(dims(pixel), scale[0] * scale[2]), element)
        pixel = builder.elementwise("tosa.mul", pixel, factor)
    repeats = builder.shape([1, *dims(resize.result)[1:3], 1])
    resize.result.replace_all_uses_with(
        builder.op("tosa.tile", [pixel, repeats], resize.result.type)
    )
    resize.erase()


def _keep_from_trapping(division: Op) -> None:
    """x86 traps on x / 0 and on the least integer / -1, which TOSA leaves open. Both give x."""
    builder, (x, divisor) = Builder(division), operands(division)

    def equals(value: Value, number: int) -> Value:
        constant = builder.op("arith.constant", [], x.type, value=builder.number(number, x.type))
        equal = builder.number(0, "i64")
        return builder.op("arith.cmpi", [value, constant], builder.type("i1"), predicate=equal)

    least, _ = integer_range(element_of(x)) or (0, 0)
    overflows = builder.op(
        "arith.andi", [equals(x, least), equals(divisor, -1)], builder.type("i1")
    )
    traps = builder.op("arith.ori", [overflows, equals(divisor, 0)], overflows.type)
    one = builder.op("arith.constant", [], x.type, value=builder.number(1, x.type))
    division.operands[1] = builder.op("arith.select", [traps, one, divisor], x.type)


def _inline_resource(op: Op) -> None:
    """The lowering reads zero points and the like only from `dense` attributes."""
    numbers = constant_array(op.result)
    if numbers is None:
        raise error_at(op, "this constant has no data")
    if not hasattr(op.attributes["values"], "is_splat"):
        op.result.replace_all_uses_with(Builder(op).constant(numbers, element_of(op.result)))
        op.erase()
