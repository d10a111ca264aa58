"""Convolutions that torch-mlir cannot lower to TOSA, or lowers wrongly."""

from __future__ import annotations

import numpy as np

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.onnx.movement import padded
from tosa_py.frontends.onnx.pooling import explicit_pads, windows_of
from tosa_py.frontends.source import ModelError
from tosa_py.frontends.windows import MOST_GROUPS


def _refuse_misfits(edit: Editor, node: Node) -> None:
    """ONNX's shape inference does not look at the channels, and nor does torch-mlir."""
    options, channels = attributes(node), edit.shape(node.input[0])[1]
    first, second, *kernel = shape = edit.shape(node.input[1])
    groups = options.get("group", 1)
    takes, gives = (second * groups, first) if node.op_type == "Conv" else (first, second * groups)
    if groups < 1 or first % groups:
        problem = f"weights of shape {list(shape)}, which do not split into {groups} groups"
    elif channels != takes:
        problem = f"an input with {channels} channels, but weights for {takes}"
    elif options.get("kernel_shape", kernel) != kernel:
        problem = f"a kernel_shape of {options['kernel_shape']}, but weights for {kernel}"
    elif input_of(node, 2) and edit.shape(node.input[2]) != (gives,):
        problem = f"{gives} output channels, but a bias of shape {list(edit.shape(node.input[2]))}"
    else:
        return
    raise ModelError(f"this {node.op_type} has {problem}; check the sizes", node.name)


def _grouped(
    edit: Editor, operands: list[str], weights: tuple[int, ...], group: int = 1, **options: object
) -> str:
    """A convolution with many groups becomes several, each with some of them."""
    outputs, depth = weights[:2]
    most = MOST_GROUPS if len(weights) < 5 else 1  # torch-mlir has no groups for volumes
    if group <= most or (depth == 1 and most > 1):
        return edit.op("Conv", *operands, group=group, **options)
    parts, cuts = [], [(depth, 1), (outputs // group, 0), (outputs // group, 0)]
    for low in range(0, group, most):
        high = min(low + most, group)
        slices = [
            edit.slice(value, axis, low * size, high * size)
            for value, (size, axis) in zip(operands, cuts, strict=False)
        ]
        parts.append(edit.op("Conv", *slices, group=high - low, **options))
    return edit.op("Concat", *parts, axis=1)


def _convolution(edit: Editor, node: Node) -> str:
    _refuse_misfits(edit, node)
    weights = edit.shape(node.input[1])
    windows = windows_of(node, edit.shape(node.input[0])[2:], weights[2:])
    options = attributes(node) | explicit_pads(windows)
    return _grouped(edit, [each for each in node.input if each], weights, **options)


def _crops(edit: Editor, node: Node, full: list[int]) -> list[tuple[int, int]]:
    """What a ConvTranspose leaves off each axis of its full result. It may be negative."""
    options, found = attributes(node), []
    automatic, sizes = options.get("auto_pad", b"NOTSET"), edit.shape(node.output[0])[2:]
    is_same = automatic.startswith(b"SAME") and "output_shape" not in options
    if is_same and any(options.get("output_padding", ())):
        raise ModelError(
            "ONNX's shape inference and its runtimes disagree on an auto_pad with output_padding; "
            "give the pads as numbers",
            node.name,
        )
    for axis, (size, whole) in enumerate(zip(sizes, full, strict=True)):
        before = options.get("pads", [0] * len(full))[axis]
        if automatic.startswith(b"SAME") or "output_shape" in options:
            total = max(whole + options.get("output_padding", [0] * len(full))[axis] - size, 0)
            before = (total + (automatic != b"SAME_UPPER")) // 2
        found.append((before, whole - before - size))
    return found


def _transposed_convolution(edit: Editor, node: Node) -> str:
    """torch-mlir takes one that crops evenly, but for less than a stride, and has no groups."""
    _refuse_misfits(edit, node)
    options, operands = attributes(node), [each for each in node.input if each]
    sizes, kernel = (edit.shape(each)[2:] for each in operands[:2])
    strides, dilations = (options.get(x, [1] * len(sizes)) for x in ("strides", "dilations"))
    reaches = [gap * (size - 1) for size, gap in zip(kernel, dilations, strict=True)]
    full = [
        (n - 1) * step + 1 + reach for n, step, reach in zip(sizes, strides, reaches, strict=True)
    ]
    crops = _crops(edit, node, full)
    is_plain = options.get("group", 1) == 1 and set(dilations) == {1} and len(sizes) < 3
    if not is_plain or any(-after >= step for (_, after), step in zip(crops, strides, strict=True)):
        amounts = [(reach - a, reach - b) for reach, (a, b) in zip(reaches, crops, strict=True)]
        return _as_convolution(edit, node, strides, dilations, amounts)
    evens = [
        min(before, after + step - 1) for (before, after), step in zip(crops, strides, strict=True)
    ]
    extras = [max(even - after, 0) for even, (_, after) in zip(evens, crops, strict=True)]
    x = edit.op("ConvTranspose", *operands, strides=strides, pads=evens * 2, output_padding=extras)
    for axis, ((before, after), even, extra) in enumerate(
        zip(crops, evens, extras, strict=True), 2
    ):
        if (before, after) != (even, even - extra):
            x = edit.slice(x, axis, before - even, before - even + edit.shape(node.output[0])[axis])
    return x


def _as_convolution(
    edit: Editor, node: Node, strides: list[int], gaps: list[int], amounts: list[tuple[int, int]]
) -> str:
    """Zeros go between the elements and around them, and the kernel is mirrored."""
    x, weights, *bias = (each for each in node.input if each)
    batch, channels, *sizes = edit.shape(x)
    apart = [batch * channels, *(each for size in sizes for each in (size, 1))]
    zeros = [(0, 0), *(each for step in strides for each in ((0, 0), (0, step - 1)))]
    spread = [batch, channels, *np.multiply(sizes, strides).tolist()]
    x = edit.reshape(padded(edit, edit.reshape(x, apart), apart, zeros), spread)
    around = [(a, b - step + 1) for (a, b), step in zip(amounts, strides, strict=True)]
    x = padded(edit, x, spread, [(0, 0), (0, 0), *around])
    groups, (_, depth, *kernel) = attributes(node).get("group", 1), edit.shape(weights)
    weights = edit.reshape(weights, [groups, channels // groups, depth, -1])
    weights = edit.op("Transpose", weights, perm=[0, 2, 1, 3])
    weights = edit.op("Gather", weights, np.arange(np.prod(kernel))[::-1].copy(), axis=3)
    shape = (groups * depth, channels // groups, *kernel)
    return _grouped(edit, [x, edit.reshape(weights, shape), *bias], shape, groups, dilations=gaps)


RULES: dict[str, Rule] = {"Conv": _convolution, "ConvTranspose": _transposed_convolution}
