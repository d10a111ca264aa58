"""Attention as two products and a softmax.

The body that ONNX defines for it gives NaN for a query that may see no key. Runtimes give 0.
"""

from __future__ import annotations

from functools import partial, reduce

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.onnx.movement import padded
from tosa_py.frontends.onnx.reductions import reduced
from tosa_py.frontends.source import ModelError
from tosa_py.ir.types import Shape

_MASK, _PAST_KEYS, _PAST_VALUES, _LENGTHS = 3, 4, 5, 6
_SCORES, _PROBABILITIES = 0, 3
# Before this, a mask of one column is broadcast over the keys.
_SHORT_MASK_OPSET = 24


def _by_heads(edit: Editor, node: Node, index: int, past: str = "") -> tuple[str, Shape]:
    """An input behind its past, with the axes batch, head, position and depth."""
    x, shape = node.input[index], edit.shape(node.input[index])
    if len(shape) == 3:
        heads = attributes(node)["kv_num_heads" if index else "q_num_heads"]
        x = edit.op("Transpose", edit.reshape(x, [*shape[:2], heads, -1]), perm=[0, 2, 1, 3])
        shape = (shape[0], heads, shape[1], shape[2] // heads)
    if not past or not edit.shape(past)[2]:
        return x, shape
    return edit.op("Concat", past, x, axis=2), (
        *shape[:2],
        edit.shape(past)[2] + shape[2],
        shape[3],
    )


def _bias(edit: Editor, node: Node, queries: int, keys: int, element: int) -> str | None:
    """What is added to the scores. It is -inf where a query may not see a key."""
    dtype = np.float64 if element == TensorProto.DOUBLE else np.float32
    seen, hidden, terms = np.zeros((), dtype), np.array(-np.inf, dtype), []
    if mask := input_of(node, _MASK):
        shape, is_boolean = edit.shape(mask), edit.dtype(mask).kind == "b"
        mask = edit.op("Where", mask, seen, hidden) if is_boolean else edit.cast(mask, element)
        if shape[-1] > 1 or edit.opset >= _SHORT_MASK_OPSET:
            amounts = [*[(0, 0)] * (len(shape) - 1), (0, keys - shape[-1])]
            mask = padded(edit, mask, shape, amounts, hidden)
        terms.append(mask)
    if lengths := input_of(node, _LENGTHS):
        is_filled = edit.op("Less", np.arange(keys), edit.reshape(lengths, [-1, 1, 1, 1]))
        terms.append(edit.op("Where", is_filled, seen, hidden))
    if attributes(node).get("is_causal"):
        past = edit.shape(node.input[_PAST_KEYS])[2] if input_of(node, _PAST_KEYS) else 0
        terms.append(edit.stored(np.where(np.tri(queries, keys, past, bool), seen, hidden)))
    return reduce(partial(edit.op, "Add"), terms) if terms else None


def _refuse_the_disputed(node: Node) -> None:
    options = attributes(node)
    mode = options.get("qk_matmul_output_mode", _SCORES)
    if any(node.output[3:]) and mode not in (_SCORES, _PROBABILITIES):
        problem = f"a qk_matmul_output_mode of {mode}; export the model without that output"
    elif options.get("is_causal") and input_of(node, _LENGTHS):
        problem = "is_causal with nonpad_kv_seqlen; give the Attention a mask in their place"
    else:
        return
    raise ModelError(f"ONNX and its runtimes disagree on {problem}", node.name)


def _attention(edit: Editor, node: Node) -> list[str]:
    _refuse_the_disputed(node)
    options, element = attributes(node), edit.element(node.input[0])
    q, (batch, heads, queries, depth) = _by_heads(edit, node, 0)
    k, (_, groups, keys, _) = _by_heads(edit, node, 1, input_of(node, _PAST_KEYS))
    v, _ = _by_heads(edit, node, 2, input_of(node, _PAST_VALUES))
    if heads % groups:
        raise ModelError(f"{heads} heads of queries cannot share {groups} of keys", node.name)
    wide = TensorProto.DOUBLE if element == TensorProto.DOUBLE else TensorProto.FLOAT
    q, wide_k, wide_v = (edit.cast(each, wide) for each in (q, k, v))
    number = partial(edit.like, q)

    def product(x: str, y: str) -> str:
        """The heads that share their keys become further rows, so that no key is copied."""
        rows = edit.reshape(x, [batch, groups, heads // groups * queries, -1])
        return edit.reshape(edit.op("MatMul", rows, y), [batch, heads, queries, -1])

    scaled = edit.op("Mul", q, number(options.get("scale", depth**-0.5)))
    logits = scores = product(scaled, edit.op("Transpose", wide_k, perm=[0, 1, 3, 2]))
    if cap := options.get("softcap"):
        logits = edit.op("Mul", edit.op("Tanh", edit.op("Div", logits, number(cap))), number(cap))
    is_blind = None
    if bias := _bias(edit, node, queries, keys, wide):
        if input_of(node, _MASK) or input_of(node, _LENGTHS):
            is_blind = edit.op("Equal", reduced(edit, "ReduceMax", bias, [-1]), number(-np.inf))
            bias = edit.op("Where", is_blind, number(0), bias)
        logits = edit.op("Add", logits, bias)
    shares = edit.op("Softmax", logits, axis=-1)
    y = product(shares, wide_v)
    if is_blind:
        y, shares = (edit.op("Where", is_blind, number(0), each) for each in (y, shares))
    if len(edit.shape(node.input[0])) == 3:
        y = edit.reshape(edit.op("Transpose", y, perm=[0, 2, 1, 3]), [batch, queries, -1])
    shown = shares if options.get("qk_matmul_output_mode") == _PROBABILITIES else scores
    return [edit.cast(y, element), k, v, edit.cast(shown, element)]


RULES: dict[str, Rule] = {"Attention": _attention}
