"""Other spellings for the ONNX ops that torch-mlir cannot lower to TOSA, or lowers wrongly."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from onnx import helper

from tosa_py.frontends.onnx.editing import Editor, ModelError, Node, Rule, attributes, input_of
from tosa_py.frontends.windows import MOST_GROUPS, Window
from tosa_py.ir.constants import Array

_ROUNDINGS: dict[bytes, Callable[[Array], Array]] = {
    b"round_prefer_floor": lambda places: np.ceil(places - 0.5),
    b"round_prefer_ceil": lambda places: np.floor(places + 0.5),
    b"floor": np.floor,
    b"ceil": np.ceil,
}


def _floats(edit: Editor, node: Node, array: Any) -> Array:
    return np.asarray(array, helper.tensor_dtype_to_np_dtype(edit.element(node.input[0])))


def _places(node: Node, before: int, after: int, scale: float) -> Array:
    """Where each element of a resize's result lies in its input."""
    steps = np.arange(after)
    centres = (steps + 0.5) / scale - 0.5
    mode = attributes(node).get("coordinate_transformation_mode", b"half_pixel")
    by_mode = {
        b"half_pixel": centres,
        b"half_pixel_symmetric": centres + (before - after / scale) / 2,
        b"pytorch_half_pixel": centres * (after > 1),
        b"asymmetric": steps / scale,
        b"align_corners": steps * (before - 1) / max(after - 1, 1),
    }
    if mode not in by_mode:
        raise ModelError(f"a Resize with {mode.decode()} is not supported", node.name)
    # A place that is whole or a half must not round the wrong way by its last bit.
    return np.clip(np.round(by_mode[mode], 6), 0, before - 1)


def _resize(edit: Editor, node: Node) -> str:
    """As a weighted sum of gathers, in which `--tosa-simplify` finds a `tosa.resize`.

    torch-mlir's nearest resize reads other elements than ONNX's.
    """
    options, x = attributes(node), node.input[0]
    mode = options.get("mode", b"nearest")
    keeps_ratio = options.get("keep_aspect_ratio_policy", b"stretch") != b"stretch"
    if mode == b"cubic" or options.get("antialias") or keeps_ratio:
        raise ModelError("only a plain nearest or linear Resize is supported", node.name)
    before, after = edit.shape(x), edit.shape(node.output[0])
    scales = np.divide(after, before)
    if input_of(node, 2) and edit.constant(node.input[2]).size:
        scales[options.get("axes", slice(None))] = edit.constant(node.input[2])
    first = next((axis for axis, scale in enumerate(scales) if scale != 1), None)
    if first is None:
        return x
    # Each tap is the index of one neighbour of each element, and that neighbour's weight.
    taps = [(np.zeros((), np.int64), np.ones(()))]
    last = int(np.flatnonzero(scales != 1)[-1]) + 1
    for axis in range(first, last):
        places = _places(node, before[axis], after[axis], scales[axis])
        if mode == b"nearest" or scales[axis] == 1:
            rounded = _ROUNDINGS[options.get("nearest_mode", b"round_prefer_floor")](places)
            neighbours = [(rounded, np.ones(len(places)))]
        else:
            low = np.floor(places)
            high = np.minimum(low + 1, before[axis] - 1)
            neighbours = [(low, 1 - (places - low)), (high, places - low)]
        taps = [
            (np.add.outer(index * before[axis], near), np.multiply.outer(weight, share))
            for index, weight in taps
            for near, share in neighbours
        ]
    # TOSA gathers rows, so the axes that stay go last.
    order = [*range(first, last), *range(first), *range(last, len(before))]
    rows = edit.reshape(edit.op("Transpose", x, perm=order), [math.prod(before[first:last]), -1])
    terms = []
    for index, weight in taps:
        term = edit.op("Gather", rows, index.astype(np.int64).ravel())
        term = edit.reshape(term, [after[axis] for axis in order])
        term = edit.op("Transpose", term, perm=np.argsort(order).tolist())
        shares = weight.reshape(*weight.shape, *[1] * (len(before) - last))
        terms.append(term if len(taps) == 1 else edit.op("Mul", term, _floats(edit, node, shares)))
    return reduce(lambda total, term: edit.op("Add", total, term), terms)


def _windows(edit: Editor, node: Node) -> list[Window]:
    options, sizes = attributes(node), edit.shape(node.input[0])[2:]
    ones, found = [1] * len(sizes), []
    pads = options.get("pads", [0] * 2 * len(sizes))
    for axis, size in enumerate(sizes):
        kernel, stride, dilation = (
            options.get(name, ones)[axis] for name in ("kernel_shape", "strides", "dilations")
        )
        before, after = pads[axis :: len(sizes)]
        if (same := options.get("auto_pad", b"")).startswith(b"SAME"):
            total = max((size - 1) // stride * stride + dilation * (kernel - 1) + 1 - size, 0)
            before = (total + (same == b"SAME_LOWER")) // 2
            after = total - before
        window = Window(
            size, kernel, stride, dilation, before, after, bool(options.get("ceil_mode"))
        )
        if window.positions != edit.shape(node.output[0])[2 + axis]:
            raise ModelError(
                "with this ceil_mode and padding, ONNX's shape inference and its runtimes give "
                "different sizes; export the model with opset 22 or later",
                node.name,
            )
        found.append(window)
    return found


def _average_pool(edit: Editor, node: Node) -> str | None:
    """torch-mlir counts the extra reach of `ceil_mode`, and fails on a pool along one axis."""
    windows, x = _windows(edit, node), node.input[0]
    is_plain = all(w.overhang <= w.after == w.before and not w.ceil_mode for w in windows)
    if len(windows) > 2 or any(w.dilation > 1 for w in windows) or (is_plain and len(windows) == 2):
        return None
    if len(windows) == 1:
        windows.append(Window(1, 1, 1, 1, 0, 0, False))
        x = edit.reshape(x, [*edit.shape(x), 1])
    pads = [0, 0, *(w.before for w in windows), 0, 0, *(w.overhang for w in windows)]
    kernel = [w.kernel for w in windows]
    x = edit.op("Pad", x, np.array(pads, np.int64)) if any(pads) else x
    x = edit.op("AveragePool", x, kernel_shape=kernel, strides=[w.stride for w in windows])
    count_padding = bool(attributes(node).get("count_include_pad"))
    factors = math.prod(kernel) / np.outer(*(w.divisors(count_padding) for w in windows))
    x = edit.op("Mul", x, _floats(edit, node, factors)) if (factors != 1).any() else x
    return edit.reshape(x, edit.shape(node.output[0]))


def _max_pool(edit: Editor, node: Node) -> str | None:
    """A dilated pool is the maximum of its taps, one axis at a time."""
    windows, x = _windows(edit, node), node.input[0]
    if len(node.output) > 1 or all(w.dilation == 1 for w in windows):
        return None
    for axis, window in enumerate(windows, 2):
        places = window.places()
        # A tap in the padding reads its window's first element instead.
        inside = (places >= 0) & (places < window.size)
        first = np.take_along_axis(places, inside.argmax(axis=1)[:, None], 1)
        taps = np.where(inside, places, first).T
        x = edit.op("Max", *(edit.op("Gather", x, tap.copy(), axis=axis) for tap in taps))
    return x


def _pad(edit: Editor, node: Node) -> str | None:
    """As gathers, which `--tosa-simplify` turns into slices and concats."""
    mode, x = attributes(node).get("mode", b"constant").decode(), node.input[0]
    if mode == "constant":
        return None
    shape, pads = edit.shape(x), edit.constant(node.input[1]).reshape(2, -1).T
    axes = edit.constant(node.input[3]) if input_of(node, 3) else range(len(shape))
    for axis, (before, after) in zip(axes, pads, strict=True):
        if before or after:
            kept = np.arange(shape[axis])[max(-before, 0) : shape[axis] + min(after, 0)]
            indices = np.pad(kept, (max(before, 0), max(after, 0)), mode)
            x = edit.op("Gather", x, indices, axis=int(axis))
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
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        x = edit.op("Gather", x, np.arange(shape[axis])[slice(*bounds)].copy(), axis=axis)
    return x


def _convolution(edit: Editor, node: Node) -> str | None:
    """One with many groups becomes several, each with some of them."""
    options, operands = attributes(node), [each for each in node.input if each]
    groups = options.pop("group", 1)
    if groups <= MOST_GROUPS:
        return None
    outputs, depth = edit.shape(node.input[1])[:2]
    if depth == 1:
        return None
    parts, cuts = [], [(depth, 1), (outputs // groups, 0), (outputs // groups, 0)]
    for low in range(0, groups, MOST_GROUPS):
        high = min(low + MOST_GROUPS, groups)
        slices = [
            edit.op("Slice", value, *np.array([[low * size], [high * size], [axis]], np.int64))
            for value, (size, axis) in zip(operands, cuts, strict=False)
        ]
        parts.append(edit.op("Conv", *slices, group=high - low, **options))
    return edit.op("Concat", *parts, axis=1)


DECOMPOSITIONS: dict[str, Rule] = {
    "Conv": _convolution,
    "DepthToSpace": _depth_to_space,
    "Slice": _slice,
    "Resize": _resize,
    "AveragePool": _average_pool,
    "MaxPool": _max_pool,
    "Pad": _pad,
}
