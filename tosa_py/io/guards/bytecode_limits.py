"""Refuse bytecode whose attributes nest too deeply, or hold less data than their types say.

MLIR's reader checks neither. Only the builtin dialect's encodings are looked into.
"""

from __future__ import annotations

import math

from tosa_py.io.guards import limits
from tosa_py.io.syntax.bytecode import Bytecode, DamageError, Entry, NewEntry, Reader, encode

# Code -> its fields, as far as they hold others: `a` is an attribute and `t` a type, `A` and `T`
# are lists of them, `P` is a list of pairs of attributes, and `S` is a shape.
_ATTRIBUTE_FIELDS = {0: "A", 1: "P", 6: "t", 10: "aa", 12: "A", 13: "Aa", 14: "aa", 21: "a"}
_TYPE_FIELDS = {2: "TT", 9: "t", 10: "St", 11: "aSt", 14: "aSt", 15: "T", 16: "t", 17: "at"}
_RESOURCE, _DENSE_ARRAY, _DENSE = 16, 17, 18
_INTEGER, _COMPLEX, _TENSOR, _ENCODED_TENSOR, _VECTOR = 0, 9, 13, 14, 19
# Code of `index` or a float type -> its bits.
_WIDTHS = {1: 64, 3: 16, 4: 16, 5: 32, 6: 64, 7: 80, 8: 128}
_QUANT_WITH_STORAGE = (1, 4, 5, 6)
_LARGE_CONSTANT = 4096


def check_attributes(file: Bytecode) -> dict[int, NewEntry]:
    """Also return, by index, a splat that can stand in for each large constant, which is sound."""
    tables = _Tables(file)
    tables.check()
    return tables.splats


class _Tables:
    """Attributes and types in one list, the attributes first."""

    def __init__(self, file: Bytecode) -> None:
        self.file = file
        attributes, self.types = file.entries
        self.entries, self.first_type = attributes + self.types, len(attributes)
        self.splats: dict[int, NewEntry] = {}
        self.sizes: dict[int, tuple[int, int]] = {}

    def check(self) -> None:
        data, names = self.file.data, self.file.dialect_names
        children: dict[int, list[int]] = {}
        for index, entry in enumerate(self.entries):
            dialect, start, end, is_encoded = entry
            if not is_encoded:
                if end - start > limits.MAX_NESTING and _text_is_deep(data[start:end]):
                    raise DamageError(limits.TOO_DEEP)
            elif names[dialect] == "builtin" and start < end:
                code, is_type = data[start] >> 1, index >= self.first_type
                if fields := (_TYPE_FIELDS if is_type else _ATTRIBUTE_FIELDS).get(code):
                    children[index] = self._children(Reader(data, start + 1, end), fields)
                elif _RESOURCE <= code <= _DENSE and not is_type:
                    self._check_data(index, code, Reader(data, start + 1, end))
        self._check_nesting(children)

    def _children(self, reader: Reader, fields: str) -> list[int]:
        found: list[int] = []
        for field in fields:
            count = 1 if field.islower() else reader.count() * (1 + (field == "P"))
            offset = self.first_type * (field in "tT")
            numbers = [reader.number() + offset for _ in range(count)]
            found += numbers if field != "S" else ()
        return found

    def _check_nesting(self, children: dict[int, list[int]]) -> None:
        # Entry -> its depth, and its length with every part written out.
        measures: dict[int, tuple[int, int]] = {}
        longest = limits.MAX_EXPANSION + 8 * sum(map(len, children.values()))
        for root in children:
            path = [] if root in measures else [(root, iter(children[root]))]
            while path:
                index, pending = path[-1]
                inner = next((i for i in pending if i in children and i not in measures), None)
                if inner is None:
                    parts = [measures.get(each, (0, 8)) for each in children[index]] or [(0, 0)]
                    depth, length = max(parts)[0] + 1, sum([each[1] for each in parts]) + 8
                    measures[index] = depth, length
                    path.pop()
                    if length > longest:
                        raise DamageError(limits.TOO_WIDE)
                else:
                    path.append((inner, iter(children[inner])))
                    depth = len(path)
                if depth > limits.MAX_NESTING:
                    raise DamageError(limits.TOO_DEEP)

    def _check_data(self, index: int, code: int, reader: Reader) -> None:
        type_index = reader.number()
        if code == _DENSE_ARRAY:
            count, bits = reader.number(), self._bits(self.types[type_index])
            if reader.count() < count * ((bits + 7) // 8):
                raise DamageError("damaged: an array has less data than its length says")
            return
        if type_index not in self.sizes:
            self.sizes[type_index] = self._count_and_bits(self.types[type_index])
        count, bits = self.sizes[type_index]
        size = (bits + 7) // 8
        if code == _RESOURCE:
            key, length = self.file.resources[0][reader.number()]
            if length is not None and length < count * size:
                problem = limits.short_resource(self.file.string(key), length, count * size)
                raise DamageError(f"damaged: {problem}")
            return
        length = reader.count()
        if length < ((count + 7) // 8 if bits == 1 else count * size) and length != size:
            raise DamageError("damaged: a constant has less data than its type says")
        if length == count * size > _LARGE_CONSTANT and bits > 1:
            splat = encode(_DENSE, type_index, size) + bytes(size)
            self.splats[index] = NewEntry(self.entries[index].dialect, splat)

    def _count_and_bits(self, entry: Entry) -> tuple[int, int]:
        """The elements of a shaped type and the bits of one; no elements if that is unknown."""
        reader = Reader(self.file.data, entry.start, entry.end)
        code = reader.number() if entry.is_encoded else None
        if code not in (_TENSOR, _ENCODED_TENSOR, _VECTOR):
            return 0, 0
        if code == _ENCODED_TENSOR:
            reader.number()
        # The low bit of a dim is its sign.
        dims = [0 if dim & 1 else dim >> 1 for dim in reader.numbers()[:64]]
        return math.prod(dims), self._bits(self.types[reader.number()])

    def _bits(self, entry: Entry, is_part: bool = False) -> int:
        reader = Reader(self.file.data, entry.start, entry.end)
        if not entry.is_encoded:
            return 8 * limits.element_bytes(reader.rest())
        dialect, code = self.file.dialect_names[entry.dialect], reader.number()
        if dialect == "quant" and code in _QUANT_WITH_STORAGE and not is_part:
            reader.number()  # its flags
            return self._bits(self.types[reader.number()], is_part=True)
        if dialect != "builtin":
            return 8
        if code == _COMPLEX and not is_part:
            # Each part takes whole bytes.
            return 16 * ((self._bits(self.types[reader.number()], is_part=True) + 7) // 8)
        return reader.number() >> 2 if code == _INTEGER else _WIDTHS.get(code, 8)


def _text_is_deep(text: bytes) -> bool:
    return limits.depth_of(limits.code_of(text)) > limits.MAX_NESTING
