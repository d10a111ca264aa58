"""Seeded modules for `tosa_py.compile`.

fuzz.extreme     on @main: it is run with infinities, NaNs and the limits of each type
"""

import numpy as np

from fuzz.graphs import control, elementwise, extremes, layers, movement, quantized, sharing
from fuzz.graphs.writer import DYNAMIC_SIZE, FP8, Writer

_TAME = {elementwise: 4, movement: 5, layers: 2, quantized: 0.3, control: 0.1, sharing: 4}
_EXTREME = {extremes: 9, elementwise: 1, movement: 3, control: 0.05, sharing: 3}


def _usual(elements):
    return [each for each in elements if each not in ("bf16", *FP8)]


class _Writer(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.is_unrunnable = False
        # One tensor of these types takes the whole function off the machine code.
        self.has_small_floats = self.chance(0.04)

    def converted(self, x, *elements):
        return super().converted(x, *(elements if self.has_small_floats else _usual(elements)))


class _ExtremeWriter(_Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.is_wide, self.on_grid = True, False

    def converted(self, x, *elements):
        return x if x.element in elements else self.cast(x, self.pick.choice(_usual(elements)))

    def known(self, x, bound, whole=False):
        return super().known(x, 1)

    def within(self, x, limit):
        return x

    def data(self, shape, element, bound=None):
        numbers = extremes.extreme_numbers(self.random, () if self.chance(0.4) else shape, element)
        return self.constant(np.broadcast_to(numbers, shape), element)


def whole_module(seed):
    """An odd seed gives an extreme one."""
    is_extreme = seed % 2
    g, families = (_ExtremeWriter(seed), _EXTREME) if is_extreme else (_Writer(seed), _TAME)
    pick = g.pick
    g.steps = [
        (step, weight / len(family.STEPS))
        for family, weight in families.items()
        for step in family.STEPS
    ]
    shape = [pick.choice((1, 2, 3, 3, 4, 7, 19)) for _ in range(pick.choice(g.RANKS))]
    if g.is_dynamic and shape:
        shape[pick.randrange(len(shape))] = DYNAMIC_SIZE
    elements = extremes.ELEMENTS if is_extreme else ("f32", "f32", "f32", "f16", "i8", "i32", "i1")
    g.grow(g.argument(g.capped(shape), pick.choice(elements)), pick.randint(2, 6))
    results = [value for value in g.values if value.name not in g.read] + g.lossy_results
    for others in (g.values, g.values, g.arguments, results):
        if others and (g.chance(0.25) or not results):
            results.append(pick.choice(others))
    if g.chance(0.1):
        results.append(g.data(results[0].shape, pick.choice(elements)))
    pick.shuffle(results)
    return g.module(results, *["fuzz.extreme"] * is_extreme)
