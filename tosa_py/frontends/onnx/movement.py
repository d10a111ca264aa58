"""Ops that move elements, where torch-mlir cannot lower them to TOSA or lowers them wrongly."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array


def padded(
    edit: Editor, x: str, shape: Sequence[int], amounts: Sequence[tuple[int, int]], *fill: Array
) -> str:
    """`x` with a constant before and behind each axis. A negative amount crops."""
    grown = np.maximum(np.array(amounts, np.int64), 0).reshape(-1, 2)
    if grown.any():
        x = edit.op("Pad", x, grown.T.ravel(), *fill)
    for axis, (size, (before, after)) in enumerate(zip(shape, amounts, strict=True)):
        if min(before, after) < 0:
            x = edit.slice(x, axis, max(-before, 0), max(before, 0) + size + after)
    return x


def _pad(edit: Editor, node: Node) -> str:
    """Other modes become gathers, which `--tosa-simplify` turns into slices and concats."""
    mode, x = attributes(node).get("mode", b"constant").decode(), node.input[0]
    shape = edit.shape(x)
    axes = edit.constant(node.input[3]) if input_of(node, 3) else np.arange(len(shape))
    amounts = np.zeros((len(shape), 2), np.int64)
    amounts[axes] = edit.constant(node.input[1]).reshape(2, -1).T
    if mode == "constant":
        fill = [edit.like(x, edit.constant(name)).reshape(()) for name in node.input[2:3] if name]
        return padded(edit, x, shape, amounts.tolist(), *fill)
    for axis, (before, after) in enumerate(amounts):
        if before or after:
            kept = np.arange(shape[axis])[max(-before, 0) : shape[axis] + min(after, 0)]
            indices = np.pad(kept, (max(before, 0), max(after, 0)), mode)
            x = edit.op("Gather", x, indices, axis=axis)
    return x


def _depth_to_space(edit: Editor, node: Node) -> str:
    """torch-mlir puts the elements in a wrong order."""
    options, (batch, _, height, width) = attributes(node), edit.shape(node.input[0])
    block, by_channel = [options["blocksize"]] * 2, options.get("mode") == b"CRD"
    channels = [-1, *block] if by_channel else [*block, -1]
    split = edit.reshape(node.input[0], [batch, *channels, height, width])
    order = [0, 1, 4, 2, 5, 3] if by_channel else [0, 3, 4, 1, 5, 2]
    return edit.reshape(edit.op("Transpose", split, perm=order), edit.shape(node.output[0]))


def _slice(edit: Editor, node: Node) -> str | None:
    """torch-mlir takes only a step of 1."""
    if not input_of(node, 4) or (edit.constant(node.input[4]) == 1).all():
        return None
    x, shape = node.input[0], edit.shape(node.input[0])
    starts, ends, steps = (edit.constant(node.input[index]).tolist() for index in (1, 2, 4))
    axes = edit.constant(node.input[3]).tolist() if input_of(node, 3) else range(len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Going backwards from before the first element, ONNX reads that one and Python none.
        indices = np.arange(shape[axis])[max(start, -shape[axis]) : end : step]
        x = edit.op("Gather", x, indices.copy(), axis=axis)
    return x


def _one_hot(edit: Editor, node: Node) -> str:
    """torch-mlir does not leave a row cold for an index that is out of range."""
    shape, depth = edit.shape(node.input[0]), int(edit.constant(node.input[1]).item())
    axis = attributes(node).get("axis", -1) % (len(shape) + 1)
    indices = edit.cast(node.input[0], TensorProto.INT64)
    indices = edit.reshape(indices, [*shape[:axis], 1, *shape[axis:]])
    places = np.arange(depth).reshape(-1, *[1] * (len(shape) - axis))
    is_hot = edit.op("Or", *(edit.op("Equal", indices, each) for each in (places, places - depth)))
    return edit.op("Where", is_hot, *(edit.slice(node.input[2], 0, at, at + 1) for at in (1, 0)))


def _eye(edit: Editor, node: Node) -> str:
    rows, columns = edit.shape(node.input[0])
    return edit.stored(
        np.eye(rows, columns, attributes(node).get("k", 0), edit.dtype(node.output[0]))
    )


def _triangle(edit: Editor, node: Node) -> str:
    x, diagonal = node.input[0], edit.constant(node.input[1]).item() if input_of(node, 1) else 0
    rows, columns = edit.shape(x)[-2:]
    above = np.arange(columns) - np.arange(rows)[:, None]
    is_kept = above >= diagonal if attributes(node).get("upper", 1) else above <= diagonal
    return edit.op("Where", is_kept, x, edit.like(x, 0))


def _dropout(edit: Editor, node: Node) -> list[str]:
    is_training = input_of(node, 2) and edit.constant(node.input[2])
    if is_training and (not input_of(node, 1) or edit.constant(node.input[1])):
        raise ModelError(
            "this Dropout draws random numbers; export the model in evaluation mode", node.name
        )
    masks = [edit.stored(np.ones(edit.shape(node.input[0]), bool)) for x in node.output[1:] if x]
    return [node.input[0], *masks]


def _guard_indices(edit: Editor, node: Node) -> str | None:
    """torch-mlir sums the indices of all axes, so one out of range would land in the next row."""
    x, indices, *updates = node.input
    first = attributes(node).get("batch_dims", 0)
    shape = np.array(edit.shape(x)[: first + edit.shape(indices)[-1]], np.int64)
    if edit.is_constant(indices) or len(shape) < 2:
        return None
    sizes, beyond = shape[first:], shape.cumprod()[first:]
    is_inside = edit.op(
        "And", edit.op("Less", indices, sizes), edit.op("Greater", indices, -sizes - 1)
    )
    guarded = edit.op("Where", is_inside, indices, beyond)
    return edit.op(node.op_type, x, guarded, *updates, **attributes(node))


RULES: dict[str, Rule] = {
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "EyeLike": _eye,
    "GatherND": _guard_indices,
    "OneHot": _one_hot,
    "Pad": _pad,
    "ScatterND": _guard_indices,
    "Slice": _slice,
    "Trilu": _triangle,
}
