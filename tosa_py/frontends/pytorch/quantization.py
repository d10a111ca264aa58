"""Qs and DQs with more than one scale, as arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # defines the quantized ops
from torch import Tensor


def _along(numbers: Tensor, axis: int, rank: int, dtype: torch.dtype) -> Tensor:
    return numbers.to(dtype).reshape([-1 if each == axis % rank else 1 for each in range(rank)])


def _quantize_per_channel(
    x: Tensor, scales: Tensor, zero_points: Tensor, axis: int, low: int, high: int, dtype: Any
) -> Tensor:
    steps = (x * _along(1 / scales, axis, x.dim(), x.dtype)).round()
    return (steps + _along(zero_points, axis, x.dim(), x.dtype)).clamp(low, high).to(dtype)


def _fake_quantize_per_channel(
    x: Tensor, scales: Tensor, zero_points: Tensor, *options: int
) -> Tensor:
    axis, low, high = options
    steps = _quantize_per_channel(x, scales, zero_points, axis, low, high, x.dtype)
    steps = steps - _along(zero_points, axis, x.dim(), x.dtype)
    return steps * _along(scales, axis, x.dim(), x.dtype)


def _dequantize_per_channel(
    x: Tensor, scales: Tensor, zero_points: Tensor | None, axis: int, *_: Any, out_dtype: Any = None
) -> Tensor:
    if zero_points is not None:
        x = x.to(torch.int32) - _along(zero_points, axis, x.dim(), torch.int32)
    real = x.to(torch.float32) * _along(scales, axis, x.dim(), torch.float32)
    return real.to(out_dtype or torch.float32)


def _dequantize_per_group(x: Tensor, scales: Tensor, zero_points: Any, *options: Any) -> Tensor:
    """Each run of elements in a row has its own scale, as is usual for weights of 4 bits."""
    groups = x.reshape(scales.numel(), -1)
    real = _dequantize_per_channel(groups, scales, zero_points, 0, out_dtype=options[-1])
    return real.reshape(x.shape)


def _dequantize_per_block(
    x: Tensor, block: list[int], scales: Tensor, zero_points: Any, *options: Any
) -> Any:
    """The options are the input's type, its bounds, and the result's type unless that is f32."""
    if any(size > 1 for size in block[:-1]):
        return NotImplemented
    return _dequantize_per_group(x, scales, zero_points, options[3] if options[3:] else None)


def quantization_ops() -> dict[Any, Callable[..., Any]]:
    ops = torch.ops.quantized_decomposed
    table: dict[Any, Callable[..., Any]] = {
        torch.ops.aten.fake_quantize_per_channel_affine.default: _fake_quantize_per_channel,
        ops.quantize_per_channel.default: _quantize_per_channel,
        ops.dequantize_per_channel.default: _dequantize_per_channel,
        ops.dequantize_per_channel_group.default: _dequantize_per_group,
    }
    # It exists once the user has imported torchao.
    if hasattr(torch.ops.torchao, "dequantize_affine"):
        table[torch.ops.torchao.dequantize_affine.default] = _dequantize_per_block
    return table
