"""Any pointwise function of one tensor as a `table`, however many ops spell it."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.qdq.chains import integer_range
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.graph import operands
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import element_of, shape_of
from tosa_py.passes.integer.arrays import compact, largest
from tosa_py.passes.integer.encoding import Encoding, Result, limits
from tosa_py.passes.integer.evaluation import compute_pointwise, is_pointwise
from tosa_py.passes.integer.interpolation import Fit, best_fit
from tosa_py.passes.integer.plan import PlannedValue, constant
from tosa_py.passes.integer.planner import Lowering, Planner, Steps, ValueInfo
from tosa_py.passes.integer.rescaling import requantize
from tosa_py.rewrite.site import Decline

# GELU takes up to 14 ops. The limit keeps the work linear on a long run of pointwise ops.
_MOST_OPS = 32
# A change of the result, in its steps, that counts as none.
_FLAT = 0.02
_HUGE = 1e30


class UnaryFunction(NamedTuple):
    """The last op's result as a function of `root`."""

    root: Value
    ops: tuple[Op, ...]
    #: False while the ops only scale, shift and clamp, which takes no table.
    is_nonlinear: bool


def curve_of(
    planner: Planner, op: Op, curves: dict[Value, UnaryFunction], is_nonlinear: bool
) -> UnaryFunction | None:
    if not is_pointwise(op) or integer_range(element_of(op.result)):
        return None
    parts = []
    for value in operands(op):
        if value in planner.constants:
            if value in planner.lowerings and math.prod(shape_of(value) or ()) > 1:
                return None
            numbers = planner.constants.numbers(value)
            if numbers is None or compact(numbers).ndim:
                return None
        elif shape_of(value) != shape_of(op.result) or integer_range(element_of(value)):
            return None
        else:
            parts.append((value, curves.get(value)))
    whole = [curve or UnaryFunction(value, (), False) for value, curve in parts]
    ops = tuple(dict.fromkeys([*(each for curve in whole for each in curve.ops), op]))
    if len({curve.root for curve in whole}) == 1 and len(ops) <= _MOST_OPS:
        return UnaryFunction(
            whole[0].root, ops, is_nonlinear or any(curve.is_nonlinear for curve in whole)
        )
    return UnaryFunction(parts[0][0], (op,), is_nonlinear) if len(dict(parts)) == 1 else None


class _Steepness(NamedTuple):
    """The greatest first and second differences of a function's samples."""

    slope: float
    jump: float

    @staticmethod
    def of(samples: Array) -> _Steepness:
        return _Steepness(largest(np.diff(samples)), largest(np.diff(samples, 2)))


class Table(Lowering):
    def __init__(
        self, planner: Planner, op: Op, curve: UnaryFunction, otherwise: Lowering | None
    ) -> None:
        """`otherwise` is the op's own lowering, for a function that no table follows closely."""
        super().__init__(planner, op)
        self.curve, self.otherwise = curve, otherwise
        self.root = root = planner.info(curve.root, op)
        self.is_exact = root.is_narrow
        samples = self._samples(root.narrow())
        # Between two samples the function is taken to stay within one more such difference.
        margin = 0.0 if self.is_exact else largest(np.diff(samples))
        self.info = ValueInfo(
            float(samples.min()) - margin, float(samples.max()) + margin, root.bits
        )

    def _samples(self, encoding: Encoding) -> Array:
        """The function at each integer of the encoding's type, in the ops' own float types."""
        root, recent = self.curve.root, self.planner.samples
        if (root, encoding.key) not in recent:
            least, greatest = limits(encoding.element)
            real = np.clip(
                encoding.real(np.arange(least, greatest + 1)), self.root.low, self.root.high
            )
            recent.clear()
            recent[root, encoding.key] = {root: real.astype(numpy_dtype(element_of(root)))}
        known = recent[root, encoding.key]
        if len(known) > 2 * _MOST_OPS:
            known = recent[root, encoding.key] = {root: known[root]}
        for op in self.curve.ops:
            if op.result not in known:
                inputs = [known[v] if v in known else self._scalar(v) for v in operands(op)]
                known[op.result] = compute_pointwise(op, inputs)
        if np.isnan(known[self.op.result]).any():
            raise Decline("it is NaN for some of its inputs", op=self.op)
        return np.clip(known[self.op.result].astype(np.float64), -_HUGE, _HUGE)

    def _scalar(self, value: Value) -> Array:
        numbers = self.planner.constants.numbers(value)
        assert numbers is not None
        return numbers.ravel()[:1]

    def lower(self, target: Encoding) -> Steps:
        if not target.is_uniform:
            return (yield from self.by_way_of(self.info.fine(), target))
        op, own = self.op, self.root.narrow()
        if own.bits == target.bits == 8:
            source = yield self.curve.root, own
            ideal = target.ideal(self._samples(own))
            table = constant(op, np.rint(ideal), "i8")
            node = PlannedValue(op, self.shape, "i8", "tosa.table", [source.node, table])
            return Result(node, 0.5 + self._inherited(_Steepness.of(ideal), source.error))
        own = self._domain(own, target)
        fit, steepness = self._fit(own, target)
        expected = fit.error + self._inherited(steepness, 0.0 if self.is_exact else 0.5)
        if expected > fit.allowed and self.otherwise is not None:
            with suppress(Decline):
                return (yield from self.otherwise.lower(target))
        source = yield self.curve.root, own
        steps = replace(target, inverse_scale=compact(1), offset=compact(0))
        result = requantize(op, fit.plan(op, source.node), steps)
        inherited = self._inherited(steepness, source.error)
        return Result(result.node, result.error + fit.error + inherited)

    def _fit(self, own: Encoding, target: Encoding) -> tuple[Fit, _Steepness]:
        """Apart from `lower`, so that the samples are freed while it waits for its input."""
        samples = self._samples(own) * target.inverse_scale + target.offset
        fit = best_fit(samples, own, target, self.is_exact and self.root.narrow().bits == 8)
        return fit, _Steepness.of(np.clip(samples, target.low, target.high))

    def _domain(self, own: Encoding, target: Encoding) -> Encoding:
        """The i16 encoding for the table's input."""
        if own.bits == 8:
            return own.widened()
        if self.is_exact:
            return own
        # The proved range of a sum is wide. Spend the inputs where the result still changes.
        ideal = target.ideal(self._samples(own))
        first = np.argmax(np.abs(ideal - ideal[0]) > _FLAT)
        last = len(ideal) - 1 - np.argmax(np.abs(ideal - ideal[-1])[::-1] > _FLAT)
        low, high = (float(own.real(each - 2**15)) for each in (first - 1, last + 1))
        return ValueInfo(low, high, 16).spread("i16")

    def _inherited(self, steepness: _Steepness, input_error: float) -> float:
        """What an error in the input does to the result."""
        if self.is_exact and input_error < 1e-3:
            return 0.0
        # However small the error, it may cross a jump.
        return max(input_error * steepness.slope, steepness.jump) + 2 * _FLAT
