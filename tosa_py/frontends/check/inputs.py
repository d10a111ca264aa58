"""Seeded inputs. Each set has another character, since a source may reject some of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from tosa_py.evaluate.ops import dtype_of
from tosa_py.ir import signature
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Op
from tosa_py.ir.types import Shape, element_of, static_shape_of

# A time stamp in milliseconds has 41 bits.
_WIDEST = 2**42

_Floats = Callable[[Generator, Shape], Array]
_Integers = Callable[[Generator, Shape, np.dtype[Any]], Array]


def _between(low: int, high: int, random: Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Both ends of the range are among them, if there is room."""
    low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
    numbers: Array = np.asarray(random.integers(low, high, shape, dtype, endpoint=True))
    if numbers.size > 2:
        numbers.flat[random.choice(numbers.size, 2, replace=False)] = low, high
    return numbers


def _nonzero(most: int, random: Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """One 0 in a divisor would have the source reject the whole set."""
    numbers = _between(-most, most, random, shape, dtype)
    return numbers + (numbers == 0)


def _of_each_length(random: Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    most = min(np.iinfo(dtype).max, _WIDEST)
    signs = random.choice([1, -1] if dtype.kind == "i" else [1], shape)
    return np.asarray(signs * most ** random.random(shape))


def _ends(random: Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if dtype.itemsize > 2:
        # Frameworks take wide integers through floats, so they are not to be trusted there.
        low, high = (-(2**15) if low else 0), 2**16
    return np.asarray(random.choice([low, low + 1, high - 1, high], shape))


#: A description, the floats, and the integers.
_SETS: list[tuple[str, _Floats, _Integers]] = [
    (
        "ordinary",
        lambda random, shape: random.standard_normal(shape, np.float32),
        partial(_between, 0, 1),
    ),
    (
        "small",
        lambda random, shape: 4 * random.standard_normal(shape, np.float32),
        partial(_between, -2, 2),
    ),
    ("positive", lambda random, shape: random.uniform(0.05, 1, shape), partial(_between, 1, 9)),
    ("whole", lambda random, shape: random.integers(-200, 200, shape), partial(_nonzero, 200)),
    ("wide", lambda random, shape: 30 * random.standard_normal(shape), partial(_nonzero, _WIDEST)),
    ("large", lambda random, shape: random.uniform(100, 1000, shape), _of_each_length),
    ("extreme", lambda random, shape: np.zeros(shape), _ends),
]


def seeded_inputs(
    function: Op, examples: Sequence[Array] | None, wide_first: bool = False
) -> Iterator[tuple[str, list[Array]]]:
    """Each set with its description. In "ordinary", integers stay in the examples' range.

    `wide_first` is for a caller that takes few sets: only wide integers show what i32 loses.
    """
    sets = list(enumerate(_SETS))
    if wide_first and any(element_of(each) == "i64" for each in signature.arguments(function)):
        sets.sort(key=lambda each: each[1][0] != "wide")
    for seed, (description, floats, integers) in sets:
        random, arrays = np.random.default_rng(seed), []
        for index, (argument, marks) in enumerate(signature.marked_arguments(function)):
            shape, dtype = static_shape_of(argument), dtype_of(argument)
            assert shape is not None and dtype is not None
            if signature.ELEMENT_TYPE in marks:
                dtype = np.dtype(f"u{dtype.itemsize}")
            if dtype.kind == "b":
                numbers = np.asarray(random.random(shape) < 0.5)
            elif dtype.kind not in "iu":
                numbers = floats(random, shape)
            elif seed == 0 and examples is not None and examples[index].size:
                numbers = _between(*_range(examples[index]), random, shape, dtype)
            elif seed == 0 and dtype.itemsize == 1:
                # Bytes are pixels or quantized numbers more often than indices.
                numbers = _between(-128, 255, random, shape, dtype)
            else:
                numbers = integers(random, shape, dtype)
            arrays.append(np.asarray(numbers).astype(dtype))
        yield description, arrays


def _range(array: Array) -> tuple[int, int]:
    return int(array.min()), int(array.max())
