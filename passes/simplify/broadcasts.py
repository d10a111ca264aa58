"""Leave repetition to broadcasting, where exporters write it out."""

from __future__ import annotations

import math
from itertools import islice

import numpy as np

from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.graph import first_uses, operands, producer
from tosa_py.ir.handles import Value
from tosa_py.ir.traits import ELEMENTWISE_OPS
from tosa_py.ir.types import element_type_of, shape_of
from tosa_py.passes.simplify.arithmetic import unchanged_operand
from tosa_py.passes.simplify.storage import replacement
from tosa_py.rewrite.matching import covers, dims, given, need, source
from tosa_py.rewrite.patterns import PatternSet
from tosa_py.rewrite.site import Site

BROADCASTS = PatternSet()

_ELEMENTWISE = sorted(ELEMENTWISE_OPS - {"tosa.negate"} | {"tosa.mul"})
_MOST_MOVES, _MOST_FOLLOWED = 4, 64


def _data(site: Site) -> list[Value]:
    return site.operands[: 2 if site.name == "tosa.mul" else None]


def _before_broadcast(site: Site, value: Value) -> Value:
    """What `value` repeats along unit dims, by a tile, a product with ones or a sum with zeros."""
    op = site.producer(value, "tosa.tile", "tosa.mul", "tosa.add")
    if op is None:
        return value
    small = op.operands[0]
    if op.name != "tosa.tile":
        # This test is quick, and true of nearly every op.
        if (
            small.type == value.type
            and covers(small, op.operands[1])
            and not site.producer(small, "tosa.const")
        ):
            return value
        small = unchanged_operand(op) or value
    return small if covers(value, small) else value


@BROADCASTS.pattern(*_ELEMENTWISE)
def implicit_broadcast(site: Site) -> Value | None:
    """op(tile(x), y) == op(x, y), with the tile after it if `y` is no larger"""
    old = _data(site)
    new = [_before_broadcast(site, value) for value in old]
    if new == old:
        return None
    whole = dims(site.result)
    shape = tuple(map(max, zip(*map(dims, new), strict=True)))
    if shape != whole:
        need(all(a == b or site.has_one_use(a) for a, b in zip(old, new, strict=True)))
        need(site.element(site.result) in ("i1", "i8", "i16", "i32", "f16", "bf16", "f32"))
    type_ = site.builder.tensor(shape, element_type_of(site.result))
    return site.builder.tile(site.clone([*new, *site.operands[len(new) :]], type_), whole)


@BROADCASTS.pattern(*_ELEMENTWISE)
def shrink_constant(site: Site) -> Value | None:
    """op(x, c) == op(x, c[:1]), along each axis where `c` repeats and `x` is whole"""
    inputs = _data(site)
    for index, value in enumerate(inputs if len(inputs) > 1 else []):
        if not site.producer(value, "tosa.const", "arith.constant"):
            continue
        if math.prod(shape_of(value) or ()) == 1 or (numbers := site.constant(value)) is None:
            continue
        small = numbers
        others = [given(shape_of(other)) for other in inputs[:index] + inputs[index + 1 :]]
        for axis, dim in enumerate(numbers.shape):
            if dim > 1 and any(shape[axis] == dim for shape in others) and _repeats(small, axis):
                small = small[(*[slice(None)] * axis, slice(1))]
        if small is not numbers and dims(value):
            changed = site.operands
            changed[index] = replacement(site, small, value)
            return site.clone(changed)
    return None


def _repeats(numbers: Array, axis: int) -> bool:
    """Bit for bit, since -0 equals 0."""
    bits = np.moveaxis(distinct(numbers).view(f"u{numbers.itemsize}"), axis, 0)
    return bool(bits[0].flat[0] == bits[-1].flat[0] and (bits == bits[0]).all())


@BROADCASTS.pattern("tosa.matmul")
def shared_matrix(site: Site) -> Value:
    """matmul(a[B * G, M, K], each of b[B, K, N] G times) == matmul(a[B, G * M, K], b)"""
    need(site.element(site.result) != "i48")  # TOSA has no reshape of that
    a, value, *zero_points = site.operands
    transposes = []
    for _ in range(_MOST_MOVES):
        if not (move := site.producer(value, "tosa.reshape", "tosa.transpose")):
            break
        transposes += [move] * (move.name == "tosa.transpose")
        value = move.operands[0]
    source(site, value, "tosa.tile", "tosa.mul", "tosa.add")
    b = _before_broadcast(site, value)
    (batch, rows, inner), (_, _, columns) = dims(a), dims(site.result)
    axes = [axis for axis, dim in enumerate(dims(value)) if dim != dims(b)[axis]]
    need(axes and dims(site.operands[1])[0] == batch)
    group = math.prod(dims(value)) // math.prod(dims(b))
    need(math.prod(dims(b)[axes[0] :]) == math.prod(dims(b)[axes[-1] :]) == inner * columns)
    if rows > 1 and site.constant(b) is None:
        site.require(not _is_transposed(site), "merging heads with rows would pin their order")
    for move in reversed(transposes):
        perms, shape = move.attribute("perms"), dims(move.operands[0])
        first = next((axis for axis, other in enumerate(perms) if axis != other), len(perms))
        need(inner * columns % math.prod(shape[first:]) == 0)
        b = site.builder.reshape(b, (math.prod(shape[:first]) // group, *shape[first:]))
        b = site.builder.transpose(b, [0, *(axis - first + 1 for axis in perms[first:])])
    batch //= group
    a = site.builder.reshape(a, (batch, group * rows, inner))
    b = site.builder.reshape(b, (batch, inner, columns))
    type_ = site.builder.tensor((batch, group * rows, columns), element_type_of(site.result))
    return site.builder.reshape(site.clone([a, b, *zero_points], type_), dims(site.result))


def _is_transposed(matmul: Site) -> bool:
    """Whether a transpose may be near its first operand or its result, as where heads are split.

    `--tosa-minimize-transposes` can remove that only while heads and rows are separate axes.
    """
    between = (*_ELEMENTWISE, "tosa.cast", "tosa.reshape", "tosa.transpose")
    # Not `Site.producer`, since the way may lead through a Q and a DQ.
    above, below = [matmul.op], [matmul.op]
    for op in islice(above, _MOST_FOLLOWED):
        sources = map(producer, operands(op)[: 1 if op == matmul.op else None])
        above += [each for each in sources if each and each.name in between and each not in above]
    for op in islice(below, _MOST_FOLLOWED):
        following = [each for each, _ in first_uses(op.result, _MOST_FOLLOWED)]
        below += [each for each in following if each.name in between and each not in below]
    is_unknown = max(len(above), len(below)) > _MOST_FOLLOWED
    return is_unknown or any(op.name == "tosa.transpose" for op in above + below)
