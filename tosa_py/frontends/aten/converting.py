"""Decide who converts each aten op to TOSA, and convert those that fall to tosa-py.

torch-mlir is right about most ops on f32, and about ops that only move elements. For other types
it adds int64 in i32, takes unsigned for signed, and so on. So such an op gets a rule here, or is
refused. A rule's key is an op's full name, or its family, such as `add`.
"""

from __future__ import annotations

import math

from tosa_py.errors import Position
from tosa_py.frontends.aten import (
    division,
    functions,
    movement,
    pointwise,
    pools,
    reductions,
    resizes,
    stores,
)
from tosa_py.frontends.aten.dtypes import BOOL, F32
from tosa_py.frontends.aten.halves import compute_halves_in_f32
from tosa_py.frontends.aten.indices import guard_indices
from tosa_py.frontends.aten.signs import drop_unsigned
from tosa_py.frontends.aten.sites import (
    Rule,
    Site,
    TensorType,
    Unsupported,
    as_torch,
    decoded,
    family_of,
    inputs_of,
    is_aten,
    name_of,
    tensor_type_of,
)
from tosa_py.frontends.aten.tensors import Tensor
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import read_array
from tosa_py.ir.diagnostics import position_of
from tosa_py.ir.graph import block_ops, blocks, is_used, operands, results
from tosa_py.ir.handles import Op

_FAMILIES = (pointwise, functions, division, reductions, movement, stores, pools)
_OFF_F32, _ALWAYS = (
    {name: rule for each in _FAMILIES for name, rule in getattr(each, table, {}).items()}
    for table in ("OFF_F32", "ALWAYS")
)
#: An ONNX Cast by a name that torch-mlir leaves alone, for the types that it has no number for.
PLAIN_CAST = "PlainCast"
RESIZE, TAKE_ROWS = "TosaResize", "TakeRows"
#: The ops that a frontend makes up, and that torch-mlir passes on as a `torch.operator`.
_OPERATORS: dict[str, Rule] = {
    PLAIN_CAST: lambda site, x: x,
    RESIZE: resizes.resize,
    TAKE_ROWS: resizes.take_rows,
}
#: torch-mlir must not decompose these.
KEPT_OPS = sorted(_ALWAYS)
#: torch-mlir refuses an unknown op from PyTorch, unless a library says that it changes no operand.
LIBRARY = f'func.func private @"__torch_mlir_has_value_semantics_fn.torch.tosa_py.{RESIZE}"()'

# What else torch-mlir gets right, and for which types.
_TRUSTED = {
    "convolution": ("float16", "bfloat16"),
    **dict.fromkeys(("mm", "bmm", "matmul"), ("float16", "bfloat16", "float64")),
    **dict.fromkeys(("max_pool1d", "max_pool2d"), ("float16", "bfloat16", "int8", "int16")),
}


class ConversionError(Exception):
    def __init__(self, op: Op, which: str) -> None:
        super().__init__(f"cannot lower {name_of(op)} {which} to TOSA")
        self.position: Position | None = position_of(op.location)


def convert_ops(function: Op) -> None:
    """Casts between the two kinds of tensor stay, which torch-mlir's conversion removes."""
    compute_halves_in_f32(block_ops(blocks(function)[0]))
    guard_indices(block_ops(blocks(function)[0]))
    for op in block_ops(blocks(function)[0]):
        try:
            if is_aten(op):
                _convert(op)
            elif op.name == "torch.operator":
                if rule := _OPERATORS.get(scalar_attr(op, "name").rpartition(".")[2]):
                    _convert_by(rule, op)
            elif name_of(op) == "vtensor.literal" and ",ui" in str(op.result.type):
                # torch-mlir would keep the attribute unsigned, in a constant that is signless.
                _convert_by(lambda site: site.tensor(read_array(site.op.attributes["value"])), op)
        except Unsupported as reason:
            raise ConversionError(op, str(reason)) from None
    # torch-mlir would try to convert these, and may fail.
    for op in reversed(block_ops(blocks(function)[0])):
        is_pure = is_aten(op) or name_of(op) == "prim.ListConstruct"
        if is_pure and not any(map(is_used, results(op))):
            op.erase()
    drop_unsigned(function)


def _convert(op: Op) -> None:
    outputs = [type_ for type_ in map(tensor_type_of, results(op)) if type_]
    values = (*inputs_of(op), *results(op))
    is_quantized = any("!torch.q" in str(value.type) for value in values)
    if not outputs or len(outputs) < len(op.results) or is_quantized or not all(outputs[0].shape):
        return
    inputs = [type_ for type_ in map(tensor_type_of, inputs_of(op)) if type_]
    others = [each.dtype for each in inputs if each.dtype != F32]
    if outputs[0].dtype != F32 and (outputs[0].dtype != BOOL or not inputs):
        others.append(outputs[0].dtype)
    name, family = name_of(op), family_of(op)
    rule = _ALWAYS.get(name)
    # torch-mlir also fails to reduce a tensor that has no axes.
    if others or (inputs and not inputs[0].shape and {name, family} & reductions.OFF_F32.keys()):
        rule = rule or _OFF_F32.get(name) or _OFF_F32.get(family)
    if rule and _apply(rule, op, outputs):
        return
    for dtype in others:
        if family not in movement.MOVES and dtype.name not in _TRUSTED.get(family, ()):
            raise Unsupported(f"of {dtype}")


def _convert_by(rule: Rule, op: Op) -> None:
    if (type_ := tensor_type_of(op.result)) and all(type_.shape):
        _apply(rule, op, [type_])


def _apply(rule: Rule, op: Op, outputs: list[TensorType]) -> bool:
    build = Builder(op)
    arguments = [decoded(build, value) for value in operands(op)]
    is_empty = any(type_ and not all(type_.shape) for type_ in map(tensor_type_of, inputs_of(op)))
    if is_empty and name_of(op) in stores.ALWAYS:
        made = arguments[0]
    elif is_empty and name_of(op) not in movement.ALWAYS:
        raise Unsupported("of an empty tensor")
    else:
        made = rule(Site(op, build, *outputs[0]), *arguments)
    if made is None:
        build.discard()
        return False
    tensors = [made] if isinstance(made, Tensor) else made
    for value, tensor, (shape, dtype) in zip(results(op), tensors, outputs, strict=True):
        tensor = tensor.to(dtype)
        fitted = (
            tensor.reshape(shape) if tensor.size == math.prod(shape) else tensor.broadcast_to(shape)
        )
        value.replace_all_uses_with(as_torch(fitted, value.type))
    op.erase()
    return True
