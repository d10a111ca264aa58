"""Arithmetic that torch-mlir cannot lower to TOSA, or lowers wrongly."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.onnx.movement import padded
from tosa_py.frontends.source import ModelError


def _gemm(edit: Editor, node: Node) -> str | None:
    """Without a bias, torch-mlir drops alpha. With a beta of 0, the bias does not count."""
    options, x = attributes(node), node.input[0]
    if edit.dtype(x).kind in "iu" and any(options.get(each, 1) % 1 for each in ("alpha", "beta")):
        raise ModelError(
            "a Gemm of integers needs a whole alpha and beta; cast its inputs to float", node.name
        )
    if input_of(node, 2) and options.get("beta", 1):
        return None
    alpha = options.pop("alpha", 1)
    product = edit.op("Gemm", *node.input[:2], **options)
    return product if alpha == 1 else edit.op("Mul", product, edit.like(x, alpha))


def _matmul(edit: Editor, node: Node) -> str | None:
    """torch-mlir fails on a vector with a stack of matrices."""
    first, second = node.input
    ranks = [len(edit.shape(each)) for each in node.input]
    if min(ranks) > 1 or max(ranks) < 3:
        return None
    first = edit.reshape(first, [1, -1]) if ranks[0] == 1 else first
    second = edit.reshape(second, [-1, 1]) if ranks[1] == 1 else second
    return edit.reshape(edit.op("MatMul", first, second), edit.shape(node.output[0]))


def _einsum(edit: Editor, node: Node) -> str:
    """Without an arrow, the result has the letters that occur once, in their order in ASCII."""
    equation = attributes(node)["equation"].decode().replace(" ", "")
    if "->" not in equation:
        single = sorted(x for x in equation if x.isalpha() and equation.count(x) == 1)
        equation += "->" + "..." * ("..." in equation) + "".join(single)
    if equation == "->":
        return node.input[0]
    return edit.op("Einsum", *node.input, equation=equation)


def _cumulative(edit: Editor, node: Node) -> str:
    """torch-mlir takes each element from its inclusive sum, which loses what came before it."""
    options, x, is_sum = attributes(node), node.input[0], node.op_type == "CumSum"
    shape, unit = edit.shape(x), edit.like(x, 0 if is_sum else 1)
    axis = edit.constant(node.input[1]).item() % len(shape)

    def shifted(x: str, steps: int) -> str:
        shift = (-steps, steps) if options.get("reverse") else (steps, -steps)
        amounts = [shift if at == axis else (0, 0) for at in range(len(shape))]
        return padded(edit, x, shape, amounts, unit)

    x = shifted(x, 1) if options.pop("exclusive", 0) else x
    if is_sum:
        return edit.op("CumSum", x, np.array(axis, np.int64), **options)
    for step in range((shape[axis] - 1).bit_length()):
        x = edit.op("Mul", x, shifted(x, 2**step))
    return x


def _is_infinite(edit: Editor, node: Node) -> str:
    """torch-mlir ignores which sign is asked for."""
    options, x = attributes(node), node.input[0]
    # Nothing equals NaN.
    ends = [
        edit.like(x, end if options.get(f"detect_{sign}", 1) else np.nan)
        for sign, end in (("negative", -np.inf), ("positive", np.inf))
    ]
    return edit.op("Or", *(edit.op("Equal", x, end) for end in ends))


def _normalization(edit: Editor, node: Node) -> str:
    """A vector of zeros stays one."""
    options, x = attributes(node), node.input[0]
    is_euclidean, axes = options.get("p", 2) == 2, np.array([options.get("axis", -1)], np.int64)
    norm = edit.op("ReduceSum", edit.op("Mul", x, x) if is_euclidean else edit.op("Abs", x), axes)
    norm = edit.op("Sqrt", norm) if is_euclidean else norm
    is_zero = edit.op("Equal", norm, edit.like(x, 0))
    return edit.op("Div", x, edit.op("Where", is_zero, edit.like(x, 1), norm))


def _batch_normalization(edit: Editor, node: Node) -> str | None:
    """Its statistics may have another type than its input."""
    elements = set(map(edit.element, node.input))
    if len(elements) == 1:
        return None
    widest = TensorProto.DOUBLE if TensorProto.DOUBLE in elements else TensorProto.FLOAT
    inputs = [edit.cast(each, widest) for each in node.input]
    return edit.cast(
        edit.op(node.op_type, *inputs, **attributes(node)), edit.element(node.input[0])
    )


def _power(edit: Editor, node: Node) -> str | None:
    is_whole = [edit.dtype(each).kind in "iu" for each in node.input]
    if is_whole == [True, False]:
        return _truncated_power(edit, node)
    if is_whole == [False, True] and not edit.is_constant(node.input[1]):
        return _signed_power(edit, *node.input)
    return None


def _signed_power(edit: Editor, base: str, exponent: str) -> str:
    """A large odd exponent would become an even float."""
    power = edit.op("Pow", base, exponent)
    is_odd = edit.op(
        "Equal", edit.op("Mod", exponent, edit.like(exponent, 2)), edit.like(exponent, 1)
    )
    is_negative = edit.op("And", is_odd, edit.op("Less", base, edit.like(base, 0)))
    return edit.op("Where", is_negative, edit.op("Neg", edit.op("Abs", power)), power)


def _truncated_power(edit: Editor, node: Node) -> str:
    base, exponent = (edit.cast(each, TensorProto.DOUBLE) for each in node.input)
    power = edit.op("Pow", base, exponent)
    # A whole power must not lose 1 by its last bit.
    is_whole = edit.op("Equal", edit.op("Floor", exponent), exponent)
    power = edit.op("Where", is_whole, edit.op("Round", power), power)
    return edit.cast(power, edit.element(node.input[0]))


def _selu(edit: Editor, node: Node) -> str:
    """torch-mlir knows only six digits of the defaults."""
    defaults = {"alpha": 1.67326319217681884765625, "gamma": 1.05070102214813232421875}
    return edit.op("Selu", node.input[0], **defaults | attributes(node))


def _sign(edit: Editor, node: Node) -> str | None:
    x = node.input[0]
    return edit.op("Min", x, edit.like(x, 1)) if edit.dtype(x).kind == "u" else None


def _softsign(edit: Editor, node: Node) -> str:
    x = node.input[0]
    return edit.op("Div", x, edit.op("Add", edit.op("Abs", x), edit.like(x, 1)))


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_normalization,
    "CumProd": _cumulative,
    "CumSum": _cumulative,
    "Einsum": _einsum,
    "Gemm": _gemm,
    "IsInf": _is_infinite,
    "LpNormalization": _normalization,
    "MatMul": _matmul,
    "Pow": _power,
    "Selu": _selu,
    "Sign": _sign,
    "Softsign": _softsign,
}
