"""Weights for each element of an image, as a sum of products of one list for each axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tosa_py.ir.constants import Array, distinct
from tosa_py.rewrite.matching import need


class Products(NamedTuple):
    #: A list of one number stands for that number all along its axis.
    products: list[list[Array]]
    #: No weight is further than this from that sum.
    error: float = 0

    @staticmethod
    def of(weights: Array) -> Products:
        """One product, of the lines through the largest weight."""
        weights = distinct(weights).astype(np.float64)
        need(weights.ndim and np.isfinite(weights).all())
        at = np.unravel_index(np.abs(weights).argmax(), weights.shape)
        lines = [weights[(*at[:a], slice(None), *at[a + 1 :])] for a in range(weights.ndim)]
        lines[1:] = [line / (weights[at] or 1) for line in lines[1:]]
        return Products([lines], float(np.abs(math.prod(np.ix_(*lines)) - weights).max()))

    def negated(self) -> Products:
        return Products([[-first, *rest] for first, *rest in self.products], self.error)

    def plus(self, other: Products) -> Products:
        return Products(self.products + other.products, self.error + other.error)

    def times(self, other: Products) -> Products:
        products = [list(map(np.multiply, a, b)) for a in self.products for b in other.products]
        error = self.error * other.largest + other.error * self.largest
        return Products(products, error)

    def along(self, axes: list[int]) -> Products:
        """With lists for these axes alone. What the weights vary along others adds to the error."""
        products, error = [], self.error
        for product in self.products:
            kept = [product[axis] for axis in axes]
            others = [line for axis, line in enumerate(product) if axis not in axes]
            tops = [float(np.abs(line).max()) for line in others]
            spreads = (np.ptp(line) / (top or 1) for line, top in zip(others, tops, strict=True))
            error += sum(spreads) * Products([product]).largest
            products.append([kept[0] * math.prod(line[0] for line in others), *kept[1:]])
        return Products(products, error)

    @property
    def largest(self) -> float:
        """A bound on the magnitude of each weight."""
        tops = (math.prod(np.abs(line).max() for line in product) for product in self.products)
        return float(sum(tops)) + self.error


def largest_product(rows: Array, columns: Array) -> float:
    """A bound on `abs(rows @ columns.T).max()`, for tall matrices, without that product.

    Its singular vectors write it as a few outer products that do not cancel each other.
    """
    need(np.isfinite(rows).all() and np.isfinite(columns).all())
    (left, one), (right, other) = np.linalg.qr(rows), np.linalg.qr(columns)
    core = one @ other.T
    need(np.isfinite(core).all())
    u, sizes, v = np.linalg.svd(core, full_matrices=False)
    return float((np.abs(left @ u).max(0) * sizes * np.abs(right @ v.T).max(0)).sum())
