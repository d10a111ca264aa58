"""The shape that each pattern of `--tosa-simplify` looks for, under the pattern's name.

With `fits` false, one thing is changed so that the pattern must not fire.
"""

import numpy as np

from fuzz.graphs.writer import Writer, array

SHAPES = {}


def _shape(function):
    SHAPES[function.__name__.replace("_", "-")] = function
    return function


def _input(g, rank=3, element="f32"):
    return g.argument([g.pick.randint(3, 5) for _ in range(rank)], element)


def _numbers(g, *shape):
    """No two are equal, and none is 0 or 1."""
    count = int(np.prod(shape))
    return g.constant(((g.random.permutation(count) + 0.25) * 4 / count - 1.5).reshape(shape))


def _along(g, x, axis):
    return _numbers(g, *(dim if each == axis else 1 for each, dim in enumerate(x.shape)))


def _with(numbers, axis, number):
    return [*numbers[:axis], number, *numbers[axis + 1 :]]


def _cut(g, x, axis, start, count):
    return g.slice(x, _with([0] * len(x.shape), axis, start), _with(x.shape, axis, count))


def _axial(g, name, axis, *inputs, size=None, element=None):
    shape = inputs[0].shape
    shape = _with(shape, axis, size or shape[axis])
    return g.op(name, *inputs, shape=shape, attributes=f"axis = {axis} : i32", element=element)


def _concat(g, axis, *parts):
    return _axial(g, "concat", axis, *parts, size=sum(each.shape[axis] for each in parts))


def _pad(g, x, amounts, fill=0.0):
    shape = [dim + sum(pair) for dim, pair in zip(x.shape, amounts, strict=True)]
    return g.op("pad", x, shape=shape, extra=[g.sizes(np.ravel(amounts)), g.constant([fill])])


def _tile(g, x, multiples):
    return g.op(
        "tile", x, shape=np.multiply(x.shape, multiples).tolist(), extra=[g.sizes(multiples)]
    )


def _matmul(g, a, b):
    return g.op("matmul", a, b, shape=(*a.shape[:2], b.shape[2]), extra=[g.constant([0])] * 2)


def _convolution(g, x, pad=0):
    kernel, is_depthwise = 1 + 2 * pad, g.chance(0.3)
    count = x.shape[3] * 2 if is_depthwise else 3
    shape = (kernel, kernel, x.shape[3], 2) if is_depthwise else (3, kernel, kernel, x.shape[3])
    steps = "stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>"
    return g.op(
        "depthwise_conv2d" if is_depthwise else "conv2d",
        *(x, _numbers(g, *shape), _numbers(g, count)),
        extra=[g.constant([0])] * 2,
        shape=(*x.shape[:3], count),
        attributes=f"pad = {array('i64', [pad] * 4)}, {steps}, acc_type = f32",
    )


def _pool(g, x, name, kernel=2):
    shape = (x.shape[0], x.shape[1] - kernel + 1, x.shape[2] - kernel + 1, x.shape[3])
    window = f"kernel = {array('i64', [kernel] * 2)}, stride = array<i64: 1, 1>"
    window += ", pad = array<i64: 0, 0, 0, 0>"
    if name == "max_pool2d":
        return g.op(name, x, shape=shape, attributes=window)
    return g.op(
        name, x, shape=shape, attributes=f"{window}, acc_type = f32", extra=[g.constant([0])] * 2
    )


def shuffled(g, x, groups, axis=3):
    split = [*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :]]
    perms = [*range(axis), axis + 1, axis, *range(axis + 2, len(split))]
    return g.reshape(g.transpose(g.reshape(x, split), perms), x.shape)


def _gathered(g, x, lists, shape=None):
    """`shape` is that in which the lists index `x`, if it is not its own."""
    indices = np.ravel_multi_index(np.ix_(*lists), shape or x.shape)
    flat, numbers = g.reshape(x, [1, int(np.prod(x.shape)), 1]), indices.reshape(1, -1)
    rows = g.op("gather", flat, extra=[g.constant(numbers, "i32")], shape=(1, indices.size, 1))
    return g.reshape(rows, indices.shape)


def _scaled(g, x, axis):
    for name in g.pick.choice((("sub", "mul", "mul", "add"), ("mul", "add"), ("mul",))):
        x = g.op(name, x, _along(g, x, axis))
    return x


@_shape
def fold_constant(g, fits):
    if fits and g.chance(0.3):
        # Larger than its constants for more ops than are looked at from each one.
        x = g.op("add", _numbers(g, 8, 1), _numbers(g, 1, 30), shape=(8, 30))
        for _ in range(20):
            x = g.op(g.pick.choice(("sin", "tanh", "abs")), x)
        return g.op("add", g.argument([8, 1]), _axial(g, "reduce_max", 1, x, size=1))
    other = _numbers(g, 8, 1) if fits else _numbers(g, 1, 8)
    return g.op(
        g.pick.choice(("add", "mul", "sub")), _numbers(g, 8, 1), other, shape=(8, other.shape[1])
    )


@_shape
def idle_move(g, fits):
    x = g.argument([3, 3, 1 if fits else 3])
    return _axial(g, "reverse", 2, x) if g.chance(0.5) else _axial(g, "reduce_max", 2, x, size=1)


@_shape
def merge_reshapes(g, fits):
    x = g.reshape(g.argument([2, 3, 4]), [6, 4])
    return g.reshape(x if fits else g.transpose(x, [1, 0]), [2, 12])


@_shape
def merge_transposes(g, fits):
    x = g.transpose(g.argument([3, 3, 3]), [1, 2, 0])
    y = g.transpose(x, [0, 2, 1])
    return y if fits else g.op("add", x, y)


@_shape
def cancel_reverses(g, fits):
    return _axial(g, "reverse", 1, _axial(g, "reverse", int(fits), _input(g)))


@_shape
def merge_tiles(g, fits):
    x = _tile(g, _input(g, 2), [2, 1])
    return _tile(g, x if fits else _cut(g, x, 0, 1, 4), [2, 3])


@_shape
def merge_slices(g, fits):
    x = g.slice(g.argument([3, 5, 6]), [g.pick.randrange(3), 1, 2], [1, 4, 3])
    return g.slice(g.reshape(x, [4, 3] if fits else [3, 4]), [1, g.pick.randrange(2)], [2, 2])


@_shape
def merge_pads(g, fits):
    return _pad(
        g, _pad(g, _input(g, 2), [(1, 0), (0, 2)], 1.0), [(0, 1), (1, 1)], 1.0 if fits else 2.0
    )


@_shape
def slice_of_pad(g, fits):
    return g.slice(_pad(g, _input(g, 2), [(2, 0), (0, 2)]), [2 if fits else 1, 1], [2, 2])


@_shape
def fuse_pad(g, fits):
    x, amounts = _input(g, 4), [(0, 0), (1, 0), (g.pick.randrange(2), 1), (0, 0)]
    if g.chance(0.5):
        return _convolution(g, _pad(g, x, amounts, 0.0 if fits else 1.0), g.pick.randrange(2))
    return _pool(g, _pad(g, g.clamp(x, 0.0 if fits else -1.0, 3.0), amounts), "max_pool2d")


@_shape
def merge_concats(g, fits):
    x, y, z = (g.argument([3, 3]) for _ in range(3))
    return (
        _concat(g, 0, _concat(g, 0, x, y), z)
        if fits
        else _concat(g, 0, _concat(g, 1, x, y), g.argument([1, 6]))
    )


@_shape
def slice_of_concat(g, fits):
    whole = _concat(g, 1, *(g.argument([2, 3]) for _ in range(3)))
    return _cut(g, whole, 1, *(g.pick.choice(((4, 2), (3, 6), (2, 4))) if fits else (2, 2)))


@_shape
def concat_of_slices(g, fits):
    x = g.argument([2, 7])
    return _concat(g, 1, _cut(g, x, 1, 1, 2), _cut(g, x, 1, 3 if fits else 4, 3))


@_shape
def merge_casts(g, fits):
    exact = (
        ("i8", "i32", "i16"),
        ("f16", "f32", "f16"),
        ("i8", "f32", "i32"),
        ("i16", "i32", "i8"),
    )
    lossy = (("f32", "f16", "f32"), ("i16", "i8", "i32"), ("i16", "f32", "i8"))
    first, middle, last = g.pick.choice(exact if fits else lossy)
    return g.cast(g.cast(_input(g, 2, first), middle), last)


@_shape
def neutral_operand(g, fits):
    name, number = g.pick.choice((("add", 0), ("sub", 0), ("mul", 1)))
    if fits:
        return g.with_number(name, _input(g), number)
    return g.op("reciprocal", g.with_number("add", g.given([-0.0, 0.0, 2.0], "f32"), 0))


@_shape
def integer_times_zero(g, fits):
    return g.with_number("mul", _input(g, 2, "i32"), 0 if fits else 2)


@_shape
def applied_twice(g, fits):
    x = _input(g, 2) if fits else g.given([-128, 5], "i8")
    zeros = [g.constant([0], x.element)] * 2
    return g.op("negate", g.op("negate", x, extra=zeros), extra=zeros)


@_shape
def whole_power(g, fits):
    x = g.clamp(_input(g, 2), 0.5, 1.5)
    return g.with_number("pow", x, g.pick.randint(-4, 8) if fits else 2.5)


@_shape
def decided_select(g, fits):
    x, y = g.argument([2, 2]), g.argument([2, 2])
    first = g.chance(0.5)
    condition = g.constant([[first, first == fits]], "i1")
    return g.op("select", condition, x, y, shape=x.shape, element="f32")


@_shape
def merge_clamps(g, fits):
    x, low = _input(g, 2), g.pick.randint(-3, 3)
    x = g.with_number("maximum", x, low) if g.chance(0.5) else g.clamp(x, low, low + 2.0)
    return g.with_number("minimum", x, 1) if fits else g.op("minimum", x, _along(g, x, 1))


@_shape
def idle_clamp(g, fits):
    return g.clamp(_input(g, 2, "i8"), -128 if fits else -127, 127)


def _rescale(g, x, element, shift, before, after):
    numbers = (2**30, "i32"), (shift, "i8"), (before, x.element), (after, element)
    attributes = (
        "per_channel = false, scale32 = true, input_unsigned = false, output_unsigned = false, "
        "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
    )
    extra = [g.constant([number], type_) for number, type_ in numbers]
    return g.op("rescale", x, element=element, extra=extra, attributes=attributes, bound=1024)


@_shape
def idle_rescale(g, fits):
    return _rescale(g, _input(g, 2, "i8"), "i8", 30, 3, 3 if fits else 4)


@_shape
def merge_rescales(g, fits):
    wide = _rescale(g, _input(g, 2, "i8"), "i32", 30 if fits else 31, 3, 0)
    return _rescale(g, wide, "i8", 31, 0, -5)


@_shape
def leaky_relu(g, fits):
    x = _input(g, 2)
    test = g.op("greater", x, g.constant([[0]]), element="i1")
    return g.op("select", test, x, g.with_number("mul", x, 0.25 if fits else 2), element="f32")


@_shape
def negate_into_factor(g, fits):
    x = g.argument([3, 4])
    turned = _concat(
        g, 1, g.op("negate", _cut(g, x, 1, 2, 2), extra=[g.constant([0])] * 2), _cut(g, x, 1, 0, 2)
    )
    return g.op("mul", turned, _along(g, x, g.pick.randrange(2)) if fits else x)


@_shape
def implicit_broadcast(g, fits):
    small = g.argument([3, 1 if fits else 2])
    whole = _tile(g, small, [1, 4 if fits else 2])
    if fits and g.chance(0.3):
        whole = g.op("mul", small, g.constant(np.ones((3, 4))), shape=(3, 4))
    return g.op("sub", whole, g.argument([3, g.pick.choice((1, 4))]))


@_shape
def shrink_constant(g, fits):
    rows = g.constant([[1, 2, 3]] * 2)
    return g.op("sub", g.argument([2 if fits else 1, 3]), rows, shape=(2, 3))


@_shape
def shared_matrix(g, fits):
    b = _tile(
        g,
        g.argument([2, 1, 4, 4] if fits else [1, 2, 4, 4]),
        [1, 3, 1, 1] if fits else [3, 1, 1, 1],
    )
    b = g.reshape(b, [6, 4, 4])
    return _matmul(g, g.argument([6, 2, 4]), g.transpose(b, [0, 2, 1]) if g.chance(0.5) else b)


def _spelled_axis(g, size):
    whole, count = np.arange(size), g.pick.randint(1, 3 * size)
    return g.pick.choice((
        whole,
        whole[g.pick.randrange(2) :: g.pick.randint(1, 3)],
        whole[:: -g.pick.randint(1, 2)],
        np.tile(whole, 2),
        np.pad(whole, (g.pick.randrange(3), 2), g.pick.choice(("reflect", "edge", "wrap"))),
        np.arange(count) * size // count,
        (2 * np.arange(count) + 1) * size // (2 * count),
    ))  # fmt: skip


@_shape
def spell_gather(g, fits):
    if not fits:
        return _gathered(g, g.argument([7]), [[3, 0, 5, 1, 1, 6]])
    x = _input(g, g.pick.randint(1, 4))
    changed = g.pick.sample(range(len(x.shape)), min(2, len(x.shape)))
    return _gathered(
        g, x, [_spelled_axis(g, n) if a in changed else range(n) for a, n in enumerate(x.shape)]
    )


@_shape
def bilinear_resize(g, fits):
    image, aligns, taps = [1, 2, 3, 4], g.chance(0.5), []
    x = g.argument(image) if g.chance(0.5) else g.transpose(g.argument([1, 12, 2]), [0, 2, 1])
    for size in image[2:]:
        at = np.arange(count := g.pick.randint(size + 2, 9))
        places = at * (size - 1) / (count - 1) if aligns else (at + 0.5) * size / count - 0.5
        low = np.maximum(places, 0).astype(int)
        taps.append((low, np.minimum(low + 1, size - 1), np.maximum(places, 0) - low))

    def between(a, b, weights, shape):
        weights = g.constant((weights if fits else weights**2).reshape(shape))
        return g.op("add", a, g.op("mul", g.op("sub", b, a), weights))

    corners = [
        [_gathered(g, x, [[0], [0, 1], row, column], image) for column in taps[1][:2]]
        for row in taps[0][:2]
    ]
    rows = [between(*pair, taps[1][2], (1, 1, 1, -1)) for pair in corners]
    y = between(*rows, taps[0][2], (1, 1, -1, 1))
    return g.transpose(y, [0, 2, 3, 1]) if g.chance(0.5) else y


@_shape
def fold_shuffle(g, fits):
    x = shuffled(g, g.argument([1, 2, 3, 6]), g.pick.choice((2, 3)))
    x = g.op("maximum", x, _along(g, x, 3))
    x = _pool(g, x, "max_pool2d") if g.chance(0.5) else x
    if not fits:
        return x
    return _matmul(g, g.reshape(x, [1, x.shape[1] * x.shape[2], 6]), _numbers(g, 1, 6, 2))


@_shape
def softmax_guard(g, fits):
    mask = np.triu(np.full((1, 3, 3), -np.inf), int(fits))
    mask = g.constant(mask) if fits or g.chance(0.5) else g.given(mask, "f32")
    x = g.op("add", _matmul(g, g.argument([1, 3, 2]), g.argument([1, 2, 3])), mask)
    powers = g.op("exp", g.op("sub", x, _axial(g, "reduce_max", 2, x, size=1)))
    softmax = g.op("mul", powers, g.op("reciprocal", _axial(g, "reduce_sum", 2, powers, size=1)))
    masked = g.op("equal", x, g.constant([[[-np.inf]]]), element="i1")
    test = _axial(g, "reduce_all", 2, masked, size=1)
    return g.op("select", test, g.constant([[[0]]]), softmax, shape=x.shape, element="f32")


@_shape
def f64_detour(g, fits):
    x = g.clamp(g.cast(_input(g, 2), "f64"), -3.0, 2.5)
    return g.cast(g.op("mul", x, x if fits else g.argument(x.shape, "f64")), "f32")


@_shape
def times_zero(g, fits):
    return g.with_number("mul", _input(g, 2), 0 if fits else 2)


@_shape
def scale_into_producer(g, fits):
    if g.chance(0.4):
        fused = _matmul(g, g.argument([1, 3, 2]), _numbers(g, 1, 2, 6))
        fused = g.op("add", fused, _along(g, fused, 2))
        q, k = _cut(g, fused, 2, 0, 3), _cut(g, fused, 2, 3 if fits else 2, 3)
        return _matmul(g, g.with_number("mul", q, 0.5), g.op("tanh", k))
    x = _input(g, 4)
    y = _convolution(g, x, g.pick.randrange(2))
    y = _concat(g, 3, y, _convolution(g, x)) if g.chance(0.4) else y
    y = _pool(g, y, "avg_pool2d" if fits else "max_pool2d") if not fits or g.chance(0.4) else y
    y = g.transpose(y, [0, 3, 1, 2])
    return _scaled(g, y, 1) if fits else g.with_number("mul", y, -2)


@_shape
def scale_into_readers(g, fits):
    if not fits:
        x = _input(g, 4)
        return _convolution(g, g.op("add", x, _along(g, x, 3)), 1)
    if g.chance(0.5):
        x = _scaled(g, _input(g, 4), 3)
        x = _concat(g, 3, g.argument(x.shape), x) if g.chance(0.4) else x
        return _convolution(g, _pool(g, x, "avg_pool2d") if g.chance(0.4) else x)
    x = _scaled(g, g.argument([1, 3, 4]), 2)
    from_left = _matmul(g, _numbers(g, 1, 3, 4), g.transpose(x, [0, 2, 1]))
    return g.op("sub", _matmul(g, x, _numbers(g, 1, 4, 3)), from_left)


@_shape
def merge_scales(g, fits):
    x = _input(g, 2)
    return g.op("mul", g.op("mul", x, _along(g, x, 1)), _along(g, x, int(fits)))


@_shape
def gather_scales(g, fits):
    x = _input(g, 2)
    x = g.transpose(g.op("add", x, _along(g, x, 1)), [1, 0])
    x = g.op("mul", x, _along(g, x, 0))
    return g.op("add", x, _along(g, x, 0)) if fits else x


def exporter_waste(g):
    """As a hazard. Its numbers stay below 1,000, so the slack is some ten roundings."""
    x = g.pick.choice([*SHAPES.values(), *[spell_gather] * 4])(g, g.chance(0.7))
    return x, 5e-4 if x.element == "f32" else 0


def shape_module(name, fits, seed):
    """A module of one shape, or of its near miss."""
    g = Writer(seed)
    g.on_grid = g.is_dynamic = g.is_wide = g.is_unrunnable = False
    g.moves = 0
    result = SHAPES[name](g, fits)
    g.slacks[result.name] = f"fuzz.slack = {5e-4 * (result.element == 'f32'):.1e}"
    return g.module([result])
