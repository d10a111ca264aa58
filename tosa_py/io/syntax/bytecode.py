"""The container of MLIR's bytecode: its sections and tables, but not the ops.

The layout is that of https://mlir.llvm.org/docs/BytecodeFormat/.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate, repeat
from typing import NamedTuple

from tosa_py.io.syntax.source import BYTECODE_MAGIC, Bytes, Source

STRINGS, DIALECTS, ENTRIES, ENTRY_SIZES, OPS, RESOURCES, RESOURCE_SIZES, _, PROPERTIES = range(9)
NEWEST_VERSION = 6
FIRST_WITH_PROPERTIES = 5

_IS_ALIGNED = 0x80
_PADDING = b"\xcb"
_BLOB, _BOOL, _STRING = range(3)
_MAX_ALIGNMENT = 1 << 21


class DamageError(Exception):
    """Completes "this bytecode is ..."."""


class _CutShortError(DamageError):
    def __init__(self, missing: int = 0) -> None:
        super().__init__("cut short")
        self.missing = missing


@contextmanager
def reporting_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        raise source.error(f"this bytecode is {error}") from None
    except IndexError:
        raise source.error("this bytecode is damaged: an index is out of range") from None


def encode(*numbers: int) -> bytes:
    """MLIR's prefix varints: the trailing zeros of the first byte count the bytes that follow."""
    encoded = bytearray()
    for number in numbers:
        if number < 128:
            encoded.append(2 * number + 1)
            continue
        size = (number.bit_length() + 6) // 7
        if size > 8:
            encoded += b"\0" + number.to_bytes(8, "little")
        else:
            encoded += ((2 * number + 1) << (size - 1)).to_bytes(size, "little")
    return bytes(encoded)


class Reader:
    """A range of the file, read from its start."""

    __slots__ = ("at", "data", "end")

    def __init__(self, data: Bytes, at: int, end: int) -> None:
        self.data, self.at, self.end = data, at, end

    def number(self) -> int:
        at = self.at
        if at >= self.end:
            raise self._overrun(1)
        first = self.data[at]
        if first & 1:
            self.at = at + 1
            return first >> 1
        size = (first & -first).bit_length() or 9
        self.skip(size)
        return int.from_bytes(self.data[at : at + size], "little") >> min(size, 8)

    def count(self) -> int:
        """A number of items that follow, which each take a byte or more."""
        count = self.number()
        if count > self.end - self.at:
            raise self._overrun(count)
        return count

    def numbers(self) -> list[int]:
        return [self.number() for _ in range(self.count())]

    def byte(self) -> int:
        self.skip(1)
        return self.data[self.at - 1]

    def skip(self, length: int) -> None:
        if length > self.end - self.at:
            raise self._overrun(length)
        self.at += length

    def part(self, length: int) -> Reader:
        self.skip(length)
        return Reader(self.data, self.at - length, self.at)

    def rest(self) -> bytes:
        return self.data[self.at : self.end]

    def align(self, alignment: int) -> None:
        if alignment.bit_count() != 1 or alignment > _MAX_ALIGNMENT:
            raise DamageError(f"damaged: it asks for an alignment of {alignment}")
        self.skip(-self.at % alignment)

    def section(self) -> tuple[int, Section]:
        code, length, alignment = self.byte(), self.number(), 1
        if code & _IS_ALIGNED:
            self.align(alignment := self.number())
        self.skip(length)
        return code & ~_IS_ALIGNED, Section(self.at - length, self.at, alignment)

    def _overrun(self, length: int) -> DamageError:
        return DamageError("damaged: a table runs past its end")


class _FileReader(Reader):
    def _overrun(self, length: int) -> DamageError:
        return _CutShortError(length)


class Section(NamedTuple):
    start: int
    end: int
    alignment: int


class Entry(NamedTuple):
    """An attribute or a type: in its dialect's own encoding, or else as text."""

    dialect: int
    start: int
    end: int
    is_encoded: int


class NewEntry(NamedTuple):
    dialect: int
    content: bytes
    is_encoded: int = 1


class Resource(NamedTuple):
    key: int
    #: The bytes of data, or None if it is no blob or was elided.
    length: int | None


class Dialects(NamedTuple):
    #: Indices of strings.
    names: list[int]
    any_versioned: bool
    op_names_start: int


class Bytecode:
    def __init__(self, data: Bytes) -> None:
        self.data = data
        file = _FileReader(data, len(BYTECODE_MAGIC), len(data))
        self.version = file.number()
        if self.version > NEWEST_VERSION:
            raise DamageError(
                f"of version {self.version}, which is newer than {NEWEST_VERSION}; write it as "
                f"text, or with --emit-bytecode-version={NEWEST_VERSION}"
            )
        producer_end = data.find(b"\0", file.at)
        if producer_end < 0:
            raise _CutShortError
        self.producer: bytes = file.part(producer_end - file.at).rest()
        file.skip(1)
        self._header_end = file.at
        self.sections: dict[int, Section] = {}
        while file.at < file.end:
            code, section = file.section()
            if code in self.sections or code > PROPERTIES:
                raise DamageError("damaged: a section is repeated or unknown")
            self.sections[code] = section
        required = {STRINGS, DIALECTS, ENTRIES, ENTRY_SIZES, OPS}
        if not required <= self.sections.keys():
            raise _CutShortError

    @property
    def llvm_release(self) -> int | None:
        """The major version of the LLVM that wrote the file, unless its tool names only itself."""
        release = re.match(rb"MLIR(\d{1,3})\.", self.producer)
        return int(release[1]) if release else None

    def reader(self, code: int) -> Reader:
        section = self.sections.get(code)
        if section is None:
            raise _CutShortError
        return Reader(self.data, section.start, section.end)

    @cached_property
    def strings(self) -> list[bytes]:
        """Each with its final NUL."""
        table = self.reader(STRINGS)
        return [table.part(length).rest() for length in reversed(table.numbers())]

    def string(self, index: int) -> str:
        return self.strings[index][:-1].decode(errors="replace")

    @cached_property
    def dialects(self) -> Dialects:
        table, names, any_versioned = self.reader(DIALECTS), [], False
        for _ in range(table.count()):
            name = table.number()
            if self.version and name & 1:
                table.section()
                any_versioned = True
            names.append(name >> bool(self.version))
        return Dialects(names, any_versioned, table.at)

    @cached_property
    def dialect_names(self) -> list[str]:
        return [self.string(index) for index in self.dialects.names]

    @cached_property
    def entries(self) -> tuple[list[Entry], list[Entry]]:
        """The attributes and the types."""
        table, data = self.reader(ENTRY_SIZES), self.reader(ENTRIES)
        attribute_count, type_count = table.count(), table.count()
        entries: list[Entry] = []
        while len(entries) < attribute_count + type_count:
            # No Python code for each entry: there is one for the location of every op.
            dialect, sizes = table.number(), table.numbers()
            bounds = list(accumulate([size >> 1 for size in sizes], initial=data.at))
            data.skip(bounds[-1] - data.at)
            rows = zip(repeat(dialect), bounds, bounds[1:], [size & 1 for size in sizes])
            entries += map(partial(tuple.__new__, Entry), rows)
        return entries[:attribute_count], entries[attribute_count:]

    @cached_property
    def resources(self) -> tuple[list[Resource], bytes]:
        """The dialects' resources by handle, and their table as it is if no blob has data."""
        if RESOURCE_SIZES not in self.sections:
            return [], encode(0)
        table, data = self.reader(RESOURCE_SIZES), self.reader(RESOURCES)
        external_groups = table.count()
        resources, emptied = [], [encode(0)]
        while table.at < table.end:
            owner, count = table.number(), table.count()
            group, emptied_group = [], [encode(owner, count)]
            for _ in range(count):
                key, content, kind = table.number(), data.part(table.number()), table.byte()
                length = None
                if kind > _STRING:
                    raise DamageError("damaged: a resource is of no known kind")
                if kind == _BLOB and content.at < content.end:
                    alignment, length = content.number(), content.number()
                    content.align(alignment)
                    content.skip(length)
                group.append(Resource(key, length))
                emptied_group.append(encode(key, 0) + bytes([kind]))
            external_groups -= 1
            if external_groups < 0:
                resources += group
                emptied += emptied_group
        return resources, b"".join(emptied)

    def pieces(self, replaced: Mapping[int, bytes]) -> Iterator[bytes | memoryview]:
        """The file with other content in some sections."""
        whole = memoryview(self.data)
        yield whole[: self._header_end]
        at = self._header_end
        for code, (start, end, alignment) in self.sections.items():
            content = replaced.get(code, whole[start:end])
            if alignment > 1 and code not in replaced:
                header = bytes([code | _IS_ALIGNED]) + encode(len(content), alignment)
                header += _PADDING * (-(at + len(header)) % alignment)
            else:
                header = bytes([code]) + encode(len(content))
            yield from (header, content)
            at += len(header) + len(content)

    def entry_sections(self, attributes: Sequence[Entry | NewEntry]) -> dict[int, bytes]:
        """The sections for these attributes in place of the file's."""
        entries = [*attributes, *self.entries[1]]
        contents = [
            self.data[each.start : each.end] if isinstance(each, Entry) else each.content
            for each in entries
        ]
        sizes = [len(attributes), len(entries) - len(attributes)]
        for each, content in zip(entries, contents, strict=True):
            sizes += (each.dialect, 1, 2 * len(content) + each.is_encoded)
        return {ENTRIES: b"".join(contents), ENTRY_SIZES: encode(*sizes)}

    def outline(self, stand_ins: Mapping[int, NewEntry]) -> bytes:
        """The file without the data of its resources, and with some attributes replaced."""
        replaced = {RESOURCES: b"", RESOURCE_SIZES: self.resources[1]}
        if stand_ins:
            attributes = [stand_ins.get(at, each) for at, each in enumerate(self.entries[0])]
            replaced |= self.entry_sections(attributes)
        return b"".join(self.pieces(replaced))


def check_start(source: Source, start: bytes, max_length: int) -> None:
    """Refuse early a stream whose start cannot begin a file of at most `max_length` bytes."""
    with reporting_damage(source):
        try:
            Bytecode(start)
        except _CutShortError as error:
            if error.missing > max_length:
                raise DamageError(f"larger than {max_length >> 30} GiB, or damaged") from None
