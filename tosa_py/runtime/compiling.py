"""`tosa_py.compile`: check the module, the CPU and each call, so that machine code cannot crash."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_py.errors import Diagnostic, TosaPyError, TosaPyWarning
from tosa_py.evaluate import Interpreter
from tosa_py.io.compat.quant_dialect import remove_quant_dialect
from tosa_py.io.compat.unsigned import remove_unsigned
from tosa_py.io.weight_arguments import choose_function
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.bindings import has_foreign_llvm_data, ir_of, new_context, package_of
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at, mlir_diagnostics, verify
from tosa_py.ir.graph import copy_of, functions, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.shapes.inference import Inference
from tosa_py.ir.signature import arguments, symbol_name, top_level
from tosa_py.ir.types import Shape, static_shape_of
from tosa_py.passes.cpu.cpus import Cpu, cpu_with, missing_features
from tosa_py.pipeline.decompositions import decompose, has_decomposition, undefined
from tosa_py.pipeline.standalone import inlined_copy, make_static
from tosa_py.runtime.boundary import Boundary
from tosa_py.runtime.crews import crew_of
from tosa_py.runtime.program import Program
from tosa_py.runtime.stock import can_lower
from tosa_py.targets import load_target
from tosa_py.targets.machine import cpu_features

# Layers of a small network have too few tiles for more.
_MOST_DEFAULT_THREADS, _MOST_THREADS = 8, 256
_MOST_PROGRAMS = 16


def compile(
    module: Any, *, function: str | None = None, threads: int | None = None, target: str = "host"
) -> CompiledFunction:
    """Compile a module for this machine, and return a function of numpy arrays.

    It returns an array, or a tuple of them if there are several results. `function` names one of
    several public functions. `threads` defaults to the cores that the process may use, up to 8.
    `target` picks the kernels of another CPU, such as `x86-avx2`. The module is not changed.
    """
    if threads is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        threads = min(len(cores) or os.cpu_count() or 1, _MOST_DEFAULT_THREADS)
    if not isinstance(threads, int) or not 1 <= threads <= _MOST_THREADS:
        raise TosaPyError(f"threads must be a number from 1 to {_MOST_THREADS}, not {threads!r}")
    package_of(module)
    described = load_target(target)
    if described.device != "cpu":
        raise TosaPyError(f"cannot compile for target {described.name}, which is no CPU")
    cpu = cpu_with(described.capability("cpu-features").value or _features())
    if missing := sorted(cpu.features.difference(_features())):
        raise TosaPyError(
            f"target {described.name} needs {', '.join(missing)}, which this CPU lacks"
        )
    return CompiledFunction(choose_function(module.operation, function), cpu, threads)


def _features() -> Sequence[str]:
    return cpu_features().value or ()


class CompiledFunction:
    """A function with dynamic shapes is compiled when it is called, once for each set of shapes.

    One that MLIR cannot lower, such as one with control flow or bf16, runs on numpy instead.
    Calls from several threads take turns.
    """

    def __init__(self, function: Op, cpu: Cpu | None, threads: int) -> None:
        self._name, self._cpu, self._threads = symbol_name(function), cpu, threads
        self._boundary = Boundary(function)
        self._module: Op | None = _own_copy(top_level(function), self._name)
        self._programs: dict[tuple[Shape, ...], Program | Interpreter] = {}
        _check_instructions(self._module)
        shapes = [static_shape_of(value) for value in arguments(function)]
        (own,) = functions(self._module)
        self._interpreter = None if can_lower(own) else Interpreter(own)
        if self._interpreter is None and has_foreign_llvm_data():
            message = (
                f"@{self._name} runs on numpy, which is slower, because torch_mlir was imported "
                "before MLIR's JIT; put `import mlir.ir` before `import torch_mlir`"
            )
            warnings.warn(TosaPyWarning(Diagnostic("warning", message)), stacklevel=3)
            self._interpreter = Interpreter(own)
        if None not in shapes:
            self._program(tuple(shape or () for shape in shapes))
            if self._interpreter is None:
                self._module = None

    def __call__(self, *inputs: Any) -> Any:
        arrays, crew = self._boundary.taken(inputs), crew_of(self)
        with crew.turn:
            program = self._program(tuple(each.shape for each in arrays))
            if isinstance(program, Program):
                found = program(arrays, crew)
            else:
                found = _on_numpy(program, arrays)
        return self._boundary.returned(found)

    def _program(self, shapes: tuple[Shape, ...]) -> Program | Interpreter:
        if shapes not in self._programs:
            assert self._module is not None
            # Raises if an op cannot take them. On numpy, one in a branch fails when it runs.
            Inference(functions(self._module)[0], shapes, only_certain=True)
            program = self._interpreter or self._compiled(self._module, shapes)
            if len(self._programs) == _MOST_PROGRAMS:
                del self._programs[next(iter(self._programs))]
            self._programs[shapes] = program
        return self._programs[shapes]

    def _compiled(self, module: Op, shapes: tuple[Shape, ...]) -> Program:
        copy = copy_of(module)
        if unknown := make_static(copy, shapes):
            raise error_at(unknown, "this shape does not follow from those of the inputs")
        verify(copy)
        return Program(functions(copy)[0], self._cpu, self._threads)


def _on_numpy(interpreter: Interpreter, inputs: list[Array]) -> list[Array]:
    """A variable may keep an input, and a result may be a view of a variable or a constant."""
    return [np.array(each, order="C") for each in interpreter.run([x.copy() for x in inputs])]


def _own_copy(module: Op, name: str) -> Op:
    """In a context of the `mlir` package, which has the JIT, and with plain element types."""
    if module.name != "builtin.module":
        raise error_at(module, "cannot compile a function that is in no module")
    verify(module)
    if any(map(has_decomposition, walk(module))):
        # Here, since only the host may know their dialect.
        decompose(module := copy_of(module))
    context = new_context(allow_unregistered=module.context.allow_unregistered_dialects)
    bytecode = io.BytesIO()
    module.write_bytecode(bytecode)
    with mlir_diagnostics(context):
        parsed = ir_of(context).Module.parse(bytecode.getvalue(), context)
    copy = inlined_copy(parsed.operation, name)
    (function,) = functions(copy)
    for op in walk(function):
        if op.name == "tosa.custom" or not context.is_registered_operation(op.name):
            raise undefined(op, "compile")
    remove_quant_dialect(function)
    remove_unsigned(function)
    return copy


def _check_instructions(module: Op) -> None:
    """LLVM ends the process on an instruction that the CPU lacks."""
    for op in walk(module):
        name = scalar_attr(op, "intrin", "") if op.name == "llvm.call_intrinsic" else ""
        missing = missing_features(name, _features()) if name else []
        if missing is None:
            raise error_at(op, f"cannot tell whether this CPU runs {name}")
        if missing:
            raise error_at(
                op,
                f"{name} needs {', '.join(missing)}, which this CPU lacks; "
                "compile the module that --tosa-prepare=target=host gives",
            )
