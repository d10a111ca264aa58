"""`write_module`: save a module in the format that the file's suffix names."""

from __future__ import annotations

import os
from typing import Any

from tosa_py.errors import TosaPyError
from tosa_py.formats.atomic import replacing
from tosa_py.formats.writing import write_bytecode, write_text
from tosa_py.ir import signature
from tosa_py.ir.bindings import package_of
from tosa_py.ir.diagnostics import error_at, verify
from tosa_py.ir.graph import functions, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import element_of, is_tensor
from tosa_py.pipeline.runner import run

_STRUCTURE = ("builtin.module", "func.func", "func.return")


def write_module(module: Any, path: str | os.PathLike[str]) -> None:
    """Save `module` as text (`.mlir`), bytecode (`.mlirbc`) or a TOSA flatbuffer (`.tosa`).

    A flatbuffer has no 64-bit or unsigned types. If the module has some, as a fresh import may,
    the file holds what `--tosa-legalize=target=tosa-1.0` makes of it. The module does not change.
    On any error, a file that was at `path` stays as it was.
    """
    package_of(module)
    root: Op = module.operation
    name = os.fspath(path)
    suffix = format_of(name)
    verify(root)
    with replacing(name) as file:
        if suffix == ".mlir":
            write_text(root, file, enable_debug_info=True, assume_verified=True)
        elif suffix == ".mlirbc":
            write_bytecode(root, file)
        else:
            file.write(_flatbuffer(root))


def format_of(name: str) -> str:
    suffix = os.path.splitext(name)[1].lower()
    if suffix not in (".mlir", ".mlirbc", ".tosa"):
        raise TosaPyError(
            f"cannot tell the format of '{name}'; end the name in .mlir for text, .mlirbc for "
            "bytecode, or .tosa for a flatbuffer"
        )
    return suffix


def _flatbuffer(module: Op) -> bytes:
    from tosa_py.formats.arm_tools import serialize

    if module.name != "builtin.module":
        raise error_at(module, f"a flatbuffer holds a whole module, and this is a {module.name}")
    if any(signature.DEVICE in each.attributes for each in functions(module)):
        raise TosaPyError(
            "a flatbuffer holds one piece of a partitioned module; save the module as .mlirbc, "
            "and write each piece with `tosa-py-opt --emit-tosa --function=NAME`"
        )
    if any(map(_is_beyond_tosa, walk(module))):
        module = module.clone(ip=False).operation
        run(module, "tosa-legalize{target=tosa-1.0}")
    for op in filter(_is_foreign, walk(module)):
        raise error_at(op, f"a flatbuffer cannot hold '{op.name}', which is not TOSA")
    return serialize(module)


def _is_foreign(op: Op) -> bool:
    return not op.name.startswith("tosa.") and op.name not in _STRUCTURE


def _is_beyond_tosa(op: Op) -> bool:
    values = signature.arguments(op) if op.name == "func.func" else results(op)
    elements = (element_of(value) for value in values if is_tensor(value))
    return _is_foreign(op) or any(x in ("f64", "i64") or x.startswith("ui") for x in elements)
