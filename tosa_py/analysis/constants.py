"""Which values constants alone determine, and their elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from tosa_py.analysis.axes import MOST_ELEMENTS, after_move, can_expand, unbroadcast
from tosa_py.analysis.moves import DATA_MOVEMENT
from tosa_py.errors import TosaPyError
from tosa_py.evaluate import can_evaluate, evaluate_op, is_pointwise
from tosa_py.ir.constants import CONSTANT_OPS, Array, constant_array, distinct, numpy_dtype
from tosa_py.ir.graph import operands, producer, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.traits import CONVOLUTION_OPS, is_pure
from tosa_py.ir.types import element_of, is_tensor, static_shape_of

T = TypeVar("T")

# Multiply-adds for each element that folding may make.
_WORK_PER_ELEMENT = 64
# Not even a view of a splat can be much larger in numpy.
_LARGEST_VIEW = 2**56
# The most elements that a rewrite may write out of fewer, as from a splat or by a tile.
_SMALL = 1 << 22
# Exports have at most four moves in a row. The limit keeps each lookup's time constant.
_LONGEST_CHAIN = 16
_WIDENINGS = (("i8", "i16"), ("i8", "i32"), ("i16", "i32"))


def folded_constant(value: Value, most_elements: int = MOST_ELEMENTS) -> Array | None:
    """The elements of `value`, if it is constant. This keeps nothing, so a pattern may call it.

    It looks at no more than 64 values, which keeps each call's time constant.
    """
    return Constants(most_elements, most_values=64).array(value)


def stored_constant(value: Value) -> Array | None:
    """As `folded_constant`, but only through data movement and casts that widen integers.

    So a rewrite that copies the elements cannot dissolve the dequantize of a weight.
    """
    source = constant_behind(value)
    if source is None:
        return None
    return constant_array(value) if source.result == value else folded_constant(value, _SMALL)


def constant_behind(value: Value) -> Op | None:
    """The constant op that `stored_constant` starts from."""
    for _ in range(_LONGEST_CHAIN + 1):
        op = producer(value)
        if op is None or op.name in CONSTANT_OPS:
            return op
        if op.name not in DATA_MOVEMENT and op.name != "tosa.cast":
            break
        old, new = element_of(op.operands[0]), element_of(value)
        if not ((old, new) in _WIDENINGS if op.name == "tosa.cast" else old == new):
            break
        value = op.operands[0]
    return None


def is_compact(array: Array) -> bool:
    """Whether it costs little, or no more than the constant itself, to write out all elements."""
    return can_expand(array.shape, distinct(array), most=_SMALL)


def constant_values(ops: Iterable[Op], given: Iterable[Value] = ()) -> set[Value]:
    """`given`, and the results of those `ops` that constants alone determine, foldable or not."""
    constants = set(given)
    for op in ops:
        if is_pure(op) and constants.issuperset(operands(op)):
            constants.update(results(op))
    return constants


def solve(
    value: Value,
    known: dict[Value, T],
    needs: Callable[[Value], Iterable[Value]],
    compute: Callable[[Value], T],
    unknown: Callable[[Value], T],
) -> T:
    """Fill in `known[value]` after all that it needs, without recursion.

    `unknown` answers for a value that needs itself, as one can in a block that is never reached.
    """
    pending = [value]
    started: set[Value] = set()
    while pending:
        top = pending[-1]
        if top in known:
            pending.pop()
        elif missing := [each for each in needs(top) if each not in known]:
            if not started.isdisjoint(missing):
                known[top] = unknown(top)
            else:
                started.add(top)
                pending += reversed(missing)
        else:
            known[top] = compute(top)
    return known[value]


class Constants:
    """Values that `evaluate_op` can compute from constant ops. It is valid until the IR changes.

    `value in constants` reads no data. Elements are computed when first asked for, and are None
    after all if a resource has no data, or if an op would make more than `most_elements` out of
    fewer. A splat is never written out to be moved or to go through a pointwise op.
    """

    def __init__(self, most_elements: int = MOST_ELEMENTS, most_values: float = math.inf) -> None:
        self._most_elements, self._most_values = most_elements, most_values
        self._is_constant: dict[Value, bool] = {}
        self._arrays: dict[Value, Array | None] = {}

    def __contains__(self, value: Value) -> bool:
        sources: dict[Value, list[Value] | None] = {}

        def needs(each: Value) -> list[Value]:
            if each not in sources:
                sources[each] = _sources(each) if len(sources) < self._most_values else None
            # One at a time, so that an activation's weights are not looked at.
            for source in sources[each] or ():
                if not self._is_constant.get(source):
                    return [source]
            return []

        def decide(each: Value) -> bool:
            return not needs(each) and sources[each] is not None

        return solve(value, self._is_constant, needs, decide, lambda _: False)

    def exclude(self, value: Value) -> None:
        """Treat `value` as not constant, and so look no further back than it."""
        self._is_constant[value] = False

    def release(self, value: Value) -> None:
        """Free the elements of a value that no later question needs."""
        self._arrays[value] = None

    def array(self, value: Value) -> Array | None:
        """The elements in the value's shape, read-only, with a stride of 0 where they repeat."""
        if value not in self:
            return None
        return solve(value, self._arrays, _operands_behind, self._compute, lambda _: None)

    def numbers(self, value: Value) -> Array | None:
        """Without that repetition: 0-d for a splat, else in a shape that broadcasts."""
        array = self.array(value)
        return None if array is None else unbroadcast(array)

    def scalar(self, value: Value) -> float | None:
        """The one number in all elements."""
        numbers = self.numbers(value)
        if numbers is None or not numbers.size or np.any(numbers != numbers.flat[0]):
            return None
        return float(numbers.flat[0])

    def _compute(self, value: Value) -> Array | None:
        op, shape = producer(value), static_shape_of(value)
        assert op is not None
        inputs = [array for each in operands(op) if (array := self._arrays[each]) is not None]
        if len(inputs) < len(op.operands):
            return None
        try:
            if op.name in DATA_MOVEMENT:
                array = self._moved(op, inputs[0])
            elif self._is_affordable(op, inputs):
                array = evaluate_op(op, inputs)[results(op).index(value)]
            else:
                return None
            return array if array is None or shape is None else np.broadcast_to(array, shape)
        except (TosaPyError, ValueError):  # shapes or indices that the verifier does not check
            return None

    def _moved(self, op: Op, array: Array) -> Array | None:
        numbers = unbroadcast(array)
        moved = after_move(op, numbers, self._most_elements)
        dtype = numpy_dtype(element_of(op.result))
        return None if moved is None else distinct(moved).astype(dtype, copy=False)

    def _is_affordable(self, op: Op, inputs: list[Array]) -> bool:
        if not inputs:
            return True
        limit = max(self._most_elements, sum(distinct(each).size for each in inputs))
        if is_pointwise(op) and op.name != "tosa.table":
            shapes = (distinct(each).shape for each in inputs)
            return math.prod(np.broadcast_shapes(*shapes)) <= limit
        size = math.prod(static_shape_of(op.results[0]) or ())
        if op.name in CONVOLUTION_OPS or op.name == "tosa.matmul":
            terms = inputs[0].shape[-1] if op.name == "tosa.matmul" else inputs[1][0].size
            if size * terms > limit * _WORK_PER_ELEMENT:
                return False
        return max(size, *(each.size for each in inputs)) <= limit


def _operands_behind(value: Value) -> list[Value]:
    op = producer(value)
    return [] if op is None else operands(op)


def _sources(value: Value) -> list[Value] | None:
    """The values that must be constant for this one to be; None if it cannot be."""
    op, shape = producer(value), static_shape_of(value)
    if op is None or op.name == "tensor.empty" or not can_evaluate(op):
        return None
    if is_tensor(value) and (shape is None or not 0 < math.prod(shape) < _LARGEST_VIEW):
        return None
    return operands(op)
