"""Read the data of a `dense_resource`, for which the bindings have no reader.

The attribute is set on an empty module, and the blob is picked out of that module's bytecode as
it streams by. A large blob is not copied.
"""

from __future__ import annotations

from types import SimpleNamespace

from tosa_py.ir import capi
from tosa_py.ir.bindings import ir_of
from tosa_py.ir.handles import Attribute

_MAGIC_LENGTH = 4
_RESOURCE_SECTION = 5
_SECTION_IS_ALIGNED = 0x80
# Up to here, a copy is cheaper than checking whether the chunk is the blob.
_SMALL_CHUNK = 4096


def resource_name(attribute: Attribute) -> str:
    return str(attribute).partition("<")[2].partition("> : ")[0].strip('"')


def resource_bytes(attribute: Attribute, *, is_small: bool = False) -> memoryview | None:
    """The blob behind a resource, or None if it has no data. `is_small` allows a faster copy."""
    ir = ir_of(attribute)
    holder = ir.Module.create(ir.Location.unknown(attribute.context))
    holder.operation.attributes["tosa_py.resource"] = attribute
    copied = bytearray()
    borrowed: list[memoryview] = []

    def consume(chunk: memoryview, address: int) -> None:
        if len(chunk) > _SMALL_CHUNK and _find_blob(copied) == (len(copied), len(chunk)):
            borrowed.append(capi.borrow(address, len(chunk), attribute))
        elif not borrowed:
            copied.extend(chunk)

    if is_small:
        holder.operation.write_bytecode(SimpleNamespace(write=copied.extend))
    else:
        capi.stream_bytecode(holder.operation, consume)
    if borrowed:
        return borrowed[0]
    blob = _find_blob(copied)
    return None if blob is None else memoryview(bytes(copied[blob[0] : blob[0] + blob[1]]))


def _find_blob(bytecode: bytearray) -> tuple[int, int] | None:
    """Offset and length of the only blob, if `bytecode` reaches as far as its header."""
    try:
        _, at = _varint(bytecode, _MAGIC_LENGTH)
        at = bytecode.index(0, at) + 1  # past the producer's name
        while True:
            section = bytecode[at]
            length, at = _varint(bytecode, at + 1)
            if section & _SECTION_IS_ALIGNED:
                alignment, at = _varint(bytecode, at)
                at += -at % alignment
            if section & ~_SECTION_IS_ALIGNED == _RESOURCE_SECTION:
                if not length:
                    return None
                alignment, at = _varint(bytecode, at)
                length, at = _varint(bytecode, at)
                return at + -at % alignment, length
            at += length
    except (IndexError, ValueError):
        return None


def _varint(data: bytearray, at: int) -> tuple[int, int]:
    """MLIR's prefix varint: the trailing zeros of the first byte count the bytes that follow."""
    first = data[at]
    if not first:
        return int.from_bytes(data[at + 1 : at + 9], "little"), at + 9
    size = (first & -first).bit_length()
    return int.from_bytes(data[at : at + size], "little") >> size, at + size
