"""Recognize layer, RMS, group, instance and L2 norms, which differ only in their parameters.

    d * rsqrt(factor * reduce_sum(d * d) + epsilon)         where d = x or x - mean(x)

The square may be a `pow`, and the inverse root a `pow` or the `reciprocal` of one. The mean may be
computed twice, once in f64, and the variance as `max(mean(x * x) - mean(x)**2, 0)`.
Transposes, reshapes and casts may stand between any two of the ops.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tosa_py.analysis.axes import can_expand, compact
from tosa_py.analysis.constants import Constants
from tosa_py.analysis.qdq.chains import Dequantize, Qdq
from tosa_py.analysis.rows import NoMatchError, Trace, ops_on, require, row_axes
from tosa_py.ir.attributes import scalar_attr
from tosa_py.ir.constants import Array
from tosa_py.ir.graph import walk
from tosa_py.ir.handles import Op, Value
from tosa_py.ir.types import DYNAMIC, Shape, element_of, is_float, shape_of, static_shape_of

_INVERSE_ROOTS = ("tosa.rsqrt", "tosa.reciprocal", "tosa.pow")
# 1/n may have been rounded to f32, and to f64 from there.
_FACTOR_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Norm:
    """result = d / max(sqrt(factor * sum(d * d, axes) + epsilon), least_divisor)

    d is `moves(input)`, less its mean over `axes` if `subtracts_mean`.
    """

    #: Its float type may differ from that of `result`.
    input: Value
    #: Before the scale and the shift, unless `scale` is set.
    result: Value
    #: That of `result`, except that a group norm's channels may be split into groups.
    shape: Shape
    #: Axes of `shape`.
    axes: tuple[int, ...]
    #: The transposes and reshapes from `input` to `result`. `moves.replay` repeats them.
    moves: tuple[Op, ...]
    #: Without constants, and with the last op last. They may have other readers.
    ops: tuple[Op, ...]
    subtracts_mean: bool
    epsilon: float
    #: 1/n for a mean of n squares, and 1 for an L2 norm.
    factor: float
    #: `F.normalize` has its epsilon here.
    least_divisor: float = 0.0
    #: PyTorch's group norm is `x * a + b`, in which no value is the bare norm. Then `result` is
    #: `norm * scale + shift`, and these broadcast against it.
    scale: Array | None = None
    shift: Array | None = None
    #: The DQs of the Q and DQ pairs among its ops, which round and clip on the way. `ops` has the
    #: last op of each such Q and DQ.
    pairs: tuple[Dequantize, ...] = ()


def find_norms(function: Op, qdq: Qdq | None = None) -> dict[Value, Norm]:
    """Each under its result, in source order. With `qdq`, also those with pairs inside."""
    constants = Constants()
    matches = [norm for op in walk(function) if (norm := match_norm(op, constants, qdq))]
    return {each.result: each for each in matches}


def match_norm(op: Op, constants: Constants | None = None, qdq: Qdq | None = None) -> Norm | None:
    """The norm that ends in `op`."""
    if op.name not in ("tosa.mul", "tosa.add") or not is_float(element_of(op.result)):
        return None
    constants = constants or Constants()
    norm = _match(op, constants, None)
    if norm is None and qdq is not None and (norm := _match(op, constants, qdq)):
        pairs = (qdq.dequantizes.get(each.result) for each in norm.ops)
        return replace(norm, pairs=tuple(filter(None, pairs)))
    return norm


def _match(op: Op, constants: Constants, qdq: Qdq | None) -> Norm | None:
    for index in (1, 0):
        with suppress(NoMatchError):
            require(op.operands[index] not in constants)
            start = Trace.start(op, index, qdq)
            if op.name == "tosa.mul":
                return _plain(start, index, constants)
            for side in (1, 0):
                with suppress(NoMatchError):
                    return _folded(start, index, side, constants)
    return None


def _plain(start: Trace, index: int, constants: Constants) -> Norm:
    root, scale = start.operand(index), None
    for side in (1, 0) if root.made_by("tosa.mul") and not root.moves else ():
        if (numbers := constants.numbers(root.op.operands[side])) is not None:
            # Flax multiplies the inverse root by the scale first. Its rows are those of the root.
            inner = Trace.start(root.op, 1 - side, start.qdq)
            start, scale = start._replace(rows=inner.rows), compact(numbers)
            root = root._replace(rows=inner.rows).operand(1 - side)
            break
    norm, source = _divisor(start, root, constants)
    data = start.operand(1 - index)
    seen: list[Trace] = []
    if norm.subtracts_mean:
        data, *seen = _centered(data, constants)
    require(data.is_same(source))
    ops = tuple(dict.fromkeys((*norm.ops[:-1], *ops_on(data, *seen))))
    shift = None if scale is None else compact(0)
    return replace(norm, moves=data.moves, ops=ops, scale=scale, shift=shift)


def _divisor(start: Trace, trace: Trace, constants: Constants) -> tuple[Norm, Trace]:
    """What an inverse root says of the norm, and the value that is normalized."""
    require(trace.made_by(*_INVERSE_ROOTS))
    least = 0.0
    if trace.made_by("tosa.rsqrt"):
        trace = trace.operand()
    elif trace.made_by("tosa.pow"):
        trace = _base(trace, -0.5, constants)
    else:
        trace = trace.operand()
        trace, least = _bounded_below(trace, constants)
        if trace.made_by("tosa.reciprocal"):
            trace = trace.operand().operand(of="tosa.rsqrt")
        else:
            trace = _base(trace, 0.5, constants)
    trace, epsilon = trace.with_scalar(constants, "tosa.add") or (trace, 0.0)
    trace, floor = _bounded_below(trace, constants)
    require(floor == 0)
    seen: list[Trace] = []
    if trace.made_by("tosa.sub"):
        square, length, factor = trace.operand(0).reduced("tosa.reduce_sum", constants)
        source, mean = _squared(square, constants), _squared(trace.operand(1), constants)
        seen = [_averaged(mean, constants)]
        require(seen[0].is_same(source) and abs(factor * length - 1) <= _FACTOR_TOLERANCE)
    else:
        square, _, factor = trace.reduced("tosa.reduce_sum", constants)
        source = _squared(square, constants)
        source = source.operand() if source.made_by("tosa.abs") else source
        with suppress(NoMatchError):
            source, *seen = _centered(source, constants)
    require(0 < factor < math.inf and 0 <= epsilon < math.inf and 0 <= least < math.inf)
    shape, axes, ops = shape_of(start.value) or (), row_axes(start), ops_on(source, *seen)
    norm = Norm(source.value, start.value, shape, axes, (), ops, bool(seen), epsilon, factor, least)
    return norm, source


def _bounded_below(trace: Trace, constants: Constants) -> tuple[Trace, float]:
    """x and c of `max(x, c)`; or the value itself and 0."""
    if not trace.made_by("tosa.clamp"):
        return trace.with_scalar(constants, "tosa.maximum") or (trace, 0.0)
    # torch-mlir spells "no upper bound" as the greatest f32, which no root reaches.
    require(scalar_attr(trace.op, "max_val") >= np.finfo(np.float32).max)
    return trace.operand(), scalar_attr(trace.op, "min_val")


def _squared(square: Trace, constants: Constants) -> Trace:
    if not square.made_by("tosa.mul"):
        return _base(square, 2, constants)
    source = square.operand(0)
    require(source.is_same(square.operand(1)) and source.moves == square.operand(1).moves)
    return source


def _base(trace: Trace, exponent: float, constants: Constants) -> Trace:
    found = trace.with_scalar(constants, "tosa.pow")
    if found is None or found[1] != exponent:
        raise NoMatchError
    return found[0]


def _centered(trace: Trace, constants: Constants) -> tuple[Trace, Trace]:
    """x of `x - mean(x)`, and the end of the walk through the mean."""
    source = trace.operand(0, of="tosa.sub")
    averaged = _averaged(trace.operand(1), constants)
    require(averaged.is_same(source))
    return source, averaged


def _averaged(mean: Trace, constants: Constants) -> Trace:
    source, length, factor = mean.reduced("tosa.reduce_sum", constants)
    require(length != DYNAMIC and abs(factor * length - 1) <= _FACTOR_TOLERANCE)
    return source


def _folded(start: Trace, index: int, side: int, constants: Constants) -> Norm:
    """x * a + b, where a = inverse_root * scale and b = shift - mean * a."""
    product = start.operand(1 - index)
    require(product.made_by("tosa.mul"))
    a, b = (_ungathered(each, constants) for each in (product.operand(side), start.operand(index)))
    data = product.operand(1 - side)
    require(a.value not in constants)
    root, scale = _split_constant(a, "tosa.mul", 1.0, constants)
    # From here on, rows are the norm's groups; so far they were the elements of b.
    inner = root.restarted()
    norm, source = _divisor(inner, inner, constants)
    if b.made_by("tosa.sub"):
        term, shift, sign = b.operand(1), _by_row(b, 0, constants), -1
    else:
        (term, shift), sign = _split_constant(b, "tosa.add", 0.0, constants), 1
    require(term.made_by("tosa.mul"))
    position = int(term.op.operands[1] == a.value)
    require(term.operand(position).is_same(a))
    groups = _lookup(a, inner.rows)
    mean = term._replace(rows=groups[term.rows]).operand(1 - position)
    if mean.made_by("tosa.negate"):
        mean, sign = mean.operand(), -sign
    averaged = _averaged(mean, constants)
    grouped = data._replace(rows=groups[data.rows])
    require(sign < 0 and norm.subtracts_mean and source.is_same(averaged))
    require(source.is_same(grouped))
    shape, axes = _grouping(start.value, groups[start.rows], averaged)
    ops = tuple(dict.fromkeys((*norm.ops, *ops_on(data, a, averaged))))
    scale, shift = (compact(each[start.rows]) for each in (scale, shift))
    return replace(
        norm,
        result=start.value,
        shape=shape,
        axes=axes,
        moves=data.moves,
        ops=ops,
        scale=scale,
        shift=shift,
    )


def _ungathered(trace: Trace, constants: Constants) -> Trace:
    """torch-mlir spells `as_strided` as a gather, also where it moves nothing."""
    if not trace.made_by("tosa.gather"):
        return trace
    indices = constants.array(trace.op.operands[1])
    require(shape_of(trace.op.operands[0]) == shape_of(trace.value))
    require(indices is not None and np.all(indices == np.arange(indices.shape[1])))
    return trace.operand()


def _lookup(trace: Trace, numbers: Array) -> Array:
    """For each row, its entry of `numbers`. Each row must be one element of the value."""
    require(trace.rows.size == trace.rows.max() + 1 == math.prod(shape_of(trace.value) or ()))
    table = np.empty(trace.rows.size, numbers.dtype)
    table[trace.rows.reshape(shape_of(trace.value) or ())] = numbers
    return table


def _by_row(trace: Trace, index: int, constants: Constants) -> Array:
    numbers = constants.numbers(trace.op.operands[index])
    if numbers is None:
        raise NoMatchError
    return _lookup(trace, numbers)


def _split_constant(
    trace: Trace, name: str, neutral: float, constants: Constants
) -> tuple[Trace, Array]:
    """If op `name` has a constant operand, the other one; and the constant for each row."""
    for index in (1, 0):
        if trace.made_by(name) and trace.op.operands[index] in constants:
            other = trace._replace(value=trace.op.operands[1 - index], path=(trace.op, *trace.path))
            return other, _by_row(trace, index, constants)
    return trace, _lookup(trace, np.array(neutral))


def _grouping(result: Value, groups: Array, summed: Trace) -> tuple[Shape, tuple[int, ...]]:
    """A shape for `result` in which each group is all that lies along some axes, and those axes."""
    whole = static_shape_of(result)
    if whole is None or not can_expand(whole):
        raise NoMatchError
    first_sum = next(op for op in summed.path if op.name == "tosa.reduce_sum")
    for shape in (whole, shape_of(first_sum.operands[0]) or ()):
        rows = compact(np.broadcast_to(groups, whole).reshape(shape))
        if rows.size == groups.max() + 1:
            sizes = rows.shape or (1,) * len(shape)
            return shape, tuple(axis for axis, dim in enumerate(shape) if sizes[axis] < dim)
    raise NoMatchError
