"""Steps on every type that MLIR lets an op have, with no care to stay in range.

Imports hold such ops. The reference model lacks their types, or refuses their values.
"""

import math

import ml_dtypes
import numpy as np

from fuzz.graphs import layers
from fuzz.graphs.writer import INTEGERS, is_float
from support.inspecting import dtype_of

FLOATS = ("f16", "f32", "f64")
ELEMENTS = ("i1", *INTEGERS, *FLOATS)
_EDGES = [2**bits + step for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63) for step in (-1, 0, 1)]
# Ties, and numbers that two roundings take to another f16 than one does.
_FRACTIONS = [0.5, 1.5, 2.5, 0.49999997, 127.5, 32767.5, 65519.999999, 1 + 2**-11 + 2**-40, 1e-6]


def extreme_numbers(random, shape, element):
    """Ordinary numbers, among them the type's limits and those of the others."""
    dtype = dtype_of(element)
    if element == "i1":
        return np.asarray(random.random(shape) < 0.5)
    if is_float(element):
        info = ml_dtypes.finfo(dtype)
        rare = [*_EDGES, *_FRACTIONS, 12, 90, 720, info.max, info.smallest_subnormal]
        rare = np.array([*rare, *[0, 1, math.inf, math.nan] * 4], float)
        rare, usual = np.concatenate([rare, -rare]), random.normal(0, 3, shape)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        rare = [sign * each for each in (*_EDGES, 31, 32, 63, 64) for sign in (1, -1)]
        rare = [each for each in rare if low <= each <= high] + [low, high, -1, 0] * 4
        usual = random.integers(-9, 10, shape)
    is_rare = random.random(shape) < random.choice((0.05, 0.4, 1))
    with np.errstate(over="ignore"):
        return np.where(is_rare, random.choice(rare, shape), usual).astype(dtype)


def _nan_mode(g):
    return f"nan_mode = #tosa.nan_mode<{g.pick.choice(('PROPAGATE', 'IGNORE'))}>"


def cast(g, x):
    return g.cast(x, g.pick.choice(ELEMENTS))


def function(g, x):
    names = "ceil cos erf exp floor log reciprocal rsqrt sigmoid sin tanh"
    return g.op(g.pick.choice(names.split()), g.converted(x, *FLOATS))


def unary(g, x):
    x = g.converted(x, *INTEGERS, *FLOATS)
    name = g.pick.choice(("abs", "negate", *["clz", "bitwise_not"] * (x.element in INTEGERS)))
    return g.op(name, x, extra=[g.zero_point(x.element) for _ in range(2 * (name == "negate"))])


def binary(g, x):
    names = ["add", "mul", "maximum", "minimum", "equal", "greater", "greater_equal"]
    if x.element != "i1":
        names += ["sub", *(["pow"] if is_float(x.element) else ["bitwise_and", "bitwise_xor"])]
    name, other = g.pick.choice(names), x if g.chance(0.1) else g.partner(x)
    return g.op(
        name,
        *g.pick.sample([x, other], 2),
        shape=x.shape,
        element="i1" if name.startswith(("equal", "greater")) else x.element,
        attributes=_nan_mode(g) if name.endswith("imum") else "",
    )


def shift(g, x):
    x = g.converted(x, *INTEGERS)
    name = g.pick.choice(("arithmetic_right_shift", "logical_left_shift", "logical_right_shift"))
    attributes = f"round = {g.pick.choice(('true', 'false'))}" if name.startswith("arith") else ""
    return g.op(name, x, g.partner(x), attributes=attributes)


def divide(g, x):
    x = g.converted(x, "i32", "i64")
    divisor = g.partner(x)
    if g.chance(0.9):
        is_zero = g.op("equal", divisor, g._number(divisor, 0), element="i1")
        minus_one = g._number(divisor, -1)
        divisor = g.op("select", is_zero, minus_one, divisor, element=x.element)
    return g.op("intdiv", x, divisor)


def clamp(g, x):
    x = g.converted(x, *INTEGERS, *FLOATS)
    bounds = extreme_numbers(g.random, 2, x.element)
    low, high = np.sort(np.where(bounds == bounds, bounds, 0).astype(bounds.dtype))
    if is_float(x.element):
        low, high = (f"0x{int(each.view(f'u{each.itemsize}')):X}" for each in (low, high))
    attributes = f"min_val = {low} : {x.element}, max_val = {high} : {x.element}, {_nan_mode(g)}"
    return g.op("clamp", x, attributes=attributes)


def reduce(g, x):
    if not x.shape:
        return None
    name = g.pick.choice(("argmax", "reduce_max", "reduce_min", "reduce_sum", "reduce_product"))
    axis = g.pick.randrange(len(x.shape))
    attributes = f"axis = {axis} : i32" + f", {_nan_mode(g)}" * name.endswith(("max", "min"))
    shape = (*x.shape[:axis], *[1] * (name != "argmax"), *x.shape[axis + 1 :])
    element = g.pick.choice(("i32", "i64")) if name == "argmax" else x.element
    return g.op(name, x, shape=shape, element=element, attributes=attributes)


def indexed(g, x):
    """The indices are not constant. They may repeat, and now and then one is out of range."""
    if g.depth:
        return None
    x, count = g.ranked(x, 3), g.pick.randint(1, x.shape[1] if len(x.shape) == 3 else 1)
    batch, rows, channels = x.shape
    numbers = g.random.integers(0, rows, (batch, count))
    if g.chance(0.1):
        numbers[-1, -1] = g.pick.choice((-1, rows, 2**31 - 1, -(2**31)))
    indices, shape = g.given(numbers, g.pick.choice(("i32", "i64"))), (batch, count, channels)
    if g.chance(0.5):
        return g.op("gather", x, extra=[indices], shape=shape)
    return g.op("scatter", x, extra=[indices, g.partner(x._replace(shape=shape), broadcast=False)])


def matmul(g, x):
    x = g.ranked(g.converted(x, *FLOATS, "i32", "i64"), 3)
    batch, rows, depth = x.shape
    other = g.partner(x._replace(shape=(batch, depth, 3)), broadcast=False)
    return g.op("matmul", x, other, extra=[g.zero_point(x.element)] * 2, shape=(batch, rows, 3))


def convolution(g, x):
    name = g.pick.choice(layers.CONVOLUTIONS)
    x = layers.image(g, g.converted(x, *FLOATS, "i64"), 4 + (name == "conv3d"))

    def finite(shape):
        return g.constant(g.random.normal(0, 3, shape), x.element)

    return layers.convolved(g, x, name, finite, finite)


def pool(g, x):
    x = layers.image(g, x)
    _, result, attributes = layers.windows(g, x.shape[1:3], dilate=False)
    shape = (x.shape[0], *result, x.shape[3])
    if not is_float(x.element) or g.chance(0.5):
        return g.op("max_pool2d", x, shape=shape, attributes=f"{attributes}, {_nan_mode(g)}")
    extra = [g.zero_point(x.element)] * 2
    return g.op(
        "avg_pool2d", x, shape=shape, attributes=f"{attributes}, acc_type = f32", extra=extra
    )


def resize(g, x):
    x = layers.image(g, x)
    scale, offset, border, sizes = [], [], [], []
    for dim in x.shape[1:3]:
        up, down = g.pick.randint(1, 4), g.pick.randint(1, 3)
        first = g.pick.randint(-up, 0)
        last = -(((dim - 1) * up - first) % down)
        scale, offset, border = [*scale, up, down], [*offset, first], [*border, last]
        sizes.append(((dim - 1) * up - first + last) // down + 1)
    mode = "BILINEAR" if is_float(x.element) and g.chance(0.5) else "NEAREST_NEIGHBOR"
    return g.op(
        "resize",
        x,
        extra=list(map(g.sizes, (scale, offset, border))),
        attributes=f"mode = #tosa.resize_mode<{mode}>",
        shape=(x.shape[0], *sizes, x.shape[3]),
    )


def fft(g, x):
    shape = (g.pick.randint(1, 2), g.pick.choice((1, 2, 4, 8)), g.pick.choice((1, 2, 8, 16)))
    x = g.fitted(g.converted(x, "f32", "f32", "f64"), shape)
    if g.chance(0.5):
        name, inputs = "fft2d", [x, g.partner(x, broadcast=False)]
        attributes = f"inverse = {g.pick.choice(('true', 'false'))}"
    else:
        name, inputs, attributes, shape = "rfft2d", [x], "", (*shape[:2], shape[2] // 2 + 1)
    parts = [g.value(shape, x.element) for _ in "ri"]
    g.emit(name, inputs, parts, attributes)
    g.values.append(parts.pop(g.pick.randrange(2)))
    return parts[0]


STEPS = (
    *(cast, cast, cast, cast, function, function, unary, binary, binary, binary, shift, divide),
    *(clamp, reduce, reduce, reduce, indexed, matmul, convolution, pool, resize, fft),
)
