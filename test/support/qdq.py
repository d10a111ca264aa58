"""Write QDQ chains as each exporter spells them.

graph = Graph()
x = graph.argument((2, 3))
encoding = Encoding(scale=0.1, zero_point=3)
text = graph.text(graph.dequantize(graph.quantize(x, encoding), encoding))
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

#: A Q of one spelling goes with a DQ of any other, except for the last two.
SPELLINGS = ("torch", "tflite", "onnx-mlir", "executorch", "fake", "quant")
RANGES = {
    "i8": (-128, 127),
    "ui8": (0, 255),
    "i16": (-32768, 32767),
    "ui16": (0, 65535),
    "i32": (-(2**31), 2**31 - 1),
}
_COMMUTATIVE = {"add", "mul", "equal", "logical_and", "logical_or", "maximum", "minimum"}


@dataclass(frozen=True)
class Encoding:
    """With an `axis`, the scale and the zero point are sequences."""

    scale: object = 0.125
    zero_point: object = 0
    storage: str = "i8"
    axis: int | None = None
    clip: tuple[int, int] | None = None

    @property
    def range(self):
        return self.clip or RANGES[self.storage]


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str
    #: Which axis of the chain's input each axis is; None for one that a reshape added.
    axes: tuple[int | None, ...] = ()

    @property
    def type(self):
        dims = "".join("?x" if dim < 0 else f"{dim}x" for dim in self.shape)
        return f"tensor<{dims}{self.element}>"


class Graph:
    """One function, as text.

    With a numpy `random` generator, operands are commuted and steps that do nothing are left out
    by chance. `moves` is the chance of a transpose or a reshape after each step of a chain.
    """

    def __init__(self, random=None, moves=0.0):
        self.random, self.moves = random, moves
        self.arguments, self.lines = [], []

    def text(self, *results):
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.arguments)
        types = ", ".join(each.type for each in results)
        names = ", ".join(each.name for each in results)
        body = "".join(f"  {line}\n" for line in [*self.lines, f"return {names} : {types}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}}}\n"

    def argument(self, shape, element="f32"):
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", tuple(shape), element))
        return self.arguments[-1]

    def op(self, name, *inputs, shape=None, element=None, attributes="", extra=()):
        """An op whose result is like its first input. `extra` has (name, type) of more operands."""
        first = inputs[0]
        result = first._replace(
            name=f"%{len(self.lines)}",
            shape=first.shape if shape is None else tuple(shape),
            element=element or first.element,
        )
        if name in _COMMUTATIVE and self._chance(0.5):
            inputs = inputs[::-1]
        if name == "mul":
            shift = self.constant([0], "i8")
            extra, result = [(shift.name, shift.type)], result._replace(name=f"%{len(self.lines)}")
        names, types = zip(*[(each.name, each.type) for each in inputs], *extra, strict=True)
        name = name if "." in name else f"tosa.{name}"
        self.lines.append(
            f'{result.name} = "{name}"({", ".join(names)}) {{{attributes}}} '
            f": ({', '.join(types)}) -> {result.type}"
        )
        return result

    def constant(self, numbers, element="f32"):
        numbers = np.asarray(numbers)
        result = Tensor(f"%{len(self.lines)}", numbers.shape, element)
        data = f"dense<{_literal(numbers.tolist(), element)}> : {result.type}"
        self.lines.append(
            f'{result.name} = "tosa.const"() <{{values = {data}}}> : () -> {result.type}'
        )
        return result

    def transpose(self, x, perms):
        order = f"perms = array<i32: {', '.join(map(str, perms))}>"
        result = self.op("transpose", x, shape=[x.shape[axis] for axis in perms], attributes=order)
        return result._replace(axes=tuple(x.axes[axis] for axis in perms) if x.axes else ())

    def reshape(self, x, shape):
        return self.op("reshape", x, shape=shape, extra=[self._shape(shape)])._replace(axes=())

    def slice(self, x, start, size):
        return self.op("slice", x, shape=size, extra=[self._shape(start), self._shape(size)])

    def cast(self, x, element):
        return self.op("cast", x, element=element)

    def clamp(self, x, low, high):
        low, high = (f"{_literal(bound, x.element)} : {x.element}" for bound in (low, high))
        return self.op("clamp", x, attributes=f"min_val = {low}, max_val = {high}")

    def with_number(self, name, x, number):
        return self.op(name, x, self._number(x, number))

    def round_half_to_even(self, x):
        floor = self.op("floor", x)
        fraction = self.op("sub", x, floor)
        even = self.with_number("mul", self.op("floor", self.with_number("mul", floor, 0.5)), 2)
        half = self._number(x, 0.5)
        is_tie = self.op("equal", fraction, half, element="i1")
        is_even = self.op("equal", floor, even, element="i1")
        is_below = self.op("greater", half, fraction, shape=x.shape, element="i1")
        down = self.op("logical_or", is_below, self.op("logical_and", is_tie, is_even))
        return self._select(down, floor, self.op("ceil", x))

    def round_half_away(self, x):
        positive = self.op("greater_equal", x, self._number(x, 0), element="i1")
        up = self.op("floor", self.with_number("add", x, 0.5))
        return self._select(positive, up, self.op("ceil", self.with_number("sub", x, 0.5)))

    def quantize(self, x, encoding, spelling="torch"):
        x = x._replace(axes=tuple(range(len(x.shape))))
        if spelling == "quant":
            return self.op("quant.qcast", x, element=_quantized_type(encoding, x.element))
        if spelling == "onnx-mlir":
            inverse = self.op("reciprocal", self._parameter(x, encoding.scale, encoding.axis))
            x = self._moved(self.op("mul", x, inverse))
        else:
            x = self._step("mul", x, 1 / np.asarray(encoding.scale), encoding.axis)
        if spelling in ("tflite", "onnx-mlir"):
            x = self.cast(x, "i32")
        else:
            x = self.round_half_away(x) if spelling == "executorch" else self.round_half_to_even(x)
        x = self._step("add", self._moved(x), encoding.zero_point, encoding.axis)
        low, high = encoding.range
        if spelling == "fake":
            return self.with_number(
                "minimum", self._moved(self.with_number("maximum", x, low)), high
            )
        if spelling == "onnx-mlir":  # TOSA 1.0 has no clamp of i32
            x = self.with_number("maximum", self.with_number("minimum", x, high), low)
        elif spelling != "tflite":
            x = self._moved(self.clamp(x, low, high))
        return self.cast(x, encoding.storage)

    def dequantize(self, x, encoding, spelling="torch", element="f32"):
        """The encoding's axis is that of the Q's input, if `x` comes from a Q."""
        x = x._replace(axes=x.axes or tuple(range(len(x.shape))))
        if spelling == "quant":
            return self.op("quant.dcast", x, element=element)
        if spelling != "fake":
            first = {"tflite": element, "onnx-mlir": "f32"}.get(spelling, "i32")
            x = self._moved(self.cast(x, first))
        x = self._step("sub", x, encoding.zero_point, encoding.axis)
        if x.element == "i32":
            x = self._moved(self.cast(x, element))
        x = self._step("mul", x, encoding.scale, encoding.axis, is_last=True)
        return x if x.element == element else self.cast(x, element)

    def pair(self, x, encoding, spelling="torch"):
        return self.dequantize(self.quantize(x, encoding, spelling), encoding, spelling, x.element)

    def _step(self, name, x, numbers, axis, is_last=False):
        if np.all(np.asarray(numbers) == (name == "mul")) and self._chance(0.7):
            return x
        x = self.op(name, x, self._parameter(x, numbers, axis))
        return x if is_last else self._moved(x)

    def _parameter(self, x, numbers, axis):
        dims = [-1 if axis is not None and each == axis else 1 for each in x.axes]
        return self.constant(np.reshape(numbers, dims), x.element)

    def _number(self, x, number):
        return self.constant(np.full([1] * len(x.shape), number), x.element)

    def _select(self, condition, one, other):
        return self.op("select", condition, one, other, element=one.element)._replace(axes=one.axes)

    def _shape(self, numbers):
        name, type_ = f"%{len(self.lines)}", f"!tosa.shape<{len(numbers)}>"
        data = f"dense<{list(map(int, numbers))}> : tensor<{len(numbers)}xindex>"
        self.lines.append(f'{name} = "tosa.const_shape"() <{{values = {data}}}> : () -> {type_}')
        return name, type_

    def _moved(self, x):
        if not self._chance(self.moves):
            return x
        if len(x.shape) > 4 or self._chance(0.6):
            return self.transpose(x, self.random.permutation(len(x.shape)).tolist())
        at = self.random.integers(len(x.shape) + 1)
        result = self.reshape(x, (*x.shape[:at], 1, *x.shape[at:]))
        return result._replace(axes=(*x.axes[:at], None, *x.axes[at:]))

    def _chance(self, probability):
        return self.random is not None and self.random.random() < probability


def random_encoding(random, shape, spelling="torch", storages=("i8", "i16")):
    """One for a tensor of this shape, whose range is about that of a standard normal."""
    storage = str(random.choice(storages))
    low, high = RANGES[storage]
    axis = int(random.integers(len(shape))) if shape and random.random() < 0.4 else None
    axis = None if axis is None or shape[axis] < 2 else axis
    size = () if axis is None else shape[axis]
    steps = high - low
    # TFLite's Q wraps around, so its range must hold every input.
    scale = random.uniform(*((20, 40) if spelling == "tflite" else (1, 8)), size) / steps
    zero_point = random.integers(low + steps * 3 // 8, high - steps * 3 // 8, size)
    if random.random() < 0.15:
        scale = np.ones(size)
    if random.random() < 0.3 and low < 0:
        zero_point = np.zeros(size, int)
    clip = None
    if spelling != "tflite" and random.random() < 0.3:
        clip = (int(np.min(zero_point)), high - 1)
    return Encoding(np.float32(scale).tolist(), zero_point.tolist(), storage, axis, clip)


def _literal(numbers, element):
    if isinstance(numbers, list):
        return f"[{', '.join(_literal(each, element) for each in numbers)}]"
    if "f" not in element:
        return str(int(numbers))
    infinity = "0x7F800000" if numbers > 0 else "0xFF800000"
    return f"{numbers:.17e}" if math.isfinite(numbers) else infinity


def _quantized_type(encoding, real):
    storage = encoding.storage.replace("ui", "u")
    if encoding.clip:
        storage += "<{}:{}>".format(*encoding.clip)
    pairs = zip(np.ravel(encoding.scale), np.ravel(encoding.zero_point), strict=True)
    parameters = ", ".join(f"{scale:.17e}:{zero_point}" for scale, zero_point in pairs)
    if encoding.axis is None:
        return f"!quant.uniform<{storage}:{real}, {parameters}>"
    return f"!quant.uniform<{storage}:{real}:{encoding.axis}, {{{parameters}}}>"
