"""`max-constant-growth`: which constants may be stored in more than one memory order."""

from __future__ import annotations

import math
from collections import Counter

from tosa_py.ir.constants import data_attribute, is_splat
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Attribute, Op
from tosa_py.ir.signature import top_level
from tosa_py.ir.types import element_bytes, type_shape
from tosa_py.passes.transposes.block_graph import Tensor
from tosa_py.passes.transposes.constant_store import attribute_of
from tosa_py.passes.transposes.layouts import Layouts
from tosa_py.passes.transposes.views import View, order_for


def holders(root: Op) -> Counter[Attribute]:
    """For each constant's data, the number of ops that hold it."""
    return Counter(data for data in map(data_attribute, walk(root)) if data is not None)


def stored_bytes(root: Op) -> int:
    """Equal data counts once, and a splat not at all."""
    return sum(map(_size, holders(root)))


def _size(data: Attribute) -> int:
    shape = type_shape(getattr(data, "type", None))
    if shape is None or is_splat(data):
        return 0
    return math.prod(shape) * element_bytes(str(data.type.element_type))  # type: ignore[attr-defined]


class GrowthBudget:
    """The bytes that constants may still grow by, for one run of the pass on a module."""

    def __init__(self, root: Op, cap: int) -> None:
        self.left, self._holders = cap, holders(top_level(root))

    def is_held_elsewhere(self, constant: Tensor) -> bool:
        """If so, the old data stays however this block changes."""
        return constant.is_shared or self._holders[attribute_of(constant)] > 1

    def moves_for_free(self, constant: Tensor) -> bool:
        """Whether only one op reads the constant, directly or through transposes."""
        if not _size(attribute_of(constant)):
            return True
        tensor: Tensor | None = constant
        while tensor is not None and len(tensor.uses) == 1:
            ((reader, _),) = tensor.uses
            tensor = reader.output if reader.perms else None
        return tensor is None and not self.is_held_elsewhere(constant)

    def review(self, layouts: Layouts) -> tuple[int, dict[Tensor, View]]:
        """The plan's growth, and the one view to keep of each constant that does not fit."""
        growths = []
        for root, instances in layouts.instances.items():
            if root.tensor.is_constant:
                wanted = list(instances.values())
                stays = root.view in wanted or self.is_held_elsewhere(root.tensor)
                copies = len(set(wanted) - {root.view}) - (not stays)
                # Only from a plain permutation can one transpose be sure to reach every reader.
                plain = (view for view in wanted if order_for(root.view, view) is not None)
                kept = root.view if stays else next(plain, root.view)
                growths.append((copies * _size(attribute_of(root.tensor)), root.tensor, kept))
        total, refused = 0, {}
        for growth, constant, kept in sorted(growths, key=lambda each: each[0]):
            if total + growth <= self.left:
                total += growth
            else:
                refused[constant] = kept
        return total, refused
