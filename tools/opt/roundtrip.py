"""`--verify-roundtrip`: the module must read back the same, from generic text and from bytecode."""

from __future__ import annotations

import io

from tosa_py.errors import Diagnostic, TosaPyError
from tosa_py.io.writing import write_bytecode, write_text
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.diagnostics import mlir_diagnostics, position_of
from tosa_py.ir.handles import Op


def verify_roundtrip(root: Op) -> None:
    text, bytecode = _generic(root), io.BytesIO()
    write_bytecode(root, bytecode)
    for form, written in (("text", text), ("bytecode", bytecode.getvalue())):
        # In the same context, resources would get new names.
        context = new_context(allow_unregistered=root.context.allow_unregistered_dialects)
        try:
            with mlir_diagnostics(context):
                again = ir_of(context).Module.parse(written, context)
        except TosaPyError as error:
            problem = f"cannot be read back from its {form}: {error.diagnostics[0].message}"
        else:
            if _generic(again.operation) == text:
                continue
            problem = f"changes when it is read back from its {form}"
        place = position_of(root.location)
        raise TosaPyError([Diagnostic("error", f"the module {problem}", place)])


def _generic(op: Op) -> bytes:
    file = io.BytesIO()
    write_text(op, file, print_generic_op_form=True, enable_debug_info=True)
    return file.getvalue()
