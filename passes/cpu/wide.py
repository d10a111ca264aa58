"""conv2d of i16 by i8, with the rescale that reads its i48 sums, which never reach memory.

The step on words adds into i32. Before that can overflow, the sums move on into i64.
"""

from __future__ import annotations

import numpy as np

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import operands, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, integer_range
from tosa_py.passes.cpu.code import Code, Index
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.passes.cpu.epilogue import Epilogue
from tosa_py.passes.cpu.products import Place, Places, Product
from tosa_py.passes.cpu.tensors import Tensors, dims
from tosa_py.rewrite.site import Decline

# Each step adds at most 2 · 2**15 · 2**7.
_SAFE_STEPS = 255
_MOST_PIECES = 16


class WideProduct(Product):
    types = (("i16", "i8", "i48"),)

    def __init__(self, op: Op, tensors: Tensors, cpu: Cpu) -> None:
        super().__init__(op, tensors, cpu)
        readers = uses(op.result)
        if [(each.name, index) for each, index in readers] != [("tosa.rescale", 0)]:
            raise Decline("its i48 result does not go into one rescale")
        rescale = readers[0][0]
        if dims(rescale.result) != dims(op.result):
            raise Decline("its rescale has another shape")
        self.ops = [op, rescale]
        self.bias = tensors.require_array(op.operands[2], "bias")
        self.multiplier, self.shift, before, after = (
            tensors.require_array(each, "scale").astype(np.int64) for each in operands(rescale)[1:]
        )
        self.zero_point = int(after.flat[0])
        is_unsigned = any(scalar_attr(rescale, f"{side}put_unsigned") for side in ("in", "out"))
        has_offsets = before.any() or self.factors.data_zero or self.factors.weight_zero
        if is_unsigned or has_offsets or element_of(rescale.result) not in ("i8", "i16", "i32"):
            raise Decline("it has zero points, or its rescale is unsigned")
        if (
            self.run_steps > _SAFE_STEPS * _MOST_PIECES
            or not 2 <= self.shift.min() <= self.shift.max() <= 62
        ):
            raise Decline("its sums are too long, or its shift is invalid")

    def start(
        self, code: Code, epilogue: Epilogue, weight_set: Index, column: Index, lanes: int
    ) -> Value:
        return epilogue.per_channel(code, column, lanes)(self.bias, "i64")

    def add_run(
        self, code: Code, data: Places, weights: Place, steps: int, totals: list[Value]
    ) -> list[Value]:
        (staged, starts), (packed, first_step), dot = data, weights, self.factors.dot
        pieces = -(-steps // _SAFE_STEPS)
        for first in range(0, steps, length := -(-steps // pieces)):
            piece = staged, [each + first * dot.group for each in starts]
            zeros = [code.constant(0, "i32", dot.lanes)] * len(totals)
            count = min(length, steps - first)
            sums = super().add_run(code, piece, (packed, first_step + first), count, zeros)
            pairs = zip(totals, sums, strict=True)
            totals = [code.same("arith.addi", old, code.resize(new, "i64")) for old, new in pairs]
        return totals

    def finish(self, code: Code, epilogue: Epilogue, total: Value, column: Index) -> Value:
        element = element_of(self.ops[-1].result)
        per_channel = epilogue.per_channel(code, column, code.lanes(total))
        total = code.same("arith.muli", total, per_channel(self.multiplier, "i64"))
        total = code.same("arith.addi", total, per_channel(1 << self.shift - 1, "i64"))
        total = code.same("arith.shrsi", total, per_channel(self.shift, "i64"))
        total = code.same("arith.addi", code.resize(total, "i32"), self.zero_point)
        return code.resize(code.clamp(total, *integer_range(element) or (0, 0)), element)
