"""Convert an ONNX or a TensorFlow Lite model to TOSA."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from tosa_py.errors import TosaPyError
from tosa_py.frontends.onnx.importing import from_onnx
from tosa_py.frontends.saving import format_of, save
from tosa_py.frontends.tflite.importing import from_tflite
from tosa_py.io.writing import write_text
from tosa_py.tools.command import ArgumentParser, print_diagnostic

_Value = TypeVar("_Value")


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=SIZE, such as batch=1")
    return name, int(size)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, shape = text.rpartition("=")
    sizes = shape.split("x") if shape else []
    if not name or not all(map(str.isdecimal, sizes)):
        raise argparse.ArgumentTypeError(f"'{text}' is not INPUT=SHAPE, such as 0=1x3x224x224")
    return name, tuple(map(int, sizes))


def _once_each(flag: str, pairs: Sequence[tuple[str, _Value]]) -> dict[str, _Value]:
    found: dict[str, _Value] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise TosaPyError(f"{flag} gives '{name}' two different values")
    return found


def _is_tflite(path: str) -> bool:
    """By its name, or else by its first bytes, unless reading them would take them from a pipe."""
    if path.lower().endswith(".tflite"):
        return True
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(8)[4:] == b"TFL3"
    return False


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(prog="tosa-py-import", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "model", help="a .tflite file, or an .onnx file with its external data beside it"
    )
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_shape,
        metavar="INPUT=SHAPE",
        help="give a shape to the input of this name or index, such as 0=1x3x224x224; may be "
        "repeated",
    )
    parser.add_argument(
        "--dim",
        action="append",
        default=[],
        type=_dimension,
        metavar="NAME=SIZE",
        help="give a size to a named dimension of an ONNX model's inputs, such as batch=1; may "
        "be repeated",
    )
    parser.add_argument(
        "--no-check",
        dest="check",
        action="store_false",
        help="do not compare the result with the model on seeded inputs",
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="write text (.mlir), bytecode (.mlirbc) or a TOSA flatbuffer (.tosa); without it, "
        "text goes to standard output",
    )
    options = parser.parse_args(arguments)
    if options.output != "-":
        format_of(options.output)
        paths = (options.model, options.output)
        if all(map(os.path.exists, paths)) and os.path.samefile(*paths):
            raise TosaPyError(f"the output would replace the model '{options.model}'")
    dims, shapes = _once_each("--dim", options.dim), _once_each("--shape", options.shape)
    if not _is_tflite(options.model):
        module = from_onnx(options.model, dims, shapes=shapes, check=options.check)
    elif dims:
        raise TosaPyError("a TensorFlow Lite model has no named dimensions; use --shape, not --dim")
    else:
        module = from_tflite(options.model, shapes=shapes, check=options.check)
    if options.output == "-":
        write_text(module.operation, sys.stdout.buffer, enable_debug_info=True)
    else:
        for note in save(module.operation, options.output):
            print_diagnostic("tosa-py-import", note)
    return 0
