"""MLIR's own lowering, for the ops that have no kernel."""

from __future__ import annotations

import numpy as np

from tosa_py.ir.bindings import package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics
from tosa_py.ir.graph import operands, results, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, integer_range, static_shape_of

_TO_LINALG = """
  func.func(tosa-optional-decompositions, tosa-to-scf, tosa-to-linalg-named, tosa-to-linalg),
  tosa-to-arith{include-apply-rescale}, tosa-to-tensor, canonicalize"""
_TO_BUFFERS = """
  linalg-fuse-elementwise-ops, cse, empty-tensor-to-alloc-tensor,
  one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops
                     function-boundary-type-conversion=identity-layout-map},
  canonicalize,
  buffer-results-to-out-params{hoist-static-allocs modify-public-functions},
  buffer-deallocation-pipeline, convert-bufferization-to-memref"""
_TO_LLVM = """
  convert-linalg-to-loops, expand-strided-metadata, lower-affine, convert-vector-to-llvm,
  convert-scf-to-cf, arith-expand{include-bf16}, convert-math-to-llvm, convert-math-to-libm,
  convert-vector-to-llvm, convert-func-to-llvm{use-bare-ptr-memref-call-conv}, convert-to-llvm,
  reconcile-unrealized-casts"""


def _run(module: Op, pipeline: str) -> None:
    managers = submodule(package_of(module), "passmanager")
    text = f"builtin.module({' '.join(pipeline.split())})"
    with mlir_diagnostics(module.context):
        managers.PassManager.parse(text, module.context).run(module)


def lower_to_buffers(module: Op) -> None:
    """Each function then takes its results as its last arguments."""
    for op in walk(module):
        if op.name in ("tosa.gather", "tosa.scatter"):
            _keep_indices_inside(op)
        elif op.name == "tosa.const":
            _inline_resource(op)
    _run(module, _TO_LINALG)
    for op in walk(module):
        if op.name.startswith("tosa.") and op.name != "tosa.const_shape":
            types = ", ".join(str(each.type) for each in results(op))
            raise error_at(op, f"MLIR cannot lower this {op.name} to {types or 'loops'}")
        if op.name == "arith.divsi" and integer_range(str(op.result.type)):
            _keep_from_trapping(op)
    _run(module, _TO_BUFFERS)
    # A strided memref.copy calls into a runner library that the bindings' wheel lacks.
    linalg = submodule(package_of(module), "dialects.linalg")
    for op in [op for op in walk(module) if op.name == "memref.copy"]:
        if any("strided" in str(op.operands[index].type) for index in (0, 1)):
            with module.context, op.location, Builder(op).ir.InsertionPoint(op):
                linalg.copy(op.operands[0], outs=[op.operands[1]])
            op.erase()


def lower_to_llvm(module: Op) -> None:
    _run(module, _TO_LLVM)


def _keep_indices_inside(op: Op) -> None:
    """TOSA leaves open what a wrong index gives. It must not be a crash."""
    builder, indices, shape = Builder(op), op.operands[1], static_shape_of(op.operands[0])
    if shape is not None:
        for name, limit in (("tosa.maximum", 0), ("tosa.minimum", shape[1] - 1)):
            bound = builder.constant(np.full((1, 1), limit), element_of(indices))
            indices = builder.elementwise(name, indices, bound)
        op.operands[1] = indices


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
