"""MLIR's own lowering, for the ops that have no kernel."""

from __future__ import annotations

from typing import Any

from tosa_py.analysis.constants import Constants
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.bindings import ir_of, package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics
from tosa_py.ir.graph import functions, operands, replace_op, results, uses, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.outlining import builder_in, call, declare_function
from tosa_py.ir.signature import arguments, symbol_name
from tosa_py.ir.types import element_of, is_float, is_tensor
from tosa_py.passes.cpu.code import Buffer
from tosa_py.runtime.allocations import lift_allocations
from tosa_py.runtime.booleans import widen_booleans
from tosa_py.runtime.repairs import repair_linalg, repair_tosa

# The decompositions break a padded 1 × 1 depthwise_conv2d, so that is lowered before them.
_TO_LINALG = """
  func.func(tosa-to-linalg-named, tosa-optional-decompositions, tosa-to-scf,
            tosa-to-linalg-named, tosa-to-linalg),
  tosa-to-arith{include-apply-rescale}, tosa-to-tensor, convert-elementwise-to-linalg"""
_TO_BUFFERS = """
  empty-tensor-to-alloc-tensor,
  one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops
                     function-boundary-type-conversion=identity-layout-map},
  canonicalize"""
_TO_LLVM = """
  expand-strided-metadata, lower-affine, convert-vector-to-llvm,
  convert-scf-to-cf, arith-expand, convert-math-to-llvm, convert-math-to-libm,
  convert-vector-to-llvm, convert-func-to-llvm{use-bare-ptr-memref-call-conv}, convert-to-llvm,
  reconcile-unrealized-casts"""


# It needs a runtime library for the small floats, and fails on much of TOSA's control flow.
_ELEMENTS = frozenset({"i1", "i8", "i16", "i32", "i48", "i64", "f16", "f32", "f64", "index"})
_OPS_BEYOND = ("tosa.cond_if", "tosa.while_loop", "tosa.variable")
# Their last two operands are zero points, which it takes only as constants.
_WITH_ZERO_POINTS = ("conv2d", "conv3d", "tosa.matmul", "tosa.avg_pool2d")


def can_lower(function: Op) -> bool:
    values, constants = arguments(function), Constants()
    for op in walk(function):
        if op.name.startswith(_OPS_BEYOND):
            return False
        zero_points = operands(op)[-2:] if op.name.endswith(_WITH_ZERO_POINTS) else []
        if any(constants.array(each) is None for each in zero_points):
            return False
        # Its decomposition pads the weights with the type of the data.
        if (
            op.name == "tosa.transpose_conv2d"
            and len({element_of(x) for x in operands(op)[:2]}) > 1
        ):
            return False
        # Only the kernels define these for NaN and for long shifts, and they have no i48.
        is_partial = op.name.endswith("_shift") or (
            op.name == "tosa.cast" and is_float(element_of(op.operands[0]))
        )
        if is_partial and element_of(op.result) == "i48":
            return False
        values += results(op)
    return all(element_of(each) in _ELEMENTS for each in values if is_tensor(each))


def _run(module: Op, pipeline: str) -> None:
    managers = submodule(package_of(module), "passmanager")
    text = f"builtin.module({' '.join(pipeline.split())})"
    with mlir_diagnostics(module.context):
        managers.PassManager.parse(text, module.context).run(module)


def lower_to_buffers(module: Op) -> dict[str, list[Buffer]]:
    """By each function's name, the buffers that it now takes after its own arguments."""
    repair_tosa(module)
    _run(module, _TO_LINALG)
    repair_linalg(module)
    _run(module, "canonicalize")
    for op in walk(module):
        if op.name.startswith("tosa.") and op.name != "tosa.const_shape":
            types = ", ".join(str(each.type) for each in results(op))
            raise error_at(op, f"MLIR cannot lower this {op.name} to {types or 'loops'}")
    _declare_intrinsics(module)
    _run(module, "linalg-fuse-elementwise-ops, cse")
    _read_tensors_late(module)
    _run(module, _TO_BUFFERS)
    added = {symbol_name(each): lift_allocations(each) for each in functions(module)}
    _run(module, "buffer-deallocation-pipeline, convert-bufferization-to-memref")
    # A strided memref.copy calls into a runner library that the bindings' wheel lacks.
    linalg = submodule(package_of(module), "dialects.linalg")
    for op in [op for op in walk(module) if op.name == "memref.copy"]:
        if any("strided" in str(op.operands[index].type) for index in (0, 1)):
            with module.context, op.location, Builder(op).ir.InsertionPoint(op):
                linalg.copy(op.operands[0], outs=[op.operands[1]])
            op.erase()
    _run(module, "convert-linalg-to-loops")
    widen_booleans(module)
    return added


def lower_to_llvm(module: Op) -> None:
    _run(module, _TO_LLVM)


def _read_tensors_late(module: Op) -> None:
    """Bufferization takes `to_buffer` for the last read, and may overwrite the tensor after it."""
    for op in walk(module):
        if op.name != "bufferization.to_buffer" or "read_only" not in op.attributes:
            continue
        copies: dict[Op, Value] = {}
        replacements = []
        for user, index in uses(op.result):
            loop: Any = user
            while loop.parent != op.parent:
                loop = loop.parent
            if loop not in copies:
                copies[loop] = op.clone(ir_of(op).InsertionPoint(loop)).operation.result
            replacements.append((user, index, copies[loop]))
        # Only now, since an op's hash changes with its operands.
        for user, index, copy in replacements:
            user.operands[index] = copy


def _declare_intrinsics(module: Op) -> None:
    """Deallocation refuses an op of unknown effects, unless it is a call."""
    declared = set()
    for op in [op for op in walk(module) if op.name == "llvm.call_intrinsic"]:
        builder, name = Builder(op), scalar_attr(op, "intrin")
        types = [[each.type for each in values] for values in (operands(op), results(op))]
        if name not in declared:
            declared.add(name)
            declare_function(builder_in(module), name, *types)
        replace_op(op, *results(call(builder, name, operands(op), types[1])))
