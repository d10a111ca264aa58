"""Inputs for a check: seeded, or from the user's `.npz`."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_py.check.boundary import Parameter
from tosa_py.check.domains import Domain
from tosa_py.check.reference_model import check_tensor_size
from tosa_py.errors import Position, TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.ir.types import DYNAMIC, Shape, bit_width

# Wide integers are indices, token ids or sums, for which the full range is an error in TOSA.
_WIDE_INTEGER_LIMIT = 32


def seeded_inputs(
    parameters: Sequence[Parameter],
    seed: int,
    dynamic_size: int,
    shapes: dict[int, Shape],
    domains: Sequence[Domain] = (),
    sample: int = 0,
    spread: float = 1,
) -> list[Array]:
    """`shapes` gives whole shapes by argument index; any other `?` is `dynamic_size`.

    `spread` is the deviation of the floats that are drawn from a normal distribution.
    """
    generator = np.random.default_rng([seed, sample] if sample else seed)
    arrays = []
    for index, parameter in enumerate(parameters):
        shape = shapes.get(index)
        if shape is None and parameter.shape is None:
            raise TosaPyError(f"argument {index} is unranked; give its shape with --shape")
        if shape is None:
            shape = tuple(dynamic_size if dim == DYNAMIC else dim for dim in parameter.shape or ())
        _check_fit(index, parameter, shape, None)
        check_tensor_size(shape)
        domain = domains[index] if index < len(domains) else Domain()
        if _is_whole(parameter, domain):
            numbers = _integers(generator, shape, parameter, domain)
            if _is_uneven(parameter, domain, sample):
                numbers = numbers * _uneven_sizes(generator, shape)
        else:
            numbers = _floats(generator, shape, domain, sample, spread)
        arrays.append(np.asarray(numbers).astype(parameter.dtype))
    return arrays


def kind_of_inputs(
    parameters: Sequence[Parameter], domains: Sequence[Domain], sample: int, spread: float
) -> str:
    """What `seeded_inputs` makes, in words."""
    kinds = []
    for index, parameter in enumerate(parameters):
        domain = domains[index] if index < len(domains) else Domain()
        if _is_uneven(parameter, domain, sample):
            kinds.append("random integers whose size varies along each axis")
        elif _is_whole(parameter, domain):
            kinds.append("random indices" if domain.valid else "random integers")
        elif _spanned(domain, sample) is not None:
            kinds.append("floats that span the whole range of a Q")
        else:
            sign = "positive " * domain.positive
            kinds.append(f"{sign}floats from a normal distribution of deviation {spread:g}")
    return " and ".join(dict.fromkeys(kinds))


def _is_whole(parameter: Parameter, domain: Domain) -> bool:
    return parameter.dtype.kind in "iub" or bool(domain.valid)


def _is_uneven(parameter: Parameter, domain: Domain, sample: int) -> bool:
    return sample % 3 == 2 and parameter.dtype in (np.int8, np.int16) and domain == Domain()


def _spanned(domain: Domain, sample: int) -> tuple[float, float] | None:
    """Of three samples, the second spans the widest Q, and the third one of the others."""
    ranges = sorted(set(domain.quantized), key=lambda each: each[1] - each[0])
    if not (ranges and sample % 3):
        return None
    return ranges[-1 if sample % 3 == 1 else sample // 3 % len(ranges)]


def _uneven_sizes(generator: np.random.Generator, shape: Shape) -> Array:
    """A factor for each index of each axis. In even noise, all rows have the same extremes."""
    factors = np.ix_(*(generator.uniform(0.4, 1, dim) for dim in shape))
    return np.asarray(math.prod(factors))


def _floats(
    generator: np.random.Generator, shape: Shape, domain: Domain, sample: int, spread: float
) -> Array:
    if (spanned := _spanned(domain, sample)) is not None:
        low, high = spanned
        # One number from each of as many equal parts, so that few elements span the range too.
        size = math.prod(shape)
        parts = (generator.permutation(size) + generator.random(size)) / max(size, 1)
        numbers = low + (high - low) * parts.reshape(shape)
    else:
        numbers = spread * generator.standard_normal(shape)
    return np.abs(numbers) if domain.positive else numbers


def _integers(
    generator: np.random.Generator, shape: Shape, parameter: Parameter, domain: Domain
) -> Array:
    bits = min(bit_width(parameter.element) or 32, 32)
    low = -(2 ** (bits - 1)) if parameter.dtype.kind == "i" else 0
    high = low + 2**bits - 1
    # A range below zero is that of negative indices, which count from the end.
    valid = [each for each in domain.valid if each[1] >= 0]
    if valid:
        low = math.ceil(max(0, *(each[0] for each in valid)))
        high = max(low, math.floor(min(high, *(each[1] for each in valid))))
    elif bits > 16:
        low, high = 0, _WIDE_INTEGER_LIMIT - 1
    count = high - low + 1
    if domain.distinct and shape:
        row = math.prod(shape) if math.prod(shape) <= count else min(shape[-1], count)
        rows = [generator.choice(count, row, False) for _ in range(-(-math.prod(shape) // row))]
        return low + np.resize(rows, shape)
    numbers = np.asarray(low + generator.integers(0, count, shape))
    if domain.excluded:
        allowed = (each for each in range(high, low - 1, -1) if each not in domain.excluded)
        numbers[np.isin(numbers, list(domain.excluded))] = next(allowed, high)
    return numbers


def inputs_from_file(path: str, parameters: Sequence[Parameter]) -> list[Array]:
    """The arrays `input0`, `input1`, ...; without those names, all arrays in their order."""
    place = Position(path)
    try:
        if not zipfile.is_zipfile(path):
            open(path, "rb").close()
            raise TosaPyError("not an .npz file; write one with numpy.savez", place)
        with np.load(path) as archive:
            names = [f"input{index}" for index in range(len(parameters))]
            if not all(name in archive for name in names):
                if len(archive.files) != len(parameters):
                    has = ", ".join(archive.files) or "nothing"
                    raise TosaPyError(f"expected arrays {', '.join(names)}; found {has}", place)
                names = archive.files
            arrays = [np.asarray(archive[name]) for name in names]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise TosaPyError(f"cannot read the inputs: {error}", place) from error
    return checked_inputs(arrays, parameters, place)


def checked_inputs(
    given: Sequence[Any], parameters: Sequence[Parameter], place: Position | None
) -> list[Array]:
    if len(given) != len(parameters):
        raise TosaPyError(f"expected {len(parameters)} inputs, got {len(given)}", place)
    arrays = list(map(np.asarray, given))
    for index, (array, parameter) in enumerate(zip(arrays, parameters, strict=True)):
        _check_fit(index, parameter, array.shape, place)
        wants_integers = parameter.dtype.kind in "iub"
        if array.dtype.kind not in "iubf" or (
            wants_integers
            and not np.array_equal(np.nan_to_num(array).astype(parameter.dtype), array)
        ):
            message = f"input {index} is {array.dtype}, and does not fit {parameter.element}"
            raise TosaPyError(message, place)
    return [array.astype(each.dtype) for array, each in zip(arrays, parameters, strict=True)]


def _check_fit(index: int, parameter: Parameter, shape: Shape, place: Position | None) -> None:
    if not parameter.fits(shape):
        given, wanted = spell_shape(shape), spell_shape(parameter.shape or ())
        hint = "; give one sample, without the first axis" if parameter.fits(shape[1:]) else ""
        raise TosaPyError(f"input {index} is {given}, and the function takes {wanted}{hint}", place)


def spell_shape(shape: Shape) -> str:
    return "x".join("?" if dim == DYNAMIC else str(dim) for dim in shape) or "a scalar"
