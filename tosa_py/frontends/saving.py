"""Save a module in the format that the file's suffix names, for Python and for the commands."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

from tosa_py.analysis.moves import element_sources
from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
from tosa_py.io.atomic import replacing
from tosa_py.io.writing import write_bytecode, write_text
from tosa_py.ir import signature
from tosa_py.ir.bindings import package_of
from tosa_py.ir.diagnostics import error_at, verify
from tosa_py.ir.graph import copy_of, functions, operands, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, is_float, is_tensor
from tosa_py.pipeline.runner import run

_STRUCTURE = ("builtin.module", "func.func", "func.return")
_MARKS = {
    signature.SCALE: "scale",
    signature.ZERO_POINT: "zero point",
    signature.PERMUTATION: "permutation",
    signature.ELEMENT_TYPE: "the bits of",
}


def write_module(module: Any, path: str | os.PathLike[str]) -> None:
    """Save `module` as text (`.mlir`), bytecode (`.mlirbc`) or a TOSA flatbuffer (`.tosa`).

    A flatbuffer has no 64-bit or unsigned types. If the module has some, as a fresh import may,
    the file holds what `--tosa-legalize=target=tosa-1.0` makes of it, and that pass's warnings are
    issued, as is one for a permuted signature. Arithmetic in f64 is refused. The module does not
    change. On any error, a file that was at `path` stays as it was.
    """
    package_of(module)
    for note in save(module.operation, os.fspath(path)):
        # Callers expect to carry scales over themselves, but not another order of the axes.
        if _MARKS[signature.PERMUTATION] in note.message:
            warnings.warn(TosaPyWarning(Diagnostic("warning", note.message)), stacklevel=2)


def save(root: Op, name: str) -> list[Diagnostic]:
    """Returns notes on what the file cannot hold."""
    suffix = format_of(name)
    verify(root)
    with replacing(name) as file:
        if suffix == ".tosa":
            return write_flatbuffer(root, file)
        if suffix == ".mlirbc":
            write_bytecode(root, file)
        else:
            write_text(root, file, enable_debug_info=True, assume_verified=True)
    return []


def format_of(name: str) -> str:
    suffix = os.path.splitext(name)[1].lower()
    if suffix not in (".mlir", ".mlirbc", ".tosa"):
        raise TosaPyError(
            f"cannot tell the format of '{name}'; end the name in .mlir for text, .mlirbc for "
            "bytecode, or .tosa for a flatbuffer"
        )
    return suffix


def write_flatbuffer(module: Op, file: BinaryIO) -> list[Diagnostic]:
    """Returns a note for each argument or result whose meaning the file cannot hold."""
    from tosa_py.io.arm_tools import serialize

    if module.name != "builtin.module":
        raise error_at(module, f"a flatbuffer holds a whole module, and this is a {module.name}")
    if not functions(module):
        raise error_at(module, "a flatbuffer needs a function, and this module has none")
    if len(functions(module)) > 1 and (choices := choice_of_pieces(module)):
        raise TosaPyError(f"a flatbuffer holds one piece of a partitioned module{choices}")
    for op in filter(_computes_in_f64, walk(module)):
        raise error_at(
            op,
            f"a flatbuffer has no f64, and in f32 this {op.name} would give other results; "
            "if they are close enough, run --tosa-legalize=target=tosa-1.0 first",
        )
    if any(map(_is_beyond_tosa, walk(module))):
        module = copy_of(module)
        run(module, "tosa-legalize{target=tosa-1.0}")
    for op in walk(module):
        if _is_foreign(op):
            raise error_at(op, f"a flatbuffer cannot hold '{op.name}', which is not TOSA")
        for wide in {"f64", "i64"}.intersection(_defined_elements(op)):
            raise error_at(op, f"a flatbuffer has no {wide}, and this {op.name} cannot do without")
    file.write(serialize(module))
    return [Diagnostic("note", note) for each in functions(module) for note in _meanings(each)]


def choice_of_pieces(module: Op) -> str:
    """The end of a message about a partitioned module; nothing for any other."""
    pieces = [
        signature.symbol_name(f) for f in functions(module) if signature.DEVICE in f.attributes
    ]
    return f"; choose one with tosa-py-opt's --function={' or '.join(pieces)}" if pieces else ""


def _is_foreign(op: Op) -> bool:
    return not op.name.startswith("tosa.") and op.name not in _STRUCTURE


def _defined_elements(op: Op) -> list[str]:
    is_function = op.name == "func.func" and len(op.regions[0].blocks)
    values = signature.arguments(op) if is_function else results(op)
    return [element_of(value) for value in values if is_tensor(value)]


def _is_beyond_tosa(op: Op) -> bool:
    elements = _defined_elements(op)
    return _is_foreign(op) or any(x in ("f64", "i64") or x.startswith("ui") for x in elements)


def _computes_in_f64(op: Op) -> bool:
    """An op that only moves numbers, or rounds them to another float, gives the same in f32."""
    if _is_foreign(op) or op.name in _STRUCTURE or not len(op.operands) or element_sources(op):
        return False
    elements = [element_of(each) for each in (*operands(op), *results(op)) if is_tensor(each)]
    return "f64" in elements and not (op.name == "tosa.cast" and all(map(is_float, elements)))


def _meanings(function: Op) -> Iterator[str]:
    sides: dict[signature.Side, str] = {"arg_attrs": "input", "res_attrs": "output"}
    for side, word in sides.items():
        for index, marks in enumerate(signature.signature_attributes(function, side)):
            facts = [f"{_MARKS[key]} {_spelled(marks[key])}" for key in _MARKS if key in marks]
            if facts:
                yield f"the file does not record that {word} {index} has {', '.join(facts)}"


def _spelled(attribute: Any) -> object:
    is_array = type(attribute).__name__ == "DenseI32ArrayAttr"
    return list(attribute) if is_array else getattr(attribute, "value", attribute)
