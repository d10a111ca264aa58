"""Split a function into steps: kernels, and runs of the ops between them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import CONSTANT_OPS, distinct
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import (
    block_ops,
    blocks,
    erase_dead,
    producer,
    read_by,
    results,
    users,
    walk,
)
from tosa_py.ir.handles import Block, Op, Value
from tosa_py.ir.outlining import (
    builder_in,
    copy_ops,
    new_function,
    reads_from_outside,
    set_returned,
)
from tosa_py.ir.types import element_of, static_shape_of
from tosa_py.passes.cpu.code import Buffer, Code, Index
from tosa_py.passes.cpu.cpus import Cpu
from tosa_py.passes.cpu.fusion import Group, find_groups
from tosa_py.passes.cpu.tensors import Kernel, Tensors

_VIEWS = ("tosa.reshape", "tosa.identity")
# Larger constants reach the code as arguments, which spares LLVM from reading them.
_MOST_INLINE_ELEMENTS = 1024


class Launch(NamedTuple):
    """A function that takes these buffers, after the number of a tile if it is a kernel."""

    name: str
    buffers: list[Buffer]
    tiles: int | None


@dataclass
class _Leftovers:
    ops: list[Op] = field(default_factory=list)
    values: set[Value] = field(default_factory=set)


class Splitter:
    """Writes kernels into one module and the other ops into another. The function is used up."""

    def __init__(self, kernels: Op, leftovers: Op, cpu: Cpu | None, threads: int) -> None:
        self._kernels, self._leftovers, self._cpu, self._threads = kernels, leftovers, cpu, threads
        self.tensors = Tensors()
        self.steps: list[Launch] = []

    def split(self, function: Op) -> None:
        if len(blocks(function)) > 1:
            raise error_at(function, "cannot compile a function of several blocks")
        ops = block_ops(blocks(function)[0])[:-1]
        groups: dict[Value, Group] = {}
        if self._cpu:
            groups = find_groups(_between_tensors(ops), self.tensors, self._cpu, lambda *_: None)
        pending = _Leftovers()
        for op in ops:
            value = op.result if len(op.results) == 1 else None
            if _is_constant(op) or (value is not None and self.tensors.array(value) is not None):
                continue
            if value in groups:
                if groups[value].result == value:
                    self._outline(pending)
                    pending = _Leftovers()
                    assert self._cpu is not None
                    for kernel in groups[value].kernels(self.tensors, self._cpu, self._threads):
                        self._emit(kernel, groups[value].ops[0])
            elif op.name in _VIEWS and op.operands[0] not in pending.values:
                self.tensors.alias(op.result, op.operands[0])
            else:
                pending.ops.append(op)
                pending.values.update(results(op))
        self._outline(pending)

    def _name(self, op: Op) -> str:
        return f"step{len(self.steps)}_{op.name.rpartition('.')[2]}"

    def _emit(self, kernel: Kernel, op: Op) -> None:
        name, buffers = self._name(op), []
        function, block = new_function(builder_in(self._kernels), name)
        builder = Builder(block, op.location)

        def bind(buffer: Buffer) -> Value:
            buffers.append(buffer)
            type_ = builder.type(f"memref<{buffer.size}x{buffer.element}>")
            return block.add_argument(type_, op.location)

        tile = block.add_argument(builder.type("index"), op.location)
        code = Code(builder, bind)
        kernel.emit(code, Index(code, tile))
        set_returned(function)
        self.steps.append(Launch(name, buffers, kernel.tiles))

    def _outline(self, run: _Leftovers) -> None:
        if not run.ops:
            return
        name, inside = self._name(run.ops[0]), {each for op in run.ops for each in walk(op)}
        outputs = [v for op in run.ops for v in results(op) if not inside.issuperset(users(v))]
        function, block = new_function(builder_in(self._leftovers), name)
        builder, buffers = Builder(block, run.ops[0].location), []
        mapping: dict[Value, Value] = {}
        for value, reader in reads_from_outside(run.ops).items():
            copy = self._inline_copy(block, value, reader)
            if copy is None:
                buffers.append(self.tensors.buffer(value))
                copy = _tensor_argument(block, value, reader)
            mapping[value] = copy
        copy_ops(run.ops, block, mapping)
        unit = builder.ir.UnitAttr.get(builder.context)
        for value in outputs:
            pair = [mapping[value], _memref_argument(block, value, run.ops[0])]
            builder.create("bufferization.materialize_in_destination", pair, [], {"writable": unit})
        set_returned(function)
        erase_dead(walk(function))
        self.steps.append(Launch(name, [*buffers, *map(self.tensors.buffer, outputs)], None))

    def _inline_copy(self, block: Block, value: Value, user: Op) -> Value | None:
        builder = Builder(block, user.location)
        source, array = producer(value), self.tensors.constants.array(value)
        if source is None:
            return None
        if array is None or static_shape_of(value) is None:
            place: Any = builder.ir.InsertionPoint(block)
            return source.clone(place).operation.result if _is_constant(source) else None
        is_parameter = user.name == "tosa.rescale" and value != user.operands[0]
        if distinct(array).size <= _MOST_INLINE_ELEMENTS or is_parameter:
            return builder.constant(array, element_of(value))
        return None


def _between_tensors(ops: list[Op]) -> list[Op]:
    """The ops at which a step can end. No memref or scalar can pass from one step to the next."""
    values = (value for op in ops if not _is_constant(op) for value in results(op))
    loose = {value for value in values if static_shape_of(value) is None}
    if not loose:
        return ops
    found: list[Op] = []
    live: set[Value] = set()
    for op in reversed(ops):
        if not live:
            found.append(op)
        live.difference_update(results(op))
        live.update(loose.intersection(read_by(op)))
    return found[::-1]


def _memref_argument(block: Block, like: Value, user: Op) -> Value:
    type_ = Builder(user).type(str(like.type).replace("tensor", "memref", 1))
    return block.add_argument(type_, user.location)


def _tensor_argument(block: Block, like: Value, user: Op) -> Value:
    """It is not marked writable, so the lowering never updates it in place."""
    builder, memref = Builder(block, user.location), _memref_argument(block, like, user)
    unit = builder.ir.UnitAttr.get(builder.context)
    return builder.op("bufferization.to_tensor", [memref], like.type, restrict=unit)


def _is_constant(op: Op) -> bool:
    return op.name in CONSTANT_OPS or op.name == "tosa.const_shape"
