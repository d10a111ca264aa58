"""Find the 64-bit arithmetic that 32 bits may not do, before it is narrowed.

What goes wrong on ordinary inputs is an error with `strict`. What merely might gets a warning,
unless an argument is narrowed, which has its own.
"""

from __future__ import annotations

from collections.abc import Iterator

from tosa_py.analysis.intervals import Range
from tosa_py.analysis.moves import element_sources
from tosa_py.analysis.ranges import Ranges
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, is_float
from tosa_py.pipeline.report import Report

#: The ops whose result can be larger than their operands.
_GROWING = (
    *("tosa.add", "tosa.sub", "tosa.mul", "tosa.logical_left_shift"),
    *("tosa.reduce_sum", "tosa.reduce_product", "tosa.matmul", "tosa.cast"),
)
_I32 = Range(-(2**31), 2**31 - 1)
# Ordinary indices, such as the tokens of a vocabulary, reach this.
_ORDINARY = 2**15
# From here on, f32 has no fractions.
_COARSE = 2**23


def check_narrowing(values: list[Value], report: Report, strict: tuple[str, ...]) -> None:
    """`values` are all that will be narrowed, each after those that it is made of.

    `strict` names the wide types whose likely faults are errors.
    """
    for wide, narrow, likely, possible in (
        ("i64", "i32", _overflows, _may_overflow),
        ("f64", "f32", _large_offsets, _float_arithmetic),
    ):
        own = [value for value in values if element_of(value) == wide]
        if found := next(likely(own), None):
            op, problem = found
            if wide in strict:
                way_out = "if that cannot matter, first run --tosa-legalize with strict=false"
                raise error_at(op, f"{problem}; {way_out}")
            report.warning(op, problem)
        elif all(map(producer, own)) and (first := next(possible(own), None)):
            report.warning(first, f"this {first.name} is narrowed from {wide} to {narrow}")


def _overflows(values: list[Value]) -> Iterator[tuple[Op, str]]:
    estimates = Ranges()
    for value in values if any(map(_growing_op, values)) else ():
        if _fits(found := estimates.of(value)) and found != _I32:
            continue
        if (op := _growing_op(value)) and _is_estimated(op, estimates):
            yield (
                op,
                (
                    f"this {op.name} overflows once it is narrowed from i64 to i32, even if the "
                    f"integers from run time stay below {_ORDINARY:,}"
                ),
            )
        estimates.assume(value, found.clipped(-_ORDINARY, _ORDINARY))


def _is_estimated(op: Op, estimates: Ranges) -> bool:
    """Not what is done to masks of 0 and 1: long sums, and products with data or with -1e5."""
    if op.name in ("tosa.mul", "tosa.logical_left_shift"):
        constants = filter(estimates.is_constant, operands(op)[:2])
        return any(estimates.of(each).high > 0 for each in constants)
    return op.name in ("tosa.add", "tosa.sub")


def _may_overflow(values: list[Value]) -> Iterator[Op]:
    proofs = Ranges()
    return (op for value in values if (op := _growing_op(value)) and not _fits(proofs.of(value)))


def _growing_op(value: Value) -> Op | None:
    op = producer(value)
    return op if op is not None and op.name in _GROWING else None


def _fits(found: Range) -> bool:
    return bool(_I32.low <= found.low and found.high <= _I32.high)


def _large_offsets(values: list[Value]) -> Iterator[tuple[Op, str]]:
    """As in `seconds - 1.7e9`. A mask has zeros too."""
    ranges = Ranges()
    for op in _float_arithmetic(values):
        addends = operands(op) if op.name in ("tosa.add", "tosa.sub") else []
        for low, high, _ in map(ranges.of, filter(ranges.is_constant, addends)):
            if _COARSE <= max(low, -high) < float("inf"):
                yield (
                    op,
                    f"this {op.name} of {low:g} loses all fractions once it is narrowed to f32",
                )


def _float_arithmetic(values: list[Value]) -> Iterator[Op]:
    for op in filter(None, map(producer, values)):
        is_exact = op.name == "tosa.cast" and is_float(element_of(op.operands[0]))
        if (
            op.name.startswith("tosa.")
            and len(op.operands)
            and not (is_exact or element_sources(op))
        ):
            yield op
