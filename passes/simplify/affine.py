"""`x * scale + shift` with constants, and what becomes of the two where elements move."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.axes import after_move, before_move, can_expand, compact
from tosa_py.analysis.constants import is_compact
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import shape_of, with_dim
from tosa_py.passes.simplify.survey import SIGNLESS_ZERO
from tosa_py.passes.simplify.weights import FLOATS, LARGEST_PARAMETER, swallows
from tosa_py.rewrite.matching import covers, given, is_frozen, need
from tosa_py.rewrite.site import Site

STEP_OPS = ("tosa.add", "tosa.sub", "tosa.mul")
ONE, ZERO = np.ones(()), np.zeros(())
# A reshape that merges the channels with other axes writes out a number for each element.
_LARGEST_RESHAPE = 1 << 24


class Affine(NamedTuple):
    """Both are float64, and 0-d or of the tensor's rank."""

    scale: Array = ONE
    shift: Array = ZERO

    @staticmethod
    def of(name: str, index: int, numbers: Array) -> Affine:
        """What one of STEP_OPS does, if its operand `index` holds these numbers."""
        if name == "tosa.mul":
            return Affine(scale=numbers)
        if name == "tosa.add":
            return Affine(shift=numbers)
        return Affine(ONE, np.asarray(-numbers)) if index else Affine(np.array(-1.0), numbers)

    @property
    def scales(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def shifts(self) -> bool:
        return bool(self.shift.any())

    @property
    def op_count(self) -> int:
        return self.scales + self.shifts

    def then(self, other: Affine, like: Value) -> Affine | None:
        """Both in turn; None if that takes more numbers than either has, or loses the result."""
        for parts in ((self.scale, other.scale), (self.shift, *other)):
            shape = np.broadcast_shapes(*(each.shape for each in parts))
            if not can_expand(shape, *parts, most=1):
                return None
        scale = self.scale * other.scale
        underflows = (np.abs(scale) < np.finfo(float).tiny) & (self.scale != 0) & (other.scale != 0)
        if underflows.any() or swallows(other.scale, self.shift, other.shift, like):
            return None
        return Affine(compact(scale), compact(self.shift * other.scale + other.shift))

    def moved(self, move: Site, *, back: bool = False) -> Affine:
        """For the result of a move, or with `back` for its input."""
        if move.name == "tosa.reshape" and (self.scale.ndim or self.shift.ndim):
            need(abs(math.prod(given(shape_of(move.result)))) <= _LARGEST_RESHAPE)
        follow = before_move if back else after_move
        return Affine(*(compact(given(follow(move.op, each))) for each in self))

    def along(self, axis: int, count: int) -> Affine:
        """As vectors, if they vary along no other axis."""
        need(0 < count <= LARGEST_PARAMETER)
        need(all(not each.ndim or each.size == each.shape[axis] == count for each in self))
        return Affine(*(np.broadcast_to(each.ravel(), count) for each in self))

    def part(self, axis: int, start: int, count: int) -> Affine:
        indices = range(start, start + count)
        return Affine(
            *(compact(n.take(indices, axis)) if n.ndim and n.shape[axis] > 1 else n for n in self)
        )

    def within(self, shape: tuple[int, ...], axis: int, start: int, count: int) -> Affine:
        """For a tensor of this shape, of which it changes only a stretch of one axis."""
        wholes = []
        for numbers, neutral in zip(self, (1.0, 0.0), strict=True):
            own = with_dim(numbers.shape or (1,) * len(shape), axis, shape[axis])
            need(can_expand(own, most=LARGEST_PARAMETER))
            whole = np.full(own, neutral)
            whole[(*[slice(None)] * axis, slice(start, start + count))] = numbers
            wholes.append(compact(whole))
        return Affine(*wholes)


class ConstantArithmetic(NamedTuple):
    """An `add`, `sub` or `mul` with a finite constant that does not broadcast its input."""

    input: Value
    constant: Value
    affine: Affine


def step_of(site: Site) -> ConstantArithmetic | None:
    if site.name not in STEP_OPS:
        return None
    if (key := (step_of, site.result)) not in site.memo:
        site.memo[key] = _read_step(site)
    return site.memo[key]


def _read_step(site: Site) -> ConstantArithmetic | None:
    if site.element(site.result) not in FLOATS or is_frozen(site):
        return None
    inputs = site.operands
    for index in (1, 0):
        x, constant = inputs[1 - index], inputs[index]
        if x.type != site.result.type or (stored := site.constant(constant)) is None:
            continue
        if not covers(x, constant) or not is_compact(stored):
            continue
        # A mask of -inf must meet no factor.
        if not np.isfinite(numbers := compact(stored)).all():
            return None
        is_idle_sum = site.name != "tosa.mul" and not numbers.any()
        if is_idle_sum and not site.is_marked(site.result, SIGNLESS_ZERO):
            return None
        return ConstantArithmetic(x, constant, Affine.of(site.name, index, numbers))
    return None
