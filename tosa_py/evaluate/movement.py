"""Constants, shapes, and ops that only move elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from tosa_py.evaluate.numbers import Kernel
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array, constant_array, constant_shape, distinct
from tosa_py.ir.handles import Op
from tosa_py.ir.types import static_shape_of


def _constant(op: Op) -> Any:
    if 0 in (shape := static_shape_of(op.result) or ()):
        return np.zeros(shape)
    array = constant_array(op.result)
    if array is None and (array := getattr(op.attributes.get("value"), "value", None)) is None:
        raise ValueError("it has no data")
    return array


def _slice(op: Op, x: Array, starts: Array, sizes: Array) -> Any:
    window = []
    for dim, start, size in zip(x.shape, starts.tolist(), sizes.tolist(), strict=True):
        end = dim if size == -1 else start + size
        if not 0 <= start <= end <= dim:
            raise ValueError("the slice leaves its input")
        window.append(slice(start, end))
    return x[tuple(window)]


def _tile(op: Op, x: Array, multiples: Array) -> Any:
    once = distinct(x)
    repeats = np.where(np.array(once.shape) == 1, 1, multiples)
    return np.broadcast_to(np.tile(once, repeats.tolist()), multiples * x.shape)


def _pad(op: Op, x: Array, amounts: Array, fill: Array) -> Any:
    return np.pad(x, amounts.reshape(-1, 2), constant_values=fill.reshape(()))


def _rows(values: Array, indices: Array) -> tuple[Array, Array]:
    if indices.size and not 0 <= indices.min() <= indices.max() < values.shape[1]:
        raise ValueError("an index is out of range")
    return np.arange(len(values))[:, None], indices


def _scatter(op: Op, values: Array, indices: Array, updates: Array) -> Any:
    result = values.copy()
    result[_rows(values, indices)] = updates
    return result


KERNELS: dict[str, Kernel] = {
    "tosa.const": _constant,
    "arith.constant": _constant,
    "tosa.const_shape": lambda op: constant_shape(op.result),
    "tensor.empty": lambda op: np.broadcast_to(0, static_shape_of(op.result) or ()),
    "tensor.cast": lambda op, x: x,
    "tosa.identity": lambda op, x: x,
    "tosa.reshape": lambda op, x, shape: x.reshape(shape.tolist()),
    "tosa.transpose": lambda op, x: x.transpose(ints_attr(op, "perms")),
    "tosa.reverse": lambda op, x: np.flip(x, scalar_attr(op, "axis")),
    "tosa.concat": lambda op, *parts: np.concatenate(parts, scalar_attr(op, "axis")),
    "tosa.gather": lambda op, values, indices: values[_rows(values, indices)],
    "tosa.scatter": _scatter,
    "tosa.slice": _slice,
    "tosa.tile": _tile,
    "tosa.pad": _pad,
}
