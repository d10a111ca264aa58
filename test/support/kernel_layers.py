"""Seeded layers of odd sizes, with the elementwise ops that get fused into their kernels."""

import numpy as np

from support.products import Function, numbers, tensor

KINDS = (
    "conv2d",
    "winograd",
    "pointwise",
    "matmul",
    "depthwise_conv2d",
    "max_pool2d",
    "avg_pool2d",
)
_ZERO_POINTS = (-128, 127, 0, 37)


def array_text(name, values):
    return f"{name} = array<i64: {', '.join(map(str, values))}>"


class Layers(Function):
    def __init__(self, seed):
        super().__init__()
        self.random = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape_of(self, value):
        return [int(dim) for dim in self.types[value][7:].split("x")[:-1]]

    def rescale(
        self,
        x,
        element,
        multiplier,
        shift,
        zero_points=(0, 0),
        mode="SINGLE_ROUND",
        unsigned=(False, False),
    ):
        source = self.types[x].rpartition("x")[2][:-1]
        operands = [x, self.constant(multiplier, "i32"), self.constant(shift, "i8")]
        operands += map(self.constant, ([each] for each in zero_points), (source, element))
        attributes = (
            f"scale32 = true, rounding_mode = #tosa.rounding_mode<{mode}>, per_channel = "
            f"{len(shift) > 1}, input_unsigned = {unsigned[0]}, output_unsigned = {unsigned[1]}"
        )
        attributes = attributes.replace("True", "true").replace("False", "false")
        return self.op("rescale", operands, tensor(self.shape_of(x), element), attributes)

    def layer(self, kind, element="i8"):
        y = self.window_op(kind, element) if kind != "matmul" else self.matmul(element)
        if not self.types[y].endswith("i32>") or self.pick(True, False, False):
            return y
        shape = self.shape_of(y)
        count = self.pick(1, shape[-1])
        scale = self.random.integers(2**30, 2**31, count), self.random.integers(39, 43, count)
        zero, mode = self.pick(*_ZERO_POINTS), self.pick("SINGLE_ROUND", "DOUBLE_ROUND")
        y = self.rescale(y, "i8", *scale, (0, zero), mode)
        if self.pick(True, False):
            return self.op("clamp", [y], self.types[y], "min_val = -100 : i8, max_val = 99 : i8")
        other_shape = [self.pick(dim, dim, 1) for dim in shape]
        other = self.argument(numbers(self.random, other_shape, "i8"), "i8")
        terms = [self.rescale(x, "i32", [2**30 + 12345], [11], (zero, 0)) for x in (y, other)]
        total = self.op("add", terms, tensor(shape, "i32"))
        return self.rescale(total, "i8", [2**30 + 77], [50], (0, -3))

    def _weights(self, shape, element, may_be_input=True):
        array = numbers(self.random, shape, element)
        is_input = may_be_input and self.pick(True, False, False)
        return (self.argument if is_input else self.constant)(array, element)

    def _zero_points(self, element):
        """Weights mostly have none, for only then do they fit the step on bytes."""
        pair = self.pick(*_ZERO_POINTS), self.pick(0, 0, 0, *_ZERO_POINTS)
        return [self.constant([each * (element == "i8")], element) for each in pair]

    def matmul(self, element):
        batch, rows = self.pick(1, 3), self.pick(1, 7, 26)
        terms, outputs = self.pick(1, 5, 66), self.pick(1, 9, 16, 37, 70)
        x = self.argument(numbers(self.random, (batch, rows, terms), element), element)
        operands = [x, self._weights((batch, terms, outputs), element), *self._zero_points(element)]
        wide = "i32" if element == "i8" else element
        return self.op("matmul", operands, tensor((batch, rows, outputs), wide))

    def window_op(self, kind, element):
        random, wide = self.random, "i32" if element == "i8" else element
        kernel, stride, dilation = random.integers(1, 4, (3, 2))
        kernel[1] = self.pick(kernel[1], kernel[1], 9)
        size, pad = random.integers(1, 10, 2), random.integers(0, 3, (2, 2))
        inputs, outputs = self.pick(1, 3, 6, 17, 40), self.pick(1, 5, 8, 24, 35, 70)
        one = np.ones(2, int)
        if kind == "winograd":
            kernel, stride, dilation, size = 3 * one, one, one, random.integers(6, 12, 2)
            inputs, outputs = self.pick(16, 18, 34), self.pick(16, 21, 40)
        elif kind == "pointwise":
            kernel, stride, pad = one, one, 0 * pad
        elif kind.endswith("pool2d"):
            dilation, pad, outputs = one, np.minimum(pad, kernel[:, None] - 1), inputs
        span = (size - 1) * stride + (kernel - 1) * dilation + 1
        pad[span <= pad.sum(1)] = 0
        batch = self.pick(1, 2)
        x = self.argument(numbers(random, (batch, *span - pad.sum(1), inputs), element), element)
        attributes = [array_text("pad", pad.ravel()), array_text("stride", stride)]
        attributes += [f"acc_type = {wide}"] * (kind != "max_pool2d")
        if kind.endswith("pool2d"):
            operands = [x, *self._zero_points(element)] if kind == "avg_pool2d" else [x]
            attributes.append(array_text("kernel", kernel))
            return self.op(
                kind, operands, tensor((batch, *size, inputs), element), ", ".join(attributes)
            )
        shape = (outputs, *kernel, inputs)
        if kind == "depthwise_conv2d":
            shape = (*kernel, inputs, self.pick(1, 1, 3))
            outputs = inputs * shape[3]
        weights = self._weights(shape, element, kind in ("conv2d", "pointwise"))
        bias = random.integers(-9999, 9999, self.pick(1, outputs, outputs))
        bias = self.pick(self.constant, self.constant, self.argument)(
            bias.astype(np.int32 if element == "i8" else np.float32), wide
        )
        name = kind if kind == "depthwise_conv2d" else "conv2d"
        attributes.append(array_text("dilation", dilation))
        operands = [x, weights, bias, *self._zero_points(element)]
        return self.op(name, operands, tensor((batch, *size, outputs), wide), ", ".join(attributes))
