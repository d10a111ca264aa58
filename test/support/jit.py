"""Run a module through MLIR's own lowering to LLVM and its JIT, which also takes `linalg` ops."""

import ctypes

import numpy as np
from mlir import ir
from mlir.dialects import linalg
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from mlir.runtime import (
    as_ctype,
    get_ranked_memref_descriptor,
    make_nd_memref_descriptor,
    ranked_memref_to_numpy,
)

from support.inspecting import dtype_of, element_of, exit_of, functions, symbol_name, walk

# The wheel's LLVM aborts on a buffer of i1, and fusion keeps comparisons out of buffers.
_TO_BUFFERS = """builtin.module(
  func.func(tosa-to-linalg-named, tosa-to-linalg),
  tosa-to-arith{include-apply-rescale}, tosa-to-tensor, canonicalize, linalg-fuse-elementwise-ops,
  one-shot-bufferize{bufferize-function-boundaries
                     function-boundary-type-conversion=identity-layout-map})"""
_TO_LLVM = """builtin.module(
  convert-linalg-to-loops, expand-strided-metadata, lower-affine, convert-scf-to-cf,
  convert-math-to-llvm, convert-to-llvm, reconcile-unrealized-casts)"""


def compiled(module):
    """The module's first function, which has one result, as a function on arrays."""
    with ir.Context(), ir.Location.unknown():
        copy = ir.Module.parse(module.operation.get_asm(binary=True))
        function = functions(copy.operation)[0]
        function.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        name, (result,) = symbol_name(function), exit_of(function).operands
        rank, dtype = result.type.rank, dtype_of(element_of(result))
        PassManager.parse(" ".join(_TO_BUFFERS.split())).run(copy.operation)
        # A strided memref.copy calls into a runner library that the bindings' wheel lacks.
        for op in [op for op in walk(copy.operation) if op.name == "memref.copy"]:
            with ir.InsertionPoint(op):
                linalg.copy(op.operands[0], outs=[op.operands[1]])
            op.erase()
        PassManager.parse(" ".join(_TO_LLVM.split())).run(copy.operation)
        engine = ExecutionEngine(copy, opt_level=2)

    def call(*inputs):
        arrays = [np.array(array, order="C") for array in inputs]
        output = make_nd_memref_descriptor(rank, as_ctype(dtype))()
        descriptors = [output, *map(get_ranked_memref_descriptor, arrays)]
        engine.invoke(name, *(ctypes.pointer(ctypes.pointer(each)) for each in descriptors))
        return ranked_memref_to_numpy(ctypes.pointer(output)).copy()

    return call


def jit_result(module, inputs):
    return compiled(module)(*inputs)
