"""Lowerings of ops that pick elements and compute none. Rounding and clipping commute with them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tosa_py.analysis.axes import after_move, before_move
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.analysis.qdq.chains import Chain
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, element_of
from tosa_py.passes.integer.arrays import largest
from tosa_py.passes.integer.encoding import FINE, Encoding, QuantizedValue, Result, is_whole, limits
from tosa_py.passes.integer.info import UNDERFLOW, Rounding, ValueInfo, joined_gap
from tosa_py.passes.integer.plan import PlannedValue, constant, reshape, with_number
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, copy_of, ranked
from tosa_py.passes.integer.rescaling import requantize, rounded
from tosa_py.rewrite.site import Decline


def moved(at: Op, node: PlannedValue, moves: Sequence[Op]) -> PlannedValue:
    """`node` after these ops. A constant's data is moved at compile time."""
    for op in moves:
        if op.name in ("tosa.identity", "quant.scast"):
            continue
        numbers = None
        if node.numbers is not None and op.name in DATA_MOVEMENT and op.name != "tosa.tile":
            numbers = after_move(op, node.numbers)
        shape = ranked(op.result, op)
        if numbers is not None and DYNAMIC not in shape:
            node = constant(at, numbers, node.element, shape)
        elif op.name == "tosa.reshape" and DYNAMIC not in shape:
            node = reshape(at, node, shape)
        else:
            node = replace(copy_of(op, [node], node.element), at=at)
    return node


def before_moves(chain: Chain, encoding: Encoding) -> Encoding:
    """An encoding of the chain's result as one of its input."""
    for op in reversed(chain.moves):
        earlier = encoding.moved(partial(before_move, op))
        if earlier is None:
            raise Decline("its channels cannot be followed through this op", op=op)
        encoding = earlier
    return encoding


class Dequantized(Lowering):
    """A DQ, or a plain cast of integers."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.chain = planner.qdq.dequantizes.get(op.result)
        self.input = self.chain.input if self.chain else op.operands[0]
        whole = planner.info(self.input, op)
        if whole.exact is None:
            raise Decline("its input is not made of whole numbers", op=op)
        self.whole = exact = whole.exact
        if self.chain:
            own = Encoding.of_chain(self.chain, len(self.shape))
            if own.element != exact.element:
                raise Decline(f"its input is not stored as {self.chain.storage}", op=op)
            exact = replace(own, low=exact.low, high=exact.high)
        low, high = float(exact.real(exact.low).min()), float(exact.real(exact.high).max())
        rounding = Rounding()
        if self.chain or exact.bits > 16:
            # The product rounds, and so may the scale. Wide integers round before their zero point.
            rounding = rounding.after(op).after(op)
            if exact.bits > 16:
                rounding = rounding.plus(rounding.relative * largest(exact.real(0))).after(op)
            if largest(exact.inverse_scale) > 2**100:
                rounding = rounding.plus(UNDERFLOW)
        origin = (op,) if exact.is_uniform else ()
        self.info = ValueInfo(low, high, whole.bits, exact, rounding, origin)

    def lower(self, target: Encoding) -> Steps:
        own, moves = self.info.exact, self.chain.moves if self.chain else ()
        assert own is not None
        if own.bits > 16:
            # The target goes on to the op that made this accumulator.
            wanted = target.before(1 / own.inverse_scale, own.real(0))
            wanted = before_moves(self.chain, wanted) if self.chain else wanted
            result = yield self.input, wanted
            return Result(moved(self.op, result.node, moves), result.error)
        stored = yield self.input, self.whole
        node = moved(self.op, stored.node, moves)
        source = QuantizedValue(
            node, own.inverse_scale, own.offset, stored.low, stored.high, stored.error
        )
        return requantize(self.op, source, target)


class Converted(Lowering):
    """A cast of i1 or i64, which no `rescale` reads. It is how a mask becomes a float."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.stored = element_of(op.operands[0])
        self.info = ValueInfo(-(2.0**63), 2.0**63, 24, None, Rounding().after(op))
        if self.stored == "i1":
            exact = replace(Encoding.of(1, 0, "i8"), low=0, high=1)
            self.info = ValueInfo(0, 1, 8, exact, origin=(op,))

    def lower(self, target: Encoding) -> Steps:
        yield from ()
        op, element, low, high = self.op, "i8", 0, 1
        node = PlannedValue(op, self.shape, self.stored, existing=op.operands[0])
        if self.stored == "i64":
            ends = np.array([target.real(end) for end in (target.low, target.high)])
            if not largest(ends) < FINE:
                raise Decline("TOSA has no arithmetic on i64", op=op)
            element, low, high = "i32", math.floor(ends.min()), math.ceil(ends.max())
            node = with_number(op, "tosa.minimum", with_number(op, "tosa.maximum", node, low), high)
        node = PlannedValue(op, self.shape, element, "tosa.cast", [node])
        return requantize(op, QuantizedValue.whole(node, low, high), target)


class DataMovement(Lowering):
    """transpose, reshape, slice, reverse, tile, identity, gather and nearest-neighbour resize."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        source = planner.info(op.operands[0], op)
        exact = source.exact and source.exact.moved(partial(after_move, op))
        self.info = source._replace(exact=exact)

    def own_encoding(self, target: Encoding) -> Encoding | None:
        """The encoding to run the op in, if the target is a poor one for that."""
        exact = self.info.exact
        if exact is not None and exact.bits <= 16:
            shrinks = self.op.name in ("tosa.slice", "tosa.gather")
            if shrinks or target.bits > exact.bits:
                return exact if exact.is_uniform else None
        if self.op.name == "tosa.resize" and target.bits > 16:
            return self.info.narrow()
        return None

    def lower(self, target: Encoding) -> Steps:
        own = self.own_encoding(target)
        if own is not None and own.key != target.key:
            return (yield from self.by_way_of(own, target))
        wanted = target.moved(partial(before_move, self.op))
        whole = self.planner.info(self.op.operands[0], self.op).exact
        if wanted is None and whole and whole.bits <= 32 and self.info.exact is not None:
            # Such as the weights of one group, sliced from those of a whole convolution.
            source = yield self.op.operands[0], whole
            inverse_scale, offset = self.info.exact.inverse_scale, self.info.exact.offset
            part = source._replace(
                node=moved(self.op, source.node, [self.op]),
                inverse_scale=inverse_scale,
                offset=offset,
            )
            return requantize(self.op, part, target)
        if wanted is None:
            return (yield from self.by_way_of(self.info.fine(), target))
        source = yield self.op.operands[0], wanted
        return Result(moved(self.op, source.node, [self.op]), source.error)


class Extremum(Lowering):
    """max_pool2d, reduce_max and reduce_min."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        source = planner.info(op.operands[0], op)
        exact = common_encoding([source])
        self.info = source._replace(exact=exact, origin=source.origin if exact else ())

    def lower(self, target: Encoding) -> Steps:
        fits = target.is_uniform and target.bits <= 16 and not self.info.is_narrow
        own = target.rising() if fits else self.info.narrow()
        if own.key != target.key:
            return (yield from self.by_way_of(own, target))
        source = yield self.op.operands[0], target
        return Result(self.like([source.node], target.element), source.error)


class Pad(Lowering):
    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        self.fill = float(planner.numbers(op.operands[2], op, "the padding's value"))
        source = planner.info(op.operands[0], op)
        exact, slip = common_encoding([source]) if math.isfinite(self.fill) else None, 0.0
        if exact is not None:
            fill, (least, greatest) = (
                self.fill * exact.inverse_scale + exact.offset,
                limits(exact.element),
            )
            level = round(float(fill))
            wider = replace(exact, low=min(exact.low, level), high=max(exact.high, level))
            exact = wider if is_whole(fill) and least <= level <= greatest else None
            slip = largest((fill - level) / wider.inverse_scale) if exact else 0.0
        gap = joined_gap([source, planner.info(op.operands[2], op)])
        low, high = min(source.low, self.fill), max(source.high, self.fill)
        self.info = ValueInfo(low, high, source.bits, exact, source.rounding.plus(slip), gap=gap)

    def lower(self, target: Encoding) -> Steps:
        exact = self.info.exact
        if exact and exact.bits <= 32 and (target.bits > exact.bits or not target.is_uniform):
            return (yield from self.by_way_of(exact, target))
        if not target.is_uniform:
            return (yield from self.by_way_of(self.info.fine(), target))
        source = yield self.op.operands[0], target
        fill = rounded(self.op, target.ideal(self.fill), target.element, (1,))
        node = self.like([source.node, self.op.operands[1], fill.node], target.element)
        return Result(node, max(source.error, fill.error))


class Concat(Lowering):
    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        parts = [planner.info(each, op) for each in operands(op)]
        low, high = min(each.low for each in parts), max(each.high for each in parts)
        rounding = Rounding.worst(*(each.rounding for each in parts))
        bits = max(each.bits for each in parts)
        self.info = ValueInfo(
            low, high, bits, common_encoding(parts), rounding, gap=joined_gap(parts)
        )

    def lower(self, target: Encoding) -> Steps:
        exact, axis = self.info.exact, scalar_attr(self.op, "axis")
        if exact is not None and target.bits > exact.bits:
            return (yield from self.by_way_of(exact, target))
        sizes = [ranked(each, self.op)[axis] for each in operands(self.op)]
        if min(sizes) < 0 and not target.is_uniform:
            return (yield from self.by_way_of(self.info.fine(), target))
        parts, start = [], 0
        for value, size in zip(operands(self.op), sizes, strict=True):
            wanted = target.moved(partial(_part, axis, range(start, start + size)))
            assert wanted is not None
            parts.append((yield value, wanted))
            start += size
        node = self.like([each.node for each in parts], target.element)
        return Result(node, max(each.error for each in parts))


def _part(axis: int, kept: range, numbers: Array) -> Array:
    return np.take(numbers, kept, axis) if numbers.ndim and numbers.shape[axis] > 1 else numbers


def common_encoding(parts: Sequence[ValueInfo]) -> Encoding | None:
    """One encoding, the same for all elements, that is exact for each part."""
    exacts = [each.exact for each in parts if each.exact and each.exact.is_uniform]
    if len(exacts) < len(parts) or len({each.key[:3] for each in exacts}) > 1:
        return None
    low, high = min(each.low for each in exacts), max(each.high for each in exacts)
    return replace(exacts[0], low=low, high=high)
