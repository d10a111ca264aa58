"""Pad channels to the multiples that a target's description names, in plain TOSA.

conv(x, w, bias) = slice(conv(pad(x), pad(w), pad(bias)))

Each operand is padded with its own zero point, so every new product is 0.
"""

from __future__ import annotations

import math

from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import numpy_dtype
from tosa_py.ir.handles import Type, Value
from tosa_py.ir.traits import CONVOLUTION_OPS
from tosa_py.ir.types import DYNAMIC, Shape, element_of, element_type_of, shape_of
from tosa_py.passes.legalize.folding import folded_constant, padded
from tosa_py.passes.legalize.registry import BUILT_IN_PRIORITY, Decline, Site, legalization
from tosa_py.targets import Target


def channel_multiples(target: Target) -> tuple[int, int]:
    """For input and output channels; 1 where the target names none."""
    inputs = target.capability("input-channel-multiple").value
    outputs = target.capability("output-channel-multiple").value
    return inputs or 1, outputs or 1


def ranked_shape(value: Value) -> Shape:
    shape = shape_of(value)
    if shape is None:
        raise Decline(f"{value.type} is unranked")
    return shape


def zero_points(site: Site) -> tuple[int, int]:
    """Those of the data and the weights, which are the last two operands."""
    data, weights = map(folded_constant, site.operands[-2:])
    if data is None or weights is None or data.size != 1 or weights.size != 1:
        raise Decline("its zero points are not constants")
    return int(data.item()), int(weights.item())


def channels(builder: Builder, value: Value, start: int, count: int, type_: Type | None) -> Value:
    """A part of the last axis, as `type_` if one is given."""
    *others, _ = ranked_shape(value)
    size = [*others, count]
    inputs = [value, builder.shape([0] * len(others) + [start]), builder.shape(size)]
    return builder.op("tosa.slice", inputs, type_ or builder.tensor(size, element_type_of(value)))


@legalization(
    *sorted(CONVOLUTION_OPS),
    "tosa.matmul",
    priority=BUILT_IN_PRIORITY,
    when=lambda target: channel_multiples(target) != (1, 1),
)
def pad_channels(site: Site) -> Value | None:
    """Channels are padded to the target's multiples, and the result is sliced back."""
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
        return None
    for element in map(element_of, site.operands):
        if element.startswith("!") or numpy_dtype(element) is None:
            raise Decline(f"it cannot pad {element}")

    def widened(value: Value, amounts: dict[int, int], fill: int) -> Value:
        axes = range(len(ranked_shape(value)))
        return padded(builder, value, [(0, amounts.get(axis, 0)) for axis in axes], fill)

    data_zero, weight_zero = zero_points(site)
    data = widened(data, {len(weight_shape) - 1: more_inputs}, data_zero)
    weights = widened(weights, weight_padding, weight_zero)
    if name != "tosa.matmul" and ranked_shape(others[0]) != (1,):
        if ranked_shape(others[0]) != (outputs,):
            raise Decline("the size of its bias is dynamic")
        others[0] = widened(others[0], {0: more_outputs}, 0)
    if not more_outputs:
        return builder.op(name, [data, weights, *others], result.type, **site.attributes)
    shape = [*ranked_shape(result)[:-1], outputs + more_outputs]
    type_ = builder.tensor(shape, element_type_of(result))
    wide = builder.op(name, [data, weights, *others], type_, **site.attributes)
    return channels(builder, wide, 0, outputs, result.type)
