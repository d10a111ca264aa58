"""Each remedy makes an op legal on a U55, and computes the same on the reference model."""

import numpy as np
import pytest

import tosa_py
from support import assert_same_results, op_counts, parse, results_of
from support.device_writer import Writer
from support.vela import ACCELERATORS, on_chip, refusal

U55 = "ethos-u55"
EXTREMES = np.array(
    [-(2**31), 1 - 2**31, -129, -128, -3, -1, 0, 1, 3, 127, 128, 2**31 - 1], np.int32
)
CASES = {}


def case(rule, *variants):
    def register(build):
        for number, arguments in enumerate(variants or [()]):
            CASES[f"{build.__name__}{number}"] = rule, build, arguments

    return register


@case("stride-to-channels", ([4, 4], [3, 0, 1, 2]), ([1, 5], [1, 1, 0, 1]))
def strided_conv2d(w, stride, pad):
    x, weights = w.argument([2, 11, 9, 3]), w.random([4, 7, 3, 3], "i8")
    return w.rescale(w.convolution("conv2d", x, weights, stride, pad), "i8", 5, per_channel=True)


@case("stride-to-subsampling")
def strided_depthwise(w):
    x, weights = w.argument([1, 13, 12, 2], "i16"), w.random([3, 2, 2, 2], "i8")
    return w.rescale(w.convolution("depthwise_conv2d", x, weights, [4, 5], [1, 1, 0, 0]), "i16", 4)


@case("stride-to-subsampling", ["avg_pool2d"], ["max_pool2d"])
def strided_pool(w, name):
    return w.pool(name, w.argument([1, 12, 12, 2]), [5, 6], [4, 6], [1, 0, 3, 3])


@case("transpose-conv-to-conv2d", ("i8", [4, 3], [-1, 2, 1, -1]), ("i16", [2, 2], [-2, 0, 0, -1]))
def transposed(w, element, stride, pad):
    x, weights = w.argument([2, 3, 4, 2], element), w.random([3, 5, 2, 2], "i8")
    return w.rescale(w.transposed_convolution(x, weights, stride, pad), element, 4, True)


@case("transpose-conv-to-conv2d")
def transposed_into_one_row(w):
    x, weights = w.argument([1, 1, 1, 5]), w.random([3, 2, 3, 5], "i8")
    return w.transposed_convolution(x, weights, [2, 2], [-1, 1, 1, 0])


@case(
    "split-copy",
    ["slice"],
    ["concat", 0],
    ["concat", 1],
    ["tile"],
    ["reshape"],
    ["identity"],
    ["pad"],
)
def long_copy(w, name, axis=0):
    x = w.argument([2, 40000], "i32")
    inputs, shape = {
        "slice": ([w.dims([1, 5]), w.dims([1, 39000])], [1, 39000]),
        "concat": ([x], [[4, 40000], [2, 80000]][axis]),
        "tile": ([w.dims([2, 2])], [4, 80000]),
        "reshape": ([w.dims([4, 20000])], [4, 20000]),
        "identity": ([], x.shape),
        "pad": ([w.dims([1, 0, 2, 1]), w.constant([7], "i32")], [3, 40003]),
    }[name]
    return w.op(name, [x, *inputs], shape, **{"axis": axis} if name == "concat" else {})


@case("conv3d-to-conv2d", ["i8"], ["i16"])
def deep_conv3d(w, element):
    x, weights = w.argument([2, 5, 4, 4, 2], element), w.random([3, 2, 3, 1, 2], "i8")
    total = w.convolution("conv3d", x, weights, [2, 1, 1], [1, 1, 1, 0, 0, 0], [2, 1, 1])
    return total if element == "i8" else w.rescale(total, element, 4)


@case("slice-on-fewer-axes", ([1], True), ([3], True), ([2, 3], False))
def slice_into_a_batch(w, outer, is_pool):
    start, size = [*(dim - 1 for dim in outer), 1, 0, 1, 0], [*[1] * len(outer), 3, 5, 4, 2]
    x = w.op("slice", [w.argument([*outer, 4, 5, 6, 2]), w.dims(start), w.dims(size)], size)
    x = w.reshape(x, size[-4:])
    return w.pool("max_pool2d", x, [2, 2], [1, 1], [0] * 4) if is_pool else w.rescale(x, "i8", 1)


@case("split-sum", ([1, 70, 2, 1], [2, 67, 2, 1], 2), ([1, 1, 1, 65537], [1, 1, 1, 65537], 0))
def long_sum(w, shape, kernel, pad):
    return w.convolution(
        "conv2d", w.argument(shape), w.random(kernel, "i8"), [1, 1], [pad, 0, 0, 0]
    )


@case("multiplier-to-channels")
def large_multiplier(w):
    x, weights = w.argument([1, 257, 256, 2]), w.random([1, 2, 2, 2], "i8")
    return w.convolution("depthwise_conv2d", x, weights, [1, 1], [0, 0, 1, 0])


@case("pad-to-concat", (1, -5), (4, 0))
def pad_of_zero(w, stride, zero):
    inputs = [w.argument([1, 9, 9, 2]), w.dims([0, 0, 1, 1, 2, 0, 0, 0]), w.constant([0], "i8")]
    x, weights = w.op("pad", inputs, [1, 11, 11, 2]), w.random([2, 3, 3, 2], "i8")
    return w.convolution("conv2d", x, weights, [stride] * 2, [0] * 4, zero=zero)


@case("drop-unread-input")
def only_padding(w):
    x, weights = w.argument([1, 4, 9, 1]), w.random([2, 1, 3, 1], "i8")
    return w.convolution("conv2d", x, weights, [8, 8], [1, 4, 0, 2])


@case("bias-to-add")
def computed_bias(w):
    x, bias = w.argument([1, 3, 3, 2]), w.cast(w.argument([4]), "i32")
    return w.convolution("conv2d", x, w.random([4, 1, 1, 2], "i8"), [1, 1], [0] * 4, bias=bias)


@case("fold-operands")
def computed_weights(w):
    weights = w.transpose(w.random([1, 1, 2, 4], "i8"), [3, 0, 1, 2])
    return w.convolution("conv2d", w.argument([1, 3, 3, 2]), weights, [1, 1], [0] * 4)


@case("average-to-depthwise", ["i8"], ["i16"])
def large_average(w, element):
    return w.pool("avg_pool2d", w.argument([1, 12, 12, 8], element), [9, 10], [1, 2], [4, 4, 4, 4])


@case(
    "nearest-resize-to-copies",
    ([2, 1, 2, 1], [0, 0], [1, 1]),
    ([6, 2, 6, 2], [-2, -2], [2, 2]),
    ([1, 2, 7, 5], [0, -1], [0, 3]),
)
def nearest(w, *geometry):
    return w.resize(w.argument([2, 7, 6, 3]), "NEAREST_NEIGHBOR", *geometry)


@case("bilinear-resize-to-arithmetic", ("i8", [4, 2, 7, 3]), ("i16", [4, 2, 4, 2]))
def bilinear(w, element, scale):
    x = w.resize(w.argument([1, 5, 6, 2], element), "BILINEAR", scale, [-1, -1], [1, 1])
    return w.rescale(x, element, 5)


@case(
    "bilinear-resize-to-arithmetic",
    ([4, 2, 4, 2], [-1, -1], [1, 1]),
    ([8, 2, 6, 2], [-3, -2], [3, 2]),
    ([2, 1, 1, 1], [0, 0], [1, 0]),
    ([3, 1, 2, 1], [2, -2], [1, 1]),
)
def bilinear_by_phases(w, scale, offset, border):
    return w.rescale(w.resize(w.argument([2, 5, 6, 3]), "BILINEAR", scale, offset, border), "i8", 5)


REFLECTED = np.pad(np.arange(30).reshape(5, 6), 2, "reflect").ravel()


@case("gather-to-copies", [[REFLECTED] * 2], [[[7, 0, 29, 3], [1, 1, 1, 2]]])
def lookup(w, indices):
    return w.gather(w.argument([2, 30, 2]), w.constant(indices, "i32"))


@case("argmax-on-last-axis")
def argmax_of_rows(w):
    return w.reduce("argmax", w.argument([2, 3, 9, 4]), 2)


@case("reverse-on-middle-axis", ["i8"], ["i32"])
def reversed_channels(w, element):
    return w.op("reverse", [w.argument([2, 3, 5], element)], [2, 3, 5], axis=2)


@case("reduce-to-tree", ("min", [2, 7, 3]), ("sum", [1, 3, 257, 256]))
def reduction(w, name, shape):
    x = w.argument(shape, "i32") if name == "min" else w.cast(w.argument(shape), "i32")
    return w.reduce(f"reduce_{name}", x, 1)


@case("split-transpose", ([70000, 2], [1, 0]), ([300, 1, 300, 2], [3, 1, 2, 0]))
def large_transpose(w, shape, perms):
    return w.transpose(w.argument(shape), perms)


@case("split-concat")
def long_concat(w):
    return w.op("concat", [w.argument([1, 2]), w.argument([1, 2])] * 33, [66, 2], axis=0)


@case("matmul-by-bytes")
def matmul_of_i16_and_bytes(w):
    y = w.rescale(w.argument([2, 9, 4]), "i16", 1)
    return w.rescale(w.matmul(w.argument([2, 3, 9], "i16"), y), "i16", 9)


@case("widen-shift", ("logical_left_shift", {}), ("arithmetic_right_shift", {"round": False}))
def narrow_shift(w, name, attributes):
    return w.op(name, [w.argument([8, 8]), w.constant([[*range(8)]], "i8")], [8, 8], **attributes)


@case("not-to-subtraction")
def inverted(w):
    return w.op("bitwise_not", [w.argument([64], "i16")], [64])


def legalized(text, rule):
    after = parse(text)
    strict = f"tosa-report-unsupported{{target={U55} strict}}"
    result = tosa_py.run(after, [tosa_py.Legalize(target=U55), strict])
    assert result.statistics["tosa-legalize"][rule]
    assert result.reports[-1].messages == []
    return after


def whole_range(writer):
    numbers = np.random.default_rng(1)
    limits = [np.iinfo(f"int{each.element[1:]}") for each in writer.arguments]
    pairs = zip(writer.arguments, limits, strict=True)
    return [numbers.integers(of.min, of.max, each.shape, of.dtype, True) for each, of in pairs]


@pytest.mark.parametrize("name", CASES)
def test_a_remedy_is_exact_also_in_the_stream(name):
    rule, build, arguments = CASES[name]
    writer = Writer()
    text = writer.text(build(writer, *arguments))
    after = legalized(text, rule)
    assert_same_results(parse(text), after, whole_range(writer))
    comparison = on_chip(parse(text), after, ACCELERATORS[U55], inputs=whole_range(writer))
    assert comparison, comparison


def test_conditions_hold_at_the_ends_of_i32():
    w = Writer()
    a, b = w.argument([12, 1], "i32"), w.argument([1, 12], "i32")
    masks = [w.op(name, [a, b], [12, 12], "i1") for name in ("equal", "greater", "greater_equal")]
    masks.append(w.op("logical_xor", [w.transpose(masks[1], [1, 0]), w.cast(a, "i1")], [12, 12]))
    masks.append(w.op("logical_not", [w.reduce("reduce_any", masks[1], 1)], [12, 1]))
    text = w.text(
        w.cast(masks[0], "i8"), *(w.op("select", [m, a, b], [12, 12], "i32") for m in masks)
    )
    after = legalized(text, "condition-to-arithmetic")
    assert_same_results(parse(text), after, [EXTREMES[:, None], EXTREMES[None]])
    assert refusal(after, U55) is None


@pytest.mark.parametrize("is_constant", [True, False])
def test_a_shift_rounds_down_at_the_ends_of_i32(is_constant):
    w, amounts = Writer(), np.arange(32, dtype=np.int32)[None]
    x = w.argument([12, 1], "i32")
    by = w.constant(amounts, "i32") if is_constant else w.argument([1, 32], "i32")
    text = w.text(w.op("arithmetic_right_shift", [x, by], [12, 32], round=False))
    inputs = [EXTREMES[:, None], amounts][: len(w.arguments)]
    (result,) = results_of(legalized(text, "shift-by-rounding"), inputs)
    assert np.array_equal(result, EXTREMES[:, None] >> amounts)


@pytest.mark.parametrize("element", ["i8", "i16"])
def test_a_cast_wraps_at_the_ends_of_i32(element):
    w = Writer()
    after = legalized(w.text(w.cast(w.argument([12], "i32"), element)), "wrap-by-arithmetic")
    assert np.array_equal(results_of(after, [EXTREMES])[0], EXTREMES.astype(f"int{element[1:]}"))


@pytest.mark.parametrize("is_constant", [True, False])
def test_a_left_shift_wraps_without_an_overflow(is_constant):
    w, amounts = Writer(), np.arange(32, dtype=np.int32)[None]
    x = w.argument([12, 1], "i32")
    by = w.constant(amounts, "i32") if is_constant else w.argument([1, 32], "i32")
    text = w.text(w.op("logical_left_shift", [x, by], [12, 32]))
    inputs = [EXTREMES[:, None], amounts][: len(w.arguments)]
    after = legalized(text, "shift-without-overflow")
    assert np.array_equal(results_of(after, inputs)[0], EXTREMES[:, None] << amounts)
    comparison = on_chip(parse(text), after, ACCELERATORS[U55], inputs=inputs)
    assert comparison and "assumes" not in str(comparison)


@pytest.mark.parametrize("shift", [32, 33, 47, 63])
def test_a_mul_rounds_once_at_the_ends_of_each_half(shift):
    edges = [0, 1, 2**15, 2**16, 2**30, 2**31 - 2**15, 2**31]
    near = {sign * edge + step for edge in edges for sign in (1, -1) for step in (-1, 0, 1)}
    drawn = np.random.default_rng(0).integers(-(2**31), 2**31, 40).tolist()
    numbers = np.array([*(each for each in near if -(2**31) <= each < 2**31), *drawn], object)
    w, count = Writer(), len(numbers)
    a, b = w.argument([count, 1], "i32"), w.argument([1, count], "i32")
    text = w.text(w.op("mul", [a, b, w.constant([shift], "i8")], [count, count]))
    after, inputs = (
        legalized(text, "mul-by-halves"),
        [np.int32(numbers[:, None]), np.int32([numbers])],
    )
    expected = numbers[:, None] * numbers + (1 << shift - 1) >> shift
    assert results_of(after, inputs)[0].tolist() == expected.tolist()
    comparison = on_chip(after, after, ACCELERATORS[U55], inputs=inputs)
    assert comparison and "assumes" not in str(comparison)


def test_a_matmul_beyond_i32_is_within_one_step():
    w = Writer()
    x = w.matmul(w.argument([1, 8, 64], "i16"), w.argument([1, 64, 8], "i16"))
    text, inputs = w.text(w.rescale(x, "i16", 21)), whole_range(w)
    inputs[0][0, 0], inputs[1][0, :, 0] = -32768, -32768
    (expected,), (actual,) = (
        results_of(m, inputs) for m in (parse(text), legalized(text, "matmul-by-bytes"))
    )
    assert np.abs(expected.astype(int) - actual).max() <= 1 < expected.max()


def test_a_faster_form_is_not_taken_if_it_does_not_run():
    w = Writer()
    module = parse(w.text(w.matmul(w.argument([1, 1, 65537]), w.random([1, 65537, 1], "i8"))))
    remarks = tosa_py.run(module, tosa_py.Legalize(target="ethos-u85")).remarks
    assert op_counts(module)["tosa.matmul"] == 1
    assert "it would make tosa.conv2d over 65,537 channels" in remarks[0].message


@pytest.mark.parametrize(
    "element", ["ui8", "!quant.uniform<u8:f32, 0.5:3>", "!quant.uniform<i8:f32, 0.5>"]
)
def test_a_signature_gets_storage_types(element):
    type_ = f"tensor<64x{element}>"
    text = f"""func.func @main(%x: {type_}) -> ({type_}, tensor<64xi32>) {{
      %y = tosa.reverse %x {{axis = 0 : i32}} : ({type_}) -> {type_}
      %z = tosa.cast %y : ({type_}) -> tensor<64xi32>
      return %y, %z : {type_}, tensor<64xi32>
    }}"""
    after = legalized(text, "storage-types")
    assert "tensor<64xi8> {tosa_py.element_type" in str(after)
    assert_same_results(parse(text), after)
    assert refusal(after, U55) is None


def test_unsigned_bytes_reach_i32_by_way_of_i16():
    narrow, wide = (
        w.text(w.rescale(w.argument([256], element), "i32", 0, zero=0))
        for w, element in ((Writer(), "i8"), (Writer(), "i16"))
    )
    unsigned = narrow.replace("input_unsigned = false", "input_unsigned = true")
    after, numbers = legalized(unsigned, "rescale-unsigned-by-i16"), np.arange(256, dtype=np.int16)
    assert np.array_equal(
        results_of(after, [numbers.astype(np.int8)]), results_of(parse(wide), [numbers])
    )


def test_each_rescale_of_i48_gets_its_own_convolution():
    w = Writer()
    x, weights = w.argument([1, 2, 2, 2], "i16"), w.random([2, 1, 1, 2], "i8")
    total = w.convolution("conv2d", x, weights, [1, 1], [0] * 4)
    after = parse(text := w.text(w.rescale(total, "i16"), w.rescale(total, "i8")))
    tosa_py.run(after, tosa_py.Prepare(target=U55, strict=True))
    once = str(after)
    tosa_py.run(after, tosa_py.Prepare(target=U55))
    assert str(after) == once
    assert_same_results(parse(text), after)
    assert refusal(after, U55) is None
