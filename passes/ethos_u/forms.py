"""Rules that hand work to the ops which an NPU such as the Ethos-U does best.

matmul(x, constant)  = reshape(conv2d(reshape(x), constantᵀ)), with a 1×1 kernel
reduce_max(x: i32)   = cast(reshape(max_pool2d(reshape(cast(x, i16)))), i32), if x fits i16
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tosa_py.analysis.constants import stored_constant
from tosa_py.analysis.ranges import integer_bounds
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array, distinct
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Op, Type, Value
from tosa_py.ir.types import DYNAMIC, element_of, element_type_of
from tosa_py.legality import MISSING_OP, obstacles
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import feeds_only_a_rescale, padded, ranked_shape, zero_points
from tosa_py.rewrite.remedies import is_restricted
from tosa_py.rewrite.site import Decline, Deferred, Site
from tosa_py.targets import Target

# A matmul's operand and result -> the weights of the conv2d that computes the same.
# Not f16 sums, which matmul and conv2d round differently.
_WEIGHT_ELEMENTS = {
    ("i8", "i32"): "i8",
    ("i16", "i48"): "i8",
    ("f32", "f32"): "f32",
}
# MAX_KERNEL of TOSA's 8K level.
_LARGEST_KERNEL = 8192


def _prefers_conv2d(target: Target) -> bool:
    return bool(target.capability("prefers-conv2d").value)


@legalization(
    "tosa.matmul",
    "tosa.rescale",
    priority=BUILT_IN_PRIORITY + 1,
    when=lambda target: (
        _prefers_conv2d(target) or is_restricted(target, ("tosa.matmul",), (MISSING_OP,))
    ),
)
def matmul_to_conv2d(site: Site) -> Value | None:
    """A matmul with constant weights becomes a 1×1 conv2d.

    For 64×256 by 256×256 bytes, Vela's cycles fall 66-fold on a U55 and 2.6-fold on a U85.
    """
    builder = site.builder
    matmul = site if site.name == "tosa.matmul" else site.producer(site.operands[0], "tosa.matmul")
    if matmul is None or not (_prefers_conv2d(site.target) or _is_missing(matmul)):
        return None
    if site.op.name == "tosa.rescale":
        return _rescaled_conv2d(site)
    # AB = (BᵀAᵀ)ᵀ. Removing transposes may have moved the weights to the left.
    swapped = stored_constant(site.operands[1]) is None
    product = _as_conv2d(site, swapped)
    if _waits_for_rescale(site.op):
        raise Deferred
    if element_of(product) == "i48":
        raise Decline("TOSA cannot move i48, so the weights must be on the right, a rescale next")
    shape, type_ = list(ranked_shape(product)[1:]), site.result_types[0]
    if swapped:
        return builder.transpose(_reshaped(builder, product, shape), [0, 2, 1], type_)
    return _reshaped(builder, product, shape, type_)


def _rescaled_conv2d(site: Site) -> Value | None:
    """The rescale goes before the reshape: TOSA cannot reshape i48, and the NPU fuses the two."""
    builder, result, matmul = site.builder, site.op.result, producer(site.operands[0])
    if matmul is None or not _waits_for_rescale(matmul):
        return None
    try:
        product = _as_conv2d(site.at(matmul), swapped=False)
    except Decline:
        return None  # The matmul has the remark.
    type_ = builder.tensor(ranked_shape(product), element_type_of(result))
    rescaled = site.clone([product, *site.operands[1:]], type_)
    return _reshaped(builder, rescaled, list(ranked_shape(product)[1:]), result.type)


def _waits_for_rescale(op: Op) -> bool:
    """Whether this is a matmul that is rewritten together with its only reader."""
    is_candidate = op.name == "tosa.matmul" and feeds_only_a_rescale(op)
    return is_candidate and stored_constant(op.operands[1]) is not None


def _filters(weights: Array, element: str) -> Array:
    """[batch, output, input] as [output, 1, 1, input]."""
    stored = distinct(weights)
    if len(stored) > 1 and not (stored == stored[:1]).all():
        raise Decline("its weights differ from batch to batch")
    if element == "i8" and (stored.min() < -128 or stored.max() > 127):
        raise Decline("a conv2d of i16 takes i8 weights, and these do not fit")
    return weights[0][:, None, None, :]


def _as_conv2d(site: Site, swapped: bool) -> Value:
    """The matmul, or if `swapped` its transpose, with a leading axis of 1."""
    builder, accumulator = site.builder, element_type_of(site.op.result)
    data, constant = site.operands[:2][:: -1 if swapped else 1]
    element = _WEIGHT_ELEMENTS.get((element_of(data), str(accumulator)))
    if element is None or element_of(data) != element_of(constant):
        raise Decline(f"no conv2d turns {element_of(data)} into {accumulator}")
    weights = stored_constant(constant)
    if weights is None:
        raise Decline("neither operand is a constant with data")
    if ranked_shape(data)[0] == 1 != len(weights):
        raise Decline("its batch is broadcast")
    filters = _filters(weights if swapped else weights.transpose(0, 2, 1), element)
    zeros = zero_points(site)[:: -1 if swapped else 1]
    if swapped:
        data = builder.transpose(data, [0, 2, 1])
    batch, rows, _ = ranked_shape(data)
    outputs, inputs = len(filters), filters.shape[-1]
    image = _reshaped(builder, data, [1, batch, rows, inputs])
    return builder.op(
        "tosa.conv2d",
        [
            image,
            builder.constant(filters, element),
            builder.constant(np.broadcast_to(0, outputs), accumulator),
            builder.constant([zeros[0]], element_type_of(data)),
            builder.constant([zeros[1]], element),
        ],
        builder.tensor([1, batch, rows, outputs], accumulator),
        pad=[0, 0, 0, 0],
        stride=[1, 1],
        dilation=[1, 1],
        acc_type=accumulator,
    )


def _is_missing(site: Site) -> bool:
    return any(each.cause == MISSING_OP for each in obstacles(site.op, site.target))


@legalization(
    "tosa.reduce_max",
    priority=BUILT_IN_PRIORITY,
    when=lambda target: "tosa.reduce_max:i32" in target.runs.unsupported_ops,
)
def reduce_max_to_max_pool2d(site: Site) -> Value | None:
    """A reduce_max of i32 values that provably fit i16 becomes cast, max_pool2d, cast."""
    builder, (value,) = site.builder, site.operands
    if element_of(value) != "i32":
        return None
    low, high = integer_bounds(value)
    if low < -(2**15) or high >= 2**15:
        raise Decline(f"its input may reach from {low} to {high}, which does not fit i16")
    shape, axis = ranked_shape(value), site.attribute("axis")
    if not shape or shape[axis] == DYNAMIC:
        raise Decline("the length of its axis is not known")
    before, length, after = _product(shape[:axis]), shape[axis], _product(shape[axis + 1 :])
    pooled = _reshaped(builder, builder.cast(value, "i16"), [1, before, length, after])
    while length > 1:
        kernel = min(length, _LARGEST_KERNEL)
        padding, length = -length % kernel, -(-length // kernel)
        # Vela refuses this much padding on the pool itself.
        pooled = padded(builder, pooled, [(0, 0), (0, 0), (0, padding), (0, 0)], -(2**15))
        pooled = builder.op(
            "tosa.max_pool2d",
            [pooled],
            builder.tensor([1, before, length, after], "i16"),
            kernel=[1, kernel],
            stride=[1, kernel if length > 1 else 1],
            pad=[0, 0, 0, 0],
        )
    reduced = _reshaped(builder, pooled, [*shape[:axis], 1, *shape[axis + 1 :]])
    return builder.op("tosa.cast", [reduced], site.result_types[0])


def _product(dims: Sequence[int]) -> int:
    return DYNAMIC if DYNAMIC in dims else math.prod(dims)


def _reshaped(builder: Builder, value: Value, shape: list[int], type_: Type | None = None) -> Value:
    if shape.count(DYNAMIC) > 1:
        raise Decline("a reshape can infer only one dynamic dim")
    type_ = type_ or builder.tensor(shape, element_type_of(value))
    return builder.op("tosa.reshape", [value, builder.shape(shape)], type_)
