"""`--tosa-fold-batch-norm`: fold per-channel arithmetic into the convolution before it.

    conv(x, w, bias) * scale + shift  =  conv(x, w * scale, bias * scale + shift)

From each convolution, follow the only reader of each value while the channel axis can be tracked,
and gather each `add`, `sub` and `mul` with a constant into one scale and one shift. A grouped
convolution is a concat of several, and each takes its own part of the two.
"""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np

from tosa_py.analysis.axes import axis_after, kept_by
from tosa_py.analysis.constants import Constants, constant_behind, is_compact, stored_constant
from tosa_py.analysis.qdq.recognize import recognize
from tosa_py.ir import capi
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, array_attribute, data_attribute, numpy_dtype
from tosa_py.ir.graph import erase_dead, functions, operands, producer, uses, walk
from tosa_py.ir.handles import Attribute, Op, Value
from tosa_py.ir.resources import resource_name
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of, element_type_of, shape_of, static_shape_of
from tosa_py.pipeline.passes import Pass
from tosa_py.pipeline.report import Report
from tosa_py.rewrite.site import Decline

_FLOATS = ("f16", "bf16", "f32", "f64")
_ARITHMETIC = ("tosa.add", "tosa.sub", "tosa.mul")
# A cast is one if it keeps the element type.
_COPIES = ("tosa.identity", "tosa.cast")
_LARGEST_PARAMETER = 1 << 20
# Twice the rounding error of bf16: only overflow or underflow exceeds it.
_LARGEST_ROUNDING = 2.0**-7
_LARGEST_F16 = 65504.0
# Any f16 can occur. Wider inputs are taken to use at most half of f32's exponents.
_LARGEST_WIDE_INPUT = 2.0**64


@dataclass(frozen=True)
class FoldBatchNorm(Pass):
    """Fold the per-channel arithmetic after a float convolution into its weights and bias.

    An inference batch norm is a `sub`, `mul` and `add` with one constant for each channel. These
    fold into any of TOSA's four convolutions, also across transposes, slices and reshapes that keep
    the channel axis whole, and into the parts of a grouped convolution that a `concat` joins. The
    constants may be computed, as in `rsqrt(add(variance, epsilon))`.

    This changes float rounding, so no target does it by itself. It leaves a convolution alone if
    the weights or the bias are not float constants, if something else reads a value on the way, or
    if the folded numbers do not fit their type. It also does if a factor above 1 could make a sum
    overflow: in an f16 accumulator, or in an f16 result before a bias above 512 is added. The ops
    of a quantization stay. So does a trailing op with one number for all channels, which may start
    one.
    """

    name = "tosa-fold-batch-norm"
    statistics: ClassVar[dict[str, str]] = {
        "convolutions": "Convolutions that took in arithmetic",
        "folded-ops": "Per-channel add, sub and mul ops that were removed",
    }

    def apply(self, root: Op, report: Report) -> None:
        # Nothing is erased before the end, so what is known of constants stays valid.
        leftovers: list[Op] = []
        constants, store = Constants(_LARGEST_PARAMETER), report.shared(_Store)
        ops = walk(root)
        quantizing = {
            op.result
            for function in (
                functions(root) if any(op.name in CONVOLUTION_OPS for op in ops) else []
            )
            for chain in recognize(function).quantizes.values()
            for op in chain.ops
        }
        for op in ops:
            if not (group := _convolutions_in(op)):
                continue
            try:
                with np.errstate(all="ignore"):
                    if not (steps := _steps_after(op, constants, quantizing)):
                        continue
                    plans = _planned(group, steps, constants)
            except Decline as reason:
                report.remark(op, f"batch norm stays after {op.name}: {reason}")
                continue
            for convolution, index, numbers in plans:
                old = convolution.operands[index]
                convolution.operands[index] = store.constant(Builder(convolution), numbers, old)
                leftovers += filter(None, [producer(old)])
            for step in steps:
                step.bypass()
                leftovers.append(step.op)
            report.count("convolutions", len(group))
            report.count("folded-ops", len(steps))
        erase_dead(leftovers)


def _convolutions_in(op: Op) -> list[Op]:
    """The float convolutions whose channels, one after the other, are just the op's result."""
    if op.name in CONVOLUTION_OPS:
        return [op] if element_of(op.result) in _FLOATS else []
    if op.name != "tosa.concat" or element_of(op.result) not in _FLOATS:
        return []
    if scalar_attr(op, "axis") != len(shape_of(op.result) or ()) - 1:
        return []
    group = []
    for value in operands(op):
        part = producer(value)
        if part is None or part.name not in CONVOLUTION_OPS or len(_first_uses(value)) > 1:
            return []
        group.append(part)
    return group


def _first_uses(value: Value) -> list[tuple[Op, int]]:
    """Two at most, which is enough to tell whether there is just one."""
    return [(use.owner.operation, use.operand_number) for use in islice(value.uses, 2)]


def _parameter(value: Value, constants: Constants) -> Array | None:
    """A float constant, or what ops compute from such, as float64."""
    numbers = constants.array(value) if element_of(value) in _FLOATS else None
    if numbers is None or numbers.size > _LARGEST_PARAMETER:
        return None
    return numbers.astype(np.float64)


class _Step(NamedTuple):
    """One op as x * scale + shift, on some of the convolution's channels."""

    op: Op
    data_index: int
    channels: slice
    scale: Array | float
    shift: Array | float
    is_per_channel: bool

    def bypass(self) -> None:
        inputs = self.op.operands
        self.op.result.replace_all_uses_with(inputs[self.data_index])
        # Until it is erased, the dead op must not count as a reader of the data.
        inputs[self.data_index] = inputs[1 - self.data_index]


def _steps_after(source: Op, constants: Constants, quantizing: set[Value]) -> list[_Step]:
    value, shape = source.result, shape_of(source.result)
    if shape is None or shape[-1] == DYNAMIC:
        return []
    steps: list[_Step] = []
    axis, channels = len(shape) - 1, slice(0, shape[-1])
    while len(first_uses := _first_uses(value)) == 1:
        ((reader, index),) = first_uses
        if reader.name in _ARITHMETIC and reader.result in quantizing:
            break
        if step := _as_step(reader, index, axis, channels, constants):
            steps.append(step)
        elif index == 0 and (place := _channels_after(reader, axis, channels)):
            axis, channels = place
        else:
            break
        value = reader.result
    while steps and not steps[-1].is_per_channel:
        steps.pop()
    if not steps and len(first_uses) > 1:
        for reader, index in uses(value):
            step = _as_step(reader, index, axis, channels, constants)
            if step and step.is_per_channel and reader.result not in quantizing:
                raise Decline("other ops read the result from before it")
    return steps


def _as_step(op: Op, index: int, axis: int, channels: slice, constants: Constants) -> _Step | None:
    if op.name not in _ARITHMETIC or index > 1 or op.operands[index].type != op.result.type:
        return None
    other = op.operands[1 - index]
    shape, count = static_shape_of(other), channels.stop - channels.start
    if shape is None or len(shape) != len(shape_of(op.result) or ()):
        return None
    if math.prod(shape) != shape[axis] or shape[axis] not in (1, count):
        return None
    numbers = _parameter(other, constants)
    if numbers is None:
        return None
    numbers = numbers.reshape(-1)
    effects: dict[str, tuple[Array | float, Array | float]] = {
        "tosa.mul": (numbers, 0.0),
        "tosa.add": (1.0, numbers),
        "tosa.sub": (-1.0, numbers) if index else (1.0, -numbers),
    }
    return _Step(op, index, channels, *effects[op.name], is_per_channel=shape[axis] == count)


def _channels_after(op: Op, axis: int, channels: slice) -> tuple[int, slice] | None:
    """The axis of the channels, and which of them are left, after an op that moves elements."""
    if op.name not in ("tosa.transpose", "tosa.reshape", "tosa.slice", *_COPIES):
        return None
    before, after = shape_of(op.operands[0]), shape_of(op.result)
    if before is None or after is None or element_of(op.operands[0]) != element_of(op.result):
        return None
    moved, kept = axis_after(op, axis), kept_by(op, axis)
    if moved is None or kept is None or after[moved] == DYNAMIC:
        return None
    first = channels.start + (kept.start or 0)
    last = first + after[moved]
    return (moved, slice(first, last)) if last <= channels.stop else None


class _NewOperand(NamedTuple):
    convolution: Op
    position: int
    numbers: Array


def _planned(group: list[Op], steps: list[_Step], constants: Constants) -> list[_NewOperand]:
    counts = [(shape_of(each.result) or [DYNAMIC])[-1] for each in group]
    if DYNAMIC in counts:
        raise Decline("the number of channels is dynamic")
    scale, shift = np.ones(sum(counts)), np.zeros(sum(counts))
    for step in steps:
        scale[step.channels] *= step.scale
        shift[step.channels] = shift[step.channels] * step.scale + step.shift
    ends = np.cumsum(counts)[:-1]
    parts = zip(group, np.split(scale, ends), np.split(shift, ends), strict=True)
    return [operand for part in parts for operand in _folded(*part, constants)]


def _folded(convolution: Op, scale: Array, shift: Array, constants: Constants) -> list[_NewOperand]:
    _, weight_value, bias_value, *_ = operands(convolution)
    weights, bias = stored_constant(weight_value), _parameter(bias_value, constants)
    if weights is None or bias is None or element_of(weight_value) not in _FLOATS:
        raise Decline("its weights and bias are not both float constants with data")
    if not is_compact(weights):
        raise Decline("its weights are a splat too large to write out")
    # A depthwise convolution's output channel is input channel * multiplier + index.
    output_axes = (2, 3) if convolution.name == "tosa.depthwise_conv2d" else (0,)
    per_channel = [dim if axis in output_axes else 1 for axis, dim in enumerate(weights.shape)]
    if math.prod(per_channel) != len(scale):
        raise Decline("its weights do not match its result")
    new_bias = _NewOperand(convolution, 2, _rounded(bias * scale + shift, bias_value, axes=None))
    if (scale == 1).all():
        return [new_bias]
    exact = weights.astype(np.float64) * scale.reshape(per_channel)
    others = tuple(axis for axis in range(weights.ndim) if axis not in output_axes)
    new_weights = _NewOperand(convolution, 1, _rounded(exact, weight_value, others))
    gains = np.where(np.abs(scale) > 1, np.abs(exact).sum(others).reshape(-1), 0)
    _check_sums_fit(convolution, gains, new_bias.numbers)
    return [new_weights, new_bias]


def _check_sums_fit(convolution: Op, gains: Array, bias: Array) -> None:
    """`gains` has the sum of the weights' magnitudes for each channel that grows, else 0.

    Terms that cancel now grow first: in f16, (250 - 249) * 316 is 316, and 250 * 316 is infinite.
    """
    is_f16 = element_of(convolution.operands[0]) == "f16"
    sums = gains * (_LARGEST_F16 if is_f16 else _LARGEST_WIDE_INPUT)
    accumulator = str(scalar_attr(convolution, "acc_type"))
    if (sums > (_LARGEST_F16 if accumulator == "f16" else np.finfo(np.float32).max)).any():
        raise Decline(f"the scaled products could overflow its {accumulator} accumulator")
    # The sum takes the result's type before the bias is added. A small bias cannot bring it back
    # from an overflow to more than a rounding below the largest number.
    cancels = np.abs(bias.astype(np.float64)) > _LARGEST_ROUNDING * 2**16
    if element_of(convolution.result) == "f16" and (cancels & (sums > _LARGEST_F16)).any():
        raise Decline("the scaled sum could overflow f16 before the bias is added")


def _rounded(exact: Array, like: Value, axes: tuple[int, ...] | None) -> Array:
    """`exact` in the element type of `like`, if that keeps the largest number along `axes`."""
    rounded = exact.astype(numpy_dtype(element_of(like)))
    largest = np.abs(exact).max(axes)
    error = np.abs(largest.astype(rounded.dtype).astype(np.float64) - largest)
    # A channel that is switched off may underflow: it is lost beside the others anyway.
    allowed = _LARGEST_ROUNDING * np.maximum(largest, largest.max() * 2.0**-24)
    if not (error <= allowed).all():
        raise Decline(f"the folded numbers are not finite, or do not fit {element_of(like)}")
    return rounded


class _Store:
    """Makes the folded constants. A layer that is applied twice still has one copy of its data."""

    def __init__(self) -> None:
        self._resources: dict[tuple[object, ...], Attribute] = {}

    def constant(self, builder: Builder, numbers: Array, old: Value) -> Value:
        """A resource if `old` came from one, and named after it."""
        source, element = constant_behind(old), element_type_of(old)
        data = None if source is None else data_attribute(source)
        if data is None or not capi.is_resource(data):
            return builder.constant(numbers, element)
        key = data, element, numbers.shape, hashlib.sha256(numbers.tobytes()).digest()
        if key not in self._resources:
            name = f"{resource_name(data)}_folded"
            self._resources[key] = array_attribute(numbers, element, resource=name)
        folded = self._resources[key]
        return builder.op("tosa.const", [], folded.type, values=folded)
