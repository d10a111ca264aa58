"""Pools that torch-mlir cannot lower to TOSA, or lowers wrongly."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes
from tosa_py.frontends.onnx.movement import padded
from tosa_py.frontends.source import ModelError
from tosa_py.frontends.windows import Window


def windows_of(node: Node, sizes: tuple[int, ...], kernels: tuple[int, ...] = ()) -> list[Window]:
    """For a pool or a convolution whose input has these spatial sizes."""
    options, ones, found = attributes(node), [1] * len(sizes), []
    automatic = options.get("auto_pad", b"NOTSET")
    pads = options.get("pads") or [0] * 2 * len(sizes)
    for axis, (size, kernel) in enumerate(
        zip(sizes, kernels or options["kernel_shape"], strict=True)
    ):
        stride, dilation = (options.get(name, ones)[axis] for name in ("strides", "dilations"))
        before, after = pads[axis :: len(sizes)]
        if automatic.startswith(b"SAME"):
            total = max((size - 1) // stride * stride + dilation * (kernel - 1) + 1 - size, 0)
            before = (total + (automatic == b"SAME_LOWER")) // 2
            after = total - before
        is_ceil = bool(options.get("ceil_mode"))
        found.append(Window(size, kernel, stride, dilation, before, after, is_ceil))
    return found


def explicit_pads(windows: list[Window]) -> dict[str, Any]:
    """Attributes in place of `auto_pad`, which torch-mlir works out wrongly for some windows."""
    return {"auto_pad": None, "pads": [w.before for w in windows] + [w.after for w in windows]}


def _means(edit: Editor, x: str, shape: tuple[int, ...], windows: list[Window]) -> str:
    """The sum of each window over its whole size. A line becomes an image of one column."""
    if len(windows) == 1:
        windows = [*windows, Window(1, 1, 1, 1, 0, 0, False)]
        x = edit.reshape(x, shape := (*shape, 1))
    x = padded(edit, x, shape, [(0, 0), (0, 0), *((w.before, w.overhang) for w in windows)])
    kernel, strides, gaps = zip(*((w.kernel, w.stride, w.dilation) for w in windows), strict=True)
    dilations = gaps if max(gaps) > 1 else None
    return edit.op("AveragePool", x, kernel_shape=kernel, strides=strides, dilations=dilations)


def _average_pool(edit: Editor, node: Node) -> str:
    """torch-mlir counts the extra reach of `ceil_mode`, and takes only even padding."""
    options, x, shape = attributes(node), node.input[0], edit.shape(node.input[0])
    windows = windows_of(node, shape[2:])
    if len(windows) == 2 and all(
        w.overhang <= w.after == w.before < w.kernel and w.dilation == 1 and not w.ceil_mode
        for w in windows
    ):
        return edit.op("AveragePool", x, **options | explicit_pads(windows))
    divisors = [w.divisors(bool(options.get("count_include_pad"))) for w in windows]
    factors = math.prod(w.kernel for w in windows) / reduce(np.multiply.outer, divisors)
    means = _means(edit, x, shape, windows)
    if (factors != 1).any():
        means = edit.op(
            "Mul", means, edit.like(x, factors if len(windows) > 1 else factors[:, None])
        )
    return edit.reshape(means, edit.shape(node.output[0]))


def _max_pool(edit: Editor, node: Node) -> str:
    """A dilated pool is the maximum of its taps, one axis at a time."""
    x = node.input[0]
    windows = windows_of(node, edit.shape(x)[2:])
    if any(node.output[1:]):
        raise ModelError(
            "the indices of a MaxPool are not supported; export the model without them", node.name
        )
    if all(w.dilation == 1 for w in windows):
        return edit.op("MaxPool", x, **attributes(node) | explicit_pads(windows))
    for axis, window in enumerate(windows, 2):
        places = window.places()
        # A tap in the padding reads its window's first element instead.
        inside = (places >= 0) & (places < window.size)
        first = np.take_along_axis(places, inside.argmax(axis=1)[:, None], 1)
        taps = np.where(inside, places, first).T
        x = edit.op("Max", *(edit.op("Gather", x, tap.copy(), axis=axis) for tap in taps))
    return x


def _lp_pool(edit: Editor, node: Node) -> str:
    x, shape = edit.widened(node.input[0]), edit.shape(node.input[0])
    power, windows = attributes(node).get("p", 2), windows_of(node, shape[2:])
    powers = edit.op("Pow", edit.op("Abs", x), edit.like(x, power))
    means = edit.reshape(_means(edit, powers, shape, windows), edit.shape(node.output[0]))
    sums = edit.op("Mul", means, edit.like(x, math.prod(w.kernel for w in windows)))
    return edit.cast(edit.op("Pow", sums, edit.like(x, 1 / power)), edit.element(node.input[0]))


def _local_response(edit: Editor, node: Node) -> str:
    options, x = attributes(node), edit.widened(node.input[0])
    shape, size = edit.shape(node.input[0]), options["size"]
    amounts = [(0, 0), ((size - 1) // 2, size // 2), *[(0, 0)] * (len(shape) - 2)]
    squares = padded(edit, edit.op("Mul", x, x), shape, amounts)
    terms = [edit.slice(squares, 1, start, start + shape[1]) for start in range(size)]
    total = reduce(lambda total, term: edit.op("Add", total, term), terms)
    scaled = edit.op("Mul", total, edit.like(x, options.get("alpha", 1e-4) / size))
    base = edit.op("Add", scaled, edit.like(x, options.get("bias", 1)))
    factor = edit.op("Pow", base, edit.like(x, -options.get("beta", 0.75)))
    return edit.cast(edit.op("Mul", x, factor), edit.element(node.input[0]))


RULES: dict[str, Rule] = {
    "AveragePool": _average_pool,
    "MaxPool": _max_pool,
    "LpPool": _lp_pool,
    "LRN": _local_response,
}
