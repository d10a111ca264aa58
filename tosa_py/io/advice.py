"""Say what a file is when it is not TOSA, and how to get TOSA from it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tosa_py.errors import Diagnostic, Position, TosaPyError
from tosa_py.io.syntax.source import Source

_FROM_TORCH = "tosa_py.from_torch(model, example_inputs)"
_TORCH_TO_TOSA = "torch-backend-to-tosa-backend-pipeline"
_FROM_TFLITE = "tosa-py-import model.tflite -o model.mlirbc"
_FROM_ONNX = "tosa-py-import model.onnx -o model.mlirbc"
OTHER_WAYS_IN = f"for PyTorch use {_FROM_TORCH}, and for TensorFlow Lite `{_FROM_TFLITE}`"

# What a file starts with -> what it is.
_SIGNATURES = {
    rb"...\0TFL3": f"a TensorFlow Lite model, not TOSA; convert it with `{_FROM_TFLITE}`",
    # A protobuf whose first field is a small number, the IR version.
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": (
        f"an ONNX model, not TOSA; convert it with `{_FROM_ONNX}`"
    ),
    rb"PK\x03\x04.*(?:\.pkl|archive_format|/data/|/version)|\x80[\x02-\x05]": (
        f"a PyTorch or pickle file, not TOSA; load the model and export it with {_FROM_TORCH}"
    ),
    rb"PK\x03\x04": "a zip archive; take the module out of it first",
    rb".{257}ustar": "a tar archive; take the module out of it first",
    rb"\x28\xb5\x2f\xfd": "a zstd file; unpack it first, with `zstd -d`",
    rb"\x1f\x8b|\xfd7zXZ": "compressed twice; unpack it first",
    rb"....\0\0\0\0\{": "a safetensors file, which holds weights but no program",
    rb"\x93NUMPY": "a NumPy array, not a module",
    rb"BC\xc0\xde": "LLVM bitcode, not MLIR",
}
_MANGLED_BYTECODE = re.compile(rb"ML(?:[\x80-\xff]{2,3}|\?)R")
_CONTROL_BYTES = re.compile(rb"[\0-\x08\x0e-\x19]")

_DIALECTS = {
    "torch": f"lower it with `torch-mlir-opt --{_TORCH_TO_TOSA}`, or export with {_FROM_TORCH}",
    "tfl": f"convert the model with `{_FROM_TFLITE}`",
    "onnx": "lower it with `onnx-mlir-opt --convert-onnx-to-tosa`",
    "stablehlo": "lower it with `stablehlo-opt --stablehlo-legalize-to-tosa`",
}
_NAMES_DIALECT = re.compile(r"""(?:[Dd]ialect [`']|[!#]"|unregistered operation ')(\w+)['".]""")


def refuse_other_files(name: str, head: bytes, encoding: str) -> None:
    """Raise unless a file that starts with `head` may be MLIR text."""
    text = head if encoding == "utf-8" else head.decode(encoding, "ignore").encode()
    matches = (said for start, said in _SIGNATURES.items() if re.match(start, head, re.DOTALL))
    what = next(matches, None)
    if _MANGLED_BYTECODE.match(text):
        what = "MLIR bytecode that was saved as text, as by `>` in PowerShell; write it with -o"
    elif what is None and _CONTROL_BYTES.search(text):
        what = "not MLIR text, MLIR bytecode or a TOSA flatbuffer"
    if what:
        raise TosaPyError(f"this is {what}", Position(name))


def with_advice(diagnostics: Iterable[Diagnostic], source: Source) -> list[Diagnostic]:
    """Add the way to TOSA to each error about a dialect that users mistake for it."""
    advised = []
    for each in diagnostics:
        named = _NAMES_DIALECT.search(each.message) or _generic_op_at(each, source)
        if named and named[1] in _DIALECTS:
            advice = f"this file is in the {named[1]} dialect, not TOSA; {_DIALECTS[named[1]]}"
            said = Diagnostic("note", each.message, each.position)
            each = each._replace(message=advice, notes=(said,))
        advised.append(each)
    return advised


def _generic_op_at(diagnostic: Diagnostic, source: Source) -> re.Match[str] | None:
    """For an op in the generic form, MLIR's message does not name the dialect."""
    place = diagnostic.position
    if "with an unregistered dialect" not in diagnostic.message or not (place and place.line):
        return None
    line = source.read().split(b"\n", place.line)[place.line - 1 : place.line]
    return re.search(r'"(\w+)\.[\w.]+"\s*\(', b"".join(line)[:1000].decode(errors="replace"))
