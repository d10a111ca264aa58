"""Write a module as text or bytecode."""

from __future__ import annotations

from typing import Any, BinaryIO

from tosa_py.errors import TosaPyError
from tosa_py.ir import capi
from tosa_py.ir.handles import Op


def write_text(op: Op, file: BinaryIO, **printing: Any) -> None:
    """`printing` takes the keywords of the bindings' `Operation.print`."""
    # Printed in memory first: an error from `file` could not unwind through MLIR's printer.
    text: Any = op.get_asm(binary=True, **printing)
    file.write(text)
    file.write(b"\n")


def write_bytecode(op: Op, file: BinaryIO, version: int | None = None) -> None:
    if version is None:
        capi.stream_bytecode(op, lambda chunk, _: file.write(chunk))
        return
    import io

    buffer = io.BytesIO()
    try:
        op.write_bytecode(buffer, desired_version=version)
    except (ValueError, TypeError):
        raise TosaPyError(f"cannot write this module as bytecode version {version}") from None
    file.write(buffer.getbuffer())
