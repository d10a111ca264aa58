"""The few calls into MLIR's library that the bindings do not wrap, or wrap with a copy."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import package_of, submodule
from tosa_py.ir.handles import Attribute, Context, Op


class _StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


class _NamedAttribute(ctypes.Structure):
    _fields_ = (("name", ctypes.c_void_p), ("attribute", ctypes.c_void_p))


# Without its last parameter, the user data, which a C callee is free to ignore.
_StringCallback = ctypes.PYFUNCTYPE(None, _StringRef)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_view_of_memory = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int
)(("PyMemoryView_FromMemory", ctypes.pythonapi))
_READ_ONLY = 0x100
_LEAVE_PASS_MANAGER = "_ZN4mlir11MLIRContext26exitMultiThreadedExecutionEv"
_ENTER_PASS_MANAGER = "_ZN4mlir11MLIRContext27enterMultiThreadedExecutionEv"


@cache
def _library(package: str) -> ctypes.PyDLL:
    # A lookup in the extension also searches the C API library that it links.
    library = ctypes.PyDLL(submodule(package, "_mlir_libs._mlir").__file__)
    library.mlirDenseElementsAttrGetRawData.argtypes = [ctypes.c_void_p]
    library.mlirDenseElementsAttrGetRawData.restype = ctypes.c_void_p
    library.mlirAttributeIsADenseResourceElements.argtypes = [ctypes.c_void_p]
    library.mlirAttributeIsADenseResourceElements.restype = ctypes.c_bool
    write = library.mlirOperationWriteBytecode
    write.argtypes = [ctypes.c_void_p, _StringCallback, ctypes.c_void_p]
    write.restype = None
    library.mlirOperationGetName.argtypes = [ctypes.c_void_p]
    library.mlirOperationGetName.restype = ctypes.c_void_p
    library.mlirOperationGetAttribute.argtypes = [ctypes.c_void_p, ctypes.c_ssize_t]
    library.mlirOperationGetAttribute.restype = _NamedAttribute
    library.mlirIdentifierStr.argtypes = [ctypes.c_void_p]
    library.mlirIdentifierStr.restype = _StringRef
    return library


def _pointer(handle: Any) -> int:
    capsule = handle._CAPIPtr
    return int(_capsule_pointer(capsule, _capsule_name(capsule)))


def borrow(address: int, length: int, owner: object) -> memoryview:
    """A read-only view of MLIR's memory that keeps `owner`, and so its context, alive."""
    memory: Any = (ctypes.c_ubyte * length).from_address(address)
    memory.owner = owner
    return memoryview(memory).toreadonly()


def is_resource(attribute: Attribute) -> bool:
    library = _library(package_of(attribute))
    return library.mlirAttributeIsADenseResourceElements(_pointer(attribute))


def dense_bytes(attribute: Attribute, length: int) -> memoryview:
    """The storage of a dense attribute, of any element type."""
    address = _library(package_of(attribute)).mlirDenseElementsAttrGetRawData(_pointer(attribute))
    return borrow(address, length, attribute)


def raw_names(op: Op) -> list[bytes]:
    """The op's name and those of its attributes, not decoded."""
    library, pointer = _library(package_of(op)), _pointer(op)
    attributes = (library.mlirOperationGetAttribute(pointer, i) for i in range(len(op.attributes)))
    identifiers = [library.mlirOperationGetName(pointer), *(each.name for each in attributes)]
    texts = map(library.mlirIdentifierStr, identifiers)
    return [ctypes.string_at(text.data, text.length) for text in texts]


def stream_bytecode(op: Op, consume: Callable[[memoryview, int], object]) -> None:
    """Call `consume(chunk, address)` on each piece of the op's bytecode, without copying it.

    A chunk is valid during the call alone, unless it is the data of a resource.
    """
    failures: list[BaseException] = []

    # ctypes drops an exception from a callback, and the chunk with it. A Ctrl-C that came while C++
    # ran is raised as a function starts, before any `try`; a generator resumes inside of one.
    def receive() -> Generator[None, _StringRef, None]:
        try:
            while True:
                chunk = yield
                if length := chunk.length:
                    consume(_view_of_memory(chunk.data, length, _READ_ONLY), chunk.data)
        except GeneratorExit:
            return
        except BaseException as failure:
            failures.append(failure)
        while True:
            yield

    receiver = receive()
    next(receiver)
    write = _library(package_of(op)).mlirOperationWriteBytecode
    if not failures:
        write(_pointer(op), _StringCallback(receiver.send), None)
    receiver.close()
    if failures:
        raise failures[0]


def set_printer_flags(flags: list[str]) -> None:
    """Hand flags that have no C API, such as --mlir-print-value-users, to MLIR's own parser."""
    library = _library("mlir")
    try:
        library["_ZN4mlir27registerAsmPrinterCLOptionsEv"]()
        parse = library.LLVMParseCommandLineOptions
    except AttributeError:
        raise TosaPyError(f"this build of the MLIR bindings cannot honour {flags[0]}") from None
    words = [b"tosa-py-opt", *(flag.encode() for flag in flags)]
    parse(len(words), (ctypes.c_char_p * len(words))(*words), None)


@contextmanager
def free_to_load_dialects(context: Context) -> Iterator[None]:
    """A build with assertions aborts when a dialect is loaded while a PassManager runs.

    The check guards against other threads, and a Python pass has no way to name its dialects in
    advance. It always runs at the top of its manager, when no other thread does.
    """
    library = _library(package_of(context))
    if not hasattr(library, _LEAVE_PASS_MANAGER):
        yield
        return
    pointer = ctypes.c_void_p(_pointer(context))
    library[_LEAVE_PASS_MANAGER](pointer)
    try:
        yield
    finally:
        library[_ENTER_PASS_MANAGER](pointer)
