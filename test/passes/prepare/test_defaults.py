"""What `--tosa-prepare` refuses, and what it only warns about."""

import numpy as np
import pytest

import tosa_py
from support import parse, transformed
from support.qdq import Encoding, Graph
from tosa_py import Prepare, TosaPyError, TosaPyWarning

pytestmark = pytest.mark.filterwarnings("error::tosa_py.TosaPyWarning")


def with_float_region():
    g = Graph()
    x = g.dequantize(g.argument([2, 3], "i8"), Encoding())
    product = g.op("reduce_product", x, shape=[2, 1], attributes="axis = 1 : i32")
    return g.text(g.quantize(product, Encoding()))


def in_float():
    g = Graph()
    return g.text(g.op("tanh", g.argument([4])))


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (with_float_region, {"target": "ethos-u85"}, "region stays in float"),
        (with_float_region, {"target": "host", "strict": True}, "region stays in float"),
        (in_float, {"target": "ethos-u85"}, "quantize it first"),
        (in_float, {"target": "ethos-u85", "partition": True, "strict": True}, "quantize it first"),
        (str, {"target": "host"}, "the module is empty"),
    ],
)
def test_errors(build, options, message):
    with pytest.raises(TosaPyError, match=message):
        transformed(build(), Prepare(**options))


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (with_float_region, {"target": "host"}, "region stays in float"),
        (with_float_region, {"target": "ethos-u85", "partition": True}, "region stays in float"),
        (with_float_region, {"target": "ethos-u85", "strict": False}, "cannot run"),
        (in_float, {"target": "ethos-u85", "partition": True}, "quantize it first"),
    ],
)
def test_warnings(build, options, message):
    with pytest.warns(TosaPyWarning) as caught:
        transformed(build(), Prepare(**options))
    assert message in str(caught[0].message)


@pytest.mark.parametrize("target", ["host", "tosa-1.0", "ethos-u85", "openvino-npu"])
def test_a_zero_point_outside_its_range_is_always_an_error(target):
    g = Graph()
    text = g.text(g.pair(g.argument([4]), Encoding(zero_point=200)))
    with pytest.raises(TosaPyError, match="zero point 200"):
        transformed(text, Prepare(target=target, strict=False))


def test_the_host_keeps_64_bits():
    g = Graph()
    text = g.text(g.cast(g.argument([1], "i64"), "f32"))
    assert tosa_py.compile(transformed(text, Prepare(target="host")))(np.array([2**40])) == 2.0**40


def test_samples_for_a_quantized_module_get_a_warning():
    samples = [np.linspace(-1, 1, 4, dtype=np.float32)]
    prepare = Prepare(target="ethos-u85", integer_io=True, calibration=samples)
    module = transformed(in_float(), prepare)
    with pytest.warns(TosaPyWarning, match="already quantized"):
        tosa_py.run(module, Prepare(target="ethos-u85", calibration=[np.int8([1, 2, 3, 4])]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64])
def test_an_unsigned_argument_takes_its_numbers_or_their_bits(dtype):
    g = Graph()
    pixels = g.with_number("bitwise_and", g.cast(g.argument([4], "i8"), "i32"), 255)
    text = g.text(g.op("rsqrt", g.cast(pixels, "f32")))
    text = text.replace("xi8>)", "xi8> {tosa_py.element_type = ui8})", 1)
    sample = np.array([1, 100, 200, 255])
    quantized = {
        str(transformed(text, tosa_py.Quantize(calibration=[each])))
        for each in (sample.astype(dtype), sample.astype(np.int8))
    }
    assert len(quantized) == 1 and quantized != {str(parse(text))}
    with pytest.raises(TosaPyError, match="do not fit ui8"):
        transformed(text, tosa_py.Quantize(calibration=[sample + 1]))
