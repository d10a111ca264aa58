"""Measure the facts that depend on the ops around an op, which a compiler may fuse with it."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tosa_py.ir.graph import operands, producer, users, uses
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS, ELEMENTWISE_OPS
from tosa_py.ir.types import is_tensor, static_shape_of
from tosa_py.legality.subject import Subject

_MOST_AMOUNT_OPS = 256
RESHAPES = ("tosa.reshape", "tosa.identity")
_FUSED = (*RESHAPES, "tosa.rescale")
_NEVER_ELEMENTWISE = {*CONVOLUTION_OPS, "tosa.matmul", "tosa.transpose", "tosa.reduce_max"}


def _reads(op: Subject) -> Iterator[tuple[Op, int]]:
    """The uses of the result, also through the ops that a planner may take away."""
    values = [op.value(None)]
    for value in values:
        for reader, index in uses(value):
            if reader.name in ("tosa.reshape", "tosa.transpose", "tosa.identity"):
                values.append(reader.result)
            else:
                yield reader, index


def sources_of(value: Value) -> list[str]:
    """The op that makes a tensor, and the ops on the way that a compiler drops or fuses."""
    return [op.name for op in _behind(value, _FUSED)]


def siblings_of(value: Value) -> list[str]:
    """The ops that read a tensor, also before the reshapes that make it, but not those reshapes."""
    path = [op for op in _behind(value, RESHAPES) if op.name in RESHAPES]
    views = [value, *(op.operands[0] for op in path)] if is_tensor(value) else []
    return [reader.name for x in views for reader in users(x) if reader not in path]


def source_channels(op: Subject) -> int | None:
    """The last axis of the input before its reshapes and rescales. None for an argument."""
    source = [None, *_behind(op.value(0), _FUSED)][-1]
    return None if source is None or source.name in RESHAPES else Subject(source).shape(None)[-1]


def _behind(value: Value, passed: tuple[str, ...]) -> Iterator[Op]:
    op = producer(value) if is_tensor(value) else None
    while op is not None:
        yield op
        op = producer(op.operands[0]) if op.name in passed else None


def consumers(op: Subject) -> list[str]:
    readers = users(op.value(None))
    for reader in readers:
        if reader.name in _FUSED:
            readers += users(reader.result)
    return [reader.name for reader in readers]


def shared_by(op: Subject) -> int:
    """The uses of the result, also through reshapes and slices; 0 unless all can be elementwise."""
    values, readers = [op.value(None)], []
    for value in values:
        for reader, _ in uses(value):
            if reader.name in (*RESHAPES, "tosa.slice"):
                values.append(reader.result)
            else:
                readers.append(reader.name)
    return len(readers) * _NEVER_ELEMENTWISE.isdisjoint(readers)


def whole_factors(op: Subject) -> bool:
    """Whether rescales widen both operands, by whole numbers of 16 bits that differ."""
    factors = set()
    for index in (0, 1):
        source = [None, *_behind(op.value(index), RESHAPES)][-1]
        if source is None or source.name != "tosa.rescale":
            return False
        rescale = Subject(source)
        multipliers, shifts = rescale.numbers(1) or [], rescale.numbers(2) or []
        if rescale.element(0) not in ("i8", "i16") or len(multipliers) != 1 or len(shifts) != 1:
            return False
        factors.add(multipliers[0] / 2 ** shifts[0])
    return len(factors) == 2 and all(each.is_integer() and each < 2**15 for each in factors)


def chained_table_bytes(op: Subject) -> int:
    """This table's, and those of the tables up to three elementwise ops before it."""
    tables, values, size = {op.op: None}, [op.value(0)], math.prod(op.shape(0))
    for distance in range(4):
        whole = (x for x in values if math.prod(static_shape_of(x) or ()) == size)
        paths = [list(_behind(value, (*_FUSED, "tosa.clamp"))) for value in whole]
        # A chain hands on only what nothing else reads.
        sources = [ops[-1] for ops in paths if ops and all(len(users(x.result)) == 1 for x in ops)]
        if distance:
            tables |= {each: None for each in sources if each.name == "tosa.table"}
        chained = (x for x in sources if x.name in (*ELEMENTWISE_OPS, "tosa.cast", "tosa.mul"))
        values = [value for each in chained for value in operands(each)]
    return sum(256 if Subject(each).element(0) == "i8" else 2048 for each in tables)


def unpadded_convolutions(op: Subject) -> list[Subject]:
    names = ("tosa.conv2d", "tosa.depthwise_conv2d")
    found = [Subject(reader) for reader, index in _reads(op) if reader.name in names and not index]
    return [each for each in found if not any(each.attribute("pad"))]


def reader_batch(op: Subject) -> int | None:
    shapes = [Subject(reader).shape(index) for reader, index in _reads(op) if len(reader.results)]
    return max((shape[0] for shape in shapes if len(shape) == 4), default=None)


def counts_zeros(amount: Value) -> bool:
    """Whether it comes from a clz, less a constant.

    A shift by that normalizes a number and leaves its sign alone, which bounds cannot see.
    """
    pending, seen = [(amount, False)], {amount}
    while pending and len(seen) < _MOST_AMOUNT_OPS:
        value, is_lowered = pending.pop()
        if (op := producer(value)) is None:
            continue
        if op.name == "tosa.clz" and is_lowered:
            return True
        if sign := {"tosa.sub": 1, "tosa.add": -1}.get(op.name):
            is_lowered |= min(sign * each for each in Subject(op).numbers(1) or [0]) > 0
        inputs = [each for each in operands(op)[:2] if is_tensor(each) and each not in seen]
        pending += [(each, is_lowered) for each in inputs]
        seen.update(inputs)
    return False


def is_shared(value: Value) -> bool:
    """Whether it is an argument or has a second use, also before the reshapes that make it."""
    views = [value, *(op.operands[0] for op in _behind(value, RESHAPES) if op.name in RESHAPES)]
    return is_tensor(value) and any(producer(x) is None or len(uses(x)) > 1 for x in views)
