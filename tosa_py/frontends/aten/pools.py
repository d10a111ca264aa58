"""The pools that TOSA has no op for, and those that torch-mlir cannot fit to TOSA's."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from tosa_py.frontends.aten.division import rounded_division
from tosa_py.frontends.aten.dtypes import F32, F64, I8, I16, I32, is_float, is_half, limits
from tosa_py.frontends.aten.sites import Rule, Site
from tosa_py.frontends.aten.tensors import Tensor
from tosa_py.frontends.windows import Window


def _windows(x: Tensor, rank: int, ceil_mode: bool, *options: list[int]) -> list[Window]:
    kernel, stride, padding, dilation = (
        each * rank if len(each) == 1 else each for each in options
    )
    # From ONNX, the padding behind the axes may follow that before them.
    pads = padding[:rank], padding[-rank:]
    axes = zip(x.shape[-rank:], kernel, stride or kernel, dilation, *pads, strict=True)
    return [Window._make([*each, ceil_mode]) for each in axes]


def _reach(window: Window) -> int:
    """How far the last window ends behind the input. Negative if it leaves elements out."""
    return int(window.places().max()) + 1 - window.size


def _taps(x: Tensor, axis: int, window: Window, fill: float) -> Iterator[Tensor]:
    """For each place in a window, the elements that all windows have there."""
    count, stride, axis = window.positions, window.stride, axis % x.ndim
    x = x.pad_axis(axis, window.before, _reach(window) + stride - 1, fill)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    for start in range(0, window.kernel * window.dilation, window.dilation):
        rows = x.narrow(axis, start, count * stride)
        rows = rows.reshape([math.prod(before), count, stride, math.prod(after)])
        yield rows.narrow(2, 0, 1).reshape([*before, count, *after])


def _max_pool(
    rank: int,
    site: Site,
    x: Tensor,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
) -> Tensor | None:
    windows = _windows(x, rank, ceil_mode, kernel, stride, padding, dilation)
    is_native = x.dtype in (I8, I16) or (is_float(x.dtype) and x.dtype != F64)
    if is_native and rank < 3 and all(each.dilation == 1 for each in windows):
        return None
    keys = x.ordered().widened()
    least = limits(keys.dtype)[0]
    for axis, window in enumerate(windows, -rank):
        keys = reduce(lambda a, b: a.apply("maximum", b), _taps(keys, axis, window, least))
    return keys.unordered(x.dtype)


def _max_pool_with_indices(rank: int, site: Site, x: Tensor, *options: Any) -> list[Tensor]:
    """The last axis goes first, so that the first of equal elements wins."""
    *geometry, ceil_mode = options
    keys, image = x.ordered().widened(), x.shape[-rank:]
    places = site.tensor(np.arange(math.prod(image)).reshape(image), I32).with_rank(x.ndim)
    for axis, window in reversed(list(enumerate(_windows(x, rank, ceil_mode, *geometry), -rank))):
        taps = _taps(keys, axis, window, limits(keys.dtype)[0]), _taps(places, axis, window, -1)
        (keys, places), *others = zip(*taps, strict=True)
        for key, place in others:
            wins = (key > keys) | ~key.equals(key) | (places < 0)
            keys, places = wins.where(key, keys), wins.where(place, places)
    return [keys.unordered(x.dtype), places]


def _image_average(x: Tensor, windows: list[Window], counts_padding: bool) -> Tensor:
    """TOSA's pool does not count its own padding, and its last window must end at the border."""
    counted = [(w.before, w.after) if counts_padding else (0, 0) for w in windows]
    amounts = [(low, min(high, _reach(w))) for w, (low, high) in zip(windows, counted, strict=True)]
    x = x.pad(amounts).with_rank(4).transpose([0, 2, 3, 1])
    pairs = zip(windows, amounts, strict=True)
    own = [each for w, (low, high) in pairs for each in (w.before - low, _reach(w) - high)]
    zero = x.like(np.zeros(1)).value
    return x.op(
        "avg_pool2d",
        [x.value, zero, zero],
        [x.shape[0], *(w.positions for w in windows), x.shape[3]],
        kernel=[w.kernel for w in windows],
        stride=[w.stride for w in windows],
        pad=own,
        acc_type="f32",
    ).transpose([0, 3, 1, 2])


def _average_pool(
    rank: int,
    site: Site,
    x: Tensor,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None = None,
) -> Tensor:
    stride, dilation = stride[:rank], stride[rank:] or [1]  # as torch-mlir hands on ONNX's
    windows = _windows(x, rank, ceil_mode, kernel, stride, padding, dilation)
    counts = reduce(np.multiply.outer, (each.divisors(counts_padding) for each in windows))
    if x.dtype != F64 and is_float(x.dtype) and rank == 2 and set(dilation) == {1}:
        if divisor is None:
            return _image_average(x, windows, counts_padding)
        return _image_average(x.to(F32), windows, counts_padding) * (counts / divisor)
    total = x.to(F32) if is_half(x.dtype) else x.widened()
    for axis, window in enumerate(windows, -rank):
        total = reduce(operator.add, _taps(total, axis, window, 0))
    divisors = counts if divisor is None else divisor
    if is_float(x.dtype):
        return total * (1 / divisors)
    return rounded_division(total, total.like(divisors), "trunc")


OFF_F32: dict[str, Rule] = {"aten.avg_pool1d": partial(_average_pool, 1)}
ALWAYS: dict[str, Rule] = {
    **{f"aten.max_pool{rank}d": partial(_max_pool, rank) for rank in (1, 2, 3)},
    **{f"aten.max_pool{n}d_with_indices": partial(_max_pool_with_indices, n) for n in (1, 2, 3)},
    **{f"aten.avg_pool{rank}d": partial(_average_pool, rank) for rank in (2, 3)},
}
