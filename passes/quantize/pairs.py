"""Write Qs and DQs in plain TOSA, which any runner takes and no folder deletes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import block_ops, blocks, erase_dead, operands, producer, results, walk
from tosa_py.ir.handles import Location, Op, Type, Value
from tosa_py.ir.signature import arguments
from tosa_py.ir.types import element_type_of, shape_of
from tosa_py.passes.quantize.grids import Grid
from tosa_py.passes.quantize.placement import Placement, is_narrow_conversion
from tosa_py.passes.quantize.simulation import Slot
from tosa_py.passes.quantize.weights import Rounded, Weight


class Plan(NamedTuple):
    """All that quantizing changes."""

    grids: Mapping[Value, Grid]
    weights: Sequence[tuple[Weight, Rounded]]
    #: Constants that change and stay floats, such as biases.
    floats: Mapping[Slot, Array]


def write(plan: Plan, placement: Placement, function: Op) -> None:
    """`function` is the one that the plan is for, or a copy of it."""
    ops = block_ops(blocks(function)[0])
    twin_ops = dict(zip(walk(placement.function), walk(function), strict=True))
    twins = dict(zip(arguments(placement.function), arguments(function), strict=True))
    for old, new in twin_ops.items():
        twins.update(zip(results(old), results(new), strict=True))
    following = dict(pairwise(ops))
    pairs = [
        (
            twins[value],
            grid,
            [twin_ops[op] for op in placement.float_uses(value)],
            following.get(twin_ops[placement.points[value].ops[-1]], ops[0]),
            placement.points[value].ops[-1].location,
        )
        for value, grid in plan.grids.items()
    ]
    owners = {old.results[0]: new for old, new in twin_ops.items() if len(old.results)}
    replaced = []

    def put(slot: Slot, value: Value) -> None:
        op, index = owners[slot[0]], slot[1]
        replaced.append(producer(op.operands[index]))
        op.operands[index] = value

    for pair in pairs:
        _insert_pair(*pair)
    for weight, (integers, scales) in plan.weights:
        first = owners[weight.slots[0][0]]
        builder, element = Builder(first), f"i{8 * integers.itemsize}"
        stored = builder.constant(np.broadcast_to(integers, weight.numbers.shape), element)
        real = _dequantize(builder, stored, scales, 0, element_type_of(first.result))
        for slot in weight.slots:
            put(slot, real)
    for slot, numbers in plan.floats.items():
        op = owners[slot[0]]
        shape = np.broadcast_shapes(numbers.shape, shape_of(op.operands[slot[1]]) or ())
        put(slot, Builder(op).constant(np.broadcast_to(numbers, shape), element_type_of(op.result)))
    erase_dead(filter(None, replaced))


def _insert_pair(value: Value, grid: Grid, readers: Sequence[Op], before: Op, at: Location) -> None:
    if not readers:
        return
    builder, original = Builder(before, at), value
    if is_narrow_conversion(value):
        # These are integers already. A scale of 1 makes their cast a DQ.
        value = with_numbers(builder, "tosa.mul", value, 1)
        if not grid.clip:
            _redirect(readers, original, value)
            return
    # The inverse as an f32 would make the Q's scale differ from the DQ's in its last bit.
    scale = constant_beside(builder, value, grid.scale)
    steps = builder.elementwise("tosa.mul", value, builder.elementwise("tosa.reciprocal", scale))
    if grid.zero_point:
        steps = with_numbers(builder, "tosa.add", steps, grid.zero_point)
    if grid.clip:
        steps = builder.clamp(steps, *grid.clip)
    integers = builder.cast(steps, f"i{grid.bits}")
    real = _dequantize(builder, integers, grid.scale, grid.zero_point, element_type_of(value))
    _redirect(readers, original, real)


def _redirect(readers: Sequence[Op], old: Value, new: Value) -> None:
    for op in readers:
        for index, operand in enumerate(operands(op)):
            if operand == old:
                op.operands[index] = new


def _dequantize(
    builder: Builder, integers: Value, scale: Any, zero_point: int, real: Type
) -> Value:
    steps = builder.cast(integers, real)
    if zero_point:
        steps = with_numbers(builder, "tosa.sub", steps, zero_point)
    return with_numbers(builder, "tosa.mul", steps, scale)


def with_numbers(builder: Builder, name: str, value: Value, numbers: Any) -> Value:
    return builder.elementwise(name, value, constant_beside(builder, value, numbers))


def constant_beside(builder: Builder, value: Value, numbers: Any) -> Value:
    array = np.reshape(numbers, np.shape(numbers) or (1,) * len(shape_of(value) or ()))
    return builder.constant(array, element_type_of(value))
