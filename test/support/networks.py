"""Float ops for `support.qdq.Graph`, and seeded regions made of them."""

import numpy as np

from support.qdq import RANGES, Encoding, Graph


def _ints(**attributes):
    return ", ".join(
        f"{name} = array<i64: {', '.join(map(str, each))}>" for name, each in attributes.items()
    )


class Network(Graph):
    """Images are NHWC."""

    def __init__(self, random, storage="i8", affine_weights=None):
        """`affine_weights` is a storage type for weights with a zero point for each channel."""
        super().__init__()
        self.affine_weights = affine_weights
        self.draw, self.storage = random, storage
        self.inputs = []

    def encoding(self, width=None):
        """For a range about that wide, with any zero point; the extreme ones are common."""
        low, high = RANGES[self.storage]
        width = width or 10 ** self.draw.uniform(0, 1.2)
        zero_point = self.draw.choice(
            [low, high, (low + high + 1) // 2, *self.draw.integers(low, high, 5)]
        )
        return Encoding(float(np.float32(width / (high - low))), int(zero_point), self.storage)

    def activation(self, shape, encoding=None):
        """The DQ of a new argument, whose input has the extreme integers among random ones."""
        low, high = RANGES[self.storage]
        numbers = np.clip(self.draw.integers(low - 30, high + 30, shape), low, high)
        self.inputs.append(numbers.astype(self.storage.replace("i", "int")))
        return self.dequantize(self.argument(shape, self.storage), encoding or self.encoding())

    def weights(self, shape, axis, terms):
        """Per tensor or per channel, scaled so that a sum of `terms` keeps its input's range."""
        scale = 1 / 64 / np.sqrt(terms)
        if self.affine_weights:
            low, high = RANGES[self.affine_weights]
            scales = scale * 64 / high * self.draw.uniform(0.2, 1, shape[axis])
            zero_points = self.draw.integers(low, high, shape[axis]).tolist()
            encoding = Encoding(scales.tolist(), zero_points, self.affine_weights, axis)
            numbers = self.draw.integers(low, high + 1, shape)
            return self.dequantize(self.constant(numbers, self.affine_weights), encoding)
        numbers = self.draw.integers(-128, 128, shape)
        if self.draw.random() < 0.5 and shape[axis] > 1:
            scales = scale * 10 ** self.draw.uniform(-2, 0, shape[axis])
            encoding = Encoding(scales.tolist(), [0] * shape[axis], "i8", axis)
        else:
            encoding = Encoding(scale, int(self.draw.choice([0, 0, 7, -20])))
        return self.dequantize(self.constant(numbers, "i8"), encoding)

    def numbers(self, x, axis=None, low=-2, high=2):
        shape = [dim if each == axis else 1 for each, dim in enumerate(x.shape)]
        return self.constant(self.draw.uniform(low, high, shape))

    def binary(self, name, one, other, element=None):
        shape = np.broadcast_shapes(one.shape, other.shape)
        return self.op(name, one, other, shape=shape, element=element)

    def _window(self, x, largest_pad):
        """A kernel, and the attributes and result size that go with it."""
        kernel, stride, pad, size = [], [], [], []
        for dim in x.shape[1:3]:
            kernel.append(int(self.draw.integers(1, min(dim, 3) + 1)))
            pad += self.draw.integers(0, min(kernel[-1], largest_pad + 1), 2).tolist()
            free = dim + sum(pad[-2:]) - kernel[-1]
            stride.append(1 if free % 2 else int(self.draw.integers(1, 3)))
            size.append(free // stride[-1] + 1)
        return kernel, {"stride": stride, "pad": pad}, size

    def _convolve(self, name, x, weights, shape, attributes):
        bias, zero = self.constant(self.draw.uniform(-1, 1, shape[-1])), self.constant([0])
        attributes = f"acc_type = f32, {_ints(**attributes)}"
        return self.op(name, x, weights, bias, zero, zero, shape=shape, attributes=attributes)

    def conv2d(self, x):
        kernel, window, size = self._window(x, 2)
        channels = int(self.draw.integers(1, 6))
        weights = self.weights((channels, x.shape[3], *kernel), 0, x.shape[3] * np.prod(kernel))
        shape = (x.shape[0], *size, channels)
        weights = self.transpose(weights, (0, 2, 3, 1))
        return self._convolve("conv2d", x, weights, shape, {**window, "dilation": (1, 1)})

    def pointwise_conv2d(self, x, weights, bias):
        window = _ints(stride=(1, 1), pad=(0, 0, 0, 0), dilation=(1, 1))
        inputs = (x, weights, self.constant(bias), *[self.constant([0])] * 2)
        shape = (*x.shape[:3], weights.shape[0])
        return self.op("conv2d", *inputs, shape=shape, attributes=f"acc_type = f32, {window}")

    def depthwise_conv2d(self, x):
        kernel, window, size = self._window(x, 2)
        copies = int(self.draw.integers(1, 3))
        weights = self.weights((*kernel, x.shape[3] * copies), 2, np.prod(kernel))
        weights = self.reshape(weights, (*kernel, x.shape[3], copies))
        shape = (x.shape[0], *size, x.shape[3] * copies)
        return self._convolve("depthwise_conv2d", x, weights, shape, {**window, "dilation": (1, 1)})

    def transpose_conv2d(self, x):
        kernel, stride = self.draw.integers(2, 4, 2), self.draw.integers(1, 3, 2)
        pad = np.array([-self.draw.integers(2), self.draw.integers(2), 1, 0])
        size = (np.array(x.shape[1:3]) - 1) * stride + kernel + pad[::2] + pad[1::2]
        weights = self.weights((3, *kernel, x.shape[3]), 0, x.shape[3] * np.prod(kernel))
        attributes = {"stride": stride, "out_pad": pad}
        return self._convolve("transpose_conv2d", x, weights, (x.shape[0], *size, 3), attributes)

    def conv3d(self, x):
        weights = self.weights((2, 2, 1, 2, x.shape[3]), 0, 4 * x.shape[3])
        attributes = {"stride": (1, 1, 1), "pad": (1, 0, 0, 0, 1, 1), "dilation": (1, 1, 2)}
        volume, shape = self.reshape(x, (1, *x.shape)), (*x.shape[:3], 2)
        return self.reshape(
            self._convolve("conv3d", volume, weights, (1, *shape), attributes), shape
        )

    def grouped_conv2d(self, x):
        """As torch-mlir spells it: slices of the input and the weights, and a concat."""
        x = self.concat([x, x], 3) if x.shape[3] % 2 else x
        half = x.shape[3] // 2
        weights = self.transpose(self.weights((4, half, 1, 1), 0, half), (0, 2, 3, 1))
        attributes = {"stride": (1, 1), "pad": (0, 0, 0, 0), "dilation": (1, 1)}
        groups = []
        for group in range(2):
            part = self.slice(x, (0, 0, 0, group * half), (*x.shape[:3], half))
            kernel = self.slice(weights, (2 * group, 0, 0, 0), (2, 1, 1, half))
            groups.append(self._convolve("conv2d", part, kernel, (*x.shape[:3], 2), attributes))
        return self.concat(groups, 3)

    def matmul(self, one, other):
        zero = self.constant([0])
        return self.op("matmul", one, other, zero, zero, shape=(*one.shape[:2], other.shape[2]))

    def linear(self, x):
        depth = x.shape[3]
        weights = self.reshape(
            self.transpose(self.weights((4, depth), 0, depth), (1, 0)), (1, depth, 4)
        )
        product = self.matmul(self.reshape(x, (1, np.prod(x.shape[:3]), depth)), weights)
        product = self.reshape(product, (*x.shape[:3], 4))
        return self.op("add", product, self.numbers(product, 3))

    def swapped_linear(self, x):
        depth = x.shape[1]
        weights = self.weights((1, 4, depth), 1, depth)
        product = self.matmul(weights, self.reshape(x, (1, depth, np.prod(x.shape) // depth)))
        product = self.op("add", product, self.numbers(product, 1))
        return self.reshape(product, (x.shape[0], 4, *x.shape[2:]))

    def attention_scores(self, x):
        rows = self.reshape(x, (x.shape[0], x.shape[1] * x.shape[2], x.shape[3]))
        scores = self.matmul(rows, self.activation((x.shape[0], x.shape[3], 3)))
        return self.with_number("mul", self.reshape(scores, (*x.shape[:3], 3)), 0.1)

    def max_pool2d(self, x):
        kernel, window, size = self._window(x, 1)
        attributes = _ints(kernel=kernel, **window)
        return self.op(
            "max_pool2d", x, shape=(x.shape[0], *size, x.shape[3]), attributes=attributes
        )

    def avg_pool2d(self, x):
        kernel, window, size = self._window(x, 1)
        attributes, zero = f"acc_type = f32, {_ints(kernel=kernel, **window)}", self.constant([0])
        shape = (x.shape[0], *size, x.shape[3])
        return self.op("avg_pool2d", x, zero, zero, shape=shape, attributes=attributes)

    def resize(self, x):
        mode = self.draw.choice(["BILINEAR", "NEAREST_NEIGHBOR"])
        extra = [self._shape(each) for each in ((4, 2, 4, 2), (-1, -1), (1, 1))]
        shape = (x.shape[0], x.shape[1] * 2, x.shape[2] * 2, x.shape[3])
        attributes = f"mode = #tosa.resize_mode<{mode}>"
        return self.op("resize", x, shape=shape, attributes=attributes, extra=extra)

    def reduce(self, name, x, axis):
        shape = [1 if each == axis else dim for each, dim in enumerate(x.shape)]
        return self.op(f"reduce_{name}", x, shape=shape, attributes=f"axis = {axis} : i32")

    def mean(self, x):
        count = 1
        for axis in self.draw.permutation(4)[: self.draw.integers(1, 4)]:
            x, count = self.reduce("sum", x, axis), count * x.shape[axis]
        return self.with_number("mul", x, 1 / count)

    def extremum(self, x):
        return self.reduce(self.draw.choice(["max", "min"]), x, self.draw.integers(4))

    def concat(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(each.shape[axis] for each in parts)
        return self.op("concat", *parts, shape=shape, attributes=f"axis = {axis} : i32")

    def join(self, x):
        return self.concat([x, self.activation(x.shape)], int(self.draw.integers(1, 4)))

    def pad(self, x):
        amounts = self.draw.integers(0, 2, 8)
        fill = self.constant([self.draw.choice([0, 0, 0.3])])
        shape = np.array(x.shape) + amounts[::2] + amounts[1::2]
        return self.op("pad", x, shape=shape, extra=[self._shape(amounts), (fill.name, fill.type)])

    def crop(self, x):
        start = [int(self.draw.integers(dim // 2 + 1)) % dim for dim in x.shape]
        return self.slice(x, start, np.subtract(x.shape, start))

    def permute(self, x):
        return self.transpose(x, [0, *(1 + self.draw.permutation(3)).tolist()])

    def regroup(self, x):
        return self.reshape(x, (x.shape[0], x.shape[3], x.shape[1], x.shape[2]))

    def reverse(self, x):
        return self.op("reverse", x, attributes=f"axis = {self.draw.integers(4)} : i32")

    def tile(self, x):
        copies = self.draw.integers(1, 3, 4)
        return self.op("tile", x, shape=x.shape * copies, extra=[self._shape(copies)])

    def gather(self, x):
        rows = self.reshape(x, (1, np.prod(x.shape[:3]), x.shape[3]))
        indices = self.constant(self.draw.integers(rows.shape[1], size=(1, 4)), "i32")
        picked = self.op("gather", rows, indices, shape=(1, 4, x.shape[3]))
        return self.reshape(picked, (1, 2, 2, x.shape[3]))

    def negate(self, x):
        zero = self.constant([0])
        return self.op("negate", x, zero, zero)

    def two_activations(self, x):
        shape = [dim if self.draw.random() < 0.7 else 1 for dim in x.shape]
        name = self.draw.choice(["add", "sub", "mul", "maximum", "minimum"])
        return self.binary(name, x, self.activation(shape))

    def with_constant(self, x):
        pair = [x, self.numbers(x, self.draw.choice([None, 1, 3]))]
        name = self.draw.choice(["add", "sub", "mul", "maximum"])
        return self.binary(name, *pair[:: self.draw.choice([1, -1])])

    def relu(self, x):
        if self.draw.random() < 0.5:
            return self.clamp(x, 0, self.draw.choice([6, 1, 3e38]))
        return self.with_number("minimum", self.with_number("maximum", x, -0.7), 1.3)

    def sigmoid(self, x):
        return self.op("sigmoid", x)

    def tanh(self, x):
        return self.op("tanh", x)

    def hard_swish(self, x):
        gate = self.clamp(self.with_number("add", x, 3), 0, 6)
        return self.op("mul", x, self.with_number("mul", gate, 1 / 6))

    def gelu(self, x):
        gate = self.with_number("add", self.op("erf", self.with_number("mul", x, 0.5**0.5)), 1)
        return self.op("mul", self.with_number("mul", x, 0.5), gate)

    def leaky_relu(self, x):
        positive = self.op("greater_equal", x, self._number(x, 0), element="i1")
        return self._select(positive, x, self.with_number("mul", x, 0.1))


LAYERS = (
    *("conv2d", "depthwise_conv2d", "transpose_conv2d", "grouped_conv2d", "linear"),
    *("attention_scores", "max_pool2d", "avg_pool2d", "resize", "mean", "extremum", "join", "pad"),
    *("crop", "permute", "regroup", "two_activations", "with_constant", "relu"),
    *("conv3d", "reverse", "tile", "gather", "negate"),
    *("swapped_linear", "sigmoid", "tanh", "hard_swish", "gelu", "leaky_relu"),
)


def regions(seed, storage, compositions):
    """One function with a region for each sequence of layers, and its inputs."""
    random = np.random.default_rng(seed)
    network, results = Network(random, storage), []
    for layers in compositions:
        x = network.activation((int(random.integers(1, 3)), *random.integers(2, 7, 3).tolist()))
        for layer in layers:
            x = getattr(network, layer)(x)
        results.append(network.quantize(x, network.encoding()))
    return network.text(*results), network.inputs
