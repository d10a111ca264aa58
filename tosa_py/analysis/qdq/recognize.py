"""Find every quantize (Q) and dequantize (DQ) of a function, however it is spelled.

    Q:   mul 1/s, round, add zp, clamp, cast        or   mul 1/s, cast i32, add zp, clamp, cast
    DQ:  cast i32, sub zp, cast f32, mul s          or   cast f32, sub zp, mul s, cast
    `quant.qcast` and `quant.dcast`

Steps that do nothing may be missing, operands may be commuted, and a clamp may be a `maximum` and
a `minimum`. The constants are checked too: scales are positive, zero points and bounds are whole
numbers that fit the storage.

A fake-quantize has no integer tensor. It is a Quantize and a Dequantize with `fake` set, which
meet in a float tensor that holds whole numbers; `storage` is the narrowest type for their range.

Transposes and reshapes inside a chain are its `moves`, and `axis` is an axis of its result. So a
chain is `moves.replay(builder, chain.input, chain.moves)` followed by arithmetic alone. Moves
between two chains belong to neither.

A chain states what its result is, not that its ops have no other readers: after CSE, chains share
ops. To remove one, replace the uses of its result and call `erase_dead`.
"""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from tosa_py.analysis.moves import MOVES
from tosa_py.analysis.qdq.chains import (
    Chain,
    Dequantize,
    Qdq,
    Quantize,
    integer_range,
    is_float,
    narrowest_storage,
)
from tosa_py.analysis.qdq.quant_types import match_quant_cast
from tosa_py.analysis.qdq.steps import ChainStep, Steps, add_up, extent, holds_any_sum
from tosa_py.ir.constants import CONSTANT_OPS, Array, numpy_dtype
from tosa_py.ir.graph import has_one_use, operands, producer, walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import weight_arguments
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import bit_width, element_of, storage_name

__all__ = ["Dequantize", "Qdq", "Quantize", "recognize"]

C = TypeVar("C", bound=Chain)

_DEQUANTIZE_ENDS = frozenset({"tosa.mul", "tosa.sub", "tosa.add", "tosa.cast"})
_ACCUMULATORS = CONVOLUTION_OPS | {"tosa.matmul"}
# A grouped convolution is a concat of several.
_ON_ACCUMULATORS = frozenset(
    f"tosa.{name}" for name in ("add", "sub", "clamp", "maximum", "minimum", "concat")
)
_MOST_CLIPS = 3
# Wider integers are as likely to be indices, unless something shows that they are quantized.
_NARROW_BITS = 16


def recognize(function: Op) -> Qdq:
    """The chains in `function` and its regions. This takes linear time and changes nothing."""
    recognizer = _Recognizer(function)
    for op in walk(function):
        recognizer.visit(op)
    quantizes, dequantizes = _longest(recognizer.quantizes), _longest(recognizer.dequantizes)
    return Qdq(quantizes, dequantizes, tuple(recognizer.near_misses), tuple(recognizer.strays))


def _longest(chains: dict[Value, C]) -> dict[Value, C]:
    """Without the chains that are only the beginning of another."""
    inner = {op for chain in chains.values() for op in chain.ops[:-1]}
    return {value: chain for value, chain in chains.items() if chain.op not in inner}


class _Recognizer:
    """Visits ops in source order, and tries each as the end of a chain."""

    def __init__(self, function: Op) -> None:
        self.quantizes: dict[Value, Quantize] = {}
        self.dequantizes: dict[Value, Dequantize] = {}
        self._steps = Steps()
        #: For the result of a move, the value that the run of moves starts from.
        self._origins: dict[Value, Value] = {}
        #: Biases and accumulators: the wide integers that a DQ may read.
        self._wide = set(weight_arguments(function))
        self.near_misses: list[tuple[Op, str]] = []
        self.strays: list[tuple[Op, int, tuple[int, int]]] = []

    def visit(self, op: Op) -> None:
        name = op.name
        if name in MOVES:
            self._origins[op.result] = self._origin(op.operands[0])
        elif name in _ACCUMULATORS or name in CONSTANT_OPS:
            self._wide.add(op.result)
        elif name in ("quant.qcast", "quant.dcast"):
            self._add(match_quant_cast(op))
        elif name in _DEQUANTIZE_ENDS or name in _ON_ACCUMULATORS:
            result = op.result
            if is_float(element_of(result)):
                if name in _DEQUANTIZE_ENDS:
                    self._add(self._dequantize(result))
            elif name == "tosa.cast":
                self._add(self._quantize(result))
            elif name != "tosa.mul" and all(self._origin(v) in self._wide for v in operands(op)):
                self._wide.add(result)

    def _add(self, chain: Chain | None) -> None:
        if isinstance(chain, Quantize):
            self.quantizes[chain.result] = chain
        elif isinstance(chain, Dequantize):
            self.dequantizes[chain.result] = chain

    def _origin(self, value: Value) -> Value:
        return self._origins.get(value, value)

    def _quantize(self, result: Value) -> Quantize | None:
        """The Q that ends in `result`: integers, or floats for a fake one."""
        fake = is_float(element_of(result))
        steps = self._quantize_steps(result, fake)
        affine = add_up(steps) if steps else None
        if affine is None:
            return None
        clips = _clipped_to(steps)
        storage = _storage_for(*clips) if fake else storage_name(element_of(result))
        limits = integer_range(storage)
        if limits is None or not self._is_quantization(steps, storage):
            return None
        real = element_of(steps[0].input)
        low, high = (_bound(clips[side], limits[side], limits, real) for side in (0, 1))
        if low is None or high is None or low >= high:
            problem = f"it clips to [{clips[0]:g}, {clips[1]:g}], which is no range of {storage}"
        elif not _fits(affine.offset, limits):
            problem = f"its zero point does not fit {storage}"
            if not fake:
                farthest = int(affine.offset.flat[np.abs(affine.offset).argmax()])
                self.strays.append((steps[-1].ops[-1], farthest, limits))
        else:
            narrows = any(step.kind == "narrow" for step in steps)
            return Quantize(
                **extent(steps),
                scale=np.asarray(1 / affine.factor),
                zero_point=affine.offset,
                axis=affine.axis,
                storage=storage,
                low=low,
                high=high,
                fake=fake,
                saturates=not narrows or _fits(np.array(clips), limits),
            )
        if not fake:
            self.near_misses.append((steps[-1].ops[-1], problem))
        return None

    def _is_quantization(self, steps: list[ChainStep], storage: str) -> bool:
        kinds, bits = {step.kind for step in steps}, bit_width(storage) or 0
        if "multiply" in kinds:
            return bits <= 32
        # A cast alone, or a rounding to a wide integer, is how programs convert numbers.
        if bits > _NARROW_BITS or not kinds & {"offset", "clip", "round"}:
            return False
        # After a product the scale is not 1, but negative, or by blocks, or computed at run time.
        return not self._is_product(steps[0].input)

    def _quantize_steps(self, result: Value, fake: bool) -> list[ChainStep]:
        """In forward order. They start at the scaling or, without one, at the rounding."""
        steps: list[ChainStep] = []
        kinds: list[str] = []
        complete = 0
        step = self._steps.before(result)
        while step is not None:
            kind = step.kind
            if not kinds:
                fits = kind == "clip" if fake else kind in ("narrow", "to_integer")
            elif kind == "clip":
                fits = kinds.count(kind) < _MOST_CLIPS
            elif kind == "multiply":
                fits = complete > 0 and self._claim(step)
            elif kind == "to_integer":
                fits = holds_any_sum(step.element)
            else:
                fits = kind in ("offset", "round") and kind not in kinds
            if not fits:
                break
            steps.append(step)
            kinds.append(kind)
            if kind in ("to_integer", "round", "multiply"):
                complete = len(steps)
            step = None if kind == "multiply" else self._steps.before(step.input)
        return steps[:complete][::-1]

    def _claim(self, multiply: ChainStep) -> bool:
        """Whether a `mul` is this Q's. Where a scale of 1 was folded away, a DQ may end in it."""
        product = multiply.ops[0].result
        dequantize = self.dequantizes.get(product)
        if dequantize is None:
            return True
        if not self._has_unit_scale(dequantize.input):
            return False
        del self.dequantizes[product]
        return True

    def _is_product(self, value: Value) -> bool:
        origin = self._origin(value)
        op = producer(origin)
        return op is not None and op.name == "tosa.mul" and origin not in self.dequantizes

    def _has_unit_scale(self, integers: Value) -> bool:
        quantize = self.quantizes.get(self._origin(integers))
        return quantize is not None and bool(np.all(quantize.scale == 1))

    def _dequantize(self, result: Value) -> Dequantize | None:
        steps = self._dequantize_steps(result)
        kinds = {step.kind for step in steps}
        if not kinds - {"refloat"}:
            return None
        integers = steps[0].input
        origin = self._origin(integers)
        quantize = self.quantizes.get(origin)
        fake = "to_float" not in kinds
        if fake:
            quantize = quantize or self._quantize(origin)
            if quantize is None:
                return None
        storage = quantize.storage if quantize and fake else storage_name(element_of(integers))
        limits, affine = integer_range(storage), add_up(steps)
        if limits is None or affine is None or not _fits(-affine.offset, limits):
            return None
        if (bit_width(storage) or 0) > _NARROW_BITS and not quantize and origin not in self._wide:
            return None
        if "multiply" not in kinds:
            unit_scale = quantize is not None and np.all(quantize.scale == 1)
            if not (unit_scale or ("offset" in kinds and quantize is None)):
                return None
        self._add(quantize)
        return Dequantize(
            **extent(steps),
            scale=affine.factor,
            zero_point=np.asarray(-affine.offset),
            axis=affine.axis,
            storage=storage,
            low=limits[0],
            high=limits[1],
            fake=fake,
        )

    def _dequantize_steps(self, result: Value) -> list[ChainStep]:
        """In forward order."""
        steps: list[ChainStep] = []
        step = self._steps.before(result)
        for kind in ("refloat", "multiply", "offset", "to_float", "offset", "widen", "widen"):
            if step is None or step.kind != kind:
                continue
            if kind == "offset" and any(each.kind == kind for each in steps):
                return []
            if kind == "refloat" and not self._ends_dequantize(step):
                return []
            steps.append(step)
            step = self._steps.before(step.input)
        return steps[::-1]

    def _ends_dequantize(self, cast: ChainStep) -> bool:
        """onnx-mlir computes a DQ in f32, and then casts it to the type that the model has."""
        narrows = 16 <= (bit_width(cast.element) or 0) <= (bit_width(element_of(cast.input)) or 0)
        return narrows and cast.input in self.dequantizes and has_one_use(cast.input)


def _fits(numbers: Array, limits: tuple[int, int]) -> bool:
    return bool(limits[0] <= numbers.min() and numbers.max() <= limits[1])


def _storage_for(low: float, high: float) -> str:
    """The integer type that a fake-quantize stands for; empty if there is none."""
    bounded = np.isfinite([low, high]).all()
    return (narrowest_storage(int(low), int(high)) if bounded else None) or ""


def _clipped_to(steps: list[ChainStep]) -> tuple[float, float]:
    """The range that the clips leave; NaN if it differs between channels."""
    low, high = -np.inf, np.inf
    for step in steps:
        if step.kind == "clip":
            low, high = np.clip([low, high], *step.numbers)
        elif step.kind == "offset" and (low, high) != (-np.inf, np.inf):
            shift = np.nan if step.axis is not None else float(step.numbers)
            low, high = low + shift, high + shift
    return float(low), float(high)


def _bound(bound: float, limit: int, limits: tuple[int, int], real: str) -> int | None:
    """A clip's bound as an integer of the storage, where `limit` is the storage's own.

    A bound past the storage shows that the cast does not do what its author meant: torch-mlir's
    unsigned Q clamps to one range and casts to another.
    """
    with np.errstate(all="ignore"):
        # 2**31 - 1 is no f32, and 32767 no f16.
        rounded_limit = float(np.array(float(limit)).astype(numpy_dtype(real) or np.float64))
    is_open = abs(bound) >= 2**31 and (bound > 0) == (limit == limits[1])
    if is_open or (bound == rounded_limit and not limits[0] <= bound <= limits[1]):
        return limit
    return int(bound) if limits[0] <= bound <= limits[1] and bound == int(bound) else None
