"""The arrays that a compiled function takes and returns.

Inside, integers are signless. A tensor is unsigned to the caller if its type says so, or if its
`tosa_py.element_type` does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.signature import (
    ELEMENT_TYPE,
    marked_arguments,
    marked_results,
    symbol_name,
)
from tosa_py.ir.types import (
    Shape,
    element_of,
    fits,
    integer_range,
    is_tensor,
    shape_of,
    storage_name,
)


class _Tensor(NamedTuple):
    shape: Shape | None
    dtype: np.dtype[Any]
    type: str
    #: The range of a type that is narrower than its dtype, such as i48.
    limits: tuple[int, int] | None


class Boundary:
    """It keeps no handle to the function."""

    def __init__(self, function: Op) -> None:
        self._name = symbol_name(function)
        self._arguments = _tensors(function, marked_arguments(function))
        self._results = _tensors(function, marked_results(function))

    def taken(self, inputs: Sequence[Any]) -> list[Array]:
        """The inputs, checked, contiguous and aligned."""
        if len(inputs) != len(self._arguments):
            count = len(self._arguments)
            raise TosaPyError(f"@{self._name} takes {count} array(s), and got {len(inputs)}")
        return [self._checked(index, each) for index, each in enumerate(inputs)]

    def returned(self, outputs: Sequence[Array]) -> Array | tuple[Array, ...]:
        found = [x.view(result.dtype) for x, result in zip(outputs, self._results, strict=True)]
        return found[0] if len(found) == 1 else tuple(found)

    def _checked(self, index: int, given: Any) -> Array:
        shape, dtype, type_, limits = self._arguments[index]
        wanted = f"argument {index} of @{self._name} is a {type_}"
        if not isinstance(given, np.ndarray | np.generic):
            raise TosaPyError(f"{wanted}: pass a numpy array, not a {type(given).__name__}")
        signless = np.dtype(f"i{dtype.itemsize}") if dtype.kind == "u" else dtype
        if given.dtype not in (dtype, signless):
            raise TosaPyError(f"{wanted}: pass an array of {dtype}, not of {given.dtype}")
        if not fits(given.shape, shape):
            raise TosaPyError(f"{wanted}, and the array has shape {given.shape}")
        if given.shape != shape and not given.size:
            raise TosaPyError(f"{wanted}, and TOSA has no empty tensors")
        if limits and given.size and not limits[0] <= given.min() <= given.max() <= limits[1]:
            raise TosaPyError(f"{wanted}: pass numbers from {limits[0]} to {limits[1]}")
        array = np.require(np.asarray(given), requirements=["C", "A"])
        # To numpy, any byte but 0 is true.
        return np.asarray(array.view(np.uint8) != 0) if dtype.kind == "b" else array.view(signless)


def _tensors(function: Op, marked: list[tuple[Value, dict[str, Any]]]) -> list[_Tensor]:
    found = []
    for value, attributes in marked:
        dtype = numpy_dtype(element_of(value)) if is_tensor(value) else None
        if dtype is None:
            raise error_at(function, f"no numpy array can stand for a {value.type}")
        limits = integer_range(element_of(value))
        if limits and limits[1] - limits[0] + 1 == 256**dtype.itemsize:
            limits = None
        # The mark is a type, or its name.
        original = str(getattr(attributes.get(ELEMENT_TYPE), "value", ""))
        if dtype.kind == "i" and storage_name(original).startswith("ui") and not limits:
            dtype = np.dtype(f"u{dtype.itemsize}")
        found.append(_Tensor(shape_of(value), dtype, str(value.type), limits))
    return found
