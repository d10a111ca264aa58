"""Steps that give a compiler values to confuse: twins, repeats and tensors of several tiles."""

import math

from fuzz.graphs import elementwise, layers, movement

# More than one tile of an elementwise kernel.
_MANY_ELEMENTS = 20_000
# Their results start from a filled tensor, which a compiler may share between them.
_ACCUMULATING = (movement.reduce, movement.reduce, movement.argmax, movement.pad, layers.pool)


def _applied(g, steps, x):
    for step in steps:
        x = g.tamed(step(g, x) or x)
    return x


def _joined(g, one, other):
    """Both stay in use: as results, or as the operands of one op."""
    if g.chance(0.4) or (one.shape, one.element) != (other.shape, other.element):
        g.values.append(one)
        return other
    one = g.converted(one, "f32", "f16", "f64", "i32", "i64")
    other = g.converted(other, one.element)
    name = g.pick.choice(("add", "sub", "maximum"))
    return g.op(name, *g.pick.sample([one, other], 2), bound=g.bound(one) + g.bound(other))


def twins(g, x):
    """The same steps with the same choices, on another value of that type or on `x` again."""
    plain = [each for each in g.steps if each[0] not in STEPS]
    steps = g.pick.choices(*zip(*plain, strict=True), k=g.pick.choice((1, 1, 2, 3)))
    if g.chance(0.4):
        steps[0] = g.pick.choice(_ACCUMULATING)
    if g.depth or g.chance(0.4):
        other = g.pick.choice((x, g.partner(x, broadcast=False)))
    else:
        other = g.argument(x.shape, x.element)
    choices = g.pick.getstate()
    one = _applied(g, steps, x)
    g.pick.setstate(choices)
    return _joined(g, one, _applied(g, steps, other))


def diamond(g, x):
    """One value, moved in two ways."""
    one, other = (_applied(g, [g.pick.choice(movement.STEPS)], x) for _ in "ab")
    return _joined(g, one, g.fitted(g.converted(other, one.element), one.shape))


def enlarged(g, x):
    if g.depth or g.chance(0.7):
        return None
    size = math.prod(x.shape)
    times = _MANY_ELEMENTS // size
    y = g.op("tile", g.reshape(x, [1, size]), shape=[times, size], extra=[g.sizes([times, 1])])
    y = _applied(g, [elementwise.arithmetic, elementwise.clamp], y)
    name = g.pick.choice(("reduce_max", "reduce_min"))
    return g.op(name, y, shape=[1, size], attributes="axis = 0 : i32")


STEPS = (twins, twins, twins, twins, diamond, enlarged)
