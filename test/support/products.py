"""Small modules around one convolution or matmul, for the legalization tests."""

import numpy as np

import tosa_py
from support import parse, transformed


def tensor(shape, element):
    return f"tensor<{''.join(f'{dim}x' if dim >= 0 else '?x' for dim in shape)}{element}>"


class Function:
    """Collects the text of @main, and an input for each argument."""

    def __init__(self):
        self.arguments, self.inputs, self.lines, self.types = [], [], [], {}

    def _named(self, type_):
        name = f"%v{len(self.types)}"
        self.types[name] = type_
        return name

    def argument(self, array, element, dynamic_axes=()):
        shape = [-1 if axis in dynamic_axes else dim for axis, dim in enumerate(array.shape)]
        name = self._named(tensor(shape, element))
        self.arguments.append(f"{name}: {self.types[name]}")
        self.inputs.append(array)
        return name

    def constant(self, numbers, element):
        array = np.asarray(numbers, float if "f" in element else int)
        type_ = tensor(array.shape, element)
        return self.op("const", [], type_, f"values = dense<{array.tolist()}> : {type_}")

    def shape(self, numbers):
        values = f"values = dense<{list(numbers)}> : tensor<{len(numbers)}xindex>"
        return self.op("const_shape", [], f"!tosa.shape<{len(numbers)}>", values)

    def op(self, name, operands, type_, attributes=""):
        result, types = self._named(type_), ", ".join(self.types[each] for each in operands)
        call = f'"tosa.{name}"({", ".join(operands)})'
        self.lines.append(f"{result} = {call} {{{attributes}}} : ({types}) -> {type_}")
        return result

    def text(self, *results):
        types, body = ", ".join(self.types[each] for each in results), "\n".join(self.lines)
        return (
            f"func.func @main({', '.join(self.arguments)}) -> ({types}) {{\n{body}\n"
            f"return {', '.join(results)} : {types}\n}}"
        )


def numbers(generator, shape, element):
    """Bytes that are often extreme, or floats whose sums are exact."""
    if element != "i8":
        return generator.integers(-8, 9, shape).astype(np.float32) / 4
    extreme = generator.choice([-128, 127], shape)
    mixed = np.where(generator.random(shape) < 0.5, extreme, generator.integers(-128, 128, shape))
    return mixed.astype(np.int8)


def random_product(seed, kind, element="i8", dynamic=False):
    """A Function and the result of its op, with seeded shapes, geometry and zero points."""
    generator, function = np.random.default_rng(seed), Function()
    wide = "i32" if element == "i8" else element
    inputs, outputs = (int(generator.choice(each)) for each in ([1, 3, 4, 6], [1, 5, 16, 17]))
    zeros = generator.choice([-128, 127, 0, 37], 2) if element == "i8" else [0, 0]
    zeros = [function.constant([zero], element) for zero in zeros]

    def operand(array, element, is_constant):
        return (function.constant if is_constant else function.argument)(array, element)

    batch = -1 if dynamic else 2
    if kind == "matmul":
        data = function.argument(
            numbers(generator, (2, 3, inputs), element), element, [0] * dynamic
        )
        weights = operand(numbers(generator, (2, inputs, outputs), element), element, seed % 2 == 0)
        type_ = tensor((batch, 3, outputs), wide)
        return function, function.op(kind, [data, weights, *zeros], type_)
    kernel, stride, dilation = generator.integers(1, 4, (3, 2))
    pad, size = generator.integers(0, 3, (2, 2)), generator.integers(5, 8, 2)
    image = (size - 1) * stride + (kernel - 1) * dilation + 1 - pad.sum(1)
    weight_shape = (outputs, *kernel, inputs)
    if kind == "depthwise_conv2d":
        weight_shape, outputs = (*kernel, inputs, 2), 2 * inputs
    geometry = {"pad": pad.ravel(), "stride": stride, "dilation": dilation}
    if kind == "transpose_conv2d":
        image, size = size, (size - 1) * stride + kernel + pad.sum(1)
        geometry = {"out_pad": pad.ravel(), "stride": stride}
    array = numbers(generator, (2, *image, inputs), element)
    data = function.argument(array, element, (0, 1, 2) * dynamic)
    weights = operand(numbers(generator, weight_shape, element), element, seed % 2 == 0)
    bias = generator.integers(-999, 999, 1 if seed % 5 == 4 else outputs)
    bias = operand(bias.astype(np.int32 if element == "i8" else np.float32), wide, seed % 4 != 2)
    attributes = [f"{k} = array<i64: {', '.join(map(str, v))}>" for k, v in geometry.items()]
    type_ = tensor((-1, -1, -1, outputs) if dynamic else (2, *size, outputs), wide)
    spelled = ", ".join([*attributes, f"acc_type = {wide}"])
    return function, function.op(kind, [data, weights, bias, *zeros], type_, spelled)


def normalized(kind, seed, perms, also_return_convolution=False):
    """A Function and its text: a convolution, a transpose and a batch norm."""
    function, convolution = random_product(seed, kind, "f32")
    generator = np.random.default_rng(seed)
    dims = [int(dim) for dim in function.types[convolution][7:].split("x")[:-1]]
    shape, count = [dims[axis] for axis in perms], dims[-1]
    per_channel = [count if axis == 3 else 1 for axis in perms]
    type_, shift = tensor(shape, "f32"), function.constant([0], "i8")
    mean, beta = (function.constant(numbers(generator, per_channel, "f32"), "f32") for _ in "mb")
    variance = function.constant(generator.integers(1, 9, count), "f32")
    scale = function.op("rsqrt", [variance], tensor([count], "f32"))
    scale = function.op("reshape", [scale, function.shape(per_channel)], tensor(per_channel, "f32"))
    x = function.op("transpose", [convolution], type_, f"perms = array<i32: {str(perms)[1:-1]}>")
    x = function.op("sub", [x, mean] if seed % 8 else [mean, x], type_)
    x = function.op("add", [beta, function.op("mul", [x, scale, shift], type_)], type_)
    return function, function.text(x, *[convolution] * also_return_convolution)


def rewritten(text, pipeline):
    """The module after the pass, which a second run must not change."""
    module = transformed(text, pipeline)
    once = str(module)
    tosa_py.run(module, pipeline)
    assert str(module) == once
    return module


def assert_declines(text, pipeline, reason):
    module = parse(text)
    before = str(module)
    assert any(reason in each.message for each in tosa_py.run(module, pipeline).remarks)
    assert str(module) == before
