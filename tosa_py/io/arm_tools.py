"""Run the programs of Arm's `tosa-tools` package, which is an extra."""

from __future__ import annotations

import os
import tempfile

from tosa_py.errors import TosaPyError
from tosa_py.io.processes import INSTALL_ARM_TOOLS, find_program, quoted, run_program
from tosa_py.io.writing import write_bytecode
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import copy_of, functions, operands, producer, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import returns
from tosa_py.ir.types import is_tensor

_EVERY_FEATURE = (
    "profiles=pro_int,pro_fp level=none extensions=int16,int4,bf16,fp8e4m3,fp8e5m2,fft,"
    "variable,controlflow,doubleround,inexactround,dynamic"
)
_LINES_QUOTED = 5
# The last version of bytecode that stores attributes by name. Later ones store them by position,
# and Arm's LLVM has other positions for a variable.
_BY_NAME = 4


def run_arm_tool(name: str, *arguments: str, purpose: str, folder: str) -> None:
    """`purpose` completes "cannot ..." in an error."""
    program = find_program(name)
    if program is None:
        raise TosaPyError(f"cannot {purpose} without Arm's tosa-tools; {INSTALL_ARM_TOOLS}")
    # Given a PATH, the reference model starts gdb on an error. Its idle threads spin by default.
    environment = {"OMP_WAIT_POLICY": os.getenv("OMP_WAIT_POLICY", "passive"), "PATH": os.devnull}
    done = run_program([program, *arguments], environment, cwd=folder)
    if done.status:
        said = quoted((done.errors or done.output).strip().splitlines()[:_LINES_QUOTED])
        outcome = "crashed" if done.has_crashed else "failed"
        raise TosaPyError(f"cannot {purpose}: Arm's {name} {outcome}{said}")


def _with_written_results(module: Op) -> Op:
    """A flatbuffer's outputs are distinct results of ops. In a copy, others get an identity."""

    def unwritten(root: Op) -> list[tuple[Op, int]]:
        exits = [(op, operands(op)) for function in functions(root) for op in returns(function)]
        return [
            (op, index)
            for op, values in exits
            for index, value in enumerate(values)
            if is_tensor(value) and (producer(value) is None or value in values[:index])
        ]

    if not unwritten(module):
        return module
    copy = copy_of(module)
    for op, index in unwritten(copy):
        value = op.operands[index]
        op.operands[index] = Builder(op).op("tosa.identity", [value], value.type)
    return copy


def serialize(module: Op) -> bytes:
    """The module as a TOSA flatbuffer."""
    module = _with_written_results(module)
    has_variable = any(op.name == "tosa.variable" for op in walk(module))
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "module.mlirbc"), "wb") as file:
            write_bytecode(module, file, _BY_NAME if has_variable else None)
        run_arm_tool(
            "tosa-opt",
            "module.mlirbc",
            f"--tosa-attach-target={_EVERY_FEATURE}",
            "--tosa-serialize=tosa-flatbuffer-filename=module.tosa",
            *("--emit-bytecode", "-o", os.devnull),
            purpose="write a TOSA flatbuffer",
            folder=folder,
        )
        with open(os.path.join(folder, "module.tosa"), "rb") as flatbuffer:
            return flatbuffer.read()
