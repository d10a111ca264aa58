"""Seeded float networks, with slices, concats, pads, reshapes and transposes between the layers."""

import numpy as np

from support.layers import Layers
from support.networks import LAYERS

_MOVES = ("crop", "crop", "crop", "join", "fork", "fork", "pad", "permute", "regroup")
_OTHERS = (*(name for name in LAYERS if name not in _MOVES), "softmax", "norm")


def random_network(seed):
    """Its text, and two samples."""
    random = np.random.default_rng(seed)
    network = _FloatNetwork(random)
    x = network.activation((int(random.choice([1, 1, 2])), *random.integers(2, 9, 3).tolist()))
    for step in range(seed % 2, seed % 2 + random.integers(3, 9)):
        x = getattr(network, random.choice(_MOVES if step % 2 else _OTHERS))(x)
        if np.prod(x.shape) > 3000:
            break
    shapes = [each.shape for each in network.arguments]
    return network.text(x), [[_uneven(random, each) for each in shapes] for _ in range(2)]


def _uneven(random, shape):
    rows = random.uniform(0.2, 1, (*shape[:-1], 1))
    return np.float32(random.standard_normal(shape) * rows)


class _FloatNetwork(Layers):
    def activation(self, shape, encoding=None):
        return self.argument(shape)

    def weights(self, shape, axis, terms):
        return self.constant(self.draw.standard_normal(shape) / np.sqrt(terms))

    def fork(self, x):
        other = getattr(self, self.draw.choice(["sigmoid", "with_constant", "relu"]))(x)
        return self.concat([x, other][:: self.draw.choice([1, -1])], int(self.draw.integers(1, 4)))
