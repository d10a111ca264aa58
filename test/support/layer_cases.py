"""Hard rows for softmax and the norms, and their results in exact arithmetic."""

import numpy as np

from support import results_of, transformed
from support.layers import Layers
from support.qdq import RANGES, Encoding
from support.regions import assert_legal_rescales

PASS = "tosa-qdq-to-integer{strict}"
STORAGES = ("i8", "i16")


def spanning(low, high, storage):
    least, greatest = RANGES[storage]
    scale = float(np.float32((high - low) / (greatest - least)))
    return Encoding(scale, int(np.clip(least - round(low / scale), least, greatest)), storage)


def hard_rows(length, storage):
    """Constant, nearly so, with one outlier, two-valued, and random at every spread."""
    low, high = RANGES[storage]
    draw, rows = np.random.default_rng(length), []
    for level in (low, -3, high - 1):
        for others in (0, 1, 3, length // 2):
            for other in (level + 1, (level + high) // 2, high):
                rows.append(np.where(np.arange(length) < others, other, level))
    depths = np.geomspace(1, high - low, 24).astype(int)
    rows += [np.where(np.arange(length), high - depth, high) for depth in depths]
    rows += [np.clip(draw.normal(0, depth / 4, length), low, high) for depth in depths]
    return np.array(rows).astype(storage.replace("i", "int"))


class Case:
    """One function with several regions, each with what numpy expects of it."""

    def __init__(self, storage):
        self.network, self.storage = Layers(np.random.default_rng(0), storage), storage
        self.results, self.expected = [], []

    def input(self, integers, encoding):
        x = self.network.activation(integers.shape, encoding)
        self.network.inputs[-1] = integers
        return x, (integers.astype(float) - encoding.zero_point) * encoding.scale

    def expect(self, x, real, low, high):
        encoding = spanning(low, high, self.storage)
        self.results.append(self.network.quantize(x, encoding, "onnx-mlir"))
        self.expected.append(np.clip(real / encoding.scale + encoding.zero_point, *encoding.range))

    def check(self, steps=None):
        after = transformed(self.network.text(*self.results), PASS)
        assert "f32" not in str(after)
        assert_legal_rescales(after)
        pairs = zip(self.expected, results_of(after, self.network.inputs), strict=True)
        errors = [np.nanmax(np.abs(np.rint(expected) - actual)) for expected, actual in pairs]
        assert max(errors) <= (steps or (2 if self.storage == "i8" else 32)), errors


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def norm(x, axes=(-1,), centers=True, epsilon=1e-5):
    d = x - x.mean(axes, keepdims=True) * centers
    return d / np.sqrt((d * d).mean(axes, keepdims=True) + epsilon)
