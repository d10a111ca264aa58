"""PyTorch's tensors as numpy's arrays, and back. Each is a copy."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from tosa_py.ir.constants import Array


def to_numpy(tensor: Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return to_numpy(tensor.view(torch.int16)).view(ml_dtypes.bfloat16)
    return np.array(tensor.numpy(force=True))


def to_torch(array: Array) -> Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return to_torch(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(np.array(array, order="C"))


def tensors_in(tree: Any) -> list[Tensor]:
    return [each for each in tree_leaves(tree) if isinstance(each, Tensor)]
