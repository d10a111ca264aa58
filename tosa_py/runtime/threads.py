"""The entry function, which every thread runs.

The tiles of all steps are numbered in order. A thread draws the next number from one counter, and
runs that tile once a second counter says that all earlier steps are done. So there is no barrier
at which a thread must show up: one that starts late, or never, only takes fewer tiles.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tosa_py.ir.handles import Value
from tosa_py.ir.outlining import call
from tosa_py.passes.cpu.code import Code, Index

# LLVM's numbers for these.
_ADD, _ACQUIRE, _ACQUIRE_RELEASE = 1, 4, 6
# About 20 µs. A longer wait means that the other thread has no core, and needs ours.
_SPINS_BEFORE_YIELDING = 1000
#: The C library's.
YIELD = "sched_yield"


def _while(
    code: Code, start: Index, holds: Callable[[Index], Value], advance: Callable[[Index], Index]
) -> Index:
    types = [code.type("index")]
    loop = code.builder.create("scf.while", [start.value], types, regions=2)
    with code.inside(loop.regions[0], types) as block:
        (carried,) = block.arguments
        code.builder.create("scf.condition", [holds(Index(code, carried)), carried], [])
    with code.inside(loop.regions[1], types) as block:
        code.builder.create("scf.yield", [advance(Index(code, block.arguments[0])).value], [])
    return Index(code, loop.result)


def _atomic(code: Code, name: str, operands: Sequence[Value], **numbers: int) -> Index:
    attributes: Any = {key: code.builder.number(each, "i64") for key, each in numbers.items()}
    value = code.builder.op(
        name, operands, code.type("i64"), alignment=code.builder.number(8, "i64"), **attributes
    )
    return Index(code, code.builder.op("arith.index_cast", [value], code.type("index")))


def _increment(code: Code, counter: Value) -> Index:
    operands = [counter, code.constant(1, "i64")]
    return _atomic(code, "llvm.atomicrmw", operands, bin_op=_ADD, ordering=_ACQUIRE_RELEASE)


def emit_wait(code: Code, done: Value, tiles: Index, can_pause: bool) -> None:
    def pause() -> None:
        if can_pause:
            code.intrinsic("llvm.x86.sse2.pause", [], None)

    def spin(count: Index) -> Index:
        is_early = count.below(_SPINS_BEFORE_YIELDING)
        code.branch(is_early, pause, lambda: call(code.builder, YIELD, [], [code.type("i32")]))
        return count + 1

    def is_pending(_: Index) -> Value:
        return _atomic(code, "llvm.load", [done], ordering=_ACQUIRE).below(tiles)

    _while(code, code.index(0), is_pending, spin)


def emit_steps(
    code: Code,
    steps: Sequence[tuple[int, Callable[[Index], None]]],
    counters: tuple[Value, Value],
    wait: Callable[[int], None],
) -> None:
    """Each step is its number of tiles, and what emits the call of one."""
    (drawn, done), first = counters, 0
    ticket = _increment(code, drawn)
    for tiles, run in steps:

        def work(ticket: Index, first: int = first, run: Callable[[Index], None] = run) -> Index:
            wait(first)
            run(ticket - first)
            _increment(code, done)
            return _increment(code, drawn)

        first += tiles

        def is_here(ticket: Index, end: int = first) -> Value:
            return ticket.below(end)

        ticket = _while(code, ticket, is_here, work)
    wait(first)
