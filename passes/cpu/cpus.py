"""All that a kernel knows of the CPU: its dot-product step and its registers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tosa_py.ir.handles import Value
from tosa_py.passes.cpu.code import Code


@dataclass(frozen=True)
class Dot:
    """A step that adds `group` neighbouring products to each 32-bit lane of an accumulator.

    Bytes are unsigned data times signed weights. `vpmaddubsw` is never used: it saturates.
    """

    element: str
    group: int
    lanes: int
    #: Without one, the step is spelled in plain vector ops.
    intrinsic: str | None = None

    @property
    def accumulator(self) -> str:
        return "f32" if self.element == "f32" else "i32"

    def step(self, code: Code, total: Value, data: Value, weights: Value) -> Value:
        if self.element == "f32":
            return code.same("llvm.intr.fmuladd", data, weights, total)
        if self.intrinsic and self.element == "i8":
            return code.intrinsic(self.intrinsic, [total, data, weights], total.type)
        if self.intrinsic:
            sums = code.intrinsic(self.intrinsic, [data, weights], total.type)
            return code.same("arith.addi", total, sums)
        data = code.resize(data, "i32", unsigned=self.element == "i8")
        products = code.same("arith.muli", data, code.resize(weights, "i32"))
        for first in range(self.group):
            part = code.shuffle(products, products, range(first, code.lanes(products), self.group))
            total = code.same("arith.addi", total, part)
        return total


@dataclass(frozen=True)
class Cpu:
    #: As Linux names them.
    features: frozenset[str]
    lanes: int
    registers: int
    word_intrinsic: str | None = None
    byte_intrinsic: str | None = None
    uses_intrinsics: bool = True

    @property
    def words(self) -> Dot:
        return Dot("i16", 2, self.lanes, self.word_intrinsic if self.uses_intrinsics else None)

    @property
    def bytes(self) -> Dot | None:
        if self.byte_intrinsic is None:
            return None
        return Dot("i8", 4, self.lanes, self.byte_intrinsic if self.uses_intrinsics else None)

    @property
    def floats(self) -> Dot:
        return Dot("f32", 1, self.lanes)

    def with_vnni(self, feature: str) -> Cpu:
        intrinsic = f"llvm.x86.avx512.vpdpbusd.{32 * self.lanes}"
        return replace(self, features=self.features | {feature}, byte_intrinsic=intrinsic)


_AVX2 = Cpu(frozenset({"avx2"}), 8, 16, "llvm.x86.avx2.pmadd.wd")
_AVX512 = Cpu(frozenset({"avx2", "avx512f", "avx512bw"}), 16, 32, "llvm.x86.avx512.pmaddw.d.512")
#: The fastest first. The last runs anywhere.
CPUS = (
    _AVX512.with_vnni("avx512_vnni"),
    _AVX2.with_vnni("avx_vnni"),
    _AVX512,
    _AVX2,
    Cpu(frozenset(), 4, 16),
)


def cpu_with(features: Iterable[str]) -> Cpu:
    return next(cpu for cpu in CPUS if cpu.features.issubset(features))


def missing_features(intrinsic: str, features: Iterable[str]) -> list[str] | None:
    """What a CPU lacks to run an intrinsic; None if no kernel uses that intrinsic."""
    present = set(features)
    if {"avx512_vnni", "avx512vl"} <= present:
        present.add("avx_vnni")
    users = [cpu for cpu in CPUS if intrinsic in (cpu.word_intrinsic, cpu.byte_intrinsic)]
    return sorted(users[-1].features - present) if users else None
