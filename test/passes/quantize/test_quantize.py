"""Float networks through calibration and integer lowering, against their float results."""

import pickle
import re
import tracemalloc

import numpy as np
import pytest

import tosa_py
from support import command, op_counts, parse, transformed
from support.floats import Floats, decibels
from support.networks import LAYERS
from support.qdq import Encoding
from tosa_py import Prepare, QdqToInteger, Quantize, TosaPyError

INTEGER = QdqToInteger(integer_io=True, strict=True)


def quantizes(module):
    return len(re.findall(r"tosa.cast .*xf32>\) -> tensor<.*xi(?:8|16)>", str(module)))


@pytest.mark.parametrize(("bits", "least"), [(8, 20), (16, 30)])
def test_every_layer_becomes_integer(bits, least):
    network = Floats()
    names = [*LAYERS, "softmax", "norm", "l2_normalize"]
    results = [getattr(network, name)(network.activation((2, 6, 6, 4))) for name in names]
    text = network.text(*results)
    after = transformed(
        text, [Quantize(calibration=network.samples(24), activation_bits=bits), INTEGER]
    )
    assert "f32" not in str(after)
    ratios = decibels(text, after, network.samples(1)[0])
    assert min(ratios) >= least, dict(zip(names, ratios, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_any_composition_becomes_integer(seed):
    network, results = Floats(seed), []
    for names in network.draw.choice([*LAYERS, "softmax", "norm"], (8, 4)):
        x = network.activation((1, 5, 6, 4))
        for name in names:
            x = getattr(network, name)(x)
        results.append(x)
    text, samples = network.text(*results), network.samples(16)
    after = transformed(
        text, Prepare(target="ethos-u85", integer_io=True, strict=True, calibration=samples)
    )
    assert np.median(decibels(text, after, network.samples(1)[0])) >= 25


@pytest.mark.parametrize("activation", ["relu", "gelu", "hard_swish"])
def test_nothing_is_rounded_before_an_activation(activation):
    network = Floats()
    y = getattr(network, activation)(network.linear(network.activation((1, 8, 8, 4))))
    assert quantizes(transformed(network.text(y), Quantize(calibration=network.samples(4)))) == 2


def test_target_with_slow_wide_tables_gets_a_quantize_before_one():
    network = Floats()
    text = network.text(network.gelu(network.linear(network.activation((1, 32, 32, 4)))))
    assert (
        quantizes(transformed(text, Quantize(calibration=network.samples(2), target="ethos-u85")))
        == 3
    )


def test_concat_and_data_movement_need_no_rescale():
    network = Floats()
    x = network.activation((1, 4, 4, 4))
    skip = network.linear(x)
    y = network.concat([network.linear(skip), skip, x], 3)
    y = network.max_pool2d(network.permute(y))
    after = transformed(network.text(y), [Quantize(calibration=network.samples(8)), INTEGER])
    assert op_counts(after)["tosa.rescale"] == op_counts(after)["tosa.conv2d"] == 2


def test_weights_have_a_scale_for_each_channel():
    network = Floats()
    weights = network.constant(network.draw.normal(size=(1, 16, 2)) * [1, 1e-2])
    y = network.matmul(network.activation((1, 64, 16)), weights)
    text = network.text(network.binary("mul", y, network.constant([[[1, 100]]])))
    after = transformed(text, Quantize(calibration=network.samples(8)))
    assert decibels(text, after, network.samples(1)[0])[0] > 30


def test_existing_quantizes_are_kept_and_the_gaps_filled():
    network = Floats()
    x = network.activation((1, 4, 4, 4))
    y = network.pair(network.linear(network.pair(x, Encoding(0.03125, 5))), Encoding(0.0625, -7))
    text = network.text(network.op("add", network.softmax(y), x))
    module = transformed(text, Quantize(calibration=network.samples(8)))
    once = str(module)
    assert "1.600000e+01" in once
    tosa_py.run(module, Quantize(calibration=network.samples(8)))
    assert str(module) == once
    tosa_py.run(module, INTEGER)
    assert "tosa_py.scale = 3.125000e-02" in str(module)


@pytest.mark.parametrize("chosen", ["tosa.matmul", "matmul", "softmax", "test.mlir:{line}"])
def test_chosen_ops_get_16_bits(chosen):
    network = Floats()
    product = network.matmul(network.activation((1, 4, 8)), network.activation((1, 8, 8)))
    line = len(network.lines) + 1
    text = network.text(network.softmax(product), network.tanh(network.activation((4,))))
    quantize = Quantize(calibration=network.samples(4), wide_ops=[chosen.format(line=line)])
    after = str(transformed(text, [quantize, INTEGER]))
    assert ("%arg0: tensor<1x4x8xi16>" in after) == (chosen != "softmax")
    assert "%arg2: tensor<4xi8>" in after
    assert ("-> (tensor<1x4x8xi16>" in after) == (chosen == "softmax")


def test_outliers_before_a_norm_get_16_bits():
    network = Floats()
    x = network.activation((1, 64, 64))
    y = network.matmul(x, network.weights((1, 64, 64), 2, 64))
    spike = np.zeros((1, 64, 64))
    spike[0, 0, 0] = 300
    text = network.text(network.norm(network.op("add", y, network.constant(spike))))
    after = transformed(text, [Quantize(calibration=network.samples(8)), INTEGER])
    assert decibels(text, after, network.samples(1)[0])[0] > 28


def test_least_error_clips_a_rare_outlier_and_min_max_does_not():
    network = Floats()
    y = network.reduce("sum", network.op("abs", network.activation((512, 512))), 1)
    text, samples = network.text(y), network.samples(8)
    samples[0][0][0, 0] = 30
    scales = [
        float(re.search(r"scale = ([^ ]+)", str(transformed(text, [quantize, INTEGER])))[1])
        for quantize in (
            Quantize(calibration=samples),
            Quantize(calibration=samples, ranges="min-max"),
        )
    ]
    assert scales[0] < 30 / 255 < scales[1]


TANH = """func.func @main(%x: tensor<1x3xf32>) -> tensor<1x3xf32> {
  %y = tosa.tanh %x : (tensor<1x3xf32>) -> tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}"""
ROWS = np.linspace(-2, 2, 12, dtype=np.float32).reshape(4, 3)


def test_every_form_of_samples_gives_the_same(tmp_path):
    np.savez(tmp_path / "plain.npz", input0=ROWS[:, None])
    np.savez_compressed(tmp_path / "other.npz", input0=np.asfortranarray(ROWS, ">f8"), labels=[1])
    forms = [
        *(tmp_path / "plain.npz", str(tmp_path / "other.npz"), np.load(tmp_path / "plain.npz")),
        *(ROWS, list(ROWS), iter(ROWS.astype(float)), {"input0": ROWS}),
        *([(row,) for row in ROWS], ({"input0": row[None]} for row in ROWS)),
    ]
    (text,) = {str(transformed(TANH, Quantize(calibration=each))) for each in forms}
    assert "xi8>" in text


def test_memory_does_not_grow_with_the_samples(tmp_path):
    text, peaks = TANH.replace("1x3", "20000"), []
    for count in (32, 32, 400):
        np.savez(tmp_path / "samples.npz", input0=np.ones((count, 20000), np.float32))
        tracemalloc.start()
        transformed(text, Quantize(calibration=tmp_path / "samples.npz"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"input0": ROWS.T}, r"input0 of sample 0 has shape \(4,\), but the function takes"),
        ({"input0": ROWS.astype(np.uint8)}, "has type uint8"),
        ({"input0": np.where(ROWS > 1, np.nan, ROWS)}, "input0 of sample 3 holds NaN"),
        ({"input0": ROWS.astype(float) * 1e300}, "infinite as f32"),
        ({"input0": ROWS[:0]}, "there are no samples"),
        ({"input0": np.float32(1)}, "on its first axis"),
        ({"input0": np.array([None, 1])}, "pickled objects"),
        ({"arr_0": ROWS}, "needs input0, but the samples have arr_0"),
        ({"input0": ROWS, "input1": ROWS}, "needs input0, but the samples have input0, input1"),
    ],
)
def test_bad_samples_leave_the_module_as_it_was(arrays, message, tmp_path):
    np.savez(tmp_path / "samples.npz", **arrays)
    module = parse(TANH)
    with pytest.raises(TosaPyError, match=rf"samples\.npz: error: cannot calibrate: .*{message}"):
        tosa_py.run(module, Quantize(calibration=tmp_path / "samples.npz"))
    assert str(module) == str(parse(TANH))


def test_command_reports_the_ratio_and_refuses_other_files(tmp_path):
    (tmp_path / "net.mlir").write_text(TANH)
    np.savez(tmp_path / "good.npz", input0=ROWS)
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps({"input0": ROWS}))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "good.npz").read_bytes()[:100])

    def run(options):
        return command("tosa-py-opt", "net.mlir", f"--tosa-quantize={options}", cwd=tmp_path)

    said = run("calibration=good.npz").stderr
    assert re.search(r"result 0 has a signal-to-noise ratio of [34]\d\.\d dB", said)
    assert re.search(r"net.mlir:2:\d+: note: .* the result of tosa.tanh to 8 bits", said)
    for options, message in [
        (
            "calibration=pickled.npz",
            "pickled.npz: error: cannot calibrate: the file is not an .npz",
        ),
        ("calibration=cut.npz", "the file is not an .npz"),
        ("calibration=absent.npz", "No such file"),
        ("calibration=good.npz wide-ops=softmx", "matches 'softmx'"),
        ("calibration=good.npz activation-bits=4", "takes 8 or 16"),
        ("ranges=min-max", "needs samples"),
    ]:
        done = run(options)
        assert (done.returncode, done.stdout) == (1, "")
        assert message in done.stderr


def test_division_by_a_power_becomes_integer():
    network = Floats()
    x, y = network.activation((4, 8)), network.activation((4, 8))
    base = network.with_number("add", network.op("add", *map(network.sigmoid, (x, y))), 1)
    divisor = network.with_number("pow", base, 0.75)
    text = network.text(network.binary("mul", x, network.op("reciprocal", divisor)))
    after = transformed(text, [Quantize(calibration=network.samples(8)), INTEGER])
    assert min(decibels(text, after, network.samples(1)[0])) > 25


CALLER = """
func.func private @layer(%x: tensor<1x4x4xf32>) -> tensor<1x4x4xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.matmul %x, %x, %zero, %zero
    : (tensor<1x4x4xf32>, tensor<1x4x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4xf32>
  return %0 : tensor<1x4x4xf32>
}
func.func @main(%x: tensor<1x4x4xf32>) -> tensor<1x4x4xf32> {
  %0 = tosa.log %x : (tensor<1x4x4xf32>) -> tensor<1x4x4xf32> loc("net.py":7:0)
  %1 = call @layer(%0) : (tensor<1x4x4xf32>) -> tensor<1x4x4xf32>
  return %1 : tensor<1x4x4xf32>
}
"""


def prepared_caller(text=CALLER, sign=1):
    samples = [sign * np.arange(1.0, 17).reshape(4, 4)]
    return transformed(
        text, Prepare(target="ethos-u85", integer_io=True, strict=True, calibration=samples)
    )


def test_prepare_quantizes_called_functions():
    assert "f32" not in str(prepared_caller())


def test_nan_is_reported_at_the_op_that_made_it():
    with pytest.raises(TosaPyError, match=r"net.py:7:0: .*sample 0 gives NaN"):
        prepared_caller(sign=-1)


def test_half_precision_is_named():
    with pytest.raises(TosaPyError, match="of f16; export the model in f32"):
        prepared_caller(CALLER.replace("f32", "f16"))
