"""A function of static shapes as machine code, with the memory that it runs in."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import ir_of, package_of, submodule
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics
from tosa_py.ir.graph import block_ops, blocks, functions, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.outlining import builder_in, call, declare_function, new_function, set_returned
from tosa_py.ir.signature import arguments, function_type, returned, symbol_name
from tosa_py.ir.types import bit_width, element_of, static_shape_of
from tosa_py.passes.cpu.code import Buffer, Code, Index
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.runtime.crews import Crew
from tosa_py.runtime.guards import return_guarded_operands
from tosa_py.runtime.memory import ARENA, CONSTANTS, SCRATCH, Layout, aligned, lay_out
from tosa_py.runtime.steps import Launch, Splitter
from tosa_py.runtime.stock import lower_to_buffers, lower_to_llvm
from tosa_py.runtime.threads import YIELD, emit_steps, emit_wait
from tosa_py.runtime.transposed import spread_transposed_convolutions
from tosa_py.runtime.widening import widen_arithmetic

_ENTRY, _WAIT = "entry", "wait_for_tiles"


class Program:
    """Without a `cpu`, every op takes the stock lowering."""

    def __init__(self, function: Op, cpu: Cpu | None, threads: int) -> None:
        ir = ir_of(function)
        module, leftovers = (ir.Module.create(function.location) for _ in range(2))
        splitter = Splitter(module.operation, leftovers.operation, cpu, threads)
        widen_arithmetic(function)
        spread_transposed_convolutions(function)
        self._guards = return_guarded_operands(function)
        splitter.split(function)
        temporaries = lower_to_buffers(leftovers.operation)
        for step in splitter.steps:
            step.buffers.extend(temporaries.get(step.name, ()))
        for op in block_ops(leftovers.body):
            module.body.append(op)
        given = [splitter.tensors.buffer(each) for each in arguments(function)]
        kept = [splitter.tensors.buffer(each) for each in returned(function)]
        layout = lay_out([step.buffers for step in splitter.steps], given, kept)
        _emit_entry(module.operation, splitter.steps, layout, given, bool(cpu and cpu.features))
        self._engine, self._entry = _load(module)
        try:
            self._blocks = {CONSTANTS: layout.constants(), ARENA: aligned(layout.sizes[ARENA])}
            self._scratch = [aligned(layout.sizes[SCRATCH]) for _ in range(threads)]
        except (MemoryError, ValueError):
            raise error_at(function, f"cannot allocate {sum(layout.sizes):,} bytes") from None
        self._results = [
            (given.index(buffer) if buffer in given else self._view(layout, buffer), *_kind(value))
            for value, buffer in zip(returned(function), kept, strict=True)
        ]
        has_parallel_steps = any((step.tiles or 1) > 1 for step in splitter.steps)
        self._helpers = threads - 1 if has_parallel_steps else 0

    def _view(self, layout: Layout, buffer: Buffer) -> Array:
        block, offset = layout.places[buffer]
        return self._blocks[block][offset : offset + buffer.bytes]

    def __call__(self, inputs: Sequence[Array], crew: Crew) -> list[Array]:
        """The inputs must be contiguous, and have the function's types. It must be our turn."""
        # New for each call: a helper that starts after the end finds no tile left.
        counters = aligned(128)
        try:
            others = self._scratch[1 : self._helpers + 1]
            crew.offer([partial(self._run, counters, scratch, inputs) for scratch in others])
        finally:
            # Also after a Ctrl-C, or a helper could still be writing during the next call.
            self._run(counters, self._scratch[0], inputs)
        found = []
        for source, shape, dtype, spare in self._results:
            array = inputs[source] if isinstance(source, int) else source.view(dtype)
            found.append((array << spare >> spare if spare else array).reshape(shape))
        for guard, operand in zip(self._guards, found, strict=False):
            guard.check(operand)
        return [np.array(each) for each in found[len(self._guards) :]]

    def _run(self, counters: Array, scratch: Array, inputs: Sequence[Array]) -> None:
        arrays = [counters, counters[64:], *self._blocks.values(), scratch, *inputs]
        pointers = np.array([each.ctypes.data for each in arrays], np.uint64)
        # MLIR's wrapper takes a pointer to each argument. ctypes lets go of the GIL.
        packed = pointers.ctypes.data + 8 * np.arange(len(arrays), dtype=np.uint64)
        self._entry(packed.ctypes.data)


def _kind(value: Value) -> tuple[Any, Any, int]:
    """The shape, the dtype, and how many of its high bits an i48 or the like leaves undefined."""
    element = element_of(value)
    dtype = numpy_dtype(element)
    assert dtype is not None
    spare = 8 * dtype.itemsize - (bit_width(element) or 0) if dtype.kind == "i" else 0
    return static_shape_of(value), dtype, spare


def _emit_entry(
    module: Op, steps: list[Launch], layout: Layout, given: list[Buffer], can_pause: bool
) -> None:
    builder = builder_in(module)
    pointer, index = builder.type("!llvm.ptr"), builder.type("index")
    signatures = {symbol_name(op): function_type(op)[0] for op in functions(module)}
    declare_function(builder, YIELD, [], [builder.type("i32")])

    function, block = new_function(builder, _WAIT, [pointer, index])
    code = Code(Builder(block, module.location), _no_buffers)
    emit_wait(code, block.arguments[0], Index(code, block.arguments[1]), can_pause)
    set_returned(function)

    sizes = [*layout.sizes, *(buffer.bytes for buffer in given)]
    memories = [builder.type(f"memref<{size}xi8>") for size in sizes]
    function, block = new_function(builder, _ENTRY, [pointer, pointer, *memories])
    drawn, done, *memory = block.arguments
    places = layout.places | {buffer: (SCRATCH + 1 + at, 0) for at, buffer in enumerate(given)}
    code = Code(Builder(block, module.location), _no_buffers)

    def run(step: Launch, tile: Index) -> None:
        values = [] if step.tiles is None else [tile.value]
        for buffer, type_ in zip(step.buffers, signatures[step.name][len(values) :], strict=True):
            which, offset = places[buffer]
            values.append(
                code.builder.op("memref.view", [memory[which], code.index(offset).value], type_)
            )
        call(code.builder, step.name, values)

    def wait(tiles: int) -> None:
        call(code.builder, _WAIT, [done, code.index(tiles).value])

    emit_steps(code, [(step.tiles or 1, partial(run, step)) for step in steps], (drawn, done), wait)
    set_returned(function)


def _no_buffers(buffer: Buffer) -> Value:
    raise AssertionError("the entry function only hands buffers on")


def _load(module: Any) -> tuple[Any, Any]:
    """The engine, which owns the code, and the entry function."""
    lower_to_llvm(module.operation)
    builder = Builder(module.body, module.operation.location)
    for op in walk(module.operation):
        if not op.name.startswith(("llvm.", "builtin.module")):
            raise error_at(op, f"MLIR cannot lower this {op.name} to LLVM")
        if op.name == "llvm.func" and blocks(op) and symbol_name(op) != _ENTRY:
            # Inlining would compile each step twice, in one huge function.
            op.attributes["no_inline"] = builder.ir.UnitAttr.get(op.context)
            op.attributes["linkage"] = builder.attribute("#llvm.linkage<internal>")
    engines = submodule(package_of(module), "execution_engine")
    try:
        with mlir_diagnostics(module.context):
            engine = engines.ExecutionEngine(module, opt_level=3)
    except RuntimeError as error:
        raise TosaPyError(f"MLIR's JIT cannot compile the module: {error}") from None
    address = engine.raw_lookup(_ENTRY)
    if not address:
        raise TosaPyError("the module needs a function that this machine's C library lacks")
    return engine, ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)
