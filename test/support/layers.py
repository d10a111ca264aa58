"""Softmax, the norms and division as exporters spell them, for `support.networks.Network`."""

import numpy as np

from support.networks import Network


class Layers(Network):
    def softmax(self, x, axis=-1, log=False, guarded=False):
        axis %= len(x.shape)
        shifted = self.binary("sub", x, self.reduce("max", x, axis))
        powers = self.op("exp", shifted)
        total = self.reduce("sum", powers, axis)
        if log:
            return self.binary("sub", shifted, self.op("log", total))
        result = self.binary("mul", powers, self.op("reciprocal", total))
        if not guarded:
            return result
        masked = self.op("equal", x, self._number(x, -np.inf), element="i1")
        empty, zero = self.reduce("all", masked, axis), self._number(x, 0)
        return self.op("select", empty, zero, result, shape=x.shape, element="f32")

    def masked(self, x, mask, fill=-np.inf):
        return self.op("select", mask, self._number(x, fill), x, shape=x.shape, element="f32")

    def _sum(self, x, axes):
        for axis in axes:
            x = self.reduce("sum", x, axis % len(x.shape))
        return x

    def norm(self, x, axes=(-1,), centers=True, epsilon=1e-5):
        count = np.prod([x.shape[axis] for axis in axes])
        if centers:
            x = self.binary("sub", x, self.with_number("mul", self._sum(x, axes), 1 / count))
        variance = self.with_number("mul", self._sum(self.op("mul", x, x), axes), 1 / count)
        return self.binary("mul", x, self.op("rsqrt", self.with_number("add", variance, epsilon)))

    def l2_normalize(self, x, least=1e-12):
        length = self.with_number("pow", self._sum(self.op("mul", x, x), [-1]), 0.5)
        return self.divide(x, self.with_number("maximum", length, least))

    def divide(self, x, y):
        return self.binary("mul", x, self.op("reciprocal", y))

    def prelu(self, x, slopes):
        positive = self.op("greater", x, self._number(x, 0), element="i1")
        scaled = self.binary("mul", x, self.constant(slopes))
        return self.op("select", positive, x, scaled, element="f32")
