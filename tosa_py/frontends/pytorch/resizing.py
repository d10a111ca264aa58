"""Upsampling as `tosa.resize` where that reads the same places, or else as PyTorch spells it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._decomp import get_decompositions

from tosa_py.frontends.aten.converting import RESIZE
from tosa_py.frontends.resizing import linear_sampling, nearest_sampling, resizes
from tosa_py.passes.simplify.sampling import Sampling

aten = torch.ops.aten

_LINEAR = (aten.upsample_linear1d, aten.upsample_bilinear2d, aten.upsample_trilinear3d)
_NEAREST = (aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d)
_CENTRED = (
    *(aten._upsample_nearest_exact1d, aten._upsample_nearest_exact2d),
    aten._upsample_nearest_exact3d,
)
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def _of_constant(x: Tensor, numbers: list[int], shape: list[int]) -> Tensor:
    """What the op computes, for when its input is known."""
    is_linear, first, *axes = numbers
    for axis, (up, down, offset, _) in enumerate(np.reshape(axes, (-1, 4)).tolist(), first):
        sampling, x = Sampling(x.shape[axis], shape[axis], up, down, offset), x.movedim(axis, -1)
        places = torch.from_numpy(sampling.places() if is_linear else sampling.nearest())
        low, high = x[..., places.long()], x[..., places.ceil().long()]
        x = (low.lerp(high, places.frac().float()) if is_linear else low).movedim(-1, axis)
    return x.contiguous()


# An op that carries a resize through torch-mlir.
_LIBRARY = torch.library.Library("tosa_py", "FRAGMENT")
_LIBRARY.define(f"{RESIZE}(Tensor x, int[] numbers, int[] shape) -> Tensor")
_LIBRARY.impl(RESIZE, lambda x, numbers, shape: x.new_empty(shape), "Meta")
_LIBRARY.impl(RESIZE, _of_constant, "CPU")


def _sampling(
    op: Any, before: int, after: int, scale: float | None, aligns_corners: bool = False
) -> Sampling | None:
    steps, stride = np.arange(after), before / after if scale is None else 1 / scale
    if aligns_corners:
        return linear_sampling(before, steps * (before - 1) / max(after - 1, 1))
    if op in _LINEAR:
        return linear_sampling(before, (steps + 0.5) * stride - 0.5)
    shifted = steps + 0.5 * (op in _CENTRED)
    indices = np.minimum((shifted.astype(np.float32) * np.float32(stride)).astype(int), before - 1)
    return nearest_sampling(before, shifted * stride - 0.5, indices)


def _ignored_ratios(op: Any, x: Tensor, sizes: list[int]) -> list[int]:
    """PyTorch's kernels ignore the scale of an axis that grows by one of these."""
    if op == aten.upsample_nearest2d:
        has_channels_last = x.is_contiguous(memory_format=torch.channels_last) and x.shape[1] > 3
        return [1, 2] if has_channels_last or sum(sizes) <= 128 else []
    return [1] if op in _LINEAR else []


def _resized(op: Any, x: Tensor, sizes: list[int] | None, *options: Any) -> Tensor:
    *others, scales = options
    if scales is not None:
        sizes = [int(n * scale) for n, scale in zip(x.shape[2:], scales, strict=True)]
    assert sizes is not None
    ignored = _ignored_ratios(op, x, sizes)
    given = zip(x.shape[2:], sizes, scales or [None] * len(sizes), strict=True)
    axes = [(n, m, None if m / n in ignored else scale) for n, m, scale in given]
    changed = {at: each for at, each in enumerate(axes, 2) if each[1:] != (each[0], None)}
    found = {at: each for at, axis in changed.items() if (each := _sampling(op, *axis, *others))}
    has_type = x.dtype in _FLOATS or (x.dtype == torch.uint8 and op not in _LINEAR)
    if not has_type or not found or len(found) < len(changed) or not x.numel():
        spelled = get_decompositions([op.default])[op.default]
        return spelled(x, sizes, *others, *(scale for *_, scale in axes))
    result = x.float() if op in _LINEAR else x
    for numbers, shape in resizes(tuple(x.shape), found, op in _LINEAR):
        result = getattr(torch.ops.tosa_py, RESIZE)(result, numbers, shape)
    return result.to(x.dtype)


def resizing_ops() -> dict[Any, Callable[..., Any]]:
    ops = (*_LINEAR, *_NEAREST, *_CENTRED)
    theirs = get_decompositions([*ops, aten.upsample_bicubic2d])
    return {**theirs, **{op.vec: partial(_resized, op) for op in ops}}
