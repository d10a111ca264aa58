"""Op traits by name, since the bindings of LLVM 22 cannot be asked for them."""

from __future__ import annotations

from typing import Any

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


_declared_pure: set[str] = set()


def own_name(op: Op) -> str:
    """What a plugin calls the op: its name, or `DOMAIN.OPERATOR` for a `tosa.custom`."""
    if op.name != "tosa.custom":
        return op.name
    parts: list[Any] = [op.attributes[key] for key in ("domain_name", "operator_name")]
    return b".".join(each.value_bytes for each in parts).decode(errors="replace")


def declare_pure(name: str) -> None:
    _declared_pure.add(name)


def is_pure(op: Op) -> bool:
    """Whether the op is known to do nothing but define its results."""
    name = op.name
    if name.startswith("tosa.") and not name.startswith(_IMPURE_TOSA_PREFIXES):
        return not len(op.regions)
    if _declared_pure and own_name(op) in _declared_pure:
        return bool(len(op.results)) and not len(op.regions)
    return name in _PURE_FOREIGN_OPS
