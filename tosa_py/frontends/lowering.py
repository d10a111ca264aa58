"""Lower torch-mlir's import to TOSA, and read it into tosa-py's own bindings."""

from __future__ import annotations

import importlib.util
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from tosa_py.errors import Position, TosaPyError
from tosa_py.formats.reading import read_module
from tosa_py.formats.writing import write_bytecode
from tosa_py.ir import signature
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.graph import functions, operands
from tosa_py.ir.handles import Context, Module, Op, Value

# torch-backend-to-tosa-backend-pipeline, less the passes that tosa-py's own do better. One of those
# fuses some Qs and DQs into integer ops with a float tail.
_TO_TOSA = (
    "func.func(convert-torch-to-tosa,canonicalize,cse),torch-func-backend-type-conversion,"
    "func.func(canonicalize,torch-finalizing-backend-type-conversion),"
    "torch-verify-tosa-backend-contract"
)
_ERROR = re.compile(r"^(?:(.*):(\d+):\d+: )?error: (.*)", re.MULTILINE)
_ILLEGAL_OP = re.compile(r"failed to legalize operation '(?:torch\.)?([\w.]+)'")
_LONGEST_QUOTE = 300


def require(extra: str, *packages: str) -> None:
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise TosaPyError(
            f"this needs {' and '.join(missing)}; install the `{extra}` extra: "
            f"pip install 'tosa-py[{extra}]'"
        )
    new_context()  # before torch-mlir loads; see `has_foreign_llvm_data`


def torch_context() -> Context:
    context: Context = importlib.import_module("torch_mlir.ir").Context()
    importlib.import_module("torch_mlir.dialects.torch").register_dialect(context)
    return context


def first_line(error: object) -> str:
    """Another tool's message, cut to what a user needs."""
    return str(error).strip().partition("\n")[0][:_LONGEST_QUOTE] or type(error).__name__


def lower(
    module: Op, to_torch: str, explain: Callable[[str, Position | None], TosaPyError]
) -> Module:
    """Run the pipeline `to_torch`, then torch-mlir's own to TOSA. `explain` words a failure."""
    package = importlib.import_module("torch_mlir._mlir_libs")
    pipeline = f"builtin.module({to_torch},{_TO_TOSA})"
    with tempfile.TemporaryDirectory() as folder:
        imported, lowered = (os.path.join(folder, name) for name in ("torch.mlirbc", "tosa.mlirbc"))
        with open(imported, "wb") as file:
            write_bytecode(module, file)
        # In a process of its own, since torch-mlir aborts on some inputs.
        done = subprocess.run(
            [
                os.path.join(package.__path__[0], "torch-mlir-opt"),
                *(imported, f"--pass-pipeline={pipeline}", "--emit-bytecode", "-o", lowered),
                *("--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"),
                "--mlir-elide-elementsattrs-if-larger=8",
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
        )
        if not done.returncode:
            result = read_module(lowered)
            _mark_unsigned(functions(module)[0], functions(result.operation)[0])
            return result
    said = done.stderr.decode(errors="replace")
    found = _ERROR.search(said)
    if found is None:
        raise explain(f"torch-mlir crashed ({first_line(said)})", None)
    file_name, line, message = found.groups()
    position = Position(file_name, int(line)) if file_name not in (None, "<unknown>") else None
    if op := _ILLEGAL_OP.match(message):
        raise explain(f"torch-mlir cannot lower {op[1]} to TOSA", position)
    raise explain(f"torch-mlir failed ({first_line(message)})", position)


def _mark_unsigned(imported: Op, lowered: Op) -> None:
    """A uint8 argument or result has become an i8 with the same bits. Say so in the signature."""
    unsigned = ir_of(lowered).Attribute.parse("ui8", lowered.context)

    def marks(values: Iterable[Value]) -> list[dict[str, Any]]:
        found = [{signature.ELEMENT_TYPE: unsigned} if "ui8" in str(x.type) else {} for x in values]
        return found if any(found) else []

    returned = operands(signature.returns(imported)[0])
    signature.set_signature_attributes(lowered, "arg_attrs", marks(signature.arguments(imported)))
    signature.set_signature_attributes(lowered, "res_attrs", marks(returned))
