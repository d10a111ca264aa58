"""`select`, and the comparisons that decide it."""

from __future__ import annotations

import numpy as np

from tosa_py.analysis.axes import compact
from tosa_py.analysis.unary import MOST_OPS, keeps_shape
from tosa_py.evaluate.numbers import apply_scale
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import operands, producer
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC
from tosa_py.passes.integer.arithmetic import AffineLowering, Aligned
from tosa_py.passes.integer.encoding import Encoding, Result, exactly, limits
from tosa_py.passes.integer.info import Rounding, ValueInfo, joined_gap
from tosa_py.passes.integer.movement import common_encoding
from tosa_py.passes.integer.plan import PlannedValue, constant, elementwise, lookup, with_number
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, copy_of, ranked
from tosa_py.passes.integer.rescaling import multipliers, rescale
from tosa_py.passes.integer.unary import levels
from tosa_py.rewrite.site import Decline

COMPARISONS = frozenset({"tosa.equal", "tosa.greater", "tosa.greater_equal"})
# Steps of the i32 in which operands are compared, for each step of the first.
_SUBSTEPS = 2**8


def select(planner: Planner, op: Op) -> Lowering:
    """A PReLU needs no comparison: it is the greater of x and slope * x, or else the lesser."""
    slopes = prelu_slopes(planner, op)
    if slopes is not None and (np.all(slopes <= 1) or np.all(slopes >= 1)):
        name = "tosa.maximum" if np.all(slopes <= 1) else "tosa.minimum"
        return Aligned(planner, op, name, operands(op)[1:])
    return Select(planner, op)


def prelu_slopes(planner: Planner, op: Op) -> Array | None:
    test = producer(op.operands[0])
    if test is None or test.name not in ("tosa.greater", "tosa.greater_equal"):
        return None
    for x, zero, kept, scaled in ((0, 1, 1, 2), (1, 0, 2, 1)):
        negative = planner.lowerings.get(op.operands[scaled])
        if (
            isinstance(negative, AffineLowering)
            and test.operands[x] == op.operands[kept] == negative.input
            and planner.constants.scalar(test.operands[zero]) == 0
            and not np.any(negative.addend)
        ):
            return np.asarray(negative.factor)
    return None


class Select(Lowering):
    """The condition stays as it is. `compare` then finds it an integer form."""

    def __init__(self, planner: Planner, op: Op) -> None:
        super().__init__(planner, op)
        pending, seen = [op.operands[0]], set[Value]()
        while pending and len(seen) < MOST_OPS:
            source = producer(condition := pending.pop())
            if source is not None and condition not in seen and planner.is_quantized(condition):
                seen.add(condition)
                for value in operands(source):
                    if source.name not in COMPARISONS:
                        pending.append(value)
                    elif value not in planner.constants:
                        _comparable(planner, value, source)
        self.parts = parts = [planner.info(each, op) for each in operands(op)[1:]]
        low, high = min(each.low for each in parts), max(each.high for each in parts)
        rounding = Rounding.worst(*(each.rounding for each in parts))
        bits, exact = max(8, *(each.bits for each in parts)), common_encoding(parts)
        self.info = ValueInfo(low, high, bits, exact, rounding, gap=joined_gap(parts))

    def lower(self, target: Encoding) -> Steps:
        op = self.op
        if not target.is_uniform:
            return (yield from self.by_way_of(self.info.fine(), target))
        branches = [(yield op.operands[1], target), (yield op.operands[2], target)]
        error, mask = (
            max(each.error for each in branches),
            self.planner.constants.array(op.operands[0]),
        )
        for index, (masked, other) in enumerate((branches, branches[::-1])):
            numbers = masked.node.numbers
            if mask is not None and numbers is not None and np.all(numbers == target.low):
                # A constant mask is one op on any device, where a `select` is three or none.
                ceilings = np.where(compact(mask) == index, target.high, target.low)
                ceiling = constant(
                    op, ceilings, "i32", np.shape(ceilings) or (1,) * len(self.shape)
                )
                wide = other.node if target.element == "i32" else rescale(op, other.node, 1, "i32")
                node = elementwise(op, "tosa.minimum", wide, ceiling)
                keeps_size = DYNAMIC not in self.shape or keeps_shape(op, op.operands[2 - index])
                if node.shape == self.shape and keeps_size:
                    return Result(
                        node if wide is other.node else rescale(op, node, 1, target.element), error
                    )
        inputs = [op.operands[0], *(each.node for each in branches)]
        return Result(self.like(inputs, target.element), error)


def compare(planner: Planner, op: Op) -> PlannedValue:
    """The comparison on integers, with the very result that it has on floats."""
    first = int(op.operands[0] in planner.constants)
    x, other = op.operands[first], op.operands[1 - first]
    node, floats, integers = _operand(planner, x, op)
    wide = rescale(op, node, _SUBSTEPS, "i32")

    def places(numbers: Array) -> Array:
        """Twice the integer of x that equals each number, or the odd number between two."""
        below, up_to = (np.searchsorted(floats, numbers, side) for side in ("left", "right"))
        return np.asarray(below + up_to - 1 + 2 * integers[0])

    if other in planner.constants:
        numbers = places(planner.numbers(other, op)) * (_SUBSTEPS // 2)
        bound = constant(op, numbers, "i32", ranked(other, op))
    else:
        other_node, other_floats, other_integers = _operand(planner, other, op)
        wanted = places(other_floats)
        scaled = _rescaled(planner, (x, other), other_node, other_integers, op)
        # Both orders agree if each of the other's integers falls in the same place.
        if np.array_equal(
            np.clip(_places_of(scaled[1]), *places(np.array([-np.inf, np.inf]))), wanted
        ):
            bound = scaled[0]
        elif node.element == other_node.element == "i8":
            entries = np.interp(np.arange(-256, 257), other_integers, wanted)
            bound = lookup(op, rescale(op, other_node, 128, "i16"), entries)
        else:
            raise Decline("f32 rounding decides it for some values of its two scales", op=op)
    return copy_of(op, [bound, wide] if first else [wide, bound], "i1")


def _places_of(numbers: Array) -> Array:
    return np.asarray(numbers // _SUBSTEPS * 2 + (numbers % _SUBSTEPS > 0))


def _comparable(planner: Planner, value: Value, op: Op) -> ValueInfo:
    info = planner.info(value, op)
    if not (info.is_narrow and info.origin):
        raise Decline("it compares a value that no Q has rounded", op=op)
    return info


def _operand(planner: Planner, value: Value, op: Op) -> tuple[PlannedValue, Array, Array]:
    """Its integers, the floats that they can stand for in rising order, and those integers."""
    info = _comparable(planner, value, op)
    own = info.narrow()
    low, high = (round(each) for each in own.span(info.low, info.high))
    least, _ = limits(own.element)
    floats = levels(planner, value, info).low[low - least : high - least + 1]
    if not np.all(np.diff(floats) > 0):
        raise Decline("f32 rounding merges values of its input", op=op)
    return exactly(planner.lower(value, own, op, 1.5)), floats, np.arange(low, high + 1)


def _rescaled(
    planner: Planner, values: tuple[Value, Value], node: PlannedValue, integers: Array, op: Op
) -> tuple[PlannedValue, Array]:
    """The second value in the substeps of the first: the node, and its result for each integer."""
    one, other = (planner.info(each, op).narrow() for each in values)
    ratio = min(
        float(one.inverse_scale / other.inverse_scale) * _SUBSTEPS, 2.0 ** (28 - other.bits)
    )
    addend = round(float(np.clip(one.offset * _SUBSTEPS - other.offset * ratio, -(2**29), 2**29)))
    multiplier, shift = (int(each) for each in multipliers(np.asarray(ratio), 31))
    scaled = rescale(op, node, ratio, "i32")
    scaled = with_number(op, "tosa.add", scaled, addend) if addend else scaled
    return scaled, apply_scale(integers, multiplier, shift) + addend
