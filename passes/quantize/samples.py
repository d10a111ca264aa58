"""Calibration samples, read one at a time and checked against a function's arguments."""

from __future__ import annotations

import math
import os
import pickle
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import IO, Any, Generic, TypeVar

import numpy as np

from tosa_py.errors import Position, TosaPyError
from tosa_py.ir import signature
from tosa_py.ir.constants import Array, numpy_dtype
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, element_of, is_float, shape_of

T = TypeVar("T")

_FORMAT = "an .npz with the arrays input0, input1, ..., each with a leading axis of samples"


class Spool(Generic[T]):
    """Items that wait in a temporary file, and can be read any number of times."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._file, self._count = tempfile.TemporaryFile(), 0  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        self._file.seek(0, os.SEEK_END)
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        position = 0
        for _ in range(self._count):
            self._file.seek(position)
            item, position = pickle.load(self._file), self._file.tell()
            yield item


class Samples:
    """The `calibration` option. An iterable is read once, however often the samples are."""

    def __init__(self, source: str | Iterable[Any]) -> None:
        self._source = source
        self._spool: Spool[list[Array]] | None = None

    def __iter__(self) -> Iterator[Any]:
        """This lets it stand in for the option's value."""
        return iter(self._spool or self._source)

    @staticmethod
    def of(source: str | Iterable[Any]) -> Samples:
        return source if isinstance(source, Samples) else Samples(source)

    def read(self, function: Op, masks: Container[int]) -> Iterator[list[Array]]:
        """One array for each argument, in its shape and type. Those of `masks` may be infinite."""
        marked = signature.marked_arguments(function)
        where = Position(self._source) if isinstance(self._source, str) else None
        count = 0
        try:
            for count, sample in enumerate(self._unchecked(len(marked)), 1):
                if len(sample) != len(marked):
                    inputs = f"{len(sample)} inputs, not {len(marked)}"
                    raise ValueError(f"sample {count - 1} has {inputs}")
                yield [
                    _checked(
                        sample[index],
                        argument,
                        f"input{index} of sample {count - 1}",
                        index in masks,
                        signature.ELEMENT_TYPE in marks,
                    )
                    for index, (argument, marks) in enumerate(marked)
                ]
        except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise TosaPyError(f"cannot calibrate: {reason}", where) from error
        if not count:
            raise TosaPyError("cannot calibrate: there are no samples", where)

    def _unchecked(self, arguments: int) -> Iterable[Sequence[Array]]:
        names = [f"input{index}" for index in range(arguments)]
        if isinstance(self._source, str):
            return _from_file(self._source, names)
        if self._spool is None:
            self._spool = Spool(list(map(_array, each)) for each in _samples(self._source, names))
        return self._spool


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)


def _samples(source: Iterable[Any], names: list[str]) -> Iterator[Sequence[Any]]:
    if isinstance(source, Mapping):
        _require_names(source, names)
        _require_one_count({name: np.shape(source[name]) for name in names})
        yield from zip(*(source[name] for name in names), strict=True)
    else:
        for sample in source:
            if isinstance(sample, Mapping):
                _require_names(sample, names)
                yield [sample[name] for name in names]
            else:
                yield sample if isinstance(sample, tuple | list) else [sample]


def _from_file(path: str, names: list[str]) -> Iterator[Sequence[Array]]:
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        if not zipfile.is_zipfile(file):
            raise ValueError(f"the file is not {_FORMAT}; write it with numpy.savez")
        archive = stack.enter_context(zipfile.ZipFile(file))
        _require_names([each.removesuffix(".npy") for each in archive.namelist()], names)
        opened = {
            name: _rows(stack.enter_context(archive.open(f"{name}.npy")), name) for name in names
        }
        _require_one_count({name: shape for name, (shape, _) in opened.items()})
        yield from zip(*(rows for _, rows in opened.values()), strict=True)


def _rows(file: IO[bytes], name: str) -> tuple[tuple[int, ...], Iterator[Array]]:
    """An array's shape, and its rows. `numpy.load` would hold them all in memory."""
    npy: Any = np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_column_major, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects, which are not loaded; save plain arrays")

    def read(dims: tuple[int, ...]) -> Array:
        data = np.frombuffer(file.read(math.prod(dims) * dtype.itemsize), dtype)
        return data.reshape(dims, order="F" if is_column_major else "C")

    if is_column_major:
        return shape, iter(read(shape))
    return shape, (read(shape[1:]) for _ in range(shape[0] if shape else 0))


def _require_names(found: Collection[str], names: list[str]) -> None:
    inputs = {each for each in found if str(each).startswith("input")}
    if inputs != set(names):
        has = ", ".join(sorted(map(str, found))[:8]) or "no arrays"
        raise ValueError(f"the function needs {', '.join(names)}, but the samples have {has}")


def _require_one_count(shapes: Mapping[str, tuple[int, ...]]) -> None:
    if len({shape[:1] for shape in shapes.values()}) > 1 or not all(shapes.values()):
        found = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"each input needs the same number of samples on its first axis: {found}")


def _checked(array: Array, argument: Value, what: str, is_mask: bool, is_unsigned: bool) -> Array:
    shape, element = shape_of(argument), element_of(argument)
    given, dtype = array.shape, numpy_dtype(element)
    if shape is not None:
        if array.ndim + 1 == len(shape) and shape[0] in (1, DYNAMIC):
            array = array[None]
        dims = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(dim not in (DYNAMIC, size) for dim, size in dims):
            raise ValueError(f"{what} has shape {given}, but the function takes {argument.type}")
    if dtype is None or array.dtype.kind not in ("f" if is_float(element) else "iub"):
        raise ValueError(f"{what} has type {array.dtype}, but the function takes {argument.type}")
    with np.errstate(over="ignore"):
        converted = array.astype(dtype, copy=False)
    if not is_float(element):
        # An unsigned argument takes its numbers, and also the same bits in a signed array.
        is_unsigned &= array.dtype != dtype
        if not np.array_equal(
            converted.view(f"u{dtype.itemsize}") if is_unsigned else converted, array
        ):
            raise ValueError(f"{what} has numbers that do not fit {'u' * is_unsigned}{element}")
    elif np.isnan(converted).any():
        raise ValueError(f"{what} holds NaN")
    elif not is_mask and np.isinf(converted).any():
        raise ValueError(f"{what} holds numbers that are infinite as {element}")
    return converted
