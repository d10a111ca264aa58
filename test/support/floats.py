"""Float networks for the quantizer, and how close it comes to them."""

import numpy as np

from support import parse, results_of
from support.layers import Layers


class Floats(Layers):
    """The same layers, with float arguments and weights."""

    def __init__(self, seed=0):
        super().__init__(np.random.default_rng(seed))

    def activation(self, shape, encoding=None):
        return self.argument(shape)

    def weights(self, shape, axis, terms):
        return self.constant(self.draw.normal(size=shape) / np.sqrt(terms))

    def samples(self, count):
        shapes = [each.shape for each in self.arguments]
        return [tuple(self.draw.standard_normal(s, "f4") for s in shapes) for _ in range(count)]


def decibels(text, after, sample):
    pairs = zip(results_of(parse(text), sample), results_of(after, sample), strict=True)
    return [ratio(*pair) for pair in pairs]


def ratio(expected, actual):
    expected = np.asarray(expected, float)
    with np.errstate(divide="ignore"):
        return 10 * np.log10(np.sum(expected**2) / np.sum((expected - actual) ** 2))
