"""What TOSA 1.0 allows, with every profile and extension: types, shapes and isolated regions.

MLIR's `tosa-validate` cannot be asked about one op, and what it accepts depends on the build. The
8K level is data, in the file of target `tosa-1.0`.
"""

from __future__ import annotations

from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.graph import block_ops, blocks, operands, results
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.outlining import reads_from_outside
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of, is_tensor, shape_of, storage_name
from tosa_py.legality.error_conditions import error_condition

MAX_RANK = 6
DYNAMIC_SHAPE = "TOSA 1.0 needs static shapes"

_INT = ("i8", "i16", "i32")
_FLOAT = ("f16", "bf16", "f32")
_FP8 = ("f8E4M3FN", "f8E5M2")
_POOLED = ("i8", "i16", *_FLOAT, *_FP8)
_MOVED = ("i1", *_INT, *_FLOAT, *_FP8)
_ANY = (*_MOVED, "i4", "i48")

Signatures = set[tuple[str, ...]]


def _same(*elements: str) -> Signatures:
    return {(element, element) for element in elements}


def _each(sources: tuple[str, ...], *targets: str) -> Signatures:
    return {(source, target) for source in sources for target in targets if source != target}


_PRODUCTS = {("i8", "i32"), ("i16", "i48"), ("f16", "f16"), ("f32", "f32"), *_each(_FP8, "f16")}

# Ops -> (input, result), or (input, weight, result).
_TABLE: dict[str, Signatures] = {
    "abs add sub maximum minimum reduce_sum": _same("i32", *_FLOAT),
    "ceil cos erf exp floor log pow reciprocal reduce_product rsqrt sigmoid sin tanh": _same(
        *_FLOAT
    ),
    "arithmetic_right_shift logical_left_shift logical_right_shift": _same(*_INT),
    "bitwise_and bitwise_not bitwise_or bitwise_xor": _same(*_INT),
    "logical_and logical_not logical_or logical_xor reduce_all reduce_any": _same("i1"),
    "clz intdiv": _same("i32"),
    "negate reduce_max reduce_min": _same(*_INT, *_FLOAT),
    "equal greater greater_equal": _each(("i32", *_FLOAT), "i1"),
    "clamp": _same("i8", "i16", *_FLOAT),
    "select": _same("i1", *_INT, *_FLOAT),
    "mul": _same("i32", *_FLOAT) | _each(_INT, "i32"),
    "table": {("i8", "i8"), ("i16", "i32")},
    "argmax": _each(_POOLED, "i32"),
    "avg_pool2d max_pool2d": _same(*_POOLED),
    "concat pad reshape reverse slice tile transpose": _same(*_MOVED),
    "gather scatter": _same(*_INT, *_FLOAT, *_FP8),
    "fft2d rfft2d": _same("f32"),
    "resize": _same("i8", "i16", *_FLOAT) | {("i8", "i32"), ("i16", "i48")},
    "rescale": _same(*_INT) | _each((*_INT, "i48"), *_INT),
    "matmul": _PRODUCTS | _each(_FLOAT, "f32"),
    "conv2d conv3d depthwise_conv2d transpose_conv2d": {
        *((data, "i8" if data == "i16" else data, result) for data, result in _PRODUCTS),
        ("i8", "i4", "i32"),
        ("bf16", "bf16", "bf16"),
    },
    "cast": _each(("i1", *_INT), "i1", *_INT)
    | _each(_INT, *_FLOAT)
    | _each(_FLOAT, *_INT, *_FP8, "f32")
    | _each(("f32", *_FP8), *_FLOAT),
}
SIGNATURES = {f"tosa.{name}": each for names, each in _TABLE.items() for name in names.split()}
_UNTYPED_OPS = frozenset(
    f"tosa.{name}"
    for name in (
        *("const", "const_shape", "identity", "custom", "cond_if", "while_loop", "yield"),
        *("variable", "variable_read", "variable_write"),
    )
)


def stored_element(value: Value) -> str:
    """The element type's name; that of its storage for a quantized type."""
    return storage_name(element_of(value))


def why_not_tosa_1_0(op: Op) -> str | None:
    """Why the specification forbids this op of the `tosa` dialect."""
    name = op.name
    if name not in SIGNATURES and name not in _UNTYPED_OPS:
        return "TOSA 1.0 has no such op"
    tensors = [value for value in (*operands(op), *results(op)) if is_tensor(value)]
    elements = [stored_element(value) for value in tensors]
    if name == "tosa.rescale":
        # MLIR lets the types say what the input_unsigned and output_unsigned attributes do.
        elements = [element.removeprefix("u") for element in elements]
    for element in elements:
        if element not in _ANY:
            return f"TOSA 1.0 has no {element}"
    if name in SIGNATURES:
        inputs = elements[:2] if name in CONVOLUTION_OPS else [elements[name == "tosa.select"]]
        if (*inputs, elements[-1]) not in SIGNATURES[name]:
            return f"TOSA 1.0 has no {name} from {' and '.join(inputs)} to {elements[-1]}"
        # For the other types, the verifier checks the accumulator.
        accumulator = str(scalar_attr(op, "acc_type", "f16"))
        if inputs[0] in _FP8 and accumulator != "f16":
            return f"TOSA 1.0 has no {name} that sums {inputs[0]} in {accumulator}"
    if len(op.regions) and any(
        reads_from_outside(block_ops(each)).keys() - {*each.arguments} for each in blocks(op)
    ):
        return "in TOSA 1.0 a region reads outer values only through its arguments"
    shapes = [shape_of(value) for value in tensors]
    if any(shape is not None and len(shape) > MAX_RANK for shape in shapes):
        return f"TOSA 1.0 has no tensors of more than {MAX_RANK} axes"
    if any(shape is None or DYNAMIC in shape for shape in shapes):
        return DYNAMIC_SHAPE
    if any(shape and 0 in shape for shape in shapes):
        return "TOSA 1.0 has no empty tensors"
    broken = error_condition(op)
    return broken and f"in TOSA 1.0 {broken}"
