"""The weights file: safetensors whose keys are digests of what they hold.

The `safetensors` library can neither map a tensor nor write one without copying it, so the format
is read and written here: eight bytes of length, a JSON header, and the data without gaps.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.io.atomic import replacing
from tosa_py.ir.constants import Array, bytes_of, numpy_dtype
from tosa_py.ir.types import Shape, storage_name

VERSION_KEY = "tosa_py.weights_version"
VERSION = "1"
#: The `safetensors` library refuses more.
MOST_HEADER_BYTES = 100_000_000

_METADATA = "__metadata__"
_DATA_ALIGNMENT = 64
_DTYPES = {
    "bool": ("BOOL", 1),
    "bfloat16": ("BF16", 2),
    "float8_e4m3fn": ("F8_E4M3", 1),
    "float8_e5m2": ("F8_E5M2", 1),
    **{f"float{bits}": (f"F{bits}", bits // 8) for bits in (16, 32, 64)},
    **{f"int{bits}": (f"I{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (f"U{bits}", bits // 8) for bits in (8, 16, 32, 64)},
}
_ITEM_SIZES = dict(_DTYPES.values())


class Entry(NamedTuple):
    """One tensor. Its data is fetched when it is written, so that none is held meanwhile."""

    dtype: str
    shape: Shape
    data: Callable[[], Array]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * _ITEM_SIZES[self.dtype]


class Weight(NamedTuple):
    """A tensor to store: its MLIR element type, its shape, and a way to get its elements."""

    element: str
    shape: Shape
    data: Callable[[], Array]


def stored_dtype(element: str) -> str | None:
    """The safetensors dtype for an MLIR element type. Floats that it lacks are stored as bytes."""
    dtype = numpy_dtype(element)
    return None if dtype is None else _DTYPES.get(dtype.name, ("U8", 1))[0]


def key_of(element: str, numbers: Array) -> str:
    """128 bits of the SHA-256 of, for instance, `2x3xf32`, a newline and the stored bytes."""
    type_ = "x".join([*map(str, numbers.shape), storage_name(element)])
    digest = hashlib.sha256(f"{type_}\n".encode())
    digest.update(bytes_of(numbers).data)
    return digest.hexdigest()[:32]


class WeightsFile:
    """A file as it was when it was opened. It is mapped once, while any of its arrays is alive."""

    _open: WeakValueDictionary[tuple[Any, ...], WeightsFile] = WeakValueDictionary()  # noqa: RUF012

    def __init__(self, path: str, file: BinaryIO, size: int) -> None:
        self.path = path
        try:
            self.metadata, self._places, start = read_header(file, size)
        except ValueError as error:
            raise TosaPyError(f"'{path}' is not a weights file of tosa-py: {error}") from None
        self._data = np.memmap(file, np.uint8, "r")[start:]
        self._arrays: WeakValueDictionary[tuple[str, str], Array] = WeakValueDictionary()
        self._verified: set[tuple[str, str]] = set()

    @classmethod
    def open(cls, path: str) -> WeightsFile:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                raise TosaPyError(f"weights file '{path}' is not a regular file")
            with open(path, "rb") as file:
                now = os.fstat(file.fileno())
                identity = (now.st_dev, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns)
                opened = cls._open.get(identity) or cls(path, file, now.st_size)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or error
            raise TosaPyError(f"cannot open weights file '{path}': {why}") from error
        cls._open[identity] = opened
        return opened

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def entries(self) -> dict[str, Entry]:
        return {
            key: Entry(place.dtype, place.shape, self._data[place.begin : place.end].view)
            for key, place in self._places.items()
        }

    def array(self, key: str, element: str, shape: Shape, *, verify: bool = True) -> Array:
        """A read-only view of the tensor, which must have this MLIR element type and shape."""
        place, named = self._places.get(key), f"weight '{key}' in '{self.path}'"
        if place is None:
            raise TosaPyError(f"there is no {named}")
        element = storage_name(element)
        if place.dtype != stored_dtype(element):
            raise TosaPyError(f"{named} has type {place.dtype}, not {element}")
        if place.shape != shape:
            raise TosaPyError(f"{named} has shape {list(place.shape)}, not {list(shape)}")
        array: Any = self._arrays.get((key, element))
        if array is None:
            array = self._data[place.begin : place.end].view(numpy_dtype(element)).reshape(shape)
            array.weights_file = self
            self._arrays[key, element] = array
        if verify and (key, element) not in self._verified:
            if key_of(element, array) != key:
                raise TosaPyError(f"{named} has the wrong content: it does not match its key")
            self._verified.add((key, element))
        return array


class Place(NamedTuple):
    dtype: str
    shape: Shape
    begin: int
    end: int


def read_header(file: BinaryIO, size: int) -> tuple[dict[str, str], dict[str, Place], int]:
    """The metadata, each tensor's place, and where the data starts. Raises ValueError if bad."""
    length = int.from_bytes(file.read(8), "little")
    if length > min(size - 8, MOST_HEADER_BYTES):
        raise ValueError("it has no safetensors header, or is cut short")
    try:
        header = json.loads(file.read(length).decode())
    except (ValueError, RecursionError):
        raise ValueError("its header is not JSON") from None
    metadata = header.pop(_METADATA, None) if isinstance(header, dict) else None
    if not isinstance(metadata, dict) or VERSION_KEY not in metadata:
        raise ValueError(f"its metadata has no {VERSION_KEY}")
    if metadata[VERSION_KEY] != VERSION:
        found = str(metadata[VERSION_KEY])[:20]
        raise ValueError(f"it has format version {found!r}, and this release reads {VERSION!r}")
    if not all(isinstance(value, str) for value in metadata.values()):
        raise ValueError("its metadata holds more than strings")
    places = {key: _place(key, fields) for key, fields in header.items()}
    at = 0
    for key, place in sorted(places.items(), key=lambda item: (item[1].begin, item[1].end)):
        if place.begin != at:
            raise ValueError(f"the data of {key[:80]!r} overlaps other data or leaves a gap")
        at = place.end
    if at != size - 8 - length:
        raise ValueError(f"its header lists {at:,} bytes of data, and it has {size - 8 - length:,}")
    return metadata, places, 8 + length


def _place(key: str, fields: Any) -> Place:
    match fields:
        case {"dtype": str(dtype), "shape": list(shape), "data_offsets": [begin, end]} if (
            dtype in _ITEM_SIZES
            and len(shape) <= 64
            and all(type(each) is int and 0 <= each < 2**63 for each in (*shape, begin, end))
            and end - begin == math.prod(shape) * _ITEM_SIZES[dtype]
        ):
            return Place(dtype, tuple(shape), begin, end)
    raise ValueError(f"the header's entry for {key[:80]!r} is malformed")


def add_weights(path: str, weights: Mapping[str, Weight], required: Sequence[str] = ()) -> int:
    """Add what the file lacks, creating it if need be, and count the tensors added.

    It must end up with the keys in `required` too. Readers need no lock, for the file is only ever
    replaced whole, by one that holds all that it held.
    """
    from filelock import FileLock

    try:
        target = _resolved(path)
        held = open_if_present(path)
        if held is not None and not _missing(path, held, weights, required):
            return 0
        with FileLock(f"{target}.lock"):
            held = open_if_present(path)
            missing = _missing(path, held, weights, required)
            if held is None:
                _write(path, {VERSION_KEY: VERSION}, missing)
            elif missing:
                _write(path, held.metadata, held.entries() | missing)
    except OSError as error:
        raise TosaPyError(f"cannot write '{path}': {error.strerror or error}") from error
    return len(missing)


def _resolved(path: str) -> str:
    """The file that writing to `path` replaces, which must be the one that reading it opens.

    `missing/../w` and `w/` cannot be read, yet resolve to `w`: that would look absent, and be lost.
    """
    target = os.path.realpath(path)
    if path.startswith("/dev/fd/"):
        raise TosaPyError(f"cannot write '{path}': a descriptor cannot be replaced atomically")
    # This also keeps filelock from creating a folder, and so hiding a mistyped path.
    os.stat(os.path.dirname(target))
    os.stat(os.path.dirname(path) or ".")
    if os.path.exists(target):
        os.stat(path)
    return target


def open_if_present(path: str) -> WeightsFile | None:
    """An empty file, as `mktemp` leaves, counts as none. One that cannot be looked at does not."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return None if stat.S_ISREG(status.st_mode) and not status.st_size else WeightsFile.open(path)


def _missing(
    path: str, held: WeightsFile | None, weights: Mapping[str, Weight], required: Sequence[str]
) -> dict[str, Entry]:
    for key in required:
        if key not in weights and (held is None or key not in held):
            raise TosaPyError(
                f"the module already takes weight '{key}', which is not in '{path}'; "
                "name the file that has it, or inline it first"
            )
    missing = {}
    for key, weight in weights.items():
        if held is not None and key in held:
            # The module is about to give up its own copy.
            held.array(key, weight.element, weight.shape)
        else:
            missing[key] = Entry(stored_dtype(weight.element) or "", weight.shape, weight.data)
    return missing


def _write(path: str, metadata: dict[str, str], entries: dict[str, Entry]) -> None:
    # Widest first, so that every tensor is aligned although the format allows no padding.
    keys = sorted(entries, key=lambda key: (-_ITEM_SIZES[entries[key].dtype], key))
    header: dict[str, Any] = {_METADATA: metadata}
    at = 0
    for key in keys:
        entry = entries[key]
        offsets = [at, at := at + entry.size]
        header[key] = {"dtype": entry.dtype, "shape": entry.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _DATA_ALIGNMENT)
    if len(text) > MOST_HEADER_BYTES:
        raise TosaPyError(f"cannot write '{path}': {len(keys):,} tensors are too many for one file")
    with replacing(path, durable=True) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for key in keys:
            file.write(bytes_of(entries[key].data()).data)
