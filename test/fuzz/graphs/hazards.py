"""Small graphs with inputs that hit what a lossy pass can overlook.

Random inputs almost never land in a narrow dip, on a jump or in an overflow. So each of these
makes its own, and returns one result with the slack that the passes promise for it.
"""

import numpy as np

from fuzz.graphs.writer import DYNAMIC_SIZE
from support.qdq import Encoding

_POINTWISE = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>"
_BYTES = np.arange(-128, 128)
_STORAGES = (("i8", 2**7), ("i16", 2**15))


def _spelling(g):
    return g.pick.choice(("torch", "onnx-mlir", "executorch"))


def _dequantized(g, integers, scale):
    return g.dequantize(integers, Encoding(scale), _spelling(g))._replace(axes=())


def _quantized(g, x, low, high):
    """The integers of a Q whose range is from `low` to `high`."""
    scale = (high - low) / 255
    return g.quantize(x, Encoding(scale, round(-128 - low / scale)), _spelling(g)), 1


def _pair(g, x, encoding, spelling=None):
    spelling = spelling or _spelling(g)
    return g.dequantize(g.quantize(x, encoding, spelling), encoding, spelling)._replace(axes=())


def _scale(g):
    return g.pick.choice((0.5, 0.25, 0.125, 0.1, 0.02, g.pick.uniform(0.02, 0.3)))


def _maybe_transposed(g, x):
    return g.transpose(x, g.order(len(x.shape))) if g.chance(0.5) else x


def _pointwise(g, x, weights, bias, accumulator="f32"):
    zero = g.constant([0], x.element)
    return g.op(
        "conv2d",
        *(x, weights, g.constant(bias, x.element)),
        extra=[zero, zero],
        shape=(*x.shape[:3], weights.shape[0]),
        attributes=f"{_POINTWISE}, acc_type = {accumulator}",
    )


def _wide_sum(g):
    """A sum that could reach millions of steps and here goes through those near 0; and its step."""
    depth, step = g.pick.choice((16, 128, 512)), _scale(g)
    rows, weights = np.zeros((72, depth)), g.random.choice((-127, 127), depth)
    rows[:64, 0], rows[64:], weights[0] = range(-32, 32), g.random.integers(-9, 9, (8, depth)), 1
    is_matmul = g.chance(0.5)
    x = _dequantized(g, g.given(rows[None] if is_matmul else rows[None, None], "i8"), 2 * step)
    shape = (1, depth, 1) if is_matmul else (1, 1, 1, depth)
    weights = _dequantized(g, g.constant(weights.reshape(shape), "i8"), 0.5)
    if not is_matmul:
        return _pointwise(g, x, weights, [0]), step
    return g.op("matmul", x, weights, extra=[g.constant([0])] * 2, shape=(1, 72, 1)), step


def _narrow_sum(g):
    """Two terms that go through 256 steps; and the step."""
    step = _scale(g)
    x, y = (g.given(each.reshape(8, 32), "i8") for each in (_BYTES, np.ones(256)))
    return g.op("add", _dequantized(g, x, step), _dequantized(g, y, step)), step


def _compared(g, x, names, limit):
    def number(value):
        return g.constant(np.full([1] * len(x.shape), value))

    test = g.op(g.pick.choice(names), x, number(limit), element="i1")
    return _quantized(g, g.op("select", test, number(1), number(0), element="f32"), 0, 1)


def dip(g):
    """GELU, SiLU or hard-swish: a ReLU but for a few steps."""
    x = _maybe_transposed(g, _wide_sum(g)[0])
    kind = g.pick.choice(("gelu", "silu", "hard-swish"))
    if kind == "gelu":
        twice = g.with_number("add", g.op("erf", g.with_number("mul", x, 0.5**0.5)), 1)
        gate = g.with_number("mul", twice, 0.5)
    elif kind == "silu":
        gate = g.op("sigmoid", x)
    else:
        gate = g.with_number("mul", g.clamp(g.with_number("add", x, 3), 0, 6), 1 / 6)
    return _quantized(g, g.op("mul", x, gate), -0.4, g.pick.uniform(1, 6))


def bump(g):
    """A bell or a tent, a few steps wide."""
    x, step = _wide_sum(g)
    x = g.with_number("sub", _maybe_transposed(g, x), step * g.pick.randint(-20, 20))
    x = g.with_number("mul", x, 1 / (step * g.pick.uniform(1, 8)))
    if g.chance(0.5):
        y = g.op("exp", g.with_number("mul", g.op("mul", x, x), -1))
    else:
        y = g.clamp(g.with_number("add", g.with_number("mul", g.op("abs", x), -1), 1), 0, 1)
    return _quantized(g, y, 0, 1)


def jump(g):
    """A sum is compared with a number that the inputs reach."""
    x, step = g.pick.choice((_wide_sum, _narrow_sum))(g)
    names = ("equal", "equal", "greater", "greater_equal")
    return _compared(g, _maybe_transposed(g, x), names, step * g.pick.randint(-30, 30))


def rounded_threshold(g):
    """A threshold that only f32's rounding puts a product on one side of."""
    step, factor = np.float32(g.pick.uniform(0.01, 0.3)), np.float32(g.pick.choice((3, 5, 7)))
    x = _dequantized(g, g.given(_BYTES.reshape(8, 32), "i8"), float(step))
    x = g.with_number("mul", x, float(factor))
    x = g.transpose(x, [1, 0]) if g.chance(0.8) else x
    rounded = _BYTES.astype(np.float32) * step * factor
    errors = rounded - _BYTES * float(step) * float(factor)
    at = g.pick.choice(np.argsort(np.abs(errors))[-20:])
    limit = rounded[at] if errors[at] > 0 else np.nextafter(rounded[at], np.float32(np.inf))
    return _compared(g, x, ["greater_equal"], limit)


def cancelled_bias(g):
    """A bias so large that f32 loses the sum beside it, and is then taken away again."""
    step, bias = _scale(g), g.pick.choice((1, -1)) * 10.0 ** g.pick.randint(3, 8)
    x = _dequantized(g, g.given(_BYTES.reshape(1, 8, 32, 1), "i8"), step)
    weights = _dequantized(g, g.constant([[[[g.pick.randint(1, 127)]]]], "i8"), 0.01)
    y = _maybe_transposed(g, _pointwise(g, x, weights, [bias]))
    return _quantized(g, g.with_number("sub", y, bias), -128 * step, 127 * step)


def masked_row(g):
    """A softmax of nothing but -inf is NaN, which the pair after it makes finite."""
    mask = np.where(g.random.random((1, 3, 4)) < 0.3, -np.inf, 0)
    mask[0, g.pick.randrange(3)] = -np.inf
    x = g.op("add", g.argument(mask.shape), g.constant(mask))
    rows = {"shape": (1, 3, 1), "attributes": "axis = 2 : i32"}
    powers = g.op("exp", g.op("sub", x, g.op("reduce_max", x, **rows)))
    y = g.op("mul", powers, g.op("reciprocal", g.op("reduce_sum", powers, **rows)))
    encoding = g.pick.choice((Encoding(1 / 255, -128), Encoding(1 / 32767, 0, "i16")))
    y = _pair(g, y, encoding, "torch")
    # TOSA leaves open which integer a NaN becomes, so any number in the range will do.
    other = g.given(np.eye(4)[None], "f32")
    return g.op("matmul", y, other, extra=[g.constant([0])] * 2), 2


def ignored_nan(g):
    """A Q whose clamp turns NaN into its lower bound, and infinity into either."""
    step, (storage, half) = _scale(g), g.pick.choice(_STORAGES)
    x = g.op(g.pick.choice(("log", "rsqrt")), g.given([-2, -0.5, 0, 0.3, 1, 4], "f32"))
    bounds = f"min_val = {-half}.0 : f32, max_val = {half - 1}.0 : f32"
    attributes = f"{bounds}, nan_mode = #tosa.nan_mode<IGNORE>"
    y = g.cast(g.op("clamp", g.with_number("mul", x, 1 / step), attributes=attributes), storage)
    return g.with_number("mul", g.cast(y, "f32"), step), 2 * step


def half_batch_norm(g):
    """Large f16 terms that cancel, each other or the bias, before a large factor. All is exact."""
    x = g.given(g.random.integers(245, 261, (1, 2, 4, 2)), "f16")
    weights, bias = g.pick.choice((([1, -1], 0), ([1, 0], -250)))
    weights = g.constant(np.reshape([weights, weights[::-1]], (2, 1, 1, 2)), "f16")
    y = _pointwise(g, x, weights, [bias] * 2, g.pick.choice(("f16", "f32")))
    factors = [g.pick.choice((0.5, 2, 256, 256, 1024)), 1]
    return g.op("mul", y, g.constant(np.reshape(factors, (1, 1, 1, 2)), "f16")), 0


def convolution_before_a_q(g):
    """With one channel, or a scale for each, the Q's first ops look like a batch norm."""
    channels = g.pick.choice((1, 1, 3))
    x = g.given(g.random.integers(-4, 5, (1, 2, 3, 2)), "f32")
    y = _pointwise(g, x, g.data((channels, 1, 1, 2), "f32"), [1] * channels)
    if g.chance(0.5):
        y = g.op("add", y, g.data((1, 1, 1, channels), "f32"))
    scales = g.random.choice((0.5, 0.25, 0.125), channels).tolist()
    return _pair(g, y, Encoding(scales, [3] * channels, "i16", axis=3)), 1


def dynamic_one(g):
    """A `?` that is 1 at run time, which a splat then broadcasts."""
    g.is_dynamic, encoding = True, Encoding(_scale(g))
    x = g.given(g.random.uniform(-2, 2, (1, 4)), "f32", declared=(DYNAMIC_SIZE, 4))
    splat = g.constant(np.full((DYNAMIC_SIZE, 4), g.pick.choice((0, 1, 2))))
    y = g.op(g.pick.choice(("add", "sub", "mul", "maximum")), _pair(g, x, encoding), splat)
    return _pair(g, y, encoding), encoding.scale


def _rows(g):
    """Constant rows, rows with one outlier, and random ones, at any scale and zero point."""
    length, (storage, half) = g.pick.choice((1, 2, 7, 130)), g.pick.choice(_STORAGES)
    rows = g.random.integers(-half, half, (6, length)) >> g.random.integers(0, 7, (6, 1))
    rows[:2], rows[1, 0] = g.pick.randint(-9, 9), half - 1
    scale = 2.0 ** g.pick.choice((-50, -12, -2, 0, 2, 4, 7)) / half
    encoding = Encoding(scale, g.pick.choice((0, -half, 11)), storage)
    return g.dequantize(g.given(rows, storage), encoding, _spelling(g))._replace(axes=())


def _along_rows(g, name, x):
    return g.op(name, x, shape=(x.shape[0], 1), attributes="axis = 1 : i32")


def softmax(g):
    """Or log-softmax, and with a mask that leaves something of each row."""
    x = _rows(g)
    if g.chance(0.4):
        is_masked = (g.random.random(x.shape) < 0.5) & (np.arange(x.shape[1]) > 0)
        x = g.op("add", x, g.constant(np.where(is_masked, g.pick.choice((-1e4, -1e9)), 0)))
    shifted = g.op("sub", x, _along_rows(g, "reduce_max", x))
    powers = g.op("exp", shifted)
    total = _along_rows(g, "reduce_sum", powers)
    if g.chance(0.3):
        return _quantized(g, g.op("sub", shifted, g.op("log", total)), -12, 0)[0], 2
    y = g.op("mul", powers, g.op("reciprocal", total))
    return _quantized(g, y, 0, g.pick.choice((1, 0.05)))[0], 2


def norm(g):
    """Layer or RMS. The float mean is exact only for a length that is a power of two."""
    x = _rows(g)

    def mean(each):
        return g.with_number("mul", _along_rows(g, "reduce_sum", each), 1 / x.shape[1])

    d = g.op("sub", x, mean(x)) if x.shape[1] <= 2 else x
    variance = g.with_number("add", mean(g.op("mul", d, d)), g.pick.choice((1e-12, 1e-5, 1)))
    y = g.op("mul", d, g.op("rsqrt", variance))
    gamma = g.random.normal(size=(1, x.shape[1])) * g.pick.choice((1, 30))
    return _quantized(g, g.op("mul", y, g.constant(gamma)), -4, 4)[0], 2


def _operands(g):
    """Two DQs that go through every 8-bit integer; the first is never 0."""
    odd, shuffled = _BYTES | 1, g.random.permutation(_BYTES)
    return (_dequantized(g, g.given(each[None], "i8"), _scale(g)) for each in (odd, shuffled))


def division(g):
    """The divisor may be 0 or -0, and the dividend tiny."""
    x, y = _operands(g)
    x = g.with_number("mul", x, g.pick.choice((1, 1, 1e-10)))
    y = g.with_number("mul", y, g.pick.choice((1, 3, -1)))
    top = g.pick.choice((1, 40))
    encoding = Encoding(top / 128)
    return g.quantize(g.op("mul", x, g.op("reciprocal", y)), encoding), 1


def prelu(g):
    x, _ = _operands(g)
    slopes = g.random.uniform(*g.pick.choice(((-1, 1), (1, 3), (-2, 2))), x.shape)
    test = g.op("greater", x, g.constant([[0]]), element="i1")
    y = g.op("select", test, x, g.op("mul", x, g.constant(slopes)), element="f32")
    return _quantized(g, y, -8, 8)


def comparison(g):
    """Of two DQs, whose levels may tie."""
    x, y = _operands(g)
    test = g.op(g.pick.choice(("equal", "greater", "greater_equal")), x, y, element="i1")
    return _quantized(g, g.op("select", test, x, g.op("sub", y, x), element="f32"), -20, 20)


#: Each with the pass that it is a hazard for.
HAZARDS = {
    **dict.fromkeys((dip, bump, jump, rounded_threshold), "tosa-qdq-to-integer"),
    **dict.fromkeys((cancelled_bias, dynamic_one), "tosa-qdq-to-integer"),
    **dict.fromkeys((softmax, norm, division, prelu, comparison), "tosa-qdq-to-integer"),
    **dict.fromkeys((masked_row, ignored_nan), "tosa-strip-qdq"),
    **dict.fromkeys((half_batch_norm, convolution_before_a_q), "tosa-fold-batch-norm"),
}
