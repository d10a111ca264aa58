"""Resize as a weighted sum of gathers, in which `--tosa-simplify` finds a `tosa.resize`.

torch-mlir's nearest resize reads other elements than ONNX's.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array

# ONNX Runtime takes a place that is this near a half for one.
_TIE = 1e-6
_ROUNDINGS: dict[bytes, Callable[[Array], Array]] = {
    b"round_prefer_floor": lambda places: np.ceil(places - 0.5 - _TIE),
    b"round_prefer_ceil": lambda places: np.floor(places + 0.5 + _TIE),
    b"floor": np.floor,
    b"ceil": np.ceil,
}
#: Stands for the rounding of opset 10, which is down to enlarge and up to shrink.
OLD_ROUNDING = b"simple"


def _places(node: Node, before: int, after: int, scale: np.floating[Any]) -> Array:
    """Where each element of the result lies in the input, computed in the type of `scale`."""
    steps = np.arange(after, dtype=scale.dtype)
    centres = (steps + 0.5) / scale - 0.5
    mode = attributes(node).get("coordinate_transformation_mode", b"half_pixel")
    by_mode = {
        b"half_pixel": centres,
        b"half_pixel_symmetric": centres + before / 2 * (1 - after / (scale * before)),
        b"pytorch_half_pixel": centres * (after > 1),
        b"tf_half_pixel_for_nn": (steps + 0.5) / scale,
        b"asymmetric": steps / scale,
        b"align_corners": steps * (before - 1) / max(after - 1, 1),
    }
    if mode not in by_mode:
        raise ModelError(f"a Resize with {mode.decode()} is not supported", node.name)
    return np.clip(steps if scale == 1 else by_mode[mode], 0, before - 1)


def _neighbours(
    node: Node, before: int, after: int, scale: float, of_integers: bool
) -> list[tuple[Array, Array]]:
    """Along one axis, the indices that each element is mixed from, with their weights.

    Where the last bit of a place decides the result, it is found in f32, as runtimes do.
    """
    options = attributes(node)
    places = _places(node, before, after, np.float32(scale))
    if options.get("mode", b"nearest") == b"nearest" or scale == 1:
        rounding = options.get("nearest_mode", b"round_prefer_floor")
        if rounding == OLD_ROUNDING:
            rounding = b"ceil" if scale < 1 else b"floor"
        return [(_ROUNDINGS[rounding](places.astype(np.float64)), np.ones(after, np.float32))]
    if not of_integers:
        places = _places(node, before, after, np.float64(scale))
        places = np.where(np.abs(places - np.rint(places)) < 5e-6, np.rint(places), places)
    low = np.floor(places)
    return [(low, 1 - (places - low)), (np.minimum(low + 1, before - 1), places - low)]


def _resize(edit: Editor, node: Node) -> str:
    options, x = attributes(node), node.input[0]
    keeps_ratio = options.get("keep_aspect_ratio_policy", b"stretch") != b"stretch"
    if options.get("mode") == b"cubic" or options.get("antialias") or keeps_ratio:
        raise ModelError("only a plain nearest or linear Resize is supported", node.name)
    before, after = edit.shape(x), edit.shape(node.output[0])
    if before == after:
        _places(node, 1, 1, np.float32(1))  # refuses a crop
        return x
    scales = np.divide(after, before)
    if input_of(node, 2) and edit.constant(node.input[2]).size:
        scales[options.get("axes", slice(None))] = edit.constant(node.input[2])
    first, last = np.flatnonzero(scales != 1)[[0, -1]] + [0, 1]
    dtype = edit.dtype(x)
    of_integers = dtype.kind in "iu"
    # Each tap is the index of one neighbour of each element, and that neighbour's weight.
    taps = [(np.zeros((), np.int64), np.ones((), np.float32))]
    for axis in range(first, last):
        neighbours = _neighbours(node, before[axis], after[axis], scales[axis], of_integers)
        taps = [
            (np.add.outer(index * before[axis], near.astype(int)), np.multiply.outer(weight, share))
            for index, weight in taps
            for near, share in neighbours
        ]
    mixes_integers = of_integers and len(taps) > 1
    if mixes_integers and dtype not in (np.int8, np.uint8, np.int32):
        raise ModelError(
            f"ONNX does not say how a linear Resize rounds {dtype}; cast it to float", node.name
        )
    if mixes_integers:
        x, dtype = edit.cast(x, TensorProto.FLOAT), np.dtype(np.float32)
    # TOSA gathers rows, so the axes that stay go last.
    order = [*range(first, last), *range(first), *range(last, len(before))]
    rows = edit.reshape(edit.op("Transpose", x, perm=order), [math.prod(before[first:last]), -1])
    terms = []
    for index, weight in taps:
        term = edit.reshape(edit.op("Gather", rows, index.ravel()), [after[at] for at in order])
        term = edit.op("Transpose", term, perm=np.argsort(order).tolist())
        shares = weight.reshape(*weight.shape, *[1] * (len(before) - last))
        terms.append(term if len(taps) == 1 else edit.op("Mul", term, shares.astype(dtype)))
    total = reduce(lambda total, term: edit.op("Add", total, term), terms)
    return edit.cast(total, edit.element(node.input[0])) if mixes_integers else total


RULES: dict[str, Rule] = {"Resize": _resize}
