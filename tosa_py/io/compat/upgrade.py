"""Make ops of this MLIR from drafts: TOSA ops as another LLVM had them.

Each rule looks at what its draft has, not at a version, so the forms of any commit between two
releases are upgraded too.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numpy as np

from tosa_py.errors import TosaPyError
from tosa_py.io.compat import relaxed
from tosa_py.io.compat.draft import Draft
from tosa_py.io.compat.history import CONVOLUTIONS, DRAFT_DIALECT, ENUM_ATTRIBUTES
from tosa_py.ir.bindings import load_dialect
from tosa_py.ir.constants import constant_array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.graph import erase_dead, producer, walk
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, element_of, element_type_of, shape_of, storage_name

Upgrade = Callable[[Draft], None]

_RULES: dict[str, list[Upgrade]] = {}
_ACCUMULATORS = {"i8": "i32", "ui8": "i32", "i16": "i48", "bf16": "f32"}
# Nothing has verified a draft: any operand or attribute may be missing or odd. The bindings raise
# RuntimeError for a string that is not UTF-8.
_ODD_DRAFT = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


def upgrade(module: Op, *, is_old: bool, allow_unregistered: bool) -> None:
    """With `is_old`, also mend what only LLVM 20 and before allowed. The result is not verified."""
    load_dialect(module.context, "tosa")
    spent: list[Op] = []
    ops = walk(module)
    is_llvm_19 = is_old and not any(map(_is_after_llvm_19, ops))
    for op in ops:
        if not op.name.startswith(f"{DRAFT_DIALECT}."):
            if not allow_unregistered and not module.context.is_registered_operation(op.name):
                raise error_at(op, f"unregistered operation '{op.name}'")
            continue
        draft = Draft(op, spent)
        try:
            _enums(draft)
            for rule in _RULES.get(draft.name, ()):
                rule(draft)
            if is_old:
                relaxed.tighten(draft)
            if is_llvm_19:
                relaxed.skip_nan(draft)
            draft.commit()
        except TosaPyError:
            raise
        except _ODD_DRAFT as error:
            raise draft.error("its operands or attributes fit no release of TOSA") from error
    erase_dead(spent)


def _is_after_llvm_19(op: Op) -> bool:
    name = op.name.partition(".")[2]
    has_accumulator = name in CONVOLUTIONS and "acc_type" in op.attributes
    return has_accumulator or name == "const_shape" or "nan_mode" in op.attributes


def _rule(*names: str) -> Callable[[Upgrade], Upgrade]:
    def register(rule: Upgrade) -> Upgrade:
        for name in names:
            _RULES.setdefault(name, []).append(rule)
        return rule

    return register


def _enums(draft: Draft) -> None:
    for name, kind in ENUM_ATTRIBUTES.items():
        is_a_note = name == "mode" and draft.name != "resize"
        if isinstance(draft.attributes.get(name), draft.ir.StringAttr) and not is_a_note:
            draft.set_enum(name, kind, draft.attributes[name].value)


@_rule("const", "const_shape")
def _values(draft: Draft) -> None:
    if "value" in draft.attributes:
        draft.attributes["values"] = draft.attributes.pop("value")


@_rule("argmax", "concat", "reverse")
@_rule(*(f"reduce_{kind}" for kind in ("all", "any", "max", "min", "product", "sum")))
def _axis_is_i32(draft: Draft) -> None:
    if isinstance(draft.attributes.get("axis"), draft.ir.IntegerAttr):
        axis = draft.attributes["axis"].value
        draft.attributes["axis"] = draft.number(axis, "i32", "its axis")


@_rule("cast")
def _signed_cast(draft: Draft) -> None:
    if draft.pop_scalar("input_unsigned", False) and not draft.is_unsigned(draft.operands[0].type):
        if not draft.has_attribute_here("CastOp", "input_unsigned"):
            raise draft.error("input_unsigned has no equivalent in this release of MLIR")
        draft.attributes["input_unsigned"] = True


@_rule("transpose")
def _perms(draft: Draft) -> None:
    if len(draft.operands) == 2:
        perms = draft.pop_constant(1, "its permutation")
        draft.attributes["perms"] = draft.ir.DenseI32ArrayAttr.get(perms, draft.builder.context)


def _shape_operands(*names: str) -> Upgrade:
    def rule(draft: Draft) -> None:
        for name in names:
            if name in draft.attributes:
                draft.operands.append(draft.builder.shape(draft.pop_ints(name)))

    return rule


@_rule("reshape", "slice")
def _known_sizes(draft: Draft) -> None:
    """TOSA 1.0 has no -1 for "the rest"; MLIR still takes it, for a dynamic dim."""
    name, result = "size" if draft.name == "slice" else "new_shape", draft.result_types[0]
    if name in draft.attributes and result.has_rank and result.rank == len(draft.ints(name)):
        pairs = zip(draft.ints(name), result.shape, strict=True)
        draft.attributes[name] = [max(dim, DYNAMIC) if size < 0 else size for size, dim in pairs]


@_rule("resize")
def _border_from_result(draft: Draft) -> None:
    """LLVM 19 goes by the size of the result and ignores the border. Now the two must agree."""
    shape = shape_of(draft.operands[0])
    if "border" not in draft.attributes or shape is None:
        return
    scale, offset, border = map(draft.ints, ("scale", "offset", "border"))
    for axis, size in draft.result_dims(shape):
        span = (shape[axis + 1] - 1) * scale[2 * axis] - offset[axis]
        steps = (span + border[axis]) // scale[2 * axis + 1] if size == DYNAMIC else size - 1
        border[axis] = steps * scale[2 * axis + 1] - span
    draft.attributes["border"] = border


_rule("reshape")(_shape_operands("new_shape"))
_rule("slice")(_shape_operands("start", "size"))
_rule("tile")(_shape_operands("multiples"))
_rule("resize")(_shape_operands("scale", "offset", "border"))


@_rule("mul")
def _shift(draft: Draft) -> None:
    if len(draft.operands) == 2:
        draft.operands.append(draft.constant([draft.pop_scalar("shift", 0)], "i8", "its shift"))
    elif shape_of(draft.operands[2]) == ():
        draft.operands[2] = draft.builder.reshape(draft.operands[2], [1])


@_rule("clamp")
def _bounds(draft: Draft) -> None:
    if "min_val" in draft.attributes:
        return
    element = storage_name(element_of(draft.operands[0]))
    integers, floats = (
        [draft.pop_scalar(f"{side}_{kind}", None) for side in ("min", "max")]
        for kind in ("int", "fp")
    )
    if "f" in element:
        bounds = [draft.builder.number(bound, element) for bound in floats]
    else:
        low, high = draft.range_of(element)
        bounds = [draft.number(min(max(each, low), high), element, "a bound") for each in integers]
    draft.attributes["min_val"], draft.attributes["max_val"] = bounds


def _zero_points(operand_count: int, **owners: int) -> Upgrade:
    """`owners` gives the operand that each zero point belongs to; -1 is the result."""

    def rule(draft: Draft) -> None:
        if len(draft.operands) == operand_count:
            types = [*(value.type for value in draft.operands), draft.result_types[0]]
            known = draft.pop_zero_points()
            for name, owner in owners.items():
                draft.operands.append(draft.zero_point(known.get(name, 0), types[owner]))

    return rule


@_rule("fully_connected")
def _as_convolution(draft: Draft) -> None:
    """fully_connected(x, w, b) == conv2d(x[N, 1, 1, C], w[M, 1, 1, C], b)[N, M]"""
    builder, (input_, weight, _), (type_,) = draft.builder, draft.operands, draft.result_types
    (rows, depth), (outputs, weight_depth) = draft.shape(input_), draft.shape(weight)
    declared: Sequence[int] = type_.shape if type_.has_rank else (rows, outputs)
    rows, outputs = max(rows, declared[0]), max(outputs, declared[1])
    depth = max(depth, weight_depth)
    if [rows, depth, outputs].count(DYNAMIC) > 1:
        raise draft.error("it has more than one dynamic dimension")
    draft.name = "conv2d"
    draft.operands[:2] = [
        builder.reshape(input_, [rows, 1, 1, depth]),
        builder.reshape(weight, [outputs, 1, 1, depth]),
    ]
    draft.attributes.update(pad=[0, 0, 0, 0], stride=[1, 1], dilation=[1, 1])
    draft.result_types = [builder.tensor([rows, 1, 1, outputs], type_.element_type)]
    for rule in _RULES["conv2d"]:
        rule(draft)
    draft.then = lambda value: builder.op(
        "tosa.reshape", [value, builder.shape([rows, outputs])], type_
    )


@_rule("negate")
def _wrapping_negate(draft: Draft) -> None:
    """Without zero points, LLVM 19 subtracts from 0, so -128 stays. Now the op saturates."""
    builder, (x, *others), (type_,) = draft.builder, draft.operands, draft.result_types
    has_zero_points = any(name.endswith(("_zp", "_info")) for name in draft.attributes)
    if others or has_zero_points or element_of(x) not in ("i8", "i16", "i32", "i64"):
        return
    if element_of(x) in ("i8", "i16"):
        x = builder.cast(x, "i32")
        draft.result_types = [x.type]
        draft.then = lambda value: builder.op("tosa.cast", [value], type_)
    zero = builder.constant(np.zeros([1] * len(draft.shape(x))), element_of(x))
    draft.name, draft.operands = "sub", [zero, x]


_rule(*CONVOLUTIONS)(_zero_points(3, input_zp=0, weight_zp=1))
_rule("avg_pool2d", "negate")(_zero_points(1, input_zp=0, output_zp=-1))
_rule("matmul")(_zero_points(2, a_zp=0, b_zp=1))


@_rule("transpose_conv2d")
def _out_pad_from_result(draft: Draft) -> None:
    """LLVM 19 pads or crops at the end to the size of the result. Now `out_pad` must say so."""
    if "out_shape" not in draft.attributes:
        return
    out_shape, pad, stride = draft.pop_ints("out_shape"), *map(draft.ints, ("out_pad", "stride"))
    shape, kernel = map(shape_of, draft.operands[:2])
    if shape is None or kernel is None:
        return
    for axis, declared in draft.result_dims(shape):
        size = out_shape[axis + 1] if declared == DYNAMIC else declared
        if size > 0 and kernel[axis + 1] != DYNAMIC:
            reach = pad[2 * axis] + (shape[axis + 1] - 1) * stride[axis] + kernel[axis + 1]
            pad[2 * axis + 1] = size - reach
    draft.attributes["out_pad"] = pad


@_rule(*CONVOLUTIONS)
def _accumulator(draft: Draft) -> None:
    """LLVM 19 accumulates in the type of the result, where TOSA 1.0 has that accumulator."""
    if "acc_type" not in draft.attributes:
        element = storage_name(element_of(draft.operands[0]))
        result = storage_name(str(draft.result_types[0].element_type))
        draft.attributes["acc_type"] = draft.builder.type(_ACCUMULATORS.get(element, result))


@_rule("avg_pool2d")
def _pool_accumulator(draft: Draft) -> None:
    is_float = "f" in storage_name(element_of(draft.operands[0]))
    draft.attributes.setdefault("acc_type", draft.builder.type("f32" if is_float else "i32"))


@_rule("pad")
def _padding(draft: Draft) -> None:
    """A negative amount used to crop; now -1 stands for an amount that is not known."""
    if shape_of(draft.operands[1]) is None:
        return
    amounts = draft.pop_constant(1, "its padding")
    draft.operands.insert(1, draft.builder.shape([max(each, 0) for each in amounts]))
    cuts = [max(-each, 0) for each in amounts]
    if any(cuts):
        kept = list(draft.shape(draft.operands[0]))
        for axis, cut in enumerate(map(operator.add, cuts[::2], cuts[1::2])):
            if cut and cut >= kept[axis]:
                raise draft.error("its negative padding crops a dynamic dimension, or all of one")
            kept[axis] -= cut
        draft.operands[0] = draft.builder.slice(draft.operands[0], cuts[::2], kept)


@_rule("pad")
def _fill(draft: Draft) -> None:
    builder, operands = draft.builder, draft.operands
    zero_point = draft.pop_zero_points().get("input_zp", 0)
    if len(operands) == 2:
        operands.append(draft.zero_point(zero_point, operands[0].type))
        # Unlike a zero point, the fill has the quantized type itself.
        operands[2].set_type(builder.tensor([1], element_type_of(operands[0])))
    elif shape_of(operands[2]) == ():
        fill, source = constant_array(operands[2]), producer(operands[2])
        if fill is None or source is None or element_of(operands[2]).startswith("!"):
            operands[2] = builder.reshape(operands[2], [1])
        else:
            draft.spent.append(source)
            operands[2] = builder.constant(fill.reshape(1), element_type_of(operands[2]))


@_rule("rescale", "apply_scale")
def _rounding_mode(draft: Draft) -> None:
    # Old bytecode does not say which of the two names the flag has.
    for name in ("double_round", "rounding_mode"):
        if isinstance(draft.attributes.get(name), draft.ir.BoolAttr):
            case = "DOUBLE_ROUND" if draft.pop_scalar(name, False) else "SINGLE_ROUND"
            draft.set_enum("rounding_mode", "rounding_mode", case)


@_rule("rescale")
def _scales(draft: Draft) -> None:
    if "multiplier" in draft.attributes:
        element = "i32" if draft.attributes["scale32"].value else "i16"
        # LLVM 19 goes by the number of multipliers, whatever the flag says.
        draft.attributes["per_channel"] = len(draft.attributes["multiplier"]) > 1
        draft.operands += [
            draft.constant(draft.pop_ints("multiplier"), element, "a multiplier"),
            draft.constant(draft.pop_ints("shift"), "i8", "a shift"),
        ]
    needs_zero_points = len(draft.operands) == 3
    for side, type_ in (("input", draft.operands[0].type), ("output", draft.result_types[0])):
        unsigned = draft.pop_scalar(f"{side}_unsigned", False)
        if needs_zero_points:
            # Before TOSA 1.0 an unsigned type was enough.
            unsigned = unsigned or draft.is_unsigned(type_)
            number = draft.pop_scalar(f"{side}_zp", 0)
            draft.operands.append(draft.zero_point(number, type_, unsigned))
        draft.attributes[f"{side}_unsigned"] = bool(unsigned)


@_rule("variable_read", "variable_write")
def _variable_name(draft: Draft) -> None:
    draft.attributes["name"] = draft.attributes["name"].value


@_rule("variable")
def _variable(draft: Draft) -> None:
    """It is now a symbol of the module, with its shape apart from its element type."""
    attributes = draft.attributes
    if "name" in attributes:
        attributes["sym_name"] = attributes.pop("name").value
    if "var_shape" not in attributes:
        type_ = attributes["type"].value if "type" in attributes else None
        type_ = type_ or attributes["initial_value"].type
        dims = ", ".join(str(max(dim, DYNAMIC)) for dim in type_.shape)
        data = f"dense<[{dims}]>" if dims else "dense<>"
        attributes["var_shape"] = draft.builder.attribute(f"{data} : tensor<{type_.rank}xindex>")
        attributes["type"] = type_.element_type
    draft.move_to_module()
