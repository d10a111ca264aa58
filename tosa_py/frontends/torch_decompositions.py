"""How to spell the PyTorch ops that torch-mlir cannot lower to TOSA with those that it can."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # defines the quantized ops
from torch import Tensor
from torch._decomp import get_decompositions

aten = torch.ops.aten
_Table = dict[Any, Callable[..., Any]]

# For these, PyTorch's own decomposition serves.
_FROM_PYTORCH = [
    *(aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d),
    *(aten._upsample_nearest_exact1d, aten._upsample_nearest_exact2d),
    *(aten._upsample_nearest_exact3d, aten.upsample_linear1d, aten.upsample_bilinear2d),
    *(aten.upsample_trilinear3d, aten.upsample_bicubic2d),
]


def _dequantize_per_channel(
    weight: Tensor, scales: Tensor, zero_points: Tensor | None, axis: int, *_: Any, **__: Any
) -> Tensor:
    shape = [-1 if each == axis % weight.dim() else 1 for each in range(weight.dim())]
    if zero_points is not None:
        weight = weight.to(torch.int32) - zero_points.to(torch.int32).reshape(shape)
    return weight.to(torch.float32) * scales.to(torch.float32).reshape(shape)


_OURS: _Table = {
    torch.ops.quantized_decomposed.dequantize_per_channel.default: _dequantize_per_channel,
}


def decompositions() -> _Table:
    theirs = import_module("torch_mlir.extras.fx_decomp_util").get_decomposition_table()
    return {**theirs, **get_decompositions(_FROM_PYTORCH), **_OURS}
