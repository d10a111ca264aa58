"""Seeded single ops and short chains of integer TOSA, on both sides of each device's limits."""

import random

import numpy as np

from support.device_writer import Writer

_NARROW, _INTEGERS = ("i8", "i8", "i16"), ("i8", "i16", "i32")
_MOVED = (*_INTEGERS * 3, "i1")
_LONG = (16384, 16385, 32768, 32769, 65536, 65537, 70000)
_STEPS = []


def random_module(seed):
    """Its text. A few modules break a rule of TOSA on purpose, and may not even verify."""
    chain = _Chain(seed)
    results = []
    for _ in range(chain.pick(1, 1, 1, 2, 2, 3, 4)):
        chain.last = chain.pick(*_STEPS)(chain)
        if chain.last.size > 300_000 or chain.last.element == "i48":
            break
        if chain.chance(0.08):
            results.append(chain.last)
    return chain.text(*dict.fromkeys([*results, chain.last]))


def random_chain(seed):
    """Small ops of every kind, with slices, concats, pads, reshapes and transposes between."""
    chain = _Chain(seed)
    shape = chain.several(chain.pick(2, 3, 3, 4, 4, 4), 2, 3, 4, 5, 8, 17)
    shape[0] = chain.pick(1, 1, shape[0])
    chain.last, results = chain.argument(shape, chain.pick(*_INTEGERS)), []
    moves = chain.chance(0.6)
    for _ in range(chain.pick(3, 3, 4, 5, 6, 8)):
        chain.last = chain.pick(*(_MOVES if moves else _STEPS))(chain)
        moves = chain.chance(0.3 if moves else 0.9)
        if chain.last.size > 4000 or chain.last.element == "i48":
            break
        if chain.chance(0.06):
            results.append(chain.last)
    return chain.text(*dict.fromkeys([*results, chain.last]))


def random_sandwich(seed):
    """One op between moves along every axis, or with two readers. Vela fuses those with the op."""
    chain = _Chain(seed)
    shape = [chain.pick(1, 1, 2), *chain.several(2, 3, 4, 7), chain.pick(3, 4, 8, 20, 40)]
    chain.last = chain.argument(shape[chain.pick(0, 0, 0, 1, 2) :], chain.pick(*_INTEGERS))
    after = chain.pick(_HARSH_MOVES, _HARSH_MOVES, [_rescale, _rescale, _unary])
    for steps in (_HARSH_MOVES, chain.pick(_STEPS, _STEPS, [_rescale]), after):
        if chain.last.size <= 12_000 and chain.last.element != "i48":
            chain.last = chain.pick(*steps)(chain)
    if chain.last.element == "i48" or chain.chance(0.6):
        return chain.text(chain.last)
    readers = chain.several(chain.pick(1, 2), _rescale, _rescale, _binary, _unary, _cut)
    return chain.text(*(reader(chain) for reader in readers))


class _Chain(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.dice, self.last = random.Random(seed), None

    def pick(self, *choices):
        return self.dice.choice(choices)

    def several(self, count, *choices):
        return self.dice.choices(choices, k=count)

    def chance(self, share):
        return self.dice.random() < share

    def axis(self, x):
        return self.dice.randrange(len(x.shape))

    def input(self, elements, rank=None, shape=None):
        """The end of the chain in a form that fits, or else an argument, perhaps of `shape`."""
        x = self.last
        if x is None:
            return self.argument(shape or self._shape(rank), self.pick(*elements))
        if x.element not in elements:
            element = self.pick(*elements)
            casts = "i1" in (x.element, element) or self.chance(0.25)
            x = self.cast(x, element) if casts else self.rescale(x, element, self.pick(1, 6))
        if (rank and len(x.shape) != rank) or not x.shape:
            rank = rank or 1
            kept = [*[1] * rank, *x.shape][len(x.shape) + 1 :]
            x = self.reshape(x, [x.size // x._replace(shape=kept).size, *kept])
        return x

    def _shape(self, rank):
        shape = self.several(rank or self.pick(1, 2, 3, 3, 4, 4, 4, 5, 6), 1, 2, 3, 4, 5, 8, 9)
        if len(shape) > 3 and self.chance(0.7):
            shape[0] = 1
        if self.chance(0.1):
            shape = [self.pick(1, 1, min(dim, 2)) for dim in shape]
            if self.chance(0.6) or len(shape) == 1:
                shape[self.dice.randrange(len(shape))] = self.pick(*_LONG)
            else:
                for axis in self.dice.sample(range(len(shape)), 2):
                    shape[axis] = self.pick(128, 256, 257)
        return shape

    def image(self, rank=4):
        shape = [self.pick(1, 1, 1, 2), *self.several(rank - 2, 1, 4, 7, 8, 12), self.pick(1, 3, 8)]
        if rank == 4 and self.chance(0.04):
            shape = [1, *self.several(2, 256, 257), self.pick(1, 2)]
        return self.input(_NARROW, rank, shape)

    def other(self, x, element=None, low=-7, high=7):
        """A second operand, which may be constant and may broadcast."""
        shape = [self.pick(1, dim) for dim in x.shape] if self.chance(0.5) else x.shape
        if self.chance(0.5) and x.size < 5000:
            return self.random(shape, element or x.element, low, high)
        return self.argument(shape, element or x.element)

    def weights(self, x, shape):
        if self.chance(0.04):
            return self.argument(shape)
        if self.chance(0.1):  # so that two ops may have equal ones
            return self.constant(np.full(shape, 5), "i8")
        if self.chance(0.1):  # a U85 has a format for weights of which half are 0
            numbers = self.numbers.integers(-127, 128, shape)
            return self.constant(numbers * (np.arange(shape[-1]) % 2), "i8")
        return self.random(shape, "i4" if x.element == "i8" and self.chance(0.04) else "i8")

    def finished(self, total):
        if self.chance(0.12):
            return total
        per_channel = self.chance(0.4) and total.shape[-1] < 100
        return self.rescale(total, self.pick(*_NARROW, "i32"), 8, per_channel)

    def strides(self, x, count=2):
        # Vela makes one op for each pixel of a large stride, which takes it minutes.
        return self.several(count, *(1, 1, 1, 2, 2, 3), *(4, 4, 5, 8) * (x.size < 5000))


def _step(weight):
    return lambda function: _STEPS.extend([function] * weight) or function


@_step(6)
def _convolution(c):
    name = c.pick("conv2d", "conv2d", "conv2d", "depthwise_conv2d", "depthwise_conv2d", "conv3d")
    axes = 3 if name == "conv3d" else 2
    kernel, outputs = c.several(axes, 1, 1, 2, 3, 3, 5), c.pick(1, 2, 3)
    if name != "depthwise_conv2d" and c.chance(0.25):
        outputs = c.pick(20, 40)
    if c.last is None and axes == 2 and c.chance(0.12):
        *kernel, channels = c.pick(
            (64, 1, 2), (65, 1, 2), (64, 64, 1), (64, 65, 1), (1, 1, 65536), (1, 1, 65537)
        )
        x = c.argument([1, *kernel, channels], c.pick(*_NARROW))
    else:
        x = c.image(axes + 2)
    if axes == 2 and c.chance(0.15):
        shape = [x.shape[0], x.shape[1] + 2, x.shape[2] + 1, x.shape[3]]
        x = c.op("pad", [x, c.dims([0, 0, 1, 1, 0, 1, 0, 0]), c.constant([0], x.element)], shape)
    is_depthwise = name == "depthwise_conv2d"
    if x.shape[-1] > 999 or x.size > 20000:
        kernel, outputs = [min(k, x.shape[1 + i], 2) for i, k in enumerate(kernel)], 1
    shape = [*kernel, x.shape[-1], outputs] if is_depthwise else [outputs, *kernel, x.shape[-1]]
    pad = c.several(2 * axes, 0, 0, 1, 1, 2, 3) if c.chance(0.6) else [0] * 2 * axes
    dilation = c.several(axes, 1, 2, 3) if c.chance(0.25) and max(kernel) < 9 else None
    bias = None
    if c.chance(0.04) and not is_depthwise and x.element == "i8":
        bias = c.argument([outputs], "i32")
    weights, stride = c.weights(x, shape), c.strides(x, axes)
    return c.finished(c.convolution(name, x, weights, stride, pad, dilation, c.pick(0, -5), bias))


@_step(2)
def _transposed_convolution(c):
    x, kernel = c.image(), c.several(2, 1, 2, 3, 4, 5)
    if x.size > 5000:
        return x
    stride = c.pick([1, 1], [2, 2], [2, 2], c.strides(x), c.strides(x))
    pad = [max(c.pick(-1, 0, 0, 0, 1, 2), (1 - kernel[i // 2]) // 2 + 1) for i in range(4)]
    pad = [c.pick(each, min(each, 0)) for each in pad]
    weights = c.weights(x, [c.pick(1, 3), *kernel, x.shape[-1]])
    return c.finished(c.transposed_convolution(x, weights, stride, pad))


@_step(4)
def _pool(c):
    name, kernel = c.pick("avg_pool2d", "max_pool2d"), c.several(2, 1, 2, 3, 4, 8, 8, 9, 11)
    if c.last is None and c.chance(0.12):
        kernel = c.pick([256, 2], [257, 2], [256, 256], [256, 257], [1, 8192], [1, 8193])
        return c.pool(name, c.argument([1, *kernel, 1], c.pick(*_NARROW)), kernel, [1, 1], [0] * 4)
    x = c.image()
    kernel = [min(k, x.shape[1 + i] + 2) for i, k in enumerate(kernel)]
    pad = [c.pick(0, kernel[i // 2] // 2) for i in range(4)] if c.chance(0.6) else [0] * 4
    return c.pool(name, x, kernel, [*map(min, c.strides(x), kernel)], pad)


@_step(3)
def _resize(c):
    x, mode = c.image(), c.pick("NEAREST_NEIGHBOR", "BILINEAR")
    if x.size > 5000:
        return x

    def axis():
        k = c.pick(2, 2, 3, 4, 8, 1, 16)
        half_pixel, corners, plain = (2 * k, 2, 1 - k, k - 1), (k, 1, 0, 0), (k, 1, 0, k - 1)
        others = (3, 2, 0, 1), (1, 2, 0, 0), (7, 5, -1, 3), (2048, 1024, 0, 0), (4096, 2048, 0, 0)
        return c.pick(half_pixel, half_pixel, corners, plain, c.pick(*others))

    high = axis()
    wide = c.pick(high, high, axis())
    y = c.resize(x, mode, [*high[:2], *wide[:2]], [high[2], wide[2]], [high[3], wide[3]])
    return c.finished(y) if mode == "BILINEAR" else y


@_step(3)
def _matmul(c):
    x = c.input(_NARROW, 3)
    shape = [x.shape[0], x.shape[2], c.pick(1, 3, 8) if x.size < 5000 else 2]
    if x.shape[0] > 300:
        return x
    y = c.random(shape, x.element) if c.chance(0.5) else c.argument(shape, x.element)
    return c.finished(c.matmul(x, y))


@_step(4)
def _reduction(c):
    name = c.pick("argmax", "argmax", "sum", "sum", "max", "max", "min", "all", "any")
    if name == "argmax":
        x = c.input(_NARROW, shape=c.pick(None, None, [c.pick(1, 3), c.pick(127, 128)]))
        return c.reduce(name, x, c.pick(c.axis(x), len(x.shape) - 1))
    x = c.input({"sum": ["i32"], "all": ["i1"], "any": ["i1"]}.get(name, _INTEGERS))
    return c.reduce(f"reduce_{name}", x, c.axis(x))


@_step(5)
def _binary(c):
    name = c.pick(
        *("add", "sub", "maximum", "minimum", "intdiv", "mul", "mul"),
        *("bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor"),
        *("arithmetic_right_shift",) * 2,
        *("logical_left_shift", "logical_right_shift"),
    )
    if name.endswith("shift"):
        x = c.input(_INTEGERS)
        extra = {"round": c.chance(0.5)} if name[0] == "a" else {}
        return c.op(name, [x, c.other(x, low=0)], x.shape, **extra)
    if name == "mul":
        x = c.input(_INTEGERS)
        shift = c.pick(0, 5, 31, 32, 37) * (x.element == "i32")
        shift = c.argument([1], "i8") if c.chance(0.1) else c.constant([shift], "i8")
        return c.op(name, [x, c.other(x), shift], x.shape, "i32")
    x = c.input(["i1"] if name[:3] == "log" else _INTEGERS if name[0] == "b" else ["i32"])
    return c.op(name, [x, c.other(x, low=1)][:: c.pick(1, 1, -1)], x.shape)


@_step(2)
def _choice(c):
    x = c.input(["i32"])
    mask = c.op(c.pick("equal", "greater", "greater_equal"), [x, c.other(x)], x.shape, "i1")
    if c.chance(0.25):
        return mask
    if c.chance(0.3):
        mask = c.op("logical_not", [mask], x.shape)
    y = c.argument(x.shape, c.pick(*_MOVED))
    return c.op(
        "select", [c.pick(mask, mask, None) or c.other(x, "i1"), y, c.other(y)], y.shape, y.element
    )


@_step(4)
def _unary(c):
    name = c.pick("abs", "clz", "bitwise_not", "negate", "clamp", "table", "table", "identity")
    x = c.input({"abs": ["i32"], "clz": ["i32"], "table": _NARROW}.get(name, _INTEGERS))
    if name == "negate":
        return c.op(name, [x, c.zero_point(x.element, 3), c.zero_point(x.element, -2)], x.shape)
    if name == "clamp":
        return c.op(name, [x], x.shape, min_val=f"-9 : {x.element}", max_val=f"99 : {x.element}")
    if name == "table":
        length, element = (256, "i8") if x.element == "i8" else (513, "i32")
        table = c.argument([length], x.element) if c.chance(0.1) else c.random([length], x.element)
        return c.op(name, [x, table], x.shape, element)
    return c.op(name, [x], x.shape)


@_step(3)
def _conversion(c):
    x = c.input(_MOVED)
    if x.element == "i1" or c.chance(0.4):
        return c.cast(x, c.pick(*(each for each in _MOVED if each != x.element)))
    return _rescale(c, x)


def _rescale(c, x=None):
    x = x or c.input(_INTEGERS)
    rounding = c.pick("SINGLE_ROUND", "DOUBLE_ROUND", "INEXACT_ROUND")
    per_channel = x.shape[-1] < 100 and c.chance(0.5)
    element = c.pick(*_INTEGERS)
    if "i32" in (x.element, element) or c.chance(0.6):
        return c.rescale(x, element, c.pick(1, 4, 20), per_channel, rounding, c.pick(0, 3))
    # Vela fuses most eagerly a rescale by 1, and one with a zero point of 0.
    zeros = [c.zero_point(each, c.pick(0, 0, -128)) for each in (x.element, element)]
    unsigned = c.pick(None, "input", "output")
    flags = {f"{side}_unsigned": side == unsigned for side in ("input", "output")}
    flags |= {"scale32": True, "per_channel": False}
    operands = [x, c.constant([2**30], "i32"), c.constant([c.pick(30, 30, 31)], "i8"), *zeros]
    mode = "#tosa.rounding_mode<SINGLE_ROUND>"
    return c.op("rescale", operands, x.shape, element, rounding_mode=mode, **flags)


@_step(5)
def _transpose(c):
    x = c.input(_MOVED)
    return c.transpose(x, c.dice.sample(range(len(x.shape)), len(x.shape)))


@_step(6)
def _movement(c):
    name = c.pick("reverse", "reverse", "concat", "pad", "slice", "tile", "reshape")
    x = c.input(_MOVED)
    axis, rank = c.axis(x), len(x.shape)
    if name == "reverse":
        return c.op(name, [x], x.shape, axis=axis)
    if name == "reshape":
        return c.reshape(x, c.dice.sample(x.shape, rank))
    if name == "concat":
        shape = [dim * (1 + (i == axis)) for i, dim in enumerate(x.shape)]
        return c.op(name, [x, c.pick(x, None) or c.argument(x.shape, x.element)], shape, axis=axis)
    if name == "slice":
        start = [c.dice.randrange(dim) // 2 for dim in x.shape]
        size = [c.pick(1, *[dim - at] * 3) for dim, at in zip(x.shape, start, strict=True)]
        return c.op(name, [x, c.dims(start), c.dims(size)], size)
    more = [c.pick(0, 1, 2) if i == axis or x.size < 500 else 0 for i in range(rank)]
    if name == "tile":
        shape = [dim * (1 + n) for dim, n in zip(x.shape, more, strict=True)]
        return c.op(name, [x, c.dims([1 + n for n in more])], shape)
    fill = c.argument([1], x.element) if c.chance(0.1) else c.random([1], x.element, -1, 0)
    shape = [dim + n + n // 2 for dim, n in zip(x.shape, more, strict=True)]
    return c.op(name, [x, c.dims([each for n in more for each in (n, n // 2)]), fill], shape)


@_step(2)
def _indexing(c):
    x = c.input(_INTEGERS, 3)
    batch, length, channels = x.shape
    if batch > 300:
        return x
    if c.chance(0.3):
        updates = c.argument([batch, 1, channels], x.element)
        indices = c.random([batch, 1], "i32", 0, length - 1)
        return c.op("scatter", [x, indices, updates], x.shape)
    shape = [batch, c.pick(1, 3, 6)]
    is_constant = c.chance(0.6)
    indices = c.random(shape, "i32", 0, length - 1) if is_constant else c.argument(shape, "i32")
    return c.gather(x, indices)


def _cut(c):
    x = c.input(_MOVED)
    start, size = [0] * len(x.shape), list(x.shape)
    for axis in {c.axis(x), c.pick(c.axis(x), len(x.shape) - 1)}:
        start[axis] = c.dice.randrange(x.shape[axis])
        size[axis] = c.dice.randint(1, x.shape[axis] - start[axis])
    return c.op("slice", [x, c.dims(start), c.dims(size)], size)


def _trim(c):
    x = c.input(_MOVED)
    start = [int(dim > 1 and c.chance(0.8)) for dim in x.shape]
    size = [dim - at - (dim > 3 and c.chance(0.3)) for dim, at in zip(x.shape, start, strict=True)]
    return c.op("slice", [x, c.dims(start), c.dims(size)], size)


def _join(c):
    x = c.input(_MOVED)
    axis, parts = c.pick(c.axis(x), c.axis(x), len(x.shape) - 1), [x]
    for _ in range(c.pick(1, 1, 2)):
        shape = [c.pick(1, 3, dim) if i == axis else dim for i, dim in enumerate(x.shape)]
        if x.element != "i1" and c.chance(0.4):
            part = c.rescale(c.argument(shape, c.pick(*_INTEGERS)), x.element, 2)
        else:
            part = c.pick(x, None, None) or c.pick(c.argument, c.random)(shape, x.element)
        parts.insert(c.dice.randint(0, len(parts)), part)
    shape = [*x.shape[:axis], sum(each.shape[axis] for each in parts), *x.shape[axis + 1 :]]
    return c.op("concat", parts, shape, axis=axis)


def _regroup(c):
    x = c.input(_MOVED)
    axis, shape = c.axis(x), list(x.shape)
    if c.chance(0.5) and axis:
        shape[axis - 1 : axis + 1] = [shape[axis - 1] * shape[axis]]
    elif len(shape) < 5:
        first = c.pick(*(each for each in (1, 2, 3, 4) if shape[axis] % each == 0))
        shape[axis : axis + 1] = [first, shape[axis] // first]
    return c.reshape(x, shape)


_MOVES = (_cut, _cut, _cut, _join, _join, _regroup, _regroup, _transpose, _movement, _movement)
_HARSH_MOVES = (_trim, _trim, _trim, _join, _join, _join, _regroup, _transpose, _movement)
