"""Turn the TOSA ops in bytecode of LLVM 21 and before into drafts.

Bytecode stores the attributes of a known op by position, so only the LLVM that wrote it can read
them. This renames the dialect, and moves those attributes into each op's dictionary, by name.
"""

from __future__ import annotations

from collections.abc import Iterator

from tosa_py.io.compat.history import DRAFT_DIALECT, FUNCTION_OPS, UNCHANGED_OPS, stored_attributes
from tosa_py.io.guards.limits import MAX_NESTING, TOO_DEEP
from tosa_py.io.syntax import bytecode
from tosa_py.io.syntax.bytecode import Bytecode, DamageError, NewEntry, Reader, encode

# What an op's mask says that it has.
_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _PROPERTIES = (
    1 << bit for bit in range(7)
)
_DICTIONARY = 1


def drafted(file: Bytecode) -> Iterator[bytes | memoryview]:
    if file.version < bytecode.FIRST_WITH_PROPERTIES:
        raise DamageError(
            f"of version {file.version}, from {file.producer.decode(errors='replace')}"
            "; write it as text with that release's mlir-opt"
        )
    return file.pieces(_Rewriter(file).sections())


class _Rewriter:
    def __init__(self, file: Bytecode) -> None:
        self.file = file
        # By index; None for an op that is copied as it is.
        self.op_names: list[str | None] = []
        self.properties: list[bytes] = []
        if bytecode.PROPERTIES in file.sections:
            table = file.reader(bytecode.PROPERTIES)
            self.properties = [table.part(table.number()).rest() for _ in range(table.count())]
        # Content and whether it is encoded -> index, for each attribute that is added.
        self.added: dict[tuple[bytes, int], int] = {}

    def sections(self) -> dict[int, bytes]:
        file = self.file
        strings = [*file.strings, f"{DRAFT_DIALECT}\0".encode()]
        dialects = self._dialects(draft_name=len(strings) - 1)
        ops = self._blocks(file.reader(bytecode.OPS), 1, 0)
        if "builtin" not in file.dialect_names:
            raise DamageError("damaged: it names no builtin dialect")
        builtin = file.dialect_names.index("builtin")
        added = [NewEntry(builtin, *each) for each in self.added]
        return {
            bytecode.STRINGS: encode(len(strings), *map(len, strings[::-1])) + b"".join(strings),
            bytecode.DIALECTS: dialects,
            bytecode.OPS: ops,
            **file.entry_sections([*file.entries[0], *added]),
        }

    def _dialects(self, draft_name: int) -> bytes:
        """The section with one more dialect, which takes over TOSA's ops."""
        file = self.file
        names, _, start = file.dialects
        table = Reader(file.data, start, file.sections[bytecode.DIALECTS].end)
        numbers = [len(names) + 1, *(2 * name for name in (*names, draft_name)), table.number()]
        while table.at < table.end:
            dialect = table.number()
            for entry in table.numbers():
                name = file.string(entry >> 1)
                is_draft = file.dialect_names[dialect] == "tosa" and name not in UNCHANGED_OPS
                full_name = f"{file.dialect_names[dialect]}.{name}"
                self.op_names.append(full_name if is_draft or full_name in FUNCTION_OPS else None)
                numbers += (len(names), 1, entry & ~1) if is_draft else (dialect, 1, entry)
        return encode(*numbers)

    def _blocks(self, ops: Reader, block_count: int, depth: int) -> bytes:
        if depth > MAX_NESTING:
            raise DamageError(TOO_DEEP)
        output = bytearray()
        for _ in range(block_count):
            start, header = ops.at, ops.number()
            if header & 1:
                _skip_arguments(ops)
            output += ops.data[start : ops.at]
            for _ in range(header >> 1):
                if not self._op(ops, output) & _REGIONS:
                    continue
                regions = ops.number()
                # The regions of an op that is isolated from above are a section of their own.
                inner = Reader(ops.data, *ops.section()[1][:2]) if regions & 1 else ops
                content = bytearray()
                for _ in range(regions >> 1):
                    content += encode(blocks := inner.count())
                    if blocks:
                        content += encode(inner.number())
                        content += self._blocks(inner, blocks, depth + 1)
                output += encode(regions)
                output += bytes([bytecode.OPS]) + encode(len(content)) if regions & 1 else b""
                output += content
        return bytes(output)

    def _op(self, ops: Reader, output: bytearray) -> int:
        """Copy an op up to its regions, and return its mask."""
        name_index, mask, location = ops.number(), ops.byte(), ops.number()
        dictionary = [ops.number()] if mask & _ATTRIBUTES else []
        properties = [ops.number()] if mask & _PROPERTIES else []
        start = ops.at
        results, operands, _ = (
            len(ops.numbers()) if mask & flag else 0 for flag in (_RESULTS, _OPERANDS, _SUCCESSORS)
        )
        if mask & _USE_ORDERS:
            _skip_use_orders(ops, results)
        name = self.op_names[name_index]
        if name and properties:
            stored = self.properties[properties.pop()]
            dictionary = [self._dictionary(name, operands, stored, dictionary)]
            mask = mask & ~_PROPERTIES | _ATTRIBUTES
        output += encode(name_index) + bytes([mask]) + encode(location, *dictionary, *properties)
        output += ops.data[start : ops.at]
        return mask

    def _dictionary(self, op: str, operand_count: int, stored: bytes, others: list[int]) -> int:
        reader, numbers = Reader(stored, 0, len(stored)), []
        while reader.at < reader.end:
            numbers.append(reader.number())
        names = stored_attributes(op.removeprefix("tosa."), operand_count, len(numbers))
        if names is None:
            raise DamageError(
                f"from {self.file.producer.decode(errors='replace')}, whose '{op}' fits no "
                "release from LLVM 19 to 21; write it as text with the tool that made it"
            )
        pairs = []
        for name, number in zip(names, numbers, strict=True):
            is_optional = name.endswith("?")
            if number & 1 or not is_optional:
                key = self._add(f'"{name.removesuffix("?")}"\0'.encode(), is_encoded=0)
                pairs += [key, number >> is_optional]
        for index in others:
            entry = self.file.entries[0][index]
            reader = Reader(self.file.data, entry.start, entry.end)
            if not entry.is_encoded or reader.number() != _DICTIONARY:
                raise DamageError("damaged: an op's attributes are no dictionary")
            pairs += [reader.number() for _ in range(2 * reader.count())]
        return self._add(encode(_DICTIONARY, len(pairs) // 2, *pairs), is_encoded=1)

    def _add(self, content: bytes, is_encoded: int) -> int:
        index = len(self.file.entries[0]) + len(self.added)
        return self.added.setdefault((content, is_encoded), index)


def _skip_arguments(ops: Reader) -> None:
    count = ops.count()
    for _ in range(count):
        if ops.number() & 1:
            ops.number()  # its location
    if ops.byte():
        _skip_use_orders(ops, count)


def _skip_use_orders(ops: Reader, value_count: int) -> None:
    for _ in range(ops.count() if value_count > 1 else 1):
        if value_count > 1:
            ops.number()
        for _ in range(ops.number() >> 1):
            ops.number()
