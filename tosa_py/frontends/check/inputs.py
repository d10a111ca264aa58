"""Seeded inputs. Each set has another character, since a source may reject some of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from tosa_py.evaluate.ops import dtype_of
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.types import Shape, static_shape_of

# A time stamp in milliseconds has 41 bits.
_WIDEST = 2**42

_Floats = Callable[[Generator, Shape], Array]
#: A description, the floats, and the range of the integers.
_SETS: list[tuple[str, _Floats, tuple[int, int]]] = [
    ("ordinary", lambda random, shape: random.standard_normal(shape, np.float32), (0, 1)),
    ("small", lambda random, shape: 4 * random.standard_normal(shape, np.float32), (-2, 2)),
    ("positive", lambda random, shape: random.uniform(0.05, 1, shape), (1, 9)),
    ("whole", lambda random, shape: random.integers(-200, 200, shape), (-200, 200)),
    ("wide", lambda random, shape: 30 * random.standard_normal(shape), (-_WIDEST, _WIDEST)),
]


def seeded_inputs(
    function: Op, examples: Sequence[Array] | None
) -> Iterator[tuple[str, list[Array]]]:
    """Each set with its description. In the first, integers stay in the examples' range."""
    marks = signature.signature_attributes(function, "arg_attrs")
    for seed, (description, floats, integers) in enumerate(_SETS):
        random, arrays = np.random.default_rng(seed), []
        for index, argument in enumerate(signature.arguments(function)):
            shape, dtype = static_shape_of(argument), dtype_of(argument)
            assert shape is not None and dtype is not None
            if signature.ELEMENT_TYPE in marks[index]:
                dtype = np.dtype(f"u{dtype.itemsize}")
            if dtype.kind == "b":
                numbers = np.asarray(random.random(shape) < 0.5)
            elif dtype.kind not in "iu":
                numbers = floats(random, shape)
            elif seed == 0 and examples is not None and examples[index].size:
                numbers = _integers(random, shape, dtype, *_range(examples[index]))
            else:
                # Bytes are pixels or quantized numbers more often than indices.
                is_pixel = seed == 0 and dtype.itemsize == 1
                numbers = _integers(random, shape, dtype, *((-128, 255) if is_pixel else integers))
                # Any 0 in a divisor would have the source reject the set.
                numbers = np.where(numbers == 0, numbers + (integers[1] > 9), numbers)
            arrays.append(np.asarray(numbers).astype(dtype))
        yield description, arrays


def _range(array: Array) -> tuple[int, int]:
    return int(array.min()), int(array.max())


def _integers(random: Generator, shape: Shape, dtype: np.dtype[Any], low: int, high: int) -> Array:
    """Both ends of the range are among them, if there is room."""
    low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
    numbers: Array = np.asarray(random.integers(low, high, shape, dtype, endpoint=True))
    if numbers.size > 2:
        numbers.flat[random.choice(numbers.size, 2, replace=False)] = low, high
    return numbers
