"""The kernels as the last rule of `--tosa-legalize`."""

from __future__ import annotations

from tosa_py.ir.handles import Op
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.legalizations import FinalRule, register_final_rule
from tosa_py.targets import Target


def _make_kernels(root: Op, target: Target, report: Report) -> None:
    # The generator would slow the start for every other target.
    from tosa_py.passes.cpu.kernels import cpu_of, make_kernels

    make_kernels(root, cpu_of(target), report)


KERNELS = FinalRule(
    "x86-kernels", "Vector loops, as --tosa-x86-kernels makes them.", "x86-avx2", _make_kernels
)
register_final_rule(KERNELS)
