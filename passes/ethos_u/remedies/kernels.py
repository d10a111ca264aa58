"""What the remedies for convolutions are built from."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from tosa_py.analysis.constants import is_compact
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import element_of
from tosa_py.rewrite.matching import ranked_shape, zero_points
from tosa_py.rewrite.site import Decline, Site


def constant_weights(site: Site) -> Array:
    weights = site.require_constant(site.operands[1], "its kernel")
    site.require(is_compact(weights), "its kernel is too large to write out")
    return weights


def phases_of(site: Site) -> Array:
    """[output, tap, phase, tap, phase, input], where a kernel's index is tap * stride + phase."""
    weights, stride, fill = constant_weights(site), site.attribute("stride"), zero_points(site)[1]
    outputs, height, width, inputs = weights.shape
    more = [(0, 0), (0, -height % stride[0]), (0, -width % stride[1]), (0, 0)]
    if any(after for _, after in more):
        site.require_finite(site.operands[0])
    whole = np.pad(weights, more, constant_values=np.array(fill).astype(weights.dtype))
    return whole.reshape(outputs, -1, stride[0], whole.shape[2] // stride[1], stride[1], inputs)


def window_of(
    builder: Builder, x: Value, axis: int, start: int, span: int
) -> tuple[Value, list[int]]:
    """The part of `x` in a range that may reach past its ends, and the padding for the rest."""
    low, high = max(start, 0), min(start + span, ranked_shape(x)[axis])
    if low >= high:
        raise Decline("a part of its kernel reads only padding")
    return builder.slice_axis(x, axis, low, high - low), [low - start, start + span - high]


def conv2d_like(
    site: Site,
    x: Value,
    weights: Array,
    shape: Sequence[int],
    pad: Sequence[int] = (0, 0, 0, 0),
    stride: Sequence[int] = (1, 1),
    dilation: Sequence[int] = (1, 1),
    *,
    bias: Array | None = None,
) -> Value:
    """With the types and zero points of the site's convolution, and by default its bias."""
    builder, (_, old_weights, old_bias, *zeros) = site.builder, site.operands
    if bias is not None:
        old_bias = builder.constant(np.broadcast_to(bias, len(weights)), element_of(old_bias))
    return builder.op(
        "tosa.conv2d",
        [x, builder.constant(weights, element_of(old_weights)), old_bias, *zeros],
        builder.tensor(shape, element_of(site.result)),
        pad=pad,
        stride=stride,
        dilation=dilation,
        acc_type=site.attributes["acc_type"],
    )


def window_sums(
    builder: Builder,
    x: Value,
    zero_point: Value,
    kernel: Sequence[int],
    shape: Sequence[int],
    pad: Sequence[int] = (0, 0, 0, 0),
    stride: Sequence[int] = (1, 1),
) -> Value:
    """The i32 sum of each window, by a depthwise convolution with weights of 1."""
    total_type = "i32" if element_of(x) == "i8" else "i48"
    inputs = [
        x,
        builder.constant(np.ones([*kernel, shape[3], 1]), "i8"),
        builder.constant(np.zeros(shape[3]), total_type),
        zero_point,
        builder.constant([0], "i8"),
    ]
    geometry = {"pad": pad, "stride": stride, "dilation": [1, 1], "acc_type": total_type}
    total = builder.op(
        "tosa.depthwise_conv2d", inputs, builder.tensor(shape, total_type), **geometry
    )
    return total if total_type == "i32" else builder.rescale_by_one(total, "i32")


def sum_of(site: Site, terms: Sequence[Value]) -> Value:
    element = element_of(terms[0])
    site.require(
        len(terms) == 1 or element in ("i32", "f32"), f"a sum in {element} cannot be split"
    )
    return functools.reduce(functools.partial(site.builder.elementwise, "tosa.add"), terms)
