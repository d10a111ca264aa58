"""What tensors with dynamic dims may really weigh.

Costs count `?` as 1, but not every `?` is the same: after a reshape, tile, pad or concat it is a
multiple of another, or larger by some amount. A plan must hold at a small and at a large size.
"""

from __future__ import annotations

import math

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import constant_shape
from tosa_py.ir.types import DYNAMIC, Shape
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import OpNode
from tosa_py.passes.transposes.dissolving import Dissolved, Root, Seen

#: The sizes that are tried for each `?` of an argument, or of a result of a fixed op.
TRIAL_SIZES = (1, 1 << 20)


def trial_bytes(dissolved: Dissolved) -> dict[Root, tuple[int, ...]]:
    """For each root with a dynamic dim, its bytes at each of TRIAL_SIZES."""
    dynamic = [root for root in dissolved.roots if DYNAMIC in (root.tensor.info.shape or ())]
    trials = [_shapes_at(size, dynamic, dissolved) for size in TRIAL_SIZES]
    found = {}
    for root in dynamic:
        info = root.tensor.info
        element = info.bytes // abs(math.prod(info.shape or ()))
        found[root] = tuple(element * math.prod(shapes[root]) for shapes in trials)
    return found


def _shapes_at(size: int, dynamic: list[Root], dissolved: Dissolved) -> dict[Root, Shape]:
    shapes: dict[Root, Shape] = {}
    for root in dynamic:  # each comes after those that its producer reads
        declared, node = root.tensor.info.shape or (), root.tensor.producer
        inferred = [size] * len(declared)
        if node is not None and node.layout:
            operands = [_shape_of(dissolved.seen[node.inputs[i]], shapes) for i in node.layout]
            inferred = _result_shape(node, operands)
        shapes[root] = tuple(
            n if dim == DYNAMIC else dim for dim, n in zip(declared, inferred, strict=True)
        )
    return shapes


def _shape_of(seen: Seen, shapes: dict[Root, Shape]) -> Shape:
    root = seen.root
    declared = root.tensor.info.shape or ()
    actual = shapes.get(root, declared)
    if root.is_rigid:
        return tuple(actual[root.view.index(axis)] for axis in seen.view)
    shape = views.shape_of(seen.view)
    return tuple(math.prod(actual) // -math.prod(shape) if dim == DYNAMIC else dim for dim in shape)


def _result_shape(node: OpNode, operands: list[Shape]) -> list[int]:
    shape = [max(dims) for dims in zip(*operands, strict=True)]
    if node.name == "tosa.concat":
        axis = scalar_attr(node.op, "axis")
        shape[axis] = sum(each[axis] for each in operands)
    elif node.name == "tosa.matmul":
        shape[1:] = operands[0][1], operands[1][2]
    elif node.name in ("tosa.tile", "tosa.pad"):
        numbers = constant_shape(node.inputs[1].value) or ()
        for axis in range(len(shape)):
            if node.name == "tosa.tile":
                shape[axis] *= abs(numbers[axis])
            else:
                shape[axis] += max(sum(numbers[2 * axis : 2 * axis + 2]), 0)
    elif node.dropped_axis is not None:
        del shape[node.dropped_axis]
    return shape
