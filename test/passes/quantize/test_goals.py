"""What the quantizer gains by default, and what it does to reach `min-snr`."""

import re

import numpy as np
import pytest

import tosa_py
from support import parse, results_of, transformed
from support.floats import Floats, decibels, ratio
from tosa_py import Prepare, Quantize, TosaPyError


def layer(network, x, outputs, rows=1, columns=1):
    numbers = network.draw.normal(size=(1, x.shape[2], outputs)) / np.sqrt(x.shape[2])
    return network.matmul(x, network.constant(numbers * np.reshape(rows, (-1, 1)) * columns))


def prepared(text, samples, target="ethos-u85", **options):
    module = parse(text)
    prepare = Prepare(target=target, integer_io=True, calibration=samples, **options)
    result = tosa_py.run(module, prepare)
    (report,) = (each for each in result.reports if each.name == "tosa-quantize")
    return module, report


def stated_ratios(report):
    notes = "\n".join(each.message for each in report.messages)
    return [float(each) for each in re.findall(r"result \d.* ratio of (\S+) dB", notes)]


def with_one_weak_layer():
    """Its second tensor has a large offset in each row, which the next layer takes away."""
    network = Floats()
    x = network.tanh(layer(network, network.activation((1, 64, 16)), 16))
    line = len(network.lines) + 4
    x = network.matmul(x, network.constant(np.eye(16)[None]))
    x = network.binary("add", x, network.constant(np.linspace(-25, 25, 64).reshape(1, 64, 1)))
    difference = np.eye(16) - np.roll(np.eye(16), 1, 0)
    x = network.tanh(network.matmul(x, network.constant(difference[None])))
    network.weak = layer(network, x, 8)
    return network, network.text(network.weak), line


@pytest.mark.parametrize("between", ["relu", "prelu", "residual", "concat", "pad"])
def test_uneven_channels_are_equalized(between):
    network, sizes = Floats(), np.geomspace(1, 100, 16)
    x = network.activation((1, 64, 16))
    y = layer(network, x, 16, columns=sizes)
    y = network.binary("add", y, network.constant(sizes[None, None] / 4))
    y = network.prelu(y, network.draw.random((1, 1, 16))) if between == "prelu" else y
    y = network.clamp(y, 0, 3.4e38) if between == "relu" else y
    if between == "residual":
        y = network.op("add", y, layer(network, x, 16, columns=sizes))
    elif between == "concat":
        y, sizes = network.concat([y, layer(network, x, 16, columns=sizes)], 2), np.tile(sizes, 2)
    elif between == "pad":
        amounts, zero = network._shape([0, 0, 0, 0, 2, 0]), network.constant([0])
        y, sizes = (
            network.op("pad", y, shape=(1, 64, 18), extra=[amounts, (zero.name, zero.type)]),
            np.r_[100, 100, sizes],
        )
    text = network.text(layer(network, y, 8, rows=1 / sizes))
    module, report = prepared(text, network.samples(16))
    assert report.statistics["constants-equalized"]
    assert not report.statistics["activations-widened"]
    assert decibels(text, module, network.samples(1)[0])[0] > 22


def test_a_channel_that_is_sliced_out_keeps_its_size():
    network, sizes = Floats(), np.geomspace(1, 100, 16)
    y = network.clamp(layer(network, network.activation((1, 64, 16)), 16, columns=sizes), 0, 3e38)
    text = network.text(
        layer(network, y, 8, rows=1 / sizes), network.slice(y, (0, 0, 12), (1, 64, 1))
    )
    module, report = prepared(text, network.samples(16))
    assert report.statistics["constants-equalized"]
    assert min(decibels(text, module, network.samples(1)[0])) > 20


@pytest.mark.parametrize("seed", range(6))
def test_equalizing_and_fitting_keep_the_function_of_any_image_layers(seed):
    network = Floats(seed)
    x = network.conv2d(network.activation((1, 9, 9, 6)))
    x = network.binary("mul", x, network.constant(np.geomspace(1, 9, x.shape[3])[None, None, None]))
    kinds = [
        "relu",
        "max_pool2d",
        "avg_pool2d",
        "depthwise_conv2d",
        "crop",
        "pad",
        "join",
        "permute",
    ]
    for name in network.draw.choice([*kinds, "reverse", "negate", "resize"], 4):
        x = getattr(network, name)(x)
    text = network.text(network.conv2d(x))
    module = transformed(text, Quantize(network.samples(12), activation_bits=16, ranges="min-max"))
    assert decibels(text, module, network.samples(12)[0])[0] > 25


def test_a_false_alarm_counts_as_noise():
    """The float result is always 0, but only just."""
    network = Floats()
    gap = network.matmul(network.activation((1, 64, 2)), network.constant([[[-3], [1]]]))
    samples = [
        [x[..., :1] * np.float32([1, 3]) - np.float32([0, 0.001])] for (x,) in network.samples(8)
    ]
    _, report = prepared(network.text(network.clamp(gap, 0, 3e38)), samples, min_snr=0)
    assert stated_ratios(report) == [0]


def test_channels_that_an_op_pins_keep_their_size():
    network, sizes = Floats(), np.geomspace(1, 100, 16)
    y = network.clamp(layer(network, network.activation((1, 64, 16)), 16, columns=sizes), 0, 6)
    _, report = prepared(network.text(layer(network, y, 8)), network.samples(8))
    assert not report.statistics["constants-equalized"]


@pytest.mark.parametrize("bits", [4, 6, 8])
def test_rounding_errors_cancel_on_inputs_that_move_together(bits):
    network = Floats()
    text = network.text(layer(network, network.activation((1, 256, 64)), 16))
    mixing = network.draw.normal(size=(4, 64)).astype("f4")
    samples = [[x[..., :4] @ mixing] for (x,) in network.samples(13)]
    module, report = prepared(text, samples[1:], weight_bits=bits, activation_bits=16)
    # Nearest integers would leave about 6 dB for each bit, less 5.
    assert decibels(text, module, samples[0])[0] > 6 * bits + 2
    (stored,) = re.findall(r'"0x([0-9A-F]+)"> : tensor<16x1x1x64xi8>', str(module))
    assert np.abs(np.frombuffer(bytes.fromhex(stored), "i1")).max() == 2 ** (bits - 1) - 1
    assert report.statistics["weights-fitted"] == 1


def test_the_goal_widens_the_weak_layer_and_little_else():
    network, text, line = with_one_weak_layer()
    samples, (fresh,) = network.samples(16), network.samples(1)
    plain, report = prepared(text, samples)
    assert decibels(text, plain, fresh)[0] < 25
    assert report.messages[1].position.line == line
    module, report = prepared(text, samples, min_snr=28)
    assert stated_ratios(report)[0] >= 28
    assert decibels(text, module, fresh)[0] > 27
    assert report.statistics["activations-widened"] == 1
    assert str(prepared(text, iter(samples), min_snr=28)[0]) == str(module)


def test_a_goal_out_of_reach_names_what_is_in_the_way():
    network, text, _ = with_one_weak_layer()
    problem = r"min-snr=70 is out of reach: result 0 reaches \d\d\.\d dB on 2 held-back samples"
    with pytest.raises(TosaPyError, match=problem + r".*\n.*the weights of tosa.matmul"):
        prepared(text, network.samples(8), min_snr=70)


@pytest.mark.filterwarnings("ignore::tosa_py.TosaPyWarning")
def test_with_partition_only_what_needs_floats_stays_in_float():
    network = Floats()
    x = network.op("log", network.activation((1, 64, 16)))
    text = network.text(layer(network, network.tanh(network.with_number("mul", x, 0.05)), 8))
    samples = [[np.exp(8 * x)] for (x,) in network.samples(9)]
    with pytest.raises(TosaPyError, match=r"min-snr=10 is out of reach.*partition=true"):
        prepared(text, samples[1:])
    module, report = prepared(text, samples[1:], partition=True, min_snr=25)
    assert report.statistics["left-in-float"] == 1
    assert "tosa.conv2d" in str(module)
    assert (
        ratio(*(tosa_py.compile(x)(*samples[0]) for x in (parse(text), _real(text, samples)))) > 24
    )


def _real(text, samples):
    prepare = Prepare(target="ethos-u85", calibration=samples[1:], partition=True, min_snr=25)
    return transformed(text, prepare)


def test_an_op_that_the_target_lacks_in_16_bits_keeps_8():
    network, _, _ = with_one_weak_layer()
    scores = layer(network, network.activation((1, 8, 4)), 100)
    labels = network.op("argmax", scores, shape=(1, 8), element="i32", attributes="axis = 2 : i32")
    text, samples = network.text(network.weak, labels), network.samples(8)
    module, report = prepared(text, samples, "ethos-u55", min_snr=24)
    assert report.statistics["activations-widened"]
    assert re.search(r"tosa.argmax .*xi8>\)", str(module))
    with pytest.raises(TosaPyError, match=r"(?s)out of reach.*with more bits.*argmax on i16"):
        prepared(
            network.text(labels),
            [network.samples(1)[0] for _ in range(200)],
            "ethos-u55",
            min_snr=39,
        )


@pytest.mark.parametrize("order", [1, -1])
def test_loud_samples_do_not_hide_ruined_quiet_ones(order):
    network = Floats()
    text = network.text(layer(network, network.activation((1, 1, 16)), 4))
    samples = [[x * (100 if i < 4 else 0.1)] for i, (x,) in enumerate(network.samples(32))]
    module, _ = prepared(text, samples[::order])
    assert decibels(text, module, samples[-1])[0] > 20
    module, report = prepared(text, samples[::order], min_snr=0)
    assert stated_ratios(report)[0] < 3
    assert not report.statistics["activations-widened"]


def test_a_measure_of_ones_own():
    network, text, _ = with_one_weak_layer()

    def same_labels(expected, actual):
        return np.mean(expected[0].argmax(2) == actual[0].argmax(2))

    samples = network.samples(16)
    module, report = prepared(text, samples, measure=same_labels, min_measure=0.97)
    assert report.statistics["activations-widened"]
    assert same_labels(*(results_of(each, samples[1]) for each in (parse(text), module))) > 0.9
    with pytest.raises(TosaPyError, match=r"min-measure=2 is out of reach: it gets (0\.9|1)"):
        prepared(text, samples, measure=same_labels, min_measure=2)
    with pytest.raises(TosaPyError, match="measure must return one number"):
        prepared(text, samples, measure=lambda *_: None)


@pytest.mark.parametrize("is_stated", [False, True])
def test_a_state_is_fed_back_and_keeps_one_scale(is_stated):
    network = Floats()
    x, state = network.activation((1, 1, 8)), network.activation((1, 1, 8))
    new = network.op("add", network.with_number("mul", state, 0.99), layer(network, x, 8))
    text = network.text(network.tanh(x), new)
    step, samples, last = tosa_py.compile(parse(text)), [], np.zeros((1, 1, 8), "f4")
    for frame, _ in network.samples(200):
        samples.append([frame, last * (not is_stated)])
        last = step(frame, last)[1]
    module, report = prepared(text, samples, state=["1:1"] * is_stated)
    grids = re.findall(r"tosa_py.scale = (\S+) : f64, tosa_py.zero_point = (\S+)", str(module))
    assert grids[1] == grids[3]
    assert float(grids[1][0]) > 0.05  # so the range is that of the running state
    # One step alone has over 35 dB.
    assert 15 < stated_ratios(report)[1] < 33


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": ["1:0"]}, "state takes ARGUMENT:RESULT, not '1:0'"),
        ({"state": ["0:0"]}, "so they are not one state"),
        ({"weight_bits": 3}, "takes 4 to 8"),
        ({"min_measure": 0.5}, "needs a measure"),
        ({"measure": "labels"}, "takes a Python function"),
        ({"min_snr": 20, "calibration": None}, "min-snr needs samples"),
    ],
)
def test_bad_options(options, message):
    network, text, _ = with_one_weak_layer()
    with pytest.raises(TosaPyError, match=message):
        transformed(
            text, Prepare(**{"target": "host", "calibration": network.samples(1)} | options)
        )


def test_the_pass_alone_meets_the_goal_too():
    network, text, _ = with_one_weak_layer()
    module = transformed(text, Quantize(network.samples(8), min_snr=28))
    assert decibels(text, module, network.samples(1)[0])[0] > 27
