"""Turn the buffers that a step allocates into its arguments.

A buffer that only ends up in an output becomes that output. This is decided on buffers, after
bufferization. `eliminate-empty-tensors` decides it on tensors, and is unsound here: if two ops
start from one tensor, as two sums do from one of zeros, the second may be computed in the first's
output, and the analysis does not see that storing the first then overwrites it.
"""

from __future__ import annotations

import math
from typing import Any

from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, operands, producer, replace_op, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import update_function_type
from tosa_py.ir.types import bit_width, element_of
from tosa_py.passes.cpu.code import Buffer

_RESHAPES = ("memref.collapse_shape", "memref.expand_shape")


def lift_allocations(function: Op) -> list[Buffer]:
    """The buffers for the arguments that the function gains."""
    block = blocks(function)[0]
    for op in [op for op in block_ops(block) if op.name == "memref.copy"]:
        _compute_in_output(op)
    buffers = []
    for op in filter(_is_plain_allocation, block_ops(block)):
        type_: Any = op.result.type
        buffers.append(Buffer(element_of(op.result), math.prod(type_.shape)))
        replace_op(op, block.add_argument(type_, op.location))
    update_function_type(function)
    return buffers


def _compute_in_output(copy: Op) -> None:
    """Nothing else touches the output, and only copies to other outputs come later."""
    source, output = operands(copy)
    while (made := producer(source)) and made.name in _RESHAPES:
        source = made.operands[0]
    is_output = producer(output) is None and len(uses(output)) == 1
    if is_output and made and _is_plain_allocation(made):
        replace_op(made, _reshaped(Builder(made), output, source.type))
        copy.erase()


def _is_plain_allocation(op: Op) -> bool:
    return op.name == "memref.alloc" and not operands(op) and bool(bit_width(element_of(op.result)))


def _reshaped(builder: Builder, memref: Value, type_: Any) -> Value:
    return builder.op(
        "memref.reinterpret_cast",
        [memref],
        type_,
        static_offsets=[0],
        static_sizes=type_.shape,
        static_strides=[math.prod(type_.shape[axis + 1 :]) for axis in range(type_.rank)],
        operandSegmentSizes=builder.ir.DenseI32ArrayAttr.get([1, 0, 0, 0], builder.context),
    )
