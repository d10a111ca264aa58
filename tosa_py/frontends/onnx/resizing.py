"""Resize as `tosa.resize`, or else as a weighted sum of gathers along each axis.

torch-mlir's nearest resize reads other elements than ONNX's.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from tosa_py.frontends.aten.converting import RESIZE, TAKE_ROWS
from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, input_of
from tosa_py.frontends.resizing import linear_sampling, nearest_sampling, resizes
from tosa_py.frontends.source import ModelError
from tosa_py.ir.constants import Array
from tosa_py.ir.types import Shape
from tosa_py.passes.simplify.sampling import Sampling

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
_CROP = b"tf_crop_and_resize"
# Each tap is a gather. Shrinking by 16 with a cubic that antialiases takes this many.
_MOST_TAPS = 66


class _Axis(NamedTuple):
    before: int
    after: int
    scale: float
    #: The part of the input that a crop reads, where 0 is the first element and 1 the last.
    start: float
    end: float


class _Tap(NamedTuple):
    """For each element along an axis of the result, one neighbour in the input."""

    indices: Array
    weights: Array


def _axes(edit: Editor, node: Node) -> dict[int, _Axis]:
    """Those along which the result differs from the input."""
    options, before, after = attributes(node), edit.shape(node.input[0]), edit.shape(node.output[0])
    named = options.get("axes", slice(None))
    scales, region = np.divide(after, before), np.tile([[0.0], [1.0]], len(before))
    policy = options.get("keep_aspect_ratio_policy", b"stretch")
    if input_of(node, 2) and edit.constant(node.input[2]).size:
        scales[named] = edit.constant(node.input[2])
    elif policy != b"stretch":
        ratios = edit.constant(node.input[3]) / np.array(before)[named]
        scales[named] = ratios.min() if policy == b"not_larger" else ratios.max()
    if options.get("coordinate_transformation_mode") == _CROP and input_of(node, 1):
        region[:, named] = edit.constant(node.input[1]).reshape(2, -1)
    found = enumerate(map(_Axis, before, after, scales, *region))
    return {at: axis for at, axis in found if axis[2:] != (1, 0, 1)}


def _places(node: Node, axis: _Axis, dtype: type[np.floating[Any]]) -> Array:
    """Where each element of the result lies in the input, computed in this type."""
    before, after, (scale, start, end) = *axis[:2], map(dtype, axis[2:])
    steps = np.arange(after, dtype=dtype)
    centres, last = (steps + 0.5) / scale - 0.5, before - 1
    mode = attributes(node).get("coordinate_transformation_mode", b"half_pixel")
    by_mode = {
        b"half_pixel": centres,
        b"half_pixel_symmetric": centres + before / 2 * (1 - after / (scale * before)),
        b"pytorch_half_pixel": centres * (after > 1),
        b"tf_half_pixel_for_nn": (steps + 0.5) / scale,
        b"asymmetric": steps / scale,
        b"align_corners": steps * last / max(after - 1, 1),
        _CROP: start * last + steps * (end - start) * last / (after - 1)
        if after > 1
        else steps + (start + end) / 2 * last,
    }
    if mode not in by_mode:
        raise ModelError(f"a Resize with {mode.decode()} is not supported", node.name)
    return by_mode[mode]


def _nearest(node: Node, axis: _Axis) -> Array:
    """The last bit of a place may decide the result, so it is found in f32, as runtimes do."""
    rounding = attributes(node).get("nearest_mode", b"round_prefer_floor")
    if rounding == OLD_ROUNDING:
        rounding = b"ceil" if axis.scale < 1 else b"floor"
    places = np.clip(_places(node, axis, np.float32), 0, axis.before - 1)
    return _ROUNDINGS[rounding](places.astype(np.float64)).astype(np.int32)


def _is_plain_linear(node: Node, axis: _Axis) -> bool:
    options = attributes(node)
    return options["mode"] == b"linear" and not (options.get("antialias") and axis.scale < 1)


def _linear_taps(node: Node, axis: _Axis, of_integers: bool) -> list[_Tap]:
    places = _places(node, axis, np.float32 if of_integers else np.float64)
    if not of_integers:
        places = np.where(np.abs(places - np.rint(places)) < 5e-6, np.rint(places), places)
    places = np.clip(places, 0, axis.before - 1)
    low = np.floor(places)
    return [_Tap(low, 1 - (places - low)), _Tap(np.minimum(low + 1, axis.before - 1), places - low)]


def _filter_taps(node: Node, axis: _Axis) -> list[_Tap]:
    """For a cubic, and for a filter that antialiasing stretches."""
    options, places = attributes(node), _places(node, axis, np.float64)
    is_cubic, a = options["mode"] == b"cubic", options.get("cubic_coeff_a", -0.75)
    aligns_corners = options.get("coordinate_transformation_mode") == b"align_corners"
    if aligns_corners and not math.isclose(axis.before * axis.scale, axis.after, rel_tol=1e-6):
        raise ModelError(
            "ONNX and its runtimes disagree on align_corners with a scale that gives no whole "
            "size; give the Resize sizes in place of scales",
            node.name,
        )
    stretch = max(1 / axis.scale, 1) if options.get("antialias") else 1
    reach = math.ceil((1 + is_cubic) * stretch)
    if 2 * reach > _MOST_TAPS:
        raise ModelError(
            f"this Resize mixes {2 * reach} elements along an axis, and at most {_MOST_TAPS} are "
            "supported; shrink in several steps, or without antialias",
            node.name,
        )
    indices = np.floor(places) + np.arange(1 - reach, reach + 1)[:, None]
    gaps = np.abs(indices - places) / stretch
    weights = np.maximum(1 - gaps, 0)
    if is_cubic:
        near, far = np.polyval([a + 2, -a - 3, 0, 1], gaps), a * np.polyval([1, -5, 8, -4], gaps)
        weights = np.select([gaps <= 1, gaps < 2], [near, far])
    inside = np.clip(indices, 0, axis.before - 1)
    if options.get("exclude_outside"):
        weights = weights * (inside == indices)
    totals = weights.sum(axis=0)
    return list(map(_Tap, inside, weights / np.where(totals, totals, 1)))


def _sampling(node: Node, axis: _Axis, dtype: np.dtype[Any]) -> Sampling | None:
    places = _places(node, axis, np.float64)
    if attributes(node).get("mode", b"nearest") == b"nearest":
        is_resized = dtype.itemsize <= (2 if dtype.kind in "iu" else 4) and dtype.kind != "b"
        return nearest_sampling(axis.before, places, _nearest(node, axis)) if is_resized else None
    if not _is_plain_linear(node, axis) or dtype in (np.float64, np.int32):
        return None
    found = linear_sampling(axis.before, places)
    # An integer is truncated, so its sum must be exact in any order.
    return found if dtype.kind not in "iu" or (found and 256 % found.up == 0) else None


class _Value(NamedTuple):
    name: str
    shape: Shape
    element: int


def _taken(edit: Editor, x: _Value, axis: int, indices: Array) -> _Value:
    """TOSA gathers rows, so the axis goes first."""
    order = [axis, *(each for each in range(len(x.shape)) if each != axis)]
    shape = (*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    inputs = edit.op("Transpose", x.name, perm=order), indices.astype(np.int32)
    rows = edit.own_op(TAKE_ROWS, inputs, [shape[each] for each in order], x.element)
    return _Value(edit.op("Transpose", rows, perm=np.argsort(order).tolist()), shape, x.element)


def _mixed(edit: Editor, x: _Value, taps: Mapping[int, list[_Tap]]) -> _Value:
    """The sum over each choice of one tap along each axis."""
    dtype, terms = np.float64 if x.element == TensorProto.DOUBLE else np.float32, []
    for choice in itertools.product(*taps.values()):
        term, factors = x, []
        for axis, (indices, weights) in zip(taps, choice, strict=True):
            term = _taken(edit, term, axis, indices)
            factors.append(edit.stored(_along(weights, axis, x.shape).astype(dtype)))
        terms.append(reduce(partial(edit.op, "Mul"), [*factors, term.name]))
    return term._replace(name=reduce(partial(edit.op, "Add"), terms))


def _along(numbers: Array, axis: int, shape: Shape) -> Array:
    return numbers.reshape(-1, *[1] * (len(shape) - 1 - axis))


def _by_gathers(edit: Editor, node: Node, x: _Value, axes: Mapping[int, _Axis]) -> _Value:
    if attributes(node).get("mode", b"nearest") == b"nearest":
        for at, axis in axes.items():
            x = _taken(edit, x, at, _nearest(node, axis))
    elif edit.dtype(node.input[0]).kind in "iu" and axes:
        # Runtimes multiply the weights of all axes first, and the last bit counts.
        x = _mixed(edit, x, {at: _linear_taps(node, axis, True) for at, axis in axes.items()})
    else:
        for at, axis in axes.items():
            is_plain = _is_plain_linear(node, axis)
            taps = _linear_taps(node, axis, False) if is_plain else _filter_taps(node, axis)
            x = _mixed(edit, x, {at: taps})
    return x


def _refuse_integers(node: Node, dtype: np.dtype[Any]) -> None:
    options = attributes(node)
    is_plain = options["mode"] == b"linear" and not options.get("antialias")
    if dtype.kind in "iub" and not (is_plain and dtype in (np.int8, np.uint8, np.int32)):
        raise ModelError(
            f"ONNX does not say how a {options['mode'].decode()} Resize rounds {dtype}; cast it "
            "to float",
            node.name,
        )


def _resize(edit: Editor, node: Node) -> str:
    options, axes, source = attributes(node), _axes(edit, node), node.input[0]
    x, dtype = _Value(source, edit.shape(source), edit.element(source)), edit.dtype(source)
    if x.shape == edit.shape(node.output[0]) and all(each[3:] == (0, 1) for each in axes.values()):
        return source
    mixes = options.get("mode", b"nearest") != b"nearest"
    if mixes:
        _refuse_integers(node, dtype)
    if mixes and dtype not in (np.float32, np.float64):
        x = _Value(edit.cast(source, TensorProto.FLOAT), x.shape, TensorProto.FLOAT)
    found = {at: each for at, axis in axes.items() if (each := _sampling(node, axis, dtype))}
    if mixes and dtype.kind in "iu" and (len(found) < len(axes) or len(axes) > 2):
        found = {}
    for numbers, shape in resizes(x.shape, found, mixes):
        inputs = x.name, np.array(numbers, np.int64)
        x = _Value(edit.own_op(RESIZE, inputs, shape, x.element), shape, x.element)
    x = _by_gathers(edit, node, x, {at: axis for at, axis in axes.items() if at not in found})
    result = (
        x.name if x.element == edit.element(source) else edit.cast(x.name, edit.element(source))
    )
    for at, axis in axes.items() if options.get("coordinate_transformation_mode") == _CROP else ():
        places = _along(_places(node, axis, np.float32), at, x.shape)
        if (is_outside := (places < 0) | (places > axis.before - 1)).any():
            fill = edit.like(source, options.get("extrapolation_value", 0))
            result = edit.op("Where", is_outside, fill, result)
    return result


RULES: dict[str, Rule] = {"Resize": _resize}
