"""How TOSA's ops differed in other releases of LLVM. Names are without `tosa.`."""

from __future__ import annotations

from collections.abc import Set

#: Holds the ops of another LLVM between the parser and the upgrade.
DRAFT_DIALECT = "tosa_draft"
UNCHANGED_OPS = ("cond_if", "while_loop", "yield")
#: Ops of other dialects whose bytecode has changed too.
FUNCTION_OPS = ("func.func", "func.call")
#: Strings until LLVM 21. Each is now `#tosa.<kind><CASE>`.
ENUM_ATTRIBUTES = {
    "nan_mode": "nan_mode",
    "rounding_mode": "rounding_mode",
    "mode": "resize_mode",
    "block_size": "block_size",
}
#: The attributes that later LLVM 24 writes as `axis(1)` or `mode<BILINEAR>`. Any other would be
#: taken for a note on the op, and be ignored.
KEYWORDS = {
    *ENUM_ATTRIBUTES,
    *("values", "axis", "perms", "min_val", "max_val", "round", "inverse", "allow_broadcast"),
    *("kernel", "stride", "dilation", "pad", "out_pad", "acc_type", "local_bound"),
    *("scale32", "per_channel", "input_unsigned", "output_unsigned"),
    *("operator_name", "domain_name", "implementation_attrs"),
}
RENAMED_OPS = {
    "div": "intdiv",
    "int_div": "intdiv",
    "reduce_prod": "reduce_product",
    "variable.read": "variable_read",
    "variable.write": "variable_write",
}
CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")

# An op is from before TOSA 1.0 if it has one of these attributes, or this many operands.
_OLD_ATTRIBUTES = {
    "apply_scale": {"double_round"},
    "clamp": {"min_int", "max_int", "min_fp", "max_fp"},
    "const": {"value"},
    "const_shape": {"value"},
    "rescale": {"double_round", "input_zp", "multiplier"},
    "reshape": {"new_shape"},
    "resize": {"scale"},
    "slice": {"start"},
    "tile": {"multiples"},
    "transpose_conv2d": {"out_shape"},
}
_OLD_OPERAND_COUNTS = {
    **dict.fromkeys((*CONVOLUTIONS, "fully_connected"), 3),
    **dict.fromkeys(("matmul", "mul", "pad", "transpose"), 2),
    **dict.fromkeys(("avg_pool2d", "negate"), 1),
}


def is_old(name: str, operand_count: int, attribute_names: Set[str]) -> bool:
    return (
        name in RENAMED_OPS
        or _OLD_OPERAND_COUNTS.get(name) == operand_count
        or not attribute_names.isdisjoint(_OLD_ATTRIBUTES.get(name, ()))
        or (name == "variable" and "name" in attribute_names)
    )


# Bytecode stores an op's attributes without their names, sorted by name. `?` marks one that is
# stored with a flag for its presence. Each op has its layouts of LLVM 19, 20 and 21, by the number
# of its operands where that tells them apart.
_CONVOLUTION = (
    (3, "dilation local_bound? pad quantization_info? stride"),
    (3, "acc_type dilation local_bound? pad quantization_info? stride"),
    (5, "acc_type dilation local_bound? pad stride"),
)
_ALONG_AXIS = ((None, "axis"), (None, "axis nan_mode?"))
_QUANTIZED = ((None, "quantization_info?"),)
_LAYOUTS: dict[str, tuple[tuple[int | None, str], ...]] = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d"), _CONVOLUTION),
    **dict.fromkeys(("argmax", "concat", "reverse", "reduce_all", "reduce_any"), _ALONG_AXIS),
    **dict.fromkeys(("reduce_max", "reduce_min", "reduce_sum"), _ALONG_AXIS),
    **dict.fromkeys(("reduce_prod", "reduce_product"), _ALONG_AXIS),
    **dict.fromkeys(("fully_connected", "matmul", "negate", "pad"), _QUANTIZED),
    **dict.fromkeys(("maximum", "minimum"), ((None, "nan_mode?"),)),
    **dict.fromkeys(("const", "const_shape"), ((None, "values"),)),
    **dict.fromkeys(("variable.read", "variable.write"), ((None, "name"),)),
    **dict.fromkeys(("variable_read", "variable_write"), ((None, "name"),)),
    "apply_scale": ((None, "rounding_mode"),),
    "arithmetic_right_shift": ((None, "round"),),
    "avg_pool2d": (
        (1, "acc_type kernel pad quantization_info? stride"),
        (3, "acc_type kernel pad stride"),
    ),
    "clamp": (
        (None, "max_fp max_int min_fp min_int"),
        (None, "max_fp max_int min_fp min_int nan_mode?"),
        (None, "max_val min_val nan_mode?"),
    ),
    "custom": ((None, "domain_name implementation_attrs operator_name"),),
    "fft2d": ((None, "inverse local_bound?"),),
    "func.call": (
        (None, "callee"),
        (None, "callee no_inline?"),
        (None, "arg_attrs? callee no_inline? res_attrs?"),
    ),
    "func.func": (
        (None, "arg_attrs? function_type res_attrs? sym_name sym_visibility?"),
        (None, "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?"),
    ),
    "max_pool2d": ((None, "kernel pad stride"), (None, "kernel nan_mode? pad stride")),
    "mul": ((2, "shift"),),
    "rescale": (
        (1, "double_round input_zp multiplier output_zp per_channel scale32 shift"),
        (
            1,
            "double_round input_unsigned? input_zp multiplier output_unsigned? output_zp "
            "per_channel scale32 shift",
        ),
        (5, "input_unsigned output_unsigned per_channel rounding_mode scale32"),
    ),
    "reshape": ((1, "new_shape"),),
    "resize": ((1, "border mode offset scale"), (4, "mode")),
    "rfft2d": ((None, "local_bound?"),),
    "slice": ((1, "size start"),),
    "tile": ((1, "multiples"),),
    "transpose": ((1, "perms"),),
    "transpose_conv2d": (
        (3, "local_bound? out_pad out_shape quantization_info? stride"),
        (3, "acc_type local_bound? out_pad out_shape quantization_info? stride"),
        (5, "acc_type local_bound? out_pad stride"),
    ),
    "variable": ((None, "initial_value? name type"), (None, "initial_value? name type var_shape")),
}


def stored_attributes(name: str, operand_count: int, count: int) -> list[str] | None:
    """The names of the `count` attributes that old bytecode stores for an op, if they are known."""
    for operands, names in _LAYOUTS.get(name, ()):
        if operands in (None, operand_count) and len(names.split()) == count:
            return names.split()
    return None
