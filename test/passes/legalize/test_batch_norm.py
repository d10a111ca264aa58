"""Batch norm folding, proved by running before and after."""

import numpy as np
import pytest

from support import assert_same_results, op_counts, parse, transformed
from support.products import Function, assert_declines, normalized, numbers, rewritten, tensor

FOLD = "tosa-fold-batch-norm"
ARITHMETIC = {"tosa.sub", "tosa.mul", "tosa.add", "tosa.rsqrt"}
POINTWISE = (
    "acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, "
    "dilation = array<i64: 1, 1>"
)


@pytest.mark.parametrize("kind", ["conv2d", "depthwise_conv2d", "transpose_conv2d"])
@pytest.mark.parametrize(("seed", "perms"), [(4, [0, 3, 1, 2]), (8, [0, 1, 2, 3])])
def test_batch_norm_folds(kind, seed, perms):
    function, text = normalized(kind, seed, perms)
    after = rewritten(text, FOLD)
    assert not ARITHMETIC & set(op_counts(after))
    assert_same_results(parse(text), after, function.inputs, tolerance=1e-6)


def test_batch_norm_stays():
    for seed in (1, 2):
        text = normalized("conv2d", seed, [0, 3, 1, 2])[1]
        assert_declines(text, FOLD, "not both float constants")
    text = normalized("conv2d", 4, [0, 3, 1, 2], also_return_convolution=True)[1]
    assert str(transformed(text, FOLD)) == str(parse(text))


class Layers(Function):
    """Pointwise convolutions of one 1×4×4×4 input. All dims are equal, so no shape hides a slip."""

    def __init__(self):
        super().__init__()
        self._generator = np.random.default_rng(0)
        self._data = self.argument(self._numbers((1, 4, 4, 4)), "f32")

    def _numbers(self, shape):
        return numbers(self._generator, shape, "f32")

    def convolution(self, outputs=4, weights=None):
        weights = weights or self.constant(self._numbers((outputs, 1, 1, 4)), "f32")
        bias, zero = self.constant(self._numbers(outputs), "f32"), self.constant([0], "f32")
        type_ = tensor((1, 4, 4, outputs), "f32")
        return self.op("conv2d", [self._data, weights, bias, zero, zero], type_, POINTWISE)

    def scaled(self, value, shape, factor=1):
        scale = self.constant(np.arange(2, 2 + np.prod(shape)).reshape(shape) * factor, "f32")
        return self.op("mul", [value, scale, self.constant([0], "i8")], self.types[value])

    def concat(self, parts, axis, shape):
        return self.op("concat", parts, tensor(shape, "f32"), f"axis = {axis} : i32")

    def muls_left(self, *results):
        text = self.text(*results)
        after = rewritten(text, FOLD)
        assert_same_results(parse(text), after, self.inputs)
        return op_counts(after)["tosa.mul"]


def test_a_grouped_convolution_takes_each_part():
    f = Layers()
    parts = [f.scaled(f.convolution(1), (1, 1, 1, 1)), f.convolution(3)]
    assert f.muls_left(f.scaled(f.concat(parts, 3, (1, 4, 4, 4)), (1, 1, 1, 4))) == 0


def test_a_group_stays_if_a_part_is_read_elsewhere():
    f = Layers()
    parts = [f.convolution(2), f.convolution(2)]
    assert f.muls_left(f.scaled(f.concat(parts, 3, (1, 4, 4, 4)), (1, 1, 1, 4)), parts[1]) == 1


def test_a_concat_along_another_axis_is_no_group():
    f = Layers()
    joined = f.concat([f.convolution(), f.convolution()], 1, (1, 8, 4, 4))
    assert f.muls_left(f.scaled(joined, (1, 1, 1, 4))) == 1


def test_shared_weights_are_scaled_for_each_reader():
    f = Layers()
    weights = f.constant(np.arange(16).reshape(4, 1, 1, 4), "f32")
    results = [f.scaled(f.convolution(4, weights), (1, 1, 1, 4), factor) for factor in (1, 2)]
    assert f.muls_left(*results, f.convolution(4, weights)) == 0


def test_a_layer_that_is_applied_twice_keeps_one_resource():
    f, type_ = Layers(), tensor((4, 1, 1, 4), "f32")
    stored = f.op("const", [], type_, f"values = dense_resource<w> : {type_}")
    weights = f.op("transpose", [stored], type_, "perms = array<i32: 3, 1, 2, 0>")
    results = [f.scaled(f.convolution(4, weights), (1, 1, 1, 4), factor) for factor in (1, 1, 2)]
    blob = np.arange(16, dtype="<f4").tobytes().hex()
    text = f.text(*results) + f'{{-# dialect_resources: {{builtin: {{w: "0x04000000{blob}"}}}} #-}}'
    after = rewritten(text, FOLD)
    assert_same_results(parse(text), after, f.inputs)
    assert str(after).count("dense_resource<w_folded>") == 2


@pytest.mark.parametrize(
    ("shape", "per_channel", "left"),
    [((16, 4), (1, 4), 0), ((4, 16), (4, 1), 1), ((4, 4, 4), (1, 4, 1), 1)],
)
def test_a_reshape_must_keep_the_channels(shape, per_channel, left):
    f = Layers()
    reshaped = f.op("reshape", [f.convolution(), f.shape(shape)], tensor(shape, "f32"))
    assert f.muls_left(f.scaled(reshaped, per_channel)) == left


def test_a_slice_picks_the_channels():
    f = Layers()
    bounds = [f.shape([0, 0, 0, 1]), f.shape([1, 4, 4, 2])]
    part = f.op("slice", [f.convolution(), *bounds], "tensor<1x4x4x2xf32>")
    assert f.muls_left(f.scaled(part, (1, 1, 1, 2))) == 0


def test_weights_that_would_overflow_stay():
    f = Layers()
    weights = f.constant(np.full((4, 1, 1, 4), 1.5e30), "f32")
    result = f.scaled(f.convolution(4, weights), (1, 1, 1, 4), factor=1.25e10)
    assert_declines(f.text(result), FOLD, "do not fit f32")
