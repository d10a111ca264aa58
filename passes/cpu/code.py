"""A shorthand over the builder for loops, index arithmetic and vectors on flat buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import results
from tosa_py.ir.handles import Block, Type, Value
from tosa_py.ir.types import bit_width, element_bytes, element_of, is_float

_INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult")
_FLOAT_PREDICATES = {"eq": 1, "sgt": 2, "sge": 3, "slt": 4, "ne": 13}


@dataclass(eq=False)
class Buffer:
    """A flat array: a tensor of the function, a constant, or memory between two kernels."""

    element: str
    size: int
    value: Value | None = None
    data: Array | None = None
    #: Whether it lives for one tile only, so that each thread needs its own.
    is_scratch: bool = False

    @property
    def bytes(self) -> int:
        return self.size * (8 if self.element == "i48" else element_bytes(self.element))


@dataclass(frozen=True)
class Index:
    """An index that is known at run time and is not negative. Its operators emit ops."""

    code: Code
    value: Value

    def _apply(self, name: str, other: Index | int) -> Index:
        return Index(self.code, self.code.same(name, self.value, self.code.index(other).value))

    def __add__(self, other: Index | int) -> Index:
        return self if other == 0 else self._apply("arith.addi", other)

    def __sub__(self, other: Index | int) -> Index:
        return self if other == 0 else self._apply("arith.subi", other)

    def __mul__(self, other: int) -> Index:
        return self if other == 1 else self._apply("arith.muli", other)

    def __floordiv__(self, other: int) -> Index:
        return self if other == 1 else self._apply("arith.divui", other)

    def __mod__(self, other: int) -> Index:
        return self._apply("arith.remui", other)

    def at_most(self, other: Index | int) -> Index:
        return self._apply("arith.minui", other)

    def below(self, other: Index | int) -> Value:
        """False also where a subtraction went below 0."""
        return self.code.compare("ult", self.value, self.code.index(other).value)


class Code:
    """Emits at the end of a block. `bind` gives the memref of a buffer when it is first used."""

    def __init__(self, builder: Builder, bind: Callable[[Buffer], Value]) -> None:
        self.builder, self._bind = builder, bind
        self._memrefs: dict[Buffer, Value] = {}
        self._types: dict[str, Type] = {}
        # One for each open block.
        self._constants: list[dict[tuple[str, str], Value]] = [{}]

    def type(self, element: str, lanes: int | None = None) -> Type:
        name = element if lanes is None else f"vector<{lanes}x{element}>"
        if name not in self._types:
            self._types[name] = self.builder.type(name)
        return self._types[name]

    def lanes(self, vector: Any) -> int:
        return int(vector.type.shape[0])

    def constant(self, number: float, element: str, lanes: int | None = None) -> Value:
        key = repr(number), f"{lanes}x{element}"
        for known in self._constants:
            if key in known:
                return known[key]
        attribute, type_ = (
            self.builder.number(number, self.type(element)),
            self.type(element, lanes),
        )
        if lanes is not None:
            attribute = self.builder.ir.DenseElementsAttr.get_splat(type_, attribute)
        made = self.builder.op("arith.constant", [], type_, value=attribute)
        self._constants[-1][key] = made
        return made

    def index(self, number: Index | int) -> Index:
        return number if isinstance(number, Index) else Index(self, self.constant(number, "index"))

    def like(self, vector: Value, other: Value | float) -> Value:
        if isinstance(other, int | float):
            return self.constant(other, element_of(vector), self.lanes(vector))
        return other

    def same(self, name: str, first: Value, *others: Value | float) -> Value:
        """An op whose operands and result have one type. A number stands for a splat."""
        return self.builder.op(name, [first, *(self.like(first, x) for x in others)], first.type)

    def convert(self, name: str, vector: Value, element: str) -> Value:
        return self.builder.op(name, [vector], self.type(element, self.lanes(vector)))

    def resize(self, vector: Value, element: str, *, unsigned: bool = False) -> Value:
        """Integers in another width."""
        old, new = _bits(element_of(vector)), _bits(element)
        if old == new:
            return vector
        extend = "arith.extui" if unsigned else "arith.extsi"
        return self.convert("arith.trunci" if new < old else extend, vector, element)

    def bitcast(self, vector: Value, element: str) -> Value:
        lanes = self.lanes(vector) * _bits(element_of(vector)) // _bits(element)
        return self.builder.op("vector.bitcast", [vector], self.type(element, lanes))

    def compare(self, predicate: str, left: Value, right: Value | float) -> Value:
        floats = is_float(element_of(left))
        case = _FLOAT_PREDICATES[predicate] if floats else _INTEGER_PREDICATES.index(predicate)
        type_ = self.type("i1", self.lanes(left) if hasattr(left.type, "shape") else None)
        name, operands = "arith.cmpf" if floats else "arith.cmpi", [left, self.like(left, right)]
        return self.builder.op(name, operands, type_, predicate=self.builder.number(case, "i64"))

    def select(self, condition: Value, chosen: Value, other: Value | float) -> Value:
        operands = [condition, chosen, self.like(chosen, other)]
        return self.builder.op("arith.select", operands, chosen.type)

    def clamp(self, vector: Value, low: int, high: int) -> Value:
        return self.same("arith.minsi", self.same("arith.maxsi", vector, low), high)

    def shuffle(self, one: Value, other: Value, picks: Iterable[int]) -> Value:
        mask = list(picks)
        type_ = self.type(element_of(one), len(mask))
        return self.builder.op("vector.shuffle", [one, other], type_, mask=mask)

    def repeat(self, vector: Value, times: int) -> Value:
        return self.shuffle(vector, vector, [*range(self.lanes(vector))] * times)

    def part(self, vector: Value, start: int, lanes: int) -> Value:
        if lanes == self.lanes(vector):
            return vector
        return self.shuffle(vector, vector, range(start, start + lanes))

    def join(self, vectors: Sequence[Value]) -> Value:
        if len(vectors) == 1:
            return vectors[0]
        half = (len(vectors) + 1) // 2
        one, other = self.join(vectors[:half]), self.join(vectors[half:])
        lanes, more = self.lanes(one), self.lanes(other)
        if more < lanes:
            other = self.shuffle(other, other, [*range(more), *[-1] * (lanes - more)])
        return self.shuffle(one, other, range(lanes + more))

    def intrinsic(self, name: str, operands: Sequence[Value], type_: Type | None) -> Any:
        sizes = self.builder.ir.DenseI32ArrayAttr.get
        attributes = {
            "intrin": name,
            "operandSegmentSizes": sizes([len(operands), 0], self.builder.context),
            "op_bundle_sizes": sizes([], self.builder.context),
        }
        types = [] if type_ is None else [type_]
        op = self.builder.create("llvm.call_intrinsic", operands, types, attributes)
        return op.result if types else None

    def memref(self, buffer: Buffer) -> Value:
        if buffer not in self._memrefs:
            self._memrefs[buffer] = self._bind(buffer)
        return self._memrefs[buffer]

    def load(self, buffer: Buffer, at: Index | int, lanes: int) -> Value:
        operands = [self.memref(buffer), self.index(at).value]
        return self.builder.op("vector.load", operands, self.type(buffer.element, lanes))

    def store(self, vector: Value, buffer: Buffer, at: Index | int) -> None:
        self.builder.create("vector.store", [vector, self.memref(buffer), self.index(at).value], [])

    def gather(self, buffer: Buffer, indices: Value) -> Value:
        lanes = self.lanes(indices)
        mask, rest = self.constant(1, "i1", lanes), self.constant(0, buffer.element, lanes)
        operands = [self.memref(buffer), self.index(0).value, indices, mask, rest]
        return self.builder.op("vector.gather", operands, rest.type)

    @contextmanager
    def inside(self, region: Any, types: Sequence[Type] = ()) -> Iterator[Block]:
        """Emit into a new block of the region."""
        outer = self.builder
        block = outer.ir.Block.create_at_start(region, list(types), [outer.location] * len(types))
        self.builder = Builder(block, outer.location)
        self._constants.append({})
        yield block
        self._constants.pop()
        self.builder = outer

    def fold(
        self, count: int, start: Sequence[Value], body: Callable[[Index, list[Value]], list[Value]]
    ) -> list[Value]:
        """A loop that carries values, which stay in registers."""
        if count == 1:
            return body(self.index(0), list(start))
        bounds, types = [self.index(x).value for x in (0, count, 1)], [x.type for x in start]
        loop = self.builder.create("scf.for", [*bounds, *start], types, regions=1)
        with self.inside(loop.regions[0], [self.type("index"), *types]) as block:
            counter, *carried = block.arguments
            self.builder.create("scf.yield", body(Index(self, counter), carried), [])
        return results(loop)

    @contextmanager
    def loop(self, count: Index | int) -> Iterator[Index]:
        if count == 1:
            yield self.index(0)
            return
        bounds = [self.index(each).value for each in (0, count, 1)]
        loop = self.builder.create("scf.for", bounds, [], regions=1)
        with self.inside(loop.regions[0], [self.type("index")]) as block:
            yield Index(self, block.arguments[0])
            self.builder.create("scf.yield", [], [])

    @contextmanager
    def chunks(self, size: int, width: int) -> Iterator[Index]:
        """The starts of the pieces that cover `size`. The last may overlap the one before it."""
        with self.loop(-(-size // width)) as counter:
            yield chunk_start(counter, size, width)

    def branch(
        self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> None:
        op = self.builder.create("scf.if", [condition], [], regions=2)
        for region, emit in zip(op.regions, (then, otherwise), strict=True):
            with self.inside(region):
                emit()
                self.builder.create("scf.yield", [], [])


def chunk_start(counter: Index, size: int, width: int) -> Index:
    """Moving the last piece back keeps every access whole and in bounds, without a mask."""
    return (counter * width).at_most(size - width) if size % width else counter * width


def constant_buffer(numbers: Array, element: str) -> Buffer:
    dtype = np.float32 if element == "f32" else np.dtype(f"int{element[1:]}")
    return Buffer(element, numbers.size, data=numbers.astype(dtype, order="C").reshape(-1))


def _bits(element: str) -> int:
    return bit_width(element) or 0
