"""Write small modules of integer TOSA ops, for comparisons with a device's compiler."""

import math
from typing import NamedTuple

import numpy as np


class Tensor(NamedTuple):
    name: str
    shape: tuple
    element: str

    @property
    def type(self):
        if self.element == "shape":
            return f"!tosa.shape<{self.shape[0]}>"
        return f"tensor<{'x'.join([*map(str, self.shape), self.element])}>"

    @property
    def size(self):
        return math.prod(self.shape)


def _spelled(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"array<i64: {', '.join(map(str, value))}>"
    return f"{value} : i32" if isinstance(value, int) else value


class Writer:
    """Each method adds an op to one function, and returns its result."""

    def __init__(self, seed=0):
        self.numbers = np.random.default_rng(seed)
        self.arguments, self.lines = [], []

    def text(self, *results):
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.arguments)
        types = ", ".join(each.type for each in results)
        exit_ = f"return {', '.join(each.name for each in results)} : {types}"
        body = "\n  ".join([*self.lines, exit_])
        return f"func.func @main({arguments}) -> ({types}) {{\n  {body}\n}}\n"

    def argument(self, shape, element="i8"):
        self.arguments.append(Tensor(f"%a{len(self.arguments)}", tuple(shape), element))
        return self.arguments[-1]

    def op(self, name, operands, shape, element=None, **attributes):
        result = Tensor(f"%v{len(self.lines)}", tuple(shape), element or operands[0].element)
        names = ", ".join(each.name for each in operands)
        types = ", ".join(each.type for each in operands)
        spelled = ", ".join(f"{key} = {_spelled(value)}" for key, value in attributes.items())
        self.lines.append(
            f'{result.name} = "tosa.{name}"({names}) {{{spelled}}} : ({types}) -> {result.type}'
        )
        return result

    def constant(self, numbers, element):
        numbers = np.asarray(numbers)
        data = str(numbers.tolist()).lower()
        if numbers.size > 200 and element in ("i8", "i16", "i32"):
            data = f'"0x{numbers.astype(f"int{element[1:]}").tobytes().hex()}"'
        values = f"dense<{data}> : {Tensor('', numbers.shape, element).type}"
        return self.op("const", [], numbers.shape, element, values=values)

    def random(self, shape, element, low=-7, high=7):
        if element == "i1":
            return self.constant(self.numbers.integers(0, 2, shape).astype(bool), element)
        return self.constant(self.numbers.integers(low, high + 1, shape), element)

    def dims(self, numbers):
        values = f"dense<{[*map(int, numbers)]}> : tensor<{len(numbers)}xindex>"
        return self.op("const_shape", [], [len(numbers)], "shape", values=values)

    def zero_point(self, element, number):
        return self.constant([number if element == "i8" else 0], element)

    def rescale(self, x, element, shift=6, per_channel=False, rounding="SINGLE_ROUND", zero=3):
        """By about 2**-shift."""
        bits, count = 15 if x.element == "i48" else 31, x.shape[-1] if per_channel else 1
        operands = [
            x,
            self.random([count], f"i{bits + 1}", 2 ** (bits - 1), 2**bits - 1),
            self.constant([bits + shift] * count, "i8"),
            self.zero_point(x.element, -zero),
            self.zero_point(element, zero),
        ]
        mode = f"#tosa.rounding_mode<{rounding if bits == 31 else 'SINGLE_ROUND'}>"
        flags = {"input_unsigned": False, "output_unsigned": False, "per_channel": per_channel}
        return self.op(
            "rescale", operands, x.shape, element, scale32=bits == 31, rounding_mode=mode, **flags
        )

    def _product(self, name, x, weights, shape, zero, bias=None, **attributes):
        total = "i48" if x.element == "i16" else "i32"
        zeros = self.zero_point(x.element, zero), self.zero_point(weights.element, 0)
        operands = [x, weights, bias or self.random(shape[-1:], total, -99, 99), *zeros]
        return self.op(name, operands, shape, total, acc_type=total, **attributes)

    def convolution(self, name, x, weights, stride, pad, dilation=None, zero=-5, bias=None):
        """`pad` grows at its ends until the stride divides."""
        dilation, is_depthwise = dilation or [1] * len(stride), name == "depthwise_conv2d"
        kernel = weights.shape[:2] if is_depthwise else weights.shape[1:-1]
        reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
        pad, sizes = _windows(x, reach, stride, pad)
        channels = math.prod(weights.shape[2:]) if is_depthwise else weights.shape[0]
        geometry = {"pad": pad, "stride": stride, "dilation": dilation}
        shape = [x.shape[0], *sizes, channels]
        return self._product(name, x, weights, shape, zero, bias, **geometry)

    def transposed_convolution(self, x, weights, stride, out_pad, zero=-5):
        sizes = [
            (x.shape[1 + i] - 1) * stride[i] + sum(out_pad[2 * i :][:2]) + weights.shape[1 + i]
            for i in (0, 1)
        ]
        shape = [x.shape[0], *sizes, weights.shape[0]]
        geometry = {"out_pad": out_pad, "stride": stride}
        return self._product("transpose_conv2d", x, weights, shape, zero, **geometry)

    def matmul(self, x, y, zero=-5):
        zeros = [self.zero_point(x.element, zero), self.zero_point(x.element, 2)]
        total = "i48" if x.element == "i16" else "i32"
        return self.op("matmul", [x, y, *zeros], [*x.shape[:2], y.shape[2]], total)

    def pool(self, name, x, kernel, stride, pad):
        pad, sizes = _windows(x, kernel, stride, pad)
        extra, operands = {}, [x]
        if name == "avg_pool2d":
            extra = {"acc_type": "i32"}
            operands += [self.zero_point(x.element, 4), self.zero_point(x.element, -9)]
        shape = [x.shape[0], *sizes, x.shape[3]]
        return self.op(name, operands, shape, kernel=kernel, stride=stride, pad=pad, **extra)

    def resize(self, x, mode, scale, offset, border):
        """`border` shrinks until the scale divides."""
        sizes, border = [], list(border)
        for i in (0, 1):
            span = (x.shape[1 + i] - 1) * scale[2 * i] - offset[i] + border[i]
            border[i] -= span % scale[2 * i + 1]
            sizes.append(span // scale[2 * i + 1] + 1)
        element = {"i8": "i32", "i16": "i48"}[x.element] if mode == "BILINEAR" else x.element
        operands = [x, *map(self.dims, (scale, offset, border))]
        shape = [x.shape[0], *sizes, x.shape[3]]
        return self.op("resize", operands, shape, element, mode=f"#tosa.resize_mode<{mode}>")

    def reshape(self, x, shape):
        return self.op("reshape", [x, self.dims(shape)], shape)

    def transpose(self, x, perms):
        order = f"array<i32: {', '.join(map(str, perms))}>"
        return self.op("transpose", [x], [x.shape[axis] for axis in perms], perms=order)

    def reduce(self, name, x, axis):
        if name == "argmax":
            return self.op(name, [x], x.shape[:axis] + x.shape[axis + 1 :], "i32", axis=axis)
        return self.op(name, [x], [*x.shape[:axis], 1, *x.shape[axis + 1 :]], axis=axis)

    def cast(self, x, element):
        return x if x.element == element else self.op("cast", [x], x.shape, element)

    def gather(self, x, indices):
        return self.op("gather", [x, indices], [*indices.shape, x.shape[2]])


def _windows(x, kernel, stride, pad):
    pad, sizes = list(pad), []
    for axis, step in enumerate(stride):
        span = x.shape[1 + axis] + sum(pad[2 * axis :][:2]) - kernel[axis]
        more = -span if span < 0 else -span % step
        pad[2 * axis + 1] += more
        sizes.append((span + more) // step + 1)
    return pad, sizes
