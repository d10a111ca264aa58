"""Steps that move data, or work along an axis."""

import math

import numpy as np

from fuzz.graphs.writer import FLOATS, FP8, MOST_ELEMENTS


def _resized(x, axis, dim):
    shape = (*x.shape[:axis], dim, *x.shape[axis + 1 :])
    return shape if math.prod(shape) <= MOST_ELEMENTS else None


def transpose(g, x):
    return g.transpose(x, g.order(len(x.shape), back=g.chance(0.4))) if x.shape else None


def transpose_back(g, x):
    return g.transpose(x, g.order(len(x.shape), back=True)) if x.shape and g.chance(0.6) else x


def reshape(g, x):
    """Splits and merges axes; now and then it scrambles them."""
    factors = []
    for dim in x.shape:
        for prime in range(2, dim + 1):
            while dim % prime == 0:
                factors.append(prime)
                dim //= prime
    if g.chance(0.3):
        g.pick.shuffle(factors)
    shape = [1] * max(g.pick.choice(g.RANKS), bool(factors))
    axes = sorted(g.pick.randrange(len(shape)) for _ in factors)
    for factor, axis in zip(factors, axes, strict=True):
        shape[axis] *= factor
    return g.reshape(x, shape)


def unit_reshape(g, x):
    shape = [dim for dim in x.shape if dim != 1]
    for _ in range(min(g.pick.randint(0, 2), 6 - len(shape))):
        shape.insert(g.pick.randint(0, len(shape)), 1)
    return g.reshape(x, shape)


def identity(g, x):
    return g.op("identity", x)


def constant(g, x):
    return g.data(x.shape, x.element)


def _along_axis(step):
    def wrapped(g, x):
        return step(g, x, g.pick.randrange(len(x.shape))) if x.shape else None

    return wrapped


@_along_axis
def reduce(g, x, axis):
    x = g.converted(x, *FLOATS, "i1", "i8", "i16", "i32", "i64")
    names = ("max", "min", *["sum"] * 2 * (x.element not in ("i8", "i16")))
    name, bound = g.pick.choice(("any", "all") if x.element == "i1" else names), g.bound(x)
    if x.element in FLOATS and x.shape[axis] <= 4 and g.chance(0.2):
        name, x, bound = "product", g.within(x, 3), 81
    if name == "sum":
        x = g.within(x, 16 if x.element == "f16" else 2**20)
        bound = g.bound(x) * x.shape[axis]
    shape, attributes = _resized(x, axis, 1), f"axis = {axis} : i32"
    return g.op(f"reduce_{name}", x, shape=shape, attributes=attributes, bound=bound)


@_along_axis
def argmax(g, x, axis):
    x = g.converted(x, "f32", "f16", "bf16", "i8", "i16", *FP8)
    shape, attributes = x.shape[:axis] + x.shape[axis + 1 :], f"axis = {axis} : i32"
    return g.op("argmax", x, shape=shape, element="i32", attributes=attributes, bound=x.shape[axis])


@_along_axis
def reverse(g, x, axis):
    return g.op("reverse", x, attributes=f"axis = {axis} : i32")


@_along_axis
def concat(g, x, axis):
    dims = [
        g.pick.choice((1, 2, x.shape[axis], x.shape[axis])) for _ in range(g.pick.randint(0, 2))
    ]
    if not (shape := _resized(x, axis, x.shape[axis] + sum(dims))):
        return None
    others = [g.partner(x._replace(shape=_resized(x, axis, dim)), broadcast=False) for dim in dims]
    parts = g.pick.sample([x, *others], len(others) + 1)
    return g.op("concat", *parts, shape=shape, attributes=f"axis = {axis} : i32")


@_along_axis
def pad(g, x, axis):
    amounts = [
        [g.pick.randint(0, 2) * (at == axis or g.chance(0.2)) for _ in "ab"]
        for at in range(len(x.shape))
    ]
    shape = [dim + sum(pair) for dim, pair in zip(x.shape, amounts, strict=True)]
    if math.prod(shape) > MOST_ELEMENTS:
        return None
    extra = [g.sizes(np.ravel(amounts)), g.constant([g.pick.choice((0, 1))], x.element)]
    return g.op("pad", x, shape=shape, extra=extra, bound=max(g.bound(x), 1))


@_along_axis
def tile(g, x, axis):
    multiples = [g.pick.choice((2, 3)) if at == axis else 1 for at in range(len(x.shape))]
    shape = _resized(x, axis, x.shape[axis] * multiples[axis])
    return shape and g.op("tile", x, shape=shape, extra=[g.sizes(multiples)])


def slice_(g, x):
    if not x.shape:
        return None
    start = [g.pick.randrange(dim) * g.chance(0.3) for dim in x.shape]
    room = [dim - first for dim, first in zip(x.shape, start, strict=True)]
    return g.slice(x, start, [g.pick.randint(1, dim) if g.chance(0.2) else dim for dim in room])


def _indexed(g, x):
    x = g.ranked(g.converted(x, "f32", "f16", "bf16", "i8", "i16", "i32", "i64"), 3)
    batch, rows, channels = x.shape
    count = g.pick.randint(1, rows)
    indices = [g.pick.sample(range(rows), count) for _ in range(batch)]
    return x, g.constant(indices, "i64" if g.is_wide else "i32"), (batch, count, channels)


def gather(g, x):
    x, indices, shape = _indexed(g, x)
    return g.op("gather", x, extra=[indices], shape=shape)


def scatter(g, x):
    x, indices, shape = _indexed(g, x)
    update = g.partner(x._replace(shape=shape), broadcast=False)
    return g.op(
        "scatter",
        x,
        extra=[indices, update],
        bound=max(g.bound(x), g.bound(update)),
        whole=g.is_whole(x, update),
    )


STEPS = (
    *[transpose] * 8,
    *(reshape, reshape, unit_reshape, identity, constant, reduce, reduce, argmax, reverse),
    *(concat, pad, tile, slice_, gather, scatter),
)
