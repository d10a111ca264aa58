"""Networks with channel shuffles among the ops that those go through, and some that stop them."""

from fuzz.graphs.waste import shuffled
from fuzz.graphs.writer import array
from support.qdq import Encoding

_STEPS = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"


def _weights(g, x, shape):
    """Floats are small whole numbers, so their sums are exact in any order."""
    if x.element == "f32" and g.chance(0.3):
        scales = 2.0 ** g.random.integers(-1, 1, shape[0])
        encoding = Encoding(scales, [0] * shape[0], axis=0)
        return g.dequantize(g.data(shape, "i8", 2), encoding)._replace(axes=())
    return g.data(shape, x.element, 2)


def _narrowed(g, x):
    """A sum, back in a small range."""
    if x.element == "f32":
        return g.clamp(g.op("floor", g.with_number("mul", x, 0.25)), -20.0, 20.0)
    count = x.shape[3] if g.chance(0.7) else 1
    multipliers, shifts = g.random.integers(2**29, 2**30, count), g.random.integers(31, 34, count)
    extra = [g.constant(multipliers, "i32"), g.constant(shifts, "i8")]
    extra += [g.constant([0], "i32"), g.constant([3], "i8")]
    attributes = (
        f"per_channel = {str(count > 1).lower()}, scale32 = true, input_unsigned = false, "
        "output_unsigned = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
    )
    return g.op("rescale", x, element="i8", extra=extra, attributes=attributes)


def _convolution(g, x, count=None, multiplier=None):
    channels, wide = x.shape[3], "f32" if x.element == "f32" else "i32"
    count = channels * multiplier if multiplier else count or g.pick.choice((4, 6, 12))
    shape = (1, 1, channels, multiplier) if multiplier else (count, 1, 1, channels)
    y = g.op(
        "depthwise_conv2d" if multiplier else "conv2d",
        *(x, _weights(g, x, shape), g.data([g.pick.choice((1, count, count))], wide)),
        extra=[g.constant([0], x.element)] * 2,
        shape=(*x.shape[:3], count),
        element=wide,
        attributes=f"{_STEPS}, dilation = array<i64: 1, 1>, acc_type = {wide}",
    )
    return _narrowed(g, y)


def _depthwise(g, x):
    return _convolution(g, x, multiplier=g.pick.choice((1, 1, 1, 2)))


def _shuffle(g, x):
    groups = [each for each in range(2, x.shape[3]) if x.shape[3] % each == 0]
    if not groups:
        return _convolution(g, x)
    if g.chance(0.8):
        return shuffled(g, x, g.pick.choice(groups))
    x = shuffled(g, g.transpose(x, [0, 3, 1, 2]), g.pick.choice(groups), axis=1)
    return g.transpose(x, [0, 2, 3, 1])


def _part(g, x, start=None, count=None):
    start = g.pick.randrange(x.shape[3]) if start is None else start
    count = count or g.pick.randint(1, x.shape[3] - start)
    return g.slice(x, [0, 0, 0, start], [*x.shape[:3], count])


def _joined(g, *parts):
    shape = (*parts[0].shape[:3], sum(each.shape[3] for each in parts))
    return g.op("concat", *parts, shape=shape, attributes="axis = 3 : i32")


def _unit(g, x):
    """One part is kept, and the other goes through a convolution."""
    if x.shape[3] == 1:
        return _convolution(g, x)
    kept = g.pick.randint(1, x.shape[3] - 1)
    rest = x.shape[3] - kept
    branch = _convolution(g, _part(g, x, kept, rest), rest)
    return _shuffle(g, _joined(g, _part(g, x, 0, kept), branch))


def _with_earlier(g, x):
    other = g.pick.choice([each for each in g.values if each.shape[:3] == x.shape[:3]])
    if other.shape != x.shape and x.shape[3] + other.shape[3] <= 24 and g.chance(0.5):
        return _joined(g, x, other)
    return _paired(g, x, other if other.shape == x.shape else _convolution(g, other, x.shape[3]))


def _paired(g, x, other):
    if x.element == "f32":
        return g.clamp(g.op("sub", x, other), -20.0, 20.0)
    return _narrowed(g, g.op("sub", g.cast(x, "i32"), g.cast(other, "i32")))


def _per_channel(g, x):
    shape = g.pick.choice(((1, 1, 1, x.shape[3]), (1, 1, x.shape[2], 1), x.shape))
    return _paired(g, x, g.data(shape, x.element))


def _quantized(g, x):
    """No Q rounds, so lowering to integers keeps the result too."""
    if x.element != "f32":
        return g.clamp(x, -100, 100)
    scales = 2.0 ** g.random.integers(-2, 1, x.shape[3])
    encoding = Encoding(scales, [0] * len(scales), axis=3) if g.chance(0.5) else Encoding(1.0, 3)
    return g.pair(x, encoding, g.pick.choice(("torch", "tflite")))._replace(axes=())


def _other(g, x):
    name, axis = g.pick.choice(("reverse", "reduce_max", "max_pool2d")), g.pick.randint(2, 3)
    if name == "max_pool2d":
        kernel = min(x.shape[1], 2)
        attributes = f"kernel = {array('i64', [kernel, 1])}, {_STEPS}"
        return g.op(
            name, x, shape=(1, x.shape[1] - kernel + 1, *x.shape[2:]), attributes=attributes
        )
    shape = [1 if name != "reverse" and a == axis else dim for a, dim in enumerate(x.shape)]
    y = g.op(name, x, shape=shape, attributes=f"axis = {axis} : i32")
    return y if name == "reverse" else _paired(g, x, y)


def shuffled_network(g):
    """As a hazard. It takes and gives integers, which no pass may change."""
    x = g.given(g.random.integers(-20, 20, (1, 3, 2, g.pick.choice((4, 6, 12)))), "i8")
    g.values.append(x if g.chance(0.5) else g.cast(x, "f32"))
    steps = (_convolution, _depthwise, _shuffle, _unit, _part, _with_earlier)
    steps += (_per_channel, _quantized, _other)
    chosen = g.pick.choices(steps, (3, 2, 3, 3, 1, 3, 2, 1, 1), k=g.pick.randint(2, 7))
    chosen.insert(g.pick.randrange(len(chosen)), _shuffle)
    for step in chosen + [_convolution] * g.chance(0.8):
        g.values.append(step(g, g.values[-1]))
    return g.values[-1], 0
