"""Ops that measure tensors, compute with the sizes, and shape tensors by them.

Only the interpreter runs these. No pass should fold them as it folds a tensor of constants.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tosa_py.evaluate.numbers import Kernel
from tosa_py.evaluate.ops import dtype_of
from tosa_py.ir.attributes import ints_attr, scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.diagnostics import error_at
from tosa_py.ir.handles import Op
from tosa_py.ir.types import DYNAMIC, element_of, shape_of

_FROM_OPERAND = -(2**63)
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def _each(names: str, function: Callable[..., Any]) -> dict[str, Kernel]:
    return dict.fromkeys(names.split(), lambda op, *inputs: function(*inputs))


def _signed(x: Array) -> Array:
    return -x.astype(np.int8) if x.dtype == bool else x


def _unsigned(x: Array) -> Array:
    return x if x.dtype == bool else x.astype(f"u{x.itemsize}")


def _on(view: Callable[[Array], Array], function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: function(*map(view, inputs))


def _floor(a: Array, b: Array) -> Any:
    if not b.all():
        raise ValueError("it divides by 0")
    return a // b


def _ceiling(a: Array, b: Array) -> Any:
    return _floor(a, b) + (a % b != 0)


def _truncated(a: Array, b: Array) -> Any:
    return _floor(a - np.fmod(a, b), b)


def _remainder(a: Array, b: Array) -> Any:
    return a - b * _truncated(a, b)


def _compare(op: Op, a: Array, b: Array) -> Any:
    predicate = scalar_attr(op, "predicate")
    if predicate < len(_COMPARISONS):
        return _COMPARISONS[predicate](_signed(a), _signed(b))
    return _COMPARISONS[predicate - 4](_unsigned(a), _unsigned(b))


def _at(x: Array, *index: Array) -> Any:
    if any(each < 0 for each in index):
        raise IndexError("an index is negative")
    return x[index]


def _mixed(op: Op, name: str, given: Iterator[Array]) -> list[int]:
    return [int(next(given)) if each == _FROM_OPERAND else each for each in ints_attr(op, name)]


def _collapse(op: Op, x: Array) -> Any:
    groups: Any = op.attributes["reassociation"]
    return x.reshape([math.prod(x.shape[axis.value] for axis in group) for group in groups])


def _extract_slice(op: Op, x: Array, *given: Array) -> Any:
    numbers = iter(given)
    bounds = [_mixed(op, f"static_{name}", numbers) for name in ("offsets", "sizes", "strides")]
    rows = (start + step * np.arange(size) for start, size, step in zip(*bounds, strict=True))
    indices = np.ix_(*rows)
    if any((each < 0).any() for each in indices):
        raise IndexError("an index is negative")
    stated = zip(bounds[1], ints_attr(op, "static_sizes"), strict=True)
    return x[indices].reshape(_sized(op, [size for size, each in stated if each == _FROM_OPERAND]))


def _sized(op: Op, sizes: Sequence[Any]) -> list[int]:
    rest = iter(sizes)
    return [int(next(rest)) if dim == DYNAMIC else dim for dim in shape_of(op.result) or ()]


KERNELS: dict[str, Kernel] = {
    **_each("tosa.add_shape arith.addi index.add", np.add),
    **_each("tosa.sub_shape arith.subi index.sub", np.subtract),
    **_each("tosa.mul_shape arith.muli index.mul", np.multiply),
    **_each("tosa.max_shape arith.maxsi index.maxs", _on(_signed, np.maximum)),
    **_each("tosa.min_shape arith.minsi index.mins", _on(_signed, np.minimum)),
    **_each("arith.maxui index.maxu", _on(_unsigned, np.maximum)),
    **_each("arith.minui index.minu", _on(_unsigned, np.minimum)),
    **_each("tosa.div_floor_shape arith.floordivsi index.floordivs", _floor),
    **_each("tosa.div_ceil_shape arith.ceildivsi index.ceildivs", _ceiling),
    **_each("arith.divsi index.divs", _truncated),
    **_each("tosa.mod_shape arith.remsi index.rems", _remainder),
    **_each("arith.divui index.divu", _on(_unsigned, _floor)),
    **_each("arith.ceildivui index.ceildivu", _on(_unsigned, _ceiling)),
    **_each("arith.remui index.remu", _on(_unsigned, _remainder)),
    **_each("arith.index_cast arith.extsi arith.trunci arith.sitofp index.casts", _signed),
    **_each("arith.index_castui arith.extui arith.uitofp index.castu", _unsigned),
    **_each("arith.andi", np.bitwise_and),
    **_each("arith.ori", np.bitwise_or),
    **_each("arith.xori", np.bitwise_xor),
    **_each("arith.select", np.where),
    **_each("tosa.exp2_shape", lambda x: 1 << x),
    **_each("tosa.log2_floor_shape", lambda x: [int(each).bit_length() - 1 for each in x]),
    **_each("tosa.log2_ceil_shape", lambda x: [int(each - 1).bit_length() for each in x]),
    **_each("tosa.concat_shape", lambda *parts: np.concatenate(parts)),
    **_each("tosa.slice_shape", lambda x, start, size: x[start.item() :][: size.item()]),
    **_each("tensor.dim", lambda x, axis: _at(np.array(x.shape), axis)),
    **_each("tensor.rank", np.ndim),
    **_each("shape.shape_of", np.shape),
    **_each("tensor.extract", _at),
    **_each("tensor.reshape", lambda x, shape: x.reshape(shape.tolist())),
    "index.constant": lambda op: scalar_attr(op, "value"),
    "arith.cmpi": _compare,
    "tosa.dim": lambda op, x: [x.shape[scalar_attr(op, "axis")]],
    "tensor.from_elements": lambda op, *items: np.reshape(items, shape_of(op.result) or ()),
    "tensor.splat": lambda op, fill, *sizes: np.broadcast_to(fill, _sized(op, sizes)),
    "tensor.empty": lambda op, *sizes: np.broadcast_to(0, _sized(op, sizes)),
    "tensor.concat": lambda op, *parts: np.concatenate(parts, scalar_attr(op, "dim")),
    "tensor.collapse_shape": _collapse,
    "tensor.expand_shape": lambda op, x, *given: x.reshape(
        _mixed(op, "static_output_shape", iter(given))
    ),
    "tensor.extract_slice": _extract_slice,
}


def is_size_op(op: Op) -> bool:
    if op.name not in KERNELS or dtype_of(op.result) is None:
        return op.name == "cf.assert"
    # numpy would not wrap at the width of an i4 or an i48.
    values = [*op.operands, op.result] if op.name.startswith(("arith.", "index.")) else []
    return {"i4", "i48"}.isdisjoint(map(element_of, values))


def evaluate_size_op(op: Op, inputs: Sequence[Array]) -> list[Array]:
    if op.name == "cf.assert":
        if not inputs[0]:
            raise error_at(op, f"an assertion fails: {scalar_attr(op, 'msg')}")
        return []
    try:
        found = np.asarray(KERNELS[op.name](op, *inputs))
    except (ValueError, IndexError, TypeError) as error:
        raise error_at(op, f"cannot evaluate {op.name}: {error}") from error
    dtype = dtype_of(op.result)
    is_bit = dtype == np.dtype(bool) and found.dtype != dtype
    return [np.asarray(found & 1 if is_bit else found).astype(dtype, copy=False)]
