"""Pad channels to the multiples that a target's description names, in plain TOSA.

conv(x, w, bias)                = slice(conv(pad(x), pad(w), pad(bias)))
rescale(conv(x, w, bias): i48)  = slice(rescale(conv(pad(x), pad(w), pad(bias))))

Each operand is padded with its own zero point, so every new product is 0.
"""

from __future__ import annotations

import math

from tosa_py.analysis.constants import is_compact, stored_constant
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import numpy_dtype
from tosa_py.ir.graph import producer
from tosa_py.ir.handles import Type, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, element_of, element_type_of
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import feeds_only_a_rescale, padded, ranked_shape, zero_points
from tosa_py.rewrite.site import Decline, Deferred, Site
from tosa_py.targets import Target

_PRODUCTS = (*sorted(CONVOLUTION_OPS), "tosa.matmul")
# TOSA can neither pad nor slice these.
_IMMOVABLE = ("i4", "i48")
# For a rescale's new channels, whose multiplier is 0. TOSA allows 2 to 62.
_ANY_SHIFT = 30


def channel_multiples(target: Target) -> tuple[int, int]:
    """For input and output channels; 1 where the target names none."""
    inputs = target.capability("input-channel-multiple").value
    outputs = target.capability("output-channel-multiple").value
    return inputs or 1, outputs or 1


def channels(builder: Builder, value: Value, start: int, count: int, type_: Type | None) -> Value:
    """A part of the last axis, as `type_` if one is given."""
    *others, _ = ranked_shape(value)
    size = [*others, count]
    inputs = [value, builder.shape([0] * len(others) + [start]), builder.shape(size)]
    return builder.op("tosa.slice", inputs, type_ or builder.tensor(size, element_type_of(value)))


@legalization(
    *_PRODUCTS,
    "tosa.rescale",
    priority=BUILT_IN_PRIORITY,
    when=lambda target: channel_multiples(target) != (1, 1),
)
def pad_channels(site: Site) -> Value | None:
    """Channels are padded to the target's multiples, and the result is sliced back."""
    if site.op.name == "tosa.rescale":
        return _padded_with_rescale(site)
    wide, outputs = _padded_product(site)
    if wide is None or wide.type == site.op.result.type:
        return wide
    if element_of(wide) not in _IMMOVABLE:
        return channels(site.builder, wide, 0, outputs, site.op.result.type)
    if feeds_only_a_rescale(site.op):
        raise Deferred
    raise Decline(f"TOSA cannot slice {element_of(wide)}, so a rescale must be its only reader")


def _padded_with_rescale(site: Site) -> Value | None:
    builder, (value, multiplier, shift, *zeros) = site.builder, site.operands
    product = producer(value)
    if product is None or product.name not in _PRODUCTS or element_of(value) not in _IMMOVABLE:
        return None
    if not feeds_only_a_rescale(product):
        return None
    try:
        wide, outputs = _padded_product(site.at(product))
    except Decline:
        return None  # The product has the remark.
    if wide is None:
        return None
    if site.attribute("per_channel"):
        more = {0: ranked_shape(wide)[-1] - outputs}
        multiplier = _widened(builder, multiplier, more, 0)
        shift = _widened(builder, shift, more, _ANY_SHIFT)
    type_ = builder.tensor(ranked_shape(wide), element_type_of(site.op.result))
    wide = site.clone([wide, multiplier, shift, *zeros], type_)
    return channels(builder, wide, 0, outputs, site.op.result.type)


def _padded_product(site: Site) -> tuple[Value | None, int]:
    """The op with more channels, or None if it has enough; and how many outputs are its own."""
    builder, name, result = site.builder, site.op.name, site.op.result
    data, weights, *others = site.operands
    weight_shape = ranked_shape(weights)
    input_axis, output_axis = {"tosa.matmul": (1, 2), "tosa.depthwise_conv2d": (2, 3)}.get(
        name, (len(weight_shape) - 1, 0)
    )
    inputs, outputs = weight_shape[input_axis], weight_shape[output_axis]
    if DYNAMIC in (inputs, outputs):
        raise Decline("its number of channels is dynamic")
    input_multiple, output_multiple = channel_multiples(site.target)
    if name == "tosa.depthwise_conv2d":
        # Each input channel has its own outputs, so only whole input channels can be added.
        step = math.lcm(input_multiple, output_multiple // math.gcd(output_multiple, outputs))
        more_inputs = -inputs % step
        outputs, more_outputs = inputs * outputs, more_inputs * outputs
        weight_padding = {input_axis: more_inputs}
    else:
        more_inputs, more_outputs = -inputs % input_multiple, -outputs % output_multiple
        weight_padding = {input_axis: more_inputs, output_axis: more_outputs}
    if not (more_inputs or more_outputs):
        return None, outputs
    for element in map(element_of, site.operands):
        if element.startswith("!") or numpy_dtype(element) is None:
            raise Decline(f"it cannot pad {element}")

    data_zero, weight_zero = zero_points(site)
    data = _widened(builder, data, {len(weight_shape) - 1: more_inputs}, data_zero)
    weights = _widened(builder, weights, weight_padding, weight_zero)
    if name != "tosa.matmul" and ranked_shape(others[0]) != (1,):
        if ranked_shape(others[0]) != (outputs,):
            raise Decline("the size of its bias is dynamic")
        others[0] = _widened(builder, others[0], {0: more_outputs}, 0)
    type_ = result.type
    if more_outputs:
        shape = [*ranked_shape(result)[:-1], outputs + more_outputs]
        type_ = builder.tensor(shape, element_type_of(result))
    return site.clone([data, weights, *others], type_), outputs


def _widened(builder: Builder, value: Value, amounts: dict[int, int], fill: int) -> Value:
    """`value` with `amounts[axis]` more at the end of each axis."""
    if element_of(value) in _IMMOVABLE and any(amounts.values()):
        numbers = stored_constant(value)
        if numbers is None or not is_compact(numbers):
            raise Decline(f"TOSA cannot pad {element_of(value)} at run time")
    axes = range(len(ranked_shape(value)))
    return padded(builder, value, [(0, amounts.get(axis, 0)) for axis in axes], fill)
