"""Steps with a layout of their own: convolutions, pools, matmuls, resizing and FFTs."""

import math

import numpy as np

from fuzz.graphs import elementwise, movement
from fuzz.graphs.writer import FP8, MOST_ELEMENTS, array, is_float

# The data's type -> that of the weights, the accumulator and the result.
_PRODUCTS = {
    "f32": ("f32", "f32", "f32"),
    "f16": ("f16", "f32", "f16"),
    "bf16": ("bf16", "f32", "bf16"),
    "i8": ("i8", "i32", "i32"),
    "i16": ("i8", "i48", "i48"),
    **{each: (each, "f16", "f16") for each in FP8},
}
# MLIR has no accumulator of 64 bits.
_WIDE_PRODUCTS = {"f64": ("f64", "f32", "f64"), "i64": ("i64", "i32", "i64")}
_DATA = (*_PRODUCTS, *["f32", "i8"] * 4)
CONVOLUTIONS = ("conv2d", "conv2d", "conv2d", "depthwise_conv2d", "transpose_conv2d", "conv3d")


def image(g, x, rank=4):
    x = g.ranked(x, rank)
    if math.prod(x.shape) > MOST_ELEMENTS // 2 or x.shape[-1] > 20:
        x = g.slice(x, [0] * rank, [min(dim, 3) for dim in x.shape])
    return g.transpose(x, [0, *range(2, rank), 1]) if g.chance(0.4) and x.shape[1] <= 20 else x


def windows(g, dims, dilate=True):
    """The kernel, the result's dims and the attributes of a window that fits exactly."""
    found = []
    for dim in dims:
        while True:
            kernel, stride = g.pick.randint(1, 3), g.pick.choice((1, 1, 2))
            dilation = g.pick.choice((1, 1, 2)) if dilate else 1
            before, after = g.pick.randrange(kernel), g.pick.randrange(kernel)
            reach = dim + before + after - (kernel - 1) * dilation - 1
            if 0 <= reach < dim and reach % stride == 0:
                found.append((kernel, reach // stride + 1, stride, dilation, (before, after)))
                break
    kernel, result, stride, dilation, pad = zip(*found, strict=True)
    last = f"dilation = {array('i64', dilation)}" if dilate else f"kernel = {array('i64', kernel)}"
    return (
        kernel,
        result,
        f"pad = {array('i64', np.ravel(pad))}, stride = {array('i64', stride)}, {last}",
    )


def convolved(g, x, name, weights, bias):
    """`weights` and `bias` make those operands from a shape."""
    batch, *dims, inputs = x.shape
    _, accumulator, element = (_PRODUCTS | _WIDE_PRODUCTS)[x.element]
    outputs = g.pick.randint(1, 4)
    kernel, result, attributes = windows(g, dims)
    shape = (outputs, *kernel, inputs)
    if name == "depthwise_conv2d":
        shape = (*kernel, inputs, g.pick.randint(1, 2))
        outputs = inputs * shape[-1]
    elif name == "transpose_conv2d":
        stride = [g.pick.randint(1, 2) if dim < 4 else 1 for dim in dims]
        result = [(d - 1) * s + k for d, s, k in zip(dims, stride, kernel, strict=True)]
        attributes = f"out_pad = array<i64: 0, 0, 0, 0>, stride = {array('i64', stride)}"
    filters, offsets = weights(shape), bias([1 if g.chance(0.15) else outputs])
    if name == "transpose_conv2d" and "?" in g.types[filters.name]:
        # MLIR's verifier computes with a dynamic kernel's size as if it were a number.
        static = g.value(
            shape, filters.element, filters.type, g.bound(filters), g.is_whole(filters)
        )
        g.emit("identity", [filters], [filters := static])
    bound = 4 * g.bound(x) * g.bound(filters) * math.prod(kernel) * inputs + g.bound(offsets)
    return g.op(
        name,
        *(x, filters, offsets),
        extra=[g.zero_point(x.element), g.zero_point(filters.element)],
        shape=(batch, *result, outputs),
        element=element,
        attributes=f"{attributes}, acc_type = {accumulator}",
        bound=bound,
    )


def _operand(g, x, element):
    """Weights: a constant, one behind a transpose, or a value that is not known."""

    def made(shape):
        if element in ("i4", "i48") or g.chance(0.6):
            return g.data(shape, element)
        if g.chance(0.5):
            perms = g.order(len(shape))
            return g.transpose(g.data([shape[a] for a in np.argsort(perms)], element), perms)
        other = g.partner(x._replace(shape=tuple(shape)), element, broadcast=False)
        return g.gridded(g.within(other, 4))

    return made


def _plain_convolution(g, x):
    name = g.pick.choice(CONVOLUTIONS)
    x = image(g, g.gridded(g.within(x, 30 if x.element == "f32" else 2)), 4 + (name == "conv3d"))
    weights, _, result = _PRODUCTS[x.element]
    weights = "i4" if x.element == "i8" and g.chance(0.1) else weights
    return convolved(g, x, name, _operand(g, x, weights), _operand(g, x, result))


def _finished(g, x):
    if x.element == "i48" or (x.element == "i32" and g.chance(0.6)):
        x = elementwise.rescaled(g, x, g.pick.choice(("i8", "i8", "i16")))
    elif x.element in ("f16", "bf16") and g.on_grid:
        x = g.op("abs", x)  # these round soon, so nothing may be folded into the sum
    rank = len(x.shape)
    return g.transpose(x, [0, rank - 1, *range(1, rank - 1)]) if g.chance(0.4) else x


def convolution(g, x):
    return _finished(g, _plain_convolution(g, g.converted(x, *_DATA)))


def batch_norm(g, x):
    """Its numbers are whole or powers of two, so folding them is exact."""
    x = _plain_convolution(g, g.converted(x, "f32"))
    x, bound = x._replace(axes=tuple(range(len(x.shape)))), g.bound(x)
    channel = len(x.shape) - 1
    for name in g.pick.choice(
        (["sub", "rsqrt", "mul", "add"], g.pick.choices(("sub", "mul", "add"), k=2))
    ):
        if g.chance(0.3):
            x = g.transpose(x, g.order(len(x.shape)))
        elif g.chance(0.15):
            x = movement.slice_(g, x)
        along = channel if g.chance(0.9) else g.pick.choice(x.axes)
        dims = [dim if axis == along else 1 for dim, axis in zip(x.shape, x.axes, strict=True)]
        if name == "rsqrt":
            variance = g.constant(g.random.choice((0, 0.75, 3.75), math.prod(dims)))
            other = g.reshape(g.op("rsqrt", g.with_number("add", variance, 0.25)), dims)
        else:
            other = g.data(dims, "f32")
        inputs = (other, x) if name == "sub" and g.chance(0.2) else (x, other)
        x = g.op(name.replace("rsqrt", "mul"), *inputs, shape=x.shape)._replace(axes=x.axes)
        if g.chance(0.05):
            g.values.append(g.within(g.known(x, 9 * bound + 50)._replace(axes=()), 1000))
    return g.known(x._replace(axes=()), 9 * bound + 50)


def matmul(g, x):
    x = g.ranked(g.converted(x, *_DATA), 3)
    x = g.within(x, 2) if x.element in ("f16", *FP8) else x
    (batch, rows, depth), columns = x.shape, g.pick.choice((1, 2, 3, min(x.shape[1], 4)))
    if g.chance(0.3):  # the same weights for each batch
        numbers = g.random.integers(-3, 4, (1, depth, columns))
        other = g.constant(np.repeat(numbers, batch, 0), x.element)
    else:
        other = _operand(g, x, x.element)((batch, depth, columns))
    shape, inputs = (batch, rows, columns), (x, other)
    if g.chance(0.2):
        shape = (batch, columns, rows)
        inputs = g.transpose(other, [0, 2, 1]), g.transpose(x, [0, 2, 1])
    element = "f32" if x.element == "bf16" else _PRODUCTS[x.element][2]
    extra, bound = (
        [g.zero_point(x.element) for _ in inputs],
        4 * depth * g.bound(x) * g.bound(other),
    )
    return _finished(
        g, g.op("matmul", *inputs, extra=extra, shape=shape, element=element, bound=bound)
    )


def pooled(g, x):
    _, result, attributes = windows(g, x.shape[1:3], dilate=False)
    shape = (x.shape[0], *result, x.shape[3])
    if g.chance(0.5):
        return g.op("max_pool2d", x, shape=shape, attributes=attributes)
    accumulator = "f16" if x.element in FP8 else "f32" if is_float(x.element) else "i32"
    extra = [g.zero_point(x.element), g.zero_point(x.element)]
    attributes += f", acc_type = {accumulator}"
    return g.op("avg_pool2d", x, shape=shape, attributes=attributes, extra=extra, whole=False)


def pool(g, x):
    return pooled(g, image(g, g.converted(x, *_DATA)))


def resized(g, x):
    batch, height, width, channels = x.shape
    mode = g.pick.choice(("NEAREST_NEIGHBOR", "BILINEAR"))
    element = x.element if mode != "BILINEAR" or is_float(x.element) else _PRODUCTS[x.element][2]
    return g.op(
        "resize",
        x,
        extra=[g.sizes([2, 1, 1, 1]), g.sizes([0, 0]), g.sizes([0, 0])],
        attributes=f"mode = #tosa.resize_mode<{mode}>",
        shape=(batch, 2 * height - 1, width, channels),
        element=element,
        bound=2 * g.bound(x),
        whole=False,
    )


def resize(g, x):
    return _finished(g, resized(g, image(g, g.converted(x, "f32", "f16", "bf16", "i8", "i16"))))


def fft(g, x):
    x = g.fitted(g.converted(x, "f32"), (g.pick.randint(1, 2), 2, 4))
    inputs, shape = [x], (*x.shape[:2], 3)
    if is_complex := g.chance(0.5):
        inputs, shape = [x, g.partner(x, broadcast=False)], x.shape
    parts = [g.value(shape, "f32", bound=16 * max(map(g.bound, inputs))) for _ in "ri"]
    g.emit("fft2d" if is_complex else "rfft2d", inputs, parts, "inverse = false" * is_complex)
    g.values.append(g.within(parts[0], 1000))
    return parts[1]


STEPS = (*[convolution, batch_norm, matmul] * 3, convolution, pool, pool, resize, fft)
