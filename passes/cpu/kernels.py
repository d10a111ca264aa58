"""`--tosa-x86-kernels`: put the kernels into the module, as upstream MLIR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from tosa_py.errors import TosaPyError
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, erase_dead, functions, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of
from tosa_py.passes.cpu.code import Buffer, Code
from tosa_py.passes.cpu.cpus import Cpu, cpu_with
from tosa_py.passes.cpu.fusion import Group, find_groups
from tosa_py.passes.cpu.tensors import Tensors, dims
from tosa_py.pipeline.options import option
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.targets import Target, load_target


@dataclass(frozen=True)
class X86Kernels(Pass):
    """Lower convolutions, matmuls, pools and elementwise ops to vector loops for an x86 CPU.

    The loops use the `scf`, `vector`, `arith`, `memref` and `llvm` dialects, and meet the other ops
    through `bufferization.to_buffer` and `to_tensor`. Weights are packed, and the elementwise ops
    after a kernel are fused into its store. Integer results stay bit for bit; a float sum may be
    added in another order. The target's `cpu-features` pick the instructions.

    `--tosa-legalize` and `--tosa-prepare` end with this pass for `x86-avx2` and its descendants.
    `tosa_py.compile` needs no such step: it makes the same kernels, and runs them on threads.
    """

    name = "tosa-x86-kernels"
    statistics: ClassVar[Mapping[str, str]] = {
        "x86-kernels": "loop nests that were made",
        "ops-in-kernels": "the ops that they replace",
    }

    target: str = option("host", "A target that states its `cpu-features`.")
    intrinsics: bool = option(
        True, "Use x86 intrinsics. If false, use vector ops that any CPU runs."
    )

    def expand(self) -> None:
        cpu_of(load_target(self.target))

    def apply(self, root: Op, report: Report) -> None:
        cpu = replace(cpu_of(load_target(self.target)), uses_intrinsics=self.intrinsics)
        make_kernels(root, cpu, report)


def cpu_of(target: Target) -> Cpu:
    features = target.capability("cpu-features")
    if features.value is None:
        raise TosaPyError(f"{X86Kernels.name} needs to know the cpu-features: {features.reason}")
    return cpu_with(features.value)


def make_kernels(root: Op, cpu: Cpu, report: Report) -> None:
    def declined(op: Op, reason: str) -> None:
        report.remark(op, f"{op.name} gets no kernel: {reason}")

    for block in (each for function in functions(root) for each in blocks(function)):
        tensors = Tensors()
        ops = [op for op in block_ops(block) if not _may_divide_by_zero(op, tensors)]
        groups = list(dict.fromkeys(find_groups(ops, tensors, cpu, declined).values()))
        made = [_emit(group, at, tensors, cpu) for at, group in enumerate(groups)]
        report.count("x86-kernels", len(groups))
        report.count("ops-in-kernels", sum(len(group.ops) for group in groups))
        for group, value in zip(groups, made, strict=True):
            group.result.replace_all_uses_with(value)
        erase_dead([group.ops[-1] for group in groups])


def _may_divide_by_zero(op: Op, tensors: Tensors) -> bool:
    """A kernel has no way to report that, so the op stays for whatever runs the module."""
    if op.name != "tosa.intdiv":
        return False
    divisors = tensors.array(op.operands[1])
    return divisors is None or not divisors.all()


def _emit(group: Group, number: int, tensors: Tensors, cpu: Cpu) -> Value:
    builder, output = Builder(group.ops[-1], group.ops[0].location), tensors.buffer(group.result)
    unit = builder.ir.UnitAttr.get(builder.context)

    def bind(buffer: Buffer) -> Value:
        type_ = builder.type(f"memref<{buffer.size}x{buffer.element}>")
        if buffer.data is not None and buffer.value is None:
            flat = above.constant(buffer.data.reshape(-1), buffer.element)
        elif buffer.value is None or buffer is output:
            sizes = builder.ir.DenseI32ArrayAttr.get([0, 0], builder.context)
            alignment = builder.number(64, "i64")
            return above.op(
                "memref.alloc", [], type_, operandSegmentSizes=sizes, alignment=alignment
            )
        else:
            flat = above.reshape(buffer.value, [buffer.size])
            if element_of(flat) == "i1":
                flat = above.op("arith.extui", [flat], above.tensor([buffer.size], "i8"))
        # Bufferization may overwrite a tensor after its last to_buffer, so `cse` must merge none.
        attributes = {"read_only": unit, "tosa_py.kernel": number}
        return above.create("bufferization.to_buffer", [flat], [type_], attributes).result

    code = Code(builder, bind)
    first = producer(code.index(0).value)
    assert first is not None
    above = Builder(first, builder.location)
    for kernel in group.kernels(tensors, cpu, threads=1):
        with code.loop(kernel.tiles) as tile:
            kernel.emit(code, tile)
    type_ = builder.tensor([output.size], output.element)
    flat = builder.op("bufferization.to_tensor", [code.memref(output)], type_, restrict=unit)
    if element_of(group.result) == "i1":
        flat = builder.op("arith.trunci", [flat], builder.tensor([output.size], "i1"))
    return builder.reshape(flat, dims(group.result))
