"""Lower torch-mlir's import to TOSA, and read it into tosa-py's own bindings."""

from __future__ import annotations

import importlib.util
import os
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tosa_py.errors import Position, TosaPyError
from tosa_py.frontends.aten.converting import KEPT_OPS, LIBRARY, ConversionError, convert_ops
from tosa_py.frontends.aten.dtypes import element
from tosa_py.frontends.aten.signs import unsigned_type_of
from tosa_py.io.processes import find_program, first_line, run_program
from tosa_py.io.reading import read_module
from tosa_py.io.writing import write_bytecode
from tosa_py.ir import signature
from tosa_py.ir.bindings import ir_of, new_context
from tosa_py.ir.graph import functions
from tosa_py.ir.handles import Context, Module, Op, Value

# torch-backend-to-tosa-backend-pipeline, less the passes that tosa-py's own do better. One of those
# fuses some Qs and DQs into integer ops with a float tail.
_TO_TOSA = (
    "func.func(canonicalize,convert-torch-to-tosa,canonicalize,cse),"
    "torch-func-backend-type-conversion,"
    "func.func(canonicalize,torch-finalizing-backend-type-conversion),"
    "torch-verify-tosa-backend-contract"
)
_ERROR = re.compile(r"^(?:(.*):(\d+):\d+: )?error: (.*)", re.MULTILINE)
_ILLEGAL_OP = re.compile(r"failed to legalize operation '(?:torch\.)?([\w.]+)'")

_Explain = Callable[[str, Position | None], TosaPyError]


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
    context.allow_unregistered_dialects = True  # the bindings leave out `torch_c`
    return context


def lower(module: Op, to_torch: str, explain: _Explain) -> Module:
    """Run the pipeline `to_torch`, then convert its aten ops to TOSA. `explain` words a failure.

    `to_torch` ends in the name of one of torch-mlir's backend pipelines, without options.
    """
    with tempfile.TemporaryDirectory() as folder:
        aten, tosa = (os.path.join(folder, name) for name in ("aten.mlirbc", "tosa.mlirbc"))
        (library := Path(folder, "library.mlir")).write_text(LIBRARY)
        to_torch += f'{{backend-legal-ops={",".join(KEPT_OPS)} extra-library="{library}"}}'
        _run_torch_mlir(module, to_torch, aten, explain)
        mixed = ir_of(module).Module.parseFile(aten, context=torch_context())
        function = functions(mixed.operation)[0]
        unsigned = _unsigned_names(function)
        try:
            convert_ops(function)
        except ConversionError as error:
            raise explain(str(error), error.position) from None
        _run_torch_mlir(mixed.operation, _TO_TOSA, tosa, explain)
        result = read_module(tosa)
    for side, names in unsigned.items():
        _mark(functions(result.operation)[0], side, names)
    return result


def _run_torch_mlir(module: Op, pipeline: str, output: str, explain: _Explain) -> None:
    """In a process of its own, since torch-mlir aborts on some inputs."""
    program, source = find_program("torch-mlir-opt") or "torch-mlir-opt", f"{output}.in"
    with open(source, "wb") as file:
        write_bytecode(module, file)
    command = [
        *(program, source, f"--pass-pipeline=builtin.module({pipeline})", "--emit-bytecode"),
        *("-o", output, "--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false"),
        "--mlir-elide-elementsattrs-if-larger=8",
    ]
    status, _, said = run_program(command)
    os.remove(source)
    if not status:
        return
    found = _ERROR.search(said)
    if found is None:
        raise explain(f"torch-mlir crashed ({first_line(said)})", None)
    file_name, line, message = found.groups()
    position = Position(file_name, int(line)) if file_name not in (None, "<unknown>") else None
    if op := _ILLEGAL_OP.match(message):
        raise explain(f"torch-mlir cannot lower {op[1]} to TOSA", position)
    raise explain(f"torch-mlir failed ({first_line(message)})", position)


def _unsigned_names(function: Op) -> dict[signature.Side, list[str | None]]:
    """For each argument and result, its element type if that is unsigned."""

    def names(values: list[Value]) -> list[str | None]:
        return [f"u{element(x)}" if x else None for x in map(unsigned_type_of, values)]

    return {
        "arg_attrs": names(signature.arguments(function)),
        "res_attrs": names(signature.returned(function)),
    }


def _mark(function: Op, side: signature.Side, names: list[str | None]) -> None:
    """A uint8 argument or result has become an i8 with the same bits. Say so in the signature."""
    parse = partial(ir_of(function).Attribute.parse, context=function.context)
    marks = [{signature.ELEMENT_TYPE: parse(name)} if name else {} for name in names]
    signature.set_signature_attributes(function, side, marks)
