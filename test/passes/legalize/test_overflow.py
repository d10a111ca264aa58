"""Narrowing refuses what would overflow."""

import numpy as np
import pytest

from support import results_of, transformed
from support.qdq import Graph
from tosa_py import Legalize, Prepare, TosaPyError, TosaPyWarning


def chain(*steps, element="i64"):
    g = Graph()
    x = g.argument([2], element)
    for name, number in steps:
        x = g.with_number(name, x, number)
    return g.text(x)


@pytest.mark.parametrize(
    ("steps", "element", "sample", "message"),
    [
        ([("mul", 100), ("maximum", 0)], "i64", 30_000_000, "tosa.mul gives 3000000000.* i32"),
        ([("sub", 2**30)], "i64", -(2**30) - 1, "tosa.sub gives -2147483649"),
        ([("minimum", 5)], "i64", 2**31, "input0 holds 2147483648"),
        ([("mul", 1e30)], "f64", 1e10, "does not fit the f32"),
    ],
)
def test_an_overflow_on_a_sample_is_an_error(steps, element, sample, message):
    text, samples = chain(*steps, element=element), [np.array([1, 2]), np.array([0, sample])]
    samples[0] = samples[0].astype(samples[1].dtype)
    with pytest.raises(TosaPyError, match=message):
        transformed(text, Prepare(target="tosa-1.0", calibration=samples, strict=False))
    assert element in str(transformed(text, Prepare(target="generic", calibration=samples)))


def test_samples_that_fit_outweigh_the_estimate():
    module = transformed(
        chain(("mul", 10**6)), Prepare(target="tosa-1.0", calibration=[np.arange(2)])
    )
    assert results_of(module, [np.int32([3, 2000])])[0].tolist() == [3 * 10**6, 2 * 10**9]


@pytest.mark.parametrize(
    "steps",
    [
        [("mul", 10**6)],
        [("mul", 300), ("add", 7), ("mul", 300)],
        [("logical_left_shift", 20)],
        [("add", 2**31 - 100)],
    ],
)
def test_an_overflow_on_ordinary_integers_is_an_error(steps):
    with pytest.raises(TosaPyError, match="overflows once it is narrowed from i64 to i32"):
        transformed(chain(*steps), Prepare(target="tosa-1.0"))
    with pytest.warns(TosaPyWarning) as caught:
        transformed(chain(*steps), Legalize(target="tosa-1.0", strict=False))
    assert "overflows" in str(caught[0].message)


@pytest.mark.parametrize(
    "steps",
    [
        [("mul", 50_000), ("add", 50_000)],
        [("sub", 1), ("mul", -(10**5))],
        [("intdiv", 10**6), ("mul", 10**6)],
        [("bitwise_and", 255), ("logical_left_shift", 23)],
        [("maximum", 0), ("minimum", 9), ("mul", 10**8)],
    ],
)
def test_ordinary_index_arithmetic_is_narrowed(steps):
    assert "i64" not in str(transformed(chain(*steps), Legalize(target="tosa-1.0")))


def test_a_product_that_was_widened_on_purpose_gets_a_warning():
    g = Graph()
    x = g.cast(g.argument([2], "i32"), "i64")
    text = g.text(g.cast(g.op("mul", x, x), "f32"))
    with pytest.warns(TosaPyWarning, match="tosa.mul is narrowed from i64 to i32"):
        transformed(text, Legalize(target="tosa-1.0"))


@pytest.mark.parametrize(("name", "element"), [("abs", "i64"), ("floor", "f64")])
def test_a_detour_through_64_bits_gets_a_warning(name, element):
    g = Graph()
    text = g.text(g.cast(g.op(name, g.cast(g.argument([2]), element)), "f32"))
    with pytest.warns(TosaPyWarning, match=f"is narrowed from {element}"):
        transformed(text, Legalize(target="tosa-1.0"))


def test_an_offset_that_leaves_no_fractions_is_an_error():
    with pytest.raises(TosaPyError, match=r"tosa.sub of 1.7e\+09 loses all fractions"):
        transformed(chain(("sub", 1.7e9), element="f64"), Prepare(target="tosa-1.0"))
    assert "f64" not in str(
        transformed(chain(("sub", 1e3), element="f64"), Prepare(target="tosa-1.0"))
    )


def test_a_result_that_overflows_on_a_sample_is_an_error():
    g = Graph()
    x = g.argument([2])
    text = g.text(g.op("log", g.op("mul", x, x)))
    with pytest.raises(TosaPyError, match="a result overflows on sample 0"):
        transformed(text, Prepare(target="host", calibration=[np.float32([1, 1e25])]))


def test_fast_math_narrows_nothing_for_the_host():
    g = Graph()
    x = g.cast(g.argument([2]), "f64")
    text = g.text(g.cast(g.op("log", g.op("mul", x, x)), "f32"))
    assert "f64" in str(transformed(text, Prepare(target="host", fast_math=True)))
    assert "f64" not in str(transformed(text, Prepare(target="tosa-1.0", fast_math=True)))


@pytest.mark.parametrize("options", [{"fast_math": True}, {"calibration": [np.float32([1, 30])]}])
def test_neither_fast_math_nor_samples_excuse_an_offset(options):
    g = Graph()
    x = g.with_number("add", g.cast(g.argument([2]), "f64"), 1.7e9)
    with pytest.raises(TosaPyError, match="loses all fractions"):
        transformed(g.text(g.cast(g.op("sin", x), "f32")), Prepare(target="tosa-1.0", **options))


def test_a_constant_that_becomes_0_is_an_error():
    with pytest.raises(TosaPyError, match="which is 0 in f32"):
        transformed(chain(("maximum", 1e-60), element="f64"), Legalize(target="tosa-1.0"))
