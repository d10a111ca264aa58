"""Find the i64 arithmetic that may not fit i32, before it is narrowed."""

from __future__ import annotations

from tosa_py.analysis.intervals import Range
from tosa_py.analysis.ranges import Ranges
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Value
from tosa_py.pipeline.report import Report

#: The ops whose result can be larger than their operands.
_GROWING = (
    *("tosa.add", "tosa.sub", "tosa.mul", "tosa.logical_left_shift"),
    *("tosa.reduce_sum", "tosa.reduce_product", "tosa.matmul"),
)
_I32 = Range(-(2**31), 2**31 - 1)
# Ordinary indices, such as the tokens of a vocabulary, reach this.
_ORDINARY = 2**15


def check_overflow(values: list[Value], report: Report, strict: bool) -> None:
    """`values` are all the i64 values that will be i32, each after those that it is made of.

    An overflow on ordinary inputs is an error with `strict`. One that is merely possible gets a
    warning, unless the signature changes, which has its own.
    """
    growing = {value: op for value in values if (op := producer(value)) and op.name in _GROWING}
    if not growing:
        return
    estimates = Ranges()
    for value in values:
        if _fits(found := estimates.of(value)) and found != _I32:
            continue
        op = growing.get(value)
        if op is None or not _is_estimated(value, estimates):
            estimates.assume(value, found.clipped(-_ORDINARY, _ORDINARY))
            continue
        problem = (
            f"this {op.name} overflows once it is narrowed from i64 to i32, even if the integers "
            f"from run time stay below {_ORDINARY:,}; keep its result within 32 bits"
        )
        if strict:
            raise error_at(op, f"{problem}, or pass strict=false if they are far smaller")
        report.warning(op, problem)
        return
    if all(map(producer, values)):
        proofs = Ranges()
        for op in [op for value, op in growing.items() if not _fits(proofs.of(value))][:1]:
            report.warning(op, f"this {op.name} is narrowed to i32, which its results must fit")


def _fits(found: Range) -> bool:
    return bool(_I32.low <= found.low and found.high <= _I32.high)


def _is_estimated(value: Value, estimates: Ranges) -> bool:
    """Not a product of two unknowns: one of them is most often a mask, of zeros and ones."""
    op = producer(value)
    assert op is not None
    if op.name in ("tosa.mul", "tosa.logical_left_shift"):
        return any(estimates.is_constant(each) for each in operands(op)[:2])
    return op.name not in ("tosa.reduce_product", "tosa.matmul")
