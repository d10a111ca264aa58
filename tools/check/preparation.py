"""Turn one function into what Arm's serializer takes: a static TOSA 1.0 module with one `main`."""

from __future__ import annotations

from collections.abc import Sequence

from tosa_py.errors import TosaPyError
from tosa_py.ir.bindings import ir_of, load_dialect
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import erase_dead, functions, operands, results, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.signature import (
    arguments,
    returns,
    set_signature_attributes,
    symbol_name,
    update_function_type,
)
from tosa_py.ir.types import Shape, element_type_of, is_tensor, static_shape_of, tensor_type
from tosa_py.pipeline.runner import run
from tosa_py.tools.check.narrowing import narrow
from tosa_py.tools.check.quant_dialect import remove_quant_dialect
from tosa_py.tools.check.unsigned import remove_unsigned

_STRUCTURE = ("builtin.module", "func.func", "func.return")
_HIGHEST_POWER = 8


def inlined_copy(module: Op, name: str) -> Op:
    """A copy of `module` that holds only function `name`, without calls or dead ops."""
    load_dialect(module.context, "tosa")
    copy: Op = module.clone(ip=False).operation
    _keep_only(copy, name)
    erase_dead(walk(functions(copy)[0]))
    return copy


def runnable_copy(module: Op, name: str, input_shapes: Sequence[Shape]) -> Op:
    """A copy of `module` in which function `name` is `main`, and takes these shapes."""
    copy = inlined_copy(module, name)
    (main,) = functions(copy)
    main.attributes["sym_name"] = ir_of(copy).StringAttr.get("main", copy.context)
    # The caller has honoured these.
    set_signature_attributes(main, "arg_attrs", [])
    remove_quant_dialect(main)
    remove_unsigned(main)
    _make_static(copy, input_shapes)
    (main,) = functions(copy)
    narrow(main)
    _multiply_out_powers(main)
    for op in walk(main):
        if not op.name.startswith("tosa.") and op.name not in _STRUCTURE:
            raise error_at(op, f"the reference model cannot run '{op.name}', which is not TOSA")
    # A value that is returned twice, or is an argument, would get no file of its own.
    for exit_ in returns(main):
        builder = Builder(exit_)
        for index, value in enumerate(operands(exit_)):
            exit_.operands[index] = builder.op("tosa.identity", [value], value.type)
    return copy


def _multiply_out_powers(function: Op) -> None:
    """Exporters write x² and x³ as `pow`, for which the reference model refuses a negative x."""
    for op in walk(function):
        exponents = constant_array(op.operands[1]) if op.name == "tosa.pow" else None
        if exponents is None or op.operands[0].type != op.result.type:
            continue
        exponent = exponents.flat[0]
        if exponent in range(2, _HIGHEST_POWER + 1) and (exponents == exponent).all():
            builder, base = Builder(op), op.operands[0]
            power = base
            for _ in range(int(exponent) - 1):
                power = builder.elementwise("tosa.mul", power, base)
            op.result.replace_all_uses_with(power)
            erase_dead([op])


def _keep_only(module: Op, name: str) -> None:
    for op in functions(module):
        if symbol_name(op) == name and "sym_visibility" in op.attributes:
            del op.attributes["sym_visibility"]
    if any(op.name == "func.call" for op in walk(module)):
        # An empty pipeline keeps the inliner from canonicalizing the code under test.
        run(module, "inline{default-pipeline=''}", verify=False)
    for op in [op for op in walk(module) if op.name == "func.func"]:
        if symbol_name(op) != name:
            op.erase()
        elif op.parent != module:
            module.regions[0].blocks[0].append(op)
    if any(op.name == "func.call" for op in walk(module)):
        raise TosaPyError(f"@{name} makes calls that cannot be inlined")


def _make_static(module: Op, input_shapes: Sequence[Shape]) -> None:
    (main,) = functions(module)
    values = [*arguments(main), *(value for op in walk(main) for value in results(op))]
    if all(static_shape_of(value) is not None for value in values if is_tensor(value)):
        return
    for argument, shape in zip(arguments(main), input_shapes, strict=True):
        argument.set_type(tensor_type(shape, element_type_of(argument)))
    update_function_type(main)
    run(module, "tosa-infer-shapes", verify=False)
    (main,) = functions(module)
    for op in walk(main):
        if op.name == "tensor.cast":
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()
    update_function_type(main)
    for op in walk(main):
        if any(is_tensor(value) and static_shape_of(value) is None for value in results(op)):
            raise error_at(op, "the reference model needs static shapes, and this one is unknown")
        if op.name in ("tosa.reshape", "tosa.slice"):
            # The reference model does not know -1 as a size.
            sizes = Builder(op).shape(static_shape_of(op.result) or ())
            op.operands[len(op.operands) - 1] = sizes
    erase_dead(walk(main))
