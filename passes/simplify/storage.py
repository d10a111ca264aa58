"""Make the constants that replace others, and bound what they add to the file."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from tosa_py.analysis.constants import constant_behind
from tosa_py.ir import capi
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import (
    Array,
    array_attribute,
    bytes_of,
    data_attribute,
    distinct,
    is_splat,
    numpy_dtype,
    read_array,
)
from tosa_py.ir.graph import first_uses, producer, walk
from tosa_py.ir.handles import Attribute, Op, Type, Value
from tosa_py.ir.resources import resource_name
from tosa_py.ir.types import byte_size, element_type_of
from tosa_py.rewrite.site import Decline, Site

#: Without `max-constant-growth`, one rewrite may add this many bytes: a bias or a table of
#: positions, but no second copy of a large weight.
SMALL_GROWTH = 64 << 10
_MOST_PARTS = 1024


class Store:
    """One for a run of a pass. A layer that is applied twice still has one copy of its data."""

    def __init__(self, most_growth: int | None = None) -> None:
        #: The bytes that the run may still add; None if each rewrite may add SMALL_GROWTH.
        self._left: float | None = most_growth
        self._holders: Counter[Attribute | None] = Counter()
        self._last_made: dict[Attribute, Attribute] = {}
        #: The work that the run has put into long computations on constants, in ops.
        self.effort = 0

    def count_holders(self, root: Op) -> None:
        self._holders = Counter(map(data_attribute, walk(root)))

    def is_shared(self, data: Attribute) -> bool:
        """Whether several constant ops hold this data."""
        return self._holders[data] > 1

    def check(self, growth: float) -> None:
        """Decline if the file may not grow by this many bytes."""
        if growth > (SMALL_GROWTH if self._left is None else self._left):
            raise Decline(f"the constants would grow by {math.ceil(growth):,} bytes")

    def spend(self, growth: float) -> None:
        self.check(growth)
        if self._left is not None:
            self._left -= max(growth, 0)

    def growth(self, size: int, dying: Collection[Op], inputs: Iterable[Value]) -> float:
        """What `size` bytes add, if they take the place of constants that the `dying` ops read."""
        if not size or (self._left is None and size <= SMALL_GROWTH // 64):
            return 0
        return size - sum(self._share(value, dying) for value in set(inputs))

    def _share(self, value: Value, dying: Collection[Op]) -> float:
        """The bytes that go with those ops. Slices that all fold free their own part each."""
        op = producer(value)
        data = None if op is None else data_attribute(op)
        if data is None or is_splat(data) or self.is_shared(data):
            return 0
        others = [each for each, _ in first_uses(value, _MOST_PARTS)]
        if all(each in dying for each in others):
            return byte_size(value)
        if all(each.name == "tosa.slice" for each in others):
            total = sum(byte_size(each.result) for each in others)
            own = sum(byte_size(each.result) for each in others if each in dying)
            return byte_size(value) * own / max(total, 1)
        return 0

    def constant(
        self, builder: Builder, numbers: Array, old: Value, element: Type | None = None
    ) -> Value:
        """A resource if `old` came from one, and named after it."""
        source, element = constant_behind(old), element or element_type_of(old)
        data = None if source is None else data_attribute(source)
        is_plain = str(element) in ("f32", "f64", "i8", "i32", "i64") or element == element_type_of(
            old
        )
        if data is None or not capi.is_resource(data) or not is_plain or not stored_size(numbers):
            return builder.constant(numbers, element)
        made = self._last_made.get(data)
        if made is None or not _holds(made, numbers, element):
            name = f"{resource_name(data).removesuffix('_folded')}_folded"
            made = self._last_made[data] = array_attribute(numbers, element, resource=name)
        return builder.op("tosa.const", [], made.type, values=made)


def _holds(data: Attribute, numbers: Array, element: Type) -> bool:
    held = read_array(data)
    if held is None or held.shape != numbers.shape or data.type.element_type != element:  # type: ignore[attr-defined]
        return False
    return np.array_equal(bytes_of(held), bytes_of(numbers.astype(held.dtype, copy=False)))


def stored_size(numbers: Array) -> int:
    """The elements that a file holds for these. A splat counts as none."""
    return 0 if distinct(numbers).size == 1 else numbers.size


def store_of(site: Site) -> Store:
    assert isinstance(site.state, Store)
    return site.state


def replacement(site: Site, numbers: Array, old: Value) -> Value:
    """A constant for the site's op to read in place of `old`."""
    store, dtype = store_of(site), numpy_dtype(site.element(old))
    assert dtype is not None
    store.spend(store.growth(stored_size(numbers) * dtype.itemsize, [site.op], [old]))
    return store.constant(site.builder, numbers, old)
