"""Inputs for a check: seeded, or from the user's `.npz`."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Sequence

import numpy as np

from tosa_py.errors import Position, TosaPyError
from tosa_py.ir.constants import Array
from tosa_py.ir.types import DYNAMIC, Shape, bit_width
from tosa_py.tools.check.boundary import Parameter
from tosa_py.tools.check.reference_model import check_tensor_size

# Wide integers are indices, token ids or sums, for which the full range is an error in TOSA.
_WIDE_INTEGER_LIMIT = 32


def seeded_inputs(
    parameters: Sequence[Parameter], seed: int, dynamic_size: int, shapes: dict[int, Shape]
) -> list[Array]:
    """`shapes` gives whole shapes by argument index; any other `?` is `dynamic_size`."""
    generator = np.random.default_rng(seed)
    arrays = []
    for index, parameter in enumerate(parameters):
        shape = shapes.get(index)
        if shape is None and parameter.shape is None:
            raise TosaPyError(f"argument {index} is unranked; give its shape with --shape")
        if shape is None:
            shape = tuple(dynamic_size if dim == DYNAMIC else dim for dim in parameter.shape or ())
        _check_fit(index, parameter, shape, None)
        check_tensor_size(shape)
        bits, kind = bit_width(parameter.element) or 0, parameter.dtype.kind
        numbers: Array
        if kind not in "iub":
            numbers = generator.standard_normal(shape)
        elif bits > 16:
            numbers = generator.integers(0, _WIDE_INTEGER_LIMIT, shape)
        else:
            numbers = generator.integers(0, 2**bits, shape) - (kind == "i") * 2 ** (bits - 1)
        arrays.append(np.asarray(numbers).astype(parameter.dtype))
    return arrays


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
        raise TosaPyError(f"input {index} is {given}, and the function takes {wanted}", place)


def spell_shape(shape: Shape) -> str:
    return "x".join("?" if dim == DYNAMIC else str(dim) for dim in shape) or "a scalar"
