"""Steps with quantizes (Q) and dequantizes (DQ), in every spelling."""

import dataclasses

import numpy as np

from fuzz.graphs import layers, movement
from support.qdq import RANGES, SPELLINGS, Encoding, random_encoding

_PLAIN_SPELLINGS = SPELLINGS[:4]


def _spellings(g):
    """For a Q and its DQ."""
    # tosa-infer-shapes stops at the quant dialect, so a dynamic graph with it cannot be run.
    choices = SPELLINGS[:-1] if g.is_dynamic and not g.is_unrunnable else SPELLINGS
    first = g.pick.choice(choices)
    is_mixed = first in _PLAIN_SPELLINGS and g.chance(0.2)
    return first, g.pick.choice(_PLAIN_SPELLINGS) if is_mixed else first


def _encoding(g, x, spelling):
    # Arm's serializer takes no unsigned types.
    storages = ("i8", "i8", "i16", *["ui8"] * (g.is_unrunnable and spelling == "quant"))
    encoding = random_encoding(g.random, x.shape, spelling, storages)
    if not g.on_grid:
        return encoding
    scale = g.random.choice((1, 0.5, 0.25), np.shape(encoding.scale))
    return dataclasses.replace(encoding, scale=scale.tolist())


def _reach(encoding):
    low, high = RANGES[encoding.storage]
    return (high - low) * float(np.max(encoding.scale))


def _plain(x):
    return x._replace(axes=())


def pair(g, x):
    x = g.gridded(g.converted(x, "f32"))
    q_spelling, dq_spelling = _spellings(g)
    encoding = _encoding(g, x, q_spelling)
    if q_spelling == "tflite":  # its Q wraps around
        x = g.within(x, 20)
    integers = g.quantize(x, encoding, q_spelling)
    if q_spelling != "quant" and g.chance(0.1):
        g.values.append(_plain(g.known(integers, 2**15, whole=True)))
    for is_last in [False] * g.chance(0.2) + [True]:
        result = _plain(g.dequantize(integers, encoding, dq_spelling))
        bound = min(_reach(encoding), g.bound(x) + 1 + _reach(encoding) * bool(encoding.clip))
        # Only the limits of its range can be fractions.
        is_whole = np.min(encoding.scale) == 1 or (not encoding.clip and g.bound(x) <= 20)
        g.known(result, bound, g.on_grid and is_whole)
        if not is_last:
            g.values.append(g.within(result, 1000))
    return result


def _dequantized(g, shape, storage, spelling, *, constant=False, axis=None):
    scale = np.float32(g.random.uniform(0.5, 3, () if axis is None else shape[axis]))
    scale /= RANGES[storage][1] if storage != "i32" else 3000
    zero_point = g.pick.choice((0, 0, -128, 5)) * (storage == "i8" and axis is None)
    zero_point = np.full(scale.shape, zero_point)
    encoding = Encoding(scale.tolist(), zero_point.tolist(), storage, axis)
    moves, g.moves = g.moves, 0
    integers = g.data(shape, storage, 127) if constant else g.argument(shape, storage)
    result = _plain(g.dequantize(integers, encoding, spelling))
    g.moves = moves
    return result


def _float_op(g, x, storage, spelling):
    def weights(shape):
        axis = g.pick.choice((None, 0, len(shape) - 1))
        return _dequantized(g, shape, "i8", spelling, constant=True, axis=axis)

    def bias(shape):
        if g.chance(0.5):
            return _dequantized(g, shape, "i32", spelling, constant=True)
        return g.constant(g.random.normal(size=shape))

    def other(shape):
        kind = g.pick.random()
        if kind < 0.3:
            return g.constant(g.random.normal(size=shape))
        return _dequantized(g, shape, storage, spelling, constant=kind < 0.5)

    kind = g.pick.choice(
        ("convolution", "matmul", "binary", "binary", "function", "clamp", "pool", "sum", "move")
    )
    if kind == "convolution":
        name = g.pick.choice(layers.CONVOLUTIONS)
        return layers.convolved(g, g.ranked(x, 4 + (name == "conv3d")), name, weights, bias)
    if kind == "matmul":
        x = g.ranked(x, 3)
        right = g.pick.choice((weights, other))((x.shape[0], x.shape[2], 3))
        zeros = [g.zero_point("f32")] * 2
        return g.op("matmul", x, right, extra=zeros, shape=(*x.shape[:2], 3))
    if kind == "binary":
        name = g.pick.choice(("add", "add", "sub", "mul", "maximum", "minimum"))
        return g.op(name, x, other([1 if g.chance(0.3) else dim for dim in x.shape]))
    if kind == "function":
        return g.op(g.pick.choice(("tanh", "sigmoid", "erf", "abs", "sin", "floor")), x)
    if kind == "clamp":
        return g.clamp(x, *g.pick.choice(((0, 6), (0, 3e38), (-1, 0.5))))
    if kind == "pool":
        return g.pick.choice((layers.pooled, layers.pooled, layers.resized))(g, g.ranked(x, 4))
    if kind == "sum" and x.shape:
        return _reduced(g, g.pick.choice(("sum", "sum", "max", "min")), x)
    moves = (movement.transpose, movement.reshape, movement.slice_, movement.pad, movement.tile)
    if x.shape and g.chance(0.25):
        shape = (2 * x.shape[0], *x.shape[1:])
        return g.op("concat", x, other(x.shape), shape=shape, attributes="axis = 0 : i32")
    return g.pick.choice(moves)(g, x) or x


def _reduced(g, name, x):
    attributes = f"axis = {len(x.shape) - 1} : i32"
    return g.op(f"reduce_{name}", x, shape=(*x.shape[:-1], 1), attributes=attributes)


def _softmax(g, x):
    powers = g.op("exp", g.op("sub", x, _reduced(g, "max", x)))
    return g.op("mul", powers, g.op("reciprocal", _reduced(g, "sum", powers)))


def region(g, x):
    """DQs, float ops and a Q that does round. It is a result, so its error goes no further."""
    if g.depth or np.prod(x.shape) > 100:
        return None
    storage, spelling = g.pick.choice(("i8", "i8", "i16")), g.pick.choice(_PLAIN_SPELLINGS)
    y = _dequantized(g, x.shape, storage, spelling)
    for _ in range(g.pick.choice((0, 1, 1, 1, 2, 2, 3))):
        y = _float_op(g, y, storage, spelling)
    y = _softmax(g, y) if y.shape and g.chance(0.1) else y
    spelling = g.pick.choice(("torch", "onnx-mlir", "executorch"))
    encoding = random_encoding(g.random, y.shape, spelling, (storage, storage, "i8", "i16"))
    y, slack = g.quantize(y, encoding, spelling), 1.0 if encoding.storage == "i8" else 2.0
    if g.chance(0.6):
        y, slack = g.dequantize(y, encoding, spelling), slack * float(np.max(encoding.scale))
    g.slacks[y.name] = f"fuzz.slack = {slack:.9e}"
    g.lossy_results.append(y)
    return x


STEPS = (pair, pair, region)
