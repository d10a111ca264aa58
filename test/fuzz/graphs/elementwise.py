"""Steps that compute each element alone. A step takes a value, and gives a new one or None."""

import numpy as np

from fuzz.graphs.writer import FLOATS, FP8, INTEGERS, is_float

_SUMMED = ("f32", "f32", *FLOATS, "i32", "i64")


def _float(g, x):
    return g.converted(x, "f32", "f32", *FLOATS)


def _positive(g, x):
    return g.with_number("add", g.op("abs", x), 1)


def function(g, x):
    x = _float(g, x)
    name = g.pick.choice(
        ("cos", "sin", "erf", "tanh", "sigmoid", "exp", "log", "rsqrt", "reciprocal")
    )
    if name == "exp":
        return g.op(name, g.within(x, 2), bound=8, whole=False)
    if name in ("log", "rsqrt", "reciprocal"):
        x = _positive(g, x)
    return g.op(name, x, bound=12 if name == "log" else 1, whole=False)


def power(g, x):
    x = g.within(_float(g, x), 4)
    return g.op("pow", _positive(g, x), g.within(g.partner(x), 3), bound=125, whole=False)


def rounding(g, x):
    x = _float(g, x)
    return g.op(g.pick.choice(("floor", "ceil")), x, bound=g.bound(x) + 1, whole=True)


def sign(g, x):
    if g.chance(0.5):
        return g.op("abs", g.converted(x, *_SUMMED))
    x = g.converted(x, *FLOATS, "i8", "i32")
    return g.op("negate", x, extra=[g.zero_point(x.element), g.zero_point(x.element)])


def clamp(g, x):
    x = g.converted(x, *FLOATS, "i8", "i16")
    low, high = g.pick.choice(((0, 6), (-2, 3), (0, 127), (-128, 0), (1, 1)))
    return g.known(g.clamp(x, low, high), max(-low, high), g.is_whole(x))


def arithmetic(g, x):
    x = g.converted(x, *_SUMMED)
    name, other = g.pick.choice(("add", "add", "sub", "maximum", "minimum")), g.partner(x)
    return g.op(
        name, *g.pick.sample([x, other], 2), shape=x.shape, bound=g.bound(x) + g.bound(other)
    )


def multiply(g, x):
    x = g.converted(x, *_SUMMED, "i8", "i16")
    if x.element not in ("i8", "i16"):
        x = g.within(x, 16 if x.element == "f16" else 40_000)
    other = g.partner(x)
    shift = g.constant([g.pick.choice((0, 0, 3)) * (x.element == "i32")], "i8")
    element = "i32" if x.element in ("i8", "i16") else x.element
    return g.op("mul", x, other, extra=[shift], element=element, bound=g.bound(x) * g.bound(other))


def divide(g, x):
    x = g.converted(x, "i32")
    return g.op("intdiv", x, g.constant(g.random.choice((-3, 1, 2, 7), x.shape), "i32"))


def bits(g, x):
    x = g.converted(x, *INTEGERS[:3])
    name = g.pick.choice(("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "clz"))
    if name == "clz":
        return g.op(name, g.converted(x, "i32"), bound=32)
    inputs = [x] if name == "bitwise_not" else [x, g.partner(x)]
    return g.op(name, *inputs, bound=2 * max(map(g.bound, inputs)) + 1)


def shift(g, x):
    x = g.converted(x, *INTEGERS[:3])
    name = g.pick.choice(("arithmetic_right_shift", "logical_left_shift", "logical_right_shift"))
    amounts = g.constant(g.random.integers(0, 8, x.shape), x.element)
    attributes = f"round = {g.pick.choice(('true', 'false'))}" if name.startswith("arith") else ""
    return g.op(name, x, amounts, attributes=attributes, bound=2**31)


def compare(g, x):
    x = g.converted(x, *_SUMMED)
    name = g.pick.choice(("equal", "greater", "greater_equal"))
    return g.op(name, x, g.partner(x), element="i1", bound=1)


def logic(g, x):
    x = x if x.element == "i1" else compare(g, x)
    name = g.pick.choice(("logical_and", "logical_or", "logical_xor", "logical_not"))
    return g.op(name, x) if name == "logical_not" else g.op(name, x, g.partner(x))


def select(g, x):
    x = g.converted(x, *FLOATS, *INTEGERS, "i1")
    condition = compare(g, x) if g.chance(0.5) else g.partner(x, "i1")
    return g.op("select", condition, x, g.partner(x), shape=x.shape, element=x.element)


def cast(g, x):
    others = ("f32", "f32", "i1", *FLOATS, *FP8, *INTEGERS, *["f64", "i64"] * 4)
    return g.converted(x, *(each for each in others if each != x.element))


def table(g, x):
    x = g.converted(x, "i8", "i8", "i16")
    if x.element == "i8":
        return g.op("table", x, g.data([256], "i8"))
    return g.op("table", x, g.data([513], "i16"), element="i32", bound=2**16)


def rescaled(g, x, element):
    # MLIR's verifier takes no multipliers for a dynamic number of channels.
    per_channel = bool(x.shape) and "?" not in g.types[x.name].split("x")[-2] and g.chance(0.5)
    count = x.shape[-1] if per_channel else 1
    scale32 = x.element != "i48" and g.chance(0.8)
    width = 30 if scale32 else 14
    multipliers = g.random.integers(2 ** (width - 1), 2**width, count)
    # Far enough to the right for any value of the input.
    shifts = width + g.random.integers(0, 2, count) + max(int(g.bound(x)).bit_length() - 8, 0)
    unsigned = (
        g.pick.choice((None, None, "input", "output")) if {x.element, element} == {"i8"} else None
    )
    mode = g.pick.choice(("SINGLE_ROUND", "DOUBLE_ROUND")) if scale32 else "SINGLE_ROUND"
    attributes = (
        f"per_channel = {per_channel}, scale32 = {scale32}, "
        f"input_unsigned = {unsigned == 'input'}, output_unsigned = {unsigned == 'output'}"
    ).lower() + f", rounding_mode = #tosa.rounding_mode<{mode}>"
    constants = [g.constant(multipliers, "i32" if scale32 else "i16"), g.constant(shifts, "i8")]
    extra = [*constants, g.zero_point(x.element), g.zero_point(element)]
    return g.op("rescale", x, element=element, extra=extra, attributes=attributes, bound=1024)


def rescale(g, x):
    return rescaled(g, g.converted(x, *INTEGERS[:3]), g.pick.choice(("i8", "i8", "i16", "i32")))


def bias(g, x):
    """A vector along one axis, as exporters write it."""
    if not x.shape or not is_float(x.element) or x.element in FP8:
        return None
    axis = g.pick.randrange(len(x.shape))
    vector = g.partner(x._replace(shape=(x.shape[axis],)), broadcast=False)
    shape = np.where(np.arange(len(x.shape)) == axis, x.shape, 1).tolist()
    return g.op("add", x, g.reshape(vector, shape), bound=g.bound(x) + g.bound(vector))


STEPS = (
    *(function, function, power, rounding, sign, clamp, arithmetic, arithmetic, arithmetic),
    *(
        multiply,
        multiply,
        divide,
        bits,
        shift,
        compare,
        logic,
        select,
        cast,
        cast,
        table,
        rescale,
        bias,
    ),
)
