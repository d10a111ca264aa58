"""Rearranged copies of constants, made once for the whole module.

Two functions that share a resource must share its permuted copy too, or the weights double.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tosa_py.ir import constants
from tosa_py.ir.handles import Attribute
from tosa_py.ir.resources import resource_name
from tosa_py.ir.types import Shape
from tosa_py.passes.transposes.block_graph import Tensor, TypeInfo
from tosa_py.passes.transposes.permutations import Order


class Rearrangement(NamedTuple):
    """data.reshape(dims).transpose(perms).reshape(shape)"""

    dims: Shape
    perms: Order
    shape: Shape


class ConstantStore:
    def __init__(self) -> None:
        self._items: dict[Attribute, constants.Array | None] = {}
        self._rearranged: dict[tuple[Attribute, Rearrangement], Attribute] = {}

    def has_data(self, tensor: Tensor) -> bool:
        """Whether this is a constant whose elements can be moved. Large ones are not copied."""
        if not tensor.is_constant or tensor.info.shape is None:
            return False
        attribute = attribute_of(tensor)
        if attribute not in self._items:
            self._items[attribute] = constants.read_raw(attribute)
        items = self._items[attribute]
        return items is not None and items.shape == tensor.info.shape

    def rearranged(self, tensor: Tensor, how: Rearrangement, info: TypeInfo) -> Attribute:
        """The data for a constant of type `info`."""
        attribute = attribute_of(tensor)
        made = self._rearranged.get((attribute, how))
        if made is None:
            items = self._items[attribute]
            assert items is not None
            if constants.is_splat(attribute):
                items = np.broadcast_to(items[(0,) * items.ndim], how.shape)
            else:
                items = items.reshape(how.dims).transpose(how.perms).reshape(how.shape)
            name = None if hasattr(attribute, "is_splat") else _copy_name(attribute, how.shape)
            element = attribute.type.element_type  # type: ignore[attr-defined]
            # Data has the storage type, or the constant's own, whose quantized axis has moved.
            if str(element) == tensor.info.element:
                element = info.type.element_type  # type: ignore[attr-defined]
            made = constants.raw_attribute(items, element, resource=name)
            self._rearranged[attribute, how] = made
        return made


def attribute_of(tensor: Tensor) -> Attribute:
    assert tensor.producer is not None
    return tensor.producer.op.attributes[constants.CONSTANT_OPS[tensor.producer.name]]


def _copy_name(attribute: Attribute, shape: Shape) -> str:
    # MLIR makes a taken name unique by counting up from 1, which is quadratic for a common name.
    return f"{resource_name(attribute)}_as_{'x'.join(map(str, shape))}"
