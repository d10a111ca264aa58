"""Ops that read an image at places that the model computes."""

from __future__ import annotations

import itertools
import math
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.aten.converting import TAKE_ROWS
from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes
from tosa_py.frontends.source import ModelError

# Past this, an f32 has no fraction, and it still fits an i32.
_FARTHEST = 2.0**24
_CUBIC = -0.75


class _Tap(NamedTuple):
    """One neighbour of each place along an axis."""

    indices: str
    #: None stands for 1.
    weight: str | None
    #: None if every neighbour counts.
    is_inside: str | None


def _neighbours(edit: Editor, place: str, mode: bytes, like: str) -> list[tuple[str, str | None]]:
    """Their indices, which may lie outside the image, and their weights."""
    number = partial(edit.like, like)
    place = edit.op("Clip", place, number(-_FARTHEST), number(_FARTHEST))
    if mode == b"nearest":
        return [(edit.cast(edit.op("Round", place), TensorProto.INT32), None)]
    low = edit.op("Floor", place)
    past, first = edit.op("Sub", place, low), edit.cast(low, TensorProto.INT32)
    short = edit.op("Sub", number(1), past)
    weights = {0: short, 1: past}
    if mode.endswith(b"cubic"):
        weights = {}
        for step, outward, gap, rest in ((0, -1, past, short), (1, 2, short, past)):
            slope = edit.op("Sub", edit.op("Mul", gap, number(_CUBIC + 2)), number(_CUBIC + 3))
            weights[step] = edit.op("Add", _product(edit, slope, gap, gap), number(1))
            weights[outward] = _product(edit, gap, rest, rest, edit.stored(number(_CUBIC)))
    return [(edit.op("Add", first, np.array(step, np.int32)), x) for step, x in weights.items()]


def _product(edit: Editor, *factors: str) -> str:
    return reduce(partial(edit.op, "Mul"), factors)


def _inside(edit: Editor, node: Node, index: str, size: int) -> tuple[str, str | None]:
    """The index in range that stands for this one, and whether it counts."""
    options, whole = attributes(node), partial(np.array, dtype=np.int32)
    padding = options.get("padding_mode", b"zeros")
    if padding == b"reflection":
        # With aligned corners the mirror stands on the last element, and else behind it.
        gap = 1 - options.get("align_corners", 0)
        period = max(2 * (size - 1 + gap), 1)
        index = edit.op("Mod", index, whole(period))
        return edit.op("Min", index, edit.op("Sub", whole(period - gap), index)), None
    clipped = edit.op("Min", edit.op("Max", index, whole(0)), whole(size - 1))
    return clipped, edit.op("Equal", clipped, index) if padding == b"zeros" else None


def _taps(edit: Editor, node: Node, coordinate: str, size: int, like: str) -> list[_Tap]:
    """`coordinate` goes from -1 to 1 across the image."""
    options, number = attributes(node), partial(edit.like, like)
    place = edit.op("Add", coordinate, number(1))
    if options.get("align_corners"):
        place = edit.op("Mul", place, number((size - 1) / 2))
    else:
        place = edit.op("Sub", edit.op("Mul", place, number(size / 2)), number(0.5))
    taps = []
    for index, weight in _neighbours(edit, place, options.get("mode", b"linear"), like):
        index, is_inside = _inside(edit, node, index, size)
        taps.append(_Tap(index, weight, is_inside))
    return taps


def _grid_sample(edit: Editor, node: Node) -> str:
    """Each pixel is a row of channels, and each choice of one tap along each axis a gather."""
    if edit.dtype(node.input[0]).kind in "iub":
        raise ModelError("a GridSample of integers is not supported; cast them to float", node.name)
    (batch, channels, *sizes), shape = edit.shape(node.input[0]), edit.shape(node.output[0])
    x, count, rank = edit.widened(node.input[0]), math.prod(shape) // channels, len(sizes)
    grid = edit.reshape(edit.cast(node.input[1], edit.element(x)), [count, rank])
    rows = edit.reshape(edit.op("Transpose", x, perm=[0, *range(2, rank + 2), 1]), [-1, channels])
    axes = [
        _taps(edit, node, edit.slice(grid, 1, rank - 1 - axis, rank - axis), size, x)
        for axis, size in enumerate(sizes)
    ]
    # Which image each place belongs to, without storing a number for each place.
    images = edit.op(
        "Expand", np.arange(batch, dtype=np.int32)[:, None], np.array([1, count // batch])
    )
    terms = []
    for taps in itertools.product(*axes):
        index = edit.reshape(images, [count, 1])
        for tap, size in zip(taps, sizes, strict=True):
            index = edit.op("Add", edit.op("Mul", index, np.array(size, np.int32)), tap.indices)
        term = edit.own_op(TAKE_ROWS, (rows, index), [count, channels], edit.element(x))
        if weights := [tap.weight for tap in taps if tap.weight]:
            term = _product(edit, *weights, term)
        if conditions := [tap.is_inside for tap in taps if tap.is_inside]:
            term = edit.op(
                "Where", reduce(partial(edit.op, "And"), conditions), term, edit.like(x, 0)
            )
        terms.append(term)
    total = edit.reshape(reduce(partial(edit.op, "Add"), terms), [batch, *shape[2:], channels])
    total = edit.op("Transpose", total, perm=[0, rank + 1, *range(1, rank + 1)])
    return edit.cast(total, edit.element(node.input[0]))


def _affine_grid(edit: Editor, node: Node) -> str:
    """Each column of the matrix scales one axis's coordinates, and the last is added."""
    theta, (batch, *sizes, rank) = edit.widened(node.input[0]), edit.shape(node.output[0])
    columns = [
        edit.reshape(edit.slice(theta, 2, at, at + 1), [batch, *[1] * rank, rank])
        for at in range(rank + 1)
    ]
    total = columns[-1]
    for axis, size in enumerate(sizes):
        end = 1 if attributes(node).get("align_corners") else 1 - 1 / size
        coordinates = np.linspace(-end, end, size).reshape(-1, *[1] * (rank - axis))
        term = edit.op("Mul", columns[rank - 1 - axis], edit.like(theta, coordinates))
        total = edit.op("Add", total, term)
    return edit.cast(total, edit.element(node.input[0]))


RULES: dict[str, Rule] = {"AffineGrid": _affine_grid, "GridSample": _grid_sample}
