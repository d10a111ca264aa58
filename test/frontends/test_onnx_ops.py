"""ONNX ops whose attributes, types or opsets torch-mlir misreads or refuses."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tosa_py
from support import op_counts
from support.onnx_models import (
    assert_matches,
    branch,
    model_of,
    normal,
    on_cpu,
    on_runtime,
    rare,
    side_by_side,
)


def result_of(model, *inputs):
    return on_cpu(tosa_py.from_onnx(model), *inputs)[0].tolist()


def test_gemm_scales_with_and_without_a_bias():
    nodes = [
        "Gemm<alpha = 0.25>(x, w)",
        "Gemm<alpha = -3.0, transA = 1, transB = 1>(x, w)",
        "Gemm<alpha = 0.5, beta = 2.0>(x, w, b)",
        "Gemm<alpha = 0.5, beta = 0.0>(x, w, huge)",
    ]
    weights = {"w": normal(4, 4, seed=1), "b": normal(4), "huge": np.float32([np.inf] * 4)}
    assert_matches(side_by_side(nodes, "float[4, 4] x", **weights), normal(4, 4))


def test_einsum_without_an_arrow():
    equations = ("ij,jk", "kj,ji", "ij,ij", "i j , k j", "...j,jk", "ij,kl")
    nodes = [f'Einsum<equation = "{each}">(x, w)' for each in equations]
    assert_matches(side_by_side(nodes, "float[3, 3] x", w=normal(3, 3, seed=1)), normal(3, 3))


@pytest.mark.parametrize(
    ("reverse", "expected"), [(0, [0, 1, 3, np.inf]), (1, [np.inf, np.inf, 4, 0])]
)
def test_an_exclusive_sum_never_adds_its_own_element(reverse, expected):
    body = f"y = CumSum<exclusive = 1, reverse = {reverse}>(x, axis)"
    model = model_of(body, "float[4] x", axis=-1)
    assert result_of(model, np.float32([1, 2, np.inf, 4])) == expected


@pytest.mark.parametrize(("last", "expected"), [(0, 1), (1, 3)])
def test_argmin_finds_the_least_int8(last, expected):
    model = model_of(f"y = ArgMin<select_last_index = {last}>(x)", "int8[5] x", "int64[] y")
    assert result_of(model, np.int8([-127, -128, 127, -128, 0])) == [expected]


def test_reductions_of_extreme_numbers():
    nodes = ["ReduceLogSumExp(x, axes)", "LpNormalization(x)", "LpNormalization<p = 1>(x)"]
    x = np.float32([[500, 499, -500], [0, 0, 0], [-300, -301, -302]])
    assert_matches(side_by_side(nodes, "float[3, 3] x", axes=[1]), x)


def test_ops_that_onnx_defines_by_others():
    nodes = ["RMSNormalization(x, w)", "GroupNormalization<num_groups = 2>(x, w, w)", "Swish(x)"]
    assert_matches(side_by_side(nodes, "float[2, 4, 4] x", opset=24, w=normal(4)), normal(2, 4, 4))


def test_casts_and_constants_of_types_that_torch_lacks():
    body = "a = Cast<to = 4>(x) b = Gather(table, rows) c = Max(a, b) y = Cast<to = 13>(c)"
    weights = {"table": np.uint16([7, 40000]), "rows": np.arange(9000) % 2}
    model = model_of(body, "int32[9000] x", "uint64[] y", **weights)
    assert result_of(model, np.resize(np.int32([-1, 3, 65537]), 9000))[:3] == [65535, 40000, 7]


@pytest.mark.parametrize("dtype", ["uint8", "uint32"])
def test_an_unsigned_table(dtype):
    model = model_of("y = Gather(w, x)", "int64[2] x", f"{dtype}[] y", w=np.array([1, 200], dtype))
    assert result_of(model, np.int64([1, 0])) == [200, 1]


def test_a_long_mean_of_bf16_passes_the_check():
    body = "a = Cast<to = 16>(x) b = Abs(a) c = ReduceMean(b) y = Cast<to = 1>(c)"
    module = tosa_py.from_onnx(model_of(body, "float[4096] x"))
    assert on_cpu(module, np.full(4096, -3, np.float32))[0].tolist() == [3]


def test_a_large_odd_exponent_keeps_the_sign():
    model = model_of("y = Pow(x, n)", "float[3] x, int32[3] n")
    assert result_of(model, np.float32([-1, -1, -2]), np.int32([2**30 + 1, 2**30, -1])) == [
        -1,
        1,
        -0.5,
    ]


def test_is_inf_heeds_the_sign():
    nodes = [f"IsInf<detect_negative = {a}, detect_positive = {b}>(x)" for a in "01" for b in "01"]
    x = np.float32([-np.inf, np.inf, np.nan, 3e38])
    assert_matches(side_by_side(nodes, "float[4] x", "bool"), x)


def test_one_hot_is_cold_for_an_index_out_of_range():
    model = model_of(
        "y = OneHot(x, depth, values)", "int64[4] x", depth=2, values=np.float32([5, 7])
    )
    assert result_of(model, np.int64([1, -2, 2, -3])) == [[5, 7], [7, 5], [5, 5], [5, 5]]


def test_a_negative_pad_crops():
    nodes = [f'Pad<mode = "{mode}">(x, pads)' for mode in ("constant", "edge", "reflect")]
    nodes.append("Pad(x, pads, fill, axes)")
    weights = {"pads": [-1, 2, 1, -2], "fill": np.float32(9), "axes": [-1, 0]}
    assert_matches(side_by_side(nodes, "float[5, 6] x", **weights), normal(5, 6))


@pytest.mark.parametrize("opset", [9, 11, 13])
def test_ops_that_flattened_their_input_before_opset_13(opset):
    kinds, options = ("Hardmax", "Softmax", "LogSoftmax"), ("", "<axis = 0>", "<axis = 2>")
    nodes = [f"{kind}{option}(x)" for kind in kinds for option in options]
    assert_matches(side_by_side(nodes, "float[2, 3, 2, 4] x", opset=opset), normal(2, 3, 2, 4))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, ["Upsample<mode = {}, scales = [1.0, 1.0, 3.0, 1.5]>(x)"]),
        (9, ["Upsample<mode = {}>(x, up)"]),
        (10, ["Resize<mode = {}>(x, up)", "Resize<mode = {}>(x, down)"]),
    ],
)
def test_an_old_resize_reads_from_the_corner(opset, nodes, mode):
    scales = {"up": np.float32([1, 1, 3, 1.5]), "down": np.float32([1, 1, 0.6, 0.75])}
    nodes = [each.format(f'"{mode}"') for each in nodes]
    model = side_by_side(nodes, "float[1, 2, 7, 8] x", opset=opset, **scales)
    assert_matches(model, normal(1, 2, 7, 8))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32"])
def test_a_linear_resize_mixes_integers(dtype):
    body, scales = 'y = Resize<mode = "linear">(x, , scales)', np.float32([1, 1, 2, 4])
    model = model_of(body, f"{dtype}[1, 2, 3, 4] x", f"{dtype}[] y", scales=scales)
    assert_matches(model, np.random.default_rng(0).integers(-128, 256, (1, 2, 3, 4)).astype(dtype))


@pytest.mark.parametrize("opset", [12, 22])
def test_ceil_mode_leaves_out_a_window_that_starts_in_the_padding(opset):
    windows = [
        f"kernel_shape = [{k}, {k}], strides = [{s}, {s}], pads = {[p] * 4}, ceil_mode = 1"
        for k, s, p in ((2, 2, 1), (3, 3, 1), (1, 2, 0), (3, 2, 0), (2, 3, 0))
    ]
    kinds = ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, ")
    nodes = [f"{kind}{window}>(x)" for kind, window in itertools.product(kinds, windows)]
    assert_matches(side_by_side(nodes, "float[1, 2, 5, 6] x", opset=opset), normal(1, 2, 5, 6))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["int8", "uint8", "float16"])
def test_uneven_padding_never_wins_a_max_pool(name):
    paddings = ("pads = [0, 1, 1, 0]", 'auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"')
    nodes = [f"MaxPool<kernel_shape = [2, 2], strides = [2, 2], {each}>(x)" for each in paddings]
    x = np.arange(-128, -78).reshape(1, 2, 5, 5).astype(name)
    assert_matches(side_by_side(nodes, f"{name}[1, 2, 5, 5] x", name), x)


def test_transposed_convolutions():
    paddings = (
        *('auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"', "pads = [0, 2, 1, 0]"),
        *("pads = [2, 0, 0, 1], output_padding = [1, 2]", "output_shape = [8, 14]"),
        *("pads = [1, 0, 0, 2], dilations = [2, 1]", "pads = [1, 1, 0, 3], group = 2"),
    )
    nodes = [f"ConvTranspose<strides = [2, 3], {each}>(x, w)" for each in paddings]
    nodes.append("ConvTranspose<strides = [2, 2], pads = [0, 1, 1, 0]>(x, w, b)")
    weights = {"w": normal(4, 3, 3, 4, seed=1), "b": normal(3)}
    assert_matches(side_by_side(nodes, "float[1, 4, 4, 5] x", **weights), normal(1, 4, 4, 5))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Conv(x, w)", "an input with 6 channels, but weights for 3"),
        ("ConvTranspose(x, w)", "an input with 6 channels, but weights for 4"),
        ("Conv<group = 2>(x, w, b)", r"4 output channels, but a bias of shape \[1\]"),
        ("Conv<group = 2, kernel_shape = [1, 1]>(x, w)", "a kernel_shape of"),
    ],
)
def test_a_convolution_whose_operands_do_not_fit(node, message):
    model = model_of(f"y = {node}", "float[1, 6, 4, 4] x", w=normal(4, 3, 2, 2), b=normal(1))
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(model, check=False)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (
            "y, m, v = BatchNormalization<training_mode = 1>(x, s, s, s, s)",
            "statistics of its batch",
        ),
        ("y = Dropout(x, , yes)", "draws random numbers"),
    ],
)
def test_training_is_refused(node, message):
    model = model_of(node, s=np.ones(4, np.float32), yes=True)
    with pytest.raises(tosa_py.TosaPyError, match=message):
        tosa_py.from_onnx(model, check=False)


def test_a_large_integer_is_dequantized_before_it_becomes_f16():
    model = model_of(
        "y = DequantizeLinear(x, s)", "int32[2] x", "float16[] y", s=np.float16(2**-10)
    )
    assert result_of(model, np.int32([2**20, -3 * 2**17])) == [1024, -384]


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_four_bit_weights(dtype):
    def nibbles(*shape):
        low = int(ml_dtypes.iinfo(dtype).min)
        return np.random.default_rng(0).integers(low, low + 16, shape).astype(dtype)

    body = """a = DequantizeLinear(w, one)
        b = DequantizeLinear<axis = 1>(w, each, zeros)
        c = DequantizeLinear<axis = 0, block_size = 4>(w, blocks, block_zeros)
        q = QuantizeLinear<axis = 1>(real, each, zeros)
        d = DequantizeLinear<axis = 1>(q, each, zeros)
        all = Concat<axis = 1>(a, b, c, d)
        y = MatMul(x, all)"""
    scales = {"one": np.float32(0.1), "each": abs(normal(3)), "blocks": abs(normal(2, 3))}
    integers = {"w": nibbles(7, 3), "zeros": nibbles(3), "block_zeros": nibbles(2, 3)}
    model = model_of(body, "float[2, 7] x", opset=21, real=4 * normal(7, 3), **scales, **integers)
    assert_matches(model, normal(2, 7))


def test_weights_that_onnx_runtime_packed():
    random = np.random.default_rng(0)
    product = "com.microsoft.MatMulNBits<K = 40, N = 5, bits = 4, block_size = 16>"
    packed = {"w": (5, 3, 8), "zeros": (5, 2)}
    weights = {name: random.integers(0, 256, shape, np.uint8) for name, shape in packed.items()}
    nodes = [f"{product}(x, w, scales)", f"{product}(x, w, scales, zeros)"]
    model = side_by_side(nodes, "float[2, 40] x", scales=normal(5, 3) / 8, **weights)
    assert_matches(model, normal(2, 40))


@pytest.mark.parametrize(
    "body",
    ["y = GatherElements<axis = 1>(x, at)", "y = GatherND(x, at)", "y = ScatterND(x, at, v)"],
)
def test_an_index_past_an_inner_axis_does_not_reach_the_next_row(body):
    model = model_of(body, "float[3, 4] x, int64[1, 2] at", v=np.float32([9]))
    x, run = normal(3, 4), tosa_py.compile(tosa_py.from_onnx(model))
    assert_matches(model, x, np.array([[1, -4]]))
    for index in (4, -5):
        with pytest.raises(tosa_py.TosaPyError, match="out of range"):
            run(x, np.array([[1, index]]))


def test_onnx_runtimes_own_dequantize_of_four_bits():
    body = "v = com.microsoft.DequantizeLinear(w, scale) y = Add(x, v)"
    weights = {"w": np.array([-8, -1, 0, 7], ml_dtypes.int4), "scale": np.float32(0.5)}
    model = model_of(body, "float[4] x", opset=17, **weights)
    assert result_of(model, np.ones(4, np.float32)) == [-3, 0.5, 1, 4.5]


def test_attention():
    nodes = [
        "Attention(q, k, k)",
        "Attention<is_causal = 1, scale = 0.3>(q, k, k)",
        "Attention<softcap = 1.5>(q, k, k, bias)",
        "Attention(q, k, k, mask)",
        "Attention(q, k, k, , , , lengths)",
        "Attention<q_num_heads = 4, kv_num_heads = 2>(tokens, pairs, pairs)",
    ]
    inputs = "float[2, 4, 3, 8] q, float[2, 2, 5, 8] k, bool[3, 5] mask, float[2, 3, 16] tokens"
    weights = {"bias": normal(3, 5), "lengths": [2, 5], "pairs": normal(2, 6, 8)}
    mask = np.tri(3, 5, -1, bool)  # the first query sees nothing
    arrays = normal(2, 4, 3, 8), normal(2, 2, 5, 8, seed=1), mask, normal(2, 3, 16)
    assert_matches(side_by_side(nodes, inputs, opset=24, **weights), *arrays)


def test_attention_with_a_cache():
    body = "y, keys, values = Attention<is_causal = 1>(x, x, x, , past, past)"
    outputs = "float[] y, float[] keys, float[] values"
    model = model_of(body, "float[1, 2, 3, 4] x, float[1, 2, 5, 4] past", outputs, opset=23)
    assert_matches(model, normal(1, 2, 3, 4), normal(1, 2, 5, 4, seed=1))


def test_an_attention_mask_of_one_column_is_broadcast():
    x, mask = normal(1, 2, 3, 4), np.array([[True], [False], [True]])
    one, whole = (
        model_of("y = Attention(x, x, x, mask)", "float[1, 2, 3, 4] x", opset=23, mask=each)
        for each in (mask, mask.repeat(3, 1))
    )
    found = on_cpu(tosa_py.from_onnx(one, check=False), x)
    np.testing.assert_allclose(found, on_runtime(whole, x), atol=1e-5)


def test_grid_sample():
    nodes = [
        f'GridSample<mode = "{mode}", padding_mode = "{padding}", align_corners = {at % 2}>(x, g)'
        for at, (mode, padding) in enumerate(
            itertools.product(("linear", "nearest", "cubic"), ("zeros", "border", "reflection"))
        )
        if mode != "cubic" or padding == "zeros"
    ]
    model = side_by_side(nodes, "float[2, 3, 4, 5] x, float[2, 6, 7, 2] g", opset=20)
    assert_matches(model, normal(2, 3, 4, 5), normal(2, 6, 7, 2, seed=1))


def test_affine_grids_crops_and_running_products():
    nodes = [
        *(f"AffineGrid<align_corners = {each}>(x, size)" for each in (0, 1)),
        "CenterCropPad<axes = [1, 2]>(x, shape)",
    ]
    weights = {"size": [2, 1, 4, 5], "shape": [5, 2]}
    assert_matches(side_by_side(nodes, "float[2, 2, 3] x", opset=20, **weights), normal(2, 2, 3))
    body = "y = CumProd<exclusive = 1, reverse = 1>(x, axis)"
    model = model_of(body, "float[5] x", opset=26, axis=0)
    assert result_of(model, np.float32([0, 2, 3, 4, 5])) == [120, 60, 20, 5, 1]


def test_fourier_transforms():
    nodes = ["DFT(z)", "DFT<inverse = 1>(z, , axis)", "DFT<onesided = 1>(x, length)"]
    inputs = "float[2, 3, 6, 2] z, float[2, 5, 1] x"
    model = side_by_side(nodes, inputs, opset=20, axis=1, length=8)
    assert_matches(model, normal(2, 3, 6, 2), normal(2, 5, 1))


def test_an_if_on_the_data_selects():
    inner = f"then_branch = {branch('u = Neg(x)', 'u')}, else_branch = {branch('u = Abs(x)', 'u')}"
    sides = branch(f"t = If<{inner}>(b)"), branch("c = Constant<value_float = 3.0>() t = Mul(x, c)")
    body = "y = If<then_branch = {}, else_branch = {}>(a)".format(*sides)
    run = tosa_py.compile(tosa_py.from_onnx(model_of(body, "float[2] x, bool a, bool[1] b")))
    found = [
        run(np.float32([1, -2]), np.array(a), np.array([b])).tolist()
        for a, b in ((True, True), (True, False), (False, True))
    ]
    assert found == [[-1, 2], [1, 2], [3, -6]]


@pytest.mark.parametrize(
    ("node", "other", "opset"),
    [
        ('Resize<mode = "linear">(x, scales)', "Resize(x, scales)", 10),
        ("Hardmax(x)", "Neg(x)", 11),
        ("Swish(x)", "Neg(x)", 24),
    ],
)
def test_an_op_keeps_its_meaning_in_a_branch(node, other, opset):
    model = rare(node, other, opset, scales=np.float32([1, 1, 2, 2]))
    assert_matches(model, normal(1, 2, 3, 4), np.array(2e9, np.float32))


def test_the_check_allows_for_approximations_in_a_branch():
    """ONNX Runtime's sigmoid of -17 is right to 1e-7, which is all of it."""
    node = "Sub(x, x) u = Sub(t, far) v = Sigmoid(u)"
    model = rare(node, "Neg(x)", 17, far=np.float32(17))
    model.graph.node[1].attribute[0].g.output[0].name = "v"
    assert op_counts(tosa_py.from_onnx(model))["tosa.sigmoid"] == 1


def test_branches_of_two_shapes_are_refused():
    sides = branch("t = Neg(x)"), branch("t = ReduceMax(x)")
    body = "[culprit] z = If<then_branch = {}, else_branch = {}>(a) y = Identity(z)".format(*sides)
    with pytest.raises(tosa_py.TosaPyError, match=r"culprit.*shapes \[2\] and \[1\]"):
        tosa_py.from_onnx(model_of(body, "float[2] x, bool a"), check=False)
