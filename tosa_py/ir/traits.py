"""Op traits by name, since the bindings of LLVM 22 cannot be asked for them."""

from __future__ import annotations

from tosa_py.ir.handles import Op

#: The ops with upstream's `TosaElementwiseOperator` trait. `tosa.mul` is not among them.
ELEMENTWISE_OPS = frozenset(
    f"tosa.{name}"
    for name in (
        *("abs", "add", "arithmetic_right_shift", "bitwise_and", "bitwise_not", "bitwise_or"),
        *("bitwise_xor", "ceil", "clamp", "clz", "cos", "equal", "erf", "exp", "floor", "greater"),
        *("greater_equal", "intdiv", "log", "logical_and", "logical_left_shift", "logical_not"),
        *("logical_or", "logical_right_shift", "logical_xor", "maximum", "minimum", "negate"),
        *("pow", "reciprocal", "rsqrt", "select", "sigmoid", "sin", "sub", "tanh"),
    )
)

#: Op -> how many of its first operands are data. The others are parameters, such as a shift.
DATA_OPERANDS = {"tosa.mul": 2, "tosa.negate": 1, "tosa.rescale": 1, "tosa.table": 1}

REDUCTION_OPS = frozenset(
    f"tosa.reduce_{name}" for name in ("all", "any", "max", "min", "product", "sum")
)

CONVOLUTION_OPS = frozenset(
    {"tosa.conv2d", "tosa.conv3d", "tosa.depthwise_conv2d", "tosa.transpose_conv2d"}
)

#: They copy the bits of elements, whatever those stand for.
COPYING_OPS = frozenset(
    f"tosa.{name}"
    for name in (
        *("concat", "gather", "identity", "pad", "reshape", "reverse", "scatter", "select"),
        *("slice", "tile", "transpose"),
    )
)

_IMPURE_TOSA_PREFIXES = ("tosa.custom", "tosa.variable", "tosa.yield", "tosa.assert")
_PURE_FOREIGN_OPS = frozenset(
    {"arith.constant", "quant.qcast", "quant.dcast", "quant.scast", "tensor.empty", "tensor.splat"}
)


def is_pure(op: Op) -> bool:
    """Whether the op is known to do nothing but define its results."""
    name = op.name
    if name.startswith("tosa."):
        return not name.startswith(_IMPURE_TOSA_PREFIXES) and not len(op.regions)
    return name in _PURE_FOREIGN_OPS
