"""How to spell the PyTorch ops that torch-mlir cannot lower to TOSA with those that it can."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch.nn import functional

from tosa_py.frontends.pytorch.quantization import quantization_ops
from tosa_py.frontends.pytorch.resizing import resizing_ops
from tosa_py.frontends.windows import MOST_GROUPS

aten = torch.ops.aten
_Table = dict[Any, Callable[..., Any]]

# For these, PyTorch's own decomposition serves.
_FROM_PYTORCH = [aten.addmv, aten.all.dims]


def _equal_windows(x: Tensor, sizes: list[int]) -> list[int] | None:
    """The kernel, if an adaptive pool is a plain one over an image."""
    pairs = list(zip(x.shape[-len(sizes) :], sizes, strict=True))
    is_plain = len(sizes) == 2 and all(before % after == 0 for before, after in pairs)
    return [before // after for before, after in pairs] if is_plain else None


def _windows(x: Tensor, axis: int, count: int) -> list[Tensor]:
    size = x.shape[axis]
    spans = [(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
    return [x.narrow(axis, low, high - low) for low, high in spans]


def _by_axes(reduction: Any, x: Tensor, sizes: list[int]) -> Tensor:
    for axis, count in enumerate(sizes, -len(sizes)):
        x = torch.cat([reduction(each, axis, True) for each in _windows(x, axis, count)], axis)
    return x


def _adaptive_average_pool(x: Tensor, sizes: list[int]) -> Tensor:
    kernel = _equal_windows(x, sizes)
    return functional.avg_pool2d(x, kernel) if kernel else _by_axes(torch.mean, x, sizes)


def _adaptive_max_pool(x: Tensor, sizes: list[int]) -> Any:
    if kernel := _equal_windows(x, sizes):
        return aten.max_pool2d_with_indices(x, kernel)
    values, image = _by_axes(torch.amax, x, sizes), x.shape[-len(sizes) :]
    places = torch.arange(image.numel()).reshape(image).expand(x.shape)
    # The last axis goes first, so that the first of equal elements wins.
    for axis in range(-1, -1 - len(sizes), -1):
        best = [each.max(axis, True) for each in _windows(x, axis, sizes[axis])]
        pairs = zip(_windows(places, axis, sizes[axis]), best, strict=True)
        places = torch.cat([each.gather(axis, at) for each, (_, at) in pairs], axis)
        x = torch.cat([each for each, _ in best], axis)
    return values, places


def _per_axis(values: list[int], count: int) -> list[int]:
    return list(values) * count if len(values) == 1 else list(values)


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Any:
    """One with many groups becomes two, each with half of them."""
    *others, is_transposed, extra, groups = options
    is_native = groups == 1 if x.dim() == 5 else groups <= MOST_GROUPS or weight.shape[1] == 1
    if is_transposed or is_native:
        return _transposed_convolution(x, weight, bias, *options)
    halves = [groups // 2, groups - groups // 2]
    inputs, outputs = ([n * size // groups for n in halves] for size in (x.shape[1], len(weight)))
    biases = [None, None] if bias is None else bias.split(outputs)
    parts = zip(x.split(inputs, 1), weight.split(outputs), biases, halves, strict=True)
    return torch.cat([aten.convolution(*each, *others, False, extra, n) for *each, n in parts], 1)


def _transposed_convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Any:
    """With groups, dilation or depth: zeros go between the elements, and the kernel is mirrored."""
    *geometry, is_transposed, extra, groups = options
    if not is_transposed or (groups == 1 and set(geometry[2]) == {1} and x.dim() < 5):
        return NotImplemented
    rank = x.dim() - 2
    stride, padding, dilation, extra = (_per_axis(each, rank) for each in (*geometry, extra))
    for index, axis in enumerate(range(-rank, 0)):
        reach = dilation[index] * (weight.shape[axis] - 1) - padding[index]
        behind = [0, 0] * (-1 - axis)
        x = functional.pad(x.unsqueeze(axis), [*behind, 0, stride[index] - 1])
        x = x.flatten(axis - 1, axis)
        x = functional.pad(x, [*behind, reach, reach + extra[index] - stride[index] + 1])
    weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    ones, zeros = [1] * rank, [0] * rank
    mirrored = weight.flip(list(range(-rank, 0)))
    return aten.convolution(x, mirrored, bias, ones, zeros, dilation, False, zeros, groups)


def _strided_slice(
    x: Tensor, axis: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    """As a gather, which `--tosa-simplify` turns into a reshape and a slice."""
    if step == 1:
        return NotImplemented
    return x.index_select(axis, torch.arange(*slice(start, end, step).indices(x.shape[axis])))


def _roll(x: Tensor, shifts: list[int], axes: Any = ()) -> Tensor:
    if not axes:
        return _roll(x.flatten(), shifts, [0]).reshape(x.shape)
    for shift, axis in zip(shifts, axes, strict=True):
        if moved := shift % x.shape[axis]:
            x = torch.cat(x.split([x.shape[axis] - moved, moved], axis)[::-1], axis)
    return x.clone()


def _assigned_slice(
    x: Tensor, part: Tensor, axis: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    """`x[start:end] = part` as a concat. torch-mlir makes a scatter, which few devices run."""
    axis, part = axis % x.dim(), part.to(x.dtype)
    before, count = slice(start, end).indices(x.shape[axis])[0], part.shape[axis]
    if step > 1 and count > 1:
        part = _interleaved(part, x.narrow(axis, before, x.shape[axis] - before), axis, step)
    size = part.shape[axis]
    head, tail = (
        x.narrow(axis, 0, before),
        x.narrow(axis, before + size, x.shape[axis] - before - size),
    )
    return torch.cat([each for each in (head, part, tail) if each.numel()], axis)


def _interleaved(part: Tensor, x: Tensor, axis: int, step: int) -> Tensor:
    """The first `step` elements of `x` for each of `part`, which replaces the first of them."""
    size = part.shape[axis] * step
    missing = max(size - x.shape[axis], 0)
    x = functional.pad(x, [0, 0] * (x.dim() - 1 - axis) + [0, missing]).narrow(axis, 0, size)
    others = x.unflatten(axis, (-1, step)).narrow(axis + 1, 1, step - 1)
    rows = torch.cat([part.unsqueeze(axis + 1), others], axis + 1)
    return rows.flatten(axis, axis + 1).narrow(axis, 0, size - missing)


def _assigned_view(view: Any, x: Tensor, part: Tensor, *options: Any) -> Tensor:
    """`view(x).copy_(part)`, as a store through the indices that the view reads."""
    places = view(torch.arange(x.numel()).reshape(x.shape), *options)
    return x.flatten().index_put([places], part.to(x.dtype)).reshape(x.shape)


def _softmax(x: Tensor, axis: int, *options: Any) -> Any:
    """torch-mlir never returns from one of a tensor that has no axes."""
    return NotImplemented if x.dim() else aten._softmax(x.reshape(1), 0, *options).reshape([])


def _stable_sort(x: Tensor, stable: bool, dim: int = -1, descending: bool = False) -> Any:
    """torch-mlir knows only the plain sort, which is stable too."""
    return aten.sort.default(x, dim, descending)


_OURS: _Table = {
    aten._adaptive_avg_pool2d.default: _adaptive_average_pool,
    aten._adaptive_avg_pool3d.default: _adaptive_average_pool,
    aten.adaptive_max_pool2d.default: _adaptive_max_pool,
    aten.adaptive_max_pool3d.default: _adaptive_max_pool,
    aten.diagonal_scatter.default: partial(_assigned_view, aten.diagonal),
    aten.as_strided_scatter.default: partial(_assigned_view, aten.as_strided),
    aten._softmax.default: _softmax,
    aten.sort.stable: _stable_sort,
    aten.slice.Tensor: _strided_slice,
    aten.roll.default: _roll,
    aten.slice_scatter.default: _assigned_slice,
    aten.convolution.default: _convolution,
}


@cache
def _general() -> _Table:
    theirs = import_module("torch_mlir.extras.fx_decomp_util").get_decomposition_table()
    core = torch.export.default_decompositions()
    composites = {op: core[op] for op in (aten.isclose.default, aten.linalg_norm.default)}
    return {**theirs, **get_decompositions(_FROM_PYTORCH), **composites, **resizing_ops(), **_OURS}


def decompositions() -> _Table:
    return _general() | quantization_ops()
