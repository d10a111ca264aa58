"""Rules for x86 CPUs with VNNI, which multiply unsigned by signed bytes.

With u = x + 128, the zero point of the data becomes zu = zx + 128, and

    Σ (x - zx)(w - zw)  =  Σ u·w  -  Σ u·zw  -  zu · Σ (w - zw)

The first sum is the core, a `linalg.generic`, for TOSA has no u8 × i8 op. The second is needed only
if zw is not 0; it is the core's result in a padding channel, whose weights are all zw. The third,
the correction, depends on the weights alone. Padding adds nothing, as it holds the zero points.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tosa_py.analysis.constants import is_compact, stored_constant
from tosa_py.ir.builder import Builder
from tosa_py.ir.constants import Array
from tosa_py.ir.handles import Value
from tosa_py.ir.types import DYNAMIC, element_of
from tosa_py.passes.legalize.rules.channels import channel_multiples, channels
from tosa_py.passes.legalize.rules.operands import padded, zero_points
from tosa_py.rewrite.legalizations import BUILT_IN_PRIORITY, legalization
from tosa_py.rewrite.matching import ranked_shape
from tosa_py.rewrite.site import Decline, Site

# One instruction sums 4 products in each of 16 lanes.
_INPUT_MULTIPLE, _OUTPUT_MULTIPLE = 4, 16
_I32 = np.iinfo(np.int32)


class _Form(NamedTuple):
    """How one op spells the sum of products."""

    #: The axes of the weights that are summed over, the input channels last.
    summed_axes: tuple[int, ...]
    output_axis: int
    #: Before and after each axis of the data but the channels.
    padding: Sequence[tuple[int, int]]
    #: The result's axes, then those of the sum.
    loops: Sequence[str]
    data_index: str
    weight_index: str
    #: For each axis of the result but the channels: the span of the kernel, and its stride.
    windows: Sequence[tuple[int, int]]


@legalization("tosa.conv2d", target="x86-vnni", priority=BUILT_IN_PRIORITY)
def vnni_conv2d(site: Site) -> Value | None:
    """An i8 × i8 conv2d gets a u8 × i8 core in linalg."""
    if not _multiplies_bytes(site):
        return None
    if site.element(site.operands[2]) != "i32":
        raise Decline("its bias is not i32")
    _, height, width, _ = ranked_shape(site.operands[1])
    top, bottom, left, right = site.attribute("pad")
    (down, across), (tall, wide) = site.attribute("stride"), site.attribute("dilation")
    form = _Form(
        summed_axes=(1, 2, 3),
        output_axis=0,
        padding=[(0, 0), (top, bottom), (left, right)],
        loops=["n", "y", "x", "o", "ky", "kx", "c"],
        data_index=f"n, y * {down} + ky * {tall}, x * {across} + kx * {wide}, c",
        weight_index="o, ky, kx, c",
        windows=[(1, 1), ((height - 1) * tall + 1, down), ((width - 1) * wide + 1, across)],
    )
    return _rewritten(site, form, bias=site.operands[2])


@legalization("tosa.matmul", target="x86-vnni", priority=BUILT_IN_PRIORITY)
def vnni_matmul(site: Site) -> Value | None:
    """An i8 × i8 matmul gets a u8 × i8 core in linalg."""
    if not _multiplies_bytes(site):
        return None
    if len({ranked_shape(value)[0] for value in site.operands[:2]} - {DYNAMIC}) > 1:
        raise Decline("its batch is broadcast")
    form = _Form((1,), 2, [(0, 0)] * 2, ["n", "x", "o", "c"], "n, x, c", "n, c, o", [(1, 1)] * 2)
    return _rewritten(site, form, bias=None)


def _multiplies_bytes(site: Site) -> bool:
    elements = [element_of(value) for value in (*site.operands[:2], site.op.result)]
    if any(element.startswith("!quant.") for element in elements):
        raise Decline("it has quantized element types, not plain i8")
    return elements == ["i8", "i8", "i32"]


def _rewritten(site: Site, form: _Form, bias: Value | None) -> Value:
    builder, (data, weights, *_) = site.builder, site.operands
    weight_shape, rank = ranked_shape(weights), len(ranked_shape(data))
    if any(weight_shape[axis] == DYNAMIC for axis in (*form.summed_axes, form.output_axis)):
        raise Decline("the shape of its weights is dynamic")
    data_zero, weight_zero = zero_points(site)
    inputs, outputs = weight_shape[form.summed_axes[-1]], weight_shape[form.output_axis]
    input_multiple, output_multiple = channel_multiples(site.target)
    spare = 1 if weight_zero else 0
    more_inputs = -inputs % math.lcm(_INPUT_MULTIPLE, input_multiple)
    more_outputs = spare + -(outputs + spare) % math.lcm(_OUTPUT_MULTIPLE, output_multiple)
    offsets = _offsets(site, form, bias, more_inputs)

    # Flipping the sign bit adds 128. MLIR's integers are signless: the core reads them as unsigned.
    sign_bit = builder.constant(np.full([1] * rank, -128), "i8")
    unsigned = builder.elementwise("tosa.bitwise_xor", data, sign_bit)
    unsigned = padded(builder, unsigned, [*form.padding, (0, more_inputs)], data_zero ^ -128)
    amounts = {form.summed_axes[-1]: more_inputs, form.output_axis: more_outputs}
    padding = [(0, amounts.get(axis, 0)) for axis in range(rank)]
    weights = padded(builder, weights, padding, weight_zero)
    shape = [*ranked_shape(site.op.result)[:-1], outputs + more_outputs]
    core = _core(builder, form, unsigned, weights, shape)

    total = channels(builder, core, 0, outputs, None) if more_outputs else core
    if weight_zero:
        total = builder.elementwise("tosa.sub", total, channels(builder, core, outputs, 1, None))
    for offset in offsets:
        total = builder.op("tosa.add", [total, offset], site.result_types[0])
    if total.type != site.result_types[0]:
        total = builder.op("tensor.cast", [total], site.result_types[0])
    return total


def _offsets(site: Site, form: _Form, bias: Value | None, more_inputs: int) -> list[Value]:
    """What to add to Σ u·(w - zw), in turn: the correction and the bias, as one if they fold."""
    builder, weights = site.builder, site.operands[1]
    data_zero, weight_zero = zero_points(site)
    shifted_zero, shape = data_zero + 128, ranked_shape(weights)
    known = stored_constant(weights)
    known = known if known is not None and is_compact(known) else None
    *kernel, inputs = (shape[axis] for axis in form.summed_axes)
    _check_sums_fit(known, form, math.prod(kernel), inputs, more_inputs, weight_zero)
    # In the axes of the result. A matmul has other weights in each batch.
    per_channel = [1 if bias is not None else shape[0], *[1] * (len(shape) - 2)]
    per_channel.append(shape[form.output_axis])
    known_bias = np.zeros(1, np.int64) if bias is None else stored_constant(bias)
    offsets = []
    if known is not None:
        sums = known.sum(form.summed_axes, np.int64) - math.prod(kernel) * inputs * weight_zero
        constant = -shifted_zero * sums.reshape(per_channel)
        if known_bias is not None:
            constant, bias = constant + known_bias, None
        if constant.min() < _I32.min or constant.max() > _I32.max:
            raise Decline("the bias with the correction would overflow i32")
        if constant.any():
            offsets.append(builder.constant(constant, "i32"))
    elif shifted_zero:
        ones = [1] * len(shape)
        total = builder.cast(weights, "i32")
        if weight_zero:
            zero = builder.constant(np.full(ones, weight_zero), "i32")
            total = builder.elementwise("tosa.sub", total, zero)
        for axis in form.summed_axes:
            dims = [1 if at == axis else dim for at, dim in enumerate(ranked_shape(total))]
            total = builder.op("tosa.reduce_sum", [total], builder.tensor(dims, "i32"), axis=axis)
        factor = builder.constant(np.full(ones, -shifted_zero), "i32")
        offsets.append(builder.reshape(builder.elementwise("tosa.mul", total, factor), per_channel))
    if bias is not None:
        # Last and on its own: the sum so far is then the original's accumulator.
        offsets.append(builder.reshape(bias, [1, 1, 1, *ranked_shape(bias)]))
    return offsets


def _check_sums_fit(
    weights: Array | None, form: _Form, taps: int, inputs: int, more_inputs: int, weight_zero: int
) -> None:
    """Unsigned data doubles the range of a sum, so it can overflow where the original does not."""
    if weights is None:
        plain, centred = (taps * inputs * each for each in (128, 128 + abs(weight_zero)))
    else:
        plain, centred = (
            _largest_sum(weights, zero, form.summed_axes) for zero in (0, weight_zero)
        )
    in_padding = taps * more_inputs * abs(weight_zero)
    in_spare_channel = taps * (inputs + more_inputs) * abs(weight_zero)
    if 255 * max(plain + in_padding, centred, in_spare_channel) > _I32.max:
        raise Decline(f"a sum of {taps * inputs:,} unsigned products could overflow i32")


def _largest_sum(weights: Array, zero: int, axes: tuple[int, ...]) -> int:
    """The greatest magnitude that a sum of some of one channel's `weights - zero` reaches."""
    centred = weights.astype(np.int16) - zero
    return max(int(np.maximum(each, 0).sum(axes, np.int64).max()) for each in (centred, -centred))


def _core(builder: Builder, form: _Form, data: Value, weights: Value, shape: list[int]) -> Value:
    """Σ u·w, with the data read as unsigned."""
    i8, i32, type_ = builder.type("i8"), builder.type("i32"), builder.tensor(shape, "i32")
    dynamic_axes = [axis for axis, dim in enumerate(shape) if dim == DYNAMIC]
    sizes = [_window_count(builder, data, axis, *form.windows[axis]) for axis in dynamic_axes]
    zero = builder.op("arith.constant", [], i32, value=0)
    zeros = builder.op("tensor.splat", [zero, *sizes], type_)
    indices = (form.data_index, form.weight_index, ", ".join(form.loops[: len(shape)]))
    maps = [f"affine_map<({', '.join(form.loops)}) -> ({index})>" for index in indices]
    kinds = ["parallel"] * len(shape) + ["reduction"] * len(form.summed_axes)
    attributes = {
        "indexing_maps": f"[{', '.join(maps)}]",
        "iterator_types": f"[{', '.join(f'#linalg.iterator_type<{kind}>' for kind in kinds)}]",
        "operandSegmentSizes": "array<i32: 2, 1>",
    }
    parsed = {name: builder.attribute(text) for name, text in attributes.items()}
    generic = builder.create("linalg.generic", [data, weights, zeros], [type_], parsed, regions=1)
    block = builder.ir.Block.create_at_start(
        generic.regions[0], [i8, i8, i32], [builder.location] * 3
    )
    body = Builder(block, builder.location)
    byte, weight, total = block.arguments
    factors = [body.op("arith.extui", [byte], i32), body.op("arith.extsi", [weight], i32)]
    product = body.op("arith.muli", factors, i32)
    body.create("linalg.yield", [body.op("arith.addi", [total, product], i32)], [])
    return generic.result


def _window_count(builder: Builder, data: Value, axis: int, span: int, stride: int) -> Value:
    """(dim - span) / stride + 1, at run time."""
    index = builder.type("index")

    def number(value: int) -> Value:
        return builder.op("arith.constant", [], index, value=builder.number(value, index))

    size = builder.op("tensor.dim", [data, number(axis)], index)
    if span != stride:
        size = builder.op("arith.addi", [size, number(stride - span)], index)
    return size if stride == 1 else builder.op("arith.divsi", [size, number(stride)], index)
